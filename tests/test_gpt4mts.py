import json

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from transformers import GPT2Config, GPT2Model

from chatts_mm.documents import read_documents
from chatts_mm.errors import InputError
from chatts_mm.eval.forecast import gdelt
from chatts_mm.eval.forecast.baselines import naive_forecasts
from chatts_mm.forecasting.fan import LEVELS
from chatts_mm.forecasting.gpt4mts import CONFIG_FILE, GPT4MTS, WEIGHTS_FILE
from chatts_mm.forecasting.gpt4mts_network import patched
from chatts_mm.forecasting.gpt4mts_windows import Windows, tracks, usable_origins
from chatts_mm.series import Series, SeriesSet
from chatts_mm.train.gpt4mts import fit_gpt4mts

DAYS = pd.date_range("2020-01-01", periods=900)
BAND = (0.1, 0.5, 0.9)


class Encoder:
    """Counts of three words. Remembers what it read."""

    model = "three words"

    def __init__(self):
        self.read = []

    def __call__(self, texts):
        self.read += texts
        return np.array([[text.count(word) for word in ("sale", "strike", "calm")] for text in texts], np.float32)


def daily(*rows):
    return SeriesSet(tuple(Series(f"shop {at}", np.array(row, float), DAYS[: len(row)]) for at, row in enumerate(rows)))


def weekly(length, seed=0):
    return 100 + 10 * np.sin(np.arange(length) * 2 * np.pi / 7) + np.random.default_rng(seed).normal(size=length)


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("gpt2")
    sizes = {"n_embd": 64, "n_layer": 2, "n_head": 2, "n_positions": 16, "initializer_range": 0.1}
    GPT2Model(GPT2Config(vocab_size=8, bos_token_id=0, eos_token_id=0, **sizes)).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def fit(backbone):
    def run(data, documents=None, horizon=7, **options):
        return fit_gpt4mts(data, documents, horizon, **{"backbone": backbone, "encoder": Encoder(), **options})

    return run


@pytest.fixture(scope="module")
def plain(fit):
    values = weekly(600)
    values[100:130] = values[::11] = np.nan
    return fit(daily(values, weekly(600, 1) * 1e-6, np.full(600, 3.0)))


@pytest.fixture(scope="module")
def prompted(fit):
    """A sale or a strike is announced the day before it moves the series for three days."""
    random = np.random.default_rng(0)
    values, pairs = random.normal(size=900), []
    for day in range(10, 890, 6):
        word = random.choice(["sale", "strike"])
        values[day + 1 : day + 4] += 6 if word == "sale" else -6
        pairs.append((DAYS[day], word))
    return fit(daily(values), read_documents(pairs), horizon=3, lookback=8, steps=300), daily(values[:881])


def test_patches_cover_every_step_and_repeat_the_last():
    assert patched(torch.arange(15)[None])[0].tolist() == [[*range(8)], [*range(4, 12)], [*range(8, 15), 14]]


def test_a_gap_is_filled_without_looking_ahead():
    values = np.array([0, np.nan, 2, np.nan, 100, np.nan])
    windows = Windows.cut(tracks(daily(values), None, Encoder()), [np.array([4])], 4, 2)
    assert windows.histories.tolist() == [[0, 1, 2, 2]]
    assert usable_origins(values, 0, 6, 2, 1).tolist() == [2, 4]


def test_a_step_has_the_mean_vector_of_its_documents_and_each_is_embedded_once():
    encoder = Encoder()
    documents = read_documents([(DAYS[1], "sale"), (DAYS[1], "calm"), (DAYS[2], "strike"), (DAYS[3], "sale later")])
    found = tracks(daily([1, 2, 3], [4, 5, 6], [7]), documents, encoder)
    texts = Windows.cut(found[::-1], [np.array([], int), np.array([3]), np.array([3])], 3, 1).texts(3)
    assert texts.tolist() == [[[0, 0, 0], [0.5, 0, 0.5], [0, 1, 0]]] * 2
    assert sorted(text for text in encoder.read if "shop" not in text) == ["calm", "sale", "strike"]


def test_it_learns_a_season_through_gaps_and_its_interval_holds(plain):
    values = weekly(400, 5)
    ends = range(100, 390, 5)
    bands = plain.quantiles(daily(*(values[:end] for end in ends)), None, 7, BAND)
    truth = np.array([values[end : end + 7] for end in ends])
    assert np.abs(bands[:, 1] - truth).mean() < 1.6
    assert 0.7 < ((bands[:, 0] <= truth) & (truth <= bands[:, 2])).mean() < 0.92


def test_variables_are_independent_and_keep_their_units(plain):
    values = weekly(50)
    found = plain.quantiles(daily(values, values * 1e-3 + 1e6, np.full(20, 3.0)), None, 4, BAND)
    assert found.shape == (3, 3, 4)
    np.testing.assert_allclose(found[0], plain.quantiles(daily(values), None, 7, BAND)[0, :, :4], rtol=1e-5)
    np.testing.assert_allclose((found[1] - 1e6) * 1e3, found[0], rtol=1e-5)
    assert (found[2] == 3).all()


def test_an_announcement_moves_the_forecast_its_way(prompted):
    model, data = prompted
    sale, strike = (model.quantiles(data, read_documents([(DAYS[880], word)]), 3, [0.5]) for word in ("sale", "strike"))
    assert (sale - strike).min() > 1


def test_nothing_after_the_origin_is_read(prompted):
    model, data = prompted
    found = model.quantiles(data, read_documents([(DAYS[881], "a secret sale")]), 3, BAND)
    np.testing.assert_array_equal(found, model.quantiles(data, None, 3, BAND))
    assert "a secret sale" not in model.encoder.read


