import io

import numpy as np
import pandas as pd
import pytest

from chatts_mm import InputError, read_series


def strongest_period(values):
    return len(values) / (1 + np.abs(np.fft.rfft(values - values.mean()))[1:].argmax())


def test_a_seed_gives_the_same_series_whatever_else_is_drawn(make):
    call = "generate|rise|cycle|jump|to 800|level 200"
    many = make(call, count=20, seed=3).values
    np.testing.assert_array_equal(make(call, seed=3).values[0], many[0])
    np.testing.assert_array_equal(make(call, count=6, seed=3).values, many[:6])
    assert len({row.tobytes() for row in (*many, make(call, seed=4).values[0])}) == 21


@pytest.mark.parametrize("length", [24, 256, 1000, 8192])
def test_a_shape_holds_at_any_length(make, length):
    for row in make("generate|rise|until 30%|fall|noise low", length=length, count=2).values[:, 0]:
        assert row.argmax() / length == pytest.approx(0.3, abs=0.1)


def test_stated_values_hold_in_their_unit(make):
    made = make("generate latency|level 200 ms|jump|to 0.8 s|at middle", count=8)
    assert (made.names, made.samples[0][0].unit) == (["latency"], "ms")
    np.testing.assert_allclose(made.values[..., :115].mean(-1), 200, atol=10)
    np.testing.assert_allclose(made.values[..., 140:].mean(-1), 800, atol=10)
    values = make("generate|value 10|at start|value 75|at three quarters|value 70|at end", length=101, count=4).values
    np.testing.assert_allclose(values[:, 0, [0, 75, 100]], [[10, 75, 70]] * 4)
    values = make("generate|level 5|spike|to 5000|at step 30", count=4).values[:, 0]
    np.testing.assert_allclose(values[:, 30], 5000)
    assert np.abs(values[:, 40:] - 5).max() < 1.5


@pytest.mark.parametrize(("low", "high"), [(0, 100), (-1, 1), (1e9, 1e9 + 1), (1e-9, 3e-9)])
def test_bounds_are_kept_and_used(make, low, high):
    values = make(f"generate|cycle|min {low}|max {high}", count=4).values
    assert low <= values.min() and values.max() <= high
    assert (np.ptp(values, axis=-1) > 0.9 * (high - low)).all()


def test_an_outage_is_zero_and_counts_are_whole(make):
    values = make("generate|counts|level 40|outage|at step 50|for 20 points").values[0, 0]
    assert (values[50:70] == 0).all() and (np.delete(values, range(50, 70)) > 10).all()
    np.testing.assert_array_equal(values, values.round())


@pytest.mark.parametrize(
    "words", ["every 24 points", "times 10", "every daily|step hourly", "every 6 hours|step 15 min"]
)
def test_a_period_may_be_in_points_cycles_or_clock_time(make, words):
    assert strongest_period(make(f"generate|cycle|{words}", length=240).values[0, 0]) == 24


def test_relations_between_variables(make):
    def correlation(clauses):
        return np.array([np.corrcoef(sample)[0, 1] for sample in make(f"generate|{clauses}", count=4).values])

    assert (correlation("together") > 0.7).all() and (correlation("opposite") < -0.7).all()
    assert (abs(correlation("independent")) < 0.4).all()
    first, second = make("generate|lagging|by 12 steps").values[0]
    assert np.argmax([np.corrcoef(first[: 256 - lag], second[lag:])[0, 1] for lag in range(30)]) in (11, 12, 13)


def test_words_that_mean_nothing_are_left_out_and_named(make):
    assert make("generate|level high|spike|at whenever").notes == (
        '"high" was not understood, and was left out.',
        '"whenever" was not understood, and was left out.',
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [({"length": 8193}, "8,192"), ({"length": 0}, "from 2"), ({"count": 0}, "from 1"), ({"count": 1001}, "1,000")],
)
def test_limits_are_quoted(make, options, message):
    with pytest.raises(InputError, match=message):
        make("generate|rise", **options)


def test_the_csv_has_times_and_units_and_no_formula(make):
    made, text = make("generate =cmd|level 20 ms|length 3 days|step hourly|begin 2025-03-01", count=2), io.StringIO()
    made.to_csv(text)
    assert text.getvalue().startswith("time,'=cmd 1 (ms),'=cmd 2 (ms)\n2025-03-01 00:00:00,")
    back = read_series(text.getvalue().encode())
    np.testing.assert_allclose([one.values for one in back], made.values[:, 0])
    assert back[0].times.equals(made.times)


def test_an_imitation_has_the_scale_clock_and_rhythm_but_not_the_values(make, example):
    source, made = read_series(example), make("generate|like", example, count=2)
    assert made.names == source.names and made.times.equals(source[0].times)
    for old, new, other in zip(source, *made.values, strict=True):
        assert np.nanmin(old.values) <= new.min() and new.max() <= np.nanmax(old.values)
        assert new.mean() == pytest.approx(np.nanmean(old.values), abs=0.1 * np.nanstd(old.values))
        assert min(np.nanmean(abs(new - old.values)), abs(new - other).mean()) > 0.02 * np.nanstd(old.values)
    assert strongest_period(made.values[0, 0]) == strongest_period(np.nan_to_num(source[0].values))


def test_an_imitation_keeps_correlations_and_runs_the_calendar_on(make):
    walk = np.random.default_rng(0).normal(size=(2, 120)).cumsum(1)
    frame = pd.DataFrame(
        {"a": walk[0], "b": 0.1 * walk[1] - walk[0]}, pd.date_range("2010-01-31", periods=120, freq="ME")
    )
    made = make("generate|like", frame, length=150)
    assert (
        np.corrcoef(made.values[0])[0, 1]
        < -0.7
        < np.corrcoef(made.values[0, 0, 1:], made.values[0, 0, :-1])[0, 1] - 1.4
    )
    assert made.times[-1] == pd.Timestamp("2022-06-30")


def test_a_bare_signal_of_a_stated_size_lies_around_zero(make):
    noise, wave = (
        make(f"generate|{clauses}").values for clauses in ("noise|by 2", "cycle sine|by 3|noise none|times 8")
    )
    assert (noise.mean(), noise.std()) == pytest.approx((0, 2), abs=0.2)
    assert (wave.min(), wave.max()) == pytest.approx((-3, 3), abs=0.4)


def test_a_value_holds_over_a_stretch_and_along_a_plateau(make):
    values = make("generate|value 20|at first half|value 35|at second half", count=4).values
    np.testing.assert_allclose([values[..., :120].mean(-1), values[..., 135:].mean(-1) - 15], 20, atol=0.5)
    np.testing.assert_allclose(make("generate|rise|to 5000|flat", count=4).values[..., -60:].mean(-1), 5000, rtol=0.03)
