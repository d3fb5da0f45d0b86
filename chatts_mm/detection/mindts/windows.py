"""From series to the windows that the network reads."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from chatts_mm.detection.medians import middle
from chatts_mm.detection.mindts.endogenous import UNKNOWN, describe
from chatts_mm.detection.mindts.exogenous import UNREAD, Vectors
from chatts_mm.detection.robust import quantile
from chatts_mm.diffusion.scaling import Scaling
from chatts_mm.documents import Positions
from chatts_mm.series import Floats, Mask

_LARGEST = 1e12


def typical(sizes: Floats) -> float:
    """The mean of the sizes, which a few huge ones cannot sway. It is 0 only if they all are."""
    positive = sizes[sizes > 0]
    return float(np.minimum(sizes, quantile(positive, 0.95)).mean()) if len(positive) else 0.0


@dataclass(frozen=True, eq=False)
class Channel:
    """One series, in units of its typical step."""

    values: Floats
    """NaN where missing."""
    rows: Positions
    """Each point's row in the table of passages."""

    @classmethod
    def of(cls, values: Floats, rows: Positions) -> Self:
        known = np.isfinite(values)
        scaled = np.full(len(values), np.nan)
        if known.any():
            valid = values[known] / (np.abs(values[known]).max() or 1.0)
            unit = max(typical(np.abs(np.diff(valid))), 1e-300)
            scaled[known] = np.clip((valid - quantile(valid, 0.5)) / unit, -_LARGEST, _LARGEST)
        return cls(scaled, rows)

    @property
    def varies(self) -> bool:
        return bool((np.abs(self.values) > 0).any())

    def cut(self, starts: Positions, window: int) -> tuple[Floats, Positions]:
        """Values and rows, each (starts, window). What lies beyond the ends is missing and unread."""
        points = starts[:, None] + np.arange(window)
        inside = points.clip(0, len(self.values) - 1)
        beyond = points != inside
        return np.where(beyond, np.nan, self.values[inside]), np.where(beyond, UNREAD, self.rows[inside])


class Batch(NamedTuple):
    values: Tensor
    """(batch, window), normalised; 0 where missing."""
    observed: Tensor
    visible: Tensor
    """(batch, window): observed and not hidden."""
    clauses: Tensor
    """(batch, patches, 4)"""
    passages: Tensor
    """(batch, window, features)"""


def prepare(values: Floats, passages: Vectors, hidden: Mask, told: Mask) -> tuple[Batch, Scaling]:
    """`hidden` is (batch, patches). A hidden patch keeps its description only in the windows that are `told`.

    The scaling rests on the visible points alone, and is NaN where there are none.
    """
    shown = np.where(hidden.repeat(values.shape[1] // hidden.shape[1], axis=1), np.nan, values)
    centre = middle(shown)[:, None]
    scaling = Scaling(centre, middle(np.abs(shown - centre))[:, None] + 1)
    inward = scaling.inward(values)
    clauses = describe(inward.reshape(*hidden.shape, -1))
    clauses[hidden & ~told[:, None]] = UNKNOWN
    parts = np.nan_to_num(inward).astype(np.float32), np.isfinite(inward), np.isfinite(shown), clauses, passages
    return Batch(*map(torch.from_numpy, parts)), scaling


def complementary_masks(patches: int) -> Mask:
    """(masks, patches). Each hides half the patches, in runs of one or two, and is followed by its opposite."""
    places = np.arange(patches)
    halves = [(places + run // 2) // run % 2 == 1 for run in (1, 2)]
    return np.array([mask for half in halves for mask in (half, ~half)])
