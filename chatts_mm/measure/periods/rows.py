"""Periods given by position: "rows 20 to 80", "the last 10 points", "the first half"."""

import re

from chatts_mm.errors import InputError
from chatts_mm.measure.periods.words import NUMBER

_PARTS = {"half": 2, "#3": 3, "quarter": 4, "#4": 4, "#5": 5, "#10": 10}
_EDGE = r"(#1|last|final|past|previous)"
_WHOLE = re.compile(
    r"(?:all |whole |full )?data(?: (?:period|range|span|whole))?|(?:all|whole|full)(?: time)?(?: (?:period|range|row"
    r"|span|thing|window|duration))?|overall|altogether|everything|ever|always|so far|to date|total|general|any time"
    r"|(?:from )?start to (?:end|finish)|data as whole"
)
_VAGUE = {"start": 0.0, "early": 0.0, "middle": 0.5, "end": 1.0, "late": 1.0, "recently": 1.0, "lately": 1.0}


def fraction(text: str) -> tuple[float, float] | None:
    """Where a part such as "the second half" or "the last 10%" starts and ends, from 0 to 1."""
    if found := re.fullmatch(rf"{_EDGE} ({NUMBER}) %", text):
        share = min(float(found[2]) / 100, 1)
        return (0, share) if found[1] == "#1" else (1 - share, 1)
    if found := re.fullmatch(rf"(?:#(\d+)|(middle)|last|final|past|latter) ({'|'.join(_PARTS)})", text):
        parts = _PARTS[found[3]]
        place = (parts + 1) / 2 if found[2] else int(found[1] or parts)
        return ((place - 1) / parts, place / parts) if 1 <= place <= parts else None
    return None


def vague_part(text: str, length: int) -> tuple[range, str] | None:
    """The tenth of the rows that "the start", "the middle" or "the end" is taken to mean, and a note saying so."""
    word = re.sub(r"(?: part| portion| section)?(?: data)?$", "", text, count=1)
    if word not in _VAGUE:
        return None
    size = max(length // 10, 1)
    start = round(_VAGUE[word] * (length - size))
    which = {0.0: "first", 0.5: "middle", 1.0: "last"}[_VAGUE[word]]
    return range(start, start + size), f"This is taken as the {which} tenth of the data."


def _single(text: str, length: int, row: int | None) -> range | None:
    """One row, or a run of them counted from an end."""
    if found := re.fullmatch(r"(?:(?:row|time) )?(?:number )?(\d+)", text):
        return range(int(found[1]), int(found[1]) + 1)
    if found := re.fullmatch(r"#([1-9]\d*) (?:row|value)", text):
        return range(int(found[1]) - 1, int(found[1]))
    if found := re.fullmatch(rf"{_EDGE} (?:([1-9]\d*)(?: row| value)?|row|value)", text):
        count = int(found[2] or 1)
        stop = row if found[1] == "previous" and row is not None else length
        return range(count) if found[1] == "#1" else range(stop - count, stop)
    if share := fraction(text):
        return range(int(share[0] * length + 1e-9), int(share[1] * length + 1e-9))
    if re.fullmatch(r"then|there|that|it|(?:that|same|that same) (?:row|time|moment)", text):
        if row is None:
            raise InputError("No earlier answer gives a row to refer to. Name the row.")
        return range(row, row + 1)
    return {"start": range(1), "end": range(length - 1, length), "now": range(length - 1, length)}.get(text)


def _beside(text: str, length: int, row: int | None) -> range | None:
    """Rows before, after or around some others."""
    text = re.sub(r"^next ((?:\d+ )?row)$", r"\1 after", text)
    found = re.fullmatch(r"(?:span )?(?:(\d+ )?(row) )?(before|after|since|from|until|through|around)(?: (.+))?", text)
    if not found or (anchor := _single(found[4] or "that", length, row)) is None:
        return None
    size = int(found[1] or 1) if found[1] or (found[2] and not found[4]) else None
    if found[3] == "around":
        pad = size // 2 if size else max(length // 50, 2)
        return range(max(anchor.start - pad, 0), max(min(anchor.stop + pad, length), anchor.stop))
    if found[3] in ("before", "until", "through"):
        stop = anchor.start if found[3] == "before" else anchor.stop
        return range(stop - size if size else 0, stop)
    start = anchor.stop if found[3] == "after" else anchor.start
    return range(start, start + size if size else max(length, start + 1))


def read_rows(text: str, length: int, row: int | None) -> range | None:
    """The 0-based rows that the text names, which may overrun the data. `row` is the one last reported."""
    if _WHOLE.fullmatch(text):
        return range(length)
    text = text.removesuffix(" data")
    if found := re.fullmatch(r"(?:row )?(?:from |since )?(.+) to (.+)", text):
        first, last = _single(found[1], length, row), _single(found[2], length, row)
        if first and last and first.start >= last.stop and found[2] != "end":
            raise InputError(f"The range ends at row {last[-1]}, before it starts at row {first[0]}. Swap its ends.")
        return range(first.start, max(last.stop, first.stop)) if first and last else None
    rows = _single(text, length, row)
    return _beside(text, length, row) if rows is None else rows


def rows_label(rows: range) -> str:
    first = max(rows.start, 0)
    if rows.stop <= first:
        return f"rows before row {first}"
    return f"row {first}" if first == rows[-1] else f"rows {first} to {rows[-1]}"
