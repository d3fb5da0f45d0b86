"""Charts as matplotlib figures."""

from collections.abc import Sequence

from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chatts_mm.charts import Curve, Panel, evidence_panels, sample_panels
from chatts_mm.measure.result import Evidence
from chatts_mm.series import Series, SeriesSet


def plot_evidence(data: SeriesSet, evidence: Sequence[Evidence]) -> Figure:
    return figure_of(evidence_panels(data, evidence))


def plot_samples(samples: Sequence[Sequence[Series]], sources: Sequence[Series]) -> Figure:
    return figure_of(sample_panels(samples, sources))


def figure_of(panels: Sequence[Panel], *, aligned: bool = False) -> Figure:
    """Panels that are `aligned` cover the same stretch."""
    figure = Figure(figsize=(10, 0.6 + 2.6 * len(panels)), layout="constrained")
    column = figure.subplots(len(panels), squeeze=False)[:, 0]
    for axes, panel in zip(column, panels, strict=True):
        if aligned and axes is not column[-1]:
            axes.sharex(column[-1])
        _draw(axes, panel)
    return figure


def _draw(axes: Axes, panel: Panel) -> None:
    for band in panel.bands:
        edge = float((band.low == band.high).all())
        axes.fill_between(band.x, band.low, band.high, color=band.color, alpha=band.alpha, lw=edge, label=band.label)
    for curve in panel.curves:
        _curve(axes, curve.thinned())
    for shade in panel.shades:
        axes.axvspan(shade.start, shade.end, color=shade.color, alpha=shade.alpha, label=shade.label)
        if shade.tag:
            top = axes.get_xaxis_transform()
            axes.annotate(f" {shade.tag}", (shade.start, 1), xycoords=top, va="top", color=shade.color, fontsize=9)
    if axes.get_legend_handles_labels()[1]:
        axes.legend(frameon=False, loc="upper left", fontsize=8, ncols=4)
        axes.margins(y=0.15)
    # A name may hold dollar signs, which must not be read as mathematics.
    axes.set_title(panel.title, loc="left", fontweight="bold", parse_math=False)
    axes.set_title(panel.caption, loc="right", fontsize=9, color=panel.caption_color, parse_math=False)
    axes.set_ylabel(panel.unit or "", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    if panel.timed:
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(axes.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]


def _curve(axes: Axes, curve: Curve) -> None:
    style = {"solid": "-", "dashed": "--", "dots": "o"}[curve.style]
    axes.plot(curve.x, curve.y, style, color=curve.color, lw=curve.width, ms=5, alpha=curve.alpha, label=curve.label)
