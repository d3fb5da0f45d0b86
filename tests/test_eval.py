import json
from types import SimpleNamespace

import numpy as np
import pytest

from chatts_mm.eval import alignment, changepoints, questions
from chatts_mm.eval.alignment import score_responses
from chatts_mm.eval.chatts_scoring import score
from chatts_mm.eval.questions import is_right

ITEM = {
    "cols": ["cpu"],
    "ability_types": ["trend", "season", "noise", "local"],
    "attributes": [
        {"type": "increase", "start": 10.0, "amplitude": 20.0},
        {"type": "no periodic fluctuation", "period": 0.0, "amplitude": 0.0},
        {"type": "noisy", "std": 2.0},
        [{"type": "upward spike", "position": 100, "amplitude": 50.0}],
    ],
}


def test_chatts_scoring_is_lenient_where_the_strict_event_f1_is_not():
    response = (
        "1. increasing, the starting point value is around 9, "
        "and the trend change value from left to right is around 20.\n"
        "2. periodic fluctuation, each period is around 20.5 points.\n"
        "3. noisy, the overall noise standard deviation is around 1.5.\n"
        "4. wide upward spike, position around point 150, amplitude 50; shake, position around point 3, amplitude 1."
    )
    figures = score_responses([ITEM], [response])
    assert (figures["categorical"], figures["strict_event_f1"]) == (0.75, 0)
    assert figures["numerical"] == pytest.approx((0.9 + 1 + 0.75 + 0.5 + 1) / 5)


def test_an_extra_event_costs_strict_precision():
    response = "1.\n2.\n3.\n4. upward spike, position around point 104; shake, position around point 3"
    assert score_responses([ITEM], [response])["strict_event_f1"] == 0.667


@pytest.mark.parametrize(
    ("ability", "answer", "label", "expected"),
    [
        ("shape-correlation-inductive", "No. They differ.", {"label": False}, 1),
        (
            "local-correlation-inductive",
            "Yes. CPU, shake; Disk IO, shake. Both",
            {"label": True, "pair": [["CPU", "shake"], ["Disk IO", "shake"]]},
            1,
        ),
        ("shape-cluster-inductive", "CPU, RAM. Same trend.", {"cols": ["CPU", "Disk IO"]}, 0.5),
        (
            "local-cluster-inductive",
            "CPU, shake; RAM, upward spike. So.",
            {"cols": ["CPU", "RAM"], "col_idx": [[0, "shake"], [2, "shake"]]},
            0.5,
        ),
    ],
)
def test_multivariate_answers_are_scored_by_their_sets(ability, answer, label, expected):
    assert score(ability, answer, label, ["CPU", "Disk IO", "RAM"]).categorical == [expected]


def test_a_user_answer_needs_its_figures_and_its_verdict_first():
    expect = {"numbers": [12.5], "any": [["30 s"]], "first": {"yes": ["yes"], "no": ["no"]}}
    assert is_right("Yes, 12.5 every 30 seconds; no gaps.", expect)
    assert not is_right("No. Yes, 12.5 every 30 seconds.", expect)
    assert not is_right("Yes, 12.5 every 130 seconds.", expect)
    assert not is_right("At 12:30 on 2024-05-12.", {"numbers": [12]})


def test_unseen_questions_tell_a_refusal_from_a_wrong_answer(tmp_path, monkeypatch):
    said = ["It is 12.", "It is 13.", "Not in this data: no cpu.", "Which series do you mean?"]
    lines = [{"file": "a.csv", "kind": "max", "turns": [text], "expect": {"numbers": [12]}} for text in said]
    (tmp_path / "dev.jsonl").write_text("\n".join(map(json.dumps, lines)))
    (tmp_path / "a.csv").write_text("cpu\n1\n12\n3\n")
    monkeypatch.setattr(questions, "UNSEEN", {"dev": tmp_path / "dev.jsonl", "test": tmp_path / "never read"})
    chat = SimpleNamespace(send=lambda text: SimpleNamespace(text=text, calls=[], evidence=[]))
    parrot = SimpleNamespace(chat=lambda *_, **__: chat)
    figures = questions.evaluate(parrot, tmp_path, True, None, unseen="dev").figures
    assert (figures["right"], figures["wrong_without_refusing"]) == (0.25, 0.25)
    second = questions.evaluate(parrot, tmp_path, True, None, slice(1, None, 2), "dev")
    assert [one["idx"] for one in second.predictions] == [1, 3]


def test_alignment_figures_follow_from_the_predictions_of_its_shards(tmp_path):
    items = [ITEM | {"question": f"1. {trend}", "timeseries": [[1]]} for trend in ("increasing", "steady", "steady")]
    (path := tmp_path / "items.json").write_text(json.dumps(items))
    parrot = SimpleNamespace(ask=lambda text, *_, **__: SimpleNamespace(text=text, calls=[]))
    shards = [alignment.evaluate(parrot, path, True, None, slice(i, None, 2)).predictions for i in range(2)]
    assert alignment.summary(shards[0] + shards[1]).figures["by_ability"]["trend"]["categorical"] == 0.333


def test_tcpd_f1_averages_recall_over_annotators():
    assert changepoints.f1([[10, 50], []], [12, 80]) == pytest.approx(2 * (2 / 3) * (5 / 6) / (2 / 3 + 5 / 6))


def test_the_change_point_suite_reads_the_publishers_layout(tmp_path):
    values = np.random.default_rng(0).normal(size=100) + 8 * (np.arange(100) >= 40)
    (tmp_path / "datasets" / "step").mkdir(parents=True)
    (tmp_path / "datasets" / "step" / "step.json").write_text(json.dumps({"series": [{"raw": [None, *values[1:]]}]}))
    (tmp_path / "annotations.json").write_text(json.dumps({"step": {"1": [40]}, "not shipped": {"1": []}}))
    scores = changepoints.evaluate(tmp_path).figures["f1"]
    assert (scores["chatts-mm"], scores["binary segmentation, BIC"], scores["no change"]) == (1, 1, 0.667)
