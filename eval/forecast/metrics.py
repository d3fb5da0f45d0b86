"""Errors of a forecast's quantiles, (len(LEVELS), horizon)."""

import numpy as np

from chatts_mm.forecasting.fan import LEVELS
from chatts_mm.series import Floats

_SCORED = np.array(LEVELS[1:-1])[:, None]


def pinball(quantiles: Floats, truth: Floats) -> Floats:
    """At each step, the mean over the levels .05 to .95. Leading axes are kept."""
    misses = truth[..., None, :] - quantiles[..., 1:-1, :]
    return np.asarray(np.maximum(_SCORED * misses, (_SCORED - 1) * misses).mean(-2))


def covered(quantiles: Floats, truth: Floats) -> Floats:
    """1 where the 80% interval holds the truth."""
    low, high = (quantiles[..., LEVELS.index(level), :] for level in (0.1, 0.9))
    return np.asarray((low <= truth) & (truth <= high), np.float64)


def certain(points: Floats) -> Floats:
    """A point forecast as quantiles."""
    return np.repeat(points[..., None, :], len(LEVELS), axis=-2)
