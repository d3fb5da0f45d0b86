"""Fitting a trend and up to three waves to standardised values `y`, at positions `x` that run from 0 to 1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise

import numpy as np
import scipy

from chatts_mm.measure.claims.chances import shares
from chatts_mm.measure.excerpts import thinned
from chatts_mm.series import Floats

FLOOR = 0.01
"""A misfit of this many standard deviations is as good as none."""
_SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "sine": lambda u: np.sin(2 * np.pi * u),
    "square": lambda u: np.sign(0.5 - u),
    "square narrow": lambda u: np.sign(0.15 - np.abs(u - 0.25)),
    "square wide": lambda u: np.sign(np.abs(u - 0.75) - 0.15),
    "sawtooth": lambda u: 2 * (u - np.rint(u)),
    "sawtooth falling": lambda u: 1 - 2 * u,
    "triangle": lambda u: 1 - 4 * np.abs(u - 0.25 - np.rint(u - 0.25)),
}
"""One turn of each, from -1 to 1, with its fundamental in phase with the sine. The first word is the shape's name."""
_RARITY = np.array([0, 1, 4, 4, 1, 2, 2.0])
_GRID, _FINE_GRID = (np.stack(np.meshgrid(*[np.linspace(-1, 1, n)] * 2)).reshape(2, 1, -1) for n in (7, 21))
_PHASES = np.stack((np.zeros(24), np.arange(24) / 24))[:, None]
_CURVES = [
    ("linear", 0.0),
    *(("exponential", float(rate)) for rate in np.geomspace(0.6, 16, 24)),
    *(("log", float(offset)) for offset in np.geomspace(0.001, 0.8, 20)),
    *(("decay", -float(rate)) for rate in np.geomspace(1.5, 20, 12)),
    *(("quadratic", float(vertex)) for vertex in np.linspace(-0.1, 1.1, 25)),
]
_CURVE_PRICES = {"linear": 0.0, "exponential": 1.2, "log": 1.2, "decay": 3.0, "quadratic": 3.5}


def persistence(residual: Floats) -> Floats:
    """The lag-1 regression coefficient, along the last axis."""
    earlier, later = residual[..., :-1], residual[..., 1:]
    return np.asarray(np.clip((earlier * later).sum(-1) / ((earlier**2).sum(-1) + 1e-12), -0.99, 1))


def cost(residual: Floats, most: float = 1.0, floor: float = FLOOR / 5) -> Floats:
    """Minus the log-likelihood as AR(1) noise, whose coefficient is at `most` this, along the last axis."""
    fresh = residual[..., 1:] - np.minimum(persistence(residual), most)[..., None] * residual[..., :-1]
    variance = (fresh**2).mean(-1) + 0.003 * (residual**2).mean(-1) + floor**2
    return np.asarray(residual.shape[-1] / 2 * np.log(variance))


@dataclass(frozen=True)
class Wave:
    shape: str
    cycles: float
    phase: float
    """In turns, at the position `centre`."""
    centre: float
    shapes: dict[str, float] = field(default_factory=dict)
    """The chance of each shape."""

    def __call__(self, x: Floats) -> Floats:
        turns = self.cycles * (x - self.centre) + self.phase
        return _SHAPES[self.shape](turns - np.floor(turns))


def _curve(form: str, bend: float, x: Floats) -> Floats:
    """A trend of about unit height, centred on zero."""
    if form == "log":
        return np.asarray(np.log1p(np.maximum(x, 0) / bend) / np.log1p(1 / bend) - 0.5)
    if form == "quadratic":
        return (x - bend) ** 2 - 0.25
    return x - 0.5 if form == "linear" else np.expm1(bend * np.clip(x, -0.5, 1.5)) / np.expm1(bend) - 0.5


