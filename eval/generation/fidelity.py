"""The fidelity suite: our decoder against the paper's configuration, each trained from scratch for the same time."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import nn

from chatts_mm.dice import Dice
from chatts_mm.diffusion.conditions import Brief, TextFeatures
from chatts_mm.diffusion.config import DecoderConfig
from chatts_mm.diffusion.decoder import Decoder
from chatts_mm.diffusion.denoiser import Denoiser
from chatts_mm.encoders.text import SentenceEncoder
from chatts_mm.errors import InputError
from chatts_mm.eval.generation import cttp
from chatts_mm.eval.generation.datasets import SETS, Dataset, Split, load_set
from chatts_mm.eval.generation.metrics import Judge
from chatts_mm.eval.generation.paper import PaperModel, fit_paper
from chatts_mm.eval.report import Report, progress
from chatts_mm.precision import device
from chatts_mm.series import Floats
from chatts_mm.train.diffusion import fit_decoder
from chatts_mm.train.recipe import Stage
from chatts_mm.writing import whole_file

SEED, BATCH_SIZE, LEARNING_RATE = 0, 64, 3e-3
SAMPLING_BATCH, SAMPLING_STEPS = 128, 8
ABLATIONS = {
    "no_variable": ("stage", "resolution"),
    "no_variable_or_resolution": ("stage",),
    "no_anchors": (),
}
Figures = dict[str, float]


def evaluate_fidelity(
    data: Path | None, folder: Path, steps: int, limit: int | None, sets: Sequence[str] = SETS, ablate: bool = False
) -> Report:
    """`data` holds ETTm1.csv; without it that set is left out. Models already trained in `folder` are reused."""
    if steps < 1 or (limit is not None and limit < 2):
        raise InputError("Fidelity needs at least 1 training step and 2 test captions.")
    names = [name for name in sets if data or name != "ETTm1"] or sets
    datasets, encoder = {name: load_set(name, data) for name in names}, SentenceEncoder()
    figures = {}
    for name, dataset in datasets.items():
        trial = _Trial(dataset, encoder, folder / name, steps, limit)
        figures[name] = trial.compare()
        if ablate and name == "Synth-M":
            figures[name]["ablations"] = {key: trial.ours(key, DecoderConfig(foci=f)) for key, f in ABLATIONS.items()}
        _log(f"{name}: {figures[name]}")
    return Report(figures)


def _log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _cached(path: Path, make: Callable[[], Any]) -> Any:
    """A stopped run leaves either the whole file or none."""
    if not path.is_file():
        _log(f"Making {path}")
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as draft:
            torch.save(make(), draft)
    return torch.load(path, map_location="cpu")


def _trained(model: nn.Module, path: Path, fit: Callable[[], int]) -> Figures:
    """Give `model` its trained weights, and return what they cost. `fit` trains it and returns its steps."""

    def train() -> dict[str, Any]:
        torch.manual_seed(SEED)
        start = time.process_time()
        cost = {"steps": fit(), "seconds": round(time.process_time() - start, 2)}
        return {"weights": model.state_dict(), "cost": cost}

    saved = _cached(path, train)
    try:
        model.load_state_dict(saved["weights"])
    except RuntimeError as error:
        raise InputError(f"{path} holds another version of the model. Delete it to train again.") from error
    model.eval()
    return dict(saved["cost"])


class _Trial:
    """One data set, and the models trained on it."""

    def __init__(self, dataset: Dataset, encoder: SentenceEncoder, folder: Path, steps: int, limit: int | None) -> None:
        self.train, self.test, self.folder, self.steps = dataset.train, dataset.test[:limit], folder, steps
        self.features = TextFeatures(encoder)
        self.features.learn([*self.train.captions, *self.test.captions, ""])
        _, variables, length = self.train.series.shape
        self.sizes = variables, length, DecoderConfig().text_width
        self.device = device()
        self.judge = self._judge()

    def compare(self) -> dict[str, Any]:
        """The real test series give the floor, and their retrieval accuracy says how far to trust the CTTP model."""
        ours = self.ours("ours", DecoderConfig())
        paper = self._paper(ours["seconds"])
        names = ("fid", "j_ftsd", "cttp", "seconds")
        # A CTTP score can be negative, and a ratio to that would mislead.
        ratios = {name: round(ours[name] / paper[name], 3) if paper[name] > 0 else None for name in names}
        real = self.judge(self.test)
        return {"captions": len(self.test), "real": real, "paper": paper, "ours": ours, "ours_over_paper": ratios}

    def ours(self, name: str, config: DecoderConfig) -> Figures:
        torch.manual_seed(SEED)
        decoder = Decoder(Denoiser(config).to(self.device))
        decoder.features = self.features

        def draw(dice: Dice) -> tuple[Floats, list[Brief]]:
            series, captions = self._draw(dice)
            return series, [Brief(caption) for caption in captions]

        def fit() -> int:
            # No checkpoint outlives the run: the seconds of a resumed one would be too few.
            with TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
                fit_decoder(decoder, draw, Stage(self.steps, LEARNING_RATE, self.steps), Path(scratch), SEED)
            return self.steps

        def sample(captions: list[str], noise: Floats) -> Floats:
            return decoder.sample([Brief(caption) for caption in captions], noise, SAMPLING_STEPS, guidance=1)

        cost = _trained(decoder.denoiser, self.folder / f"{name}-{self.steps}.pt", fit)
        return self.judge(Split(self._samples(sample), self.test.captions)) | cost

    def _paper(self, seconds: float) -> Figures:
        torch.manual_seed(SEED)
        model, dice = PaperModel(*self.sizes).to(self.device), Dice(SEED)
        # The first step divides the error in the predicted noise by 0.006, so unclipped samples run far out of range.
        bound = float(np.abs(self.train.series).max())

        def fit() -> int:
            return fit_paper(model, lambda: self._draw(dice), self.features, self.steps, seconds)

        def sample(captions: list[str], noise: Floats) -> Floats:
            return model.sample(captions, self.features, noise, bound)

        cost = _trained(model, self.folder / f"paper-{self.steps}.pt", fit)
        path = self.folder / f"paper-{self.steps}-samples-{cost['steps']}-{len(self.test)}.pt"
        samples = _cached(path, lambda: torch.from_numpy(self._samples(sample)))
        return self.judge(Split(samples.numpy(), self.test.captions)) | cost

    def _judge(self) -> Judge:
        torch.manual_seed(SEED)
        model = cttp.Cttp(*self.sizes)
        _trained(model, self.folder / "cttp.pt", lambda: cttp.fit_cttp(model, self.train, self.features))
        return Judge(model, self.features, self.train)

    def _draw(self, dice: Dice) -> tuple[Floats, list[str]]:
        rows = dice.arrays.integers(len(self.train), size=BATCH_SIZE)
        return self.train.series[rows], [self.train.captions[row] for row in rows]

    def _samples(self, sample: Callable[[list[str], Floats], Floats]) -> Floats:
        """One for each test caption. Every model starts from the same noise."""
        noise = np.random.default_rng(SEED).standard_normal(self.test.series.shape)
        batches = [slice(start, start + SAMPLING_BATCH) for start in range(0, len(self.test), SAMPLING_BATCH)]
        return np.concatenate([sample(self.test.captions[rows], noise[rows]) for rows in progress(batches)])
