"""A series' anomalies of every kind, from its fit, from its change points and from the encoder."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import scipy

from chatts_mm.encoders.taxonomy import direction, lasting
from chatts_mm.measure.claims.chances import Finding, exceeds
from chatts_mm.measure.claims.fitting import FLOOR, persistence
from chatts_mm.measure.claims.regimes import change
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
_MISSED = {"": 0.03, "flip": 0.02, "speed": 0.015, "wander": 0.012, "scale": 0.012}
"""The chance that is left when none is found, for the kinds that are hardest to find."""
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
    moved, usual = standing_out(sample.left, 0)[0], standing_out(sample.left[~sample.flat], 5 * FLOOR)[1]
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
            exact = _brief(sample.x, (ends - sample.y + sample.left)[:-1] * wild, 10 * usual)
            places = {one.start for one in exact}
            found = exact + [one for one in found if one.start not in places]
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


@remembered
def changes(sample: Sample) -> list[Anomaly]:
    """Changes of level, slope or noise, if straight pieces fit better than one trend does."""
    pieces, gain = sample.regimes
    return [change(before, after, gain) for before, after in pairwise(pieces) if gain > -4]


def _bursts(sample: Sample) -> list[Anomaly]:
    """Stretches that are far more jagged than the rest."""
    steps = np.abs(np.diff(sample.left, prepend=sample.left[0]))
    usual = max(float(np.median(steps[~sample.flat])), 4 * FLOOR)
    loud = scipy.ndimage.median_filter(steps, 9, mode="mirror") > (3.5 + np.log(len(steps)) / 8) * usual
    found = []
    for first, last in zip(*runs(scipy.ndimage.binary_closing(loud, np.ones(7, bool)) | loud), strict=True):
        left = sample.left[first : last + 1]
        turns = np.diff(np.sign(np.diff(left))) != 0
        if len(left) >= 7 and turns.mean() > 0.4 and persistence(left - left.mean()) < 0.4:
            found.append(Anomaly(sample.x[first], sample.x[last], float(np.ptp(left)), 0.99, {"burst": 1.0}))
    return found[:_MAX_SPIKES]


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
    unfitted = sample.y - sample.cycle - sample.fit.trend(sample.x)
    for event in view.events():
        (first, last), sign, size = view.marks(event), direction(event.kind), event.amplitude / sample.scale
        if np.ptp(unfitted[max(0, first - 3) : last + 4]) < 0.6 * size:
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
    spikes, near = _spikes(sample), 2.5 / len(sample)
    firm = np.array([one.start for one in spikes if one.chance > 0.5])
    scattered = len(firm) >= 6 and np.ptp(firm) > 0.6  # so no one stretch is to blame
    bursts = [] if scattered else _bursts(sample)
    found = [*bursts]
    if sample.flat.any():
        x, left = sample.x[sample.flat], sample.left[sample.flat]
        kinds = {"cutoff": 1.0, "sag" if left.mean() < 0 else "bump": 0.6 * exceeds(abs(left.mean()), 1)}
        found.append(Anomaly(x[0], x[-1], float(np.abs(left).mean()), 0.99, kinds))
    found += [one for one in sample.pattern[1] if not any(b.start < one.end and one.start < b.end for b in bursts)]
    for source in (_seen(sample), _paired(changes(sample)), spikes):
        taken = [one for one in found if one.chance > 0.5]
        starts, ends = np.array([(one.start - near, one.end + near) for one in taken]).reshape(-1, 2).T
        found += [one for one in source if not ((starts <= one.end) & (one.start <= ends)).any()]

    if scattered:
        found = [one for one in found if one.kind not in ("spike", "dip", "burst")] + spikes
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
    chance = max([_MISSED.get(kind, 0.01), *(chance_of(one, kind) for one in found)])
    if kind == "speed" and sum(one.kind == "shift" for one in found) > 1:  # turns that no pattern explains
        chance = max(chance, 0.05)
    if kind == "spike":  # outliers in no stated direction are claimed as spikes too
        chance = max(chance, 0.45 * anomaly(sample, "dip").chance)
    firm = sorted((one for one in found if one.chance > 0.5), key=lambda one: chance_of(one, kind) < 0.5)
    more = f", one of {len(firm)} anomalies" if len(firm) > 1 else ""
    grounds = f"{sample.name} has {told(sample, firm[0]) + more if firm else 'no clear anomaly'}"
    return Finding(1 - chance if word == "none" else chance, grounds)
