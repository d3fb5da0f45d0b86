"""How numbers, units and times are read from text."""

import numpy as np
import pandas as pd
import pytest

from chatts_mm.errors import InputError
from chatts_mm.reading.read import read_series

NAN = np.nan


def read(text, **options):
    return read_series(text.encode(), **options)


def read_values(cells, separator=",", header="x", **options):
    rows = [f'2024-01-{day:02}{separator}"{cell}"' for day, cell in enumerate(cells, 1)]
    return read("\n".join([f"date{separator}{header}", *rows]), **options)


def read_times(cells, header="date", **options):
    return read("\n".join([f"{header},x", *(f'"{cell}",{row}.5' for row, cell in enumerate(cells))]), **options)


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["1,234.5", "12", "1,000,000"], [1234.5, 12, 1e6], None),
        (["1.234,5", "12", "0,25"], [1234.5, 12, 0.25], None),
        (["1 234,5", "2\u00a0000", "3"], [1234.5, 2000, 3], None),
        (["1'234.5", "12,34,567"], [1234.5, 1234567], None),
        (["(12.5)", "3-", "\u22124", "+5", "1E3"], [-12.5, -3, -4, 5, 1000], None),
        (["$1,200.50", "-$3.00", "($4.00)", "$-5"], [1200.5, -3, -4, -5], "$"),
        (["1,50 €", "-2,25 €"], [1.5, -2.25], "€"),
        (["10.00 CR", "5.00 DR"], [10, -5], None),
        (["12%", "7.5 %"], [12, 7.5], "%"),
        (["512 MiB", "1 GiB", "2 GiB", "0 B"], [0.5, 1, 2, 0], "GiB"),
        (["900 ms", "1.2 s", "800 ms"], [900, 1200, 800], "ms"),
        (["21.5 °C", "22°C"], [21.5, 22], "°C"),
        (["293 K", "294 K"], [293, 294], "K"),
        (["950", "1.2K", "3M"], [950, 1200, 3e6], None),
        (["12 req/s", "3 req/s"], [12, 3], "req/s"),
        (["1.5", "2.5 p", "3", ": c"], [1.5, 2.5, 3, NAN], None),
        (["1", "n/a", ".", "-", "null", "#DIV/0!", "unavailable", "inf", "2"], [1, *[NAN] * 7, 2], None),
        (["3", "-9999", "4"], [3, NAN, 4], None),
        (["-300", "-999", "4"], [-300, -999, 4], None),
        ([" $1,200.00 ", " $-   ", " $(35.00)"], [1200, 0, -35], "$"),
        (["kr 1 200,50", "kr 300,00"], [1200.5, 300], "kr"),
        (["1.2K req/s", "300 req/s"], [1200, 300], "req/s"),
        (["1.5 Mb/s", "300 kb/s", "2 Mb/s"], [1.5, 0.3, 2], "Mb/s"),
        (['=""12.5""', '=""13""'], [12.5, 13], None),
        (["\u200e-1.5", "2.5\u200b"], [-1.5, 2.5], None),
        (["\uff11\uff12", "3"], [12, 3], None),
    ],
)
def test_reads_numbers_as_people_write_them(cells, values, unit):
    series = read_values(cells)["x"]
    np.testing.assert_allclose(series.values, values)
    assert series.unit == unit


def test_a_cell_that_is_no_number_is_missing_and_reported():
    data = read_values(["oops", "1", "2"])
    np.testing.assert_array_equal(data["x"].values, [NAN, 1, 2])
    assert '"x" has 1 cell with no number, read as missing: "oops".' in data.notices


def test_an_open_decimal_mark_is_reported_and_can_be_set():
    guessed = read_values(["1,234", "2,345"], ";")
    assert list(guessed["x"].values) == [1.234, 2.345]
    assert any("--decimal" in notice for notice in guessed.notices)
    assert list(read_values(["1,234", "2,345"], ";", decimal=".")["x"].values) == [1234, 2345]


