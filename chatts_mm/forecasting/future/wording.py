"""Brings words for times to come into the few forms that the grammar reads.

They are those of `measure.periods.words`, and also: `hence 3 day` for "in three days", `#3 day` for "day 3", `row` for
a step, `data` for the forecast and `forever` for an open end. Clock times that end a range are left out of it, so one
that is meant to be included is moved a microsecond on.
"""

import re
from datetime import datetime

import numpy as np
import pandas as pd

from chatts_mm.forecasting.future.grid import DAY_TICKS, Grid
from chatts_mm.forecasting.future.idioms import IDIOMS
from chatts_mm.forecasting.future.strays import is_unknown
from chatts_mm.measure.amounts import parse_duration
from chatts_mm.measure.periods.daily import CLOCK, DAY_PART
from chatts_mm.measure.periods.digits import standardise
from chatts_mm.measure.periods.spans import DAY, UNIT, Timeline, shift, to_ticks
from chatts_mm.measure.periods.words import MONTH, NUMBER, WEEKDAY, rewrite, rules, spell, trim

COUNTED = rf"(?:{UNIT}|row|weekday)"
LENGTH = rf"{NUMBER} {COUNTED}"
_ISO = r"\d{4}-\d\d-\d\d"
_LINK = r"(?: ?- ?| (?:to|through|until|and) (?:the )?)"
_NOT_A_COUNT = rf"(?![\d:/.]|-\d\d-| (?:[ap]m|{COUNTED}(?! \d)|o ?clock)\b)"
_LETTERS = {"s": "seconds", "h": "hours", "d": "days", "w": "weeks", "q": "quarters", "y": "years"}
_SHORT = re.compile(
    r"(?<![\w:.-])(?<!at )(?<!from )(?<!to )(?<!until )(\d+(?:\.\d+)?) ?([smhdwqy])\b(?!-\d| to \d| '?\d)"
)
_FIXED = "(?:week|day|hour|minute|second)"
_DATE = rf"(?:{WEEKDAY} )?(?:{_ISO}|(?:#?\d\d? {MONTH}|{MONTH} #?\d\d?)(?: \d{{4}})?|#\d\d?)(?![\d:]| {COUNTED}\b)"
_A_DAY = rf"(?:on )?(?:this|tomorrow|(?:this |next )?{WEEKDAY})"
_BARE = rf"(?<![\d:#/.])(?<!\d{{4}}-)(?<!\d{{4}}-\d\d-)(?<!{MONTH} )\b"


def _part_of_count(found: re.Match[str]) -> str:
    """Reads "the last 3 of the 12 steps" as steps 10 to 12."""
    count, total, unit = int(found[2]), int(found[4]), found[3] or found[5] or "row"
    if count > total or unit != (found[5] or unit):
        return found[0]
    last = count if found[1] == "#1" else total
    return f"#{last - count + 1} {unit} to #{last} {unit}"


