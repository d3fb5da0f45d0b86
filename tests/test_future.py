"""Words for times to come are placed on exactly the right steps."""

import numpy as np
import pandas as pd
import pytest

from chatts_mm.errors import InputError
from chatts_mm.forecasting.future.when import Future, horizon_of, steps_of


def future(origin, freq, horizon, length=800):
    times = pd.date_range(origin, periods=length + 1, freq=freq)
    return Future(times[0], times[1:], horizon, observed=200)


DAILY = future("2025-02-26", "D", 28)  # A Wednesday: step 3 is Saturday 1 March.
HOURLY = future("2025-02-26 09:00", "h", 48)  # Step 15 is midnight.
BUSINESS = future("2025-02-28", "B", 20)  # A Friday.
WEEKLY = future("2025-02-23", "W", 12, 200)  # Stamped on Sundays.
MONTHLY = future("2025-02-01", "MS", 12, 100)
MONTH_ENDS = future("2025-02-28", "ME", 12, 100)
UNDATED = Future(None, None, 24, 200)


def runs(words, ahead, said=None):
    """The covered steps, written like "2-4 7 9-" with an open end for the last step."""
    cover = steps_of(words.split("|"), ahead, said).cover
    assert len(cover) == ahead.length
    edges = np.flatnonzero(np.diff(np.r_[0, cover > 0, 0])).reshape(-1, 2)
    return " ".join(f"{a + 1}" + ("-" if b == len(cover) else f"-{b}" * (b > a + 1)) for a, b in edges.tolist()[:4])


def table(text):
    return [tuple(cell.strip() for cell in line.split("=>")) for line in text.strip().splitlines()]


@pytest.mark.parametrize(
    ("words", "steps"),
    table("""
    on Wednesday => 7
    from Friday to Sunday => 2-4
    next Friday => 2
    Friday next week => 9
    the Friday after next => 9
    a week on Friday => 9
    Mon-Wed next week => 5-7
    Monday and Thursday => 5 8
    this weekend => 3-4
    next week => 5-11
    the next week => 1-7
    next month => 3-33
    the day after tomorrow => 2
    March 3rd => 5
    3-7 March => 5-9
    3/4 => 6
    2025-03-04 00:00:00 to 2025-03-06 00:00:00 => 6-8
    the period 2025-03-04 to 2025-03-06 => 6-8
    on the 14th => 16
    on 25 and 26 December => 302-303
    3-5 and 10-12 March => 5-7 12-14
    20 February => 359
    November through March => 248-398
    Q2 => 34-124
    the first week of March => 3-9
    mid-March => 13-22
    the rest of the month => 1-2
    week of 5 March => 5-11
    the weeks of 3 and 17 March => 5-11 19-25
    the weeks of 17 March and 24 March => 19-32
    the weeks of 24 and 31 July => 145-158
    the weeks beginning 22 and 29 September => 208-221
    each of the weeks of 3, 10 and 24 March => 5-18 26-32
    the two weeks commencing March 3rd and 17th => 5-11 19-25
    the weeks ending 9 and 23 March => 5-11 19-25
    the weeks of 3 March to 17 March => 5-25
    the week of 3 to 9 March => 5-11
    w/c 3 March and w/c 17 March => 5-11 19-25
    w/b 3 and 17 March => 5-11 19-25
    next week and the week after => 5-18
    tomorrow and the day after => 1-2
    Saturday and the Monday after => 3 5
    Monday and the Monday after => 5 12
    from Saturday to the Monday after => 3-5
    the rest of this week, through Friday => 1-2
    Good Friday through Easter Monday (18-21 April) => 51-54
    from 3 to 14 March except Wednesday => 5-6 8-13 15-16
    for four days => 1-4
    for four days starting next Monday => 5-8
    from the 3rd for ten days => 5-14
    for 3 business days => 1-2 5
    in three days => 3
    three days from now => 3
    after 5 days => 6-
    after Friday => 3-
    until Friday => 1-2
    before Monday => 1-4
    by the end of March => 1-33
    until the port reopens on the 3rd => 1-4
    days 3-6 => 3-6
    the third and fourth week => 15-28
    the last 3 days of the forecast => 26-28
    the second half => 15-28
    rows 210 to 215 => 11-16
    every Saturday => 3 10 17 24
    every other Friday => 2 16 30 44
    weekdays until 7 March => 1-2 5-9
    the next two weekends => 3-4 10-11
    the last Friday of every month => 2 30 58 93
    next week except Wednesday => 5-6 8-11
    Easter weekend => 51-54
    from Black Friday to Cyber Monday => 275-278
    the week before Christmas => 295-301
    2024-12-24 to 2024-12-27 =>
    until 2025-02-01 =>
    in 2040 =>
    """),
)
def test_days_are_placed(words, steps):
    assert runs(words, DAILY) == steps


