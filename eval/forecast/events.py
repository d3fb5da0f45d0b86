"""Stated events and irrelevant texts, in wording that training never saw, on synthetic histories."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from chatts_mm.assistant import Assistant
from chatts_mm.dice import Dice
from chatts_mm.errors import InputError
from chatts_mm.eval.forecast.baselines import naive_forecasts
from chatts_mm.eval.forecast.metrics import certain, covered, pinball
from chatts_mm.eval.forecast.variants import MARGINS_ONLY, variants
from chatts_mm.eval.report import Report, mean, progress, read_records
from chatts_mm.forecasting.forecast import Forecast
from chatts_mm.forecasting.guidance import Guidance
from chatts_mm.series import Floats

CASES = Path(__file__).with_name("events.jsonl")
_SEASONS = {"h": 24, "D": 7, "W-MON": 52, "MS": 12, None: 12}
_LENGTH = 168
_PRIOR = "Chronos-2"

Case = dict[str, Any]


def _series(case: Case, dice: Dice) -> tuple[pd.DataFrame, Floats]:
    """A history with a cycle, a trend and 2 to 10% of correlated noise, and its future under the case's effects."""
    steps = np.arange(_LENGTH + case["horizon"])
    angles = 2 * np.pi * steps / _SEASONS[case["freq"]]
    cycle = sum(dice.uniform(0, 0.25 / k) * np.sin(k * angles + dice.uniform(0, 7)) for k in (1, 2))
    noise = lfilter([1], [1, -dice.uniform(0, 0.7)], dice.arrays.standard_normal(len(steps))) * dice.uniform(0.02, 0.08)
    values = case["level"] * (1 + cycle) * np.exp(noise + dice.gauss(0, 0.1) * (steps / _LENGTH - 1))
    past, future = np.split(values, [_LENGTH])
    for effect in case["effects"]:
        held = future[effect["first"] - 1 : effect["last"]]
        held[:] = effect.get("value", held * effect.get("factor", 1) + effect.get("offset", 0))
    times = pd.date_range(end=case["origin"], periods=_LENGTH, freq=case["freq"]) if case["freq"] else None
    return pd.DataFrame({case["name"]: past}, times), future


def _merely_scaled(made: Forecast) -> Guidance:
    """Each anchor at the middle of its band, and nothing for the decoder."""
    middles = [(a, {"low": (a.low + a.high) / 2, "high": (a.low + a.high) / 2}) for a in made.guidance.anchors]
    return Guidance(anchors=tuple(a if a.kind == "limit" else a.model_copy(update=m) for a, m in middles))


def _forecasts(bot: Assistant, case: Case, data: pd.DataFrame, dice: Dice) -> tuple[dict[str, Floats], str]:
    """A scenario that is refused counts as the no-text forecast."""
    horizon, forecaster = case["horizon"], bot.forecaster
    try:
        made = bot.forecast(data, horizon, case["text"])
        said = "; ".join([one.words for one in (*made.guidance.anchors, *made.guidance.leans)] + list(made.notes))
    except InputError as error:
        made, said = bot.forecast(data, horizon), f"refused: {error}"
    series, prior = made.history.data[0], made.priors[0]
    naive = naive_forecasts(series.values[None], horizon, _SEASONS[case["freq"]])
    found = {_PRIOR: prior.quantiles} | {name: certain(points[0]) for name, points in naive.items()}
    found |= variants(forecaster, series, prior, made.guidance, dice) | {"ours": made.fans[0].quantiles}
    scaled = forecaster.draws(series, prior, _merely_scaled(made), MARGINS_ONLY)
    found["prior scaled by the anchors"] = scaled.fan.quantiles
    documents = pd.DataFrame({"date" if case["freq"] else "index": data.index[-1:], "text": [case["text"]]})
    found["ours, as a document"] = bot.forecast(data, horizon, documents=documents).fans[0].quantiles
    return found, said


def evaluate(bot: Assistant, part: str, limit: int | None) -> Report:
    """Each case's loss is divided by its level; a ratio is that of the sums."""
    cases = [case for case in read_records(CASES) if part in (case["part"], "all")]
    cases = cases[:: max(1, len(cases) // limit)][:limit] if limit else cases
    rows: dict[bool, list[dict[str, Any]]] = defaultdict(list)
    for case in progress(cases):
        dice = Dice(case["text"])
        data, truth = _series(case, dice)
        found, said = _forecasts(bot, case, data, dice)
        losses = {name: float(pinball(levels, truth).mean() / abs(case["level"])) for name, levels in found.items()}
        coverage = float(covered(found["ours"], truth).mean())
        rows[bool(case["effects"])].append(case | {"understood": said, "losses": losses, "coverage": coverage})
    figures = {("irrelevant", "stated")[stated]: _figures(some) for stated, some in rows.items()}
    return Report(figures, [row for some in rows.values() for row in some])


def _figures(rows: list[dict[str, Any]]) -> dict[str, Any]:
    losses = pd.DataFrame([row["losses"] for row in rows])
    ratios = losses["ours"] / losses[_PRIOR]
    return {
        "cases": len(rows),
        "pinball over Chronos-2's": (losses.sum() / losses[_PRIOR].sum()).round(3).to_dict(),
        "mean of the cases' ratios": mean(list(ratios)),
        "halved": mean(list(ratios <= 0.5)),
        "worse by over 2%": mean(list(ratios > 1.02)),
        "refused": mean([row["understood"].startswith("refused") for row in rows]),
        "coverage": mean([row["coverage"] for row in rows]),
    }
