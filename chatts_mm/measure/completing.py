"""Completing a call with what its question plainly says and the model left out."""

import re
from dataclasses import replace

from chatts_mm.errors import InputError
from chatts_mm.measure.amounts import unit_of
from chatts_mm.measure.conditions import has_condition, with_whole_amounts
from chatts_mm.measure.grammar import COMPARISONS, KEYS, Call
from chatts_mm.measure.names.resolve import NameResolver
from chatts_mm.series import SeriesSet
from chatts_mm.units import convertible, is_common_unit

_WANTED_UNIT = re.compile(r"(?i)(?:^|\b(?:in|many) )([^\W\d][\w/]+)")
_TOTAL = re.compile(r"(?i)(?<![a-z])total(?![a-z])")
_WEAKEST = re.compile(r"(?i)\b(weakest|least (?:related|correlated|similar))\b")
_THE_FILE = re.compile(r"(?i)\b(?:my|our|this|the) (download|upload|export|extract|log|attachment|report|workbook)\b")
_SEPARATOR = re.compile("[|;]")
_NOT_WANTED = ("percent", "percentage", "pct", "fraction", "ratio")
"""These more often ask for a share or a change."""


def _with_unit(call: Call, question: str, data: SeriesSet, names: NameResolver) -> Call:
    """As in "how many kWh", of a meter in Wh."""
    if "unit" not in KEYS[call.op] or call.get("unit") or has_condition(call) or call.get("as") not in (None, "diff"):
        return call
    for words in (*_WANTED_UNIT.findall(question), *call.series):
        if is_common_unit(words) and words.lower() not in _NOT_WANTED:
            meant = [one for name in call.series for one in names.resolve(name).series] or list(data)
            if all(one.unit and one.unit != words and convertible(words, one.unit) for one in meant):
                return replace(call, arguments=call.arguments | {"unit": (words,)})
    return call


def _with_series_of_limit(call: Call, data: SeriesSet, names: NameResolver) -> Call:
    """A limit of "25 °C" on no series is one on the series in such a unit; of several, on the temperature."""
    try:
        unit = unit_of(next(words for key in COMPARISONS for words in call.all(key)))
    except InputError:  # not an amount, which the operation will say
        return call
    fitting = [one for one in data if unit and one.unit and convertible(unit, one.unit)]
    if len(fitting) > 1 and unit and convertible(unit, "degC"):
        fitting = list(names.resolve("temperature").series)
    return replace(call, series=(fitting[0].name,)) if len(fitting) == 1 else call


def _with_other_extreme(call: Call, question: str, names: NameResolver) -> Call:
    """In "humidity at the hottest moment", the extreme is not that of humidity."""
    for key in ("peak", "trough"):
        own = names.resolve(call.get(key) or "").series if call.get(key) in call.series else None
        if own and len(others := [one for one in names.mentioned(question) if one not in own]) == 1:
            return replace(call, arguments=call.arguments | {key: (others[0].name,)})
    return call


def _without_the_file(call: Call, question: str, names: NameResolver) -> Call:
    """ "My download" is the file, unless a series is called so."""
    files = {form.lower() for found in _THE_FILE.finditer(question) for form in (found[0], found[1])}
    kept = [words for words in call.series if words.lower() not in files or names.resolve(words).status != "absent"]
    return replace(call, series=tuple(kept))


def _with_whole_names(call: Call, question: str, data: SeriesSet) -> Call:
    """A call cannot hold the "|" or ";" of a name, so the model copies a piece of it, or writes its pieces."""
    for name in sorted(
        (name for name in data.names if _SEPARATOR.search(name) and name in question), key=len, reverse=True
    ):
        question = question.replace(name, " ")
        pieces = {
            piece
            for piece in map(str.strip, _SEPARATOR.split(name))
            if not re.search(rf"(?<!\w){re.escape(piece)}(?!\w)", question)
        }
        call = replace(call, series=tuple(dict.fromkeys(name if words in pieces else words for words in call.series)))
    return call


def _with_weakest(call: Call, question: str) -> Call:
    if call.op in ("similar", "correlate") and _WEAKEST.search(question):
        return replace(call, arguments=call.arguments | {"pick": ("lowest",)})
    return call


def doubted_operations(question: str, data: SeriesSet) -> list[str]:
    """Those that the model must be surer of than of any other."""
    # Training shows far more requests to generate and edit than people with data make.
    routes = ["generate", "edit"] if len(data) else []
    asks_total = _TOTAL.search(question) and not _TOTAL.search(" ".join(data.names))
    return routes + ["value"] * bool(asks_total)


def completed(call: Call, question: str, data: SeriesSet, names: NameResolver) -> Call:
    call = _without_the_file(_with_whole_names(call, question, data), question, names)
    units = {series.unit for series in data if series.unit}
    call = _with_unit(with_whole_amounts(call, question, units), question, data, names)
    call = _with_weakest(_with_other_extreme(call, question, names), question)
    unnamed = not call.series and not call.get("where") and len(data) > 1 and has_condition(call)
    return _with_series_of_limit(call, data, names) if unnamed and not names.mentioned(question) else call
