"""Operations on the data itself: its columns, its clock, and what is missing from it."""

from dataclasses import replace

import numpy as np

from chatts_mm import wording
from chatts_mm.errors import InputError
from chatts_mm.measure import counters
from chatts_mm.measure.clock import DAY
from chatts_mm.measure.conditions import runs
from chatts_mm.measure.figures import lowest
from chatts_mm.measure.grammar import Call
from chatts_mm.measure.result import Evidence, Fields, Result
from chatts_mm.measure.selection import Request
from chatts_mm.measure.subject import Subject

_MAX_ROWS = 5
_GAP = 1.6
"""Points further apart than this many steps have a gap between them."""


def _tables(request: Request) -> list[Subject]:
    """Each series with all its rows in the period, blank ones included."""
    found = []
    for series in request.series(everything=True):
        period = request.periods(series)[0]
        table = replace(Subject.with_blanks(series), unit=None, period=period)
        if period is None or period.mask.any():
            found.append(table.keep(period.mask) if period else table)
    return found or request.subjects(request.series(everything=True))


def _clocks(request: Request) -> list[tuple[Subject, str]]:
    """One table for each distinct time axis, with what to call it."""
    tables = _tables(request)
    distinct: list[Subject] = []
    for table in tables:
        times = table.source.times
        if times is None:
            raise InputError("This data has no time column, only positions.")
        if not any(times is other.source.times or times.equals(other.source.times) for other in distinct):
            distinct.append(table)
    period = f" ({distinct[0].period.label})" if distinct[0].period else ""
    shared = len(distinct) == 1 and len(tables) > 1
    return [(table, f"The data{period}" if shared else table.name) for table in distinct]


def _scope(request: Request, tables: list[Subject]) -> str:
    everything = len(tables) == len(request.data) > 1
    return "The data" if everything else wording.listed([table.name for table in tables])


def gaps(request: Request) -> Result:
    clocks = _clocks(request)
    table, name = max(clocks, key=lambda pair: np.diff(pair[0].seconds).max(initial=0) / pair[0].clock.step)
    steps, clock = np.diff(table.seconds), table.clock
    if not clock.seconds[-1]:
        raise InputError(f"{name} has a single time, so it has no step to miss.")
    holes = np.flatnonzero(steps > _GAP * clock.step)
    fields = {"name": name, "step": clock.length(clock.step)}
    if not len(holes):
        blanks = sum(int(np.isnan(one.values).sum()) for one in _tables(request))
        notes = [f"{wording.counted(blanks, 'cell')} in those rows {'is' if blanks == 1 else 'are'} blank."]
        return Result("none", fields, evidence=[table.evidence("gaps", 0)], notes=notes if blanks else [])
    notes = []
    if clock.step == DAY and clock.wall is not None and (clock.wall.day_of_week < 5).all():
        notes.append("The data has no weekends, which count as gaps here.")
    longest = holes[lowest(-steps[holes], 3)]
    rows = [{"start": table.stamp(i), "end": table.stamp(i + 1), "length": clock.length(steps[i])} for i in longest]
    evidence = table.evidence("gaps", len(holes), *((i, i + 1) for i in longest))
    return Result("found", fields | {"count": wording.counted(len(holes), "gap")}, rows, [evidence], notes)


def missing(request: Request) -> Result:
    tables = _tables(request)
    alike: dict[bytes, list[Subject]] = {}
    for table in tables:
        if (blank := np.isnan(table.values)).any():
            alike.setdefault(np.packbits(blank).tobytes(), []).append(table)
    if not alike:
        absent = sum(int((np.diff(t.seconds) > _GAP * t.clock.step).sum()) for t in tables[:1])
        notes = [f"The times do skip: they have {wording.counted(absent, 'gap')} with no rows."] if absent else []
        return Result(
            "none", {"name": _scope(request, tables)}, evidence=[tables[0].evidence("missing", 0)], notes=notes
        )
    rows, evidence = [], []
    groups = sorted(alike.values(), key=lambda group: -np.isnan(group[0].values).sum())
    for group in groups[:_MAX_ROWS]:
        table = group[0]
        blank = np.isnan(table.values)
        spans = np.transpose(runs(blank))
        places = [table.stamp(a) if a == b else f"{table.stamp(a)} to {table.stamp(b)}" for a, b in spans[:5]]
        count = f"{blank.sum()} of {len(blank)}"
        rows.append(
            {"name": _scope(request, group), "count": count, "when": wording.listed(places, 4, count=len(spans))}
        )
        evidence.append(table.evidence("missing", blank.sum(), *spans[:200]))
    others = sum(map(len, groups[_MAX_ROWS:]))
    return Result("found", rows=rows, evidence=evidence, notes=[f"{others} more series have blanks."] if others else [])


