"""The bundled checkpoint's real answers. Expected figures come from pandas."""

import numpy as np
import pandas as pd
import pytest

from chatts_mm import InputError, read_series
from chatts_mm.placeholders import named_by


@pytest.fixture(scope="module")
def table(example):
    return pd.read_csv(example, index_col=0, parse_dates=True)


def test_a_peak_comes_with_its_value_time_and_evidence(bundled, example, table):
    answer = bundled.ask("When did cpu peak?", example)
    cpu = table["cpu (%)"]
    assert f"{cpu.max()}%" in answer.text and str(cpu.idxmax()) in answer.text
    (fact,) = answer.evidence
    assert (fact.series, fact.operation, fact.value, fact.marks) == (
        "cpu (%)",
        "max",
        cpu.max(),
        ((cpu.argmax(),) * 2,),
    )
    assert answer.series is None and not set("$@[") & set(answer.text)


def test_a_figure_over_a_named_period(bundled, table):
    expected = table.loc[table.index.day_of_week >= 5, "latency (ms)"].mean()
    assert f"{expected:.6g} ms" in bundled.ask("avg latency on weekends", table).text


@pytest.mark.parametrize(
    ("question", "opening"),
    [
        ("Did latency ever go over 1 second?", "No"),
        ("Did cpu ever go above 90%?", "Yes"),
        ("What was the highest disk temperature?", "Not in this data"),
        ("What was the average cpu in July 2019?", "Not in this data"),
        ("Why did latency spike?", "Not in this data"),
    ],
)
def test_the_verdict_comes_first(bundled, example, question, opening):
    assert bundled.ask(question, example).text.replace(":", ".").replace(",", ".").split(".")[0] == opening


def test_follow_ups_keep_the_operation_and_the_period(bundled, example, table):
    chat = bundled.chat(example)
    chat.send("What was the lowest cpu on March 5?")
    assert f"{table.loc['2025-03-05', 'memory (GiB)'].min()} GiB" in chat.send("And memory?").text


def test_streamed_pieces_make_the_answer(bundled, example):
    chat = bundled.chat(example)
    pieces = list(chat.stream("Is there a cycle in requests?"))
    assert len(pieces) > 3 and "".join(pieces) == chat.answers[-1].text and "1 day" in chat.answers[-1].text


@pytest.mark.parametrize(
    ("message", "route"),
    [
        ("Generate a slowly rising series with a dip near the end", "generate"),
        ("Remove the spike from cpu", "edit"),
        ("can you make out a daily pattern in cpu?", "season"),
        ("Is memory stationary?", "check"),
        ("Which metric is the root cause of the trouble in cpu?", "origin"),
        ("Write this up for the weekly report", "report"),
        ("Forecast requests for the next 3 days", "forecast"),
        ("Find the anomalies in this file", "detect"),
    ],
)
def test_each_route_is_chosen(bundled, example, message, route):
    assert bundled.ask(message, example).calls[0].startswith(route)


def test_placeholders_bind_to_arrays_in_order(bundled):
    question = '"inflow" is <ts><ts/> and "outflow" is <ts><ts/>. What is the maximum of outflow?'
    assert "outflow was 7 at position 1" in bundled.ask(question, [[1, 2, 30], [4, 7, 5, 6]]).text


def test_without_measurements_the_answer_comes_from_the_patches(bundled):
    values = np.linspace(0, 5, 200)
    values[120] = -40
    answer = bundled.ask("load: <ts><ts/>\nWhat local events are there?", [values], measure=False)
    assert "downward spike" in answer.text and not answer.calls


def test_small_talk_needs_no_data(bundled):
    answer = bundled.ask("Hello!")
    assert answer.text and not answer.calls


def test_an_abandoned_stream_leaves_the_conversation_as_it_was(bundled, example):
    chat = bundled.chat(example)
    next(chat.stream("Describe memory"))
    assert chat.send("When did cpu peak?").text == bundled.ask("When did cpu peak?", example).text


