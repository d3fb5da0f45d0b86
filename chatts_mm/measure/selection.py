"""Resolving a call's words against the file: which series, which period, derived how."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from chatts_mm import wording
from chatts_mm.attributes import Attributes
from chatts_mm.measure import counters, derive
from chatts_mm.measure.clock import DAY
from chatts_mm.measure.conditions import Condition
from chatts_mm.measure.grammar import ALL, Call
from chatts_mm.measure.names.resolve import NameResolver, varies
from chatts_mm.measure.periods.resolve import Period, Reference, resolve_period
from chatts_mm.measure.result import Refusal
from chatts_mm.measure.subject import Subject
from chatts_mm.series import Floats, Series, SeriesSet

if TYPE_CHECKING:
    from chatts_mm.detection.report import Report
    from chatts_mm.detection.rulebook import Rule

Perceive = Callable[[Floats], Attributes]
EDITED = " (edited)"
_READS_LEVELS = ("max", "min", "mean", "median", "total", "value", "last")
_COMPARES_LEVELS = (*_READS_LEVELS, "std", "range", "percentile", "change")


@dataclass
class Memory:
    """What follow-up questions lean on."""

    reference: Reference = field(default_factory=Reference)
    series: list[Series] = field(default_factory=list)
    figures: list[tuple[Subject, str, float]] = field(default_factory=list)
    """The last two figures reported, each with what it is."""
    order: tuple[Call, str] | None = None
    """The last request to generate, and its words."""
    makings: tuple[list[Series], ...] = ()
    """What each request to generate or edit made, the latest last. Some of it may have been replaced since."""
    forecast: Call | None = None
    """The last forecast, with what it took over from those before."""
    detection: "Report | None" = None
    """The last search for anomalies, over all of the time."""
    rules: "tuple[Rule, ...]" = ()
    messages: tuple[str, ...] = ()
    """The user's latest messages, which may hold rules that are asked for later."""

    def point_at(self, subject: Subject, index: int) -> None:
        """Make this the moment that "then" and "that day" refer to."""
        self.reference = replace(self.reference, moment=subject.moment(index))


