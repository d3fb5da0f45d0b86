"""`read_series`: anything that holds series, to a `SeriesSet`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chatts_mm.errors import InputError
from chatts_mm.reading.cell_units import in_one_unit
from chatts_mm.reading.days import check_order
from chatts_mm.reading.files import content, file_columns
from chatts_mm.reading.frames import cell_text, frame_columns
from chatts_mm.reading.headers import header_unit, names_time
from chatts_mm.reading.json_tables import json_frame
from chatts_mm.reading.limits import MAX_FILE_MB, check_points
from chatts_mm.reading.naming import check_width, distinct_names, pick
from chatts_mm.reading.numbers import holds_numbers, read_numbers
from chatts_mm.reading.shapes import table_series
from chatts_mm.reading.table import Reading
from chatts_mm.series import Series, SeriesSet

_MARKS = {".": ".", ",": ",", "point": ".", "dot": ".", "comma": ",", None: None}


def read_series(
    source: object,
    *,
    columns: Sequence[str] | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    name: str | None = None,
    max_mb: float = MAX_FILE_MB,
) -> SeriesSet:
    """Read a path, "-", a file's bytes, a DataFrame, a pandas Series, a dict or list of arrays, or one array.

    `columns` picks series by name. `date_order` ("dmy", "mdy" or "ymd") and `decimal` ("." or ",") settle what the
    file leaves open. `sheet` is a sheet's name, or its number from 1. `encoding` is a code page such as "cp1251".
    `name` is the file name to put in the title. `max_mb` limits what a compressed file may unpack to.
    """
    if isinstance(source, SeriesSet):
        return replace(source, series=tuple(source[at] for at in pick(source.names, columns))) if columns else source
    check_order(date_order)
    if decimal not in _MARKS:
        raise InputError(f'The decimal mark "{decimal}" is unknown. Use "." or ",".')
    reading = Reading(columns, date_order, _MARKS[decimal], sheet, encoding, max_mb)
    if isinstance(source, str | os.PathLike):
        source = os.fsdecode(source)
        name = name or (None if source == "-" else source)
    if name:
        reading.titles.append(Path(name.removesuffix(".gz")).stem)
    try:
        series = _read(source, reading)
    except MemoryError:
        raise InputError("There is not enough memory to read the data. Export fewer rows or columns.") from None
    if all(np.isnan(one.values).all() for one in series):
        raise InputError("The data has no valid value: every point is missing. Give at least one number.")
    return SeriesSet(tuple(series), tuple(reading.notices), "; ".join(dict.fromkeys(filter(None, reading.titles))))


def _read(source: Any, reading: Reading) -> list[Series]:
    if isinstance(source, str | bytes | bytearray):
        return table_series(file_columns(content(source, reading), reading), reading)
    if isinstance(source, pd.DataFrame):
        check_width(source.shape[1], map(cell_text, source.columns[:50]), reading)
        return table_series(frame_columns(source), reading)
    if isinstance(source, Series | pd.Series):
        return _from_arrays([None], [source], reading)
    if isinstance(source, Mapping):
        return _from_mapping(source, reading)
    items = source if isinstance(source, Sequence) else np.asanyarray(source)
    if isinstance(items, np.ndarray) and items.ndim == 0:
        raise InputError(f"Can't read series from {type(source).__name__}. Give a path, a DataFrame or arrays.")
    if not len(items):
        raise InputError("The data is empty. Give at least one value.")
    if isinstance(items[0], dict):
        return table_series(frame_columns(json_frame(list(items), reading)), reading)
    arrays = list(items) if _is_array(items[0]) else [items]
    return _from_arrays([None] * len(arrays), arrays, reading)


def _is_array(item: object) -> bool:
    return isinstance(item, Series) or (pd.api.types.is_list_like(item) and getattr(item, "ndim", 1) > 0)


def _from_mapping(source: Mapping[Any, Any], reading: Reading) -> list[Series]:
    """Arrays of one length with times or labels among them are a table. Others are separate series."""
    arrays = list(source.values())
    if not arrays:
        raise InputError("The data is empty. Give at least one value.")
    if any(isinstance(array, Mapping) or not _is_array(array) for array in arrays):
        document = {str(key): value for key, value in source.items()}
        return table_series(frame_columns(json_frame(document, reading)), reading)
    own_times = any(
        isinstance(array, Series) or isinstance(getattr(array, "index", None), pd.DatetimeIndex) for array in arrays
    )
    if len(arrays) > 1 and not own_times and len(set(map(len, arrays))) == 1:
        columns = frame_columns(pd.DataFrame({str(key): _flat(array, str(key)).array for key, array in source.items()}))
        if any(names_time(column.name) or not holds_numbers(column) for column in columns):
            return table_series(columns, reading)
    return _from_arrays([str(key) for key in source], arrays, reading)


def _from_arrays(names: Sequence[str | None], arrays: list[Any], reading: Reading) -> list[Series]:
    own = [getattr(array, "name", None) for array in arrays]
    given = [name or ("" if other is None else str(other)) for name, other in zip(names, own, strict=True)]
    distinct = distinct_names(given, reading)
    return [_from_array(distinct[at], arrays[at], reading) for at in pick(distinct, reading.columns)]


def _from_array(name: str, array: Any, reading: Reading) -> Series:
    if isinstance(array, Series):
        return replace(array, name=name)
    values = _flat(array, name)
    check_points(len(values))
    if not len(values):
        raise InputError(f'"{name}" is empty. Give at least one value.')
    *index, column = frame_columns(values.to_frame("value"))
    if not holds_numbers(column):
        raise InputError(f'"{name}" does not hold numbers. Give numbers, with None or NaN where one is missing.')
    if index:
        found = table_series([*index, column], replace(reading, columns=None))
        if len(found) > 1 and len(found[-1]) < len(values):
            raise InputError(f'"{name}" has an index that splits it into several series. Pass it as a DataFrame.')
        return replace(found[-1], name=name, unit=found[-1].unit or header_unit(name))
    numbers = read_numbers([replace(column, name=name)], reading)[0]
    points, unit = in_one_unit(numbers, slice(None), name, reading)
    return Series(name, points, None, unit)


def _flat(array: Any, name: str) -> "pd.Series[Any]":
    if isinstance(array, pd.Series | pd.Index):
        return pd.Series(array)
    if not _is_array(array) or getattr(array, "ndim", 1) != 1 or any(map(_is_array, list(islice(array, 1)))):
        raise InputError(f'"{name}" is not a flat list of values. Give one flat array for each series.')
    return pd.Series(np.asanyarray(array) if hasattr(array, "__array__") else list(array))
