"""Where the table is in a grid of text: titles, header rows, units, body and footer."""

import re
from collections import Counter
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from chatts_mm.errors import InputError
from chatts_mm.reading import headers
from chatts_mm.reading.dates import looks_like_clock, looks_like_date, period_text
from chatts_mm.reading.header_rows import Header, Row, read_header
from chatts_mm.reading.numbers import is_plain, looks_missing, looks_numeric
from chatts_mm.reading.table import Cells, Column, Ints, Reading, is_blank, matches, to_mask
from chatts_mm.series import Mask
from chatts_mm.wording import counted, quoted

Kind = IntEnum("Kind", ["BLANK", "MISSING", "NUMBER", "DATE", "TEXT"])
_VALUES = {Kind.NUMBER, Kind.DATE}
_ABSENT = (Kind.BLANK, Kind.MISSING)
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|totale|sum|summe|gesamt|average|mean|avg|min|max|median|count)\b")
_COMMENT = r"^(?:#(?:$|[^A-Z#]|[A-Z][^/]*[^!?]$|#+[^#])|//|```)"


@lru_cache(maxsize=65536)
def kind(cell: str) -> Kind:
    if is_plain(cell):
        return Kind.NUMBER
    if looks_missing(cell):
        return Kind.MISSING if cell else Kind.BLANK
    if looks_like_date(cell):
        return Kind.DATE
    return Kind.NUMBER if looks_numeric(cell) or looks_like_clock(cell) else Kind.TEXT


def has_values(row: Row) -> bool:
    return any(kind(cell) in _VALUES for cell in row)


def grid_columns(grid: list[Cells], reading: Reading) -> list[Column]:
    """The named columns of the grid's main table."""
    return list(find_table(grid, reading)[0].values())