@dataclass
class Request:
    """One call, and everything an operation needs to answer it."""

    call: Call
    question: str
    data: SeriesSet
    names: NameResolver
    perceive: Perceive
    memory: Memory
    notes: list[str] = field(default_factory=list)
    claims: tuple[Call, ...] = ()
    """What each option of the question claims, as the model read it."""
    _periods: dict[Hashable, list[Period | None]] = field(default_factory=dict, repr=False)

    def matching(self, words: str, *, strict: bool = True) -> list[Series]:
        """The series that the words name; unless `strict`, every one that they could name."""
        match = self.names.resolve(words)
        if match.status == "absent":
            raise self._absent(words)
        found = list(match.series)
        if words.lower() not in self.question.lower():  # carried over from an edit, so "it" is what that made
            found = [edited if (edited := self.edited(one)) in self.memory.series else one for one in found]
        return self._one_of(found) if len(found) > 1 and strict else found

    def _absent(self, words: str) -> Refusal:
        return Refusal("absent series", words=f'"{words}"', names=wording.listed(self.data.names))

    def edited(self, series: Series) -> Series:
        """The conversation's latest edit of the series, or the series itself."""
        return self.data[name] if (name := series.name + EDITED) in self.data else series

    def _one_of(self, tied: list[Series]) -> list[Series]:
        """Settle a tie by the rest of the question, the conversation, or which of them varies; or else ask."""
        taken = [match.series for words in self.call.series if (match := self.names.resolve(words)).status == "match"]
        free = [series for series in tied if (series,) not in taken]
        for hint in (self.names.mentioned(self.question), self.memory.series, filter(varies, free)):
            if len(chosen := [series for series in hint if series in free]) == 1:
                return chosen
        varying = list(filter(varies, self.data))
        if len(self.call.series) == 1 and len(varying) > 1 and set(tied) >= set(varying) and self._alike(tied):
            return tied  # a word for all of them, such as "counter" or "host"
        raise _which(tied)

    def _alike(self, series: list[Series]) -> bool:
        """Whether they measure one thing in several places, so that ranking them makes sense unasked."""
        return len({one.unit for one in series if varies(one)}) <= 1 and self.names.resolve("value").status != "match"

    def series(self, *, everything: bool = False) -> list[Series]:
        """The series that the call names. If it names none, all of them when `everything`, else the likeliest."""
        words = [word for word in self.call.series if word != ALL]
        if self.call.op in _READS_LEVELS and (other := self.names.other_quantity(self.question)):
            raise self._absent(other)
        if ALL in self.call.series:
            narrowed = [match.series for word in words if len((match := self.names.resolve(word)).series) > 1]
            found = list(narrowed[0] if narrowed else self.data)
        elif words:
            found = [series for word in words for series in self.matching(word, strict=not everything)]
        else:
            found = self.names.mentioned(self.question) or (list(self.data) if everything else self._likeliest())
        excluded = [series for word in self.call.all("except") for series in self.names.resolve(word).series]
        found = [series for series in dict.fromkeys(found) if series not in excluded] or found
        self.memory.series = found
        return found

    def _likeliest(self) -> list[Series]:
        """The series last talked about, the file's main one, or all of them."""
        if self.memory.series:
            return self.memory.series
        if (main := self.names.main()) is not None:
            return [main]
        if self.call.op in _COMPARES_LEVELS and not self._alike(list(self.data)):
            raise _which(list(self.data))
        return list(self.data)

    def periods(self, series: Series) -> list[Period | None]:
        """A second period may lean on the first: "last month against the same month a year earlier"."""
        reference = self.memory.reference
        key = (series if series.times is None else id(series.times), self.call.all("time"), reference)
        if key not in self._periods:
            found: list[Period | None] = []
            for words in self.call.all("time"):
                found.append(period := resolve_period(words, series, reference))
                reference = Reference(None, period)
            self._periods[key] = found or [None]
        return self._periods[key]

    def subjects(self, series: list[Series] | None = None, *, amounts: bool = False) -> list[Subject]:
        """One subject for each series and period that has values. With `amounts`, a counter gives what it added."""
        wholes = [Subject.of(one) for one in series or self.series()]
        filled = [subject for subject in wholes if len(subject.values)]
        if not filled:
            raise Refusal("absent values", name=wording.listed([subject.label for subject in wholes]))
        filled = (
            derive.in_common_unit(filled) if self.call.op in _COMPARES_LEVELS or self.call.get("combine") else filled
        )
        if (how := self.call.get("combine")) and len(filled) > 1:
            filled = [derive.combined(filled, how)]
        pairs = [(whole, period) for whole in filled for period in self.periods(whole.source)]
        derived = [self._derive(whole, period, amounts) for whole, period in pairs]
        found = [subject for subject in derived if subject is not None]
        if len(found) < len(derived) and (not found or len(derived) == 2):
            raise self._uncovered(*pairs[derived.index(None)])
        for subject in found[:2]:
            self.notes += [*(subject.period.notes if subject.period else ()), *subject.notes]
        if found[-1].period:
            self.memory.reference = replace(self.memory.reference, period=found[-1].period)
        return found

    def _uncovered(self, whole: Subject, period: Period | None) -> Refusal:
        words = period.label if period else "the request"
        if other := self.call.get("where"):
            words += f" and the condition on {other}"
        return Refusal("absent period", name=whole.label, words=words, start=whole.stamp(0), end=whole.stamp(-1))

    def _derive(self, whole: Subject, period: Period | None, amounts: bool) -> Subject | None:
        call, subject = self.call, replace(whole, period=period, notes=[])
        by, change = call.get("by"), call.get("as")
        if (amounts or (by or "").endswith("total")) and counters.is_counter(whole.source):
            # What several days added must not compete as one day's.
            ranks_days = call.op in ("max", "min") and by == "day total"
            added = counters.increments(subject, 1.5 * DAY if ranks_days else np.inf)
            subject = replace(subject, values=added).keep(np.isfinite(added))
            subject.notes.append("The readings are a running total, so this counts what they added.")
        if unit := call.get("unit"):
            subject = derive.in_unit(subject, unit)
        # Changes and averages reach back before the period; groups and drawdowns are formed within it.
        steps = [self._smooth, self._change, self._restrict]
        if by or change == "drawdown":
            steps = [self._restrict, self._group, self._smooth, self._change]
        for step in steps:
            subject = step(subject)
            if not len(subject.values):
                return None
        return subject

    def _group(self, subject: Subject) -> Subject:
        return derive.grouped(subject, by) if (by := self.call.get("by")) else subject

    def _smooth(self, subject: Subject) -> Subject:
        return derive.smoothed(subject, window) if (window := self.call.get("smooth")) else subject

    def _change(self, subject: Subject) -> Subject:
        how = self.call.get("as")
        if how == "diff" and not subject.group and counters.is_counter(subject.source):
            # What built up over blank readings is not one step's.
            return derive.changes(subject, how).keep(np.diff(subject.rows) == 1)
        return derive.changes(subject, how) if how else subject

    def _restrict(self, subject: Subject) -> Subject:
        keep = subject.at_rows(subject.period.mask) if subject.period else np.ones(len(subject.rows), bool)
        if words := self.call.get("where"):
            other = Subject.of(self.matching(words)[0])
            if not len(other.values):
                raise Refusal("absent values", name=other.label)
            condition = Condition.of(self.call, other)
            keep = keep & condition.holds(derive.values_at(subject, other))
            subject = replace(subject, label=f"{subject.label} while {other.label} was {condition}")
        return subject.keep(keep)


def _which(candidates: list[Series]) -> Refusal:
    return Refusal("ambiguous", names=wording.listed([series.name for series in candidates], last="or"))
