import pytest

from chatts_mm.measure.result import Result
from chatts_mm.model.constraints import call_fits, estimate_fits, opening_fits, sentence_fits
from chatts_mm.model.references import render, settled

QUESTION = "Did GPU load pass 1,500.5 in March?"
RESULT = Result("yes", {"name": "a$value [b]", "value": "7"}, [{"when": "then"}, {"when": "now"}])


@pytest.mark.parametrize("call", ["ever gpu load|time in March|above 1,500.5\n", "max *|by day total\n", "gaps\n"])
def test_every_prefix_of_a_good_call_fits(call):
    assert all(call_fits(call[:end], QUESTION) for end in range(len(call) + 1))


@pytest.mark.parametrize(
    "call",
    [
        "exec x",
        "max cpu",
        "max loa\n",
        "ever|above 1\n",
        "ever|above 500",
        "max|by eon",
        "gaps|above",
        "max|time\n",
        "max|p 5|p",
    ],
)
def test_a_call_must_use_the_grammar_and_the_users_own_words(call):
    assert not call_fits(call, QUESTION)


@pytest.mark.parametrize(
    "text", ["No", "Yes, 42", "Yes $when", "Yes $nope", "Yes [$when\n", "Yes $val\n", "Yes 1,500\n"]
)
def test_a_sentence_cannot_contradict_the_verdict_or_invent_a_figure(text):
    assert not sentence_fits(text, RESULT, QUESTION)


def test_a_sentence_may_use_fields_rows_and_the_questions_figures():
    text = "Yes, $name passed 1,500.5. [$value $when].\n"
    assert all(sentence_fits(text[:end], RESULT, QUESTION) for end in range(len(text) + 1))


def test_a_rise_cannot_be_called_a_fall_nor_findings_left_out():
    assert sentence_fits("It rose.\n", Result("rose"), "") and not sentence_fits("It fell", Result("rose"), "")
    assert not sentence_fits("Yes.\n", RESULT, "")


def test_a_finding_gives_no_yes_or_no_to_a_question_that_asks_its_opposite():
    assert sentence_fits("No", Result("none"), "any gaps?") and not sentence_fits(
        "No", Result("none"), "is it complete?"
    )
    assert not sentence_fits("Yes", Result("positive"), "are they negatively correlated?")


def test_plain_talk_states_no_figure_and_an_estimate_no_position_past_the_end():
    assert opening_fits("Hello there.", "", "hi") and not opening_fits("It was 12", "", "hi")
    assert estimate_fits("near point 71", 72) and not estimate_fits("near point 72", 72)


def test_names_are_printed_as_they_are():
    assert render("$name: [$value $when].", RESULT) == "a$value [b]: 7 then; 7 now."
    assert (settled("It is $val"), settled("It is [$value $when"), settled("It is $value.")) == (
        "It is ",
        "It is ",
        "It is $value.",
    )


def test_an_events_article_suits_its_kind():
    result = Result("events", rows=[{"kind": "upward spike"}, {"kind": "sudden increase"}])
    assert render("It has [a $kind].", result) == "It has an upward spike; a sudden increase."
