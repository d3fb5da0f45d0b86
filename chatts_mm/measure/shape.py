"""Operations on shape: trend, cycle, noise, local events and change points."""

import re
from collections.abc import Callable
from dataclasses import replace

from chatts_mm import wording
from chatts_mm.attributes import Event
from chatts_mm.encoders.taxonomy import NOISES
from chatts_mm.measure.clock import DAY
from chatts_mm.measure.figures import how_many
from chatts_mm.measure.result import Result, yes_or_no
from chatts_mm.measure.selection import Request
from chatts_mm.measure.view import View

_MAX_EVENTS = 5
MAX_SERIES = 12
_NAMED_CYCLES = {
    r"\b(?:daily|diurnal|every day)\b": 1,
    r"\b(?:weekly|every week)\b": 7,
    r"\b(?:yearly|annual|every year)\b": 365.25,
}


def _trend(view: View) -> Result:
    subject, verdict = view.subject, view.direction
    first, last = (f"{subject.figure(subject.values[i])} {subject.when(i)}" for i in (0, -1))
    fields = {"trend": verdict, "first": first, "last": last, "summary": f"{verdict}, from {first} to {last}"}
    evidence = [subject.evidence("trend", verdict)]
    if claim := view.request.call.get("is"):
        verdict = yes_or_no(verdict == {"higher": "increasing", "lower": "decreasing"}[claim])
    return Result(verdict, fields, evidence=evidence)


def _slope(view: View) -> Result:
    """The trend under the events, as ChatTS defines it."""
    trend, subject = view.attributes.trend, view.subject
    kind = view.direction if trend.kind == "mixed" else trend.kind
    fields = {"start": subject.figure(trend.start), "change": subject.figure(trend.change), "summary": kind}
    return Result(kind, fields, evidence=[subject.evidence("slope", kind)])


def _season(view: View) -> Result:
    season, subject = view.season, view.subject
    if not season.period:
        return Result("none", {"summary": "no clear cycle"}, evidence=[subject.evidence("season", "none")])
    fields = {
        "period": view.period(season.period),
        "points": wording.number(round(season.period, 2)),
        "size": subject.figure(season.amplitude),
        "summary": f"a cycle of {view.period(season.period)}",
    }
    others = view.other_cycles() if view.request.call.op == "season" else []
    notes = [
        f"It also repeats every {view.period(one.period)}, with a swing of {subject.figure(one.amplitude)}."
        for one in others
    ]
    periods = [season.period, *(one.period for one in others)]
    evidence = [replace(subject.evidence("season", period), unit="points") for period in periods]
    if view.request.call.op == "season" and _lacks_named_cycle(view, periods):
        other = f"That is, none of that length: it repeats every {fields['period']}, with a swing of {fields['size']}."
        return Result("none", {"summary": fields["summary"]}, evidence=evidence, notes=[other, *notes])
    return Result("periodic", fields, evidence=evidence, notes=notes)


def _lacks_named_cycle(view: View, periods: list[float]) -> bool:
    """Whether the question asks about a daily, weekly or yearly cycle that is not among these, which are in points."""
    subject, question = view.subject, view.request.question
    if subject.clock.wall is None or subject.span <= 0:
        return False
    named = [days * DAY / view.step for words, days in _NAMED_CYCLES.items() if re.search(words, question, re.I)]
    named = [points for points in named if points >= 4]  # "daily sales" names no cycle
    return bool(named) and not any(abs(period / points - 1) < 0.1 for period in periods for points in named)


def _noise(view: View) -> Result:
    noise, subject = view.attributes.noise, view.subject
    size = subject.figure(noise.std)
    fields = {
        "size": size,
        "summary": f"noise with a standard deviation of {size}" if noise.kind == NOISES[1] else noise.kind,
    }
    return Result(
        "noisy" if noise.kind == NOISES[1] else "smooth", fields, evidence=[subject.evidence("noise", noise.std)]
    )


def event_result(request: Request, found: list[tuple[View, Event]], noun: str, *, more: bool = False) -> Result:
    """The first of the events, as rows. Follow-ups can refer to the time of the first. There may be `more`."""
    shown = found[: how_many(request.call, _MAX_EVENTS)]
    rows = [view.row(event) for view, event in shown]
    evidence = [view.subject.evidence(event.kind, event.amplitude, view.marks(event)) for view, event in shown]
    if shown:
        view, event = shown[0]
        request.memory.point_at(view.subject, view.index(event.start))
    summary = f"{rows[0]['kind']} {rows[0]['when']}, {rows[0]['detail']}" if rows else f"no {noun}"
    least = "at least " * more
    fields = {"what": noun, "count": least + wording.counted(len(found), noun), "summary": summary}
    notes = [f"These are the largest {len(shown)} of {least}{len(found)}."] if len(found) > len(shown) else []
    notes += ["The series is long, so only its most restless stretches were searched."] * more
    return Result("found" if rows else "none", fields, rows, evidence, notes)


def _events(view: View) -> Result:
    kind = view.request.call.get("kind")
    noun = "local event" if kind is None else kind if kind in ("spike", "dip") else f"lasting {kind}"
    return event_result(view.request, [(view, event) for event in view.events(kind)], noun, more=view.attributes.more)


def _shifts(view: View) -> Result:
    return event_result(view.request, [(view, event) for event in view.shifts], "change point")


def describe(view: View) -> Result:
    trend, season, noise, events = (measure(view) for measure in (_trend, _season, _noise, _events))
    values, subject = view.subject.values, view.subject
    fields = {
        "trend": trend.fields["summary"],
        "low": subject.figure(values.min()),
        "high": subject.figure(values.max()),
        "season": season.fields["summary"],
        "noise": noise.fields["summary"],
    }
    fields["summary"] = (
        f"{trend.fields['trend']}, between {fields['low']} and {fields['high']}, with {fields['season']}"
    )
    evidence = [*trend.evidence, *season.evidence, *noise.evidence, *events.evidence]
    return Result("events" if events.rows else "plain", fields, events.rows, evidence, events.notes)


_MEASURES: dict[str, Callable[[View], Result]] = {
    "trend": _trend,
    "slope": _slope,
    "season": _season,
    "noise": _noise,
    "events": _events,
    "shifts": _shifts,
    "describe": describe,
}
OPERATIONS = tuple(_MEASURES)


def first_series_only(count: int) -> list[str]:
    return [f"These are the first {MAX_SERIES} of {count} series."] if count > MAX_SERIES else []


def shape(request: Request) -> Result:
    subjects = request.subjects()
    results = [_MEASURES[request.call.op](View(subject, request)) for subject in subjects[:MAX_SERIES]]
    if len(results) == 1:
        results[0].fields["name"] = subjects[0].name
        return results[0]
    rows = [{"name": s.name, "summary": r.fields["summary"]} for s, r in zip(subjects, results, strict=False)]
    notes = first_series_only(len(subjects))
    return Result("several", rows=rows, evidence=[fact for result in results for fact in result.evidence], notes=notes)
