"""Things the calendar names, such as "March" or "Q3 2020", and the choice among their occurrences."""

import re
from dataclasses import replace
from datetime import datetime
from itertools import islice

from chatts_mm.errors import InputError
from chatts_mm.measure.periods.digits import full_year
from chatts_mm.measure.periods.spans import DAY, Named, Span, Timeline, floor, once, shift, whole
from chatts_mm.measure.periods.words import MONTH, MONTHS, WEEKDAY, WEEKDAYS

_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "winter": 0}
_HOLIDAYS = {
    r"new (?:year|years) eve|nye": "dec 31",
    r"new (?:year|years)(?: day)?": "jan 1",
    r"valentines?(?: day)?": "feb 14",
    r"(?:st|saint) patricks?(?: day)?": "mar 17",
    r"april fools(?: day)?|apr fools(?: day)?": "apr 1",
    r"juneteenth": "jun 19",
    r"independence day": "jul 4",
    r"bastille day": "jul 14",
    r"halloween": "oct 31",
    r"(?:veterans|armistice|remembrance) day": "nov 11",
    r"christmas eve": "dec 24",
    r"christmas(?: day)?": "dec 25",
    r"boxing day": "dec 26",
}
_HOLIDAY = re.compile("|".join(f"({pattern})" for pattern in _HOLIDAYS))


def choose(named: Named, timeline: Timeline) -> Span:
    """The occurrence that the data covers. Of several, the one the conversation is in, or else the latest."""
    held = list(islice(filter(timeline.holds, named.occurrences(timeline.last, timeline.first)), 2))
    if len(held) > 1 and named.cycle:
        if span := _in_conversation(named, named.cycle, timeline):
            return span.noting(f"The {named.cycle} was assumed from the previous question: {span.label}.")
        return held[0].noting(f"No {named.cycle} was given, so the latest in the data is used: {held[0].label}.")
    cycle = named.cycle or "day"
    fallback = named.at(floor(timeline.last, cycle)) or named.next_to(whole(timeline.last, cycle), -1)
    if chosen := held[0] if held else fallback:
        return chosen
    raise InputError("The calendar has no such date. Check the day, its weekday and the month.")


def _in_conversation(named: Named, cycle: str, timeline: Timeline) -> Span | None:
    """The occurrence in the same cycle as the previous period, if that lay within one."""
    previous = timeline.previous
    if previous is None or previous.end > whole(previous.start, cycle).end:
        return None
    span = named.at(floor(previous.start, cycle))
    return span if span and timeline.holds(span) else None


def _day(year: int, month: int, day: int) -> Span | None:
    try:
        return whole(datetime(year, month, day), "day")
    except ValueError:
        return None


def _iso_week(year: int, week: int) -> Span | None:
    try:
        span = whole(datetime.fromisocalendar(year, week, 1), "week")
    except ValueError:
        return None
    return replace(span, name=f"{year}-W{week:02} ({span.label})")


def _months(first: int, count: int, *notes: str) -> Named:
    """Whole months each year. Month 0 is the December before."""
    return Named(
        "year", lambda y: Span(shift(y, first - 1, "month"), shift(y, first + count - 1, "month"), notes=notes)
    )


def _yearly(text: str) -> Named | None:
    """Something that comes once a year."""
    if found := _HOLIDAY.fullmatch(text):
        text = list(_HOLIDAYS.values())[(found.lastindex or 1) - 1]
    if text in MONTHS:
        return _months(MONTHS.index(text) + 1, 1)
    if found := re.fullmatch(rf"(?P<m>{MONTH}) #?(?P<d>\d\d?)", text) or re.fullmatch(
        rf"#?(?P<d>\d\d?) (?P<m>{MONTH})", text
    ):
        month, day = MONTHS.index(found["m"]) + 1, int(found["d"])
        return Named("year", lambda start: _day(start.year, month, day))
    if found := re.fullmatch(r"(?:q|quarter )([1-4])|#([1-4]) quarter", text):
        return _months(3 * int(found[1] or found[2]) - 2, 3)
    if text in ("h1", "h2"):
        return _months(6 * int(text[1]) - 5, 6)
    if (season := re.sub(r"(?: month| season| ?time)$", "", text)) in _SEASONS:
        months = f"{MONTHS[_SEASONS[season] - 1].title()} to {MONTHS[_SEASONS[season] + 1].title()}"
        return _months(_SEASONS[season], 3, f"{season.title()} is taken as {months}, as in the northern hemisphere.")
    if found := re.fullmatch(r"(?:iso )?week (\d\d?)", text):
        week = int(found[1])
        return Named("year", lambda start: _iso_week(start.year, week))
    return None


def _in_year(text: str, timeline: Timeline) -> Named | None:
    """Something yearly with its year, which may be "last year" or "this year"."""
    year = r"(?P<year>\d{4}|(?:last|this|that) year)"
    found = (
        re.fullmatch(rf"(?P<what>.+) {year}", text)
        or re.fullmatch(rf"{year} (?P<what>.+)", text)
        or re.fullmatch(rf"(?P<what>#?\d\d? {MONTH}|{MONTH} #?\d\d?|{MONTH}(?= [4-9]| 3[2-9])) (?P<year>\d\d)", text)
    )
    if not found or not (named := _yearly(found["what"])):
        return None
    if found["year"].isdigit():
        number = full_year(found["year"], timeline)
    elif found["year"] != "that year":
        number = timeline.last.year - (found["year"] == "last year")
    elif anchor := timeline.moment or timeline.previous:
        number = anchor.start.year
    else:
        return None
    return Named(None, lambda _: named.at(datetime(number, 1, 1)))


def _absolute(text: str) -> Named | None:
    if found := re.fullmatch(r"(\d{4})-(\d\d)-(\d\d)", text):
        span = _day(*map(int, found.groups()))
        return Named(None, lambda _: span)
    if found := re.fullmatch(r"([12]\d{3})(?:-(0[1-9]|1[012]))?", text):
        return once(whole(datetime(int(found[1]), int(found[2] or 1), 1), "month" if found[2] else "year"))
    if found := re.fullmatch(r"(\d{3}0)s", text):
        return once(whole(datetime(int(found[1]), 1, 1), "decade"))
    if found := re.fullmatch(r"#(1\d|2[01]) century", text):
        return once(whole(datetime(100 * int(found[1]) - 100, 1, 1), "century"))
    return None


def calendar_name(text: str, timeline: Timeline) -> Named | None:
    """A year, month, date, weekday or the like, or None if the text is not one."""
    if text in WEEKDAYS:
        return Named("week", lambda monday: whole(monday + WEEKDAYS.index(text) * DAY, "day"))
    if found := re.fullmatch(r"#(\d\d?)", text):
        day = int(found[1])
        return Named("month", lambda start: _day(start.year, start.month, day))
    if (found := re.fullmatch(rf"({WEEKDAY}) (.*\d.*)", text)) and (date := calendar_name(found[2], timeline)):
        weekday = WEEKDAYS.index(found[1])
        if re.search(rf"#|-\d\d-|\b\d\d? {MONTH}|{MONTH} \d\d?\b", found[2]):
            return date.map(lambda span: span if span.start.weekday() == weekday else None)
    return _absolute(text) or _in_year(text, timeline) or _yearly(text)
