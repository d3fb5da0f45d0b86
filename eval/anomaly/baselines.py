"""The simple detectors that ours is measured beside. Each maps (length, channels) values to (length,) scores."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from chatts_mm.series import Floats, Mask

WINDOW = 25


def standardised(values: Floats, train: int | None = None) -> Floats:
    """By the mean and deviation of each channel's first `train` rows."""
    deviation = np.nanstd(values[:train], axis=0)
    return np.asarray((values - np.nanmean(values[:train], axis=0)) / np.where(deviation > 0, deviation, 1))


def rolling_median(values: Floats) -> Floats:
    medians = pd.DataFrame(values).rolling(WINDOW, center=True, min_periods=1).median().to_numpy()
    return z_score(values - medians)


def z_score(values: Floats) -> Floats:
    return np.asarray(np.nan_to_num(values**2).mean(axis=1))


def random_scores(values: Floats) -> Floats:
    return np.random.default_rng(len(values)).standard_normal(len(values)) ** 2


def flagged(scores: Floats, train: int | None = None) -> Mask:
    """The three-sigma rule, which needs no labels: scores are squares, so those above 9 times the mean."""
    return np.asarray(scores > 9 * scores[:train].mean())


BASELINES: dict[str, Callable[[Floats], Floats]] = {
    "rolling median": rolling_median,
    "z-score": z_score,
    "random": random_scores,
}
"""They take standardised values."""
