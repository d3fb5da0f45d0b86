import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from chatts_mm import Assistant, InputError, read_series
from chatts_mm.app.cli import app


@pytest.fixture
def run(bundled, monkeypatch):
    monkeypatch.setattr(Assistant, "from_pretrained", lambda _, **__: bundled)
    return lambda *arguments, **options: CliRunner().invoke(
        app, list(map(str, arguments)), catch_exceptions=False, **options
    )


def in_a_process(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def test_ask_prints_json_and_saves_a_plot(run, example, tmp_path):
    result = run("ask", example, "When did cpu peak?", "--json", "--plot", tmp_path / "peak.png")
    assert json.loads(result.stdout)["evidence"][0]["value"] == 97.4
    assert (tmp_path / "peak.png").read_bytes().startswith(b"\x89PNG")


def test_ask_reads_standard_input_and_keeps_notices_off_standard_output(run):
    result = run("ask", "-", "What is the lowest price?", input="day,price\n2024-01-02,3\n2024-01-01,5\n")
    assert result.stdout == "The lowest price was 3 on 2024-01-02.\n" and "note:" in result.stderr


def test_chat_joins_files_and_survives_a_bad_command(run, tmp_path):
    for name, values in (("north", "1\n9\n2"), ("south", "4\n5\n6")):
        (tmp_path / f"{name}.csv").write_text(f"sales\n{values}\n")
    result = run("chat", tmp_path / "north.csv", tmp_path / "south.csv", input="/nope\nmax of south sales\n/evidence\n")
    assert "south sales was 6" in result.stdout and '"value": 6.0' in result.stdout and "/plot FILE" in result.stderr


def test_data_writes_the_asked_number_of_lines(run, tmp_path):
    run("data", "uts", "--count", 3, "-o", tmp_path / "uts.jsonl")
    assert len((tmp_path / "uts.jsonl").read_text().splitlines()) == 3


def test_data_that_does_not_fit_the_disk_leaves_the_old_file(run, tmp_path, full_disk):
    (path := tmp_path / "uts.jsonl").write_text("old")
    with full_disk(), pytest.raises(InputError, match="Make room"):
        run("data", "uts", "--count", 3, "-o", path)
    assert [one.read_text() for one in tmp_path.iterdir()] == ["old"]


def test_inspect_loads_no_torch(example):
    result = in_a_process("-X", "importtime", "-m", "chatts_mm.app", "inspect", example, "--json")
    assert len(json.loads(result.stdout)["series"]) == 4 and "torch" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("ask", "-", "max?"), "empty"),
        (("ask", "-", "max?", "--plot", "no/such/folder.png"), "Cannot write"),
        (("train", "nope"), "no recipe"),
        (("eval", "questions"), "needs --data"),
    ],
)
def test_bad_input_exits_2_with_one_line(arguments, cause):
    result = in_a_process("-m", "chatts_mm.app", *arguments, input="")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1) and cause in result.stderr


def test_generate_writes_a_csv_with_times_and_a_plot(run, tmp_path):
    table, plot = tmp_path / "out.csv", tmp_path / "out.png"
    result = run("generate", "a steady climb", "--length", 48, "--count", 3, "-o", table, "--plot", plot)
    data = read_series(table)
    assert (result.stdout, len(data), len(data[0].times)) == ("", 3, 48)
    assert all(series.values[-5:].mean() > series.values[:5].mean() for series in data)
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_generate_imitates_a_file_and_edit_will_not_overwrite_its_source(run, example):
    lines = run("generate", "--like", example, "--length", 30).stdout.splitlines()
    assert len(lines) == 31 and lines[0].split(",")[1:] == read_series(example).names
    with pytest.raises(InputError, match="would replace"):
        run("edit", example, "smooth it", "-o", example)