@pytest.mark.parametrize(
    ("words", "steps"),
    table("""
    From 3 March|two weeks => 5-18
    Friday|until Sunday => 2-4
    on Monday|reopens Thursday => 5-7
    on Monday|back on Thursday => 5-7
    from Monday|on Thursday => 5-7
    from the 8th|for 90 days => 10-99
    in two days|for a week => 2-8
    every Saturday|until 10 March => 3 10
    Friday|next week => 9
    on 3 March|from then on => 5-
    Saturday 8 March|the Monday after => 10-12
    Tuesday|on 4 and 11 March => 6 13
    Good Friday through Easter Monday|18-21 April => 51-54
    After five steps|the next three => 6-8
    on 3 March|that day and the two days after => 5-7
    next week|every day => 5-11
    Monday|every week => 5 12 19 26
    """),
)
def test_phrases_combine_in_any_order(words, steps):
    assert runs(words, DAILY) == runs("|".join(reversed(words.split("|"))), DAILY) == steps


@pytest.mark.parametrize(
    ("words", "steps"),
    table("""
    2pm to 6pm => 5-8
    2pm through 6pm => 5-9
    between 2pm and 6pm tomorrow => 29-32
    from 14:00|until 16:00|tomorrow => 29-30
    2025-02-27 02:00:00 to 2025-02-27 05:00:00 => 17-20
    from 2025-02-27T02:00Z for 4 hours => 17-20
    from 10pm to 6am tomorrow => 13-20
    at 22:00|at 03:00 => 13-17
    tomorrow => 15-38
    tomorrow morning => 21-26
    tomorrow evening from 6 to 9 => 33-35
    until midnight on Thursday => 1-38
    each day from 2 to 4pm => 5-6 29-30 53-54 77-78
    Friday and Saturday night => 61-68 85-92
    in 3 hours => 3
    at 14:30|for fifteen minutes => 5
    for 6h => 1-6
    hours 3-6 => 3-6
    at 10 tonight => 13
    11 this morning => 2
    from 6 to 9 tomorrow evening => 33-35
    from 10pm to 6 tomorrow morning => 13-20
    the 10:00 and 11:00 hours => 1-2
    the 13:00 and 14:00 readings => 4-5
    the readings stamped 10:00 to 14:00 inclusive => 1-5
    at 9am tomorrow|at 4pm => 24-30
    0800 thu|1600 thu => 23-30
    """),
)
def test_hours_are_placed(words, steps):
    assert runs(words, HOURLY) == steps


@pytest.mark.parametrize(
    ("words", "steps"),
    table("""
    in steps 5 to 9 => 5-9
    for 3 days => 1-3
    the last 3 points => 22-24
    after period 10 => 11-
    in two days|for 3 days => 2-4
    t=205 => 6
    steps 205-210 => 5-10
    the next 15 laps => 1-15
    the final four periods of the ten => 7-10
    the last 3 of the 12 steps => 10-12
    the next three after step 5 => 6-8
    h=1 to h=3 => 1-3
    """),
)
def test_without_a_calendar_any_unit_is_a_step(words, steps):
    assert runs(words, UNDATED) == steps


@pytest.mark.parametrize("ahead", [MONTHLY, MONTH_ENDS])
def test_a_month_is_covered_in_part_wherever_it_is_stamped(ahead):
    assert steps_of(["for four days"], ahead).cover[:2] == pytest.approx([4 / 31, 0])
    assert runs("next quarter", ahead) == "2-4"
    assert runs("in 3 months", ahead) == "3"
    stamps = f"{ahead.times[1]:%Y-%m-%d} to {ahead.times[3]:%Y-%m-%d}"
    assert steps_of([stamps], ahead).cover[:5].tolist() == [0, 1, 1, 1, 0]


def test_a_weekly_stamp_stands_for_monday_to_sunday():
    assert steps_of(["28 February to 4 March"], WEEKLY).cover[:3] == pytest.approx([3 / 7, 2 / 7, 0])


def test_business_days_skip_the_weekend():
    assert [runs(words, BUSINESS) for words in ("for 3 days", "for two weeks", "on Saturday")] == ["1-3", "1-10", ""]


def test_open_ends_last_and_earlier_starts_have_begun():
    cases = ([], ["from now on"], ["from 2025-02-01"], ["until Friday"], ["2025-02-20", "two weeks"])
    flags = [(placed.lasting, placed.begun) for placed in (steps_of(phrases, DAILY) for phrases in cases)]
    assert flags == [(True, False), (True, False), (True, True), (False, False), (False, True)]


@pytest.mark.parametrize(
    "stays",
    [
        *("permanently", "from here on", "from now on", "ongoing", "stays on", "every week", "every day"),
        *("thereafter", "ever after", "and stay that way", "from that week on", "never to return"),
    ],
)
def test_a_start_that_stays_lasts(stays):
    for start, ahead, steps in (("tonight", HOURLY, "9-"), ("tomorrow", HOURLY, "15-"), ("on 3 March", DAILY, "5-")):
        assert runs(f"{start}|{stays}", ahead) == steps
        assert steps_of([stays, start], ahead).lasting