_LENGTHS = rules(
    (
        rf"\b(#1|final|last) (\d+)(?: ({COUNTED}))? (?:out )?of (?:the )?(?:next )?(\d+)(?: ({COUNTED}))?(?: data)?$",
        _part_of_count,
    ),
    (
        rf"^(?:for )?that ({COUNTED}) and (?:the )?(?:next|(?:next )?(\d+) \1)$",
        lambda m: f"span {int(m[2] or 1) + 1} {m[1]}",
    ),
    (rf"^(?:for )?that {COUNTED} (?:and )?(?=forever$)", ""),
    (r"\b(\d+) and (?:a half|0\.5)\b", r"\1.5"),
    (r"\ba (?=\d)", ""),
    (rf"(?<=\d)-(?={COUNTED}\b)|-(?=ahead\b)", " "),
    (rf"\b(\d+) (?:every|full|whole|calendar) (?={COUNTED}\b)", r"\1 "),
    (r"(next|#1|final|last) (?:every (?=weekday)|(?=0\.5))", r"\1 "),
    (r"\b(?:an?|1) row\b", "1 row"),
    (r"\bnext (?:full|whole|calendar) ", "next "),
    (rf"(?<![\d#:.-])(?<!day |row )(?<!week )(?<!{MONTH} )\d+(?: ?- ?| to | and )(?=\d+ {COUNTED}\b(?! \d))", ""),
    (rf"(?<![#\d])\d+ {_FIXED} (?:and )?\d+ (?:day|hour|minute|second)\b", lambda m: _compound(m[0])),
    (r"(next|#1|final|last) (\d+)(?= ?data$|$| after )(?<!\d{4})", r"\1 \2 row"),
    (rf"^(?:for |within |over )?(?:until|through) ({LENGTH})(?: ahead| out)?$", r"\1"),
    (rf"(?<!for )(?<!next )(?<![\d.])(?:in )?({LENGTH}) (?:from (?:now|today)|hence|away)\b", r"hence \1"),
    (rf"\bin ({LENGTH})\b(?! from)", r"hence \1"),
    (rf"\b(from|until|through|in) ({LENGTH}) from\b", r"\1 \2 after"),
    (rf"^({LENGTH}) (?:in|into(?: the)? ?data)$", r"hence \1"),
    (rf"\bfor (?:the )?(?={LENGTH}\b(?! ahead| out))", "span "),
)
_UNTIL_IT_STARTS = rules(
    (r"\buntil (?=(?:the |next )?(?:spring|summer|autumn|winter)$|next (?:week|month|quarter|year)$)", "before "),
    (rf"\buntil (?=(?:the |{WEEKDAY} |tomorrow )?(?:morning|lunchtime)$)", "before "),
)
"""An event that lasts "until Friday" has the Friday, but one that lasts "until spring" does not have the spring."""
_DATES = rules(
    (
        rf"(?<![\d:#/.-])(?:\d\d?{_LINK})+(?=#?\d\d? (?:of )?{MONTH}\b)"
        rf"|(?<={MONTH} )#?\d\d?(?:{_LINK}#?\d\d?(?![\d:]| [ap]m))+",
        lambda found: re.sub(r"#?(\d+)", r"#\1", found[0]),
    ),
    (rf"\b({WEEKDAY}) (\d\d?)(?={_LINK}{WEEKDAY} #?\d\d? (?:of )?{MONTH})", r"\1 #\2"),
    (rf"(?<=\d)(?= {MONTH}\b)(?<!\d{{4}}) ({MONTH}) (?=#?\d\d? {MONTH}\b)", r" \1 and "),
    (rf"\b({MONTH} #?\d\d?) (?={MONTH} #?\d)|\b({_ISO}) (?={_ISO})", r"\1\2 and "),
    (r"(?<=tomorrow )(\d\d?)(?: ?- ?| to )(\d\d?)$", r"from \1 to \2"),
    (r"\bmidnight tonight\b|\btonight at midnight\b", "today 24:00"),
    (r"\b(until|through|to|before) midnight\b(?= \w)", r"\1 24:00"),
    (rf"{_BARE}([1-9]|1[01])(?= {_A_DAY} morning)", r"\1 am"),
    (rf"{_BARE}([1-9]|1[012])(?= {_A_DAY} (?:afternoon|evening))", r"\1 pm"),
    (rf"{_BARE}(?<!-)(\d\d?)(?= tonight| {_A_DAY} {DAY_PART})", r"\1:00"),
    (rf"(?<![\d:#/-])(?<!{MONTH} )\b(\d\d?(?: ?- ?| to )\d\d?)(?= tomorrow| next)", r"\1 on"),
)
_ORDER = rules(
    (r"\b(?:data )+(?=data\b)|\b(?:whole|full|all|both|inclusively|included|this(?= data))\b", ""),
    (r"(?<=:\d\d) (?:hour|row)\b|\b(?:(?:row|hour) )?(?:time ?)?stamped ", ""),
    (rf"\b(to|until|through|before) ({WEEKDAY}) after$", r"\1 next \2"),
    (rf"\b({WEEKDAY}) and \1 after$", r"\1 span 2 week every \1"),
    (rf"(?<= and )({WEEKDAY}) after$", r"\1"),
    (rf"^((?:next |this )?{WEEKDAY}|today|tomorrow|{_DATE}) and (?:day after|next 1 day)$", r"\1 span 2 day"),
    (rf"^((?:next|this) week|week(?:from)? {_DATE}) and (?:week after|next 1 week)$", r"\1 span 2 week"),
    (rf"\b({WEEKDAY}) (?=(?:every )?{WEEKDAY}\b)", r"\1 and "),
    (
        rf"\b({CLOCK}) to ({CLOCK}) tomorrow(?: morning)?$",
        lambda m: f"{m[1]} to {m[2]} today" if "00:00" < m[2] < m[1] else m[0],
    ),
    (rf"\b({WEEKDAY}|{MONTH}|{UNIT}|weekend) after this\b(?! \w)", r"1 \1 after this \1"),
    (r"\b1 weekend after\b", "1 week after"),
    (rf"(?<!every )\b({WEEKDAY}(?: (?:and|to) {WEEKDAY})*|weekend) every (?={DAY_PART})", r"every \1 "),
    (r"^(?=(?:from )?mon to fri (?:from )?\d\d:)(?:from )?mon to fri|(?<=:\d\d )mon to fri$", "every weekday"),
    (r"(?<=\w) (?:to|until) end(?: data)?$", " forever"),
)


