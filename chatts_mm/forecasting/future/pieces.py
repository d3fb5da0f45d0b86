"""Cuts a phrase into the things that it says of an event: its start, its end, its length, how it recurs."""

import re
from typing import Literal, NamedTuple

from chatts_mm.forecasting.future.names import Outlook
from chatts_mm.forecasting.future.ranges import bound, spans_of, stretch
from chatts_mm.forecasting.future.wording import COUNTED, LENGTH
from chatts_mm.measure.periods.daily import CLOCK, DAY_PART, DAYS
from chatts_mm.measure.periods.words import WEEKDAY

Kind = Literal[
    "at", "then", "from", "since", "after", "until", "before", "length", "forever",
    "clock", "days", "each", "every", "stride", "except",
]  # fmt: skip
"""`then` is a weekday that follows the start, as in "the Monday after", and `each` the unit of "every week"."""

_CLOCK = rf"(?:(?:from )?{CLOCK} to {CLOCK}|{CLOCK}|{DAY_PART})"
CLOCKS = rf"{_CLOCK}(?: (?:and )?(?:every )?{_CLOCK})*"
EVERY_DAY = "mon to sun"
_TO_THE_END = r"forever|rest(?: data| way| row)?"
_BOUNDS: dict[str, Kind] = {
    "from": "from",
    "since": "since",
    "after": "after",
    "until": "until",
    "to": "until",
    "through": "until",
    "before": "before",
}


class Piece(NamedTuple):
    """`resumes` marks a day that, as the later of two, would be the one on which things are back to normal."""

    kind: Kind
    text: str = ""
    resumes: bool = False


def _recurrence(text: str, outlook: Outlook) -> list[Piece] | None:
    if found := re.fullmatch(rf"(?:next |#1 )?(\d+) every ({WEEKDAY}|weekend)", text):
        return [Piece("length", f"{found[1]} week"), Piece("days", found[2])]
    if not re.search(r"\bevery\b|^weekday$|^workhours$", text):
        return None
    if re.fullmatch(rf"every {COUNTED}(?<!weekday)", text):
        return [Piece("days", EVERY_DAY), Piece("each", text.removeprefix("every "))]
    if re.fullmatch(DAYS, text):
        return [Piece("days", text)]
    if text == "workhours" or re.fullmatch(rf"every {CLOCKS}", text):
        return [Piece("days", "weekday" if "workhours" in text else EVERY_DAY), Piece("clock", text)]
    if found := re.fullmatch(rf"every (other|#?[1-9]\d*) ({COUNTED}|{WEEKDAY}|weekend)", text):
        count = found[1].replace("other", "2")
        if re.fullmatch(COUNTED, found[2]):
            return [Piece("stride", f"{count} {found[2]}")]
        return [Piece("days", found[2]), Piece("stride", f"{count.lstrip('#')} week")]
    plain = re.sub(r"^every (?:month|year) | every year$|\bevery ", "", text)
    plain = re.sub(r"^(#\d+(?: (?:and|to) #\d+)*) month$", r"\1", plain)
    items = [stretch(item, outlook) for item in plain.split(" and ")]
    if all(named and named.cycle in ("month", "quarter", "year") for named in items):
        return [Piece("every", plain)]
    return None


def _piece(text: str, outlook: Outlook) -> list[Piece] | None:
    """The text as one thing that is said, or None."""
    if re.fullmatch(_TO_THE_END, text):
        return [Piece("forever")]
    if found := re.fullmatch(
        rf"(?:span |until )?({LENGTH})(?: later)?(?: data)?|(day|week|month|quarter|year|hour)", text
    ):
        return [Piece("length", found[1] or f"1 {found[2]}")] if float((found[1] or "1").split()[0]) else None
    if recurring := _recurrence(text, outlook):
        return recurring
    if re.fullmatch(CLOCKS, text):
        return [Piece("clock", text)]
    if "every" in text:
        return None
    if text == "data" and not outlook.asking:
        return [Piece("forever")]
    word, _, rest = text.partition(" ")
    if rest == "after" and re.fullmatch(WEEKDAY, word):
        return [Piece("then", word)]
    if word == "rest" and bound(f"end {rest}", outlook):
        return [Piece("until", f"end {rest}")]
    if word in _BOUNDS and rest and bound(rest, outlook):
        return [Piece(_BOUNDS[word], rest)]
    if " and " in text and len(re.findall(CLOCKS, text)) == 1 and re.search(rf"^{CLOCKS}|{CLOCKS}$", text):
        return None  # In "Friday and Saturday night" the time holds for both days.
    return [Piece("at", text)] if spans_of(text, outlook) else None


class Cutter:
    """Finds the pieces of phrases, trying each stretch of words once."""

    def __init__(self, outlook: Outlook) -> None:
        self.outlook = outlook
        self._known: dict[str, list[Piece] | None] = {"": []}

    def __call__(self, text: str) -> list[Piece] | None:
        if text not in self._known:
            self._known[text] = self._excepted(text) or _piece(text, self.outlook) or self._split(text)
        return self._known[text]

    def _excepted(self, text: str) -> list[Piece] | None:
        found = re.fullmatch(r"(?:(.+?) )??(?:but )?except (.+)", text)
        if found and (kept := self(found[1] or "")) is not None and self(found[2]):
            return [*kept, Piece("except", found[2])]
        return None

    def _split(self, text: str) -> list[Piece] | None:
        """A range of clock times is taken out first, and then the longest start that is one piece."""
        ranges = list(re.finditer(rf"(?:from )?{CLOCK} to {CLOCK}(?: and (?:from )?{CLOCK} to {CLOCK})*", text))
        if len(ranges) == 1 and (rest := self(" ".join(text.replace(ranges[0][0], "").split()))):
            return [*rest, Piece("clock", ranges[0][0])]
        words = text.split()
        for cut in range(len(words) - 1, 0, -1):
            if (head := _piece(" ".join(words[:cut]), self.outlook)) and (tail := self(" ".join(words[cut:]))):
                return head + tail
        return None
