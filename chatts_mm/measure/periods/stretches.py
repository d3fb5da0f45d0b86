"""The grammar of one unbroken stretch of time: a named span, a part of one, or a range between two."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from chatts_mm.errors import InputError
from chatts_mm.measure.periods.calendar import calendar_name, choose
from chatts_mm.measure.periods.daily import CLOCK, DAY_PART, OPEN_CLOCK, WINDOW, read_window
from chatts_mm.measure.periods.relative import (
    anchor_for,
    beside,
    from_data_ends,
    from_previous_answer,
    referent,
    weekend_of,
)
from chatts_mm.measure.periods.rows import fraction
from chatts_mm.measure.periods.spans import (
    DAY,
    HOUR,
    MONTHS_IN,
    TICK,
    UNIT,
    Named,
    Span,
    Timeline,
    floor,
    once,
    shift,
    whole,
)
from chatts_mm.measure.periods.words import MONTH, NUMBER, WEEKDAY, WEEKDAYS, rewrite, rules

_CYCLES = [None, "year", "month", "week", "day"]
_IDIOMS = rules(
    (r"^tonight$", "today night"),
    (r"\blast (night|evening)\b", r"yesterday \1"),
    (rf"\bthis ({DAY_PART})\b", r"today \1"),
    (rf"\b(?:that|same) ({DAY_PART})\b", r"that day \1"),
    (rf"^(year|month) (end|start)(?= (?:\d{{4}}|{MONTH})|$)", r"\2 \1"),
    (r"^(end|start) (?:year|month) (?=.)", r"\1 "),
)


def _is_day(named: Named, timeline: Timeline) -> bool:
    return choose(named, timeline).is_one("day")


def _timed(text: str, timeline: Timeline) -> Named | None:
    """A time or a part of the day, on a named day or on any."""
    found = re.fullmatch(rf"(?P<time>{WINDOW})(?: (?P<day>.+))?", text) or re.fullmatch(
        rf"(?P<day>.+?) (?!to )(?P<time>{WINDOW})", text
    )
    if not found:
        return None
    window = read_window(found["time"])
    day = read_single(found["day"], timeline) if found["day"] else Named("day", lambda start: whole(start, "day"))
    return day.map(window.on) if day and _is_day(day, timeline) else None


def _slice(span: Span, begin: float, end: float) -> Span:
    """A share of a span, cut at whole years, months, days or hours as its length suits."""
    length = span.end - span.start
    unit = "year" if length > 3000 * DAY else "month" if length > 80 * DAY else "day" if length > 2 * DAY else "minute"
    slack = {"year": 30 * DAY, "month": 5 * DAY}.get(unit, TICK)
    start, stop = (floor(span.start + length * share + slack, unit) for share in (begin, end))
    return Span(max(start, span.start), span.end if end == 1 else stop, notes=span.notes)


def _vague(word: str) -> Callable[[Span], Span]:
    begin, end = {"early": (0, 1 / 3), "middle": (1 / 3, 2 / 3), "late": (2 / 3, 1)}[
        {"start": "early", "end": "late"}.get(word, word)
    ]

    def part(span: Span) -> Span:
        piece = _slice(span, begin, end)
        if span.is_one("month"):  # The 1st to the 10th, the 11th to the 20th, and the rest.
            start = span.start + round(30 * begin) * DAY
            piece = replace(piece, start=start, end=span.end if end == 1 else start + 10 * DAY)
        elif span.is_one("year") and word in ("start", "end"):
            piece = whole(span.start if word == "start" else span.end - TICK, "month").noting(*span.notes)
        return piece.noting(f"That part of {span.label} is taken as {piece.label}.")

    return part


def _counted(place: int | None, count: float, unit: str) -> Callable[[Span], Span | None]:
    """The nth `count` units of a span, or with no place the last."""

    def part(span: Span) -> Span | None:
        if unit in (*WEEKDAYS, "weekend"):
            weekday = 5 if unit == "weekend" else WEEKDAYS.index(unit)
            days = (span.start + offset * DAY for offset in range((span.end - span.start).days))
            hits = [whole(day, "day").noting(*span.notes) for day in days if day.weekday() == weekday]
            hit = hits[place - 1 : place] if place else hits[-1:]
            return None if not hit else weekend_of(hit[0]) if unit == "weekend" else hit[0]
        start = shift(span.start, (place - 1) * count, unit) if place else shift(span.end, -count, unit)
        end = min(shift(start, count, unit), span.end) if place else span.end
        return Span(max(start, span.start), end, notes=span.notes) if start < span.end else None

    return part


def _part(text: str, timeline: Timeline) -> Named | None:
    """A part of a named span, or the week that holds one."""
    change: Callable[[Span], Span | None]
    if found := re.fullmatch(rf"(?:#(\d+)|last|final) (?:({NUMBER}) )?({UNIT}|{WEEKDAY}|weekend) (?P<of>.+)", text):
        if found[2] and not re.fullmatch(UNIT, found[3]):
            return None
        change = _counted(int(found[1]) if found[1] else None, float(found[2] or 1), found[3])
    elif (found := re.fullmatch(r"(\S+ (?:\d+ %|\S+)) (?P<of>.+)", text)) and (share := fraction(found[1])):
        change = partial(_slice, begin=share[0], end=share[1])
    elif found := re.fullmatch(r"(early|middle|late|start|end) (?:part )?(?P<of>.+)", text):
        change = _vague(found[1])
    elif found := re.fullmatch(r"(week|weekend)( ending| ended)? (?P<of>.+)", text):
        day = read_single(found["of"], timeline)
        if not day or not _is_day(day, timeline):
            return None
        if found[1] == "weekend":
            return day.map(weekend_of)
        if found[2]:
            return day.map(lambda span: replace(span, start=span.end - 7 * DAY))
        return day.map(lambda span: whole(span.start, "week").noting(*span.notes, "Weeks run from Monday to Sunday."))
    else:
        return None
    unit = found["of"]
    outer = Named(unit, lambda start: whole(start, unit)) if unit in _CYCLES else read_single(unit, timeline)
    return outer and outer.map(change)


def _offset(text: str, timeline: Timeline) -> Named | None:
    """Beside X, which defaults to the last answer: "the week before X", or the one day "3 days after X"."""
    found = re.fullmatch(rf"(span )?(?:({NUMBER}) )?({UNIT}) (before|after|next|previous)(?: (.+))?", text)
    if not found:
        return None
    count, unit, way = float(found[2]) if found[2] else None, found[3], 1 if found[4] in ("after", "next") else -1
    anchor = once(anchor_for(unit, timeline)) if found[5] in (None, "that") else read_single(found[5], timeline)
    if count and not found[1]:
        return anchor and anchor.map(lambda span: span.moved(way * count, unit))
    return anchor and anchor.map(lambda span: beside(span, count, unit, way))


def read_single(text: str, timeline: Timeline) -> Named | None:
    """One named span."""
    if named := timeline.own_name(text):
        return named
    text = rewrite(text, _IDIOMS)
    if text == "now":
        return once(Span(timeline.last, timeline.last + TICK, instant=True))
    if named := calendar_name(text, timeline):
        return named
    if span := from_previous_answer(text, timeline) or from_data_ends(text, timeline):
        return once(span)
    if found := re.fullmatch(rf"(?:rest|remainder) (?:that )?({UNIT})", text):
        start = referent(timeline).stop
        return once(Span(start, whole(start - TICK, found[1]).end))
    return _timed(text, timeline) or _part(text, timeline) or _offset(text, timeline)


def _bound(text: str, timeline: Timeline) -> Named | None:
    """One end of a range. There "the end of March" is where March ends, not its last days."""
    if found := re.fullmatch(r"(start|end|date)(?: data)?", text):
        moment = timeline.first if found[1] == "start" else timeline.last
        return once(Span(moment, moment + TICK, instant=True))
    if (found := re.fullmatch(r"(start|end) (.+)", text)) and (named := read_single(_this(found[2]), timeline)):
        if found[1] == "start":
            return named.map(lambda span: Span(span.start, span.start, notes=span.notes, name=span.label))
        return named.map(lambda span: Span(span.end, span.end, notes=span.notes, name=f"the end of {span.label}"))
    return read_single(text, timeline)


def _this(text: str) -> str:
    return f"this {text}" if re.fullmatch(UNIT, text) else text


def pair(left: str, right: str, timeline: Timeline, join: Callable[[Span, Span], Span]) -> Named | None:
    """Two spans joined, the vaguer taking its missing year, month or day from the other."""
    if re.search(DAY_PART, right) and not re.search(rf"{DAY_PART}|{CLOCK}", left):
        return None
    if re.search(MONTH, f"{left} {right}") or "-" in left:
        left, right = (re.sub(r"^(\d\d?)(?=$| \d{4}$)", r"#\1", text) for text in (left, right))
    if found := re.fullmatch(r"(#\d+) (\d{4})", right):
        left, right = f"{left} {found[2]}", found[1]
    first, last = _bound(left, timeline), _bound(right, timeline)
    if not first or not last:
        return None
    if _CYCLES.index(first.cycle) <= _CYCLES.index(last.cycle):
        return first.map(lambda span: (other := last.next_to(span, 1)) and join(span, other))
    return last.map(lambda span: (other := first.next_to(span, -1)) and join(other, span))


def _between(first: Span, last: Span) -> Span:
    if last.stop <= first.start:
        raise InputError(f"The range ends ({last.label}) before it starts ({first.label}). Swap its ends.")
    return Span(first.start, last.stop, notes=first.notes + last.notes)


def _strictly_between(first: Span, last: Span) -> Span:
    return _between(replace(first, start=first.stop), replace(last, end=last.start, instant=False))


def _range(text: str, timeline: Timeline) -> Named | None:
    if found := re.fullmatch(r"after (.+?) (?:and |but )?before (.+)", text):
        return pair(found[1], found[2], timeline, _strictly_between)
    ends = re.sub(r"^(?:from|since) ", "", re.sub(rf"\b({UNIT}) to date", r"\1 so far", text)).split(" to ")
    if found := re.fullmatch(r"(\d{4}) from (.+)", ends[0]):
        ends[0] = f"{found[2]} {found[1]}"
    return pair(ends[0], ends[1], timeline, _between) if len(ends) == 2 else None


def _around(span: Span, timeline: Timeline) -> Span:
    if span.instant:
        pad = max(2 * timeline.step, min(HOUR / 2, (timeline.last - timeline.first) / 20))
        start, end = span.start - pad, span.stop + pad
    else:
        unit = next((unit for unit in MONTHS_IN if span.is_one(unit)), "day")
        count = 3 if unit == "day" and timeline.step >= DAY else 1
        start, end = shift(span.start, -count, unit), shift(span.end, count, unit)
    wider = Span(start, end, notes=span.notes)
    return wider.noting(f'"Around {span.label}" is taken as {wider.label}.')


def _open_ended(text: str, timeline: Timeline) -> Span | None:
    """Everything since, after, before, until or around a span."""
    found = re.fullmatch(r"(since|from|after|before|until|through|around|as)(?: (.+))?", text)
    if not found or not (found[2] or found[1] in ("since", "after", "before")):
        return None
    word = found[1]
    named = (read_single if word in ("around", "as") else _bound)(found[2] or "that", timeline)
    if not named:
        return None
    span = choose(named, timeline)
    if word == "around":
        return _around(span, timeline)
    if word == "as" or (word == "from" and span.stop - span.start > TICK):
        return span if word == "as" else span.noting(f'This is {span.label} alone; say "since" for all that follows.')
    start = timeline.first
    end = timeline.last + TICK
    if word in ("since", "from", "after"):
        start = span.stop if word == "after" else span.start
        end = max(start, end)
    else:
        end = span.start if word == "before" else span.stop
        start = min(start, end)
    return Span(start, end, notes=span.notes, name=f"{word} {span.label}")


def read_named(text: str, timeline: Timeline) -> Named | None:
    """A span or a range that may lack its year, month or day."""
    return read_single(text, timeline) or _range(text, timeline)


def read_stretch(text: str, timeline: Timeline) -> Span | None:
    """The one stretch of time that the text names, or None if it names none."""
    named = None if re.fullmatch(OPEN_CLOCK, text) else read_named(text, timeline)
    return choose(named, timeline) if named else _open_ended(text, timeline)
