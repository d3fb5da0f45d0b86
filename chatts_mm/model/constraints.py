"""What the model may write next. Each check takes the text so far, and says whether it can still end well.

A line is finished when the text ends in a newline; the engine checks the end of a turn in the same way.
"""

import re
from collections.abc import Iterable

from chatts_mm.measure.grammar import ALL, CHOICES, KEYS
from chatts_mm.measure.options import options_in
from chatts_mm.measure.result import Result
from chatts_mm.measure.vocabulary import CLAUSES, Slot
from chatts_mm.model.references import FIELD
from chatts_mm.transcript import CALL

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_POSITION = re.compile(r"(?:point|position) (\d+)")
_MAX_VALUES = 8
_MAX_CLAUSES = 32
_SHORT = 120
_OPPOSITES = re.compile(
    r"\b(complete|unique|evenly|regular|clean|smooth|stable|steady|continuous|fine|ok|okay|normal|healthy|monoton\w*"
    r"|independent|unrelated|uncorrelated|opposite|invers\w+|negative\w*|filled|populated|always|only|every|all|random)\b",
    re.I,
)
_OPENINGS = {"yes": "Yes", "no": "No", "absent": "No"}
_CONTRADICTIONS = {
    "found": "^No",
    "likely": "^No|probably not",
    "unlikely": "^Yes|probably be",
    "periodic": "^[Nn]o",
    "noisy": "^No|almost",
    **dict.fromkeys(("found led", "found quoted", "found led quoted", "ruled"), "^No"),
    "unruled": "^Yes|^Nothing",
    "none": "^Yes|I found [^n]",
    "smooth": "^Yes|noisy",
    "rose": "fell",
    "fell": "rose",
    "increasing": "decreasing|steady",
    "decreasing": "increasing|steady",
    "steady": "increasing|decreasing",
    "highest": "lowest|least",
    "lowest": "highest|most",
    "positive": "^No|opposite|weakly",
    "negative": "together|weakly",
    "unrelated": "^Yes|move",
    "absent period": "empty",
}
"""What a sentence may not say after each verdict."""
_CLAIMS = {"$first": "moved first", "$quote": "document", "$rule": "By your", "none of your rules": "none of"}
"""Where a verdict makes promises, what a sentence may say only if this is one of them."""


def asks_the_opposite(question: str) -> bool:
    """Whether a finding's Yes or No could mean the reverse, as "no gaps" does for "is it complete?".

    Background before the question, such as "it should only go up", does not count.
    """
    sentences = re.split(r"(?<=[.!?])\s+", question.strip())
    asked = [one for one in sentences if one.endswith("?")] or sentences[-1:]
    return any(map(_OPPOSITES.search, asked))


def _among(text: str, options: Iterable[str], whole: bool) -> bool:
    return text in options if whole else any(option.startswith(text) for option in options)


def _copied(words: str, source: str, whole: bool) -> bool:
    """Whether the words stand in the source, cutting no word and no number."""
    if not words:
        return not whole
    start = r"(?<![^\W\d_])" if words[0].isalpha() else r"(?<!\d)(?<!\d[.,])" if words[0].isdigit() else ""
    end = r"(?![^\W\d_])" if words[-1].isalpha() else r"(?![.,]?\d{3}|\.?\d)" if words[-1].isdigit() else ""
    return bool(re.search(start + re.escape(words) + (end if whole else ""), source, re.IGNORECASE))


def _values_fit(text: str, key: str | None, source: str, whole: bool) -> bool:
    values = [value.removeprefix(" ") for value in text.split(";")]
    for i, value in enumerate(values):
        closed = whole or i < len(values) - 1
        if key in CHOICES:
            fits = len(values) == 1 and _among(value, CHOICES[key], closed)
        else:
            fits = (key is None and value == ALL) or _copied(value, source, closed)
        if not fits:
            return False
    return len(values) <= _MAX_VALUES


