"""Plots: series with an answer's evidence marked on them, and samples that were generated."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chatts_mm.errors import InputError
from chatts_mm.measure.printing import quantity
from chatts_mm.measure.result import Evidence
from chatts_mm.series import Series, SeriesSet

_MAX_PANELS = 6
_MAX_CAPTIONS = 3
MAX_VARIABLES, _MAX_SAMPLES = 8, 6
LINE, MARK, BEFORE = "#2563eb", "#dc2626", "#9ca3af"


def plot_evidence(data: SeriesSet, evidence: Sequence[Evidence]) -> Figure:
    if not len(data):
        raise InputError("There is no data to plot.")
    names = list(dict.fromkeys(fact.series for fact in evidence if fact.series in data) or data.names)[:_MAX_PANELS]
    figure, panels = figure_with(len(names))
    for axes, name in zip(panels, names, strict=True):
        panel(axes, data[name], [fact for fact in evidence if fact.series == name])
    return figure


def plot_samples(samples: Sequence[Sequence[Series]], sources: Sequence[Series]) -> Figure:
    """Of an edit, the variables that it changed."""
    first = samples[0]
    changed = [i for i, old in enumerate(sources) if not np.array_equal(old.values, first[i].values, equal_nan=True)]
    shown = (changed or range(len(first)))[:MAX_VARIABLES]
    figure, panels = figure_with(len(shown))
    for axes, i in zip(panels, shown, strict=True):
        for sample in samples[1:_MAX_SAMPLES]:
            axes.plot(places(sample[i]), sample[i].values, color=LINE, alpha=0.2, linewidth=0.7)
        if sources:
            axes.plot(places(sources[i]), sources[i].values, color=BEFORE, linewidth=1, label="before")
            axes.legend(frameon=False, loc="upper right")
        panel(axes, first[i], [])
    return figure


def figure_with(panels: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(10, 0.6 + 2.6 * panels), layout="constrained")
    return figure, list(figure.subplots(panels, squeeze=False)[:, 0])


def places(series: Series) -> Any:
    return np.arange(len(series)) if series.wall is None else series.wall.to_numpy()


def panel(axes: Axes, series: Series, evidence: list[Evidence], color: str = LINE) -> None:
    x = places(series)
    axes.plot(x, series.values, color=color, linewidth=1)
    for fact in evidence:
        if fact.extent and fact.extent[1] - fact.extent[0] + 1 < np.isfinite(series.values).sum():
            axes.axvspan(x[fact.extent[0]], x[fact.extent[1]], color=LINE, alpha=0.08, linewidth=0)
        for first, last in fact.marks:
            if first == last and np.isfinite(series.values[first]):
                axes.plot(x[first], series.values[first], "o", color=MARK)
            else:
                axes.axvspan(x[first], x[last], color=MARK, alpha=0.25)
    captions = [
        f"{fact.operation}: {quantity(fact.value, fact.unit) if isinstance(fact.value, float) else fact.value}"
        for fact in evidence[:_MAX_CAPTIONS]
    ]
    # A name may hold dollar signs, which must not be read as mathematics.
    axes.set_title(series.name, loc="left", fontweight="bold", parse_math=False)
    axes.set_title(";  ".join(captions), loc="right", fontsize=9, color=MARK, parse_math=False)
    axes.set_ylabel(series.unit or "", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    if series.wall is not None:
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(axes.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