def _compound(text: str) -> str:
    length = parse_duration(text)
    return f"{length.total_seconds() / 60:.12g} minute" if isinstance(length, pd.Timedelta) else text


def _unabbreviated(text: str, grid: Grid) -> str:
    """With "6h" as "6 hours". An "m" is a minute where steps are under a day, and otherwise a month."""
    return _SHORT.sub(lambda m: f"{m[1]} {_LETTERS.get(m[2], 'minutes' if grid.fine else 'months')}", text)


class Speller:
    """Rewrites the phrases about one future, and keeps notes on what that assumed."""

    def __init__(self, grid: Grid, *, asking: bool) -> None:
        self.grid, self.asking = grid, asking
        self.notes: list[str] = []
        self._weeks_of_year: bool | None = None

    def __call__(self, words: str) -> str:
        said = _unabbreviated(rewrite(words.lower(), IDIOMS), self.grid)
        text = spell(re.sub(r"\bstage (?=\d)", "step ", said))
        if re.search(rf"\bfew (?:every )?(?:{COUNTED}|{WEEKDAY}|weekend|night)", text):
            self.notes.append('"A few" is taken as 3.')
            text = re.sub(r"\bfew\b", "3", text)
        text = rewrite(self._counts(text), _LENGTHS)
        text = re.sub(rf"({LENGTH}) (?:ahead|out)$", self._ahead, re.sub(rf"^({LENGTH}) forever$", r"\1", text))
        text = self._positions(text if self.asking else rewrite(text, _UNTIL_IT_STARTS), said)
        if not self.grid.dated:
            return rewrite(trim(_in_steps(text)), _ORDER)
        included = bool(re.search(r"\b(?:through|inclusive(?:ly)?|included|(?:time)?stamped)\b", text))
        text = rewrite(trim(self._digits(rewrite(text, _DATES))), _ORDER)
        return self._stamps(_with_day_part(_each_week(text, words)), included)

    def _ahead(self, found: re.Match[str]) -> str:
        """A length ahead is how far a request looks, but the day on which an event falls."""
        alone = not found.start() or found.string[: found.start()].endswith(("for ", "next ", "the "))
        return found[1] if alone and (self.asking or found.start()) else f"hence {found[1]}"

    def _counts(self, text: str) -> str:
        """With lengths for bare numbers and for counted nights."""
        nights = r"\1 day every night" if self.grid.fine else r"\1 day"
        text = re.sub(r"(?<![#:\d])(\d+) (?:every )?night\b", nights, text)
        text = re.sub(r"(?<![#:\d])(\d+) every (morning|afternoon|evening)\b", r"\1 day every \2", text)
        if self.asking and not (self.grid.dated and re.fullmatch(r"(?:19|2[01])\d\d", text)):
            return re.sub(r"^(\d+)(?: ahead)?$", r"\1 row", text)
        if not self.grid.dated:
            text = re.sub(r"(?<=\d )[a-z]+s\b|\b[a-z]+(?= \d)", lambda m: "row" if is_unknown(m[0]) else m[0], text)
            return re.sub(rf"^((?:from|at|after|until|through|before) )?(?=\d{{1,3}}(?:{_LINK}\d+)*$)", r"\1row ", text)
        return text

    def _positions(self, text: str, said: str) -> str:
        """With "days 3-6" and "the third to sixth day" as `#3 day to #6 day`."""

        def numbered(found: re.Match[str]) -> str:
            unit, numbers = found["unit"], [int(number) for number in re.findall(r"\d+", found["list"])]
            if found.re is leading and self._on_calendar(unit, numbers, text):
                return re.sub(rf"(?:{unit} )?(\d+)", rf"{unit} \1", found["list"].replace("-", " to "))
            before = self._before(unit, numbers[0], said)
            listed = re.sub(rf" ?- ?|{unit} ", lambda m: " to " * ("-" in m[0]), found["list"])
            return re.sub(r"#?(\d+)", lambda m: f"#{max(int(m[1]) - before, 0)} {unit}", listed)

        own = r"(?<![\d#] )(?<!\d\d )(?<!next )(?<!this )(?<!last )(?<!every )(?<!end of )"
        leading = re.compile(
            rf"{own}\b(?P<unit>{COUNTED}) (?:number |no )?(?!\d{{4}}-\d\d)"
            rf"(?P<list>\d+(?:{_LINK}(?:(?P=unit) )?\d+)*+){_NOT_A_COUNT}"
            rf"(?! {MONTH})"
        )
        trailing = re.compile(rf"(?P<list>#\d+(?:{_LINK}#\d+)+) (?P<unit>{COUNTED})\b")
        return leading.sub(numbered, trailing.sub(numbered, text))

    def _on_calendar(self, unit: str, numbers: list[int], text: str) -> bool:
        """Whether "week 23" is that of the year, as it is when the forecast has no such week."""
        if not self.grid.dated or "data" in text:
            return False
        if unit == "week" and numbers[0] <= 53 and not re.search(MONTH, text):
            forecast = self.grid.steps(1, self.grid.horizon)
            beyond = shift(forecast.start, numbers[0] - 1, "week") >= forecast.end
            near = (numbers[0] - forecast.start.isocalendar().week) % 52 < numbers[0]
            if self._weeks_of_year is None:
                self._weeks_of_year = (beyond and near) or bool(re.search(r"\d{4}|\biso\b|calendar", text))
                self.notes += ["Weeks are taken as numbered within the year."] * self._weeks_of_year
            return self._weeks_of_year
        return (unit == "year" and numbers[0] > 999) or (unit == "quarter" and max(numbers) <= 4)

    def _before(self, unit: str, number: int, said: str) -> int:
        """What to take from a number that counts from the start of the history. Rows count from 0, as they do there."""
        observed = self.grid.future.observed
        if (unit != "row" and self.grid.dated) or re.search(r"stage|data", said) or not observed:
            return 0
        if re.search(r"\b(?:rows?|ind(?:ex|exes|ices)|idx|positions?|[tx] ?=)", said) and number >= observed:
            self.notes.append(f"Rows count from 0, so the forecast starts at row {observed}.")
            return observed - 1
        if number > max(observed, self.grid.horizon):
            self.notes.append(f"The count includes the {observed} observed points: {observed + 1} is the first step.")
            return observed
        return 0

    def _digits(self, text: str) -> str:
        """With dates and clock times in standard form. 03/04 is read in the order that the forecast covers."""
        forecast = self.grid.steps(1, self.grid.horizon)
        days = pd.DatetimeIndex(np.array([forecast.start, forecast.start + DAY], "datetime64[us]"))
        timeline = Timeline(days, days)
        timeline.last = forecast.end
        text, notes = standardise(text, timeline)
        self.notes += [note.replace("the data", "the forecast").replace("question", "words") for note in notes]
        return text

    def _stamps(self, text: str, included: bool) -> str:
        """With full timestamps standing for their steps, so that a range of them includes both ends."""
        grid = self.grid
        if not grid.fine:
            text = re.sub(rf"({_ISO}) (?:00:00|{grid.origin:%H:%M})(?::00)?(?!:)", r"\1", text)
        if grid.coarse and not re.search(r"\b(?:day|week)\b|:", text):
            days = grid.stamps // DAY_TICKS
            dates = {date: to_ticks(datetime.fromisoformat(date)) // DAY_TICKS for date in re.findall(_ISO, text)}
            if all(day in days or day < days[0] for day in dates.values()):
                steps = {date: f"#{days.searchsorted(day)} row" for date, day in dates.items() if day in days}
                return re.sub(_ISO, lambda found: steps.get(found[0], found[0]), text)
        ends = rf"\b(?:to|until|after) (?:{WEEKDAY} )?{_ISO} {CLOCK}"
        if included:
            ends += rf"|\b(?:to|until|through) (?:(?!to |from )[^ :]+ )*{CLOCK}"
        return re.sub(ends, _just_after, text) if grid.fine else text


def _just_after(found: re.Match[str]) -> str:
    if "." in found[0] or found[0].endswith(" 24:00"):
        return found[0] + "000001"[len(found[0].partition(".")[2]) :] * ("." in found[0])
    return found[0] + ":00" * (found[0].count(":") == 1) + ".000001"


def _in_steps(text: str) -> str:
    """With every unit of time as a step."""
    text = re.sub(r"\b(?:the )?day after tomorrow\b", "#2 row", text).replace("tomorrow", "#1 row")
    text = re.sub(r"\bfrom today\b", "from now", text)
    return re.sub(rf"\b(?!quarter ?data)(?:{UNIT}|(?<=\d )weekday)\b", "row", text)


def _each_week(text: str, words: str) -> str:
    """With "the weeks of 3 and 17 March" as `week #3 mar and week 17 mar`. "The week of 3 to 9 March" is one week."""
    link = " (?:and|to) " if "weeks" in words.lower() else " and "

    def named(found: re.Match[str]) -> str:
        parts = re.split(f"({link})", found["dates"])
        first = parts[0]
        for index in range(0, len(parts), 2):
            lenders = parts[index::-1] if re.search(rf"{MONTH} #?\d\d?$", first) else parts[index:]
            month = re.search(MONTH, " ".join(lenders))
            lent = f" {month[0]}" if month and month[0] not in parts[index] else ""
            parts[index] = f"{found['week']} {parts[index]}{lent}"
        return "".join(parts)

    weeks = r"(?<!\d )(?<!final )(?<!last )\b(?P<week>week(?:from| ending)?)"
    return re.sub(rf"{weeks} (?P<dates>{_DATE}(?:{link}{_DATE})+)", named, text)


def _with_day_part(text: str) -> str:
    """With "Friday evening from 6 to 9" as `fri 18:00 to 21:00`."""
    clocks = rf"(?P<clocks>(?:from |after )?{CLOCK}(?: to {CLOCK}(?! (?:{WEEKDAY}|tomorrow) {DAY_PART}))?)"
    part = rf"(?P<part>(?:this )?{DAY_PART}|tonight)"

    def joined(found: re.Match[str]) -> str:
        hours = [int(hour) for hour in re.findall(r"(?<![\d:])\d\d(?=:)", found["clocks"])]
        night, times = found["part"].endswith("night"), found["clocks"]
        if not found["part"].endswith("morning") and (7 if night else 1) <= hours[0] < 12:
            times = re.sub(r"(?<![\d:])\d\d(?=:)", lambda m: f"{int(m[0]) + 12 * (hours[0] <= int(m[0]) <= 12)}", times)
        day = found.groupdict().get("day") or ""
        if re.match("this|tonight", found["part"]):
            day = "tomorrow" if night and hours[0] < 7 else "today"
        elif day.endswith("every ") or found.string[: found.start()].endswith("every "):
            return f"{day}day {times}"
        return f"{times} {day}" if found.start("clocks") == found.start() else f"{day} {times}"

    text = re.sub(rf"\b{part} {clocks}", joined, text)
    return rewrite(
        re.sub(rf"{clocks} (?P<day>(?:(?:next |every )?{WEEKDAY}|tomorrow|every) )?{part}", joined, text), []
    )