@pytest.mark.parametrize(
    ("question", "cause"), [(" ", "empty"), ("x" * 20_000, "12,000"), ("<ts><ts/>?", "1 <ts><ts/>")]
)
def test_a_bad_question_is_refused(bundled, example, question, cause):
    with pytest.raises(InputError, match=cause):
        bundled.ask(question, example)


def test_arrays_take_their_names_from_the_question():
    data = read_series([[1, 2], [3, 4]])
    assert named_by("- CPU (256 points): <ts><ts/>\n- Disk IO is <ts><ts/>", data).names == ["CPU", "Disk IO"]
    assert named_by("Here is A: <ts><ts/> and cost of sales <ts><ts/>", data).names == ["A", "cost of sales"]
    assert named_by("Is the minimum of <ts><ts/> under the mean of <ts><ts/>?", data).names == data.names
    for unnamed in (
        "<ts><ts/> <ts><ts/>",
        "Are <ts><ts/> and <ts><ts/> alike?",
        "Please compare <ts><ts/> to <ts><ts/>",
    ):
        assert named_by(unnamed, data).names == data.names


def test_generate_follows_its_words(bundled):
    made = bundled.generate("around 200 ms, jumping to 800 halfway", length=200, count=4)
    assert made.values.shape == (4, 1, 200)
    assert made.values[..., :90].mean() == pytest.approx(200, abs=10)
    assert made.values[..., 110:].mean() == pytest.approx(800, abs=10)
    with pytest.raises(InputError, match="Describe the series"):
        bundled.generate(" ")


def test_a_generated_series_joins_the_conversation(bundled):
    chat = bundled.chat()
    first = chat.send("Generate a smooth series that rises and then falls").series.values
    assert f"position {first.argmax()}" in chat.send("where is its peak?").text
    noisier = chat.send("same but noisier").series.values
    assert noisier.shape == first.shape and np.diff(noisier).std() > 2 * np.diff(first).std()
    assert np.corrcoef(first.ravel(), noisier.ravel())[0, 1] > 0.9
    assert chat.send("where is its peak?").evidence[0].value == noisier.max()


def test_an_edit_in_chat_never_replaces_the_files_series(bundled, example):
    chat = bundled.chat(example)
    before = chat.data["cpu (%)"].values.copy()
    edited = chat.send("Remove the spike from cpu").series.values[0, 0]
    assert np.nanmax(edited) < np.nanmax(before)
    np.testing.assert_array_equal(chat.data["cpu (%)"].values, before)
    assert chat.send("what is its maximum?").evidence[0].series == "cpu (%) (edited)"


def test_a_multiple_choice_question_gets_its_option_and_the_grounds(bundled):
    values = np.exp(np.arange(128) / 40) + np.random.default_rng(0).normal(0, 0.1, 128)
    text = bundled.ask("How does this grow?\nA) In a straight line\nB) Ever faster\nC) It does not", [values]).text
    assert text.startswith("B) Ever faster. ") and "exponential" in text


def test_two_questions_in_one_message_are_both_answered(bundled, example, table):
    text = bundled.ask("What was the highest cpu? Also, are there any gaps?", example).text
    assert f"{table['cpu (%)'].max()}%" in text and "gap" in text


def test_a_total_over_a_year_is_not_taken_for_its_level(bundled):
    passengers = pd.Series(np.arange(36.0), pd.date_range("1954-01-01", periods=36, freq="MS"), name="Passengers")
    assert "is 210" in bundled.ask("total passengers in 1955", passengers).text


def test_a_column_named_like_a_placeholder_can_be_asked_about(bundled):
    answer = bundled.ask("What is the maximum of <ts><ts/>?", {"load": [1.0, 9.0, 2.0], "<ts><ts/>": [4.0, 3.0, 7.0]})
    assert "<ts><ts/>" in answer.text and answer.evidence[0].value == 7
