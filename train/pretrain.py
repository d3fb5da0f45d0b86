"""Encoder pre-training: a class for every point, and the global attributes, from the generator's labels."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from chatts_mm.data_gen.generator import MAX_LENGTH, MIN_LENGTH, Wish, draw_series
from chatts_mm.dice import Dice
from chatts_mm.encoders.normalise import point_features
from chatts_mm.encoders.patch_encoder import PatchEncoder
from chatts_mm.encoders.taxonomy import EVENTS, NOISES, SEASONS, TRENDS
from chatts_mm.train.loop import Batch, fit
from chatts_mm.train.recipe import EncoderStage

_LENGTHS = ((MIN_LENGTH, 48), (48, 200), (200, 320), (320, 1024), (1024, MAX_LENGTH))
_LENGTH_WEIGHTS = (3, 24, 38, 32, 3)


def labelled_batch(seed: int, points: int, index: int) -> Batch:
    dice = Dice(f"encoder {seed} {index}")
    length = dice.between(*dice.choices(_LENGTHS, _LENGTH_WEIGHTS)[0])
    samples = [draw_series(dice, length, Wish(balance=0.5)) for _ in range(max(1, points // max(length, 64)))]
    classes = np.zeros((len(samples), length), np.int64)
    weights = np.ones(classes.shape, np.float32)
    for row, sample in enumerate(samples):
        for event in sample.attributes.events:
            classes[row, event.start : event.end] = 1 + EVENTS.index(event.kind)
            # A one-point spike counts about as much as a long plateau, and an event's start counts most.
            weights[row, event.start : event.end] = 0.5 + 6 / (event.end - event.start)
            weights[row, event.start - 1 : event.start + 1] += 1
    pools = [sample.attributes for sample in samples]
    kinds = [(TRENDS.index(a.trend.kind), SEASONS.index(a.season.kind), NOISES.index(a.noise.kind)) for a in pools]
    return {
        "features": torch.from_numpy(np.stack([point_features(sample.values) for sample in samples])),
        "classes": torch.from_numpy(classes),
        "weights": torch.from_numpy(weights),
        "kinds": torch.tensor(kinds),
    }


class Objective(nn.Module):
    def __init__(self, encoder: PatchEncoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, features: Tensor, classes: Tensor, weights: Tensor, kinds: Tensor) -> dict[str, Tensor]:
        _, points, *heads = self.encoder(features)
        point_losses = cross_entropy(points.flatten(0, 1).float(), classes.flatten(), reduction="none")
        global_loss = sum(cross_entropy(logits.float(), kinds[:, i]) for i, logits in enumerate(heads))
        return {"loss": (point_losses * weights.flatten()).mean() + 0.2 * global_loss}


def pretrain(encoder: PatchEncoder, stage: EncoderStage, folder: Path, seed: int) -> None:
    fit(Objective(encoder), partial(labelled_batch, seed, stage.batch_points), stage, folder, seed)