def _clause_fits(text: str, slot: Slot, source: str, whole: bool) -> bool:
    if slot.copied:
        return _among(text, slot.words, whole) or (";" not in text and _copied(text, source, whole))
    *before, last = text.split(" ")
    return set(before) <= set(slot.words) and _among(last, set(slot.words) - set(before), whole)


def call_fits(text: str, source: str) -> bool:
    """Syntax only: a known operation and keys, with values copied from `source`, whether or not the file has them."""
    line, newline, after = text.partition("\n")
    parts = line.split("|")
    op = parts[0].partition(" ")[0]
    words: Iterable[str] = KEYS
    used: list[str] = []
    for i, part in enumerate(parts):
        whole = bool(newline) or i < len(parts) - 1
        word, space, values = part.partition(" ")
        if not _among(word, words, whole or bool(space)):
            return False
        if i and (slot := CLAUSES.get(op, {}).get(word)):
            fits = _clause_fits(values, slot, source, whole) if space else slot.bare or not whole
        else:
            fits = _values_fit(values, word if i else None, source, whole) if space else not (i and whole)
        if not fits:
            return False
        used += [word] * bool(i and op not in CLAUSES)
        words = [key for key in KEYS.get(op, ()) if key not in used]
    return not after and len(parts) <= _MAX_CLAUSES


def _figures_fit(text: str, question: str) -> bool:
    """Every number must be one of the question's."""
    known = _NUMBER.findall(question)
    return all(
        _among(match[0], known, whole=text[match.end() :] not in ("", ".", ",")) for match in _NUMBER.finditer(text)
    )


def opening_fits(text: str, source: str, question: str) -> bool:
    """The first line of a reply: a call, or plain talk that states no figure of its own."""
    if text.startswith(f"{CALL}cho") and not options_in(question, expected=True):
        return False  # there is nothing to choose from
    if text.startswith(CALL):
        return call_fits(text[1:], source)
    return not text.startswith("\n") and not FIELD.search(text) and _figures_fit(text, question)


def _promises_kept(line: str, result: Result, whole: bool) -> bool:
    head, closed, tail = line.partition("]")
    if any(claim in head and promise not in result.promised for promise, claim in _CLAIMS.items()):
        return False
    if not closed:
        return not whole
    return _among(tail, [result.closing], whole) and all(words in head + result.closing for words in result.promised)


def sentence_fits(text: str, result: Result, question: str) -> bool:
    """The line after a result: it refers only to fields that exist, and cannot contradict the verdict."""
    line, newline, after = text.partition("\n")
    opening = _OPENINGS.get(result.verdict.partition(" ")[0], "")
    if after or line[: len(opening)] != opening[: None if newline else len(line)] or (newline and not line):
        return False
    if result.verdict in _CONTRADICTIONS and re.search(_CONTRADICTIONS[result.verdict], line):
        return False
    # A long message holds such words by chance, and may ask for a format that starts with "No".
    if not opening and line in ("Yes", "No") and len(question) < _SHORT and asks_the_opposite(question):
        return False
    if newline and result.rows and result.verdict != "no" and "[" not in line:
        return False  # the findings must be shown
    if result.promised and not _promises_kept(line, result, bool(newline)):
        return False
    inside = False
    for match in re.finditer(r"[\[\]@]|\$[a-z]*", line):
        if match[0].startswith("$"):
            fields = [*result.fields, *(result.rows[0] if inside else ())]
            if not _among(match[0][1:], fields, whole=match.end() < len(text)):
                return False
        elif match[0] != ("]" if inside else "[") or not result.rows:
            return False
        else:
            inside = not inside
    return not (inside and newline) and _figures_fit(line + newline, question)


def estimate_fits(text: str, length: int) -> bool:
    """With measurements off: no call, and no position past the end of the series."""
    in_range = all(int(position) < length for position in _POSITION.findall(text))
    return in_range and not text.startswith((CALL, "\n")) and not FIELD.search(text)


def next_call_fits(text: str, source: str) -> bool:
    """After a sentence and a newline: another call, or the end of the turn."""
    return text == "\n" or (text.startswith(CALL) and call_fits(text[1:], source))
