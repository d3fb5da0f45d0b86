"""Series for the decoder to learn from: a layout, acted out with the sizes, bends and textures that it leaves open."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from chatts_mm.data_gen.textures import draw_noise
from chatts_mm.dice import Dice
from chatts_mm.generation.guides import phase_of, progress
from chatts_mm.generation.pieces import BRIEF, SHIFTS, Layout, Piece
from chatts_mm.measure.vocabulary import EVENTS, LEGS
from chatts_mm.series import Floats

_NOISE = {"none": (0.0, 0.0), "low": (0.035, 0.07), "high": (0.36, 0.52), "": (0.15, 0.24)}
_UNSTATED_NOISE = (0.05, 0.12)


def _size(dice: Dice, piece: Piece, low: float, high: float) -> float:
    factor = 0.7 if {"small", "slight"} & set(piece.clause.value.split()) else 1.0
    return dice.uniform(low, high) * (1.35 if piece.clause.has("big") or piece.clause.has("steep") else factor)


def _bent(dice: Dice, leg: Piece, alone: bool) -> Floats:
    x, has = progress(leg), leg.clause.has
    if has("accelerating") or has("slowing"):
        rate = dice.uniform(3, 4.5) * (1 if has("accelerating") else -1)
        return np.asarray(np.expm1(rate * x) / math.expm1(rate))
    if has("sigmoid"):
        steepness = dice.uniform(5, 8)
        return np.asarray(0.5 + np.tanh(steepness * (x - 0.5)) / (2 * math.tanh(steepness / 2)))
    bow, ease = (0, 0) if has("linear") else (dice.uniform(-0.3, 0.3), dice.uniform(0, 0.3 if alone else 0.7))
    return np.asarray(x + bow * x * (1 - x) - ease * np.sin(math.tau * x) / math.tau)


def _trend(dice: Dice, layout: Layout) -> Floats:
    curve, legs, base = np.zeros(layout.length), layout.of(*LEGS), dice.uniform(2.1, 3)
    for leg in legs:
        if leg.sign and not leg.clause.has("stepped"):
            size = leg.sign * base * _size(dice, leg, 0.88, 1.12)
            curve[leg.start : leg.end] += size * _bent(dice, leg, len(legs) == 1)
            curve[leg.end :] += size
    return curve


def _wave(dice: Dice, cycle: Piece, plain: bool) -> Floats:
    phase, has = phase_of(cycle), cycle.clause.has
    angle = math.tau * phase
    if plain or has("sine"):
        return -np.cos(angle)
    if has("square"):
        return np.where((phase + 0.25) % 1 >= 0.5, 1.0, -1.0)
    if has("triangle"):
        return np.asarray(1 - 4 * np.abs(phase % 1 - 0.5))
    if has("sawtooth"):
        return 2 * (phase % 1) - 1
    if has("pulse"):
        return np.asarray(2.4 * (0.5 - np.cos(angle) / 2) ** 3 - 0.75)
    overtones = (dice.uniform(0, 0.6) / k * np.sin(k * angle + dice.uniform(0, math.tau)) for k in (2, 3))
    return np.asarray(sum(overtones) * (cycle.period > 7) - np.cos(angle))


def _envelope(dice: Dice, piece: Piece) -> Floats:
    x = progress(piece)
    if piece.clause.has("growing") or piece.clause.has("fading"):
        return 1.7 * np.exp(-dice.uniform(1.8, 2.8) * (x if piece.clause.has("fading") else 1 - x))
    return np.ones(len(x))


def _wander(dice: Dice, length: int, scale: float) -> Floats:
    """A slow random movement of about unit deviation, which changes over `scale` points."""
    knots = dice.arrays.standard_normal(int(length / scale) + 3)
    fine = gaussian_filter1d(np.repeat(knots, 4), 2)
    return np.asarray(np.interp(np.arange(length) * 4 / scale + dice.uniform(0, 4), np.arange(len(fine)), fine) * 1.3)


def _cycles(dice: Dice, layout: Layout, clean: bool) -> Floats:
    curve = np.zeros(layout.length)
    busy = any(piece.sign for piece in layout.pieces)
    for i, cycle in enumerate(layout.of("cycle")):
        wave = _wave(dice, cycle, plain=i > 0) * _envelope(dice, cycle)
        if not clean:
            wave *= 1 + dice.uniform(0, 0.12) * _wander(dice, len(wave), max(cycle.period, 16))
        size = _size(dice, cycle, *((0.5, 0.8) if busy or i else (0.85, 1.25)))
        curve[cycle.start : cycle.end] += wave * size * (0.7 if cycle.clause.has("small") else 1)
    return curve


def _profile(dice: Dice, event: Piece) -> Floats:
    x = progress(event)
    if event.kind in BRIEF:
        tent = 1 - np.abs(2 * x - 1)
        return np.asarray((tent / tent.max()) ** dice.uniform(0.6, 1.2))
    if event.kind in ("bump", "sag"):
        return np.asarray(np.sin(math.pi * x) ** dice.uniform(1.3, 2))
    if event.kind in ("surge", "crash"):
        shape = (1 - np.exp(-x * 40)) * (1 - x) ** dice.uniform(1.5, 2.5)
        return np.asarray(shape / shape.max())
    return np.ones(len(x))


def _signal(dice: Dice, layout: Layout, noise: float) -> Floats:
    length = layout.length
    signal = _trend(dice, layout) + _cycles(dice, layout, clean=not noise)
    if layout.of("walk"):
        walk = np.cumsum(dice.arrays.standard_normal(length)) / math.sqrt(length)
        directed = any(piece.sign for piece in layout.of(*LEGS, *SHIFTS)) or layout.of("flat", "cycle")
        if directed:
            walk = lfilter([1], [1, -max(0, 1 - 12 / length)], np.diff(walk, prepend=0))
        signal += (walk if noise else gaussian_filter1d(walk, max(1, length / 60))) * (1.2 if directed else 2)
    elif noise and not layout.of("flat"):
        reach = dice.uniform(0.15, 0.5) * min(noise, 0.15) * (2 if any(p.sign for p in layout.of(*LEGS)) else 1)
        signal += reach * _wander(dice, length, max(8, length / dice.uniform(6, 16)))
    # An event must stand clear of all the rest.
    rest = float(np.ptp(signal)) * 0.45 + noise * 4.5
    for event in layout.of(*EVENTS):
        if event.kind in SHIFTS:
            signal[event.start :] += (
                event.sign * _size(dice, event, 1.7, 2.3) * (1 + 0.2 * rest) / math.sqrt(len(layout.of(*SHIFTS)))
            )
        elif event.sign:
            size = _size(dice, event, 1.7, 2.5) + rest * (1 if event.kind in BRIEF else 0.4)
            signal[event.start : event.end] += event.sign * size * _profile(dice, event)
    return signal


def _noise_levels(dice: Dice, layout: Layout) -> Floats:
    unstated = (0.02, 0.04) if layout.of("walk") else (0.5, 0.7) if layout.of("sparse") else _UNSTATED_NOISE
    levels = np.full(layout.length, dice.uniform(*unstated))
    for piece in layout.of("noise"):
        word = next((word for word in _NOISE if piece.clause.has(word)), "")
        changing = piece.clause.has("growing") or piece.clause.has("fading")
        levels[piece.start : piece.end] = dice.uniform(*_NOISE["high" if changing else word]) * _envelope(dice, piece)
    return levels


def act_out(dice: Dice, layouts: Sequence[Layout], texture: str) -> Floats:
    """(variables, length), each around zero. Variables that follow the first share its signal and some of its noise."""
    seed, rows = dice.random(), []
    common = draw_noise(dice, texture, layouts[0].length)
    for layout in layouts:
        levels, related = _noise_levels(dice, layout), layout.of("together", "opposite")
        noise = draw_noise(dice, "sparse" if layout.of("sparse") else texture, layout.length)
        # The same dice act a mirrored layout out as the mirror image of the first.
        flip = -1 if layout.of("opposite") else 1
        acted = layout.mirrored() if flip < 0 else layout
        signal = flip * _signal(Dice(str(seed)) if related else dice, acted, float(np.median(levels)))
        if related:
            signal, noise = signal * dice.uniform(0.85, 1.1), 0.8 * noise + 0.6 * flip * common
        for burst in layout.of("burst"):
            levels[burst.start : burst.end] = _size(dice, burst, 0.5, 0.7) + 1.5 * levels[burst.start]
        values = signal + noise * levels
        for held in layout.of("stuck"):
            values[held.start : held.end] = signal[held.start]
        for held in layout.of("outage"):
            values[held.start : held.end] = signal[held.start : held.end].min()
        rows.append(values - values.mean())
    return np.stack(rows)
