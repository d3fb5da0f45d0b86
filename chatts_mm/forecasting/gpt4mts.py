"""A fitted GPT4MTS: its forecasts, and its folder."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from chatts_mm.diffusion.scaling import Scaling
from chatts_mm.documents import Documents
from chatts_mm.encoders.text import DEFAULT_MODEL, SentenceEncoder
from chatts_mm.errors import InputError
from chatts_mm.forecasting.gpt4mts_network import FORMAT_VERSION, GPT4MTSConfig, Network
from chatts_mm.forecasting.gpt4mts_windows import Windows, tracks, usual_spread
from chatts_mm.precision import device
from chatts_mm.series import Floats, Series, SeriesSet
from chatts_mm.writing import whole_folder

CONFIG_FILE, WEIGHTS_FILE = "gpt4mts_config.json", "gpt4mts.safetensors"
ERROR_LEVELS = np.linspace(0, 1, 201)
_BATCH_PATCHES = 512


def offsets(network: Network, windows: Windows) -> Tensor:
    """Forecasts after reversible instance normalisation: in each history's standard deviations from its mean."""
    inputs = Scaling.of(windows.histories).inward(windows.histories), windows.texts(network.config.text_width)
    found: Tensor = network(*(torch.from_numpy(array).float().to(network.head.weight) for array in inputs))
    return found


@torch.no_grad()
def point_forecasts(network: Network, windows: Windows) -> Floats:
    """(windows, horizon), in the data's units. A constant history stays constant."""
    size = max(1, _BATCH_PATCHES // network.config.patches)
    found = torch.cat([offsets(network, windows[at : at + size]) for at in range(0, len(windows), size)])
    level, spread = windows.histories.mean(axis=1, keepdims=True), windows.histories.std(axis=1, keepdims=True)
    return np.asarray(level + spread * found.cpu().numpy())


def error_scales(windows: Windows, usual: Floats) -> Floats:
    """(windows, 1): a window's spread blended with its variable's `usual` one, as a calm spell does not last."""
    return np.asarray(np.hypot(windows.histories.std(axis=1), usual[windows.sources]))[:, None]


class GPT4MTS:
    """`errors` is (len(ERROR_LEVELS), horizon): the quantiles of the validation errors, over `error_scales`."""

    def __init__(self, network: Network, errors: Floats, encoder: SentenceEncoder | None = None) -> None:
        self.network, self.errors = network.eval(), errors
        model = self.config.text_model or DEFAULT_MODEL
        self.encoder = encoder if encoder is not None and encoder.model == model else SentenceEncoder(model)

    @property
    def config(self) -> GPT4MTSConfig:
        return self.network.config

    def quantiles(self, data: SeriesSet, documents: Documents | None, horizon: int, levels: Sequence[float]) -> Floats:
        """(variables, levels, horizon), in the data's units. Only documents inside the lookback are read."""
        self._check_request(documents, horizon, levels)
        lookback = self.config.lookback
        for series in data:
            _check_history(series, lookback)
        origins = [np.array([len(series)]) for series in data]
        windows = Windows.cut(tracks(data, documents, self.encoder, lookback), origins, lookback, horizon)
        usual = np.array([usual_spread(series.values, lookback) for series in data])
        return self.window_quantiles(windows, usual, levels)[..., :horizon]

    def window_quantiles(self, windows: Windows, usual: Floats, levels: Sequence[float]) -> Floats:
        """(windows, levels, fitted horizon). `usual` holds each track's `usual_spread`."""
        errors = np.stack([np.interp(levels, ERROR_LEVELS, step) for step in self.errors.T], axis=1)
        points = point_forecasts(self.network, windows)
        return np.asarray(points[:, None] + error_scales(windows, usual)[:, None] * errors)

    def _check_request(self, documents: Documents | None, horizon: int, levels: Sequence[float]) -> None:
        if not 1 <= horizon <= self.config.horizon:
            raise InputError(
                f"This GPT4MTS forecasts 1 to {self.config.horizon} steps, not {horizon}. "
                "Choose a horizon in that range, or fit it again for a longer one."
            )
        if not all(0 < level < 1 for level in levels):
            raise InputError(f"Quantile levels must lie between 0 and 1, unlike {list(levels)}.")
        if documents and self.config.text_model is None:
            raise InputError("This GPT4MTS was fitted without documents. Leave them out, or fit it again with them.")

    def save(self, folder: str | Path) -> None:
        """Writes only what was fitted. The backbone is kept by name."""
        weights = self.network.fitted_weights() | {"errors": torch.from_numpy(self.errors)}
        with whole_folder(folder) as draft:
            save_file({name: weight.contiguous() for name, weight in weights.items()}, draft / WEIGHTS_FILE)
            (draft / CONFIG_FILE).write_text(json.dumps(asdict(self.config), indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: str | Path, encoder: SentenceEncoder | None = None) -> Self:
        folder = Path(folder)
        if not (folder / CONFIG_FILE).is_file():
            raise InputError(f"{folder} has no {CONFIG_FILE}. Give the folder that a fitted GPT4MTS was saved in.")
        try:
            table = json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8"))
            if table["format_version"] > FORMAT_VERSION:
                raise InputError(f"This GPT4MTS has format {table['format_version']}. Upgrade chatts-mm to open it.")
            weights = load_file(folder / WEIGHTS_FILE)
            errors = weights.pop("errors").numpy()
            network = Network(GPT4MTSConfig(**table))
            if _shapes(weights) != _shapes(network.fitted_weights()):
                raise ValueError("its weights do not fit its configuration")
            network.load_state_dict(weights, strict=False)
        except InputError:
            raise
        except (OSError, ValueError, TypeError, KeyError, RuntimeError, SafetensorError) as error:
            raise InputError(f"The GPT4MTS in {folder} is damaged: {error}. Fit it again.") from error
        return cls(network.to(device()), errors, encoder)


def _shapes(weights: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: weight.shape for name, weight in weights.items()}


def _check_history(series: Series, lookback: int) -> None:
    if len(series) < lookback:
        raise InputError(
            f'"{series.name}" has {len(series)} points, and this GPT4MTS reads {lookback}. Give a longer history.'
        )
    if np.isnan(series.values[-lookback:]).all():
        raise InputError(f'"{series.name}" has no value in its last {lookback} points. Cut the gap off, or drop it.')
