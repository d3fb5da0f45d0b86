"""A series as the language model is shown it: whole, or shortened so that its extremes survive."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chatts_mm.encoders.normalise import Floats, bridge_gaps


def keep_extremes(values: Floats, points: int) -> Floats:
    """At most `points` values: the lowest and the highest of each stretch, in the order they came."""
    if len(values) <= points:
        return values
    filled, kept = bridge_gaps(values), []
    for stretch in np.array_split(np.arange(len(values)), points // 2):
        part = filled[stretch[0] : stretch[-1] + 1]
        pair = np.sort(stretch[[part.argmin(), part.argmax()]])
        kept.append(filled[pair] if np.isfinite(values[stretch]).any() else np.full(2, np.nan))
    return np.concatenate(kept)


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
