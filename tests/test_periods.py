import random

import numpy as np
import pandas as pd
import pytest

from chatts_mm.data_gen.period_phrases import period_phrase
from chatts_mm.errors import InputError
from chatts_mm.measure.periods.resolve import Reference, resolve_period
from chatts_mm.series import Series


def timed(start, count, step, zone=None):
    return Series("x", np.zeros(count), pd.date_range(start, periods=count, freq=step, tz=zone))


def table(text):
    return [tuple(cell.strip() for cell in line.split("|")) for line in text.strip().splitlines()]


HOURLY = timed("2019-01-01", 24 * 532 + 15, "h")  # Ends on Tuesday 2020-06-16 at 14:00.
ONE_DAY = timed("2024-03-05 13:00", 120, "min")
ROWS = Series("r", np.zeros(100))

STRETCHES = """
in Febuary 2020 | 2020-02 | 696
MARCH | 2020-03 | 744
Mar '19 | 2019-03 | 744
06/2019 | 2019-06 | 720
in March 2019 was | 2019-03 | 744
the 2010s | 2010 to 2019 | 8760
the third quarter of 2019 | 2019-Q3 | 2208
2019 Q1 to Q3 | 2019-01 to 2019-09 | 6552
second half of 2019 | 2019-07 to 2019-12 | 4416
winter 2019/20 | 2019-12 to 2020-02 | 2184
2020-W10 | 2020-W10 (2020-03-02 to 2020-03-08) | 168
the week of March 4 | 2020-03-02 to 2020-03-08 | 168
15-Jun-2019 | 2019-06-15 | 24
15.06.2019 | 2019-06-15 | 24
June fifteenth, 2019 | 2019-06-15 | 24
Saturday June 15 | 2019-06-15 | 24
christmas | 2019-12-25 | 24
first Monday of March | 2020-03-02 | 24
between 10 am and 4 pm on june 15 | 2020-06-15 10:00 to 2020-06-15 16:00 | 6
10pm to 2am on june 3 | 2020-06-03 22:00 to 2020-06-04 02:00 | 4
2019-03-01 10:00-12:00 | 2019-03-01 10:00 to 2019-03-01 12:00 | 2
from 3 March 9am to 5 March 6pm | 2020-03-03 09:00 to 2020-03-05 18:00 | 58
from july to december 2019 | 2019-07 to 2019-12 | 4416
nov to feb 2020 | 2019-11 to 2020-02 | 2904
3-9 May | 2020-05-03 to 2020-05-09 | 168
1 Jan-5 Feb 2019 | 2019-01-01 to 2019-02-05 | 864
03/04/2019 to 15/04/2019 | 2019-04-03 to 2019-04-15 | 312
2019-03-01/2019-03-05 | 2019-03-01 to 2019-03-05 | 120
2000-2019 | 2000 to 2019 | 8760
since June 2020 | since 2020-06 | 375
after May 2020 | after 2020-05 | 375
after 2020-06-16 12:00 | after 2020-06-16 12:00 | 2
before February 2019 | before 2019-02 | 744
through January 2019 | through 2019-01 | 744
around June 3 | 2020-06-02 to 2020-06-04 | 72
mid-2019 | 2019-05 to 2019-08 | 2952
the end of 2019 | 2019-12 | 744
the last 2 calendar months | 2020-04 to 2020-05 | 1464
late March | 2020-03-21 to 2020-03-31 | 264
the last 24 hours | 2020-06-15 15:00 to 2020-06-16 14:00 | 24
first two weeks | 2019-01-01 00:00 to 2019-01-14 23:00 | 336
the last 3 months of 2019 | 2019-Q4 | 2208
the last 10 points | 2020-06-16 05:00 to 2020-06-16 14:00 | 10
yesterday | 2020-06-15 | 24
last night | 2020-06-15 22:00 to 2020-06-16 06:00 | 8
last Friday | 2020-06-12 | 24
year to date | 2020-01-01 00:00 to 2020-06-16 14:00 | 4023
last month | 2020-05 | 744
the last month | 2020-06 | 375
last month in the file | 2020-06 | 375
the past month | 2020-05-16 15:00 to 2020-06-16 14:00 | 744
the whole file | 2019-01-01 00:00 to 2020-06-16 14:00 | 12783
in 1990 | 1990 | 0
after 2030 | after 2030 | 0
"""


