"""Hard input for forecasts, imitations and edits, each kind with its right value."""

import io
import json
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
from chronos import Chronos2Pipeline

from chatts_mm import InputError, read_series
from chatts_mm.encoders.hub import model_file
from chatts_mm.forecasting import chronos, fitted
from chatts_mm.forecasting.cancelling import standing
from chatts_mm.forecasting.case import Document
from chatts_mm.forecasting.history import history_of
from chatts_mm.forecasting.prior import DEFAULT_MODEL, Prior
from chatts_mm.forecasting.steadying import recent, tamed

NOISE = np.random.default_rng(0).standard_normal(8192)
WAVE = 50 + 10 * np.sin(np.arange(8192) * np.pi / 12)
NOISY = WAVE + 0.5 * NOISE
SCALES = [(0, 1e-9), (0, 1e15), (1e9, 1e-4)]
NAMES = ["=cmd()", "<|im_end|>", "<ts><ts/>", "@sum"]


def changed(values, places, value):
    values = values.copy()
    values[places] = value
    return values


def written(made):
    made.to_csv(text := io.StringIO())
    return pd.read_csv(io.StringIO(text.getvalue()), dtype=str)


@pytest.fixture(scope="module")
def chronos_files():
    return [model_file(DEFAULT_MODEL, name) for name in (chronos.CONFIG_FILE, chronos.WEIGHTS_FILE)]


@pytest.mark.filterwarnings("ignore:We recommend keeping prediction length")
def test_our_runner_gives_the_chronos_librarys_quantiles(chronos_files, tmp_path):
    """With the published weights, and a reach of 32 steps, so that going past it is cheap."""
    config = json.loads(chronos_files[0].read_text())
    config["chronos_config"]["max_output_patches"] = 2
    (tmp_path / chronos.CONFIG_FILE).write_text(json.dumps(config))
    (tmp_path / chronos.WEIGHTS_FILE).symlink_to(chronos_files[1])
    ours = chronos.Chronos(tmp_path / chronos.CONFIG_FILE, chronos_files[1], torch.device("cpu"))
    library = Chronos2Pipeline.from_pretrained(tmp_path)
    for history, horizon in ((changed(NOISY[:150], slice(20, 60), np.nan), 20), (NOISY[:2], 3), (NOISY[:30], 40)):
        wanted = library.predict([history.copy()], prediction_length=horizon)[0][0].numpy()
        assert np.allclose(ours.quantiles(history, horizon), wanted, atol=0.02)


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), *SCALES, (0, 1e200)])
def test_72_points_carry_their_cycle_on_at_any_scale(bundled, offset, scale):
    made = bundled.forecast([offset + scale * NOISY[:72]], 24)
    medians = written(made)["median"]
    assert np.abs((medians.astype(float) - offset) / scale - WAVE[72:96]).max() < 1.5
    assert offset or all(float(text) == float(f"{float(text):.7g}") for text in medians)


def test_two_points_give_a_wide_range_and_say_so(bundled):
    made = bundled.forecast([[3.0, 5.0]], 2)
    assert 0 <= made.quantile(0.1)[0, 0] < 3 < made.quantile(0.5)[0, 0] < 6 < made.quantile(0.9)[0, 0]
    assert "only 2 values" in made.notes[0]


@pytest.mark.parametrize(
    ("places", "value"),
    [([50], 1e9), ([95], 1e9), ([20, 70], 1e9), ([50, 51, 52], -1e9), ([5, 95], np.inf)],
)
def test_a_huge_spike_or_an_infinity_is_passed_over_with_a_note(bundled, places, value):
    made = bundled.forecast([changed(NOISY[:96], places, value)], 12)
    assert np.abs(made.quantile(0.5)[0] - WAVE[96:108]).max() < 1.5 and made.notes


@pytest.mark.parametrize("places", [slice(5, None, 60), slice(-3, None)])
def test_spikes_that_recur_and_a_new_level_are_kept(places):
    values = changed(NOISY[:200], places, 1e9)
    assert np.array_equal(tamed(history_of(read_series([values])), []).values[0], values)


