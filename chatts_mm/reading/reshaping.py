"""Tables that are laid out for the eye, rearranged to have one full row for each moment."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chatts_mm.reading import headers
from chatts_mm.reading.dates import holds_dates, looks_like_clock, share
from chatts_mm.reading.days import MONTHS
from chatts_mm.reading.keys import combine
from chatts_mm.reading.numbers import holds_numbers
from chatts_mm.reading.table import Cells, Column, Reading, encode, is_blank, tidy
from chatts_mm.wording import quoted


def stacked(columns: list[Column], reading: Reading) -> Cells:
    """The columns end to end. Beside text, stored numbers are spelt with its decimal mark."""
    if len({column.cells.type for column in columns}) == 1:
        return pa.concat_arrays([column.cells for column in columns])
    mark = reading.decimal or "."
    parts = [
        one.cells if one.is_text else pc.replace_substring(one.cells.cast(pa.string()), ".", mark) for one in columns
    ]
    return tidy(pa.concat_arrays(parts))


def months_to_rows(columns: list[Column], reading: Reading) -> list[Column]:
    """A row for each year with a column for each month becomes one monthly column. Yearly figures are left out."""
    months = {MONTHS[name]: column for column in columns if (name := headers.fold(column.name).rstrip(".")) in MONTHS}
    years = [column for column in columns if headers.only(column.name, headers.PARTS["year"])]
    if len(months) < 12 or not years:
        return columns
    rest = [column for column in columns if column not in months.values() and column is not years[0]]
    yearly = [column for column in rest if holds_numbers(column)]
    reading.note("The twelve month columns are read as one monthly series.")
    if yearly:
        reading.note(f"Columns beside the months are left out: {quoted(column.name for column in yearly)}.")
    count = len(years[0].cells)
    rows = np.repeat(np.arange(count), 12)
    values = Column("value", stacked([months[month] for month in range(1, 13)], reading))
    return [
        *(column.take(rows) for column in (years[0], *rest) if column not in yearly),
        Column("month", pa.array(np.tile(np.arange(1, 13), count))),
        values.take(np.tile(np.arange(12), count) * count + rows),
    ]


def side_by_side(columns: list[Column]) -> list[list[Column]]:
    """The table cut before each column of dates, if those have one name and numbers follow each; or else whole."""
    names = [re.sub(r"[\W\d_]", "", column.name) for column in columns]
    starts = [at for at, column in enumerate(columns) if names[at] == names[0]]
    if len(starts) > 1:
        starts = [at for at in starts if holds_dates(columns[at])]
    blocks = [columns[start:end] for start, end in pairwise([*starts, len(columns)])]
    paired = (
        len(blocks) > 1 and not starts[0] and all(block[1:] and all(map(holds_numbers, block[1:])) for block in blocks)
    )
    return blocks if paired else [columns]


def filled_down(columns: list[Column], reading: Reading) -> list[Column]:
    """A label, a year or a date that is written once, as in a merged cell, stands for the rows under it."""
    if len(columns) < 3:
        return columns
    outer, inner, *rest = columns
    blank = is_blank(outer.cells)
    if blank[0] or blank.mean() < 1 / 3 or is_blank(inner.cells).mean() > 0.1:
        return columns
    is_part = any(headers.only(inner.name, names) for names in headers.PARTS.values())
    if not (is_part or holds_dates(inner) or share(inner, looks_like_clock) > 0.8):
        return columns
    if holds_numbers(outer) and not headers.names_time(outer.name):
        return columns
    filled = replace(outer, cells=pc.fill_null_forward(pc.if_else(blank, None, outer.cells)))
    moments = encode(inner.cells)[0]
    # Only where that is what tells the rows apart: a column of occasional remarks does not.
    if not moments.max() < combine(encode(filled.cells)[0], moments).max() == len(moments) - 1:
        return columns
    reading.note(f"Blank cells in {quoted([outer.name])} repeat the cell above.")
    return [filled, inner, *rest]
