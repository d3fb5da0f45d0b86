"""Selects the points of a period, which may recur ("weekday mornings") or combine others ("2020 except March")."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from chatts_mm.measure.periods.calendar import choose
from chatts_mm.measure.periods.daily import (
    CLOCK,
    DAYS,
    OPEN_CLOCK,
    WINDOW,
    WORKING_DAYS,
    days_label,
    read_days,
    read_window,
)
from chatts_mm.measure.periods.rows import read_rows, rows_label, vague_part
from chatts_mm.measure.periods.spans import DAY, TICK, Span, Timeline, to_ticks
from chatts_mm.measure.periods.stretches import read_named, read_stretch
from chatts_mm.measure.periods.words import MONTH, WEEKDAY, WEEKDAYS
from chatts_mm.series import Mask

_WINDOW = re.compile(rf"(?:^| )(?:every )?({WINDOW})(?= |$)")
_DAYS = re.compile(rf"(?:^| )(?<!last )(?<!this )(?<!final )(?<!\d )({DAYS})(?= |$)|(?<=\d{{4}}) ({DAYS})$")
_NOT_A_POSITION = re.compile(r"(?<![#\d])\d(?![\d.]* %)|\b(?:then|that|there|it|now|same|before|after|since|around)\b")


@dataclass(frozen=True)
class Selection:
    """Some points, and the span they fill if they are one unbroken stretch of time."""

    mask: Mask
    label: str
    notes: tuple[str, ...] = ()
    span: Span | None = None
    instant: bool = False

    def within(self, other: "Selection") -> "Selection":
        link = " " if re.match("since|from|after|before|until|through", other.label) else " in "
        return Selection(self.mask & other.mask, self.label + link + other.label, self.notes + other.notes)


def _of_span(span: Span, timeline: Timeline) -> Selection:
    return Selection(timeline.mask(span), span.label, span.notes + timeline.caveats(span), span, span.instant)


def select_rows(text: str, length: int, row: int | None, timeline: Timeline | None = None) -> Selection | None:
    """The points that the text names by position."""
    vague = vague_part(text, length)
    rows = vague[0] if vague else read_rows(text, length, row)
    if rows is None:
        return None
    held = range(max(rows.start, 0), min(rows.stop, length))
    mask = np.zeros(length, dtype=bool)
    mask[held.start : max(held.stop, 0)] = True
    notes: tuple[str, ...] = (vague[1],) if vague else ()
    if 0 < len(held) < len(rows):
        notes += (f"The data covers only part of the period: {rows_label(held)}.",)
    span = timeline.of_rows(held) if timeline and held else None
    label = span.label if span and not re.search(r"\brow \d", text) else rows_label(rows)
    return Selection(mask, label, notes, span, len(rows) == 1)


def _positional(text: str, timeline: Timeline) -> Selection | None:
    """Rows of a series with times, where bare numbers are not rows and a quarter is the calendar's."""
    if _NOT_A_POSITION.search(text) and not re.search(r"(?<!that )(?<!same )\b(?:row|value)\b", text):
        return None
    if text.endswith("quarter") and timeline.last - timeline.first > 80 * DAY:
        return None
    row = timeline.row_from(timeline.moment.start) if timeline.moment else None
    return select_rows(text, len(timeline.ticks), row, timeline)


def _every(text: str, timeline: Timeline) -> Selection | None:
    """All occurrences of something that recurs, perhaps within a stretch that follows it."""
    words = re.sub(r"\bevery (?:year|month)\b|\bevery\b", "", text).split()
    for cut in range(len(words), 0, -1):
        named = read_named(" ".join(words[:cut]), timeline)
        outer = read_stretch(" ".join(words[cut:]), timeline) if named and cut < len(words) else None
        if named is None or named.cycle is None or (cut < len(words) and outer is None):
            continue
        spans = list(named.occurrences(timeline.first, timeline.last + TICK))
        edges = [to_ticks(edge) for span in spans for edge in (span.start, span.end)]
        mask = np.searchsorted(edges, timeline.ticks, side="right") % 2 == 1
        example = next(filter(timeline.holds, reversed(spans)), None) or choose(named, timeline)
        notes = tuple(note for note in example.notes if not re.search(r"\d{4}", note))
        every = Selection(mask, f"{example.label} and the same in every {named.cycle}", notes)
        if example.is_one("month"):
            every = replace(every, label=f"every {example.start:%B}")
        return every.within(_of_span(outer, timeline)) if outer else every
    return None


