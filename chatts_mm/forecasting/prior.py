"""The numerical prior: Chronos-2's quantiles for a history, with no text."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from huggingface_hub import snapshot_download
from safetensors import SafetensorError

from chatts_mm.diffusion.scaling import Scaling
from chatts_mm.encoders.hub import quiet
from chatts_mm.encoders.once import built_once
from chatts_mm.errors import InputError
from chatts_mm.series import Floats

DEFAULT_MODEL = "amazon/chronos-2"
LEVELS = (0.01, *(step / 20 for step in range(1, 20)), 0.99)
MEDIAN = LEVELS.index(0.5)
CONTEXT = 8192
_BATCH_POINTS = 16384
_FILES = ["config.json", "*.safetensors"]


class Prior:
    """Each history is forecast by itself, so its neighbours never change it. The model is fetched at first use."""

    def __init__(self, model: str = DEFAULT_MODEL) -> None:
        self.model = model

    def quantiles(self, histories: Sequence[Floats], horizon: int) -> Floats:
        """(histories, len(LEVELS), horizon). The histories are evenly spaced, and each has a valid value."""
        histories = [history[-CONTEXT:] for history in histories]
        found = np.empty((len(histories), len(LEVELS), horizon))
        varying = []
        for row, history in enumerate(histories):
            found[row] = np.nanmax(history)
            varying += [row] * bool(np.nanmax(history) > np.nanmin(history))
        if varying:
            # The model normalises in float32, which would lose a small movement on a large level.
            scalings = [Scaling.of(histories[row]) for row in varying]
            inputs = [scaling.inward(histories[row]) for row, scaling in zip(varying, scalings, strict=True)]
            for row, scaling, levels in zip(varying, scalings, self._predict(inputs, horizon), strict=True):
                found[row] = scaling.outward(np.sort(levels[0].double().numpy(), axis=0))
        return found

    def _predict(self, inputs: list[Floats], horizon: int) -> list[torch.Tensor]:
        size = int(np.clip(_BATCH_POINTS // (max(map(len, inputs)) + horizon), 1, 64))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "We recommend keeping prediction length")
            return list(self._pipeline.predict(inputs, prediction_length=horizon, batch_size=size))

    @built_once
    def _pipeline(self) -> Any:
        from chronos import Chronos2Pipeline

        device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            try:
                with quiet():
                    return Chronos2Pipeline.from_pretrained(self.model, local_files_only=True, device_map=device)
            except OSError:
                folder = snapshot_download(self.model, allow_patterns=_FILES)  # this shows its progress
                with quiet():
                    return Chronos2Pipeline.from_pretrained(folder, device_map=device)
        except (OSError, ValueError, SafetensorError) as error:
            raise InputError(
                f"Could not load {self.model}, which forecasts stand on: {str(error).splitlines()[0]} "
                "The first forecast needs the network to download it."
            ) from error
