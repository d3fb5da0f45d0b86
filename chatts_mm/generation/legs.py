"""Laying out the legs of a trend: rising, falling and flat."""

from itertools import pairwise

from chatts_mm.dice import Dice
from chatts_mm.generation.axis import Axis
from chatts_mm.generation.pieces import Piece
from chatts_mm.generation.places import moment, place_of
from chatts_mm.generation.scenario import Clause, times_of


def _staircase(dice: Dice, leg: Piece) -> list[Piece]:
    """A stepped leg is a number of shifts."""
    width, shift = leg.end - leg.start, Clause("jump" if leg.sign > 0 else "drop", "small")
    count = max(1, min(round(times_of(dice, leg.clause, (3, 5), (7, 10), "few")), width // 2))
    starts = [leg.start + round(width * (i + 1 + dice.uniform(-0.15, 0.15)) / (count + 1)) for i in range(count)]
    return [Piece(shift, start, start + 1) for start in starts if 0 < start < leg.end]


def lay_legs(dice: Dice, clauses: list[Clause], axis: Axis) -> list[Piece]:
    """Stated turning points hold, and the others share what time is left between them."""
    if len(clauses) > 1 and not clauses[-1].has("stepped"):
        clauses = clauses * max(1, round(times_of(dice, clauses[-1], (3, 4), (5, 8))))
    length, flat = axis.length, Clause("flat")
    cuts: dict[int, int] = {}
    for i, clause in enumerate(clauses):
        if words := clause.get("at"):
            place = place_of(words, axis)
            # A leg cannot begin on the last point, so "rising at the end" is rising late.
            cuts[i] = place.first if not place.spot else round(0.85 * length) if words == "end" else moment(dice, place)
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
    legs = [Piece(clause, start, end) for clause, (start, end) in spans if end > start]
    return legs + [step for leg in legs if leg.sign and leg.clause.has("stepped") for step in _staircase(dice, leg)]
