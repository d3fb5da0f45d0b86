"""Incidents in words. Every figure is one that the detector or a rule's test measured."""

import textwrap

import numpy as np

from chatts_mm.detection.dossier import Dossier, Incident
from chatts_mm.detection.result import Movement
from chatts_mm.detection.rulebook_text import sentences
from chatts_mm.measure.clock import Clock
from chatts_mm.measure.printing import quantity, rounded
from chatts_mm.measure.result import Fields
from chatts_mm.wording import counted, listed

QUIET = "Nothing unusual stands out."
_MAX_OTHERS, _MAX_FITS = 3, 3
_QUOTE_SENTENCES, _QUOTE_CHARACTERS, _RULE_CHARACTERS = 2, 280, 400


def quoted(text: str, width: int = _RULE_CHARACTERS) -> str:
    """On one line, and cut between words where it has any."""
    first, *rest = textwrap.wrap(" ".join(text[: 4 * width].split()), width, break_on_hyphens=False) or [""]
    return f'"{first}{" ..." * bool(rest)}"'


def excerpt(text: str) -> str:
    return quoted(" ".join(sentences(text)[:_QUOTE_SENTENCES]), _QUOTE_CHARACTERS)


def estimate(value: float, beside: float, unit: str | None) -> str:
    """A level that was worked out, not read, to four digits or as many as tell it from another."""
    apart = abs(value - beside)
    return quantity(rounded(value, apart), unit, apart)


def span(clock: Clock, first: int, last: int) -> str:
    return clock.when(first) if first == last else f"from {clock.stamp(first)} to {clock.stamp(last)}"


def is_shift(movement: Movement) -> bool:
    return movement.kind.startswith("level shift")


def size(report: Dossier, movement: Movement) -> str:
    """How far it went, in the data's units."""
    value, expected, unit, each = movement.value, movement.expected, movement.unit, " a step" * movement.per_step
    if value is None:
        return f"with no values for {_silence(report, movement)}"
    if expected is None:
        return f"held at {quantity(value, unit)}{each}"
    if is_shift(movement) or movement.kind.startswith("drift"):
        return f"from {estimate(expected, value, unit)} to {estimate(value, expected, unit)}{each}"
    reached = quantity(value, unit, abs(value - expected))
    if movement.kind == "counter reset":
        return f"from {quantity(expected, unit)} to {reached}"
    return f"reaching {reached}{each} against an expected {estimate(expected, value, unit)}"


def _silence(report: Dossier, gap: Movement) -> str:
    """A gap covers its blank rows or, if it has none, the readings on either side."""
    series = report.data[gap.series]
    clock, (first, last) = Clock(series), report.rows(gap.series, gap.onset, gap.end)
    return clock.length(clock.seconds[last] - clock.seconds[first] + clock.step * np.isnan(series.values[first]))


def row(report: Dossier, incident: Incident) -> Fields:
    """Named for the series that moved first. The others are in the detail."""
    first, *others = incident.movements
    alike = [
        one for one in others if one.kind == first.kind == "gap" and (one.onset, one.end) == (first.onset, first.end)
    ]
    rest = [f"{one.kind} in {one.series} {size(report, one)}" for one in others if one not in alike]
    if len(rest) > _MAX_OTHERS + 1:
        rest[_MAX_OTHERS:] = [f"{len(rest) - _MAX_OTHERS} more series"]
    detail = size(report, first) + (f", along with {listed(rest)}" if rest else "")
    shift = is_shift(first) and not others
    return {
        "kind": first.kind,
        "name": listed([one.series for one in (first, *alike)]),
        "when": report.clock.when(first.peak) if shift else span(report.clock, incident.start, incident.end),
        "detail": detail,
    }


def asides(incident: Incident) -> list[str]:
    """Which series led, and what a document says."""
    led = [f"{incident.leader} moved first"] if incident.leader else []
    return led + ([f"a document of that time says {excerpt(incident.document.text)}"] if incident.document else [])


def fits(incident: Incident) -> list[str]:
    said = [f"{quoted(fit.rule)} ({', '.join(fit.facts)})" for fit in incident.rules[:_MAX_FITS]]
    return said + [counted(len(incident.rules) - _MAX_FITS, "less specific rule")] * (len(incident.rules) > _MAX_FITS)


def cut(shown: int, total: int) -> list[str]:
    return [f"{'This is' if shown == 1 else 'These are'} the top {shown} of {total} incidents."] * (shown < total)


def listing(report: Dossier, top: int | None = None) -> str:
    """A ranked list, with a line for each incident and indented lines under it."""
    lines, shown = [], report.intervals[:top]
    for rank, incident in enumerate(shown, start=1):
        lines.append("{}. {kind} in {name} {when}, {detail}".format(rank, **row(report, incident)))
        ruled = [f"fits {fit}" for fit in fits(incident)] or ["no rule fits"] * bool(report.rules)
        lines += [f"   {line}" for line in (*asides(incident), *ruled)]
    return "\n".join((*lines, *cut(len(shown), len(report.intervals)))) or QUIET
