"""Reads past the words in a phrase that are not about time, as in "until the port reopens on the 27th"."""

import re

from chatts_mm.measure.periods.daily import CLOCK
from chatts_mm.measure.periods.spans import LENGTHS, MONTHS_IN
from chatts_mm.measure.periods.words import MONTH, MONTHS, WEEKDAY, WEEKDAYS, rewrite, rules

_GRAMMAR = """from since after before until through to and except every other next this last final past previous hence
span rest forever now today tomorrow tonight yesterday weekend weekday weekfrom row data start middle end early late
half ago later earlier morning afternoon evening night daytime lunchtime workhours spring summer autumn winter
the in on at of for during over by between within first"""
_HOLIDAYS = """christmas easter thanksgiving halloween new eve nye black good cyber boxing valentine valentines mother
mothers father fathers memorial labor labour independence presidents veterans patricks ash palm shrove whit holy"""
_UNPLACEABLE = """chinese lunar orthodox canadian jewish islamic persian fiscal financial fy tax school academic term
semester holiday holidays bank public season ramadan eid lent diwali passover giving super that same odd even up
unless if never no am pm"""
"""Words that change which time is meant in ways that are not known here."""
_KNOWN = frozenset([*f"{_GRAMMAR} {_HOLIDAYS} {_UNPLACEABLE}".split(), *MONTHS, *WEEKDAYS, *LENGTHS, *MONTHS_IN])
_DEFINITE = re.compile(
    rf"\d|\b(?:{MONTH}|{WEEKDAY}|today|tomorrow|tonight|forever|next|this|every|christmas|easter|thanksgiving|halloween"
    r"|spring|summer|autumn|winter)\b"
)
_DOUBLED = rules((r"\b(?:until|to) (?=before\b|to\b|until\b)", ""), (r"\b(from|after|before) (?:from|to)\b", r"\1"))
_MOST = 4
DROPPED = "was not read as part of the time."


def is_unknown(word: str) -> bool:
    return word.isalpha() and word not in _KNOWN


def without_unknown(text: str) -> tuple[str, tuple[str, ...]] | None:
    """The text less a few unknown words, with a note. None if too little is left: "exam week" is not just any week."""
    dropped = [word for word in text.split() if is_unknown(word)]
    kept = rewrite(" ".join(word for word in text.split() if not is_unknown(word)), _DOUBLED)
    occasion = any(re.search(rf"\b{word} (?:day|night|week|weekend)\b", text) for word in dropped)
    if not 0 < len(dropped) <= _MOST or not _DEFINITE.search(re.sub(CLOCK, "", kept) if occasion else kept):
        return None
    return kept, (f'"{" ".join(dropped)}" {DROPPED}',)
