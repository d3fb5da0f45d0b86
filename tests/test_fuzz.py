"""Random calls and periods. Set FUZZ to multiply the number of examples, and to draw new ones each time."""

import os
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatts_mm import InputError, Series, SeriesSet
from chatts_mm.attributes import Attributes, Event, Noise, Season, Trend
from chatts_mm.measure.grammar import CHOICES, KEYS, Call, parse_call
from chatts_mm.measure.periods.resolve import Reference, resolve_period
from chatts_mm.measure.runtime import Runtime
from chatts_mm.measure.vocabulary import CLAUSES

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def fuzzed(examples):
    times = int(os.environ.get("FUZZ", "1"))
    return settings(max_examples=examples * times, derandomize=times == 1, deadline=None, database=None)


def words(text):
    return st.sampled_from(text.split(", "))


NUMBERS = words("0, 1, 2, 3, 7, 31, 0.5, -1, 100, 2024, 9999, 1e9, 1e-9, 99999999999999999999, two, a, half, 2nd")
UNITS = words("points, seconds, minutes, hours, days, weekdays, weeks, months, years, centuries, %, ms, k, sigma")
PERIOD_WORDS = words(
    "the, last, first, next, this, that, same, every, from, to, between, and, except, before, after, since, until, "
    "around, ago, of, in, on, at, end, start, middle, early, half, quarter, week, weekend, morning, night, noon, "
    "midnight, then, now, today, yesterday, March, oct, Monday, winter, Q4, christmas, pm, am, 02:30, 24:00, 27th, "
    "2024-10-27, 2024-02-30, 10/11/24, 0001-01-01, 9999-12-31, 1990s, row, so far, earlier, -"
)
PERIODS = st.lists(PERIOD_WORDS | NUMBERS | UNITS, min_size=1, max_size=5).map(" ".join) | st.tuples(
    words("the last, the first, the next, every, after, the previous"), NUMBERS, UNITS
).map(" ".join)
AMOUNTS = NUMBERS | st.tuples(NUMBERS, UNITS).map(" ".join) | words("the mean, twice the max, p99, freezing, b, x")
NAMES = words("a, a, b, b, *, c, series 2")
VALUES = {"time": PERIODS, **dict.fromkeys(("except", "where", "like", "peak", "trough"), NAMES)}
MEASURING = [op for op in KEYS if op not in (*CLAUSES, "detect", "origin", "choose", "identify")]


@st.composite
def calls(draw):
    op = draw(st.sampled_from(MEASURING))
    keys = draw(st.lists(st.sampled_from(KEYS[op]), unique=True, max_size=3)) if KEYS[op] else []
    values = {key: st.sampled_from(CHOICES[key]) if key in CHOICES else VALUES.get(key, AMOUNTS) for key in keys}
    arguments = {key: tuple(draw(st.lists(values[key], min_size=1, max_size=1 + (key == "time")))) for key in keys}
    return Call(op, tuple(draw(st.lists(NAMES, max_size=2))), arguments)


@st.composite
def axes(draw):
    """Even, uneven or repeated times, in any resolution, which may cross a change of the clocks."""
    step = draw(st.sampled_from([1, 900, 3600, 86400, 31 * 86400]))
    steps = draw(st.sampled_from([[1], [1], [0, 1], [1, 1, 9, 2]]))
    seconds = np.resize(steps, draw(st.sampled_from([1, 2, 3, 30, 72]))).cumsum() * step
    times = pd.DatetimeIndex(np.datetime64("2024-10-26", "s") + seconds).as_unit(draw(words("s, us, ns")))
    return times.tz_localize("UTC").tz_convert("Europe/Berlin") if draw(st.booleans()) else times


@st.composite
def files(draw):
    times, random = draw(axes()), np.random.default_rng(draw(st.integers(0, 9)))
    noise = random.normal(size=len(times))
    kinds = [noise, 0 * noise, noise.round(), np.abs(noise).cumsum(), np.where(noise > 0, noise, np.nan), 1e9 + noise]
    times, unit = draw(st.sampled_from([times, times, None])), draw(st.sampled_from([None, "%", "ms"]))
    return SeriesSet(tuple(Series(name, draw(st.sampled_from(kinds)), times, unit) for name in "ab"))


