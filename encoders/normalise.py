"""Value-preserving normalisation, and the per-point features that the patch encoder reads. All in float64."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
FEATURES = 6


@dataclass(frozen=True)
class Normalised:
    """`raw = values * scale + offset`. Values lie in 0..1, with gaps bridged by straight lines."""

    values: Floats
    observed: NDArray[np.bool_]
    scale: float
    offset: float


def bridge_gaps(raw: Floats) -> Floats:
    """The series with straight lines across missing points; zeros if every point is missing."""
    observed = np.isfinite(raw)
    if observed.all():
        return raw
    if not observed.any():
        return np.zeros(len(raw))
    filled, missing = raw.astype(np.float64), np.flatnonzero(~observed)
    edges = np.flatnonzero(observed & ~(np.r_[True, observed[:-1]] & np.r_[observed[1:], True]))
    filled[missing] = np.interp(missing, edges, raw[edges])
    return filled


def normalise(raw: Floats) -> Normalised:
    filled = bridge_gaps(raw)
    offset = float(filled.min())
    scale = float(filled.max()) - offset
    return Normalised((filled - offset) / (scale or 1.0), np.isfinite(raw), scale, offset)


def point_features(raw: Floats) -> NDArray[np.float32]:
    """(length,) raw values to (length, FEATURES).

    Beside the value and its step, the inverse hyperbolic sines keep small detail visible next to a huge spike.
    """
    series = normalise(raw)
    values = series.values
    steps = np.diff(values, prepend=values[0])
    level = values - np.median(values)
    channels = (
        values * 2 - 1,
        steps * 4,
        np.arcsinh(steps * 500) / 3,
        np.arcsinh(steps / (2 * np.median(np.abs(steps)) + 1e-4)) / 2,
        np.arcsinh(level / (2 * np.median(np.abs(level)) + 1e-3)),
        ~series.observed,
    )
    return np.stack(channels, axis=-1, dtype=np.float32)
