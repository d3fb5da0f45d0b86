"""Reporting figures: one as it is, or several ranked against each other."""

from dataclasses import dataclass, field

import numpy as np

from chatts_mm import wording
from chatts_mm.measure.amounts import parse_number
from chatts_mm.measure.grammar import Call
from chatts_mm.measure.result import Evidence, Fields, Result, yes_or_no
from chatts_mm.measure.selection import Request
from chatts_mm.measure.subject import Indices, Subject
from chatts_mm.series import Floats

MAX_ROWS = 31


@dataclass
class Figure:
    """`index` is the point that the figure comes from, if there is one."""

    subject: Subject
    what: str
    value: float
    index: int | None = None
    verdict: str = "ok"
    fields: Fields = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return self.subject.figure(self.value)

    def evidence(self, op: str) -> Evidence:
        return self.subject.evidence(op, self.value, *([] if self.index is None else [(self.index, self.index)]))


def point(subject: Subject, what: str, index: int) -> Figure:
    return Figure(subject, what, float(subject.values[index]), index)


def how_many(call: Call, default: int) -> int:
    words = call.get("top")
    return int(np.clip(parse_number(words), 1, MAX_ROWS)) if words else default


def lowest(values: Floats, count: int) -> Indices:
    """Where the lowest values are, the lowest first, and of equal ones the earliest."""
    near = np.flatnonzero(values <= (np.partition(values, count)[count] if count < len(values) else np.inf))
    return near[np.argsort(values[near], kind="stable")[:count]]


def report(request: Request, figures: list[Figure]) -> Result:
    """One figure as it is, or several ranked."""
    figures = [figure for figure in figures if np.isfinite(figure.value)] or figures[:1]
    reported = [(figure.subject, figure.what, figure.value) for figure in figures[:2] if np.isfinite(figure.value)]
    request.memory.figures = [*request.memory.figures, *reported][-2:]
    call = request.call
    ranking = (
        figures if call.get("is") else sorted(figures, key=lambda figure: figure.value, reverse=not _wants_lowest(call))
    )
    if ranking[0].index is not None:
        request.memory.point_at(ranking[0].subject, ranking[0].index)
    return _single(ranking[0], call) if len(ranking) == 1 else _ranked(ranking, call)


def _wants_lowest(call: Call) -> bool:
    return bool(call.get("pick")) or call.op == "min"


def _single(figure: Figure, call: Call) -> Result:
    fields = {"name": figure.subject.name, "what": figure.what, **figure.fields}
    if np.isfinite(figure.value):
        fields["value"] = figure.text
    if figure.index is not None:
        fields["when"] = figure.subject.when(figure.index)
    evidence = figure.evidence(call.op) if "value" in fields else figure.subject.evidence(call.op, None)
    return Result(figure.verdict, fields, evidence=[evidence], notes=figure.notes)


def _gap(best: Figure, other: Figure) -> str:
    gap = abs(best.value - other.value)
    if best.subject.unit == "%":
        return f"The difference is {wording.number(gap)} percentage points."
    if min(best.value, other.value) <= 1e-18 * max(best.value, other.value, 0):
        return f"The difference is {best.subject.figure(gap)}."
    share, ratio = wording.number(gap / other.value * 100), wording.number(best.value / other.value)
    return f"The difference is {best.subject.figure(gap)} ({share}%), a ratio of {ratio}."


def _ranked(figures: list[Figure], call: Call) -> Result:
    first = figures[0]
    by_period = len({figure.subject.source for figure in figures}) == 1

    def who(figure: Figure) -> str:
        period = figure.subject.period
        return period.label if by_period and period else figure.subject.label if same_period else figure.subject.name

    def amount(figure: Figure) -> str:
        timed = figure.index is not None and not by_period
        return figure.text + (f" {figure.subject.when(figure.index or 0)}" if timed else "")

    same_period = len(call.all("time")) < 2
    scope = first.subject.period.label if first.subject.period and same_period else None
    what = f"{first.what} of {first.subject.label}" if by_period else f"{first.what} ({scope})" if scope else first.what
    if claim := call.get("is"):
        others = [figure.value for figure in figures[1:]]
        verdict = yes_or_no(first.value > max(others) if claim == "higher" else first.value < min(others)) + " compared"
    else:
        verdict = "tied" if figures[0].value == figures[1].value else "lowest" if _wants_lowest(call) else "highest"
    best, *rest = figures[: max(2, how_many(call, 5))]
    fields = {
        "best": who(best),
        "what": what,
        "value": amount(best),
        "rest": wording.listed([f"{amount(figure)} for {who(figure)}" for figure in rest], MAX_ROWS),
    }
    comparable = len(figures) == 2 and best.subject.unit == rest[0].subject.unit and verdict != "tied"
    notes = [_gap(best, rest[0])] if comparable else []
    return Result(verdict, fields, evidence=[figure.evidence(call.op) for figure in (best, *rest)], notes=notes)
