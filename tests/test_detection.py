import io
import json

import numpy as np
import pandas as pd
import pytest

from chatts_mm import InputError, Series, SeriesSet
from chatts_mm.detection.detect import MAX_INTERVALS, detect

pytestmark = pytest.mark.filterwarnings("error")


def noise(length=1000, seed=0):
    return np.random.default_rng(seed).standard_normal(length)


def clock(length, step="15min", start="2024-01-01"):
    return pd.date_range(start, periods=length, freq=step)


def find(times=None, extra=None, **columns):
    found = detect(SeriesSet(tuple(Series(name, np.asarray(v, float), times) for name, v in columns.items())), extra)
    assert np.isfinite(found.scores).all()
    return found


def spans(found):
    return [(interval.kind, interval.start, interval.end) for interval in found.intervals]


def office(days, step="15min"):
    times = pd.date_range("2024-01-01", pd.Timestamp("2024-01-01") + pd.Timedelta(days=days), freq=step)[:-1]
    peak = np.exp(-(((times.hour + times.minute / 60 - 13) / 3) ** 2)) * np.where(times.day_of_week < 5, 50, 10)
    return times, 20 + np.asarray(peak) + noise(len(times))


def test_a_spike_has_its_time_size_and_unit():
    values, times = 50 + noise(), clock(1000)
    values[400] = 70
    found = detect(SeriesSet((Series("cpu", values, times, "%"),)))
    (interval,) = found.intervals
    (movement,) = interval.movements
    assert (interval.kind, interval.series, interval.times) == ("spike", ["cpu"], (times[400], times[400]))
    assert (movement.peak, movement.direction, movement.value, movement.unit) == (400, 1, 70, "%")
    assert movement.size == pytest.approx(20, abs=1)
    assert np.flatnonzero(found.scores > found.threshold).tolist() == [400]


@pytest.mark.parametrize(
    ("where", "change", "expected"),
    [
        (slice(0, 1), 12, ("spike", 0, 0)),
        (slice(999, None), -12, ("dip", 999, 999)),
        (slice(300, 340), 8, ("surge", 300, 339)),
        (slice(300, 600), -8, ("drop", 300, 599)),
        (slice(600, None), 8, ("level shift up", 600, 600)),
        (slice(990, None), -8, ("level shift down", 990, 990)),
        (slice(300, 330), np.nan, ("gap", 300, 329)),
        (slice(950, None), np.nan, ("gap", 950, 999)),
    ],
)
@pytest.mark.parametrize("slope", [0, -0.3])
def test_one_change_is_one_incident_of_its_kind(where, change, expected, slope):
    values = noise() + slope * np.arange(1000)
    values[where] += change
    assert spans(find(x=values)) == [expected]


def test_a_long_incident_in_a_short_series_does_not_excuse_itself():
    values = noise(60)
    values[20:30] += 14
    assert spans(find(x=values)) == [("surge", 20, 29)]


def test_a_level_shift_gives_both_levels():
    (interval,) = find(x=noise() + np.repeat([100, 130], 500)).intervals
    assert (interval.movements[0].expected, interval.movements[0].value) == pytest.approx((100, 130), abs=1)


def test_a_burst_of_noise_and_a_stuck_sensor_are_named():
    values = noise()
    values[200:260] *= 6
    values[700:740] = values[700]
    burst, stuck = sorted(spans(find(x=values)), key=lambda span: span[1])
    assert burst == ("burst of noise", pytest.approx(200, abs=5), pytest.approx(259, abs=5))
    assert stuck == ("stuck", 700, 739)


def test_incidents_are_ranked_by_size_and_do_not_hide_each_other():
    values, places = noise(2000), np.array([130, 410, 560, 905, 1190, 1333, 1720, 1950])
    values[places] = 10 * 1.5 ** np.arange(8)
    assert [interval.start for interval in find(x=values).intervals] == places[::-1].tolist()


def test_the_list_is_short_and_says_what_it_left_out():
    values, rng = noise(30_000), np.random.default_rng(1)
    values[np.cumsum(rng.integers(100, 1500, 30))] = 20
    found = find(x=values)
    assert len(found.intervals) == MAX_INTERVALS
    assert (found.scores > found.threshold).sum() == 30
    assert "20 most serious of 30" in found.notes[0]


@pytest.mark.parametrize("days", [3, 7, 9, 14, 35])
def test_daily_peaks_and_weekends_are_usual(days):
    times, values = office(days)
    assert spans(find(times, x=values)) == []