@dataclass(frozen=True)
class Fit:
    curve: tuple[str, float]
    waves: tuple[Wave, ...]
    weights: Floats
    """Of a constant, the curve, each wave, and the first wave times the curve."""
    forms: dict[str, float]
    """The chance of each form of trend, if there is a trend."""
    swelling: float
    """By how many nats it fits better when the first wave grows or shrinks with the trend."""
    cost: float
    spare: Wave | None = None
    """The best wave, if none was worth its price."""
    lead: float = -99.0
    """By how many nats the best wave beats none."""

    def trend(self, x: Floats) -> Floats:
        return np.asarray(self.weights[0] + self.weights[1] * _curve(*self.curve, x))

    def envelope(self, x: Floats) -> Floats:
        return np.asarray(self.weights[2] + self.weights[-1] * _curve(*self.curve, x))

    def cycle(self, x: Floats) -> Floats:
        sizes = [self.envelope(x), *self.weights[3:]]
        return sum((size * wave(x) for size, wave in zip(sizes, self.waves, strict=False)), np.zeros_like(x))

    def __call__(self, x: Floats) -> Floats:
        return self.trend(x) + self.cycle(x)


def _price(waves: Sequence[Wave], length: int) -> float:
    """In nats. The faster a wave, the more periods and edges were tried."""
    tries = sum(np.log(min(wave.cycles, 60) + 1) * (1.2 if wave.shape == "sine" else 2.2) for wave in waves)
    return float(2 * len(waves) * np.log(length) + tries)


def fit_trend(x: Floats, y: Floats, waves: Sequence[Wave] = (), *, straight: bool = False) -> Fit:
    """The best form of trend under these waves."""
    options, price = _CURVES[:1] if straight else _CURVES, np.log(len(y))
    curves, columns = np.array([_curve(*option, x) for option in options]), [wave(x) for wave in waves]
    prices = np.array([_CURVE_PRICES[form] for form, _ in options])
    trials = []
    for swells in (0, 1) if waves and not straight else (0,):
        last = curves * columns[0] if swells else np.zeros(1)
        design = np.stack(np.broadcast_arrays(np.ones(1), curves, *columns, last), axis=1)
        gram = design @ design.transpose(0, 2, 1) + 1e-8 * np.eye(design.shape[1])
        weights = np.linalg.solve(gram, (design @ y)[..., None])[..., 0]
        left = y - (weights[:, None] @ design)[:, 0]
        costs = cost(left, 0.85, FLOOR / 2) + prices + swells * price
        trials.append((costs, weights[costs.argmin()], left[costs.argmin()]))
    swelling = float(trials[0][0].min() - trials[-1][0].min())
    if waves and abs(trials[-1][1][-1]) < 0.2 * abs(trials[-1][1][2]):
        swelling = min(swelling, -3.0)
    costs, weights, left = trials[swelling > 0]
    best = {form: float(costs[[option[0] == form for option in options]].min()) for form, _ in dict(options).items()}
    total = float(cost(left)) + prices[costs.argmin()] + price * (swelling > 0) + _price(waves, len(y))
    return Fit(options[costs.argmin()], tuple(waves), weights, shares(best), swelling, total)


def tune(x: Floats, y: Floats, known: Sequence[Floats], cycles: float, carrier: Floats | float = 1.0) -> Wave:
    """The wave of about so many cycles that, times the carrier, best explains what the known columns leave."""
    centre, basis = float(x.mean()), np.linalg.qr(np.column_stack((np.ones(len(x)), *known)))[0]
    at, left = x - centre, y - basis @ (basis.T @ y)
    best, names = np.tile([[cycles], [0.0]], len(_SHAPES)), list(_SHAPES)
    reach = np.array([0.3 / np.ptp(x), 0.08])[:, None, None]
    basis, gain = basis.astype(np.float32), np.asarray(carrier, np.float32)

    def step(shapes: list[str], trials: Floats) -> tuple[Floats, Floats]:
        """Of the cycles and phases tried for each shape, the best, and what it leaves."""
        turns, each = trials[0, ..., None] * at + trials[1, ..., None], np.arange(len(shapes))
        turns = (turns - np.floor(turns)).astype(np.float32)
        curves = np.stack([_SHAPES[shape](u) for shape, u in zip(shapes, turns, strict=True)]) * gain
        norms = np.einsum("sgn,sgn->sg", curves, curves) - ((curves @ basis) ** 2).sum(-1, dtype=np.float64)
        norms, products = np.maximum(norms, 1e-3 * len(x)), curves @ left.astype(np.float32)
        chosen = (products / np.sqrt(norms)).argmax(1)
        curves, sizes = curves[each, chosen], (products / norms)[each, chosen, None]
        return trials[:, each, chosen], left - sizes * (curves - curves @ basis @ basis.T)

    for moves in (_PHASES, *(0.38**zoom * reach * _GRID for zoom in range(5))):
        best, lefts = step(names, best[..., None] + moves)
    costs = cost(lefts, 0.5) + _RARITY
    top = int(costs.argmin())
    if names[top].startswith(("square", "sawtooth")):  # the search can leave an edge one point off
        near = np.array([2 / np.ptp(x), 1])[:, None, None] * min(cycles * np.ptp(x) / len(x), 0.1)
        best[:, [top]] = step([names[top]], best[:, [top], None] + near * _FINE_GRID)[0]
    by_shape = {names[i].split()[0]: float(costs[i]) for i in np.argsort(-costs)}
    return Wave(names[top], abs(float(best[0, top])), float(best[1, top]), centre, shares(by_shape))


