"""False alarms on clean series, and recall on the same series with one incident planted. Figures are in percent."""

from typing import Any

import numpy as np
import pandas as pd

from chatts_mm.detection.detect import detect
from chatts_mm.eval.anomaly.baselines import BASELINES, flagged, standardised
from chatts_mm.eval.anomaly.synthetic import INCIDENTS, KINDS, LENGTHS, Sample, clean, planted
from chatts_mm.eval.report import Report, progress
from chatts_mm.series import Mask, SeriesSet

SEED = 2027
"""No setting was chosen on it, though it prompted the guard against taking a random walk for a drift."""
REPEATS = 2 * len(INCIDENTS)
_SLACK = 3
"""An alarm this many points from an incident has found it."""


def _alarms(sample: Sample) -> dict[str, Mask]:
    ours = np.zeros(len(sample.values), bool)
    for interval in detect(SeriesSet((sample.series,))).intervals:
        ours[interval.start : interval.end + 1] = True
    values = standardised(sample.values[:, None])
    return {"default": ours} | {name: flagged(baseline(values)) for name, baseline in BASELINES.items()}


def _percent(table: pd.DataFrame, column: str, by: str) -> dict[str, float]:
    return {str(key): round(100 * share, 1) for key, share in table.groupby(by, sort=False)[column].mean().items()}


def evaluate_quiet(limit: int | None) -> Report:
    cases = [(kind, length) for _ in range(REPEATS) for length in LENGTHS for kind in KINDS][:limit]
    records: list[dict[str, Any]] = []
    for number, (kind, length) in enumerate(progress(cases)):
        rng, incident = np.random.default_rng([SEED, number]), INCIDENTS[number % len(INCIDENTS)]
        sample = clean(kind, length, rng)
        marred, first, last = planted(sample, incident, rng)
        case, after = {"kind": kind, "length": length, "incident": incident}, _alarms(marred)
        for name, alarms in _alarms(sample).items():
            found = bool(after[name][first - _SLACK : last + _SLACK + 1].any())
            records.append({**case, "detector": name, "false_alarm": bool(alarms.any()), "found": found})
    table = pd.DataFrame(records)
    ours = table[table["detector"] == "default"]
    figures = {
        "series": len(cases),
        "false_alarms": _percent(table, "false_alarm", "detector"),
        "recall": _percent(table, "found", "detector"),
        "default_false_alarms": {by: _percent(ours, "false_alarm", by) for by in ("length", "kind")},
        "default_recall": {by: _percent(ours, "found", by) for by in ("length", "incident", "kind")},
    }
    return Report(figures, records)
