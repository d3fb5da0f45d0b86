"""The plot of a detection."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chatts_mm.detection.report import Report
from chatts_mm.measure.subject import Indices
from chatts_mm.plotting import BEFORE, LINE, MARK, figure_with, panel, places
from chatts_mm.series import Floats, Series

_MAX_SERIES = 6
_BUCKETS = 2000


def incident_chart(report: Report) -> Figure:
    """If there are too many series, those of the most serious incidents are shown."""
    involved = [name for incident in report.intervals for name in incident.series]
    chosen = list(dict.fromkeys((*involved, *report.data.names)))[:_MAX_SERIES]
    shown, score = [series for series in report.data if series.name in chosen], report.clock.series
    figure, (*panels, bottom) = figure_with(len(shown) + 1)
    x = places(score)
    for axes, series in zip(panels, shown, strict=True):
        axes.sharex(bottom)
        _curve(axes, series, x[report.places[series.name]], report, LINE)
        _incidents(axes, series, x, report)
    _curve(bottom, score, x, report, "#111827")
    bottom.axhline(report.threshold, color=MARK, linestyle="--", linewidth=1, label="threshold")
    bottom.legend(frameon=False, loc="upper right", fontsize=8)
    if len(shown) < len(report.data):
        panels[0].set_title(f"{len(shown)} of {len(report.data)} series", loc="right", fontsize=9, color=BEFORE)
    return figure


def extremes(values: Floats) -> Indices:
    """The points that draw the same picture as all of them: the ends, and each bucket's lowest and highest."""
    size = -(-len(values) // _BUCKETS)
    if size <= 2:
        return np.arange(len(values))
    buckets = np.pad(values, (0, -len(values) % size), constant_values=np.nan).reshape(-1, size)
    starts, blank = np.arange(len(buckets)) * size, np.isnan(buckets)
    lows, highs = np.where(blank, np.inf, buckets).argmin(1), np.where(blank, -np.inf, buckets).argmax(1)
    return np.unique(np.r_[0, starts + lows, starts + highs, len(values) - 1])


def _curve(axes: Axes, series: Series, x: Any, report: Report, color: str) -> None:
    kept = extremes(series.values)
    kept = kept[np.isfinite(series.values[kept])] if _scattered(series.values) else kept
    axes.plot(x[kept], series.values[kept], color=color, linewidth=1)
    panel(axes, replace(series, values=series.values[:0], times=None if report.times is None else report.times[:0]), [])


def _scattered(values: Floats) -> bool:
    """Whether most values stand between blanks, so that a broken line would show nothing."""
    valid = np.isfinite(values)
    return bool(2 * (valid[1:] & valid[:-1]).sum() < valid.sum())


def _incidents(axes: Axes, series: Series, x: Any, report: Report) -> None:
    for rank, incident in enumerate(report.intervals, start=1):
        for movement in (one for one in incident.movements if one.series == series.name):
            axes.axvspan(x[movement.onset], x[movement.end], color=MARK, alpha=0.2)
            row, _ = report.rows(series.name, movement.peak, movement.peak)
            if movement.value is not None:
                axes.plot(x[movement.peak], series.values[row], "o", color=MARK, markersize=4)
            place = (x[movement.onset], 1)
            axes.annotate(f" {rank}", place, xycoords=axes.get_xaxis_transform(), va="top", color=MARK, fontsize=9)