def peaks(x: Floats, left: Floats, fewest: float, most: int = 2) -> list[float]:
    """The cycles of the spectrum's tallest peaks, and of the one that stands out most from AR(1) noise."""
    step = max(float(np.median(np.diff(x))), np.ptp(x) / (8 * len(x)))
    even = np.bincount(np.rint((x - x[0]) / step).astype(int), left)
    size = scipy.fft.next_fast_len(8 * len(even))
    power, turns = np.abs(np.fft.rfft(even, size)) ** 2, np.fft.rfftfreq(size)
    tops = np.flatnonzero((power > np.r_[np.inf, power[:-1]]) & (power >= np.r_[power[1:], 0]))
    tops = tops[turns[tops] * len(even) >= fewest]
    whitened = power[tops] * np.abs(1 - persistence(left) * np.exp(2j * np.pi * turns[tops])) ** 2
    tallest = tops[np.argsort(-power[tops])[:most]]
    found = [*tallest[power[tallest] > 0.6**most * power[tallest[:1]]], *tops[np.argsort(-whitened)[:1]]]
    return [float(turns[top] / step) for top in dict.fromkeys(found)]


def retuned(x: Floats, y: Floats, fit: Fit, *, straight: bool = False) -> Fit:
    """Each wave fitted again, shape included, given the trend and the other waves."""
    waves = list(fit.waves)
    for i, wave in enumerate(waves):
        others = waves[:i] + waves[i + 1 :]
        # A sine may still move a little, so that its error is not taken for part of this wave.
        turned = [replace(other, phase=other.phase + 0.25)(x) for other in others if other.shape == "sine"]
        known = [x, *([] if fit.curve[0] == "linear" else [fit.trend(x)]), *(other(x) for other in others)]
        carrier = fit.envelope(x) / np.abs(fit.envelope(x)).max() if fit.swelling > 0 and len(waves) == 1 else 1.0
        waves[i] = tune(x, y, [*known, *turned, *(x * column for column in turned)], wave.cycles, carrier)
    again = fit_trend(x, y, waves, straight=straight)
    return again if again.cost < fit.cost + 2 else fit


def _one_more(x: Floats, y: Floats, fit: Fit, brief: bool) -> Fit | None:
    """The fit with the best further wave, however poor."""
    pick, span = thinned(len(y)), float(np.ptp(x))
    at, seen = x[pick], y[pick]
    columns = [x, *([] if brief else [x**2]), *([fit.trend(x)] if fit.waves and fit.curve[0] != "linear" else [])]
    columns += [wave(x) for wave in fit.waves]
    known, design = [column[pick] for column in columns], np.column_stack((np.ones(len(x)), *columns))
    left = y - design @ np.linalg.lstsq(design[pick], seen, rcond=None)[0]
    tries = peaks(x, left, 0.6 if brief else 1.2)
    if tries and not fit.waves and tries[0] * span < 2.5:  # the trend drags a slow wave's peak aside
        tries.append(tries[0] + 0.45 / span)
    found = [tune(at, seen, known, cycles) for cycles in tries]
    if brief and tries and tries[0] * span < 3:  # with a free slope, one edge of a sawtooth would fit any period
        level = [tune(at, seen, [], cycles) for cycles in peaks(x, y - y.mean(), 0.6)[:2]]
        misfits = [float(cost(seen - fit_trend(at, seen, [w], straight=True)(at))) for w in (*level, *found)]
        found = level if min(misfits[: len(level)], default=np.inf) < min(misfits) + 3 else found
    # One or two edges are level shifts, not a cycle.
    found = [w for w in found if w.cycles * span >= (0.6 if brief else 1.4 if w.shape == "sine" else 1.8)]
    trials = [fit_trend(at, seen, (*fit.waves, wave), straight=brief) for wave in found]
    return min(trials, key=lambda trial: trial.cost + float(cost(seen - trial(at), 0.0)), default=None)


