"""How much each point stands out, for ranking. Whether it is an incident is decided apart from this."""

from functools import reduce
from itertools import chain

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from chatts_mm.detection.residuals import WINDOW, Residuals
from chatts_mm.detection.robust import ordinary_peak, quantile, running_median
from chatts_mm.series import Floats

_WIDTHS = (1, 4, 12, 36)
_SURROUNDINGS = 61
_LARGE = 2.0


def salience(raw: Floats, residuals: Residuals) -> Floats:
    """About 1 at the highest point of an ordinary sixteenth of the series.

    Contrast with the neighbours orders the ordinary points. The peaks of large events rank above them, by size.
    """
    contrast = _contrast(raw, residuals)
    contrast = np.minimum(contrast, np.sqrt(contrast))
    away = residuals.values - residuals.long_run
    sizes = maximum_filter1d(_sizes(raw, away, residuals), WINDOW)
    peaks = (sizes > _LARGE) & (np.abs(away) == maximum_filter1d(np.abs(away), WINDOW))
    return np.where(peaks, np.maximum(sizes, contrast), contrast)


def _relative(distances: Floats, floor: float) -> Floats:
    return distances / ordinary_peak(distances, floor)


def _contrast(raw: Floats, residuals: Residuals) -> Floats:
    """Distance from three medians around a point and from its forecast, partly discounted in a restless stretch."""
    values = residuals.values
    expected = residuals.level, running_median(values, 9), residuals.near, _forecast(values)
    far, *others = (_distance(raw, values - one) for one in expected)
    floor = quantile(_distance(raw, -residuals.floor), 0.5)
    unrest = np.minimum(far, quantile(far, 0.9)) + floor
    discount = np.sqrt(uniform_filter1d(unrest / unrest.mean(), _SURROUNDINGS))
    return _relative(sum(_relative(one, floor) for one in (far, *others)) / discount, 1)


def _forecast(values: Floats) -> Floats:
    """From the three points before, by least squares around a running median."""
    level = running_median(values, 3 * WINDOW)
    limit = quantile(np.abs(values - level), 0.98)
    clipped = np.clip(values - level, -limit, limit) / (limit or 1.0)
    lagged = np.stack([np.r_[np.zeros(lag), clipped[:-lag]] for lag in (1, 2, 3)])
    return np.asarray(level + limit * np.linalg.lstsq(lagged @ lagged.T, lagged @ clipped)[0] @ lagged)


def _distance(raw: Floats, away: Floats | float) -> Floats:
    """Between square roots for an amount that is never negative, as its noise tends to grow with it."""
    if raw.min() < 0:
        return np.abs(away) + np.zeros(len(raw))
    roots = np.sqrt(raw) + np.sqrt(np.maximum(raw - away, 0))
    return np.asarray(np.abs(away) / np.maximum(roots, np.sqrt(np.abs(away)) + 1e-300))


def _sizes(raw: Floats, away: Floats, residuals: Residuals) -> Floats:
    """The most unusual of the distances from the running median, the overall median and the long-run level."""
    distances = chain(
        (residuals.values - residuals.level, raw - quantile(raw, 0.5)),
        (uniform_filter1d(away, width) for width in _WIDTHS),
    )
    return reduce(np.maximum, (_relative(np.abs(distance), residuals.floor) for distance in distances))
