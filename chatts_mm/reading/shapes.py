"""Columns to series, for wide tables, long tables and tables with a column for each period."""

import re
from dataclasses import replace
from datetime import tzinfo

import numpy as np
import pandas as pd

from chatts_mm.errors import InputError
from chatts_mm.reading import headers
from chatts_mm.reading.axis import called, find_counter, find_times
from chatts_mm.reading.cell_units import in_one_unit
from chatts_mm.reading.dates import period_text, read_dates
from chatts_mm.reading.keys import (
    Label,
    distinguishing,
    find_keys,
    group_rows,
    is_whole,
    with_numeric_keys,
    with_one_spelling,
)
from chatts_mm.reading.limits import check_points, check_series
from chatts_mm.reading.naming import distinct_names, pick
from chatts_mm.reading.numbers import Numbers, holds_numbers, read_numbers
from chatts_mm.reading.reshaping import filled_down, months_to_rows, side_by_side, stacked
from chatts_mm.reading.table import Column, Ints, Reading, Rows, text_cells
from chatts_mm.reading.zones import to_index
from chatts_mm.series import Floats, Mask, Series
from chatts_mm.wording import counted, quoted


def table_series(columns: list[Column], reading: Reading) -> list[Series]:
    columns = [column for column in columns if column.name or column.sample(1)]
    if not columns or not len(columns[0].cells):
        raise InputError("The table has no rows of data. Check that the export finished.")
    periods = [column for column in columns if period_text(column.name)]
    if len(periods) >= max(2, len(columns) / 3) and not any(headers.names_time(column.name) for column in columns):
        return _series_in_rows(columns, periods, reading)
    if len(blocks := side_by_side(columns)) > 1:
        return _series_in_blocks(blocks, reading)
    columns, times, zone = _split_times(filled_down(months_to_rows(columns, reading), reading), reading)
    columns, moments = _split_counter(columns, times, reading)
    values, labels = _split_labels(columns)
    keys = find_keys(labels, moments, len(values) == 1 and headers.names_value(values[0].name))
    if moments is not None:
        keys = with_numeric_keys(keys, labels, values, moments)
        values = [column for column in values if column not in [key.column for key in keys]]
    if keys:
        reading.note(f"Rows are split into series by {quoted(key.column.name for key in keys)}.")
    elif len(values) == 1 and headers.names_value(values[0].name):
        keys = _naming_constant(labels)
    if keys and len(values) == 1 and not headers.names_value(values[0].name):
        reading.titles.append(values[0].name)
    _set_aside(labels, keys, reading)
    if moments is not None:
        keys = with_one_spelling(keys, moments, reading)
    if not keys:
        check_points(len(values[0].cells))
        check_series(0 if reading.columns else len(values))
    numbers = [_with_unit_column(one, labels, len(values)) for one in read_numbers(values, reading)]
    series = _assemble(numbers, keys, group_rows(keys, len(values[0].cells)), times, moments, reading)
    return [replace(one, zone=zone) for one in series]


def _series_in_blocks(blocks: list[list[Column]], reading: Reading) -> list[Series]:
    reading.note("Each column of dates gives the times of the columns after it.")
    found = [one for block in blocks for one in table_series(block, replace(reading, columns=None))]
    names = distinct_names([re.sub(r"^series \d+$", "", one.name) for one in found], reading)
    return [replace(found[at], name=names[at]) for at in pick(names, reading.columns)]


def _split_times(
    columns: list[Column], reading: Reading
) -> tuple[list[Column], pd.DatetimeIndex | None, tzinfo | None]:
    """The other columns, the rows' times, and their offset if they all have the same."""
    axis = find_times(columns, reading)
    if axis is None or np.isnat(axis.clock.wall).all():
        reading.note("No column holds dates, so points are numbered by row.")
        return columns, None, None
    times, rest = to_index(axis.clock, reading), [column for column in columns if column not in axis.used]
    if not times.hasnans:
        return rest, times, axis.clock.fixed
    rows, untimed = np.flatnonzero(times.notna()), np.flatnonzero(times.isna())
    examples = quoted(axis.source.take(untimed).sample(3))
    reading.note(f"Left out {counted(len(untimed), 'row')} without a readable time{examples and ': '}{examples}.")
    return [column.take(rows) for column in rest], times[rows], axis.clock.fixed


