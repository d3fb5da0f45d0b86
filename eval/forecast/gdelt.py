"""GPT4MTS on GDELT's news coverage, with text and without, by its paper's protocol."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chatts_mm.diffusion.scaling import Scaling
from chatts_mm.documents import read_documents
from chatts_mm.encoders.text import SentenceEncoder
from chatts_mm.errors import InputError
from chatts_mm.eval.forecast.baselines import naive_forecasts
from chatts_mm.eval.report import Report, progress
from chatts_mm.forecasting.fan import LEVELS
from chatts_mm.forecasting.gpt4mts import point_forecasts
from chatts_mm.forecasting.gpt4mts_network import BACKBONE, GPT4MTSConfig
from chatts_mm.forecasting.gpt4mts_windows import Track, Windows, tracks, usable_origins, usual_spread
from chatts_mm.forecasting.prior import Prior
from chatts_mm.series import Floats, Series, SeriesSet
from chatts_mm.train.gpt4mts import STEPS, Split, fit_tracks, mixed_precision

LOOKBACK, HORIZON, SEASON = 15, 7, 7
VARIABLES = ("NumMentions", "NumArticles", "NumSources")
_DATE, _EVENT, _TEXT = "Date", "EventRootCode", "summary"
_INTERVAL = (0.1, 0.9)
_WITH, _WITHOUT, _SHUFFLED = "GPT4MTS", "GPT4MTS without text", "GPT4MTS given shuffled text"

Scores = dict[str, float]


def evaluate(
    folder: Path,
    seeds: int = 3,
    limit: int | None = None,
    *,
    backbone: str = BACKBONE,
    steps: int = STEPS,
    encoder: SentenceEncoder | None = None,
    prior: Prior | None = None,
) -> Report:
    """One network is fitted to all the event types, or to the first `limit`. Errors are in standardised units.

    A seed gives the networks with and without text the same start and the same batches.
    """
    if seeds < 1 or (limit is not None and limit < 1):
        raise InputError("The number of seeds and the limit must each be at least 1.")
    encoder = encoder or SentenceEncoder()
    found = [track for event in progress(_events(folder)[:limit]) for track in _tracks(event, encoder)]
    splits = [_split(len(track.values)) for track in found]
    origins = [
        usable_origins(track.values, split.validation, len(track.values), LOOKBACK, HORIZON)
        for track, split in zip(found, splits, strict=True)
    ]
    test = Windows.cut(found, origins, LOOKBACK, HORIZON)
    if not len(test) or not test.table.size:
        raise InputError(f"The tables in {folder} need summaries, and at least {10 * HORIZON} days of an event type.")
    plain = GPT4MTSConfig(LOOKBACK, HORIZON, backbone)
    prompted = replace(plain, text_model=encoder.model, text_width=test.table.shape[1])
    runs: dict[str, list[Scores]] = {_WITH: [], _WITHOUT: [], _SHUFFLED: []}
    for config, seed in progress([(config, seed) for seed in range(seeds) for config in (prompted, plain)]):
        for name, scores in _run(config, found, splits, test, seed, steps).items():
            runs[name].append(scores)
    figures = {
        "event types": len(found) // len(VARIABLES),
        "test windows": len(test),
        **{name: _rounded(scores) for name, scores in _baselines(test, prior or Prior()).items()},
        **{name: _over_seeds(scores) for name, scores in runs.items()},
        "gain from text, %": _over_seeds([_gain(*pair) for pair in zip(runs[_WITH], runs[_WITHOUT], strict=True)]),
    }
    records = [{"method": name, "seed": seed, **one} for name, run in runs.items() for seed, one in enumerate(run)]
    return Report(figures, records)


def _events(folder: Path) -> list[pd.DataFrame]:
    """Each region's rows for each event type, oldest first. `folder` holds the tables, or a folder gdelt of them."""
    paths = sorted((folder / "gdelt" if (folder / "gdelt").is_dir() else folder).glob("*.csv"))
    if not paths:
        raise InputError(f"{folder} holds no GDELT table. Give the folder with the CSV files of GPT4MTS's authors.")
    events: list[pd.DataFrame] = []
    for path in paths:
        try:
            table = pd.read_csv(path, usecols=[_DATE, _EVENT, _TEXT, *VARIABLES], dtype=dict.fromkeys(VARIABLES, float))
            table[_DATE] = pd.to_datetime(table[_DATE], format="ISO8601")
        except (OSError, ValueError) as error:
            raise InputError(f"{path} is not a GDELT table: {error}") from error
        events += [rows for _, rows in table.sort_values(_DATE).groupby(_EVENT)]
    return events


