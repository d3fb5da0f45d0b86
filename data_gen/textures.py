"""What real series have and clean synthetic ones lack: kinds of noise, and the marks that instruments leave."""

import math

import numpy as np
from scipy.signal import lfilter

from chatts_mm.dice import Dice
from chatts_mm.series import Floats

TEXTURES = ("smooth", "noisy", "correlated", "heavy", "count", "sparse", "quantised", "clipped", "walk", "counter")


def draw_noise(dice: Dice, texture: str, length: int) -> Floats:
    """Noise with a standard deviation near 1. A walk's steps have that deviation."""
    if texture == "heavy":
        if dice.chance(0.5):
            return dice.arrays.standard_t(dice.uniform(3, 6), length) * 0.75
        return dice.arrays.standard_exponential(length) - 1
    if texture == "sparse":
        share = dice.uniform(0.1, 0.4)
        return dice.arrays.standard_exponential(length) * (dice.arrays.random(length) < share) / math.sqrt(2 * share)
    if texture == "count":
        rate = dice.log_uniform(1, 30)
        return (dice.arrays.poisson(rate, length) - rate) / math.sqrt(rate)
    white = dice.arrays.standard_normal(length)
    if texture == "correlated":
        memory = dice.uniform(0.3, 0.92)
        return np.asarray(lfilter([math.sqrt(1 - memory**2)], [1, -memory], white))
    if texture == "noisy" and dice.chance(0.25):
        steps = np.arange(length)
        waves = sum(np.sin(steps * dice.uniform(0.5, 3.1) + dice.uniform(0, math.tau)) for _ in range(6))
        return np.asarray(waves * 0.52 + white * 0.4)
    return white


def record(dice: Dice, texture: str, values: Floats, noise_std: float) -> Floats:
    """The values as an instrument would store them: rounded to a resolution, or saturated on one side."""
    if texture == "quantised":
        resolution = noise_std * dice.uniform(0.5, 2.5)
        return np.round(values / resolution) * resolution
    if texture == "clipped":
        side = dice.sign()
        return np.asarray(side * np.minimum(side * values, (side * values).max() - noise_std * dice.uniform(1, 3)))
    return values


def punch_gaps(dice: Dice, values: Floats, protected: list[tuple[int, int]]) -> None:
    """Blank scattered points or a few runs, in place, but not the ends nor the `protected` spans."""
    length = len(values)
    blank = dice.arrays.random(length) < dice.choice((0, 0, 0.02, 0.1))
    for _ in range(dice.between(1, 3)):
        start = dice.between(1, length - 1)
        blank[start : start + dice.between(1, max(1, length // 12))] = True
    for start, end in [(0, 1), (length - 1, length), *protected]:
        blank[max(0, start - 1) : end + 1] = False
    values[blank] = np.nan
