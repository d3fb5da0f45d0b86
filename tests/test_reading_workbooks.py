"""Each kind of workbook, and what its cells store."""

import io
import struct
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from chatts_mm import InputError, read_series

pytestmark = pytest.mark.filterwarnings("error")

DAYS = [datetime(2024, 1, day) for day in (1, 2, 3)]
CPU = [1.234, 2.345, 3.456]


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def xlsx(rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Load")
    for row in rows:
        sheet.append(row)
    change(sheet)
    book.save(file := io.BytesIO())
    return file.getvalue()


def xls():
    return (Path(__file__).parent / "data" / "load.xls").read_bytes()


def ods(last=""):
    cell = '<table:table-cell office:value-type="{}" office:{}="{}"/>'.format
    rows = [cell("string", "string-value", "time") + cell("string", "string-value", "cpu")]
    rows += [
        cell("date", "date-value", day.date()) + cell("float", "value", x) for day, x in zip(DAYS, CPU, strict=True)
    ]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    table = f'<table:table table:name="Load">{table}{last}</table:table>'
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f"<office:spreadsheet>{table}</office:spreadsheet>",
        }
    )


def xlsb():
    def record(kind, body=b""):
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(body)]) + body

    def text(words):
        return struct.pack("<I", len(words)) + words.encode("utf-16-le")

    def cell(column, value):
        kind, body = (6, text(value)) if isinstance(value, str) else (5, struct.pack("<d", value))
        return record(kind, struct.pack("<2I", column, 0) + body)

    rows = [("time", "cpu"), *((str(day.date()), value) for day, value in zip(DAYS, CPU, strict=True))]
    cells = b"".join(
        record(0, struct.pack("<I13x", at)) + cell(0, row[0]) + cell(1, row[1]) for at, row in enumerate(rows)
    )
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    link = '<Relationships><Relationship Id="r1" Type="' + kinds + '{}" Target="{}"/></Relationships>'
    return zipped(
        {
            "_rels/.rels": link.format("officeDocument", "xl/workbook.bin"),
            "xl/_rels/workbook.bin.rels": link.format("worksheet", "worksheets/sheet1.bin"),
            "xl/workbook.bin": record(156, bytes(8) + text("r1") + text("Load")) + record(144) + record(132),
            "xl/worksheets/sheet1.bin": record(148, struct.pack("<4I", 0, 3, 0, 1)) + record(145) + cells + record(146),
        }
    )


@pytest.mark.parametrize("make", [xls, xlsb, ods])
def test_reads_each_kind_of_workbook_and_refuses_half_of_one(make):
    series = read_series(raw := make())["cpu"]
    assert (list(series.values), list(series.times)) == (CPU, DAYS)
    with pytest.raises(InputError, match="not a readable workbook"):
        read_series(raw[: len(raw) // 2])


@pytest.mark.parametrize(
    ("shown", "values", "unit"),
    [("0%", [7, 25, 100], "%"), ("0.0%", [7, 25, 100], "%"), ('0.00"%"', [0.07, 0.25, 1], None)],
)
def test_a_percentage_is_read_as_it_is_shown(shown, values, unit):
    def change(sheet):
        for row in (3, 4, 5):
            sheet.cell(row, 3).number_format = shown

    rows = [[], [None, "date", "load"], *zip([None] * 3, DAYS, [0.07, 0.25, 1], strict=True)]
    series = read_series(xlsx(rows, change))["load"]
    assert (list(series.values), series.unit) == (values, unit)


def test_stored_numbers_keep_their_value_among_text_with_decimal_commas():
    rows = [["date", "x", "y"], *zip(DAYS, [1.234, "2,5", 3.456], [1.234, "n/a", 3.456], strict=True)]
    np.testing.assert_array_equal(
        [one.values for one in read_series(xlsx(rows))], [[1.234, 2.5, 3.456], [1.234, np.nan, 3.456]]
    )


def test_a_duration_may_be_longer_than_a_day():
    rows = [["date", "duration"], *zip(DAYS, [timedelta(hours=hours) for hours in (1, 2, 30)], strict=True)]
    assert list(read_series(xlsx(rows))[0].values) == [3600, 7200, 108000]


def test_a_merged_year_dates_all_its_rows():
    rows = [["year", "month", "x"], [2023, 11, 1], [None, 12, 2], [2024, 11, 3], [None, 12, 4]]
    series = read_series(xlsx(rows, lambda sheet: [sheet.merge_cells(span) for span in ("A2:A3", "A4:A5")]))["x"]
    assert list(series.times) == list(pd.to_datetime(["2023-11", "2023-12", "2024-11", "2024-12"]))


def test_repeated_cells_are_refused_only_if_they_hold_something():
    rows = '<table:table-row table:number-rows-repeated="1000000">{}</table:table-row>'.format
    cells = '<table:table-cell table:number-columns-repeated="90" {}/>'.format
    assert list(read_series(ods(rows(cells(""))))["cpu"].values) == CPU
    with pytest.raises(InputError, match="over the limit of 512 MB"):
        read_series(ods(rows(cells('office:value-type="float" office:value="1"'))))


def test_a_far_cell_is_refused_only_if_it_holds_something():
    rows = [["date", "cpu"], *zip(DAYS, CPU, strict=True)]
    formatted = xlsx(rows, lambda sheet: setattr(sheet["ZZ100000"], "number_format", "0.0"))
    assert list(read_series(formatted)["cpu"].values) == CPU
    far = zipfile.ZipFile(io.BytesIO(xlsx(rows, lambda sheet: sheet.cell(100000, 702, 1))))
    with pytest.raises(InputError, match="over the limit of 512 MB"):
        read_series(zipped({name: far.read(name).replace(b"A1:ZZ100000", b"A1:B4") for name in far.namelist()}))
