"""A spreadsheet to a grid of cells."""

import io
import zipfile
import zlib
from typing import Any
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineWorkbook, PasswordError

from chatts_mm.errors import InputError
from chatts_mm.reading.frames import cell_text
from chatts_mm.reading.layout import has_values
from chatts_mm.reading.naming import check_width
from chatts_mm.reading.sheet_sizes import check_size
from chatts_mm.reading.table import Cells, Reading, text_cells
from chatts_mm.reading.text import FORMATS
from chatts_mm.reading.xlsx import percent_cells
from chatts_mm.wording import quoted


def sheet_grid(raw: bytes, reading: Reading) -> list[Cells]:
    """The cells of the chosen sheet, or of the one with the most rows of data."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(raw)) if raw.startswith(b"PK") else None
        if archive:
            check_size(archive, reading)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        names = book.sheet_names if reading.sheet is None else [_sheet_name(book.sheet_names, reading.sheet)]
        sheets = {name: _rows(book, name) for name in names}
        chosen = _fullest(sheets, reading)
        percentages = percent_cells(archive, chosen) if archive else []
    except PasswordError as error:
        raise InputError("The workbook has a password. Save a copy without one.") from error
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, ParseError) as error:
        raise InputError(
            f"The file is not a readable workbook ({error}). Unzip it if it is an archive. {FORMATS}"
        ) from error
    rows = sheets[chosen]
    for row, column in percentages:
        if row < len(rows) and column < len(rows[row]) and isinstance(value := rows[row][column], int | float):
            rows[row][column] = f"{value * 100:.15g}%"
    width = max((sum(cell != "" for cell in row) for row in rows[:20]), default=0)
    check_width(width, (cell_text(cell) for row in rows[:20] for cell in row[:50]), reading)
    return [text_cells(list(map(cell_text, cells))) for cells in zip(*rows, strict=True)]


def _fullest(sheets: dict[str, list[list[Any]]], reading: Reading) -> str:
    sizes = {name: len(rows) * _share_of_data(rows[-50:]) for name, rows in sheets.items()}
    chosen = next(name for name in sheets if sizes[name] >= max(sizes.values()) / 2)
    if others := [name for name in sheets if name != chosen and sheets[name]]:
        reading.note(f'The sheet "{chosen}" is read. For {quoted(others)}, pass --sheet.')
    return chosen


def _rows(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    return book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)


def _share_of_data(rows: list[list[Any]]) -> float:
    return sum(has_values(tuple(map(cell_text, row))) for row in rows) / max(len(rows), 1)


def _sheet_name(names: list[str], wanted: str | int) -> str:
    for name in names:
        if name.casefold() == str(wanted).casefold():
            return name
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f'No sheet is named "{wanted}". Choose from {quoted(names, 20)}, or give its number from 1.')
