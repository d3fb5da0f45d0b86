"""The values that a request states, as anchors on one variable's draft."""

from dataclasses import dataclass, field

import numpy as np

from chatts_mm.diffusion.blending import Anchor
from chatts_mm.generation.axis import Axis
from chatts_mm.generation.pieces import SHIFTS, Layout, Piece
from chatts_mm.generation.places import place_of
from chatts_mm.generation.scenario import Variable
from chatts_mm.generation.stated import Amounts, factor_of
from chatts_mm.measure.vocabulary import EVENTS, LEGS
from chatts_mm.series import Floats


@dataclass
class Targets:
    """Anchors in the request's units. `usual` is the level to move from where the request gives none."""

    index: int
    draft: Floats
    layout: Layout
    amounts: Amounts
    usual: float
    stops: dict[int, float] = field(default_factory=dict)
    """Values at single points."""
    anchors: list[Anchor] = field(default_factory=list)

    @property
    def directed(self) -> bool:
        return any(leg.sign for leg in self.layout.of(*LEGS))

    def _add(self, points: slice | np.typing.NDArray[np.intp], value: float, reach: Floats | None) -> None:
        if self.draft[points].size:
            self.anchors.append(Anchor(self.index, points, value, value, reach))

    def _goal(self, piece: Piece, base: float) -> float | None:
        if words := piece.clause.get("to"):
            return self.amounts.level(words, base)
        if (words := piece.clause.get("by")) and piece.sign:
            return base + piece.sign * self.amounts.change(words, base, piece.sign)
        return None

    def _relative(self, piece: Piece) -> bool:
        return bool(factor_of(piece.clause.get("to") or "") if piece.clause.get("to") else piece.clause.get("by"))

    def _legs(self, level: float | None) -> None:
        if level is not None and (self.stops or any(self._goal(leg, 1) is not None for leg in self.layout.of(*LEGS))):
            self.stops.setdefault(0, level)
        for leg in self.layout.of(*LEGS):
            earlier = [value for point, value in sorted(self.stops.items()) if point <= leg.start]
            base = earlier[-1] if earlier else self.usual
            if words := leg.clause.get("from"):
                base = self.stops[leg.start] = self.amounts.level(words, base)
            if (goal := self._goal(leg, base)) is not None:
                self.stops[leg.end - 1] = goal
                if not earlier and self._relative(leg):
                    self.stops.setdefault(leg.start, base)
            elif not leg.sign and leg.start - 1 in self.stops and not self.layout.of(*SHIFTS, "cycle"):
                self.stops.setdefault(leg.end - 1, base)

    def _quiet(self, start: int, end: int) -> np.typing.NDArray[np.intp]:
        """The points between these that no event moves."""
        calm = np.ones(self.layout.length, bool)
        for event in self.layout.of(*EVENTS):
            calm[event.start : event.end] = event.kind in (*SHIFTS, "burst", "stuck")
        return start + np.flatnonzero(calm[start:end]) if calm[start:end].any() else np.arange(start, end)

    def _events(self, level: float | None, floor: float) -> None:
        length = self.layout.length
        events = sorted(self.layout.of(*EVENTS), key=lambda piece: piece.start)
        cuts = [event.start for event in events if event.kind in SHIFTS]
        if events and (words := events[0].clause.get("from")):
            level = self.amounts.level(words)
        if level is None and not self.stops and any(map(self._relative, events)):
            level = self.usual
        if level is not None and not (self.directed and self.stops):
            flat = [leg for leg in self.layout.of(*LEGS)[:1] if not leg.sign]
            self._add(self._quiet(0, min([length, *cuts, *(leg.end for leg in flat)])), level, np.ones(length))
        base = level if level is not None else next(iter(self.stops.values()), self.usual)
        for event in events:
            goal = self._goal(event, base)
            if goal is None and event.kind == "outage":
                goal = floor
            if goal is not None and event.kind in SHIFTS:
                end = min([length, *(cut for cut in cuts if cut > event.start)])
                end = min(end, event.start + max(2, length // 20)) if self.directed else end
                self._add(
                    self._quiet(event.start, end), base := goal, np.where(np.arange(length) >= event.start, 1.0, 0.0)
                )
            elif goal is not None and event.sign:
                self._reaching(event, goal)

    def _reaching(self, event: Piece, goal: float) -> None:
        """A passing event is stretched until its tip, or its flat top, is at the goal."""
        inside, reach = slice(event.start, event.end), np.zeros(self.layout.length)
        if event.kind in ("plateau", "outage"):
            reach[inside] = 1
            self._add(inside, goal, reach)
            if event.kind == "outage":
                self._add(inside, goal, None)
            return
        edges = self.draft[[max(0, event.start - 1), min(event.end, len(reach) - 1)]]
        rise = event.sign * self.draft[inside] - (event.sign * edges).min()
        reach[inside] = (rise / rise.max()).clip(0) if rise.max() > 0 else 1
        tip = event.start + int(rise.argmax())
        self._add(slice(tip, tip + 1), goal, reach)

    def _pin_stops(self) -> None:
        """Each stop holds for the level around it, and for its own point exactly."""
        length, points = self.layout.length, sorted(self.stops)
        half, everywhere = length // 100, np.arange(length)
        local = any(anchor.reach is not None and anchor.reach.all() for anchor in self.anchors)
        for point in points:
            reach = np.interp(everywhere, points, [other == point for other in points])
            reach = (1 - np.abs(everywhere - point) * 8 / length).clip(0) if local else reach
            self._add(slice(max(0, point - half), point + half + 1), self.stops[point], reach)
        for point in points:
            self._add(slice(point, point + 1), self.stops[point], None)

    def gather(self, variable: Variable, axis: Axis, origin: int) -> list[Anchor]:
        """`origin` is where the axis begins in the draft."""
        level = self.amounts.level(words) if (words := variable.value("level")) else None
        if level is None and variable.sized and not (variable.name or variable.of("value", "min", "max", *LEGS)):
            level = 0.0  # a bare signal
        for clause in variable.of("value"):
            place = place_of(clause.get("at") or "start", axis)
            if place.spot:
                self.stops[origin + (place.first + place.last) // 2] = self.amounts.level(clause.value)
            else:
                reach = np.zeros(self.layout.length)
                reach[(stretch := slice(origin + place.first, origin + place.last + 1))] = 1
                self._add(self._quiet(stretch.start, stretch.stop), self.amounts.level(clause.value), reach)
        self._legs(level)
        self._events(level, self.amounts.level(variable.value("min") or "0"))
        self._pin_stops()
        return self.anchors


def states_values(variable: Variable) -> bool:
    """Whether it may have more anchors than a choice of scale and offset can meet."""
    return bool(variable.of("value", "outage")) or any(
        {"from", "to", "by"} & c.modifiers.keys() for c in variable.clauses
    )
