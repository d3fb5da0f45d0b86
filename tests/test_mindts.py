import json
import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from chatts_mm.detection.detect import detect
from chatts_mm.detection.mindts import MindTS, MindTSConfig, scoring
from chatts_mm.detection.mindts.endogenous import CLAUSES, describe
from chatts_mm.detection.mindts.exogenous import SILENT, UNREAD, Passages
from chatts_mm.detection.mindts.model import CONFIG_FILE, WEIGHTS_FILE
from chatts_mm.detection.mindts.network import WEIGHTS, Condenser, alignment_loss
from chatts_mm.detection.mindts.windows import prepare
from chatts_mm.detection.timeline import Timeline
from chatts_mm.documents import Documents, read_documents
from chatts_mm.errors import InputError
from chatts_mm.eval.anomaly import mindts as suite
from chatts_mm.eval.anomaly.datasets import TextSet
from chatts_mm.series import Series, SeriesSet

BRIEF = MindTSConfig(steps=3)


def embed(texts):
    """A bag of words, each with a random vector of its own."""
    words = [[np.random.default_rng(zlib.crc32(w.encode())).normal(size=24) for w in text.split()] for text in texts]
    return np.array([np.mean(vectors, axis=0) for vectors in words], np.float32)


def table(*columns, times=None):
    return SeriesSet(tuple(Series(f"s{i}", np.asarray(values, float), times) for i, values in enumerate(columns)))


def wave(length=600, seed=0):
    return 3 * np.sin(np.arange(length) * np.pi / 12) + np.random.default_rng(seed).normal(0, 0.3, length)


def notes(**texts):
    return Documents(tuple(texts), rows=np.array(list(texts.values())))


def shop(seed, length=1500):
    """Sales that jump whenever a promotion is announced, among notes that mean nothing."""
    random = np.random.default_rng(seed)
    values, rows = random.normal(size=length), np.arange(5, length - 20, 16)
    rows += random.integers(10, size=len(rows))
    promoted = random.random(len(rows)) < 0.6
    values[rows[promoted]] += 6
    texts = tuple("promotion today" if one else "staff meeting" for one in promoted)
    return values, Documents(texts, rows=rows), rows[promoted]


@pytest.fixture(scope="module")
def model():
    return MindTS.fit(table(wave()), notes(secret=5, other=90), config=MindTSConfig(steps=80), embed=embed)


@pytest.mark.parametrize("at", [0, 301, 602])
def test_a_spike_is_the_top_score_wherever_it_lies(model, at):
    values = wave(603, seed=1)
    values[at] += 8
    scores = model.score(table(values))
    assert scores.shape == (603,) and scores.argmax() == at and (scores > 0).all()


def test_a_huge_anomaly_in_the_fitted_data_hides_neither_itself_nor_a_small_one():
    values = wave()
    values[[100, 400]] += 1e9, 6
    scores = MindTS.fit(table(values), config=MindTSConfig(steps=80), embed=embed).score(table(values))
    assert np.argsort(-scores)[:2].tolist() == [100, 400]


def test_an_announced_jump_is_expected_and_an_unannounced_one_is_not():
    values, documents, _ = shop(0)
    fitted = MindTS.fit(table(values), documents, embed=embed)
    values, documents, jumps = shop(1)
    silent, announced = jumps[::8], np.setdiff1d(jumps, jumps[::8])
    documents = documents.take(np.flatnonzero(~np.isin(documents.rows, silent)))
    read, unread = fitted.score(table(values), documents), fitted.score(table(values))
    assert np.median(read[silent]) > 2 * np.median(read[announced])
    assert np.median(unread[announced]) > 2 * np.median(read[announced])


def test_the_seed_decides_the_scores_and_the_global_random_state_is_left_alone():
    data, documents, state = table(wave()), notes(rain=3, snow=50), torch.get_rng_state()
    with torch.inference_mode():
        first, again, other = (MindTS.fit(data, documents, seed, config=BRIEF, embed=embed) for seed in (1, 1, 2))
    assert np.array_equal(first.score(data, documents), again.score(data, documents))
    assert not np.array_equal(first.score(data, documents), other.score(data, documents))
    assert torch.equal(state, torch.get_rng_state())


