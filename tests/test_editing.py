import numpy as np
import pandas as pd
import pytest

from chatts_mm import InputError

STEPS = np.arange(240)
NOISE = np.random.default_rng(0).normal(0, 0.5, 240)
WAVE, RAMP = 8 * np.sin(STEPS * 2 * np.pi / 24), STEPS / 10
BASE = 50 + RAMP + WAVE + NOISE


def roughness(values):
    return np.diff(values - WAVE).std()


@pytest.fixture
def edit(make):
    return lambda clauses, values=BASE: make(f"edit|{clauses}", [values]).values[0, 0]


def test_removing_a_spike_redraws_it_and_no_other_point(edit):
    edited = edit("remove spike", BASE + 40 * (STEPS == 100) - 30 * (STEPS == 20))
    assert edited[100] == pytest.approx(BASE[100], abs=2.5)
    np.testing.assert_array_equal(edited[23:97], BASE[23:97])
    np.testing.assert_array_equal(edited[104:], BASE[104:])
    assert edited[20] == BASE[20] - 30


def test_adding_an_event_changes_only_its_place(edit):
    change = edit("dip|at step 150|to 5") - BASE
    assert BASE[150] + change[150] == pytest.approx(5, abs=0.5)
    assert not change[:140].any() and not change[160:].any()
    np.testing.assert_allclose(edit("jump|at step 60|by 15") - BASE, 15 * (STEPS >= 60))


@pytest.mark.parametrize(
    ("clauses", "expected"),
    [
        ("remove cycle", BASE - WAVE),
        ("more cycle|by double", BASE + WAVE),
        ("less cycle|by 0.25", BASE - 0.75 * WAVE),
        ("less cycle|by 25%", BASE - 0.25 * WAVE),
        ("remove trend", BASE - RAMP + RAMP.mean()),
        ("more trend", BASE + RAMP),
        ("remove noise", BASE - NOISE),
    ],
)
def test_a_part_changes_and_the_others_stay(edit, clauses, expected):
    assert np.abs(edit(clauses) - expected).mean() < 0.35


def test_noise_goes_up_and_down(edit):
    assert roughness(edit("more noise")) > 2 * roughness(BASE) > 3 * roughness(edit("less noise"))
    assert abs((edit("more noise") - BASE).mean()) < 0.5


def test_a_shift_is_removed_or_moved(edit):
    stepped = 10 + NOISE + 8 * (STEPS >= 100)
    assert np.abs(edit("remove jump", stepped) - 10 - NOISE).max() < 1
    assert np.abs(edit("move jump|at step 180", stepped) - 10 - NOISE - 8 * (STEPS >= 180)).max() < 1


@pytest.mark.parametrize(
    ("clauses", "expected"),
    [
        ("scale double", BASE * 2),
        ("scale 1.2|at second half", np.where(STEPS >= 120, BASE * 1.2, BASE)),
        ("raise|by 10%", BASE * 1.1),
        ("lower|by 3", BASE - 3),
        ("max 60", BASE.clip(max=60)),
        ("reverse", BASE[::-1]),
        ("set zero|at step 10|for 5 points", np.where((STEPS >= 10) & (STEPS < 15), 0, BASE)),
    ],
)
def test_arithmetic_is_exact(edit, clauses, expected):
    np.testing.assert_allclose(edit(clauses), expected)


def test_gaps_stay_unless_they_are_to_be_filled(edit):
    holed = np.where((STEPS > 50) & (STEPS < 58), np.nan, BASE)
    np.testing.assert_array_equal(np.isnan(edit("more noise", holed)), np.isnan(holed))
    filled = edit("remove gaps", holed)
    assert np.abs(filled - BASE).max() < 3
    np.testing.assert_array_equal(filled[58:], BASE[58:])


def test_only_the_named_series_and_period_change(make):
    frame = pd.DataFrame({"sales": BASE, "costs": BASE / 2}, pd.date_range("2024-01-01", periods=240))
    made = make("edit sales|scale double|at in June", frame)
    np.testing.assert_allclose(made.values[0], [np.where(frame.index.month == 6, 2, 1) * BASE, BASE / 2])
    with pytest.raises(InputError, match='No series is named "humidity"'):
        make("edit humidity|flip", frame)
    with pytest.raises(InputError, match="is not in the series"):
        make("edit sales|flip|at in 2019", frame)


def test_an_edit_says_when_there_was_nothing_to_change(make):
    made = make("edit|remove spike", [BASE])
    assert made.notes == ('No spike was found to change in "series 1".',)
    np.testing.assert_array_equal(made.values[0, 0], BASE)
    with pytest.raises(InputError, match="not understood in this edit"):
        make("edit|scale double|at whenever", [BASE])


def test_a_calendar_rhythm_without_a_clock_gets_a_stated_period(make):
    made = make("edit|cycle|every daily", [RAMP + NOISE])
    assert np.abs(np.fft.rfft(made.values[0, 0] - RAMP - NOISE)).argmax() == 10
    assert "24 points" in made.notes[0]
