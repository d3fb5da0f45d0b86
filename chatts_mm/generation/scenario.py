"""A request as the model restated it, sorted into settings and one description for each variable."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from chatts_mm.dice import Dice
from chatts_mm.diffusion.config import MAX_VARIABLES
from chatts_mm.errors import InputError
from chatts_mm.measure.amounts import parse_number
from chatts_mm.measure.grammar import Call
from chatts_mm.measure.vocabulary import EVENTS, LEGS, MODIFIERS, RELATIONS, TEXTURES

_SETTINGS = ("length", "count", "variables", "step", "begin", "like", "again")
_MAX_TIMES = 4096
SHAPES = (*LEGS, *EVENTS, "cycle", "noise", *TEXTURES)


@dataclass(frozen=True)
class Clause:
    key: str
    value: str = ""
    modifiers: dict[str, str] = field(default_factory=dict)

    def get(self, modifier: str) -> str | None:
        return self.modifiers.get(modifier)

    def has(self, word: str) -> bool:
        return word in self.value.split()


@dataclass(frozen=True)
class Variable:
    name: str = ""
    clauses: tuple[Clause, ...] = ()
    relation: Clause | None = None
    """To the first variable."""

    def of(self, *keys: str) -> list[Clause]:
        return [clause for clause in self.clauses if clause.key in keys]

    @property
    def sized(self) -> bool:
        """Whether it states the size of its noise or of a cycle."""
        return any(clause.get("by") for clause in self.of("noise", "cycle"))

    def value(self, key: str) -> str | None:
        return next((clause.value for clause in self.of(key)), None)


@dataclass(frozen=True)
class Scenario:
    variables: tuple[Variable, ...]
    settings: dict[str, str]


def grouped(pairs: Iterable[tuple[str, str]]) -> list[Clause]:
    """Each clause with the modifiers that follow it. A modifier said again starts a like clause of its own."""
    clauses: list[Clause] = []
    for key, value in pairs:
        if key not in MODIFIERS:
            clauses.append(Clause(key, value))
            continue
        # A setting takes no modifiers, so one that follows it belongs to the clause before.
        owner = next((clause for clause in reversed(clauses) if clause.key not in _SETTINGS), None)
        if owner and owner.key in LEGS and key == "at" and "to" in owner.modifiers:
            key = "until"  # "rises to 90 at the midpoint"
        if owner and key in owner.modifiers:
            clauses.append(Clause(owner.key, owner.value, {key: value}))
        elif owner:
            owner.modifiers[key] = value
    return clauses


def whole_number(words: str, what: str, most: int) -> int:
    value = parse_number(words)
    if not 1 <= value <= most:
        raise InputError(f"The number of {what} must be from 1 to {most:,}, not {words}.")
    return round(value)


def _family(clause: Clause) -> str:
    return "trend" if clause.key in LEGS else clause.key


def _completed(variable: Variable, donor: Variable, keys: Iterable[str]) -> Variable:
    """With the donor's clauses of each kind that it lacks."""
    own = {_family(clause) for clause in variable.clauses}
    return replace(variable, clauses=(*(c for c in donor.of(*keys) if _family(c) not in own), *variable.clauses))


def scenario_of(call: Call) -> Scenario:
    settings: dict[str, str] = {}
    variables = [Variable(name) for name in call.series or ("",)]
    for clause in grouped(call.clauses):
        if clause.key in _SETTINGS:
            settings.setdefault(clause.key, clause.value)
        elif clause.key == "next":
            variables.append(Variable(clause.value))
        elif clause.key in RELATIONS:
            variables[-1] = replace(variables[-1], relation=clause)
        else:
            variables[-1] = replace(variables[-1], clauses=(*variables[-1].clauses, clause))
    relation = next((variable.relation for variable in reversed(variables) if variable.relation), None)
    stated = whole_number(settings["variables"], "variables", MAX_VARIABLES) if "variables" in settings else 0
    count = max(len(variables), stated, 2 if relation else 1)
    whole_number(str(count), "variables", MAX_VARIABLES)
    first, *others = variables
    # "Cpu and memory, both rising" describes the first along with the last.
    if others and not first.clauses:
        first = _completed(first, others[-1], SHAPES)
        others[-1] = replace(others[-1], clauses=tuple(c for c in others[-1].clauses if c.key not in SHAPES))
    others += [replace(first, clauses=tuple(c for c in first.clauses if c.key not in SHAPES))] * (
        count - len(variables)
    )
    others = [replace(other, relation=other.relation or relation) for other in others]
    return Scenario((replace(first, relation=None), *(_beside(other, first) for other in others)), settings)


def follows(variable: Variable) -> bool:
    """Whether it takes its movements from the first variable."""
    return variable.relation is not None and variable.relation.key != "independent"


def _beside(variable: Variable, first: Variable) -> Variable:
    """A variable that has no description and does not follow the first is described as the first is."""
    if follows(variable) or variable.of(*SHAPES):
        return _completed(variable, first, ("noise", *TEXTURES)) if follows(variable) else variable
    return _completed(variable, first, SHAPES)


def times_of(dice: Dice, clause: Clause, few: tuple[int, int], many: tuple[int, int], default: str = "1") -> float:
    """How often the clause happens. A vague word gives a number from its range."""
    words = (clause.get("times") or default).lower()
    if words in ("few", "many"):
        return dice.between(*(few if words == "few" else many))
    if not 0 <= (times := parse_number(words)) <= _MAX_TIMES:
        raise InputError(f"Something may repeat at most {_MAX_TIMES:,} times, not {words}.")
    return times
