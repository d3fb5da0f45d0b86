"""The sources that `read_series` takes, its refusals, and the report on what it read."""

import gzip
import io
import json
import sys

import numpy as np
import pandas as pd
import pytest

from chatts_mm.errors import InputError
from chatts_mm.reading import limits
from chatts_mm.reading.read import read_series
from chatts_mm.reading.report import inspection, inspection_text

DAYS = ["2024-01-01", "2024-01-02", "2024-01-03"]
EPOCHS = [1704067200, 1704153600, 1704240000]
CPU = [1.234, 2.345, 3.456]
FRAME = pd.DataFrame({"time": pd.to_datetime(DAYS), "cpu": CPU, "memory": [7, 8, 9]})
RECORDS = [{"time": day, "cpu": value} for day, value in zip(DAYS, CPU, strict=True)]
PAIRS = [[epoch, str(value)] for epoch, value in zip(EPOCHS, CPU, strict=True)]


def assert_has_cpu(data):
    assert list(data["cpu"].values) == CPU
    assert list(data["cpu"].times) == list(FRAME["time"])


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("load.csv", FRAME.to_csv),
        ("load.csv.gz", FRAME.to_csv),
        ("load.xlsx", lambda path: FRAME.to_excel(path, startrow=2, startcol=1)),
        ("load.parquet", FRAME.set_index("time").to_parquet),
        ("load.jsonl", lambda path: FRAME.to_json(path, orient="records", lines=True, date_format="iso")),
        ("load.json", lambda path: FRAME.to_json(path, date_format="iso")),
        ("load.json", lambda path: FRAME.to_json(path, orient="split", date_format="iso")),
        ("load.json", lambda path: FRAME.to_json(path, orient="index", date_format="iso")),
        ("load.json", lambda path: FRAME.to_json(path, orient="table", date_format="iso")),
    ],
)
def test_reads_each_file_format(tmp_path, name, write):
    write(tmp_path / name)
    data = read_series(tmp_path / name)
    assert_has_cpu(data)
    assert data.names == ["cpu", "memory"]
    assert data.title.startswith("load")


@pytest.mark.parametrize(
    "document",
    [
        RECORDS,
        {"time": DAYS, "cpu": CPU},
        {"status": "ok", "links": [{"rel": "next"}], "result": {"rows": RECORDS}},
        [{"page": 1}, RECORDS],
        {"cpu": dict(zip(DAYS, CPU, strict=True))},
        {"cpu": PAIRS, "memory": PAIRS},
        {"cpu": PAIRS},
        [["time", "cpu"], *PAIRS],
        {"data": {"resultType": "matrix", "result": [{"metric": {"__name__": "cpu"}, "values": PAIRS}]}},
        [{"target": name, "datapoints": [pair[::-1] for pair in PAIRS]} for name in ("cpu", "memory")],
        {"MetricDataResults": [{"Id": "m1", "Label": "cpu", "Timestamps": DAYS, "Values": CPU}]},
    ],
)
def test_finds_the_table_in_json(document):
    assert_has_cpu(read_series(json.dumps(document).encode()))


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *[(encoding, "Brébeuf W/m²") for encoding in ("utf-8", "utf-8-sig", "utf-16", "latin-1")],
        *[("cp1252", name) for name in ("T °C", "Größe", "Año", "Coût €", "µg/m³", "Température", "Zähler")],
        ("utf-8", "平均気温"),
    ],
)
def test_reads_common_encodings(encoding, name):
    assert read_series(f"date,{name}\n2024-01-01,1\n2024-01-02,2\n".encode(encoding)).names == [name]


def test_another_code_page_keeps_its_numbers_and_says_how_it_was_read():
    data = read_series("date,平均気温と降水量の合計\n2024-01-01,1\n2024-01-02,2\n".encode("cp932"))
    assert list(data[0].values) == [1, 2]
    assert "--encoding" in data.notices[0]


def test_reads_the_fullest_sheet_unless_told_which(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"About": ["Some notes"]}).to_excel(writer, sheet_name="Notes", index=False)
        FRAME.to_excel(writer, sheet_name="Load", index=False)
        pd.DataFrame({"other": [5, 3]}).to_excel(writer, sheet_name="More", index=False)
    assert_has_cpu(read_series(path))
    assert read_series(path, sheet="more").names == read_series(path, sheet=3).names == ["other"]
    with pytest.raises(InputError, match='Choose from "Notes", "Load" and "More"'):
        read_series(path, sheet="Missing")


def test_reads_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FRAME.to_csv().encode())))
    assert_has_cpu(read_series("-"))


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME[::-1],
        FRAME.set_index("time"),
        FRAME.set_index("time").to_period("D"),
        FRAME.set_index("time").tz_localize("+09:00"),
        FRAME.set_index("time")["cpu"],
        FRAME.melt("time"),
        {"time": DAYS, "cpu": np.array(CPU)},
        {"cpu": FRAME.set_index("time")["cpu"], "other": [1]},
        RECORDS,
    ],
)
def test_reads_pandas_objects_and_dicts(source):
    assert_has_cpu(read_series(source))


