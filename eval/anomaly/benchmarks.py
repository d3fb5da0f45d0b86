"""The default detector beside the simple ones, on MindTS's six sets and on NAB. Figures are in percent."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d

from chatts_mm.detection.detect import detect
from chatts_mm.errors import InputError
from chatts_mm.eval.anomaly.baselines import BASELINES, flagged, standardised
from chatts_mm.eval.anomaly.datasets import load_nab, load_sets
from chatts_mm.eval.anomaly.metrics import affiliation_f1, average_precision, best_affiliation_f1, vus
from chatts_mm.eval.report import Report, progress
from chatts_mm.series import Floats, Mask, SeriesSet


def _detectors(data: SeriesSet, train: int | None) -> dict[str, tuple[Floats, Mask]]:
    """Each detector's scores, and the points above its label-free threshold. None of them sees a label."""
    found, values = detect(data), standardised(np.column_stack([series.values for series in data]), train)
    simple = {name: baseline(values) for name, baseline in BASELINES.items()}
    return {"default": (found.scores, found.scores > found.threshold)} | {
        name: (scores, flagged(scores, train)) for name, scores in simple.items()
    }


def _figures(labels: Mask, scores: Floats, alarms: Mask, buffer: int | None = None) -> dict[str, float]:
    areas = vus(labels, scores, buffer)
    return {
        "vus_pr": 100 * areas.pr,
        "vus_roc": 100 * areas.roc,
        "affiliation_f1": 100 * affiliation_f1(labels, alarms),
        "affiliation_f1_best_on_test": 100 * best_affiliation_f1(labels, scores),
    }


def _means(records: list[dict[str, Any]]) -> dict[str, Any]:
    table = pd.DataFrame(records).groupby("detector", sort=False).mean(numeric_only=True).round(1)
    return {str(name): figures for name, figures in table.to_dict("index").items()}


def evaluate_sets(folder: Path, limit: int | None) -> Report:
    """Each detector reads a whole set, and is scored on the labelled last fifth."""
    records: list[dict[str, Any]] = []
    for one in progress(load_sets(folder, limit)):
        for name, (scores, alarms) in _detectors(one.data, one.train).items():
            figures = _figures(one.test_labels, scores[one.train :], alarms[one.train :])
            records.append({"set": one.name, "detector": name, **figures})
    means = _means(records)
    for record in records:
        means[record["detector"]].setdefault("vus_pr_by_set", {})[record["set"]] = round(record["vus_pr"], 1)
    return Report(means, records)


def evaluate_nab(folder: Path, limit: int | None) -> Report:
    """The mean over the series that have a label window. Scores and alarms are first spread over its width.

    VUS has no buffer here, as the windows are one already.
    """
    records: list[dict[str, Any]] = []
    labelled = [one for one in load_nab(folder) if one.labels.any()][:limit]
    if not labelled:
        raise InputError(f"No series in {folder} has a label window. Use a checkout of numenta/NAB.")
    for one in progress(labelled):
        for name, outcome in _detectors(one.data, None).items():
            scores, alarms = (maximum_filter1d(array, one.width) for array in outcome)
            figures = {"average_precision": 100 * average_precision(one.labels, scores)}
            records.append(
                {"series": one.series.name, "detector": name, **figures, **_figures(one.labels, scores, alarms, 0)}
            )
    means = _means(records)
    better = max(means[name]["average_precision"] for name in BASELINES)
    ratio = round(means["default"]["average_precision"] / better, 3)
    return Report({"series": len(labelled), **means, "times_the_better_simple_detector": ratio}, records)
