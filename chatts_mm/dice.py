"""A seeded source of randomness."""

import math
import random

import numpy as np


class Dice(random.Random):
    """Single draws from the standard library, which is quicker at them, and arrays from NumPy."""

    def __init__(self, seed: int | str) -> None:
        super().__init__(seed)
        self.arrays = np.random.default_rng(self.getrandbits(64))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def between(self, low: float, high: float) -> int:
        """A whole number from `low` to `high`, both included."""
        return int(low) + int(self.random() * (int(high) - int(low) + 1))

    def log_uniform(self, low: float, high: float) -> float:
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def sign(self) -> int:
        return 1 if self.random() < 0.5 else -1
