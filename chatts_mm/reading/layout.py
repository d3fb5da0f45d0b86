"""Where the table is in a grid of text: titles, header rows, units, body and footer."""

import re
from collections import Counter
from enum import Enum
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from chatts_mm.errors import InputError
from chatts_mm.reading import headers
from chatts_mm.reading.dates import looks_like_clock, looks_like_date, period_text
from chatts_mm.reading.header_rows import Header, Row, read_header
from chatts_mm.reading.numbers import looks_missing, looks_numeric
from chatts_mm.reading.table import Cells, Column, Ints, Reading, counted, listed, matches, to_mask
from chatts_mm.series import Mask

Kind = Enum("Kind", ["BLANK", "MISSING", "NUMBER", "DATE", "TEXT"])
_VALUES = {Kind.NUMBER, Kind.DATE}
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|totale|sum|summe|gesamt|average|mean|avg|min|max|median|count)\b")
_COMMENT = r"^(?:#(?:$|[^A-Z#]|[A-Z][^/]*[^!?]$|#+[^#])|//|```)"


@lru_cache(maxsize=65536)
def kind(cell: str) -> Kind:
    if looks_missing(cell):
        return Kind.MISSING if cell else Kind.BLANK
    if looks_like_date(cell):
        return Kind.DATE
    return Kind.NUMBER if looks_numeric(cell) or looks_like_clock(cell) else Kind.TEXT


def has_values(row: Row) -> bool:
    return any(kind(cell) in _VALUES for cell in row)


