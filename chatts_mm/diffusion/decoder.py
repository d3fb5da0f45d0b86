"""The decoder as its callers see it: briefs in, series out."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from chatts_mm.diffusion.conditions import Brief, TextFeatures, collate
from chatts_mm.diffusion.config import FORMAT_VERSION, DecoderConfig
from chatts_mm.diffusion.denoiser import Denoiser, Estimate
from chatts_mm.diffusion.sampler import STEPS, Predict, schedule, solve
from chatts_mm.encoders.text import SentenceEncoder
from chatts_mm.errors import InputError
from chatts_mm.model.checkpoint import BUNDLED, checkpoint_folder
from chatts_mm.precision import device
from chatts_mm.series import Floats
from chatts_mm.writing import whole_folder

CONFIG_FILE, WEIGHTS_FILE = "decoder_config.json", "decoder.safetensors"

Correct = Callable[[Floats], Floats]
"""Moves a batch of clean series, (batch, variables, length), to where they should be."""


class Decoder:
    def __init__(self, denoiser: Denoiser, encoder: SentenceEncoder | None = None) -> None:
        self.denoiser = denoiser
        shared = encoder is not None and encoder.model == self.config.text_model
        self.features = TextFeatures(encoder if encoder and shared else SentenceEncoder(self.config.text_model))

    @property
    def config(self) -> DecoderConfig:
        return self.denoiser.config

    @classmethod
    def load(cls, folder: Path, encoder: SentenceEncoder | None = None) -> Self:
        try:
            table = json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8"))
            if table["format_version"] > FORMAT_VERSION:
                raise InputError(f"This decoder has format {table['format_version']}. Upgrade chatts-mm to open it.")
            denoiser = Denoiser(DecoderConfig(**table))
            denoiser.load_state_dict(load_file(folder / WEIGHTS_FILE))
        except InputError:
            raise
        except (OSError, ValueError, TypeError, KeyError, RuntimeError, SafetensorError) as error:
            raise InputError(f"Could not load the decoder in {folder}: {str(error).splitlines()[0]}") from error
        return cls(denoiser.eval().to(device()), encoder)

    def save(self, folder: Path) -> None:
        weights = {name: weight.contiguous() for name, weight in self.denoiser.state_dict().items()}
        with whole_folder(folder) as draft:
            (draft / CONFIG_FILE).write_text(json.dumps(asdict(self.config), indent=2) + "\n", encoding="utf-8")
            save_file(weights, draft / WEIGHTS_FILE)

    @torch.inference_mode()
    def sample(
        self, briefs: Sequence[Brief], noise: Floats, steps: int = STEPS, guidance: float | None = None
    ) -> Floats:
        """One series for each brief, shaped as the white `noise` that it starts from: (batch, variables, length)."""
        sigmas = schedule(noise.shape[-1], steps)
        start = self._tensor(noise * sigmas[0])
        return _array(solve(self._predictor(briefs, start, guidance), start, sigmas))

    @torch.inference_mode()
    def refine(self, briefs: Sequence[Brief], noisy: Floats, sigmas: Sequence[float], correct: Correct) -> Floats:
        """Denoise from `sigmas[0]`, correcting the signal at every step."""
        start = self._tensor(noisy)
        predict = self._predictor(briefs, start, None)

        def corrected(series: Tensor, sigma: float) -> Estimate:
            signal, log_variance = predict(series, sigma)
            return Estimate(self._tensor(correct(_array(signal))), log_variance)

        return _array(solve(corrected, start, sigmas))

    def _tensor(self, values: Floats) -> Tensor:
        return torch.from_numpy(values).float().to(self.denoiser.mixer)

    def _predictor(self, briefs: Sequence[Brief], like: Tensor, guidance: float | None) -> Predict:
        """With classifier-free guidance, each series is also estimated without its words."""
        weight = self.config.guidance if guidance is None else guidance
        count, variables, length = like.shape
        unworded = [replace(brief, caption="", phrases=()) for brief in briefs] if weight != 1 else []
        conditions = collate([*briefs, *unworded], self.features, variables, length).to(like.device)
        context, observed = self.denoiser.context(conditions), conditions.observed[:count]
        free = observed.isnan()

        def predict(noisy: Tensor, sigma: float) -> Estimate:
            rows = torch.cat((noisy, noisy)) if unworded else noisy
            signal, log_variance = self.denoiser(rows, rows.new_full((len(rows), 1, 1), sigma), conditions, context)
            signal = torch.lerp(signal[count:], signal[:count], weight) if unworded else signal
            return Estimate(signal.where(free, observed), log_variance[:count].where(free, -torch.inf))

        return predict


def _array(values: Tensor) -> Floats:
    return values.cpu().numpy().astype(np.float64)


def load_decoder(name: str | Path | None, encoder: SentenceEncoder | None = None) -> Decoder:
    """The checkpoint's decoder, or the bundled one if it has none: any decoder works with any language model."""
    folder = checkpoint_folder(name)
    return Decoder.load(folder if (folder / CONFIG_FILE).exists() else BUNDLED, encoder)
