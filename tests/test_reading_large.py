"""Large files: they read as small ones do, and those over a limit are refused within bounded memory."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from served import file

from chatts_mm import InputError, read_series
from chatts_mm.app.server.parts import read_parts
from chatts_mm.app.server.schemas import FilePart, Reads
from chatts_mm.reading import bulk, limits
from chatts_mm.reading.table import Reading

TIMES = pd.date_range("2024-03-25", periods=1400, freq="10min")
FRAME = pd.DataFrame({"time": TIMES, "a": np.arange(1400) / 8, "b": np.arange(1400) % 7})


def csv(frame=FRAME, **options):
    return frame.to_csv(index=False, **options)


def with_middle(line, text=None):
    lines = (text or csv()).splitlines()
    return "\n".join([*lines[:1300], line, *lines[1301:]])


LABELLED = csv(FRAME.assign(note="ok"))
REGULAR = {
    "plain": csv(),
    "quoted CRLF": csv(quoting=1, lineterminator="\r\n"),
    "old Mac": csv(lineterminator="\r"),
    "decimal commas": "sep=;\n" + csv(sep=";", decimal=","),
    "title and footer": "Roof, north\n\n" + csv() + "\nTotal,1,2\nSource: us\n",
    "blanks": csv(FRAME.assign(a=FRAME["a"].where(FRAME["b"] > 0)), na_rep="-"),
    "day first": csv(date_format="%d/%m/%Y %H:%M"),
    "summer time": csv(FRAME.assign(time=TIMES.tz_localize("UTC").tz_convert("Europe/Berlin"))),
    "epochs": csv(FRAME.assign(time=TIMES.as_unit("ms").asi8)),
    "long": csv(FRAME.melt("time")),
    "codes": csv(FRAME.assign(time=TIMES[:700].repeat(2), b=["007", "010"] * 700).rename(columns={"b": "store"})),
    "long ids": csv(pd.DataFrame({"time": TIMES[:700].repeat(2), "id": [10**11, 123456789012] * 700, "value": 0.5})),
    "infinity": with_middle("2024-04-03 00:30:00,inf,-9999"),
}
IRREGULAR = {
    "comment": with_middle("#web,1,2", csv(FRAME.assign(time="web"))),
    "blank row": with_middle(",,"),
    "repeated header": with_middle("time,a,b"),
    "stray word": with_middle("2024-04-03 00:30:00,oops,1"),
    "short row": with_middle("2024-04-03 00:30:00,1"),
    "late offset": with_middle("2024-04-03 00:30:00+02:00,1,1"),
    "two lines": with_middle('2024-04-03 00:30:00,1,1,"x\ny"', LABELLED),
    "late column": with_middle("2024-04-03 00:30:00,1,1,5", csv().replace("\n", ",\n")),
    "late line end": with_middle("2024-04-03 00:30:00,1,1\r2024-04-03 00:35:00,2,2"),
    "late decimals": with_middle("2024-04-03 00:30:00;1.234", csv(FRAME[["time", "b"]], sep=";")),
}


def everything(data):
    series = [(one.name, one.unit, one.values.tobytes(), one.times is None or list(one.times)) for one in data]
    return series, data.title, set(data.notices)


@pytest.mark.parametrize("name", [*REGULAR, *IRREGULAR])
def test_a_table_reads_the_same_in_bulk_as_cell_by_cell(name, monkeypatch):
    raw = (REGULAR | IRREGULAR)[name].encode()
    expected = everything(read_series(raw))
    monkeypatch.setattr(bulk, "LARGE_BYTES", 0)
    monkeypatch.setattr(bulk, "_HEAD_BYTES", 2**13)
    monkeypatch.setattr(bulk, "_PIECE_BYTES", 2**13)
    assert everything(read_series(raw)) == expected
    assert (bulk.bulk_columns(raw, Reading()) is not None) == (name in REGULAR)


def test_an_unclosed_quote_deep_in_a_large_file_is_refused(monkeypatch):
    monkeypatch.setattr(bulk, "LARGE_BYTES", 0)
    with pytest.raises(InputError, match="never closed"):
        read_series(with_middle('2024-04-03 00:30:00,1,1,"open', LABELLED).encode())


def test_a_series_does_not_share_memory_with_its_source():
    values = np.arange(5.0)
    frame = pd.DataFrame({"time": TIMES[:5], "a": values}, copy=False)
    for data in (read_series(values), read_series(frame)):
        assert not np.shares_memory(data[0].values, values) and data[0].values.flags.writeable
    assert not np.shares_memory(data[0].times.to_numpy(), frame["time"].to_numpy())


CAPPED = """
import json, resource, sys
from chatts_mm import InputError, read_series
resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30,) * 2)
for path in sys.argv[1:]:
    try:
        data = read_series(path)
        print(json.dumps(f"{len(data)} of {len(data[0])}"))
    except InputError as error:
        print(json.dumps(str(error)))