def test_arrays_are_numbered_and_may_differ_in_length():
    data = read_series([[0, 1, 2], np.array([4, np.inf]), [None, 2]])
    assert data.names == ["series 1", "series 2", "series 3"]
    np.testing.assert_array_equal(np.concatenate([series.values for series in data]), [0, 1, 2, 4, np.nan, np.nan, 2])
    assert read_series(np.arange(5)).names == ["series 1"]


def test_a_masked_value_is_missing():
    np.testing.assert_array_equal(read_series(np.ma.array([1, 2, 3], mask=[0, 1, 0]))[0].values, [1, np.nan, 3])


def test_an_index_of_years_gives_times():
    assert list(read_series(pd.Series([1, 2, 3], index=[2019, 2020, 2022]))[0].times.year) == [2019, 2020, 2022]


def test_every_array_of_a_dict_is_a_series():
    assert read_series({"level": [0, 1, 2], "n": [1, 2, 3], "error code": [1, 1, 2]}).names == [
        "level",
        "n",
        "error code",
    ]


def test_columns_picks_series_by_name():
    data = read_series(FRAME)
    assert read_series(data) is data
    assert read_series(data, columns=["MEM"]).names == ["memory"]
    assert read_series(FRAME, columns="memory,cpu").names == ["memory", "cpu"]
    with pytest.raises(InputError, match='No series is named "disk"'):
        read_series(FRAME, columns=["disk"])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"date,cpu\n", "no rows"),
        (b"date,cpu\n2024-01-01,\n2024-01-02,NaN\n", "no valid value"),
        (b"name,town\nAda,Leeds\nBo,Oslo\n", "No column holds numbers"),
        (bytes(range(256)) * 9, "binary"),
        (b"\x89PNG\r\n\x1a\n" + np.random.default_rng(0).bytes(4000), "binary"),
        (b"%PDF-1.4\n1 0 obj\n2 0 obj\n", "binary"),
        (FRAME.to_parquet()[:-20], "Parquet file is damaged"),
        (".", "Is a directory"),
        ("~no-such-user/a\0.csv", "Can't open"),
        (b"<!DOCTYPE html><p>Sign in</p>", "web page"),
        (b'{"a": [1, 2', "JSON is not valid at line 1"),
        (b'{"error": "denied"}', "holds no table"),
        (b"PK\x03\x04 broken", "not a readable workbook"),
        (b"PAR1 broken", "Parquet file is damaged"),
        (gzip.compress(b"a\n1\n")[:-6], "gzip file is damaged"),
        ("no/such/file.csv", "Can't open no/such/file.csv"),
        ([], "empty"),
        ({}, "empty"),
        ([None, np.nan], "no valid value"),
        ([["a", "b"]], "does not hold numbers"),
        ([[[1], [2]]], "not a flat list"),
        (pd.DataFrame(), "no rows"),
        (3, "Can't read series from int"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(source, message):
    with pytest.raises(InputError, match=message):
        read_series(source)


def test_limits_hold_for_arrays_and_frames(monkeypatch):
    with pytest.raises(InputError, match="1,001 series; the limit is 1,000"):
        read_series([[1.0]] * 1001)
    assert len(read_series([[1.0]] * 1001, columns=["series 7"])) == 1
    monkeypatch.setattr(limits, "MAX_POINTS", 2)
    with pytest.raises(InputError, match="3 points; the limit is 2"):
        read_series(FRAME)


def test_inspection_summarises_the_valid_points():
    data = read_series(b"date,T (degC),spare\n2024-01-03,4,\n2024-01-02,2.5,\n2024-01-01,,\n")
    summary = json.loads(json.dumps(inspection(data), allow_nan=False))
    times = {"first_time": "2024-01-02T00:00:00", "last_time": "2024-01-03T00:00:00"}
    values = {"first": 2.5, "last": 4, "min": 2.5, "max": 4}
    assert summary["series"][0] == {"name": "T (degC)", "unit": "degC", "points": 3, "valid": 2, **times, **values}
    assert summary["series"][1]["max"] is None
    assert "T (degC)  degC  3       2      2024-01-02  2024-01-03  2.5    4     2.5  4" in inspection_text(data)
    assert "Note: Rows were newest first, and are reversed." in inspection_text(data)


@pytest.mark.parametrize(("encoding", "name"), [("cp1251", "Температура"), ("cp932", "気温"), ("gb18030", "销售额")])
def test_a_named_code_page_is_used(encoding, name):
    assert read_series(f"date,{name}\n2024-01-01,1\n2024-01-02,2\n".encode(encoding), encoding=encoding).names == [name]


def test_an_unknown_code_page_is_named():
    with pytest.raises(InputError, match='encoding "klingon" is unknown'):
        read_series(b"x\n1", encoding="klingon")


def test_a_named_zone_is_kept_though_its_clock_has_not_yet_changed():
    times = pd.date_range("2025-03-20", periods=48, freq="h", tz="Europe/Berlin")
    assert read_series(pd.Series(np.arange(48.0), times))[0].times.equals(times)
    assert read_series(pd.Series(np.arange(48.0), times.tz_convert("UTC")))[0].times[0] == pd.Timestamp(
        "2025-03-19 23:00"
    )
