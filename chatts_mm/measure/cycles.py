"""Finding a series' cycle, by least squares on a smooth trend, its level shifts and a few harmonics."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy

from chatts_mm.attributes import Event
from chatts_mm.encoders.normalise import bridge_gaps
from chatts_mm.encoders.taxonomy import lasting
from chatts_mm.measure.excerpts import block_means
from chatts_mm.series import Floats, Mask

MIN_CYCLES = 2.3
_MAX_CYCLES_FITTED = 40
_MAX_POINTS_FITTED = 1500
_MAX_SPECTRUM = 16384
_HARMONICS = 6


@dataclass(frozen=True)
class Cycle:
    period: float
    strength: float
    """The share of the detrended variance that the cycle explains."""
    explained: float
    weights: Floats

    def curve(self, positions: Floats) -> Floats:
        return _harmonics(positions, self.period)[:, : len(self.weights)] @ self.weights

    @property
    def amplitude(self) -> float:
        return float(np.ptp(self.curve(np.linspace(0, self.period, 64))))


def quiet_points(values: Floats, events: list[Event]) -> Mask:
    """The valid points outside every event; all valid points if those are too few."""
    quiet = np.isfinite(values)
    for event in events:
        quiet[max(0, event.start - 1) : event.end + 1] = False
    return quiet if quiet.sum() >= max(6, len(values) // 4) else np.isfinite(values)


def _harmonics(positions: Floats, period: float) -> Floats:
    count = min(_HARMONICS, max(1, int(period / 2.2)))
    turns = np.exp(positions * (2j * np.pi / period))[:, None].repeat(count, axis=1).cumprod(axis=1)
    return np.asarray(turns).view(np.float64)  # a cosine and a sine for each


def _baseline(positions: Floats, degree: int, events: list[Event]) -> Floats:
    """Columns for a smooth trend and for each lasting shift."""
    x = (positions - positions[0]) / (positions[-1] - positions[0])
    steps = [positions >= event.end for event in events if lasting(event.kind)]
    return np.column_stack((np.polynomial.legendre.legvander(2 * x - 1, degree), *steps[:_MAX_CYCLES_FITTED]))


def _solve(design: Floats, values: Floats) -> tuple[Floats, float]:
    """The weights, and the residual variance."""
    weights = np.linalg.solve(design.T @ design + 1e-6 * np.eye(design.shape[1]), design.T @ values)
    squares = float(np.sum((values - design @ weights) ** 2))
    return np.asarray(weights, np.float64), squares / max(1, len(values) - design.shape[1])


def _fitting(values: Floats, positions: Floats, events: list[Event], around: float) -> Callable[[float], Cycle]:
    """Fits a period. `around` fixes the points and the trend, so that nearby periods are judged on the same ones."""
    first = min(int(np.searchsorted(positions, positions[-1] - around * _MAX_CYCLES_FITTED)), len(positions) - 6)
    chosen = np.unique(np.linspace(first, len(positions) - 1, _MAX_POINTS_FITTED).astype(int))
    at, y = positions[chosen], values[chosen]
    baseline = _baseline(at, int(np.clip((at[-1] - at[0]) / around, 2, 20)), events)
    before = _solve(baseline, y)[1]

    def fit(period: float) -> Cycle:
        weights, left = _solve(np.hstack((baseline, _harmonics(at, period))), y)
        return Cycle(period, (before - left) / (before + 1e-12), before - left, weights[baseline.shape[1] :])

    return fit


def _candidates(values: Floats, positions: Floats, events: list[Event], length: int) -> list[float]:
    """The periods of the spectrum's tallest and most prominent peaks, and of the cycles they may be harmonics of."""
    baseline = _baseline(positions, 2, events)
    residual = np.full(length, np.nan)
    residual[positions.astype(int)] = values - baseline @ _solve(baseline, values)[0]
    size = length * 8
    power = np.abs(np.fft.rfft(bridge_gaps(residual) * np.kaiser(length, 2), size)) ** 2
    peaks = np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:])) + 1
    peaks = peaks[(size / peaks >= 2.5) & (size / peaks <= length / MIN_CYCLES)]
    tallest, prominent = (peaks[np.argsort(-score)[:3]] for score in (power[peaks], power[peaks] * peaks**1.5))
    periods = [size / peak for peak in (*tallest, *prominent)] + [size / p * k for p in tallest[:1] for k in (2, 3)]
    return sorted({period for period in periods if period <= length / MIN_CYCLES})