def test_it_works_with_the_real_sentence_encoder_and_dated_documents():
    data, state = table(wave(96), times=pd.date_range("2024-01-01", periods=96)), torch.get_rng_state()
    documents = read_documents({"2024-02-01": "A storm closed the port.", "2024-02-20": "Prices were cut."})
    fitted = MindTS.fit(data, documents, config=BRIEF)
    assert not np.array_equal(fitted.score(data, documents), fitted.score(data))
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e300, 0), (1, 1e6)])
def test_the_unit_does_not_matter(model, scale, offset):
    assert model.score(table(wave() * scale + offset)) == pytest.approx(model.score(table(wave())), abs=1e-3)


def test_gaps_score_nothing_and_their_edges_raise_no_alarm(model):
    values = wave()
    values[100:300], values[200], values[400], values[500] = np.nan, 1, np.inf, 12
    scores = model.score(table(values))
    assert np.isfinite(scores).all() and not scores[100:300].any() and scores[400] == 0 and scores.argmax() == 500


def test_constant_and_empty_series_add_nothing(model):
    flat, empty = np.full(600, 7.0), np.full(600, np.nan)
    assert not MindTS.fit(table(flat, empty), embed=embed).score(table(flat, empty)).any()
    assert np.array_equal(model.score(table(wave(), flat, empty)), model.score(table(wave())))
    flat[40] = 8
    assert model.score(table(flat)).argmax() == 40


def test_series_on_different_clocks_are_scored_on_the_default_detectors_axis(model):
    hours, slow = pd.date_range("2024-01-01", periods=600, freq="h"), wave(200)
    slow[150] += 12
    data = SeriesSet((Series("fast", wave(), hours), Series("slow", slow, hours[::3])))
    assert detect(data, extra=model.score(data)).scores.argmax() == model.score(data).argmax() == 450


def test_a_long_series_scores_the_same_in_blocks(model, monkeypatch):
    whole = model.score(table(wave()))
    monkeypatch.setattr(scoring, "_WINDOWS", 3)
    assert model.score(table(wave())) == pytest.approx(whole, abs=1e-3)


def test_too_little_data_is_refused(model):
    assert MindTS.fit(table(wave(24)), embed=embed).score(table(wave(24))).shape == (24,)
    with pytest.raises(InputError, match="at least 24 values, not 23"):
        model.score(table(np.r_[wave(23), np.nan]))
    with pytest.raises(InputError, match="at least 24 values, not 0"):
        MindTS.fit(SeriesSet(()))


@pytest.mark.parametrize("setting", [{"steps": 0}, {"patch_size": 5}, {"width": 30}, {"keep": 1.0}])
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        MindTSConfig(**setting)


def test_a_patch_is_described_by_its_median_extremes_and_trend():
    clauses = describe(np.array([[-1.5, 0, 0, 0.2, 0.6, 9], [np.nan] * 6]))
    assert [CLAUSES[at] for at in clauses[0]] == [
        "The median is at the usual level.",
        "The minimum is well below the usual level.",
        "The maximum is far above the usual level.",
        "The series drifts up.",
    ]
    assert {CLAUSES[at] for at in clauses[1]} == {"Nothing is known about this stretch."}


def batch_of(values):
    hidden = np.arange(8)[None] % 2 == 1
    return prepare(values[None], np.ones((1, 48, 18), np.float32), hidden, np.array([False]))[0]


def test_a_hidden_value_cannot_reach_its_own_reconstruction(model):
    changed = wave(48)
    changed[8] = 100
    assert torch.equal(model.network(batch_of(changed)), model.network(batch_of(wave(48))))


def test_every_loss_is_used_and_every_weight_learns(model):
    model.network.zero_grad()
    losses = model.network.losses(batch_of(wave(48)), torch.Generator().manual_seed(0))
    sum(losses.values()).backward()
    assert losses.keys() == WEIGHTS.keys() and all(weight.grad.any() for weight in model.network.parameters())


def test_the_condensers_losses_are_the_papers():
    losses = Condenser(BRIEF).losses(torch.tensor([[0.5, 0.9, 0.5, 0.5]]))
    assert losses["bottleneck"].item() == pytest.approx((0.9 * np.log(1.8) + 0.1 * np.log(0.2)) / 4)
    assert losses["smoothness"].item() == pytest.approx(0.8 / 4)


def test_alignment_rewards_matching_each_described_patch_with_its_own_text():
    series, described = torch.eye(4)[None], torch.ones(1, 4, dtype=torch.bool)
    swapped = series[:, [0, 1, 3, 2]]
    assert alignment_loss(series, series, described) < 1e-4 < 1 < alignment_loss(series, swapped, described)
    assert alignment_loss(series, swapped, torch.tensor([[True, True, False, False]])) < 1e-4


