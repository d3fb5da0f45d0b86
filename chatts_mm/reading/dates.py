"""Text to times: clocks, offsets, and the order of day and month."""

import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chatts_mm.errors import InputError
from chatts_mm.reading.days import ORDERS, has_short_year, labelled_year, latest_year, parse_day, spans_two_years
from chatts_mm.reading.numbers import is_plain, looks_missing, looks_numeric, plain_values
from chatts_mm.reading.table import Cells, Column, Ints, Reading, encode, to_mask
from chatts_mm.reading.zones import Clock, Stamps, offset_seconds, stamps_after
from chatts_mm.series import Floats

_STAMP = (
    r"(?i)^(?:(?P<day>.*?)(?:[ _,:@-]+|T))??(?P<hour>[0-9]{1,2})"
    "(?::(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2}(?:[.,:][0-9]+)?))?[ \u202f]?(?P<half>[ap][.]?m[.]?)?"
    "|[ \u202f]?(?P<bare_half>[ap]m))"
    " ?(?P<zone>(?:[a-z]{1,5})? ?(?:[-+][0-9]{1,2}(?::?[0-9]{2})?)?)(?: (?P<year>[0-9]{4}))?"
    "(?: [a-z]{3,4}| ?[(].*| ?\\[.*| [-\u2013] .*)?$"
)
_match_stamp = re.compile(_STAMP).match
# Other ways to write a clock, rewritten so that _STAMP matches them.
_RESPELLINGS = (
    (r"^\[(.*)\]$", r"\1"),
    (r"^([0-9]{4}):([0-9]{2}):([0-9]{2}) ", r"\1-\2-\3 "),
    (r" (?:Africa|America|Asia|Australia|Europe|Pacific)/[A-Za-z_/]+$", ""),
    ("([ap])[.][ \u00a0]m[.]$", r"\1m"),
    (r"(?:上午|午前|오전) ?([0-9:]+)$", r" \1 am"),
    (r"(?:下午|午後|오후) ?([0-9:]+)$", r" \1 pm"),
    (r"( [0-9]{1,2}):([0-9])(:[0-9]{1,2})?$", r"\1:0\2\3"),
    (r"( [0-9]{1,2}:[0-9]{2}):([0-9])$", r"\1:0\2"),
    (r"^([0-9]{8})[T_ -]([0-9]{2})([0-9]{2})([0-9]{2})?(Z|[-+][0-9]{4})?$", r"\1 \2:\3:0\4\5"),
    (r"^([0-9]{4}-[0-9]{2}-[0-9]{2})[T ]([0-9]{2})$", r"\1 \2:00"),
    (r"([ T_][0-9]{1,2})[.h-]([0-9]{2})[.-]([0-9]{2})$", r"\1:\2:\3"),
    (r"([0-9]{4} [0-9]{1,2})[.h]([0-9]{2})$", r"\1:\2"),
    (r":0([0-9]{2})(Z|[-+][0-9]{4})?$", r":\1\2"),
    (r":0(Z|[-+][0-9]{4})?$", r"\1"),
)


def looks_like_date(cell: str) -> bool:
    if not 4 <= len(cell) <= 100 or is_plain(cell) or not re.search(r"\d", cell):
        return False
    if looks_numeric(cell) and not re.fullmatch(r"\d+[- ]?(?!m[23]$)[^\W\d_]+\.?\d*", cell):
        return False
    return _has_day(cell) or _has_day(_respelt(cell))


def _respelt(cell: str) -> str:
    for pattern, replacement in _RESPELLINGS:
        cell = re.sub(pattern, replacement, cell)
    return cell


def _has_day(cell: str) -> bool:
    found = _match_stamp(cell)
    day = f"{found['day'] or ''} {found['year'] or ''}" if found else cell
    return any(parse_day(day, order) for order in ORDERS)


def looks_like_clock(cell: str) -> bool:
    found = _match_stamp(cell)
    return found is not None and not found["day"] and int(found["hour"]) <= 24


def share(column: Column, test: Callable[[str], bool]) -> float:
    """The share of a text column's filled cells that pass a test."""
    cells = [cell for cell in column.sample(60) if not looks_missing(cell)] if column.is_text else []
    return sum(map(test, cells)) / max(len(cells), 1)


