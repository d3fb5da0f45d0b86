"""Training the diffusion decoder: its loss, and the stage that fits it to batches of captioned series."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from chatts_mm.dice import Dice
from chatts_mm.diffusion.conditions import Brief, Conditions, collate
from chatts_mm.diffusion.decoder import Decoder
from chatts_mm.diffusion.denoiser import SIGMA_MIN, Denoiser, sigma_max
from chatts_mm.series import Floats
from chatts_mm.train.loop import Batch, fit
from chatts_mm.train.recipe import Stage

Draw = Callable[[Dice], tuple[Floats, Sequence[Brief]]]
"""Draws a batch: series in the decoder's units, (batch, variables, length), and a brief for each."""
_UNWORDED = 0.1
_GOOD_ENOUGH = 0.02


class Objective(nn.Module):
    def __init__(self, denoiser: Denoiser) -> None:
        super().__init__()
        self.denoiser = denoiser

    def forward(self, clean: Tensor, noise: Tensor, sigma: Tensor, steering: list[Tensor]) -> dict[str, Tensor]:
        noisy, conditions = clean + sigma * noise, Conditions(*steering)
        estimate = self.denoiser(noisy, sigma, conditions, self.denoiser.context(conditions))
        free = conditions.observed.isnan()
        error = (estimate.denoised(noisy, sigma) - clean) * free
        # Errors between neighbours count again: they are what makes a smooth series look rough.
        squares = error.square().mean(-1, keepdim=True) + error.diff().square().mean(-1, keepdim=True) / 2
        # The variance is that of the white part of what the signal leaves, which neighbours' differences isolate.
        steps = (clean - estimate.signal.detach()).diff().square() / 2
        white = torch.cat((steps[..., :1], (steps[..., 1:] + steps[..., :-1]) / 2, steps[..., -1:]), dim=-1)
        surprise = (estimate.log_variance + (white * (-estimate.log_variance).exp() + 1).log() * 2.5) * free
        # Every weight needs a gradient at every step, those for several variables included.
        unused = sum(weight.flatten()[0] for weight in self.parameters()) * 0
        # In logarithms, a clean series that is nearly right teaches as much as a noisy one that can never be.
        return {"loss": (squares * (sigma**-2 + 8) + _GOOD_ENOUGH).log().mean() + 0.2 * surprise.mean() + unused}


def _batch(decoder: Decoder, draw: Draw, seed: int, index: int) -> Batch:
    dice = Dice(f"decoder {seed} {index}")
    clean, briefs = draw(dice)
    count, variables, length = clean.shape
    briefs = [replace(b, caption="", phrases=()) if b.outlook is None and dice.chance(_UNWORDED) else b for b in briefs]
    levels = (dice.arrays.permutation(count) + dice.arrays.random(count)) / count
    sigma = SIGMA_MIN * np.exp(levels * math.log(sigma_max(length) / SIGMA_MIN))
    return {
        "clean": torch.from_numpy(clean).float(),
        "noise": torch.from_numpy(dice.arrays.standard_normal(clean.shape, np.float32)),
        "sigma": torch.from_numpy(sigma).float()[:, None, None],
        "steering": list(collate(briefs, decoder.features, variables, length)),
    }


def fit_decoder(decoder: Decoder, draw: Draw, stage: Stage, folder: Path, seed: int) -> None:
    fit(Objective(decoder.denoiser), lambda index: _batch(decoder, draw, seed, index), stage, folder, seed)
    decoder.denoiser.eval()