@pytest.mark.parametrize(("words", "label", "count"), table(STRETCHES))
def test_a_stretch_holds_the_points_between_its_bounds(words, label, count):
    period = resolve_period(words, HOURLY)
    assert (period.label, period.mask.sum(), period.instant) == (label, int(count), False)
    assert np.array_equal(period.mask, (HOURLY.wall >= period.start) & (HOURLY.wall < period.end))


@pytest.mark.parametrize(
    ("words", "label", "rule"),
    [
        ("on weekends", "weekends", "weekday >= 5"),
        ("Mondays", "Mondays", "weekday == 0"),
        ("weekends in July 2019", "weekends in 2019-07", "weekday >= 5 and month == 7"),
        ("9-5", "09:00 to 17:00 each day", "9 <= hour < 17"),
        ("from 10pm to 2am", "22:00 to 02:00 each day", "hour >= 22 or hour < 2"),
        ("after midnight", "00:00 to 06:00 each day", "0 < hour < 6"),
        ("at noon", "12:00 each day", "hour == 12"),
        ("Mon-Fri 2-4pm", "14:00 to 16:00 on weekdays", "weekday < 5 and 14 <= hour < 16"),
        ("business hours", "09:00 to 17:00 on weekdays", "weekday < 5 and 9 <= hour < 17"),
        ("Friday nights", "22:00 to 06:00 on Fridays", "weekday == 4 and hour >= 22 or weekday == 5 and hour < 6"),
        (
            "weekday mornings in March",
            "06:00 to 12:00 on weekdays in 2020-03",
            "weekday < 5 and 6 <= hour < 12 and month == 3 and year == 2020",
        ),
        ("every March", "every March", "month == 3"),
        ("March and April 2019", "2019-03 and 2019-04", "3 <= month <= 4 and year == 2019"),
        ("July 3 and 5", "2019-07-03 and 2019-07-05", "month == 7 and day in (3, 5)"),
        ("2019 excluding March", "2019 except every March", "year == 2019 and month != 3"),
    ],
)
def test_a_broken_period_has_a_mask_but_no_bounds(words, label, rule):
    fields = pd.DataFrame({name: getattr(HOURLY.wall, name) for name in ("year", "month", "day", "hour")})
    fields["weekday"] = HOURLY.wall.day_of_week
    period = resolve_period(words, HOURLY)
    assert (period.label, period.start, period.end) == (label, None, None)
    assert np.array_equal(period.mask, fields.eval(rule))


@pytest.mark.parametrize("words", ["at 14:32", "2:32 p.m.", "on 2024-03-05T14:32", "at 14:32:10"])
def test_an_instant_picks_one_point(words):
    period = resolve_period(words, ONE_DAY)
    assert period.instant
    assert list(ONE_DAY.wall[period.mask]) == [pd.Timestamp("2024-03-05 14:32")]


def test_an_instant_outside_the_data_picks_nothing():
    assert not resolve_period("at 18:00", ONE_DAY).mask.any()


@pytest.mark.parametrize(
    ("words", "note"),
    [
        ("in March", "No year was given, so the latest in the data is used: 2020-03."),
        ("in June 2020", "The data covers only part of the period: 2020-06-01 00:00 to 2020-06-16 14:00."),
        ("summer 2019", "Summer is taken as Jun to Aug, as in the northern hemisphere."),
        ("03/07/2020", "03/07/2020 was read month first, which the data covers."),
        ("07/03/2020", "07/03/2020 was read day first, which the data covers."),
        ("2020-03-01 12:10", "No point is at 2020-03-01 12:10; the one at 2020-03-01 12:00 is used."),
        ("cpu in July", 'The word "cpu" was not read as part of the period.'),
    ],
)
def test_assumptions_are_noted(words, note):
    assert resolve_period(words, HOURLY).notes == (note,)


def test_last_month_is_the_final_one_when_the_data_completes_it():
    assert resolve_period("last month", timed("2020-01-01", 91, "D")).label == "2020-03"
    assert resolve_period("last month", timed("2020-01-01", 90, "D")).label == "2020-02"


@pytest.mark.parametrize("step", ["MS", "ME", "BME"])
def test_the_last_three_months_of_monthly_data_are_three_points(step):
    assert resolve_period("last 3 months", timed("2018-01-01", 18, step)).mask.sum() == 3


def test_days_follow_the_wall_clock_and_hours_elapse_when_the_clocks_change():
    series = timed("2021-03-26", 60, "h", "Europe/Berlin")
    assert resolve_period("March 28", timed("2021-03-26", 99, "h", "Europe/Berlin")).mask.sum() == 23
    assert resolve_period("the last 24 hours", series).mask.sum() == 24


