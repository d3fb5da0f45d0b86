"""The speed suite: our sampling against the paper's 50 steps, on the same machine in the same run."""

import timeit
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import torch

from chatts_mm.diffusion.conditions import Brief, TextFeatures
from chatts_mm.diffusion.decoder import Decoder
from chatts_mm.eval.generation.paper import PaperModel
from chatts_mm.eval.report import Report

REQUEST = "two correlated series with a rising trend and a cycle"
COUNT, VARIABLES, LENGTH, REPEATS = 64, 2, 128, 3


class Sampler(Protocol):
    @property
    def decoder(self) -> Decoder: ...

    def generate(self, text: str, /, *, length: int, count: int) -> Any: ...


def _best_seconds(run: Callable[[], object], decoder: Decoder) -> float:
    """After a warm-up. Each run starts with no text features remembered, so it pays for its own."""

    def forget() -> None:
        decoder.features = TextFeatures(decoder.features.encoder)

    return min(timeit.repeat(run, forget, repeat=1 + REPEATS, number=1)[1:])


def evaluate_speed(assistant: Sampler) -> Report:
    """The baseline has random weights, which take as long to run as trained ones."""
    decoder, noise = assistant.decoder, np.random.default_rng(0).standard_normal((COUNT, VARIABLES, LENGTH))
    paper = PaperModel(VARIABLES, LENGTH, decoder.config.text_width).to(decoder.denoiser.mixer.device).eval()
    runs: dict[str, Callable[[], object]] = {
        "paper": lambda: paper.sample([REQUEST] * COUNT, decoder.features, noise),
        "decoder": lambda: decoder.sample([Brief(REQUEST)] * COUNT, noise),
        "generate": lambda: assistant.generate(REQUEST, length=LENGTH, count=COUNT),
    }
    seconds = {name: _best_seconds(run, decoder) for name, run in runs.items()}
    return Report(
        {
            "shape": list(noise.shape),
            "threads": torch.get_num_threads(),
            "seconds": {name: round(taken, 3) for name, taken in seconds.items()},
            "times_faster": {name: round(seconds["paper"] / seconds[name], 2) for name in ("decoder", "generate")},
        }
    )
