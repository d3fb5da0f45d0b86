import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from chatts_mm import InputError
from chatts_mm.diffusion.blending import Anchor, anchored, blend
from chatts_mm.diffusion.conditions import Brief, Phrase
from chatts_mm.diffusion.config import DecoderConfig
from chatts_mm.diffusion.decoder import CONFIG_FILE, WEIGHTS_FILE, Decoder
from chatts_mm.diffusion.denoiser import Denoiser, Estimate
from chatts_mm.diffusion.sampler import schedule, solve
from chatts_mm.encoders.multifocal import MultiFocalProcessor, attend


@pytest.fixture(scope="module")
def tiny(bundled):
    torch.manual_seed(0)
    denoiser = Denoiser(DecoderConfig(width=16, layers=1, focal_width=16))
    for weight in denoiser.parameters():
        weight.data += 0.05 * torch.randn_like(weight)
    return Decoder(denoiser.eval(), bundled.decoder.features.encoder)


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


@pytest.mark.parametrize(("variables", "length"), [(1, 2), (1, 9), (2, 127), (8, 130), (1, 8192)])
def test_one_model_makes_any_length_and_number_of_variables(tiny, variables, length):
    values = tiny.sample([Brief("a rise")], noise(1, variables, length), steps=2)
    assert values.shape == (1, variables, length)
    assert np.isfinite(values).all()


def test_padding_in_a_batch_does_not_change_a_sample(tiny):
    start, brief = noise(2, 1, 40), Brief("a rise", [Phrase("rise", 0, 0, 40)])
    wordy = Brief("many more words than the other one has " * 5, [Phrase("dip", 0, i, i + 1) for i in range(20)])
    np.testing.assert_allclose(tiny.sample([brief, wordy], start)[0], tiny.sample([brief], start[:1])[0], atol=1e-3)


def test_words_and_guidance_change_a_sample(tiny):
    start = noise(1, 1, 40)
    none, plain, strong = (tiny.sample([Brief("a rise")], start, guidance=weight) for weight in (0, 1, 3))
    np.testing.assert_allclose(strong - plain, 2 * (plain - none), atol=0.3 * np.abs(strong - plain).max())
    assert np.abs(plain - tiny.sample([Brief()], start)).max() > 1e-3


def test_observed_values_come_back_as_they_were(tiny):
    observed = np.where(np.arange(50) < 30, np.linspace(-1, 1, 50), np.nan)[None]
    values = tiny.sample([Brief(observed=observed)], noise(1, 1, 50))[0]
    np.testing.assert_allclose(values[:, :30], observed[:, :30], atol=1e-6)
    assert np.isfinite(values).all()


def test_each_focus_has_its_own_axis_and_none_gives_the_average():
    sizes, text, present = (
        {"stage": 3, "variable": 8, "resolution": 4},
        torch.randn(2, 5, 8),
        torch.ones(2, 5, dtype=bool),
    )
    read = MultiFocalProcessor(8, sizes, ("stage", "variable"))(text, present, 2)
    assert read.shape == (2, 3, 2, 4, 8)
    assert [bool(read.diff(dim=axis).any()) for axis in (1, 2, 3)] == [True, True, False]
    torch.testing.assert_close(MultiFocalProcessor(8, sizes, ())(text, present, 2)[:, 0, 0, 0], text.mean(1))


@pytest.mark.parametrize("deviation", [0.02, 0.5])
def test_few_steps_keep_all_of_a_series_own_noise(deviation):
    def exact(noisy, _):
        return Estimate(torch.zeros_like(noisy), torch.full_like(noisy, 2 * np.log(deviation)))

    sigmas = schedule(256, 4)
    drawn = solve(exact, torch.from_numpy(noise(40, 1, 256)) * sigmas[0], sigmas)
    assert float(drawn.std()) == pytest.approx(deviation, rel=0.03)


def test_anchors_that_overlap_are_met_together_and_a_band_that_holds_moves_nothing():
    values, late = np.zeros((1, 10)), 1.0 * (np.arange(10) >= 5)
    moved = anchored(values, [Anchor(0, slice(0, 5), 2, 3, np.ones(10)), Anchor(0, slice(5, 10), 8, 8, late)])
    np.testing.assert_allclose(moved[0], [2] * 5 + [8] * 5)
    np.testing.assert_array_equal(anchored(values, [Anchor(0, slice(0, 5), -1, 1, late + 1)]), values)


def test_blending_meets_an_anchor_and_leaves_the_rest(tiny):
    draft, reach = noise(1, 2, 60), 1.0 * (abs(np.arange(60) - 30) < 5)
    blended = blend(tiny, [Brief("a bump")], draft, [[Anchor(1, slice(28, 33), 50, 60, reach)]], noise(1, 2, 60))
    assert blended[0, 1, 28:33].mean() == pytest.approx(50)
    np.testing.assert_array_equal(blended[0, 0], draft[0, 0])
    np.testing.assert_array_equal(blended[0, 1, reach == 0], draft[0, 1, reach == 0])


def test_a_saved_decoder_opens_the_same_and_a_newer_or_damaged_one_is_refused(tiny, tmp_path):
    tiny.save(tmp_path)
    opened, start = Decoder.load(tmp_path, tiny.features.encoder), noise(1, 1, 20)
    np.testing.assert_array_equal(opened.sample([Brief("a")], start), tiny.sample([Brief("a")], start))
    (tmp_path / WEIGHTS_FILE).write_bytes(b"nonsense")
    with pytest.raises(InputError, match="Could not load the decoder"):
        Decoder.load(tmp_path)
    (tmp_path / CONFIG_FILE).write_text(json.dumps(vars(replace(tiny.config, format_version=99))))
    with pytest.raises(InputError, match="format 99"):
        Decoder.load(tmp_path)


@pytest.mark.parametrize("shape", [(4, 200, 200), (200,), (2, 1, 1, 1, 200)])
def test_long_attention_is_the_same_in_sampling_as_in_training(shape):
    torch.manual_seed(0)
    parts, bias = torch.randn(3, 2, 3, 200, 16), torch.randn(shape)
    with torch.no_grad():
        sampled = attend(*parts, 4, bias)
    assert torch.allclose(sampled, attend(*parts, 4, bias), atol=1e-5)
