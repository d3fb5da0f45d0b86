"""Detection as a step of a conversation: "anything unusual last night?", "which of these rules fits?"."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from chatts_mm.detection import telling
from chatts_mm.detection.dossier import Incident
from chatts_mm.detection.joining import search
from chatts_mm.detection.quoting import with_documents
from chatts_mm.detection.report import Report
from chatts_mm.detection.rulebook import NO_RULES, Restate, Rule, read_rules
from chatts_mm.detection.rulebook_text import items, sentences
from chatts_mm.detection.rules import with_rules
from chatts_mm.documents import Documents
from chatts_mm.encoders.text import Embed
from chatts_mm.errors import InputError
from chatts_mm.measure.figures import how_many
from chatts_mm.measure.grammar import ALL
from chatts_mm.measure.result import Evidence, Fields, Result
from chatts_mm.measure.selection import Request
from chatts_mm.measure.subject import Subject
from chatts_mm.series import Mask, Series, SeriesSet
from chatts_mm.wording import counted, listed

_ASKS_FOR_RULES = re.compile(r"(?i)rule|(?:run|play) ?book|polic|guideline|checklist")
_SHOWN = 5
_MAX_SERIES = 8
"""In the evidence of one incident, or of none."""
_ROW = ("$count", "$kind", "$name", "$when")
_CLOSINGS = {"first": " $first moved first.", "quote": " A document of that time says: $quote"}


def route(
    documents: Documents | None = None, restate: Restate | None = None, embed: Embed | None = None, seed: int = 0
) -> Callable[[Request], Result]:
    """With no arguments it needs no model: it reads no documents and no rules."""

    def detect(request: Request) -> Result:
        call, memory = request.call, request.memory
        rules = _rules(request, restate) if call.get("use") else ()
        # Names in a rule, or after "except", do not say where to look.
        everywhere = not call.series and (rules or call.get("except"))
        chosen = (replace(request, call=replace(call, series=(ALL,))) if everywhere else request).series(
            everything=True
        )
        searched = request.data.series if rules else tuple(chosen)
        if not any(np.isfinite(series.values).any() for series in chosen):
            request.subjects(chosen)  # refuses
        if memory.detection is None or memory.detection.data.series != searched:
            memory.detection = search(SeriesSet(searched), documents, embed, seed, every=True)
        report = memory.detection
        subjects, within = scope_of(request, chosen, report)
        report = with_rules(report, rules, request.names, within) if rules else report
        names = {series.name for series in chosen}
        found = [one for one in report.intervals if within[one.start : one.end + 1].any() and names & set(one.series)]
        if not found:
            quiet = [subject.evidence("detect", "nothing unusual") for subject in subjects[:_MAX_SERIES]]
            report = replace(report, intervals=())
            return Result("none", evidence=quiet + _readings(report), notes=list(report.notes), report=report)
        found.sort(key=lambda incident: not incident.rules)
        report = replace(report, intervals=tuple(found[: how_many(call, _SHOWN)]))
        report = with_documents(report, documents, embed) if embed else report
        _point_at(request, report)
        return _result(report, len(found))

    return detect


def _rules(request: Request, restate: Restate | None) -> tuple[Rule, ...]:
    """This message's and those known already. Failing both, those of the latest message that has any."""
    memory = request.memory
    if restate is not None:
        memory.rules = tuple(dict.fromkeys((*read_rules(request.question, restate), *memory.rules)))
        for message in reversed(memory.messages):
            if not memory.rules and sum(len(sentences(item.text)) for item in items(message)) > 1:
                memory.rules = read_rules(message, restate)
    if not memory.rules and _ASKS_FOR_RULES.search(request.question):
        raise InputError(NO_RULES)
    if not memory.rules:  # the model took some background for a rule
        request.notes.append("No rule was found in the message, so none was applied.")
    return memory.rules


