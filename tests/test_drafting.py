import pytest

from chatts_mm.measure.grammar import parse_call
from chatts_mm.model.drafting import Drafter, expected_call

FOLLOW_UPS = ["And memory?", "What about March 12?", "Same for latency"]


@pytest.mark.parametrize(
    ("question", "call"),
    [
        ("And memory?", "max memory|time in May"),
        ("same for the memory please", "max memory|time in May"),
        ("What about the 20th?", "max cpu|time the 20th"),
        ("median instead", "median cpu|time in May"),
        ("And the lowest?", "min cpu|time in May"),
    ],
)
def test_a_short_follow_up_is_expected_to_change_one_part_of_the_last_call(question, call):
    assert expected_call(question, parse_call("max cpu|time in May"), "memory".__eq__) == f"@{call}\n=ok\n"


def test_a_number_is_expected_to_be_a_new_limit():
    assert expected_call("And above 65?", parse_call("count cpu|above 60"), bool) == "@count cpu|above 65\n=ok\n"


def test_a_draft_finds_its_way_back_to_what_was_expected():
    assert Drafter().draft([9, 9, 1, 2], 2, [1, 2, 3, 4]) == [3, 4]
    assert Drafter().draft([9, 9, 1, 7, 7, 3], 2, [1, 2, 3, 4, 5]) == [4, 5]
    assert Drafter().draft([5, -8, -9, 1, 2, 5], 3, []) == []  # a patch is never drafted


def test_drafts_and_reading_ahead_save_passes_and_change_no_answer(bundled, example, monkeypatch):
    def conversation():
        chat, tokens = bundled.chat(example), []
        for message in ["What was the highest cpu on March 11?", *FOLLOW_UPS]:
            chat.settle()
            passes.clear()
            chat.send(message)
            tokens.append(list(passes))
        chat.settle()
        return [(answer.calls, answer.text) for answer in chat.answers], tokens

    passes, run = [], bundled.backend._run
    monkeypatch.setattr(bundled.backend, "_run", lambda *job: passes.append(len(job[1][0].embeddings)) or run(*job))
    drafted, quick = conversation()
    monkeypatch.setattr(Drafter, "draft", lambda *_: [])
    plain, slow = conversation()
    assert drafted == plain and sum(map(len, quick)) < sum(map(len, slow)) / 2
    assert max(turn[0] for turn in quick[1:]) < 40  # no follow-up reads the conversation again
