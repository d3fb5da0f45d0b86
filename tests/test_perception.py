import numpy as np
import pytest

from chatts_mm.measure.changepoints import change_points

STEPS = np.arange(256)


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(size=length)


def test_a_cycle_a_trend_and_a_spike_are_measured(perceive):
    values = 100 + 0.1 * STEPS + 5 * np.sin(STEPS * 2 * np.pi / 24) + 0.5 * noise(256)
    values[140] += 40
    seen = perceive(values)
    assert (seen.trend.kind, seen.noise.kind) == ("increasing", "noisy")
    assert (seen.season.period, seen.season.amplitude) == (pytest.approx(24, rel=0.01), pytest.approx(10, rel=0.1))
    assert seen.noise.std == pytest.approx(0.5, rel=0.2)
    assert [(e.kind, e.start, e.amplitude) for e in seen.events] == [("upward spike", 140, pytest.approx(40, rel=0.1))]


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e15, 0), (1e-3, 1e9)])
def test_scale_and_offset_do_not_change_what_is_seen(perceive, scale, offset):
    values = (noise(256) + 30 * (STEPS >= 77)) * scale + offset
    assert [(event.kind, event.start) for event in perceive(values).events] == [("sudden increase", 77)]


@pytest.mark.parametrize("values", [[5.0], [1.0, 2.0], [3.0] * 50, [1.0, np.nan, np.nan, 1.0]])
def test_tiny_and_constant_series_have_no_cycle(perceive, values):
    assert perceive(np.array(values)).season.period == 0


def test_one_spike_in_a_long_series_is_the_largest_event(measurer):
    values = noise(100_000)
    values[76_543] = 25
    assert ": upward spike at position 76543" in measurer(start=None, x=values)("events")


def test_a_daily_cycle_is_not_taken_for_a_multiple_of_itself(measurer):
    hours = np.arange(24 * 6 * 14) / 6
    cloud = np.repeat(np.random.default_rng(1).uniform(0.4, 1, 14), 144)
    sun = np.maximum(0, np.sin(hours * 2 * np.pi / 24)) * cloud + 0.05 * noise(len(hours))
    assert "every 1 day (144 points)" in measurer(step="10min", sun=sun)("season")


def test_a_long_series_that_ends_in_zeros_has_no_cycle(perceive):
    showers = np.maximum(noise(2000) - 1.5, 0) * (np.arange(2000) < 1500)
    assert perceive(showers).season.period == 0


def test_a_clean_step_has_no_cycle(perceive):
    assert perceive(np.where(STEPS < 100, 10.0, 70.0)).season.period == 0


def test_change_points_are_shifts_and_bends_but_not_a_steady_slope():
    assert change_points(noise(256) + 5 * (STEPS >= 90)) == [90]
    assert change_points(noise(256) + 0.2 * STEPS) == []
    assert change_points(np.abs(STEPS - 128.0)) == [pytest.approx(128, abs=2)]
    assert change_points(noise(50_000) + 9 * (np.arange(50_000) >= 12_345)) == [12_345]
