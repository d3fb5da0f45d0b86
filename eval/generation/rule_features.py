"""What the rules see in one series: its noise, cycle, outline and events. Places are fractions of the length."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, signal

from chatts_mm.series import Floats

Span = Sequence[float]
WHOLE = (0.0, 1.0)
FEWEST_CYCLES = 2.5
MANY_CYCLES = 4.5  # Fewer repeats than this may be turning points or steps, so they stay in the outline.


@dataclass(frozen=True)
class Cycle:
    period: float
    wave: Floats


def cut(x: Floats, span: Span) -> Floats:
    return x[round(span[0] * len(x)) : round(span[1] * len(x))]


def rms(x: Floats) -> float:
    return float(np.sqrt(np.mean(x**2)))


def extent(x: Floats) -> float:
    """The range, kept above rounding error so that a constant has no features."""
    return max(float(np.ptp(x)), 1e-5 * float(np.abs(x).max()), 1e-12)


def correlation(a: Floats, b: Floats) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) > 0 and np.ptp(b) > 0 else 0.0


def noise(x: Floats) -> float:
    """The standard deviation of point-to-point noise, from fourth differences, which curves and events barely move."""
    return float(1.4826 * np.median(np.abs(np.diff(x, 4))) / np.sqrt(70))


def window(x: Floats, share: float) -> int:
    return max(3, int(len(x) * share) | 1)


def smoothed(x: Floats, share: float = 1 / 12) -> Floats:
    return np.asarray(signal.savgol_filter(x, window(x, share), 1))


def excursions(x: Floats) -> Floats:
    """Departures from the running median that last under a tenth of the series."""
    return np.asarray(x - ndimage.median_filter(x, window(x, 1 / 5), mode="nearest"))


def despiked(x: Floats) -> Floats:
    away = excursions(x)
    return np.where(np.abs(away) > 3 * np.quantile(np.abs(away), 0.8), x - away, x)


def _jumps(x: Floats, w: int) -> Floats:
    """At each step, the mean of the next `w` points less that of the last `w`, beyond the usual slope."""
    means = np.convolve(x, np.ones(w) / w, "valid")
    jumps = means[w:] - means[:-w]
    return np.asarray(np.pad(jumps - np.median(jumps), (w, w - 1), mode="edge"))


def _drift_basis(x: Floats, count: float) -> Floats:
    """Straight pieces too long to follow `count` cycles and, under many cycles, one step where the level jumps most."""
    steps = np.arange(len(x))
    knots = np.linspace(0, len(x), int(np.clip(count // 2, 2, 8)) + 1)
    columns: list[Floats] = [np.interp(steps, knots, row) for row in np.eye(len(knots))]
    if count >= MANY_CYCLES:
        columns.append(np.where(steps >= np.abs(_jumps(x, round(len(x) / count))).argmax(), 1.0, 0.0))
    return np.column_stack(columns)


def _fit_wave(x: Floats, count: float) -> tuple[float, Floats, Floats]:
    """The share that `count` cycles explain of what a slow drift leaves, their wave, and the series less the drift."""
    t, drift = np.arange(len(x)) / len(x), _drift_basis(x, count)
    angles = np.outer(2 * np.pi * count * t, [k for k in (1, 2, 3) if k * count < len(x) / 2])
    waves = np.hstack([np.sin(angles), np.cos(angles)])
    weights = np.linalg.lstsq(np.hstack([drift, waves]), x)[0]
    wave, rest = waves @ weights[drift.shape[1] :], x - drift @ weights[: drift.shape[1]]
    without = x - drift @ np.linalg.lstsq(drift, x)[0]
    return 1 - (rms(rest - wave) / max(rms(without), 1e-12)) ** 2, wave, rest


def find_cycle(x: Floats, fewest: float = FEWEST_CYCLES) -> Cycle | None:
    """The strongest spectral peak that is large enough to see and repeats from one period to the next."""
    x = despiked(x)
    counts, power = signal.periodogram(x, fs=len(x), nfft=8 * len(x), detrend="linear")
    peaks = [i for i in signal.find_peaks(power)[0] if FEWEST_CYCLES <= counts[i] <= len(x) / 3]
    for i in sorted(peaks, key=lambda i: -power[i])[:5]:
        fits = {float(count): _fit_wave(x, count) for count in counts[i] + np.linspace(-0.15, 0.15, 5)}
        count, (explained, wave, rest) = max(fits.items(), key=lambda fit: fit[1][0])
        lag = round(len(x) / count)
        repeats = correlation(rest[lag:], rest[:-lag]) >= (0.45 if count >= MANY_CYCLES else 0.75)
        if repeats and explained >= 0.4 and np.ptp(wave) >= 0.08 * extent(x):
            return Cycle(len(x) / count, wave) if count >= fewest else None
    return None


def decycled(x: Floats, fewest: float = MANY_CYCLES) -> Floats:
    found = find_cycle(x, fewest)
    return x - found.wave if found else x


def outline(x: Floats, fewest: float = MANY_CYCLES) -> Floats:
    """The slow shape, without cycle, spikes or noise."""
    return smoothed(despiked(decycled(x, fewest)))


def _events(score: Floats, floor: float, apart: int, widest: float) -> list[tuple[float, int]]:
    """The place and sign of each narrow peak of `score` that clears `floor` and is comparable with the tallest."""
    height = max(floor, 0.3 * float(np.abs(score).max()))
    return sorted(
        (int(i) / len(score), sign)
        for sign in (1, -1)
        for i in signal.find_peaks(sign * score, height, distance=apart, prominence=height / 2, width=(0, widest))[0]
    )


def find_spikes(x: Floats) -> list[tuple[float, int]]:
    """Brief excursions: sign 1 for a spike, -1 for a dip."""
    away = excursions(decycled(x))
    floor = max(0.2 * extent(x), 4.5 * noise(x), 3.5 * float(np.quantile(np.abs(away), 0.75)))
    return _events(away, floor, window(x, 0.03), 0.15 * len(x))


def find_shifts(x: Floats) -> list[tuple[float, int]]:
    """Lasting changes of level that take under a tenth of the series: sign 1 up, -1 down."""
    y, w = despiked(decycled(x)), window(x, 0.05)
    return _events(_jumps(y, w), max(0.18 * extent(y), 2 * noise(x)), w, 2 * w)


def find_turns(x: Floats) -> list[tuple[float, int]]:
    """Turning points of the outline: sign 1 for a peak, -1 for a trough."""
    y = outline(x)
    depth = max(0.15 * extent(y), 1.5 * noise(x))
    return sorted((int(i) / len(y), sign) for sign in (1, -1) for i in signal.find_peaks(sign * y, prominence=depth)[0])
