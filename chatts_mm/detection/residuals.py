"""A series without its season, with the levels and the noise that it is judged against."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chatts_mm.detection.medians import running_median, slow_median
from chatts_mm.detection.robust import extended, neighbours_median, quantile, ranks, thinned
from chatts_mm.series import Floats

WINDOW = 25
_LONG_RUN = 2000
_SEASON_SHARE = 0.05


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
        long_run = slow_median(rest, min(max(len(rest) // 6, 2 * WINDOW), _LONG_RUN))
        spread = _spread(np.abs(rest - near) + floor, long_run + wave)
        return cls(rest, level, long_run, near, spread, floor, quantile(wave, 0.95) - quantile(wave, 0.05))

    @cached_property
    def noise(self) -> float:
        """The deviation from one point to the next, at a spread of 1."""
        return max(quantile(np.abs(self.values - self.near) / self.spread, 0.75) / 1.3, self.floor)

    def bend(self, lag: int) -> float:
        """How far the level's own turns, or a flaw in the season, can carry it off a straight line in `lag` points."""
        lag = min(lag, len(self.level) // 2)
        moves = thinned(self.level[lag:]) - thinned(self.level[:-lag])
        return max(2.5 * quantile(np.abs(moves - quantile(moves, 0.5)), 0.75), _SEASON_SHARE * self.swing)

    def least_shift(self, width: int) -> float:
        """In a long or smooth series a smaller shift can be certain, and still not matter."""
        return max(self.noise, self.bend(2 * width))

    def despiked(self) -> Floats:
        """With single outliers cut down, so that they do not pass for something wider."""
        smooth = running_median(self.values, 5)
        away = (self.values - smooth) / self.spread
        limit = max(quantile(np.abs(away), 0.97), 2 * self.floor)
        return smooth + np.clip(away, -limit, limit) * self.spread


def _agreement(errors: Floats, expected: Floats) -> float:
    """Their rank correlation, in standard errors."""
    a, b = (order - order.mean() for order in (ranks(thinned(errors)), ranks(thinned(expected))))
    return float(a @ b / (np.sqrt((a @ a) * (b @ b) / len(a)) or 1.0))


def _spread(errors: Floats, expected: Floats) -> Floats:
    """Counts and rates are noisier where they are higher. The errors are averaged in bands of the expected value."""
    half = len(errors) // 2
    halves = [_agreement(errors[part], expected[part]) for part in (slice(half), slice(half, None))]
    # One incident cannot make the noise rise with the level in both halves.
    if min(halves) < 1 or _agreement(errors, expected) < 3:
        return np.ones(len(errors))
    bands = int(np.clip(np.sqrt(len(errors)) // 2.5, 2, 10))
    at, sizes = thinned(expected), thinned(errors)
    groups = np.array_split(np.argsort(at, kind="stable"), bands)
    means = np.array([np.minimum(sizes[group], quantile(sizes[group], 0.95)).mean() for group in groups])
    means = np.maximum(means / means.mean(), 0.4)
    means = (np.maximum.accumulate(means) + np.minimum.accumulate(means[::-1])[::-1]) / 2
    centres = np.array([at[group[len(group) // 2]] for group in groups])
    rise = (means[-1] - means[-2]) / (centres[-1] - centres[-2] or np.inf)
    beyond = np.minimum(rise * np.maximum(expected - centres[-1], 0), means[-1])
    return np.asarray(np.interp(expected, centres, means) + beyond)
