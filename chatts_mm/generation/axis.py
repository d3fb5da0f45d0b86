"""The time axis of a new series: its length and clock, and lengths of time as numbers of points."""

import math
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from chatts_mm.errors import InputError
from chatts_mm.generation.scenario import Clause, Scenario
from chatts_mm.measure.amounts import parse_duration, parse_number
from chatts_mm.measure.clock import DAY, Clock
from chatts_mm.measure.rhythm import Rhythm
from chatts_mm.series import Series

MIN_POINTS, MAX_POINTS = 2, 8192
WEEK, YEAR = 7 * DAY, 365.25 * DAY
_BEGIN = "2024-01-01"
_MONTHS = {30: 1, 91: 3, 365: 12}
"""The days that a month, a quarter and a year are taken for in words, and their lengths in months."""
_USUAL_STEPS = (1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 10, 60, 300, 900, 3600, DAY, WEEK, YEAR / 12, YEAR)
_CALENDARS = {
    r"\b(?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec|spring|summer|autumn|winter|q[1-4])": (366 * DAY, DAY),
    r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day|weekend": (WEEK, 3600.0),
    r"\d ?[ap]m\b|\d:\d\d|noon|night|midday|lunch|morning|evening": (DAY, 300.0),
}
"""The span and the step that a place on the calendar calls for, where the request gives none."""
_A_YEAR = re.compile(r"(?:in |(?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec|q[1-4])[a-z]* )?((?:19|20)\d\d)")
_A_POSITION = re.compile(r"(?:[a-z]+ ?[ =] ?)?(\d+)")
ELAPSED = re.compile(r"[\d.]+ ?(?:m?s|sec|second|min|minute|hour|day|week|month|year)s?(?: in)?")
_POINTS_IN_A_CYCLE = 7
_ENOUGH_POINTS = 28


@lru_cache(maxsize=4096)
def span_of(words: str) -> tuple[float, bool]:
    """A length of time in seconds and True, or a number of points and False. "38 games" are 38 points."""
    try:
        span = parse_duration(words)
    except InputError:
        return parse_number(re.sub(r"^\D*?(?:few|several)\b", "5", words)), False
    if isinstance(span, int):
        return float(span), False
    seconds = span.total_seconds()
    if re.search(r"mo|quarter|y(ea)?r|annual|\dy", words.lower()):
        for days, months in reversed(_MONTHS.items()):
            if seconds % (days * DAY) == 0:
                return seconds / (days * DAY) * months * YEAR / 12, True
    return seconds, True


@dataclass(frozen=True, eq=False)
class Axis:
    length: int
    times: pd.DatetimeIndex | None = None

    @cached_property
    def series(self) -> Series:
        """An empty series on this axis."""
        return Series("the series", np.zeros(self.length), self.times)

    @cached_property
    def step(self) -> float | None:
        """In seconds."""
        if self.times is None:
            return None
        step = Clock(self.series).step
        return step if step < 28 * DAY else round(step / YEAR * 12) * YEAR / 12

    def points(self, words: str) -> float:
        size, timed = span_of(words)
        if timed and self.step is None:
            raise InputError(f'The series has no times, so "{words}" has no length in it. Give a number of points.')
        return size / self.step if timed and self.step else size


def timeline(begin: str | pd.Timestamp | None, step: float, length: int) -> pd.DatetimeIndex:
    """`step` is in seconds; whole months follow the calendar."""
    months = step / YEAR * 12
    try:
        start = pd.Timestamp(begin or _BEGIN)
        if months > 0.9 and abs(months - round(months)) < 1e-6:
            return pd.DatetimeIndex([start + pd.DateOffset(months=round(months) * i) for i in range(length)])
        return pd.date_range(start, periods=length, freq=pd.Timedelta(seconds=step))
    except (ValueError, OverflowError) as error:
        raise InputError(f"No calendar can start at {begin or _BEGIN} and hold this series: {error}") from error


def continued(axis: Axis, length: int) -> Axis:
    """The same clock, cut short or run on."""
    if axis.times is None or axis.step is None or length <= axis.length:
        return Axis(length, None if axis.times is None else axis.times[:length])
    later = (Rhythm.of(axis.times) or Rhythm(axis.step)).run(axis.times[-1], length - axis.length + 1)
    return Axis(length, pd.DatetimeIndex(axis.times.append(later[1:])))


