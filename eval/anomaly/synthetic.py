"""Clean series of many kinds, and plain incidents to plant in them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from chatts_mm.series import Floats, Series

LENGTHS = (60, 200, 500, 1500, 5000)
INCIDENTS = ("spike", "dip", "surge", "level shift", "burst of noise", "stuck", "gap")


@dataclass(frozen=True)
class _Draw:
    rng: np.random.Generator
    times: pd.DatetimeIndex

    @property
    def steps(self) -> Floats:
        return np.arange(len(self.times), dtype=np.float64)

    @property
    def hours(self) -> Floats:
        return np.asarray(self.times.hour + self.times.minute / 60, np.float64)

    def normal(self) -> Floats:
        return self.rng.standard_normal(len(self.times))

    def correlated(self, memory: float) -> Floats:
        return np.asarray(lfilter([1], [1, -memory], self.normal()))

    def size(self, low: float, high: float) -> float:
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def period(self) -> float:
        return self.size(6, len(self.times) / 5)

    def wave(self) -> Floats:
        return self.size(2, 40) * np.sin(2 * np.pi * (self.steps / self.period() + self.rng.random()))

    def daily(self) -> Floats:
        """From 0 to 1, with a peak by day."""
        sharpness, noon = self.size(1, 5), self.rng.uniform(10, 16)
        return np.asarray(np.exp(sharpness * (np.cos(2 * np.pi * (self.hours - noon) / 24) - 1)))

    def working(self) -> Floats:
        return self.daily() * np.where(self.times.day_of_week < 5, 1, self.rng.uniform(0, 0.6))

    def counts(self, rate: Floats | float) -> tuple[Floats, Floats]:
        rates = rate + 0 * self.steps
        return rates, self.rng.poisson(rates) - rates

    def job(self, jitter: int) -> Floats:
        """A nightly peak, whose start may vary by some steps."""
        starts = np.flatnonzero(self.hours == 2)
        peaks = np.isin(self.steps, starts + self.rng.integers(-jitter, jitter + 1, len(starts)))
        return self.size(10, 50) * peaks * (1 + 0.05 * self.normal())

    def scaled(self, signal: Floats, share: float) -> tuple[Floats, Floats]:
        return signal, signal * share * self.normal()

    def rounded(self, signal: Floats) -> tuple[Floats, Floats]:
        return signal, np.round(signal + 0.4 * self.normal()) - signal


_KINDS: dict[str, Callable[[_Draw], tuple[Floats | float, Floats]]] = {
    "normal noise": lambda d: (50, d.normal()),
    "uniform noise": lambda d: (50, d.rng.uniform(-1, 1, len(d.times))),
    "correlated noise": lambda d: (50, d.correlated(d.rng.uniform(0.5, 0.95))),
    "heavy tails": lambda d: (50, d.rng.standard_t(d.rng.integers(3, 7), len(d.times))),
    "skewed noise": lambda d: (1, d.rng.lognormal(0, d.rng.uniform(0.2, 0.8), len(d.times)) - 1),
    "random walk": lambda d: (500 + d.correlated(1), 0.1 * d.normal()),
    "trend": lambda d: (d.rng.normal() * 100 * (d.steps / len(d.times)) ** d.rng.integers(1, 3), d.normal()),
    "large offset": lambda d: (1e9, 1e-3 * d.normal()),
    "counts": lambda d: d.counts(d.size(1, 100)),
    "sparse counts": lambda d: d.counts(d.size(0.02, 0.5)),
    "quantised": lambda d: d.rounded(20 + d.wave() / 8),
    "sine": lambda d: (d.wave(), d.normal()),
    "sine on a trend": lambda d: (d.wave() + d.steps * d.rng.normal(0, 0.05), d.correlated(0.4)),
    "two sines": lambda d: (d.wave() + d.wave(), d.normal()),
    "square wave": lambda d: (np.where((d.steps + 0.25) / round(d.period()) % 1 < 0.4, d.size(5, 30), 0.0), d.normal()),
    "sawtooth": lambda d: (d.size(5, 30) * (d.steps / d.period() % 1), d.normal()),
    "daily": lambda d: (20 + d.size(5, 60) * d.daily(), d.normal()),
    "daily and weekly": lambda d: (20 + d.size(5, 60) * d.working(), d.correlated(0.3)),
    "daily counts": lambda d: d.counts(1 + d.size(10, 500) * d.working()),
    "growing season": lambda d: d.scaled((1 + d.daily()) * np.exp(d.steps / len(d.times)), 0.03),
    "nightly job": lambda d: (20 + d.job(0), d.normal()),
    "unpunctual job": lambda d: (20 + d.job(1), d.normal()),
    "counter": lambda d: d.counts(d.size(20, 200) * (1 + d.daily())),
}
KINDS = tuple(_KINDS)
_BY_DAY = {"daily", "daily and weekly", "daily counts", "growing season", "nightly job", "unpunctual job", "counter"}


@dataclass(frozen=True, eq=False)
class Sample:
    kind: str
    values: Floats
    """For a counter, what each step adds."""
    times: pd.DatetimeIndex | None
    noise: float
    """The furthest that the clean values stray from their signal; for a walk, its largest step."""

    @property
    def series(self) -> Series:
        if self.kind != "counter":
            return Series("value", self.values, self.times)
        return Series("counter", np.nancumsum(np.maximum(self.values, 0)) + 0 * self.values, self.times)


def clean(kind: str, length: int, rng: np.random.Generator) -> Sample:
    """Kinds that follow the day cover at least 4 days. Half of the others have no times."""
    minutes = rng.choice([step for step in (5, 15, 30, 60, 120) if step * length >= 4 * 1440][:3])
    start = pd.Timestamp("2024-01-01") + pd.Timedelta(hours=2 * int(rng.integers(84)))
    times = pd.date_range(start, periods=length, freq=f"{minutes}min")
    signal, noise = _KINDS[kind](_Draw(rng, times))
    values = np.asarray(signal + noise, np.float64)
    furthest = np.abs(np.diff(values) if kind == "random walk" else noise).max()
    return Sample(kind, values, times if kind in _BY_DAY or rng.random() < 0.5 else None, max(furthest, 1e-3))


def planted(sample: Sample, incident: str, rng: np.random.Generator) -> tuple[Sample, int, int]:
    """With the incident's first and last point. Spikes are 3 times the largest noise, and longer incidents twice."""
    values, length = sample.values.copy(), len(sample.values)
    width = 1 if incident in ("spike", "dip") else int(rng.integers(10, max(12, min(length // 20, 60))))
    first = int(rng.integers(length // 5, length - width - 2))
    inside = slice(first, first + width)
    if incident == "level shift":
        values[first:] += 2 * sample.noise * rng.choice([-1, 1])
    elif incident == "burst of noise":
        values[inside] += 1.5 * sample.noise * rng.standard_normal(width)
    elif incident in ("stuck", "gap"):
        values[inside] = values[first] if incident == "stuck" else np.nan
    else:
        values[inside] += {"spike": 3, "dip": -3, "surge": 2}[incident] * sample.noise
    return replace(sample, values=values), first, first + (0 if incident == "level shift" else width - 1)
