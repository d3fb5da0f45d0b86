"""Claims about a series' trend and cycle, and about how its components combine."""

from typing import NamedTuple

import numpy as np
import scipy

from chatts_mm.measure.claims.chances import Finding, every, exceeds, grade, likeliest, shares
from chatts_mm.measure.claims.events import pulses
from chatts_mm.measure.claims.fitting import FLOOR, Fit, Wave, cost, decompose, fit_trend, persistence, product
from chatts_mm.measure.claims.sample import Sample, remembered
from chatts_mm.measure.excerpts import thinned
from chatts_mm.series import Floats

_FORMS = {"log": "logarithmic", "decay": "an exponential approach to a level"}


class Course(NamedTuple):
    """The rise of a line over the whole sample in its units, the chance that it is real, and that of any trend."""

    rise: float
    moves: float
    trends: float


class Cycle(NamedTuple):
    """The largest wave, even if it is probably not there. `period` is in steps, `amplitude` half of peak to peak."""

    chance: float
    period: float
    amplitude: float
    shapes: dict[str, float]


def _clear(curve: Floats, left: Floats, beside: float) -> float:
    """Whether a fitted curve stands out from the noise about it, and is not trifling `beside` a cycle."""
    red = float(np.clip(persistence(left), 0, 0.8)) if len(left) > 8 else 0.0
    count = min(max(len(left) - 2, 0.5) * (1 - red) / (1 + red), 300)
    return exceeds(curve.std() * np.sqrt(count), (2.8 + 6 / len(left)) * max(left.std(), 0.4 * beside, FLOOR), 4)


@remembered
def _underlying(sample: Sample) -> tuple[Floats, Floats]:
    """The positions and values that show the trend: no cycle, no spikes and no passing anomaly."""
    lasting = any(one.kind in ("shift", "rise", "drop", "wander") for one in sample.pattern[1])
    keep, cycle = (~sample.flat, sample.plain.cycle(sample.x)) if lasting else (sample.regular, sample.cycle)
    return sample.x[keep], (sample.calm - cycle)[keep]


@remembered
def course(sample: Sample) -> Course:
    x, y = _underlying(sample)
    if not sample.varies:
        return Course(0.0, 0.001, 0.001)
    weights, curve, beside = np.polyfit(x, y, 1), sample.fit.trend(x), float(sample.cycle.std())
    line = np.asarray(np.polyval(weights, x), np.float64)
    moves = _clear(line, min(y - curve, y - line, key=np.std), beside)
    bends = _clear(0.6 * curve, y - curve, beside)
    if source := sample.differenced:  # noise in the steps hides a drift in them that the levels show plainly
        bends = max(bends, every((course(source).trends, 1 - source.fit.forms["linear"], grade(4 - 8 * source.memory))))
    return Course(float(weights[0]) * sample.scale, moves, max(moves, bends))


def trend(sample: Sample, word: str) -> Finding:
    (rise, moves, trends), fit, (x, y) = course(sample), sample.fit, _underlying(sample)
    forms = dict.fromkeys(("exponential", "log", "quadratic", "decay"), 0.001) | fit.forms
    # Flattening is "log" in the claim language, but a decay is called exponential too.
    forms["log"] += forms["decay"]
    forms["exponential"] += forms["decay"] * (1.0 if rise < 0 else 0.3)
    swelling = 0.45 if fit.swelling > 0 else 0.0
    grows = bool(swelling and abs(fit.envelope(x)[-1]) > abs(fit.envelope(x)[0]))
    chances = {
        "": trends,
        "none": 1 - max(trends, 1.3 * swelling),
        "up": max(moves if rise > 0 else 0.02 * (1 - moves), swelling * grows),
        "down": max(moves if rise < 0 else 0.02 * (1 - moves), swelling * (not grows)),
        **{form: chance * max(trends, swelling) for form, chance in forms.items()},
    }
    line = f"a fitted line {'rises' if rise > 0 else 'falls'} by {sample.size(abs(rise))}"
    if trends < 0.5:
        noise = f"{line}, against a standard deviation of {sample.size(sample.y.std() * sample.scale)}"
        return Finding(
            chances[word], f"{sample.name} has no clear trend: {noise if sample.varies else 'it is constant'}"
        )
    form, straight = fit.curve[0], np.polyval(np.polyfit(x, y, 1), x)
    share, linear = (max(0.0, 1 - (y - curve).var() / max(y.var(), 1e-12)) for curve in (fit.trend(x), straight))
    of = "the variance" + " left by the cycle" * bool(fit.waves)
    if form == "linear" or share <= linear:
        return Finding(chances[word], f"{sample.name}'s trend is linear: {line} and explains {linear:.0%} of {of}")
    way = ("rising and " if rise > 0 else "falling and ") if moves > 0.5 else ""
    detail = f"it explains {share:.0%} of {of}, against {linear:.0%} for a line"
    return Finding(chances[word], f"{sample.name}'s trend is {way}{_FORMS.get(form, form)}: {detail}")