def test_a_weekly_cycle_at_15_minute_steps_is_carried_on(bundled):
    times = pd.date_range(end="2025-03-10 23:45", periods=17 * 96, freq="15min")
    usual = np.asarray(50 + 10 * np.sin(np.arange(len(times)) * np.pi / 48)) * np.where(times.day_of_week > 4, 0.5, 1)
    made = bundled.forecast(pd.Series(usual + NOISE[: len(times)], times)[:-288], 288)
    assert np.abs(made.quantile(0.5)[0] - usual[-288:]).mean() < 1


@pytest.mark.parametrize(
    ("values", "step", "horizon", "kept"),
    [
        (NOISY, 3600, 24, 2048),
        (NOISY, 3600, 500, 4000),
        (NOISY, 300, 24, 3 * 7 * 288),
        (NOISY + 20 * (np.arange(8192) % 3000 < 100), None, 24, 8192),
        (changed(NOISY, slice(-2000, None), np.nan), None, 24, 8192),
    ],
)
def test_old_values_are_read_for_slow_cycles_and_far_horizons(values, step, horizon, kept):
    assert len(recent(values, step, horizon)) == kept


@pytest.mark.parametrize("scenario", [None, "40% less from now on"])
def test_intervals_widen_over_200_steps_of_a_walk(bundled, scenario):
    made = bundled.forecast([500 + NOISE[:300].cumsum()], 200, scenario)
    widths = (made.quantile(0.9) - made.quantile(0.1))[0]
    assert widths.min() > 1.5 and widths[-1] > max(15, widths[0] * (1 if scenario else 4))


def test_a_series_is_forecast_alike_alone_and_among_others_in_any_order(bundled):
    data = pd.DataFrame({"a": NOISY[:48], "b": 1e6 * NOISE[:48].cumsum()})
    alone, among = bundled.forecast(data[["a"]], 4, count=3), bundled.forecast(data[["b", "a"]], 4, count=70)
    assert np.array_equal(alone.quantile(0.1)[0], among.quantile(0.1)[1])
    assert np.array_equal(alone.samples[:, 0], among.samples[:3, 1])


def test_a_positive_series_stays_positive_unless_it_is_signed(bundled):
    values = np.exp(1.5 * NOISE[:12]) + 0.1
    made = bundled.forecast({"load": values, "profit": values}, 24)
    assert made.quantile(0.01)[0].min() >= 0 > made.quantile(0.01)[1].min()


def test_unsorted_and_repeated_times_give_the_tidy_forecast(bundled):
    tidy = pd.Series(NOISY[:72], pd.date_range("2025-01-01", periods=72, freq="h"))
    made = bundled.forecast(pd.concat([tidy, tidy[10:20]]).sample(frac=1, random_state=0), 6)
    assert made.times[0] == pd.Timestamp("2025-01-04") and "repeated" in made.notes[0]
    assert np.array_equal(made.quantile(0.5), bundled.forecast(tidy, 6).quantile(0.5))


@pytest.mark.parametrize(
    ("start", "end"),
    [("2025-03-24", "2025-04-04"), ("2025-10-20", "2025-10-31"), ("2024-10-26", "2025-04-01")],
    ids=["spring in the history", "autumn in the history", "in the horizon"],
)
def test_opening_hours_hold_across_a_change_of_the_clocks(bundled, start, end):
    times = pd.date_range(start, end, freq="h", tz="Europe/Berlin")
    usual = 10 + 40.0 * ((times.hour >= 9) & (times.hour < 17))
    made = bundled.forecast(pd.Series(usual + NOISE[: len(times)], times)[:-72], 72)
    assert list(made.times.hour) == list(times[-72:].hour) and np.abs(made.quantile(0.5)[0] - usual[-72:]).max() < 5


