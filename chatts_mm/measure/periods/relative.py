"""Periods placed by the ends of the data ("the last 3 days") or by the previous answer ("the day before")."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from chatts_mm.errors import InputError
from chatts_mm.measure.periods.calendar import calendar_name
from chatts_mm.measure.periods.spans import (
    DAY,
    LENGTHS,
    MONTHS_IN,
    TICK,
    UNIT,
    Span,
    Timeline,
    floor,
    join_ends,
    shift,
    whole,
)
from chatts_mm.measure.periods.words import NUMBER

_DAYS = {"today": 0, "yesterday": -1, "tomorrow": 1, "day before yesterday": -2}
_ROLLING = ("millisecond", "second", "minute", "hour", "week")


def weekend_of(span: Span) -> Span:
    """The Saturday and Sunday of the week in which the span starts."""
    monday = floor(span.start, "week")
    return Span(monday + 5 * DAY, monday + 7 * DAY, notes=span.notes)


def _from_data(span: Span, timeline: Timeline) -> Span:
    return span.noting(f"Dates count from the data's last point, {timeline.show(timeline.last)}.")


def _edge(timeline: Timeline, count: float, unit: str, *, leading: bool) -> Span:
    """The first or last `count` units of the data."""
    first, last = timeline.first, timeline.last
    if unit in MONTHS_IN and timeline.monthly:
        first, last = floor(first, "month"), whole(last, "month").end - TICK
    if leading:
        span = Span(first, shift(first, count, unit))
    else:
        pad = DAY if unit in MONTHS_IN and (last + DAY).day == 1 else 0 * DAY
        span = Span(shift(last + pad, -count, unit) - pad + TICK, last + TICK)
    rows = range(timeline.row_from(span.start), timeline.row_from(span.end))
    if timeline.times.tz is not None and LENGTHS.get(unit, DAY) < DAY:  # Hours elapse whatever the clocks do.
        times, length = timeline.times, pd.Timedelta(count * LENGTHS[unit])
        inside = np.flatnonzero(times < times[0] + length if leading else times > times[-1] - length)
        rows = range(inside[0], inside[-1] + 1)
        span = timeline.of_rows(rows) if len(rows) < len(times) else span
    return replace(span, name=timeline.of_rows(rows).name, rows=rows) if rows else span


def _working_days(timeline: Timeline, count: int, *, leading: bool) -> Span | None:
    """The first or last `count` weekdays that the data has, if it has no weekends among them."""
    days = np.unique(timeline.ticks[timeline.weekdays() < 5] // (DAY // TICK))
    days = days[:count] if leading else days[-count:]
    rows = np.flatnonzero(np.isin(timeline.ticks // (DAY // TICK), days))
    if not len(rows) or len(rows) <= rows[-1] - rows[0]:
        return None
    span = timeline.of_rows(range(rows[0], rows[-1] + 1))
    return span if len(days) == count else span.noting(f"The data has only {len(days)} weekdays.")


def _last_complete(timeline: Timeline, unit: str) -> Span:
    current = whole(timeline.last, unit)
    return current if timeline.completes(current) else whole(timeline.last, unit, -1)


def _one_unit(which: str, unit: str, timeline: Timeline) -> Span:
    """One unit, as in "last month", "the final day" or "this week"."""
    if which in ("this", "current", "next"):
        return _from_data(whole(timeline.last, unit, which == "next"), timeline)
    if which in ("last", "previous") and LENGTHS.get(unit, 7 * DAY) > DAY:
        return _from_data(_last_complete(timeline, unit), timeline)
    if which == "past" or unit in _ROLLING:
        return _edge(timeline, 1, unit, leading=which == "#1")
    return whole(timeline.first if which == "#1" else timeline.last, unit, -(which == "previous"))


def _last_named(which: str, text: str, timeline: Timeline) -> Span | None:
    """One occurrence, as in "last Friday", "this summer" or "the first weekend"."""
    named = calendar_name("sat" if text == "weekend" else text, timeline)
    if named is None or (cycle := named.cycle) is None or text[0] == "#":
        return None
    named = named.map(weekend_of) if text == "weekend" else named
    if which == "this":
        span = named.at(floor(timeline.last, cycle))
    elif which == "#1":
        span = next(filter(timeline.holds, named.occurrences(timeline.first, timeline.last)), None)
    else:
        spans = named.occurrences(timeline.last, shift(timeline.first, -1, cycle))
        over = timeline.completes if text == "weekend" else lambda span: span.end <= timeline.last
        span = next(filter(timeline.holds if which == "final" else over, spans), None)
    return _from_data(span, timeline) if span and which in ("this", "last", "past") else span


def from_data_ends(text: str, timeline: Timeline) -> Span | None:
    """A period counted from the first or last point, or None if the text is not one."""
    if text.endswith(" data"):
        text = re.sub(r"^last\b", "final", text.removesuffix(" data"))
    if text in _DAYS:
        return _from_data(whole(timeline.last, "day", _DAYS[text]), timeline)
    if found := re.fullmatch(rf"(?:(#1|last|final|past|previous) )({NUMBER}) ({UNIT}|weekday)", text):
        if not float(found[2]):
            return None
        if found[3] == "weekday":
            return _working_days(timeline, int(float(found[2])), leading=found[1] == "#1")
        return _edge(timeline, float(found[2]), found[3], leading=found[1] == "#1")
    if found := re.fullmatch(rf"(?:last|final|past|previous) (?:(\d+) )?(?:full|whole) ({UNIT})", text):
        span = _last_complete(timeline, found[2])
        return Span(shift(span.end, -int(found[1] or 1), found[2]), span.end)
    if found := re.fullmatch(rf"(#1|last|final|past|previous|this|current|next) ({UNIT})", text):
        return _one_unit(found[1], found[2], timeline)
    if found := re.fullmatch(rf"(?:this )?({UNIT}) (?:to date|so far)|so far this ({UNIT})", text):
        start = floor(timeline.last, found[1] or found[2])
        return Span(start, timeline.last + TICK, name=join_ends(timeline.show(start), timeline.show(timeline.last)))
    if found := re.fullmatch(rf"(#1|last|final|past) (?:few|several) ({UNIT})", text):
        return _edge(timeline, 3, found[2], leading=found[1] == "#1").noting('"A few" is taken as 3.')
    if found := re.fullmatch(rf"(\d+) ({UNIT}) ago", text):
        if LENGTHS.get(found[2], DAY) < DAY:
            moment = shift(timeline.last, -int(found[1]), found[2])
            return _from_data(Span(moment, moment + TICK, instant=True), timeline)
        return _from_data(whole(timeline.last, found[2], -int(found[1])), timeline)
    if found := re.fullmatch(rf"#(\d+) ({UNIT})|day (\d+)", text):
        unit, place = found[2] or "day", int(found[1] or found[3]) - 1
        start = shift(timeline.first if unit in _ROLLING else floor(timeline.first, unit), place, unit)
        return Span(start, shift(start, 1, unit), notes=(f"The data's first {unit} counts as {unit} 1.",))
    if found := re.fullmatch(r"(#1|last|final|past|this) (.+)", text):
        return _last_named(found[1], found[2], timeline)
    return None


def referent(timeline: Timeline, *, period_first: bool = False) -> Span:
    """What "that" stands for: the moment last reported, or the period last asked about."""
    span = (timeline.previous if period_first else None) or timeline.moment or timeline.previous
    if span is None:
        raise InputError("No earlier answer gives one time or period to refer to. Name the date.")
    return span


def _that(unit: str, timeline: Timeline) -> Span:
    """The calendar unit that holds the previous answer."""
    anchor = referent(timeline)
    if unit == "week" and timeline.previous and timeline.previous.end - timeline.previous.start == 7 * DAY:
        return timeline.previous
    span = whole(anchor.start, unit)
    if anchor.stop > span.end:
        raise InputError(f"The previous period, {anchor.label}, is not within one {unit}. Name the {unit}.")
    return span


def beside(anchor: Span, count: float | None, unit: str, way: int) -> Span:
    """The `count` units just before (-1) or after (1) the anchor. With no count, one calendar unit where that fits."""
    if count is None and unit not in _ROLLING:
        span = whole(anchor.start if way < 0 else anchor.stop - TICK, unit, way)
        return span.noting(*anchor.notes)
    if anchor.instant and LENGTHS.get(unit, DAY) >= DAY:
        anchor = whole(anchor.start, "day").noting(*anchor.notes)
    edge = anchor.start if way < 0 else anchor.stop
    start, end = sorted((edge, shift(edge, way * (count or 1), unit)))
    return Span(start, end, notes=anchor.notes)


def from_previous_answer(text: str, timeline: Timeline) -> Span | None:
    """A period placed by the previous answer, or None if the text is not one."""
    text = re.sub(r"^(?:that|this) same\b", "same", text)
    if re.fullmatch(r"then|that|it|there|(?:that|this|same) (?:time|moment|row|instant)", text):
        return referent(timeline)
    if re.fullmatch(r"(?:that|this|same) (?:period|window|range|span|interval|stretch|time ?frame|time period)", text):
        return referent(timeline, period_first=True)
    if found := re.fullmatch(rf"(?:that|same) ({UNIT}|date|weekend)", text):
        if found[1] == "weekend":
            return weekend_of(_that("week", timeline))
        return _that(found[1].replace("date", "day"), timeline)
    if found := re.fullmatch(rf"(same \w+) (?:(?:last|previous) ({UNIT})|next ({UNIT})|({UNIT}) (before|after))", text):
        way_word = found[5] or ("after" if found[3] else "before")
        text = f"{found[1]} 1 {found[2] or found[3] or found[4]} {way_word}"
    if found := re.fullmatch(rf"(?:(same \w+) )?({NUMBER}) ({UNIT}) (earlier|before|previous|ago|later|after)", text):
        if found[4] == "ago" and not found[1]:
            return None
        anchor = _shifted_part(found[1], found[3], timeline)
        return anchor and anchor.moved(float(found[2]) * (1 if found[4] in ("later", "after") else -1), found[3])
    if (found := re.fullmatch(r"(previous|next) period|period (before|after)", text)) is not None:
        return _adjacent(
            referent(timeline, period_first=True), 1 if (found[1] or found[2]) in ("next", "after") else -1
        )
    if (timeline.moment or timeline.previous) and (
        found := re.fullmatch(rf"(previous|next) ({NUMBER} )?({UNIT})", text)
    ):
        count = float(found[2]) if found[2] else None
        return beside(anchor_for(found[3], timeline), count, found[3], 1 if found[1] == "next" else -1)
    return None


def anchor_for(unit: str, timeline: Timeline) -> Span:
    """What "the week before" is before: the previous period if that was about a week, else the moment reported."""
    previous = timeline.previous
    alike = previous is not None and abs(shift(previous.start, 1, unit) - previous.end) <= TICK
    return referent(timeline, period_first=alike)


def _shifted_part(same: str | None, unit: str, timeline: Timeline) -> Span | None:
    """What "a year earlier" moves: the part that the words name, or the previous period if it is no longer."""
    if same and not (timeline.moment or timeline.previous) and re.fullmatch(rf"same {UNIT}", same):
        return _from_data(whole(timeline.last, same.removeprefix("same ")), timeline)
    if same:
        return from_previous_answer(same, timeline)
    previous = timeline.previous
    return referent(timeline, period_first=previous is not None and previous.end <= shift(previous.start, 1, unit))


def _adjacent(span: Span, way: int) -> Span:
    """The period of the same length just before or after."""
    if all(floor(edge, "month") == edge for edge in (span.start, span.end)):
        return span.moved(way * round((span.end - span.start).days / 30.44), "month")
    return span.moved(way * (span.end - span.start) / DAY, "day")
