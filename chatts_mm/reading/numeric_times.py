"""Times written as numbers: epochs, years, yyyymmdd, spreadsheet serials, and columns of date parts."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from chatts_mm.reading import headers
from chatts_mm.reading.days import MONTHS, labelled_year
from chatts_mm.reading.numbers import looks_missing, plain_values
from chatts_mm.reading.table import Column, encode
from chatts_mm.reading.zones import Clock, Stamps, stamps_after
from chatts_mm.series import Floats

_EPOCH_UNITS = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_PART_RANGES = {"quarter": (1, 4), "month": (1, 12), "day": (1, 31), "day of year": (1, 366), "hour": (0, 24)}
_PART_RANGES |= {"year": (1000, 2999), "week": (1, 53), "minute": (0, 59), "second": (0, 60)}
_AMOUNTS = headers.VALUE | headers.vocabulary(
    "total sum count counter bytes octets size used amount balance revenue sales population energy volume"
)
_ENOUGH = 100_000
"""Values that show how a column runs."""
_SECONDS_IN = {"week": 604800, "day": 86400, "day of year": 86400, "hour": 3600, "minute": 60, "second": 1}


def loose_values(column: Column) -> Floats | None:
    """A column's plain numbers, NaN for a few cells that are something else."""
    if (values := plain_values(column.cells)) is not None or not column.is_text:
        return values
    cells = pc.replace_substring(column.cells, ",", ".")
    plain = pc.match_substring_regex(cells, r"^-?[0-9]+(\.[0-9]+)?([eE]\+?[0-9]+)?$")
    return plain_values(pc.if_else(plain, cells, "")) if pc.mean(plain.cast(pa.int8())).as_py() > 0.6 else None


def numeric_clock(column: Column, is_first: bool) -> tuple[Clock, str] | None:
    """The times in a column of numbers, and how they were read, if its header or its spacing says they are times."""
    named = headers.names_time(column.name)
    hinted = bool(headers.words(column.name) & headers.TIME)
    if not (named or hinted or is_first or not column.name):
        return None
    values = part_values(column, "year") if headers.only(column.name, headers.DATE) else None
    values = loose_values(column) if values is None else values
    if values is None or not len(valid := values[~np.isnan(values)]):
        return None
    steps = np.diff(valid[:_ENOUGH])
    ordered = len(steps) > 1 and max((steps > 0).mean(), (steps < 0).mean()) >= 0.9
    even = ordered and bool((steps == np.median(steps)).mean() >= 0.6)
    trusted = named or even or (ordered and (hinted or (is_first and not column.name)))
    dated = bool(headers.words(column.name) & headers.DATE)
    if (trusted or dated or is_first) and (wall := _packed(values, valid, named)) is not None:
        return (Clock(wall), "dates without separators") if trusted or dated or ordered else None
    yearly = even and abs(np.median(steps)) == 1 and len(valid) > 3 and valid.min() >= 1800 and not column.name
    if ((named and dated) or yearly or (named and even and valid.min() >= 1800)) and _within(valid, 1000, 2300):
        return Clock(_years(values)), "years"
    if (
        named
        and _within(valid, *((10000, 73050) if dated else (36526, 55000)))
        and not headers.header_unit(column.name)
    ):
        return Clock(stamps_after(np.datetime64("1899-12-30", "us"), np.round(values * 86400, 2))), "spreadsheet dates"
    if not trusted or (unit := _epoch_unit(valid, named)) is None:
        return None
    seconds = values / _EPOCH_UNITS[unit]
    if column.name and not hinted and not _ticks_like_a_clock(column.name, abs(np.median(steps)) / _EPOCH_UNITS[unit]):
        return None
    seconds[(np.abs(seconds) > 1e10) | (seconds == 0)] = np.nan
    wall = stamps_after(np.datetime64(0, "us"), seconds)
    return Clock(wall, np.broadcast_to(0.0, len(wall))), f"Unix time in {unit}"


def _within(values: Floats, low: float, high: float) -> bool:
    return bool(low <= values.min() and values.max() <= high)


