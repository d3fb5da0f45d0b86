"""Finding the document that belongs to an incident."""

from dataclasses import replace

import numpy as np
import pandas as pd

from chatts_mm.detection.dossier import Document, Incident
from chatts_mm.detection.report import Report
from chatts_mm.documents import Documents, Positions, most_relevant
from chatts_mm.encoders.text import Embed
from chatts_mm.measure.clock import Clock

_DAY, _HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)
_ROWS_BEFORE = 2
_MAX_CANDIDATES = 64

Window = tuple[pd.Timestamp, pd.Timestamp]
"""Half-open, on the wall clock."""


def with_documents(report: Report, documents: Documents | None, embed: Embed) -> Report:
    """Of the documents nearest in time, each incident gets the one that is nearest in meaning."""
    if not documents:
        return report
    shelf = _Shelf(documents, report.clock)

    def document(incident: Incident) -> Document | None:
        near = shelf.around(incident)
        topic = f"{incident.kind} in {', '.join(incident.series[:3])}: incident, problem or change"
        best = near[most_relevant([documents.texts[at] for at in near], topic, embed, 1)]
        return Document(documents.texts[best[0]], shelf.when(best[0])) if len(best) else None

    return replace(report, intervals=tuple(replace(one, document=document(one)) for one in report.intervals))


class _Shelf:
    """Documents on the data's clock. One with only a date stands for its whole day, week or month."""

    def __init__(self, documents: Documents, clock: Clock) -> None:
        self._rows, self._clock, self._step = documents.rows, clock, pd.Timedelta(seconds=clock.step)
        times, zone = documents.times, getattr(clock.series.times, "tz", None)
        times = pd.DatetimeIndex([]) if times is None else times
        self._starts = (times.tz_convert(zone) if times.tz and zone else times).tz_localize(None)
        self._dated = self._starts.is_normalized
        periods = self._starts.to_period(documents.period or "D") if self._dated else None
        self._ends = self._starts if periods is None else pd.DatetimeIndex(periods.end_time)
        # A report on a whole month says nothing of one hour in it.
        self._sharp = self._ends - self._starts <= max(7 * _DAY, 5 * self._step)

    def when(self, at: int) -> str:
        if self._rows is not None:
            return f"position {self._rows[at]}"
        return self._starts[at].isoformat(sep=" ", timespec="seconds")[: 10 if self._dated else None]

    def around(self, incident: Incident) -> Positions:
        """Those of the incident's own time or, if there are none, of the time around it. The nearest come first."""
        if self._rows is not None:
            tiers = [(self._rows >= incident.start - lead) & (self._rows <= incident.end) for lead in (0, _ROWS_BEFORE)]
            distances = np.abs(self._rows - incident.start)
        else:
            assert self._clock.wall is not None
            first, last = self._clock.wall[incident.start], self._clock.wall[incident.end]
            tiers = [(self._ends >= a) & (self._starts < b) & self._sharp for a, b in self._windows(first, last)]
            distances = np.abs((self._starts - first).total_seconds().to_numpy())
        found = np.flatnonzero(next((tier for tier in tiers if tier.any()), tiers[0]))
        return found[np.argsort(distances[found], kind="stable")[:_MAX_CANDIDATES]]

    def _windows(self, first: pd.Timestamp, last: pd.Timestamp) -> tuple[Window, Window]:
        if self._step < _DAY:
            before, end = first - max(2 * self._step, _HOUR), last + self._step
            return (first if self._dated else before, end), (min(before, first.normalize()), last.normalize() + _DAY)
        if unit := {"month": "M", "year": "Y"}.get(self._clock.grain):
            start, end = first.to_period(unit).start_time, last.to_period(unit).end_time
        else:
            start, end = first.normalize() + _DAY - self._step, last.normalize() + _DAY
        return (start, end), (start - self._step, end)
