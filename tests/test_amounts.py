import numpy as np
import pandas as pd
import pytest

from chatts_mm.errors import InputError
from chatts_mm.measure.amounts import parse_duration, parse_number, resolve_amount

VALUES = np.array([10.0, 20.0, np.nan, 60.0])


@pytest.mark.parametrize(
    ("words", "number"),
    {
        "1,200": 1200,
        "1.200,5": 1200.5,
        "0,75": 0.75,
        "2.5 million": 2.5e6,
        "half a million": 5e5,
        "5k": 5000,
        "$100": 100,
        "-$5": -5,
        "-3": -3,
        "minus 5": -5,
        "five below zero": -5,
        "zero": 0,
        "Three": 3,
        "two hundred and fifty": 250,
        "two and a half": 2.5,
        "half": 0.5,
        "a quarter": 0.25,
        "1E6": 1e6,
        "p99": 99,
        "95th": 95,
        "third": 3,
        "top-5": 5,
    }.items(),
)
def test_numbers_are_read_as_people_write_them(words, number):
    assert parse_number(words) == number


@pytest.mark.parametrize("words", ["", "lots", "5 to 10", "1.2.3", "1e999"])
def test_anything_but_one_number_is_refused(words):
    with pytest.raises(InputError, match="number"):
        parse_number(words)


@pytest.mark.parametrize(
    ("words", "unit", "level"),
    [
        ("8 GiB", "MiB", 8192),
        ("8G", "MiB", 8192),
        ("500ms", "s", 0.5),
        ("5m", "s", 300),
        ("5 min", "s", 300),
        ("5 m", "m", 5),
        ("5 m", "cm", 500),
        ("5 m", None, 5e6),
        ("2k", "W", 2000),
        ("1.5 kW", "W", 1500),
        ("1 GB", "MB/s", 1000),
        ("80%", "%", 80),
        ("80 percent", None, 80),
        ("freezing", "°F", 32),
        ("freezing", None, 0),
        ("25 degrees", "°C", 25),
        ("77°F", "°C", 25),
        ("77 degrees Fahrenheit", "°C", 25),
        ("300 visitors", None, 300),
        ("300 requests", "req/s", 300),
        ("5 GB", None, 5),
        ("$1,200", "USD", 1200),
        ("2 million", "thousands", 2000),
        ("average", None, 30),
        ("the median", "W", 20),
        ("p50", None, 20),
        ("twice the average", None, 60),
        ("50% of the peak", None, 30),
        ("10% below the mean", None, 27),
        ("2 standard deviations above the mean", None, 30 + 2 * 700**0.5),
    ],
)
def test_amounts_come_back_in_the_unit_of_the_series(words, unit, level):
    assert resolve_amount(words, unit, VALUES) == pytest.approx(level)


def test_a_percentage_is_a_fraction_on_a_series_of_fractions():
    assert resolve_amount("80%", None, np.array([0.1, np.nan, 0.9])) == 0.8


@pytest.mark.parametrize(
    ("words", "unit", "message"),
    [
        ("5 kg", "MiB", "Give the amount in MiB"),
        ("80%", "GiB", "Give the amount in GiB"),
        ("$5", "EUR", "Give the amount in EUR"),
        ("last year's average", None, "not understood as a level"),
    ],
)
def test_an_amount_that_does_not_fit_the_series_is_refused(words, unit, message):
    with pytest.raises(InputError, match=message):
        resolve_amount(words, unit, VALUES)


@pytest.mark.parametrize(
    ("words", "length"),
    {
        "5 minutes": "5min",
        "5m": "5min",
        "for at least 30 seconds": "30s",
        "a second": "1s",
        "half an hour": "30min",
        "an hour and a half": "90min",
        "1h30m": "90min",
        "two days": "2D",
        "3 consecutive days": "3D",
        "7-day": "7D",
        "a week": "7D",
        "a quarter": "91D",
    }.items(),
)
def test_durations_are_lengths_of_time(words, length):
    assert parse_duration(words) == pd.Timedelta(length)


@pytest.mark.parametrize(("words", "count"), {"6 datapoints": 6, "three readings in a row": 3, "4": 4}.items())
def test_counted_points_are_integers(words, count):
    assert parse_duration(words) == count


@pytest.mark.parametrize("words", ["", "a while", "-5 minutes", "2.5 points", "5 kg", "99999 years"])
def test_anything_else_is_not_a_duration(words):
    with pytest.raises(InputError, match="not understood as a duration"):
        parse_duration(words)
