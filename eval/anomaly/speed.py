"""The detector's time and memory on long series, against pandas' rolling median in the same run."""

import time
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from chatts_mm.detection.detect import detect
from chatts_mm.eval.anomaly.baselines import BASELINES, WINDOW
from chatts_mm.eval.report import Report
from chatts_mm.series import Series, SeriesSet

LENGTH, REPEATS, SPIKES = 1_000_000, 2, 5


def _series(length: int) -> list[Series]:
    rng, steps = np.random.default_rng(0), np.arange(length)
    times, noise = pd.date_range("2024-01-01", periods=length, freq="min"), rng.standard_normal(length)
    noise[rng.integers(length, size=SPIKES)] += 20
    daily = 50 + 10 * np.sin(2 * np.pi * steps / 1440) + noise
    return [
        Series("noise", noise),
        Series("daily", daily, times),
        Series("hourly job", noise + 30 * (steps % 60 == 0), times),
    ]


def _seconds(run: Callable[[], object]) -> float:
    """Processor time, which other work on the machine disturbs least."""
    return min(timeit.repeat(run, timer=time.process_time, repeat=REPEATS, number=1))


def _megabytes(run: Callable[[], object]) -> float:
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def evaluate_speed(limit: int | None) -> Report:
    """A million points and a quarter of that. With a `limit`, that many thousand."""
    most, records = LENGTH if limit is None else min(LENGTH, 1000 * limit), []
    for series in (*_series(most // 4), *_series(most)):
        run = partial(detect, SeriesSet((series,)))
        ours, pandas = _seconds(run), _seconds(pd.Series(series.values).rolling(WINDOW, center=True).median)
        simple = {name: round(_seconds(partial(one, series.values[:, None])), 3) for name, one in BASELINES.items()}
        records.append(
            {
                "series": series.name,
                "points": len(series),
                "seconds": {"default": round(ours, 3), **simple, "pandas": round(pandas, 3)},
                "times_pandas": round(ours / max(pandas, 1e-6), 1),
                "megabytes": round(_megabytes(run)),
            }
        )
    return Report({f"{record['series']}, {record['points']}": record for record in records}, records)
