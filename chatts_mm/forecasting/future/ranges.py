"""Ranges and lists of named spans, whose items lend each other the week, month or year that they leave out."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import partial

from chatts_mm.errors import InputError
from chatts_mm.forecasting.future.names import RECENT, Outlook, instant
from chatts_mm.forecasting.future.wording import LENGTH
from chatts_mm.measure.periods.daily import CLOCK, DAY_PART
from chatts_mm.measure.periods.spans import DAY, TICK, Named, Span, once, shift, whole
from chatts_mm.measure.periods.words import MONTH, WEEKDAY

_OPEN_CLOCK = re.compile(rf"(?<!:\d\d )\b(?:after|before|until|to) {CLOCK}|\bfrom {CLOCK}(?![\d:.]| to {CLOCK})")
_LENDS = {
    "year": r"\d{4}|year",
    "month": rf"{MONTH}|month",
    "week": rf"{WEEKDAY}.*week|week.*{WEEKDAY}",
    "day": f"{CLOCK}|{DAY_PART}",
}
"""What the last item must hold for an earlier one with this cycle to be placed by it."""


def single(text: str, outlook: Outlook) -> Named | None:
    """One span with two ends."""
    return None if _OPEN_CLOCK.search(text) else outlook.named(text)


def bound(text: str, outlook: Outlook) -> Named | None:
    """A start or an end. There "the end of May" is where May ends, not its last days, and "mid-May" is the 15th."""
    if " to " in text:
        return None
    if text in ("start", "end"):
        text += " data"
    found = re.fullmatch(r"(start|middle|end) (.+)", text)
    if not found or not (named := single(found[2], outlook)):
        return single(text, outlook)
    if found[1] == "middle":
        return named.map(_middle)
    return named.map(lambda span: instant(span.start) if found[1] == "start" else Span(span.end, span.end))


def _middle(span: Span) -> Span:
    centre = span.start + (14 * DAY if span.is_one("month") else (span.end - span.start) / 2 - TICK)
    middle = whole(centre, "day") if span.end - span.start > DAY else instant(centre + TICK)
    return middle.noting(f"The middle of {span.label} is taken as {middle.label}.")


def end_of(span: Span, *, excluded: bool = False) -> Span:
    """No time at all, at the place where something that lasts until the span stops."""
    edge = span.start if excluded or span.instant else span.end
    return Span(edge, edge, notes=span.notes)


def _next_end(last: Named, first: Span, *, later: bool, excluded: bool) -> Span | None:
    """The first occurrence that ends a range after it has started, and if `later` not on its first day."""
    spans = last.occurrences(first.start, shift(first.start, 9, last.cycle or "day"))
    earliest = whole(first.start, "day").end if later else datetime.min
    ends = (end_of(span, excluded=excluded) for span in spans if span.start >= earliest)
    return next((end for end in ends if end.end > first.start or not last.cycle), None)


def _borrows(first: Named, last: Named, right: str) -> bool:
    """Whether the first item is placed by the last, as in "3 to 7 June" but not in "Friday to 7 June"."""
    return first.cycle not in (None, last.cycle) and bool(re.search(_LENDS.get(first.cycle or "", "^$"), right))


def _joined(first: Span, end: Span) -> Span:
    if end.end < first.start:
        raise InputError(f"The range ends before it starts ({first.label}). Swap its ends.")
    return Span(first.start, end.end, notes=first.notes + end.notes)


def between(first: Named, right: str, outlook: Outlook, *, excluded: bool = False, left: str = "") -> Named | None:
    """From the start of one span to the end of another, or to its start if it is `excluded`."""
    again = left and re.fullmatch(rf"next ((?:{WEEKDAY}|{MONTH}|weekend)\b(?! week).*)", right)
    if not (last := bound(again[1] if again else right, outlook)):
        return None
    if _borrows(first, last, right):
        return last.map(
            lambda span: (start := first.next_to(span, -1)) and _joined(start, end_of(span, excluded=excluded))
        )
    if not re.search(LENGTH, right) and last.cycle is None and first.cycle and (start := outlook.upcoming(first)):
        end = outlook.upcoming(last)
        if end and end.stop <= start.start and (earlier := first.next_to(end, -1)):
            first = once(earlier)
    later = bool(again) or (left == right and last.cycle == "week")
    return first.map(lambda span: (end := _next_end(last, span, later=later, excluded=excluded)) and _joined(span, end))


def stretch(text: str, outlook: Outlook) -> Named | None:
    """One span or a range."""
    if named := single(text, outlook):
        return named
    text = text.removeprefix("from ")
    left, link, right = text.partition(" to ")
    if not link or re.fullmatch(LENGTH, left):
        return None
    if found := re.fullmatch(r"(#\d+) (\d{4})", right):
        left, right = f"{left} {found[2]}", found[1]
    if found := re.fullmatch(rf"#\d+ (\w+) ({MONTH}.*|(?:next|this) \w+)", right):
        left += f" {found[2]}" * bool(re.fullmatch(rf"#\d+ {found[1]}", left))
    first = bound(left, outlook)
    return first and between(first, right, outlook, left=left)


def _chained(items: list[Named], anchor: int, choose: Callable[[Named], Span | None]) -> list[Span | None]:
    """Each item next to its neighbour, outwards from one. Dates far apart are each the next of their kind."""
    spans = {anchor: choose(items[anchor])}
    for index in [*range(anchor - 1, -1, -1), *range(anchor + 1, len(items))]:
        way = 1 if index > anchor else -1
        beside, item = spans[index - way], items[index]
        near = item.next_to(beside, way) if beside and item.cycle else None
        apart = near and beside and item.cycle == items[anchor].cycle == "year" and near.start - beside.end > RECENT
        spans[index] = near if near and not apart else choose(item)
    return [spans[index] for index in range(len(items))]


def spans_of(text: str, outlook: Outlook) -> list[Span] | None:
    """The next occurrence of a span, a range or each of a list of them, or None if the text is none of these."""
    texts = text.split(" and ")
    if found := re.fullmatch(rf"#\d+ (\w+) ({MONTH}.*|(?:next|this) \w+)", texts[-1]):
        texts = [f"{item} {found[2]}" if re.fullmatch(rf"#\d+ {found[1]}", item) else item for item in texts]
    items = [named for item in texts if (named := stretch(item, outlook))]
    if len(items) < len(texts):
        return None
    anchor = len(items) - 1 if _borrows(items[0], items[-1], texts[-1]) else 0
    if texts[anchor] == "weekend":
        spans = _chained(items, anchor, partial(outlook.upcoming, begun=True))
    else:
        spans = _chained(items, anchor, partial(outlook.likeliest, ranged=" to " in text))
    if None in spans:
        raise InputError("The calendar has no such date. Check the day and the month.")
    return [span for span in spans if span]
