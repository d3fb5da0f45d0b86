"""When each row of a table of documents became known."""

import re
from dataclasses import dataclass
from datetime import UTC
from typing import Any

import numpy as np
import pandas as pd

from chatts_mm.errors import InputError
from chatts_mm.reading import headers
from chatts_mm.reading.axis import TimeAxis, find_times
from chatts_mm.reading.dates import holds_dates, looks_like_date, read_dates, share
from chatts_mm.reading.numeric_times import loose_values
from chatts_mm.reading.table import Column, Reading
from chatts_mm.reading.zones import Clock, to_index
from chatts_mm.wording import quoted

_START = headers.vocabulary("start starts started begin begins from since")
_END = headers.vocabulary("end ends ended finish finished to until through")
_POSITION = headers.vocabulary("index idx row step position point sample number")
_PERIODS = {"W": "week", "M": "month", "Q": "quarter", "Y": "year"}


@dataclass(frozen=True, eq=False)
class Dating:
    """Each row's time, or its position from 0, and missing where it has none. `used` are the columns that say so."""

    when: "pd.Index[Any]"
    used: list[Column]
    period: str | None = None


def find_dating(columns: list[Column], reading: Reading) -> Dating:
    trial = Reading(date_order=reading.date_order)
    axis = find_times(_without_starts(columns, trial), trial) or _partly_dated(columns, trial)
    if axis and not np.isnat(axis.clock.wall).all() and not _mistakes_rows_for_years(axis):
        reading.notices += trial.notices
        times = _index(axis.clock, reading)
        if period := _period(axis, times):
            noun = _PERIODS[period]
            reading.note(f"The dates name whole {noun}s. On a finer series a document counts from its {noun}'s end.")
        return Dating(times, axis.used, period)
    if dating := _numbered(columns, reading):
        return dating
    raise InputError(
        f"The documents have no column of dates among {quoted(column.name for column in columns)}. "
        'Give dates such as 2024-03-01 in a column "date", or positions in the series in a column "row".'
    )


def _says_when(column: Column) -> bool:
    return holds_dates(column) or headers.only(column.name, headers.TIME | _START | _END)


def _without_starts(columns: list[Column], reading: Reading) -> list[Column]:
    """A document that covers a stretch of time is known at its end."""
    timed = [column for column in columns if column.sample(1) and _says_when(column)]
    ends = [column for column in timed if headers.words(column.name) & _END]
    starts = [column for column in timed if column not in ends]
    if not ends or not starts or (any(map(holds_dates, starts)) and not any(map(holds_dates, ends))):
        return columns
    reading.note(f'Documents are dated by "{ends[0].name}", when they are known.')
    return [column for column in columns if column not in starts]


def _partly_dated(columns: list[Column], reading: Reading) -> TimeAxis | None:
    for column in columns:
        if headers.names_time(column.name) and share(column, looks_like_date):
            return TimeAxis(read_dates(column, reading), column, [column])
    return None


def _mistakes_rows_for_years(axis: TimeAxis) -> bool:
    values = None if holds_dates(axis.source) else loose_values(axis.source)
    named = headers.words(axis.source.name) & headers.PARTS["year"]
    return values is not None and not named and bool(np.nanmin(values) < 1700)


def _index(clock: Clock, reading: Reading) -> pd.DatetimeIndex:
    """Unlike a series' times, these keep even a single offset, so that they compare with times in another zone."""
    if clock.instants is None:
        return pd.DatetimeIndex(clock.wall)
    reading.note("The documents' times have a zone. A series without one is taken to show the same clock.")
    return clock.instants.tz_convert(clock.zone or clock.fixed or to_index(clock, Reading()).tz or UTC)


def _period(axis: TimeAxis, times: pd.DatetimeIndex) -> str | None:
    """The period that dates written without a day stand for."""
    known = times.dropna()
    if times.tz or (known != known.normalize()).any():
        return None
    cells = [cell.removesuffix(".0") for cell in axis.source.take(np.flatnonzero(times.notna())).sample(20)]
    named = {word for column in axis.used for word in headers.words(column.name)}
    if all(re.search(r"(?i)w\d\d?$", cell) for cell in cells) or {"year", "week"} <= named:
        return "W"
    if (known.day != 1).any() or any(map(_has_day, cells)) or named & headers.PARTS["day"]:
        return None
    if any("Q" in cell.upper() for cell in cells) or named & headers.PARTS["quarter"]:
        return "Q"
    return "Y" if len(axis.used) == 1 and all(len(re.sub(r"\W|FY", "", cell)) == 4 for cell in cells) else "M"


def _has_day(cell: str) -> bool:
    numbers = re.findall(r"\d+", cell)
    return len(numbers) + bool(re.search(r"[^\W\d]{3}", cell)) > 2 or len(numbers[0]) not in {1, 2, 4, 6}


def _numbered(columns: list[Column], reading: Reading) -> Dating | None:
    """Numbers are positions from 0, unless they count most of the rows from 1."""
    headerless = not any(column.name for column in columns)
    for column in columns[:1] if headerless else columns:
        named = headers.names_time(column.name) or headers.only(column.name, _POSITION)
        values = loose_values(column) if named or headerless else None
        if values is None or not len(seen := np.unique(values[~np.isnan(values)])):
            continue
        if (seen % 1).any() or seen[0] < 0 or seen[-1] > 2**53:
            continue
        first = int(seen[0] == 1 and len(seen) > max(2, seen[-1] / 2))
        reading.note(f"Documents are placed by row number, with the series' first point as row {first}.")
        return Dating(pd.Index(values - first), [column])
    return None
