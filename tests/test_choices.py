import numpy as np
import pandas as pd
import pytest

from chatts_mm import read_series
from chatts_mm.data_gen import choices
from chatts_mm.dice import Dice
from chatts_mm.measure.grammar import parse_call
from chatts_mm.measure.options import options_in
from chatts_mm.measure.runtime import Runtime
from chatts_mm.model.constraints import call_fits
from chatts_mm.transcript import numbered_questions

STEPS = np.arange(128)
WOBBLE = np.random.default_rng(0).normal(0, 0.05, 128)


@pytest.mark.parametrize(
    "message",
    [
        "Which?\nA) going up\nB) flat\nC) going down\nGive the letter, e.g., A), B), C), D), and its text.",
        "Which? (a) going up (b) flat (c) going down. Be brief.",
        "Which? A. going up B. flat C. going down",
        "Which?\n1. going up\n2. flat\n3. going down",
        "Which? Options:\n- going up\n- flat\n- going down",
        "Which? Options:\ngoing up\nflat\ngoing down\n\nThanks",
        "Which? Choose from: going up, flat, or going down. Explain.",
        "Which? Choose from: going up, flat or going down.",
        "Which? Please choose from ['going up', 'flat', 'going down'].",
        "Which? The options are going up; flat; going down",
    ],
)
def test_options_are_read_in_any_layout(message):
    assert [option.text for option in options_in(message)] == ["going up", "flat", "going down"]


@pytest.mark.parametrize(
    "message",
    [
        "How many values lie in [10, 20]?",
        "quick q: was cpu above 90 or 95",
        "A) what is the peak?\nB) when was it?",
        "A: <ts><ts/>\nB: <ts><ts/>\nWhich is higher?",
        "Reply like this:\n1. first answer\n2. second answer\nWhat is the trend?",
    ],
)
def test_other_lists_are_not_options(message):
    assert options_in(message) == ()


def test_each_numbered_question_keeps_its_own_options():
    first, second = numbered_questions("Answer these.\n1. Trend?\nA) up\nB) down\n2. Is it noisy?\nA) yes\nB) no\nBye")
    assert [one.text for one in options_in(first)] == ["up", "down"]
    assert [one.text for one in options_in(second)] == ["yes", "no"]


def test_the_banks_claims_copy_from_their_items_and_their_options_read_back():
    dice, unread = Dice(0), 0
    for item in (*choices.items("choice/*"), *choices.items("check/*")):
        dealt = choices.dealt(dice, item)
        message = dealt.stem + choices.listed(dice, dealt.options)
        assert all(call_fits(f"{claim}\n", message) for claim in dealt.claims), message
        unread += len(options_in(message, expected=True)) != len(dealt.options)
    assert unread < 0.03 * len(choices.items("choice/*"))


def chosen(perceive, data, question, call, *claims):
    runtime = Runtime(read_series(data), perceive)
    result = runtime.run(parse_call(call), question, [parse_call(f"check{claim}") for claim in claims])
    return str(result.option) if result.option else result.verdict


@pytest.mark.parametrize(
    ("values", "expected"),
    [(np.exp(STEPS / 40), "B) exponential"), (STEPS / 10, "A) linear"), (np.zeros(128), "C) neither")],
)
def test_the_option_whose_claim_fits_is_chosen(perceive, values, expected):
    question = "What is the trend? A) linear B) exponential C) neither"
    claims = "|trend linear", "|trend exponential", "|otherwise"
    assert chosen(perceive, [values + WOBBLE], question, "choose", *claims) == expected


@pytest.mark.parametrize(
    ("question", "call", "expected"),
    [
        ("Mean of sales? A) 3 B) 5.5 C) 9", "mean sales", "B) 5.5"),
        ("Mean of sales? A) 1 to 4 B) 4 to 7", "mean sales", "B) 4 to 7"),
        ("Mean of sales? A) 30 B) 90 C) None of these", "mean sales", "C) None of these"),
        ("Mean of sales? A) 30 B) 90", "mean sales", "ok"),
        ("When did sales peak? A) 2 January B) 4 January", "max sales", "B) 4 January"),
        ("Which is higher? Choose from: sales or costs.", "total *", "costs"),
        ("Did sales pass 20? A) Yes B) No", "ever sales|above 20", "B) No"),
    ],
)
def test_a_measurement_names_its_option(perceive, question, call, expected):
    frame = pd.DataFrame({"sales": [5, 6, 2, 9], "costs": [7, 7, 8, 7]}, pd.date_range("2024-01-01", periods=4))
    assert chosen(perceive, frame, question, call) == expected


def with_step(at, size):
    return WOBBLE + size * (at <= STEPS)


def test_the_origin_is_the_series_that_moved_first_before_the_trouble(measurer):
    run = measurer(start=None, errors=with_step(68, 4), disk=with_step(64, 3), old=with_step(15, 9))
    assert run("origin errors").startswith("disk is the likeliest source, as it moved first: level shift up in disk")
    assert "old" not in run("origin errors")
    assert run("origin old").startswith("Not in this data: no other series moved with")


def test_a_meaning_follows_the_direction_of_what_happened(measurer):
    assert "A lasting rise often points to" in measurer(start=None, cpu=with_step(60, 5))("meaning cpu")
    assert "A passing fall often points to" in measurer(start=None, cpu=WOBBLE - 5 * (STEPS == 60))("meaning cpu")


def test_a_report_covers_every_series(measurer):
    text = measurer(a=np.ones(128) * 3, b=STEPS * 1.0)("report")
    assert text.startswith("From 2024-01-01 to 2024-05-07: a averaged 3,")
    assert "b averaged 63.5, between 0 and 127, and is increasing" in text


def test_an_autocorrelation_is_measured_at_the_lag_that_was_asked(perceive):
    runtime = Runtime(read_series([np.sin(STEPS * np.pi / 8)]), perceive)
    result = runtime.run(parse_call("identify|what autocorrelation|time at lag 8"), "autocorrelation at lag 8?")
    assert "-0.9" in result.fields["grounds"] or "-1" in result.fields["grounds"]


def test_a_shared_spike_does_not_push_the_lag_of_two_daily_cycles_a_week_away(perceive, example):
    result = Runtime(read_series(example), perceive).run(parse_call("check cpu; latency|of cpu|pair leads"))
    assert result.verdict == "no" and "with no delay" in result.fields["grounds"]
