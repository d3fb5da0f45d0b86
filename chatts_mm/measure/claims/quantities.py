"""Claims about a quantity: its value, its course over time, and how it compares with another's."""

import re
from dataclasses import dataclass, replace

import numpy as np
import scipy

from chatts_mm import wording
from chatts_mm.errors import InputError
from chatts_mm.measure.amounts import parse_duration, parse_number, resolve_amount, unit_of
from chatts_mm.measure.claims import pairs
from chatts_mm.measure.claims.chances import Finding, every, grade, within
from chatts_mm.measure.claims.components import Cycle, course, cycle, pieces
from chatts_mm.measure.claims.events import anomalies, chance_of, changes, told
from chatts_mm.measure.claims.process import autocorrelation, sigma
from chatts_mm.measure.claims.sample import Sample
from chatts_mm.measure.periods.resolve import resolve_period

LEVELS = ("mean", "max", "min", "start", "end")
OF_TWO = ("correlation", "lag")
_CYCLIC = ("period", "amplitude", "swing", "cycles")
_COUNTS = ("events", "spikes", "dips", "shifts", "regimes")
_RATIOS = {
    **dict.fromkeys(("period", "cycles"), 0.1),
    **dict.fromkeys(("amplitude", "swing"), 0.15),
    **dict.fromkeys(("std", "range", "change", "slope", "event", "spike", "dip", "shift", "duration"), 0.22),
    "sigma": 0.3,
    "variance": 0.44,
}
"""The quantities that compare on a ratio scale, each with the log of the ratio within which two are the same."""
_NOUNS = {
    "max": "maximum",
    "min": "minimum",
    "std": "standard deviation",
    "start": "first value",
    "end": "last value",
    "change": "change from first to last",
    "swing": "swing from peak to peak",
    "cycles": "number of cycles",
    "sigma": "noise level",
}


@dataclass(frozen=True)
class Figure:
    """`slack` is the least difference that matters, and `real` the chance that there is such a thing to measure."""

    value: float
    shown: str
    slack: float
    real: float = 1.0
    sentence: str = ""


def _plain(value: float, slack: float) -> Figure:
    return Figure(value, wording.number(round(value, 2)), slack)


def _of_cycle(sample: Sample, name: str, one: Cycle) -> Figure:
    if name in ("period", "cycles"):
        count = (sample.span + 1) / one.period
        figure = Figure(one.period, sample.steps(one.period), 0.1) if name == "period" else _plain(count, 0.1)
    else:
        size = one.amplitude * (2 if name == "swing" else 1)
        figure = Figure(size, sample.size(size), 0.01 * sample.scale)
    return replace(
        figure, real=max(one.chance, 0.05), sentence=f"{sample.name} has no clear cycle" * (one.chance < 0.5)
    )


def _of_events(sample: Sample, name: str) -> Figure:
    whole, kind = sample.whole, next((kind for kind in ("spike", "dip", "shift") if name.startswith(kind)), "")
    found = [one for one in anomalies(sample) if chance_of(one, kind) > 0.5]
    if name == "regimes":
        breaks = [1 + (one.start > 0.05 and one.end < 0.95) for one in sample.pattern[1]]
        count = 1 + sum(breaks) + sum(one.chance > 0.5 for one in changes(sample)) + 2 * int(sample.flat.any())
        return replace(_plain(count, 0.5), sentence=f"{sample.name} has {wording.counted(count, 'regime')}")
    if name in _COUNTS:
        return replace(_plain(len(found), 0.5), sentence=f"{sample.name} has {wording.counted(len(found), name[:-1])}")
    missing = f"{sample.name} has no clear {kind or 'event'}"
    if not found:
        return Figure(0.0, "none", 0.1 * whole.scale, 0.3 if name in ("duration", "position") else 1.0, missing)
    one = found[0]
    sentence = f"{sample.name}'s largest {kind or 'event'} is {told(sample, one)}"
    if name == "position":
        row = int(whole.subject.rows[whole.index(one.start)])
        return Figure(row, str(row), max(3.0, whole.span / 25), sentence=sentence)
    if name == "duration":
        steps = (one.end - one.start) * whole.span + 1
        return Figure(steps, sample.steps(steps), 1.0, sentence=f"{sentence}, lasting {sample.steps(steps)}")
    return Figure(one.size * whole.scale, whole.size(one.size * whole.scale), 0.01 * whole.scale, sentence=sentence)


def _of_two(first: Sample, second: Sample, name: str) -> Figure:
    if name == "correlation":
        figure = _plain(pairs.correlation(first, second), 0.2)
        return replace(figure, sentence=pairs.pair(first, second, "correlated").grounds)
    steps, _, real = pairs.lag(first, second)
    return Figure(abs(steps), first.steps(abs(steps)), 1.0, max(real, 0.3), pairs.pair(first, second, "leads").grounds)