@pytest.mark.parametrize(("days", "step"), [(7, "15min"), (14, "5min"), (35, "1h")])
@pytest.mark.parametrize("timed", [True, False])
def test_a_missing_daily_peak_is_an_incident(days, step, timed):
    times, values = office(days if timed else 35, step)
    absent = times.normalize() == "2024-01-04"
    values[absent] = 20 + noise(absent.sum(), 1)
    (interval,) = find(times if timed else None, x=values).intervals
    movement = interval.movements[0]
    assert interval.kind == "drop"
    assert abs(times[movement.peak] - pd.Timestamp("2024-01-04 13:00")) <= pd.Timedelta(hours=1)
    assert (movement.value, movement.expected) == pytest.approx((20, 70), abs=6)


def test_a_season_follows_the_wall_clock_through_a_change_of_offset():
    times = pd.date_range("2024-03-18", periods=21 * 96, freq="15min", tz="Europe/Berlin")
    assert spans(find(times, x=noise(len(times)) + 30 * ((times.hour >= 9) & (times.hour < 17)))) == []


def test_an_unpunctual_job_is_usual_but_not_at_another_time_or_absent():
    values = noise(14 * 288)
    starts = 288 * np.arange(14) + 30 + np.random.default_rng(0).integers(-2, 3, 14)
    values[starts] += 40
    assert spans(find(clock(len(values), "5min"), x=values)) == []
    values[2000] += 40
    assert spans(find(clock(len(values), "5min"), x=values)) == [("spike", 2000, 2000)]
    punctual = noise(2000) + 40 * (np.arange(2000) % 100 == 7)
    punctual[1207] -= 40
    assert spans(find(x=punctual)) == [("dip", 1207, 1207)]


def test_an_hourly_job_excuses_no_spike_between_its_runs():
    values = noise(5 * 1440) + 30 * (np.arange(5 * 1440) % 60 == 3)
    values[5000] += 30
    assert spans(find(clock(len(values), "1min"), x=values)) == [("spike", 5000, 5000)]


def test_nights_and_weekends_without_rows_are_no_gap_but_an_outage_is():
    times = clock(14 * 96)
    times = times[(times.day_of_week < 5) & (times.hour >= 9) & (times.hour < 17)]
    assert spans(find(times, x=noise(len(times)))) == []
    times = clock(1000).delete(slice(500, 540))
    (interval,) = find(times, x=noise(960)).intervals
    assert (interval.kind, interval.times) == ("gap", (times[499], times[500]))


def test_a_counter_is_judged_by_what_it_adds():
    added = np.random.default_rng(0).poisson(100, 1000).astype(float)
    assert spans(find(x=added.cumsum())) == []
    added[300] = 400
    total = added.cumsum()
    total[700:] -= total[699]
    total[500] = 0
    found = find(x=total)
    assert sorted(spans(found)) == [("counter reset", 700, 700), ("dip", 500, 500), ("spike", 300, 300)]
    spike = next(interval.movements[0] for interval in found.intervals if interval.kind == "spike")
    assert (spike.value, spike.per_step) == (400, True)
    assert "cumulative" in found.notes[0]


def test_a_meter_that_starts_again_each_day_is_quiet():
    added = np.random.default_rng(0).poisson(100, (7, 96))
    assert spans(find(clock(7 * 96), x=added.cumsum(1).ravel())) == []


def test_the_series_that_moved_first_comes_first():
    late, early, calm = noise(seed=1), noise(seed=2), noise(seed=3)
    early[500:540] += 8
    late[506:550] += 30
    (interval,) = find(late=late, calm=calm, early=early).intervals
    assert (interval.series, interval.leader, interval.start, interval.end) == (["early", "late"], "early", 500, 549)
    late[500:506] += 30
    (interval,) = find(late=late, calm=calm, early=early).intervals
    assert (interval.together, interval.leader) == (True, None)


def test_series_on_different_clocks_share_the_union_of_their_times():
    fast, slow = noise(1200), noise(240, 1)
    fast[601:606], slow[121] = 15, 15
    clocks = clock(1200, "1min"), clock(240, "5min", "2024-01-01 00:00:30").as_unit("s")
    found = detect(SeriesSet((Series("fast", fast, clocks[0]), Series("slow", slow, clocks[1]))))
    (interval,) = found.intervals
    assert len(found.scores) == len(found.times) == 1440
    assert interval.times == (clocks[0][601], clocks[1][121])
    assert interval.together, "the slow series may have moved at any time since its last reading"


