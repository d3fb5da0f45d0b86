"""Weighing a claim on the data, and the operations `check` and `identify`."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from chatts_mm.errors import InputError
from chatts_mm.measure.amounts import parse_number
from chatts_mm.measure.claims import components, events, pairs, process, quantities, scopes
from chatts_mm.measure.claims.chances import Finding, bounded, every, likeliest, some
from chatts_mm.measure.claims.language import Predicate, Scope, Statement, parse
from chatts_mm.measure.claims.sample import Sample
from chatts_mm.measure.result import Evidence, Result, yes_or_no
from chatts_mm.measure.selection import Request
from chatts_mm.measure.vocabulary import QUANTITIES, TRAITS
from chatts_mm.series import Series

_TRAITS: dict[str, Callable[[Sample, str], Finding]] = {
    "trend": components.trend,
    "wave": components.wave,
    "noise": process.noise,
    "process": process.process,
    "anomaly": events.anomaly,
    "mixing": components.mixing,
    "dominant": components.dominant,
}
_KINDS = {
    **TRAITS,
    "trend": ("none", "linear", "exponential", "log", "quadratic"),
    "noise": ("white", "red", "blue"),
    "process": ("white", "ar", "ma", "walk"),
}
"""The words of each trait that exclude one another."""
_CALLED = {
    "noise": {kind: f"has {kind} noise" for kind in _KINDS["noise"]},
    "process": {
        "white": "behaves like white noise",
        "ar": "behaves like an autoregressive process",
        "ma": "behaves like a moving-average process",
        "walk": "behaves like a random walk",
    },
    "mixing": {kind: f"is {kind}" for kind in TRAITS["mixing"]},
}
_RELATIONS = {
    "flipped": "are upside-down copies",
    "scaled": "are copies at different scales",
    "lagged": "are copies with a delay",
    "opposed": "move in opposite ways",
    "correlated": "move together",
}
_UNDECIDED = 0.15
_LAG = re.compile(r"(?i)\blag[ -]?(?:of )?([1-9]\d{0,6})\b")


@dataclass(frozen=True)
class Weighed:
    chance: float
    grounds: str
    evidence: list[Evidence]


def _joined(grounds: Iterable[str], most: int = 2) -> str:
    return "; ".join(list(dict.fromkeys(grounds))[:most])


def _all(findings: Sequence[Finding]) -> Finding:
    return Finding(every(one.chance for one in findings), _joined(one.grounds for one in sorted(findings)))


def _chances(sample: Sample, trait: str) -> dict[str, float]:
    return {word: _TRAITS[trait](sample, word).chance for word in _KINDS[trait]}


def _same(first: Sample, second: Sample, what: str) -> Finding:
    if what not in TRAITS:
        return (pairs.same_shape if what == "shape" else pairs.same_distribution)(first, second)
    mine, theirs = _chances(first, what), _chances(second, what)
    chance = max(min(mine[word] / max(mine.values()), theirs[word] / max(theirs.values())) for word in mine) * 0.95
    if what == "trend" and min(components.course(one).moves for one in (first, second)) > 0.5:
        chance *= 1 if components.course(first).rise * components.course(second).rise > 0 else 0.3
    if what == "noise":
        grows = [process.noise(one, "multiplicative").chance for one in (first, second)]
        chance *= 1 - 0.6 * abs(grows[0] - grows[1])
    grounds = (_TRAITS[what](one, likeliest(found)).grounds for one, found in ((first, mine), (second, theirs)))
    return Finding(chance, _joined(grounds))


def _predicate(one: Statement, predicate: Predicate, sample: Sample, other: Callable[[], Sample | None]) -> Finding:
    name, word, at = one.value, predicate.value, int(parse_number(one.at)) if one.value == "autocorrelation" else 1
    partner = other() if name in quantities.OF_TWO else None
    if predicate.key == "goes":
        return quantities.goes(sample, name, word, partner, at)
    figure = quantities.measure(sample, name, partner, at)
    if predicate.key == "is" and word in ("positive", "negative", "zero"):
        return quantities.signed(sample, name, figure, word)
    if predicate.key == "is" or predicate.times == name:
        if (rival := other() or scopes.rest(sample)) is None:
            raise InputError("A comparison needs two series, or a part of one.")
        times = quantities.measure(rival, name, sample, at)
        if predicate.key == "is":
            return quantities.compared(name, figure, times, word)
        return quantities.bound(sample, name, figure, predicate.key, word, times)
    factor = quantities.measure(sample, predicate.times, partner) if predicate.times else None
    return quantities.bound(sample, name, figure, predicate.key, word, factor)


def _judged(one: Statement, sample: Sample, other: Callable[[], Sample | None]) -> Finding:
    words = one.value.split() or [""]
    if one.key == "the":
        return _all([_predicate(one, predicate, sample, other) for predicate in one.predicates])
    if one.key == "wave":
        return components.wave(sample, "none" if "none" in words else one.value)
    if one.key in TRAITS:
        return _all([_TRAITS[one.key](sample, word) for word in words])
    if (second := other()) is None:
        raise InputError("That claim is about two series, and there is only one.")
    return _all([(_same if one.key == "same" else pairs.pair)(sample, second, word) for word in words])


def _statement(request: Request, one: Statement) -> Weighed:
    """A statement about every series in its scope, or about either."""
    scope, chosen = one.scope, scopes.chosen(request, one.scope.of)
    compares = any(p.value in ("higher", "lower", "same") or p.times == one.value for p in one.predicates)
    if (compares or one.key in ("same", "pair") or one.value in quantities.OF_TWO) and scope.of != "either":
        chosen = chosen if scope.of == "both" and one.value == "causes" else chosen[:1]
    findings, evidence, exact = [], [], one.key == "the" and one.value in quantities.LEVELS
    # "Is the second half higher?", asked of one series, sets it against the rest of itself.
    inward = compares and not scope.of and (scope.part or scope.time) and len(scopes.asked(request)) == 1

    def scoped(series: Series | None) -> Sample | None:
        return None if series is None or inward else scopes.within_scope(request, series, scope, exact=exact)

    for series, partner in chosen:
        sample = scopes.within_scope(request, series, scope, exact=exact)
        chance, grounds = _judged(one, sample, partial(scoped, partner))
        findings.append(Finding(1 - chance if one.negated else chance, grounds))
        evidence.append(
            replace(sample.subject.evidence(f"{one.key} {one.value}".removeprefix("the ").strip(), grounds), unit=None)
        )
    either = scope.of == "either"
    chance = (some if either else every)(finding.chance for finding in findings)
    shown = findings if len(findings) <= 2 else sorted(findings, reverse=either)
    return Weighed(chance, _joined(finding.grounds for finding in shown), evidence)


def weigh(request: Request, clauses: Sequence[tuple[str, str]]) -> Weighed:
    """How probable the claim is. Statements that cannot be judged are skipped; InputError is raised if all are."""
    alternatives, problem = [], InputError("That says nothing that can be checked on the data. Ask it in other words.")
    for statements in parse(clauses):
        weighed = []
        for statement in statements:
            try:
                weighed.append(_statement(request, statement))
            except InputError as error:
                problem = error
                request.notes.append(f"Part of the claim was not checked. {error}")
        if weighed:
            alternatives.append((every(one.chance for one in weighed), weighed))
    if not alternatives:
        raise problem
    alternatives.sort(key=lambda alternative: -alternative[0])
    # What fails comes first, since it decides.
    deciding = [one for _, weighed in alternatives for one in sorted(weighed, key=lambda one: one.chance > 0.5)]
    grounds = _joined(part for one in deciding for part in one.grounds.split("; "))
    evidence = list(dict.fromkeys(fact for one in deciding for fact in one.evidence))
    return Weighed(bounded(some(chance for chance, _ in alternatives)), grounds, evidence)


def opening_a_sentence(grounds: str, request: Request) -> str:
    """With a capital, unless it opens with a series' name, which is quoted as it is."""
    named = any(re.match(rf"{re.escape(name)}(?!\w)", grounds) for name in request.data.names)
    return grounds if named else grounds[:1].upper() + grounds[1:]


