"""How a table is found in a file and split into series."""

import numpy as np
import pandas as pd
import pytest

from chatts_mm.errors import InputError
from chatts_mm.reading.read import read_series

ROWS = "2024-01-01,1.5,10\n2024-01-02,2.5,20\n2024-01-03,3.5,30\n"
TABLE = "date,a,b\n" + ROWS
EXPECTED = {"a": [1.5, 2.5, 3.5], "b": [10, 20, 30]}


def read(text, **options):
    return read_series(text.encode(), **options)


def contents(data):
    return {series.name: [None if np.isnan(value) else value for value in series.values] for series in data}


@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace(",", "\t"),
        TABLE.replace(",", "|"),
        TABLE.replace(",", " "),
        TABLE.replace(",", "    "),
        TABLE.replace(",", " ").replace(".", ","),
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", ", "),
        TABLE.replace("\n", "\r"),
        TABLE.replace("\n", ",\r\n"),
        TABLE.replace("\n", "\n\n"),
        "".join(f'"{line}"\n' for line in TABLE.split()),
        TABLE.replace("\n2024-01-02", "\n" + "\0" * 200 + "2024-01-02"),
        TABLE + "2024-01-1",
        ",date,a,b\n" + "".join(f"{row * 7},{line}\n" for row, line in enumerate(ROWS.split())),
        "date,Account Number,a,b\n" + "".join(f"{line[:10]},12345678{line[10:]}\n" for line in ROWS.split()),
        "sep=;\n" + TABLE.replace(",", ";"),
        "Report, 2024\nStation,1234\nExported,2024-02-01\n\n" + TABLE,
        "Report,,\n,,\n" + TABLE + ",,\nTotal,7.5,60\nSource: us,,",
        "# made by a logger, v2\n" + TABLE.replace("2024-01-02", "# restart\n2024-01-02"),
        "# " + TABLE,
        TABLE.replace(",20\n", ",20,checked\n"),
        "date,a,b\n# first, second, third\n" + ROWS,
        "Account,DE12\n\nFrom,2024-01-01\nTo,2024-01-03\nOpening,12\nClosing,15\n\n" + TABLE,
        "date,a,b\n,kW,%\n" + ROWS,
        "date,a,b\nTS,degC,m/s\n,Avg,Smp\n" + ROWS,
        "Price,a,b\nTicker,SPY,SPY\nDate,,\n" + ROWS,
        "date,a,b\nTotal,7.5,60\n" + ROWS,
        TABLE.replace("2024-01-03", "date,a,b\n2024-01-03"),
        "lat,lon,height,zone\n52.5,13.4,38,GMT\n\n" + TABLE,
        TABLE + "\n# Countries\nCountry,Users\nPeru,4\n",
        ",date,a,b\n" + "".join(f"{row},{line}\n" for row, line in enumerate(ROWS.split())),
        "date,a,b\n" + "".join(f"{row + 1},{line}\n" for row, line in enumerate(ROWS.split())),
        "date,a,b\n" + "\n".join(reversed(ROWS.split())),
        "date,note,a,b\n" + ROWS.replace(",1.", ',"x;\ny",1.').replace(",2.", ",,2.").replace(",3.", ",z,3."),
    ],
)
def test_finds_the_same_table_in_every_layout(text):
    data = read(text)
    assert contents(data) == EXPECTED
    assert list(data["a"].times) == list(pd.date_range("2024-01-01", periods=3))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1\n2\n\n4\n", {"series 1": [1, 2, None, 4]}),
        ("x\n1,5\n2,5\n3", {"x": [1.5, 2.5, 3]}),
        ("3,1,4,1,5,9", {"series 1": [3, 1, 4, 1, 5, 9]}),
        ("a,b\n1,2", {"a": [1], "b": [2]}),
        ("index,x\n3,1\n1,2\n2,4", {"x": [2, 4, 1]}),
        (",x\n10,1\n20,2\n35,4", {"x": [1, 2, 4]}),
        ("heart rate\n61\n62", {"heart rate": [61, 62]}),
        ("1,5\n2,7\n9,9", {"series 1": [1, 2, 9], "series 2": [5, 7, 9]}),
        ("a,b\n1,2\n2,4\nTotal,6", {"a": [1, 2], "b": [2, 4]}),
        ("a,b\noops,2\n2,4\n3,5\n4,6", {"a": [None, 2, 3, 4], "b": [2, 4, 5, 6]}),
        ("step,loss\n0,3\n10,2\n20,1", {"loss": [3, 2, 1]}),
        ("time (s),1,2\n0,3,4\n0.5,2,7\n1,1,9", {"1": [3, 2, 1], "2": [4, 7, 9]}),
        (",0,1\n0,5,6\n1,7,8", {"0": [5, 7], "1": [6, 8]}),
        ("Time,x\n10:00,1\n10:05,2", {"x": [1, 2]}),
        ("a,a,b\n1,2,\n3,4,", {"a": [1, 3], "a (2)": [2, 4], "b": [None, None]}),
        ("day,x\nMon,1\nTue,2\nTotal,3", {"x": [1, 2]}),
        ("step,k,x\n0,used,1\n0,total,2\n1,used,3\n1,total,4", {"used": [1, 3], "total": [2, 4]}),
        ("run,x\na,1\na,2\na,3\nb,4\nb,5\nb,6", {"a": [1, 2, 3], "b": [4, 5, 6]}),
    ],
)
def test_reads_tables_without_dates(text, expected):
    data = read(text)
    assert contents(data) == expected
    assert data[0].times is None