def _of_values(sample: Sample, name: str, at: int) -> Figure:
    values, peak = sample.subject.values, sample.peak
    spread = sample.once("std", lambda: float((values / peak).std(ddof=min(1, len(values) - 1))) * peak)
    if name in LEVELS:
        ends = {"start": values[0], "end": values[-1], "max": values.max(), "min": values.min()}
        level = float(ends[name]) if name in ends else float(np.mean(values / peak)) * peak
        return Figure(level, sample.level(level), 0.25 * spread)
    if name == "autocorrelation":
        if not 0 < at < len(sample.fine) - 1:
            raise InputError(f"{sample.name} has too few values for an autocorrelation at lag {at}.")
        figure = _plain(autocorrelation(sample.fine.y, at), max(0.15, 2.3 / np.sqrt(len(sample))))
        return replace(figure, sentence=f"{sample.name}'s autocorrelation at lag {at} is {figure.shown}")
    if name == "skew":
        skew = float(scipy.stats.skew(values[:: 1 + len(values) // 10**6] / peak)) if sample.varies else 0.0
        return _plain(float(np.nan_to_num(skew)), max(0.3, 5 / np.sqrt(len(sample))))
    if name == "variance":
        if not np.isfinite(spread * spread):
            raise InputError(f"{sample.name}'s variance is too large a number. Ask for its standard deviation.")
        return Figure(spread * spread, wording.number(float(f"{spread * spread:.3g}")), 1e-4 * spread * spread)
    if name == "slope":
        slope, clock = course(sample).rise / sample.span, sample.subject.clock
        shown = f"{sample.size(slope)} per {'step' if clock.wall is None else sample.steps(1).removeprefix('1 ')}"
        sentence = f"{sample.name}'s slope is {shown}, or {sample.size(course(sample).rise)} over all"
        return Figure(slope, shown, 0.05 * spread / sample.span, sentence=sentence)
    sizes = {"std": spread, "range": sample.subject.spread, "change": float(values[-1] - values[0])}
    size = sizes[name] if name in sizes else sigma(sample)
    sentence = f"{sample.name}'s noise has a standard deviation of {sample.size(size)}" * (name == "sigma")
    return Figure(size, sample.size(size), (0.1 if name == "change" else 0.01) * spread, sentence=sentence)


def measure(sample: Sample, name: str, other: Sample | None = None, at: int = 1) -> Figure:
    if name in OF_TWO:
        if other is None:
            raise InputError(f"A {name} needs two series.")
        figure = _of_two(sample, other, name)
    elif name in _CYCLIC:
        figure = _of_cycle(sample, name, cycle(sample))
    elif name in (*_COUNTS, "event", "spike", "dip", "shift", "duration", "position"):
        figure = _of_events(sample, name)
    else:
        figure = _of_values(sample, name, at)
    return replace(figure, sentence=figure.sentence or f"{sample.name}'s {_NOUNS.get(name, name)} is {figure.shown}")


def _apart(name: str, value: float, other: float, slack: float) -> float:
    """How far the value is above the other, in tolerances."""
    slack = max(slack, 1e-12 * max(abs(value), abs(other)), 1e-300)
    if name in _RATIOS:  # the log of the ratio, but finite at zero and across it
        return float(np.arcsinh(value / slack) - np.arcsinh(other / slack)) / _RATIOS[name]
    return (value - other) / slack


def _steps(sample: Sample, words: str) -> float:
    try:
        length = parse_duration(words)
    except InputError:
        return parse_number(words)
    if isinstance(length, int):
        return length
    clock = sample.subject.clock
    return parse_number(words) if clock.wall is None else length.total_seconds() / clock.step


def _amount(sample: Sample, name: str, words: str) -> float:
    """What the words come to in the quantity's own unit."""
    subject = sample.subject
    if name in ("period", "lag", "duration"):
        return _steps(sample, words)
    if name == "position" and subject.clock.wall is not None and not words.isdigit():
        return float(np.argmax(resolve_period(words, subject.source).mask))
    if name == "slope" and (rate := re.fullmatch(r"(.*\d.*?)(?: per | an? | each | every |/)([\w ]+)", words)):
        return _amount(sample, "change", rate[1]) / (_steps(sample, rate[2]) if subject.clock.wall is not None else 1)
    if name in LEVELS:
        return resolve_amount(words, subject.unit, subject.values)
    number, unit = parse_number(words), unit_of(words)
    if unit == "%" and subject.unit != "%":
        base = subject.values[0] if name == "change" else sample.centre if name in _RATIOS else 1.0
        return number / 100 * abs(float(base))
    if unit and subject.unit and name in _RATIOS:  # a difference, so a unit's offset drops out
        given, zero = (resolve_amount(text, subject.unit, subject.values) for text in (words, f"0 {unit}"))
        return given - zero
    return number


def bound(sample: Sample, name: str, figure: Figure, key: str, words: str, times: Figure | None) -> Finding:
    """`about`, `above`, `below`, `least` or `most`."""
    if times:
        target = parse_number(words) / (100 if unit_of(words) == "%" else 1) * abs(times.value)
    else:
        target = _amount(sample, name, words)
    slack = max(0.4 * figure.slack, 0.05 * abs(target)) if name in LEVELS else figure.slack
    distance = _apart(name, figure.value, target, max(slack, 0.15 * target) if name == "lag" else slack)
    if key != "about":
        sign, inclusive = (1 if key in ("above", "least") else -1), (1 if key in ("least", "most") else -1)
        tie = np.isclose(figure.value, target, rtol=1e-9, atol=0)
        chance = grade(3 * inclusive if tie else 10 * sign * distance)
    elif name == "slope":
        # A coefficient with no unit of time may be meant over the whole series: enough to rank rivals, not to agree.
        overall = 0.45 * within(_apart(name, figure.value * sample.span, target, figure.slack * sample.span))
        chance = max(within(distance), overall) if target else 1 - course(sample).moves
    else:
        chance = within(distance * (2 if name in ("autocorrelation", "correlation", "sigma") else 1))
    return Finding(chance * figure.real, figure.sentence + (f"; {times.sentence}" if times else ""))


def signed(sample: Sample, name: str, figure: Figure, word: str) -> Finding:
    """`is positive`, `negative` or `zero`."""
    distance = figure.value / max(figure.slack, 1e-300)
    nonzero = course(sample).moves if name == "slope" else 1 - within(distance, 4)
    if word == "zero":
        return Finding(1 - nonzero, figure.sentence)
    sure = nonzero if name in ("slope", "autocorrelation", "correlation", "skew") else grade(3 * abs(distance))
    agrees = distance > 0 if word == "positive" else distance < 0
    return Finding(sure if agrees else 0.05 * (1 - sure), figure.sentence)


def compared(name: str, mine: Figure, theirs: Figure, word: str) -> Finding:
    """`is higher`, `lower` or `same`."""
    a, b = (abs(one.value) if name == "slope" and word != "same" else one.value for one in (mine, theirs))
    distance = _apart(name, a, b, max(mine.slack, theirs.slack))
    chance = within(distance, 4) if word == "same" else grade((distance if word == "higher" else -distance) - 1e-6)
    return Finding(chance, f"{mine.sentence}; {theirs.sentence}")


def goes(sample: Sample, name: str, word: str, other: Sample | None = None, at: int = 1) -> Finding:
    """`goes up`, `down`, `steady` or `changing`, from the quantity in each half or third."""
    if len(sample) < (6 if name not in LEVELS else 2):
        raise InputError(f"{sample.name} has too few values to tell how its {_NOUNS.get(name, name)} changes.")
    if name in _CYCLIC:
        figures = [_of_cycle(sample, name, one) for one in pieces(sample)]
    else:
        parts = 3 if name in (*LEVELS, "std", "variance", "range", "sigma") and len(sample) >= 12 else 2
        figures = [measure(sample.part(i, parts), name, other and other.part(i, parts), at) for i in range(parts)]
    slack, widen, count = max(one.slack for one in figures), 1.0, len(sample) / len(figures)
    if name in LEVELS:
        red, turns = float(np.clip(sample.memory, 0, 0.8)), sample.fit.waves[0].cycles if sample.fit.waves else 1
        error = sample.residual.std() * (np.sqrt(2 / count * (1 + red) / (1 - red)) if name == "mean" else 0.6)
        slack = max(slack, sample.scale * (2.8 * float(error) + 2.5 * float(sample.cycle.std()) / turns))
    elif name in ("std", "variance", "range", "sigma"):
        red = min(sample.memory**2, 0.7) * (name != "sigma")
        if any(one.kind in ("rise", "drop") and 1 / 3 < one.start < 2 / 3 for one in anomalies(sample)):
            figures = [figures[0], figures[-1]]  # a change of level is not one of spread
        widen = max(1.0, 2.3 * np.sqrt((1 + red) / (1 - red) / count) / _RATIOS["std" if name == "variance" else name])
    elif name == "slope":
        slack = max(slack, 25 * float(sample.residual.std()) * sample.scale / sample.span / np.sqrt(count))
    elif name not in _CYCLIC:
        widen = 1.5
    values = [one.value for one in figures]
    rise, spread = (_apart(name, a, b, slack) / widen for a, b in ((values[-1], values[0]), (max(values), min(values))))
    changing = grade(3 * (max(spread / 1.2, abs(rise)) - 1))
    chances = {
        "up": grade(3 * (rise - 1)),
        "down": grade(3 * (-rise - 1)),
        "steady": 1 - changing,
        "changing": changing,
    }
    real = max(one.real for one in figures)
    shown = f"{figures[0].shown} early on{f', {figures[1].shown} midway' * (len(figures) > 2)}"
    grounds = f"{sample.name}'s {_NOUNS.get(name, name)} is {shown} and {figures[-1].shown} at the end"
    return Finding(every((chances[word], real)), grounds if real > 0.5 else figures[0].sentence)
