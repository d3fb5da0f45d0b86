"""The calendar part of a date, however it is spelt."""

import re
from datetime import date
from functools import lru_cache

from chatts_mm.errors import InputError
from chatts_mm.reading.headers import fold, vocabulary

ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_MONTH_NAMES = (
    "january januar janvier enero gennaio janeiro januari janner",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei maj",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, len(name))
}
WEEKDAYS = vocabulary(
    "monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thur thurs fri sat sun "
    "montag dienstag mittwoch donnerstag freitag samstag sonntag mo di mi do fr sa so "
    "lundi mardi mercredi jeudi vendredi samedi dimanche"
)
_FILLERS = WEEKDAYS | vocabulary("st nd rd th of de at er um 年 月 日 년 월 일")
_MONTHS_IN = {"q": 3, "t": 3, "k": 3, "qtr": 3, "quarter": 3, "h": 6, "s": 6, "m": 1}
_RANGE = re.compile(r"(?<=\d{2})\s+(?:-|\u2013|to|bis)\s+(?=.*\d{4}).*|(?<=\d{4}-\d\d-\d\d)/\d{4}-.*")
_YEAR_LABEL = re.compile(r"(?:[XYF]|YR|FY ?|CY ?)?([12]\d{3})(?:\.0| ?\[YR\d{4}\]| ?\*+| ?\([a-z]{1,3}\))?")
_FUTURE_YEARS = 15


def check_order(order: str | None) -> None:
    if order is not None and order not in ORDERS:
        raise InputError(f'The date order "{order}" is unknown. Use dmy, mdy or ymd.')


def parse_day(text: str, order: str) -> date | None:
    """The first day of the period that the text names. `order` settles all-digit dates that don't open with a year."""
    try:
        return _from_tokens(*_tokens(text), order)
    except (ValueError, OverflowError):
        return None


def labelled_year(text: str) -> int | None:
    """The year in a header such as "1990", "Y1990" or "1990 [YR1990]"."""
    found = _YEAR_LABEL.fullmatch(text)
    return int(found[1]) if found and 1500 <= int(found[1]) <= 2300 else None


def spans_two_years(text: str) -> bool:
    """Whether the text could be a fiscal year or a season, such as "2019-20"."""
    found = re.fullmatch(r"(\d{4})[-/](\d\d)", text)
    return found is not None and (int(found[1]) + 1) % 100 == int(found[2])


def latest_year() -> int:
    """The last year that two digits can stand for."""
    return date.today().year + _FUTURE_YEARS


def has_short_year(text: str) -> bool:
    return not re.search(r"\d{4}", text)


@lru_cache(maxsize=65536)
def _tokens(text: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The runs of digits, and the words that matter."""
    text = _RANGE.sub("", fold(text))
    if len(text) > 48 or re.search(r"[^\w\s,./'\u2019-]", text):
        raise ValueError(text)
    if re.fullmatch(r"[\d ,]*", text) and not text.strip().isdigit() and has_short_year(text):
        raise ValueError(text)
    words = tuple(word for word in re.findall(r"[^\W\d_]+", text) if word not in _FILLERS)
    return tuple(re.findall(r"\d+", text)), words


def _from_tokens(numbers: tuple[str, ...], words: tuple[str, ...], order: str) -> date:
    if not words:
        return _from_digits(numbers, order)
    (word,) = words
    if word in MONTHS:
        return _with_month(MONTHS[word], numbers, order)
    year, count = sorted(numbers, key=len, reverse=True)
    if word in {"w", "wk", "week", "kw"} and len(year) == 4:
        return date.fromisocalendar(int(year), int(count), 1)
    if word not in _MONTHS_IN or (len(year) != 4 and word != "q"):
        raise ValueError(word)
    return date(_year(year), (int(count) - 1) * _MONTHS_IN[word] + 1, 1)


def _with_month(month: int, numbers: tuple[str, ...], order: str) -> date:
    if len(numbers) == 1:
        return date(_year(numbers[0]), month, 1)
    day, year = numbers[::-1] if len(numbers) == 2 and (len(numbers[0]) == 4 or order == "ymd") else numbers
    return date(_year(year), month, int(day))


def _from_digits(numbers: tuple[str, ...], order: str) -> date:
    if len(numbers) == 1 and len(numbers[0]) == 8:
        numbers = (numbers[0][:4], numbers[0][4:6], numbers[0][6:])
    if len(numbers) == 2:
        year, month = sorted(numbers, key=len, reverse=True)
        if len(year) != 4 or len(month) > 2:
            raise ValueError(year)
        return date(_year(year), 1 if int(month) > 12 and spans_two_years("-".join(numbers)) else int(month), 1)
    if len(numbers) != 3:
        raise ValueError(numbers)
    parts = dict(zip("ymd" if len(numbers[0]) == 4 else order, numbers, strict=True))
    if len(parts["d"]) > 2 or len(parts["m"]) > 2:
        raise ValueError(numbers)
    return date(_year(parts["y"]), int(parts["m"]), int(parts["d"]))


def _year(digits: str) -> int:
    if len(digits) == 2:
        return 2000 + int(digits) - (100 if 2000 + int(digits) > latest_year() else 0)
    if len(digits) != 4 or not 1000 <= int(digits) <= 2999:
        raise ValueError(digits)
    return int(digits)
