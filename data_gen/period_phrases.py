"""Random, natural phrases for periods that a series covers, for training questions."""

import random
from calendar import day_name, month_name
from collections.abc import Callable
from datetime import datetime, timedelta

from chatts_mm.data_gen.period_phrases_rows import (
    OVER,
    Phrase,
    count_text,
    pick,
    position_phrase,
    range_phrase,
    rows_phrase,
)
from chatts_mm.measure.periods.spans import DAY, HOUR, LENGTHS, Timeline, floor, shift
from chatts_mm.series import Series

_IN = "in|in|in|in|during|for|throughout"
_ON = "on|on|on|on|for|during"
_RECENT = {
    "second": (10, 30, 45, 60, 90),
    "minute": (2, 5, 10, 15, 20, 30, 45, 60, 90),
    "hour": (1, 2, 3, 4, 6, 8, 12, 24, 24, 24, 36, 48, 72),
    "day": (1, 2, 3, 4, 5, 7, 7, 10, 14, 21, 28, 30, 30, 60, 90, 100),
    "week": (1, 1, 2, 3, 4, 6, 8, 12, 52),
    "month": (1, 2, 3, 4, 6, 6, 9, 12, 12, 18, 24),
    "year": (1, 2, 3, 4, 5, 5, 10, 10, 15, 20, 25, 30, 50),
}
_ROUGHLY = {**LENGTHS, "month": 30 * DAY, "year": 365 * DAY}
_ORDINALS = ("first", "second", "third", "fourth")
_HOLIDAYS = {(12, 25): "Christmas Day", (12, 24): "Christmas Eve", (1, 1): "New Year's Day", (10, 31): "Halloween"}


def nth(number: int) -> str:
    return f"{number}{'th' if 10 < number % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


