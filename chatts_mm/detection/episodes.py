"""From the points at which a view passes its limit to episodes with a start and an end."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from chatts_mm.detection.residuals import WINDOW, Residuals
from chatts_mm.detection.robust import quantile
from chatts_mm.detection.views import View
from chatts_mm.measure.conditions import runs
from chatts_mm.measure.subject import Indices
from chatts_mm.series import Floats

WEAK = 0.7
"""Of a limit. So much is no incident, but shows that a series took part in one."""
BRIEF = 3
"""The most points in a spike."""
_MAX_EPISODES = 1000
_EDGES = 64
_STEP_BONUS = 1.2
"""A step has one edge fewer to fit than a box."""


@dataclass(frozen=True)
class Episode:
    """`first` and `last` index the readings. `ratio` is above 1 where a limit was passed."""

    shape: Literal["box", "step", "noise", "stuck"]
    first: int
    last: int
    ratio: float
    size: float = 0.0


def find_episodes(residuals: Residuals, despiked: Floats, views: list[View], ratios: list[Floats]) -> list[Episode]:
    """The strongest view of a place explains it. Later views of the same place are passed over."""
    peaks = []
    for view, ratio in zip(views, ratios, strict=True):
        if not (high := ratio > WEAK).any():
            continue
        firsts, lasts = runs(high)
        for run in np.argsort(-np.maximum.reduceat(ratio, firsts))[:_MAX_EPISODES]:
            entry = int(firsts[run] + ratio[firsts[run] : lasts[run] + 1].argmax())
            peaks.append((float(ratio[entry]), view, entry))
    taken = {shape: np.zeros(len(despiked), bool) for shape in ("level", "noise")}
    found, noise = [], residuals.noise
    for ratio_there, view, entry in sorted(peaks, key=lambda peak: -peak[0])[: 3 * _MAX_EPISODES]:
        centre, covered = view.first + entry * view.stride, taken["noise" if view.shape == "noise" else "level"]
        if covered[centre]:
            continue
        if (fitted := _fit(residuals, despiked, view, centre, noise)) is None:
            continue
        episode = replace(fitted, ratio=ratio_there)
        margin = view.width // 2 + (view.shape != "point")
        if (
            covered[max(0, episode.first - margin) : episode.last + margin + 1].sum() * 4
            < episode.last - episode.first + 1
        ):
            covered[episode.first : episode.last + 1] = True
            found.append(episode)
    return _paired(found, despiked)


def _fit(residuals: Residuals, despiked: Floats, view: View, centre: int, noise: float) -> Episode | None:
    """None if a few large values were all that moved a wide window."""
    reach = 4 * view.width + WINDOW // 2
    start, length = max(0, centre - reach), len(despiked)
    around, at = slice(start, centre + reach + 1), centre - start
    usual = noise * residuals.spread[centre]
    if view.shape == "point":
        away = residuals.values[around] - residuals.level[around]
        alone = abs(residuals.values[centre] - residuals.near[centre]) > 0.8 * abs(away[at])
        first, last = (at, at) if alone else _widened(away, at, at, usual)
        return Episode("box", start + first, start + last, 0, float(away[at]))
    if view.shape == "noise":
        rough = np.sqrt(np.abs(residuals.values[around] - residuals.near[around]) / residuals.spread[around])
        first, last = _best_box(rough, at, view.width // 2, rising=True)
        return Episode("noise", start + first, start + last, 0)
    context, lag = despiked[max(0, centre - 3 * reach) : centre + 3 * reach], min(max(view.width, 4), length // 4)
    window = despiked[around]
    window = window - np.arange(len(window)) * quantile(context[lag:] - context[:-lag], 0.5) / lag
    first, last = _best_box(window, at, view.width + 1)
    window = window - np.median(np.delete(window, slice(first, last + 1)))
    size, opens, closes = float(window[first : last + 1].mean()), first == 0, last == len(window) - 1
    if not opens and quantile(np.sign(size) * window[first : last + 1], 0.5) <= abs(size) / 2:
        return None
    if opens and last >= BRIEF:
        window, first, last, size = window - size, last + 1, len(window) - 1, -size
    elif not closes or last - first < BRIEF:
        first, last = _widened(window, first, last, usual)
        return Episode("box", start + first, start + last, 0, size)
    onset = max(_widened(window, first, last, usual)[0], first - view.width + 1)
    return Episode("step", start + onset, start + first, 0, size)


def _best_box(window: Floats, centre: int, slack: int, rising: bool = False) -> tuple[int, int]:
    """The stretch near the centre whose mean differs most from the rest, by least squares. It may reach an end."""
    length = len(window)
    sums, stride = np.r_[0, np.cumsum(window - window.mean())], -(-length // _EDGES)
    starts = ends = np.unique(np.r_[np.arange(0, length, stride), length])
    for _ in range(1 + (stride > 1)):
        counts, totals = ends - starts[:, None], sums[ends] - sums[starts, None]
        near = (starts[:, None] <= centre + slack) & (ends >= centre - slack) & (counts > 0) & (counts < length)
        gains = (np.maximum(totals, 0) if rising else totals) ** 2 / np.maximum(counts * (length - counts), 1)
        gains *= np.where((starts[:, None] == 0) | (ends == length), _STEP_BONUS, 1)
        row, column = np.unravel_index(np.where(near, gains, -1).argmax(), gains.shape)
        start, end = int(starts[row]), int(ends[column])
        starts, ends = (_around(edge, stride, length) for edge in (start, end))
    return start, end - 1


def _around(edge: int, stride: int, length: int) -> Indices:
    return np.unique(np.clip(edge + np.arange(-stride, stride + 1, stride // _EDGES + 1), 0, length))


def _widened(away: Floats, first: int, last: int, noise: float) -> tuple[int, int]:
    """Outwards for as long as the values are clearly off to the same side, which finds a gradual onset."""
    size = away[first : last + 1].mean()
    off = np.sign(size) * away > max(2 * noise, 0.15 * abs(size))
    return first - int(np.r_[off[:first][::-1], False].argmin()), last + int(np.r_[off[last + 1 :], False].argmin())


def _stays(values: Floats, there: Episode, back: Episode) -> bool:
    between = values[there.last : back.last]
    before, after = (
        quantile(values[start : start + WINDOW // 4], 0.5) for start in (max(0, there.first - WINDOW // 4), back.last)
    )
    away = between - np.linspace(before, after, len(between))
    return len(between) > 0 and quantile(away / there.size, 0.25) > 0.4


def _paired(episodes: list[Episode], values: Floats) -> list[Episode]:
    """A step and a later one that undoes it are one episode, if the level stays off between them."""
    steps = sorted((episode for episode in episodes if episode.shape == "step"), key=lambda step: step.first)
    found, used = [episode for episode in episodes if episode.shape != "step"], set()
    for there, back in pairwise(steps):
        undone = abs(there.size + back.size) < 0.5 * max(abs(there.size), abs(back.size))
        if undone and there not in used and max(there.ratio, back.ratio) > 1 and _stays(values, there, back):
            found.append(Episode("box", there.first, back.last - 1, max(there.ratio, back.ratio), there.size))
            used |= {there, back}
    return found + [step for step in steps if step not in used]