def holds_dates(column: Column) -> bool:
    return pa.types.is_temporal(column.cells.type) or (share(column, looks_like_date) > 0.5 and not _lacks_year(column))


def _lacks_year(column: Column) -> bool:
    """Whether cells such as "Jan 10", "Jan 11" count days, where "Jan 10", "Feb 10" count months."""
    cells = column.cells[:20000].unique()[:60].to_pylist()
    months = [re.sub(r"[\W\d]", "", cell) for cell in cells if re.fullmatch(r"\D{3,}\d\d|\d\d\D{3,}", cell)]
    return len(months) > len(cells) / 2 and len(set(months)) < len(months) / 6 + 1 and len(months) > 1


def read_dates(column: Column, reading: Reading) -> Clock:
    """The times in a text column; NaT where a cell holds none."""
    if (clock := read_iso(column.cells)) is not None:
        return clock
    cells = column.cells
    if any(looks_like_date(cell) and not _has_day(cell) for cell in column.sample(60)):
        for pattern, replacement in _RESPELLINGS:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    parts = pc.extract_regex(cells, _STAMP)
    day, hour, minute, second, half, bare_half, zone, year = parts.flatten()
    codes, days = encode(pc.coalesce(pc.binary_join_element_wise(day, year, " "), cells))
    seconds = _seconds(hour, minute, second, pc.binary_join_element_wise(half, bare_half, ""))
    wall = _settle_order(
        _finest(_split_years([text.strip() for text in days], reading)), codes, seconds, column.name, reading
    )
    zone_codes, zones = encode(zone)
    offsets = np.array([offset_seconds(text) for text in zones])
    known = np.unique(offsets[~np.isnan(offsets)])
    # Many different "offsets" are the ends of ranges such as 10:00-11:00.
    return Clock(wall, offsets[zone_codes] if 0 < len(known) < 12 else None)


def _split_years(days: list[str], reading: Reading) -> list[str]:
    """The text "2010-11" is November among months, and a year among "2011-12" and "2012-13"."""
    spans = {day for day in days if spans_two_years(day)}
    if len(spans) < 2 or len(spans) <= len(days) / 2:
        return days
    reading.note(f'Years such as "{min(spans)}" are dated 1 January of the first year.')
    return [f"{day[:4]}-01-01" if day in spans else day for day in days]


def _finest(days: list[str]) -> list[str]:
    """Where months and quarters share a column, the quarters are totals rather than points."""
    quarters = {day for day in days if re.search(r"Q[1-4]", day)}
    mixed = quarters and sum(bool(parse_day(day, "dmy")) for day in set(days) - quarters) > len(quarters)
    return ["" if day in quarters else day for day in days] if mixed else days


def read_iso(cells: Cells) -> Clock | None:
    """The times of cells that are all ISO 8601, with offsets or without."""
    zoned = len(cells) and re.search(r":\d\d(?:\.\d+)?(Z|[-+]\d\d(?::?\d\d)?)$", cells[0].as_py() or "")
    stamp = pa.timestamp("us", "UTC" if zoned else None)
    try:
        cells[:50].cast(stamp)
        stamps = cells.cast(stamp).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    if not zoned:
        return Clock(stamps)
    if pc.all(pc.ends_with(cells, zoned[1])).as_py():
        offset = offset_seconds(zoned[1])
        return Clock(stamps_after(stamps, np.array(offset)) if offset else stamps, np.broadcast_to(offset, len(stamps)))
    codes, zones = encode(pc.binary_slice(cells.view(pa.binary()), -len(zoned[1]), 2**31))
    offsets = np.array([offset_seconds(text) for text in zones])[codes]
    return None if np.isnan(offsets).any() else Clock(stamps_after(stamps, offsets), offsets)


def _seconds(hour: Cells, minute: Cells, second: Cells, half: Cells) -> Floats:
    """Seconds since midnight; NaN for a clock that can't be."""
    parts = (hour, minute, pc.replace_substring(pc.replace_substring(second, ",", "."), ":", "."))
    hours, minutes, seconds = (np.nan_to_num(np.asarray(plain_values(part), dtype=np.float64)) for part in parts)
    morning, evening = (to_mask(pc.starts_with(pc.ascii_lower(half), letter)) for letter in "ap")
    hours = np.where((morning | evening) & (hours <= 12), hours % 12 + 12 * evening, hours)
    return np.where((hours <= 24) & (minutes < 60) & (seconds < 61), hours * 3600 + minutes * 60 + seconds, np.nan)


