"""Stretches in which a cycle departs from its pattern, and the pattern as it is without them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy

from chatts_mm.measure.claims.chances import grade, likeliest, shares
from chatts_mm.measure.claims.fitting import FLOOR, Fit, cost, decompose, fit_trend, persistence, retuned
from chatts_mm.measure.excerpts import thinned
from chatts_mm.series import Floats, Mask

_SEEDS = ((0, 0.5), (0.5, 1), (0, 0.3), (0.35, 0.65), (0.7, 1), (0, 0.18), (0.82, 1))
_Family = tuple[str, Callable[[Floats, Floats], Floats], Floats, Floats]
"""A kind of departure, the values that it predicts from two parameters, and a grid for each of them."""


@dataclass(frozen=True)
class Anomaly:
    """From position `start` to `end`, both included, with its size in standard deviations and each kind's chance."""

    start: float
    end: float
    size: float
    chance: float
    kinds: dict[str, float]

    @property
    def kind(self) -> str:
        return likeliest(self.kinds)


def robust_std(values: Floats) -> float:
    return 1.4826 * float(np.median(np.abs(values - np.median(values)))) if len(values) else 0.0


def _clean(left: Floats) -> bool:
    """Whether what a fit leaves is nothing, or white noise of one size."""
    bulk = scipy.ndimage.median_filter(np.abs(left), 7, mode="mirror")
    return bool(bulk.max() < 4 * FLOOR or (persistence(left) < 0.25 and bulk.max() < 3.5 * np.median(bulk)))


def _grown(x: Floats, y: Floats, inside: Mask) -> tuple[float, Fit, Mask] | None:
    """The pattern of one window, spread to all the points that follow it, and what describing the series so costs."""
    fit = decompose(x[inside], y[inside], 1, brief=True)
    if not fit.waves:
        return None
    trials, noise = [], np.inf
    for last in (False, False, True):
        left = y - fit(x)
        noise = min(max(robust_std(left[inside]), FLOOR), 1.5 * noise)
        before, inside = inside, scipy.ndimage.binary_opening(np.abs(left) < 3.5 * noise + 3 * FLOOR, np.ones(7, bool))
        if inside.sum() < 12:
            break
        trials.append((float(np.minimum(np.log(noise) + (left / noise) ** 2 / 2, 0.5).sum()), fit, inside))
        if last or inside.sum() <= before.sum() + 2:
            break
        fit = retuned(x[inside], y[inside], replace(fit, cost=np.inf), straight=inside.mean() < 0.4)
    return min(trials, key=lambda trial: trial[0], default=None)


def _repeats(x: Floats, y: Floats, fit: Fit, inside: Mask, exact: bool) -> bool:
    """Whether enough of the wave is seen. Two edges of a square wave are only a raised stretch."""
    wave = fit.waves[0]
    edges = np.count_nonzero((np.abs(np.diff(wave(x))) > 1.2) & inside[1:] & inside[:-1])
    if np.abs(fit.envelope(x[inside])).mean() < max(1.8 * robust_std((y - fit(x))[inside]), 0.1):
        return False
    fewest = {"square": 3, "sawtooth": 2 - exact}.get(wave.shape.split()[0], 0)
    return bool(wave.cycles * inside.mean() >= (0.7 if exact else 1.3) and edges >= fewest)


