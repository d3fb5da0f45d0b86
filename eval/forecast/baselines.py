"""Forecasts that need no model."""

import numpy as np

from chatts_mm.series import Floats


def naive_forecasts(histories: Floats, horizon: int, season: int) -> dict[str, Floats]:
    """From (windows, lookback) to (windows, horizon). A season longer than the lookback is cut to it."""
    last_season = histories[:, -season:]
    return {
        "last value": histories[:, -1:].repeat(horizon, axis=1),
        "lookback mean": histories.mean(axis=1, keepdims=True).repeat(horizon, axis=1),
        "seasonal naive": last_season[:, np.arange(horizon) % last_season.shape[1]],
    }
