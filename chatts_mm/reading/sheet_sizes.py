"""How large a zipped workbook is once unpacked. Calamine ends the process if it runs out of memory."""

import re
from zipfile import ZipFile

from chatts_mm.errors import InputError
from chatts_mm.reading.limits import CELL_BYTES, check_unpacked
from chatts_mm.reading.table import Reading
from chatts_mm.reading.xlsx import column_number

_GRID_BYTES = 8 * CELL_BYTES
"""What Calamine keeps for each cell between a sheet's corners, filled or not."""
_REPEATS = re.compile(rb"""number-(?:rows|columns)-repeated=["'](\d{1,18})""")


def check_size(archive: ZipFile, reading: Reading) -> None:
    parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".bin"))]
    check_unpacked(sum(part.file_size for part in parts), reading.max_mb)
    for part in parts:
        if part.filename == "content.xml":
            area = _ods_area(archive.read(part))
        elif re.fullmatch(r"xl/worksheets/[^/]+", part.filename):
            area = _xlsx_area(archive.read(part))
        else:
            continue
        if area * _GRID_BYTES > max(reading.max_mb * 2**20, 16 * part.file_size):
            raise InputError(
                f"A sheet's cells reach so far that it is over the limit of {reading.max_mb:.4g} MB. "
                "Delete any that are far from the table, or save the table as CSV."
            )


def _xlsx_area(sheet: bytes) -> int:
    """How many cells lie between A1 and the last filled column and row. The range that a sheet states can be wrong."""
    columns, height = set(), 0
    for cell in re.finditer(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', sheet):
        columns.add(cell[1])
        height = max(height, int(cell[2]))
    return height * max(map(column_number, columns), default=0)


def _ods_area(content: bytes) -> int:
    """The same for all the sheets together, in which one tag can stand for many equal rows or cells."""
    total = row = column = height = width = 0
    for tag in re.finditer(rb"<table:(?:covered-)?table(-row|-cell|)(?![-\w])([^<>]*)", content):
        count = int(found[1]) if (found := _REPEATS.search(tag[2])) else 1
        if not tag[1]:
            total, row, height, width = total + height * width, 0, 0, 0
        elif tag[1] == b"-row":
            row, column = row + count, 0
        else:
            column += count
            if b"value" in tag[2]:
                height, width = row, max(width, column)
    return total + height * width
