"""A level that held still and then began to slide, too slowly for any window to see, as memory does in a leak."""

from itertools import pairwise

import numpy as np

from chatts_mm.detection.findings import Finding
from chatts_mm.detection.medians import running_median
from chatts_mm.detection.readings import Readings
from chatts_mm.detection.residuals import Residuals
from chatts_mm.detection.robust import quantile

_BLOCKS, _MIN_BLOCK = 48, 2
_MIN_STILL, _MIN_SLIDE = 16, 4
"""In blocks."""
_MIN_NOISES, _MIN_MISFITS, _MIN_WANDERS = 4.0, 10.0, 4.0
"""The slide's size, over the points' noise, the blocks' distance from the fit, and their range while still."""
_MAX_MISFIT = 1.5
"""Over the blocks' own noise. A walk or a steady curve strays further from a bent line."""
_WALKING, _MIN_WALKS = 3.0, 5.0
"""A level that strays so many times its noise walks, and must slide so many times as far as such a walk would."""

_STARTS, _ENDS = np.array(
    [(start, end) for start in range(_MIN_STILL, _BLOCKS) for end in range(start + _MIN_SLIDE, _BLOCKS)]
).T
_RAMPS = np.clip((np.arange(_BLOCKS) - _STARTS[:, None]) / (_ENDS - _STARTS)[:, None], 0, 1)
_CENTRED = _RAMPS - _RAMPS.mean(1, keepdims=True)
_NORMS = np.linalg.norm(_CENTRED, axis=1)
_CURVES = np.linalg.qr(np.vander(np.linspace(-1, 1, _BLOCKS), 3))[0]
"""A basis of the parabolas. A series that fits one as well was never still."""


def with_drift(readings: Readings, residuals: Residuals, others: list[Finding]) -> list[Finding]:
    """A level shift inside a slide explains it, unless the slide is so smooth that the shift is only a piece of it."""
    if len(readings) < _BLOCKS * _MIN_BLOCK:
        return others
    edges = np.linspace(0, len(readings), _BLOCKS + 1).astype(np.intp)
    blocks = np.array([quantile(residuals.values[start:end], 0.5) for start, end in pairwise(edges)])
    rest = blocks - blocks.mean()
    best = int(np.abs(_CENTRED @ rest / _NORMS).argmax())
    size, start, end = float(_CENTRED[best] @ rest / _NORMS[best] ** 2), _STARTS[best], _ENDS[best]
    misses, still = rest - size * _CENTRED[best], residuals.values[: edges[start]]
    noise = max(quantile(np.abs(still - quantile(still, 0.5)), 0.68), residuals.floor)
    wander, jump = np.ptp(running_median(blocks[:start], 3)), np.abs(np.diff(blocks)).max()
    ratio = abs(size) / max(_MIN_NOISES * noise, _MIN_MISFITS * misses.std(), _MIN_WANDERS * wander)
    if ratio <= 1 or misses.std() > max(_MAX_MISFIT * np.diff(misses).std() / np.sqrt(2), 0.01 * abs(size)):
        return others
    if noise > _WALKING * residuals.noise and abs(size) < _MIN_WALKS * np.diff(misses).std() * np.sqrt(end - start):
        return others
    if misses.var() > 0.9 * np.var(rest - _CURVES @ (rest @ _CURVES)) or jump > abs(size) / 2:
        return others
    centres = (edges[:-1] + edges[1:]) // 2
    first, last = centres[start], centres[end] if end < _BLOCKS - 1 else len(readings) - 1
    size *= (last - first) / (centres[end] - first)
    first, last = int(readings.rows[first]), int(readings.rows[last])
    shifts = [one for one in others if one.kind.startswith("level shift") and first <= one.peak <= last]
    if jump > abs(size) / 4 and any(one.ratio > 1 for one in shifts):
        return others
    before = float(readings.values[: edges[start]].mean() - (still.mean() - blocks[:start].mean()))
    moved = int(np.sign(size)), before + size, before, ratio, readings.counter, np.array([last])
    found = Finding("drift up" if size > 0 else "drift down", first, last, last, *moved)
    return [*(one for one in others if one not in shifts), found]
