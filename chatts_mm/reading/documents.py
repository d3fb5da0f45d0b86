"""A source of documents to columns, and the texts among them."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import pandas as pd

from chatts_mm.errors import InputError
from chatts_mm.reading import headers
from chatts_mm.reading.dates import holds_dates, looks_like_clock, share
from chatts_mm.reading.days import check_order
from chatts_mm.reading.delimited import SEPARATORS
from chatts_mm.reading.files import content, file_columns, is_delimited
from chatts_mm.reading.frames import frame_columns
from chatts_mm.reading.layout import has_values
from chatts_mm.reading.numbers import looks_missing, looks_numeric
from chatts_mm.reading.table import Column, Reading, text_cells
from chatts_mm.reading.text import decoded
from chatts_mm.wording import counted, quoted

_BODY = headers.vocabulary(
    "text texts fact facts summary body content article document description note notes comment comments message news"
)
_TITLE = headers.vocabulary("title headline subject heading")

Rows = list[list[str]]


def document_columns(source: Any, reading: Reading) -> list[Column]:
    check_order(reading.date_order)
    source = os.fsdecode(source) if isinstance(source, os.PathLike) else source
    if isinstance(source, str | bytes | bytearray):
        return _file_columns(content(source, reading), reading)
    frame = _frame(source)
    if pd.api.types.is_integer_dtype(frame.index) and not frame.index.equals(pd.RangeIndex(len(frame))):
        # Years and Unix times are found by `frame_columns`. Other numbers are positions.
        unnamed = len(frame_columns(frame.iloc[:, :0])) == 0
        frame = frame.rename_axis("row") if unnamed else frame
    return frame_columns(_periods_spelt(frame))


def _frame(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, pd.Series):
        return source.to_frame("text")
    if isinstance(source, Mapping) and not all(isinstance(value, str | None) for value in source.values()):
        return pd.DataFrame({key: pd.Series(value) for key, value in source.items()})
    if isinstance(source, Iterable):
        items = list(source.items() if isinstance(source, Mapping) else source)
        if all(isinstance(item, Mapping) for item in items):
            return pd.DataFrame(items)
        if all(isinstance(item, tuple | list) and len(item) == 2 for item in items):
            return pd.DataFrame(items, columns=["date", "text"])
    raise InputError("Each document needs a date and a text. Give a path, a DataFrame or (date, text) pairs.")


def _periods_spelt(frame: pd.DataFrame) -> pd.DataFrame:
    """Months, quarters and years as text, which shows that they are whole periods. Shorter ones by their end."""
    frame = frame.reset_index() if isinstance(frame.index, pd.PeriodIndex) else frame.copy(deep=False)
    for at, (_, values) in enumerate(list(frame.items())):
        if isinstance(values.dtype, pd.PeriodDtype):
            whole = values.dtype.name in {"period[M]", "period[Q-DEC]", "period[Y-DEC]"}
            frame.isetitem(at, (values.astype(str) if whole else values.dt.end_time.dt.floor("s")).array)
    return frame


def _file_columns(raw: bytes, reading: Reading) -> list[Column]:
    """Delimited prose has a parser of its own: lines and separators inside its cells mislead the one for numbers."""
    if not is_delimited(raw) or not (text := decoded(raw, reading)).strip():
        return file_columns(raw, reading)
    text = re.sub(r'(?i)^"?sep=.\W*?[\r\n]+', "", text)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    separator = max(SEPARATORS, key=lambda separator: _fit(text, separator))
    return _named(_rows(text, separator, reading), separator, reading)


def _split(text: str, separator: str, strict: bool = False) -> Iterable[list[str]]:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    return (row for row in rows if any(map(str.strip, row)))


def _is_dated(row: list[str]) -> bool:
    return len(row) > 1 and has_values(tuple(cell.strip() for cell in row if len(cell) <= 100))


def _fit(text: str, separator: str) -> tuple[float, float]:
    """The shares of rows in which a separator sets a date or number apart, and that have the usual width."""
    rows = list(islice(_split(text, separator), 100)) or [[]]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return sum(map(_is_dated, rows)) / len(rows), max(widths.values(), default=0) / len(rows)


def _rows(text: str, separator: str, reading: Reading) -> Rows:
    """A quote left open would swallow later documents into an earlier one, so then no cell may span lines."""
    try:
        return list(_split(text, separator, strict=True))
    except csv.Error:
        reading.note("The file's quotes don't pair up, so each line is read as one row.")
        return [row for line in re.split(r"\r\n?|\n", text) for row in _split(line, separator)]


def _named(rows: Rows, separator: str, reading: Reading) -> list[Column]:
    """Columns under the header: the widest row above the first dated one, and of those one that names the time."""
    first = next((at for at, row in enumerate(rows[:100]) if _is_dated(row)), min(1, len(rows)))
    above = [at for at in range(first) if len(rows[at]) > 1 or not _is_dated(rows[min(first, len(rows) - 1)])]
    if above:
        at = max(above, key=lambda at: (any(map(headers.names_time, rows[at])), sum(map(bool, rows[at]))))
        names, body = [name.strip() for name in rows[at]], rows[at + 1 :]
    else:
        names, body = [""] * min(map(len, filter(_is_dated, rows)), default=1), rows
    last = len(names) - 1
    if long := sum(any(row[last + 1 :]) for row in body):
        reading.note(f"The extra cells of {counted(long, 'row')} are joined to the last column.")
    joiner = f"{separator.strip()} "
    body = [[*(row + [""] * last)[:last], joiner.join(filter(None, row[last:]))] for row in body]
    return [Column(name, text_cells([row[at] for row in body])) for at, name in enumerate(names)]


def find_texts(columns: list[Column], reading: Reading) -> list[str]:
    """Each row's document, after its title if it has one; "" where there is none."""
    prose = {column: _texts(column) for column in columns if _holds_prose(column)}
    if not prose:
        raise InputError('The documents have no column of text. Put them in a column named "text".')
    titles = [column for column in prose if headers.words(column.name) & _TITLE]

    def merit(column: Column) -> tuple[bool, bool, int]:
        size = sum(map(len, set(prose[column])))
        return size > 0, bool(headers.words(column.name) & _BODY), size

    body = max(prose, key=merit)
    used = [body] if body in titles else [*titles[:1], body]
    if len(prose) > 1:
        others = quoted(column.name for column in prose if column not in used)
        names = " and ".join(quoted([column.name]) for column in used)
        reading.note(f"Texts come from {names}{f', not {others}' if others else ''}.")
    return [_joined(parts) for parts in zip(*(prose[column] for column in used), strict=True)]


def _holds_prose(column: Column) -> bool:
    """A column named for text counts even when it is blank."""
    if not column.sample(1):
        return bool(headers.words(column.name) & _BODY)
    valued = share(column, lambda cell: looks_like_clock(cell) or (looks_numeric(cell) and not cell[-1].isalpha()))
    return column.is_text and valued <= 0.5 and not holds_dates(column)


def _texts(column: Column) -> list[str]:
    cells = [cell or "" for cell in column.cells.to_pylist()]
    return ["" if all(looks_missing(part.strip()) for part in cell.split(";")) else cell for cell in cells]


def _joined(parts: tuple[str, ...]) -> str:
    title, body = parts[0], parts[-1]
    return body if body.startswith(title) else f"{title}{'.' * title[-1].isalnum()} {body}" if body else title
