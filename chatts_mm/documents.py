"""Dated documents: which point of a series each belongs to, and which are the most relevant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chatts_mm.encoders.text import Embed
from chatts_mm.errors import InputError
from chatts_mm.reading.document_times import find_dating
from chatts_mm.reading.documents import document_columns, find_texts
from chatts_mm.reading.limits import MAX_FILE_MB
from chatts_mm.reading.table import Reading
from chatts_mm.series import Series
from chatts_mm.wording import counted, quoted

BEST = 5

Positions = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Documents:
    """Texts, oldest first, with either `times` or `rows`, which are a series' positions from 0.

    `period` is "W", "M", "Q" or "Y" when the times name whole weeks, months, quarters or years by their first day.
    """

    texts: tuple[str, ...]
    times: pd.DatetimeIndex | None = None
    rows: NDArray[np.int64] | None = None
    notices: tuple[str, ...] = ()
    period: str | None = None

    def __len__(self) -> int:
        return len(self.texts)

    def steps(self, series: Series) -> Positions:
        """Each document's point: the first at or after it. -1 is before the series, and `len(series)` after it.

        A point stamped with a date stands for that whole day. Where only one side has a time zone, both are taken
        to show the same clock.
        """
        if self.rows is not None:
            return np.clip(self.rows, -1, len(series)).astype(np.intp)
        if self.times is None or not len(self) or not len(series):
            return np.full(len(self), len(series), dtype=np.intp)
        if series.times is None:
            raise InputError(
                f'The documents have dates, but "{series.name}" has no times. '
                "Give the series a date column, or give the documents row numbers."
            )
        times = self.times.tz_convert(series.zone) if self.times.tz and series.zone else self.times
        return _steps(_known_at(times, self.period, series.times), series.times)

    def until(self, series: Series) -> "Documents":
        """Without those dated after the series' last point."""
        return self.take(np.flatnonzero(self.steps(series) < len(series)))

    def take(self, positions: Positions) -> "Documents":
        return replace(
            self,
            texts=tuple(self.texts[at] for at in positions),
            times=None if self.times is None else self.times[positions],
            rows=None if self.rows is None else self.rows[positions],
        )


def _known_at(times: pd.DatetimeIndex, period: str | None, points: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Against a finer series, a document on a whole period, such as a month, is known only when that is over."""
    if period is None or points.tz_localize(None).to_period(period).is_unique:
        return times
    return pd.DatetimeIndex(times.to_period(period).end_time).floor("s")


def _steps(times: pd.DatetimeIndex, points: pd.DatetimeIndex) -> Positions:
    wall = points.tz_localize(None)
    shown = (times.tz_convert(points.tz) if times.tz and points.tz else times).tz_localize(None)
    days = shown.normalize()
    if (wall == wall.normalize()).all():
        moments, stamps = days, wall
    elif points.tz is None:
        moments, stamps = shown, wall
    else:
        # A clock time that occurs twice is taken at its later occurrence.
        later = np.zeros(len(times), dtype=bool)
        zoned = times if times.tz else times.tz_localize(points.tz, ambiguous=later, nonexistent="shift_forward")
        moments, stamps = zoned.tz_convert(None), points.tz_convert(None)
    steps = np.searchsorted(stamps.as_unit("us").to_numpy(), moments.as_unit("us").to_numpy())
    names_first_day = (shown == days) & (days == wall[0].normalize())
    return np.where((moments < stamps[0]) & ~names_first_day, -1, steps).astype(np.intp)


def read_documents(
    source: object, *, date_order: str | None = None, encoding: str | None = None, max_mb: float = MAX_FILE_MB
) -> Documents:
    """Read a path, a file's bytes, a DataFrame, a pandas Series, a dict of texts by date, or (date, text) pairs.

    Row numbers can stand for dates. The options are as in `read_series`.
    """
    if isinstance(source, Documents):
        return source
    reading = Reading(date_order=date_order, encoding=encoding, max_mb=max_mb)
    columns = document_columns(source, reading)
    if not any(len(column.cells) for column in columns):
        return Documents((), pd.DatetimeIndex([]), notices=("There are no documents.",))
    dating = find_dating(columns, reading)
    texts = find_texts([column for column in columns if column not in dating.used], reading)
    written, dated = np.array([bool(text) for text in texts]), np.asarray(dating.when.notna())
    if len(undated := np.flatnonzero(written & ~dated)):
        example = quoted([texts[undated[0]]])
        reading.note(f"Left out {counted(len(undated), 'document')} with no readable date, such as {example}.")
    if not written.any():
        reading.note("There are no documents: every text is blank.")
    kept = np.flatnonzero(written & dated)
    kept = kept[dating.when[kept].argsort(kind="stable")]
    when = dating.when[kept]
    times, rows = (when, None) if isinstance(when, pd.DatetimeIndex) else (None, when.to_numpy(dtype=np.int64))
    return Documents(tuple(texts[at] for at in kept), times, rows, tuple(reading.notices), dating.period)


def most_relevant(texts: Sequence[str], topic: str, embed: Embed, limit: int = BEST) -> list[int]:
    """The positions of the texts nearest to `topic` by cosine similarity, best first. A repeated text counts once."""
    return _ranked(texts, [range(len(texts))], topic, embed, limit)[0]


def ranked_by_step(documents: Documents, series: Series, topic: str, embed: Embed, first: int = 0) -> list[list[int]]:
    """For each point from `first` on, the positions of its best five documents. No other document is embedded."""
    groups: dict[int, list[int]] = {step: [] for step in range(max(first, 0), len(series))}
    for at, step in enumerate(documents.steps(series).tolist()):
        if step in groups:
            groups[step].append(at)
    return _ranked(documents.texts, list(groups.values()), topic, embed, BEST)


def embed_distinct(texts: Sequence[str], embed: Embed) -> dict[str, NDArray[np.float32]]:
    """Each text's unit vector, from one call. Sorting by length spares the encoder most of its padding."""
    distinct = sorted(dict.fromkeys(texts), key=len)
    if not distinct:
        return {}
    vectors = embed(distinct)
    return dict(zip(distinct, vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12), strict=True))


def _ranked(
    texts: Sequence[str], groups: Sequence[Sequence[int]], topic: str, embed: Embed, limit: int
) -> list[list[int]]:
    distinct = [_without_repeats(texts, group) for group in groups]
    rivals = [texts[at] for group in distinct if len(group) > 1 for at in group]
    vectors = embed_distinct([topic, *rivals] if rivals else [], embed)
    distance = {text: -float(vector @ vectors[topic]) for text, vector in vectors.items()}
    return [sorted(group, key=lambda at: distance.get(texts[at], 0.0))[:limit] for group in distinct]


def _without_repeats(texts: Sequence[str], positions: Sequence[int]) -> list[int]:
    first: dict[str, int] = {}
    for at in positions:
        first.setdefault(" ".join(texts[at].casefold().split()), at)
    return list(first.values())
