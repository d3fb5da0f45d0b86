"""Answering a multiple-choice question: by the claim that each option makes, or from a measurement's result."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chatts_mm.errors import InputError
from chatts_mm.measure.amounts import resolve_amount
from chatts_mm.measure.claims.operations import Weighed, opening_a_sentence, weigh
from chatts_mm.measure.options import Option, options_in
from chatts_mm.measure.periods.resolve import Reference, resolve_period
from chatts_mm.measure.result import Evidence, Refusal, Result
from chatts_mm.measure.selection import Request

_OTHERWISE = ("otherwise", "")
_DOUBTFUL = 0.02
_YES_OR_NO = {"yes": r"(?i)(yes|true)\b", "no": r"(?i)(no|false)\b"}
_NONE = re.compile(r"(?i)(none|neither)\b")
_AMOUNT = re.compile(r"(?<![\w.])-?[$€£]?\d[\d,]*(?:\.\d+)?(?: ?(?:%|[^\W\d][\w/]*))?")
_ASKS_WHEN = re.compile(r"(?i)\b(when|where|(which|what) (\w+ )?(year|point|position|index|step|row))\b")
_NEAR = 0.25


def choose(request: Request) -> Result:
    """The option whose claim the data bears out best."""
    options = options_in(request.question, expected=True)
    if len(options) != len(request.claims) or not options:
        raise InputError("List the options one a line, such as 'A) rising'.")
    scope = [("time", words) for words in request.call.all("time")]
    weighed: dict[Option, Weighed] = {}
    failure: Exception = InputError("None of the options says anything that the data can show.")
    caveats: dict[Option, list[str]] = {}
    for option, claim in zip(options, request.claims, strict=True):
        if _OTHERWISE in claim.clauses:
            continue
        request.notes = caveats[option] = []
        try:
            weighed[option] = weigh(request, [*scope, *claim.clauses])
        except (InputError, Refusal) as error:
            failure = error
    if not weighed:
        raise failure
    best = max(weighed, key=lambda option: weighed[option].chance)
    rest = [option for option, claim in zip(options, request.claims, strict=True) if _OTHERWISE in claim.clauses]
    chosen = rest[0] if rest and weighed[best].chance < 0.5 else best
    tied = [str(one) for one in weighed if one != best and math.isclose(weighed[one].chance, weighed[best].chance)]
    notes = [f"The data fits {' and '.join(tied)} as well."] if tied and chosen is best else []
    if not rest and weighed[best].chance < _DOUBTFUL:
        notes = ["No option fits well; this is the closest."]
    notes += [f"{option} could not be checked on the data." for option in caveats if option not in weighed]
    request.notes = caveats[best]
    fields = {"grounds": opening_a_sentence(weighed[best].grounds, request)}
    return Result("ok", fields, evidence=list(weighed[best].evidence), notes=notes, option=chosen)


def _by_name(request: Request, options: Sequence[Option], winner: str) -> list[Option]:
    matches = {option: request.names.resolve(option.text) for option in options}
    named = [one for one, match in matches.items() if [series.name for series in match.series] == [winner]]
    return named or [option for option in options if option.text.lower() in winner.lower()]


def _by_time(request: Request, options: Sequence[Option], fact: Evidence) -> list[Option]:
    """Those whose period holds what was found. Positions need only be the nearest."""
    series, row = request.data[fact.series], fact.marks[0][0]
    if series.times is None:
        return _by_figure(options, replace(fact, value=float(row), unit=None), max(row, len(series) / 4))
    held = []
    for option in options:
        try:
            held += [option] * bool(resolve_period(option.text, series, Reference()).mask[row])
        except (InputError, Refusal):
            continue
    return held


def _by_figure(options: Sequence[Option], fact: Evidence, scale: float) -> list[Option]:
    """The option with the nearest figure, or whose two figures enclose the measured one."""
    value, gaps = float(fact.value or 0), {}
    for option in options:
        try:
            ends = [resolve_amount(words, fact.unit, np.array([value])) for words in _AMOUNT.findall(option.text)[:2]]
        except InputError:
            continue
        if ends:
            gaps[option] = max(min(ends) - value, value - max(ends), 0)
    nearest = min(gaps, key=gaps.__getitem__, default=None)
    return [nearest] if nearest and gaps[nearest] <= _NEAR * scale else []


def matching_option(request: Request, result: Result) -> Option | None:
    """The option that a measurement's result names, if the question has options and just one does."""
    options = options_in(request.question)
    if not options or not result.evidence or result.series is not None:
        return None
    fact, found = result.evidence[0], list[Option]()
    timed = bool(fact.marks) and fact.series in request.data
    figures = all(_AMOUNT.fullmatch(option.text) or _NONE.match(option.text) for option in options)
    if opening := _YES_OR_NO.get(result.verdict.partition(" ")[0]):
        found = [option for option in options if re.match(opening, option.text)]
    elif winner := result.fields.get("best") or (result.verdict in ("highest", "lowest") and result.fields["other"]):
        found = _by_name(request, options, winner)
    elif timed and (_ASKS_WHEN.search(request.question) or not figures):
        found = _by_time(request, options, fact)
    if not found and isinstance(fact.value, float) and not _ASKS_WHEN.search(request.question):
        found = _by_figure(options, fact, abs(fact.value)) or [o for o in options if figures and _NONE.match(o.text)]
    return found[0] if len(found) == 1 else None


def leaves_choice_open(question: str, result: Result) -> bool:
    """Whether a question with lettered options was measured, and yet none of them was picked."""
    asks = "?" in question and any(option.label.isupper() for option in options_in(question))
    return asks and result.option is None and result.series is None and bool(result.evidence)
