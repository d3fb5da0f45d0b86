"""Numbers, thresholds and durations as people write them."""

import math
import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from chatts_mm.errors import InputError
from chatts_mm.measure.numerals import to_digits
from chatts_mm.series import Floats
from chatts_mm.units import convert, convertible, is_unit

_SCALES = {
    word: scale
    for scale, words in (
        (1e2, "hundred"),
        (1e3, "k thousand grand"),
        (1e6, "m mn mil mio million"),
        (1e9, "b bn billion"),
        (1e12, "tn trillion"),
    )
    for word in words.split()
}
_IDIOMS = {
    r"(\d+) and a half": r"\1.5",
    r"half 12": "6",
    r"(\d+) point (\d+)": r"\1.\2",
    r"(\d+)[ -]quarters": r"\1/4",
    r"(\d+)[ -]thirds": r"\1/3",
    r"(?:a|1)[ -]#(\d+)(?= of|$)": r"1/\1",
    r"(?:a |1[ -])?half(?: of)?(?: an?)?": "0.5",
    r"(?:a|1)[ -]quarter(?: of an?)?": "0.25",
    r"(?:a )?(?:couple|pair)(?: of)?|twin": "2",
    r"(?:a )?trio(?: of)?": "3",
    r"once|(?:a )?single": "1",
    r"twice|double": "2 times",
    r"thrice|triple": "3 times",
    r"a(?= (?:m|b|tr)illion)": "1",
    r"(\S+)( degrees?)? below 0": r"-\1\2",
}
_NUMBER = re.compile(
    r"(?P<sign>(?<!\w)-|\bminus |\bnegative )?\s?(?:[$€£¥]\s?(?P<inner>-)?)?"
    r"(?P<digits>(?:\d+(?:[,.'_]\d+| \d{3}\b)*|\.\d+)(?:e[+-]?\d+)?)(?:/(?P<over>[1-9]\d*))?(?:st|nd|rd|th)?"
)
_CURRENCIES = {"USD": r"\$|usd|dollars?|bucks", "EUR": "€|eur|euros?", "GBP": "£|gbp", "JPY": "¥|jpy|yen"}
_STATISTICS: dict[str, Callable[[Floats], float]] = {
    "average|mean|avg|normal|usual": np.mean,
    "median|typical": np.median,
    "max|maximum|peak|highest": np.max,
    "min|minimum|lowest": np.min,
    "start|starting|initial|#1(?= value| reading)": lambda values: values[0],
    "latest|last|final|current": lambda values: values[-1],
}
_AT_ZERO = ("positive", "negative", "nothing", "none", "nobody", "no one", "no-one", "nil", "empty")
_PERCENTILE = re.compile(r"\bp(\d+(?:\.\d+)?)\b|(\d+(?:\.\d+)?)(?:st|nd|rd|th)? ?(?:percentile|pctl)")
_SIGMAS = r"sigmas?|\u03c3|std(?: ?devs?)?s?|sds?|standard deviations?"
_PERCENT = r"%|percent|per cent|pct"
_SECONDS = {
    word: seconds
    for seconds, words in (
        (1e-6, "us µs microsecond"),
        (1e-3, "ms msec millisecond"),
        (1, "s sec second"),
        (60, "m min minute"),
        (3600, "h hr hour hourly"),
        (86400, "d day daily night"),
        (7 * 86400, "w wk week weekly"),
        (14 * 86400, "fortnight"),
        (30 * 86400, "mo month monthly"),
        (91 * 86400, "quarter quarterly"),
        (365 * 86400, "y yr year yearly annual"),
        (3652 * 86400, "decade"),
        (36524 * 86400, "century"),
    )
    for word in words.split()
}
_POINTS = re.compile(
    r"(?:(?:data|time) ?)?(?:point|step|reading|sample|row|value|observation|measurement|record|period|interval|check"
    r"|time|tick|bar|close|candle|poll|probe|pt|lag|evaluation|scrape|session|(?:trading|business) day)s?|entries|"
)
_DURATION_FILLER = re.compile(
    r"\b(?:in a row|at least|at most|or (?:more|longer)|(?:more|longer) than|for|over|about|within|the|next|last|past"
    r"|consecutive(?:ly)?|straight|running|successive|continuous(?:ly)?|full|whole|entire|window|rolling|moving|long"
    r"|ahead|every|each|per|of|by|and|an?|later|earlier|more|average)\b"
)


def _in_digits(words: str) -> str:
    """The words with numbers in digits. Other words keep their case, which units need."""
    original = " ".join(words.replace("\u2212", "-").replace("\u2013", "-").split()).strip("?!,;:\"' ").rstrip(".")
    text = to_digits(original.lower())
    for pattern, replacement in _IDIOMS.items():
        text = re.sub(rf"(?<![\w.])(?:{pattern})\b", replacement, text)
    cased = {word.lower(): word for word in re.findall(r"(?<!\d(?=E[+-]?\d))[A-Za-z]+", original) if len(word) < 5}
    return re.sub(r"[a-z]+", lambda found: cased.get(found[0], found[0]), text)


