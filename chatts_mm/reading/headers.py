"""What a column's header says about it."""

import re
import unicodedata
from functools import lru_cache

from chatts_mm.accents import without_accents
from chatts_mm.units import is_unit


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


PARTS = {
    "year": vocabulary("year years yr yy yyyy jahr annee ano anno jaar rok yil 年"),
    "quarter": vocabulary("quarter qtr quartal trimestre"),
    "month": vocabulary("month mon mo mm mnth monat mois mes mese maand period 月"),
    "week": vocabulary("week wk kw woche semaine semana"),
    "day": vocabulary("day dy dd tag jour dia giorno dag 日"),
    "day of year": vocabulary("doy dayofyear yday"),
    "hour": vocabulary("hour hr hh stunde heure hora ora uur"),
    "minute": vocabulary("minute min mn mm"),
    "second": vocabulary("second sec ss"),
}
DATE = PARTS["year"] | vocabulary(
    "date dates datetime timestamp timestamps ds dt day week month quarter period datum fecha data tarih "
    "дата 日期 日付 yyyymmdd yyyymm yearmonth"
)
TIME = DATE | vocabulary(
    "time times t ts epoch unix unixtime zeit uhrzeit zeitstempel temps heure hora tijd czas время 时间 時刻 日時"
)
_TIME_QUALIFIERS = vocabulary(
    "utc gmt local s ms us ns sec secs seconds millis milliseconds stamp start end open close created updated last "
    "changed recorded at of elapsed nth observation mess"
)
INDEX = vocabulary("index idx unnamed row no nr n i step sample record seq sequence tick frame id number")
KEY = vocabulary(
    "series entity metric sensor variable measurement field parameter indicator device host hostname instance ticker "
    "symbol station channel key element unique item store site node meter"
)
CODE = vocabulary("id code uuid guid key iso fips zip")
VALUE = vocabulary("value values val state y reading result obs wert valeur valor valore waarde")
UNIT = vocabulary("unit units uom einheit unite unidad")
PLACE = vocabulary("lat latitude lon long lng longitude elevation")
DURATION = vocabulary("duration elapsed moving pace dauer duree spent asleep")

CURRENCY = r"(?:US|CA|AU|NZ|HK|[ACRS])?[$€£¥₹₩₽₺₪฿]|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN|BRL"
CURRENCY += r"|kr\.?|Rs\.?|Rp|zł"
_OTHER_UNITS = re.compile(rf"(?:{CURRENCY}|req|ops|[µμum]?g)(?:/\S+)?|{CURRENCY}|ppb|bpm|dBm?|dBA|kcal|NTU|PSU")
_STATISTICS = vocabulary("min max mean avg sum total count std a b c d e t x y z us uk all")
_BRACKETED = re.compile(r"[(\[]\s*(?:in\s+)?([^()\[\]]{1,24}?)\s*[)\]]")


def fold(text: str) -> str:
    """Lower case, without accents."""
    return without_accents(text.casefold())


@lru_cache(maxsize=4096)
def words(name: str) -> frozenset[str]:
    """The words of a header, outside brackets."""
    bare = _BRACKETED.sub(" ", unicodedata.normalize("NFKC", name))
    return frozenset(re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare))))


def only(name: str, known: frozenset[str]) -> bool:
    """Whether a header has words, and all of them are known."""
    return bool(words(name)) and words(name) <= known


def names_time(name: str) -> bool:
    """True of "Time" and "created_at"; not of "response time"."""
    return only(name, TIME | _TIME_QUALIFIERS) and bool(words(name) & (TIME | {"at"}))


def names_value(name: str) -> bool:
    """Whether a header says nothing about what is measured."""
    return not name or only(name, VALUE)


def names_key(name: str) -> bool:
    return only(name, KEY | CODE | {"name", "label"}) and bool(words(name) & KEY)


def names_unit(name: str) -> bool:
    return only(name, UNIT | {"of", "measure", "measurement"}) and bool(words(name) & UNIT)


def spells_unit(text: str) -> bool:
    return bool(_OTHER_UNITS.fullmatch(text)) or (text not in _STATISTICS and is_unit(text))


def header_unit(name: str) -> str | None:
    """The unit in a header such as "T (degC)", "Energy [kWh]" or "Load %"."""
    name = unicodedata.normalize("NFC", name).replace("\uff08", "(").replace("\uff09", ")")
    for text in reversed(_BRACKETED.findall(name)):
        if spells_unit(text) and text not in {"US", "Min", "MIN"}:
            return str(text)
    ending = re.search(r"%$|°[CF]\b", name)
    return ending[0] if ending else None
