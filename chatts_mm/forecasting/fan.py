"""A forecast's distribution at each step, given by its quantiles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from chatts_mm.series import Floats

LEVELS = (0.01, *(step / 20 for step in range(1, 20)), 0.99)
MEDIAN = LEVELS.index(0.5)
SCORES: Floats = ndtri(LEVELS)
"""Each level's place on a standard normal."""
_LOW, _HIGH = LEVELS.index(0.1), LEVELS.index(0.9)


@dataclass(frozen=True, eq=False)
class Fan:
    """`quantiles` is (len(LEVELS), horizon). Between levels it is linear in the normal score."""

    quantiles: Floats

    @property
    def median(self) -> Floats:
        return np.asarray(self.quantiles[MEDIAN])

    @cached_property
    def spread(self) -> Floats:
        """The deviation of a normal with the same 80% interval."""
        return np.asarray((self.quantiles[_HIGH] - self.quantiles[_LOW]) / (SCORES[_HIGH] - SCORES[_LOW]))

    @property
    def skew(self) -> Floats:
        """From -1 to 1."""
        low, high = self.quantiles[_LOW], self.quantiles[_HIGH]
        return np.asarray((low + high - 2 * self.median) / np.where(high > low, high - low, 1))

    def values(self, scores: Floats) -> Floats:
        """At normal scores shaped (..., horizon). Past the outer levels the tails are a normal's."""
        inside = scores.clip(SCORES[0], SCORES[-1])
        place = np.interp(inside, SCORES, np.arange(len(SCORES)))
        below, steps = np.minimum(place.astype(int), len(SCORES) - 2), np.arange(len(self.median))
        low, high = self.quantiles[below, steps], self.quantiles[below + 1, steps]
        return np.asarray(low + (high - low) * (place - below) + (scores - inside) * self.spread)

    def scores(self, values: Floats) -> Floats:
        """The normal scores of one path, (horizon,)."""
        inside = values.clip(self.quantiles[0], self.quantiles[-1])
        found = [np.interp(value, levels, SCORES) for value, levels in zip(inside, self.quantiles.T, strict=True)]
        return np.asarray(found + (values - inside) / np.where(self.spread > 0, self.spread, np.inf))

    def moved(self, shift: Floats, stretch: Floats) -> "Fan":
        """Shifted by so many spreads, and widened by a factor."""
        return Fan(self.median + shift * self.spread + (self.quantiles - self.median) * stretch)


def even_scores(draws: Floats, offset: float | None = None) -> Floats:
    """Each step's draws, (count, horizon), replaced in rank order by evenly spaced quantiles of a normal.

    Each stands at the `offset`, from 0 to 1, within its share of the distribution; or where NumPy's quantiles take it.
    """
    ranks, count = draws.argsort(0).argsort(0), len(draws)
    levels = (ranks / (count - 1)).clip(0.5 / count, 1 - 0.5 / count) if offset is None else (ranks + offset) / count
    return np.asarray(ndtri(levels))
