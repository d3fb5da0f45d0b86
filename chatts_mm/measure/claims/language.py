"""Reading a claim's clauses as alternatives, each a list of statements with their scope."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from chatts_mm.measure.vocabulary import CLAUSES, TRAITS

_SLOTS = CLAUSES["check"]
_PREDICATES = ("about", "above", "below", "least", "most", "goes", "is")


@dataclass(frozen=True)
class Scope:
    of: str = ""
    part: str = ""
    time: str = ""
    after: str = ""
    thirds: bool = False


@dataclass
class Predicate:
    key: str
    value: str
    times: str = ""


@dataclass
class Statement:
    scope: Scope
    key: str
    value: str
    negated: bool = False
    predicates: list[Predicate] = field(default_factory=list)
    at: str = "1"


def _valid(key: str, value: str) -> str | None:
    """The value without the words that the key does not take, or None if the clause means nothing."""
    if (slot := _SLOTS.get(key)) is None:
        return None
    words = [word for word in value.split() if word in slot.words]
    value = (
        value.strip() if slot.copied else " ".join(words if key in (*TRAITS, "after", "same", "pair") else words[:1])
    )
    return value if value or slot.bare else None


def parse(clauses: Sequence[tuple[str, str]]) -> list[list[Statement]]:
    """What is malformed is left out, so the list may be empty."""
    alternatives: list[list[Statement]] = [[]]
    scope, negated = Scope(thirds=("part", "middle") in clauses), False
    quantity: Statement | None = None
    for key, given in clauses:
        if (value := _valid(key, given)) is None:
            quantity, negated = None if key == "the" else quantity, False
        elif key in ("of", "part", "time", "after"):
            scope = replace(scope, **{key: value})  # type: ignore[arg-type]
        elif key == "not":
            negated = not negated
        elif key == "or":
            alternatives.append([])
        elif key in (*TRAITS, "the", "same", "pair"):
            alternatives[-1].append(Statement(scope, key, value, negated))
            quantity, negated = alternatives[-1][-1] if key == "the" else None, False
        elif quantity and key in _PREDICATES:
            # A predicate that comes after a new scope, a "not" or an "or" is a new statement about the same quantity.
            if negated or quantity.scope != scope or not alternatives[-1]:
                quantity = replace(quantity, scope=scope, negated=negated, predicates=[])
                alternatives[-1].append(quantity)
            quantity.predicates.append(Predicate(key, value))
            negated = False
        elif quantity and key == "at":
            quantity.at = value
        elif quantity and key == "times":
            for predicate in quantity.predicates:
                predicate.times = predicate.times or value
    whole = ([one for one in statements if one.key != "the" or one.predicates] for statements in alternatives)
    return [statements for statements in whole if statements]
