"""What Calamine does not tell about an .xlsx file: how large it is unpacked, and which cells show percentages."""

import re
from functools import reduce
from xml.etree import ElementTree
from zipfile import ZipFile

from chatts_mm.errors import InputError
from chatts_mm.reading.limits import CELL_BYTES, check_unpacked
from chatts_mm.reading.table import Reading

_GRID_BYTES = 8 * CELL_BYTES
"""What Calamine keeps for each cell between a sheet's corners, filled or not."""
_BUILT_IN_PERCENT = {"9", "10"}


def check_size(archive: ZipFile, reading: Reading) -> None:
    parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".bin"))]
    check_unpacked(sum(part.file_size for part in parts), reading.max_mb)
    for part in parts:
        if not re.fullmatch(r"xl/worksheets/[^/]+", part.filename):
            continue
        if _area(archive.read(part)) * _GRID_BYTES > max(reading.max_mb * 2**20, 16 * part.file_size):
            raise InputError(
                f"A cell is so far from the rest that its sheet is over the limit of {reading.max_mb:.4g} MB. "
                "Delete that cell, or save the table as CSV."
            )


def _area(sheet: bytes) -> int:
    """How many cells lie between A1 and the last filled column and row. The range that a sheet states can be wrong."""
    columns, height = set(), 0
    for cell in re.finditer(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', sheet):
        columns.add(cell[1])
        height = max(height, int(cell[2]))
    return height * max(map(_column_number, columns), default=0)


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters, 0)


def percent_cells(archive: ZipFile, sheet: str) -> list[tuple[int, int]]:
    """The rows and columns, from 0, of the cells that store 0.1 and show 10%."""
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = {one.get("numFmtId"): one.get("formatCode", "") for one in styles.iterfind("{*}numFmts/{*}numFmt")}
    formats = _BUILT_IN_PERCENT | {key for key, code in codes.items() if "%" in re.sub(r'"[^"]*"|[\\_*].', "", code)}
    used = [b"%d" % at for at, one in enumerate(styles.iterfind("{*}cellXfs/{*}xf")) if one.get("numFmtId") in formats]
    if not used:
        return []
    cells = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>]* s="(?:%s)"' % b"|".join(used), archive.read(_part(archive, sheet)))
    return [(int(row) - 1, _column_number(column) - 1) for column, row in cells]


def _part(archive: ZipFile, sheet: str) -> str:
    """Where in the archive a sheet is."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    ids = {one.get("name"): value for one in sheets for key, value in one.attrib.items() if key.endswith("}id")}
    return "xl/" + targets[ids[sheet]].removeprefix("/xl/")
