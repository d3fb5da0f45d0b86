"""Detection as users call it: the default detector, joined by MindTS where there are documents."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from chatts_mm.detection import detect as default
from chatts_mm.detection.quoting import with_documents
from chatts_mm.detection.report import Report
from chatts_mm.detection.scan import MIN_POINTS
from chatts_mm.detection.timeline import Timeline
from chatts_mm.documents import Documents, read_documents
from chatts_mm.encoders.text import DEFAULT_MODEL, Embed, SentenceEncoder
from chatts_mm.errors import InputError
from chatts_mm.reading.read import read_series
from chatts_mm.series import Floats, Series, SeriesSet

Folder = str | Path


def detect(
    data: Any,
    documents: Any = None,
    *,
    mindts: Folder | None = None,
    save_mindts: Folder | None = None,
    seed: int = 0,
    embed: Embed | None = None,
) -> Report:
    """Score every point and list the incidents. No language model is loaded, and torch only for MindTS.

    With `documents`, MindTS is fitted on the data and joins the default detector, and each incident gets a document
    of its time. `mindts` is the folder of a saved fit to use instead, and `save_mindts` is where to save this one.
    """
    if not all(isinstance(folder, str | PathLike | None) for folder in (mindts, save_mindts)):
        raise InputError("MindTS is loaded from and saved in a folder. Give its path.")
    series, embed = read_series(data), embed or SentenceEncoder()
    dated = None if documents is None else read_documents(documents)
    return with_documents(search(series, dated, embed, seed, mindts=mindts, save_mindts=save_mindts), dated, embed)


def search(
    data: SeriesSet,
    documents: Documents | None,
    embed: Embed | None,
    seed: int,
    *,
    mindts: Folder | None = None,
    save_mindts: Folder | None = None,
    every: bool = False,
) -> Report:
    """With `every`, the list is not cut, since the incidents of one night may all be small ones."""
    if (most := _most_values(data)) < MIN_POINTS:
        raise InputError(f"Finding anomalies needs a series with at least {MIN_POINTS} values, not {most}.")
    notes = [] if documents is None else [*documents.notices, *_misplaced(documents, data)]
    extra = None
    if documents is not None or mindts is not None or save_mindts is not None:
        extra = _mindts_scores(data, documents, embed, seed, mindts, save_mindts)
        notes += ["The series are too short for MindTS, so the default detector judged alone."] * (extra is None)
    found = default.detect(data, extra, None if every else default.MAX_INTERVALS)
    return Report.of(replace(found, notes=(*found.notes, *notes)), data)


def _most_values(data: SeriesSet) -> int:
    return max((int(np.isfinite(series.values).sum()) for series in data), default=0)


def _misplaced(documents: Documents, data: SeriesSet) -> list[str]:
    """Says so if no document lies within the data. Dated ones are refused for data with no times."""
    timeline = Timeline.of(data)
    steps = documents.steps(Series(data[0].name, np.zeros(timeline.length), timeline.times))
    astray = bool(len(steps)) and not ((steps >= 0) & (steps < timeline.length)).any()
    return ["Every document is from before or after the data."] * astray


def _mindts_scores(
    data: SeriesSet,
    documents: Documents | None,
    embed: Embed | None,
    seed: int,
    saved: Folder | None,
    save: Folder | None,
) -> Floats | None:
    """None if the series are too short."""
    from chatts_mm.detection import mindts

    model = None if saved is None else mindts.MindTS.load(saved)
    if model and embed and model.config.text_model == DEFAULT_MODEL:
        model.embed = embed
    if _most_values(data) < mindts.MIN_POINTS and save is None:
        return None
    model = model or mindts.MindTS.fit(data, documents, seed, embed=embed)
    if save is not None:
        model.save(save)
    return model.score(data, documents)
