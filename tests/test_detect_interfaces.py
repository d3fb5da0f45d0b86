"""Detection in Python, on the command line and as a call of a conversation. No language model is loaded."""

import json
import subprocess
import sys
import zlib

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from chatts_mm import Detection, InputError, Series, SeriesSet, detect, read_series
from chatts_mm.app.cli import app
from chatts_mm.charts import extremes
from chatts_mm.data_gen.threads import sentence
from chatts_mm.detection import joining, routes
from chatts_mm.detection.quoting import with_documents
from chatts_mm.documents import read_documents
from chatts_mm.measure.grammar import parse_call
from chatts_mm.measure.runtime import Runtime
from chatts_mm.model.constraints import sentence_fits
from chatts_mm.model.references import render
from chatts_mm.model.sentences import sentences_of

NIGHT, NOON = "2025-03-09 02:00:00", "2025-03-05 12:00:00"


def embed(texts):
    """Texts that share words are near."""
    vectors = np.zeros((len(texts), 64), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for word in text.lower().split():
            vector[zlib.crc32(word.strip(".,:").encode()) % 64] += 1
    return vectors


def quiet(length=300, step="30min"):
    noise, times = (
        np.random.default_rng(0).normal(size=(2, length)),
        pd.date_range("2025-03-03", periods=length, freq=step),
    )
    return pd.DataFrame({"cpu (%)": 30 + noise[0], "latency (ms)": 100 + 3 * noise[1]}, times.rename("time")).round(1)


@pytest.fixture
def table():
    """A small spike in the last night, and a large incident days before in which cpu leads."""
    frame = quiet()
    frame.loc[NIGHT, "cpu (%)"] = 55
    frame.loc[NOON, "cpu (%)"] = 97.5
    frame.loc["2025-03-05 13:00", "latency (ms)"] = 900
    return frame


@pytest.fixture
def file(table, tmp_path):
    table.to_csv(tmp_path / "metrics.csv")
    return tmp_path / "metrics.csv"


@pytest.fixture
def without_mindts(monkeypatch):
    monkeypatch.setattr(joining, "_mindts_scores", lambda data, *_: np.zeros(len(data[0])))


def run(*arguments):
    return CliRunner().invoke(app, ["detect", *map(str, arguments)], catch_exceptions=False)


def asker(data, documents=None):
    own = {"detect": routes.route(read_documents(documents), embed=embed) if documents else routes.route()}
    runtime = Runtime(read_series(data), None, routes=own)

    def ask(text, question=""):
        call = parse_call(text)
        result = runtime.run(call, question)
        line = sentence(call.op, result.verdict, question)
        assert all(sentence_fits(f"{line}\n"[:end], result, question) for end in range(len(line) + 2))
        return result, " ".join([render(line, result), *result.notes])

    return ask


def document_of(frame, documents):
    return with_documents(detect(frame), read_documents(documents), embed).intervals[0].document


def test_incidents_are_listed_with_time_series_kind_size_and_leader(table):
    found = detect(table)
    assert isinstance(found, Detection) and found.scores.shape == (300,)
    first, led, second = str(found).splitlines()
    assert first.startswith("1. ") and f"spike in cpu (%) from {NOON} to 2025-03-05 13:00:00, reaching 97.5%" in first
    assert "spike in latency (ms) reaching 900 ms" in first and led == "   cpu (%) moved first"
    assert second.startswith(f"2. spike in cpu (%) at {NIGHT}, reaching 55% against an expected ")


def test_a_gap_in_every_series_is_told_once_with_its_length():
    frame = quiet()
    frame.iloc[100:120] = np.nan
    for data, length in ((frame, "10 hours"), (frame.dropna(), "10 hours 30 minutes")):
        assert str(detect(data)).startswith("1. gap in cpu (%) and latency (ms) from ")
        assert str(detect(data)).endswith(f"no values for {length}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": [[1.0, 2, 3]]}, "at least 8 values, not 3"),
        ({"data": [np.arange(50.0)], "documents": {"2025-03-01": "A sale"}}, "has no times"),
        ({"data": [np.arange(50.0)], "mindts": 3}, "Give its path"),
        ({"data": [np.arange(50.0)], "mindts": "nowhere"}, "Could not load MindTS"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        detect(**arguments)


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        ({"2025-03-05 11:40": "Deploy started", "2025-03-05 08:00": "spike in cpu (%)"}, "Deploy started"),
        ({"2025-03-05 12:05": "Lunch menu", "2025-03-05 12:40": "A cpu (%) problem"}, "A cpu (%) problem"),
        ({"2025-03-05 18:00": "Postmortem", "2025-03-04 12:00": "spike in cpu (%)"}, "Postmortem"),
        ({"2025-03-05": "That day", "2025-03-04": "spike in cpu (%)"}, "That day"),
        ({"2025-03-04 12:00": "The day before", "2025-03-06 00:10": "The day after"}, None),
        ({"2025-03": "A whole month", "2025-04": "Another month"}, None),
        ({120: "The row itself", 20: "Far off"}, "The row itself"),
    ],
)
def test_an_incident_gets_a_document_of_its_own_time_or_none(table, documents, expected):
    assert getattr(document_of(table, documents), "text", None) == expected


