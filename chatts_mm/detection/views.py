"""Ways in which a series without its season can stand out, each at several widths."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from chatts_mm.detection.medians import running_median, slow_median
from chatts_mm.detection.residuals import WINDOW, Residuals
from chatts_mm.detection.robust import neighbours_median, quantile
from chatts_mm.detection.tails import Limits, limits
from chatts_mm.series import Floats

_OVERLAP = 4
"""A wide view's window is this many of its strides."""
_MIN_WINDOWS = 8
_MIN_BURST = 2.5
"""Times the usual noise."""

Shape = Literal["point", "bump", "step", "noise"]


@dataclass(frozen=True, eq=False)
class View:
    """Entry i is about `width` points around point `first + i * stride`."""

    shape: Shape
    width: int
    first: int
    stride: int
    statistic: Floats
    limits: Limits

    @property
    def centres(self) -> slice:
        return slice(self.first, self.first + self.stride * len(self.statistic), self.stride)


def _beyond(statistic: Floats, allowance: Floats) -> Floats:
    return statistic - np.minimum(np.maximum(statistic, -allowance), allowance)


def point_views(residuals: Residuals, risk: float) -> list[View]:
    """Distance from the running median, and from the nearest neighbours, which suits a smooth series."""
    values, level = residuals.values, residuals.level
    # Near either end the level rests on a guess at the slope, which errs as much as the slope varies.
    wander = quantile(np.abs(level[4:] - level[:-4]), 0.75) / 4 + np.abs(np.gradient(level)) / 2
    for end in (slice(None, WINDOW // 2), slice(None, -WINDOW // 2, -1)):
        steps = np.diff(values[end][1:6])
        wander[end] += 2 * max(steps.min(), -steps.max(), 0)
    inside = np.minimum(np.arange(len(values)), np.arange(len(values))[::-1])
    # Beside a level shift, the neighbours disagree with each other.
    disagreement = np.pad(np.abs(values[4:] - values[:-4]) / 2, 2)
    far, near = (
        limits((values - expected) / residuals.spread, 1, risk, residuals.floor).widened(2 * residuals.floor)
        for expected in (level, residuals.near)
    )
    # On a steep slope a value is its own running median, which hides the noise from that view.
    far = _at_least(far, max(0.8 * min(near.up, near.down), residuals.bend(WINDOW // 2)))
    near = _at_least(near, residuals.bend(2))
    views = []
    for expected, reach, doubt, found in ((level, WINDOW // 2, 0.0, far), (residuals.near, 2, disagreement, near)):
        statistic = _beyond(values - expected, doubt + wander * np.maximum(reach - inside, 0) / 2) / residuals.spread
        views.append(View("point", 1, 0, 1, statistic, found))
    return views


def wide_views(residuals: Residuals, despiked: Floats, risk: float) -> Iterator[View]:
    """Means over windows of 4, 12, 36... points against those around them. Windows are lined up with the end."""
    noise, length = residuals.noise, len(despiked)
    yield _jumps(residuals, risk)
    jitter = np.abs(residuals.values - residuals.near) / residuals.spread
    blocks = np.stack((despiked, residuals.spread, running_median(jitter, 5) + residuals.floor + noise / 10))
    stride = 1
    while (width := stride * _OVERLAP) * _MIN_WINDOWS <= length:
        count = blocks.shape[1] - _OVERLAP + 1
        means, spread, rough = np.asarray(sum(blocks[:, k : k + count] for k in range(_OVERLAP))) / _OVERLAP
        first, floor = length - blocks.shape[1] * stride + width // 2, noise / np.sqrt(width)
        least = residuals.least_shift(width)
        yield _steps(means, spread, width, first, stride, risk, floor, least)
        inner = slice(2 * _OVERLAP, -2 * _OVERLAP)
        bumps = (means[inner] - neighbours_median(means, _OVERLAP)) / spread[inner]
        found = _at_least(limits(bumps, _OVERLAP, risk, floor), least)
        yield View("bump", width, first + 2 * width, stride, bumps, found)
        if width > _OVERLAP:
            louder = rough / np.maximum(slow_median(rough, 15 * _OVERLAP), quantile(rough, 0.5))
            found = limits(np.log(rough / quantile(rough, 0.5)), _OVERLAP, risk, 0.8 / np.sqrt(width))
            limit = max(found.up, np.log(_MIN_BURST))
            yield View("noise", width, first, stride, np.log(louder), Limits(limit, np.inf))
        blocks = blocks[:, blocks.shape[1] % 3 :]
        blocks, stride = (blocks[:, ::3] + blocks[:, 1::3] + blocks[:, 2::3]) / 3, 3 * stride


def _jumps(residuals: Residuals, risk: float) -> View:
    """From one point to the next, as far as the points around them bear it out. This suits a random walk."""
    view = _steps(residuals.values, residuals.spread, 1, 0, 1, risk, residuals.floor, residuals.least_shift(1))
    medians = np.pad(running_median(residuals.values, 3), 1, mode="edge")
    lasting = 1.3 * (medians[3:] - medians[:-3]) / residuals.spread[1:]
    statistic = np.clip(view.statistic, np.minimum(lasting, 0), np.maximum(lasting, 0))
    statistic[[0, -1]] = 0
    return replace(view, statistic=statistic, limits=view.limits.widened(2 * residuals.floor))


def _steps(
    means: Floats, spread: Floats, width: int, first: int, stride: int, risk: float, floor: float, least: float
) -> View:
    """Each window against the one before, less the drift that the windows around them share."""
    lag = width // stride
    rises = means[lag:] - means[:-lag]
    drift = slow_median(rises, max(9 * lag, WINDOW))
    allowance = np.abs(drift) / 2
    for end in (slice(None, 3 * lag), slice(-3 * lag, None)):
        allowance[end] *= 2
    statistic = (rises - drift) / np.maximum(spread[lag:], spread[:-lag])
    found = _at_least(limits(statistic, lag, risk, floor * np.sqrt(2)), least)
    return View("step", width, first + (width + 1) // 2, stride, _beyond(statistic, allowance), found)


def _at_least(found: Limits, least: float) -> Limits:
    return Limits(max(found.up, least), max(found.down, least))