"""


def parquet(columns, rows, groups):
    table = pa.table({f"c{at}": np.zeros(rows) for at in range(columns)})
    with pyarrow.parquet.ParquetWriter(raw := io.BytesIO(), table.schema) as writer:
        for _ in range(groups):
            writer.write_table(table)
    return raw.getvalue()


def wide(columns):
    return ",".join(f"c{at}" for at in range(columns)).encode() + b"\n" + b",".join([b"1"] * columns)


def test_each_limit_is_quoted_under_a_memory_cap_and_what_is_within_it_reads(tmp_path):
    cases = {
        "most.csv": (b"x\n" + b"1\n" * 10_000_000, "1 of 10000000"),
        "more.csv": (b"x\n" + b"1\n" * 10_000_001, "10,000,001 points; the limit is 10,000,000"),
        "pairs.csv": (b"x,y\n" + b"1,2\n" * 20_000_000, "the limit is 10,000,000"),
        "more.json": (b"[" + b"1," * 10_000_000 + b"1]", "the limit is 10,000,000"),
        "more.parquet": (parquet(1, 1_000_000, 11), "the limit is 10,000,000"),
        "widest.csv": (wide(1000), "1000 of 1"),
        "wider.csv": (wide(1001), "1,001 series; the limit is 1,000"),
        "far wider.csv": (wide(200_000), "the limit is 1,000"),
        "long.csv": (
            b"date,host,value\n" + b"".join(b"2024-01-0%d,h%d,1\n" % (day, at) for day in (1, 2) for at in range(1001)),
            "1,001 series; the limit is 1,000",
        ),
        "zeros.gz": (gzip.compress(b"0\n" * 2**20) * 2000, "limit of 512 MB"),
    }
    for name, (raw, _) in cases.items():
        (tmp_path / name).write_bytes(raw)
    with (tmp_path / "sparse").open("w+b") as sparse:
        sparse.truncate(8 * 2**30)
        arguments = [sys.executable, "-c", CAPPED, *cases, "sparse", "-"]
        result = subprocess.run(arguments, stdin=sparse, cwd=tmp_path, capture_output=True, text=True, check=True)
    expected = [*(message for _, message in cases.values()), "limit of 512 MB", "limit of 512 MB"]
    for line, message in zip(result.stdout.splitlines(), expected, strict=True):
        assert message in json.loads(line)


def test_the_limit_on_points_is_for_each_series_and_counts_no_comment(monkeypatch):
    monkeypatch.setattr(bulk, "LARGE_BYTES", 0)
    monkeypatch.setattr(limits, "MAX_POINTS", 1399)
    assert len(read_series(with_middle("# restart").encode())[0]) == 1399
    assert [len(one) for one in read_series(csv(FRAME[1:].melt("time")).encode())] == [1399, 1399]
    with pytest.raises(InputError, match="1,400 points; the limit is 1,399"):
        read_series(REGULAR["long"].encode())


def workbook():
    with zipfile.ZipFile(raw := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2**21))
    return raw.getvalue()


def long_text():
    pyarrow.parquet.write_table(pa.table({"x": [1] * 100, "note": ["a" * 20000] * 100}), raw := io.BytesIO())
    return raw.getvalue()


@pytest.mark.parametrize("make", [workbook, long_text, lambda: parquet(10, 50_000, 1)])
def test_a_small_file_that_unpacks_to_too_much_is_refused(make):
    with pytest.raises(InputError, match="Unpacked, the file is over the limit of 1 MB"):
        read_series(make(), max_mb=1)


def test_the_files_of_a_request_share_what_they_may_unpack_to():
    part = FilePart.model_validate(file(gzip.compress(b"0\n" * 2**20) * 20))
    with pytest.raises(InputError, match="limit of 32 MB"):
        read_parts([part] * 4, Reads())
