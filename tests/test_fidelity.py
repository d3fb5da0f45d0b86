import json
import re

import numpy as np
import pandas as pd
import pytest

from chatts_mm.errors import InputError
from chatts_mm.eval.generation import cttp, fidelity
from chatts_mm.eval.generation.datasets import THIRDS, describe, ettm1, synthetic
from chatts_mm.eval.generation.metrics import frechet_distance, retrieval_accuracy


@pytest.fixture(scope="module")
def pairs():
    split = synthetic(2, train=600, test=0).train
    return list(zip(split.series, split.captions, strict=True))


def test_the_second_variable_is_what_the_caption_says(pairs):
    for (first, second), caption in pairs:
        if shift := re.search(r"(\d+) steps (later|earlier)", caption):
            expected = np.roll(first, int(shift[1]) * (1 if shift[2] == "later" else -1))
        else:
            expected = -first if "upside down" in caption else first[::-1]
        assert np.array_equal(second, expected)


def test_trends_and_cycles_match_their_captions(pairs):
    time = np.linspace(0, 1, 128)
    straight = [(x[0], text) for x, text in pairs if "linear" in text and not re.search("peak|dip", text)]
    assert len(straight) > 30
    for values, caption in straight:
        cycles = [int(count) for count in re.findall(r"(\d+) cycle", caption)]
        waves = [wave(2 * np.pi * count * time) for count in cycles for wave in (np.sin, np.cos)]
        basis = np.column_stack([2 * time - 1, *waves])
        weights = np.linalg.lstsq(basis, values)[0]
        assert weights[0] == pytest.approx(1 if "rising" in caption else -1, abs=0.07)
        assert (np.hypot(weights[1::2], weights[2::2]) > 0.07).all()
        assert (values - basis @ weights).std() < 0.08


def test_shapelets_lie_in_the_third_that_the_caption_names(pairs):
    plain = [(x[0], text) for x, text in pairs if "no ripple" in text and "no season" in text]
    assert len(plain) > 20
    for values, caption in plain:
        bumps = values[4:-4] - (values[:-8] + values[8:]) / 2
        for name, part in zip(THIRDS, np.split(bumps, [38, 81]), strict=True):
            assert (part.max() > 0.8) >= bool(re.search(f"{name} has (one|twin) peak", caption))
            assert (part.min() < -0.8) >= (f"{name} has a dip" in caption)
            assert (np.abs(part).max() > 0.8) == (f"{name} has" in caption)


def test_real_series_are_captioned_by_their_features():
    wave = np.sin(np.arange(120) * 2 * np.pi / 40 - np.pi / 2)
    cycle, ramp, flat = describe(np.stack([wave, np.linspace(1, -1, 120), np.zeros(120)]))
    assert cycle.startswith("No skew, light tails. Overall it stays level. The main frequency is 3.")
    assert cycle.count("with 1 peak.") == 3
    assert "Overall it falls fast." in ramp and "The middle falls slowly, with 0 peaks." in ramp
    assert flat.count("stays level") == 4


def test_ettm1_tests_on_later_times_than_it_trains_on(tmp_path):
    columns = ["HUFL", "HULL", "MUFL", "MULL", "LUFL", "LULL", "OT"]
    pd.DataFrame(dict.fromkeys(columns, range(3000))).to_csv(tmp_path / "ETTm1.csv")
    dataset = ettm1(tmp_path)
    assert dataset.train.series.shape == (7 * 80, 1, 120) and len(dataset.test) == 7 * 10
    assert dataset.train.series.max() < dataset.test.series.min()
    with pytest.raises(InputError, match=r"Could not read .*ETTm1\.csv"):
        ettm1(tmp_path / "absent")


def test_frechet_distance_has_its_known_value_on_gaussians():
    random = np.random.default_rng(0)
    first, second = random.normal(size=(2, 50_000, 3))
    turn = np.linalg.qr(random.normal(size=(3, 3)))[0]
    # The squared distance of the means is 4, and that of the deviations 4 + 0 + 1.
    distance = frechet_distance(first * [1, 2, 1] @ turn, (second * [3, 2, 0] + [0, 2, 0]) @ turn)
    assert distance == pytest.approx(9, rel=0.02)
    assert frechet_distance(first, first) == pytest.approx(0, abs=1e-9)


def test_retrieval_accepts_a_caption_with_the_same_words():
    assert retrieval_accuracy(np.eye(4), np.eye(4)[[1, 0, 3, 2]], ["a", "a", "b", "c"]) == 0.5


def test_a_tiny_run_gives_finite_figures_and_a_rerun_trains_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(fidelity, "load_set", lambda name, data: synthetic(2, train=16, test=8))
    monkeypatch.setattr(fidelity, "BATCH_SIZE", 4)
    monkeypatch.setattr(cttp, "STEPS", 2)
    report = fidelity.evaluate_fidelity(None, tmp_path, steps=2, limit=4, sets=["Synth-M", "ETTm1"])
    assert list(report.figures) == ["Synth-M"] and not capsys.readouterr().out
    figures = json.loads(json.dumps(report.figures["Synth-M"], allow_nan=False))
    assert figures["captions"] == 4 and figures["real"]["j_ftsd"] >= figures["real"]["fid"] > 0
    assert figures["paper"]["steps"] >= figures["ours"]["steps"] == 2
    assert figures["paper"]["seconds"] >= figures["ours"]["seconds"]

    for name in ("fit_decoder", "fit_paper"):
        monkeypatch.setattr(fidelity, name, None)
    assert fidelity.evaluate_fidelity(None, tmp_path, steps=2, limit=4, sets=["Synth-M"]) == report
