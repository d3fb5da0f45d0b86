"""The shapes of the 19 local events."""

from collections.abc import Callable
from itertools import accumulate

import numpy as np

from chatts_mm.data_gen.curves import ramp
from chatts_mm.dice import Dice
from chatts_mm.encoders.taxonomy import EVENTS, direction, lasting
from chatts_mm.series import Floats

Shape = Callable[[Dice, int], Floats]
"""Draws an upward event of height 1 for a series of the given length."""


def _rough(dice: Dice, curve: Floats, chance: float = 0.35) -> Floats:
    """The curve, sometimes with jitter that leaves its ends in place."""
    if len(curve) < 4 or not dice.chance(chance):
        return curve
    jitter = (dice.arrays.random(len(curve)) - 0.5) * dice.uniform(0.05, 0.45)
    jitter[0] = jitter[-1] = 0
    return curve + jitter


def _rise(dice: Dice, low: float, high: float) -> Floats:
    return _rough(dice, ramp(dice, dice.between(low, high)))


def _fall(dice: Dice, low: float, high: float) -> Floats:
    return 1 - _rise(dice, low, high)[:-1]


def _shake(dice: Dice, length: int) -> Floats:
    curve = dice.arrays.random(dice.between(8, max(16, 0.15 * length)))
    return np.asarray((curve - curve.min()) / np.ptp(curve) - 0.5)


def _spike(dice: Dice, _: int) -> Floats:
    if dice.chance(0.8):
        return np.ones(1)
    return np.array(dice.sample([1.0, dice.uniform(0.3, 1), dice.uniform(0.3, 0.7)][: dice.between(2, 3)], 2))


def _spikes(dice: Dice, length: int) -> Floats:
    heights = [dice.uniform(0.6, 1.5) for _ in range(dice.between(2, 5))]
    mean = sum(heights) / len(heights)
    points: list[float] = []
    for height in heights:
        points += [0.0] * (dice.between(1, 5) if points else 0) + [height / mean] * (1 + dice.chance(0.1))
    return np.array(points)


def _convex(dice: Dice, length: int) -> Floats:
    top = np.ones(dice.between(max(6, 0.03 * length), max(16, 0.2 * length)))
    if dice.chance(0.2):
        top += np.sin(np.arange(len(top)) * dice.uniform(0.5, 2.5)) * dice.uniform(0.05, 0.3)
    return np.concatenate((_rise(dice, 1, 4), _rough(dice, top), _fall(dice, 1, 4)))


def _step(dice: Dice, _: int) -> Floats:
    curve = _rise(dice, 1, 1 if dice.chance(0.3) else 10)
    if dice.chance(0.6):
        return curve
    return np.concatenate((curve, 1 - ramp(dice, dice.between(1, 10)) * dice.uniform(0, 1 / 3)))


def _rapid_slow(dice: Dice, length: int) -> Floats:
    return np.concatenate((_rise(dice, 1, 4), _fall(dice, max(8, 0.05 * length), max(20, 0.15 * length))))


def _slow_rapid(dice: Dice, length: int) -> Floats:
    return np.concatenate((_rise(dice, max(8, 0.05 * length), max(20, 0.15 * length)), _fall(dice, 1, 4)))


def _spike_then(sign: int) -> Shape:
    def shape(dice: Dice, length: int) -> Floats:
        shift = _rise(dice, 1, 5 if dice.chance(0.4) else max(12, 0.1 * length)) * (sign * dice.uniform(0.1, 0.7))
        return np.concatenate((_spike(dice, length), np.zeros(dice.between(1, 2)), shift))

    return shape


def _wide(dice: Dice, length: int) -> Floats:
    flank = max(4, 0.02 * length), max(8, 0.08 * length)
    return np.concatenate((_rise(dice, *flank), np.ones(dice.between(0, 3)), _fall(dice, *flank)))


def _family(kind: str) -> tuple[Shape, int]:
    """An event's shape, and its weight in the paper's generator."""
    if " after " in kind:
        return _spike_then(lasting(kind) * direction(kind)), 1
    families = {
        "shake": (_shake, 2),
        "continuous": (_spikes, 3),
        "wide": (_wide, 2),
        "sudden": (_step, 10),
        "rapid": (_rapid_slow, 2),
        "slow": (_slow_rapid, 2),
    }
    return families.get(kind.split()[0]) or ((_convex, 2) if kind.endswith("convex") else (_spike, 11))


_FAMILIES = {kind: _family(kind) for kind in EVENTS}
_CUMULATIVE_WEIGHTS = list(accumulate(weight for _, weight in _FAMILIES.values()))


def draw_kind(dice: Dice, balance: float) -> str:
    """An event type: with probability `balance` any type equally, otherwise as often as in the paper."""
    return dice.choice(EVENTS) if dice.chance(balance) else dice.choices(EVENTS, cum_weights=_CUMULATIVE_WEIGHTS)[0]


def draw_shape(dice: Dice, kind: str, length: int) -> Floats:
    """The event's signed curve at amplitude 1. A lasting event's last value holds to the end of the series."""
    return _FAMILIES[kind][0](dice, length) * (direction(kind) or 1)
