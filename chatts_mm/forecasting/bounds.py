"""The values that a series can take, as far as its history and its name show."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from chatts_mm.generation.catalogue import metric_named
from chatts_mm.measure.counters import falls, is_counter
from chatts_mm.series import Floats, Series

_SIGNED = re.compile(
    r"(?i)(?<![a-z])(?:temp(?!l|o)|deg|celsius|fahrenheit|dew|profit|net(?![a-z])|balance|margin|earning|p[&n]l|change"
    r"|growth|inflation|returns?(?![a-z])|diff|delta|anomal|offset|drift|db[am]?\)?$)|°"
)
"""Quantities that may go below zero, though they have not yet."""


@dataclass(frozen=True)
class Bounds:
    """A `firm` floor always holds, and any other for as long as the median keeps to it."""

    low: float
    high: float
    firm: bool
    latest: float | None
    """Of a counter."""

    @classmethod
    def of(cls, series: Series) -> Self:
        valid = series.values[np.isfinite(series.values)]
        rests = valid.min() == 0 and (valid == 0).sum() > 2
        floored = rests or (valid.min() >= 0 and not _SIGNED.search(f"{series.name} {series.unit or ''}".strip()))
        metric = metric_named(series.name)
        return cls(
            0.0 if floored else -np.inf,
            100.0 if series.unit == "%" and valid.max() <= 100 else np.inf,
            bool(rests or series.unit == "%" or (metric and metric.bounds[0] >= 0)),
            valid[-1] if is_counter(series) and not len(falls(valid)) else None,
        )

    def clipped(self, futures: Floats) -> Floats:
        """Of paths or quantiles, (rows, horizon)."""
        holds = self.firm | np.logical_and.accumulate(np.median(futures, axis=0) >= self.low)
        return futures.clip(np.where(holds, self.low, -np.inf), self.high)

    def plausible(self, futures: Floats) -> Floats:
        """Clipped, and a counter that has never fallen does not start to."""
        if self.latest is not None:
            futures = np.maximum.accumulate(np.maximum(futures, self.latest), axis=-1)
        return self.clipped(futures)