def _to_float(digits: str) -> float:
    """Commas group thousands where they can, and otherwise mark the decimals."""
    digits = re.sub("[ '_]", "", digits)
    if re.fullmatch(r"[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?", digits):
        return float(digits.replace(",", ""))
    if re.fullmatch(r"[1-9]\d{0,2}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,})", digits):
        digits = digits.replace(".", "")
    return float(digits.replace(",", "."))


def _split(words: str) -> tuple[float, str]:
    """The one number in the words, and what follows it."""
    text = _in_digits(words)
    found = _NUMBER.search(text.lower())
    if not found:
        raise InputError(f'"{words}" was not understood as a number. Write it in digits, like 1200 or 2.5.')
    rest = text[found.end() :].strip(" -")
    try:
        value = _to_float(found["digits"]) / int(found["over"] or 1)
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or re.search(r"(?<![A-Za-z^])\d", rest):
        raise InputError(f'"{words}" is not one number. Give a single one, like 1200 or 2.5.')
    return -value if found["sign"] or found["inner"] else value, rest


def _scaled(value: float, rest: str) -> tuple[float, str]:
    """The value times a leading "k" or "million", and the words after that."""
    word, _, after = rest.partition(" ")
    scale = _SCALES.get(word.lower().removesuffix("s") if len(word) > 3 else word.lower())
    return (float(f"{value * scale:.15g}"), after) if scale else (value, rest)


def is_multiplier(word: str) -> bool:
    """Such as "million" or "%". A lone "m" or "b" may as well be a unit."""
    return word.lower() in {*_SCALES, *_PERCENT.split("|")} - {"m", "b"}


def parse_number(words: str) -> float:
    """The one number in the words: "1,200", "2.5 million", "minus five", "p99". Units are ignored."""
    return _scaled(*_split(words))[0]


def unit_of(words: str) -> str | None:
    """The unit or currency that an amount is given in, as it is written: "ms" for "200 ms"."""
    rest = _scaled(*_split(words))[1]
    return _currency(words) or ("%" if re.match(_PERCENT, rest.lower()) else rest if is_unit(rest) else None)


def _own_level(text: str, values: Floats) -> tuple[float, str] | None:
    """A statistic of the series that the text names, and the words before it."""

    def valid() -> Floats:
        return values[finite] if (finite := np.isfinite(values)).any() else np.array([math.nan])

    if (found := _PERCENTILE.search(text)) and (rank := float(found[1] or found[2])) <= 100:
        return float(np.percentile(valid(), rank)), text[: found.start()]
    for names, statistic in _STATISTICS.items():
        if found := re.search(rf"(?<!\w)(?:{names})(?: value| level| reading| price)?$", text):
            return float(statistic(valid())), text[: found.start()]
    return None


def _relative(words: str, unit: str | None, values: Floats) -> float | None:
    """A level set by the series itself: "the median", "twice the average", "2 sigma below the mean"."""
    text = _in_digits(words).lower()
    text = re.sub(rf"(?:{_SIGMAS})$", r"\g<0> above mean", text) if re.search(r"\d", text) else text
    if re.search(r"\d ?min$", text) or not (own := _own_level(text, values)):
        return None
    level, before = own[0], re.sub(r"\b(?:the|its|their|overall)\b", "", own[1]).strip(" #")
    if before and not re.search(r"\d", before) and not re.fullmatch(r"(?:above|below|over|under|than|at|to)", before):
        raise InputError(f'"{words}" was not understood as a level. Give a number, or say "the average".')
    if re.search(r"\d", before):
        value, rest = _split(before)
        offset = re.fullmatch(r"(.*?) ?(?:(above|over|more than|higher than)|below|under|less than|lower than)", rest)
        if re.fullmatch(rf"(?:x|times|of|(?:{_PERCENT})(?: of)?)?", rest):
            level *= value / 100 if re.match(_PERCENT, rest) else value
        elif not offset:
            raise InputError(f'"{words}" was not understood as a level. Give a number, or say "twice the average".')
        else:
            level += _distance(value, offset[1], level, unit, values) * (1 if offset[2] else -1)
    if math.isnan(level):
        raise InputError(f'The series has too few values to work out "{words}".')
    return level


def _distance(value: float, measure: str, level: float, unit: str | None, values: Floats) -> float:
    """How far "10%", "2 sigma" or "5 degrees" is from the level."""
    if re.fullmatch(_PERCENT, measure):
        return abs(level) * value / 100
    if re.fullmatch(_SIGMAS, measure):
        return value * float(pd.Series(values).std())
    return resolve_amount(f"{value} {measure}", unit, values) - resolve_amount(f"0 {measure}", unit, values)


def _of_water(words: str, unit: str | None, values: Floats) -> float | None:
    """The temperature at which water freezes or boils."""
    found = re.fullmatch(r"(?:\w+ )?(?:(freezing)|boiling)(?: point)?", words.lower().strip(" ?."))
    if not found or re.search(r"\d", words):
        return None
    celsius = 0.0 if found[1] else 100.0
    if unit is not None and (is_unit(unit) and not re.fullmatch(r"°|deg(?:rees?)?", unit)):
        return round(float(convert(celsius, "°C", unit)), 9)
    if found[1] and (values > 60).any():
        raise InputError(f'The series has no unit and may not be in Celsius. Give "{words}" as a number, like 32.')
    return celsius