def test_a_monthly_point_gets_a_document_from_within_its_month():
    frame = quiet(60, "MS")
    frame.loc["2027-05-01", "cpu (%)"] = 99
    assert document_of(frame, {"2027-05-20": "In May", "2027-04-30": "In April", "2027-06-01": "June"}).text == "In May"


def test_mindts_joins_on_different_clocks_and_a_saved_fit_gives_the_same_scores(table, tmp_path):
    cpu, latency = read_series(table.iloc[80:160])
    data = SeriesSet((cpu, Series("latency", latency.values[::2], latency.times[::2] + pd.Timedelta("5min"))))
    documents = {NOON: "Deploy started", "2025-03-05 01:00": "Backup done"}
    found = detect(data, documents, save_mindts=tmp_path / "fit", embed=embed)
    assert found.intervals[0].document.text == "Deploy started"
    assert len(found.scores) == 120 and not np.allclose(found.scores, detect(data).scores)
    assert np.allclose(detect(data, documents, mindts=tmp_path / "fit", embed=embed).scores, found.scores)
    assert len(found.plot().axes) == 3


def test_series_too_short_for_mindts_are_still_searched_and_quoted(table):
    found = detect(table.loc["2025-03-08 21:00":"2025-03-09 05:00", ["cpu (%)"]], {NIGHT: "Backup ran"}, embed=embed)
    assert found.intervals[0].document.text == "Backup ran" and "too short for MindTS" in found.notes[0]


def test_the_plot_shows_the_threshold_and_a_long_series_keeps_its_extremes(table):
    *_, scores = detect(table.rename(columns={"cpu (%)": r"$\bad$"})).plot().axes
    assert any(list(line.get_ydata()) == [1, 1] for line in scores.lines)
    values = np.zeros(100_003)
    values[[777, 778, 100_001]], values[5000:9000] = (9, -9, 4), np.nan
    kept = extremes(values)
    assert {777, 778, 100_001} <= set(kept) and len(kept) < 4100 and np.isnan(values[kept]).any()


def test_the_command_lists_writes_and_fails_on_request(file, tmp_path):
    result = run(file, "-o", tmp_path / "out.csv", "--plot", tmp_path / "out.png", "--top", 1, "--fail-on-anomaly")
    assert result.exit_code == 1 and NOON in result.stdout and result.stdout.endswith("top 1 of 2 incidents.\n")
    assert pd.read_csv(tmp_path / "out.csv", index_col="time").loc[NIGHT, "anomalous"]
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    result = run(file, "--json")
    assert result.exit_code == 0 and json.loads(result.stdout)["intervals"][1]["times"] == [NIGHT, NIGHT]