def find_table(grid: list[Cells], reading: Reading) -> tuple[dict[int, Column], Ints]:
    """The main table's columns by their position in the grid, and the rows that they come from."""
    filled = [~is_blank(cells) for cells in grid]
    positions = [position for position, mask in enumerate(filled) if mask.any()]
    grid = [grid[position] for position in positions]
    if not grid:
        raise InputError("The file is empty. Check that the export finished.")
    comment = is_comment(grid[0])
    if comment[len(comment) // 2 :].mean() > 0.9:
        comment[:] = False
    rows = _main_table(grid, np.asarray(sum(filled)), comment, reading)
    head = _rows(grid, rows[: max(120, min(1000, 20000 // len(grid)))])
    header = _find_header(head, comment[rows[: len(head)]])
    if header.titles:
        reading.titles += header.titles[:12]
        reading.note(f"Read as a title: {quoted(header.titles, 2)}.")
    if not any(header.names):
        reading.note("There is no header row, so series are numbered.")
    body = _body(grid, rows[header.end :], header, comment, reading)
    if len(grid) == 1 and len(body) and (np.diff(body) == 1).any():
        body = body[0] + np.flatnonzero(~comment[body[0] : body[-1] + 1])
    grid = [cells[body[0] : body[-1] + 1] if is_run(body) else cells.take(body) for cells in grid]
    return dict(zip(positions, map(Column, header.names, grid, header.units), strict=True)), body


def is_run(rows: Ints) -> bool:
    return bool(len(rows) and rows[-1] - rows[0] == len(rows) - 1)


def is_comment(cells: Cells) -> Mask:
    marked = any(pc.any(pc.starts_with(cells, mark)).as_py() for mark in "#/`")
    return matches(cells, _COMMENT) if marked else np.zeros(len(cells), dtype=bool)


def _rows(grid: list[Cells], positions: Ints) -> list[Row]:
    return list(zip(*(cells.take(positions).to_pylist() for cells in grid), strict=True))


def _text(row: Row) -> str:
    return " ".join(filter(None, row))


def _main_table(grid: list[Cells], widths: Ints, comment: Mask, reading: Reading) -> Ints:
    """The filled rows of the table with the most cells. `widths` counts each row's."""
    rows = np.flatnonzero(widths)
    edges = [0, *_later_tables(grid, rows[~comment[rows]]), len(widths)]
    sizes = np.where(comment, 0, widths - 1)
    start, end = max(pairwise(edges), key=lambda span: sizes[span[0] : span[1]].sum())
    if len(edges) > 2:
        reading.note(f"The file holds {len(edges) - 1} tables. The largest is read, from row {start + 1}.")
    return rows[(rows >= start) & (rows < end)]


def _later_tables(grid: list[Cells], content: Ints) -> list[int]:
    """The rows at which a gap and a different header start another table."""
    starts: list[int] = []
    current = _opening_labels(_rows(grid, content[:4]))
    for position in np.flatnonzero(np.diff(content) > 1)[:200] + 1:
        labels = _opening_labels(_rows(grid, content[position : position + 4]))
        if labels is None or labels == current:
            continue
        # What comes before the first header is its title, unless it is a long run of data.
        before = _rows(grid, content[max(position - 40, 0) : position])
        if (current is not None and has_values(before[-1])) or sum(map(has_values, before)) > 20:
            starts.append(int(content[position]))
        current = labels
    return starts


def _opening_labels(rows: list[Row]) -> Row | None:
    """The row of labels, if any, just above the first of these rows that has values."""
    first = next((index for index, row in enumerate(rows) if has_values(row)), 0)
    return rows[first - 1] if first and sum(kind(cell) is Kind.TEXT for cell in rows[first - 1]) > 1 else None


def _find_header(head: list[Row], comment: Mask) -> Header:
    content = {index: row for index, row in enumerate(head) if not comment[index]}
    profile = _profile([row for row in content.values() if has_values(row)])
    if not _VALUES & set(profile):
        return read_header(head[:1], [True] * len(head[0]))
    data = [index for index, row in content.items() if _is_data(row, profile)] or [len(head) - 1]
    if (periods := _period_row(head[: data[min(3, len(data) - 1)] + 1], profile)) is not None:
        return Header(head[periods], (None,) * len(profile), periods + 1, [_text(row) for row in head[:periods]])
    start = _first_data_row(content, data) or int(_counts_columns(head[0]))
    return read_header(head[:start], [expected in _VALUES for expected in profile])


def _first_data_row(content: dict[int, Row], data: list[int]) -> int:
    """Lines such as "Station,1234" look like data, but come before a wider row of labels or one that names the time."""
    widths = {index: sum(map(bool, row)) for index, row in content.items()}
    early = [index for index in content if index < data[min(len(data) // 2, 20)] and not has_values(content[index])]
    widest = max(early, key=lambda index: widths[index], default=-1)
    if widest > data[0] and (widths[widest] > widths[data[0]] or any(map(headers.names_time, content[widest]))):
        return next(index for index in data if index > widest)
    return data[0]


def _profile(rows: list[Row]) -> list[Kind]:
    """What each column usually holds. Later rows decide, since the first may be titles."""
    widest = max((sum(map(bool, row)) for row in rows), default=0)
    full = [row for row in rows[len(rows) // 3 :] if sum(map(bool, row)) > widest / 2]
    columns = zip(*(full if len(full) > len(rows) / 4 else rows[len(rows) // 3 :]), strict=True)
    counts = [Counter(found for found in map(kind, cells) if found not in _ABSENT) for cells in columns]
    return [count.most_common(1)[0][0] if count else Kind.BLANK for count in counts]


def _is_data(row: Row, profile: list[Kind]) -> bool:
    kinds = [kind(cell) for cell in row]
    if Kind.DATE in profile:
        return any(found is expected is Kind.DATE for found, expected in zip(kinds, profile, strict=True)) and (
            kinds[profile.index(Kind.DATE)] is not Kind.TEXT
        )
    found = {found for found, expected in zip(kinds, profile, strict=True) if expected is Kind.NUMBER}
    return Kind.TEXT not in found and bool(found & {Kind.NUMBER, Kind.MISSING})


def _counts_columns(row: Row) -> bool:
    """Whether a row is the header 0, 1, 2 that pandas writes for unnamed columns."""
    cells = row if row[0] else row[1:]
    return (len(cells) > 2 or not row[0]) and list(cells) == [str(number) for number in range(len(cells))]


def _period_row(rows: list[Row], profile: list[Kind]) -> int | None:
    """The row, if any, whose cells name the periods of the columns of numbers below."""
    for index, row in enumerate(rows):
        periods = [position for position, cell in enumerate(row) if period_text(cell)]
        others = [cell for position, cell in enumerate(row) if position not in periods]
        if len(periods) < max(2, profile.count(Kind.NUMBER) / 2) or has_values(tuple(others)):
            continue
        labels = [row[position] for position in periods]
        if any(profile[position] is Kind.DATE for position in periods) or len(set(labels)) < len(labels):
            continue
        above = {rows[index - 1][position] for position in periods} if index else {""}
        in_order = not labels[0].isdigit() or labels in (sorted(labels), sorted(labels, reverse=True))
        if in_order and ("" in above or len(above) == 1) and (any(others) or len(periods) > 3 or not row[0]):
            return index
    return None


def _body(grid: list[Cells], rows: Ints, header: Header, comment: Mask, reading: Reading) -> Ints:
    """The rows under the header, without comments, repeats of the header, and the footer."""
    skipped = comment[rows] | _repeats_header(grid, header.names)[rows]
    if skipped.any():
        reading.note(f"Skipped {counted(int(skipped.sum()), 'row')} of comments or repeated headers.")
    rows = rows[~skipped]
    tail = _rows(grid, rows[-60:])
    has_periods = sum(bool(period_text(name)) for name in header.names) > 1
    footer: list[str] = []
    while tail and _is_footer(tail[-1], tail[:-1], has_periods):
        footer.insert(0, _text(tail.pop()))
    if footer and any(map(has_values, tail)):
        reading.note(f"Left out the footer: {quoted(footer, 2)}.")
        return rows[: -len(footer)]
    return rows


def _repeats_header(grid: list[Cells], names: Row) -> Mask:
    same = [to_mask(pc.equal(cells, name)) for cells, name in zip(grid[:4], names, strict=False) if name]
    return np.asarray(np.all(same, axis=0)) if same else np.zeros(len(grid[0]), dtype=bool)


def _is_footer(row: Row, earlier: list[Row], has_periods: bool) -> bool:
    """A remark, or a summary whose label is on no earlier row. Under period headers, a total is a series."""
    kinds = [kind(cell) for cell in row]
    if Kind.TEXT not in kinds or Kind.DATE in kinds:
        return False
    at = kinds.index(Kind.TEXT)
    is_summary = not has_periods and bool(_TOTAL.match(row[at])) and all(other[at] != row[at] for other in earlier)
    return is_summary or not {Kind.NUMBER, Kind.MISSING} & set(kinds)
