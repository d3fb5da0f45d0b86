"""Operations on shape: trend, cycle, noise, local events and change points."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from chatts_mm.attributes import Attributes, Event
from chatts_mm.encoders.normalise import bridge_gaps
from chatts_mm.encoders.taxonomy import NOISES, direction, lasting
from chatts_mm.measure import printing
from chatts_mm.measure.changepoints import change_points
from chatts_mm.measure.clock import DAY
from chatts_mm.measure.profile import levels_around
from chatts_mm.measure.result import Fields, Result, yes_or_no
from chatts_mm.measure.selection import Request
from chatts_mm.measure.statistics import how_many
from chatts_mm.measure.subject import Subject
from chatts_mm.series import Floats

_MAX_EVENTS = 5
_MAX_SERIES = 12
_NATURAL_PERIODS = (60, 3600, DAY / 2, DAY, 7 * DAY, 365.25 * DAY)
_STANDS_OUT = 6.0
"""In robust standard deviations from the local median: a spike that needs no encoder to see."""


class View:
    """A subject as the encoder sees it."""

    def __init__(self, subject: Subject, request: Request) -> None:
        self.subject, self.request = subject, request
        # Blank cells keep their place, so that a cycle keeps its phase; groups are consecutive.
        self.places = np.arange(len(subject.rows)) if subject.group else subject.rows - subject.rows[0]
        self.values = np.full(self.places[-1] + 1, np.nan)
        self.values[self.places] = subject.values

    @cached_property
    def attributes(self) -> Attributes:
        return self.request.perceive(self.values)

    @cached_property
    def filled(self) -> Floats:
        return bridge_gaps(self.values)

    def index(self, place: int) -> int:
        return min(int(np.searchsorted(self.places, place)), len(self.places) - 1)

    def marks(self, event: Event) -> tuple[int, int]:
        return self.index(event.start), self.index(event.end - 1)

    def shifts(self) -> list[Event]:
        """Change points, each with the difference between the levels on its two sides."""
        points = change_points(self.values)
        reach = np.diff([0, *points, len(self.values)]).clip(max=max(5, len(self.values) // 20))
        found = []
        for i, point in enumerate(points):
            jump = np.median(self.filled[point : point + reach[i + 1]]) - np.median(
                self.filled[point - reach[i] : point]
            )
            found.append(
                Event("sudden increase" if jump > 0 else "sudden decrease", point, point + 1, abs(float(jump)))
            )
        return found

    def _outlier(self, sign: int) -> list[Event]:
        moved = sign * (
            self.filled - pd.Series(self.filled).rolling(25, center=True, min_periods=1).median().to_numpy()
        )
        place = int(moved.argmax())
        if moved[place] <= _STANDS_OUT * max(1.48 * np.median(np.abs(moved)), 0.8 * np.abs(moved).mean()):
            return []
        return [Event("upward spike" if sign > 0 else "downward spike", place, place + 1, float(moved[place]))]

    def events(self, kind: str | None = None) -> list[Event]:
        """The largest first. Asked for one kind, plain signal rules add what the encoder took for something else."""
        found = self.attributes.events
        if kind in ("spike", "dip"):
            sign = 1 if kind == "spike" else -1
            found = [e for e in found if direction(e.kind) == sign and not e.kind.startswith("sudden")]
            extra = self._outlier(sign)
        elif kind:
            signs = {"rise": (1,), "drop": (-1,), "shift": (1, -1)}[kind]
            found = [e for e in found if lasting(e.kind) in signs]
            extra = [e for e in self.shifts() if lasting(e.kind) in signs and e.amplitude > 0.5 * self.filled.std()]
        else:
            extra = []
        found = found + [e for e in extra if not any(f.start - 3 <= e.start < f.end + 3 for f in found)]
        return sorted(found, key=lambda event: -event.amplitude)

    def row(self, event: Event) -> Fields:
        subject, (first, last) = self.subject, self.marks(event)
        before, after = levels_around(self.filled, event)
        inside = subject.values[first : last + 1]
        peak = first + int(np.abs(inside - before).argmax())
        if event.kind.startswith("sudden"):
            detail = f"from {subject.figure(before)} to {subject.figure(after)}"
        else:
            detail = f"from {subject.figure(before)} to {subject.figure(subject.values[peak])}"
            detail += f" {subject.when(peak)}" if peak != first else ""
        return {
            "name": subject.name,
            "kind": event.kind,
            "when": subject.when(first),
            "position": str(subject.rows[first]),
            "size": subject.figure(event.amplitude),
            "detail": detail,
        }

    def direction(self) -> str:
        """Overall, level shifts included: the fitted line must move by a fair share of the series' spread."""
        values = self.subject.values
        if len(values) < 2 or not self.subject.spread:
            return "steady"
        low, high = np.percentile(values, (1, 99)) if len(values) > 50 else (values.min(), values.max())
        clipped, x = values.clip(low, high) - values.mean(), np.linspace(-0.5, 0.5, len(values))
        rise = float(x @ clipped / (x @ x))
        if abs(rise) <= max(0.9, 7 / np.sqrt(len(values) + 10)) * clipped.std() or low == high:
            return "steady"
        return "increasing" if rise > 0 else "decreasing"

    def period(self) -> str:
        points, subject = self.attributes.season.period, self.subject
        if subject.clock.wall is None or len(subject.values) < 2:
            return printing.counted(round(points, 1), "point")
        step = (subject.seconds[-1] - subject.seconds[0]) / self.places[-1]
        natural = [period for period in _NATURAL_PERIODS if abs(points * step / period - 1) < 0.04]
        seconds = natural[0] if natural else round(points) * step
        length = "1 year" if seconds == _NATURAL_PERIODS[-1] else subject.clock.length(float(f"{seconds:.4g}"))
        return f"{length} ({printing.counted(round(seconds / step), 'point')})"