def test_an_integer_index_is_counted_in_steps(bundled):
    data = pd.Series(7.0, range(100, 150))
    assert list(written(bundled.forecast(data, 2))["step"]) == ["1", "2"]
    with pytest.raises(InputError, match="no times"):
        bundled.forecast(data, "two weeks")


def test_300_columns_keep_their_names_and_none_opens_as_a_formula(bundled, make):
    data = pd.DataFrame(np.tile(np.arange(300.0), (8, 1)), columns=[*NAMES, *(f"c{i}" for i in range(296))])
    table, safe = written(bundled.forecast(data, 1)), ["'=cmd()", "<|im_end|>", "<ts><ts/>", "'@sum"]
    assert list(table["series"][:4]) == safe and list(table["median"].astype(float)) == list(range(300))
    for call, factor in (("edit|scale double", 2), ("generate|like", 1)):
        table = written(make(call, data)).iloc[:, 1:]
        assert list(table.columns[:4]) == safe and np.array_equal(table.astype(float), factor * data)


@pytest.mark.parametrize(("offset", "scale"), SCALES)
def test_imitations_and_edits_do_not_depend_on_the_scale(make, offset, scale):
    values = changed(NOISY[:72], 30, 150)
    for call in ("generate|like", "edit|remove spike"):
        wanted, made = (make(call, [one]).values for one in (values, offset + scale * values))
        assert np.allclose((made - offset) / scale, wanted, atol=0.1)


def test_a_huge_spike_and_an_infinity_spoil_no_imitation_or_edit(make):
    values = changed(changed(NOISY[:240], 100, 1e9), 7, np.inf)
    calm = make("edit|remove spike", [values]).values[0, 0]
    assert np.isnan(calm[7]) and np.nanmax(np.abs(calm - WAVE[:240])) < 3
    like = make("generate|like", [values]).values[0, 0].clip(max=70)
    assert np.corrcoef(like[24:], like[:-24])[0, 1] > 0.7 and (like == 70).sum() <= 2


def test_imitations_and_edits_depend_on_neither_the_count_nor_the_columns_order(make):
    data = pd.DataFrame({"a": NOISY[:48], "b": NOISE[:48]})
    for call in ("generate|like", "edit|more noise"):
        assert np.array_equal(
            make(call, data, count=1).values[0], make(call, data[["b", "a"]], count=2).values[0, ::-1]
        )


@pytest.mark.parametrize(
    ("call", "values", "message"),
    [
        ("generate|like", [1.0, 2.0], "at least 8 values"),
        ("generate|like", [np.nan] * 9, "value"),
        ("edit|more noise", [1.0], "too few values"),
    ],
)
def test_too_little_to_imitate_or_edit_is_refused(make, call, values, message):
    with pytest.raises(InputError, match=message):
        make(call, [values])


def test_huge_requests_are_refused_before_anything_is_made(bundled, make):
    data, decoder = [NOISY[:48]], bundled.decoder
    requests = {
        "8,192": [lambda: bundled.forecast(data, 10**12), lambda: make("generate|like", data, length=8193)],
        "10,000;": [lambda: bundled.forecast(data, count=10**12)],
        "50,000,000": [lambda: bundled.forecast(data, 8192, count=10_000)],
        "1,000": [lambda call=call: make(call, data, count=10**12) for call in ("generate|like", "edit|flip")],
    }
    tracemalloc.start()
    try:
        for limit, some in requests.items():
            for request in some:
                with pytest.raises(InputError, match=limit):
                    request()
        assert decoder and tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


CLOSURE, PROMOTION = "The shop will be closed on 13 March.", "A promotion will double sales on Friday 14 March."


