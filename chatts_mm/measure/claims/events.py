"""A series' anomalies of every kind, from its fit, from its change points and from the encoder."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from chatts_mm.encoders.taxonomy import direction, lasting
from chatts_mm.measure.changepoints import _piece_costs, block_means
from chatts_mm.measure.claims.chances import Finding, exceeds, grade
from chatts_mm.measure.claims.fitting import FLOOR, cost
from chatts_mm.measure.claims.sample import FINE, Sample, remembered, standing_out
from chatts_mm.measure.claims.stretches import Anomaly, robust_std
from chatts_mm.measure.conditions import runs
from chatts_mm.measure.view import View
from chatts_mm.series import Floats

_NOUNS = {
    "shift": "change of regime",
    "rise": "lasting rise",
    "drop": "lasting drop",
    "burst": "burst of noise",
    "bump": "raised stretch",
    "sag": "lowered stretch",
    "flip": "flipped stretch",
    "speed": "stretch at another speed",
    "cutoff": "flat stretch",
    "scale": "rescaled stretch",
    "wander": "drift of the baseline",
}
_MAX_SPIKES = 2000


def _brief(x: Floats, moved: Floats, bound: float) -> list[Anomaly]:
    found = []
    for sign, kind in ((1, "spike"), (-1, "dip")):
        for first, last in list(zip(*runs(sign * moved > 0.8 * bound), strict=True))[:_MAX_SPIKES]:
            size = float((sign * moved[first : last + 1]).max())
            found.append(Anomaly(x[first], x[last], size, exceeds(size, bound, 8), {kind: 1.0}))
    return found


@remembered
def _spikes(sample: Sample) -> list[Anomaly]:
    if len(sample) < 5:
        return []
    moved, usual = standing_out(sample.left, 5 * FLOOR)
    if sample.fit.waves:  # an edge that is fitted one point off is no spike
        own = standing_out(sample.y, 0)[0]
        sides = np.sign(moved) * np.array([sample.y - np.roll(sample.y, step) for step in (-3, -2, -1, 1, 2, 3)])
        alone = np.minimum(sides[:3].max(0), sides[3:].max(0)) > 0.4 * np.abs(moved)
        moved = moved * (alone & (own * moved > 0.2 * moved**2))
    found = _brief(sample.x, moved, usual * (np.sqrt(2 * np.log(len(sample))) + 1.7 + 20 / len(sample)))
    if sample.block > 1:  # averaging hides single points
        values = sample.subject.values
        for extreme in (np.maximum, np.minimum):
            ends = (extreme.reduceat(values, np.arange(0, len(values), sample.block)) - sample.centre) / sample.scale
            moved, usual = standing_out(ends[:-1], 5 * FLOOR)
            wild = (np.abs(moved) > 10 * usual) & ((moved > 0) == (extreme is np.maximum))
            found = _brief(sample.x, (ends - sample.y)[:-1] * wild, 10 * usual) + found
    return found


@remembered
def pulses(sample: Sample) -> tuple[float, float] | None:
    """The period and height of spikes that come like clockwork, which the fit leaves out."""
    for kind in ("spike", "dip"):
        found = [one for one in _spikes(sample) if one.kind == kind and one.chance > 0.5]
        gaps = np.diff(np.unique([one.start for one in found]))
        if len(gaps) >= 3 and np.mean(np.abs(gaps / np.median(gaps) - 1) < 0.08) >= 0.75 and gaps.sum() > 0.5:
            return float(np.median(gaps)) * sample.span, float(np.median([one.size for one in found])) * sample.scale
    return None


def _segments(y: Floats, price: float) -> list[int]:
    """The bounds of the best split into straight pieces, each with its own noise."""
    counts = np.arange(len(y) + 1)[None] - np.arange(len(y) + 1)[:, None]
    usual = max(robust_std(np.diff(y)) ** 2 / 2, FLOOR**2)
    squares = np.maximum(_piece_costs(y, 2 * usual), 0) + 4 * usual
    costs = np.where(counts >= 6, counts / 2 * np.log(squares / np.maximum(counts + 2, 1) + usual / 10), np.inf)
    best, previous = np.zeros(len(y) + 1), np.zeros(len(y) + 1, int)
    for end in range(1, len(y) + 1):
        totals = best[:end] + costs[:end, end]
        previous[end], best[end] = totals.argmin(), totals.min() + price
    bounds = [len(y)]
    while bounds[-1]:
        bounds.append(int(previous[bounds[-1]]))
    return bounds[::-1]


@remembered
def changes(sample: Sample) -> list[Anomaly]:
    """Changes of level, slope or noise, if straight pieces describe the series better than one trend and AR(1) noise."""
    if len(sample) < 12 or sample.pattern[1] or not sample.varies:
        return []
    keep = ~sample.flat
    y, size = block_means((sample.calm - sample.cycle)[keep], 300)
    x, price = sample.x[keep][::size], 2.2 * np.log(len(y))
    spans = [np.arange(*pair) for pair in pairwise(_segments(y, price))]
    if len(spans) < 2:
        return []
    lines = [np.polyfit(x[at], y[at], 1) for at in spans]
    lefts = [y[at] - np.polyval(line, x[at]) for at, line in zip(spans, lines, strict=True)]
    smooth = y - block_means(sample.fit.trend(sample.x[keep]), 300)[0]
    gain = float(cost(smooth, floor=FLOOR) - sum(cost(left, floor=FLOOR) for left in lefts))
    chance, found = grade((gain - price * (len(spans) - 1)) / 3), []
    if chance < 0.1:
        return []
    for i, at in enumerate(spans[1:]):
        jump, place = float(np.polyval(lines[i + 1] - lines[i], x[at[0]])), x[at[0]]
        quiet, loud = sorted(float(left.std()) for left in lefts[i : i + 2])
        sudden = exceeds(abs(jump), max(1.8 * loud, 10 * FLOOR))
        kinds = {"rise" if jump > 0 else "drop": sudden, "shift": max(0.99 * sudden, 0.8 - sudden)}
        if sudden < 0.5 and loud > 2 * quiet and lefts[i + 1].std() == loud:
            found.append(Anomaly(place, x[at[-1]], float(np.ptp(lefts[i + 1])), chance, {"burst": 0.9}))
        elif sudden < 0.5 and abs(lines[i + 1][0]) > 2 * abs(lines[i][0]):
            found.append(Anomaly(place, place, abs(jump), chance, kinds | {"wander": 0.65}))
        else:
            found.append(Anomaly(place, place, abs(jump), chance, kinds))
    return found


def _paired(found: list[Anomaly]) -> list[Anomaly]:
    """A rise that a like drop undoes is one raised stretch, and the end of a burst is no event of its own."""
    joined: list[Anomaly] = []
    for one in found:
        last = joined[-1] if joined else None
        if last and {last.kind, one.kind} == {"rise", "drop"} and 0.5 < one.size / last.size < 2:
            kinds = {"bump" if last.kind == "rise" else "sag": 0.95, "shift": 0.3}
            joined[-1] = replace(last, end=one.start, size=(one.size + last.size) / 2, kinds=kinds)
        elif not (last and last.kind == "burst" and one.kind == "shift"):
            joined.append(one)
    return joined


def _seen(sample: Sample) -> list[Anomaly]:
    """The encoder's events, where the fit does not already account for them."""
    if not 24 <= len(sample) <= FINE or not sample.varies or sample.pattern[1]:
        return []
    view, found = View(sample.subject, sample.request), []
    if len(view.values) > 2 * FINE:
        return []
    usual = max(robust_std(np.diff(sample.left)) / np.sqrt(2), 3 * FLOOR)
    for event in view.events():
        (first, last), sign, size = view.marks(event), direction(event.kind), event.amplitude / sample.scale
        if np.ptp(sample.left[max(0, first - 3) : last + 4]) < 0.6 * size:
            continue
        brief, held = ("spike", "bump") if sign > 0 else ("dip", "sag")
        kinds = {held: 0.95, brief: 0.4} if "convex" in event.kind else {brief: 0.95, held: 0.4 * (last - first > 5)}
        if stays := lasting(event.kind):
            kinds = {"rise" if stays > 0 else "drop": 0.96, "shift": 0.95, brief: 0.9 * ("spike" in event.kind)}
        chance = exceeds(size, usual * (5 + 6 * max(sample.memory, 0) * (usual > 3 * FLOOR)), 4)
        found.append(Anomaly(sample.x[first], sample.x[last], size, chance, kinds if sign else {"burst": 0.95}))
    return found