def scope_of(request: Request, chosen: list[Series], report: Report) -> tuple[list[Subject], Mask]:
    """What has values in the periods asked about, and which of the report's points lie in them."""
    within, subjects = np.zeros(len(report.scores), bool), []
    for series in chosen:
        whole, places = Subject.of(series), report.places[series.name]
        for period in request.periods(series):
            within[places if period is None else places[period.mask]] = True
            subjects.append(replace(whole, period=period).keep(period.mask[whole.rows] if period else slice(None)))
    filled = [subject for subject in subjects if len(subject.values)]
    if not filled:
        request.subjects(chosen)  # refuses, and says what the data covers
    if period := filled[-1].period:
        request.memory.reference = replace(request.memory.reference, period=period)
        blank = list(dict.fromkeys(subject.name for subject in subjects if not len(subject.values)))
        request.notes += [*period.notes, *[f"There are no values for {listed(blank)}."] * bool(blank)]
    return filled, within


def _point_at(request: Request, report: Report) -> None:
    """So that "it" and "then" are the first incident's series and peak."""
    first = report.intervals[0].movements[0]
    subject = Subject.of(report.data[first.series])
    row, _ = report.rows(first.series, first.peak, first.peak)
    request.memory.series = [subject.source]
    request.memory.point_at(subject, int(np.searchsorted(subject.rows, row, "right")) - 1)


def _result(report: Report, total: int) -> Result:
    top, fields = report.intervals[0], {"count": counted(total, "incident")}
    if report.rules:
        verdict, promised = ("ruled", ["$rule"]) if top.rules else ("unruled", ["$detail", "none of your rules"])
    else:
        verdict, promised = "found" + " led" * bool(top.leader) + " quoted" * bool(top.document), ["$detail"]
        if top.leader:
            fields["first"] = top.leader
        if top.document:
            fields["quote"] = telling.excerpt(top.document.text)
        promised += [f"${name}" for name in _CLOSINGS if name in fields]
    rows = [_row(report, one, asides=one is not top or bool(report.rules)) for one in report.intervals]
    evidence = [fact for incident in report.intervals for fact in evidence_of(report, incident)] + _readings(report)
    notes = [*telling.cut(len(rows), total), *report.notes]
    closing = "." + "".join(words for name, words in _CLOSINGS.items() if name in fields)
    return Result(verdict, fields, rows, evidence, notes, promised=(*_ROW, *promised), closing=closing, report=report)


def _row(report: Report, incident: Incident, *, asides: bool) -> Fields:
    row = telling.row(report, incident)
    detail = row["detail"] + (f" ({', and '.join(said)})" if asides and (said := telling.asides(incident)) else "")
    if not incident.rules:
        return row | {"detail": detail, "rule": f"{detail}, which fits no rule"}
    document = telling.asides(replace(incident, leader=None))
    return row | {"detail": detail, "rule": ", and ".join((f"which fits {listed(telling.fits(incident))}", *document))}


def evidence_of(report: Report, incident: Incident) -> list[Evidence]:
    def span(first: int, last: int) -> str:
        return telling.span(report.clock, first, last).partition(" ")[2]

    found = [
        Evidence(
            one.kind,
            one.series,
            span(one.onset, one.end),
            telling.size(report, one) if one.value is None else float(one.value),
            one.unit,
            (report.rows(one.series, one.onset, one.end),),
        )
        for one in incident.movements[:_MAX_SERIES]
    ]
    when = span(incident.start, incident.end)
    found += [Evidence("rule fits", "", when, f'"{fit.rule}": {", ".join(fit.facts)}') for fit in incident.rules]
    return found + (
        [Evidence("document", "", one.when, telling.excerpt(one.text))] if (one := incident.document) else []
    )


def _readings(report: Report) -> list[Evidence]:
    """How each rule was understood."""
    return [
        Evidence(
            "rule", "", "", f'"{one.rule}" was read as: {one.reading}' + f"; but {one.problem}" * bool(one.problem)
        )
        for one in report.rules
    ]
