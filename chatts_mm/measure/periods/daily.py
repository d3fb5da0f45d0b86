"""Times of day and days of the week."""

import re
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from chatts_mm.errors import InputError
from chatts_mm.measure.periods.spans import DAY, EPOCH, HOUR, LENGTHS, TICK, Span, Timeline, floor, stamp
from chatts_mm.measure.periods.words import WEEKDAY, WEEKDAY_NAMES, WEEKDAYS
from chatts_mm.series import Mask

_DAY_PARTS = {
    "early morning": (4, 8),
    "late morning": (10, 12),
    "early afternoon": (12, 15),
    "late afternoon": (15, 18),
    "early evening": (18, 20),
    "late evening": (20, 24),
    "late night": (23, 27),
    "morning": (6, 12),
    "afternoon": (12, 18),
    "evening": (18, 22),
    "night": (22, 30),
    "daytime": (6, 18),
    "lunchtime": (12, 14),
    "workhours": (9, 17),
}
CLOCK = r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
DAY_PART = f"(?:{'|'.join(_DAY_PARTS)})"
WINDOW = (
    rf"(?:(?:from )?{CLOCK} to {CLOCK}|after {CLOCK} (?:and |but )?before {CLOCK}"
    rf"|(?:(?:after|before|until|to|around) )?{CLOCK}(?: hour)?|{DAY_PART})"
)
OPEN_CLOCK = rf"(?:after|before|until) {CLOCK}"
_DAY_SET = rf"(?:every )?(?:(?:from )?{WEEKDAY} to (?:every )?{WEEKDAY}|{WEEKDAY}|weekend(?: day)?|weekday)"
DAYS = rf"{_DAY_SET}(?: (?:and )?{_DAY_SET})*"
WORKING_DAYS = frozenset(range(5))


@dataclass(frozen=True)
class Window:
    """A half-open part of the day, measured from midnight. It may run into the next day."""

    start: timedelta
    end: timedelta
    instant: bool = False
    notes: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        start, end = (stamp(floor(EPOCH + edge, "millisecond"))[11:] for edge in (self.start, self.end))
        return start if self.instant else f"{start} to {'24:00' if self.end == DAY else end}"

    def on(self, day: Span) -> Span:
        return Span(day.start + self.start, day.start + self.end, self.instant, day.notes + self.notes)

    def mask(self, timeline: Timeline) -> Mask:
        """The points in the window on any day. An instant takes each day's first point within a step of it."""
        since = (timeline.ticks - self.start // TICK) % (DAY // TICK)
        if not self.instant:
            return since < (self.end - self.start) // TICK
        inside: Mask = since < max(self.end - self.start, min(timeline.step, HOUR)) // TICK
        days = (timeline.ticks - self.start // TICK) // (DAY // TICK)
        inside[1:] &= ~inside[:-1] | (np.diff(days) > 0) | (np.diff(timeline.ticks) == 0)
        return inside


def _time(clock: str) -> timedelta:
    hours, minutes, seconds = map(float, [*clock.split(":"), "0"][:3])
    time = timedelta(hours=hours, minutes=minutes, seconds=seconds)
    if time > DAY or minutes >= 60 or seconds >= 60:
        raise InputError(f"{clock} is not a time of day. Write it like 14:30 or 2:30 pm.")
    return time


def read_window(text: str) -> Window:
    """The part of the day named by text that matches `WINDOW`."""
    if text in _DAY_PARTS:
        first, last = _DAY_PARTS[text]
        name = "The working day" if text == "workhours" else text.capitalize()
        return Window(first * HOUR, last * HOUR, notes=(f"{name} is taken as {first:02}:00 to {last % 24:02}:00.",))
    clocks = re.findall(CLOCK, text)
    start, end = _time(clocks[0]), _time(clocks[-1])
    word = text.split()[0]
    if len(clocks) == 2:
        end += DAY * (end <= start)
        return Window(start + TICK * (word == "after"), end)
    if word == "after" and not start:
        return Window(TICK, 6 * HOUR, notes=("After midnight is taken as up to 06:00.",))
    if word == "after":
        return Window(start + TICK, DAY)
    if word in ("before", "until", "to"):
        return Window(0 * DAY, (end or DAY) + TICK * (word != "before"))
    if word == "around":
        return Window(start - HOUR / 2, start + HOUR / 2 + TICK, notes=('"Around" is taken as 30 minutes each way.',))
    if text.endswith("hour"):
        return Window(start, start + HOUR)
    return Window(start, start + LENGTHS[("minute", "second", "millisecond")[len(re.findall("[:.]", text)) - 1]], True)


def read_days(text: str) -> frozenset[int]:
    """The weekdays, Monday being 0, named by text that matches `DAYS`."""
    days: set[int] = set()
    for first, last in re.findall(rf"({WEEKDAY}|weekend|weekday)(?: to (?:every )?({WEEKDAY}))?", text):
        if first not in WEEKDAYS:
            days |= WORKING_DAYS if first == "weekday" else {5, 6}
            continue
        start = WEEKDAYS.index(first)
        days |= {(start + offset) % 7 for offset in range((WEEKDAYS.index(last or first) - start) % 7 + 1)}
    return frozenset(days)


def days_label(days: frozenset[int]) -> str:
    if days in (WORKING_DAYS, {5, 6}):
        return "weekdays" if days == WORKING_DAYS else "weekends"
    return " and ".join(f"{WEEKDAY_NAMES[day].title()}s" for day in sorted(days))