def _largest(sample: Sample, fit: Fit) -> Cycle:
    chance, pick = grade(fit.lead / 3), thinned(len(sample))
    if not fit.waves and fit.spare:
        fit = fit_trend(sample.x[pick], sample.calm[pick], [fit.spare], straight=True)
    if not fit.waves:
        return Cycle(0.002, sample.span, 0.0, {})
    sizes = np.abs([np.abs(fit.envelope(sample.x)).mean(), *fit.weights[3:-1]])
    main, size = fit.waves[int(sizes.argmax())], float(sizes.max())
    ratios = np.array([wave.cycles / main.cycles for wave in fit.waves])
    if len(ratios) > 1 and fit.swelling <= 0 and np.abs(ratios - np.rint(ratios)).max() * main.cycles < 0.2:
        size = float(np.ptp(fit.cycle(sample.x))) / 2  # the others are its harmonics
    return Cycle(chance, sample.span / main.cycles, size * sample.scale, main.shapes)


@remembered
def cycle(sample: Sample) -> Cycle:
    found = [_largest(one, one.fit) for one in dict.fromkeys((sample, sample.fine))]
    if train := pulses(sample):
        found.append(Cycle(0.95, train[0], train[1] / 2, {"square": 0.4}))
    return max(found, key=lambda one: (one.chance > 0.5, one.amplitude))


