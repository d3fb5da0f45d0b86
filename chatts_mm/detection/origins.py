"""The root cause among a file's series: which moved first in an incident."""

from chatts_mm.detection import telling
from chatts_mm.detection.dossier import Incident
from chatts_mm.detection.joining import search
from chatts_mm.detection.report import Report
from chatts_mm.detection.routes import evidence_of, scope_of
from chatts_mm.measure.amounts import parse_number
from chatts_mm.measure.grammar import ALL
from chatts_mm.measure.result import Result
from chatts_mm.measure.selection import Request

_SHOWN = 6


def origin(request: Request) -> Result:
    """Of the named series' strongest incident or, if none is named, of the one that involves the most series."""
    named = bool(set(request.call.series) - {ALL} or request.names.mentioned(request.question))
    chosen = request.series(everything=True)
    request.subjects(chosen)  # refuses what is empty or not covered
    report = search(request.data, None, None, 0, every=True)
    subjects, within = scope_of(request, chosen, report)
    names = {series.name for series in chosen}
    found = [one for one in report.intervals if within[one.start : one.end + 1].any() and names & set(one.series)]
    if not found:
        return Result("none", evidence=[subject.evidence("origin", "nothing unusual") for subject in subjects[:_SHOWN]])
    if near := request.call.get("near"):
        incident = min(found, key=lambda one: abs(one.start - parse_number(near)))
    else:
        incident = found[0] if named else max(found, key=lambda one: len(one.movements))
    return _result(report, incident)


def _result(report: Report, incident: Incident) -> Result:
    moved = incident.movements
    rows = [
        {"kind": one.kind, "name": one.series, "when": f"{report.clock.when(one.onset)}, {telling.size(report, one)}"}
        for one in moved[:_SHOWN]
    ]
    verdict = "alone" if len(moved) == 1 else "found" if incident.leader else "tied"
    notes = [f"These are the first {_SHOWN} of {len(moved)} series that moved."] * (len(moved) > _SHOWN)
    fields = {"best": incident.leader} if incident.leader else {}
    return Result(verdict, fields, rows, evidence_of(report, incident), notes)
