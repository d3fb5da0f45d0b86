"""What a chart shows, whoever draws it: series with an answer's evidence on them, and samples that were generated."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from chatts_mm.errors import InputError
from chatts_mm.measure.printing import quantity
from chatts_mm.measure.result import Evidence
from chatts_mm.series import Floats, Series, SeriesSet

MAX_PANELS, MAX_VARIABLES = 6, 8
_MAX_CAPTIONS, _MAX_SAMPLES = 3, 6
_BUCKETS = 2000
LINE, MARK, BEFORE, INK = "#2563eb", "#dc2626", "#9ca3af", "#111827"

Places = NDArray[Any]
"""Wall-clock times, or positions."""


@dataclass(frozen=True, eq=False)
class Curve:
    x: Places
    y: Floats
    color: str = LINE
    style: Literal["solid", "dashed", "dots"] = "solid"
    width: float = 1
    alpha: float = 1
    label: str | None = None

    def thinned(self, buckets: int = _BUCKETS) -> "Curve":
        """With only the points that it takes to draw it."""
        if self.style == "dots":
            return self
        kept = extremes(self.y, buckets)
        kept = kept[np.isfinite(self.y[kept])] if _scattered(self.y) else kept
        lone = np.isfinite(self.y[kept]).sum() == 1
        return replace(self, x=self.x[kept], y=self.y[kept], style="dots" if lone else self.style)


@dataclass(frozen=True, eq=False)
class Band:
    x: Places
    low: Floats
    high: Floats
    color: str
    alpha: float
    label: str | None = None


@dataclass(frozen=True)
class Shade:
    """A stretch, over the panel's whole height. Its `tag` is written at the top."""

    start: Any
    end: Any
    color: str
    alpha: float
    label: str | None = None
    tag: str = ""


@dataclass(eq=False)
class Panel:
    """Later curves lie in front. All of its text is plain."""

    title: str
    unit: str | None
    curves: list[Curve]
    bands: list[Band] = field(default_factory=list)
    shades: list[Shade] = field(default_factory=list)
    caption: str = ""
    caption_color: str = MARK

    @classmethod
    def of(cls, series: Series, color: str = LINE) -> "Panel":
        return cls(series.name, series.unit, [Curve(places(series), series.values, color)])

    @property
    def timed(self) -> bool:
        return self.curves[0].x.dtype.kind == "M"


def places(series: Series) -> Places:
    return np.arange(len(series)) if series.wall is None else series.wall.to_numpy()


def extremes(values: Floats, buckets: int = _BUCKETS) -> NDArray[np.intp]:
    """The points that draw the same picture as all of them: the ends, and each bucket's lowest and highest."""
    size = -(-len(values) // buckets)
    if size <= 2:
        return np.arange(len(values))
    rows = np.pad(values, (0, -len(values) % size), constant_values=np.nan).reshape(-1, size)
    starts, blank = np.arange(len(rows)) * size, np.isnan(rows)
    lows, highs = np.where(blank, np.inf, rows).argmin(1), np.where(blank, -np.inf, rows).argmax(1)
    return np.unique(np.r_[0, starts + lows, starts + highs, len(values) - 1])


def _scattered(values: Floats) -> bool:
    """Whether most values stand between blanks, so that a broken line would show nothing."""
    valid = np.isfinite(values)
    return bool(2 * (valid[1:] & valid[:-1]).sum() < valid.sum())


def concerned(data: SeriesSet, evidence: Sequence[Evidence]) -> list[str]:
    return list(dict.fromkeys(fact.series for fact in evidence if fact.series in data))


def evidence_panels(data: SeriesSet, evidence: Sequence[Evidence]) -> list[Panel]:
    if not len(data):
        raise InputError("There is no data to plot.")
    return [marked(data[name], evidence) for name in (concerned(data, evidence) or data.names)[:MAX_PANELS]]


def marked(series: Series, evidence: Sequence[Evidence]) -> Panel:
    """With whichever of the evidence is about it."""
    panel, x, values = Panel.of(series), places(series), series.values
    own, points = [fact for fact in evidence if fact.series == series.name], []
    for fact in own:
        if fact.extent and fact.extent[1] - fact.extent[0] + 1 < np.isfinite(values).sum():
            panel.shades.append(Shade(x[fact.extent[0]], x[fact.extent[1]], LINE, 0.08))
        for first, last in fact.marks:
            if first == last and np.isfinite(values[first]):
                points.append(first)
            else:
                panel.shades.append(Shade(x[first], x[last], MARK, 0.25))
    if points:
        panel.curves.append(Curve(x[points], values[points], MARK, "dots"))
    panel.caption = ";  ".join(f"{fact.operation}: {value_of(fact)}" for fact in own[:_MAX_CAPTIONS])
    return panel


def value_of(fact: Evidence) -> str:
    return quantity(fact.value, fact.unit) if isinstance(fact.value, float) else str(fact.value)


def sample_panels(samples: Sequence[Sequence[Series]], sources: Sequence[Series]) -> list[Panel]:
    """Of an edit, the variables that it changed."""
    first, panels = samples[0], []
    changed = [i for i, old in enumerate(sources) if not np.array_equal(old.values, first[i].values, equal_nan=True)]
    for i in (changed or range(len(first)))[:MAX_VARIABLES]:
        panels.append(panel := Panel.of(first[i]))
        behind = [Curve(places(one[i]), one[i].values, width=0.7, alpha=0.2) for one in samples[1:_MAX_SAMPLES]]
        if sources:
            behind.append(Curve(places(sources[i]), sources[i].values, BEFORE, label="before"))
        panel.curves[:0] = behind
    return panels
