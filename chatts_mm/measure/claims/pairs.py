"""Claims about how two series are related."""

from typing import NamedTuple

import numpy as np
import scipy

from chatts_mm.errors import InputError
from chatts_mm.measure import derive
from chatts_mm.measure.claims.chances import Finding, every, exceeds, grade, significant, within
from chatts_mm.measure.claims.components import course, cycle, wave
from chatts_mm.measure.claims.events import anomalies, told
from chatts_mm.measure.claims.process import autocorrelation, innovations, lagged, unexplained
from chatts_mm.measure.claims.sample import Sample
from chatts_mm.measure.excerpts import block_means
from chatts_mm.measure.relations import lagged_products, pearson
from chatts_mm.series import Floats

_MAX_POINTS = 32768


class Lag(NamedTuple):
    """By how many steps the second series follows the first, their correlation then, and the chance that it is real."""

    steps: int
    correlation: float
    chance: float


def _r(a: Floats, b: Floats) -> float:
    return float(np.nan_to_num(pearson(a, b)))


def _aligned(first: Sample, second: Sample) -> tuple[Floats, Floats]:
    """Both series at the times that they share, each scaled to within one."""

    def align() -> tuple[Floats, Floats]:
        mine, theirs = first.subject, second.subject
        both = np.isfinite(values := derive.values_at(mine, theirs))
        a, b = mine.values[both], values[both]
        if len(a) < 3 or not np.ptp(a) or not np.ptp(b):
            raise InputError("That needs two series that vary, with at least three shared times.")
        return a / first.peak, b / second.peak

    return first.once(("aligned", second), align)


def correlation(first: Sample, second: Sample) -> float:
    return first.once(("correlation", second), lambda: _r(*_aligned(first, second)))


def _recent(first: Sample, second: Sample) -> list[Floats]:
    ends = [values[-_MAX_POINTS:] for values in _aligned(first, second)]
    if len(ends[0]) < 12:
        raise InputError("That needs two series with at least 12 shared times.")
    return [(values - values.mean()) / (values.std() or 1.0) for values in ends]