def test_a_quiet_file_passes_without_loading_torch(tmp_path):
    quiet().to_csv(tmp_path / "quiet.csv")
    code = "import sys; from chatts_mm.app.cli import app; app(standalone_mode=False); print('torch' in sys.modules)"
    command = [sys.executable, "-c", code, "detect", tmp_path / "quiet.csv", "--fail-on-anomaly"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "Nothing unusual stands out.\nFalse\n"


def test_the_command_never_overwrites_an_input(file, tmp_path):
    (rules := tmp_path / "rules.txt").write_bytes(b"\x80 no text")
    for arguments in (("-o", file), ("--rules", rules, "-o", rules), ("--mindts", tmp_path, "--save-mindts", tmp_path)):
        with pytest.raises(InputError, match="would replace"):
            run(file, *arguments)
    with pytest.raises(InputError, match="not UTF-8 text"):
        run(file, "--rules", rules)


def test_a_period_keeps_its_own_incidents_and_then_refers_to_the_first(table):
    ask = asker(table)
    result, text = ask("detect|time last night")
    assert text.startswith(f"I found 1 incident: spike in cpu (%) at {NIGHT}, reaching 55%") and NOON not in text
    assert [(fact.series, fact.value, fact.marks) for fact in result.evidence] == [("cpu (%)", 55, ((292, 292),))]
    assert f"{table.loc[NIGHT, 'latency (ms)']} ms" in ask("value latency|time then")[1]
    assert ask("detect|time 4 March")[1] == "Nothing unusual stands out."
    assert ask("detect|time in 2020")[0].verdict == "absent period"


def test_a_period_is_judged_by_the_whole_series():
    frame = quiet()
    frame.loc["2025-03-06 10:00":"2025-03-06 16:00", "cpu (%)"] += 40
    assert "surge in cpu (%) from 2025-03-06 10:00:00" in asker(frame)("detect|time 6 March 11:00 to 15:00")[1]


def test_a_small_incident_is_found_behind_many_large_ones():
    values = np.random.default_rng(1).normal(size=(24, 2400))
    values[np.arange(24), np.arange(50, 2400, 100)] += [*[200] * 23, 20]
    ask = asker(list(values))
    assert "spike in series 24 at position 2350" in ask("detect|time the last 80 points")[1]
    result, text = ask("detect|top 3")
    assert len(result.rows) == 3 and int(result.fields["count"].split()[0]) > 20 and "These are the top 3 of" in text


def test_series_can_be_named_or_left_out(table):
    ask = asker(table)
    for call in ("detect latency", "detect|except cpu"):
        assert [row["name"] for row in ask(call, "anything odd except cpu?")[0].rows] == ["latency (ms)"]
    assert ask("detect disk")[0].verdict == "absent series"
    assert "at least 8 values" in asker([[1.0, 2, 90]])("detect")[1]


def test_the_top_incident_sets_the_verdict_and_the_others_carry_their_own_quotes(table, without_mindts):
    documents = {"2025-03-05 11:50": "Deploy of $name [v2]. It went badly. More later.", NIGHT: "Backup ran."}
    result, text = asker(table, documents)("detect")
    assert result.verdict == "found led quoted" and result.rows[1]["detail"].endswith('says "Backup ran.")')
    assert text.endswith('cpu (%) moved first. A document of that time says: "Deploy of $name [v2]. It went badly."')
    assert asker(table, documents)("detect|time last night")[0].verdict == "found quoted"


def test_a_sentence_cannot_omit_or_add_to_what_its_verdict_promises(table, without_mindts):
    results = [
        asker(table, documents)(call)[0]
        for documents in (None, {NOON: "Deploy", NIGHT: "Backup"})
        for call in ("detect", "detect|time last night", "detect|time 4 March")
    ]
    assert len({result.verdict for result in results}) == 5
    for result in results:
        fitting = [v for v in sentences_of("detect") if sentence_fits(sentence("detect", v, "") + "\n", result, "")]
        assert fitting == [result.verdict]
    assert not sentence_fits("I found $count: [$kind in $name $when, $detail]. cpu moved first", results[1], "")
    assert not sentence_fits("I found $count: [$kind in $name]", results[1], "")
