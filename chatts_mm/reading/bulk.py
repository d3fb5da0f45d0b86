"""A large text file, read without a text cell for every number.

The layout is found in an excerpt of the file's first and last lines. Arrow then parses the whole body, with the types
that the excerpt shows. A body that holds anything else, such as a comment or a stray word, is left to be read as text.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from chatts_mm.errors import InputError
from chatts_mm.reading import limits
from chatts_mm.reading.dates import read_iso
from chatts_mm.reading.delimited import split, text_grid
from chatts_mm.reading.keys import may_split
from chatts_mm.reading.layout import find_table, is_comment, is_run
from chatts_mm.reading.naming import check_width
from chatts_mm.reading.numbers import DECIMAL_COMMA, looks_missing, usual_mark
from chatts_mm.reading.table import Cells, Column, Reading, is_blank, matches, tidy
from chatts_mm.reading.text import decoded

LARGE_BYTES = 2**20
_HEAD_BYTES, _HEAD_LINES, _TAIL_LINES = 2**15, 130, 70
_PIECE_BYTES = 2**23
_MISSING = {word for word in pyarrow.csv.ConvertOptions().null_values if looks_missing(word)}


@dataclass(frozen=True)
class _Excerpt:
    """A file's first `cut` lines and its last, which end at byte `end`."""

    lines: list[bytes]
    cut: int
    end: int

    def span(self, first: int, last: int) -> tuple[int, int]:
        """Where in the file a line of the head starts, and a line of the tail ends."""
        return sum(map(len, self.lines[:first])), self.end - sum(map(len, self.lines[last + 1 :]))


@dataclass(frozen=True)
class _Body:
    """The rows of data, from byte `start` to byte `end`."""

    raw: bytes
    start: int
    end: int
    newline: bytes

    @cached_property
    def count(self) -> int:
        data = np.frombuffer(self.raw, np.uint8)[self.start : self.end - 1]
        blocks = np.array_split(data, len(data) // 2**18 + 1)
        return 1 + sum(int(np.count_nonzero(block == self.newline[0])) for block in blocks)

    def pieces(self) -> Iterator[pa.BufferReader]:
        start = self.start
        while start < self.end:
            stop = self.raw.find(self.newline, start + _PIECE_BYTES, self.end) + 1 or self.end
            yield pa.BufferReader(pa.py_buffer(self.raw)[start:stop])
            start = stop


def bulk_columns(raw: bytes, reading: Reading) -> list[Column] | None:
    """The table's columns, or None if the file is small or not regular."""
    if len(raw) < LARGE_BYTES or (excerpt := _excerpt(raw)) is None:
        return None
    trial = replace(reading, notices=list(reading.notices), titles=list(reading.titles))
    try:
        grid = text_grid(decoded(b"".join(excerpt.lines), trial), trial)
        columns, rows = find_table(grid, trial)
    except InputError:
        return None
    if len(grid[0]) != len(excerpt.lines) + 1 or not len(rows) or not rows[0] < excerpt.cut <= rows[-1]:
        return None
    body = _Body(raw, *excerpt.span(rows[0], rows[-1]), excerpt.lines[rows[0]][-1:])
    _check_length(body, len(rows) / (rows[-1] - rows[0] + 1), list(columns.values()))
    if not is_run(rows) or not trial.separator or len(trial.separator) > 1:
        return None
    width = len(split(excerpt.lines[rows[0]].decode("latin-1"), trial.separator))
    cells = _cells(body, width, columns, trial) if max(columns) < width else None
    if cells is None or not _is_regular(cells, columns, excerpt.cut - rows[0], quoted=b'"' in raw):
        return None
    vars(reading).update(vars(trial))
    return [replace(column, cells=cells[position]) for position, column in columns.items()]


def _excerpt(raw: bytes) -> _Excerpt | None:
    size = _HEAD_BYTES
    while len(head := raw[:size].splitlines(keepends=True)[:-1]) < _HEAD_LINES and size < min(len(raw) / 16, 2**24):
        size *= 2
    tail = raw[-size:].rstrip(b"\r\n")
    lines = tail.splitlines(keepends=True)[1:][-_TAIL_LINES:]
    if len(head) < _HEAD_LINES or len(lines) < _TAIL_LINES:
        return None
    return _Excerpt(head + lines, len(head), len(raw) - size + len(tail))


def _check_length(body: _Body, share: float, columns: list[Column]) -> None:
    """Refuse too many points before parsing them. Only a `share` of the excerpt's rows is data, as in the rest."""
    if (count := body.count) > limits.MAX_POINTS and not may_split(columns):
        if count < 1.1 * limits.MAX_POINTS:
            count -= sum(body.raw.count(opening, body.start, body.end) for opening in (b"\n#", b"\n\n", b"\n\r\n"))
        limits.check_points(count if share == 1 else int(0.9 * count * share))


def _cells(body: _Body, width: int, columns: dict[int, Column], reading: Reading) -> dict[int, Cells] | None:
    """The cells of each column, as numbers or times where the excerpt has nothing else."""
    proven = usual_mark(list(columns.values()), reading)
    mark = proven or ("." if reading.separator == "," else None)
    words = {position: _other_words(column, mark) for position, column in columns.items()}
    numeric = [position for position, found in words.items() if all(map(looks_missing, found))]
    if not numeric:
        return None
    check_width(len(numeric), (columns[position].name for position in numeric[:50]), reading, spare=20)
    missing = {word for position in numeric for word in words[position] if not re.search("(?i)inf|∞", word)}
    types = dict.fromkeys(range(width), pa.null())
    types |= {position: _text_type(column) for position, column in columns.items() if position not in numeric}
    types |= dict.fromkeys(numeric, pa.float64() if mark else pa.int64())
    parse = partial(
        pyarrow.csv.read_csv,
        read_options=pyarrow.csv.ReadOptions(
            column_names=list(map(str, types)),
            block_size=max(2**20, width * 2**12),
            use_threads=pa.cpu_count() > 1,
            encoding="utf8" if reading.encoding in {"ascii", "utf_8"} else reading.encoding,
        ),
        parse_options=pyarrow.csv.ParseOptions(delimiter=reading.separator, ignore_empty_lines=False),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types={str(position): kind for position, kind in types.items()},
            null_values=sorted(_MISSING | missing),
            decimal_point=mark or ".",
        ),
    )
    try:
        cells = _gathered(map(parse, body.pieces()), body.count, {position: types[position] for position in columns})
    except ValueError:  # Arrow's errors, the codec's, and more rows than were counted.
        return None
    reading.decimal = proven
    if mark == "," and any(matches(columns[position].cells, ",").any() for position in numeric):
        reading.note(DECIMAL_COMMA)
    return cells


