"""The parts of a series that an edit can name: each is a curve which, taken away, leaves the rest."""

from functools import cached_property

import numpy as np
from scipy import ndimage

from chatts_mm.attributes import Event
from chatts_mm.measure.changepoints import change_points
from chatts_mm.measure.conditions import runs
from chatts_mm.measure.cycles import find_cycle, wave_of
from chatts_mm.series import Floats, Mask

_STANDS_OUT, _TALLEST = 5.0, 10
_LEAST_STRENGTH = 0.3
_SMOOTHING_WINDOWS = (7, 11, 17, 27, 43, 69)


def _deviation(values: Floats) -> float:
    """A standard deviation that a few outliers do not move."""
    return float(max(1.4826 * np.median(np.abs(values)), np.quantile(np.abs(values), 0.9) / 1.645))


def spread(values: Floats) -> float:
    """The range, but for the most extreme points."""
    return float(np.ptp(np.quantile(values, (0.01, 0.99))))


def noise_level(values: Floats) -> float:
    return _deviation(np.diff(values, 2)) / np.sqrt(6) if len(values) > 2 else 0.0


def straight(values: Floats) -> Floats:
    """The line that fits best."""
    x, mean = np.linspace(-1, 1, len(values)), values.mean()
    return np.asarray(mean + x * (x @ (values - mean)) / (x @ x))


def smoothed(values: Floats) -> Floats:
    """By local parabolas, over the window that best predicts each point from its neighbours."""
    from scipy import signal

    fits = {size: signal.savgol_filter(values, size, 2) for size in _SMOOTHING_WINDOWS if size <= len(values)}
    errors = {n: np.std(values - fit) / (1 - signal.savgol_coeffs(n, 2)[n // 2]) for n, fit in fits.items()}
    return np.asarray(fits[min(errors, key=errors.__getitem__)]) if fits else straight(values)


def _excursions(values: Floats) -> Floats:
    """Brief departures from the running median, each whole, and zero elsewhere."""
    line = straight(values)
    window = min(max(3, len(values) // 6), 100) | 1
    away = values - line - ndimage.median_filter(values - line, window, mode="mirror")
    usual = max(_deviation(away), noise_level(values), 1e-3 * float(np.ptp(values)))
    found = np.zeros(len(values))
    for sign in (1, -1):
        labels, _ = ndimage.label(sign * away > 1.5 * usual)
        tall = np.unique(labels[sign * away > max(_STANDS_OUT * usual, 0.15 * spread(values))])
        found += away * np.isin(labels, tall)
    return found


def _clipped(values: Floats) -> Floats:
    """With any huge spike cut down to a tall one, beside which the other parts still show."""
    low, high = np.quantile(values, 0.01, method="higher"), np.quantile(values, 0.99, method="lower")
    return values.clip(low - _TALLEST * (high - low), high + _TALLEST * (high - low)) if high > low else values


class Parts:
    """Of evenly spaced values with no gaps. A part that the series does not have is zero."""

    def __init__(self, values: Floats) -> None:
        self._values = _clipped(values)
        self._excess = values - self._values

    @cached_property
    def period(self) -> float | None:
        cycle = find_cycle(self._values - _excursions(self._values), self._shifts(self._values))
        if cycle is None or cycle.amplitude < 0.02 * np.ptp(self._values):
            return None
        least = _LEAST_STRENGTH if len(self._values) > 5 * cycle.period else 0.7
        return cycle.period if cycle.strength > least else None

    @cached_property
    def cycle(self) -> Floats:
        if self.period is None:
            return np.zeros(len(self._values))
        rough = wave_of(self._values, self.period, [])
        rest = self._values - rough
        return wave_of(self._values - _excursions(rest), self.period, self._shifts(rest))

    @cached_property
    def jump(self) -> Floats:
        """Zero up to the first shift."""
        steps = np.zeros(len(self._values))
        for shift in self._shifts(self._values - self.cycle):
            steps[shift.start :] += shift.amplitude
        return steps

    @cached_property
    def _outliers(self) -> Floats:
        return _excursions(self._values - self.cycle - self.jump)

    @cached_property
    def outliers(self) -> Floats:
        return self._outliers + self._excess

    @property
    def calm(self) -> Floats:
        """The values without their outliers."""
        return self._values - self._outliers

    @cached_property
    def _slow(self) -> Floats:
        return smoothed(self.calm - self.cycle - self.jump)

    @property
    def noise(self) -> Floats:
        return self.calm - self.cycle - self.jump - self._slow

    @property
    def trend(self) -> Floats:
        """Around zero."""
        x = np.linspace(-1, 1, len(self._values))
        curve = np.polynomial.Legendre.fit(x, self._slow, min(4, len(x) // 8 + 1))(x)
        return np.asarray(curve - curve.mean())

    def brief(self, sign: int, region: Mask) -> Floats:
        """The spikes (1), dips (-1) or both (0) that touch the region, but for those far smaller than the largest."""
        curve = np.zeros(len(self._values))
        spans = [
            slice(a, b + 1) for a, b in zip(*runs(self.outliers * (sign or np.sign(self.outliers)) > 0), strict=True)
        ]
        heights = {(s.start, s.stop): np.abs(self.outliers[s]).max() for s in spans if region[s].any()}
        for (start, stop), height in heights.items():
            if not sign or height > 0.3 * max(heights.values()):
                curve[start:stop] = self.outliers[start:stop]
        return curve

    @staticmethod
    def _shifts(values: Floats) -> list[Event]:
        """Change points across which the level moves at once and stays; `amplitude` has the move's sign."""
        calm = ndimage.median_filter(values, 7, mode="mirror")
        reach, found = min(max(4, len(values) // 16), 200), list[Event]()
        for near in change_points(values):
            first = max(1, near - 4)
            point = first + int(np.abs(np.diff(calm[first - 1 : near + 4])).argmax())
            before, after = calm[max(0, point - reach) : point], calm[point : point + reach]
            if min(len(before), len(after)) < 3 or any(abs(point - event.start) < 4 for event in found):
                continue
            size = float(straight(after)[0] - straight(before)[-1])
            lasts = np.median(after) - np.median(before)
            if abs(size) > max(4 * noise_level(values), 0.2 * np.ptp(calm)) and 0.6 < lasts / size < 1.6:
                found.append(Event("sudden increase", point, point, size))
        return found