def test_another_column_settles_the_decimal_mark():
    assert list(read("a;b\n1.234;0,5\n2.345;1,5")["a"].values) == [1234, 2345]


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("T (degC)", "degC"),
        ("Energy [kWh]", "kWh"),
        ("Load %", "%"),
        ("Price (USD)", "USD"),
        ("Sales (north)", None),
        ("Voltage (L2)", None),
        ("Area (m2)", "m2"),
    ],
)
def test_a_header_keeps_its_name_and_gives_its_unit(header, unit):
    assert read_values(["1", "2"], header=header)[header].unit == unit


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024/03/25", "2024-03-25"),
        ("25/03/2024", "2024-03-25"),
        ("3/25/24 1:05 PM", "2024-03-25 13:05"),
        ("3/25/2024 12:05:09 AM", "2024-03-25 00:05:09"),
        ("25.03.2024 10:00:01,5", "2024-03-25 10:00:01.5"),
        ("25-Mar-98", "1998-03-25"),
        ("Mar 25, 2024", "2024-03-25"),
        ("Monday, March 25th, 2024 at 3pm", "2024-03-25 15:00"),
        ("25. März 2024", "2024-03-25"),
        ("Mon Mar 25 10:00:00 UTC 2024", "2024-03-25 10:00"),
        ("Mon Mar 25 2024 10:00:00 GMT+0100 (Central European Time)", "2024-03-25 10:00"),
        ("Mar 25, 2024 @ 10:00:00.000", "2024-03-25 10:00"),
        ("25/Mar/2024:10:11:12 +0000", "2024-03-25 10:11:12"),
        ("25/3/2024 1:05:00 p. m.", "2024-03-25 13:05"),
        ("2024. 3. 25. 오후 1:05:00", "2024-03-25 13:05"),
        ("2024/3/25 上午12:05:00", "2024-03-25 00:05"),
        ("[2024-03-25 10:00:00]", "2024-03-25 10:00"),
        ("2024:03:25 10:00:00", "2024-03-25 10:00"),
        ("2024-3-25 9:5:3", "2024-03-25 09:05:03"),
        ("2024-03-25 10:00:00 Europe/Berlin", "2024-03-25 10:00"),
        ("\u200e3/\u200e25/\u200e2024", "2024-03-25"),
        ("25MAR2024", "2024-03-25"),
        ("2024年3月25日", "2024-03-25"),
        ("2024-03-25 24:00", "2024-03-26"),
        ("2024-03-25T10:00:00.123456789Z", "2024-03-25 10:00:00.123457"),
        ("2024-03-25 10:00:00+05:30", "2024-03-25 10:00"),
        ("20240325T101112Z", "2024-03-25 10:11:12"),
        ("20240325T1011", "2024-03-25 10:11"),
        ("25.03.2024 10:00 - 25.03.2024 11:00", "2024-03-25 10:00"),
        ("2024-03-25 - 2024-03-31", "2024-03-25"),
        ("2024-03", "2024-03-01"),
        ("03/2024", "2024-03-01"),
        ("Mar-24", "2024-03-01"),
        ("2024 MAR", "2024-03-01"),
        ("2024M03", "2024-03-01"),
        ("2024-Q2", "2024-04-01"),
        ("2024Q2", "2024-04-01"),
        ("Q2 2024", "2024-04-01"),
        ("2024-W13", "2024-03-25"),
        ("2024", "2024-01-01"),
        ("202403", "2024-03-01"),
        ("20240325", "2024-03-25"),
        ("2024032510", "2024-03-25 10:00"),
        ("45376.5", "2024-03-25 12:00"),
        ("1711360800", "2024-03-25 10:00"),
        ("1711360800250", "2024-03-25 10:00:00.25"),
        ("1711360800000000", "2024-03-25 10:00"),
        ("1711360800000000000", "2024-03-25 10:00"),
    ],
)
def test_reads_a_date_however_it_is_spelt(cell, expected):
    assert list(read_times([cell, cell])["x"].times) == [pd.Timestamp(expected)] * 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Date,Time,x\n2024-03-25,1:30 PM,1\n2024-03-25,2:30 PM,2", "2024-03-25 13:30"),
        ("Date,Time,x\n2024-03-25,10:00 - 11:00,1\n2024-03-25,11:00 - 12:00,2", "2024-03-25 10:00"),
        ("Date,Hour,x\n2024-03-25,5,1\n2024-03-25,6,2", "2024-03-25 05:00"),
        ("year,month,day,hour,x\n2024,3,25,5,1\n2024,3,25,6,2", "2024-03-25 05:00"),
        ("Year,Month,x\n2024,March,1\n2024,April,2", "2024-03-01"),
        ("Year,Week,x\n2021,1,5\n2021,2,7", "2021-01-04"),
        ("Year,Week,x\n2020,1,5\n2020,2,7", "2019-12-30"),
        ("Year,Quarter,x\n2024,Q2,1\n2024,Q3,2", "2024-04-01"),
        ("Date,Year,Month,x\n2024-03-25,2024,3,1\n2024-04-25,2024,4,2", "2024-03-25"),
        ("realtime_start,date,x\n2025-01-01,2024-03-25,1\n2025-01-01,2024-03-26,2", "2024-03-25"),
    ],
)
def test_builds_times_from_several_columns(text, expected):
    data = read(text)
    assert data.names == ["x"]
    assert data["x"].times[0] == pd.Timestamp(expected)


