"""Time-MMD by ScenarioDiff's protocol: zero-shot, and fitted on each domain's training part."""

import copy
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chatts_mm.assistant import Assistant
from chatts_mm.dice import Dice
from chatts_mm.diffusion.decoder import Decoder
from chatts_mm.documents import Documents, read_documents
from chatts_mm.errors import InputError
from chatts_mm.eval.forecast.baselines import naive_forecasts
from chatts_mm.eval.forecast.metrics import certain, covered, pinball
from chatts_mm.eval.forecast.variants import MARGINS_ONLY, variants
from chatts_mm.eval.report import Report, progress
from chatts_mm.forecasting.agents import LocalAgents
from chatts_mm.forecasting.case import Case, bags_of, bags_until
from chatts_mm.forecasting.fan import MEDIAN, Fan
from chatts_mm.forecasting.forecaster import Forecaster
from chatts_mm.forecasting.history import History, history_of
from chatts_mm.measure.names.resolve import NameResolver
from chatts_mm.series import Floats, Series, SeriesSet
from chatts_mm.train.own_forecasts import fit_forecaster
from chatts_mm.train.recipe import load_recipe

_MONTHLY, _WEEKLY = (36, (6, 12, 18), 12), (96, (12, 24, 48), 52)
DOMAINS = {
    "Economy": ("trade balance", _MONTHLY),
    "Energy": ("gasoline prices", _WEEKLY),
    "Security": ("disaster grants", _MONTHLY),
    "SocialGood": ("unemployment rate", _MONTHLY),
    "Traffic": ("travel volume", _MONTHLY),
}
"""What each one's OT column measures, with its lookback, horizons and season."""
_PRIOR = "Chronos-2"


def _read(folder: Path, domain: str) -> tuple[History, Documents]:
    """Points and documents are both dated by their period's end. Only the documents' facts are read."""
    try:
        table = pd.read_csv(folder / "numerical" / domain / f"{domain}.csv", parse_dates=["end_date"])
        texts = pd.concat(pd.read_csv(path) for path in sorted((folder / "textual" / domain).glob("*.csv")))
    except (OSError, ValueError) as error:
        raise InputError(f"{folder} does not hold Time-MMD's {domain}: {error}") from error
    table = table.dropna(subset="OT").sort_values("end_date")
    series = Series(DOMAINS[domain][0], table["OT"].to_numpy(np.float64), pd.DatetimeIndex(table["end_date"]))
    return history_of(SeriesSet((series,))), read_documents(texts[["end_date", "fact"]].reset_index(drop=True))


def _fitted(bot: Assistant, history: History, documents: Documents, lookback: int, horizon: int) -> Forecaster:
    own, length = copy.copy(bot.forecaster), len(history)
    own.decoder = Decoder(copy.deepcopy(own.decoder.denoiser), own.embed)
    own.decoder.features = bot.forecaster.decoder.features
    stage = replace(load_recipe("forecast").forecast, horizon=horizon, context=lookback, windows=length)
    with tempfile.TemporaryDirectory() as folder:
        fit_forecaster(own, history.until(length - length // 5), documents, stage, Path(folder), 0, int(length * 0.7))
    return own


def _forecasts(bot: Assistant, folder: Path, domain: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The longest horizon is forecast from each origin, and the shorter ones are its first steps."""
    (history, documents), (lookback, horizons, season) = _read(folder, domain), DOMAINS[domain][1]
    values, horizon, shared = history.values[0], horizons[-1], bot.forecaster
    own = _fitted(bot, history, documents, lookback, horizon)
    assert own.fitted is not None
    origins = range(len(values) - len(values) // 5, len(values) - horizons[0] + 1)
    pasts = np.stack([values[end - lookback : end] for end in origins])
    found = defaultdict(list, {name: list(certain(p)) for name, p in naive_forecasts(pasts, horizon, season).items()})
    found[_PRIOR] = list(shared.prior.quantiles(list(pasts), horizon))
    bags = bags_of(documents, history, shared.embed, len(origins) + horizons[0] + lookback)
    assert isinstance(shared.agents, LocalAgents)
    shared.agents.evidence(bags)  # read in large batches, for the cache
    names, guided = NameResolver(history.data, shared.embed), []
    for end, quantiles in progress(list(zip(origins, found[_PRIOR], strict=True))):
        past, prior = history.until(end, lookback), Fan(quantiles)
        known = {step: bag for step, bag in bags_until(bags, len(values) - end).items() if step > -lookback}
        guided.append(guidance := shared.agents.guide(Case(past, horizon, [prior], names, known)))
        for name, levels in variants(shared, past.data[0], prior, guidance, Dice(end)).items():
            found[name.replace("ours", "with text")].append(levels)
        corrected, trusting = (
            Fan(own.fitted.corrected(past, 0, quantiles)),
            replace(MARGINS_ONLY, trust=own.fitted.trust),
        )
        found["fitted, without text"].append(corrected.quantiles)
        found["fitted"].append(own.draws(past.data[0], corrected, guidance, trusting).fan.quantiles)
    truths = np.stack([np.r_[values, np.full(horizon, np.nan)][end : end + horizon] for end in origins])
    unit = float(values[: int(len(values) * 0.7)].std())
    shares = {
        key: round(float(np.mean([bool(getattr(g, key)) for g in guided])), 3)
        for key in ("evidence", "leans", "anchors")
    }
    scores = {name: _scores(np.stack(levels), truths, horizons, unit) for name, levels in found.items()}
    return scores, {"origins": len(origins), "trust": own.fitted.trust, "share of origins with": shares}


def _scores(quantiles: Floats, truths: Floats, horizons: tuple[int, ...], unit: float) -> dict[str, float]:
    rows = []
    for horizon in horizons:
        whole = np.isfinite(truths[:, :horizon]).all(1)
        levels, truth = quantiles[whole, :, :horizon], truths[whole, :horizon]
        misses = (levels[:, MEDIAN] - truth) / unit
        crps = 2 * pinball(levels, truth).sum() / np.abs(truth).sum()
        rows.append(((misses**2).mean(), np.abs(misses).mean(), crps, covered(levels, truth).mean()))
    return dict(zip(("mse", "mae", "crps", "coverage"), np.mean(rows, axis=0).round(4).tolist(), strict=True))


def evaluate(bot: Assistant, folder: Path, limit: int | None) -> Report:
    """With a `limit`, only so many domains."""
    results = {domain: _forecasts(bot, folder, domain) for domain in list(DOMAINS)[:limit]}
    errors = pd.DataFrame({domain: {m: s["mse"] for m, s in scores.items()} for domain, (scores, _) in results.items()})
    ratios = pd.Series(np.exp(np.log(errors / errors.loc[_PRIOR]).mean(axis=1)))
    figures = {domain: scores | about for domain, (scores, about) in results.items()}
    return Report(figures | {"mse over Chronos-2's, geometric mean": ratios.round(3).to_dict()})
