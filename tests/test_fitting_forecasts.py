"""Fitting the forecaster to someone's own series."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from chatts_mm import Assistant, InputError
from chatts_mm.eval.forecast.metrics import certain, covered, pinball
from chatts_mm.train.correction import Errors, fit_correction
from chatts_mm.train.recipe import load_recipe
from chatts_mm.train.run import train


def recipe(**changes):
    base = load_recipe("forecast")
    return replace(base, forecast=replace(base.forecast, steps=2, horizon=4, context=8, batch_rows=4, **changes))


def test_a_fitted_checkpoint_knows_a_season_that_its_context_is_too_short_for(bundled, tmp_path):
    months = pd.date_range("2005-01-01", periods=11 * 12 + 2, freq="MS", name="date")
    values = 100 + 30 * (months.month == 12) + np.random.default_rng(0).standard_normal(len(months))
    past = pd.DataFrame({"sales": values}, months)[:-4]
    past.to_csv(tmp_path / "sales.csv")
    pd.DataFrame({"date": months[5:7], "text": "Sales rose."}).to_csv(tmp_path / "notes.csv", index=False)
    own = recipe(data=str(tmp_path / "sales.csv"), documents=str(tmp_path / "notes.csv"))
    fitted = Assistant.from_pretrained(train(own, tmp_path / "run"))
    errors = [np.abs(bot.forecast(past[-8:], 4).quantile(0.5)[0] - values[-4:]).max() for bot in (fitted, bundled)]
    assert errors[0] < 0.75 * errors[1]
    assert "it reaches 4 steps" in fitted.forecast(past, 5).notes[0]
    old, new = (bot.decoder.denoiser.state_dict() for bot in (bundled, fitted))
    assert {name.split(".")[0] for name in old if not torch.equal(old[name], new[name])} == {"scenario"}


def test_fitting_needs_data_and_enough_of_it(tmp_path):
    with pytest.raises(InputError, match="--data"):
        train(recipe(), tmp_path / "run")
    (tmp_path / "short.csv").write_text("y\n" + "\n".join(map(str, range(20))))
    with pytest.raises(InputError, match="too few"):
        train(recipe(data=str(tmp_path / "short.csv")), tmp_path / "run")


def test_a_correction_learns_a_bias_from_the_training_part_alone_and_leaves_noise_alone():
    random = np.random.default_rng(0)
    features, noise = np.c_[np.ones(300), random.standard_normal((300, 6))], random.standard_normal((300, 2))
    errors = Errors(np.arange(300), features, np.ones((300, 1)), noise)
    assert np.abs(fit_correction(errors, 300)).max() < 0.05
    biased = replace(errors, misses=noise + 3 + 50 * (np.arange(300) > 200)[:, None])
    assert 1 < fit_correction(biased, 200)[0].mean() < 3.2


def test_the_pinball_loss_of_a_point_is_half_its_error():
    quantiles, truth = certain(np.array([1.0, 5.0])), np.array([3.0, 5.0])
    assert np.allclose(pinball(quantiles, truth), [1, 0]) and list(covered(quantiles, truth)) == [0, 1]