def duplicates(request: Request) -> Result:
    clocks = _clocks(request)
    table, name = max(clocks, key=lambda pair: int((np.diff(pair[0].seconds) == 0).sum()))
    spans = np.transpose(runs(np.diff(table.seconds) == 0))
    evidence = [table.evidence("duplicates", len(spans), *((first, last + 1) for first, last in spans[:200]))]
    rows = [{"when": table.stamp(first), "count": f"{last - first + 2} times"} for first, last in spans[:_MAX_ROWS]]
    fields = {"name": name, "total": wording.counted(len(spans), "repeated timestamp")}
    return Result("found" if rows else "none", fields, rows, evidence)


def _those(request: Request, chosen: list[Subject]) -> Result:
    evidence = [table.evidence(request.call.op, "yes") for table in chosen]
    fields = {"names": wording.listed([table.label for table in chosen], 20)} if chosen else {}
    return Result("found" if chosen else "none", fields, evidence=evidence)


def empty(request: Request) -> Result:
    return _those(request, [table for table in _tables(request) if np.isnan(table.values).all()])


def constant(request: Request) -> Result:
    tables = [table for table in _tables(request) if not np.isnan(table.values).all()]
    return _those(request, [table for table in tables if np.nanmin(table.values) == np.nanmax(table.values)])


def interval(request: Request) -> Result:
    rows, evidence = [], []
    for table, name in _clocks(request)[:_MAX_ROWS]:
        steps, clock = np.diff(table.seconds), table.clock
        if not steps.any():
            raise InputError(f"{table.name} has a single time, so it has no interval.")
        step = float(np.median(steps[steps > 0]))
        shortest, longest = clock.length(steps.min()), clock.length(steps.max())
        spread = "evenly" if shortest == longest else f"with steps from {shortest} to {longest}"
        rows.append({"name": name, "step": clock.length(step), "range": spread})
        evidence.append(table.evidence("interval", clock.length(step)))
    return Result("even" if all(row["range"] == "evenly" for row in rows) else "uneven", rows=rows, evidence=evidence)


def _extent(subjects: list[Subject]) -> Fields:
    first = min(subjects, key=lambda s: s.order(0))
    last = max(subjects, key=lambda s: s.order(-1))
    return {"start": first.stamp(0), "end": last.stamp(-1)}


def coverage(request: Request) -> Result:
    subjects = request.subjects(request.series(everything=True))
    fullest = max(subjects, key=lambda subject: len(subject.values))
    name = "The data" if len(subjects) > 2 else _scope(request, subjects)
    length = fullest.clock.length(fullest.span + fullest.clock.step)
    if fullest.clock.wall is not None and not fullest.clock.seconds[-1]:
        length = "one moment"
    fields = {
        "name": name,
        **_extent(subjects),
        "length": length,
        "count": wording.counted(len(fullest.values), "value"),
    }
    return Result("ok", fields, evidence=[s.evidence("coverage", len(s.values)) for s in subjects[:_MAX_ROWS]])


def columns(request: Request) -> Result:
    """Also `cause`, which no series can answer: the result says what the data does hold."""
    request.call = Call(request.call.op)
    data, subjects = request.data, request.subjects(list(request.data))
    names = [s.name if not s.unit or s.unit in s.name else f"{s.name} ({s.unit})" for s in data]
    fields = {"count": str(len(data)), "names": wording.listed(names, 24), **_extent(subjects)}
    if request.call.op == "cause":
        return Result("absent cause", fields | {"names": wording.listed(data.names, 5)})
    return Result("ok", fields, evidence=[Evidence("columns", "", f"{fields['start']} to {fields['end']}", len(data))])


def resets(request: Request) -> Result:
    subjects = request.subjects()
    subject = next((s for s in subjects if counters.is_counter(s.source)), subjects[0])
    values = subject.values
    drops = counters.falls(values)
    largest = drops[lowest(values[drops] - values[drops - 1], _MAX_ROWS)]
    rows = [
        {"before": subject.figure(values[i - 1]), "after": subject.figure(values[i]), "when": subject.when(i)}
        for i in largest
    ]
    fields = {"name": subject.name, "count": "once" if len(drops) == 1 else f"{len(drops)} times"}
    evidence = subject.evidence("resets", len(drops), *((i - 1, i) for i in largest))
    return Result("found" if rows else "none", fields, rows, [evidence])
