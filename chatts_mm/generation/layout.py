"""Laying one variable's clauses out in time. What the request leaves open is drawn, so that samples differ."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise

from chatts_mm.dice import Dice
from chatts_mm.errors import InputError
from chatts_mm.generation.axis import WEEK, YEAR, Axis
from chatts_mm.generation.places import Place, place_of
from chatts_mm.generation.scenario import Clause, Variable, whole_number
from chatts_mm.measure.amounts import parse_number
from chatts_mm.measure.clock import DAY
from chatts_mm.measure.vocabulary import EVENTS, LEGS, TEXTURES

OPPOSITES = {"rise": "fall", "spike": "dip", "bump": "sag", "jump": "drop", "plateau": "outage", "surge": "crash"}
"""Each upward movement, and its mirror image."""
SHIFTS, BRIEF = ("jump", "drop"), ("spike", "dip")
_MAX_EVENTS = 200
_TROUGHS = {DAY: 2 * 3600, WEEK: 3 * DAY, YEAR: 15 * DAY}
"""When each calendar cycle is lowest, from the epoch's first Thursday: at 2 am, at the weekend, in mid-January."""


@dataclass(frozen=True)
class Piece:
    """A clause that holds from `start` up to `end`. A cycle is at its trough where its phase is whole."""

    clause: Clause
    start: int
    end: int
    period: float = 0.0
    phase: float = 0.0

    @property
    def kind(self) -> str:
        return self.clause.key

    @property
    def sign(self) -> int:
        return (self.kind in OPPOSITES) - (self.kind in OPPOSITES.values())

    @property
    def words(self) -> str:
        """In the captions' own vocabulary."""
        return f"{self.clause.value} {self.kind}".strip()


@dataclass(frozen=True)
class Layout:
    length: int
    pieces: list[Piece] = field(default_factory=list)

    def of(self, *kinds: str) -> list[Piece]:
        return [piece for piece in self.pieces if piece.kind in kinds]

    def padded(self, before: int, after: int) -> "Layout":
        """With more points at each end, into which whatever covers the whole series runs on."""
        length, pieces = before + self.length + after, []
        for piece in self.pieces:
            whole = piece.kind not in (*LEGS, *EVENTS) and (piece.start, piece.end) == (0, self.length)
            start, end = (0, length) if whole else (piece.start + before, piece.end + before)
            pieces.append(replace(piece, start=start, end=end, phase=piece.phase - before / (piece.period or math.inf)))
        return Layout(length, pieces)

    def mirrored(self) -> "Layout":
        swaps = OPPOSITES | {down: up for up, down in OPPOSITES.items()}
        flipped = (replace(p, clause=replace(p.clause, key=swaps.get(p.kind, p.kind))) for p in self.pieces)
        return Layout(self.length, [replace(piece, phase=piece.phase + 0.5) for piece in flipped])


def moment(dice: Dice, place: Place) -> int:
    """Somewhere in the place, and well inside it if it is a stretch."""
    margin = 0 if place.spot else (place.last - place.first) // 4
    return dice.between(place.first + margin, place.last - margin)


def _times(dice: Dice, words: str, few: tuple[int, int], many: tuple[int, int]) -> float:
    vague = {"few": few, "several": few, "some": few, "many": many}
    return dice.between(*vague[words.lower()]) if words.lower() in vague else parse_number(words)


def _legs(dice: Dice, clauses: list[Clause], axis: Axis) -> list[Piece]:
    """Stated turning points hold, and the others share what time is left between them."""
    if len(clauses) > 1 and (repeats := clauses[-1].get("times")):
        clauses = (clauses * min(round(_times(dice, repeats, (3, 4), (5, 8))), _MAX_EVENTS)) or clauses
    length, flat = axis.length, Clause("flat")
    cuts: dict[int, int] = {}
    for i, clause in enumerate(clauses):
        if words := clause.get("at"):
            place = place_of(words, axis)
            cuts[i] = moment(dice, place) if place.spot else place.first
            if not place.spot:
                cuts[i + 1] = place.last + 1
        if words := clause.get("until"):
            place = place_of(words, axis)
            edge = place.first if place.last == length - 1 else place.last if place.first == 0 else moment(dice, place)
            cuts[i + 1] = 1 + (moment(dice, place) if place.spot else edge)
        elif (words := clause.get("for")) and (i in cuts or i == 0):
            cuts[i + 1] = cuts.get(i, 0) + round(axis.points(words))
        elif words and i == len(clauses) - 1:
            cuts[i] = length - round(axis.points(words))
    # Before the first leg and after the last, the series is flat.
    known = [(-1, 0), (0, cuts.pop(0, 0)), *sorted(cuts.items()), (len(clauses), length), (len(clauses) + 1, length)]
    bounds = {-1: 0}
    for (i, start), (j, end) in pairwise(known):
        for k in range(i + 1, j + 1):
            share = (k - i + (dice.uniform(-0.1, 0.1) if k < j else 0)) / (j - i)
            bounds.setdefault(k, min(max(bounds[k - 1], round(start + (end - start) * share)), length))
    spans = zip((flat, *clauses, flat), pairwise(bounds.values()), strict=True)
    return [Piece(clause, start, end) for clause, (start, end) in spans if end > start]


def _width(dice: Dice, kind: str, length: int, count: int) -> int:
    if kind in BRIEF:
        return (
            dice.choice((1, 1, 3)) if kind == "spike" else 1 + 2 * round(min(length * dice.uniform(0.002, 0.012), 20))
        )
    shares = (0.06, 0.11) if kind in ("outage", "stuck") else (0.13, 0.2)
    return 1 if kind in SHIFTS else max(3, round(length * min(dice.uniform(*shares), 0.5 / count)))


