"""Rewrites dates and clock times written in digits as `2020-06-15` and `16:00`."""

import re
from datetime import datetime

from chatts_mm.errors import InputError
from chatts_mm.measure.periods.spans import DAY, Timeline
from chatts_mm.measure.periods.words import MONTH, MONTHS, WEEKDAY, rewrite, rules

_ZONE = re.compile(r"(?<=\d:\d\d)z\b|(?<=:\d\d:\d\d)[+-]\d\d:?\d\d$|\b(?:utc|gmt|[ecmp][sd]t|ces?t|bst|ist|jst)\b")
_EITHER_ORDER = re.compile(
    r"(?<![\d:./])(?<!\d{4}-)(\d\d?)(?:([/.-])(\d\d?)\2(\d{4}|\d\d)|/(\d\d?))(?![\d:/]|\.\d| [ap]m)"
)
_YEAR_FIRST = rules(
    (r"(?<=\d\d)/(?=\d{4}-\d\d)", " to "),
    (rf"\b({MONTH})-(?=\d\d? {MONTH})", r"\1 to "),
    (r"(?<![\d/.])(\d{4})([/.-])(\d\d?)\2(\d\d?)(?![\d/])", lambda m: f"{m[1]}-{m[3]:0>2}-{m[4]:0>2}"),
    (r"\b([12]\d{3})([01]\d)([0-3]\d)\b", r"\1-\2-\3"),
    (r"(?<![\d/.:-])(0?[1-9]|1[012])[/.-]([12]\d{3})\b(?!-\d\d\b)", lambda m: f"{m[2]}-{m[1]:0>2}"),
    (r"\bwinter (?:of )?(\d{4})[/-](?:\d\d){1,2}\b", lambda m: f"winter {int(m[1]) + 1}"),
    (r"\b(\d{4})[/m-](0?[1-9]|1[012])\b(?![-/]\d\d\b)", lambda m: f"{m[1]}-{m[2]:0>2}"),
    (r"\b(\d\d)(\d\d)[/-](\d\d)\b(?!-)", lambda m: f"{m[1]}{m[2]} to {m[1]}{m[3]}" if m[3] > max(m[2], "12") else m[0]),
    (r"\b(\d{4})[ -]?([qh]\d|w\d\d?)\b", r"\2 \1"),
    (r"\b([qh]\d)[/-]?(\d{4})\b", r"\1 \2"),
    (r"\b([1-4])([qh]) ?(\d{4}|\d\d)\b", r"\2\1 \3"),
    (r"\b([qh]\d) ?'?(\d\d)\b(?!:)", r"\1 '\2"),
    (r"\bw(\d\d?)\b", r"week \1"),
    (rf"\b(\d\d?)[/ -]({MONTH})[/-](\d\d)\b(?![ -]{MONTH})", r"\1 \2 '\3"),
    (rf"\b({MONTH})[/-](\d\d?)[/-](\d{{4}})\b", r"\1 \2 \3"),
    (rf"\b(\d{{4}})[/-]({MONTH})[/-](\d\d?)\b", r"\2 \3 \1"),
    (rf"(?<![#\d])(?<!{MONTH} )(\d\d?|\d{{4}})[/-]({MONTH})\b(?! \d)", r"\1 \2"),
    (rf"\b({MONTH})[/-](\d{{4}}|'\d\d)\b", r"\1 \2"),
    (r"(?<!['\d])(\d0s)\b", r"'\1"),
)
_HOUR = r"(?<![\d:#./'])(?<!\d{4}-)(?<!\d{4}-\d\d-)(\d\d?)((?::\d\d){0,2})"
_TO = r"(?: ?- ?| (?:to|until|through) )"
_NOT_A_DAY = rf"(?<!{MONTH} )(?<!row )(?<!day )(?<!week )"
_ENDS_CLOCK = rf"(?=$| (?:on|in|during|every|yesterday|today|last|this|that|weekday|weekend|{WEEKDAY})\b)"


def _clock(hour: str, rest: str, half: str) -> str:
    """A 24-hour time, from one that is "a" (am), "p" (pm) or neither."""
    if half and not (half == "p" and int(hour) > 12):
        if int(hour) > 12:
            raise InputError(f'"{hour}{rest} am" is not a time of day. Write it like 13:00 or 1 pm.')
        hour = str(int(hour) % 12 + 12 * (half == "p"))
    return f"{hour:0>2}{rest or ':00'}"


def _shared_half(found: re.Match[str]) -> str:
    """A range whose end alone has am or pm: "2-4 pm" is all afternoon, and "9-5 pm" is not."""
    hour, rest, end_hour, end_rest, half = found.groups()
    other = "a" if half == "p" else "p"
    start_half = "" if int(hour) > 12 or hour[0] == "0" else half if int(hour) % 12 <= int(end_hour) % 12 else other
    return f"{_clock(hour, rest, start_half)} to {_clock(end_hour, end_rest, half)}"