def perceive(values):
    """In place of the encoder: an event at each end."""
    events = [Event("upward spike", 0, 1, 1.0), Event("sudden decrease", len(values) - 1, len(values), 2.0)]
    return Attributes(Trend("mixed", 0, 0), Season("sine", 4.0, 1.0), Noise("noisy", 1.0), events)


@fuzzed(100)
@given(calls())
def test_a_call_is_read_back_as_it_was_written(call):
    assert parse_call(str(call)) == call


@fuzzed(150)
@given(
    st.lists(
        words("max, check, time, by, day total, trend, |, |, ;, *, \n, 5,  ") | st.text("ab |;\t\u2028", max_size=3)
    ).map(" ".join)
)
def test_any_text_gives_a_call_that_survives_writing_or_an_input_error(text):
    try:
        call = parse_call(text)
    except InputError:
        return
    assert parse_call(str(call)) == call


@fuzzed(150)
@given(files(), st.lists(calls(), min_size=1, max_size=3))
def test_any_calls_give_finite_results_that_lie_within_the_data(data, conversation):
    runtime, before = Runtime(data, perceive), [series.values.copy() for series in data]
    for call in conversation:
        result = runtime.run(call)
        said = str([result.fields, result.rows, result.notes, [fact.value for fact in result.evidence]])
        assert not re.search(r"\b(nan|inf|NaT)\b", said)
        assert all(0 <= row < len(data[0]) for fact in result.evidence for mark in fact.marks for row in mark)
        positions = [int(position) for position in re.findall(r"position (\d+)", said)]
        assert all(position < len(data[0]) and data[0].times is None for position in positions)
    assert all(np.array_equal(old, new.values, equal_nan=True) for old, new in zip(before, data, strict=True))


@fuzzed(250)
@given(axes() | st.none(), PERIODS, st.sampled_from([None, 0]))
def test_any_words_give_points_within_their_span_or_an_input_error(times, text, moment):
    series = Series("x", np.zeros(30 if times is None else len(times)), times)
    try:
        period = resolve_period(text, series, Reference(moment))
    except InputError:
        return
    assert period.mask.shape == (len(series),)
    assert period.label
    if period.start is not None and not period.instant:
        assert period.start <= period.end
        slack = pd.Timedelta(hours=int(times.tz is not None))  # the hour that comes twice
        inside = series.wall[period.mask].as_unit("us")
        assert ((inside + slack >= period.start) & (inside - slack < period.end)).all()


@fuzzed(60)
@given(axes(), st.data())
def test_periods_select_what_pandas_selects(times, data):
    series = Series("x", np.zeros(len(times)), times)
    wall, count = series.wall, data.draw(st.integers(1, 40))
    first, last = sorted(wall[data.draw(st.integers(0, len(wall) - 1))].normalize() for _ in range(2))
    form, days = data.draw(words("%Y-%m-%d, %d %B %Y, %b %d %Y")), wall.normalize()
    expected = {
        f"on {first:{form}}": days == first,
        f"from {first:{form}} to {last:{form}}": (days >= first) & (days <= last),
        f"since {last:{form}}": days >= last,
        f"before {last:{form}}": days < last,
        f"in {first:%B %Y}": wall.to_period("M") == first.to_period("M"),
        f"Q{last.quarter} {last.year}": wall.to_period("Q") == last.to_period("Q"),
        f"every {first:%A}": wall.day_of_week == first.day_of_week,
        f"weekends in {last.year}": (wall.day_of_week > 4) & (wall.year == last.year),
        f"the last {count} hours": times > times[-1] - pd.Timedelta(hours=count),
        f"the last {count} points": np.arange(len(wall)) >= len(wall) - count,
    }
    for text, mask in expected.items():
        assert resolve_period(text, series).mask.tolist() == mask.tolist(), text


@fuzzed(40)
@given(axes(), words("day, week, month, quarter, year, weekday, season"), words("total, mean, min"))
def test_groups_agree_with_pandas(times, unit, how):
    series = Series("a", np.random.default_rng(0).normal(size=len(times)), times)
    cyclic = {"weekday": series.wall.day_of_week, "season": series.wall.month}
    keys = cyclic[unit] if unit in cyclic else series.wall.to_period(unit[0].upper())
    expected = pd.Series(series.values).groupby(keys).agg(how.replace("total", "sum")).max()
    result = Runtime(SeriesSet((series,)), None).run(parse_call(f"max a|by {unit} {how}"))
    assert result.evidence[0].value == pytest.approx(expected)
