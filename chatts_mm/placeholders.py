"""Placeholders and names: bare arrays are named after the words that introduce them."""

import re
from dataclasses import replace

from chatts_mm.series import SeriesSet
from chatts_mm.transcript import PLACEHOLDER, SPELT

_QUOTED = re.compile(r'["“]([^"”\n]+)["”]')
_LEAD_IN = re.compile(
    r"^(?:[-*,;\s]|(?:please|describe|analy[sz]e|compare|consider|given|here|there|this|these|the|an?|my|i|we|have|has"
    r"|is|are|do|does|did|what|when|how|look|at|of|in|to|and|or|with|than|vs)\b(?![:=]))*",
    re.IGNORECASE,
)
_OBJECT = re.compile(r"\b(?:of|in|for|from|does|did|do)\Z", re.IGNORECASE)
"""After such a word the placeholder is the noun, as in "the minimum of <ts><ts/>"."""
_SUBJECT = re.compile(r"(.*?)\s*(?:[:(,=]| (?:is|has|with|of|in)\b\s*(?:$|an? |the |of |\d)|$)")


def _name(before: str) -> str:
    """The quoted words nearest the placeholder, or else the subject of its clause."""
    line = before.rstrip().rpartition("\n")[2]
    if quoted := _QUOTED.findall(line):
        return str(quoted[-1])
    if _OBJECT.search(line):
        return ""
    subject = _SUBJECT.match(_LEAD_IN.sub("", re.split(r"[.;?!] ", line)[-1]))
    return subject[1] if subject and len(subject[1].split()) <= 4 else ""


def spelt_out(question: str, data: SeriesSet) -> str:
    """A series' own name is text, even if it holds a placeholder."""
    for name in (name for name in data.names if PLACEHOLDER in name):
        question = question.replace(name, name.replace(PLACEHOLDER, SPELT))
    return question


def named_by(question: str, data: SeriesSet) -> SeriesSet:
    """The data with the question's names, if it gives each series a distinct one."""
    names = [_name(text) for text in question.split(PLACEHOLDER)[:-1]]
    if not all(names) or len(set(names)) != len(data):
        return data
    return replace(data, series=tuple(replace(series, name=name) for series, name in zip(data, names, strict=True)))