def _epoch_unit(valid: Floats, named: bool) -> str | None:
    low, high = (1e8, 4.2e9) if named else (9.5e8, 2.2e9)
    usual = np.median(valid[:: len(valid) // _ENOUGH + 1])
    return next((unit for unit, per_second in _EPOCH_UNITS.items() if low <= usual / per_second <= high), None)


def _ticks_like_a_clock(name: str, step: float) -> bool:
    """Under a header that doesn't say so, evenly rising numbers may be a counter. A clock goes by whole minutes."""
    if re.search(r"(?i)stamp|clock|epoch|unix|^time", name):
        return True
    if headers.words(name) & _AMOUNTS or headers.header_unit(name):
        return False
    return step > 0 and step % 60 == 0 and (86400 % step == 0 or step % 86400 == 0)


def _packed(values: Floats, valid: Floats, named: bool) -> Stamps | None:
    """Times written yyyymm, yyyymmdd, and so on down to seconds."""
    digits = len(f"{valid[0]:.0f}")
    if digits not in ({6, 8, 10, 12, 14} if named else {8, 12, 14}) or (valid[:_ENOUGH] % 1).any():
        return None
    if not _within(valid, 1700 * 10 ** (digits - 4), 2201 * 10 ** (digits - 4) - 1):
        return None
    parts = {"year": values // 10 ** (digits - 4)}
    for position, part in enumerate(("month", "day", "hour", "minute", "second")[: digits // 2 - 2], 1):
        parts[part] = values // 10 ** (digits - 4 - 2 * position) % 100
    wall = from_parts(parts)
    return wall if (~np.isnat(wall)).sum() >= len(valid) * (0.9 if named and digits < 10 else 1) else None


def _years(values: Floats) -> Stamps:
    """Whole years, 2024.03 for March, or years with a fraction."""
    years, fraction = np.floor(values), values % 1
    hundredths = np.round(fraction[~np.isnan(fraction)] * 100, 6)
    if np.isin(hundredths, np.arange(1, 13)).all():
        return from_parts({"year": years, "month": np.round(fraction * 100)})
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 2 or np.diff(distinct).min() > 0.07:
        return from_parts({"year": years, "month": np.minimum(np.floor(fraction * 12 + 0.1), 11) + 1})
    start, end = from_parts({"year": years}), from_parts({"year": years + 1})
    return stamps_after(start, np.round(fraction * ((end - start) / np.timedelta64(1, "s"))))


def from_parts(parts: dict[str, Floats]) -> Stamps:
    """Times from a year and any finer parts; NaT where they name no real time."""
    real = np.logical_and.reduce([(v >= _PART_RANGES[p][0]) & (v <= _PART_RANGES[p][1]) for p, v in parts.items()])
    month = parts.get("month", parts["quarter"] * 3 - 2 if "quarter" in parts else 1)
    months = np.where(real, (parts["year"] - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    if "day" in parts:
        real &= parts["day"] <= ((months + 1).astype("datetime64[D]") - months).astype("timedelta64[D]").astype(int)
    seconds = np.zeros(len(real))
    if "week" in parts:
        # ISO week 1 starts on the Monday nearest to 1 January. Day 0 of the epoch was a Thursday.
        seconds += (3 - (months.astype("datetime64[D]").astype(np.int64) + 6) % 7) * 86400
    for part in parts.keys() & _SECONDS_IN.keys():
        seconds += (parts[part] - _PART_RANGES[part][0]) * _SECONDS_IN[part]
    return stamps_after(months.astype("datetime64[us]"), np.where(real, seconds, np.nan))


def part_values(column: Column, part: str) -> Floats | None:
    """A column read as years, months and so on, if nearly all of it can be."""
    if pa.types.is_temporal(column.cells.type) or len(column.cells[:_ENOUGH].unique()) > 3000:
        return None
    codes, labels = encode(column.cells)
    if len(labels) > 3000:
        return None
    values = np.array([_part_value(label, part) for label in labels])[codes]
    filled = np.array([not looks_missing(label) for label in labels])[codes]
    # "min" and "mm" name measurements too.
    needed = 1 if part in {"minute", "second"} else 0.8
    return values if filled.any() and (~np.isnan(values[filled])).mean() >= needed else None


def _part_value(label: str, part: str) -> float:
    named = labelled_year(label) if part == "year" else None
    if part == "month":
        named = MONTHS.get(headers.fold(label).rstrip("."))
    prefix = {"month": "M", "quarter": "Q"}.get(part, "")
    value = float(named or pd.to_numeric(label.upper().removeprefix(prefix), errors="coerce"))
    low, high = _PART_RANGES[part]
    return value if low <= value <= high and (part == "second" or value % 1 == 0) else np.nan


def part_columns(columns: list[Column]) -> dict[str, tuple[Column, Floats]]:
    """The columns that hold a year, a month and so on, by part."""
    found: dict[str, tuple[Column, Floats]] = {}
    for part, names in headers.PARTS.items():
        taken = [column for column, _ in found.values()]
        for column in columns:
            named = headers.only(column.name, names) and column not in taken
            if named and part not in found and (values := part_values(column, part)) is not None:
                found[part] = column, values
    return found
