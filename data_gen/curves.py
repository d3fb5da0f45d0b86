"""Ramps, trends and seasons, in units of the series' base amplitude."""

import math
from functools import lru_cache

import numpy as np

from chatts_mm.attributes import Season
from chatts_mm.dice import Dice
from chatts_mm.series import Floats

MIN_SEASONAL_LENGTH = 24


@lru_cache(maxsize=4096)
def _eased(points: int, easing: int) -> Floats:
    x = np.arange(1.0, points + 1) / points
    return (x, x * x, np.sin(x * (math.pi / 2)), 1 - (1 - x) ** 2)[easing]


def ramp(dice: Dice, points: int) -> Floats:
    """Rises from just above 0 to 1: linear, quadratic, quarter-sine or ease-out. The array is shared."""
    return _eased(points, dice.between(0, 3))


def draw_trend(dice: Dice, kind: str, length: int) -> Floats:
    if kind == "steady":
        return np.zeros(length)
    if kind != "mixed":
        return ramp(dice, length) * (dice.uniform(0.8, 3) * (1 if kind == "increasing" else -1))
    pieces = dice.between(2, 4 if length >= 64 else 2)
    cuts = [0, *(int(length * (i + dice.uniform(-0.3, 0.3)) / pieces) for i in range(1, pieces)), length]
    curve, level, sign = np.empty(length), 0.0, dice.sign()
    for i in range(pieces):
        size = 0.0 if i >= 2 and dice.chance(0.3) else sign * dice.uniform(0.8, 3)
        x = ramp(dice, cuts[i + 1] - cuts[i])
        curve[cuts[i] : cuts[i + 1]] = level + size * (x * x * (3 - 2 * x) if dice.chance(0.6) else x)
        level, sign = level + size, -sign
    return curve


def draw_period(dice: Dice, length: int) -> float:
    """Mostly the paper's low and high frequencies; sometimes many short cycles, or barely three long ones."""
    if dice.chance(0.2):
        return float(round(dice.log_uniform(max(5, length / 80), length / 2.7)))
    if length > 64 and dice.chance(0.5):
        return max(6.0, dice.uniform(length / 16, length / 8))
    return max(6.0, dice.uniform(length / 8, length / 3))


def draw_wave(dice: Dice, kind: str, period: float, length: int) -> Floats:
    """A wave from 0 to 1."""
    phase = (np.arange(length) / period + dice.random()) % 1
    if kind == "square":
        return (phase < dice.uniform(max(0.1, 2 / period), 0.55)).astype(np.float64)
    if kind == "triangle":
        apex, width = dice.uniform(0.15, 0.85), min(1.0, dice.uniform(max(0.2, 4 / period), 1.6))
        wave = np.interp(phase, (0, apex * width, width), (0, 1, 0))
    else:
        angle = phase * math.tau
        wave = np.sin(angle)
        for harmonic in range(2, dice.between(1, max(1, min(period / 5, 6))) + 1):
            wave += np.sin(harmonic * angle + dice.uniform(0, math.tau)) * (dice.uniform(0.2, 1.3) / harmonic)
        if dice.chance(0.1):
            wave = np.maximum(wave, dice.uniform(-0.5, 0.1))  # flat at night
    low = wave.min()
    return np.asarray((wave - low) / (wave.max() - low))


def draw_season(dice: Dice, kind: str, length: int, period: float | None = None) -> tuple[Season, Floats]:
    """The season and its curve. Its size may drift by a few percent along the series, around `amplitude`."""
    season = Season(kind, period or draw_period(dice, length), dice.uniform(1, 2))
    curve = (draw_wave(dice, kind, season.period, length) - 0.5) * season.amplitude
    if dice.chance(0.4):
        curve *= 1 + (_eased(length, 0) - 0.5) * dice.uniform(-0.4, 0.4)
    return season, curve
