"""The plot of a detection."""

import numpy as np
from matplotlib.figure import Figure

from chatts_mm.charts import BEFORE, INK, MARK, MAX_PANELS, Curve, Panel, Places, Shade, places
from chatts_mm.detection.dossier import Dossier
from chatts_mm.plotting import figure_of
from chatts_mm.series import Series


def incident_chart(report: Dossier) -> Figure:
    return figure_of(incident_panels(report), aligned=True)


def incident_panels(report: Dossier, most: int = MAX_PANELS) -> list[Panel]:
    """If there are too many series, those of the most serious incidents are shown."""
    involved = [name for incident in report.intervals for name in incident.series]
    chosen = list(dict.fromkeys((*involved, *report.data.names)))[:most]
    x, score = places(report.clock.series), Panel.of(report.clock.series, INK)
    score.curves.append(Curve(x[[0, -1]], np.full(2, report.threshold), MARK, "dashed", label="threshold"))
    panels = [_incidents(series, x, report) for series in report.data if series.name in chosen]
    if len(panels) < len(report.data):
        panels[0].caption, panels[0].caption_color = f"{len(panels)} of {len(report.data)} series", BEFORE
    return [*panels, score]


def _incidents(series: Series, x: Places, report: Dossier) -> Panel:
    panel = Panel(series.name, series.unit, [Curve(x[report.places[series.name]], series.values)])
    for rank, incident in enumerate(report.intervals, start=1):
        for movement in (one for one in incident.movements if one.series == series.name):
            panel.shades.append(Shade(x[movement.onset], x[movement.end], MARK, 0.2, tag=str(rank)))
            row, _ = report.rows(series.name, movement.peak, movement.peak)
            if movement.value is not None:
                panel.curves.append(Curve(x[[movement.peak]], series.values[[row]], MARK, "dots"))
    return panel
