"""A forecast from start to end: the prior, the agents, then each series' draws."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from chatts_mm.diffusion.decoder import Decoder, load_decoder
from chatts_mm.documents import Documents
from chatts_mm.encoders.once import built_once
from chatts_mm.encoders.text import SentenceEncoder
from chatts_mm.errors import InputError
from chatts_mm.forecasting import gpt4mts
from chatts_mm.forecasting.bounds import Bounds
from chatts_mm.forecasting.case import Agents, Case, bags_of
from chatts_mm.forecasting.drawing import Drawing, Draws
from chatts_mm.forecasting.fan import LEVELS, Fan
from chatts_mm.forecasting.fitted import Fitted
from chatts_mm.forecasting.forecast import Forecast
from chatts_mm.forecasting.guidance import Guidance
from chatts_mm.forecasting.history import History
from chatts_mm.forecasting.order import Order
from chatts_mm.forecasting.prior import Prior
from chatts_mm.forecasting.steadying import on_its_clock, recent, tamed, widened
from chatts_mm.measure.names.resolve import NameResolver
from chatts_mm.model.checkpoint import checkpoint_folder
from chatts_mm.series import Floats, Series
from chatts_mm.wording import counted


class Forecaster:
    """A `checkpoint` that was fitted to someone's series brings its own base forecast.

    `shared` gives its decoder, if another holds that already. No `agents` are needed where there is no text.
    """

    def __init__(
        self,
        agents: Agents | None,
        embed: SentenceEncoder,
        checkpoint: str | Path | None,
        shared: Callable[[], Decoder] | None = None,
    ) -> None:
        self.agents, self.embed, self.prior, self._checkpoint, self._shared = agents, embed, Prior(), checkpoint, shared

    @built_once
    def _folder(self) -> Path:
        if not ((folder := checkpoint_folder(self._checkpoint)) / "config.json").is_file():
            raise InputError(f"{folder} is not a checkpoint: it has no config.json.")
        return folder

    @built_once
    def decoder(self) -> Decoder:
        own = self._shared() if self._shared else load_decoder(self._folder, self.embed)
        return own if own.config.forecasts else load_decoder(None, self.embed)

    @built_once
    def fitted(self) -> Fitted | None:
        return Fitted.load(self._folder)

    @built_once
    def _gpt4mts(self) -> gpt4mts.GPT4MTS | None:
        fitted = (self._folder / gpt4mts.CONFIG_FILE).exists()
        return gpt4mts.GPT4MTS.load(self._folder, self.embed) if fitted else None

    def forecast(self, order: Order, agents: Agents | None = None) -> Forecast:
        history, horizon, texts = order.history, order.horizon, order.texts
        times, notes, given = history.ahead(horizon), list(history.notes), texts.given
        priors = self._priors(history, horizon, texts.documents, notes)
        if texts.unread:
            if not (agents := agents or self.agents):
                raise InputError("This forecaster has no agents to read a scenario or documents.")
            names = texts.names or NameResolver(history.data, self.embed)
            bags = bags_of(texts.documents, history, self.embed) if texts.documents else {}
            case = Case(history, horizon, priors, names, bags, texts.scenario, texts.restated)
            given = agents.guide(case).adding(texts.anchors)
        if texts.documents:
            notes += texts.documents.notices
            if late := len(texts.documents) - len(history.known(texts.documents)):
                notes.append(f"Did not read {counted(late, 'document')} dated after the history's end.")
        trust = self.fitted.trust if self.fitted and not texts.scenario and texts.guidance is None else 1.0
        drawing = Drawing(order.seed, trust=trust)
        draws = [self.draws(one, prior, given, drawing) for one, prior in zip(history.data, priors, strict=True)]

        def paths() -> Floats:
            samples = np.empty((order.count, len(draws), horizon))
            for i, one in enumerate(draws):
                samples[:, i] = one.paths(order.count)
            return samples

        fans, notes = tuple(one.fan for one in draws), [*notes, *given.notes]
        return Forecast(history, paths, fans, tuple(priors), given, times, tuple(dict.fromkeys(notes)))

    def _priors(self, history: History, horizon: int, documents: Documents | None, notes: list[str]) -> list[Fan]:
        calm = tamed(history, notes)
        if self._gpt4mts:
            known = documents and history.known(documents)
            quantiles = list(self._gpt4mts.quantiles(calm.data, known, horizon, LEVELS))
        elif self.fitted and not (misfit := self.fitted.misfit(history, horizon)):
            quantiles = list(self.fitted.quantiles(self.prior, calm, horizon))
        else:
            notes += [f"The fitted correction was not used: {misfit}."] if self.fitted else []
            quantiles = [
                widened(
                    self.prior.quantiles([recent(values, history.step, horizon)], int(steps.max()) + 1)[0][:, steps]
                )
                for values, steps in on_its_clock(calm, horizon)
            ]
        return [Fan(Bounds.of(one).plausible(levels)) for one, levels in zip(history.data, quantiles, strict=True)]

    def draws(self, series: Series, prior: Fan, guidance: Guidance, drawing: Drawing) -> Draws:
        return Draws(lambda: self.decoder, series, prior, guidance, drawing)