def test_whitespace_keeps_timestamps_and_spaced_names_whole():
    assert contents(read("time x\n2024-01-01 10:00 1\n2024-01-01 11:00 2")) == {"x": [1, 2]}
    assert contents(read("date        air temp\n2024-01-01  1\n2024-01-02  2")) == {"air temp": [1, 2]}


def test_a_unit_row_gives_units_and_title_rows_the_title():
    data = read("Roof sensors\ndate,a,b\n,[kW],%\n" + ROWS, name="roof.csv")
    assert [series.unit for series in data] == ["kW", "%"]
    assert data.title == "roof; Roof sensors"


def test_a_group_row_tells_repeated_names_apart():
    data = read(",Oslo,,Rome,\ndate,low,high,low,high\n2024-01-01,1,2,3,4\n2024-01-02,1,2,3,4")
    assert data.names == ["Oslo low", "Oslo high", "Rome low", "Rome high"]


def test_a_row_with_too_many_cells_is_left_out_and_reported():
    data = read(TABLE + "2024-01-04,1,234.5,40\n2024-01-05,5.5,50")
    assert contents(data)["b"] == [10, 20, 30, 50]
    assert any("more cells than the header" in notice for notice in data.notices)


def test_an_unclosed_quote_is_refused():
    with pytest.raises(InputError, match="never closed"):
        read(TABLE.replace(",2.5", ',"2.5'))


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        ("date,city,temp", "1,Oslo,1 1,Rome,2 2,Oslo,3 2,Rome,4", {"Oslo": [1, 3], "Rome": [2, 4]}),
        ("date,who,x", "1,p,1 3,p,2 5,p,3 2,q,4 4,q,5", {"p": [1, 2, 3], "q": [4, 5]}),
        ("date,store,sales", "1,7,1 1,8,2 2,7,3 2,8,4", {"store 7": [1, 3], "store 8": [2, 4]}),
        ("date,sensor,x", "1,7,1 2,8,2 3,7,3 4,8,4", {"sensor": [7, 8, 7, 8], "x": [1, 2, 3, 4]}),
        ("date,entity_id,state", "1,door,on 2,door,off 3,heat,20 4,heat,21", {"door": [1, 0], "heat": [20, 21]}),
        ("date,entity_id,state", "1,heat,20 2,heat,unknown", {"heat": [20, None]}),
        ("date,code,name,x", "1,N,Oslo,1 1,I,Rome,2 2,N,Oslo,3 2,I,Rome,4", {"Oslo": [1, 3], "Rome": [2, 4]}),
        (
            "date,k,x,z",
            "1,p,1,2 1,q,3,4 2,p,5,6 2,q,7,8",
            {"p x": [1, 5], "p z": [2, 6], "q x": [3, 7], "q z": [4, 8]},
        ),
        (
            "date,k,m,value",
            "1,p,u,1 1,p,v,2 1,q,u,3 1,q,v,4 2,p,u,5 2,p,v,6 2,q,u,7 2,q,v,8",
            {"p u": [1, 5], "p v": [2, 6], "q u": [3, 7], "q v": [4, 8]},
        ),
        ("date,k,x", "1,p,1 1,q,2 2,P.,3 2,q,4 3,p,5 3,q,6 4,p,7 4,q,8", {"p": [1, 3, 5, 7], "q": [2, 4, 6, 8]}),
        ("date,k,x", "1,p,1 1,P,2 2,p,3 2,P,4", {"p": [1, 3], "P": [2, 4]}),
        ("date,sky,x", "1,sun,1 2,rain,2 3,sun,3 4,rain,4", {"x": [1, 2, 3, 4]}),
        ("date,kind,x", "1,in,1 1,out,2 2,out,3 2,out,4 3,in,5 3,in,6", {"x": [1, 2, 3, 4, 5, 6]}),
    ],
)
def test_a_text_column_is_a_key_only_when_it_splits_rows_into_series(header, rows, expected):
    assert contents(read("\n".join([header, *(f"2024-01-0{row}" for row in rows.split())]))) == expected


