"""Operations on two or more series: correlation, lead and lag, shared shape and shared events."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import scipy

from chatts_mm import wording
from chatts_mm.attributes import Event
from chatts_mm.encoders.normalise import bridge_gaps
from chatts_mm.encoders.taxonomy import lasting
from chatts_mm.errors import InputError
from chatts_mm.measure import derive
from chatts_mm.measure.amounts import parse_number
from chatts_mm.measure.cycles import quiet_points
from chatts_mm.measure.excerpts import LONG, block_means
from chatts_mm.measure.figures import how_many
from chatts_mm.measure.grammar import ALL
from chatts_mm.measure.profile import levels_around
from chatts_mm.measure.result import Evidence, Result, yes_or_no
from chatts_mm.measure.selection import Request
from chatts_mm.measure.shape import event_result
from chatts_mm.measure.subject import Subject
from chatts_mm.measure.view import View
from chatts_mm.series import Floats

_WEAK = 0.3
_ALIKE = 0.85
_MAX_PAIRED = 100
_INVERSE = re.compile(r"(?i)(?<!or )\b(negative|invers|opposite|anti-?correl)")


def _group(request: Request) -> list[Subject]:
    """The reference first, then the series it is set against: those named, or else all the others."""
    call = request.call
    words = (*call.all("like"), *(word for word in call.series if word != ALL))
    request.call = replace(call, series=words)
    series = request.series()
    if len(series) == 1:
        request.call = replace(call, series=(ALL,))
        series += [other for other in request.series() if other is not series[0]]
    subjects = request.subjects(series)
    if subjects[0].source is not series[0]:
        request.subjects(series[:1])  # refuses, since the reference has no values
    if len(subjects) < 2:
        raise InputError("That needs two series with values.")
    return subjects


def pearson(a: Floats, b: Floats) -> float:
    """NaN if either is constant."""
    a, b = a - a[0], b - b[0]  # a constant becomes exactly zero
    a -= a.mean()
    b -= b.mean()
    sizes = float(np.sqrt(a @ a) * np.sqrt(b @ b))
    return float(np.clip(a @ b / sizes, -1, 1)) if sizes else np.nan


def lagged_products(a: Floats, b: Floats, reach: int) -> Floats:
    """The sum of products at each lag of `b` behind `a`, from -reach to reach."""
    size = scipy.fft.next_fast_len(len(a) + reach, real=True)
    sums = scipy.fft.irfft(scipy.fft.rfft(b, size) * scipy.fft.rfft(a, size).conj(), size)
    return np.concatenate((sums[size - reach :], sums[: reach + 1]))


def _correlation(first: Subject, second: Subject) -> float:
    theirs = derive.values_at(first, second)
    both = np.isfinite(theirs)
    return pearson(first.values[both], theirs[both]) if np.count_nonzero(both) >= 3 else np.nan


def _evidence(first: Subject, second: Subject, operation: str, value: float | str) -> Evidence:
    return replace(first.evidence(f"{operation} with {second.label}", value), unit=None)


def correlate(request: Request) -> Result:
    """`correlate` and `similar`: one pair, or pairs ranked by the size of their correlation."""
    unnamed = set(request.call.series) <= {ALL} and not request.call.get("like")
    subjects = _group(request)
    everyone = unnamed and len(subjects) <= _MAX_PAIRED and not request.names.mentioned(request.question)
    pairs = [(a, b) for i, a in enumerate(subjects if everyone else subjects[:1]) for b in subjects[i + 1 :]]
    scored = [(a, b, r) for a, b in pairs if np.isfinite(r := _correlation(a, b))]
    if not scored:
        raise InputError("A correlation needs two series that vary, with at least three shared times.")
    inverse = _INVERSE.search(request.question) and any(r < 0 for _, _, r in scored)
    weakest = bool(request.call.get("pick")) and not inverse
    scored.sort(key=lambda item: -item[2] if inverse else abs(item[2]), reverse=not weakest)
    del scored[max(2, how_many(request.call, 4)) :]
    first, second, r = scored[0]
    evidence = [_evidence(a, b, "correlation", value) for a, b, value in scored]
    fields = {"name": first.name, "other": second.label, "value": wording.number(r)}
    if len(scored) == 1:
        return Result("unrelated" if abs(r) < _WEAK else "positive" if r > 0 else "negative", fields, evidence=evidence)
    rest = [f"{wording.number(value)} for {f'{a.label} and ' * everyone}{b.label}" for a, b, value in scored[1:]]
    return Result("lowest" if weakest else "highest", fields | {"rest": wording.listed(rest, 31)}, evidence=evidence)


def lag(request: Request) -> Result:
    first, second = _group(request)[:2]
    # Steps rather than levels: any two drifting series match at every lag.
    mine, theirs = (np.diff(bridge_gaps(values)) for values in (first.values, derive.values_at(first, second)))
    if len(mine) < 8 or not mine.std() or not theirs.std():
        raise InputError("A lag needs two series that vary, with at least nine shared times.")
    reach = len(mine) // 4
    mine, theirs = ((steps - steps.mean()) / (steps.std() * np.sqrt(len(steps))) for steps in (mine, theirs))
    scores = lagged_products(mine, theirs, reach)
    # What the best of so many lags reaches by chance. Noise makes neighbouring steps alternate, which widens that.
    widening = 1 + 2 * max(0.0, float(mine[1:] @ mine[:-1]) * float(theirs[1:] @ theirs[:-1]))
    chance = max(4.0, (np.sqrt(2 * np.log(len(scores))) + 0.7) * np.sqrt(widening)) / np.sqrt(len(mine))
    best = int(np.abs(scores).argmax())
    shift, (leader, follower) = best - reach, (first, second) if best >= reach else (second, first)
    length = first.clock.length(abs(shift) * first.clock.step)
    fields = {"name": leader.name, "other": follower.label, "length": length, "value": wording.number(scores[best])}
    verdict = "unrelated" if abs(scores[best]) < min(0.8, chance) else "leads" if shift else "none"
    return Result(verdict, fields, evidence=[_evidence(leader, follower, "lead", length)])


def _changes(view: View) -> list[Event]:
    return view.events() or view.shifts


def _moment(view: View, event: Event) -> tuple[bool, pd.Timestamp | int]:
    return view.subject.order(view.index(event.start))


def order(request: Request) -> Result:
    """The series in the order of their first large event."""
    found = []
    for view in (View(subject, request) for subject in _group(request)):
        if events := _changes(view):
            large = [event for event in events if event.amplitude >= 0.5 * events[0].amplitude]
            found.append((view, min(large, key=lambda event: event.start)))
    found.sort(key=lambda pair: _moment(*pair))
    result = event_result(request, found, "change")
    if len(found) > 1 and _moment(*found[0]) == _moment(*found[1]):
        result.verdict = "tied"
    elif found:
        result.fields["best"] = found[0][0].subject.name
    return replace(result, notes=[])


def _sharing(views: list[View], anchor: int, reach: int) -> list[tuple[View, Event]]:
    """Each series' event nearest to the first series' point `anchor`, if it starts within reach of it."""
    first, found = views[0], []
    moment = first.subject.keep(slice(first.index(anchor), first.index(anchor) + 1))
    for view in views:
        place = view.places[at] if (at := derive.indices_at(moment, view.subject)[0]) >= 0 else np.nan
        close = [event for event in _changes(view) if abs(event.start - place) <= reach]
        found += [(view, min(close, key=lambda event: abs(event.start - place)))] if close else []
    return found


def together(request: Request) -> Result:
    """`together`: do all the series have an event at one moment? `cluster`: which share one with the first?"""
    views = [View(subject, request) for subject in _group(request)]
    near = request.call.get("near")
    # The members of a group lie on both sides of its middle, and so further from each other than from a named point.
    reach = max(2, len(views[0].values) // (16 if near else 11 if request.call.op == "cluster" else 50))
    anchors = [int(parse_number(near))] if near else [event.start for event in _changes(views[0])]
    shared = max((_sharing(views, anchor, reach) for anchor in anchors), key=len, default=[])
    request.call = replace(request.call, arguments={"top": (str(len(views)),)})
    if request.call.op == "cluster":
        return event_result(request, shared, "shared event")
    holds = len(shared) == len(views)
    largest = [(view, events[0]) for view in views if (events := _changes(view))]
    result = event_result(request, shared if holds else largest, "event")
    return replace(result, verdict=yes_or_no(holds) if result.rows else "none")


def _underlying(view: View) -> Floats:
    """The series' slow course, without its events, level shifts and cycle, at 64 points."""
    attributes, values = view.attributes, view.filled.copy()
    for event in attributes.events:
        if lasting(event.kind):
            before, after = levels_around(view.filled, event, 2)
            values[event.end :] -= after - before
    values[~quiet_points(view.values, attributes.events)] = np.nan
    values, size = block_means(bridge_gaps(values), LONG)
    window = max(round(attributes.season.period / size), len(values) // 16, 1)
    smooth = pd.Series(values).rolling(window, center=True, min_periods=1).mean().to_numpy()
    return np.asarray(np.interp(np.linspace(0, len(smooth) - 1, 64), np.arange(len(smooth)), smooth))


def alike(request: Request) -> Result:
    """Whether two series follow the same trend, or which series follow the first one's."""
    first, *others = (View(subject, request) for subject in _group(request))
    course = cache(_underlying)

    def follows(view: View) -> bool:
        flat = [one.attributes.trend.kind == "steady" or not np.ptp(course(one)) for one in (first, view)]
        return all(flat) if any(flat) else pearson(course(first), course(view)) > _ALIKE

    matches = [view for view in others if follows(view)]
    evidence = [_evidence(first.subject, view.subject, "trend", yes_or_no(view in matches)) for view in others]
    if len(others) == 1:
        fields = {"name": first.subject.name, "other": others[0].subject.label}
        return Result(yes_or_no(bool(matches)), fields, evidence=evidence)
    return Result("found", {"names": ", ".join(view.subject.label for view in (first, *matches))}, evidence=evidence)
