"""Which series, and which of their points, a statement is about."""

import re
import weakref
from dataclasses import replace
from functools import partial

import numpy as np

from chatts_mm.errors import InputError
from chatts_mm.measure.claims.language import Scope
from chatts_mm.measure.claims.sample import Sample
from chatts_mm.measure.periods.resolve import resolve_period
from chatts_mm.measure.result import Refusal
from chatts_mm.measure.selection import Request
from chatts_mm.measure.subject import Subject
from chatts_mm.series import Series

MAX_SERIES = 8
_NEAR = re.compile(r"(?i)^(?:(?:at|in) )?(?:near(?:by)?|around|about|close to|roughly|approximately)\s+")
_SAMPLES: dict[int, dict[Series, Sample]] = {}
"""What has been fitted for each living request, since every option of a question is weighed on the same one."""


def asked(request: Request) -> list[Series]:
    """The series that the call names, else those that the question mentions, else the file's."""
    if request.call.series:
        found = request.series()
    else:
        mentioned = request.names.mentioned(request.question)
        found = [one for one in request.data if one in mentioned]
        found = found or (list(request.data) if len(request.data) <= 2 else request.series())
        request.memory.series = found
    if len(found) > MAX_SERIES:
        request.notes.append(f"This covers the first {MAX_SERIES} of {len(found)} series.")
    numbered = [re.sub(r".*\D", "", one.name) for one in found] == ["2", "1"]
    return found[::-1] if numbered else found[:MAX_SERIES]


def chosen(request: Request, of: str) -> list[tuple[Series, Series | None]]:
    """Each series that `of` names, with the one that it is compared with."""
    series = asked(request)
    two = series if len(series) > 1 else list(request.data)[:2]
    if of in ("1", "2"):
        if int(of) > len(two):
            raise InputError("The claim is about a second series, and there is only one.")
        series = [two[int(of) - 1]]
    elif of in ("both", "either"):
        series = two
    elif of:
        series, two = request.matching(of), [*series, *two]
    return [(one, next((other for other in two if other is not one), None)) for one in series]


def whole(request: Request, series: Series) -> Sample:
    if id(request) not in _SAMPLES:
        _SAMPLES[id(request)] = {}
        weakref.finalize(request, _SAMPLES.pop, id(request))
    samples = _SAMPLES[id(request)]
    if series not in samples:
        subject = Subject.of(series)
        if not len(subject.values):
            raise Refusal("absent values", name=series.name)
        samples[series] = Sample(subject, replace(request))  # a copy, or the request would live for ever
    return samples[series]


def _during(sample: Sample, words: str, exact: bool) -> Sample:
    """A moment stands for a window about it, unless only its `exact` value is wanted."""
    subject, request, near = sample.subject, sample.request, bool(_NEAR.match(words))
    period = resolve_period(_NEAR.sub("around ", words), subject.source, request.memory.reference)
    keep = period.mask[subject.rows]
    if not len(inside := np.flatnonzero(keep)):
        raise Refusal(
            "absent period", name=subject.label, words=period.label, start=subject.stamp(0), end=subject.stamp(-1)
        )
    request.notes.extend(period.notes)
    if near or (len(inside) == 1 and not exact):
        reach = int(np.clip(len(keep) // 20, 2, 30 if near else 3))
        for run in np.split(inside, np.flatnonzero(np.diff(inside) > 1) + 1):
            middle = int(run[len(run) // 2])
            keep[max(0, middle - reach) : middle + reach + 1] = True
    return sample.cut(keep, f"({period.label})")


def within_scope(request: Request, series: Series, scope: Scope, *, exact: bool = False) -> Sample:
    sample = whole(request, series)
    for how in scope.after.split():
        if len(sample) < 3:
            raise InputError(f"{sample.name} has too few values for {how}.")
        sample = sample.once(how, partial(sample.after, how))
    if scope.time:
        sample = sample.once((scope.time, exact), partial(_during, sample, scope.time, exact))
    if scope.part:
        parts = 3 if scope.thirds else 2
        sample = sample.part({"first": 0, "middle": 1, "last": parts - 1}[scope.part], parts)
    return sample


def rest(sample: Sample) -> Sample | None:
    """The other points of the series, which a lone series' part is compared with."""
    others = ~np.isin(sample.whole.subject.rows, sample.subject.rows, kind="table")
    return sample.once("rest", lambda: sample.whole.cut(others, "(the rest)")) if others.any() else None
