"""The amounts that a request states: values, multiples and changes."""

import re
from dataclasses import dataclass

import numpy as np

from chatts_mm.generation.scenario import Variable
from chatts_mm.measure.amounts import parse_number, resolve_amount, unit_of
from chatts_mm.measure.numerals import to_digits

_FACTORS = {r"doubl|twice": 2.0, r"tripl|trebl|thrice": 3.0, "quadrupl": 4.0, "quintupl": 5.0, r"hal[fv]": 0.5}
_NOTHING = re.compile(r"(?i)nothing|nil|none|nought|empty")
_MULTIPLE = re.compile(r"(?i)(.*?\d) ?[x\u00d7]|[x\u00d7] ?([\d.]+)|(.+?)[ -]?(?:times|fold)")


def factor_of(words: str) -> float | None:
    """What "double", "half" or "3x" multiplies by."""
    if found := _MULTIPLE.fullmatch(words):
        return parse_number(found[1] or found[2] or found[3])
    return next(
        (factor for stem, factor in _FACTORS.items() if re.fullmatch(rf"(?i)(?:a )?(?:{stem})\w*", words)), None
    )


def fraction_of(words: str) -> float | None:
    """The share that "a third", "three quarters" or "2/5" is."""
    if found := re.fullmatch(r"(\d+)/([1-9]\d*)", words):
        return int(found[1]) / int(found[2])
    if found := re.fullmatch(r"(?:(\w+)[ -])?(half|quarter|third|[a-z]+th)s?", words.lower()):
        over = {"half": "2", "quarter": "4", "hundredth": "100"}.get(found[2], to_digits(found[2]).lstrip("#"))
        count = to_digits(found[1] or "a") if found[1] not in (None, "a", "an") else "1"
        return int(count) / int(over) if (count + over).isdigit() else None
    return None


def is_amount(words: str) -> bool:
    try:
        return bool(factor_of(words) or _NOTHING.fullmatch(words)) or np.isfinite(parse_number(words))
    except ValueError:
        return False


@dataclass(frozen=True)
class Amounts:
    """Reads amounts in one unit."""

    unit: str | None

    @classmethod
    def of(cls, variable: Variable) -> "Amounts":
        """In the unit of the first stated value that has one."""
        stated = [clause.value for clause in variable.of("level", "value", "min", "max")]
        stated += [words for clause in variable.clauses for key in ("from", "to") if (words := clause.get(key))]
        return cls(
            next((unit for w in stated if re.search(r"\d", w) and not factor_of(w) and (unit := unit_of(w))), None)
        )

    def level(self, words: str, base: float = 1.0) -> float:
        if _NOTHING.fullmatch(words):
            return 0.0
        if factor := factor_of(words):
            return base * factor
        return resolve_amount(words, self.unit, np.empty(0))

    def change(self, words: str, base: float, sign: int = 1) -> float:
        """The size of a move from `base`: "by 20%", "by half", "by 5 degrees"."""
        if factor := factor_of(words):
            return abs(base) * (factor if factor < 1 else factor - 1 if sign >= 0 else 1 - 1 / factor)
        if unit_of(words) == "%" and self.unit != "%":
            return abs(base * parse_number(words)) / 100
        return abs(self.level(words) - self.level(re.sub(r"[\d.,]+", "0", words) if re.search(r"\d", words) else "0"))
