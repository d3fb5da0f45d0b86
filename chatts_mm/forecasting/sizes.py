"""The size of a stated effect as a band: "double", "down 20-30%", "200 more", "held at 900"."""

import math
import re
from typing import NamedTuple

import numpy as np

from chatts_mm.errors import InputError
from chatts_mm.forecasting.guidance import Kind
from chatts_mm.generation.stated import Amounts, factor_of, fraction_of
from chatts_mm.measure.amounts import parse_number
from chatts_mm.measure.numerals import to_digits
from chatts_mm.series import Series

_SLACK = 0.1
"""A stated change is taken to be right to within this share of itself."""
_LEVEL_SLACK = 0.01
_RANGE = re.compile(r"(?:between |from )?([^\w\s]?[\d.,]+)([^\d\s-]*) ?(?:-|\u2013|to|and|or) ?([^\w\s]?[\d.,]+)(.*)")
_BY_FACTOR = re.compile(r"(?:an? )?factor(?: of)? (.+)")
_POINTS = re.compile(r" ?(?:(?:percentage |% ?)?(?:points?|pts?)|pp)\b")


class Size(NamedTuple):
    kind: Kind
    low: float
    high: float


def _share(words: str) -> float | None:
    """What "40%" or "a third" is of a whole."""
    return parse_number(words) / 100 if "%" in words else fraction_of(words)


def _multiple(words: str) -> float | None:
    return parse_number(found[1]) if (found := _BY_FACTOR.fullmatch(words)) else factor_of(words)


def _is_percentage(series: Series) -> bool:
    return series.unit == "%" or bool(
        series.unit is None and 0 <= np.nanmin(series.values) <= np.nanmax(series.values) <= 100
    )


def _one(key: str, words: str, series: Series) -> tuple[Kind, float]:
    sign, amounts = -1 if key == "down" else 1, Amounts(series.unit)
    if key in ("up", "down"):
        if _POINTS.search(words):
            return "offset", sign * abs(Amounts(None).level(_POINTS.sub("", words).strip()))
        if (share := _share(words)) is not None:
            return "factor", max(0.0, 1 + sign * abs(share))
        if multiple := _multiple(words):
            return "factor", multiple**sign if multiple >= 1 else multiple if sign < 0 else 1 + multiple
        return "offset", sign * amounts.change(words, 0.0)
    share = _share(words)
    if key == "scale":
        if share is None and not _multiple(words) and not re.fullmatch(r"\d\d?(?:\.\d+)?", words):
            raise InputError(f'"{words}" is not a multiple.')
        return "factor", share if share is not None else _multiple(words) or parse_number(words)
    # "At 60%" is a level of a percentage, and of anything else a share of the usual.
    relative = share if share is not None and not ("%" in words and _is_percentage(series)) else _multiple(words)
    if relative is not None and key == "set":
        return "factor", relative
    usual = float(np.nanmean(series.values[-64:])) if np.isfinite(series.values[-64:]).any() else math.nan
    kinds: dict[str, Kind] = {"set": "level", "reach": "reach", "cap": "limit", "floor": "limit"}
    return kinds[key], amounts.level(words) if relative is None else relative * usual


def size_of(key: str, words: str, series: Series) -> Size:
    """`key` is the effect's, and `words` its amount as the user wrote it."""
    if key == "stop":
        return Size("factor", 0.0, 0.0)
    # Short words keep their case, which units need.
    text = re.sub(r"[A-Za-z]{4,}|^(?:A|One|Two|Six|Ten)\b", lambda word: word[0].lower(), words.strip())
    text = re.sub(r" ?(?:per ?cent|pct?)\b", "%", text if fraction_of(text) else to_digits(text))
    text = re.sub(r"([\d.]+) ?basis points?", lambda found: f"{float(found[1]) / 100} points", text)
    ranged = _RANGE.fullmatch(text)
    ends = [ranged[1] + (ranged[2] or ranged[4]), ranged[3] + ranged[4]] if ranged else [text]
    try:
        read = [_one(key, end, series) for end in ends]
    except (ValueError, ZeroDivisionError) as error:
        cause = str(error) if isinstance(error, InputError) else f'"{words}" is not an amount.'
        raise InputError(f'{cause} State the size of the change, as in "double", "40% less" or "at 500".') from error
    kind, low, high = read[0][0], min(value for _, value in read), max(value for _, value in read)
    if kind == "limit":
        return Size(kind, -math.inf, high) if key == "cap" else Size(kind, low, math.inf)
    slacks = {"factor": _SLACK * min(abs(low - 1), abs(low)), "offset": _SLACK * abs(low)}
    slack = 0.0 if ranged else slacks.get(kind, _LEVEL_SLACK * abs(low))
    return Size(kind, low - slack, high + slack)
