"""What GPT4MTS reads: windows of one variable each, with a text vector for every step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from chatts_mm.documents import Documents, Positions, embed_distinct, ranked_by_step
from chatts_mm.encoders.text import Embed
from chatts_mm.series import Floats, Series, SeriesSet

Vectors = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Track:
    """A variable's values, and each step's text vector as `table[slots[step]]`. Row 0, for no text, is zeros."""

    values: Floats
    slots: Positions
    table: Vectors


class _Remembered:
    """Embeds each text once, however many variables it is ranked for."""

    def __init__(self, embed: Embed) -> None:
        self.embed = embed
        self.known: dict[str, Vectors] = {}

    def __call__(self, texts: Sequence[str]) -> Vectors:
        self.known |= embed_distinct([text for text in texts if text not in self.known], self.embed)
        return np.array([self.known[text] for text in texts], dtype=np.float32)


def tracks(data: SeriesSet, documents: Documents | None, embed: Embed, last: int | None = None) -> list[Track]:
    """One for each variable. With `last`, only that many of its latest steps get their text."""
    remembered = _Remembered(embed)
    return [_track(series, documents, f"{data.title} {series.name}".strip(), remembered, last) for series in data]


def _track(series: Series, documents: Documents | None, topic: str, embed: Embed, last: int | None) -> Track:
    """A step's vector is the mean over its best five documents."""
    slots = np.zeros(len(series), dtype=np.intp)
    first = 0 if last is None else max(len(series) - last, 0)
    ranked = ranked_by_step(documents, series, topic, embed, first) if documents else []
    best = {step: group for step, group in enumerate(ranked, first) if group}
    if not documents or not best:
        return Track(series.values, slots, np.zeros((1, 0), dtype=np.float32))
    vectors = embed([documents.texts[at] for group in best.values() for at in group])
    means = [part.mean(0) for part in np.split(vectors, np.cumsum([len(group) for group in best.values()])[:-1])]
    slots[list(best)] = np.arange(1, len(best) + 1)
    return Track(series.values, slots, np.stack([np.zeros_like(means[0]), *means]))


@dataclass(frozen=True, eq=False)
class Windows:
    """`histories` and `slots` are (windows, lookback), without gaps; `targets` is (windows, horizon), NaN if unknown.

    `sources` holds each window's track, as its position among those that the windows were cut from.
    """

    histories: Floats
    targets: Floats
    sources: Positions
    slots: Positions
    table: Vectors

    @classmethod
    def cut(cls, tracks: Sequence[Track], origins: Sequence[Positions], lookback: int, horizon: int) -> Self:
        """An origin is the position, in its track, of the first point to forecast."""
        width = max(track.table.shape[1] for track in tracks)
        tables = [track.table if track.table.size else np.zeros((1, width), dtype=np.float32) for track in tracks]
        starts = np.cumsum([0, *map(len, tables)])
        spans, slots = [], []
        for track, at, start in zip(tracks, origins, starts, strict=False):
            padded = np.concatenate((track.values, np.full(horizon, np.nan)))
            spans.append(padded[at[:, None] + np.arange(-lookback, horizon)])
            slots.append(track.slots[at[:, None] + np.arange(-lookback, 0)] + start)
        histories, targets = np.split(np.concatenate(spans), [lookback], axis=1)
        sources = np.repeat(np.arange(len(tracks)), [len(at) for at in origins])
        return cls(_bridged(histories), targets, sources, np.concatenate(slots), np.concatenate(tables))

    def __len__(self) -> int:
        return len(self.histories)

    def __getitem__(self, rows: slice | Positions) -> Self:
        return replace(
            self,
            histories=self.histories[rows],
            targets=self.targets[rows],
            sources=self.sources[rows],
            slots=self.slots[rows],
        )

    def texts(self, width: int) -> Vectors:
        """(windows, lookback, width)."""
        return self.table[self.slots] if width and self.table.size else np.zeros((*self.slots.shape, width), np.float32)


def _bridged(histories: Floats) -> Floats:
    """Gaps are filled from their own window alone, since a later value would give the target away."""
    steps = np.arange(histories.shape[1])
    for row in np.flatnonzero(np.isnan(histories).any(axis=1)):
        valid = ~np.isnan(histories[row])
        histories[row] = np.interp(steps, steps[valid], histories[row, valid])
    return histories


def usable_origins(values: Floats, start: int, end: int, lookback: int, horizon: int) -> Positions:
    """Those whose horizon lies in `start:end` and has a value, and whose lookback is at least half filled."""
    origins = np.arange(max(start, lookback), end - horizon + 1)
    filled = np.concatenate(([0], np.cumsum(~np.isnan(values))))
    seen, ahead = filled[origins] - filled[origins - lookback], filled[origins + horizon] - filled[origins]
    return origins[(seen >= lookback / 2) & (ahead > 0)]


def usual_spread(values: Floats, lookback: int) -> float:
    """The root mean square of the standard deviations of a series' windows."""
    valid = values[~np.isnan(values)]
    windows = sliding_window_view(valid - valid[0], min(lookback, len(valid)))
    return float(np.sqrt(windows[:: len(windows) // 2000 + 1].var(axis=1).mean()))
