"""Operations on a condition: whether, when, how often and for how long it held."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from chatts_mm import wording
from chatts_mm.errors import InputError
from chatts_mm.measure import derive, printing, statistics
from chatts_mm.measure.amounts import parse_duration, resolve_amount
from chatts_mm.measure.conditions import Condition, has_condition, runs_in_time
from chatts_mm.measure.figures import MAX_ROWS, Figure, point, report
from chatts_mm.measure.grammar import COMPARISONS, Call
from chatts_mm.measure.result import Evidence, Fields, Result
from chatts_mm.measure.selection import Request
from chatts_mm.measure.subject import Indices, Subject

_MAX_RUNS = 8
_MAX_MARKS = 200


class Breach:
    """Where one subject meets the call's condition. With `for`, only runs that last that long count."""

    def __init__(self, subject: Subject, call: Call) -> None:
        self.subject, self.condition = subject, Condition.of(call, subject)
        self.mask = self.condition.holds(subject.values)
        self.starts, self.ends = runs_in_time(subject, self.mask)
        self.hold = call.get("for")
        fired = self._firing_points()
        lasted = fired <= self.ends
        self.fired, self.firsts, self.lasts = fired[lasted], self.starts[lasted], self.ends[lasted]
        self.count, self.runs = int(np.count_nonzero(self.mask)), len(self.fired)

    @cached_property
    def held(self) -> list[tuple[int, int]]:
        """The first and last index of each run that counts."""
        return self.earliest(self.runs)

    def earliest(self, count: int) -> list[tuple[int, int]]:
        return list(zip(self.firsts[:count].tolist(), self.lasts[:count].tolist(), strict=True))

    def _firing_points(self) -> Indices:
        """The point at which each run would have lasted long enough; past the run's end if it never does."""
        if self.hold is None:
            return self.starts
        hold, subject = parse_duration(self.hold), self.subject
        if isinstance(hold, int):
            return self.starts + min(max(hold - 1, 0), len(subject.values))
        if subject.clock.wall is None:
            raise InputError(f"{subject.label} has no times, so give the duration in points.")
        # A reading spans no time, but a daily or grouped value stands for its whole period.
        covers = subject.group or subject.clock.grain != "point"
        own = 1.05 * float(np.median(np.diff(subject.seconds))) if covers and len(subject.values) > 1 else 0.0
        reached = np.searchsorted(subject.seconds, subject.seconds[self.starts] + hold.total_seconds() - own)
        return np.maximum(reached, self.starts)

    @cached_property
    def extreme(self) -> int:
        """The point furthest past the limit, or nearest to it."""
        return int(self.condition.margin(self.subject.values).argmax())

    @cached_property
    def longest(self) -> tuple[int, int]:
        seconds = self.subject.seconds
        lengths = seconds[self.ends] - seconds[self.starts]
        run = int(np.where(lengths == lengths.max(), self.ends - self.starts, -1).argmax())  # times may repeat
        return int(self.starts[run]), int(self.ends[run])

    @property
    def fields(self) -> Fields:
        rule = f"{self.condition} for {self.hold}{' points' * self.hold.isdigit()}" if self.hold else self.condition
        return {"name": self.subject.name, "rule": str(rule)}

    def at(self, index: int) -> str:
        return f"{self.subject.figure(self.subject.values[index])} {self.subject.when(index)}"

    def run(self, first: int, last: int) -> Fields:
        subject = self.subject
        length = subject.points(last - first + 1)
        if length.endswith("points") and subject.clock.wall is not None:
            length += f" ({subject.clock.length(subject.seconds[last] - subject.seconds[first] + subject.clock.step)})"
        return {"start": subject.stamp(first), "end": subject.stamp(last), "length": length}

    def evidence(self, op: str, value: float | str) -> Evidence:
        return replace(self.subject.evidence(op, value, *self.earliest(_MAX_MARKS)), unit=None)


def _is_amount(words: str) -> bool:
    try:
        resolve_amount(words, None, np.arange(3.0))
    except InputError:
        return False
    return True


def _breaches(request: Request) -> list[Breach]:
    call = request.call
    if where := call.get("where"):  # here the series that the condition is on is the subject
        arguments = {key: values for key, values in call.arguments.items() if key != "where"}
        call = request.call = replace(call, series=(where,), arguments=arguments)
    for key in COMPARISONS:
        words = call.get(key)
        if words and not _is_amount(words) and request.names.resolve(words).status == "match":
            # The limit is another series: test their difference against zero.
            first = tuple(series.name for series in request.series()[:1])
            call = request.call = Call(
                call.op, (*first, words), call.arguments | {key: ("0",), "combine": ("difference",)}
            )
    return [Breach(subject, call) for subject in request.subjects()]


def _nearest_miss(request: Request, breaches: list[Breach], verdict: str) -> Result:
    breach = max(breaches, key=lambda b: float(b.condition.margin(b.subject.values)[b.extreme]))
    request.memory.point_at(breach.subject, breach.extreme)
    fields = {**breach.fields, "value": breach.at(breach.extreme)}
    if len(breaches) > 1:
        fields |= {"name": "each series", "value": f"{fields['value']}, in {breach.subject.name}"}
    evidence = [point(breach.subject, "nearest", breach.extreme).evidence("nearest")]
    if not breach.count:
        return Result(verdict, fields, evidence=evidence)
    evidence.insert(0, replace(breach.subject.evidence("streak", "too short", breach.longest), unit=None))
    return Result(f"{verdict} short", fields | breach.run(*breach.longest), evidence=evidence)


