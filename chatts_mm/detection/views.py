"""Ways in which a series without its season can stand out, each at several widths."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from chatts_mm.detection.robust import extended, neighbours_median, quantile, running_median, thinned
from chatts_mm.detection.tails import Limits, limits
from chatts_mm.series import Floats

WINDOW = 25
_LONG_RUN = 2000
_OVERLAP = 4
"""A wide view's window is this many of its strides."""
_MIN_WINDOWS = 8
_SEASON_SHARE = 0.05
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


@dataclass(frozen=True, eq=False)
class Residuals:
    values: Floats
    """The series without its season."""
    level: Floats
    """Their running median."""
    long_run: Floats
    """Their running median over a window too long for an incident to move."""
    near: Floats
    """The median of each one's four neighbours."""
    spread: Floats
    """The size of the noise at each point, as a factor on its usual size."""
    floor: float
    """The least deviation that the values can show, given their rounding."""
    swing: float
    """The height of the season."""

    @classmethod
    def of(cls, values: Floats, wave: Floats, floor: float) -> "Residuals":
        rest, reach = values - wave, min(WINDOW // 2, (len(values) - 1) // 2)
        padded = extended(rest, reach)
        level = running_median(padded, 2 * reach + 1)[reach:-reach]
        near = neighbours_median(padded[reach - 2 : len(padded) - reach + 2], 1)
        long_run = running_median(rest, int(np.clip(len(rest) // 6, WINDOW, _LONG_RUN)))
        return cls(
            rest,
            level,
            long_run,
            near,
            _spread(np.abs(rest - near), long_run + wave),
            floor,
            quantile(wave, 0.95) - quantile(wave, 0.05),
        )

    @cached_property
    def noise(self) -> float:
        """The deviation from one point to the next, at a spread of 1."""
        return max(quantile(np.abs(self.values - self.near) / self.spread, 0.75) / 1.3, self.floor)

    @property
    def least_shift(self) -> float:
        """In a long series a smaller shift can be certain, and still not matter."""
        return max(self.noise, _SEASON_SHARE * self.swing)

    def despiked(self) -> Floats:
        """With single outliers cut down, so that they do not pass for something wider."""
        smooth = running_median(self.values, 5)
        away = (self.values - smooth) / self.spread
        limit = max(quantile(np.abs(away), 0.97), 2 * self.floor)
        return smooth + np.clip(away, -limit, limit) * self.spread


def _spread(errors: Floats, expected: Floats) -> Floats:
    """Counts and rates are noisier where they are higher. The errors are averaged in bands of the expected value."""
    bands = int(np.clip(np.sqrt(len(errors)) // 2.5, 1, 10))
    at, sizes = thinned(expected), thinned(errors)
    groups = np.array_split(np.argsort(at, kind="stable"), bands)
    means = np.array([np.minimum(sizes[group], quantile(sizes[group], 0.95)).mean() for group in groups])
    if not means.any():
        return np.ones(len(errors))
    means = np.maximum(means / means.mean(), 0.4)
    # Noise that is merely bunched in time does not rise with the level, and is left for the noise view.
    means = (np.maximum.accumulate(means) + np.minimum.accumulate(means[::-1])[::-1]) / 2
    if means[-1] < means[0] * (1.15 + 3 / np.sqrt(len(groups[0]))):
        return np.ones(len(errors))
    centres = np.array([at[group[len(group) // 2]] for group in groups])
    rise = (means[-1] - means[-2]) / (centres[-1] - centres[-2] or np.inf)
    beyond = np.minimum(rise * np.maximum(expected - centres[-1], 0), means[-1])
    return np.asarray(np.interp(expected, centres, means) + beyond)


def _beyond(statistic: Floats, allowance: Floats) -> Floats:
    return statistic - np.clip(statistic, -allowance, allowance)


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
    far = _at_least(far, 0.8 * min(near.up, near.down))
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
        means, spread, rough = sum(blocks[:, k : k + count] for k in range(_OVERLAP)) / np.float64(_OVERLAP)
        first, floor = length - blocks.shape[1] * stride + width // 2, noise / np.sqrt(width)
        yield _steps(means, spread, width, first, stride, risk, floor, residuals.least_shift)
        inner = slice(2 * _OVERLAP, -2 * _OVERLAP)
        bumps = (means[inner] - neighbours_median(means, _OVERLAP)) / spread[inner]
        found = _at_least(limits(bumps, _OVERLAP, risk, floor), residuals.least_shift)
        yield View("bump", width, first + 2 * width, stride, bumps, found)
        if width > _OVERLAP:
            louder = rough / np.maximum(running_median(rough, 15 * _OVERLAP), quantile(rough, 0.5))
            found = limits(np.log(rough / quantile(rough, 0.5)), _OVERLAP, risk, 0.8 / np.sqrt(width))
            limit = max(found.up, np.log(_MIN_BURST))
            yield View("noise", width, first, stride, np.log(louder), Limits(found.usual, limit, np.inf))
        blocks = blocks[:, blocks.shape[1] % 3 :]
        blocks, stride = (blocks[:, ::3] + blocks[:, 1::3] + blocks[:, 2::3]) / 3, 3 * stride


def _jumps(residuals: Residuals, risk: float) -> View:
    """From one point to the next, as far as the points around them bear it out. This suits a random walk."""
    view = _steps(residuals.values, residuals.spread, 1, 0, 1, risk, residuals.floor, residuals.least_shift)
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
    drift = running_median(rises, max(9 * lag, WINDOW))
    allowance = np.abs(drift) / 2
    for end in (slice(None, 3 * lag), slice(-3 * lag, None)):
        allowance[end] *= 2
    statistic = (rises - drift) / np.maximum(spread[lag:], spread[:-lag])
    found = _at_least(limits(statistic, lag, risk, floor * np.sqrt(2)), least)
    return View("step", width, first + (width + 1) // 2, stride, _beyond(statistic, allowance), found)


def _at_least(found: Limits, least: float) -> Limits:
    return Limits(max(found.usual, least / 3), max(found.up, least), max(found.down, least))