def _overlaps(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The correlation of the overlapping parts at each lag of `b` behind `a` from 1 - n to n - 1, and their length."""

    def sums(values: Floats) -> Floats:
        """Over ever more of the first points, then over ever fewer of the last."""
        return np.concatenate((values.cumsum(), values[:0:-1].cumsum()[::-1]))

    count, sb, sbb, sa, saa = map(sums, (np.ones(len(a)), b, b * b, a[::-1], a[::-1] ** 2))
    sab = lagged_products(a, b, len(a) - 1)
    spread = np.maximum((saa - sa**2 / count) * (sbb - sb**2 / count), 1e-9)
    return ((sab - sa * sb / count) / np.sqrt(spread)).clip(-1, 1), count


def _tamed(values: Floats) -> Floats:
    """Otherwise a lag that leaves a huge spike outside the overlap would match best."""
    low, high = np.percentile(values, (2, 98))
    return values.clip(low - (high - low) / 2, high + (high - low) / 2) if high > low else values


def lag(first: Sample, second: Sample) -> Lag:
    """Found on whitened values, since any two drifting series match at many lags."""
    found = first.once(("lag", second), lambda: _best_lag(first, second))
    if abs(found.correlation) >= 0.995 or any(cycle(sample).chance <= 0.9 for sample in (first, second)):
        return found
    alike = within(np.log(cycle(first).period / cycle(second).period) / 0.04, 4)  # unlike cycles match for a while too
    return found._replace(chance=min(found.chance, alike))


def _best_lag(first: Sample, second: Sample) -> Lag:
    a, b = map(_tamed, _recent(first, second))
    memory = (autocorrelation(a) + autocorrelation(b)) / 2
    (levels, count), lags = _overlaps(a[1:], b[1:]), np.arange(2 - len(a), len(a) - 1)
    evidence = np.zeros(len(lags))
    for share in (1.0, 0.6):  # whitening in full would drown a copy in any noise that was added to it
        fresh = [values[1:] - share * memory * values[:-1] for values in (a, b)]
        echoes = [autocorrelation(fresh[0], k) * autocorrelation(fresh[1], k) for k in range(1, min(12, len(a) // 4))]
        free = np.maximum(count / max(1.0, 1 + 2 * sum(echoes)) - 3, 0) * (count >= max(8, 0.3 * len(a)))
        scores = np.arctanh(_overlaps(*fresh)[0].clip(-0.99, 0.99)) * np.sqrt(free)
        evidence = np.where(np.abs(scores) > np.abs(evidence), scores, evidence)
    scores = np.where(evidence > 0, evidence, -0.75 * evidence) + 1.5 * np.sign(evidence) * levels
    best = int(scores.argmax())
    chance = grade(2 * (abs(evidence[best]) - np.sqrt(2 * np.log(len(a))) - 0.6))
    return Lag(int(lags[best]), float(levels[best]), chance)


def _granger(cause: Sample, effect: Sample) -> float:
    """The p-value of the F test, at the best of a few orders or any one longer lag, corrected for those tries."""
    a, b = (values[-4096:] for values in _recent(cause, effect))
    most = min(5, len(a) // 6)
    own, other, target = lagged(b, most), lagged(a, most), b[most:]
    tries = [(own[:, : max(k, 2)], other[:, :k], 3.0) for k in {1, 2, most}]
    if most < (steps := _best_lag(cause, effect).steps) < len(a) // 2:
        tries.append((own, np.r_[np.zeros(steps), a[:-steps]][most:, None], float(len(a))))
    found = []
    for past, added, tried in tries:
        without, having = (float(np.sum(unexplained(target, *c) ** 2)) + 1e-6 for c in ((past,), (past, added)))
        terms, free = added.shape[1], len(target) - past.shape[1] - added.shape[1] - 1
        found.append(tried * float(scipy.stats.f.sf((without - having) / terms / (having / free), terms, free)))
    return min(1.0, *found)


def _together(first: Sample, second: Sample) -> Finding:
    mine, theirs = ([one for one in anomalies(sample) if one.chance > 0.3][:20] for sample in (first, second))
    timed = first.subject.clock.wall is not None and second.subject.clock.wall is not None

    def moment(sample: Sample, x: float) -> float:
        subject, index = sample.whole.subject, sample.whole.index(x)
        wall = subject.clock.wall
        return wall[subject.rows[index]].timestamp() if timed and wall is not None else float(subject.rows[index])

    reach = max(3.0, min(first.whole.span / 40, 30.0 * first.whole.block)) * (first.subject.clock.step if timed else 1)
    scored = [
        (every((a.chance, b.chance, within((moment(first, a.start) - moment(second, b.start)) / reach, 4))), a, b)
        for a in mine
        for b in theirs
    ]
    if not scored:
        return Finding(0.02, f"{(second if mine else first).name} has no clear event")
    chance, a, b = max(scored, key=lambda item: item[0])
    return Finding(chance, f"{first.name} has {told(first, a)}, and {second.name} {told(second, b)}")


def pair(first: Sample, second: Sample, word: str) -> Finding:
    if word == "together":
        return _together(first, second)
    if word in ("causes", "mutual"):
        forth, back = _granger(first, second), _granger(second, first)
        chance = every(map(significant, (forth, back) if word == "mutual" else (forth,)))
        there, here = ("below 0.001" if p < 0.001 else f"of {p:.2g}" for p in (forth, back))
        test = f"the Granger test gives a p-value {there} for {first.name} foretelling {second.name}"
        return Finding(chance, f"{test}, and one {here} for the reverse")
    if word in ("lagged", "leads"):
        steps, r, real = lag(first, second)
        leader, follower = (first, second) if steps >= 0 else (second, first)
        delay = f"{first.steps(abs(steps))} after" if steps else "with no delay after"
        grounds = f"{follower.name} matches best {delay} {leader.name}, with a correlation of {r:.2f}"
        grounds += ", which chance could explain" * (real < 0.5)
        if word == "leads":
            return Finding(real * (0.98 if steps > 0 else 0.02), grounds)
        return Finding(every((real, grade(8 * (abs(r) - 0.5)))) * (0.98 if steps else 0.1), grounds)
    r, (a, b) = correlation(first, second), _aligned(first, second)
    grounds = f"{first.name} and {second.name} have a correlation of {r:.2f}"
    if word in ("correlated", "opposed"):
        bound = float(np.clip(2 / np.sqrt(len(a)), 0.3, 0.9))
        return Finding(grade(10 * ((abs(r) if word == "correlated" else -r) - bound)), grounds)
    # Noise lowers the correlation of a true copy, while two trends correlate with nothing else in common.
    smooth = _r(*(block_means(values, 32)[0] for values in (a, b)))
    match = max(abs(r), abs(smooth) * (abs(r) > 0.5))
    copy = grade(12 * (match - 0.8))
    if len(a) >= 12:
        found = lag(first, second)
        copy = min(copy, max(found.chance * (1 if abs(found.steps) <= 1 else 0.4), grade(60 * (abs(r) - 0.97))))
    if word == "flipped":
        return Finding(copy * (1 if r < 0 else 0.02), grounds)
    ratio = max(float(b.std() / a.std()) * second.peak / first.peak, 1e-300)
    chance = max(copy * (1 if r > 0 else 0.7), 0.3 * same_shape(first, second).chance) * (
        1 - 0.7 * within(np.log(ratio) / 0.07)
    )
    return Finding(chance, f"{grounds}, and the second varies {ratio:.3g} times as much")


def same_shape(first: Sample, second: Sample) -> Finding:
    one, other = cycle(first), cycle(second)
    rises = [np.sign(course(sample).rise) * (course(sample).moves > 0.5) for sample in (first, second)]
    if min(one.chance, other.chance) > 0.5:
        alike = sum(np.sqrt(chance * other.shapes.get(shape, 0.0)) for shape, chance in one.shapes.items()) ** 2
        chance = 0.98 * alike * (1.0, 0.6, 0.2)[int(abs(rises[0] - rises[1]))]
        return Finding(chance, f"{wave(first, '').grounds}; {wave(second, '').grounds}")
    if not (first.varies and second.varies):
        constant = [sample.name for sample in (first, second) if not sample.varies]
        return Finding(0.95 if len(constant) == 2 else 0.02, f"{' and '.join(constant)} did not vary")
    coarse = [block_means(sample.calm, 32)[0] for sample in (first, second)]
    r = _r(*(np.interp(np.linspace(0, len(v) - 1, 32), range(len(v)), v) for v in coarse))
    chance = grade(10 * (r - 0.8)) * (0.4 if abs(one.chance - other.chance) > 0.8 else 1)
    if len(first) == len(second) >= 12 and (found := lag(first, second)).correlation > 0.8:
        chance, r = max(chance, found.chance), max(r, found.correlation)
    return Finding(chance, f"the courses of {first.name} and {second.name} have a correlation of {r:.2f}")


def same_distribution(first: Sample, second: Sample) -> Finding:
    """Level, memory, and the size and shape of the innovations, each allowing for the autocorrelation."""
    peak = max(first.peak, second.peak)
    a, b = (sample.subject.values[-_MAX_POINTS:] / peak for sample in (first, second))
    count = min(len(a), len(b), 500)
    if count < 5:
        raise InputError("That needs two series with at least five values each.")
    memories, fresh = [autocorrelation(v) for v in (a, b)], [innovations(v, 1) for v in (a, b)]
    red = float(np.clip(np.mean(memories) + 4 / count, 0, 0.995))
    sizes = [float(v.std()) + 1e-12 for v in fresh]
    scores = [
        (a.mean() - b.mean()) / (np.sqrt((a.var() + b.var()) / count * (1 + red) / (1 - red)) + 1e-12),
        (memories[0] - memories[1]) / np.sqrt(2 * (1 - red**2) / count + 50 / count**2),
        np.log(sizes[0] / sizes[1]) * np.sqrt(count),
    ]
    shape = scipy.stats.ks_2samp(
        *(v[-count:] / size for v, size in zip(fresh, sizes, strict=True)), method="asymp"
    ).pvalue
    p = min(float(scipy.stats.chi2.sf(np.sum(np.square(scores)), 3)), float(shape))
    facts = [
        f"{s.name} has a mean of {s.level(v.mean() * peak)}, a standard deviation of {s.size(v.std() * peak)}"
        f" and a lag-1 autocorrelation of {memory:.2f}"
        for s, v, memory in zip((first, second), (a, b), memories, strict=True)
    ]
    return Finding(exceeds(p, 0.002, 0.7), "; ".join(facts))