def ever(request: Request) -> Result:
    breaches = _breaches(request)
    hits = [breach for breach in breaches if breach.runs][:MAX_ROWS]
    if not hits:
        return _nearest_miss(request, breaches, "no")
    request.memory.point_at(hits[0].subject, hits[0].fired[0])
    rows = [
        {**b.fields, "when": b.subject.when(b.fired[0]), "peak": b.at(b.extreme), "length": b.run(*b.longest)["length"]}
        for b in hits
    ]
    return Result("yes", rows=rows, evidence=[b.evidence("ever", b.subject.stamp(b.fired[0])) for b in hits])


def always(request: Request) -> Result:
    breaches = _breaches(request)
    broken = [breach for breach in breaches if not breach.mask.all()]
    rows, evidence = [], []
    for breach in (broken or breaches)[:MAX_ROWS]:
        subject, misses = breach.subject, len(breach.mask) - breach.count
        worst = int(breach.condition.margin(subject.values).argmin())
        row = {**breach.fields, "peak": breach.at(worst)}
        rows.append(
            row | ({"count": subject.points(misses), "when": subject.when(int(breach.mask.argmin()))} if broken else {})
        )
        evidence.append(point(subject, "worst", worst).evidence("always"))
    return Result("no" if broken else "yes", rows=rows, evidence=evidence)


def crossing(request: Request) -> Result:
    """`first` and `last`: when the condition held, or without one, the first or latest value."""
    if not has_condition(request.call):
        return statistics.statistic(request)
    breaches = _breaches(request)
    first = request.call.op == "first"
    hits = [(breach, int(breach.fired[0] if first else breach.lasts[-1])) for breach in breaches if breach.runs]
    if not hits:
        return _nearest_miss(request, breaches, "never")
    hits.sort(key=lambda hit: hit[0].subject.order(hit[1]), reverse=not first)
    request.memory.point_at(hits[0][0].subject, hits[0][1])
    del hits[_MAX_RUNS:]
    rows = [{**b.fields, "when": b.subject.when(i), "value": b.subject.figure(b.subject.values[i])} for b, i in hits]
    evidence = [point(b.subject, "crossing", i).evidence(request.call.op) for b, i in hits]
    return Result("found", rows=rows, evidence=evidence)


def frequency(request: Request) -> Result:
    """`count`, `share` and `streak`."""
    call = request.call
    if call.op == "count" and not has_condition(call):
        return statistics.statistic(request)
    breaches = _breaches(request)
    if not any(breach.runs for breach in breaches) and (call.op == "streak" or len(breaches) > 1):
        return _nearest_miss(request, breaches, "never")
    result = report(request, [_FREQUENCIES[call.op](breach) for breach in breaches])
    if len(breaches) == 1:
        breach = breaches[0]
        marks = breach.subject.evidence("", None, breach.longest).marks if call.op == "streak" else None
        result.evidence[0] = replace(result.evidence[0], marks=marks or breach.evidence("", 0).marks)
        if marks:
            request.memory.point_at(breach.subject, breach.longest[0])
    return result


def _count(breach: Breach, as_share: bool = False) -> Figure:
    subject = breach.subject
    count = int((breach.lasts - breach.firsts + 1).sum())
    share = 100 * count / len(subject.values)
    fields = {**breach.fields, "count": subject.points(count), "share": printing.quantity(share, "%")}
    notes = []
    if count and subject.clock.wall is not None and subject.group is None and subject.clock.noun == "point":
        days = wording.counted(derive.days_among(subject, breach.firsts, breach.lasts), "day")
        time = subject.clock.length(count * subject.clock.step)
        notes.append(f"At the usual step that is {time}, in {wording.counted(breach.runs, 'run')} on {days}.")
    what = f"{'share of time' if as_share else 'count'} {breach.condition}"
    counted = replace(subject, unit="%" if as_share else None)
    return Figure(counted, what, share if as_share else count, verdict="found", fields=fields, notes=notes)


def _streak(breach: Breach) -> Figure:
    counted, what = replace(breach.subject, unit=None), f"longest run of points {breach.condition}"
    if not breach.count:
        return Figure(counted, what, 0)
    first, last = breach.longest
    return Figure(counted, what, last - first + 1, verdict="found", fields=breach.fields | breach.run(first, last))


_FREQUENCIES = {"count": _count, "share": lambda breach: _count(breach, as_share=True), "streak": _streak}


def episodes(request: Request) -> Result:
    breaches = _breaches(request)
    hits = [breach for breach in breaches if breach.runs]
    if not hits:
        return _nearest_miss(request, breaches, "never")
    breach = max(hits, key=lambda hit: hit.runs)
    request.memory.point_at(breach.subject, int(breach.firsts[0]))
    notes = [f"These are the first {_MAX_RUNS}."] if breach.runs > _MAX_RUNS else []
    if others := [hit.subject.name for hit in hits if hit is not breach]:
        notes.append(f"It also happened in {wording.listed(others)}.")
    fields = {**breach.fields, "count": wording.counted(breach.runs, "run")}
    rows = [breach.run(first, last) for first, last in breach.earliest(_MAX_RUNS)]
    return Result("found", fields, rows, [breach.evidence("episodes", breach.runs)], notes)