def _events(dice: Dice, clause: Clause, axis: Axis, free: Place) -> list[Piece]:
    """`free` is where it falls if the request does not say."""
    length, kind = axis.length, clause.key
    count = round(_times(dice, clause.get("times") or "1", (3, 4), (7, 12)))
    whole_number(str(max(count, 1)), "events", _MAX_EVENTS)
    place = place_of(words, axis) if (words := clause.get("at")) else free
    width = _width(dice, kind, length, max(count, 1))
    if words and (until := clause.get("until")):
        place = Place(place.first, max(place.first, place_of(until, axis).last), False)
    if lasting := clause.get("for"):
        width = min(max(1, round(axis.points(lasting))), length)
    elif words and not place.spot and count == 1 and (clause.get("until") or kind not in (*BRIEF, *SHIFTS)):
        return [_spanning(clause, place.first, place.last + 1)]
    if every := clause.get("every"):
        period = max(2.0, axis.points(every))
        first = moment(dice, place) if words else period * dice.uniform(0.4, 0.8)
        centres = [round(first + i * period) for i in range(math.ceil((length - first) / period))]
        width = min(width, max(1, round(period / 3)))
    elif count == 1:
        stretch = bool(words) and not place.spot
        centres = [
            (place.first or place.last + 1)
            if stretch and kind in SHIFTS and "half" in (words or "")
            else moment(dice, place)
        ]
    else:
        reach = max(place.last - place.first, count * (width + max(5, length // 30)))
        low = min(max(0.03 * length, (place.first + place.last - reach) / 2), max(0.0, 0.97 * length - reach))
        centres = [round(low + min(reach, length) * (i + dice.uniform(0.2, 0.8)) / count) for i in range(count)]
    # What has an onset begins at its place, unless the place is vague and must then hold all of it.
    onset = kind in ("surge", "crash") or (
        bool(words) and place.first == place.last and kind not in (*BRIEF, "bump", "sag")
    )
    starts = [
        min(max(int(kind in SHIFTS), centre - (0 if onset else width // 2)), length - width) for centre in centres
    ]
    return [_spanning(clause, start, start + width) for start in starts]


def _spanning(clause: Clause, start: int, end: int) -> Piece:
    """A shift that is given an end comes back."""
    if clause.key in SHIFTS and end - start > 1:
        clause = replace(
            clause, key="plateau" if clause.key == "jump" else "outage", modifiers={"by": "40%", **clause.modifiers}
        )
    return Piece(clause, start, end)


def _cycle(dice: Dice, clause: Clause, axis: Axis, shorter_than: float) -> Piece:
    length, phase = axis.length, dice.random()
    if words := clause.get("every"):
        period = axis.points(words)
        seconds = period * (axis.step or 0)
        if axis.series.wall is not None and seconds in _TROUGHS:
            phase = (axis.series.wall[0].timestamp() - _TROUGHS[seconds]) / seconds % 1
    elif words := clause.get("times"):
        period = length / max(0.25, _times(dice, words, (2, 3), (min(18, length // 6), min(26, length // 5))))
        period = max(period, 2.0) if words.isalpha() else period
    else:
        period = max(4.0, min(length / dice.uniform(5, 10), shorter_than / dice.uniform(3, 5)))
    if period < 2:
        raise InputError(f'A cycle of "{words}" needs at least two points in each repeat. Ask for a shorter step.')
    place = place_of(words, axis) if (words := clause.get("at")) else Place(0, length - 1, False)
    return Piece(clause, place.first, length if place.spot else place.last + 1, period, phase)


def _staircase(dice: Dice, leg: Piece) -> list[Piece]:
    """A stepped leg is a number of shifts."""
    count = max(
        1, min(round(_times(dice, leg.clause.get("times") or "few", (3, 5), (7, 10))), (leg.end - leg.start) // 2)
    )
    shift = Clause("jump" if leg.sign > 0 else "drop", "small")
    starts = [
        leg.start + round((leg.end - leg.start) * (i + 1 + dice.uniform(-0.15, 0.15)) / (count + 1))
        for i in range(count)
    ]
    return [Piece(shift, start, start + 1) for start in starts if 0 < start < leg.end]


def lay_out(dice: Dice, variable: Variable, axis: Axis) -> Layout:
    length = axis.length
    pieces = _legs(dice, legs, axis) if (legs := variable.of(*LEGS)) else []
    pieces += [step for leg in pieces if leg.sign and leg.clause.has("stepped") for step in _staircase(dice, leg)]
    events = variable.of(*EVENTS)
    for i, clause in enumerate(events):
        # Events without a place happen in the order in which they are told.
        low, high = ((0.06 + 0.88 * k / len(events)) * (length - 1) for k in (i, i + 1))
        pieces += _events(dice, clause, axis, Place(round(low), round(high), False))
    cycles: list[Piece] = []
    for clause in [clause for clause in variable.of("cycle") if not clause.has("none")][:2]:
        cycles.append(_cycle(dice, clause, axis, cycles[0].period if cycles else math.inf))
    pieces += sorted(cycles, key=lambda cycle: cycle.period)
    for clause in variable.of("noise", *TEXTURES):
        place = place_of(words, axis) if (words := clause.get("at")) else Place(0, length - 1, False)
        reach = length // 10 * place.spot
        pieces.append(Piece(clause, max(0, place.first - reach), min(length, place.last + 1 + reach)))
    return Layout(length, pieces)