def _currency(text: str) -> str | None:
    matches = (code for code, signs in _CURRENCIES.items() if re.search(rf"(?i)(?<![a-z])(?:{signs})(?![a-z])", text))
    return next(matches, None)


def _letter_as_unit(rest: str, unit: str) -> str:
    """What a lone letter means on this series: "m" may be metres or minutes, and "G" gigabytes."""
    if rest == "m" and convertible("minute", unit):
        return "minute"
    if re.fullmatch(r"[KMGT]i?|g", rest) and convertible("B", unit):
        return f"{rest[0].upper()}{'i' * ('i' in rest + unit)}B"
    if rest in ("m", "K", "B") and convertible(rest, unit):
        return {"m": "meter", "K": "kelvin", "B": "byte"}[rest]
    return rest


def _in_unit(value: float, given: str, unit: str, words: str) -> float:
    """The value in the series' unit. "100 MB" suits a series in MB/s, and words that are no unit are ignored."""
    given = re.sub(r" (?:an?|per) ", "/", given)
    if re.fullmatch(r"(?i)°|deg(?:rees?)?", given) and convertible("°C", unit):
        return value
    if unit == "%" and re.match(_PERCENT, given):
        return value
    names = given.split()
    spellings = (" ".join(names[:count]) for count in range(len(names), 0, -1))
    source = next(filter(is_unit, spellings), None)
    if source is None or (re.search(rf"(?i)\b{re.escape(source.removesuffix('s'))}s?\b", unit) and not is_unit(unit)):
        return value
    for target in (unit, re.sub(r"(?:/| per ).*|(?<=b)ps$", "", unit)):
        if convertible(source, target):
            return float(f"{float(convert(value, source, target)):.12g}") if source != target else value
    raise InputError(f'"{words}" can\'t be compared with a series in {unit}. Give the amount in {unit}.')


def resolve_amount(words: str, unit: str | None, values: Floats) -> float:
    """The level that the words name, in the unit of a series with these values."""
    for reader in (_relative, _of_water):
        if (level := reader(words, unit, values)) is not None:
            return level
    if words.lower().strip() in _AT_ZERO:
        return 0.0
    value, rest = _split(words)
    if unit is None:
        valid = values[np.isfinite(values)] if re.match(_PERCENT, rest.lower()) else values[:0]
        is_share = len(valid) and valid.min() >= 0 and valid.max() <= 1
        return float(f"{value / 100:.15g}") if is_share else _scaled(value, rest)[0]
    if _currency(words) and _currency(unit) not in (None, _currency(words)):
        raise InputError(f'"{words}" can\'t be compared with a series in {unit}. Give the amount in {unit}.')
    scaled, given = _scaled(value, _letter_as_unit(rest, unit))
    if scaled != value and (own := re.search(r"thousand|million|billion|trillion", unit.lower())):
        scaled /= _SCALES[own[0]]
    return _in_unit(scaled, given, unit, words)


def parse_duration(words: str) -> pd.Timedelta | int:
    """A length of time, or a number of points. A month is 30 days, a quarter 91 and a year 365."""
    text = re.sub(r"(?i)^(?:an?|one) quarter$", "quarter", words.strip())
    text = re.sub(r"(?i)(?:an?|one|(\S+)) (\w+) and a half", lambda m: f"{m[1] or 1} and a half {m[2]}", text)
    text = re.sub(r"(?i)(?<=\d)(?:st|nd|rd|th)\b", "", text)  # "on the 5th day" is after 5 days
    text = _in_digits(re.sub(r"(?i)\bquarter[ -](?:of an )?hour", "15 minute", text)).lower().replace("#2", "second")
    text = " ".join(_DURATION_FILLER.sub(" ", re.sub(r"(?<=\w)-(?=[a-z])|(?<=\d),(?=\d{3})|\+", "", text)).split())
    text = text if re.match(r"[\d.-]", text) or not text else f"1 {text}"
    parts = re.findall(r"(\d*\.?\d+) ?([^\d.]*)", text) if re.fullmatch(r"(?:\d*\.?\d+(?![\d.])[^\d.]*)+", text) else []
    counts = [(float(count), name.strip(" ,")) for count, name in parts]
    if len(counts) == 1 and _POINTS.fullmatch(counts[0][1]) and counts[0][0].is_integer():
        return int(counts[0][0])
    seconds = sum(count * _SECONDS.get(name, _SECONDS.get(name.removesuffix("s"), math.nan)) for count, name in counts)
    if not counts or not seconds <= pd.Timedelta.max.total_seconds():
        raise InputError(f'"{words}" was not understood as a duration. Try "5 minutes", "2 days" or "6 points".')
    return pd.Timedelta(microseconds=round(seconds * 1e6))
