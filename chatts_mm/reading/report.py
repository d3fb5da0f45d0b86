"""What was read and assumed, for the `inspect` command."""

import re
from typing import Any

import numpy as np

from chatts_mm.series import Series, SeriesSet

_FIELDS = ("name", "unit", "points", "valid", "first_time", "last_time", "first", "last", "min", "max")


def inspection(data: SeriesSet) -> dict[str, Any]:
    """A JSON-safe summary. A series' first and last times and values are those of its valid points."""
    return {"title": data.title, "series": [_summary(series) for series in data], "notices": list(data.notices)}


def inspection_text(data: SeriesSet) -> str:
    """The same summary as an aligned table."""
    summaries = inspection(data)["series"]
    fields = [field for field in _FIELDS if any(summary[field] is not None for summary in summaries)]
    rows = [[field.replace("_", " ") for field in fields]]
    rows += [[_shown(field, summary[field]) for field in fields] for summary in summaries]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    blocks = ([data.title] if data.title else [], table, [f"Note: {notice}" for notice in data.notices])
    return "\n\n".join("\n".join(map(_one_line, block)) for block in blocks if block)


def _summary(series: Series) -> dict[str, Any]:
    valid = np.flatnonzero(~np.isnan(series.values))
    summary: dict[str, Any] = dict.fromkeys(_FIELDS)
    summary |= {"name": series.name, "unit": series.unit, "points": len(series), "valid": len(valid)}
    if len(valid):
        values = series.values[valid]
        summary |= {"first": float(values[0]), "last": float(values[-1])}
        summary |= {"min": float(values.min()), "max": float(values.max())}
        if series.times is not None:
            summary["first_time"], summary["last_time"] = (time.isoformat() for time in series.times[valid[[0, -1]]])
    return summary


def _shown(field: str, value: object) -> str:
    if value is None:
        return "-"
    if field.endswith("_time"):
        return str(value).removesuffix("T00:00:00").replace("T", " ")
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _one_line(text: str) -> str:
    return re.sub(r"\s", " ", text)
