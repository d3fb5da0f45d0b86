"""Which columns say when a row is, or only count the rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from chatts_mm.reading import headers
from chatts_mm.reading.dates import holds_dates, looks_like_clock, read_dates, share
from chatts_mm.reading.numeric_times import from_parts, loose_values, numeric_clock, part_columns
from chatts_mm.reading.table import Column, Reading, text_cells
from chatts_mm.reading.zones import Clock, Stamps, from_index, stamps_after
from chatts_mm.series import Floats
from chatts_mm.wording import quoted

_PLAIN_TIME = headers.vocabulary("date time datetime timestamp")
_NOT_CLOCK = headers.DURATION | headers.vocabulary("sunrise sunset max min peak gust")


@dataclass(frozen=True, eq=False)
class TimeAxis:
    """The rows' times, the column they chiefly come from, and every column that only repeats them."""

    clock: Clock
    source: Column
    used: list[Column]


def find_times(columns: list[Column], reading: Reading) -> TimeAxis | None:
    written = [column for column in columns if holds_dates(column)]
    numeric = {
        column: found
        for position, column in enumerate(columns)
        if column not in written and len(columns) > 1 and (found := numeric_clock(column, position == 0))
        if not written or headers.names_time(column.name)
    }
    parts = part_columns(columns)
    whole = written + [column for column in numeric if "year" not in parts or column is not parts["year"][0]]
    if not whole and "year" in parts and len(columns) > len(chain := _chain(parts)):
        used = [parts[part][0] for part in chain]
        clock = Clock(from_parts({part: parts[part][1] for part in chain}))
        reading.note(f"Times are read from {quoted((column.name for column in used), 6)}.")
        return _with_time_of_day(TimeAxis(clock, used[0], used), columns, {}, reading)
    if not (candidates := whole or list(numeric)):
        return None
    source = _best(candidates, written)
    if source in numeric:
        clock, how = numeric[source]
        reading.note(f"{called(source)} is read as {how}.")
    elif source.is_text:
        clock = read_dates(source, reading)
    else:
        clock = from_index(pd.DatetimeIndex(source.cells.to_pandas(), copy=False))
    others = [column for column in candidates if column is not source and (column.name or column in written)]
    if others:
        reading.note(f"Times come from {called(source)}, not {quoted(column.name for column in others)}.")
    echoes = [column for part, (column, values) in parts.items() if _repeats(clock, part, values)]
    if echoes:
        reading.note(f"Columns that repeat part of the time are left out: {quoted(column.name for column in echoes)}.")
    return _with_time_of_day(TimeAxis(clock, source, [source, *others, *echoes]), columns, parts, reading)


def called(column: Column) -> str:
    return f'"{column.name}"' if column.name else "An unnamed column"


def _chain(parts: dict[str, tuple[Column, Floats]]) -> list[str]:
    """The parts that follow on from the year without a gap."""
    routes: tuple[list[str], ...] = (["month", "day"], ["day of year"], ["week"], ["month"], ["quarter"], [])
    chain = ["year", *next(route for route in routes if set(route) <= parts.keys())]
    for coarser, part in (("day", "hour"), ("day of year", "hour"), ("hour", "minute"), ("minute", "second")):
        if coarser in chain and part in parts:
            chain.append(part)
    return chain


def _best(candidates: list[Column], written: list[Column]) -> Column:
    """Of the columns that vary and are filled, a written date before a number, and a plain name before the rest."""
    if len(candidates) == 1:
        return candidates[0]
    distinct = {column: len(column.cells.unique()) for column in candidates}
    varied = [column for column in candidates if distinct[column] > max(distinct.values()) / 2]
    return max(varied, key=lambda column: (column in written, headers.only(column.name, _PLAIN_TIME)))


def _repeats(clock: Clock, part: str, values: Floats) -> bool:
    times = pd.DatetimeIndex(clock.wall)
    shown = np.asarray(
        times.isocalendar().week.astype(float) if part == "week" else getattr(times, part.replace(" ", "_"))
    )
    return bool((shown == values).mean() > 0.9 and np.nansum(shown))


def _has_time_of_day(wall: Stamps) -> bool:
    return bool((wall != wall.astype("datetime64[D]"))[~np.isnat(wall)].any())


def _with_time_of_day(
    axis: TimeAxis, columns: list[Column], parts: dict[str, tuple[Column, Floats]], reading: Reading
) -> TimeAxis:
    """Add a column of clock times, or of hours, to dates that have neither."""
    wall = axis.clock.wall
    if _has_time_of_day(wall[:1000]) or _has_time_of_day(wall):
        return axis
    rest = [column for column in columns if column not in axis.used and not headers.words(column.name) & _NOT_CLOCK]
    if clocks := [column for column in rest if share(column, looks_like_clock) > 0.8]:
        used = clocks[:1]
        stamped = pc.binary_join_element_wise(text_cells(["1970-01-01"])[0], clocks[0].cells, " ")
        of_day = read_dates(Column(clocks[0].name, stamped), reading)
        clock = Clock(wall + (of_day.wall - np.datetime64(0, "us")), of_day.offsets)
    elif "hour" in parts and pd.Index(wall).has_duplicates:
        used = [parts[part][0] for part in ("hour", "minute") if part in parts]
        clock = Clock(stamps_after(wall, parts["hour"][1] * 3600 + (parts["minute"][1] * 60 if len(used) > 1 else 0)))
    else:
        return axis
    reading.note(f"The time of day is read from {quoted(column.name for column in used)}.")
    return TimeAxis(clock, axis.source, axis.used + used)


def find_counter(columns: list[Column], timed: bool) -> tuple[Column, Floats] | None:
    """A column that numbers the rows or, where there are no dates, gives the time since the start."""
    for position, column in enumerate(columns):
        words = headers.words(column.name)
        numbering = headers.only(column.name, headers.INDEX) or column.name == "#" or not (column.name or position)
        elapsed = not timed and (headers.names_time(column.name) or words in ({"index"}, {"step"}, {"iteration"}))
        values = loose_values(column) if numbering or elapsed else None
        if values is None or len(values) < 2 or np.isnan(values).any():
            continue
        # pandas writes its index under a blank header, with gaps where rows were filtered out.
        written_index = len(columns) > 1 and not column.name and all(other.name for other in columns[1:])
        if (
            (elapsed and _runs_on(values))
            or (numbering and _counts_rows(values, named=bool(column.name)))
            or (written_index and not (values % 1).any() and (timed or (np.diff(values) > 0).all()))
        ):
            return column, values
    return None


def _runs_on(values: Floats) -> bool:
    """Whether values rise, allowing for several series one after another or side by side."""
    steps = np.diff(values)
    return bool((steps > 0).any() and (steps >= 0).mean() >= 0.7)


def _counts_rows(values: Floats, named: bool) -> bool:
    return bool((np.diff(np.sort(values)) == 1).all() and (named or values.min() in {0, 1}))
