"""Turns the words that name a period into the points of a series."""

import re
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd

from chatts_mm.errors import InputError
from chatts_mm.measure.periods.digits import standardise
from chatts_mm.measure.periods.selection import Selection, select, select_rows
from chatts_mm.measure.periods.spans import TICK, UNIT, Span, Timeline
from chatts_mm.measure.periods.words import MONTH, WEEKDAY, spell, trim, without_strays
from chatts_mm.series import Mask, Series

_LONGEST = 200
_TYPICAL = re.compile(rf"\b(?:an? |the )?(?:typical|average|normal|usual|ordinary) (?={WEEKDAY}|weekday|weekend)")
_SAME_PERIOD = re.compile(r"(?:that|this|same|that same) (?:period|window|range|span|interval|stretch)|those \w+")
_CALENDAR = re.compile(
    rf"\b(?:{MONTH}|{WEEKDAY}|{UNIT}|weekend|weekday|today|yesterday|morning|afternoon|evening|night|noon|midnight"
    r"|spring|summer|autumn|winter|[ap]m|q\d|\d{4}s|\d{4}-\d\d)\b|\d[:/]\d"
)


@dataclass(frozen=True, eq=False)
class Period:
    """The points that some words name.

    `start` and `end` are wall-clock times, half-open, and set only for one unbroken stretch. An end that includes a
    clock time lies a microsecond after it. For an `instant`, `start` is the moment named and `mask` marks the point at
    it or, with a note, one less than a step away. `words` are kept so that a follow-up can apply them to other series.
    """

    mask: Mask
    label: str
    start: pd.Timestamp | None = None
    end: pd.Timestamp | None = None
    instant: bool = False
    notes: tuple[str, ...] = ()
    words: str = ""


@dataclass(frozen=True)
class Reference:
    """What "then" and "that month" refer to: the time or row that the previous answer reported, and its period."""

    moment: pd.Timestamp | int | None = None
    period: Period | None = None


def resolve_period(words: str, series: Series, reference: Reference | None = None) -> Period:
    """The points of the series that the words name. The mask is all False if the data doesn't cover them.

    Raises InputError if the words are not a period, are ambiguous, or name a date for a series with no times.
    """
    if not len(series):
        raise InputError(f'"{series.name}" has no points, so it has no periods.')
    reference = reference or Reference()
    text = _TYPICAL.sub("every ", spell(words)) if len(words) <= _LONGEST else ""
    if repeated := _repeated(trim(text), series, reference):
        return repeated
    try:
        selection = _select(text, series, reference)
    except InputError:
        raise
    except (OverflowError, ValueError) as error:
        raise InputError(f'"{words}" reaches outside the calendar. Name a period nearer the data.') from error
    if selection is None:
        raise InputError(_refusal(words[:_LONGEST], text, series))
    span = selection.span
    start, end = (pd.Timestamp(span.start), pd.Timestamp(span.end)) if span else (None, None)
    notes = tuple(dict.fromkeys(selection.notes))
    return Period(selection.mask, selection.label, start, end, selection.instant, notes, words)


def _repeated(text: str, series: Series, reference: Reference) -> Period | None:
    """The previous period again, if the text asks for it and it has no span to carry over."""
    period = reference.period
    if period is None or period.start is not None:
        return None
    if not (_SAME_PERIOD.fullmatch(text) or (reference.moment is None and text in ("then", "that time"))):
        return None
    if series.times is None and period.label.startswith("row"):
        return resolve_period(period.label, series)
    return resolve_period(period.words or period.label, series)


def _select(text: str, series: Series, reference: Reference) -> Selection | None:
    timeline = _timeline(series, reference)
    text, notes = standardise(text, timeline) if timeline else (text, ())
    if timeline is None and _names_year(text, len(series)):
        return None
    row = None if isinstance(reference.moment, datetime) else reference.moment
    for reading, dropped in without_strays(trim(text)):
        if selection := select(reading, timeline) if timeline else select_rows(reading, len(series), row):
            return replace(selection, notes=notes + selection.notes + dropped)
    return None


def _timeline(series: Series, reference: Reference) -> Timeline | None:
    if series.times is None or series.wall is None:
        return None
    moment, period = reference.moment, reference.period
    if isinstance(moment, int | np.integer):
        moment = series.wall[moment] if 0 <= moment < len(series) else None
    reported = None if moment is None else Span(_plain(moment), _plain(moment) + TICK, instant=True)
    previous = None
    if period and period.start is not None and period.end is not None:
        previous = Span(_plain(period.start), _plain(period.end), period.instant, name=period.label)
    return Timeline(series.times, series.wall, reported, previous)


def _plain(moment: pd.Timestamp) -> datetime:
    return moment.to_pydatetime(warn=False).replace(tzinfo=None)


def _names_year(text: str, length: int) -> bool:
    """Whether a bare number reads as a year rather than a row."""
    years = [int(year) for year in re.findall(r"\b(?:19|20)\d\d\b", text)]
    if not years or re.search(r"row|#1|last|final|past", text):
        return False
    return min(years) >= length or bool(re.search(r"\b(?:in|during) \d{4}$", text))


def _refusal(words: str, text: str, series: Series) -> str:
    if series.times is not None:
        return (
            f'"{words}" was not understood as a period. '
            'Try a form like "March 2020", "2020-03-01 to 2020-03-15", "the last 7 days" or "weekends".'
        )
    advice = f'Name rows from 0 to {len(series) - 1}, like "rows 0 to {(len(series) - 1) // 2}" or "the first half".'
    if _CALENDAR.search(text) or _names_year(text, len(series)):
        return f'"{series.name}" has no times, so "{words}" can\'t be found in it. {advice}'
    return f'"{words}" was not understood as a period. {advice}'
