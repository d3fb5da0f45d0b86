"""Putting one variable's draft into the request's units: its scale and offset, its anchors, and the last touches."""

import math
from dataclasses import dataclass, replace

import numpy as np

from chatts_mm.dice import Dice
from chatts_mm.diffusion.blending import Anchor
from chatts_mm.errors import InputError
from chatts_mm.generation.axis import Axis
from chatts_mm.generation.catalogue import metric_named
from chatts_mm.generation.parts import Parts, noise_level
from chatts_mm.generation.pieces import Layout
from chatts_mm.generation.scenario import Variable
from chatts_mm.generation.stated import Amounts
from chatts_mm.generation.targets import Targets
from chatts_mm.measure.cycles import wave_of
from chatts_mm.series import Floats

_UNNAMED = (0.0, 100.0)
_SPARSE_ZEROS = 0.72


@dataclass
class Gauge:
    """A value is `offset` plus `scale` times the decoder's. `anchors` are in the request's units."""

    variable: Variable
    layout: Layout
    anchors: list[Anchor]
    low: float
    high: float
    offset: float = 0.0
    scale: float = 1.0

    def inward(self) -> list[Anchor]:
        return [
            replace(anchor, low=(anchor.low - self.offset) / self.scale, high=(anchor.high - self.offset) / self.scale)
            for anchor in self.anchors
        ]

    def outward(self, draft: Floats) -> Floats:
        values, amounts = draft * self.scale + self.offset, Amounts.of(self.variable)
        for cycle in self.layout.of("cycle"):
            if (words := cycle.clause.get("by")) and np.ptp(wave := wave_of(values, cycle.period, [])):
                values += wave * (2 * amounts.change(words, values.mean()) / np.ptp(wave) - 1)
        for noise in self.layout.of("noise"):
            if (words := noise.clause.get("by")) and (rough := Parts(values).noise).any():
                values += rough * (amounts.change(words, values.mean()) / rough.std() - 1)
        if self.layout.of("sparse"):
            peak, values = values.max(), (values - np.quantile(values, _SPARSE_ZEROS)).clip(0)
            values *= peak / (values.max() or 1)
        if self.layout.of("counts"):
            return np.asarray(np.round(values).clip(np.ceil(self.low), np.floor(self.high)) + 0.0)
        return np.asarray(np.round(values, 4 - math.floor(math.log10(self.scale))).clip(self.low, self.high) + 0.0)


def _bounds(variable: Variable, amounts: Amounts) -> tuple[float, float]:
    stated = (variable.value("min"), -math.inf), (variable.value("max"), math.inf)
    low, high = (amounts.level(words) if words else default for words, default in stated)
    return min(low, high), max(low, high)


def _fitted_scale(readings: Floats, goals: Floats, natural: float, directed: bool) -> float:
    """As the anchors imply. A huge event must not blow up the noise beside it, so only a trend sets it freely."""
    slope = np.polyfit(readings, goals, 1)[0] if np.ptp(readings) > 0.5 else 0
    scale = float(slope if slope > 0 else min(natural, np.ptp(goals)))
    return scale if directed or goals[0] <= 0 else min(scale, 0.6 * float(goals[0]))


def gauge_for(
    dice: Dice, index: int, drafts: Floats, variable: Variable, layout: Layout, at: tuple[Axis, int]
) -> Gauge:
    """For row `index` of `drafts`. `at` is the axis, and where it begins in the draft."""
    draft, amounts, metric = drafts[index], Amounts.of(variable), metric_named(variable.name)
    low, high = _bounds(variable, amounts)
    least, most = (low, high) if math.isfinite(high - low) else metric.bounds if metric else _UNNAMED
    targets = Targets(index, draft, layout, amounts, usual=float(f"{(least + most) / 2:.2g}") or (most - least) / 2)
    anchors = targets.gather(variable, *at)
    levels = [anchor for anchor in anchors if anchor.reach is not None]
    goals = [anchor.low for anchor in levels]
    gauge = Gauge(variable, layout, anchors, min([low, *goals]), max([high, *goals]))
    if goals:
        _fit(dice, gauge, draft, np.array([anchor.reading(drafts) for anchor in levels]), np.array(goals), targets)
    else:
        _fill(dice, gauge, draft, least, most)
    if not (gauge.scale > 0 and math.isfinite(gauge.scale * 1e3 + gauge.offset)):
        raise InputError("The stated values are too large or too close to make a series from.")
    stated = [value for value in (*goals, low, high) if math.isfinite(value)]
    around_zero = variable.of("level") and 0 in goals[:1]
    if math.isinf(low) and min([least, *stated]) >= 0 and high > 0 and not (around_zero or variable.sized):
        gauge.low = 0.0
    if amounts.unit == "%" and math.isinf(high) and max(stated, default=0) <= 100:
        gauge.high = 100.0
    return gauge


def _fill(dice: Dice, gauge: Gauge, draft: Floats, least: float, most: float) -> None:
    """Scale and offset with no anchor: up against each stated bound, and otherwise well inside the usual range."""
    low, high = gauge.low, gauge.high
    floored, capped = math.isfinite(low), math.isfinite(high)
    bottom = low if floored else min(least, high - 0.9 * abs(high or 1))
    top = high if capped else max(most, bottom + abs(bottom or 1))
    under, over = ((top - bottom) * dice.uniform(*((0, 0.02) if held else (0.1, 0.3))) for held in (floored, capped))
    room, extent = (top - bottom - under - over) or 1, float(np.ptp(draft))
    gauge.scale = room / max(extent, 0.4 if floored and capped else 3)
    slack = (room - extent * gauge.scale) * (0.5 if floored == capped else capped)
    gauge.offset = bottom + under + slack - float(draft.min()) * gauge.scale


def _fit(dice: Dice, gauge: Gauge, draft: Floats, readings: Floats, goals: Floats, targets: Targets) -> None:
    """Scale and offset from the anchors. The first anchor holds exactly, and blending sees to the others."""
    reading, goal = float(readings[0]), float(goals[0])
    size = abs(goal) or (5 if gauge.variable.of("level") or gauge.variable.sized else 2.5 * abs(targets.usual))
    natural = size * dice.uniform(0.09, 0.13)
    below, above = max(reading - draft.min(), 0.2), max(draft.max() - reading, 0.2)
    rooms = [room / side for room, side in ((goal - gauge.low, below), (gauge.high - goal, above)) if room > 0]
    if np.ptp(goals):
        gauge.scale = _fitted_scale(readings, goals, natural, targets.directed)
    elif math.isfinite(gauge.high - gauge.low):
        gauge.scale = min(rooms, default=1) * dice.uniform(0.9, 1)
    elif targets.directed and targets.stops and not gauge.variable.of("level"):
        # A value that a trend starts from, peaks at or ends on sets the size of the whole trend.
        exponential = {"slowing fall", "accelerating rise"} & {piece.words for piece in gauge.layout.pieces}
        from_zero = exponential and goal > 0 and below > above
        gauge.scale = min([0.98 * goal / below if from_zero else natural * 2.2, *rooms])
    elif goal > 0 and below > 2 * above and not gauge.variable.of("level"):
        gauge.scale = min([dice.uniform(0.55, 0.8) * goal / below, *rooms])  # the top of an event
    else:
        gauge.scale = min([natural, *rooms])
    if noise := next((p.clause.get("by") for p in gauge.layout.of("noise") if not np.ptp(goals)), None):
        gauge.scale = targets.amounts.change(noise, goal) / max(noise_level(draft), 0.02) or gauge.scale
    gauge.offset = goal - reading * gauge.scale