def _open_end(found: re.Match[str]) -> str:
    """A range whose end has no am or pm: "9-5" ends in the afternoon, and "22-6" does not."""
    hour, rest, half, end_hour, end_rest = found.groups("")
    start = _clock(hour, rest, half)
    if int(hour) > 24 or int(end_hour) > 24:
        return found[0]
    afternoon = "0" not in (hour[0], end_hour[0]) and int(end_hour) < int(start[:2]) < int(end_hour) + 12
    return f"{start} to {_clock(end_hour, end_rest, 'p' if afternoon and int(hour) <= 12 else '')}"


_CLOCKS = rules(
    (r"\b(?:12 )?(?:noon|midday|middle day)\b", "12 pm"),
    (r"\b(?:12 )?midnight\b", "12 am"),
    (r"\b(\d\d?)\.(\d\d)(?= [ap]m\b)", r"\1:\2"),
    (r"\b(\d\d?)h(\d\d)?\b", lambda m: f"{m[1]}:{m[2] or '00'}"),
    (r"\b(\d\d?) o ?clock\b", r"\1:00"),
    (r"\b(?:at (\d\d?)(\d\d) hour|at ([01]\d|2[0-3])([0-5]\d)(?<!19\d\d)(?<!20\d\d))\b", r"\1\3:\2\4"),
    (rf"{_NOT_A_DAY}{_HOUR} (?:[ap]m )?in the morning\b", r"\1\2 am"),
    (rf"{_NOT_A_DAY}{_HOUR} (?:[ap]m )?in the (?:afternoon|evening)\b", r"\1\2 pm"),
    (rf"{_NOT_A_DAY}{_HOUR}{_TO}{_HOUR} ([ap])m\b", _shared_half),
    (rf"{_NOT_A_DAY}{_HOUR}(?: ([ap])m)?{_TO}{_HOUR}{_ENDS_CLOCK}", _open_end),
    (rf"{_HOUR} ([ap])m\b", lambda m: _clock(m[1], m[2], m[3])),
    (rf"\b(at|around|after|before|until|since) (1?\d|2[0-4]){_ENDS_CLOCK}", r"\1 \2:00"),
    (r"(?<![\d:])(\d:\d\d)", r"0\1"),
)


def full_year(digits: str, timeline: Timeline) -> int:
    """A year; two digits mean the century that puts it nearest the data."""
    if len(digits) > 2:
        return int(digits)
    middle = (timeline.first.year + timeline.last.year) / 2
    return int(digits) + 100 * round((middle - int(digits)) / 100)


def _dates(found: re.Match[str], day_first: bool, timeline: Timeline) -> list[datetime]:
    """The dates that the digits can mean in one order; several if they have no year."""
    month, day = int(found[1]), int(found[3] or found[5])
    if day_first:
        month, day = day, month
    years = [full_year(found[4], timeline)] if found[4] else [*range(timeline.first.year, timeline.last.year + 1), 4]
    dates = []
    for year in years:
        try:
            dates.append(datetime(year, month, day))
        except ValueError:
            continue
    return dates


def _settle_order(text: str, timeline: Timeline) -> tuple[str, tuple[str, ...]]:
    """Rewrites dates like 03/04/2021, all in the one order that is valid or that the data covers."""
    found = list(_EITHER_ORDER.finditer(text))
    if not found:
        return text, ()

    def written(day_first: bool) -> str:
        def one(match: re.Match[str]) -> str:
            date = _dates(match, day_first, timeline)[0]
            return f"{date.date()}" if match[4] else f"{MONTHS[date.month - 1]} #{date.day}"

        return _EITHER_ORDER.sub(one, text)

    def covered(day_first: bool) -> int:
        dates = [_dates(match, day_first, timeline) for match in found]
        return sum(any(timeline.first - DAY < date <= timeline.last for date in each) for each in dates)

    valid = [order for order in (False, True) if all(_dates(match, order, timeline) for match in found)]
    if not valid:
        raise InputError(f"{found[0][0]} is not a date in either day order. Write it as year-month-day.")
    if len(valid) == 1 or written(False) == written(True):
        return written(valid[0]), ()
    if covered(False) == covered(True) > 0:
        raise InputError(
            f"{found[0][0]} could be month first or day first, and the data covers both. "
            "Name the month, or write it as year-month-day."
        )
    day_first = max(valid, key=covered)
    why = "which the data covers" if covered(day_first) else "though the data covers neither order"
    return written(day_first), (f"{found[0][0]} was read {'day' if day_first else 'month'} first, {why}.",)


def standardise(text: str, timeline: Timeline) -> tuple[str, tuple[str, ...]]:
    """Spelled words with their dates and times in standard form, and notes on what that assumed."""
    text, zones = _ZONE.subn("", text.replace(" local time", ""))
    notes = ("Times are read on the file's own clock; the zone in the question was not applied.",) if zones else ()
    if not re.search(r"\d|noon|mid", text):
        return text, notes
    text, order = _settle_order(rewrite(text, _YEAR_FIRST), timeline)
    text = re.sub(rf"\b({MONTH})[/-](\d\d?)\b", r"\1 '\2" if timeline.monthly else r"\1 \2", text)
    text = re.sub(r"'(\d\d)(?!\d)", lambda found: str(full_year(found[1], timeline)), text)
    return rewrite(text, _CLOCKS), notes + order