def _split_counter(
    columns: list[Column], times: pd.DatetimeIndex | None, reading: Reading
) -> tuple[list[Column], Ints | None]:
    """Drop a column that only counts rows, and rank the rows by time or by that column."""
    order: Floats | Ints | None = None if times is None else _instants(times)
    if (counter := find_counter(columns, times is not None)) is not None:
        rest = [column for column in columns if column is not counter[0]]
        if any(map(holds_numbers, rest)):
            span = f"{counter[1].min():g} to {counter[1].max():g}"
            reading.note(f"{called(counter[0])} orders the rows ({span}) and is not a series.")
            columns, order = rest, counter[1] if order is None else order
    return columns, None if order is None else _ranks(order)


def _instants(times: pd.DatetimeIndex) -> Ints:
    return times.to_numpy(dtype="datetime64[us]").view(np.int64)


def _ranks(order: Floats | Ints) -> Ints:
    """Each value's position among the distinct ones, from the lowest."""
    if (order[1:] > order[:-1]).all():
        return np.arange(len(order))
    if (order[1:] >= order[:-1]).all():
        return np.cumsum(np.concatenate([[False], order[1:] != order[:-1]]))
    if (order[1:] <= order[:-1]).all():
        return _ranks(order[::-1])[::-1]
    return np.asarray(pd.factorize(order, sort=True)[0], dtype=np.int64)


def _split_labels(columns: list[Column]) -> tuple[list[Column], list[Label]]:
    numeric = [column for column in columns if holds_numbers(column)]
    values = [column for column in numeric if not _is_identifier(column)] or numeric
    named = [column for column in values if column.name and headers.names_value(column.name) and column.sample(1)]
    if len(named) == 1:
        values = [column for column in values if not _describes_value(column)]
    if not values:
        found = f" The other columns are {quoted(column.name for column in columns)}." if columns else ""
        raise InputError(f"No column holds numbers.{found} Give a table with at least one column of values.")
    return values, [Label.of(column) for column in columns if column not in values]


def _is_identifier(column: Column) -> bool:
    """Whether whole numbers name things: any "id", and a "station" or "code" that never changes."""
    words = headers.words(column.name)
    naming = words & (headers.CODE | {"station", "stn", "site"}) or re.search(r"(?i)\w (number|no\.?)$", column.name)
    if not naming or not (cells := column.sample()):
        return False
    return is_whole(column) and (
        bool(words & {"id", "fips", "zip"}) or (len(words) <= 2 and len(set(cells)) == 1 and len(cells[0]) > 2)
    )


def _describes_value(column: Column) -> bool:
    """Beside a column called "value", flags, decimals and coordinates are not series."""
    about = headers.PLACE | headers.vocabulary("flag flags status decimals mult coordinate footnote footnotes table")
    return bool(headers.words(column.name) & about) or not column.sample(1)


def _naming_constant(labels: list[Label]) -> list[Label]:
    constant = [label for label in labels if len(label.texts) == 1 and label.texts[0]]
    constant = [label for label in constant if not headers.names_unit(label.column.name)]
    named = [label for label in constant if headers.names_key(label.column.name)]
    return named[:2] or (constant if len(constant) == 1 else [])


def _set_aside(labels: list[Label], keys: list[Label], reading: Reading) -> None:
    """Constant columns go into the title. The rest, keys apart, are left out."""
    reading.titles += [label.texts[0] for label in labels if len(label.texts) == 1]
    if rest := [label.column.name or "unnamed" for label in labels if label not in keys]:
        reading.note(f"Columns that hold no measurements are left out: {quoted(rest)}.")


def _with_unit_column(numbers: Numbers, labels: list[Label], value_count: int) -> Numbers:
    units = [label for label in labels if headers.names_unit(label.column.name)]
    if not units or numbers.codes is not None or not (value_count == 1 or headers.names_value(numbers.column.name)):
        return numbers
    return replace(numbers, codes=units[0].codes, marks=tuple((text, "") for text in units[0].texts))


