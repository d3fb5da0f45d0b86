"""Applying rules: their names are resolved against the data, and each is tested against each incident."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from chatts_mm.detection.dossier import Fit, Incident, Understanding
from chatts_mm.detection.report import Report
from chatts_mm.detection.rulebook import Rule, Symptom
from chatts_mm.detection.scan import MIN_POINTS
from chatts_mm.detection.telling import quoted
from chatts_mm.detection.witness import Conduct, Witness
from chatts_mm.errors import InputError
from chatts_mm.measure.amounts import parse_duration
from chatts_mm.measure.names.resolve import NameResolver
from chatts_mm.series import Mask
from chatts_mm.wording import counted, listed

_MAX_NOTES = 4
_SAID = {"up": "up", "down": "down", "odd": "unusual", "steady": "as usual"}

Sighted = tuple[Witness, Conduct]


@dataclass(frozen=True, eq=False)
class _Test:
    """A symptom and the series that may show it. Of several that a name fits, any may move, but all must be steady."""

    symptom: Symptom
    witnesses: list[Witness]
    problem: str | None = None

    def __str__(self) -> str:
        symptom, names = self.symptom, [witness.name for witness in self.witnesses]
        joined = listed(names, last="and" if symptom.way == "steady" else "or")
        name = "any series" if not symptom.words else joined or f'"{symptom.words}"'
        what = " and ".join(f"{key} {words}" for key, words in symptom.limits) or _SAID[symptom.way]
        return f"{name} {what}" + (f" for {symptom.hold}" if symptom.hold else "") + " first" * symptom.first

    def sighted(self, incident: Incident) -> Sighted | None:
        """The series that showed the symptom soonest."""
        steady, named = self.symptom.way == "steady", bool(self.symptom.words)
        asked = [witness for witness in self.witnesses if named or steady or witness.name in incident.series]
        shown = [(witness, conduct) for witness in asked if (conduct := witness.shows(self.symptom, incident))]
        if steady and named and len(shown) < len(asked):
            return None
        return min(shown, key=lambda pair: pair[0].places[pair[1].first], default=None)


def with_rules(report: Report, rules: Sequence[Rule], names: NameResolver, within: Mask | None = None) -> Report:
    """Each incident gets the rules that fit it. Limits passed outside any, but `within` these points, are noted."""
    witness = cache(lambda series: Witness(series, report))

    @cache
    def test(symptom: Symptom) -> _Test:
        named = names.resolve(symptom.words).series if symptom.words else report.data
        return _tried(symptom, [witness(series) for series in named])

    bound = {rule: [_distinct([test(one) for one in group]) for group in rule.alternatives] for rule in rules}
    usable = {rule: [tests for tests in groups if not _problems([tests])] for rule, groups in bound.items()}
    incidents = tuple(replace(incident, rules=_fits(usable, incident)) for incident in report.intervals)
    understood = tuple(
        Understanding(
            rule.text,
            ", or ".join(" and ".join(map(str, tests)) for tests in groups),
            listed(_problems(groups)) or None,
        )
        for rule, groups in bound.items()
    )
    unchecked = [
        f"{'Checked only in part' if usable[rule] else 'Not checked'}, because {one.problem}: {quoted(one.rule)}"
        for rule, one in zip(bound, understood, strict=True)
        if one.problem
    ]
    if len(unchecked) > _MAX_NOTES + 1:
        unchecked[_MAX_NOTES:] = [f"{counted(len(unchecked) - _MAX_NOTES, 'more rule')} could not be checked in full."]
    fitting = {
        fit.rule for one in incidents if within is None or within[one.start : one.end + 1].any() for fit in one.rules
    }
    passed = [note for rule in usable if rule.text not in fitting for note in _passed(rule, usable[rule], within)]
    notes = (*report.notes, *passed[:_MAX_NOTES], *unchecked)
    return replace(report, intervals=incidents, rules=understood, notes=notes)


def _tried(symptom: Symptom, witnesses: list[Witness]) -> _Test:
    """With only the series on which the symptom can be measured."""
    if not witnesses:
        return _Test(symptom, [], f'no series matches "{symptom.words}"')
    problems = [_obstacle(symptom, witness) for witness in witnesses]
    able = [witness for witness, problem in zip(witnesses, problems, strict=True) if not problem]
    return _Test(symptom, able) if able else _Test(symptom, witnesses, problems[0])


def _obstacle(symptom: Symptom, witness: Witness) -> str | None:
    if len(witness.subject.values) < MIN_POINTS:
        return f"{witness.name} has too few values"
    try:
        if symptom.hold and not isinstance(parse_duration(symptom.hold), int) and witness.subject.clock.wall is None:
            return f"{witness.name} has no times"
        if symptom.limits:
            witness.breach(symptom)
    except InputError as error:
        return str(error).partition(". ")[0].rstrip(".")
    return None


def _distinct(tests: list[_Test]) -> list[_Test]:
    """Two names that fall on one series mean that the data lacks one of the two."""
    taken: dict[Witness, str] = {}
    for at, test in enumerate(tests):
        if (words := test.symptom.words) and len(test.witnesses) == 1:
            other = taken.setdefault(test.witnesses[0], words)
            if other.casefold() != words.casefold():
                tests[at] = replace(test, problem=f'"{other}" and "{words}" both match only {test.witnesses[0].name}')
    return tests


def _problems(groups: list[list[_Test]]) -> list[str]:
    return list(dict.fromkeys(test.problem for tests in groups for test in tests if test.problem))


def _fits(rules: dict[Rule, list[list[_Test]]], incident: Incident) -> tuple[Fit, ...]:
    met = [
        (sum(test.symptom.specificity for test in tests), rule.text, facts)
        for rule, groups in rules.items()
        for tests in groups
        if (facts := _facts(tests, incident))
    ]
    best: dict[str, Fit] = {}
    for _, text, facts in sorted(met, key=lambda fit: -fit[0]):
        best.setdefault(text, Fit(text, facts))
    return tuple(best.values())


def _facts(tests: list[_Test], incident: Incident) -> tuple[str, ...]:
    """What was measured, if every test is met."""
    seen = [(test.symptom, sighted) for test in tests if (sighted := test.sighted(incident))]
    if len(seen) < len(tests):
        return ()
    leaders = [sighted for symptom, sighted in seen if symptom.first]
    later = [sighted for symptom, sighted in seen if not symptom.first and symptom.way != "steady"]
    for witness, conduct in leaders:
        onset = witness.places[conduct.first]
        if not (
            all(onset <= other.calm_until(its) for other, its in later) if later else witness.name == incident.leader
        ):
            return ()
    return (*(conduct.said for _, (_, conduct) in seen), *(f"{witness.name} moved first" for witness, _ in leaders))


def _passed(rule: Rule, groups: list[list[_Test]], within: Mask | None) -> list[str]:
    """A plain limit can be passed by data that is not unusual, and whoever set it will want to know."""
    plain = [tests[0] for tests in groups if len(tests) == 1 and tests[0].symptom.limits and tests[0].symptom.words]
    for test in plain:
        for witness in test.witnesses:
            asked = None if within is None else within[witness.places[witness.subject.rows]]
            for first, last in witness.breach(test.symptom).held:
                if asked is None or np.any(asked[first : last + 1]):
                    said = witness.beyond(test.symptom, first, last).said
                    return [f"Outside any incident, {said}, which meets {quoted(rule.text)}"]
    return []
