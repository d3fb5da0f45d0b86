"""How much each point stands out, for ranking. Whether it is an incident is decided apart from this."""

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from chatts_mm.detection.robust import ordinary_peak, quantile
from chatts_mm.detection.views import Residuals
from chatts_mm.series import Floats

_WIDTHS = (1, 4, 12, 36)
_SURROUNDINGS = 101


def salience(raw: Floats, residuals: Residuals) -> Floats:
    """About 1 at the highest point of an ordinary sixteenth of the series.

    Contrast with the neighbours orders the ordinary points. The peaks of large events rank above them, by size.
    """
    contrast = _contrast(residuals)
    contrast = np.minimum(contrast, contrast**0.5)
    size = _prominence(raw, residuals)
    return np.where(size > 1, np.maximum(size, contrast), contrast)


def _relative(distances: Floats, floor: float) -> Floats:
    return distances / ordinary_peak(distances, floor)


def _contrast(residuals: Residuals) -> Floats:
    """Distance from the running median and from the nearest neighbours, partly discounted in a restless stretch."""
    far, near = (np.abs(residuals.values - expected) for expected in (residuals.level, residuals.near))
    unrest = np.minimum(far, quantile(far, 0.9)) + residuals.floor
    discount = np.sqrt(uniform_filter1d(unrest / unrest.mean(), _SURROUNDINGS))
    return _relative((_relative(far, residuals.floor) + _relative(near, residuals.floor)) / discount, 1)


def _prominence(raw: Floats, residuals: Residuals) -> Floats:
    """Distance from the long-run level at whichever width it is most unusual, given to the furthest point there."""
    values, floor = residuals.values, residuals.floor
    away = values - residuals.long_run
    height = np.abs(away)
    found = np.maximum(
        _relative(np.abs(values - residuals.level), floor), _relative(np.abs(raw - quantile(raw, 0.5)), floor)
    )
    for width in _WIDTHS:
        found = np.maximum(found, _relative(np.abs(uniform_filter1d(away, width)), floor))
    return np.asarray(maximum_filter1d(found, 13) * (height == maximum_filter1d(height, 13)))