def grid_columns(grid: list[Cells], reading: Reading) -> list[Column]:
    """The named columns of the grid's main table."""
    filled = [to_mask(pc.not_equal(cells, "")) for cells in grid]
    grid = [cells for cells, mask in zip(grid, filled, strict=True) if mask.any()]
    if not grid:
        raise InputError("The file is empty. Check that the export finished.")
    blank = ~np.logical_or.reduce(filled)
    comment = matches(grid[0], _COMMENT)
    if comment[len(comment) // 2 :].mean() > 0.9:
        comment[:] = False
    rows = _main_table(grid, blank, comment, reading)
    head = _rows(grid, rows[: max(120, min(1000, 20000 // len(grid)))])
    header = _find_header(head, comment[rows[: len(head)]])
    if header.titles:
        reading.titles += header.titles[:12]
        reading.note(f"Read as a title: {listed(header.titles, 2)}.")
    if not any(header.names):
        reading.note("There is no header row, so series are numbered.")
    body = _body(grid, rows[header.end :], header, comment, reading)
    if len(grid) == 1 and len(body) and (np.diff(body) == 1).any():
        body = np.setdiff1d(np.arange(body[0], body[-1] + 1), np.flatnonzero(comment))
    return [
        Column(*parts) for parts in zip(header.names, (cells.take(body) for cells in grid), header.units, strict=True)
    ]


def _rows(grid: list[Cells], positions: Ints) -> list[Row]:
    return list(zip(*(cells.take(positions).to_pylist() for cells in grid), strict=True))


def _text(row: Row) -> str:
    return " ".join(filter(None, row))


def _main_table(grid: list[Cells], blank: Mask, comment: Mask, reading: Reading) -> Ints:
    """The filled rows of the longest table, where a gap and a new header start another."""
    rows = np.flatnonzero(~blank)
    content = np.flatnonzero(~blank & ~comment)
    tables: list[tuple[int, Row]] = []
    for position in [0, *(np.flatnonzero(np.diff(content) > 1)[:200] + 1)]:
        opening = _rows(grid, content[position : position + 4])
        labels = opening[: next((index for index, row in enumerate(opening) if has_values(row)), 0)]
        if labels and sum(kind(cell) is Kind.TEXT for cell in labels[-1]) > 1:
            start = int(content[position])
            if not tables or (
                tables[-1][1] != labels[-1] and any(map(has_values, _rows(grid, content[position - 1 : position])))
            ):
                tables.append((start, labels[-1]))
    if not tables:
        return rows
    starts = [start for start, _ in tables]
    edges = [0, *(starts if _opens_with_table(grid, content, starts[0]) else starts[1:]), len(blank)]
    start, end = max(pairwise(edges), key=lambda span: ((content >= span[0]) & (content < span[1])).sum())
    if len(edges) > 2:
        reading.note(f"The file holds {len(edges) - 1} tables. The longest is read, from row {start + 1}.")
    return rows[(rows >= start) & (rows < end)]


def _opens_with_table(grid: list[Cells], content: Ints, first_header: int) -> bool:
    return sum(map(has_values, _rows(grid, content[content < first_header][:40]))) > 20


def _find_header(head: list[Row], comment: Mask) -> Header:
    content = [row for row, skipped in zip(head, comment, strict=True) if not skipped]
    profile = _profile([row for row in content if has_values(row)])
    if not _VALUES & set(profile):
        return read_header(head[:1], [True] * len(head[0]))
    valued = [expected in _VALUES for expected in profile]
    data = [index for index, row in enumerate(head) if not comment[index] and _is_data(row, profile)] or [len(head)]
    if (periods := _period_row(head[: data[min(3, len(data) - 1)] + 1], profile)) is not None:
        return Header(head[periods], (None,) * len(profile), periods + 1, [_text(row) for row in head[:periods]])
    # Lines such as "Station,1234" look like data, but come before the widest row of labels.
    leading = range(data[min(len(data) // 2, 20)])
    widths = {
        index: sum(map(bool, head[index])) for index in leading if not comment[index] and not has_values(head[index])
    }
    widest = max(widths, key=lambda index: widths[index], default=-1)
    if widest > data[0] and (
        widths[widest] <= max(sum(map(bool, head[data[0]])), 1) and not any(map(headers.names_time, head[widest]))
    ):
        widest = -1
    start = next(index for index in data if index > widest)
    if start == 0 and _counts_columns(head[0]):
        start = 1
    return read_header(head[:start], valued)


def _profile(rows: list[Row]) -> list[Kind]:
    """What each column usually holds. Later rows decide, since the first may be titles."""
    columns = zip(*rows[len(rows) // 3 :], strict=True)
    counts = [Counter(kind(cell) for cell in cells if not looks_missing(cell)) for cells in columns]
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
    skipped = comment[rows]
    if any(header.names):
        named = [
            to_mask(pc.equal(cells, name))[rows] for cells, name in zip(grid[:4], header.names, strict=False) if name
        ]
        skipped = skipped | (np.logical_and.reduce(named) if named and not has_values(header.names[:4]) else False)
    if skipped.any():
        reading.note(f"Skipped {counted(skipped.sum(), 'row')} of comments or repeated headers.")
    rows = rows[~skipped]
    tail = _rows(grid, rows[-60:])
    has_periods = sum(bool(period_text(name)) for name in header.names) > 1
    footer: list[str] = []
    while tail and _is_footer(tail[-1], tail[0], has_periods):
        footer.insert(0, _text(tail.pop()))
    if footer and any(map(has_values, tail)):
        reading.note(f"Left out the footer: {listed(footer, 2)}.")
        return rows[: -len(footer)]
    return rows


def _is_footer(row: Row, data_row: Row, has_periods: bool) -> bool:
    kinds = [kind(cell) for cell in row]
    if Kind.TEXT not in kinds or Kind.DATE in kinds:
        return False
    label = kinds.index(Kind.TEXT)
    is_total = (
        bool(_TOTAL.match(row[label])) and not has_periods and not any(map(period_text, row[: label + 2 : label + 2]))
    )
    if kind(data_row[label]) is Kind.TEXT and is_total:
        return row[label].lower().endswith("total") and not any(
            period_text(cell) for cell in row[label + 1 : label + 2]
        )
    return is_total or not ({Kind.NUMBER, Kind.MISSING} & set(kinds))
