"""Bringing values into a range in which floats can work on them."""

from dataclasses import dataclass

import numpy as np

from chatts_mm.detection.robust import quantile
from chatts_mm.series import Floats

_EXTREME = 1e100
"""The square of a larger value, or of one smaller than its inverse, may not fit."""
_WILD = 1e9
"""In spreads. A value further off, such as a fill value of 1e20, would round the others away in any sum."""


@dataclass(frozen=True)
class Scale:
    """Values beyond `bound` grow only as their logarithm, which keeps their order."""

    unit: float
    bound: float
    acts: bool

    @classmethod
    def of(cls, values: Floats) -> "Scale":
        low, high = quantile(values, 0.1), quantile(values, 0.9)
        usual, largest = max(abs(low), abs(high)), max(float(values.max()), -float(values.min()))
        bound = min(2 * usual + _WILD * (high - low or usual), largest) or largest
        unit = bound if bound and not 1 / _EXTREME < bound < _EXTREME else 1.0
        return cls(unit, bound, unit != 1 or largest > bound)

    def tamed(self, values: Floats) -> Floats:
        if not self.acts:
            return values
        excess = np.log(np.maximum(np.abs(values), self.bound)) - np.log(self.bound)
        return np.asarray(np.clip(values, -self.bound, self.bound) / self.unit * (1 + excess))

    def restored(self, value: float) -> float:
        bound = self.bound / self.unit
        if not self.acts or abs(value) <= bound:
            return value * self.unit
        return float(np.sign(value) * np.exp(min(np.log(self.bound) + abs(value) / bound - 1, 709)))