def _gathered(tables: Iterable[pa.Table], count: int, types: dict[int, Any]) -> dict[int, Cells]:
    """Whole columns from pieces of at most `count` rows in all. Numbers and times are never held twice."""
    texts: dict[int, list[Cells]] = {at: [] for at, kind in types.items() if pa.types.is_string(kind)}
    stored = {at: "datetime64[us]" if pa.types.is_temporal(types[at]) else "float64" for at in types if at not in texts}
    arrays, done = {at: np.empty(count, kind) for at, kind in stored.items()}, 0
    for table in tables:
        for at, chunks in texts.items():
            chunks += tidy(table.column(at)).chunks
        for at, array in arrays.items():
            array[done : done + len(table)] = table.column(at).to_numpy()
        if (done := done + len(table)) > count:
            raise ValueError(done)
    cells = {at: pa.array(array[:done], from_pandas=True) for at, array in arrays.items()}
    return cells | {at: pa.concat_arrays(texts.pop(at)) for at in list(texts)}


def _other_words(column: Column, mark: str | None) -> list[str]:
    """The cells that are not plain numbers. Leading zeros make a code, which keeps its spelling."""
    fraction = f"(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]+)?" if mark else ""
    return list(column.cells.filter(~matches(column.cells, f"^-?(?:0|[1-9][0-9]*){fraction}$")).unique().to_pylist())


def _text_type(column: Column) -> Any:
    clock = read_iso(column.cells)
    return pa.timestamp("us") if clock and clock.offsets is None else pa.string()


def _is_regular(cells: dict[int, Cells], columns: dict[int, Column], head: int, quoted: bool) -> bool:
    """Whether the body has no blank row, comment or open quote, and its text starts as it does in the excerpt."""
    texts = {position: one for position, one in cells.items() if pa.types.is_string(one.type)}
    if any(not one[:head].equals(columns[position].cells[:head]) for position, one in texts.items()):
        return False
    if quoted and any(pc.any(pc.match_substring_regex(one, "[\r\n]")).as_py() for one in texts.values()):
        return False
    if min(cells) in texts and is_comment(cells[min(cells)]).any():
        return False
    if len(cells) == 1 or any(not one.null_count for position, one in cells.items() if position not in texts):
        return True
    return not np.logical_and.reduce([is_blank(one) for one in cells.values()]).any()
