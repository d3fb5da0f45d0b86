"""Puts together what some phrases say of one event, to give the times at which it holds."""

import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import permutations

import numpy as np

from chatts_mm.errors import InputError
from chatts_mm.forecasting.future.grid import DAY_TICKS, FOREVER, Stretches, weekdays_of
from chatts_mm.forecasting.future.names import RECENT, Outlook, instant
from chatts_mm.forecasting.future.pieces import EVERY_DAY, Cutter, Kind, Piece
from chatts_mm.forecasting.future.ranges import between, bound, end_of, single, spans_of, stretch
from chatts_mm.forecasting.future.wording import LENGTH
from chatts_mm.measure.periods.calendar import Named, once
from chatts_mm.measure.periods.daily import CLOCK, DAY_PART, DAYS, Window, read_days, read_window
from chatts_mm.measure.periods.spans import DAY, LENGTHS, MONTHS_IN, TICK, Span, floor, shift, to_ticks, whole
from chatts_mm.measure.periods.words import WEEKDAY

_STARTS: tuple[Kind, ...] = ("from", "since", "after")
_ENDS: tuple[Kind, ...] = ("until", "before")
_THE_END = re.compile(r"(?:end|final row)(?: data)?|data")


@dataclass(frozen=True)
class Event:
    """`counted` says that the end comes from a length, and not from the calendar."""

    times: Stretches
    start: datetime
    end: datetime
    counted: bool
    notes: tuple[str, ...]


def _length(text: str) -> tuple[float, str]:
    count, unit = text.split()
    return float(count.lstrip("#")), unit


def _sure(span: Span | None) -> Span:
    if span is None:
        raise InputError("The calendar has no such date. Check the day and the month.")
    return span


