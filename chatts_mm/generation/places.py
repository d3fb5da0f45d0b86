"""Where in a series some words point: "late", "two thirds", "step 80", "day 3", "in June"."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from chatts_mm.dice import Dice
from chatts_mm.errors import InputError
from chatts_mm.generation.axis import ELAPSED, Axis, timeline
from chatts_mm.measure.amounts import parse_number
from chatts_mm.measure.numerals import to_digits
from chatts_mm.measure.periods.resolve import resolve_period
from chatts_mm.series import Mask

_VAGUE = {
    "start": (0, 0),
    "early": (0.09, 0.19),
    "middle": (0.48, 0.52),
    "late": (0.82, 0.91),
    "end": (1, 1),
}
_SYNONYMS = {
    "start": r"beginning|outset|first|#1|initial\w*",
    "middle": r"half ?way|half|mid\w*|cent(?:re|er)",
    "end": "last|final|finish",
}
_PARTS = {"half": 2, "#3": 3, "quarter": 4, "#4": 4, "#5": 5, "#10": 10}
_SHARES = {"third": 3, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}
_WHICH = r"#\d|last|final|latter|closing|opening|middle"
_PART = re.compile(rf"({_WHICH}) (?:({'|'.join(_PARTS)})|([\d.]+) ?(?:%|percent))(?: of .*)?")
_FRACTION = re.compile(rf"(?:(a|\d+)[ -])?({'|'.join(_PARTS)}|{'|'.join(_SHARES)})s?(?: .*)?|(\d+)/([1-9]\d*)(?: .*)?")
_PERCENT = re.compile(r"([\d.]+) ?(?:%|percent).*")
_UNIT = r"second|minute|hour|day|week|month|year"
_NUMBERED = re.compile(rf"({_UNIT}) (\d+)|#(\d+) ({_UNIT})|(\d+)(?:st|nd|rd|th) ({_UNIT})")
_STRETCH = re.compile(r"(#1|last|final) (\d.*)")
_POSITION = re.compile(r"(?:[a-z]+ ?[ =#] ?)?#?(\d+)(?:st|nd|rd|th)?(?: [a-z]+)?")
_POINT = r"step|point|sample|ind|idx|row|pos|=|tick|obs|read|epoch|^t "
_FILLER = re.compile(r"^(?:(?:at|in|on|over|during|for|around|about|near|by|the|very|roughly) )+")


_ANY = Axis(400, timeline(None, 86400 - 3600, 400))


class Place(NamedTuple):
    """From `first` to `last`, both included. A `spot` is one moment somewhere in that range, not the whole of it."""

    first: int
    last: int
    spot: bool


def _share(text: str) -> tuple[float, float, bool] | None:
    """As shares of the whole series."""
    text = {"#2": "#2 half", "latter": "#2 half", "rest": "#2 half"}.get(text, text)
    word = next((word for word, others in _SYNONYMS.items() if re.fullmatch(others, text)), text)
    if word in _VAGUE and not re.fullmatch("mid(day|night|summer|winter|week)", text):
        return *_VAGUE[word], True
    if found := _PART.fullmatch(text):
        size = 1 / _PARTS[found[2]] if found[2] else float(found[3]) / 100
        named = {"opening": 0, "middle": (1 - size) / 2}.get(found[1], 1 - size)
        start = (int(found[1][1]) - 1) * size if found[1][0] == "#" else named
        return start, start + size, False
    if found := _FRACTION.fullmatch(text):
        over = int(found[4]) if found[4] else (_PARTS | _SHARES)[found[2]]
        share = int((found[1] or found[3] or "1").replace("a", "1")) / over
    elif found := _PERCENT.fullmatch(text):
        share = parse_number(found[1]) / 100
    elif found := re.fullmatch(r"(?:[a-z] ?= ?)?(0?\.\d+)", text):
        share = float(found[1])
    else:
        return None
    return share, share, True


def _counted(text: str, axis: Axis) -> tuple[float, float, bool] | None:
    """In points. Without times, "day 3" is the third point."""
    if (found := _STRETCH.fullmatch(text)) and not (axis.step is None and re.search(_UNIT, text)):
        size = min(axis.points(found[2]), axis.length)
        return (0, size - 1, False) if found[1] == "#1" else (axis.length - size, axis.length - 1, False)
    if found := _NUMBERED.fullmatch(text):
        number = int(found[2] or found[3] or found[5])
        size = axis.points(found[1] or found[4] or found[6]) if axis.step else 1
        return (
            None if number > 1000 and found[1] == "year" else (max(0, number - 1) * size, number * size - 1, size < 2)
        )
    if ELAPSED.fullmatch(text) and axis.step:
        return (at := axis.points(text.removesuffix(" in"))), at, True
    if found := _POSITION.fullmatch(text):
        calendar = axis.times is not None and not re.search(_POINT, text)
        if not calendar or (text.isdigit() and int(text) < min(axis.length, 1000)):
            return int(found[1]), int(found[1]), True
    return None


def _in_series(words: str, axis: Axis) -> Place | None:
    text = _FILLER.sub("", re.sub(r"#2(?= \d)", "second", to_digits(words.lower().strip(" .,"))))
    if share := _share(text):
        found: tuple[float, float, bool] | None = (share[0] * (axis.length - 1), share[1] * (axis.length - 1), share[2])
    else:
        found = _counted(text, axis)
    if found is None:
        return None
    if found[0] > axis.length:
        raise InputError(f'"{words}" lies past the end of the series, which has {axis.length:,} points.')
    first = min(max(0, round(found[0])), axis.length - 1)
    return Place(first, min(max(first, round(found[1])), axis.length - 1), found[2])


def points_of(words: str, axis: Axis) -> Mask:
    """Every point that the words name; "on weekends" names many stretches."""
    if place := _in_series(words, axis):
        return np.asarray((np.arange(axis.length) >= place.first) & (np.arange(axis.length) <= place.last))
    mask = resolve_period(words, axis.series).mask
    if not mask.any() and axis.times is not None:
        raise InputError(f'"{words}" is not in the series, which runs from {axis.times[0]} to {axis.times[-1]}.')
    if not mask.any():
        raise InputError(f'"{words}" is not in the series, which has {axis.length:,} points.')
    return mask


@lru_cache(maxsize=256)
def place_of(words: str, axis: Axis) -> Place:
    """The first stretch that the words name."""
    if place := _in_series(words, axis):
        return place
    mask = points_of(words, axis)
    first = int(mask.argmax())
    last = first + int(np.argmin(np.r_[mask[first:], False])) - 1
    return Place(first, last, last - first < 2)


def is_place(words: str) -> bool:
    """Whether the words could name a place in some series."""
    try:
        return bool(re.search(r"\d", words) or _in_series(words, _ANY) or resolve_period(words, _ANY.series))
    except InputError:
        return False


def moment(dice: Dice, place: Place) -> int:
    """Somewhere in the place, and well inside it if it is a stretch."""
    margin = 0 if place.spot else (place.last - place.first) // 4
    return dice.between(place.first + margin, place.last - margin)