@remembered
def _all(sample: Sample) -> list[Anomaly]:
    """Of two accounts of one stretch, the earlier here is kept."""
    found, near = list(sample.pattern[1]), 2.5 / len(sample)
    if sample.flat.any():
        x, size = sample.x[sample.flat], float(np.abs(sample.left[sample.flat]).mean())
        drops = {"sag" if sample.left[sample.flat].mean() < 0 else "bump": 0.6 * exceeds(size, 1)}
        found.insert(0, Anomaly(x[0], x[-1], size, 0.99, {"cutoff": 1.0, **drops}))
    stretches = _paired(changes(sample))
    spikes = [
        one
        for one in _spikes(sample)
        if not any(s.kind == "burst" and s.start <= one.start <= s.end for s in stretches)
    ]
    for source in (stretches, _seen(sample), spikes):
        firm = np.array([(one.start - near, one.end + near) for one in found if one.chance > 0.5]).reshape(-1, 2)
        found += [one for one in source if not ((firm[:, 0] <= one.end) & (one.start <= firm[:, 1])).any()]
    firm = np.array([one.start for one in spikes if one.chance > 0.5])
    if len(firm) >= 6 and np.ptp(firm) > 0.6:  # scattered all over, so no stretch is to blame
        found = [one for one in found if one.kind not in ("spike", "dip", "burst")] + _spikes(sample)
    return sorted(found, key=lambda one: (one.chance < 0.5, -one.size))


