"""Holidays whose dates follow a rule. Where countries differ, the date is that of the United States."""

import re
from datetime import datetime

import pandas as pd

from chatts_mm.measure.periods.spans import DAY, Named, Span

_FROM_EASTER = {
    r"mardi gras|shrove tue|pancake day": (-47, 1),
    r"ash wed": (-46, 1),
    r"palm sun": (-7, 1),
    r"(?:holy|easter) week|week easter": (-6, 7),
    r"good fri|easter fri": (-2, 1),
    r"easter (?:weekend|holidays?|break)|weekend easter": (-2, 4),
    r"easter sat": (-1, 1),
    r"easter(?: sun| day)?": (0, 1),
    r"easter mon": (1, 1),
    r"ascension(?: day)?": (39, 1),
    r"pentecost|whitsun|whit sun": (49, 1),
    r"whit mon": (50, 1),
}
"""Days after Easter Sunday, and the number of days."""
_FROM_WEEKDAY = {
    r"(?:mlk|martin luther king(?: jr)?) day": (1, 15, 0, 0, 1),
    r"presidents? day": (2, 15, 0, 0, 1),
    r"presidents? day weekend": (2, 15, 0, -2, 3),
    r"mothers? day": (5, 8, 6, 0, 1),
    r"memorial day": (5, 25, 0, 0, 1),
    r"memorial day weekend": (5, 25, 0, -2, 3),
    r"fathers? day": (6, 15, 6, 0, 1),
    r"labou?r day": (9, 1, 0, 0, 1),
    r"labou?r day weekend": (9, 1, 0, -2, 3),
    r"columbus day": (10, 8, 0, 0, 1),
    r"thanksgiving(?: day| thu)?": (11, 22, 3, 0, 1),
    r"thanksgiving (?:weekend|holidays?|break)": (11, 22, 3, 0, 4),
    r"black fri": (11, 22, 3, 1, 1),
    r"black fri weekend": (11, 22, 3, 1, 3),
    r"cyber mon": (11, 22, 3, 4, 1),
}
"""The first of a weekday on or after a month and day, then the days after that, and the number of days."""
_FIXED = {
    r"may day": (5, 1, 1),
    r"canada day": (7, 1, 1),
    r"bonfire night|guy fawkes(?: night| day)?": (11, 5, 1),
    r"singles day": (11, 11, 1),
    r"christmas (?:holidays?|break|season)|festive(?: season)?": (12, 24, 9),
}
"""The month, the day and the number of days."""


def _days(first: datetime, count: int) -> Span:
    span = Span(first, first + count * DAY)
    return span.noting(f"The holiday is taken as {span.label}.")


def _in_year(text: str, year: int) -> Span | None:
    for pattern, (offset, count) in _FROM_EASTER.items():
        if re.fullmatch(pattern, text):
            return _days((pd.Timestamp(year, 1, 1) + pd.offsets.Easter()).to_pydatetime() + offset * DAY, count)
    for pattern, (month, day, weekday, offset, count) in _FROM_WEEKDAY.items():
        if re.fullmatch(pattern, text):
            earliest = datetime(year, month, day)
            return _days(earliest + ((weekday - earliest.weekday()) % 7 + offset) * DAY, count)
    for pattern, (month, day, count) in _FIXED.items():
        if re.fullmatch(pattern, text):
            return _days(datetime(year, month, day), count)
    return None


_HOLIDAY = re.compile(rf"({'|'.join([*_FROM_EASTER, *_FROM_WEEKDAY, *_FIXED])})(?: (\d{{4}}))?")


def holiday(text: str) -> Named | None:
    """A holiday, with or without its year, or None if the text is not one."""
    if not (found := _HOLIDAY.fullmatch(text)):
        return None
    name, year = found.groups()
    return Named(None if year else "year", lambda start: _in_year(name, int(year or start.year)))
