"""Series with an answer's evidence marked on them."""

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
_LINE, _MARK = "#2563eb", "#dc2626"


def plot_evidence(data: SeriesSet, evidence: Sequence[Evidence]) -> Figure:
    if not len(data):
        raise InputError("There is no data to plot.")
    names = list(dict.fromkeys(fact.series for fact in evidence if fact.series in data) or data.names)[:_MAX_PANELS]
    figure = Figure(figsize=(10, 0.6 + 2.6 * len(names)), layout="constrained")
    for axes, name in zip(figure.subplots(len(names), squeeze=False)[:, 0], names, strict=True):
        _panel(axes, data[name], [fact for fact in evidence if fact.series == name])
    return figure


def _panel(axes: Axes, series: Series, evidence: list[Evidence]) -> None:
    x: Any = np.arange(len(series)) if series.wall is None else series.wall.to_numpy()
    axes.plot(x, series.values, color=_LINE, linewidth=1)
    for fact in evidence:
        if fact.extent and fact.extent[1] - fact.extent[0] + 1 < np.isfinite(series.values).sum():
            axes.axvspan(x[fact.extent[0]], x[fact.extent[1]], color=_LINE, alpha=0.08, linewidth=0)
        for first, last in fact.marks:
            if first == last and np.isfinite(series.values[first]):
                axes.plot(x[first], series.values[first], "o", color=_MARK)
            else:
                axes.axvspan(x[first], x[last], color=_MARK, alpha=0.25)
    captions = [
        f"{fact.operation}: {quantity(fact.value, fact.unit) if isinstance(fact.value, float) else fact.value}"
        for fact in evidence[:_MAX_CAPTIONS]
    ]
    # A name may hold dollar signs, which must not be read as mathematics.
    axes.set_title(series.name, loc="left", fontweight="bold", parse_math=False)
    axes.set_title(";  ".join(captions), loc="right", fontsize=9, color=_MARK, parse_math=False)
    axes.set_ylabel(series.unit or "", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    if series.wall is not None:
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(axes.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
