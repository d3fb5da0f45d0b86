"""How much each point stands out, for ranking. Whether it is an incident is decided apart from this."""

from functools import reduce
from itertools import chain

import numpy as np
import scipy

from chatts_mm.detection.medians import running_max, running_median, slow_median
from chatts_mm.detection.residuals import WINDOW, Residuals
from chatts_mm.detection.robust import ordinary_peak, quantile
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
    sizes = running_max(_sizes(raw, away, residuals), WINDOW)
    peaks = (sizes > _LARGE) & (np.abs(away) == running_max(np.abs(away), WINDOW))
    return np.where(peaks, np.maximum(sizes, contrast), contrast)


def _relative(distances: Floats, floor: float) -> Floats:
    return distances / ordinary_peak(distances, floor)


def _contrast(raw: Floats, residuals: Residuals) -> Floats:
    """Distance from three medians around a point and from its forecast, partly discounted in a restless stretch."""
    values = residuals.values
    expected = residuals.level, running_median(values, 9), residuals.near, _forecast(values)
    roots = None if raw.min() < 0 else np.sqrt(raw)
    far, *others = (_distance(raw, roots, values - one) for one in expected)
    floor = quantile(_distance(raw, roots, np.full(len(raw), -residuals.floor)), 0.5)
    unrest = np.minimum(far, quantile(far, 0.9)) + floor
    discount = np.sqrt(scipy.ndimage.uniform_filter1d(unrest / unrest.mean(), _SURROUNDINGS))
    return _relative(sum(_relative(one, floor) for one in (far, *others)) / discount, 1)


def _forecast(values: Floats) -> Floats:
    """From the three points before, by least squares around a running median."""
    level = slow_median(values, 3 * WINDOW)
    limit = quantile(np.abs(values - level), 0.98)
    clipped = np.clip(values - level, -limit, limit) / (limit or 1.0)
    padded = np.concatenate((np.zeros(3), clipped))
    lagged = [padded[3 - lag : -lag] for lag in (1, 2, 3)]
    weights = np.linalg.lstsq([[a @ b for b in lagged] for a in lagged], [a @ clipped for a in lagged])[0]
    return np.asarray(level + sum(limit * weight * one for weight, one in zip(weights, lagged, strict=True)))


def _distance(raw: Floats, roots: Floats | None, away: Floats) -> Floats:
    """Between square roots for an amount that is never negative, as its noise tends to grow with it."""
    size = np.abs(away)
    if roots is None:
        return size
    return np.asarray(size / np.maximum(roots + np.sqrt(np.maximum(raw - away, 0)), np.sqrt(size) + 1e-300))


def _sizes(raw: Floats, away: Floats, residuals: Residuals) -> Floats:
    """The most unusual of the distances from the running median, the overall median and the long-run level."""
    distances = chain(
        (residuals.values - residuals.level, raw - quantile(raw, 0.5)),
        (scipy.ndimage.uniform_filter1d(away, width) for width in _WIDTHS),
    )
    return reduce(np.maximum, (_relative(np.abs(distance), residuals.floor) for distance in distances))