def _settle_order(days: list[str], codes: Ints, seconds: Floats, name: str, reading: Reading) -> Stamps:
    parsed = {order: _parse_days(days, order) for order in ORDERS}
    readable = ~np.isnat(parsed["dmy"]) | ~np.isnat(parsed["mdy"])
    if np.isnat(parsed["ymd"]).sum() < (~readable).sum():
        readable = ~np.isnat(parsed["ymd"])
    if not readable.any():
        return parsed["dmy"][codes]
    example = days[int(np.argmax(readable))]
    fitting = [order for order in ORDERS if not np.isnat(parsed[order][readable]).any()]
    if has_short_year(example):
        reading.note(f"Two-digit years are read as {latest_year() - 99} to {latest_year()}.")
    times = {order: stamps_after(parsed[order][codes], seconds) for order in fitting}
    differ = readable & (parsed["dmy"] != parsed["mdy"])
    if not differ.any() and "dmy" in fitting and not re.match(r"\d\d\D\d\d?\D\d\d$", example):
        return times["dmy"]
    example = days[int(np.argmax(differ))] if differ.any() else example
    order = reading.date_order or _choose_order(times, example, name)
    if order not in fitting:
        order = order or "dmy"
        misfit = days[int(np.argmax(readable & np.isnat(parsed[order])))]
        advice = "Change or drop --date-order." if fitting else "The file mixes date orders; write its dates one way."
        raise InputError(f'The date "{misfit}" can\'t be read {ORDERS[order]}. {advice}')
    if not reading.date_order:
        reading.note(f'Dates such as "{example}" are read {ORDERS[order]}.')
    return times[order]


def _parse_days(days: list[str], order: str) -> Stamps:
    return np.array([parse_day(day, order) for day in days], dtype="datetime64[D]").astype("datetime64[us]")


def _choose_order(times: dict[str, Stamps], example: str, name: str) -> str | None:
    """The order that the header, the spacing or the punctuation shows, among those that fit every date."""
    if len(times) <= 1:
        return next(iter(times), None)
    spelt = re.search(r"([dmyjt])\1+\W([dmt])\2\W([dyjt])\3+", name.lower())
    if spelt and (order := "".join(spelt.groups()).replace("j", "y").replace("t", "d")) in times:
        return order
    if "dmy" in times and "mdy" in times and np.array_equal(times["dmy"], times["mdy"], equal_nan=True):
        del times["mdy"]
    unevenness = {order: _unevenness(stamps) for order, stamps in times.items()}
    best, runner_up = sorted(unevenness, key=lambda order: unevenness[order])[:2] if len(times) > 1 else [*times] * 2
    if unevenness[best] * 3 < unevenness[runner_up]:
        return best
    if "ymd" in times and not ("-" in example and unevenness["ymd"] < 2):
        return _choose_order({order: times[order] for order in times if order != "ymd"}, example, name)
    if len(times) == 1 or ("." in example and "dmy" in times):
        return next(iter(times))
    options = " or ".join(f"--date-order {order} ({ORDERS[order]})" for order in times)
    raise InputError(f'The date "{example}" can be read more than one way. Pass {options}; in Python, date_order=.')


def _unevenness(stamps: Stamps) -> float:
    """The longest step over the usual one; infinite when no step is usual."""
    steps = np.diff(np.unique(stamps[~np.isnat(stamps)])).astype(np.float64)
    if len(steps) < 2:
        return np.inf
    usual = np.median(steps)
    return float(steps.max() / usual) if (np.abs(steps / usual - 1) < 0.15).mean() >= 0.6 else np.inf


@lru_cache(maxsize=4096)
def period_text(header: str) -> str | None:
    """A header that names a period, spelt so that `read_dates` reads it."""
    year = labelled_year(header)
    return f"{year}-01-01" if year else header if looks_like_date(header) else None