def test_after_a_clock_time_runs_past_midnight_in_data_shorter_than_a_day():
    series = timed("2024-03-05 22:00", 8, "h")
    assert resolve_period("after 11 pm", series).mask.sum() == 6
    assert resolve_period("after 2 am", series).mask.sum() == 3


def test_daily_data_has_no_nights():
    period = resolve_period("at night", timed("2020-01-01", 30, "D"))
    assert not period.mask.any()
    assert period.notes == ("The data has dates but no times of day.",)


FOLLOW_UPS = """
then | 2020-03-10 14:00
that day | 2020-03-10
that month | 2020-03
that morning | 2020-03-10 06:00 to 2020-03-10 12:00
the day before | 2020-03-09
the week after | 2020-03-11 to 2020-03-17
the month before | 2020-02
the previous year | 2019
the same month a year earlier | 2019-03
two hours later | 2020-03-10 16:00
since then | since 2020-03-10 14:00
"""


@pytest.mark.parametrize(("words", "label"), table(FOLLOW_UPS))
def test_follow_ups_start_from_the_previous_answer(words, label):
    reference = Reference(pd.Timestamp("2020-03-10 14:00"), resolve_period("March 2020", HOURLY))
    assert resolve_period(words, HOURLY, reference).label == label


def test_a_month_takes_its_year_from_the_previous_period():
    period = resolve_period("in April", HOURLY, Reference(period=resolve_period("March 2019", HOURLY)))
    assert period.notes == ("The year was assumed from the previous question: 2019-04.",)


def test_a_recurring_period_carries_over_to_another_series():
    reference = Reference(period=resolve_period("weekends", HOURLY))
    assert resolve_period("the same period", timed("2020-01-01", 14, "D"), reference).mask.sum() == 4


POSITIONS = """
rows 20 to 80 | 20 | 80
between 20 and 80 | 20 | 80
at index 5 | 5 | 5
the 5th point | 4 | 4
the last ten samples | 90 | 99
first half | 0 | 49
last quarter | 75 | 99
after row 50 | 51 | 99
rows 90 to 120 | 90 | 99
then | 40 | 40
the 5 points before | 35 | 39
overall | 0 | 99
"""


@pytest.mark.parametrize(("words", "first", "last"), table(POSITIONS))
def test_rows_are_zero_based_and_inclusive(words, first, last):
    period = resolve_period(words, ROWS, Reference(40))
    assert list(np.flatnonzero(period.mask)) == list(range(int(first), int(last) + 1))


@pytest.mark.parametrize(
    ("words", "series", "message"),
    [
        ("", HOURLY, "not understood as a period"),
        ("banana", HOURLY, "not understood as a period"),
        ("easter 2020", HOURLY, "not understood as a period"),
        ("fiscal 2019", HOURLY, "not understood as a period"),
        ("March 2019 vs March 2020", HOURLY, "not understood as a period"),
        ("Jule 2019", HOURLY, "could be June or July"),
        ("February 30", HOURLY, "no such date"),
        ("at 25:00", HOURLY, "not a time of day"),
        ("03/04/2020", HOURLY, "the data covers both"),
        ("from 2020 to 2019", HOURLY, "before it starts"),
        ("last 99999 years", HOURLY, "outside the calendar"),
        ("that day", HOURLY, "No earlier answer"),
        ("in March", ROWS, "has no times"),
        ("in 2020", ROWS, "has no times"),
        ("the last 7 days", ROWS, "has no times"),
    ],
)
def test_unusable_words_are_refused(words, series, message):
    with pytest.raises(InputError, match=message):
        resolve_period(words, series)


@pytest.mark.parametrize(
    "series",
    [
        HOURLY,
        ONE_DAY,
        ROWS,
        Series("r", np.zeros(3)),
        timed("2024-03-05 23:32:11", 300, "10s"),
        timed("2023-12-28", 900, "15min"),
        timed("2021-03-20", 900, "h", "Europe/Berlin"),
        timed("2018-02-07", 700, "B"),
        timed("2001-01-01", 200, "W"),
        timed("1949-01-01", 144, "MS"),
        timed("1850-01-01", 170, "YS"),
    ],
)
def test_every_generated_phrase_is_understood_and_finds_points(series):
    rng = random.Random(0)
    for turn in range(200):
        instant = turn % 6 == 0
        words = period_phrase(rng, series, bare=turn % 5 == 0, instant=instant)
        period = resolve_period(words, series)
        assert period.mask.sum() == 1 if instant else period.mask.any(), words
        assert not any("was not read" in note for note in period.notes), words