class _Account:
    """The pieces of one event, which are joined until there is at most one start, one end and one length."""

    def __init__(self, pieces: list[Piece], outlook: Outlook) -> None:
        self.pieces, self.outlook = list(dict.fromkeys(pieces)), outlook
        self.notes: list[str] = []
        self._join_clocks()
        self._join_names()
        self._assign_roles()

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
        return next((p for p in self.all("length") if LENGTHS.get(_length(p.text)[1], DAY) < DAY), None)

    def _join_clocks(self) -> None:
        """Makes a part of each day out of times that stand apart, as in "every day from 2pm", "until 4pm"."""
        start, end = (
            next((piece for piece in self.all(*kinds) if re.fullmatch(CLOCK, piece.text)), None)
            for kinds in ((*_STARTS, "clock"), _ENDS)
        )
        moments = [piece for piece in self.all("clock") if re.fullmatch(CLOCK, piece.text) and piece != start]
        end = end or (moments[0] if start and moments else None)
        many = any(re.search(rf" (?:to|and) |week|month|{LENGTH}", piece.text) for piece in self.all("at"))
        if start and end:
            self.swap([start, end], Piece("clock", f"{start.text} to {end.text}"))
        elif not (many or self.all("days", "every", "stride")):
            return
        elif start and (length := self._short_length()):
            stop = shift(datetime.min + read_window(start.text).start, *_length(length.text))
            self.swap([start, length], Piece("clock", f"{start.text} to {stop:%H:%M:%S}"))
        elif start and start.kind != "clock":
            self.swap([start], Piece("clock", f"{start.text} to 24:00"))
        elif end:
            self.swap([end], Piece("clock", f"00:00 to {end.text}"))

    def _join_names(self) -> None:
        """Joins pieces that name one span together, such as "Friday" and "next week", or "from 2pm" and "tomorrow"."""
        recurs = bool(self.all("days", "every", "stride"))
        runs_on = bool(self.all(*_STARTS, *_ENDS, "forever") or (self.all("length") and not self._short_length()))
        for first, second in permutations(self.all("at", "clock", *_STARTS), 2):
            if second.kind in _STARTS or (first.kind == "clock" and second.kind != "at"):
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
                    and not self.all(*_ENDS, "length", "forever")
                ):
                    self.pieces.append(Piece("until", "end day"))
                return self._join_names()
        return None

    def _assign_roles(self) -> None:
        """Decides what the spans that came without "from" or "until" are for."""
        for piece in self.all("at"):
            others = [other for other in self.all("at", "length") if other != piece]
            wide = any(re.search(r"week\b|month|year|quarter", other.text) for other in others)
            several = re.fullmatch(DAYS, piece.text) and not re.fullmatch(WEEKDAY, piece.text)
            if several and (wide or self.all("days") or (" " in piece.text and (others or self.all(*_STARTS, *_ENDS)))):
                self.swap([piece, Piece("days", EVERY_DAY)], Piece("days", piece.text))
        for piece in self.all("at", "after"):
            found = re.fullmatch(rf"(?:next |#1 )?({LENGTH})", piece.text)
            if found and len(self.all("at", *_STARTS)) > 1:
                self.swap([piece], Piece("length", found[1]))
        if len(self.all(*_STARTS)) + len(self.all("at")) > 1:
            self.swap([Piece("from", "now")])
        clock = self.all("clock")
        if len(clock) == 1 and not self.all("at", "days", "every", "stride", *_STARTS):
            bounded = self.all("length", "forever", *_ENDS) and not self._short_length()
            if not bounded or re.fullmatch(CLOCK, clock[0].text):
                self.swap(clock, Piece("at", clock[0].text.removeprefix("from ")))
        plain = self.all("at")
        if len(plain) + len(self.all(*_STARTS)) == 2 and plain and not self.all(*_ENDS):
            last = max(plain, key=self._fixed_start) if all(map(self._fixed_start, plain)) else plain[-1]
            self.swap([last], Piece("before" if last.resumes else "until", last.text))
            meaning = "when the event is over" if last.resumes else "the event's last"
            self.notes.append(f"The later of the two times is taken as {meaning}.")

        if self.all("at", *_STARTS) and (end := self.one(*_ENDS)) and _THE_END.fullmatch(end.text):
            self.swap([end], Piece("forever"))

    def _fixed_start(self, piece: Piece) -> int:
        """The start, in ticks, of a span that comes only once, or else 0."""
        named = stretch(piece.text, self.outlook)
        span = self.outlook.upcoming(named) if named and not named.cycle else None
        return to_ticks(span.start) if span else 0

    def _first(self, start: Piece | None) -> Named:
        """The spans with which the event may begin."""
        outlook = self.outlook
        if start is None:
            return once(instant(outlook.now))
        named = bound(start.text, outlook) or stretch(start.text, outlook)
        if named is None:
            raise InputError("A list of times has no one start. Give one event at a time.")
        past = outlook.latest(named) if named.cycle else None
        recent = past and outlook.quoted and named.cycle == "year" and outlook.seen - past.start < RECENT
        if past and (start.kind == "since" or recent):
            named = once(past)
        if start.kind == "after":
            return named.map(lambda span: replace(instant(end_of(span).end), notes=span.notes))
        return named

    def spans(self) -> list[Span]:
        """From when to when the event holds, before any recurrence is applied."""
        outlook = self.outlook
        start, end, length = self.one("at", *_STARTS), self.one(*_ENDS), self.one("length")
        if start and start.kind == "at" and not (end or self.all("forever")):
            spans = spans_of(start.text, outlook) or []
            if not length or len(spans) > 1 or " to " in start.text:
                return [self._lasting(span, length) if length and span.instant else span for span in spans]
        if end:
            span = self._until(start, end)
            if length and not start:
                count, unit = _length(length.text)
                return [outlook.counted(span.end, -count, unit).noting(*span.notes)]
            return [span]
        span = _sure(outlook.upcoming(self._first(start)))
        return [self._lasting(span, length) if length else Span(span.start, FOREVER, notes=span.notes)]

    def _until(self, start: Piece | None, end: Piece) -> Span:
        outlook, excluded = self.outlook, end.kind == "before"
        if start is None and (last := bound(end.text, outlook)) and not last.cycle:
            edge = end_of(_sure(outlook.upcoming(last)), excluded=excluded)
            return replace(edge, start=min(outlook.now, edge.end))
        ranged = between(self._first(start), end.text, outlook, excluded=excluded, left=start.text if start else "")
        if ranged is None:
            raise InputError("It gives more than one start, end or length. Give one event at a time.")
        return _sure(outlook.likeliest(ranged, ranged=True))

    def _lasting(self, start: Span, length: Piece) -> Span:
        return self.outlook.counted(start.start, *_length(length.text)).noting(*start.notes)

    def recurring(self, spans: list[Span]) -> Stretches:
        """The parts of the spans that the days, times of day and other recurrences leave."""
        times = Stretches.of(spans)
        last = min(max(span.end for span in spans), self.outlook.grid.end)
        first = min(max(min(span.start for span in spans), self.outlook.grid.steps(0, 0).start - DAY), last)
        if every := self.one("every"):
            items = filter(None, (stretch(item, self.outlook) for item in every.text.split(" and ")))
            times &= Stretches.of(span for named in items for span in named.occurrences(first, last + TICK))
        if stride := self.one("stride"):
            times &= self._strides(stride.text, spans[0].start, last)
        days = [piece.text for piece in self.all("days") if piece.text != EVERY_DAY]
        counts_weekdays = any(re.search(r"\d weekday$", piece.text) for piece in self.all("length", "at"))
        days += ["weekday"] * (counts_weekdays and not days)
        clocks = re.findall(rf"{CLOCK}(?: to {CLOCK})?|{DAY_PART}", " and ".join(p.text for p in self.all("clock")))
        if not (days or clocks):
            return times
        midnights = np.arange(to_ticks(floor(first, "day")), to_ticks(last), DAY_TICKS)
        midnights = midnights[times.elapsed(midnights + DAY_TICKS) > times.elapsed(midnights)]
        midnights = midnights[np.isin(weekdays_of(midnights), list(read_days(" ".join(days) or EVERY_DAY)))]
        parts = Stretches(midnights[:0], midnights[:0])
        for window in [self._window(clock) for clock in clocks] or [Window(timedelta(0), DAY)]:
            parts |= Stretches(midnights + window.start // TICK, midnights + window.end // TICK)
        # A night belongs to the day on which it starts, so it may run on past a bound at midnight.
        return parts & Stretches(times.starts, times.ends + DAY_TICKS * (times.ends % DAY_TICKS == 0))

    def _window(self, text: str) -> Window:
        window = read_window(text)
        self.notes += window.notes
        if not window.instant:
            return window
        return Window(window.start, window.start + TICK) if self.outlook.grid.fine else Window(timedelta(0), DAY)

    def _strides(self, text: str, start: datetime, last: datetime) -> Stretches:
        """One unit in every few: the first of them, or for "every third day" the third."""
        count, unit = _length(text)
        grid, skipped = self.outlook.grid, int(count) - 1 if text[0] == "#" else 0
        if unit in LENGTHS:
            size = LENGTHS[unit] // TICK
            if size * count >= grid.step // TICK:
                starts = np.arange(to_ticks(start) + skipped * size, to_ticks(last), int(count) * size)
                return Stretches(starts, starts + size)
        if unit in (*LENGTHS, "row", "weekday"):
            steps = slice(max(grid.step_at(start), 0) + skipped, None, 1 if unit in LENGTHS else int(count))
            return Stretches(grid.starts[steps], grid.ends[steps])
        months = (last.year - start.year + 1) * 12
        return Stretches.of(
            whole(start, unit, place) for place in range(skipped, months // MONTHS_IN[unit], int(count))
        )


def event_of(pieces: list[Piece], outlook: Outlook) -> Event:
    """Raises InputError if the pieces don't describe one event."""
    account = _Account(pieces, outlook)
    spans = account.spans()
    if not outlook.grid.fine:
        spans = [whole(span.start, "day").noting(*span.notes) if span.instant else span for span in spans]
    times = account.recurring(spans)
    for piece in account.all("except"):
        recurs = re.fullmatch(rf"{DAYS}|(?:from )?{CLOCK} to {CLOCK}|{DAY_PART}", piece.text)
        left_out = Cutter(outlook)(piece.text + " every day" * bool(recurs)) or []
        times -= event_of(left_out, outlook).times
    counted = any(re.fullmatch(rf"(?:next )?{LENGTH}", piece.text) for piece in account.all("length", "at"))
    notes = (*(note for span in spans for note in span.notes), *account.notes)
    return Event(times, min(span.start for span in spans), max(span.stop for span in spans), counted, notes)
