"""Joins the pieces of some phrases into one account of an event, in which each piece has one role."""

import re
from datetime import datetime
from itertools import permutations

from chatts_mm.errors import InputError
from chatts_mm.forecasting.future.names import Outlook
from chatts_mm.forecasting.future.pieces import EVERY_DAY, Kind, Piece
from chatts_mm.forecasting.future.ranges import single, spans_of, stretch
from chatts_mm.forecasting.future.wording import LENGTH
from chatts_mm.measure.periods.daily import CLOCK, DAYS, read_window
from chatts_mm.measure.periods.spans import DAY, LENGTHS, shift, to_ticks
from chatts_mm.measure.periods.words import WEEKDAY, WEEKDAYS

STARTS: tuple[Kind, ...] = ("from", "since", "after")
ENDS: tuple[Kind, ...] = ("until", "before")
_THE_END = re.compile(r"(?:end|final row)(?: data)?|data")


def length_of(text: str) -> tuple[float, str]:
    count, unit = text.split()
    return float(count.lstrip("#")), unit


class Account:
    """The pieces of one event, which are joined until there is at most one start, one end and one length."""

    def __init__(self, pieces: list[Piece], outlook: Outlook) -> None:
        self.pieces, self.outlook = list(dict.fromkeys(pieces)), outlook
        self.notes: list[str] = []
        self._join_clocks()
        self._join_names()
        self._drop_echoes()
        self._assign_roles()
        self._find_end()
        self._repeat()

    def all(self, *kinds: Kind) -> list[Piece]:
        return [piece for piece in self.pieces if piece.kind in kinds]

    def one(self, *kinds: Kind) -> Piece | None:
        found = self.all(*kinds)
        if len(found) > 1:
            raise InputError("It gives more than one start, end or length. Give one event at a time.")
        return found[0] if found else None

    def swap(self, old: list[Piece], *new: Piece) -> None:
        place = next((index for index, piece in enumerate(self.pieces) if piece in old), 0)
        self.pieces = [*self.pieces[:place], *new, *(piece for piece in self.pieces[place:] if piece not in old)]

    def _short_length(self) -> Piece | None:
        return next((p for p in self.all("length") if LENGTHS.get(length_of(p.text)[1], DAY) < DAY), None)

    def _join_clocks(self) -> None:
        """Makes a part of each day out of times that stand apart, as in "every day from 2pm", "until 4pm"."""
        start, end = (
            next((piece for piece in self.all(*kinds) if re.fullmatch(CLOCK, piece.text)), None)
            for kinds in ((*STARTS, "clock"), ENDS)
        )
        moments = [piece for piece in self.all("clock") if re.fullmatch(CLOCK, piece.text) and piece != start]
        end = end or (moments[0] if start and moments else None)
        many = any(re.search(rf" (?:to|and) |week|month|{LENGTH}", piece.text) for piece in self.all("at"))
        if start and end:
            self.swap([start, end], Piece("clock", f"{start.text} to {end.text}"))
        elif not (many or self.all("days", "every", "stride")):
            return
        elif start and (length := self._short_length()):
            stop = shift(datetime.min + read_window(start.text).start, *length_of(length.text))
            self.swap([start, length], Piece("clock", f"{start.text} to {stop:%H:%M:%S}"))
        elif start and start.kind != "clock":
            self.swap([start], Piece("clock", f"{start.text} to 24:00"))
        elif end:
            self.swap([end], Piece("clock", f"00:00 to {end.text}"))

    def _join_names(self) -> None:
        """Joins pieces that name one span together, such as "Friday" and "next week", or "from 2pm" and "tomorrow"."""
        recurs = bool(self.all("days", "every", "stride"))
        runs_on = bool(self.all(*STARTS, *ENDS, "forever") or (self.all("length") and not self._short_length()))
        for first, second in permutations(self.all("at", "clock", *STARTS), 2):
            if second.kind in STARTS or (first.kind == "clock" and second.kind != "at"):
                continue
            if re.fullmatch(rf"#1 {LENGTH}", first.text) and re.search(r"\b\d\d?\b", second.text):
                continue
            clock = next((piece for piece in (first, second) if piece.kind == "clock"), None)
            if clock and (recurs or (runs_on and " to " in clock.text)):
                continue
            if single(text := f"{first.text} {second.text}", self.outlook):
                self.swap([first, second], Piece("at" if first.kind == "clock" else first.kind, text))
                if (
                    first.kind == "after"
                    and re.fullmatch(CLOCK, first.text)
                    and not self.all(*ENDS, "length", "forever")
                ):
                    self.pieces.append(Piece("until", "end day"))
                return self._join_names()
        return None

    def _drop_echoes(self) -> None:
        """Drops what another piece says more exactly: "Tuesday" beside its dates, "this week" beside "until Friday"."""
        for piece, other in permutations(self.all("at"), 2):
            if other in self.pieces and self._echoes(piece.text, other.text):
                self.swap([piece])
        rests = [piece for piece in self.all("until") if piece.text.startswith("end ")]
        if len(rests) < len(self.all(*ENDS)):
            self.swap(rests)

    def _echoes(self, text: str, other: str) -> bool:
        if re.search(LENGTH, f"{text} | {other}"):
            return False
        own, days = ([(s.start, s.end) for s in spans_of(words, self.outlook) or []] for words in (text, other))
        if text in WEEKDAYS and " and " in other:
            return all(WEEKDAYS[start.weekday()] == text and end - start <= DAY for start, end in days)
        return own == days

    def _assign_roles(self) -> None:
        """Decides what the spans that came without "from" or "until" are for."""
        for piece in self.all("at"):
            others = [other for other in self.all("at", "length") if other != piece]
            wide = any(re.search(r"week\b|month|year|quarter", other.text) for other in others)
            several = re.fullmatch(DAYS, piece.text) and not re.fullmatch(WEEKDAY, piece.text)
            if several and (wide or self.all("days") or (" " in piece.text and (others or self.all(*STARTS, *ENDS)))):
                self.swap([piece, Piece("days", EVERY_DAY)], Piece("days", piece.text))
        for piece in [*self.all("at"), *self.all("after")]:
            found = re.fullmatch(rf"(?:next |#1 )?({LENGTH})", piece.text)
            if found and len(self.all("at", *STARTS)) > 1:
                self.swap([piece], Piece("length", found[1]))
        if len(self.all(*STARTS)) + len(self.all("at")) > 1:
            self.swap([Piece("from", "now")])
        clock = self.all("clock")
        timed = any(re.search(CLOCK, piece.text) for piece in self.all("at", *STARTS))
        if len(clock) == 1 and not self.all("at", "days", "every", "stride", *STARTS):
            bounded = self.all("length", "forever", *ENDS) and not self._short_length()
            if not bounded or re.fullmatch(CLOCK, clock[0].text):
                self.swap(clock, Piece("at", clock[0].text.removeprefix("from ")))
        elif len(clock) == 1 and timed and re.fullmatch(CLOCK, clock[0].text) and not self.all("days"):
            self.swap(clock, Piece("at", clock[0].text))

    def _find_end(self) -> None:
        """Takes the later of two times for the end, and the end of the forecast for no end."""
        plain = self.all("at")
        if last := self.one("then"):
            if not self.all("at", *STARTS):
                raise InputError("It does not say what the day comes after. Give that too, or the date.")
            self._end_with(last, f"next {last.text}")
        elif len(plain) + len(self.all(*STARTS)) == 2 and plain and not self.all(*ENDS):
            last = max(plain, key=self._fixed_start) if all(map(self._fixed_start, plain)) else plain[-1]
            self._end_with(last, last.text)
        if self.all("at", *STARTS) and (end := self.one(*ENDS)) and _THE_END.fullmatch(end.text):
            self.swap([end], Piece("forever"))

    def _end_with(self, last: Piece, text: str) -> None:
        self.swap([last], Piece("before" if last.resumes else "until", text))
        meaning = "when the event is over" if last.resumes else "the event's last"
        self.notes.append(f"The later of the two times is taken as {meaning}.")

    def _repeat(self) -> None:
        """Makes the event last if it recurs "every week" and is given no more than one week, and so for any unit."""
        units = [piece.text for piece in self.all("each")]
        if not units or self.all(*ENDS, "length") or not (start := self.one("at")):
            return
        if start.text in WEEKDAYS and units == ["week"]:
            self.swap([start], Piece("days", start.text))
        elif " to " not in start.text and (named := single(start.text, self.outlook)):
            span = self.outlook.upcoming(named)
            if span and span.end <= self.outlook.counted(span.start, 1, units[0]).end:
                self.pieces.append(Piece("forever"))

    def _fixed_start(self, piece: Piece) -> int:
        """The start, in ticks, of a span that comes only once, or else 0."""
        named = stretch(piece.text, self.outlook)
        span = self.outlook.upcoming(named) if named and not named.cycle else None
        return to_ticks(span.start) if span else 0
