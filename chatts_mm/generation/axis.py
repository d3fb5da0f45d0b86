"""The time axis of a new series: its length and clock, and lengths of time as numbers of points."""

import math
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from chatts_mm.errors import InputError
from chatts_mm.generation.scenario import Scenario
from chatts_mm.measure.amounts import parse_duration, parse_number
from chatts_mm.measure.clock import DAY, Clock
from chatts_mm.series import Series

MIN_POINTS, MAX_POINTS = 2, 8192
WEEK, YEAR = 7 * DAY, 365.25 * DAY
_BEGIN = "2024-01-01"
_MONTHS = {30: 1, 91: 3, 365: 12}
"""The days that a month, a quarter and a year are taken for in words, and their lengths in months."""
_USUAL_STEPS = (1e-3, 0.01, 0.1, 1, 10, 60, 300, 900, 3600, DAY, WEEK, YEAR / 12, YEAR)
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


def checked_length(length: float) -> int:
    if not MIN_POINTS <= length <= MAX_POINTS:
        raise InputError(
            f"A generated series has from {MIN_POINTS} to {MAX_POINTS:,} points, and this one would have "
            f"{length:,.0f}. Ask for another length or step."
        )
    return round(length)


def _natural_step(total: float | None, points: float, periods: list[float], spans: list[float]) -> float:
    """The longest usual step that shows the shortest cycle and enough points."""
    limits = [period / _POINTS_IN_A_CYCLE for period in periods] + spans
    if total:
        limits.append(total / _ENOUGH_POINTS)
    elif periods:
        limits.append(max(min(periods) / _POINTS_IN_A_CYCLE / 1.75, 4 * max(periods) / points))
    fitting = [step for step in _USUAL_STEPS if step <= min(limits)] or [min(limits)]
    return next((step for step in _USUAL_STEPS if step >= fitting[-1] and (total or 0) / step <= MAX_POINTS), YEAR)


def axis_of(scenario: Scenario, length: int | None, usual: int) -> Axis:
    """A `length` overrides the request's. There are times only if the request speaks of the clock."""
    settings = scenario.settings
    clauses = [clause for variable in scenario.variables for clause in (*variable.clauses, variable.relation) if clause]
    periods = [span_of(words) for clause in clauses if (words := clause.get("every"))]
    spans = [span_of(w) for c in clauses if (w := c.get("for") or (c.key in ("lagging", "leading") and c.get("by")))]
    size, timed = span_of(settings["length"]) if "length" in settings else (0.0, False)
    step, clocked = span_of(settings["step"]) if "step" in settings else (0.0, False)
    timed_periods, timed_spans = ([value for value, timed in found if timed and value] for found in (periods, spans))
    if not clocked or not step:
        step = 0.0
        if timed and length:
            step = size / length if size / length < 1 else float(round(size / length))
        elif timed or timed_periods or timed_spans:
            points = length or (usual if timed or not size else size)
            step = _natural_step(size if timed else None, points, timed_periods, timed_spans)
        elif "begin" in settings:
            step = DAY
    if length is None and "length" not in settings:
        longest = max((value / step if timed else value for value, timed in periods if step or not timed), default=0)
        length = max(usual, min(math.ceil(3 * longest), MAX_POINTS))
    length = checked_length(
        length if length is not None else math.floor(size / step + 0.01) if timed and step else size
    )
    return Axis(length, timeline(settings.get("begin"), step, length) if step else None)
