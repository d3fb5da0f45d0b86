import numpy as np
import pandas as pd
import pytest

from chatts_mm import InputError
from chatts_mm.data_gen import routing
from chatts_mm.data_gen.captioned import Captioned
from chatts_mm.data_gen.orders import orders
from chatts_mm.dice import Dice
from chatts_mm.generation.axis import Axis, axis_of, timeline
from chatts_mm.generation.ensemble import lay_out_all
from chatts_mm.generation.mending import mended
from chatts_mm.generation.places import place_of
from chatts_mm.generation.scenario import scenario_of
from chatts_mm.measure.grammar import parse_call
from chatts_mm.model.constraints import call_fits


def scenario(clauses):
    return scenario_of(parse_call(f"generate{clauses}"))


def pieces(clauses, length=101):
    return [(p.kind, p.start, p.end) for p in lay_out_all(Dice(0), scenario(clauses), Axis(length))[0].pieces]


@pytest.mark.parametrize(
    ("clauses", "length", "points", "step"),
    [
        ("|rise", None, 256, None),
        ("|length 500 points", 64, 64, None),
        ("|length 38 games", None, 38, None),
        ("|length two weeks|step hourly", None, 336, "1h"),
        ("|length a week|step 15 min|cycle|every daily", None, 672, "15min"),
        ("|length 90 days", None, 90, "1D"),
        ("|length 36 months", None, 36, "31D"),
        ("|length 5 years|step monthly", None, 60, "31D"),
        ("|length two weeks|cycle|every daily", None, 336, "1h"),
        ("|length two weeks", 336, 336, "1h"),
        ("|cycle|every daily", None, 256, "1h"),
        ("|cycle|every weekly", None, 256, "1D"),
        ("|lagging|by 7 days", None, 256, "1D"),
        ("|cycle|every 200", None, 600, None),
        ("|spike|at step 400", None, 500, None),
        ("|bump|at December", None, 366, "1D"),
    ],
)
def test_the_axis_follows_the_words(clauses, length, points, step):
    axis = axis_of(scenario(clauses), length, 256)
    assert axis.length == points
    assert axis.times is None if step is None else axis.times[1] - axis.times[0] == pd.Timedelta(step)


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        ("start", 0, 0),
        ("end", 240, 240),
        ("halfway", 115, 125),
        ("two thirds", 160, 160),
        ("a quarter", 60, 60),
        ("nine tenths", 216, 216),
        ("x=0.5", 120, 120),
        ("5 hours", 5, 5),
        ("3/4", 180, 180),
        ("70%", 168, 168),
        ("second half", 120, 240),
        ("last quarter", 180, 240),
        ("middle third", 80, 160),
        ("last 20 points", 221, 240),
        ("step 80", 80, 80),
        ("t=40", 40, 40),
        ("100th point", 100, 100),
        ("day 3", 48, 71),
        ("last 2 days", 193, 240),
        ("on 2 January", 24, 47),
    ],
)
def test_places(words, first, last):
    assert place_of(words, Axis(241, timeline(None, 3600, 241)))[:2] == (first, last)


def test_legs_keep_stated_turning_points_and_are_flat_outside():
    assert pieces("|rise|until 30%|fall") == [("rise", 0, 31), ("fall", 31, 101)]
    assert pieces("|rise|to 9|at 30%|fall") == [("rise", 0, 31), ("fall", 31, 101)]
    assert [kind for kind, *_ in pieces("|rise stepped|jump|times 3")] == ["rise", "jump", "jump", "jump"]
    assert pieces("|rise|at step 60") == [("flat", 0, 60), ("rise", 60, 101)]
    assert pieces("|value 5|at start|value 9|at end") == [("rise", 0, 101)]
    assert pieces("|outage|at step 40|until 60") == [("outage", 40, 61)]


def test_variables_share_what_is_said_once_and_mirror_an_opposite():
    first, second = lay_out_all(Dice(0), scenario(" price|next demand|opposite|rise|spike"), Axis(50))
    assert [piece.kind for piece in first.pieces] == ["rise", "spike", "together"]
    assert [piece.kind for piece in second.pieces] == ["fall", "dip", "opposite"]
    assert first.pieces[1].start == second.pieces[1].start


@pytest.mark.parametrize(
    ("clauses", "message"),
    [
        ("|length 10000", "8,192"),
        ("|length 2 years|step 1 second", "8,192"),
        ("|variables 9", "from 1 to 8"),
        ("|length 100|spike|at step 400", "past the end"),
        ("|step daily|cycle|every hourly", "at least two points"),
    ],
)
def test_impossible_requests_name_their_cause(clauses, message):
    with pytest.raises(InputError, match=message):
        lay_out_all(Dice(0), scenario(clauses), axis_of(scenario(clauses), None, 256))


def test_clauses_keep_their_order_and_may_repeat():
    text = "generate cpu|rise slowing slight|fall|rise|spike|at step 80"
    assert str(parse_call(text)) == text
    assert call_fits(f"{text}\n", "cpu with a blip at step 80")
    assert not call_fits("generate|spike|at step 81\n", "a blip at step 80")
    assert not call_fits("generate|rise sideways", "sideways")
    assert not call_fits("generate|level\n", "level")


def test_every_call_in_the_bank_can_be_written_from_its_message():
    everything = [order for pattern in ("generate/*", "edit/*", "parts/*") for order in orders(pattern)]
    assert len(everything) > 3000
    assert [order.text for order in everything if not call_fits(f"{order.call}\n", order.text)] == []


@pytest.mark.parametrize("draw", [routing.generating, routing.editing, routing.after_generating])
def test_routing_conversations_depend_on_the_seed_alone(draw):
    assert draw(Dice(1)).threads == draw(Dice(1)).threads != draw(Dice(2)).threads


def test_training_batches_match_their_briefs():
    source, dice = Captioned(50, 2048, 0), Dice(0)
    for _ in range(30):
        values, briefs = source(dice)
        assert np.isfinite(values).all() and len(briefs) == len(values)
        for series, brief in zip(values, briefs, strict=True):
            assert brief.guides is None or brief.guides.shape[::2] == series.shape
            assert all(0 <= phrase.start < phrase.end <= series.shape[1] for phrase in brief.phrases)


def test_a_second_half_is_not_a_second_variable_and_a_far_number_is_a_value():
    def mend(clauses, question):
        return str(mended(parse_call(f"generate{clauses}"), question, 256))[len("generate") :]

    halves = "|value 2|at first half|value 3|at second half"
    assert mend("|level 2|next|level 3", "2 in the first half and 3 in the second") == halves
    assert mend("|level 2|next|level 3", "the first near 2, the second near 3") == "|level 2|next|level 3"
    assert mend("|rise|until 5000|fall|until 200", "") == "|rise|to 5000|fall|until 200"