def _long_candidates(values: Floats, events: list[Event]) -> list[float]:
    """Slow ones from block means, and from the latest points those that are too fast to show there."""
    (means, size), start = block_means(values, _MAX_SPECTRUM // 2), len(values) - _MAX_SPECTRUM // 2
    found: list[float] = []
    for part, offset, step in ((means, 0, size), (values[start:], start, 1)):
        moved = [replace(event, end=(event.end - offset) // step) for event in events if event.end > offset]
        periods = _candidates(part - part.mean(), np.arange(len(part), dtype=np.float64), moved, len(part))
        found += [period * step for period in periods if (period * step > 4 * size) == (step > 1)]
    return sorted(found)


def _divides(short: Cycle, long: Cycle) -> bool:
    times = long.period / short.period
    return times > 1.5 and abs(times - round(times)) < 0.03 * times and 1 - long.strength > 0.5 * (1 - short.strength)


def find_cycle(values: Floats, events: list[Event]) -> Cycle | None:
    """The best cycle, however weak, in evenly spaced values that may have gaps."""
    quiet = quiet_points(values, events)
    positions, y = np.flatnonzero(quiet).astype(np.float64), values[quiet]
    if len(y) < 12:
        return None
    y -= y.mean()
    if not (scale := float(np.sqrt(y @ y / len(y)))):
        return None
    y /= scale

    def refined(period: float) -> Cycle:
        reach = period * 0.3 / min(len(values) / period, _MAX_CYCLES_FITTED)
        fit = _fitting(y, positions, events, period)
        best = scipy.optimize.minimize_scalar(
            lambda trial: -fit(trial).explained,
            bounds=(period - reach, period + reach),
            options={"xatol": reach / 30},
        )
        return fit(float(best.x))

    if len(values) > _MAX_SPECTRUM:
        periods = _long_candidates(bridge_gaps(np.where(quiet, values, np.nan)), events)
    else:
        periods = _candidates(y, positions, events, len(values))
    cycles = list(map(refined, periods))
    if not cycles:
        return None

    def merit(cycle: Cycle) -> float:
        # A few cycles fit by chance far more easily than many.
        repeats = min(len(values) / cycle.period, 12)
        return float(max(cycle.strength, 0) ** 2 * (max(cycle.explained, 0) * repeats) ** 0.3)

    cycle = max(cycles, key=merit)
    # A multiple of the true period fits at least as well, so it must halve what is left to be preferred.
    cycle = next(short for short in cycles if short is cycle or _divides(short, cycle))
    return Cycle(cycle.period, cycle.strength, cycle.explained * scale**2, cycle.weights * scale)


def cycle_beside(values: Floats, main: float, period: float) -> Cycle | None:
    """The cycle of about this period, if values with no gaps clearly have one beside their `main` one."""
    if not 4 <= period <= len(values) / MIN_CYCLES or 0.4 < period / main < 2.5:
        return None
    # Means over whole turns of the faster cycle hold only the slower one.
    size = max(1, round(min(main, period)))
    turns = values[len(values) % size :].reshape(-1, size)
    if period > main:
        cycle, step = find_cycle(turns[-round(_MAX_CYCLES_FITTED * period / size) :].mean(axis=1), []), size
    else:
        turns = turns[-_MAX_CYCLES_FITTED:]
        slow = np.interp(np.arange(turns.size), (np.arange(len(turns)) + 0.5) * size, turns.mean(axis=1))
        cycle, step = find_cycle(turns.ravel() - slow, []), 1
    matches = cycle and cycle.strength > 0.6 and abs(cycle.period * step / period - 1) < 0.06
    return replace(cycle, period=period) if cycle and matches else None


def wave_of(values: Floats, period: float, events: list[Event]) -> Floats:
    """The cycle of this period in values with no gaps, fitted stretch by stretch so that it may drift."""
    if len(values) < max(12, 1.5 * period):
        return np.zeros(len(values))
    stretches = np.array_split(np.arange(len(values), dtype=np.float64), max(1, round(len(values) / period / 24)))
    centred = values - values.mean()
    return np.concatenate(
        [_fitting(centred[at.astype(int)], at, events, 2 * period)(period).curve(at) for at in stretches]
    )
