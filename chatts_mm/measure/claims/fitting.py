"""Fitting a trend and up to three waves to standardised values `y`, at positions `x` that run from 0 to 1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.fft import next_fast_len

from chatts_mm.measure.claims.chances import likeliest, shares
from chatts_mm.series import Floats

FLOOR = 0.01
"""A misfit of this many standard deviations is as good as none."""
_MAX_FITTED = 512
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
_GRID = np.stack(np.meshgrid(*[np.linspace(-1, 1, 7)] * 2)).reshape(2, 1, -1)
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


def thinned(length: int, most: int = _MAX_FITTED) -> slice | np.ndarray:
    """Picks at most so many points, unevenly, so that no cycle is aliased."""
    if length <= most:
        return slice(None)
    return ((np.arange(most) + np.random.default_rng(0).random(most)) * length / most).astype(int)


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
    if waves and abs(trials[-1][1][-1]) < 0.15 * abs(trials[-1][1][2]):
        swelling = min(swelling, -3.0)
    costs, weights, left = trials[swelling > 0]
    best = {form: float(costs[[option[0] == form for option in options]].min()) for form, _ in dict(options).items()}
    total = float(cost(left)) + prices[costs.argmin()] + price * (2.4 * len(waves) + (swelling > 0))
    return Fit(options[costs.argmin()], tuple(waves), weights, shares(best), swelling, total)


def tune(x: Floats, y: Floats, known: Sequence[Floats], cycles: float, carrier: Floats | float = 1.0) -> Wave:
    """The wave of about so many cycles that, times the carrier, best explains what the known columns leave."""
    centre, basis = float(x.mean()), np.linalg.qr(np.column_stack((np.ones(len(x)), *known)))[0]
    at, left = x - centre, y - basis @ (basis.T @ y)
    pair = np.column_stack([carrier * turn(2 * np.pi * cycles * at) for turn in (np.sin, np.cos)])
    sine, cosine = np.linalg.lstsq(pair - basis @ (basis.T @ pair), left, rcond=None)[0]
    best = np.tile([[cycles], [np.arctan2(cosine, sine) / (2 * np.pi)]], len(_SHAPES))
    reach, each = np.array([0.3 / np.ptp(x), 0.1])[:, None, None], np.arange(len(_SHAPES))
    basis, gain = basis.astype(np.float32), np.asarray(carrier, np.float32)
    for zoom in 0.38 ** np.arange(5):
        trials = best[..., None] + zoom * reach * _GRID
        turns = trials[0, ..., None] * at + trials[1, ..., None]
        turns = (turns - np.floor(turns)).astype(np.float32)
        curves = np.stack([shape(u) for shape, u in zip(_SHAPES.values(), turns, strict=True)]) * gain
        norms = np.einsum("sgn,sgn->sg", curves, curves) - ((curves @ basis) ** 2).sum(-1, dtype=np.float64)
        norms, products = np.maximum(norms, 1e-3 * len(x)), curves @ left.astype(np.float32)
        chosen = (products / np.sqrt(norms)).argmax(1)
        best = trials[:, each, chosen]
    curves = curves[each, chosen]
    costs = cost(left - (products / norms)[each, chosen, None] * (curves - curves @ basis @ basis.T), 0.5) + _RARITY
    names, top = list(_SHAPES), int(costs.argmin())
    by_shape = {names[i].split()[0]: float(costs[i]) for i in np.argsort(-costs)}
    return Wave(names[top], abs(float(best[0, top])), float(best[1, top]), centre, shares(by_shape))


def peaks(x: Floats, left: Floats, fewest: float) -> list[float]:
    """The cycles of the spectrum's two tallest peaks, and of the one that stands out most from AR(1) noise."""
    step = max(float(np.median(np.diff(x))), np.ptp(x) / (8 * len(x)))
    even = np.bincount(np.rint((x - x[0]) / step).astype(int), left)
    size = next_fast_len(8 * len(even))
    power, turns = np.abs(np.fft.rfft(even, size)) ** 2, np.fft.rfftfreq(size)
    tops = np.flatnonzero((power > np.r_[np.inf, power[:-1]]) & (power >= np.r_[power[1:], 0]))
    tops = tops[turns[tops] * len(even) >= fewest]
    whitened = power[tops] * np.abs(1 - persistence(left) * np.exp(2j * np.pi * turns[tops])) ** 2
    tallest = tops[np.argsort(-power[tops])[:2]]
    found = [*tallest[power[tallest] > 0.4 * power[tallest[:1]]], *tops[np.argsort(-whitened)[:1]]]
    return [float(turns[top] / step) for top in dict.fromkeys(found)]


