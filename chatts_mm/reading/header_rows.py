"""Names, units and titles from the rows above a table's data."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import accumulate

from chatts_mm.reading import headers
from chatts_mm.reading.dates import looks_like_date
from chatts_mm.reading.numbers import looks_missing, looks_numeric

Row = tuple[str, ...]
_BRACKETS = re.compile(r"[(\[](.*)[)\]]")


@dataclass(frozen=True)
class Header:
    """A name and a unit for each column. The data starts at row `end`."""

    names: Row
    units: tuple[str | None, ...]
    end: int
    titles: list[str]


def read_header(above: list[Row], valued: list[bool]) -> Header:
    """Split the rows above the first clean row of data. `valued` marks the columns of numbers and dates."""
    rows = [tuple(_clean(cell, position) for position, cell in enumerate(row)) for row in above]
    measured = [position for position, flag in enumerate(valued) if flag]
    measured = measured[1:] if len(measured) > 1 else measured
    stack = [index for index, row in enumerate(rows) if any(row[position] for position in measured)]
    if not stack:
        return Header(("",) * len(valued), (None,) * len(valued), len(rows), _titles(rows))
    unit_row = _unit_row(rows, stack, measured)
    candidates = [index for index in stack if index != unit_row and (unit_row is None or index < unit_row)]
    naming = _naming_rows(rows, candidates, measured, [row[0].startswith("#") for row in above])
    names = _joined([rows[index] for index in naming], measured)
    end = max([*naming, unit_row or 0]) + 1
    while end < len(rows) and _is_annotation(rows[end], valued):
        end += 1
    names = tuple(
        name or ("" if position in measured else " ".join(row[position] for row in rows[naming[0] : end]).strip())
        for position, name in enumerate(names)
    )
    units = tuple(None if unit_row is None else _unit(rows[unit_row][position]) for position in range(len(valued)))
    return Header(names, units, end, _titles([row for i, row in enumerate(rows[:end]) if i not in {*naming, unit_row}]))


def _clean(cell: str, position: int) -> str:
    cell = re.sub(r"^(?:#+|//)\s*(?=\S)(?!of\b)", "", cell) if position == 0 else cell
    return unicodedata.normalize("NFC", re.sub(r"\s*[\r\n]\s*", " ", cell))


def _titles(rows: list[Row]) -> list[str]:
    texts = (" ".join(dict.fromkeys(filter(None, row))) for row in rows)
    return [text[:200] for text in texts if re.search(r"\w", text)]


def _covers(row: Row, measured: list[int]) -> bool:
    return sum(bool(row[position]) for position in measured) > len(measured) / 2


def _unit(cell: str) -> str | None:
    inner = found[1].strip() if (found := _BRACKETS.fullmatch(cell)) else cell
    return None if looks_missing(inner) else inner


def _unit_row(rows: list[Row], stack: list[int], measured: list[int]) -> int | None:
    """A row labelled "Unit", or one of units just under a row of names, and with no better names below it."""
    for index in stack[1:]:
        renamed = any(
            headers.names_time(rows[below][0]) and _covers(rows[below], measured) for below in stack if below > index
        )
        under_names = index >= stack[-1] - 2 and _covers(rows[index - 1], measured)
        if not renamed and (
            headers.names_unit(rows[index][0]) or (under_names and _holds_units(rows[index], measured))
        ):
            return index
    return None


def _holds_units(row: Row, measured: list[int]) -> bool:
    cells = [row[position] for position in measured if not looks_missing(row[position])]
    if not cells or any(map(looks_numeric, cells)) or headers.only(row[0], headers.DATE - headers.PARTS["year"]):
        return False
    return sum(bool(_BRACKETS.fullmatch(cell)) or headers.spells_unit(cell) for cell in cells) >= len(cells) / 2


def _is_annotation(row: Row, valued: list[bool]) -> bool:
    """Whether a row under the names is more header, rather than data with a bad cell."""
    cells = [cell for cell, flag in zip(row, valued, strict=True) if flag and not looks_missing(cell)]
    return bool(cells) and not any(map(looks_numeric, cells))


def _naming_rows(rows: list[Row], candidates: list[int], measured: list[int], comment: list[bool]) -> list[int]:
    """The best row of names, with rows above it where it alone doesn't tell the columns apart."""

    def merit(index: int) -> tuple[int, ...]:
        row = rows[index]
        cells = [row[position] for position in measured]
        announced = any(map(headers.names_time, row)) and index > candidates[-1] - 5
        varied = len(set(cells)) > 1 or len(cells) == 1
        worded = announced or not any(looks_numeric(cell) or looks_like_date(cell) for cell in cells)
        return _covers(row, measured), varied, worded, announced, not comment[index], row[0].lower() == "title", index

    naming = [max(candidates, key=merit)]
    for index in (naming[0] - 1, naming[0] + 1, naming[0] - 2):
        trial = sorted([*naming, index])
        if index in candidates and _distinct(rows, trial, measured) > _distinct(rows, naming, measured):
            naming = trial
    return naming


def _distinct(rows: list[Row], naming: list[int], measured: list[int]) -> int:
    names = _joined([rows[index] for index in naming], measured)
    return len({names[position] for position in measured} - {""})


def _or_left(left: str, cell: str) -> str:
    return cell or left


def _joined(rows: list[Row], measured: list[int]) -> Row:
    """Each column's cells, top down. In upper rows a merged cell spans the blanks to its right."""
    spread = [tuple(accumulate(row, _or_left)) for row in rows[:-1]]
    return tuple(
        " ".join(dict.fromkeys(filter(None, cells))) if position in measured else cells[-1]
        for position, cells in enumerate(zip(*spread, rows[-1], strict=True))
    )
