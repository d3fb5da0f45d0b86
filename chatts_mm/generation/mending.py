"""Mending the restatements that the model is known to muddle, where the request's own words settle what is meant."""

import re
from dataclasses import replace

from chatts_mm.measure.grammar import Call
from chatts_mm.measure.vocabulary import RELATIONS

Clauses = list[tuple[str, str]]


def _halves(clauses: Clauses) -> Clauses:
    """Here "the second" after "the first half" is the second half, not a second variable."""
    keys = [key for key, _ in clauses]
    if keys.count("next") != 1 or ("next", "") not in clauses or {"variables", *RELATIONS} & set(keys):
        return clauses
    cut = keys.index("next")
    mended: Clauses = []
    for half, place in ((clauses[:cut], "first half"), (clauses[cut + 1 :], "second half")):
        mended += [("value" if key == "level" else key, words) for key, words in half]
        mended += [("at", place)] * (bool(half) and not {"at", "until"} & dict(half).keys())
    return mended


def mended(call: Call, question: str, length: int) -> Call:
    """A bare number far past the series' `length` is a value that is reached, not a place."""
    clauses = [("to" if k == "until" and w.isdigit() and int(w) > 2 * length else k, w) for k, w in call.clauses]
    halved = re.search(r"(?i)first half\b.*\b(?:the|in|for) second\b(?! (?:one|series|line|signal|variable))", question)
    return replace(call, clauses=tuple(_halves(clauses) if halved else clauses))