def test_a_points_documents_become_one_passage():
    documents = Documents(("early", "a", "a", "b\n c", " ", "late"), rows=np.array([-1, 1, 1, 1, 2, 9]))
    passages = Passages.of(documents, Timeline.of(table([1, 2, 3])))
    assert passages.texts == ("a b c",) and passages.rows.tolist() == [SILENT, 2, SILENT]


def test_a_fit_reads_a_bounded_sample_of_the_documents_each_at_its_own_point():
    documents = Documents(tuple(f"note {row}" for row in range(0, 6000, 2)), rows=np.arange(0, 6000, 2))
    sample = Passages.of(documents, Timeline.of(table(wave(6000)))).sample(60)
    points = np.flatnonzero(sample.rows > SILENT)
    assert [sample.texts[row - 2] for row in sample.rows[points]] == [f"note {point}" for point in points]
    assert len(sample.texts) == 60 and points[-1] > 5000 and sample.rows[[1, 999]].tolist() == [SILENT, UNREAD]


def test_no_text_is_encoded_where_none_would_be_used():
    def refuse(texts):
        raise AssertionError(texts)

    data, documents = table(wave()), notes(rain=3)
    MindTS.fit(data, documents, config=replace(BRIEF, text=False), embed=refuse).score(data, documents)
    MindTS(MindTS.fit(data, None, config=BRIEF, embed=embed).network, refuse).score(data, documents)


def test_a_saved_model_gives_the_same_scores_and_holds_no_text(model, tmp_path):
    model.save(tmp_path / "new" / "folder")
    data, documents = table(wave(seed=3)), notes(secret=200)
    loaded = MindTS.load(tmp_path / "new" / "folder", embed)
    assert np.array_equal(loaded.score(data, documents), model.score(data, documents))
    assert not any(b"secret" in file.read_bytes() for file in (tmp_path / "new" / "folder").iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 99}, "format 99. Upgrade"), ({"width": 64}, "Could not load"), ({"odd": 1}, "odd")],
)
def test_a_foreign_config_is_refused(model, tmp_path, change, message):
    model.save(tmp_path)
    (tmp_path / CONFIG_FILE).write_text(json.dumps(json.loads((tmp_path / CONFIG_FILE).read_text()) | change))
    with pytest.raises(InputError, match=message):
        MindTS.load(tmp_path)


def test_missing_damaged_and_unwritable_folders_are_explained(model, tmp_path):
    with pytest.raises(InputError, match=r"Could not load MindTS from .*mindts_config\.json"):
        MindTS.load(tmp_path)
    model.save(tmp_path)
    (tmp_path / WEIGHTS_FILE).write_bytes(b"cut short")
    with pytest.raises(InputError, match="Could not load MindTS"):
        MindTS.load(tmp_path)
    with pytest.raises(InputError, match="it is a file"):
        model.save(tmp_path / WEIGHTS_FILE)


@pytest.mark.parametrize("text", ["", "[]", "null", '{"format_version": "1"}', '{"format_version": 1, "width": -4}'])
def test_a_damaged_config_is_refused(model, tmp_path, text):
    model.save(tmp_path)
    (tmp_path / CONFIG_FILE).write_text(text)
    with pytest.raises(InputError, match="MindTS"):
        MindTS.load(tmp_path)


def test_a_save_that_does_not_fit_the_disk_keeps_the_earlier_one(model, tmp_path, full_disk):
    model.save(tmp_path)
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    with full_disk(), pytest.raises(InputError, match="Make room"):
        model.save(tmp_path)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_the_suite_scores_every_method_on_the_last_part(tmp_path, monkeypatch):
    values, labels = np.random.default_rng(0).normal(size=(500, 2)), np.isin(np.arange(500), [420, 470])
    values[labels] += 20
    monkeypatch.setattr(suite, "load_sets", lambda *_: [TextSet("KR", values, ["news", ""] * 250, labels, 400)])
    monkeypatch.setattr(suite, "SentenceEncoder", lambda: embed)
    monkeypatch.setattr(suite, "VARIANTS", {name: replace(one, steps=3) for name, one in suite.VARIANTS.items()})
    figures = suite.evaluate(tmp_path, None).figures
    assert all(figures[method]["vus_pr"]["mean"] > 90 for method in (*suite.VARIANTS, "default joined by MindTS"))