def _split(length: int) -> Split:
    """7:2:1 in time."""
    return Split(length * 7 // 10, length - length // 10)


def _tracks(event: pd.DataFrame, encoder: SentenceEncoder) -> list[Track]:
    values = event[list(VARIABLES)].to_numpy().T
    standard = Scaling.of(values[:, : _split(len(event)).training]).inward(values)
    times = pd.DatetimeIndex(event[_DATE])
    data = SeriesSet(tuple(Series(name, row, times) for name, row in zip(VARIABLES, standard, strict=True)))
    return tracks(data, read_documents(event[[_DATE, _TEXT]]), encoder)


def _run(
    config: GPT4MTSConfig, found: list[Track], splits: list[Split], test: Windows, seed: int, steps: int
) -> dict[str, Scores]:
    """With text, the same network is also given other windows' text, which shows whether it is the words that count."""
    model = fit_tracks(config, found, splits, seed, steps)
    seen = [track.values[: split.validation] for track, split in zip(found, splits, strict=True)]
    usual = np.array([usual_spread(values, LOOKBACK) for values in seen])
    with mixed_precision(model.network):
        band = model.window_quantiles(test, usual, _INTERVAL)
        scores = _scores(point_forecasts(model.network, test), test, band)
        if config.text_model is None:
            return {_WITHOUT: scores}
        shuffled = replace(test, slots=np.random.default_rng(seed).permutation(test.slots))
        return {_WITH: scores, _SHUFFLED: _scores(point_forecasts(model.network, shuffled), test)}


def _baselines(test: Windows, prior: Prior) -> dict[str, Scores]:
    scores = {name: _scores(points, test) for name, points in naive_forecasts(test.histories, HORIZON, SEASON).items()}
    quantiles = prior.quantiles(list(test.histories), HORIZON)
    band = quantiles[:, [LEVELS.index(level) for level in _INTERVAL]]
    return scores | {"Chronos-2": _scores(quantiles[:, LEVELS.index(0.5)], test, band)}


def _scores(points: Floats, test: Windows, band: Floats | None = None) -> Scores:
    """`band` is (windows, 2, horizon)."""
    known = ~np.isnan(test.targets)
    errors = (points - test.targets)[known]
    scores = {"MSE": float((errors**2).mean()), "MAE": float(np.abs(errors).mean())}
    if band is not None:
        scores["80% coverage"] = float(((band[:, 0] <= test.targets) & (test.targets <= band[:, 1]))[known].mean())
    return scores


def _gain(prompted: Scores, plain: Scores) -> Scores:
    return {metric: 100 * (1 - prompted[metric] / plain[metric]) for metric in ("MSE", "MAE")}


def _rounded(scores: Scores) -> Scores:
    return {name: round(value, 4) for name, value in scores.items()}


def _over_seeds(runs: list[Scores]) -> dict[str, Any]:
    """Each metric's mean, its sample standard deviation where there are several seeds, and each seed's value."""
    columns = {metric: np.array([run[metric] for run in runs]) for metric in runs[0]}
    return {
        metric: {
            "mean": round(float(values.mean()), 4),
            "sd": round(float(values.std(ddof=1)), 4) if len(runs) > 1 else None,
            "seeds": values.round(4).tolist(),
        }
        for metric, values in columns.items()
    }
