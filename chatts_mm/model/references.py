"""Printing an answer: `$field` is a field of the result, and `[...]` is repeated for each of its rows."""

import re

from chatts_mm.measure.result import Fields, Result

FIELD = re.compile(r"\$([a-z]+)")
_PIECE = re.compile(rf"\[(?P<repeated>[^\]]*)\]|{FIELD.pattern}")
_UNFINISHED = re.compile(r"(\[[^\]]*|\$[a-z]*)\Z")


def _filled(text: str, fields: Fields) -> str:
    if fields.get("kind", "").startswith(tuple("aeiou")):
        text = re.sub(r"\ba (?=\$kind)", "an ", text)
    return FIELD.sub(lambda match: fields.get(match[1], match[0]), text)


def render(text: str, result: Result) -> str:
    """One pass, so that a `$` or a bracket in a series' name stays as it is."""

    def piece(match: re.Match[str]) -> str:
        if match["repeated"] is None:
            return _filled(match[0], result.fields)
        return "; ".join(_filled(match["repeated"], result.fields | row) for row in result.rows)

    return _PIECE.sub(piece, text)


def settled(text: str) -> str:
    """The part of a growing answer whose printing can no longer change."""
    return _UNFINISHED.sub("", text)
