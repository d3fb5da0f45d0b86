"""VUS (Paparrizos et al., 2022), affiliation F1 (Huet et al., 2022) and average precision, all from 0 to 1.

The first two give the same figures as the TSB-AD package, which the tests pin.
"""

from typing import NamedTuple

import numpy as np

from chatts_mm.errors import InputError
from chatts_mm.measure.conditions import runs
from chatts_mm.series import Floats, Mask

_THRESHOLDS = 250
_PARTS = 4
"""Affiliation's integrands are straight between multiples of a quarter step, so the midpoint rule is exact."""


class Vus(NamedTuple):
    pr: float
    roc: float


def _check(labels: Mask, scores: Floats | Mask) -> None:
    if labels.shape != scores.shape or not np.isfinite(scores).all():
        raise InputError(f"There must be one finite score for each of the {len(labels)} labels.")
    if labels.all() or not labels.any():
        raise InputError("The labels must mark some points as anomalous, and some not.")


def usual_buffer(labels: Mask) -> int:
    """MindTS's rule: twice the median length of an anomaly, rounded down first."""
    first, last = runs(labels)
    return 2 * int(np.median(last - first + 1))


def _buffered(labels: Mask, buffer: int) -> Floats:
    """The labels, fading out over half the buffer on each side of an anomaly."""
    weights, (first, last) = labels.astype(np.float64), runs(labels)
    for distance in range(1, buffer // 2 + 1):
        beside = np.r_[first - distance, last + distance]
        np.add.at(weights, beside[(beside >= 0) & (beside < len(labels))], np.sqrt(1 - distance / buffer))
    return np.minimum(weights, 1)


def _range_peaks(labels: Mask, scores: Floats, reach: int) -> Floats:
    """The highest score within `reach` of each anomaly. Ranges that overlap count as one."""
    first, last = runs(labels)
    apart = last[:-1] + reach < first[1:] - reach
    ranges = zip(first[np.r_[True, apart]], last[np.r_[apart, True]], strict=True)
    return np.array([scores[max(0, start - reach) : end + reach + 1].max() for start, end in ranges])


def vus(labels: Mask, scores: Floats, buffer: int | None = None) -> Vus:
    """The areas under the range-based PR and ROC curves, averaged over every buffer up to `buffer`."""
    _check(labels, scores)
    order = np.argsort(-scores)
    ranked = scores[order]
    thresholds = ranked[np.linspace(0, len(scores) - 1, _THRESHOLDS).astype(int)]
    flagged = np.searchsorted(-ranked, -thresholds, side="right")
    inside = np.cumsum(labels[order])[flagged - 1]
    areas = []
    for width in range((usual_buffer(labels) if buffer is None else buffer) + 1):
        true = np.cumsum(_buffered(labels, width)[order])[flagged - 1]
        positives = labels.sum() + (true - inside) / 2
        found = (_range_peaks(labels, scores, width // 2) >= thresholds[:, None]).mean(1)
        recall, fallout = np.minimum(true / positives, 1) * found, (flagged - true) / (len(labels) - positives)
        roc = np.trapezoid(np.r_[0, recall, 1], np.r_[0, fallout, 1])
        areas.append((np.diff(recall, prepend=0) @ (true / flagged), roc))
    return Vus(*map(float, np.mean(areas, axis=0)))


def average_precision(labels: Mask, scores: Floats) -> float:
    """Points with equal scores are flagged together."""
    _check(labels, scores)
    order = np.argsort(-scores)
    cuts = np.flatnonzero(np.r_[np.diff(scores[order]) != 0, True])
    true = np.cumsum(labels[order])[cuts]
    return float(np.diff(true, prepend=0) @ (true / (cuts + 1)) / true[-1])


def affiliation_f1(labels: Mask, flagged: Mask) -> float:
    """How much nearer than chance the flagged points and the anomalies lie to each other; 0 if none is flagged."""
    _check(labels, flagged)
    starts, ends = runs(labels)
    ends = ends + 1
    borders = np.r_[0, (ends[:-1] + starts[1:]) / 2, len(labels)]
    claims = (np.flatnonzero(np.repeat(flagged, _PARTS)) + 0.5) / _PARTS
    zones = np.split(claims, np.searchsorted(claims, borders[1:-1]))
    precisions, recall = [], 0.0
    for claimed, start, end, low, high in zip(zones, starts, ends, borders[:-1], borders[1:], strict=True):
        if not len(claimed):
            continue
        away = np.maximum(start - claimed, claimed - end)
        precisions.append(np.where(away < 0, 1, _share_outside(start - away, end + away, low, high)).mean())
        truth = (np.arange(start * _PARTS, end * _PARTS) + 0.5) / _PARTS
        nearest = claimed[np.searchsorted((claimed[:-1] + claimed[1:]) / 2, truth)]
        away = np.maximum(np.abs(truth - nearest) - 0.5 / _PARTS, 0)
        recall += _share_outside(truth - away, truth + away, low, high).mean() / len(starts)
    if not precisions:
        return 0.0
    precision = np.mean(precisions)
    return float(2 * precision * recall / (precision + recall))


def _share_outside(left: Floats, right: Floats, low: float, high: float) -> Floats:
    """The share of the zone from `low` to `high` that lies outside each span."""
    return np.asarray((np.maximum(left - low, 0) + np.maximum(high - right, 0)) / (high - low))


def best_affiliation_f1(labels: Mask, scores: Floats) -> float:
    """Best on test: the highest F1 over flagging the top 1% to 51% of the scores. It needs the labels."""
    return max(affiliation_f1(labels, scores > cut) for cut in np.percentile(scores, np.arange(49, 100)))
