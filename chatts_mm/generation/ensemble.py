"""Laying out all of a request's variables, with what the request implies but does not say."""

from dataclasses import replace
from itertools import pairwise

from chatts_mm.dice import Dice
from chatts_mm.generation.axis import WEEK, YEAR, Axis
from chatts_mm.generation.catalogue import metric_named
from chatts_mm.generation.layout import lay_out
from chatts_mm.generation.pieces import BRIEF, Layout, Piece
from chatts_mm.generation.places import place_of
from chatts_mm.generation.scenario import SHAPES, Clause, Scenario, Variable, follows
from chatts_mm.generation.stated import Amounts
from chatts_mm.measure.clock import DAY
from chatts_mm.measure.vocabulary import EVENTS, LEGS, RELATIONS

_MOVEMENTS = (*LEGS, *EVENTS, "cycle", "walk")
_RHYTHMS = {"daily": DAY, "weekly": WEEK, "yearly": YEAR}


def _between_values(variable: Variable, axis: Axis) -> list[Clause]:
    """A leg from each stated value to the next, or a shift where the next holds for a whole stretch."""
    level = Amounts.of(variable).level
    stops = [(clause.get("at") or "start", level(clause.value)) for clause in variable.of("value")]
    stops.sort(key=lambda stop: place_of(stop[0], axis).first)
    moves = []
    for (at, first), (until, second) in pairwise(stops):
        before, after = place_of(at, axis), place_of(until, axis)
        if second != first and not after.spot and (before.spot or after.first - before.last < 2):
            moves.append(Clause("jump" if second > first else "drop", "", {"at": f"point {after.first}"}))
        else:
            ends = {
                "at": f"point {(before.first + before.last) // 2}",
                "until": f"point {(after.first + after.last) // 2}",
            }
            moves.append(Clause("rise" if second > first else "fall" if second < first else "flat", "", ends))
    return moves


def _everyday(dice: Dice, variable: Variable, axis: Axis) -> list[Clause]:
    """What a named metric does when nothing else is asked of it: its calendar's rhythm, or a wander."""
    metric = metric_named(variable.name)
    if metric and metric.texture in ("walk", "sparse", "counter"):
        return [Clause({"counter": "rise"}.get(metric.texture, metric.texture))]
    step = axis.step or 0
    rhythms = [word for word, period in _RHYTHMS.items() if 6 * step < period < axis.length * step * 1.05]
    if rhythms and (metric is None or metric.seasonal):
        return [Clause("cycle", "small" * i, {"every": word}) for i, word in enumerate(rhythms[:2])]
    return [Clause("cycle" if (metric.seasonal if metric else dice.chance(0.5)) else "walk")]


def _implied(dice: Dice, variable: Variable, axis: Axis, scenario: Scenario) -> Variable:
    extra: list[Clause] = []
    relations = {other.relation.key for other in scenario.variables if other.relation}
    if not variable.of(*LEGS, *(set(EVENTS) - set(BRIEF))):
        extra += _between_values(variable, axis)
    if not extra and not variable.of(*_MOVEMENTS):
        if relations - {"independent"}:
            # Variables can be seen to move together, or one after the other, only if they move.
            kinds = ("bump", "sag", "surge")
            extra += [Clause("walk"), *(Clause(kind, "small") for kind in dice.sample(kinds, 2))]
        elif any(noise.has("none") for noise in variable.of("noise")) and not variable.of("level"):
            extra.append(Clause("walk"))
        elif not relations and not variable.of(*SHAPES, "level"):
            extra += _everyday(dice, variable, axis)
    elif relations & {"lagging", "leading"} and not variable.of(*EVENTS, "cycle", "walk"):
        extra.append(Clause("walk"))
    return replace(variable, clauses=(*variable.clauses, *extra))


def _following(dice: Dice, variable: Variable, first: Layout, axis: Axis) -> Layout:
    """The first variable's movements, but for those of a kind that it has itself."""
    own = lay_out(dice, variable, axis)
    taken = {piece.kind for piece in own.pieces} | ({*LEGS} if own.of(*LEGS) else set())
    opposite = variable.relation is not None and variable.relation.key == "opposite"
    borrowed = [p for p in (first.mirrored() if opposite else first).pieces if p.kind not in (*taken, *RELATIONS)]
    if taken & {*LEGS, *EVENTS} and opposite:
        borrowed = [piece for piece in borrowed if piece.kind not in (*LEGS, *EVENTS)]
    plain = [replace(piece, clause=Clause(piece.kind, piece.clause.value)) for piece in borrowed]
    relation = Piece(Clause("opposite" if opposite else "together"), 0, axis.length)
    return Layout(axis.length, [*plain, *own.pieces, relation])


def lay_out_all(dice: Dice, scenario: Scenario, axis: Axis) -> list[Layout]:
    """A variable that lags or leads is laid out in step with the first; it is shifted once it is generated."""
    layouts: list[Layout] = []
    for variable in scenario.variables:
        if follows(variable):
            layouts.append(_following(dice, variable, layouts[0], axis))
        else:
            layouts.append(lay_out(dice, _implied(dice, variable, axis, scenario), axis))
    if any(map(follows, scenario.variables)):
        layouts[0].pieces.append(Piece(Clause("together"), 0, axis.length))
    return layouts