def _assemble(
    numbers: list[Numbers],
    keys: list[Label],
    groups: Ints,
    times: pd.DatetimeIndex | None,
    moments: Ints | None,
    reading: Reading,
) -> list[Series]:
    """One series for each group of rows and column of values."""
    sizes = np.bincount(groups) if groups.any() else np.array([len(groups)])
    filled = [_filled(one.values, groups, len(sizes)) for one in numbers]
    if not reading.columns:
        check_series(int(np.sum(filled)))
    members: list[Rows] = [slice(None)]
    if len(sizes) > 1:
        by_group = np.argsort(groups.astype(np.min_scalar_type(len(sizes))), kind="stable")
        members = list(np.split(by_group, np.cumsum(sizes[:-1])))
    labels = [" ".join(filter(None, (key.text_at(rows) for key in keys))) for rows in members]
    pairs = [(group, column) for group in range(len(labels)) for column in range(len(numbers))]
    titles = [_series_name(labels[group], numbers[column].column.name, len(numbers)) for group, column in pairs]
    named = list(zip(distinct_names(titles, reading), pairs, strict=True))
    if empty := [name for name, (group, column) in named if not filled[column][group]]:
        reading.note(f"{'Left out, with no values' if len(labels) > 1 else 'No values in'}: {quoted(empty)}.")
    if len(labels) > 1:
        named = [(name, (group, column)) for name, (group, column) in named if filled[column][group]]
    ordered: dict[int, tuple[Rows, pd.DatetimeIndex | None]] = {}
    series = []
    for position in pick([name for name, _ in named], reading.columns):
        name, (group, column) = named[position]
        if group not in ordered:
            check_points(int(sizes[group]))
            rows = _in_time_order(members[group], moments, reading)
            ordered[group] = rows, None if times is None else times[rows]
        values, unit = in_one_unit(numbers[column], ordered[group][0], name, reading)
        series.append(Series(name, values, ordered[group][1], unit))
    return series


def _filled(values: Floats, groups: Ints, count: int) -> Mask:
    """Which groups have a value."""
    missing = np.isnan(values)
    if count == 1 or not missing.any():
        return np.full(count, not missing.all())
    return np.bincount(groups[~missing], minlength=count) > 0


def _series_name(label: str, header: str, value_count: int) -> str:
    return label if label and (value_count == 1 or headers.names_value(header)) else f"{label} {header}".strip()


def _in_time_order(rows: Rows, moments: Ints | None, reading: Reading) -> Rows:
    if moments is None:
        return rows
    ranks = moments[rows]
    if (ranks[1:] < ranks[:-1]).any():
        newest_first = (ranks[1:] <= ranks[:-1]).all()
        reading.note("Rows were newest first, and are reversed." if newest_first else "Rows are sorted by time.")
        order = np.arange(len(ranks))[::-1] if newest_first else np.argsort(ranks, kind="stable")
        rows, ranks = order if isinstance(rows, slice) else rows[order], ranks[order]
    if (ranks[1:] == ranks[:-1]).any():
        reading.note("Some timestamps are repeated; every row is kept.")
    return rows


def _series_in_rows(columns: list[Column], periods: list[Column], reading: Reading) -> list[Series]:
    """A table whose headers are years or dates."""
    count = len(columns[0].cells)
    reading.note("The headers are periods, so each row is read as a series.")
    clock = read_dates(Column("", text_cells([period_text(column.name) for column in periods])), reading)
    periods = [column for column, missing in zip(periods, np.isnat(clock.wall), strict=True) if not missing]
    times = to_index(clock, reading).dropna().repeat(count)
    rows = np.tile(np.arange(count), len(periods))
    rest = [column for column in columns if column not in periods]
    labels = [Label.of(column) for column in rest]
    texts = [label for label in labels if not holds_numbers(label.column)]
    keys = distinguishing(texts or labels[:1], count)
    _set_aside(labels, keys, reading)
    keys, labels = ([replace(label, codes=label.codes[rows]) for label in some] for some in (keys, labels))
    numbers = _with_unit_column(read_numbers([Column("value", stacked(periods, reading))], reading)[0], labels, 1)
    return _assemble([numbers], keys, rows, times, _ranks(_instants(times)), reading)
