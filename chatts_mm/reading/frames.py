"""DataFrames to columns."""

import re
from datetime import date, time, timedelta
from typing import Any

import pandas as pd
import pyarrow as pa

from chatts_mm.errors import InputError
from chatts_mm.reading.table import Cells, Column, text_cells, tidy


def frame_columns(frame: pd.DataFrame) -> list[Column]:
    """The frame's columns, after any levels of its index that say something."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    named = [(_level_name(level), level) for level in levels]
    index = [_column(name, level.to_series()) for name, level in named if name is not None]
    # pandas calls an unnamed column by its position.
    return index + [_column(None if label == at else label, values) for at, (label, values) in enumerate(frame.items())]


def _level_name(level: "pd.Index[Any]") -> object:
    """None for a level that only numbers the rows."""
    if level.name is not None:
        return level.name
    if not pd.api.types.is_numeric_dtype(level):
        return ""
    if isinstance(level, pd.RangeIndex) or level.empty:
        return None
    return "year" if level.min() >= 1800 and level.max() <= 2100 else "time" if level.min() > 9.5e8 else None


def _column(label: object, values: "pd.Series[Any]") -> Column:
    parts = label if isinstance(label, tuple) else (label,)
    name = " ".join(text for part in parts if (text := cell_text(part)) and not re.match(r"Unnamed: \d+", text))
    if pd.api.types.is_timedelta64_dtype(values):
        return Column(name or "elapsed time", _cells(values.dt.total_seconds()), "s")
    if pd.api.types.is_complex_dtype(values):
        raise InputError(f'"{name}" holds complex numbers. Pass their real part or their magnitude.')
    return Column(name, _cells(values))


def _cells(values: "pd.Series[Any]") -> Cells:
    """Numbers and times are copied here, so that no series shares memory with its source."""
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.start_time
    if pd.api.types.is_numeric_dtype(values):
        return pa.array(values.to_numpy(dtype="float64", na_value=float("nan")).copy(), from_pandas=True)
    if pd.api.types.is_datetime64_any_dtype(values) or isinstance(values.dtype, pd.StringDtype):
        cells = pa.table({"cells": values.array.copy()}).column(0).combine_chunks()
        return cells if pa.types.is_temporal(cells.type) else tidy(cells.cast(pa.string()))
    return text_cells([cell_text(value) for value in values.tolist()])


def cell_text(value: object) -> str:
    """A stored value, spelt as a CSV would spell it."""
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA or value is pd.NaT or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e18:
        return str(int(value))
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, timedelta) and value >= timedelta(0):
        hours, rest = divmod(value, timedelta(hours=1))
        return f"{hours}{str(rest)[str(rest).index(':') :]}"
    return str(value)