@pytest.mark.parametrize(
    ("plan", "later", "cancels"),
    [
        (CLOSURE, "The shop will not be closed on 13 March after all.", True),
        (CLOSURE, "We will stay open on Thursday.", True),
        (CLOSURE, "Update: the planned shutdown has been called off.", True),
        (CLOSURE, "The 13 March closure is postponed to 20 March.", True),
        (CLOSURE, "The closure on 20 March is cancelled.", False),
        (CLOSURE, "The shop's spring party is cancelled.", False),
        (CLOSURE, "The closure will not be cancelled.", False),
        (CLOSURE, "The closure may be cancelled.", False),
        (PROMOTION, "Management decided to cancel Friday's promotion.", True),
        (PROMOTION, "Due to low stock, the promo won't go ahead.", True),
        (PROMOTION, "All sales on Friday are cancelled.", False),
        (PROMOTION, "The promotion will not be extended.", False),
    ],
)
def test_only_a_later_document_about_the_same_plan_cancels_it(plan, later, cancels):
    future = history_of(read_series(pd.Series(1.0, pd.date_range(end="2025-03-10", periods=30)))).future(14)

    def left(*texts):
        dated = map(Document, texts, pd.to_datetime(["2025-03-08", "2025-03-03"]))
        return [part.text for part in standing(list(dated), future, ["sales"])[0]]

    assert left(later, plan) == ([] if cancels else [later, plan]) and left(plan, later) == [plan, later]


def test_a_cancelled_plan_leaves_the_forecast_alone_and_is_named(bundled):
    sales = pd.DataFrame({"sales": 200 + NOISE[:40]}, pd.date_range(end="2025-03-10", periods=40))
    made = bundled.forecast(sales, 7, None, [("2025-03-03", CLOSURE), ("2025-03-08", "The closure is cancelled.")])
    assert not made.guidance.anchors and made.quantile(0.5).min() > 190 and CLOSURE in made.notes[0]


@pytest.mark.parametrize("text", [b"", b'{"anchors": [', b"\xff\xfe\x00", b"[]", b'{"format_version": 2}'])
def test_a_damaged_guidance_is_refused(bundled, tmp_path, text):
    (tmp_path / "guidance.json").write_bytes(text)
    with pytest.raises(InputError, match="guidance"):
        bundled.forecast([NOISY[:9]], guidance=tmp_path / "guidance.json")


def test_a_fit_outlives_a_failed_save_and_a_damaged_one_is_refused(tmp_path, full_disk):
    fitted.Fitted({"a": np.ones((25, 4))}, 4, 64, 8, None).save(tmp_path)
    with full_disk(500), pytest.raises(InputError, match="Cannot write"):
        fitted.Fitted({"b": np.zeros((25, 4))}, 4, 64, 8, None).save(tmp_path)
    assert fitted.Fitted.load(tmp_path).weights["a"].all()
    config = (tmp_path / fitted.CONFIG_FILE).read_text()
    for text in (config[:40], "3", config.replace('"lags": 8', '"lags": 9')):
        (tmp_path / fitted.CONFIG_FILE).write_text(text)
        with pytest.raises(InputError, match="fitted forecaster"):
            fitted.Fitted.load(tmp_path)


def test_a_damaged_or_absent_chronos_is_refused(chronos_files, tmp_path, monkeypatch):
    shutil.copy(chronos_files[0], tmp_path)
    with chronos_files[1].open("rb") as file:
        (tmp_path / chronos.WEIGHTS_FILE).write_bytes(file.read(100_000))
    with pytest.raises(InputError, match="is damaged"):
        Prior(str(tmp_path)).quantiles([NOISY[:9]], 1)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    with pytest.raises(InputError, match=r"Chronos-2.*network"):
        Prior().quantiles([NOISY[:9]], 1)


def test_the_command_loads_no_language_model_and_no_heavy_library(tmp_path):
    (tmp_path / "in.csv").write_text("sales\n" + "\n".join(map(str, NOISY[:30])))
    script = """
import sys
from chatts_mm.app.cli import app
app(["forecast", "in.csv", "--paths", "-o", "out.csv"], standalone_mode=False)
assert "chatts_mm.assistant" not in sys.modules
import chatts_mm.generation.head
print(sorted({"transformers", "scipy.stats", "statsmodels", "matplotlib"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[]" and pd.read_csv(tmp_path / "out.csv").shape == (12, 66)