@pytest.mark.parametrize("cells", [["01/02/2024", "02/02/2024", "03/02/2024"], ["03/04/2024", "07/05/2024"]])
def test_an_open_date_order_is_refused_until_the_option_settles_it(cells):
    with pytest.raises(InputError, match="--date-order dmy"):
        read_times(cells)
    assert read_times(cells, date_order="dmy")["x"].times[0] == pd.to_datetime(cells[0], dayfirst=True)


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%y-%m-%d %H:%M"])
@pytest.mark.parametrize(("step", "count"), [("MS", 30), ("h", 72)])
def test_regular_spacing_settles_the_date_order(spelling, step, count):
    times = pd.date_range("2021-02-01", periods=count, freq=step)
    assert list(read_times(times.strftime(spelling))["x"].times) == list(times)


def test_mixed_date_orders_are_refused():
    with pytest.raises(InputError, match="mixes date orders"):
        read_times(["13/01/2024", "01/14/2024"])


def test_a_date_order_that_does_not_fit_is_refused():
    with pytest.raises(InputError, match='"13/01/2024" can\'t be read month first'):
        read_times(["12/01/2024", "13/01/2024"], date_order="mdy")


def test_fiscal_years_are_not_taken_for_months():
    times = read_times(["2010-11", "2011-12", "2012-13"], header="Year")["x"].times
    assert list(times) == list(pd.date_range("2010", periods=3, freq="YS"))


def test_days_without_a_year_give_no_times():
    assert read_times(["Jan 10", "Jan 11", "Jan 12"])["x"].times is None


def test_large_measurements_are_not_taken_for_times():
    data = read("bytes,response time\n1700000000,1700000900\n1700000500,1600000000\n1700009000,1800000000")
    assert data.names == ["bytes", "response time"]


@pytest.mark.parametrize(
    "values",
    [
        [1e-9, 1.0000000001e-9, 3e-9, 4e-9],
        [1e15, 1e15 + 1, 1e15 + 2, 1e15 + 3],
        [1e9 + 1e-6, 1e9 + 2e-6, 1e9 + 3e-6, 1e9 + 4e-6],
        [1700000000, 1700001000, 1700002000, 1700003000],
    ],
)
def test_no_digit_is_lost_and_a_steady_counter_is_no_clock(values):
    frame = pd.DataFrame({"a": values, "b": [3, 1, 4, 1]})
    for data in (read_series(frame), read(frame.to_csv(index=False)), read(frame.to_csv(sep=";", decimal=","))):
        assert list(data["a"].values) == values and data["a"].times is None


def test_whole_minutes_of_unix_time_are_times_under_any_header():
    assert read_times([1711360800 + 300 * step for step in range(4)], "bucket")["x"].times[1].minute == 5


def test_a_repeated_hour_without_offsets_keeps_every_row():
    data = read_times([f"2024-10-27 {clock}" for clock in ("01:00", "02:00", "02:00", "03:00")])
    assert (list(data["x"].values), list(data["x"].times.hour)) == ([0.5, 1.5, 2.5, 3.5], [1, 2, 2, 3])
    assert "Some timestamps are repeated; every row is kept." in data.notices


def test_one_offset_gives_the_files_clock_and_a_notice():
    data = read_times(["2024-03-25T10:00:00-05:00", "2024-03-25T11:00:00-05:00"])
    assert data["x"].times[0] == pd.Timestamp("2024-03-25 10:00")
    assert "Times are in UTC-05:00." in data.notices


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-10-27T02:30:00+02:00", "2024-10-27T02:15:00+01:00", "2024-10-27T03:00:00+01:00"],
        ["2024-04-07T02:30:00+11:00", "2024-04-07T02:15:00+10:00", "2024-04-07T03:00:00+10:00"],
        ["2024-01-15T02:30:00+02:00", "2024-01-15T02:15:00+01:00", "2024-01-15T09:00:00+05:30"],
    ],
)
def test_changing_offsets_keep_both_the_clock_and_the_order(cells):
    series = read_times(cells)["x"]
    assert [time.isoformat() for time in series.times] == cells
    assert list(series.wall) == [pd.Timestamp(cell[:19]) for cell in cells]


def test_rows_are_sorted_and_repeats_kept_and_untimed_rows_reported():
    data = read_times(["2024-01-03", "2024-01-01", "soon", "2024-01-03", "2024-01-02"])
    assert list(data["x"].values) == [1.5, 4.5, 0.5, 3.5]
    assert data.notices == (
        'Left out 1 row without a readable time: "soon".',
        "Rows are sorted by time.",
        "Some timestamps are repeated; every row is kept.",
    )