def anomalies(sample: Sample) -> list[Anomaly]:
    """Those of the whole series that reach into the sample, the likely and large first."""
    whole = sample.whole
    if whole is sample:
        return _all(whole)
    rows, inside = whole.subject.rows, sample.subject.rows

    def reaches(one: Anomaly) -> bool:
        end = one.start if one.kind in ("rise", "drop") and one.end > 0.97 else one.end
        first, last = rows[whole.index(one.start)], rows[whole.index(end)] + whole.block
        return bool(np.searchsorted(inside, first) < np.searchsorted(inside, last))

    return list(filter(reaches, _all(whole)))


def chance_of(one: Anomaly, kind: str) -> float:
    """That this is an anomaly of the kind, or of any if none is named."""
    related = ("shift", "rise", "drop") if kind == "shift" else (kind,)
    return one.chance * (max(one.kinds.get(name, 0.0) for name in related) if kind else 1.0)


def told(sample: Sample, one: Anomaly) -> str:
    whole = sample.whole
    first, last = whole.index(one.start), whole.index(one.end)
    brief = one.kind in ("spike", "dip", "rise", "drop") or first == last
    when = whole.subject.when(first) if brief else f"from {whole.subject.stamp(first)} to {whole.subject.stamp(last)}"
    sized = one.kind in ("spike", "dip", "rise", "drop", "bump", "sag")
    return f"a {_NOUNS.get(one.kind, one.kind)}{f' of {whole.size(one.size * whole.scale)}' * sized} {when}"


def anomaly(sample: Sample, word: str) -> Finding:
    found, kind = anomalies(sample), word.replace("none", "")
    chance = max([0.01 if kind else 0.03, *(chance_of(one, kind) for one in found)])
    if kind == "spike":  # outliers in no stated direction are claimed as spikes too
        chance = max(chance, 0.45 * anomaly(sample, "dip").chance)
    firm = sorted((one for one in found if one.chance > 0.5), key=lambda one: chance_of(one, kind) < 0.5)
    more = f", one of {len(firm)} anomalies" if len(firm) > 1 else ""
    grounds = f"{sample.name} has {told(sample, firm[0]) + more if firm else 'no clear anomaly'}"
    return Finding(1 - chance if word == "none" else chance, grounds)
