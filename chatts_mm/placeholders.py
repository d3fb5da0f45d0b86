"""Naming bare arrays after the words that introduce their placeholders."""

import re
from dataclasses import replace

from chatts_mm.model.transcript import PLACEHOLDER
from chatts_mm.series import SeriesSet

_QUOTED = re.compile(r'["“]([^"”\n]+)["”]')
_LEADING = re.compile(r"[-*\s]*(?:and )?(.+?)\s*(?::|\(|,|=| (?:is|has|with)\b|$)")


def _name(before: str) -> str:
    """The quoted words nearest the placeholder, or else the subject of its clause."""
    line = before.rstrip().rpartition("\n")[2]
    if quoted := _QUOTED.findall(line):
        return str(quoted[-1])
    leading = _LEADING.match(re.split(r"[.;?!] ", line)[-1].lstrip(",; "))
    return leading[1] if leading and len(leading[1].split()) <= 5 else ""


def named_by(question: str, data: SeriesSet) -> SeriesSet:
    """The data with the question's names, if it gives each series a distinct one."""
    names = [_name(text) for text in question.split(PLACEHOLDER)[:-1]]
    if not all(names) or len(set(names)) != len(data):
        return data
    return replace(data, series=tuple(replace(series, name=name) for series, name in zip(data, names, strict=True)))
