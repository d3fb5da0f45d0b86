"""What Calamine does not tell about an .xlsx file: which cells show percentages."""

import re
from functools import reduce
from xml.etree import ElementTree
from zipfile import ZipFile

_BUILT_IN_PERCENT = {"9", "10"}


def column_number(letters: bytes) -> int:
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
    return [(int(row) - 1, column_number(column) - 1) for column, row in cells]


def _part(archive: ZipFile, sheet: str) -> str:
    """Where in the archive a sheet is."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    ids = {one.get("name"): value for one in sheets for key, value in one.attrib.items() if key.endswith("}id")}
    return "xl/" + targets[ids[sheet]].removeprefix("/xl/")