def checked_length(length: float) -> int:
    if not MIN_POINTS <= length <= MAX_POINTS:
        raise InputError(
            f"A generated series has from {MIN_POINTS} to {MAX_POINTS:,} points, and this one would have "
            f"{length:,.0f}. Ask for another length or step."
        )
    return round(length)


def _natural_step(total: float, periods: list[float], spans: list[float]) -> float:
    """The longest usual step that shows the shortest cycle and enough points."""
    limits = [period / _POINTS_IN_A_CYCLE for period in periods] + [span / 2 for span in spans]
    if total:
        limits.append(total / _ENOUGH_POINTS)
    longest = max((step for step in _USUAL_STEPS if step <= min(limits)), default=_USUAL_STEPS[0])
    return next((step for step in _USUAL_STEPS if step >= longest and total / step <= MAX_POINTS), YEAR)


def _seconds(clauses: list[Clause], *keys: str) -> list[float]:
    spans = [span_of(words) for clause in clauses for key in keys if (words := clause.get(key))]
    return [size for size, timed in spans if timed and size]


def _calendar(places: list[str]) -> tuple[float, float, str | None] | None:
    """The span, step and beginning that hold these places."""
    if years := [int(found[1]) for place in places if (found := _A_YEAR.fullmatch(place))]:
        return (max(years) - min(years) + 10) * YEAR, YEAR / 12, str(min(years) - 6)
    return next(((*sizes, None) for words, sizes in _CALENDARS.items() if re.search(words, " ".join(places))), None)


def _step(scenario: Scenario, clauses: list[Clause], points: int | None, total: float) -> float:
    """In seconds, or 0 for no clock. `points` and `total` are the length and the span, where they are known."""
    step, timed = span_of(scenario.settings.get("step", "0"))
    if timed and step:
        return step
    if total and points:
        return total / points if total < points else float(round(total / points))
    periods = _seconds(clauses, "every")
    spans = _seconds(clauses, "for") + _seconds([c for c in clauses if c.key in ("lagging", "leading")], "by")
    if total or periods or spans:
        return _natural_step(total, periods, spans)
    return DAY if "begin" in scenario.settings else 0.0


def axis_of(scenario: Scenario, length: int | None, usual: int) -> Axis:
    """A `length` overrides the request's. There are times only if the request speaks of the clock."""
    clauses = [clause for one in scenario.variables for clause in (*one.clauses, one.relation) if clause]
    places = [words.lower() for clause in clauses for key in ("at", "until") if (words := clause.get(key))]
    size, timed = span_of(scenario.settings.get("length", "0"))
    total, begin = size * timed, scenario.settings.get("begin")
    if length is None and "length" in scenario.settings and not timed:
        length = round(size)
    if length is not None:
        checked_length(length)
    elapsed = [span_of(place.removesuffix(" in"))[0] for place in places if ELAPSED.fullmatch(place)]
    step = _step(scenario, clauses, length, total) or (_natural_step(2 * max(elapsed), [], []) if elapsed else 0)
    if calendar := _calendar(places):
        span, fitting, begin = calendar[0], calendar[1], begin or calendar[2]
        step = step or max(fitting, math.ceil(span / (length or math.inf) / fitting) * fitting)
        total = total or min(max(span, usual * step * (step != fitting)), MAX_POINTS * step)
    if length is None and total:
        length = math.floor(total / step + 0.01)
    elif length is None:
        # Long enough for every place, and for a few of the longest cycle.
        periods = [span_of(words) for clause in clauses if (words := clause.get("every"))]
        needs = [3 * size / (step if timed else 1) for size, timed in periods]
        needs += [1.25 * int(found[1]) for place in places if (found := _A_POSITION.fullmatch(place))]
        needs += [1.25 * seconds / step for seconds in elapsed]
        length = min(math.ceil(max([usual, *needs])), MAX_POINTS)
    return Axis(checked_length(length), timeline(begin, step, length) if step else None)
