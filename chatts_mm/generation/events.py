"""Laying out local events: how many, where and how wide."""

import math
from dataclasses import replace

from chatts_mm.dice import Dice
from chatts_mm.generation.axis import Axis
from chatts_mm.generation.pieces import BRIEF, SHIFTS, Piece
from chatts_mm.generation.places import Place, moment, place_of
from chatts_mm.generation.scenario import Clause, times_of

_CENTRED = (*BRIEF, "bump", "sag")


def _width(dice: Dice, kind: str, length: int, count: int) -> int:
    if kind == "spike":
        return dice.choice((1, 1, 3))
    if kind == "dip":
        return 1 + 2 * round(min(length * dice.uniform(0.002, 0.012), 20))
    shares = (0.06, 0.11) if kind in ("outage", "stuck") else (0.13, 0.2)
    return 1 if kind in SHIFTS else max(3, round(length * min(dice.uniform(*shares), 0.5 / count)))


def _piece(clause: Clause, start: int, end: int) -> Piece:
    """A shift that is given an end comes back."""
    if clause.key in SHIFTS and end - start > 1:
        kind, size = ("plateau", {}) if clause.key == "jump" else ("outage", {"by": "40%"})
        clause = replace(clause, key=kind, modifiers=size | clause.modifiers)
    return Piece(clause, start, end)


def _scattered(dice: Dice, place: Place, count: int, width: int, length: int) -> list[int]:
    """Centres across the place, which is widened if they would otherwise run into each other."""
    reach = max(place.last - place.first, count * (width + max(5, length // 30)))
    low = min(max(0.03 * length, (place.first + place.last - reach) / 2), max(0.0, 0.97 * length - reach))
    return [round(low + min(reach, length) * (i + dice.uniform(0.2, 0.8)) / count) for i in range(count)]


def _occurrences(dice: Dice, clause: Clause, axis: Axis, free: Place) -> list[Piece]:
    """`free` is where it falls if the request does not say."""
    length, kind, until = axis.length, clause.key, clause.get("until")
    count, words = round(times_of(dice, clause, (3, 4), (7, 12))), clause.get("at") or ""
    if kind in SHIFTS:  # which cannot be seen on the very first or last point
        words = {"start": "early", "end": "late"}.get(words, words)
    place, width = place_of(words, axis) if words else free, _width(dice, kind, length, max(count, 1))
    if words and until:
        place = Place(place.first, max(place.first, place_of(until, axis).last), False)
    stretch = bool(words) and not place.spot and count == 1
    if lasting := clause.get("for"):
        width = max(1, round(axis.points(lasting)))
    elif stretch and (until or kind not in (*BRIEF, *SHIFTS)):
        return [_piece(clause, place.first, place.last + 1)]
    if every := clause.get("every"):
        period = max(2.0, axis.points(every))
        first = moment(dice, place) if words else period * dice.uniform(0.4, 0.8)
        centres = [round(first + i * period) for i in range(math.ceil((length - first) / period))]
        width = min(width, max(1, round(period / 3)))
    elif stretch and kind in SHIFTS and place.first and ("half" in words or axis.step):
        centres = [place.first]
    else:
        centres = [moment(dice, place)] if count == 1 else _scattered(dice, place, count, width, length)
    # What has an onset begins at an exact place; a vague place must hold all of it.
    onset = kind in ("surge", "crash") or (bool(words) and place.first == place.last and kind not in _CENTRED)
    width = min(width, length - (kind in SHIFTS))
    starts = [min(max(int(kind in SHIFTS), at - (0 if onset else width // 2)), length - width) for at in centres]
    return [_piece(clause, start, start + width) for start in starts]


def lay_events(dice: Dice, clauses: list[Clause], axis: Axis) -> list[Piece]:
    """Events without a place happen in the order in which they are told."""
    pieces = []
    for i, clause in enumerate(clauses):
        # In "two spikes, one early and one late", the count is that of the places.
        placed = sum(other.key == clause.key and bool(other.get("at")) for other in clauses)
        if placed > 1 and times_of(dice, clause, (0, 0), (0, 0)) == placed:
            if not clause.get("at"):
                continue
            clause = replace(clause, modifiers=clause.modifiers | {"times": "1"})
        low, high = ((0.06 + 0.88 * k / len(clauses)) * (axis.length - 1) for k in (i, i + 1))
        pieces += _occurrences(dice, clause, axis, Place(round(low), round(high), False))
    return pieces
