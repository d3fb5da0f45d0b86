"""Laying one variable's clauses out in time. What the request leaves open is drawn, so that samples differ."""

import math

from chatts_mm.dice import Dice
from chatts_mm.errors import InputError
from chatts_mm.generation.axis import WEEK, YEAR, Axis, span_of
from chatts_mm.generation.events import lay_events
from chatts_mm.generation.legs import lay_legs
from chatts_mm.generation.pieces import SHIFTS, Layout, Piece
from chatts_mm.generation.places import Place, place_of
from chatts_mm.generation.scenario import Clause, Variable, times_of
from chatts_mm.measure.clock import DAY
from chatts_mm.measure.vocabulary import EVENTS, LEGS, TEXTURES

_TROUGHS = {DAY: 2 * 3600, WEEK: 3 * DAY, YEAR: 15 * DAY}
"""When each calendar cycle is lowest, from the epoch's first Thursday: at 2 am, at the weekend, in mid-January."""


def _cycle(dice: Dice, clause: Clause, axis: Axis, shorter_than: float) -> Piece:
    length, phase = axis.length, dice.random()
    if words := clause.get("every"):
        period = axis.points(words)
        period = 1 / period if 0 < period <= 0.5 and not span_of(words)[1] else period  # a frequency
        seconds = period * (axis.step or 0)
        if axis.series.wall is not None and seconds in _TROUGHS:
            phase = (axis.series.wall[0].timestamp() - _TROUGHS[seconds]) / seconds % 1
    elif words := clause.get("times"):
        cycles = times_of(dice, clause, (3, 4), (min(18, length // 6 + 1), min(26, length // 5 + 1))) or 1
        period = length / cycles if cycles >= 0.5 else 1 / cycles  # so small a number is a frequency
    else:
        period = max(4.0, min(length / dice.uniform(5, 10), shorter_than / dice.uniform(3, 5)))
    if period < 2:
        raise InputError(f'A cycle of "{words}" needs at least two points in each repeat. Ask for a shorter step.')
    place = place_of(words, axis) if (words := clause.get("at")) else Place(0, length - 1, False)
    return Piece(clause, place.first, length if place.spot else place.last + 1, period, phase)


def _distinct(cycles: list[Clause]) -> list[Clause]:
    """A cycle that is mentioned, and then given its period, is one cycle."""
    if (
        len(cycles) == 2
        and cycles[1].get("every")
        and cycles[0].modifiers in ({}, {"times": "many"}, cycles[1].modifiers)
    ):
        return [Clause("cycle", cycles[0].value or cycles[1].value, cycles[1].modifiers)]
    return cycles


def lay_out(dice: Dice, variable: Variable, axis: Axis) -> Layout:
    length = axis.length
    pieces = lay_legs(dice, legs, axis) if (legs := variable.of(*LEGS)) else []
    if variable.of(*SHIFTS):  # they are the steps of a stepped leg
        pieces = [piece for piece in pieces if piece.kind not in SHIFTS]
    pieces += lay_events(dice, variable.of(*EVENTS), axis)
    cycles: list[Piece] = []
    for clause in _distinct([clause for clause in variable.of("cycle") if not clause.has("none")])[:2]:
        cycles.append(_cycle(dice, clause, axis, cycles[0].period if cycles else math.inf))
    pieces += sorted(cycles, key=lambda cycle: cycle.period)
    for clause in variable.of("noise", *TEXTURES):
        place = place_of(words, axis) if (words := clause.get("at")) else Place(0, length - 1, False)
        reach = length // 10 * place.spot
        pieces.append(Piece(clause, max(0, place.first - reach), min(length, place.last + 1 + reach)))
    return Layout(length, pieces)