def _families(x: Floats, y: Floats, fit: Fit, zero: float) -> list[_Family]:
    trend, cycle, one = fit.trend(x), fit.cycle(x), np.zeros(1)
    usual, turn = trend + cycle, 1 / fit.waves[0].cycles
    offsets, levels = (np.linspace(values.min(), values.max(), 40) for values in (y - usual, y))
    rates, places = np.linspace(np.log(1.2), np.log(6), 20), np.linspace(0, 1, 25)
    found: list[_Family] = [
        ("level", lambda d, _: usual + d, offsets, one),
        ("cutoff", lambda d, _: d + 0 * x, levels, one),
        ("cutoff", lambda c, _: trend + c * cycle, np.linspace(-0.1, 0.1, 3), one),
        ("flip", lambda s, _: fit(s - x), np.linspace(0, 2, 256), one),
        ("flip", lambda c, _: trend - c * cycle, np.linspace(0.8, 1.2, 3), one),
        ("flip", lambda d, _: d - usual, np.linspace((y + usual).min(), (y + usual).max(), 40), one),
        ("wander", lambda a, s: usual + s * (x - a), places, np.sinh(np.linspace(-4, 4, 30))),
        ("resumed", lambda d, _: fit(x + d), np.linspace(-1, 1, 256), one),
        ("resumed", lambda d, _: trend + fit.cycle(x + d), np.linspace(0, turn, 24), one),
    ]
    for logs in (rates, -rates):
        found += [
            ("scale", lambda c, _: trend + np.exp(c) * cycle, logs, one),
            ("scale", lambda c, _: zero + np.exp(c) * (usual - zero), logs, one),
            ("speed", lambda r, a: fit(a + np.exp(r) * (x - a)), logs, places),
            ("speed", lambda r, d: trend + fit.cycle(np.exp(r) * (x - 0.5) + d), logs, turn * np.arange(10) / 10),
        ]
    return found


def _loss(left: Floats, noise: float) -> Floats:
    return np.asarray(2 * np.log1p((left / noise) ** 2 / 3))


def _best(family: _Family, y: Floats, now: Floats, noise: float, free: Mask) -> tuple[float, slice, Floats]:
    """The largest gain in nats over the present losses, the stretch that gives it, and the values predicted."""
    _, predict, first, second = family
    grids = [first, second]
    for _ in range(3):
        a, b = (grid.reshape(-1, 1) for grid in np.meshgrid(*grids))
        predicted = predict(a, b)
        sums = np.cumsum(np.where(free, now - _loss(y - predicted, noise) - 0.2, -20), axis=1)
        gains = sums - np.minimum(np.minimum.accumulate(sums, axis=1), 0)
        row, end = divmod(int(gains.argmax()), len(y))
        grids = [
            np.clip(at[row] + (grid[1] - grid[0]) * np.linspace(-1, 1, 7), *sorted(whole[[0, -1]]))
            if len(grid) > 1
            else grid
            for at, grid, whole in zip((a, b), grids, (first, second), strict=True)
        ]
    start = int(np.r_[0, sums[row, :end]].argmin())
    return float(gains[row, end]) - 3 * (len(second) > 1), slice(start, end + 1), predicted[row]


def _level_kind(size: float, span: slice, length: int) -> str:
    if span.start > 2 and span.stop < length - 2:
        return "bump" if size > 0 else "sag"
    return "rise" if (size > 0) == (span.start > 2) else "drop"


def _departures(x: Floats, y: Floats, fit: Fit, inside: Mask, zero: float) -> tuple[list[Anomaly], Floats]:
    """Up to three stretches, each put down to the kind that explains most, and what is then left."""
    left, free, found = y - fit(x), np.ones(len(y), bool), list[Anomaly]()
    noise, families = max(robust_std(left[inside]), 4 * FLOOR), _families(x, y, fit, zero)
    red = float(np.clip(persistence(left[inside]), 0, 0.9)) if left[inside].std() > 4 * FLOOR else 0.0
    price = 3.5 * np.log(len(y)) * (1 + red) / (1 - red)
    for _ in range(3):
        now, sped = _loss(left, noise), any(one.kind == "speed" for one in found)
        if np.maximum(now[free] - 1.5, 0).sum() < price:
            break
        trials = [(f[0], *_best(f, y, now, noise, free)) for f in families if sped or f[0] != "resumed"]
        trials.sort(key=lambda trial: trial[1] + 8 * (trial[0] == "resumed") + 3 * (trial[0] == "level"))
        kind, gain, span, predicted = trials[-1]
        if gain < price or span.stop - span.start < 5:
            break
        size = float(np.mean((predicted - fit(x))[span]))
        if kind != "resumed":
            rivals = {
                _level_kind(size, span, len(y)) if name == "level" else name: -min(nats + 3 * (name == "level"), gain)
                for name, nats, other, _ in trials
                if name != "resumed" and other.start < span.stop and span.start < other.stop
            }
            size = abs(size) if kind == "level" else float(np.abs(left[span]).max())
            found.append(Anomaly(x[span][0], x[span][-1], size, grade(4 * (gain / price - 1)), shares(rivals)))
        left[span], free[span] = (y - predicted)[span], False
    return found, left


