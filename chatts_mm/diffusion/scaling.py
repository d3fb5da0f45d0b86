"""Reversible instance normalisation: between a series' own units and the decoder's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from chatts_mm.series import Floats


@dataclass(frozen=True)
class Scaling:
    """A value is `offset` plus `scale` times the decoder's."""

    offset: Floats
    scale: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        """From the valid values along the last axis. Constant values keep a scale of one."""
        # Squares of very large or small values would leave the range of floats.
        unit = np.ldexp(0.5, np.frexp(np.nanmax(np.abs(values), axis=-1, keepdims=True))[1])
        spread = np.nanstd(values / unit, axis=-1, keepdims=True) * unit
        return cls(np.nanmean(values, axis=-1, keepdims=True), np.where(spread > 0, spread, 1.0))

    def inward(self, values: Floats) -> Floats:
        return (values - self.offset) / self.scale

    def outward(self, values: Floats) -> Floats:
        return values * self.scale + self.offset