@remembered
def pieces(sample: Sample) -> list[Cycle]:
    """The cycle in each half or third, whichever fits better; or as the one fit has it, if that is as good."""
    x, y, fit = sample.x, sample.calm, sample.plain
    if sample.block > 1 and cycle(sample) == cycle(sample.fine):
        return [cycle(sample.part(i, 3)) for i in range(3)]
    splits = [np.array_split(np.arange(len(y)), parts) for parts in (2, 3) if len(y) >= 12 * parts]
    trials = [[decompose(x[at], y[at], 1, brief=True) for at in split] for split in splits]

    def misfit(split: list[np.ndarray], fits: list[Fit]) -> float:
        left = np.concatenate([y[at] - one(x[at]) for at, one in zip(split, fits, strict=True)])
        bare = sum(not one.waves for one in fits)
        return float(np.log(np.abs(left).mean() + FLOOR)) + 0.1 * len(fits) + 0.5 * bare

    best = min(zip(splits, trials, strict=True), key=lambda pair: misfit(*pair), default=None)
    if best and misfit(*best) < misfit([np.arange(len(y))], [fit]):
        return [_largest(sample, one) for one in best[1]]
    whole = _largest(sample, fit)
    ends = np.abs(fit.envelope(x[[len(x) // 6, -1 - len(x) // 6]])) if fit.swelling > 0 else np.ones(2)
    return [whole._replace(amplitude=whole.amplitude * float(end / ends.mean())) for end in ends]


@remembered
def _product(sample: Sample) -> tuple[float, tuple[Wave, ...]]:
    """By how many nats a product of two waves beats the sum that was fitted, and its factors."""
    x, y, fit = sample.x[~sample.flat], sample.y[~sample.flat], sample.plain
    if len(y) < 24 or not (fit.waves or fit.spare):
        return -99.0, ()
    total, waves = product(x, y)
    left, calm = ((values - fit(x))[thinned(len(y))] for values in (y, sample.calm[~sample.flat]))
    return fit.cost + float(cost(left, 0.5) - cost(calm)) - total, waves


def _mirrored(sample: Sample) -> float:
    """Whether jumps of all sizes land on the value's negative, as they do at the edges of one factor of a product."""
    steps, middles = np.abs(np.diff(sample.y)), (sample.y[1:] + sample.y[:-1]) / 2
    jumps = steps > 3 * scipy.ndimage.median_filter(steps, 5, mode="mirror") + 0.4
    if jumps.sum() < 3:
        return 0.01
    astray = np.abs(middles[jumps] - np.median(middles[jumps])).mean() / steps[jumps].mean()
    return every((exceeds(0.1, astray), exceeds(steps[jumps].std(), 0.15 * steps[jumps].mean())))


def _combined(sample: Sample, words: list[str]) -> Finding:
    """Several shapes, which are added, multiplied or follow one another."""
    (lead, factors), fit = _product(sample), sample.plain
    order = np.argsort(-np.abs(fit.weights[2:-1]))
    found = [(w.shapes, sample.span / w.cycles) for w in (factors if lead > 0 else [fit.waves[i] for i in order])]
    unsettled = lead <= 0 and (len(found) < 2 or sample.pattern[1])
    if unsettled and len({likeliest(one.shapes) for one in pieces(sample) if one.chance > 0.9}) > 1:
        found = [(one.shapes, one.period) for one in pieces(sample)]
    if not found:
        return Finding(0.01, wave(sample, "").grounds)
    chances, unused = [], list(enumerate(shapes for shapes, _ in found))
    for word in words:
        scores = [shapes.get(word, 0.0) * (0.7 if rank >= len(words) else 1) for rank, shapes in unused]
        chances.append(max([*scores, 0.01]))
        if chances[-1] > 0.2:
            del unused[int(np.argmax(scores))]
    listed = " and ".join(f"a {likeliest(shapes)} wave of {sample.steps(period)}" for shapes, period in found if shapes)
    return Finding(every(chances), f"{sample.name} is best fitted by {listed}")


def wave(sample: Sample, word: str) -> Finding:
    if " " in word:
        return _combined(sample, word.split())
    one = cycle(sample)
    chance = {"": one.chance, "none": 1 - one.chance}.get(word, one.chance * one.shapes.get(word, 0.001))
    if one.chance < 0.5:
        return Finding(chance, f"{sample.name} has no clear cycle")
    sizes = f"a period of {sample.steps(one.period)} and an amplitude of {sample.size(one.amplitude)}"
    return Finding(chance, f"{sample.name}'s cycle is closest to a {likeliest(one.shapes)} wave, with {sizes}")


def mixing(sample: Sample, word: str) -> Finding:
    fit, lead = sample.plain, _product(sample)[0] - 3
    left = sample.calm - fit(sample.x)
    # A poor fit of several waves swells by chance.
    sound = max(exceeds(0.3, left.std()), grade(8 * (0.4 - float(persistence(left)))))
    swells, folded = every((grade(fit.swelling / 3), sound)), max(grade(lead / 4), _mirrored(sample))
    if len(fit.waves) > 1 and np.sort(np.abs(fit.weights[2:-1]))[-2] > 0.4 * np.abs(fit.weights[2:-1]).max():
        swells *= 0.45  # as two waves of like size beat
    if folded > max(swells, 0.5) or (len(fit.waves) > 1 and swells < 0.5):
        summed = f"a sum of waves explains {max(0.0, 1 - left.var()):.0%} of {sample.name}'s variance"
        grounds = f"{summed}, and a product of two fits {'better' if lead > 0 else 'worse'}"
        if folded > 0.5 > lead:
            grounds = f"{sample.name} changes sign at each jump, whatever its size, as a product of waves does"
    elif fit.waves:
        first, last = (sample.size(abs(size) * sample.scale) for size in fit.envelope(np.array([0.0, 1.0])))
        change = f"goes from {first} to {last}" if fit.swelling > 0 else f"stays near {first} whatever the level"
        grounds = f"the amplitude of {sample.name}'s cycle {change}"
    else:
        grounds = f"{sample.name} has no clear cycle to combine with its trend"
    chance = max(swells, folded)
    return Finding(chance if word == "multiplicative" else (1 - chance) * (1 if fit.waves else 0.6), grounds)


def dominant(sample: Sample, word: str) -> Finding:
    drift = sample.y - sample.left - sample.cycle
    parts = {"trend": drift.var(), "wave": sample.cycle.var(), "noise": sample.left[sample.regular].var()}
    total = sum(parts.values()) or 1.0
    chances = shares({name: -4 * np.log(part / total + 1e-6) for name, part in parts.items()})
    trend, cycle, noise = (f"{part / total:.0%}" for part in parts.values())
    return Finding(chances[word], f"{sample.name}'s variance is {trend} trend, {cycle} cycle and {noise} noise")