def retuned(x: Floats, y: Floats, fit: Fit, *, straight: bool = False) -> Fit:
    """Each wave fitted again, shape included, given the trend and the other waves."""
    waves = list(fit.waves)
    for i, wave in enumerate(waves):
        others = waves[:i] + waves[i + 1 :]
        # A sine may still move a little, so that its error is not taken for part of this wave.
        turned = [replace(other, phase=other.phase + 0.25)(x) for other in others if other.shape == "sine"]
        known = [x, *([] if fit.curve[0] == "linear" else [fit.trend(x)]), *(other(x) for other in others)]
        carrier = fit.envelope(x) / np.abs(fit.envelope(x)).max() if fit.swelling > 0 and not i else 1.0
        waves[i] = tune(x, y, [*known, *turned, *(x * column for column in turned)], wave.cycles, carrier)
    again = fit_trend(x, y, waves, straight=straight)
    return again if again.cost < fit.cost + 2 else fit


def decompose(x: Floats, y: Floats, most: int = 3, *, brief: bool = False) -> Fit:
    """The trend, and each wave that is worth its price. In a `brief` stretch, one cycle about a line will do."""
    pick = thinned(len(y))
    at, seen, span = x[pick], y[pick], float(np.ptp(x))
    fit = bare = fit_trend(at, seen)
    spare, lead = None, bare.lead
    while len(fit.waves) < most and len(y) >= 8 * (len(fit.waves) + 1):
        left = y - (fit(x) if fit.waves else np.polyval(np.polyfit(at, seen, 1 if brief else 2), x))
        if left.std() < 2 * FLOOR if fit.waves else (y - fit(x)).std() < FLOOR / 10:
            break
        known = [at, *([] if brief else [at**2]), *(wave(at) for wave in fit.waves)]
        found = [tune(at, seen, known, cycles) for cycles in peaks(x, left, 0.6 if brief else 1.2)]
        # One or two edges are level shifts, not a cycle.
        found = [w for w in found if w.cycles * span >= (0.6 if brief else 1.4 if w.shape == "sine" else 1.8)]
        if not found:
            break
        trial = min((fit_trend(at, seen, (*fit.waves, w), straight=brief) for w in found), key=lambda one: one.cost)
        if trial.cost < fit.cost + 4 and (fit.waves or not brief):
            for _ in trial.waves[:2]:
                trial = retuned(at, seen, trial, straight=brief)
        sizes = np.abs(trial.weights[2:-1])
        if not fit.waves:
            spare, lead = trial.waves[0], bare.cost - trial.cost
        if trial.cost >= fit.cost or sizes.min() < max(0.04 * sizes.max(), FLOOR):
            lead = lead if fit.waves else min(lead, -1.0)
            break
        fit = trial
    return replace(fit, spare=spare, lead=lead)


def product(x: Floats, y: Floats, fit: Fit) -> tuple[float, tuple[Wave, ...]]:
    """The cost and the factors of a product of two waves, whose sum and difference tones are the two largest fitted."""
    pick = thinned(len(y))
    x, y = x[pick], y[pick]
    one, other = (fit.waves[i] for i in np.argsort(-np.abs(fit.weights[2:-1]))[:2])
    fast = Wave("sine", (one.cycles + other.cycles) / 2, (one.phase + other.phase) / 2, one.centre)
    slow = replace(fast, cycles=abs(one.cycles - other.cycles) / 2)
    trials = []
    # If neither factor is centred on zero, the factors themselves are the largest.
    for first, second, offset in ((fast, slow, False), (one, other, True)):
        for _ in range(4):
            carrier = first(x) + (2.0 if offset else 0.0)
            first, second = tune(x, y, [x, *([first(x)] if offset else [])], second.cycles, carrier), first
        design = np.column_stack((np.ones(len(x)), x, first(x) * second(x), *([first(x), second(x)] if offset else [])))
        left = y - design @ np.linalg.lstsq(design, y, rcond=None)[0]
        trials.append((float(cost(left)) + np.log(len(y)) * (4.3 + 1.5 * offset), (first, second)))
    return min(trials, key=lambda trial: trial[0])


def shape_of(wave: Wave) -> str:
    return likeliest(wave.shapes)