def _weekly(text: str, timeline: Timeline) -> Selection | None:
    """Times of day and days of the week, within whatever the other words name."""
    times = _WINDOW.search(text)
    rest = _WINDOW.sub("", text, count=1)
    found = _DAYS.search(rest)
    rest = re.sub(r"\b(?:every day|daily|any day)\b", "", _DAYS.sub("", rest, count=1)).strip()
    if not (times or found) or re.search(rf"{CLOCK}|^(?:to|and)\b", rest):
        return None
    window = read_window(times[1]) if times else None
    days = read_days(found[1] or found[2]) if found else WORKING_DAYS if times and times[1] == "workhours" else None
    mask = window.mask(timeline) if window else np.ones(len(timeline.ticks), dtype=bool)
    if days:  # A night belongs to the day on which it starts.
        mask &= np.isin(timeline.weekdays(max(window.start, timedelta(0)) if window else timedelta(0)), list(days))
    label = days_label(days) if days else "each day"
    selection = Selection(mask, f"{window.label} {'on ' * bool(days)}{label}", window.notes) if window else None
    selection = selection or Selection(mask, label)
    if window and timeline.step >= DAY and not (timeline.ticks % (DAY // TICK)).any():
        selection = Selection(np.zeros_like(mask), selection.label, ("The data has dates but no times of day.",))
    if not rest:
        return selection
    outer = select(rest, timeline)
    return outer and selection.within(outer)


def _recurs(text: str, timeline: Timeline) -> bool:
    """Whether a time of day or a run of weekdays, given alone, means all that the data has."""
    if re.fullmatch(DAYS, text):
        return text not in WEEKDAYS
    if not re.fullmatch(WINDOW, text):
        return bool(re.search(rf"(?:^|from ){WEEKDAY} to {WEEKDAY}\b(?! {CLOCK}$)", text))
    if text == "workhours" or timeline.step >= DAY:
        return True
    if re.fullmatch(OPEN_CLOCK, text):
        return timeline.last - timeline.first >= DAY
    if read_window(text).instant and timeline.previous and timeline.previous.instant:
        return False
    named = read_named(text, timeline)
    held = filter(timeline.holds, named.occurrences(timeline.last, timeline.first)) if named else iter(())
    return next(held, None) is not None and next(held, None) is not None


def _listed(item: str, items: list[str], timeline: Timeline) -> Selection | None:
    """One item of a list, with the month or year that it leaves to the others."""
    month, year = re.search(MONTH, " ".join(items)), re.search(r" \d{4}$", items[-1])
    if month and re.fullmatch(r"#?\d\d?(?: \d{4})?", item):
        item = f"{month[0]} {item}"
    dated = select(item + year[0], timeline) if year and not re.search(r"\d{4}", item) else None
    return dated or select(item, timeline)


def _union(text: str, timeline: Timeline) -> Selection | None:
    """A list such as "March and May 2020" or "March 3 and 5", whose items share a year or a month."""
    items = text.split(" and ")
    if len(items) < 2:
        return None
    parts = []
    for item in items:
        if not (part := _listed(item, items, timeline)):
            return None
        parts.append(part)
    notes = tuple(note for part in parts for note in part.notes)
    notes += tuple(f"The data has no points in {part.label}." for part in parts if not part.mask.any())
    return Selection(np.any([part.mask for part in parts], axis=0), " and ".join(p.label for p in parts), notes)


def _except(kept: str, dropped: str, timeline: Timeline) -> Selection | None:
    outer = select(kept or "data", timeline)
    undated = re.fullmatch(rf"{MONTH}(?: (?:and|to) {MONTH})*|{WEEKDAY}|[a-z]+|q\d", dropped)
    inner = (select(f"every {dropped}", timeline) if undated else None) or select(dropped, timeline)
    if not outer or not inner:
        return None
    label = f"{outer.label if kept else 'all'} except {inner.label}"
    return Selection(outer.mask & ~inner.mask, label, outer.notes + inner.notes)


def _all_of(text: str, timeline: Timeline) -> Selection | None:
    """Words with "every" in them. In a list it holds for each item."""
    counted = re.search(r"every (?:#|last|final)", text)
    weekly = None if counted else _weekly(text, timeline)
    return weekly or _union(re.sub(" and (?!every)", " and every ", text), timeline) or _every(text, timeline)


def select(text: str, timeline: Timeline) -> Selection | None:
    """The points of a series with times that the text names, or None if it is not a period."""
    if found := re.fullmatch(r"(?:(.+?) )?except (.+)", text):
        return _except(found[1] or "", found[2], timeline)
    if rows := _positional(text, timeline):
        return rows
    if re.search(r"\b(?:every|daily)\b", text):
        return _all_of(text, timeline)
    if not _recurs(text, timeline) and (span := read_stretch(text, timeline)):
        return _of_span(span, timeline)
    return _weekly(text, timeline) or _union(text, timeline)
