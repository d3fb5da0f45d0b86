"""A spreadsheet to a grid of cells."""

import io
import re
import zipfile
import zlib
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, PasswordError

from chatts_mm.errors import InputError
from chatts_mm.reading.frames import cell_text
from chatts_mm.reading.layout import has_values
from chatts_mm.reading.limits import CELL_BYTES, check_unpacked
from chatts_mm.reading.naming import check_width
from chatts_mm.reading.table import Cells, Reading, listed, text_cells
from chatts_mm.reading.text import FORMATS

_GRID_BYTES = 8 * CELL_BYTES
"""What Calamine keeps for each cell between a sheet's corners, filled or not."""


def sheet_grid(raw: bytes, reading: Reading) -> list[Cells]:
    """The cells of the chosen sheet, or of the one with the most rows of data."""
    try:
        if raw.startswith(b"PK"):
            _check_size(zipfile.ZipFile(io.BytesIO(raw)), reading)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        names = book.sheet_names if reading.sheet is None else [_sheet_name(book.sheet_names, reading.sheet)]
        sheets = {name: _rows(book, name) for name in names}
    except PasswordError as error:
        raise InputError("The workbook has a password. Save a copy without one.") from error
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"The file is not a readable workbook ({error}). Unzip it if it is an archive. {FORMATS}"
        ) from error
    sizes = {name: len(rows) * _share_of_data(rows[-50:]) for name, rows in sheets.items()}
    chosen = next(name for name in names if sizes[name] >= max(sizes.values()) / 2)
    if others := [name for name in names if name != chosen and sheets[name]]:
        reading.note(f'The sheet "{chosen}" is read. For {listed(others)}, pass --sheet.')
    rows = sheets[chosen]
    width = max((sum(cell != "" for cell in row) for row in rows[:20]), default=0)
    check_width(width, (cell_text(cell) for row in rows[:20] for cell in row[:50]), reading)
    return [text_cells(list(map(cell_text, cells))) for cells in zip(*rows, strict=True)]


def _rows(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    return book.get_sheet_by_name(name, load_merged_cells=False).to_python()


def _share_of_data(rows: list[list[Any]]) -> float:
    return sum(has_values(tuple(map(cell_text, row))) for row in rows) / max(len(rows), 1)


def _check_size(archive: zipfile.ZipFile, reading: Reading) -> None:
    parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".bin"))]
    check_unpacked(sum(part.file_size for part in parts), reading.max_mb)
    for part in parts:
        if not re.fullmatch(r"xl/worksheets/[^/]+", part.filename):
            continue
        with archive.open(part) as sheet:
            # The stated range is quick to find, but includes cells that only have a format.
            stated = re.findall(rb'dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
        if stated and _area(stated) * _GRID_BYTES <= reading.max_mb * 2**20:
            continue
        filled = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', archive.read(part))
        if _area(filled) * _GRID_BYTES > max(reading.max_mb * 2**20, 16 * part.file_size):
            raise InputError(
                f"A cell is so far from the rest that its sheet is over the limit of {reading.max_mb:.3g} MB. "
                "Delete that cell, or save the table as CSV."
            )


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """How many cells lie between A1 and the last of these columns and rows."""
    width = 0
    for letter in max({column for column, _ in cells}, key=lambda column: (len(column), column), default=b""):
        width = width * 26 + letter - ord("A") + 1
    return width * max((int(row) for _, row in cells), default=0)


def _sheet_name(names: list[str], wanted: str | int) -> str:
    for name in names:
        if name.casefold() == str(wanted).casefold():
            return name
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f'No sheet is named "{wanted}". Choose from {listed(names, 20)}, or give its number from 1.')