def test_many_quiet_series_stay_quiet_and_hide_nothing():
    columns = {f"host{i}": noise(500, i) for i in range(60)}
    columns["host7"][100] = 12
    assert [interval.series for interval in find(**columns).intervals] == [["host7"]]


@pytest.mark.parametrize(
    "values",
    [
        np.full(200, 5.0),
        np.zeros(200),
        np.arange(500) * 0.1,
        -(np.arange(500.0) ** 2),
        np.exp(np.arange(90) / 10),
        np.sin(np.arange(1000) / 7),
        np.arange(500) % 2,
        1e9 + 1e-4 * noise(),
        1e300 * noise(),
        1e-300 * noise(),
        noise(3000).cumsum(),
        np.random.default_rng(0).poisson(0.05, 2000),
        np.random.default_rng(0).lognormal(0, 0.7, 2000),
        np.where(noise(seed=1) > 0.5, np.nan, noise()),
        noise(8),
    ],
)
def test_quiet_series_stay_quiet(values):
    found = find(x=values)
    assert spans(found) == []
    assert found.scores.shape == (len(values),)
    assert found.scores.max() < found.threshold


@pytest.mark.parametrize(
    ("values", "size"),
    [
        (np.full(200, 5.0), 4),
        (np.full(200, 0.25), 0.1),
        (1e9 + 1e-4 * noise(200), 2e-3),
        (np.sin(np.arange(1000) / 7), 0.5),
        (noise().cumsum(), 12),
        (np.random.default_rng(0).poisson(0.05, 2000), 10),
        (10 + noise(12), 40),
    ],
)
def test_a_spike_is_found_in_any_setting(values, size):
    middle = len(values) // 2
    assert spans(find(x=values + size * (np.arange(len(values)) == middle))) == [("spike", middle, middle)]


@pytest.mark.parametrize("values", [[1.0], [1, 2, 90], [np.nan] * 50])
def test_too_few_values_are_reported_and_not_judged(values):
    found = find(x=values)
    assert found.scores.tolist() == [0] * len(values)
    assert found.notes == ("Not searched, with fewer than 8 values: x.",)


def test_repeated_and_stray_times_are_taken():
    values = noise(600)
    values[300] = 15
    assert spans(find(clock(300).repeat(2), x=values)) == [("spike", 300, 300)]
    assert spans(find(clock(1).repeat(600), x=values)) == [("spike", 300, 300)]
    assert ("spike", 300, 300) in spans(find(clock(599, "1s").insert(0, pd.Timestamp("1970-01-01")), x=values))


def test_a_second_detector_reorders_but_raises_no_alarm():
    values, extra = noise(), noise(seed=5)
    extra[100], extra[200] = 1e9, np.nan
    joined = find(x=values, extra=extra)
    assert spans(joined) == []
    assert find(x=values).scores[100] < joined.scores[100] < joined.threshold
    values[[300, 700]], extra[[300, 700]] = (16, 15), (-9, 9)
    assert [interval.start for interval in find(x=values, extra=extra).intervals] == [700, 300]


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="no data"):
        find()
    with pytest.raises(InputError, match="one for each of 1000 points"):
        find(x=noise(), extra=np.zeros(3))


def test_results_are_written_as_text_and_plain_json():
    values = noise()
    values[400], values[600:620] = 20, np.nan
    found, text = find(clock(1000), **{"=cmd()": values}), io.StringIO()
    found.to_csv(text)
    lines = text.getvalue().splitlines()
    assert lines[0] == "time,score,anomalous,incident,kind,series"
    assert lines[1].endswith(",False,,,")
    assert lines[401].endswith(",True,1,spike,'=cmd()")
    written = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert written["intervals"][0]["times"] == ["2024-01-05 04:00:00"] * 2
    assert written["intervals"][1]["movements"][0]["value"] is None


def test_weekly_counts_that_leap_are_one_shift_from_a_level_above_zero():
    days = clock(200, "D")
    counts = np.random.default_rng(0).poisson(
        np.where(np.arange(200) < 70, 10, 900) * np.where(days.day_of_week > 4, 0.4, 1)
    )
    (interval,) = find(days, counts=counts).intervals
    assert (interval.kind, interval.start) == ("level shift up", 70)
    assert interval.movements[0].expected == pytest.approx(10, abs=3)
