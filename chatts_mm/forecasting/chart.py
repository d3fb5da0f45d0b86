"""The fan chart."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from chatts_mm.charts import BEFORE, INK, LINE, MARK, MAX_VARIABLES, Band, Curve, Panel, Places, Shade
from chatts_mm.plotting import figure_of

if TYPE_CHECKING:
    from chatts_mm.forecasting.forecast import Forecast

_BANDS = {(0.05, 0.95): 0.1, (0.1, 0.9): 0.12, (0.25, 0.75): 0.18}
_PATHS = 3


def fan_chart(forecast: "Forecast") -> Figure:
    return figure_of(fan_panels(forecast))


def fan_panels(forecast: "Forecast") -> list[Panel]:
    past = forecast.history.until(len(forecast.history), max(48, 3 * forecast.horizon)).data
    times = forecast.times
    x = len(past[0]) + np.arange(forecast.horizon) if times is None else times.tz_localize(None).to_numpy()
    panels = [Panel.of(series, INK) for series in past.series[:MAX_VARIABLES]]
    for i, panel in enumerate(panels):
        for (low, high), alpha in _BANDS.items():
            label = "50, 80 and 90%" if low == 0.25 else None
            panel.bands.append(Band(x, forecast.quantile(low)[i], forecast.quantile(high)[i], LINE, alpha, label))
        panel.curves += [Curve(x, path, width=0.6, alpha=0.3) for path in forecast.samples[:_PATHS, i]]
        panel.curves.append(Curve(x, forecast.fans[i].median, width=1.5, label="median"))
        if not np.array_equal(forecast.fans[i].median, forecast.priors[i].median):
            panel.curves.append(Curve(x, forecast.priors[i].median, BEFORE, "dashed", 1.5, label="without text"))
        _anchors(panel, forecast, i, x)
    return panels


def _anchors(panel: Panel, forecast: "Forecast", variable: int, x: Places) -> None:
    """Stated values are drawn as boxes, and relative changes as the stretch that they hold in."""
    half = (x[0] - panel.curves[0].x[-1]) / 2
    own = [anchor for anchor in forecast.guidance.anchors if anchor.concerns(forecast.names[variable])]
    for i, (anchor, span) in enumerate((one, span) for one in own for span in one.spans):
        ends = np.array([x[(span.last if anchor.kind == "reach" else span.first) - 1] - half, x[span.last - 1] + half])
        label = None if i else "anchor"
        if anchor.kind in ("factor", "offset"):
            panel.shades.append(Shade(ends[0], ends[1], MARK, 0.08, label))
        else:
            bounds = [bound for bound in (anchor.low, anchor.high) if np.isfinite(bound)] or [np.nan]
            panel.bands.append(Band(ends, np.full(2, bounds[0]), np.full(2, bounds[-1]), MARK, 0.35, label))
