"""MindTS on its paper's six sets: fitted on each one's first 80%, and scored on the rest."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from chatts_mm.detection.detect import detect
from chatts_mm.detection.mindts import MindTS, MindTSConfig
from chatts_mm.detection.mindts.exogenous import Vectors
from chatts_mm.documents import Documents, embed_distinct
from chatts_mm.encoders.text import Embed, SentenceEncoder
from chatts_mm.eval.anomaly.datasets import TextSet, load_sets
from chatts_mm.eval.anomaly.metrics import affiliation_f1, best_affiliation_f1, vus
from chatts_mm.eval.report import Report, progress
from chatts_mm.series import Floats, Mask, Series, SeriesSet

WHOLE = "MindTS"
VARIANTS = {
    WHOLE: MindTSConfig(),
    "MindTS without text": MindTSConfig(text=False),
    "MindTS without the condenser": MindTSConfig(condenser=False),
}
FLAGGED = 0.05
"""MindTS's label-free threshold flags this share of the points. The default detector has a threshold of its own."""


def evaluate(folder: Path, limit: int | None = None) -> Report:
    """`folder` holds mindts/. The figures are in percent, by method, metric and set."""
    started, encoder = time.process_time(), SentenceEncoder()
    rows = [row for one in progress(load_sets(folder / "mindts", limit)) for row in _measure(one, encoder)]
    figures: dict[str, Any] = {}
    for row in rows:
        for metric, value in row["figures"].items():
            figures.setdefault(row["method"], {}).setdefault(metric, {})[row["set"]] = value
    for metrics in figures.values():
        for metric, by_set in metrics.items():
            with_mean = by_set | {"mean": np.mean(list(by_set.values()))}
            metrics[metric] = {name: round(100 * float(value), 1) for name, value in with_mean.items()}
    return Report(figures | {"cpu_seconds": round(time.process_time() - started)}, rows)


def _measure(one: TextSet, encoder: Embed) -> list[dict[str, Any]]:
    embed, found, scores = _remembering(encoder), {}, {}
    for method, config in VARIANTS.items():
        model = MindTS.fit(*_part(one, slice(one.train)), config=config, embed=embed)
        scores[method] = model.score(*_part(one, slice(one.train - config.window, None)))[config.window :]
        flagged = scores[method] > np.quantile(scores[method], 1 - FLAGGED)
        found[method] = _figures(one.test_labels, scores[method], flagged)
    joining = np.r_[np.full(one.train, np.nan), scores[WHOLE]]
    for method, extra in (("default", None), ("default joined by MindTS", joining)):
        detection = detect(one.data, extra=extra)
        tested = detection.scores[one.train :]
        found[method] = _figures(one.test_labels, tested, tested > detection.threshold)
    return [{"set": one.name, "method": method, "figures": figures} for method, figures in found.items()]


def _part(one: TextSet, rows: slice) -> tuple[SeriesSet, Documents]:
    texts = one.texts[rows]
    written = np.flatnonzero([bool(text) for text in texts])
    data = SeriesSet(tuple(Series(series.name, series.values[rows]) for series in one.data))
    return data, Documents(tuple(texts[at] for at in written), rows=written)


def _figures(labels: Mask, scores: Floats, flagged: Mask) -> dict[str, float]:
    volume = vus(labels, scores)
    return {
        "vus_pr": volume.pr,
        "vus_roc": volume.roc,
        "affiliation_f1": affiliation_f1(labels, flagged),
        "affiliation_f1_best_on_test": best_affiliation_f1(labels, scores),
    }


def _remembering(encoder: Embed) -> Embed:
    """The variants read the same texts, and encoding is half of their cost."""
    known: dict[str, Vectors] = {}

    def embed(texts: Sequence[str]) -> Vectors:
        known.update(embed_distinct([text for text in texts if text not in known], encoder))
        return np.stack([known[text] for text in texts])

    return embed
