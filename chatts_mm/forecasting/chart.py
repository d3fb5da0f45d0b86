"""The fan chart."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chatts_mm.forecasting.forecast import Forecast
from chatts_mm.plotting import BEFORE, LINE, MARK, MAX_VARIABLES, figure_with, panel, places

_BANDS = {(0.05, 0.95): 0.1, (0.1, 0.9): 0.12, (0.25, 0.75): 0.18}
_PATHS = 3


def fan_chart(forecast: Forecast) -> Figure:
    past = forecast.history.until(len(forecast.history), max(48, 3 * forecast.horizon)).data
    figure, panels = figure_with(min(len(past), MAX_VARIABLES))
    times = forecast.times
    x: Any = len(past[0]) + np.arange(forecast.horizon) if times is None else times.tz_localize(None).to_numpy()
    for i, axes in enumerate(panels):
        panel(axes, past[i], [], "#111827")
        for (low, high), alpha in _BANDS.items():
            label = "50, 80 and 90%" if low == 0.25 else None
            lower, upper = forecast.quantile(low)[i], forecast.quantile(high)[i]
            axes.fill_between(x, lower, upper, color=LINE, alpha=alpha, linewidth=0, label=label)
        axes.plot(x, forecast.samples[:_PATHS, i].T, color=LINE, alpha=0.3, linewidth=0.6)
        axes.plot(x, forecast.fans[i].median, color=LINE, marker="o" if len(x) == 1 else "", label="median")
        if not np.array_equal(forecast.fans[i].median, forecast.priors[i].median):
            axes.plot(x, forecast.priors[i].median, color=BEFORE, linestyle="--", label="without text")
        _anchors(axes, forecast, i, x, (x[0] - places(past[i])[-1]) / 2)
        axes.legend(frameon=False, loc="upper left", fontsize=8, ncols=4)
        axes.margins(y=0.15)
    return figure


def _anchors(axes: Axes, forecast: Forecast, variable: int, x: Any, half: Any) -> None:
    """Stated values are drawn as boxes, and relative changes as the stretch that they hold in."""
    own = [anchor for anchor in forecast.guidance.anchors if anchor.concerns(forecast.names[variable])]
    for i, (anchor, span) in enumerate((one, span) for one in own for span in one.spans):
        ends = [x[(span.last if anchor.kind == "reach" else span.first) - 1] - half, x[span.last - 1] + half]
        label = None if i else "anchor"
        if anchor.kind in ("factor", "offset"):
            axes.axvspan(*ends, color=MARK, alpha=0.08, linewidth=0, label=label)
        else:
            bounds = [bound for bound in (anchor.low, anchor.high) if np.isfinite(bound)] or [np.nan]
            axes.fill_between(ends, bounds[0], bounds[-1], color=MARK, alpha=0.35, label=label)
