"""The forecasting stage of a recipe: on synthetic series, or on someone's own by either method."""

from pathlib import Path

from chatts_mm.assistant import Assistant
from chatts_mm.diffusion.decoder import Decoder
from chatts_mm.documents import read_documents
from chatts_mm.endpoint import Cache
from chatts_mm.errors import InputError
from chatts_mm.forecasting import fitted, gpt4mts
from chatts_mm.forecasting.agents import LocalAgents
from chatts_mm.forecasting.history import history_of
from chatts_mm.reading.read import read_series
from chatts_mm.train.conditioning import fit_conditioning, synthetic_windows
from chatts_mm.train.gpt4mts import fit_gpt4mts
from chatts_mm.train.own_forecasts import fit_forecaster
from chatts_mm.train.recipe import Recipe

FITTED_FILES = (fitted.CONFIG_FILE, fitted.WEIGHTS_FILE, gpt4mts.CONFIG_FILE, gpt4mts.WEIGHTS_FILE)
"""A new fit takes the place of an earlier one by either method."""
_METHODS = ("scenariodiff", "gpt4mts")


def train_forecast(recipe: Recipe, decoder: Decoder, folder: Path, finished: Path) -> None:
    """Changes the decoder in place. `finished` holds the rest of the checkpoint, and gets the other fitted files."""
    stage = recipe.forecast
    if stage.method not in _METHODS:
        raise InputError(f"The forecasting method must be one of: {', '.join(_METHODS)}.")
    if stage.data is None:
        if not stage.synthetic:
            raise InputError("This recipe fits to your own series. Give them with --data FILE.")
        windows = synthetic_windows(stage.windows, recipe.seed, folder / "priors")
        fit_conditioning(decoder, windows, stage, folder / "forecast", recipe.seed)
        return
    history = history_of(read_series(stage.data, columns=stage.columns))
    documents = None if stage.documents is None else read_documents(stage.documents)
    if stage.method == "gpt4mts":
        known = documents and history.known(documents)
        fit_gpt4mts(history.data, known, stage.horizon, seed=recipe.seed, steps=stage.steps).save(finished)
        return
    bot = Assistant.from_pretrained(finished)
    bot.forecaster.agents = LocalAgents(bot.reader, Cache(folder / "agents.sqlite"))
    bot.forecaster.decoder = decoder
    fit_forecaster(bot.forecaster, history, documents, stage, folder / "forecast", recipe.seed).save(finished)
