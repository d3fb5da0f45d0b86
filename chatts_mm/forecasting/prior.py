"""The numerical prior: Chronos-2's quantiles for a history, with no text."""

from collections.abc import Sequence

import numpy as np
from safetensors import SafetensorError

from chatts_mm.encoders.hub import model_file
from chatts_mm.encoders.once import built_once
from chatts_mm.errors import InputError
from chatts_mm.forecasting.chronos import CONFIG_FILE, WEIGHTS_FILE, Chronos
from chatts_mm.forecasting.fan import LEVELS
from chatts_mm.forecasting.history import CONTEXT
from chatts_mm.precision import device
from chatts_mm.series import Floats

DEFAULT_MODEL = "amazon/chronos-2"


class Prior:
    """Each history is forecast by itself, so its neighbours never change it. The model is fetched at first use."""

    def __init__(self, model: str = DEFAULT_MODEL) -> None:
        self.model = model

    def quantiles(self, histories: Sequence[Floats], horizon: int) -> Floats:
        """(histories, len(LEVELS), horizon). The histories are evenly spaced, and each has a valid value."""
        found = np.empty((len(histories), len(LEVELS), horizon))
        for levels, whole in zip(found, histories, strict=True):
            history = whole[-CONTEXT:]
            varies = (highest := np.nanmax(history)) > np.nanmin(history)
            levels[:] = np.sort(self._chronos.quantiles(history, horizon), axis=0) if varies else highest
        return found

    @built_once
    def _chronos(self) -> Chronos:
        try:
            config, weights = (model_file(self.model, name) for name in (CONFIG_FILE, WEIGHTS_FILE))
        except InputError as error:
            raise InputError(f"Forecasts stand on Chronos-2, a download of 480 MB. {error}") from error
        try:
            return Chronos(config, weights, device())
        except (OSError, ValueError, TypeError, KeyError, RuntimeError, SafetensorError) as error:
            raise InputError(
                f"The copy of {self.model} in {weights.parent} is damaged: {error}. "
                f"Fetch it again with `hf download {DEFAULT_MODEL} --force-download`."
            ) from error