def test_a_bare_hour_or_a_week_can_start_what_lasts():
    assert runs("from 5 tomorrow morning", HOURLY) == "20-"
    assert runs("from 5 tomorrow morning until further notice", HOURLY) == "20-"
    assert runs("in the week of 3 March|every week", WEEKLY) == "2-"


def test_listed_weeks_and_hours_are_whole():
    assert steps_of(["the weeks of 3 March and 10 March"], WEEKLY).cover[:4].tolist() == [0, 1, 1, 0]
    assert runs("the 10:00 and 11:00 hours", future("2025-02-26 09:00", "15min", 48)) == "4-11"


@pytest.mark.parametrize("ahead", [DAILY, HOURLY, BUSINESS, WEEKLY, MONTHLY])
def test_a_document_of_the_last_day_tells_of_what_the_history_cannot_show(ahead):
    said = ahead.origin.normalize()
    for words in ("from now on", "from today", "from tomorrow"):
        assert runs(words, ahead, said) == ("15-" if ahead is HOURLY and "tomorrow" in words else "1-")
        assert not steps_of([words], ahead, said).begun
    assert steps_of(["from yesterday"], ahead, said).begun
    assert steps_of(["from today"], ahead, said - pd.Timedelta(days=1)).begun


def test_relative_words_count_from_the_date_of_their_document():
    said = pd.Timestamp("2025-02-20")
    assert runs("next Friday", DAILY, said) == runs("tomorrow", DAILY, said) == ""
    assert runs("next week", DAILY, said) == "1-4"
    assert runs("from 24 February|for ten days", DAILY, said) == "1-7"
    assert steps_of(["effective immediately"], DAILY, said).begun
    assert runs("tomorrow", DAILY, pd.Timestamp("2025-03-03")) == "6"


def test_assumptions_are_noted():
    assert "is a Monday" in steps_of(["Friday 3 March"], DAILY).notes[0]
    assert steps_of(["during Tuesday's rollout"], DAILY).notes == ('"rollout" was not read as part of the time.',)


@pytest.mark.parametrize(
    ("words", "ahead", "message"),
    [
        ("during exam week", DAILY, 'not understood.*Try a form like "next Friday"'),
        ("Chinese New Year", DAILY, "not understood"),
        ("the Monday after", DAILY, "does not say what the day comes after"),
        ("30 February", DAILY, "no such date"),
        ("steps 9 to 5", DAILY, "ends before it starts"),
        ("99999999999 days", DAILY, "outside the calendar"),
        ("on Friday", UNDATED, "needs a calendar.*steps 5 to 9"),
        ("at 2pm", UNDATED, "needs a calendar"),
    ],
)
def test_words_that_cannot_be_placed_are_named(words, ahead, message):
    with pytest.raises(InputError, match=f'"{words}".*{message}'):
        steps_of([words], ahead)


@pytest.mark.parametrize(
    ("words", "ahead", "steps"),
    [
        ("the next two weeks", DAILY, (1, 14)),
        ("the next two weeks", BUSINESS, (1, 10)),
        ("ten trading days", BUSINESS, (1, 10)),
        ("a month", BUSINESS, (1, 21)),
        ("tomorrow", BUSINESS, (1, 1)),
        ("tomorrow", HOURLY, (15, 38)),
        ("next month", DAILY, (3, 33)),
        ("through December", MONTH_ENDS, (1, 10)),
        ("30 steps", UNDATED, (1, 30)),
        ("+6h", HOURLY, (1, 6)),
        ("day-ahead", HOURLY, (1, 24)),
        ("13 wks", WEEKLY, (1, 13)),
        ("a year", WEEKLY, (1, 52)),
        ("a year from now", DAILY, (365, 365)),
        ("3 day", DAILY, (1, 3)),
        ("6 hours", DAILY, (1, 1)),
        ("10 years", DAILY, (1, 3652)),
        ("going forward", DAILY, (1, 28)),
    ],
)
def test_a_request_asks_about_a_first_and_a_last_step(words, ahead, steps):
    assert horizon_of(words, ahead) == steps


def test_hours_are_counted_across_a_change_of_the_clocks():
    times = pd.date_range("2025-03-29 20:00", periods=100, freq="h", tz="Europe/London").tz_localize(None)
    assert horizon_of("the next 24 hours", Future(times[0], times[1:], 24, 200)) == (1, 24)


@pytest.mark.parametrize(
    ("words", "ahead", "message"),
    [
        ("yesterday", DAILY, "not after the last observed point, 2025-02-26"),
        ("100 years", DAILY, "8,192"),
        ("9000 steps", UNDATED, "8,192"),
        ("", DAILY, "not understood"),
    ],
)
def test_a_request_that_is_past_or_too_far_is_refused(words, ahead, message):
    with pytest.raises(InputError, match=message):
        horizon_of(words, ahead)
