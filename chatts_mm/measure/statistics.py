"""Operations that give one figure for each subject."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from chatts_mm import wording
from chatts_mm.errors import InputError
from chatts_mm.measure import counters, derive, printing
from chatts_mm.measure.amounts import parse_number
from chatts_mm.measure.clock import DAY
from chatts_mm.measure.conditions import Condition, has_condition
from chatts_mm.measure.figures import MAX_ROWS, Figure, how_many, lowest, point, report
from chatts_mm.measure.grammar import CALENDAR_GROUPS, Call
from chatts_mm.measure.result import Fields, Result, yes_or_no
from chatts_mm.measure.selection import Request
from chatts_mm.measure.subject import Subject

Statistic = Callable[[Subject, Call], Figure]
_GAIN = re.compile(
    r"(?i)\b(?:gain|gr[eo]w|increas|rise|rose|climb|advanc|chang|move|(?:go|gone|went) up|differen|delta)"
)
_HOW_MUCH = re.compile(r"(?i)\bhow (?:much|many)\b")
_READING = re.compile(r"(?i)\b(?:read|show|st[ao][no]d|cumulative|level|so far|to date|as of|by the|had\b|were there)")
_RANGE = re.compile(r"(?i)\b(?:to|between|until|till)\b")
_TWO_MOMENTS = re.compile(r"\d{4}-\d\d-\d\d[ \d:.]* to \d{4}-\d\d-\d\d[ \d:.]*")


def _extreme(subject: Subject, call: Call) -> Figure:
    what, index = ("maximum", subject.values.argmax()) if call.op == "max" else ("minimum", subject.values.argmin())
    figure = point(subject, what, int(index))
    ties = np.flatnonzero(subject.values == figure.value)
    if len(ties) > 1:
        figure.notes.append(f"That value occurs {len(ties)} times, last {subject.when(ties[-1])}.")
    return figure


def _plain(what: str, function: Callable[..., np.float64]) -> Statistic:
    return lambda subject, _: Figure(subject, what, float(function(subject.values)))


def _deviation(subject: Subject, _: Call) -> Figure:
    return Figure(subject, "standard deviation", float(subject.values.std(ddof=int(len(subject.values) > 1))))


def _levels(subject: Subject) -> Fields:
    return {"low": subject.figure(subject.values.min()), "high": subject.figure(subject.values.max())}


def _range(subject: Subject, _: Call) -> Figure:
    return Figure(subject, "range", subject.spread, fields=_levels(subject))


def _percentile(subject: Subject, call: Call) -> Figure:
    words = call.get("p") or ""
    quartiles = {"first": 25, "lower": 25, "q1": 25, "third": 75, "upper": 75, "q3": 75}
    rank = quartiles.get(words.lower().partition(" ")[0]) or parse_number(words)
    rank = {999: 99.9, 9999: 99.99}.get(int(rank), rank * 100 if 0 < rank < 1 else rank)
    if not 0 <= rank <= 100:
        raise InputError("A percentile lies between 0 and 100.")
    return Figure(subject, f"p{wording.number(rank)}", float(np.percentile(subject.values, rank)))


def _value(subject: Subject, _: Call) -> Figure:
    if subject.period is None:
        return point(subject, "latest value", len(subject.values) - 1)
    if len(subject.values) == 1:
        return point(replace(subject, period=None) if subject.period.instant else subject, "value", 0)
    return Figure(subject, "average", float(subject.values.mean()), verdict="several", fields=_levels(subject))


def _change(subject: Subject, call: Call) -> Figure:
    if len(subject.values) == 1 and subject.group is None and subject.rows[0] > 0 and subject.period:
        # One point in the period, as for a year of yearly data: the change is from the point before.
        whole = Subject.of(subject.source)
        at = int(np.searchsorted(whole.rows, subject.rows[0]))
        if whole.values[at] == subject.values[0]:
            subject = replace(whole.keep(slice(max(0, at - 1), at + 1)), period=subject.period)
    first, last = float(subject.values[0]), float(subject.values[-1])
    percent = (last - first) / abs(first) * 100 if first else np.nan
    fields = {
        "amount": subject.figure(abs(last - first)),
        "percent": printing.quantity(abs(percent), "%") if first else "no percentage, as it starts at zero",
        "first": f"{subject.figure(first)} {subject.when(0)}",
        "last": f"{subject.figure(last)} {subject.when(-1)}",
    }
    verdict = "rose" if last > first else "fell" if last < first else "flat"
    if call.op == "growth" and first:
        return Figure(replace(subject, unit="%"), "growth", percent, verdict=verdict, fields=fields)
    return Figure(subject, "change", last - first if call.op == "change" else np.nan, verdict=verdict, fields=fields)


STATISTICS: dict[str, Statistic] = {
    "max": _extreme,
    "min": _extreme,
    "mean": _plain("average", np.mean),
    "median": _plain("median", np.median),
    "total": _plain("total", np.sum),
    "std": _deviation,
    "range": _range,
    "percentile": _percentile,
    "value": _value,
    "change": _change,
    "growth": _change,
    "first": lambda subject, _: point(subject, "first value", 0),
    "last": lambda subject, _: point(subject, "latest value", len(subject.values) - 1),
    "count": lambda subject, _: Figure(replace(subject, unit=None), "number of values", len(subject.values)),
}


def statistic(request: Request) -> Result:
    asked, request.call = request.call.op, _meant_of_counter(request)
    call = request.call
    if call.op in ("change", "total") and call.get("time") and all(map(counters.is_counter, request.series())):
        request.call = replace(call, op="total")
        if _is_between_readings(request, call):
            return report(request, [_gain(subject) for subject in request.subjects()])
        call = request.call
    if words := call.get("peak") or call.get("trough"):
        return _at_extreme(request, words)
    subjects = request.subjects(amounts=call.op == "total")
    if len(subjects) == 1 and call.op in ("max", "min") and how_many(call, 1) > 1:
        return _leading_points(subjects[0], call)
    figures = [STATISTICS[call.op](subject, call) for subject in subjects]
    if len(figures) == 1 and call.op in ("max", "min", "mean") and not {"by", "as", "smooth"} & set(call.arguments):
        figures[0].notes += _daily_addition(request, subjects[0])
    if (asked, call.op) == ("value", "total"):  # the sentence about a value ends with its time
        figures[0].fields["when"] = "in all"
    if len(figures) == 1 and has_condition(call) and not call.get("where"):
        figure = figures[0]
        figure.verdict = yes_or_no(bool(Condition.of(call, figure.subject).holds(np.array([figure.value]))[0]))
    if call.op == "total" and set(call.arguments) <= {"time", "unit"}:
        request.notes += [note for subject in subjects for note in _blanks_left_out(subject)][:2]
    if call.op == "total" and len(call.all("time")) == len(figures) > 1:
        request.notes.append(f"Together they come to {subjects[0].figure(sum(one.value for one in figures))}.")
    return report(request, figures)


def _blanks_left_out(subject: Subject) -> list[str]:
    """A counter's total loses nothing by them."""
    blank = np.isnan(subject.source.values)
    count = int((blank & subject.period.mask if subject.period else blank).sum())
    if not count or counters.is_counter(subject.source):
        return []
    return [f"The total of {subject.name} leaves out {wording.counted(count, 'blank value')}."]


