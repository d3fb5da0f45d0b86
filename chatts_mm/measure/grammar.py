"""The call grammar for every route: `op series; series|key value|key value`.

Values are the user's own words, which the runtime resolves, or one of a few fixed choices.
"""

from dataclasses import dataclass, field

from chatts_mm.errors import InputError
from chatts_mm.measure.vocabulary import CLAUSES, QUANTITIES, TRAITS

ALL = "*"
COMPARISONS = ("above", "below", "least", "most", "equal")
CALENDAR_GROUPS = ("hour", "day", "week", "month", "quarter", "year")
CYCLIC_GROUPS = ("weekday", "clock", "season")
CHOICES = {
    "by": tuple(f"{unit} {how}" for unit in CALENDAR_GROUPS + CYCLIC_GROUPS for how in ("total", "mean", "max", "min")),
    "as": ("diff", "percent", "fall", "drawdown"),
    "combine": ("sum", "difference", "ratio"),
    "kind": ("spike", "dip", "rise", "drop", "shift"),
    "pick": ("lowest",),
    "is": ("higher", "lower"),
    "use": ("rules",),
    "what": (*TRAITS, "stationarity", "relation", *QUANTITIES),
}
"""The keys whose values are not copied from the user."""

_SCOPE = ("except", "time")
_DERIVED = (*_SCOPE, "combine", "by", "smooth", "as", "unit")
_CONDITION = (*_DERIVED, "where", *COMPARISONS, "for")
_STATISTIC = (*_CONDITION, "p", "top", "pick", "is")


def _taking(keys: tuple[str, ...], operations: str) -> dict[str, tuple[str, ...]]:
    return dict.fromkeys(operations.split(), keys)


KEYS: dict[str, tuple[str, ...]] = {
    **_taking(_STATISTIC, "max min mean median total std range percentile change growth summary"),
    "value": (*_STATISTIC, "peak", "trough"),
    **_taking(_STATISTIC, "first last count share streak"),
    **_taking(_CONDITION, "ever always episodes"),
    **_taking((*_DERIVED, "is"), "trend slope season noise describe shifts"),
    **_taking((*_DERIVED, "what"), "identify"),
    **_taking((*_SCOPE, "near"), "meaning origin report choose"),
    **_taking((*_DERIVED, "kind", "top"), "events"),
    **_taking(("like", *_DERIVED, "top", "pick", "near"), "correlate similar lag order together alike cluster"),
    **_taking(_SCOPE, "gaps missing duplicates empty constant interval coverage columns resets cause"),
    "difference": (),
    **{route: tuple(slots) for route, slots in CLAUSES.items()},
    "detect": (*_SCOPE, "top", "use"),
}
"""Each operation's keys, in the order in which they are written."""


@dataclass(frozen=True)
class Call:
    op: str
    series: tuple[str, ...] = ()
    arguments: dict[str, tuple[str, ...]] = field(default_factory=dict)
    clauses: tuple[tuple[str, str], ...] = ()
    """In place of arguments, for the routes whose keys repeat and whose order matters."""

    def get(self, key: str) -> str | None:
        """The key's first value."""
        return self.all(key)[0] if self.all(key) else None

    def all(self, key: str) -> tuple[str, ...]:
        return self.arguments.get(key, ())

    def __str__(self) -> str:
        parts = [f"{key} {'; '.join(self.all(key))}" for key in KEYS[self.op] if self.all(key)]
        parts += [f"{key} {value}".strip() for key, value in self.clauses]
        return "|".join([f"{self.op} {'; '.join(self.series)}".strip(), *parts])


def _split(part: str) -> tuple[str, tuple[str, ...]]:
    word, _, rest = part.strip().partition(" ")
    return word, tuple(value.strip() for value in rest.split(";") if value.strip())


def parse_call(text: str) -> Call:
    (op, series), *parts = (_split(part) for part in text.split("|"))
    if op not in KEYS:
        raise InputError(f"There is no operation {op!r}.")
    if unknown := [key for key, _ in parts if key not in KEYS[op]]:
        raise InputError(f"The operation {op!r} takes no {unknown[0]!r}.")
    if op in CLAUSES:
        return Call(op, series, clauses=tuple((key, " ".join(values)) for key, values in parts))
    arguments: dict[str, tuple[str, ...]] = {}
    for key, values in parts:
        if not values or (key in CHOICES and not set(values) <= set(CHOICES[key])):
            raise InputError(f"{';'.join(values)!r} is not a value for {key!r}.")
        arguments[key] = arguments.get(key, ()) + values
    return Call(op, series, arguments)
