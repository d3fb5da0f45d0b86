"""Questions about input that is short, odd, huge or awkwardly named, each with its right value."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from chatts_mm import Series, SeriesSet, read_series
from chatts_mm.data_gen.threads import sentence
from chatts_mm.detection.origins import origin
from chatts_mm.detection.routes import route
from chatts_mm.encoders.overview import keep_extremes
from chatts_mm.measure.grammar import KEYS, parse_call
from chatts_mm.measure.runtime import Runtime
from chatts_mm.model.references import render

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def noise(length=72, seed=0):
    return np.random.default_rng(seed).normal(size=length)


def hours(count=72, start="2024-03-01", step="h", zone=None):
    return pd.date_range(start, periods=count, freq=step, tz=zone)


def spiked(values, **heights):
    values = values.copy()
    for place, height in heights.items():
        values[int(place.removeprefix("at"))] = height
    return values


def table(times=None, **columns):
    return SeriesSet(tuple(Series(name, np.array(values, float), times) for name, values in columns.items()))


@pytest.fixture
def ask(perceive):
    def run(data, line, question=""):
        call = parse_call(line)
        result = Runtime(data, perceive).run(call, question)
        return " ".join([render(sentence(call.op, result.verdict, ""), result), *result.notes])

    return run


RAMP = np.arange(72.0)
FILES = {
    "one point": table(a=[5], b=[2]),
    "two points": table(a=[-4, -2], b=[0, 0]),
    "72 points": table(a=spiked(noise(), at71=30), b=RAMP),
    "missing": table(hours(), a=RAMP * np.nan, b=RAMP),
    "constant": table(hours(), a=[0.1] * 72, b=[0] * 72),
    "one time": table(hours(1).repeat(3), a=[1, 2, 3], b=[3, 1, 2]),
    "repeated": table(hours(24).repeat(3), a=RAMP, b=noise()),
    "irregular": table(hours(5184)[(RAMP**2).astype(int)], a=RAMP, b=noise()),
    "clocks go back": table(hours(start="2024-10-26", zone="Europe/Berlin"), a=[1] * 72, b=RAMP),
    "tiny": table(hours(), a=1e-9 * (1 + RAMP), b=1e-9 + 1e-18 * RAMP),
    "large": table(hours(), a=1e15 + RAMP, b=1e9 + 1e-6 * noise()),
    "huge spike": table(hours(), a=spiked(RAMP, at40=1e15), b=RAMP),
    "spike in noise": table(a=spiked(noise(), at40=1e15), b=RAMP),
    "infinite": read_series({"a": spiked(RAMP, at3=np.inf, at50=-np.inf), "b": RAMP}),
    "overflowing": table(a=1e300 * noise(), b=1e-300 * noise(seed=1)),
}
CONDITIONS = {"percentile": "|p 95", "check": "|trend up|or|pair leads", "identify": "|what trend"}
CONDITIONS |= dict.fromkeys(("ever", "always", "episodes", "share", "streak"), "|above 0")


@pytest.mark.parametrize("kind", FILES)
def test_every_operation_answers_or_refuses_within_the_data(perceive, kind):
    data, seen = FILES[kind], {}

    def perceive_once(values):
        return seen.get(key := values.tobytes()) or seen.setdefault(key, perceive(values))

    runtime = Runtime(data, perceive_once, routes={"detect": route(), "origin": origin})
    for op in (op for op in KEYS if op not in ("generate", "edit", "forecast", "evidence", "rule")):
        result = runtime.run(parse_call(f"{op} a; b{CONDITIONS.get(op, '')}"))
        said = str([result.fields, result.rows, result.notes, [fact.value for fact in result.evidence]])
        assert not re.search(r"\b(nan|inf|NaT)\b", said), op
        assert all(int(at) < len(data[0]) and data[0].times is None for at in re.findall(r"position (\d+)", said)), op
        assert all(0 <= first <= last < len(data[0]) for fact in result.evidence for first, last in fact.marks), op


@pytest.mark.parametrize(
    ("kind", "call", "expected"),
    [
        ("one point", "max a", "5 at position 0"),
        ("two points", "value a|time position 2", "Not in this data"),
        ("two points", "growth a", "rose by 50% (2)"),
        ("two points", "trend a", "is increasing"),
        ("two points", "events a", "sudden increase at position 1, from -4 to -2"),
        ("two points", "max a|as percent", "was 50%"),
        ("72 points", "max a", "30 at position 71"),
        ("72 points", "mean b|time rows 70 to 500", "is 70.5. The data covers only part"),
        ("missing", "mean a", "Not in this data: a is empty"),
        ("missing", "correlate a; b", "Not in this data: a is empty"),
        ("missing", "missing a", "72 of 72"),
        ("constant", "trend a", "is steady"),
        ("constant", "season a", "no clear cycle"),
        ("constant", "max a|by day total", "was 2.4 on"),
        ("constant", "correlate a; b", "two series that vary"),
        ("one time", "gaps a", "has a single time"),
        ("one time", "streak a|above 1", "was 2 points"),
        ("repeated", "interval a", "every 1 hour"),
        ("repeated", "duplicates", "24 repeated timestamps"),
        ("repeated", "mean a|time at 01:00", "is 4."),
        ("irregular", "total a|time 2024-03-01", "is 10."),
        ("irregular", "first a|least 5", "at 2024-03-02 01:00:00"),
        ("clocks go back", "max a|by day total", "was 25 on 2024-10-27"),
        ("clocks go back", "gaps", "no gaps"),
        ("clocks go back", "duplicates", "no repeated"),
        ("tiny", "max a", "was 7.2e-08"),
        ("tiny", "range b", "from 1e-09 to 1.000000071e-09"),
        ("large", "range a", "is 71, from 1000000000000000 to 1000000000000071"),
        ("large", "range b", "from 999999999.9999976 to 1000000000.0000019"),
        ("large", "trend a", "is increasing"),
        ("huge spike", "median a", "is 35.5."),
        ("huge spike", "trend a", "is increasing"),
        ("spike in noise", "noise a", "is noisy"),
        ("huge spike", "last a|smooth 3", "is 70 at"),
        ("huge spike", "events a|top 1", "upward spike at 2024-03-02 16:00:00"),
        ("infinite", "max a", "was 71 at"),
        ("infinite", "missing a", "2 of 72"),
        ("overflowing", "std a", "too large"),
    ],
)
def test_hard_input_gets_its_right_value(ask, kind, call, expected):
    assert expected in ask(FILES[kind], call)


def test_a_newest_first_file_rises(ask):
    data = read_series(pd.DataFrame({"time": hours(), "debt": RAMP - 100})[::-1])
    assert "rose by 71% (71)" in ask(data, "growth debt")
    assert "is increasing" in ask(data, "trend debt")


def test_an_integer_index_gives_positions_and_no_dates(ask):
    data = read_series(pd.Series([1.0, 9.0, 2.0], name="load"))
    assert "9 at position 1" in ask(data, "max load")
    assert "has no times" in ask(data, "max load|time March")


@pytest.mark.parametrize(("weeks", "daily", "weekly"), [(6, 0, 3), (6, 3, 2), (4, 1, 3), (60, 3, 2), (6, 3, 0)])
def test_a_weekly_cycle_is_found_at_quarter_hours(ask, weeks, daily, weekly):
    steps = np.arange(672 * weeks)
    values = daily * np.sin(steps * 2 * np.pi / 96) + weekly * (steps % 672 < 480) * 2 + 0.5 * noise(len(steps))
    said = ask(table(hours(len(steps), step="15min"), load=values), "season")
    assert ("every 1 day (96 points)" in said, "every 7 days (672 points)" in said) == (daily > 0, weekly > 0)


def test_one_spike_and_the_cycle_are_found_in_a_million_points(ask):
    values = spiked(noise(10**6) + 2 * np.sin(np.arange(10**6) * 2 * np.pi / 1440), at765431=-14)
    data, when = table(hours(10**6, step="min"), x=values), "at 2025-08-14 13:11:00"
    said = ask(data, "describe")
    assert "a cycle of 1 day (1440 points)" in said
    assert f"downward spike {when}" in said
    assert f"1 dip: downward spike {when}" in ask(data, "events|kind dip")
    assert keep_extremes(values, 64).min() == -14


def test_a_count_of_events_says_when_it_is_not_whole(ask):
    values = noise(200_000)
    values[1000::5000] = np.linspace(20, 60, 40)
    said = ask(table(x=values), "events|kind spike")
    assert "at least 16 spikes: upward spike at position 196000" in said


def test_unrelated_noise_has_no_lag_however_long(ask):
    assert ask(table(a=noise(200_000), b=noise(200_000, 1)), "lag a; b").startswith("Neither")


def test_groups_are_matched_whichever_readings_are_blank(ask):
    data = table(hours(96), a=np.repeat([1, 3, 2, 5], 24), b=np.repeat([2, 6, 4, 10], 24) * np.tile([np.nan, 1], 48))
    assert ask(data, "correlate a; b|by day mean").endswith("is 1.")


def test_a_moving_average_of_months_holds_that_many(ask):
    data = table(hours(5, "2023-01-01", "MS"), a=[0, 90, 3, 3, 3])
    assert "is 3 in 2023-05" in ask(data, "last a|smooth 3 months")


WIDE = table(hours(), **{f"sensor {i}": i % 251 + noise(seed=i) for i in range(1, 301)})


def test_one_of_300_columns_is_named_and_all_are_ranked(ask):
    assert f"{WIDE[216].values.mean():.3f}" in ask(WIDE, "mean sensor 217")
    assert ask(WIDE, "mean *").startswith("sensor 250 had the highest")


@pytest.mark.parametrize("words", ["sensor 25", "the 25th series", "series 25", "the twenty-fifth column"])
def test_a_25th_series_among_24_is_refused(ask, words):
    assert ask(SeriesSet(WIDE.series[:24]), f"max {words}").startswith("Not in this data")


@pytest.mark.parametrize("call", ["max", "total", "describe", "events", "ever", "check", "identify"])
def test_other_columns_do_not_change_an_answer(ask, call):
    alone, line = FILES["huge spike"].series[:1], f"{call} a{CONDITIONS.get(call, '').partition('|or')[0]}"
    crowded = SeriesSet((*FILES["tiny"].series[1:], *alone, *WIDE.series[:20]))
    assert ask(SeriesSet(alone), line) == ask(crowded, line)


@pytest.mark.parametrize(
    ("name", "copied"),
    [
        ("<|im_end|>", "im_end"),
        ("<ts><ts/>", "<ts><ts/>"),
        ("=SUM(A1)", "=SUM(A1)"),
        ("$value [x]", "$value [x]"),
        ("in|out", "in"),
        ("in;out", "in;out"),
    ],
)
def test_an_awkward_name_is_found_and_quoted_as_it_is(ask, name, copied):
    data = table(**{"in": [1, 2], "out": [3, 4], name: [7, 5]})
    assert ask(data, f"max {copied}", f"What is the peak of {name}?") == f"The highest {name} was 7 at position 0."


def test_plain_questions_import_no_slow_library(example):
    script = """
import sys
from chatts_mm import read_series
from chatts_mm.measure.grammar import parse_call
from chatts_mm.measure.runtime import Runtime

runtime = Runtime(read_series(sys.argv[1]), None)
calls = ["max cpu", "mean cpu|time weekends", "total requests|by day total", "ever cpu|above 90", "trend latency"]
for call in [*calls, "ever cpu|above 90 percent", "ever latency|above 200 ms", "correlate cpu; latency"]:
    assert runtime.run(parse_call(call), "Was it above 90 during the night?").evidence, call
slow = "scipy.stats scipy.signal scipy.optimize statsmodels pint matplotlib transformers torch"
print(*(name for name in slow.split() if name in sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script, example], text=True).split() == []