def check(request: Request) -> Result:
    weighed = weigh(request, request.call.clauses)
    notes = ["The data barely decides this."] if abs(weighed.chance - 0.5) < _UNDECIDED else []
    return Result(
        yes_or_no(weighed.chance > 0.5),
        {"grounds": opening_a_sentence(weighed.grounds, request)},
        evidence=weighed.evidence,
        notes=notes,
    )


def _relation(first: Sample, second: Sample) -> str:
    both = f"{first.name} and {second.name}"
    for word, called in _RELATIONS.items():
        if (found := pairs.pair(first, second, word)).chance > 0.5:
            return f"{both} {called}: {found.grounds}"
    for cause, effect in ((first, second), (second, first)):
        if (found := pairs.pair(cause, effect, "causes")).chance > 0.5:
            return f"{cause.name} Granger-causes {effect.name}: {found.grounds}"
    alike = ", but could come from one process" * (pairs.same_distribution(first, second).chance > 0.5)
    return f"{both} show no link{alike}: their correlation is {pairs.correlation(first, second):.2f}"


def _its(sample: Sample, grounds: str) -> str:
    """The grounds, for a sentence that has named the series already."""
    grounds = grounds.replace(f"{sample.name}'s ", "its ", 1)
    return f"it{grounds.removeprefix(sample.name)}" if grounds.startswith(f"{sample.name} ") else grounds


