"""The change-point suite, on the Turing Change Point Dataset in its publisher's layout."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from chatts_mm.encoders.normalise import bridge_gaps
from chatts_mm.errors import InputError
from chatts_mm.eval.report import Report, mean, read_records
from chatts_mm.measure.changepoints import change_points
from chatts_mm.series import Floats

_MARGIN = 5


def _matched(annotated: set[int], found: set[int]) -> int:
    """Each found point can stand for one annotated point, the closest first."""
    free = set(found)
    for point in sorted(annotated):
        if near := [other for other in free if abs(other - point) <= _MARGIN]:
            free.remove(min(near, key=lambda other: (abs(other - point), other)))
    return len(found) - len(free)


def f1(annotations: list[list[int]], points: list[int]) -> float:
    """TCPD's F1: precision against all annotators' points, recall averaged over annotators, and 0 always a point."""
    found, marked = {0, *points}, [{0, *annotation} for annotation in annotations]
    precision = _matched(set().union(*marked), found) / len(found)
    recall = float(np.mean([_matched(annotation, found) / len(annotation) for annotation in marked]))
    return 2 * precision * recall / (precision + recall)


def _binary_segmentation(weight: float) -> Callable[..., list[int]]:
    """ruptures' mean-shift Binseg on standardised channels, with a penalty of `weight` times log(length) for each."""

    def detect(*channels: Floats) -> list[int]:
        try:
            import ruptures
        except ImportError as error:
            raise InputError("This suite's baseline needs ruptures: install the package's [eval] extra.") from error
        signal = np.column_stack([bridge_gaps(values) for values in channels])
        signal = (signal - signal.mean(0)) / signal.std(0)
        penalty = weight * len(channels) * np.log(len(signal))
        return [int(point) for point in ruptures.Binseg(model="l2", jump=1).fit_predict(signal, pen=penalty)[:-1]]

    return detect


_METHODS: dict[str, Callable[..., list[int]]] = {
    "chatts-mm": change_points,
    "binary segmentation, BIC": _binary_segmentation(2),
    "binary segmentation, MBIC": _binary_segmentation(3),
    "no change": lambda *_: [],
}


def evaluate(folder: Path) -> Report:
    predictions, scores = [], {method: list[float]() for method in _METHODS}
    for name, annotations in read_records(folder / "annotations.json").items():
        if not (path := folder / "datasets" / name / f"{name}.json").exists():
            continue  # TCPD may not redistribute some of its series
        channels = [np.array(series["raw"], dtype=np.float64) for series in read_records(path)["series"]]
        for method, detect in _METHODS.items():
            points = detect(*channels)
            scores[method].append(f1(list(annotations.values()), points))
            predictions.append({"series": name, "method": method, "points": points, "f1": scores[method][-1]})
    return Report({"series": len(scores["no change"]), "f1": {m: mean(s) for m, s in scores.items()}}, predictions)
