"""Hard input, given to `detect` as users give it."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import maximum_filter1d, median_filter

from chatts_mm import InputError, detect
from chatts_mm.detection.medians import middle, running_max, running_median, slow_median

pytestmark = pytest.mark.filterwarnings("error")


def noise(length=1000, seed=0):
    return np.random.default_rng(seed).standard_normal(length)


def spiked(values, spikes):
    values = np.array(values, float)
    values[list(spikes)] += list(spikes.values())
    return values


def spans(data):
    return [(interval.kind, interval.start, interval.end) for interval in detect(data).intervals]


def timed(values, step="15min"):
    return pd.Series(values, pd.date_range("2024-01-01", periods=len(values), freq=step), name="x")


def test_the_last_of_72_points_is_not_past_the_end():
    assert spans({"x": spiked(noise(72), {71: 12})}) == [("spike", 71, 71)]


@pytest.mark.parametrize(("values", "cause"), [([1], "not 1"), ([1, 9], "not 2"), ([np.nan] * 50, "no valid value")])
def test_too_little_to_judge_is_refused(values, cause):
    with pytest.raises(InputError, match=cause):
        detect({"x": values})


def test_infinities_are_missing_and_an_integer_index_is_no_series():
    values = spiked(noise(), {3: np.inf, 500: -np.inf, 700: 12})
    assert spans(pd.Series(values, np.arange(5000, 15_000, 10), name="x")) == [("spike", 700, 700)]


@pytest.mark.parametrize(("level", "size"), [(1e-9, 1e-11), (1e15, 1e12), (1e15, 1), (1e9, 1e-6)])
def test_the_magnitude_does_not_matter(level, size):
    values = level + size * spiked(noise(), {400: 15})
    ((movement,),) = (interval.movements for interval in detect({"x": values}).intervals)
    assert (movement.kind, movement.peak, movement.value) == ("spike", 400, values[400])
    assert abs(movement.expected - level) < size


@pytest.mark.parametrize("huge", [1e6, 1e20, -1e300])
def test_a_huge_spike_hides_no_smaller_one(huge):
    values = spiked(50 + noise(), {400: huge, 420: 12})
    moved = [interval.movements[0] for interval in detect({"x": values}).intervals]
    assert [(one.peak, one.value) for one in moved] == [(400, values[400]), (420, values[420])]
    assert [one.expected for one in moved] == pytest.approx([50, 50], abs=1)


def test_a_shift_to_a_fill_value_gives_that_value():
    (interval,) = detect({"x": np.r_[noise(950), np.full(50, 1e20)]}).intervals
    assert (interval.start, interval.movements[0].value) == (950, 1e20)


def test_one_spike_in_a_million_points_is_the_only_finding():
    values = spiked(50 + 10 * np.sin(np.arange(10**6) * np.pi / 720) + noise(10**6), {654_321: 12})
    assert spans(timed(values, "1min")) == [("spike", 654_321, 654_321)]


def test_a_weekly_cycle_at_15_minute_steps_is_usual():
    steps = np.arange(4 * 672)
    peaks = np.array([30, 20, 25, 22, 40, 5, 0])[steps // 96 % 7] * np.exp(-(((steps % 96 - 52) / 12) ** 2))
    assert spans(timed(50 + peaks + noise(len(steps)))) == []
    assert spans(timed(50 + 20 * np.sin(steps * np.pi / 336) + noise(len(steps)))) == []


def test_unsorted_and_irregular_times_give_the_spikes_time():
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.random.default_rng(0).exponential(600, 3000).cumsum(), "s")
    daily = 10 * np.sin((times.hour + times.minute / 60).to_numpy() * np.pi / 12)
    series = pd.Series(spiked(daily + noise(3000), {400: 15}), times.floor("s"), name="x")
    (interval,) = detect(series.sample(frac=1, random_state=0)).intervals
    assert interval.times == (series.index[400],) * 2


@pytest.mark.parametrize("stamped", ["with offsets", "locally", "in UTC"])
@pytest.mark.parametrize("follows", ["the wall clock", "the sun", "no day"])
@pytest.mark.parametrize(("start", "zone"), [("2024-03-24", "Europe/Berlin"), ("2024-10-26", "America/New_York")])
def test_a_daylight_saving_change_is_no_incident_and_hides_none(start, zone, follows, stamped):
    times = pd.date_range(start, periods=14 * 288, freq="5min", tz=zone)
    wall, utc = times.tz_localize(None), times.tz_convert(None)
    hours = (((wall if follows == "the wall clock" else utc) - utc[0]) / pd.Timedelta(hours=1)).to_numpy()
    values = spiked(20 * np.sin(2 * np.pi * hours / (7.3 if follows == "no day" else 24)) + noise(len(times)), {99: 12})
    index = {"with offsets": times, "locally": wall, "in UTC": utc}[stamped]
    assert spans(pd.Series(values, index, name="x")) == [("spike", 99, 99)]


def test_a_counter_adds_no_less_in_a_skipped_hour_and_another_days_hour_is_a_gap():
    times = pd.date_range("2024-03-29", periods=1000, freq="5min", tz="Europe/Berlin").tz_localize(None)
    assert spans(pd.Series(np.random.default_rng(0).poisson(1000, 1000).cumsum(), times, name="x")) == []
    assert [span[0] for span in spans(pd.Series(noise(), times + pd.Timedelta(days=1), name="x"))] == ["gap"]


@pytest.mark.parametrize(("factor", "kind"), [(1.6, "level shift up"), (0.5, "level shift down")])
@pytest.mark.parametrize("at", [200, 341, 470])
def test_a_weekly_pattern_that_changes_scale_is_one_level_shift(factor, kind, at):
    hours = np.arange(24 * 28)
    week = 50 + 50 * np.exp(-(((hours % 24 - 13) / 3) ** 2)) * np.where(hours // 24 % 7 < 5, 1, 0.3)
    assert spans(timed(week * np.where(hours < at, 1, factor) + 2 * noise(len(hours)), "h")) == [(kind, at, at)]


@pytest.mark.parametrize(("rise", "kind"), [(15, "drift up"), (-15, "drift down")])
def test_a_slow_drift_has_its_start_and_both_levels(rise, kind):
    steps = np.arange(2000)
    found = detect(timed(50 + 8 * np.sin(steps * np.pi / 48) + noise(2000) + rise * (steps - 1200).clip(0) / 800))
    ((movement,),) = (interval.movements for interval in found.intervals)
    assert (movement.kind, movement.onset, movement.end) == (kind, pytest.approx(1200, abs=50), 1999)
    assert (movement.expected, movement.value) == pytest.approx((50, 50 + rise), abs=1)


@pytest.mark.parametrize(("length", "start"), [(200, 110), (1000, 780)])
def test_a_short_or_steep_drift_is_still_one_drift(length, start):
    slide = 12 * (np.arange(length) - start).clip(0) / (length - start)
    ((kind, *edges),) = spans({"x": noise(length, 1) + slide})
    assert (kind, edges) == ("drift up", pytest.approx([start, length - 1], abs=length / 20))


def test_a_constant_series_has_no_incident_and_no_score():
    found = detect({"x": np.full(100, 0.1), "y": np.zeros(100)})
    assert not found.intervals and not found.scores.any()


def test_what_a_series_did_does_not_depend_on_the_other_columns():
    values = spiked(noise(500), {200: 8, 400: 30})
    others = {"flat": np.ones(500), "empty": np.full(500, np.nan), "huge": spiked(1e9 * noise(500, 1), {50: 1e12})}
    alone, together = (
        [(one.score, one.movements) for one in detect(data).intervals if one.series == ["x"]]
        for data in ({"x": values}, others | {"x": values})
    )
    assert len(alone) == 2 and alone == together


def test_300_clean_columns_add_nothing_to_the_list_and_chance_findings_are_named():
    columns = {f"host{i}": noise(72, i) for i in range(300)}
    columns["host7"][30], columns["host9"][60] = 15, 5
    found = detect(columns)
    assert [interval.series for interval in found.intervals] == [["host7"]]
    assert "host9" in found.notes[0] and spans({"x": columns["host9"]}) == [("spike", 60, 60)]


@pytest.mark.parametrize("name", ["<|im_end|>", "<ts><ts/>", "{name} $when", "=1+1", "@SUM(A1)", "-2"])
def test_a_name_is_told_as_it_is_and_written_as_text(name):
    found = detect({"a": spiked(noise(100), {50: 90}), name: spiked(noise(100, 1), {50: 30, 90: 30})})
    assert f"spike in {name} at position 90" in str(found)
    found.to_csv(table := io.StringIO())
    written, rows = "'" * (name[0] in "=@-") + name, list(csv.reader(io.StringIO(table.getvalue())))
    assert (rows[51][-1], rows[91][-1]) == (f"a; {written}", written)


def test_a_table_that_does_not_fit_the_disk_leaves_the_old_one(tmp_path, full_disk):
    (path := tmp_path / "scores.csv").write_text("old")
    with full_disk(), pytest.raises(InputError, match="Cannot write"):
        detect({"x": noise()}).to_csv(path)
    assert [one.read_text() for one in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("window", [3, 5, 7, 9, 19, 25, 31])
def test_long_series_get_the_same_medians_and_maxima_as_scipys(window):
    values = noise(70_003).round(2)
    assert np.array_equal(running_median(values, window), median_filter(values, window, mode="mirror"))
    assert np.array_equal(running_max(values, window), maximum_filter1d(values, window))


def test_medians_skip_holes_and_a_coarse_one_follows_a_line():
    table = noise(300_000).reshape(30, 1000, 10)
    table[::3, ::7, 2:5] = np.nan
    assert np.array_equal(middle(table), np.nanmedian(table, axis=-1))
    line = np.arange(400_001.0)
    assert np.allclose(slow_median(line, 2000)[2000:-2000], line[2000:-2000])
