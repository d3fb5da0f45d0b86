"""Completing a call with what its question plainly says and the model left out."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from itertools import chain

from chatts_mm.errors import InputError
from chatts_mm.measure.amounts import unit_of
from chatts_mm.measure.conditions import has_condition, with_whole_amounts
from chatts_mm.measure.grammar import ALL, CHOICES, COMPARISONS, KEYS, Call
from chatts_mm.measure.names.resolve import NameResolver
from chatts_mm.measure.numerals import to_digits
from chatts_mm.measure.periods.resolve import resolve_period
from chatts_mm.measure.printing import MONEY
from chatts_mm.measure.vocabulary import CLAUSES
from chatts_mm.series import SeriesSet
from chatts_mm.transcript import PLACEHOLDER, SPELT
from chatts_mm.units import convertible, is_common_unit

_WANTED_UNIT = re.compile(r"(?i)(?:^|\b(?:in|many) )([^\W\d][\w/]+)")
_TOTAL = re.compile(r"(?i)(?<![a-z])total(?![a-z])")
_WEAKEST = re.compile(r"(?i)\b(weakest|least (?:related|correlated|similar))\b")
_THE_FILE = re.compile(r"(?i)\b(?:my|our|this|the) (download|upload|export|extract|log|attachment|report|workbook)\b")
_AWKWARD = re.compile(f"[|;]|^=|{PLACEHOLDER}")
_NAMING = ("where", "like", "peak", "trough", "except")
_SMALL_NUMBER = re.compile(r"\d{1,3}")
_NOT_WANTED = ("percent", "percentage", "pct", "fraction", "ratio")
"""These more often ask for a share or a change."""
_BARE_DEGREES = re.compile(r"(?i)\d ?(?:degrees?|°)$")
_EXCEPT = r"(?:except(?: for)?|excluding|ignoring|apart from|other than|besides|not counting|leaving out)"
_EXCEPTED = re.compile(rf"(?i)\b{_EXCEPT} (\w[\w:/ -]*)")
_RUNNER_UP = re.compile(
    r"(?:#|\b(?=\d[nrt]))(\d)(?:nd|rd|th)?[ -](?!request|interest)(?:\w{3,}est|best|worst|most|least)\b"
)
_COMBINED = re.compile(r"(?i)\b(?:combined|(?:put|added|taken) together)\b")
_WHICH = re.compile(r"(?i)\b(?:which|who|each|rank\w*|compare\w*|than|versus|vs)\b")
_ENDED = re.compile(r"(?i)\b(?:did|does)\b.*\b(?:end|finish|close out)\b(?! of\b)")
_AGAINST = re.compile(r"(?i)\b(?:compared (?:with|to)|versus|vs|against|relative to)\b")
_WITHIN_EACH = re.compile(r"(?i)\b(?:which|more|less|most|faster|slower|growth|change[sd]?\b.*\bchange)\b")
_MOVES = {
    "above": re.compile(r"(?i)\b(?:up|ris\w+|rose|gain\w*|increas\w+|higher)\b"),
    "below": re.compile(r"(?i)\b(?:down|fall\w*|fell|drop\w*|los[st]\w*|decreas\w+|declin\w+|lower)\b"),
}
_BELOW = re.compile(r"(?i)\b(?:below|under|less|lower|most)\b|<")
_GROUP_WORDS = {
    "week": "week weeks weekly weekend wk wow",
    "month": "month months monthly mo mth mom",
    "quarter": "quarter quarters quarterly qtr qoq season",
    "year": "year years yearly annual annually annum yr yoy",
}
_OF_GROUPS = ("max", "min", "mean", "median", "std", "range", "percentile", "count", "ever", "first", "last")
"""The operations whose figure a stray grouping would change."""


def _with(call: Call, **values: str) -> Call:
    return replace(call, arguments=call.arguments | {key: (value,) for key, value in values.items()})


def _without(call: Call, *keys: str) -> Call:
    return replace(call, arguments={key: values for key, values in call.arguments.items() if key not in keys})


def _with_unit(call: Call, question: str, data: SeriesSet, names: NameResolver) -> Call:
    """As in "how many kWh", of a meter in Wh."""
    if "unit" not in KEYS[call.op] or call.get("unit") or has_condition(call) or call.get("as") not in (None, "diff"):
        return call
    for words in (*_WANTED_UNIT.findall(question), *call.series):
        if is_common_unit(words) and words.lower() not in _NOT_WANTED:
            meant = [one for name in call.series for one in names.resolve(name).series] or list(data)
            if all(one.unit and one.unit != words and convertible(words, one.unit) for one in meant):
                return _with(call, unit=words)
    return call


def _with_series_of_limit(call: Call, data: SeriesSet, names: NameResolver) -> Call:
    """A limit of "25 °C" on no series is one on the series in such a unit; of several, on the temperature."""
    limit = next(words for key in COMPARISONS for words in call.all(key))
    try:
        unit = unit_of(limit)
    except InputError:  # not an amount, which the operation will say
        return call
    fitting = [one for one in data if unit and one.unit and convertible(unit, one.unit)]
    if len(fitting) > 1 and unit and convertible(unit, "degC"):
        fitting = list(names.resolve("temperature").series)
    elif _BARE_DEGREES.search(limit) and (heat := names.resolve("temperature")).status == "match":
        fitting = list(heat.series)  # and not a wind's direction
    return replace(call, series=(fitting[0].name,)) if len(fitting) == 1 else call


def _with_other_extreme(call: Call, question: str, names: NameResolver) -> Call:
    """In "humidity at the hottest moment", the extreme is not that of humidity."""
    for key in ("peak", "trough"):
        own = names.resolve(call.get(key) or "").series if call.get(key) in call.series else None
        if own and len(others := [one for one in names.mentioned(question) if one not in own]) == 1:
            return _with(call, **{key: others[0].name})
    return call


def _without_the_file(call: Call, question: str, names: NameResolver) -> Call:
    """ "My download" is the file, unless a series is called so."""
    files = {form.lower() for found in _THE_FILE.finditer(question) for form in (found[0], found[1])}
    kept = [words for words in call.series if words.lower() not in files or names.resolve(words).status != "absent"]
    return replace(call, series=tuple(kept))


def _with_money(call: Call, data: SeriesSet, names: NameResolver) -> Call:
    """ "Money" is the one series in a currency, unless a series is called so."""
    priced = [one.name for one in data if one.unit in MONEY]
    loose = [words for words in call.series if words.lower() in ("money", "cash") and len(priced) == 1]
    absent = [words for words in loose if names.resolve(words).status == "absent"]
    return replace(call, series=tuple(priced[0] if words in absent else words for words in call.series))


def _with_whole_names(call: Call, question: str, data: SeriesSet) -> Call:
    """The model copies a name such as "in|out" or "=SUM(A1:A2)" in pieces, and may take a piece for an argument."""
    for name in sorted(filter(_AWKWARD.search, data.names), key=len, reverse=True):
        if (said := name.replace(PLACEHOLDER, SPELT)) not in question:
            continue
        question = question.replace(said, " ")
        pieces = {
            words
            for words in chain(call.series, *(call.all(key) for key in call.arguments if key not in CHOICES))
            if words != name and words in said and not re.search(rf"(?<!\w){re.escape(words)}(?!\w)", question)
        }
        call = replace(call, series=tuple(dict.fromkeys(name if words in pieces else words for words in call.series)))
        for key in [key for key, values in call.arguments.items() if pieces.issuperset(values)]:
            call = _with(call, **{key: name}) if key in _NAMING and name not in call.series else _without(call, key)
        if "|" in name and not re.search(r"(?i)da(?:y|ily|te)|hour", question):  # the bar made the model go on to a key
            call = _without(call, "by") if (call.get("by") or "").startswith(("day", "hour")) else call
    return call


def _without_stray_group(call: Call, said: str) -> Call:
    """No "by month" where nobody spoke of months, however they spelt it."""
    cues = _GROUP_WORDS.get((call.get("by") or "").partition(" ")[0], "").split()
    if not cues or not said.strip() or call.op not in _OF_GROUPS:
        return call
    words = re.findall(r"[a-z]+", said.lower())
    spoken = cues[0] in said.lower() or any(get_close_matches(word, cues, 1, 0.8) for word in words)
    return call if spoken else _without(call, "by")


def _without_stray_limits(call: Call, question: str) -> Call:
    """A number that the question gives once is neither both floor and ceiling, nor both a limit and in the period."""
    period = call.get("time") or ""
    for key in filter(call.get, COMPARISONS):
        number = re.compile(rf"(?<![\w.]){re.escape(call.all(key)[0])}(?!\w|\.\d)")
        if len(number.findall(question)) != 1:
            continue
        twice = key in ("below", "most") and call.get(key) in (call.get("above"), call.get("least"))
        dated = period in question and number.search(period) and call.all(key)[0].isdecimal()
        if dated or (twice and not _BELOW.search(question)):
            call = _without(call, key)
    return call


def _with_exception(call: Call, question: str, data: SeriesSet) -> Call:
    """ "Ignoring weekends" is part of the period, which the model may drop or take for the period itself."""
    found, kept = _EXCEPTED.search(question), call.get("time") or ""
    if not found or call.op in CLAUSES or "time" not in KEYS[call.op] or len(call.all("time")) > 1:
        return call
    if call.get("except") or call.get("use") or re.search(rf"(?i)\b{_EXCEPT}\b", kept):
        return call
    words = found[1].split()[:6]
    for left_out in (" ".join(words[:count]) for count in range(len(words), 0, -1)):
        with suppress(InputError):
            if resolve_period(left_out, data[0]).mask.any() and not _SMALL_NUMBER.fullmatch(left_out):
                return _with(call, time=f"{kept * (left_out not in kept)} except {left_out}".strip())
    return call


def _with_plain_words(call: Call, question: str) -> Call:
    """One word may decide the figure: "weakest", "second highest", "combined", "up days", "where did it end"."""
    if call.op in ("similar", "correlate") and _WEAKEST.search(question):
        return _with(call, pick="lowest")
    if call.op in ("max", "min") and not call.get("top") and (rank := _RUNNER_UP.search(to_digits(question.lower()))):
        return _with(call, top=rank[1])
    several = ALL in call.series or len(call.series) > 1
    if several and "combine" in KEYS[call.op] and _COMBINED.search(question) and not _WHICH.search(question):
        return _with(call, combine=call.get("combine") or "sum") if call.op in (*_OF_GROUPS, "total", "value") else call
    if call.op in ("count", "share", "streak") and call.get("as") in ("diff", "percent") and not has_condition(call):
        ways = [key for key, words in _MOVES.items() if words.search(question)]
        return _with(call, **{ways[0]: "0"}) if len(ways) == 1 else call
    if call.op in ("change", "growth") and len(call.all("time")) == 2 and _AGAINST.search(question):
        level = "total" if _TOTAL.search(question) else "mean"  # "grow in May compared with April" is between them
        return call if _WITHIN_EACH.search(question) else replace(call, op=level)
    if call.op == "value" and set(call.arguments) == {"time"} and _ENDED.search(question):
        return replace(call, op="last")
    return call


def doubted_operations(question: str, data: SeriesSet) -> list[str]:
    """Those that the model must be surer of than of any other."""
    # Training shows far more requests to generate and edit than people with data make.
    routes = ["generate", "edit"] if len(data) else []
    asks_total = _TOTAL.search(question) and not _TOTAL.search(" ".join(data.names))
    return routes + ["value"] * bool(asks_total)


def completed(call: Call, question: str, data: SeriesSet, names: NameResolver, earlier: Sequence[str]) -> Call:
    """A follow-up may carry keys over from the `earlier` messages."""
    call = _without_the_file(_with_whole_names(call, question, data), question, names)
    call = _without_stray_limits(_with_money(call, data, names), question)
    units = {series.unit for series in data if series.unit}
    call = _with_unit(with_whole_amounts(call, question, units), question, data, names)
    call = _with_plain_words(_with_other_extreme(call, question, names), question)
    call = _with_exception(_without_stray_group(call, " ".join((*earlier, question))), question, data)
    unnamed = not call.series and not call.get("where") and len(data) > 1 and has_condition(call)
    return _with_series_of_limit(call, data, names) if unnamed and not names.mentioned(question) else call
