"""A series as the language model is shown it: whole, or shortened so that its extremes survive."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from chatts_mm.encoders.normalise import Floats, bridge_gaps, point_features

Floats32 = NDArray[np.float32]


class Classes(NamedTuple):
    """What the encoder's heads see in a batch of series. Each trend, season and noise is (batch, classes) logits."""

    points: Floats32
    """(batch, length, classes): the probability of each event, after that of none."""
    trend: Floats32
    season: Floats32
    noise: Floats32


class Sight(Protocol):
    """The encoder, on whatever runs it."""

    def classes(self, features: Floats32) -> Classes:
        """`features` is (batch, length, FEATURES)."""


def keep_extremes(values: Floats, points: int) -> Floats:
    """At most `points` values: the lowest and the highest of each stretch, in the order they came."""
    if len(values) <= points:
        return values
    filled, edges = bridge_gaps(values), np.linspace(0, len(values), points // 2 + 1).astype(np.intp)
    pairs = np.sort([(filled[start:end].argmin(), filled[start:end].argmax()) for start, end in pairwise(edges)])
    seen = np.logical_or.reduceat(np.isfinite(values), edges[:-1])
    return np.where(seen[:, None], filled[edges[:-1, None] + pairs], np.nan).ravel()


@dataclass(frozen=True, eq=False)
class Patches:
    """The points behind a run of patch tokens. `length` is that of the series they stand for."""

    values: Floats
    length: int
    patch_size: int

    @classmethod
    def of(cls, values: Floats, patch_size: int, max_tokens: int) -> "Patches":
        return cls(keep_extremes(values, max_tokens * patch_size), len(values), patch_size)

    @cached_property
    def keys(self) -> list[int]:
        """One negative number for each token, equal wherever the tokens are equal."""
        identity = hash((self.values.tobytes(), self.length))
        return [-1 - abs(hash((identity, i))) for i in range(-(-len(self.values) // self.patch_size))]

    @cached_property
    def features(self) -> NDArray[np.float32]:
        """(points, FEATURES), as the encoder reads them."""
        return point_features(self.values)