def _described(sample: Sample, what: str, at: int = 1) -> str:
    if what in QUANTITIES:
        figure = quantities.measure(sample, what, None, at)
        varying = ("mean", "std", "variance", "sigma", "period", "amplitude", "swing", "slope", "autocorrelation")
        if what not in varying or len(sample) < 24 or figure.real < 0.5:
            return figure.sentence
        change = quantities.goes(sample, what, "changing", None, at)
        return f"{figure.sentence}, and " + (
            f"changes: {_its(sample, change.grounds)}" if change.chance > 0.5 else "holds steady"
        )
    if what == "stationarity":
        chance, grounds = process.process(sample, "stationary")
        return f"{sample.name} is {'' if chance > 0.5 else 'not '}stationary: {_its(sample, grounds)}"
    chances = _chances(sample, what)
    word = likeliest(chances)
    grounds = _TRAITS[what](sample, word).grounds
    return (
        f"{sample.name} {_CALLED[what][word]}: {_its(sample, grounds)}"
        if what in _CALLED and chances[word] > 0.4
        else grounds
    )


def identify(request: Request) -> Result:
    what, period = request.call.get("what"), request.call.get("time") or ""
    lag = _LAG.search(request.question) if what == "autocorrelation" else None
    at, scope = int(lag[1]) if lag else 1, Scope(time="" if _LAG.search(period) else period)
    chosen = scopes.chosen(request, "")
    if what in ("relation", *quantities.OF_TWO):
        if (partner := chosen[0][1]) is None:
            raise InputError(f"A {what} needs two series.")
        samples = [scopes.within_scope(request, series, scope) for series in (chosen[0][0], partner)]
        found = [
            _relation(*samples) if what == "relation" else quantities.measure(samples[0], what, samples[1]).sentence
        ]
    else:
        if set(request.call.arguments) - {"what", "time"}:  # derived first, as by "smooth" or "by"
            samples = [Sample(subject, request) for subject in request.subjects([series for series, _ in chosen])]
        else:
            samples = [scopes.within_scope(request, series, scope) for series, _ in chosen]
        topics = [[what] if what else ["process", "trend"][len(sample) < process.FEWEST :] for sample in samples]
        found = [_joined(_described(s, topic, at) for topic in each) for s, each in zip(samples, topics, strict=True)]
    evidence = [
        replace(s.subject.evidence(what or "process", text), unit=None) for s, text in zip(samples, found, strict=False)
    ]
    return Result("ok", {"grounds": opening_a_sentence("; ".join(found), request)}, evidence=evidence)
