"""Conditions on values, and the runs of points that meet them."""

import re
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from chatts_mm.errors import InputError
from chatts_mm.measure.amounts import is_multiplier, resolve_amount
from chatts_mm.measure.grammar import COMPARISONS, Call
from chatts_mm.measure.subject import Indices, Subject
from chatts_mm.series import Floats, Mask
from chatts_mm.units import convertible

_TESTS = {
    "above": (np.greater, "above"),
    "below": (np.less, "below"),
    "least": (np.greater_equal, "at least"),
    "most": (np.less_equal, "at most"),
    "equal": (np.equal, "equal to"),
}
_NOT_UNITS = re.compile(
    r"(?i)a|at|as|in|is|us|on|to|or|of|by|for|and|but|the|any|per|over|from|ever|last|this|when|while|since|after|during"
    r"|before|between|again|today|yesterday|overnight"
)
"""What often follows a bare limit. Some would pass for units, and asking about the others loads the unit registry."""
_BREAK = 5.5
"""A run does not cross a hole of more than this many steps; Easter in daily prices is shorter."""


def with_whole_amounts(call: Call, question: str, units: set[str]) -> Call:
    """A bare number takes back the multiplier that follows it in the question, or a unit that converts to `units`."""
    arguments = dict(call.arguments)
    if call.get("for") in [call.get(key) for key in COMPARISONS]:  # a limit that was copied twice is no duration
        arguments.pop("for", None)
    for key in COMPARISONS:
        words = call.get(key) or ""
        whole = words[-1:].isdigit() and re.search(rf"(?<![\d.]){re.escape(words)} ?(%|[^\W\d][\w/]*)", question)
        if whole and not _NOT_UNITS.fullmatch(whole[1]):
            known = is_multiplier(whole[1]) or any(convertible(whole[1], unit) for unit in units)
            arguments[key] = (whole[0] if known else words,)
    return replace(call, arguments=arguments)


def has_condition(call: Call) -> bool:
    return any(call.get(key) for key in COMPARISONS)


@dataclass(frozen=True)
class Condition:
    limits: dict[str, float]
    subject: Subject

    @classmethod
    def of(cls, call: Call, subject: Subject) -> "Condition":
        if not has_condition(call):
            raise InputError("Say which level to test, such as 'above 90'.")
        stated = {key: words for key in COMPARISONS if (words := call.get(key))}
        limits = {key: resolve_amount(words, subject.unit, subject.values) for key, words in stated.items()}
        if call.get("as") == "drawdown":  # "5% below its high" is a drawdown of at least 5%
            limits = {"above" if key == "above" else "least": abs(limit) for key, limit in limits.items()}
        return cls(limits, subject)

    @property
    def _outside(self) -> bool:
        """Whether two limits mean "above one or below the other"."""
        floors = [limit for key, limit in self.limits.items() if key in ("above", "least")]
        ceilings = [limit for key, limit in self.limits.items() if key in ("below", "most")]
        return bool(floors and ceilings and max(floors) > min(ceilings))

    def __str__(self) -> str:
        parts = (f"{_TESTS[key][1]} {self.subject.figure(limit)}" for key, limit in self.limits.items())
        return (" or " if self._outside else " and ").join(parts)

    def holds(self, values: Floats) -> Mask:
        tests = [_TESTS[key][0](values, limit) for key, limit in self.limits.items()]
        return np.asarray(reduce(np.logical_or if self._outside else np.logical_and, tests))

    def margin(self, values: Floats) -> Floats:
        """How far each value is past the limit; negative where it falls short."""
        margins = [
            -np.abs(values - limit) if key == "equal" else (values - limit) * (1 if key in ("above", "least") else -1)
            for key, limit in self.limits.items()
        ]
        return np.asarray(reduce(np.maximum if self._outside else np.minimum, margins))


def runs(mask: Mask, breaks: Mask | None = None) -> tuple[Indices, Indices]:
    """The first and last index of each run of True. `breaks[i]` parts point i from point i + 1."""
    joined = mask[:-1] & mask[1:] if breaks is None else mask[:-1] & mask[1:] & ~breaks
    return np.flatnonzero(mask & ~np.r_[False, joined]), np.flatnonzero(mask & ~np.r_[joined, False])


def runs_in_time(subject: Subject, mask: Mask) -> tuple[Indices, Indices]:
    steps = np.diff(subject.seconds)
    breaks = steps > _BREAK * subject.clock.step
    return runs(mask, breaks & (steps > _BREAK * np.median(steps)) if breaks.any() else None)