def _split_cost(left: Floats, y: Floats, noise: float) -> tuple[float, Mask]:
    """The cost if the points that still depart from the pattern are described on their own, and which they are."""
    odd = scipy.ndimage.median_filter(np.abs(left), 7, mode="mirror") > 4 * noise + 10 * FLOOR
    if not 8 <= odd.sum() <= len(y) - 8:
        return float(cost(left)), np.zeros(len(y), bool)
    kept = left[~odd].clip(-4 * noise - 10 * FLOOR, 4 * noise + 10 * FLOOR)
    edges = np.count_nonzero(np.diff(odd))
    return float(cost(kept) + cost(y[odd] - y[odd].mean())) + 2 * np.log(len(y)) * edges, odd


def _tears(x: Floats, y: Floats, fit: Fit, found: list[Anomaly]) -> list[Anomaly]:
    """A change of speed leaves a smooth wave whole, so two jumps beside one are the ends of a flipped stretch."""
    if fit.waves[0].shape != "sine" or {one.kind for one in found} != {"speed"}:
        return []
    steps, gaps = np.abs(np.diff(y)), np.diff(x)
    torn = (steps > 4 * scipy.ndimage.median_filter(steps, 7, mode="mirror") + 2 * np.median(steps)) & (
        gaps < 3 * np.median(gaps)
    )
    ends = x[1:][torn]
    return [Anomaly(ends[0], ends[-1], float(steps.max()), 0.8, {"flip": 0.8})] if 1 <= len(ends) <= 2 else []


def pattern(x: Floats, y: Floats, plain: Fit, zero: float) -> tuple[Fit, list[Anomaly]]:
    """The fit that anomalies do not spoil, and those anomalies. `zero` is where the series' own zero lies in `y`."""
    pick = thinned(len(y), 384)
    x, y = x[pick], y[pick]
    if len(y) < 40 or _clean(y - plain(x)):
        return plain, []
    windows = [(x >= start) & (x <= end) for start, end in _SEEDS]
    many = bool(plain.waves) and plain.waves[0].cycles > 25
    seeds = [] if many else [seed for inside in windows if inside.sum() >= 12 and (seed := _grown(x, y, inside))]
    if seeds := [seed for seed in seeds if _repeats(x, y, *seed[1:], exact=True)]:
        _, fit, inside = min(seeds, key=lambda seed: seed[0])
        bent = retuned(x[inside], y[inside], replace(fit, cost=np.inf))
        if inside.mean() > 0.4 or (y - bent(x))[inside].std() < 0.5 * (y - fit(x))[inside].std():
            fit = bent
        if np.abs(fit(x)).max() > 3 * np.abs(y).max():  # a bend that was fitted on part of the series runs away
            fit = fit_trend(x[inside], y[inside], fit.waves, straight=True)
        noise = robust_std((y - fit(x))[inside])
        found, left = _departures(x, y, fit, inside, zero)
        total, odd = _split_cost(left, y, noise)
        gain = float(cost(y - plain(x))) - total + np.log(len(y)) * (2.4 * len(plain.waves) - 5 - 3 * len(found))
        exact = noise < 2 * FLOOR
        if noise < 0.4 * (y - plain(x)).std() and (exact or persistence((y - fit(x))[inside]) < 0.3):
            gain = max(gain, 0.3 * inside.sum())
        if gain > 0 and _repeats(x, y, fit, inside, exact and bool(found)):
            if odd.any() and not found:
                kinds = {"shift": 0.6, "flip": 0.15, "speed": 0.15}
                found = [Anomaly(x[odd][0], x[odd][-1], float(np.abs(left[odd]).max()), grade(gain / 5), kinds)]
            return replace(fit, lead=max(plain.lead, gain)), found + _tears(x, y, fit, found)
    if not plain.waves:
        return plain, []
    found, left = _departures(x, y, plain, np.ones(len(y), bool), zero)
    return plain, found if cost(left) < cost(y - plain(x)) else []
