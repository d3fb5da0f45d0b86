"""Charts as figures for plotly.js. It reads tags in any text, so all text is escaped."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from html import escape
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from chatts_mm.charts import BEFORE, INK, LINE, MARK, Band, Curve, Panel, Places, Shade

_BUCKETS = 1000
_HEADING, _TICKS = 30, 22
"""Pixels above each panel, and under one that has tick labels."""
_DARK = {LINE: "#60a5fa", MARK: "#f87171", BEFORE: "#94a3b8", INK: "#e5e7eb"}
_GRID, _MUTED = "rgba(128,138,157,0.18)", "#7b8494"
_TITLE_CHARACTERS = 60

Json = dict[str, Any]


def figure(panels: Sequence[Panel], height: int, window: Sequence[str] = (), *, dark: bool = False) -> Json:
    """Each panel is `height` pixels. Panels with times zoom together, as do those without. `window` is the zoom."""
    kinds = [panel.timed for panel in panels]
    ticked = [kinds[i + 1 : i + 2] != [timed] for i, timed in enumerate(kinds)]
    total = len(panels) * (height + _HEADING) + sum(ticked) * _TICKS
    legend = any(one.label for panel in panels for group in (panel.curves, panel.bands) for one in group)
    layout = _layout(total, legend, _DARK[INK] if dark else INK)
    traces: list[Json] = []
    top = total - _HEADING
    for i, whole in enumerate(panels):
        x, y, leader = _axis("x", i), _axis("y", i), kinds.index(whole.timed)
        ends = _ends(window, whole.timed)
        panel = _colored(replace(whole, curves=[_within(one, ends).thinned(_BUCKETS) for one in whole.curves]), dark)
        span = _span(panel)
        layout[_axis("xaxis", i)] = {
            "anchor": y,
            "type": "date" if panel.timed else "linear",
            "showticklabels": ticked[i],
            "matches": None if leader == i else _axis("x", leader),
            **({"range": list(window)} if ends else {}),
            **_lines(),
        }
        domain = [(top - height) / total, top / total]
        layout[_axis("yaxis", i)] = {"anchor": x, "domain": domain, "range": span, "fixedrange": True, **_lines()}
        layout[_axis("yaxis", i)] |= {"nticks": 5, "ticklabelstandoff": 4, "automargin": True, "exponentformat": "SI"}
        layout["annotations"] += _annotations(panel, x, y, ends)
        traces += [trace | {"xaxis": x, "yaxis": y} for trace in _traces(panel, span)]
        top -= height + _HEADING + ticked[i] * _TICKS
    return {"data": _listed_once(traces), "layout": layout}


def _axis(letter: str, index: int) -> str:
    return f"{letter}{index + 1}" if index else letter


def _lines() -> Json:
    return {"gridcolor": _GRID, "zeroline": False, "tickfont": {"color": _MUTED, "size": 11}}


def _layout(height: int, legend: bool, ink: str) -> Json:
    bottom = 44 if legend else 16
    return {
        "height": height + bottom,
        "margin": {"l": 44, "r": 8, "t": 0, "b": bottom},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"color": ink, "size": 12, "family": "Inter, system-ui, sans-serif"},
        "hovermode": "x",
        "showlegend": legend,
        "legend": {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom", "font": {"size": 11}},
        "annotations": [],
    }


def _colored(panel: Panel, dark: bool) -> Panel:
    if not dark:
        return panel
    return replace(
        panel,
        curves=[replace(one, color=_DARK[one.color]) for one in panel.curves],
        bands=[replace(one, color=_DARK[one.color]) for one in panel.bands],
        shades=[replace(one, color=_DARK[one.color]) for one in panel.shades],
        caption_color=_DARK[panel.caption_color],
    )


def _ends(window: Sequence[str], timed: bool) -> tuple[Any, ...]:
    """Nothing, if the window is of the other kind."""
    try:
        positions = tuple(map(float, window))
    except ValueError:
        with suppress(ValueError, OverflowError):
            return tuple(pd.Timestamp(end).to_datetime64() for end in window) if timed else ()
        return ()
    return () if timed else positions


def _within(curve: Curve, ends: tuple[Any, ...]) -> Curve:
    """With a point beyond each end, so that the line reaches the edge."""
    if not ends or curve.style == "dots":
        return curve
    first, last = np.searchsorted(curve.x, ends)
    kept = slice(max(first - 1, 0), last + 1)
    return replace(curve, x=curve.x[kept], y=curve.y[kept])


def _span(panel: Panel) -> list[float]:
    values = np.concatenate([one.y for one in panel.curves] + [np.r_[one.low, one.high] for one in panel.bands])
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    margin = 0.08 * ((high - low) or abs(high) or 1)
    return [low - margin, high + margin]


def _places(x: Places) -> list[Any]:
    """Times go as text, since the browser would move numbers to its own zone."""
    return list((np.datetime_as_string(x, "ms") if x.dtype.kind == "M" else x).tolist())


def _rgba(color: str, alpha: float) -> str:
    return f"rgba({','.join(map(str, bytes.fromhex(color[1:])))},{alpha})"


def _traces(panel: Panel, span: list[float]) -> Iterator[Json]:
    def look(shade: Shade) -> tuple[str, float]:
        return shade.color, shade.alpha

    # Thousands of shapes would stall the browser, so shades that look alike are one outline.
    for (color, alpha), group in groupby(sorted(panel.shades, key=look), look):
        shades = list(group)
        corners = _places(np.array([(one.start, one.start, one.end, one.end) for one in shades]).ravel())
        x = [place for i in range(0, len(corners), 4) for place in (*corners[i : i + 4], None)]
        yield _area(x, [*span, *span[::-1], None] * len(shades), color, alpha, shades[0].label, edge=1)
    yield from map(_band, panel.bands)
    yield from map(_curve, panel.curves)


def _area(x: list[Any], y: list[Any], color: str, alpha: float, label: str | None, edge: float) -> Json:
    paint = {"fill": "toself", "fillcolor": _rgba(color, alpha), "line": {"color": _rgba(color, alpha), "width": edge}}
    return {"x": x, "y": y, "mode": "lines", "hoverinfo": "skip", "name": label, **paint}


def _band(band: Band) -> Json:
    x, y = np.r_[band.x, band.x[::-1]], np.r_[band.low, band.high[::-1]]
    edge = 8 if len(band.x) == 1 else 2 * float((band.low == band.high).all())
    return _area(_places(x), y.tolist(), band.color, band.alpha, band.label, edge)


def _curve(curve: Curve) -> Json:
    color = _rgba(curve.color, curve.alpha)
    return {
        "x": _places(curve.x),
        "y": curve.y.tolist(),
        "name": curve.label,
        "mode": "markers" if curve.style == "dots" else "lines",
        "line": {"color": color, "width": 1.3 * curve.width, "dash": "dot" if curve.style == "dashed" else "solid"},
        "marker": {"color": color, "size": 8},
        **({"hoverinfo": "skip"} if curve.alpha < 1 else {"hovertemplate": "%{y:,.8~r}<extra></extra>"}),
    }


def _listed_once(traces: list[Json]) -> list[Json]:
    seen = {None}
    for trace in traces:
        trace |= {"showlegend": trace["name"] not in seen, "legendgroup": trace["name"]}
        seen.add(trace["name"])
    return traces


def _text(text: str, most: int) -> str:
    return escape(text if len(text) <= most else f"{text[: most - 1]}…", quote=False)


def _annotations(panel: Panel, x: str, y: str, ends: tuple[Any, ...]) -> Iterator[Json]:
    unit = f" ({panel.unit})" if panel.unit and panel.unit not in panel.title else ""
    text = f"<b>{_text(panel.title + unit, _TITLE_CHARACTERS)}</b>"
    if panel.caption:
        text += f'   <span style="color:{panel.caption_color}">{_text(panel.caption, 2 * _TITLE_CHARACTERS)}</span>'
    corner = {"y": 1, "yref": f"{y} domain", "xanchor": "left", "showarrow": False}
    yield corner | {"text": text, "x": 0, "xref": f"{x} domain", "yanchor": "bottom"}
    for shade in panel.shades:
        if shade.tag and (not ends or ends[0] <= shade.start <= ends[1]):
            place = {"x": _places(np.array([shade.end]))[0], "xref": x, "yanchor": "top", "xshift": 3}
            yield corner | place | {"text": _text(shade.tag, _TITLE_CHARACTERS), "font": {"color": shade.color}}
