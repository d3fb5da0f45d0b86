"""Contrastive text and time series pretraining (CTTP): the model in whose space fidelity is measured."""

import re
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from chatts_mm.diffusion.conditions import TextFeatures
from chatts_mm.encoders.multifocal import feed_forward
from chatts_mm.eval.generation.datasets import Split
from chatts_mm.series import Floats

STEPS, BATCH_SIZE, LEARNING_RATE = 1500, 128, 3e-3
WIDTH, PATCH, STRIDE = 64, 16, 8
_SENTENCE = re.compile(r"\S[^.]*\.")


def _bags(captions: Sequence[str], features: TextFeatures) -> tuple[Tensor, Tensor]:
    """Each distinct sentence's mean token state, and which captions hold it: (sentences, width), (count, sentences)."""
    columns: dict[str, int] = {}
    held = [[columns.setdefault(one, len(columns)) for one in _SENTENCE.findall(caption)] for caption in captions]
    bags = np.zeros((len(captions), len(columns)), np.float32)
    for bag, found in zip(bags, held, strict=True):
        bag[found] = 1
    return torch.from_numpy(np.stack([features(sentence).mean(0) for sentence in columns])), torch.from_numpy(bags)


class Cttp(nn.Module):
    """As in the paper, the embeddings are not normalised and their similarity is the dot product."""

    centre: Tensor

    def __init__(self, variables: int, length: int, text_width: int) -> None:
        super().__init__()
        patches = (length - PATCH) // STRIDE + 1
        self.patch = nn.Linear(variables * PATCH, WIDTH)
        self.position = nn.Parameter(torch.randn(patches, WIDTH) * 0.2)
        self.layers = nn.Sequential(
            *(nn.TransformerEncoderLayer(WIDTH, 2, 2 * WIDTH, 0, batch_first=True, norm_first=True) for _ in range(2)),
            nn.LayerNorm(WIDTH),
            nn.Flatten(),
            feed_forward(patches * WIDTH, 2 * WIDTH, WIDTH),
        )
        # Sentences from one template have nearly the same states, so what they share is taken off first.
        self.register_buffer("centre", torch.zeros(text_width))
        self.sentence = nn.Sequential(nn.LayerNorm(text_width), feed_forward(text_width, 2 * WIDTH, 2 * WIDTH))
        self.caption = feed_forward(2 * WIDTH, 4 * WIDTH, WIDTH)

    def of_series(self, series: Tensor) -> Tensor:
        patches = series.unfold(-1, PATCH, STRIDE).transpose(1, 2).flatten(2)
        return torch.as_tensor(self.layers(self.patch(patches) + self.position))

    def of_text(self, sentences: Tensor, bags: Tensor) -> Tensor:
        return torch.as_tensor(self.caption(bags @ self.sentence(sentences - self.centre)))

    @torch.inference_mode()
    def embed(self, split: Split, features: TextFeatures) -> tuple[Floats, Floats]:
        """The series' embeddings and the captions', each (count, WIDTH)."""
        batches = torch.from_numpy(split.series).float().split(BATCH_SIZE)
        series = torch.cat([self.of_series(batch) for batch in batches])
        return series.double().numpy(), self.of_text(*_bags(split.captions, features)).double().numpy()


def fit_cttp(model: Cttp, train: Split, features: TextFeatures) -> int:
    """Train with the symmetric contrastive loss, and return the steps taken."""
    series, (sentences, bags) = torch.from_numpy(train.series).float(), _bags(train.captions, features)
    model.centre.copy_(sentences.mean(0))
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, (0.9, 0.95), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 50, 1 - step / STEPS))
    for _ in range(STEPS):
        rows = torch.randperm(len(train))[:BATCH_SIZE]
        scores, pairs = model.of_series(series[rows]) @ model.of_text(sentences, bags[rows]).T, torch.arange(len(rows))
        optimizer.zero_grad()
        ((cross_entropy(scores, pairs) + cross_entropy(scores.T, pairs)) / 2).backward()
        optimizer.step()
        schedule.step()
    return STEPS
