"""Forecasts with no text, on real series that nothing here was tuned on, and the speed of sampling with anchors."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chatts_mm.assistant import Assistant
from chatts_mm.dice import Dice
from chatts_mm.encoders.normalise import bridge_gaps
from chatts_mm.errors import InputError
from chatts_mm.eval.forecast.baselines import naive_forecasts
from chatts_mm.eval.forecast.metrics import certain, covered, pinball
from chatts_mm.eval.report import Report, mean, progress, read_records
from chatts_mm.forecasting.drawing import Drawing
from chatts_mm.forecasting.fan import LEVELS
from chatts_mm.reading.read import read_series
from chatts_mm.series import Series, SeriesSet

_HORIZON, _ORIGINS = 24, (0.7, 0.85, 1.0)
_PAPER_STEPS = (50, 6)


def _real(folder: Path) -> Iterator[tuple[str, Series]]:
    for path in sorted(folder.glob("nab/data/*/*.csv")):
        yield "NAB", read_series(path)[0]
    for path in sorted(folder.glob("ett/*.csv")):
        yield from (("ETT", series) for series in read_series(path))
    for path in sorted(folder.glob("tcpd/datasets/*/*.json")):
        yield "TCPD", Series(path.stem, np.array(read_records(path)["series"][0]["raw"], np.float64))


def without_text(bot: Assistant, folder: Path, limit: int | None) -> Report:
    """Three origins in each series, with all the history before them. Chronos-2 is given the same rows."""
    found = list(_real(folder))[:limit]
    if not found:
        raise InputError(f"{folder} has none of the folders nab, ett and tcpd.")
    rows: list[dict[str, Any]] = []
    for source, series in progress(found):
        horizon = min(_HORIZON, len(series) // 8)
        for end in (int(share * len(series)) - horizon for share in _ORIGINS):
            cut, truth = slice(end), series.values[end : end + horizon]
            past = Series(series.name, series.values[cut], None if series.times is None else series.times[cut])
            made = bot.forecast(SeriesSet((past,)), horizon)
            naive = naive_forecasts(bridge_gaps(past.values)[None], horizon, horizon)
            levels = {name: certain(points[0]) for name, points in naive.items()} | {
                "Chronos-2": bot.forecaster.prior.quantiles([past.values], horizon)[0],
                "ours": made.fans[0].quantiles,
                "ours, from the 64 paths": np.quantile(made.samples[:, 0], LEVELS, axis=0),
            }
            if np.isfinite(truth).all():
                rows += [
                    {"source": source, "series": series.name, "origin": end, "method": name}
                    | {"pinball": float(pinball(one, truth).mean()), "coverage": float(covered(one, truth).mean())}
                    for name, one in levels.items()
                ]
    return Report(_figures(rows), rows)


def _figures(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """A ratio is the geometric mean over forecasts, which have different units."""
    table, figures = pd.DataFrame(rows), defaultdict[str, dict[str, Any]](dict)
    base = table["pinball"].where(table["method"] == "Chronos-2").dropna().to_numpy()
    for method, own in table.groupby("method"):
        ratios = np.log((own["pinball"].to_numpy()[base > 0] / base[base > 0]).clip(1e-3))
        figures[str(method)] = {
            "pinball over Chronos-2's": round(float(np.exp(ratios.mean())), 3),
            "forecasts": len(own),
        }
        figures[str(method)]["coverage"] = {"all": mean(list(own["coverage"]))} | {
            source: mean(list(part)) for source, part in own.groupby("source")["coverage"]
        }
    return dict(figures)


def speed(bot: Assistant) -> Report:
    """64 paths with two bands, on our schedule and on the paper's: the best of three runs, after one to warm up."""
    figures = {}
    for horizon in (12, 96):
        made = bot.forecast(
            [Dice(0).arrays.standard_normal(200).cumsum()], horizon, anchors=[(4, 5, 6), ((9, 10), 7, 9)]
        )
        seconds = {}
        for name, drawing in {"ours": Drawing(), "paper": Drawing(steps=_PAPER_STEPS)}.items():
            times = []
            for _ in range(3):
                start = time.process_time()
                bot.forecaster.draws(made.history.data[0], made.priors[0], made.guidance, drawing).paths(64)
                times.append(time.process_time() - start)
            seconds[name] = round(min(times), 3)
        figures[f"horizon {horizon}"] = {"cpu seconds": seconds, "ratio": round(seconds["paper"] / seconds["ours"], 1)}
    return Report(figures)
