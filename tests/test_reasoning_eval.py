"""The reasoning suite, sat by scripted systems."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scripted_server import serving
from typer.testing import CliRunner

from chatts_mm import InputError
from chatts_mm.app.cli import app
from chatts_mm.eval.reasoning import suite, tasks
from chatts_mm.eval.reasoning.reading import chosen, happening, overlap, verdict
from chatts_mm.eval.reasoning.systems import Backbone, Ours, Response, as_text, backbone_of

TOLD = {
    "spike": "The trend is steady, with an upward spike at point 40.",
    "dip": "There is no periodic fluctuation. It has a downward spike at point 40.",
    "step up": "It shows a sudden increase at point 40, and then runs lower again only slightly.",
    "step down": "It dropped at point 40 and stayed low.",
    "growth": "Its trend is increasing, from 3.5 to 9.",
    "decline": "Not a sudden drop, but a gradual decline.",
    "cycle": "It rises and falls in a cycle of 24 points.",
    "shake": "It turns erratic for a while.",
}
EXAM = {"question": "Which trend?", "options": ["Log", "Linear"], "answer": "Linear", "format_hint": "Guess."}
TWO_QUESTIONS = (
    '"CPU" is a time series with length of 2: <ts><ts/>\n "Disk IO" is a time series with length of 2: <ts><ts/>\n'
    "1. From the position of local fluctuations, which metric(s) are like CPU? List them.\n"
    "2. From the perspective of local fluctuations, do CPU and Disk IO both move near point 1? Answer yes or no.\n"
    "Formatted as:1. Strictly formatted answer 1\n2. Strictly formatted answer 2"
)
TWO_ANSWERS = "1. CPU, shake; Disk IO, upward spike. Heavy load.\n2. Yes. CPU, shake; Disk IO, upward spike. Swapping."


class Scripted:
    def __init__(self, *replies):
        self.replies = iter(replies)

    def answer(self, question, series):
        return Response(next(self.replies), len(series), 2)


def right_answer(item):
    return item["attributes"][0].get("answer") or f"{TOLD[item['kind']]} It means {item['attributes'][0]['explain']}."


def run(*arguments):
    return json.loads(CliRunner().invoke(app, ["eval", *map(str, arguments)], catch_exceptions=False).stdout)


@pytest.fixture(scope="module")
def ours():
    return suite.load(part="dev")


def test_right_answers_score_one_and_refusals_nothing(ours):
    answers = [right_answer(item) for items in ours.values() for item in items]
    figures = suite.evaluate(Scripted(*answers), ours).figures
    assert figures["overall"] == {"items": 240, "prompt_tokens": 1.25, "answer_tokens": 2, "mean_of_four_tasks": 1}
    assert figures["inductive"]["keyword_overlap"] == 1
    figures = suite.evaluate(Scripted(*["Not in this data: no, it has no spike."] * 240), ours).figures
    assert figures["overall"]["mean_of_four_tasks"] == 0 and figures["deductive"]["refusals"] == 60


def test_labels_are_balanced_and_their_places_shuffled(ours):
    assert Counter(map(right_answer, ours["deductive"])) == {"Yes": 30, "No": 30}
    for task in ("causal", "comparison"):
        places = Counter(label["options"].index(label["answer"]) for i in ours[task] for label in i["attributes"])
        assert len(places) == 4 and max(places.values()) < 28


def test_items_repeat_and_the_parts_share_no_question():
    dev, test = ([item["question"].split("\n")[-1] for item in tasks.items("inductive", p)] for p in ("dev", "test"))
    assert not set(dev) & set(test) and tasks.items("causal", "dev", 3) == tasks.items("causal", "dev", 5)[:3]


def test_deductive_labels_agree_with_plain_arithmetic_on_the_values():
    def holds(values, rule, x=0, first=0, last=0):
        tall = values - np.median(values) > 6 * np.median(np.abs(np.diff(values)))
        spectrum = np.abs(np.fft.rfft(values - values.mean(), 4096))
        fundamental = np.argmax(spectrum > 0.7 * spectrum.max()) + 1
        return {
            "highest": values.max() > x,
            "lowest": values.min() < x,
            "mean": values.mean() > x,
            "spike": values.max() - np.median(values) > x,
            "growth": values[-3:].mean() - values[:3].mean() > x,
            "period": 4096 / fundamental > x,
            "step down": values[:10].mean() - values[-10:].mean() > 0.3 * np.ptp(values),
            "window": first <= values.argmax() <= last,
            "count": (np.diff(tall.astype(int)) == 1).sum() >= x,
        }[rule]

    for item in tasks.items("deductive", "all", 300):
        (label,) = item["attributes"]
        if label["clauses"][0]["rule"] != "noise":
            truths = [holds(np.array(item["timeseries"][0]), **clause) for clause in label["clauses"]]
            met = any(truths) if label["joint"] == "or" else all(truths)
            assert (met != label["unless"]) == (label["answer"] == "Yes"), item["question"]


def test_a_comparison_names_the_series_that_wins(ours):
    figures = {"mean": np.mean, "spike": np.ptp, "early": lambda values: -np.argmax(values)}
    for item in (item for item in ours["comparison"] if item["kind"] in figures):
        winner = np.argmax([figures[item["kind"]](values) for values in item["timeseries"]])
        assert right_answer(item).startswith(item["cols"][winner])


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ("B) Linear. cpu's trend is not log.", "Linear"),
        ("Linear. It is not log.", "Linear"),
        ("A) Linear", "Log"),
        ("1. (c) whatever", "No, it is flat"),
        ("It might be A) Log, but on reflection the answer is **B**.", "Linear"),
        ("A log curve fits.", "Log"),
        ("The answer is a linear one.", "Linear"),
        ("No, it is flat.", "No, it is flat"),
        ("A) Log\nB) Linear\nC) No, it is flat\nD) No\n\nI pick B) Linear", "Linear"),
        ("A) Log\nB) Linear\nC) No, it is flat\nD) No", None),
        ("Either log or linear.", None),
        ("Not in this data: no series matches.", None),
    ],
)
def test_an_option_is_read_by_letter_and_else_by_text(response, expected):
    assert chosen(response, ["Log", "Linear", "No, it is flat", "No"]) == expected


def test_a_figure_is_not_an_option_because_it_holds_one():
    assert [chosen(said, ["0", "1.38"]) for said in ("About 1.38.", "0.5", "10", "1.38")] == [
        "1.38",
        None,
        None,
        "1.38",
    ]


def test_yes_or_no_must_be_a_verdict():
    said = ("Yes, no doubt.", "1. No.", "It peaks at 9. Answer: yes", "No spike passes 9.", "Nothing. Not known.")
    assert list(map(verdict, said)) == ["Yes", "No", "Yes", None, None]


def test_a_happening_needs_its_kind_and_the_metrics_name_earns_no_overlap():
    assert [happening(text) for text in ("It went up.", "There is no spike.")] == [(None, 1), (None, 0)]
    assert overlap("Memory is under pressure.", "lasting memory pressure", given="memory usage") == 0.5


def test_the_exam_is_split_by_template_and_reported_by_category(tmp_path):
    records = [EXAM | {"tid": tid, "category": f"c{tid}", "ts": [1, 2]} for tid in (1, 3)]
    records.append(EXAM | {"tid": 6, "category": "c6", "ts1": [1, 2], "ts2": [3], "options": [0.5, 2.0], "answer": 2.0})
    (tmp_path / "timeseriesexam").mkdir()
    (tmp_path / "timeseriesexam" / "qa_dataset.json").write_text(json.dumps(records))
    (dev,) = suite.load(["exam"], tmp_path, "dev")["exam"]
    assert dev["question"] == "Time series 1: <ts><ts/>\nWhich trend?\nA) Log\nB) Linear\nGuess."
    figures = suite.evaluate(Scripted("A) Log.", "2.0"), suite.load(["exam"], tmp_path)).figures["exam"]
    assert (figures["accuracy"], figures["chance"], figures["by_category"]) == (0.5, 0.5, {"c3": 0, "c6": 1})


@pytest.mark.parametrize(
    ("response", "expected"), [(TWO_ANSWERS, (1, 1)), ("1. CPU, shake. So.\n2. Yes. CPU, shake. So.", (0, 0.667))]
)
def test_multivariate_labels_come_from_the_records_own_answer(tmp_path, response, expected):
    record = {"input": TWO_QUESTIONS, "output": TWO_ANSWERS, "timeseries": [[1, 2], [3, 4]]}
    (tmp_path / "multivariate.jsonl").write_text(json.dumps(record))
    report = suite.evaluate(Scripted(response), suite.load(["multivariate"], tmp_path))
    assert (report.figures["multivariate"]["correlation"], report.figures["multivariate"]["cluster_f1"]) == expected
    assert [reference for reference, _ in report.predictions[0]["free_text"]] == ["Heavy load", "Swapping"]


def test_the_papers_files_are_scored_when_they_are_there(tmp_path):
    item = {"question": "<ts><ts/> ?", "timeseries": [[1, 2]], "cols": ["cpu"]}
    spike = {"type": "upward spike", "position": 10, "amplitude": 4, "explain": "A burst."}
    labels = {"ability_types": ["causal", "deductive", "local-inductive"], "attributes": ["News. So.", "No.", [spike]]}
    (tmp_path / "dataset_a.json").write_text(json.dumps([item | labels]))
    (tmp_path / "MCQ2.json").write_text(json.dumps([item | {"ability_types": ["MCQ2"], "attributes": ["It rose"]}]))
    sections = suite.load(data=tmp_path, limit=1)
    replies = "1. News.\n2. Yes.\n3. upward spike, position around point 10, amplitude 4. A job.", "It rose by 2.5."
    report = suite.evaluate(Scripted(*[""] * 4, *replies), sections)
    assert (report.figures["dataset_a"]["reasoning"], report.figures["mcq2"]["reasoning"]) == (0.5, 1)
    assert report.predictions[4]["free_text"] == [("A burst.", "A job")]


def test_an_endpoint_sits_the_suite_in_shards_and_another_judges_with_its_own_key(tmp_path, monkeypatch):
    def judge(body):
        drawing = body["response_format"]["json_schema"]["name"] == "Keywords"
        return json.dumps({"keywords": ["brief", "load"]} if drawing else {"present": [True, False]})

    monkeypatch.setenv("CHATTS_MM_AGENTS_KEY", "sesame")
    with serving(lambda _: "Yes. It spikes.") as model, serving(judge) as referee:
        baseline = ("reasoning", "--limit", 4, "--baseline", model.url, "--baseline-model", "big")
        judging = ("--judge", referee.url, "--judge-model", "wise")
        whole = run(*baseline, *judging)
        run(*baseline, "--shard", "2/2", "-o", tmp_path / "2.json")
        with pytest.raises(InputError, match="lacks shard 1/2"):
            run("reasoning", "--merge", tmp_path)
        run(*baseline, "--shard", "1/2", "-o", tmp_path / "1.json")
        assert run("reasoning", "--merge", tmp_path, *judging, "-o", tmp_path / "all.json") == whole
        run(*baseline, "--part", "dev", "--shard", "1/2", "-o", tmp_path / "1.json")
    assert [whole["inductive"][key] for key in ("accuracy", "kind", "judged", "prompt_tokens")] == [0.25, 0.5, 0.5, 11]
    assert len(json.loads((tmp_path / "all.json").read_text())["predictions"]) == 16
    assert "<ts>" not in json.dumps(model.asked) and "sesame" not in json.dumps(referee.asked)
    with pytest.raises(InputError, match="different settings"):
        run("reasoning", "--merge", tmp_path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--section", "nope"), "no section 'nope'"),
        (("--section", "exam"), "needs qa_dataset.json"),
        (("--data", Path(__file__).parent), "None of"),
        (("--baseline", "big"), "with --baseline-model"),
        (("--judge-model", "wise"), "go together"),
        (("--shard", "3/2"), "'3/2' is not"),
    ],
)
def test_bad_options_are_named_before_any_model_loads(arguments, cause):
    with pytest.raises(InputError, match=cause):
        run("reasoning", *arguments)


def test_a_file_in_another_layout_is_named(tmp_path):
    (tmp_path / "dataset_a.json").write_text('[{"question": "Why?"}]')
    with pytest.raises(InputError, match="a record has no 'timeseries'"):
        suite.load(data=tmp_path)


def test_values_as_text_keep_small_movements_and_gaps():
    assert as_text("a <ts><ts/> b <ts><ts/>", [[1000.01, None, 1000.5], [0, 5000]]) == (
        "a [1000.010, nan, 1000.500] b [0, 5000]"
    )


def test_the_bare_backbone_is_shown_as_many_values_as_fit(tiny_backbone):
    said = Backbone(tiny_backbone()).answer("What of <ts><ts/>?", [list(range(100, 700))])
    assert "thinned" in said.note and 1000 < said.prompt_tokens <= 2048 - 256 and said.answer_tokens > 0
    assert backbone_of(None).startswith("HuggingFaceTB/")


def test_the_assistant_reads_far_fewer_tokens_than_the_values_as_text(bundled):
    series = [np.linspace(0, 50, 256).tolist()]
    said = Ours(bundled).answer('"cpu": <ts><ts/> What is the maximum?', series)
    assert "50" in said.response and said.calls and 32 < said.prompt_tokens < 64 and said.answer_tokens > 5
    assert "empty" in Ours(bundled).answer(" ", series).note


def test_the_suite_imports_neither_openai_nor_pydantic():
    code = "import sys, chatts_mm.eval.reasoning.suite; sys.exit('openai' in sys.modules or 'pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
