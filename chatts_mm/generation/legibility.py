"""Leaving out of a call the copied words that mean nothing for their key, and saying so."""

from dataclasses import replace

from chatts_mm.errors import InputError
from chatts_mm.generation.axis import span_of
from chatts_mm.generation.places import is_place
from chatts_mm.generation.stated import is_amount
from chatts_mm.measure.grammar import Call
from chatts_mm.measure.vocabulary import CLAUSES

_SPANS = ("length", "step", "every", "for")
_AMOUNTS = ("count", "variables", "times", "level", "value", "min", "max", "from", "to", "by", "scale", "set")


def _is_span(words: str) -> bool:
    try:
        return span_of(words)[0] >= 0
    except InputError:
        return False


def legible(call: Call) -> tuple[Call, tuple[str, ...]]:
    """An edit is refused instead, since without its place or amount it would change the wrong thing."""
    kept, notes = [], []
    for key, words in call.clauses:
        known = words in CLAUSES[call.op][key].words or (key in ("at", "until") and is_place(words))
        known = known or (key in (*_SPANS, "by") and _is_span(words)) or (key in _AMOUNTS and is_amount(words))
        if known or key not in (*_SPANS, *_AMOUNTS, "at", "until"):
            kept.append((key, words))
        elif call.op == "edit":
            raise InputError(f'"{words}" was not understood in this edit. Give it as a number, a date or a position.')
        else:
            notes.append(f'"{words}" was not understood, and was left out.')
    return replace(call, clauses=tuple(kept)), tuple(notes)
