"""What the name of one span means when it looks forward: "Friday", "next month", "in three days", "day 5"."""

import re
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from chatts_mm.forecasting.future.grid import Grid
from chatts_mm.forecasting.future.holidays import holiday
from chatts_mm.forecasting.future.wording import COUNTED
from chatts_mm.measure.periods.calendar import calendar_name
from chatts_mm.measure.periods.rows import fraction, vague_part
from chatts_mm.measure.periods.spans import (
    DAY,
    HOUR,
    LENGTHS,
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
from chatts_mm.measure.periods.stretches import read_single
from chatts_mm.measure.periods.words import MONTH, NUMBER, WEEKDAY, WEEKDAYS

_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1, "day after tomorrow": 2, "day after next": 2}
_YEARS_SEARCHED = 9
_WORKING_WEEK = 5
RECENT = 60 * DAY
"""How long ago something without a year may have started, and still be taken for the one that is under way."""


def instant(moment: datetime) -> Span:
    return Span(moment, moment + TICK, instant=True)


def _each(unit: str) -> Named:
    return Named(unit, lambda start: whole(start, unit))


class Outlook(Timeline):
    """The view forward from the origin, or from the date of a document.

    `seen` is where the past ends, `now` where something immediate starts, and `next` where "the next N days" start.
    """

    def __init__(self, grid: Grid, said: datetime | None = None, *, asking: bool = False) -> None:
        self.grid, self.asking = grid, asking
        self.present, self.seen = grid.origin, grid.steps(0, 0).end
        self.now = self.next = grid.steps(1, 1).start
        self.today = self.seen - DAY if grid.coarse else floor(grid.origin, "day")
        self.quoted = said is not None and grid.dated and said.date() != grid.origin.date()
        if said is not None and self.quoted:
            self.present, self.seen, self.now, self.today = said, said + TICK, said, floor(said, "day")
            self.next = said if grid.fine and said != self.today else self.today + DAY
        points = pd.DatetimeIndex(np.array([self.today - DAY, self.today], "datetime64[us]"))
        super().__init__(points, points)
        self._known: dict[str, Named | None] = {}

    def named(self, text: str) -> Named | None:
        """One span, which may come round again, or None if the text is not one."""
        if text not in self._known:
            refers_back = re.search(
                r"\b(?:that|then|same|it|there|earlier|later)\b|(?:before|after|next|previous)$", text
            )
            self._known[text] = self.own_name(text) if refers_back else read_single(text, self)
        return self._known[text]

    def upcoming(self, named: Named, *, begun: bool | None = None) -> Span | None:
        """The next occurrence. One that has `begun` will do; by default not for weekdays and times of day."""
        if begun is None:
            begun = named.cycle not in ("week", "day")
        spans = named.occurrences(self.seen, shift(self.seen, _YEARS_SEARCHED, named.cycle or "day"))
        fitting = (span for span in spans if (span.stop > self.seen if begun else span.start >= self.seen))
        return next(fitting if named.cycle else spans, None)

    def likeliest(self, named: Named, *, ranged: bool) -> Span | None:
        """Of a yearly span that is under way and its next occurrence, the one that is likely to be meant.

        That is the next if the forecast reaches it and this one is mostly over, or is a range that began long ago.
        """
        current, coming = self.upcoming(named), self.upcoming(named, begun=False)
        if not current or not coming or not named.cycle or not (ranged or named.cycle == "year"):
            return current
        elapsed = self.seen - current.start
        spent = elapsed > current.end - self.seen and coming.start < self.grid.steps(1, self.grid.horizon).end
        stale = ranged and not self.quoted and (named.cycle != "year" or elapsed > RECENT)
        return coming if stale or (spent and not self.quoted) else current

    def latest(self, named: Named) -> Span | None:
        """The last occurrence that has begun."""
        return named.next_to(instant(self.seen - TICK), -1)

    def counted(self, start: datetime, count: float, unit: str) -> Span:
        """`count` units from a moment, or up to it if the count is negative."""
        grid = self.grid
        if grid.fine and LENGTHS.get(unit, DAY) < DAY and start == self.now and not self.quoted:
            steps = count * LENGTHS[unit] / grid.step  # Hours elapse whatever the clocks do.
            count, unit = (steps, "row") if steps.is_integer() else (count, unit)
        if unit == "row":
            step = self.grid.step_at(start if count > 0 else start - TICK)
            first, last = sorted((step, step + round(count) - (1 if count > 0 else -1)))
            return self.grid.steps(first, last)
        if unit == "day" and self.grid.business and 1 <= abs(count) <= _WORKING_WEEK and count == int(count):
            unit = "weekday"
        if unit != "weekday":
            start = self.seen if grid.business and start == self.now and not self.quoted else start
            other = shift(start, count, unit)
            return Span(min(start, other), max(start, other))
        day = np.busday_offset(start.date(), round(count) - (count > 0), roll="forward").astype(datetime)
        edge = datetime.combine(day, start.time() if count < 0 else datetime.min.time())
        return Span(start, edge + DAY) if count > 0 else Span(edge, start)

    def own_name(self, text: str) -> Named | None:
        span = self._of_today(text) or self._of_forecast(text.removesuffix(" data"), text.endswith("data"))
        if span := span or self._this_or_next(text):
            return once(span)
        return holiday(text) or self._cyclic(text) or self._combined(text)

    def _of_today(self, text: str) -> Span | None:
        if text in _DAYS:
            return whole(self.today, "day", _DAYS[text])
        if text == "now":
            return instant(self.now)
        if text == "tonight":
            return Span(self.today + 18 * HOUR, self.today + 30 * HOUR, notes=("Tonight is taken as 18:00 to 06:00.",))
        if found := re.fullmatch(rf"hence ({NUMBER}) ({COUNTED})", text):
            return self._hence(float(found[1]), found[2])
        found = re.fullmatch(rf"(?:next )?({NUMBER}) ({COUNTED})(?: data)?|next (row|weekday|hour|minute)", text)
        if found and float(found[1] or 1):
            unit = found[2] or found[3]
            soon = LENGTHS.get(unit, DAY) < DAY or not text.startswith("next")
            return self.counted(self.now if soon else self.next, float(found[1] or 1), unit)
        return None

    def _hence(self, count: float, unit: str) -> Span:
        """The day that is so far from today, or the step where steps are longer or the unit is shorter."""
        grid = self.grid
        if unit == "row":
            return grid.steps(round(count), round(count))
        if unit == "weekday" or (unit == "day" and grid.business):
            return whole(self.counted(self.today + DAY, count, unit).end - TICK, "day")
        if grid.fine and (self.asking or LENGTHS.get(unit, DAY) < DAY):
            return instant(shift(self.present, count, unit))
        day = whole(
            shift(self.today + DAY, count, unit) - TICK if grid.coarse else shift(self.today, count, unit), "day"
        )
        return grid.steps(*[grid.step_at(day.start)] * 2) if grid.coarse and not self.quoted else day

    def _of_forecast(self, text: str, explicit: bool) -> Span | None:
        """A part of the forecast, counted from 1. "The third quarter" is the calendar's unless it is `explicit`."""
        grid, whole_forecast = self.grid, self.grid.steps(1, self.grid.horizon)
        if text == "data":
            return whole_forecast
        if re.fullmatch(r"#[1-4] quarter", text) and not explicit:
            return None
        if (share := fraction(text)) and not (text.endswith("quarter") and grid.step > 80 * DAY):
            first, last = (int(edge * grid.horizon + 1e-9) for edge in share)
            return grid.steps(first + 1, max(last, first + 1))
        if vague := vague_part(text, grid.horizon):
            return grid.steps(vague[0].start + 1, vague[0].stop).noting(vague[1].replace("data", "forecast"))
        found = re.fullmatch(rf"(?:#(\d+)|final|last) (?:({NUMBER}) )?({COUNTED})", text)
        if not found or (re.fullmatch("last (?:week|month|quarter|year)", text) and not explicit):
            return None
        count, unit = float(found[2] or 1), "row" if found[3] == "day" and grid.business else found[3]
        if found[1] is None:
            span = self.counted(whole_forecast.end, -count, unit)
            return Span(max(span.start, whole_forecast.start), span.end)
        place = int(found[1])
        if unit == "row" or not place:
            return grid.steps(round((place - 1) * count) + 1, round(place * count))
        start = self.counted(whole_forecast.start, (place - 1) * count, unit).end if place > 1 else whole_forecast.start
        return Span(start, self.counted(whole_forecast.start, place * count, unit).end)

    def _this_or_next(self, text: str) -> Span | None:
        found = re.fullmatch(r"(this|current|next) (.+)", text) or re.fullmatch(
            r"(?=.* (after) next$)(.+) after next", text
        )
        if not found:
            return None
        ahead, name = {"next": 1, "after": 2}.get(found[1], 0), found[2]
        if re.fullmatch(UNIT, name):
            return self._unit(name, ahead)
        if name == "row":
            return self.grid.steps(max(ahead, 1), max(ahead, 1))
        named = self._cyclic(name) if name == "weekend" else holiday(name) or calendar_name(name, self)
        if not named or not named.cycle or not (span := self.upcoming(named, begun=not ahead)):
            return None
        if ahead == 1 and named.cycle == "week":
            return span.noting(f"The next one is taken as the first to come: {span.label}.")
        return named.at(shift(floor(span.start, named.cycle), 1, named.cycle)) if ahead == 2 else span

    def _unit(self, unit: str, ahead: int) -> Span:
        """A calendar unit. "This month" is the coming one if the data already has all of the present one."""
        short = LENGTHS.get(unit, timedelta.max) < self.grid.step and self.grid.coarse
        span = whole(self.today if short else self.present, unit, ahead)
        if ahead or span.end > self.now:
            return span
        span = whole(self.now, unit)
        return span.noting(f"The data reaches the end of its {unit}, so this {unit} is taken as {span.label}.")

    def _cyclic(self, text: str) -> Named | None:
        if text in ("day", "week", "month", "quarter", "year"):
            return _each(text)
        if text == "weekend":
            return Named("week", lambda monday: Span(monday + 5 * DAY, monday + 7 * DAY))
        date = rf"#\d\d?|#?\d\d? {MONTH}.*|{MONTH} #?\d\d?(?: .*)?|\d{{4}}-\d\d-\d\d.*"
        if (
            (found := re.fullmatch(rf"({WEEKDAY}) ({date})", text))
            and text != "fri #13"
            and (day := self.named(found[2]))
        ):
            weekday = WEEKDAYS.index(found[1])
            return day.map(
                lambda span: (
                    span
                    if span.start.weekday() == weekday
                    else span.noting(f"{span.start:%Y-%m-%d} is a {span.start:%A}; the date is used, not the weekday.")
                )
            )
        return None

    def _combined(self, text: str) -> Named | None:
        """A span that is placed by another."""
        if found := re.fullmatch(rf"(?:#\d+|final) (?:{WEEKDAY}|weekend)", text):
            return self.named(f"{text} data")
        if found := re.fullmatch(rf"({NUMBER}) ({UNIT}) after ({WEEKDAY})", text):
            coming = self.upcoming(day) if (day := self.named(found[3])) else None
            return once(coming.moved(float(found[1]), found[2])) if coming else None
        if found := re.fullmatch(r"(?:weekfrom|week(?= sun )) (.+)", text):
            return (day := self.named(found[1])) and day.map(self._week_from)
        if found := re.fullmatch(r"(.*(?:christmas|thanksgiving|fri|halloween|new year|day|jul)) (week|weekend)", text):
            return self.named(f"{found[2]} {found[1]}") if not re.match(r"#\d+ (?!jul)|final|last", text) else None
        week = r"(?:this|next|#\d+|final) week|week after next|week(?:from)? .+"
        days = rf"{WEEKDAY}|weekend"
        if found := re.fullmatch(rf"(?P<day>{days}) (?P<in>{week})", text) or re.fullmatch(
            rf"(?P<in>{week}) (?P<day>{days})", text
        ):
            return self._within(found["day"], found["in"])
        if found := re.fullmatch(
            rf"(?P<day>#\d\d?) (?P<in>(?:this|next) (?:month|{MONTH})|month)", text
        ) or re.fullmatch(r"(?P<in>(?:this|next) month) (?P<day>#\d\d?)", text):
            return self._within(found["day"], found["in"])
        if found := re.fullmatch(r"(?P<what>.+) (?P<year>next|this) year", text) or re.fullmatch(
            r"(?P<year>next|this) year (?P<what>.+)", text
        ):
            year = self._unit("year", found["year"] == "next").start
            named = holiday(found["what"]) or calendar_name(found["what"], self)
            return (
                Named(None, lambda _: named.at(year))
                if named and named.cycle == "year" and " quarter" not in text
                else None
            )
        if found := re.fullmatch(rf"(?:#1 )?({days}) (before|after) (?!next$)(.+)", text):
            day, anchor = self.named(found[1]), self.named(found[3])
            if day and anchor and ":" not in text:
                if found[2] == "after":
                    return anchor.map(lambda span: _first_from(day, span.end))
                return anchor.map(lambda span: day.next_to(instant(span.start - TICK), -1))
        return None

    def _within(self, inner: str, outer: str) -> Named | None:
        part, container = self.named(inner), self.named(outer)
        return part and container and container.map(lambda span: _first_from(part, span.start, span.end))

    def _week_from(self, day: Span) -> Span:
        if self.grid.step == 7 * DAY:
            return whole(day.start, "week")
        return Span(day.start, day.start + 7 * DAY, notes=day.notes)


def _first_from(named: Named, start: datetime, end: datetime | None = None) -> Span | None:
    """The first occurrence that starts at or after a moment, and before another."""
    spans = named.occurrences(start, end or start + 7 * DAY)
    return next((span for span in spans if start <= span.start < (end or datetime.max)), None)