class _Writer:
    """Writes phrases around the times of real points. A method returns None when its kind doesn't suit the series."""

    def __init__(self, rng: random.Random, timeline: Timeline, *, bare: bool) -> None:
        self.rng, self.timeline, self.bare = rng, timeline, bare
        self.step, self.extent = timeline.step, timeline.last - timeline.first
        self.time, self.later = map(timeline.at, sorted(rng.randrange(len(timeline.ticks)) for _ in range(2)))
        self.style = rng.random()
        # People leave out a year that is obvious.
        self.with_year = rng.random() < (0.3 if self.extent < 330 * DAY else 1)

    def pick(self, options: str) -> str:
        return pick(self.rng, options)

    def suits(self, unit: str, times: float = 1.5) -> bool:
        """Whether points are at most a unit apart and span several."""
        return self.step <= _ROUGHLY[unit] * 1.05 and self.extent >= _ROUGHLY[unit] * times

    def month_word(self, time: datetime) -> str:
        name = month_name[time.month]
        return name[:3] if self.style * 100 % 1 < 0.25 else name

    def month_text(self, time: datetime) -> str:
        if self.style < 0.06:
            return f"{time.year}-{time.month:02}"
        return self.month_word(time) + f"{' of' * (self.style > 0.94)} {time.year}" * self.with_year

    def date_text(self, time: datetime) -> str:
        month, year = self.month_word(time), f" {time.year}" * self.with_year
        if self.style < 0.25:
            return str(time.date())
        if self.style < 0.3 and time.day > 12:
            return f"{time.month}/{time.day}/{time.year}" if self.style < 0.28 else f"{time:%d/%m/%Y}"
        if self.style < 0.6:
            return f"{month} {time.day}{',' * (self.with_year and self.style < 0.48)}{year}"
        if self.style < 0.8:
            return f"{time.day} {month}{year}"
        return f"{month} {nth(time.day)}{year}" if self.style < 0.92 else f"the {nth(time.day)} of {month}{year}"

    def clock_text(self, time: datetime) -> str:
        if time.second or time.microsecond:
            return str(time.time())
        if self.style * 10 % 1 < 0.55:
            return f"{time:%H:%M}"
        if time.minute == 0 and time.hour % 12 == 0 and self.style > 0.4:
            return "noon" if time.hour else "midnight"
        minutes = f":{time.minute:02}" * bool(time.minute)
        return f"{time.hour % 12 or 12}{minutes}{' ' * (self.style > 0.5)}{'pm' if time.hour > 11 else 'am'}"

    def year(self) -> Phrase | None:
        year, kind = self.time.year, self.rng.random()
        if not self.suits("year", 0.9):
            return None
        if kind < 0.15 and self.suits("year", 20):
            return _IN, f"the {year // 10 * 10}s"
        if kind < 0.3 and year < self.later.year:
            return (
                range_phrase(self.rng, year, self.later.year)
                if kind < 0.25
                else ("in|over", f"{year}-{self.later.year}")
            )
        return _IN, f"the year {year}" if kind > 0.96 else str(year)

    def month(self) -> Phrase | None:
        if not self.suits("month", 1):
            return None
        end = min(self.later, shift(self.time, self.rng.randint(1, 8), "month"))
        if self.rng.random() < 0.25 and floor(end, "month") > self.time:
            shared = end.year == self.time.year and self.style >= 0.06 and self.rng.random() < 0.7
            return range_phrase(
                self.rng, (self.month_word if shared else self.month_text)(self.time), self.month_text(end)
            )
        return _IN, self.month_text(self.time)

    def part_of_year(self) -> Phrase | None:
        if self.step > 32 * DAY or not self.suits("month", 6):
            return None
        time, quarter = self.time, (self.time.month - 1) // 3
        season = ("winter", "spring", "summer", self.pick("autumn|fall"))[time.month % 12 // 3]
        year, of_year = f" {time.year}" * self.with_year, f" of {time.year}"
        options = [
            f"Q{quarter + 1}{year}",
            f"Q{quarter + 1}{year}",
            f"the {_ORDINALS[quarter]} quarter{of_year}",
            f"the {_ORDINALS[quarter // 2]} half{of_year}",
            f"{self.pick('|the ')}{season}" + f" {time.year + (time.month == 12)}" * self.with_year,
            f"{('early ', 'mid-', 'late ')[(time.month - 1) // 4]}{time.year}",
        ]
        return _IN, self.rng.choice(options)

    def part_of_month(self) -> Phrase | None:
        if not self.suits("day", 20):
            return None
        time, (year, week, _) = self.time, self.time.isocalendar()
        options = [
            f"the week of {self.date_text(floor(time, 'week'))}",
            f"week {week} of {year}",
            f"{('early ', 'mid-', 'late ', 'late ')[(time.day - 1) // 10]}{self.month_word(time)} {time.year}",
        ]
        if time.day < 8 or time.day > 24:
            options += [f"the {'first' if time.day < 8 else 'last'} week of {self.month_text(time)}"] * 3
        return _IN, self.rng.choice(options)

    def date(self) -> Phrase | None:
        if not self.suits("day", 1):
            return None
        time, kind = self.time, self.rng.random()
        end = min(self.later, time + self.rng.randint(2, 25) * DAY)
        if kind < 0.3 and end.date() > time.date():
            if kind < 0.1 and end.month == time.month:
                month, year = self.month_word(time), f" {time.year}" * self.with_year
                days = f"{time.day}{self.pick('-| to ')}{end.day}"
                return "from|for|over", self.pick(f"{days} {month}{year}|{month} {days}{year}")
            return range_phrase(self.rng, self.date_text(time), self.date_text(end))
        if holiday := _HOLIDAYS.get((time.month, time.day)):
            return "on", holiday + f" {time.year}" * self.with_year
        if kind > 0.8 and self.extent < 27 * DAY:
            return "on", day_name[time.weekday()] if self.extent < 7 * DAY else f"the {nth(time.day)}"
        return _ON, f"{day_name[time.weekday()]} " * (kind > 0.95) + self.date_text(time)

    def recent(self) -> Phrase | None:
        unit = self.rng.choice([unit for unit in _RECENT if self.suits(unit, 2)][-3:] or [""])
        counts = [count for count in _RECENT.get(unit, ()) if 2 * self.step <= count * _ROUGHLY[unit] < self.extent]
        if not counts:
            return None
        count, edge = self.rng.choice(counts), self.pick("last|last|last|last|past|past|first|first|final|most recent")
        tail = self.pick("||||||| of the data| of the file")
        if count == 1:
            return OVER, f"the {edge} {unit}{tail}"
        if unit == "hour" and edge in ("last", "past") and self.style < 0.15:
            return OVER, f"the {edge} {count}h"
        return OVER, f"{'the ' * (self.style > 0.15)}{edge} {count_text(self.rng, count)} {unit}s{tail}"

    def relative(self) -> Phrase | None:
        unit = self.rng.choice([unit for unit in ("day", "week", "month", "year") if self.suits(unit, 2)] or [""])
        timeline = self.timeline
        if not unit:
            return None
        start = floor(timeline.last, unit)
        if self.style < 0.6 and timeline.row_from(shift(start, -1, unit)) < timeline.row_from(start):
            return "", "yesterday" if unit == "day" else f"last {unit}"
        return "", {"day": "today", "year": self.pick("this year|year to date")}.get(unit, f"this {unit}")

    def open_ended(self) -> Phrase | None:
        writers: dict[str, Callable[[datetime], str]] = {
            "year": lambda time: str(time.year),
            "month": self.month_text,
            "day": self.date_text,
            "minute": lambda time: self.clock_text(floor(time, "minute")),
        }
        units = [unit for unit in writers if self.suits(unit, 3) and (unit != "minute" or self.one_day())][:2]
        if self.bare or not units:
            return None
        unit = self.rng.choice(units)
        start, words = floor(self.time, unit), "since|since|since"
        words += "|before|before|prior to|until|up to|through" * (start > self.timeline.first)
        words += "|after|after|after" * (shift(start, 1, unit) <= self.timeline.last)
        return words, writers[unit](self.time)

    def one_day(self) -> bool:
        return self.timeline.first.date() == self.timeline.last.date()

    def weekly(self) -> Phrase | None:
        if not self.suits("day", 8):
            return None
        weekday = self.time.weekday()
        days = self.pick("weekends|weekends|the weekend" if weekday > 4 else "weekdays|weekdays|working days")
        days = f"{day_name[weekday]}s" if self.style < 0.35 else days
        if self.suits("month", 2) and days != "the weekend" and self.rng.random() < 0.25:
            days += f" in {self.month_word(self.time)} {self.time.year}"
        return "on|on|on|during|for", days

    def weekend(self) -> Phrase | None:
        """Weekends are asked about more often than a random point falls on one."""
        self.time = self.timeline.at(self.timeline.row_from(min(floor(self.time, "week") + 5 * DAY, self.later)))
        return self.weekly()

    def day_part(self) -> Phrase | None:
        if not self.suits("hour", 20):
            return None
        time, kind = self.time, self.rng.random()
        part = "night" if not 6 <= time.hour < 22 else ("morning", "afternoon", "evening")[time.hour // 6 - 1]
        if kind < 0.2 and time.weekday() < 5 and 9 <= time.hour < 17:
            return "during", self.pick("business hours|working hours|office hours")
        if part == "night":
            return self.rng.choice([("at", "night"), ("", "overnight"), ("during", "the night")])
        if kind < 0.4:
            return "on", f"the {part} of {self.date_text(time)}"
        if kind < 0.6 and self.extent > 7 * DAY:
            days = self.rng.choice([day_name[time.weekday()], "weekend" if time.weekday() > 4 else "weekday"])
            return "on", f"{days} {part}s"
        return "in|in|during", f"the {part}{self.pick('|s')}"

    def clock_range(self) -> Phrase | None:
        if self.step > 3 * HOUR or self.extent < timedelta(minutes=5):
            return None
        grain = HOUR if self.extent > 6 * HOUR else timedelta(minutes=5 if self.extent > HOUR / 2 else 1)
        start = self.time - (self.time - datetime.min) % grain
        end = start + grain * self.rng.randint(1, 8)
        word, clocks = range_phrase(self.rng, self.clock_text(start), self.clock_text(end))
        if self.one_day() or self.rng.random() < 0.4:
            return word, clocks
        if self.rng.random() < 0.7:
            return word, f"{clocks} on {self.date_text(start)}"
        return "on", f"{self.date_text(start)} {word} {clocks}"

    def position(self) -> Phrase:
        return position_phrase(self.rng, len(self.timeline.ticks))

    def instant(self) -> Phrase:
        time = self.rng.choice([self.time, self.later])
        if self.step >= 360 * DAY:
            return "in", str(time.year)
        if self.timeline.monthly:
            return "in", self.month_text(time)
        if self.step >= DAY:
            return "on", self.date_text(time)
        clock, date = self.clock_text(time), self.date_text(time)
        if self.one_day() and self.rng.random() < 0.85:
            return "at", clock
        options = [("at", f"{clock} on {date}"), ("on", f"{date} at {clock}"), ("at|on", f"{date} {clock}")]
        return self.rng.choice(options)


_KINDS: dict[Callable[[_Writer], Phrase | None], int] = {
    _Writer.year: 18,
    _Writer.month: 20,
    _Writer.date: 16,
    _Writer.recent: 16,
    _Writer.clock_range: 10,
    _Writer.open_ended: 8,
    _Writer.part_of_year: 7,
    _Writer.relative: 6,
    _Writer.day_part: 5,
    _Writer.weekend: 4,
    _Writer.weekly: 3,
    _Writer.part_of_month: 3,
    _Writer.position: 2,
}


def _timed(rng: random.Random, timeline: Timeline, *, bare: bool, instant: bool) -> Phrase:
    writer = _Writer(rng, timeline, bare=bare)
    if instant:
        return writer.instant()
    kinds = rng.choices(list(_KINDS), list(_KINDS.values()), k=30)
    return next(filter(None, (kind(writer) for kind in kinds)), None) or writer.position()


def period_phrase(rng: random.Random, series: Series, *, bare: bool = False, instant: bool = False) -> str:
    """A phrase for a period that the series covers: "in March", or if `bare`, "March". An `instant` picks one point."""
    if series.times is None or series.wall is None:
        prepositions, words = rows_phrase(rng, len(series), bare=bare, instant=instant)
    else:
        prepositions, words = _timed(rng, Timeline(series.times, series.wall), bare=bare, instant=instant)
    if not bare:
        return f"{pick(rng, prepositions)} {words}".strip()
    return words.replace(" and ", " to ") if prepositions == "between" else words
