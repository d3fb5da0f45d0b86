"""What fitting to someone's series adds to the prior: a linear correction, and a trust in their documents."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from chatts_mm.diffusion.scaling import Scaling
from chatts_mm.encoders.normalise import bridge_gaps
from chatts_mm.errors import InputError
from chatts_mm.forecasting.fan import MEDIAN
from chatts_mm.forecasting.history import History
from chatts_mm.forecasting.prior import Prior
from chatts_mm.measure.clock import DAY
from chatts_mm.series import Floats
from chatts_mm.wording import listed
from chatts_mm.writing import whole_folder

FORMAT_VERSION = 1
CONFIG_FILE, WEIGHTS_FILE = "forecast_config.json", "forecast.safetensors"
MAX_LAGS = 96
_HARMONICS, _CALENDAR_WEIGHT = 6, 3.0


def _calendar(origin: pd.Timestamp | None, step: float | None) -> Floats:
    """The origin's phase in the cycle that its step shows best: the day, the week or the year."""
    if origin is None or step is None:
        return np.zeros(2 * _HARMONICS)
    cycle = DAY if step < DAY else 7 * DAY if step < 7 * DAY else 365.25 * DAY
    angles = origin.timestamp() / cycle * 2 * np.pi * np.arange(1, _HARMONICS + 1)
    return np.asarray(_CALENDAR_WEIGHT * np.r_[np.sin(angles), np.cos(angles)], np.float64)


def features_of(history: History, variable: int, median: Floats, lags: int) -> tuple[Floats, float]:
    """The latest values, the calendar, a constant, and last the prior's median; and the unit that they are in."""
    series = history.data[variable]
    past = np.r_[np.full(lags, np.nan), series.values][-lags:]
    past = bridge_gaps(past) if np.isfinite(past).any() else np.full(lags, median[0])
    unit = float(Scaling.of(past).scale[0])
    calendar = _calendar(None if series.wall is None else series.wall[-1], history.step)
    return np.r_[(past - past[-1]) / unit, calendar, 1.0, (median - past[-1]) / unit], unit


@dataclass(frozen=True, eq=False)
class Fitted:
    """`weights` has a (features, horizon) matrix for each series, by name."""

    weights: dict[str, Floats]
    horizon: int
    context: int
    lags: int
    step: float | None
    trust: float = 1.0

    def misfit(self, history: History, horizon: int) -> str:
        """Why it does not suit this forecast, if it does not."""
        if not set(history.data.names) <= set(self.weights):
            return f"it is for {listed(list(self.weights))}"
        if self.step != history.step:
            return "it is for data at another interval"
        return f"it reaches {self.horizon} steps" if horizon > self.horizon else ""

    def corrected(self, history: History, variable: int, quantiles: Floats) -> Floats:
        features, unit = features_of(history, variable, quantiles[MEDIAN], self.lags)
        return np.asarray(quantiles + unit * (features @ self.weights[history.data.names[variable]]))

    def quantiles(self, prior: Prior, history: History, horizon: int) -> Floats:
        """(variables, levels, horizon)"""
        plain = prior.quantiles([values[-self.context :] for values in history.values], self.horizon)
        return np.stack([self.corrected(history, i, levels) for i, levels in enumerate(plain)])[..., :horizon]

    def save(self, folder: Path) -> None:
        settings = {key: value for key, value in vars(self).items() if key != "weights"}
        table = {"format_version": FORMAT_VERSION, "names": list(self.weights), **settings}
        with whole_folder(folder) as draft:
            save_file({"weights": np.stack(list(self.weights.values()))}, draft / WEIGHTS_FILE)
            (draft / CONFIG_FILE).write_text(json.dumps(table, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """None if the checkpoint was not fitted."""
        if not (folder / CONFIG_FILE).exists():
            return None
        try:
            table = json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8"))
            if (version := table.pop("format_version")) > FORMAT_VERSION:
                raise ValueError(f"it has format {version}. Upgrade chatts-mm to open it.")
            weights = load_file(folder / WEIGHTS_FILE)["weights"]
            fitted = cls(dict(zip(table.pop("names"), weights, strict=True)), **table)
            shape = (fitted.lags + 2 * _HARMONICS + 1 + fitted.horizon, fitted.horizon)
            if weights.shape[1:] != shape or not np.isfinite(weights).all() or fitted.context < 1:
                raise ValueError("its weights do not fit its configuration. Fit it again.")
        except (OSError, ValueError, TypeError, KeyError, AttributeError, SafetensorError) as error:
            raise InputError(f"Could not load the fitted forecaster in {folder}: {error}") from error
        return fitted