def test_only_norms_and_positions_of_the_backbone_change(prompted, backbone):
    before = GPT2Model.from_pretrained(backbone).state_dict()
    for name, weight in prompted[0].network.gpt.state_dict().items():
        assert torch.equal(weight, before[name][: len(weight)]) != ("ln_" in name or "wpe" in name), name


def test_a_seed_repeats(fit):
    data = daily(weekly(60))
    first, again, other = (fit(data, seed=seed, steps=3).quantiles(data, None, 7, BAND) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_a_saved_model_forecasts_the_same_and_holds_no_frozen_weight(prompted, tmp_path):
    model, data = prompted
    documents = read_documents([(DAYS[880], "sale")])
    model.save(tmp_path / "fitted")
    found = GPT4MTS.load(tmp_path / "fitted", Encoder()).quantiles(data, documents, 3, BAND)
    np.testing.assert_allclose(found, model.quantiles(data, documents, 3, BAND), atol=1e-5)
    assert not any("attn" in name or "mlp" in name for name in load_file(tmp_path / "fitted" / WEIGHTS_FILE))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 99}, "Upgrade"), ({"horizon": 9}, "do not fit"), ({"layers": 1}, "do not fit")],
)
def test_a_changed_configuration_is_refused(plain, tmp_path, change, message):
    plain.save(tmp_path)
    (tmp_path / CONFIG_FILE).write_text(json.dumps(json.loads((tmp_path / CONFIG_FILE).read_text()) | change))
    with pytest.raises(InputError, match=message):
        GPT4MTS.load(tmp_path)


def test_a_wrong_or_damaged_folder_is_refused(plain, tmp_path):
    with pytest.raises(InputError, match="has no gpt4mts_config"):
        GPT4MTS.load(tmp_path)
    plain.save(tmp_path)
    (tmp_path / WEIGHTS_FILE).write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged"):
        GPT4MTS.load(tmp_path)
    with pytest.raises(InputError, match="Cannot write"):
        plain.save(tmp_path / CONFIG_FILE)


@pytest.mark.parametrize(
    ("values", "pairs", "horizon", "levels", "message"),
    [
        (weekly(30), None, 8, BAND, "1 to 7 steps, not 8"),
        (weekly(30), None, 7, [80], "between 0 and 1"),
        (weekly(30), [(DAYS[29], "sale")], 7, BAND, "fitted without documents"),
        (weekly(9), None, 7, BAND, "has 9 points, and this GPT4MTS reads 15"),
        ([1.0] + [np.nan] * 15, None, 7, BAND, "no value in its last 15"),
    ],
)
def test_a_forecast_it_cannot_make_is_refused(plain, values, pairs, horizon, levels, message):
    with pytest.raises(InputError, match=message):
        plain.quantiles(daily(values), pairs and read_documents(pairs), horizon, levels)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (weekly(35), {}, "has 35 points.* needs 36"),
        (weekly(99), {"lookback": 4}, "at least 8 points"),
        (weekly(300), {"lookback": 200}, "too long"),
        (weekly(99), {"horizon": 0}, "at least 1"),
        (np.ones(99), {}, "constant"),
        ([*weekly(70), *[np.nan] * 30], {}, "too many gaps"),
        (weekly(99), {"documents": read_documents([(DAYS[95], "sale")])}, "No document falls"),
    ],
)
def test_what_cannot_be_fitted_is_refused(fit, values, options, message):
    with pytest.raises(InputError, match=message):
        fit(daily(values), **options)


def test_the_shortest_series_that_the_message_asks_for_fits(fit):
    assert fit(daily(weekly(36)), steps=1).config.lookback == 8


def test_a_backbone_of_another_family_is_refused(fit, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(InputError, match="It is a bert model"):
        fit(daily(weekly(60)), backbone=tmp_path)


def test_naive_forecasts():
    found = naive_forecasts(np.array([[1.0, 2, 3, 6]]), 4, 3)
    assert {name: points[0].tolist() for name, points in found.items()} == {
        "last value": [6, 6, 6, 6],
        "lookback mean": [3, 3, 3, 3],
        "seasonal naive": [2, 3, 6, 2],
    }


class LastValue:
    def quantiles(self, histories, horizon):
        return np.tile(np.array(histories)[:, -1, None, None], (1, len(LEVELS), horizon))


def test_gdelt_follows_the_protocol(backbone, tmp_path):
    line = np.arange(100.0)
    event = pd.DataFrame({"Date": DAYS[:100], **dict.fromkeys(gdelt.VARIABLES, line), "summary": ["sale", "calm"] * 50})
    pd.concat([event.assign(EventRootCode=code) for code in (1, 2, 3)])[::-1].to_csv(tmp_path / "US.csv")
    figures = gdelt.evaluate(tmp_path, 2, 2, backbone=backbone, steps=2, encoder=Encoder(), prior=LastValue()).figures
    assert (figures["event types"], figures["test windows"]) == (2, 2 * 3 * 4)
    assert figures["seasonal naive"]["MAE"] == pytest.approx(7 / line[:70].std(), abs=1e-4)
    assert figures["Chronos-2"]["MSE"] == figures["last value"]["MSE"]
    prompted, plain = (np.array(figures[name]["MSE"]["seeds"]) for name in ("GPT4MTS", "GPT4MTS without text"))
    assert figures["gain from text, %"]["MSE"]["seeds"] == pytest.approx(100 * (1 - prompted / plain), abs=0.1)


def test_gdelt_needs_its_tables(tmp_path):
    with pytest.raises(InputError, match="no GDELT table"):
        gdelt.evaluate(tmp_path)
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="is not a GDELT table"):
        gdelt.evaluate(tmp_path)
