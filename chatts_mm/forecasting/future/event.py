"""Puts together what some phrases say of one event, to give the times at which it holds."""

import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from chatts_mm.errors import InputError
from chatts_mm.forecasting.future.account import ENDS, STARTS, Account, length_of
from chatts_mm.forecasting.future.grid import DAY_TICKS, FOREVER, Stretches, weekdays_of
from chatts_mm.forecasting.future.names import RECENT, Outlook, instant
from chatts_mm.forecasting.future.pieces import EVERY_DAY, Cutter, Piece
from chatts_mm.forecasting.future.ranges import between, bound, end_of, spans_of, stretch
from chatts_mm.forecasting.future.wording import LENGTH
from chatts_mm.measure.periods.daily import CLOCK, DAY_PART, DAYS, Window, read_days, read_window
from chatts_mm.measure.periods.spans import DAY, LENGTHS, MONTHS_IN, TICK, Named, Span, floor, once, to_ticks, whole


@dataclass(frozen=True)
class Event:
    """`counted` says that the end comes from a length, and not from the calendar."""

    times: Stretches
    start: datetime
    end: datetime
    counted: bool
    notes: tuple[str, ...]


def _sure(span: Span | None) -> Span:
    if span is None:
        raise InputError("The calendar has no such date. Check the day and the month.")
    return span


class _Timing(Account):
    """The times that the joined pieces stand for."""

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
        start, end, length = self.one("at", *STARTS), self.one(*ENDS), self.one("length")
        if start and start.kind == "at" and not (end or self.all("forever")):
            spans = spans_of(start.text, outlook) or []
            if not length or len(spans) > 1 or " to " in start.text:
                return [self._lasting(span, length) if length and span.instant else span for span in spans]
        if end:
            span = self._until(start, end)
            if length and not start:
                count, unit = length_of(length.text)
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
        return self.outlook.counted(start.start, *length_of(length.text)).noting(*start.notes)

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
        count, unit = length_of(text)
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


def _left_out(text: str, outlook: Outlook) -> list[Piece]:
    """The pieces of what follows "except". Weekdays and times of day are left out each time that they come."""
    if re.fullmatch(DAYS, text):
        return [Piece("days", text)]
    daily = re.fullmatch(rf"(?:from )?{CLOCK} to {CLOCK}|{DAY_PART}", text)
    return Cutter(outlook)(text + " every day" * bool(daily)) or []


def event_of(pieces: list[Piece], outlook: Outlook) -> Event:
    """Raises InputError if the pieces don't describe one event."""
    account = _Timing(pieces, outlook)
    spans = account.spans()
    if not outlook.grid.fine:
        spans = [whole(span.start, "day").noting(*span.notes) if span.instant else span for span in spans]
    times = account.recurring(spans)
    for piece in account.all("except"):
        times -= event_of(_left_out(piece.text, outlook), outlook).times
    counted = any(re.fullmatch(rf"(?:next )?{LENGTH}", piece.text) for piece in account.all("length", "at"))
    notes = (*(note for span in spans for note in span.notes), *account.notes)
    return Event(times, min(span.start for span in spans), max(span.stop for span in spans), counted, notes)