def decompose(x: Floats, y: Floats, most: int = 3, *, brief: bool = False) -> Fit:
    """The trend, and the waves that are worth their price. In a `brief` stretch, one cycle about a line will do."""
    at, seen = x[thinned(len(y))], y[thinned(len(y))]
    fits = [fit_trend(at, seen)]
    while len(fits) <= most and len(y) >= 8 * len(fits):
        fit = fits[-1]
        left = float((seen - fit(at)).std())
        if left < (2 * FLOOR if fit.waves else FLOOR / 10) or not (trial := _one_more(x, y, fit, brief)):
            break
        # One of several waves may pay only once the others are found, so a large one is followed up.
        promising = trial.cost < fit.cost + 2 or (seen - trial(at)).std() < 0.85 * left
        for _ in range(min(len(trial.waves), 2) * (promising and not brief)):
            trial = retuned(at, seen, trial)
        sizes = np.abs(trial.weights[2:-1])
        if sizes.min() < max(0.04 * sizes.max(), FLOOR):
            break
        fits.append(trial)
        if not promising:
            break
    best = min(fits, key=lambda one: one.cost)
    if len(fits) == 1:
        return best
    return replace(best, spare=fits[1].waves[0], lead=fits[0].cost - min(one.cost for one in fits[1:]))


def product(x: Floats, y: Floats) -> tuple[float, tuple[Wave, ...]]:
    """The cost and the factors of the best product of two waves."""
    tones, centre, pick = peaks(x, y - y.mean(), 0.3, 3), float(x.mean()), thinned(len(y))
    if not tones:
        return np.inf, ()
    x, y = x[pick], y[pick] - y.mean()

    def sine(cycles: float) -> Wave:
        turn = np.angle(y @ np.exp(-2j * np.pi * cycles * (x - centre)))
        return Wave("sine", cycles, float(turn / (2 * np.pi)), centre)

    # Factors about zero show as their sum and difference tones; one that is not about zero shows the other as it is.
    starts = []
    for one, other in combinations(map(sine, [*tones[:3], 0.2]), 2):
        fast = Wave("sine", (one.cycles + other.cycles) / 2, (one.phase + other.phase) / 2 + 0.25, centre)
        starts.append((fast, replace(fast, cycles=abs(one.cycles - other.cycles) / 2), False))
    starts += [(replace(one, phase=one.phase + 0.25), other, True) for one, other in pairwise(map(sine, tones[:2]))]

    def refined(first: Wave, second: Wave, offset: bool, rounds: int) -> tuple[float, Wave, Wave, bool]:
        for _ in range(rounds):
            first, second = tune(x, y, [x, first(x)][: 1 + offset], second.cycles, first(x) + 2 * offset), first
        design = np.column_stack([np.ones(len(x)), x, first(x) * second(x), first(x), second(x)][: 3 + 2 * offset])
        weights = np.linalg.lstsq(design, y, rcond=None)[0]
        total = float(cost(y - design @ weights, 0.5)) + _price((first, second), len(y)) + 6 * offset
        is_sum = abs(weights[2]) < 0.2 * np.abs(weights[2:]).max()
        return np.inf if is_sum else total, first, second, offset

    rough = sorted((refined(*start, 2) for start in starts), key=lambda trial: trial[0])
    best = min((refined(*trial[1:], 4) for trial in rough[:2]), key=lambda trial: trial[0])
    return best[0], best[1:3]