def _trend(view: View) -> Result:
    subject, verdict = view.subject, view.direction()
    first, last = (f"{subject.figure(subject.values[i])} {subject.when(i)}" for i in (0, -1))
    fields = {"trend": verdict, "first": first, "last": last, "summary": f"{verdict}, from {first} to {last}"}
    evidence = [subject.evidence("trend", verdict)]
    if claim := view.request.call.get("is"):
        verdict = yes_or_no(verdict == {"higher": "increasing", "lower": "decreasing"}[claim])
    return Result(verdict, fields, evidence=evidence)


def _slope(view: View) -> Result:
    """The trend under the events, as ChatTS defines it."""
    trend, subject = view.attributes.trend, view.subject
    kind = view.direction() if trend.kind == "mixed" else trend.kind
    fields = {"start": subject.figure(trend.start), "change": subject.figure(trend.change), "summary": kind}
    return Result(kind, fields, evidence=[subject.evidence("slope", kind)])


def _season(view: View) -> Result:
    season, subject = view.attributes.season, view.subject
    if not season.period:
        return Result("none", {"summary": "no clear cycle"}, evidence=[subject.evidence("season", "none")])
    fields = {
        "period": view.period(),
        "points": printing.number(round(season.period, 2)),
        "size": subject.figure(season.amplitude),
        "summary": f"a cycle of {view.period()}",
    }
    return Result("periodic", fields, evidence=[replace(subject.evidence("season", season.period), unit="points")])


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


def event_result(request: Request, found: list[tuple[View, Event]], noun: str) -> Result:
    """The first of the events, as rows. Follow-ups can refer to the time of the first."""
    shown = found[: how_many(request.call, _MAX_EVENTS)]
    rows = [view.row(event) for view, event in shown]
    evidence = [view.subject.evidence(event.kind, event.amplitude, view.marks(event)) for view, event in shown]
    if shown:
        moment = shown[0][0].subject.clock.moment(evidence[0].marks[0][0])
        request.memory.reference = replace(request.memory.reference, moment=moment)
    summary = f"{rows[0]['kind']} {rows[0]['when']}, {rows[0]['detail']}" if rows else f"no {noun}"
    fields = {"what": noun, "count": printing.counted(len(found), noun), "summary": summary}
    notes = [f"These are the largest {len(shown)} of {len(found)}."] if len(found) > len(shown) else []
    return Result("found" if rows else "none", fields, rows, evidence, notes)


def _events(view: View) -> Result:
    kind = view.request.call.get("kind")
    noun = "local event" if kind is None else kind if kind in ("spike", "dip") else f"lasting {kind}"
    return event_result(view.request, [(view, event) for event in view.events(kind)], noun)


def _shifts(view: View) -> Result:
    found = sorted(view.shifts(), key=lambda event: -event.amplitude)
    return event_result(view.request, [(view, event) for event in found], "change point")


def _describe(view: View) -> Result:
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
    "describe": _describe,
}
OPERATIONS = tuple(_MEASURES)


def shape(request: Request) -> Result:
    subjects = request.subjects()
    results = [_MEASURES[request.call.op](View(subject, request)) for subject in subjects[:_MAX_SERIES]]
    if len(results) == 1:
        results[0].fields["name"] = subjects[0].name
        return results[0]
    rows = [{"name": s.name, "summary": r.fields["summary"]} for s, r in zip(subjects, results, strict=False)]
    notes = [f"These are the first {_MAX_SERIES} of {len(subjects)} series."] if len(subjects) > _MAX_SERIES else []
    return Result("several", rows=rows, evidence=[fact for result in results for fact in result.evidence], notes=notes)


def detect(request: Request) -> Result:
    """The events that are largest beside their own series' spread, across the series."""
    views = [View(subject, request) for subject in request.subjects(request.series(everything=True))]
    found = [(view, event) for view in views for event in view.events()]
    found.sort(key=lambda pair: -pair[1].amplitude / pair[0].filled.std())
    return event_result(request, found, "unusual event")