def test_a_statement_is_not_split_by_payee_or_category():
    random = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.sort(random.integers(0, 200, 300)), "D")
    labels = {"Payee": random.integers(0, 120, 300), "Category": random.integers(0, 12, 300)}
    frame = pd.DataFrame({"Date": days, **{name: [f"x{n}" for n in codes] for name, codes in labels.items()}})
    assert read(frame.assign(Amount=random.normal(size=300)).to_csv(index=False)).names == ["Amount"]


def test_each_series_of_a_long_table_gets_its_own_unit():
    rows = "1,t,20,°C 1,p,1,kW 2,t,21,°C 2,p,2,kW 3,t,22,°C 3,p,500,W"
    data = read("\n".join(["date,metric,value,unit", *(f"2024-01-0{row}" for row in rows.split())]))
    assert contents(data) == {"t": [20, 21, 22], "p": [1, 2, 0.5]}
    assert [series.unit for series in data] == ["°C", "kW"]


@pytest.mark.parametrize(
    "text",
    [
        "GDP table\n\nCountry Code,Country Name,2020,2021,2022,\nPE,Peru,1,2,3,\nCL,Chile,4,,6,\n",
        "Country,2022 [YR2022],2021 [YR2021],2020 [YR2020]\nPeru,3,2,1\nChile,6,..,4\nSource: a bank",
        "geo\\TIME_PERIOD\t2020 \t2021 \t2022 \nPeru\t1 \t2 p\t3 \nChile\t4 \t: \t6 e",
        "Country,Lat,1/1/20,1/1/21,1/1/22\nPeru,-9.1,1,2,3\nChile,-35.6,4,,6",
        ",2020,2021,2022\nPeru,1,2,3\nChile,4,,6",
    ],
)
def test_periods_as_columns_give_a_series_for_each_row(text):
    data = read(text)
    assert contents(data) == {"Peru": [1, 2, 3], "Chile": [4, None, 6]}
    assert list(data["Peru"].times.year) == [2020, 2021, 2022]


def test_months_as_columns_give_one_monthly_series():
    months = "Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec"
    rows = [",".join(map(str, [2020 + year, *range(12 * year, 12 * year + 12), 99])) for year in range(2)]
    series = read("\n".join([f"Year,{months},Annual", *rows]))[0]
    assert list(series.values) == list(range(24))
    assert list(series.times) == list(pd.date_range("2020-01", periods=24, freq="MS"))


def test_durations_are_read_in_seconds():
    series = read("Date,Moving Time\n2024-01-01,1:02:03\n2024-01-02,05:30")["Moving Time"]
    assert (list(series.values), series.unit) == ([3723, 330], "s")


@pytest.mark.parametrize("name", ["<|im_end|>", "<ts><ts/>", "=SUM(A1)"])
def test_a_name_is_kept_whatever_it_looks_like(name):
    for text in (f"{name}\n1\n3", f"date,{name}\n2024-01-01,1\n2024-01-02,3"):
        data = read(text)
        assert contents(data) == {name: [1, 3]} and data[name].unit is None


def test_one_dated_row_is_one_point():
    series = read("date,x\n2024-01-05,7")["x"]
    assert (list(series.values), list(series.times)) == ([7], [pd.Timestamp("2024-01-05")])


def test_tables_side_by_side_keep_their_own_dates():
    data = read("Date,gold,,Date,oil\n2024-01-01,1,,2024-02-01,5\n2024-01-02,2,,2024-02-05,6\n2024-01-03,3,,,")
    assert contents(data) == {"gold": [1, 2, 3], "oil": [5, 6]}
    assert list(data["oil"].times) == list(pd.to_datetime(["2024-02-01", "2024-02-05"]))


def test_a_label_or_a_date_written_once_stands_for_the_rows_under_it():
    data = read("region,date,x\nnorth,2024-01-01,1\n,2024-01-02,2\nsouth,2024-01-01,3\n,2024-01-02,4")
    assert contents(data) == {"north": [1, 2], "south": [3, 4]}
    times = read("date,time,x\n2024-01-01,10:00,1\n,11:00,2\n2024-01-02,10:00,3\n,11:00,4")["x"].times
    assert list(times.strftime("%d %H")) == ["01 10", "01 11", "02 10", "02 11"]
