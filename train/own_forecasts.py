"""Fitting the forecaster to someone's series and documents, by forecasting their past."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from chatts_mm.documents import Documents
from chatts_mm.errors import InputError
from chatts_mm.forecasting.agents import LocalAgents
from chatts_mm.forecasting.briefing import HORIZONS, Frame, told_of
from chatts_mm.forecasting.case import bags_of, bags_until
from chatts_mm.forecasting.fan import MEDIAN, Fan
from chatts_mm.forecasting.fitted import MAX_LAGS, Fitted, features_of
from chatts_mm.forecasting.forecaster import Forecaster
from chatts_mm.forecasting.guidance import Guidance
from chatts_mm.forecasting.history import History
from chatts_mm.forecasting.paths import steered
from chatts_mm.forecasting.prior import Prior
from chatts_mm.series import Floats
from chatts_mm.train.conditioning import Window, fit_conditioning
from chatts_mm.train.correction import Errors, fit_correction
from chatts_mm.train.recipe import ForecastStage

_FEWEST = 30
_HELD_BACK = 0.15
_TRUSTS = (0.0, 0.5, 1.0)
_JUDGED = 40
_CHUNK = 64


class _Backtest:
    """One series' forecasts from evenly spread origins whose future is known."""

    def __init__(self, history: History, variable: int, stage: ForecastStage, lags: int, prior: Prior) -> None:
        values, horizon = history.values[variable], stage.horizon
        possible = [
            end for end in range(lags, len(values) - horizon + 1) if np.isfinite(values[end - 1 : end + horizon]).all()
        ]
        if len(possible) < _FEWEST:
            raise InputError(
                f"{history.data.names[variable]} has too few unbroken stretches to fit a horizon of {horizon}. "
                f"It needs {lags + horizon + _FEWEST} points; give more, shorten the horizon, or forecast unfitted."
            )
        most = max(_FEWEST, stage.windows // len(history.data))
        self.origins = np.array(possible)[np.unique(np.linspace(0, len(possible) - 1, most).astype(int))]
        self.variable, self.pasts = variable, [history.until(end, stage.context) for end in self.origins]
        self.truths = np.stack([values[end : end + horizon] for end in self.origins])
        chunks = [self.pasts[first : first + _CHUNK] for first in range(0, len(self.pasts), _CHUNK)]
        bar = tqdm(chunks, desc="past forecasts", disable=None, leave=False)
        self.quantiles = np.concatenate([prior.quantiles([p.values[variable] for p in some], horizon) for some in bar])

    def errors(self, lags: int) -> Errors:
        medians = self.quantiles[:, MEDIAN]
        rows = [features_of(past, self.variable, m, lags) for past, m in zip(self.pasts, medians, strict=True)]
        units = np.array([[unit] for _, unit in rows])
        return Errors(self.origins, np.stack([row for row, _ in rows]), units, (self.truths - medians) / units)


def _trust(forecaster: Forecaster, held: Sequence[tuple[Window, Floats]]) -> float:
    """How much of the documents' effect did best on forecasts that the decoder was not fitted on."""
    losses = np.zeros(len(_TRUSTS))
    for window, truth in held[:: max(1, len(held) // _JUDGED)]:
        if window.told:
            shift = (
                steered(forecaster.decoder, Frame(window.history, window.fan), window.told).median - window.fan.median
            )
            misses = [(truth - window.fan.median - trust * shift) / window.fan.spread.mean() for trust in _TRUSTS]
            losses += np.abs(misses).mean(1)
    return _TRUSTS[int(losses.argmin())] if losses.any() else 1.0


def fit_forecaster(
    forecaster: Forecaster,
    history: History,
    documents: Documents | None,
    stage: ForecastStage,
    folder: Path,
    seed: int = 0,
    trained: int | None = None,
) -> Fitted:
    """Fits the forecaster's decoder in place. Points from `trained` on only choose among settings."""
    if not 1 <= stage.horizon <= HORIZONS[-1]:
        raise InputError(f"A forecaster can be fitted for a horizon of 1 to {HORIZONS[-1]} steps.")
    assert isinstance(forecaster.agents, LocalAgents)
    lags = min(stage.context, MAX_LAGS, max(8, 3 * stage.horizon), max(4, len(history) // 4))
    tests = [_Backtest(history, i, stage, lags, forecaster.prior) for i in range(len(history.data))]
    weights = [fit_correction(test.errors(lags), trained or len(history)) for test in tests]
    fitted = Fitted(
        dict(zip(history.data.names, weights, strict=True)), stage.horizon, stage.context, lags, history.step
    )
    bags = bags_of(documents, history, forecaster.embed, len(history)) if documents else {}
    forecaster.agents.evidence(bags)  # read in large batches, for the cache
    split = trained or int(len(history) * (1 - _HELD_BACK))
    windows, held = [], []
    for test in tests:
        for end, past, quantiles, truth in zip(test.origins, test.pasts, test.quantiles, test.truths, strict=True):
            fan = Fan(fitted.corrected(past, test.variable, quantiles))
            evidence = forecaster.agents.evidence(bags_until(bags, len(history) - end))
            told = told_of(Guidance(evidence=evidence), "", stage.horizon)
            window = Window(past.values[test.variable], fan, fan.scores(truth), told)
            windows += [window] * bool(fan.spread.all() and end + stage.horizon <= split)
            held += [(window, truth)] * bool(fan.spread.all() and end >= split)
    if windows:
        fit_conditioning(forecaster.decoder, windows, stage, folder, seed)
    forecaster.fitted = replace(fitted, trust=_trust(forecaster, held))
    return forecaster.fitted