def _meant_of_counter(request: Request) -> Call:
    """ "How much in June" and "the daily average" are about what a counter added, unless its reading is asked for."""
    call, by = request.call, request.call.get("by") or ""
    how_much = call.op == "value" and set(call.arguments) - {"unit"} == {"time"} and _HOW_MUCH.search(request.question)
    averaged = call.op == "mean" and by.endswith("mean") and by.split()[0] in CALENDAR_GROUPS
    if not (how_much or averaged) or _READING.search(request.question):
        return call
    series = request.series()
    if not all(map(counters.is_counter, series)):
        return call
    if averaged:
        return replace(call, arguments=call.arguments | {"by": (by.replace("mean", "total"),)})
    return replace(call, op="total") if all(one and one.mask.sum() > 1 for one in request.periods(series[0])) else call


def _is_between_readings(request: Request, call: Call) -> bool:
    """A counter's gain "from 1 May to 1 June" ends at that reading, while its total includes that day."""
    if not set(call.arguments) <= {"time", "unit"} or not (call.op == "change" or _GAIN.search(request.question)):
        return False
    periods = request.periods(request.series()[0])
    return all(one and _RANGE.search(one.words) and _TWO_MOMENTS.fullmatch(one.label) for one in periods)


def _gain(subject: Subject) -> Figure:
    first, last = (f"{subject.figure(subject.values[i])} {subject.when(i)}" for i in (0, -1))
    note = f"The readings are a running total, so this is what they added from {first} to {last}."
    return Figure(subject, "total", float(counters.additions(subject.values).sum()), notes=[note])


