"""Reading a rulebook: the model restates each piece of the text, and those with clauses are rules."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from chatts_mm.detection.rulebook_text import Item, items, sentences
from chatts_mm.errors import InputError
from chatts_mm.measure.grammar import Call

Restate = Callable[[str, str], Call]
"""Takes a route and a text, as `Reader.restate` does."""

MAX_CHARACTERS, MAX_PIECES = 12_000, 150
NO_RULES = "There is no rule to apply. Give rules that say which series move and how, one on each line."
_WAYS = ("up", "down", "odd", "steady")


@dataclass(frozen=True)
class Symptom:
    """What a rule asks of one series, or of any if `words` is empty. Values are in the user's words."""

    way: str
    words: str = ""
    limits: tuple[tuple[str, str], ...] = ()
    hold: str | None = None
    first: bool = False

    @property
    def specificity(self) -> int:
        return 2 * bool(self.words) + (self.way != "odd") + len(self.limits) + bool(self.hold) + self.first


@dataclass(frozen=True)
class Rule:
    """It holds if every symptom of any one alternative does. A text that is no rule has none."""

    text: str
    alternatives: tuple[tuple[Symptom, ...], ...]

    @classmethod
    def of(cls, text: str, call: Call) -> "Rule":
        groups: list[list[Symptom]] = [[]]
        for key, value in call.clauses:
            group = groups[-1]
            if key == "or":
                groups.append([])
            elif key in _WAYS:
                group.append(Symptom(key, value))
            elif group:
                group[-1] = _qualified(group[-1], key, value)
            elif len(groups) > 1 and groups[-2]:  # "above 90 or below 10" is about one series
                group.append(_qualified(Symptom("odd", groups[-2][-1].words), key, value))
        return cls(text, tuple(tuple(group) for group in groups if group))


def _qualified(symptom: Symptom, key: str, value: str) -> Symptom:
    if key == "first":
        return replace(symptom, first=True)
    return replace(symptom, hold=value) if key == "for" else replace(symptom, limits=(*symptom.limits, (key, value)))


def read_rules(text: str, restate: Restate) -> tuple[Rule, ...]:
    """Headings, remarks and the question that came with the rules are left out."""
    if not isinstance(text, str) or len(text) > MAX_CHARACTERS:
        raise InputError(f"A rulebook is a text of at most {MAX_CHARACTERS:,} characters.")
    lines = [_pieces(item) for item in items(text)]
    if sum(map(len, lines)) > MAX_PIECES:
        raise InputError(f"A rulebook may have at most {MAX_PIECES} lines and sentences. Shorten it.")
    read = [
        rule
        for line in lines
        for rule in _paragraph([Rule.of(one, _conditions(one, restate("rule", one))) for one in line])
    ]
    return tuple(dict.fromkeys(_titled(read) or (rule for rule in read if rule.alternatives)))


def _conditions(rule: str, call: Call) -> Call:
    """In "if A, B" the second half is the diagnosis, though it may read like a symptom."""
    halves = re.fullmatch(r"(?i)(?:if|when) ([^,]+?)(?:,? then |, (?!and |or |but |while |with ))([^,]+)", rule)
    for at, (_, words) in enumerate(call.clauses):
        if halves and at and words.lower() in halves[2].lower() and words.lower() not in halves[1].lower():
            return replace(call, clauses=call.clauses[:at])
    return call


def _pieces(item: Item) -> list[str]:
    """Without a closing question, which is meant for us; but a checklist's item may be one."""
    said = sentences(item.text)
    while len(said) > item.marked and said[-1].endswith("?"):
        said.pop()
    return [" ".join(said)] if item.marked else said


def _titled(pieces: Sequence[Rule]) -> list[Rule]:
    """Several rules, each joined to the heading that comes before it. None unless every one has a heading."""
    places = [at for at, piece in enumerate(pieces) if piece.alternatives]
    if len(places) < 2 or not all(at and not pieces[at - 1].alternatives for at in places):
        return []
    headings = (pieces[at - 1].text.strip("#* ") for at in places)
    return [
        replace(pieces[at], text=f"{heading}{':' * heading[-1:].isalnum()} {pieces[at].text}")
        for heading, at in zip(headings, places, strict=True)
    ]


def _paragraph(pieces: list[Rule]) -> list[Rule]:
    """A sentence with no symptom gives the cause or the remedy, so it stays with the rule before it."""
    if pieces and pieces[-1].alternatives and (titled := _titled(pieces)):
        return titled
    joined: list[Rule] = []
    for piece in pieces:
        if joined and not piece.alternatives:
            piece = replace(joined[-1], text=f"{joined.pop().text} {piece.text}")
        joined.append(piece)
    if len(joined) == 2 and not joined[0].alternatives:
        return [replace(joined[1], text=f"{joined[0].text} {joined[1].text}")]
    return [rule for rule in joined if rule.alternatives] or joined
