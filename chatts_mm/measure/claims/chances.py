"""Turning margins, p-values and costs of fit into chances. All have long tails, so that unlikely claims still rank."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

_LEAST = 1e-9


class Finding(NamedTuple):
    """The chance of a statement, and what was measured, in words that are true whatever the chance."""

    chance: float
    grounds: str


def bounded(chance: float) -> float:
    return 0.5 if math.isnan(chance) else min(max(float(chance), _LEAST), 1 - _LEAST)


def grade(margin: float) -> float:
    """One half at no margin, 0.85 at one and 0.95 at two."""
    return bounded(0.5 + 0.5 * math.sin(math.atan(margin)))


def exceeds(value: float, bound: float, sharpness: float = 3.0) -> float:
    """Whether one size is larger than another, on a ratio scale."""
    return grade(sharpness * (math.log(max(value, 1e-300)) - math.log(max(bound, 1e-300))))


def significant(p: float, level: float = 0.01) -> float:
    return exceeds(level, p, 0.7)


def within(distance: float, power: int = 2) -> float:
    """Closeness, for a distance in tolerances: one half at the tolerance."""
    return bounded(1 / (1 + min(abs(distance), 1e4) ** power))


def shares(costs: Mapping[str, float]) -> dict[str, float]:
    """Tempered probabilities of rival models, from costs in nats (half their BIC)."""
    least = min(costs.values())
    weights = {name: (1 + (cost - least) / 4) ** -3 for name, cost in costs.items()}
    return {name: float(weight / sum(weights.values())) for name, weight in weights.items()}


def likeliest(chances: Mapping[str, float]) -> str:
    return max(chances, key=chances.__getitem__)


def every(chances: Iterable[float]) -> float:
    """The weakest decides and the others count a little, since statements about one series are far from independent."""
    weakest, *others = sorted(map(bounded, chances))
    return float(weakest * math.prod(others) ** 0.3)


def some(chances: Iterable[float]) -> float:
    return 1 - every(1 - chance for chance in chances)
