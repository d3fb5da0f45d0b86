"""Operations that give an account of the data: what its behaviour may mean, and a summary for a report."""

from dataclasses import replace

from chatts_mm.encoders.taxonomy import direction, lasting
from chatts_mm.measure.amounts import parse_number
from chatts_mm.measure.result import Result
from chatts_mm.measure.selection import Request
from chatts_mm.measure.shape import MAX_SERIES, describe, event_result, first_series_only
from chatts_mm.measure.view import View


def _movement(kind: str) -> str:
    return {1: "rise", -1: "drop"}.get(lasting(kind)) or {1: "up", -1: "down", 0: "shake"}[direction(kind)]


def _prominence(view: View) -> float:
    return max((event.amplitude for event in view.events()), default=0.0) / (float(view.filled.std()) or 1.0)


def meaning(request: Request) -> Result:
    """The finding that most needs explaining, as the verdict, so that the model can say what it suggests."""
    subjects = request.subjects()
    view = max((View(subject, request) for subject in subjects[:MAX_SERIES]), key=_prominence)
    events = view.events()
    if near := request.call.get("near"):
        events = sorted(events, key=lambda event: abs(event.start - parse_number(near)))[:1]
    result = event_result(request, [(view, event) for event in events], "local event", more=view.attributes.more)
    if len(subjects) > 1:  # the model would not know whose finding it explains
        return replace(result, verdict="several" if events else "quiet")
    if events:
        return replace(result, verdict=_movement(events[0].kind), fields=result.fields | {"name": view.subject.name})
    result, trend = describe(view), view.direction
    verdict = "periodic" if trend == "steady" and view.season.period else trend
    return replace(result, verdict=verdict, fields=result.fields | {"name": view.subject.name})


def report(request: Request) -> Result:
    subjects = request.subjects(request.series(everything=True))
    rows, evidence = [], []
    for subject in subjects[:MAX_SERIES]:
        described = describe(view := View(subject, request))
        event = "".join(f"{row['kind']} {row['when']}, {row['detail']}" for row in described.rows[:1])
        mean = subject.values.mean()
        own = {"name": subject.name, "mean": subject.figure(mean), "trend": view.direction, "event": event or "none"}
        rows.append(described.fields | own)
        evidence += [subject.evidence("mean", mean), *described.evidence[:4]]
    first = min(subjects, key=lambda subject: subject.order(0))
    last = max(subjects, key=lambda subject: subject.order(-1))
    fields = {"start": first.stamp(0), "end": last.stamp(-1)}
    return Result("ok", fields, rows, evidence, first_series_only(len(subjects)))