def _daily_addition(request: Request, subject: Subject) -> list[str]:
    """For a counter, the same statistic of what it added each day, which is more often what was meant."""
    if subject.clock.wall is None or subject.clock.step > DAY or not counters.is_counter(subject.source):
        return []
    call = replace(request.call, arguments=request.call.arguments | {"by": ("day total",)})
    figure = STATISTICS[call.op](replace(request, call=call, notes=[]).subjects([subject.source])[0], call)
    when = "" if figure.index is None else f" {figure.subject.when(figure.index)}"
    return [f"It is a running total: the {figure.what} added in a day was {figure.text}{when}."]


def _at_extreme(request: Request, words: str) -> Result:
    """The subjects at the moment when another series was highest or lowest."""
    subjects, other = request.subjects(), request.subjects(request.matching(words))[0]
    extreme = _extreme(other, Call("max" if request.call.get("peak") else "min"))
    index = extreme.index or 0
    moment, figures = other.keep(slice(index, index + 1)), []
    for subject in subjects:
        at = int(derive.indices_at(moment, subject)[0])
        figures += [point(subject, "value", at)] if at >= 0 else []
    if not figures:
        raise InputError(f"{subjects[0].label} has no value {other.when(index)}.")
    request.notes += [f"That is when {other.label} was at its {extreme.what}, {extreme.text}.", *extreme.notes]
    return report(request, figures)


def _leading_points(subject: Subject, call: Call) -> Result:
    order = lowest(-subject.values if call.op == "max" else subject.values, how_many(call, 1))
    figures = [point(subject, call.op, int(index)) for index in order]
    rows = [{"value": figure.text, "when": subject.when(index)} for figure, index in zip(figures, order, strict=True)]
    return Result("list", {"name": subject.name}, rows, [figure.evidence(call.op) for figure in figures])


def summary(request: Request) -> Result:
    subjects = request.subjects()[:MAX_ROWS]
    subject = subjects[0]
    if len(subjects) == 1 and subject.group:
        shown = range(min(len(subject.values), MAX_ROWS))
        rows = [{"value": subject.figure(subject.values[i]), "when": subject.when(i)} for i in shown]
        cut = [f"These are the first {MAX_ROWS} of {len(subject.values)}."] if len(subject.values) > MAX_ROWS else []
        evidence = [point(subject, "group", i).evidence("summary") for i in shown]
        return Result("list", {"name": subject.name}, rows, evidence, cut)
    rows = [
        {
            "name": s.name,
            "mean": s.figure(s.values.mean()),
            "median": s.figure(np.median(s.values)),
            "count": s.points(len(s.values)),
            **_levels(s),
        }
        for s in subjects
    ]
    return Result("ok", rows=rows, evidence=[s.evidence("mean", s.values.mean()) for s in subjects])


def difference(request: Request) -> Result:
    """The last two figures of the conversation, against each other."""
    if len(request.memory.figures) < 2:
        raise InputError("Ask for two figures first, or name what to compare.")
    (before, _, old), (after, _, new) = request.memory.figures
    (first, second) = (f"{s.figure(v)} ({what} of {s.name})" for s, what, v in request.memory.figures)
    if before.unit != after.unit:
        raise InputError(f"{first} and {second} are in different units.")
    fields = {"value": after.figure(abs(new - old)), "first": first, "last": second}
    notes = [f"That is a change of {printing.quantity((new - old) / abs(old) * 100, '%')}."] if old else []
    notes += [f"Their ratio is {wording.number(new / old)}."] if old else []
    return Result("ok", fields, evidence=[after.evidence("difference", new - old)], notes=notes)
