"""Delimited text to a grid of cells."""

import csv
import io
import re
from collections import Counter
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from chatts_mm.errors import InputError
from chatts_mm.reading.headers import TIME, words
from chatts_mm.reading.layout import Kind, has_values, kind
from chatts_mm.reading.limits import check_points
from chatts_mm.reading.naming import check_width
from chatts_mm.reading.numbers import is_plain
from chatts_mm.reading.table import Cells, Reading, text_cells, tidy
from chatts_mm.wording import counted, quoted

SEPARATORS = "\t;|,"
# Runs of spaces that separate columns: any but those inside a timestamp, wide ones only, and any.
_GAPS = (
    r"(?<![-/.]\d\d)(?<![-/.]\d{4})[ \t]+(?![AP]M\b)|[ \t]+(?![ \t]|\d\d?:\d\d|[AP]M\b)",
    r"[ \t]{2,}|\t",
    r"[ \t]+",
)
_SAMPLE_CHARACTERS = 200_000


def text_grid(text: str, reading: Reading) -> list[Cells]:
    """The columns of the text, as wide as its rows of data. Blank lines are rows too, and one ends it."""
    text = _unwrapped(text)
    if declared := re.match(r'(?i)"?sep=(.)"?[^\w\r\n]*(?=[\r\n])', text):
        text, separator = text[declared.end() :], declared[1]
    else:
        separator = _find_separator(_sample(text))
    reading.separator = separator
    if separator in _GAPS:
        text, separator = _with_tabs(text, separator), "\t"
    if not text or text.isspace():
        return []
    if f'{separator} "' in text[:_SAMPLE_CHARACTERS]:
        text = re.sub(rf'("[^"]*")|({re.escape(separator)}) +(?=")', r"\1\2", text)
    sample = [split(line, separator) for line in _sample(text)] or [[""]]
    if _is_one_row(text, sample[0]):
        check_points(text.count(separator) + 1)
        reading.note("The file is one row of numbers, which is read as one series.")
        text, sample = text.replace(separator, "\n"), [[""]]
    check_width(max(map(len, sample)), (cell.strip() for row in sample[:20] for cell in row[:50]), reading)
    try:
        return _parse(text, separator, sample, reading)
    except (pa.ArrowInvalid, csv.Error, ValueError) as error:
        raise InputError(f"The text is not a table: {str(error)[:200]}. Check its quotes and separators.") from error


def _unwrapped(text: str) -> str:
    """Undo what a spreadsheet adds: quotes around each whole line, and ="..." around cells that must stay text."""
    lines = _sample(text)
    whole = len(lines) > 1 and all(re.fullmatch(r'"(?:[^"]|"")*"[,;]*', line) for line in lines)
    whole = whole and all(kind(line.strip('",;')) is Kind.TEXT for line in (lines[0], lines[-1]))
    if whole and any(all(separator in line.rstrip(",;") for line in lines) for separator in SEPARATORS):
        text = re.sub(r'(?m)^"(.*)"[,;]*(?=\r?$)', lambda found: found[1].replace('""', '"'), text)
    if '="' in text[:_SAMPLE_CHARACTERS]:
        text = re.sub(r'(?m)(?<![^,;\t\n])(?:=("[^"\n]*")|"="("[^"\n]*")"")', r"\1\2", text)
    return text


def _is_one_row(text: str, row: list[str]) -> bool:
    """Whether the text is a list of numbers, too long to be a single moment of several series."""
    return len(row) > 5 and all(is_plain(cell.strip()) for cell in row[:-1]) and not re.search(r"[\r\n]\s*\S", text)


def _sample(text: str) -> list[str]:
    lines = re.split(r"\r\n?|\n", text[:_SAMPLE_CHARACTERS])
    lines = lines[:-1] if len(text) > _SAMPLE_CHARACTERS and len(lines) > 1 else lines
    lines = [line for line in lines if line.strip()]
    return ([line for line in lines if not line.startswith("#")] or lines)[:300]


def _with_tabs(text: str, gap: str) -> str:
    text = re.sub(r"(?m)^[ \t]+|[ \t]+(?=\r?$)|(?<=^#)[ \t]+", "", text)
    return re.sub(rf'("[^"\n]*")|{gap}', lambda found: found[1] or "\t", text)


def split(line: str, separator: str) -> list[str]:
    if separator in _GAPS:
        line, separator = _with_tabs(line, separator), "\t"
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return line.split(separator)


def _find_separator(lines: list[str]) -> str:
    """The separator that leaves the most text in cells that are whole numbers or dates."""
    later = [line[:2000] for line in lines[len(lines) // 3 :]]
    later = later[:: len(later) // 25 + 1]
    present = [separator for separator in SEPARATORS if sum(separator in line for line in later) > len(later) / 2]
    scores = {separator: _coverage(later, separator) for separator in present}
    best = max(scores, key=lambda separator: scores[separator], default=None)
    if best in {None, ","} and _is_one_column(lines):
        return "\t"
    if best is not None and scores[best] > 0.95:
        return best
    gap = max(_GAPS, key=lambda gap: (round(_coverage(later, gap), 1), _agreement(lines, gap)))
    if best is None:
        elsewhere = [separator for separator in SEPARATORS if separator in lines[0]] if lines else []
        return elsewhere[0] if elsewhere and _coverage(later, gap) <= _coverage(later, elsewhere[0]) else gap
    splits = len(split(later[0], gap)) > 1
    return gap if splits and _coverage(later, gap) > max(0.9, scores[best] + 0.1) else best


def _coverage(lines: list[str], separator: str) -> float:
    cells = [cell.strip() for line in lines for cell in split(line, separator)]
    sizes = [(len(cell.replace(" ", "")), kind(cell)) for cell in cells]
    return sum(size for size, found in sizes if found is not Kind.TEXT) / max(sum(size for size, _ in sizes), 1)


def _agreement(lines: list[str], separator: str) -> int:
    return max(Counter(len(split(line[:2000], separator)) for line in lines).values(), default=0)


def _is_one_column(lines: list[str]) -> bool:
    """Whether any commas are inside numbers, and any separator in the header is only there."""
    shared = (mark in lines[0] and (len(lines) == 1 or any(mark in line for line in lines[1:])) for mark in SEPARATORS)
    if not lines or any(shared):
        return False
    if "," in lines[-1] and has_values((lines[0],)) and not lines[0].strip().lstrip("-").isdigit():
        return False
    return all(kind(line.strip().strip('"')) in {Kind.NUMBER, Kind.MISSING} for line in lines[1:]) and not re.search(
        r"\d \d{3}", lines[-1]
    )


def _parse(text: str, separator: str, sample: list[list[str]], reading: Reading) -> list[Cells]:
    usual = Counter(len(row) for row in sample[len(sample) // 3 :]).most_common(1)[0][0]
    ragged: dict[int, list[str]] = {}
    if usual > 1 and kind(last := text[-100:].rpartition("\n")[2]) is Kind.DATE and separator not in last:
        reading.note(f"Left out the last line, which is cut short: {quoted([last])}.")
        text = text.removesuffix(last)

    def keep(row: Any) -> str:
        ragged[row.number - 1] = next(csv.reader(io.StringIO(row.text, newline=""), delimiter=separator), [])
        return "skip"

    names = [str(position) for position in range(usual)]
    chunked = pyarrow.csv.read_csv(
        pa.BufferReader(text.rstrip("\r\n").encode() + b"\n\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=keep
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    ).columns
    if '"' in text and text.count('"') % 2:
        _check_quotes(chunked, ragged)
    grid = [tidy(chunked.pop(0).combine_chunks()) for _ in names]  # So that the table is never held twice.
    return _with_ragged(grid, _realigned(ragged, sample, usual, reading)) if ragged else grid


def _check_quotes(grid: list[Cells], ragged: dict[int, list[str]]) -> None:
    """A quote that never closes swallows the rows after it."""
    cells = [cell for row in ragged.values() for cell in row]
    cells += [cell for column in grid for cell in column.filter(pc.match_substring(column, "\n")).to_pylist()]
    for cell in cells:
        if cell.strip().count("\n") and (cell.endswith("\n") or cell.count("\n") > 20):
            raise ValueError(f"the quote before {quoted([cell.splitlines()[0]])} is never closed")


def _realigned(
    ragged: dict[int, list[str]], sample: list[list[str]], usual: int, reading: Reading
) -> dict[int, list[str]]:
    """Blank the rows with values beyond the header, and shift a header that leaves out the row labels."""
    labels = [row for row in sample if not has_values(tuple(cell.strip() for cell in row))]
    width = max([usual, *map(len, labels or sample[:1])])
    preamble = next(number for number in count() if number not in ragged)
    long = {
        number: row
        for number, row in ragged.items()
        if number > preamble and has_values(tuple(map(str.strip, row[width:]))) and not row[0].startswith("#")
    }
    if long:
        example = quoted([" ".join(next(iter(long.values())))])
        reading.note(f"Left out {counted(len(long), 'row')} with more cells than the header, such as {example}.")
    rows = {number: [] if number in long else row[:width] for number, row in ragged.items()}
    if rows.get(0) == sample[0] and sample[0] in labels and _has_row_labels(sample):
        reading.note("The header is one name short, so the first column is read as row labels.")
        rows[0] = ["", *sample[0]]
    return rows


def _has_row_labels(sample: list[list[str]]) -> bool:
    """Whether the header skips a first column of row numbers or dates, as R writes it."""
    header, *rows = sample[:4]
    if len(rows) < 2 or not all(len(row) == len(header) + 1 and row[-1].strip() for row in rows):
        return False
    dated = kind(rows[0][0]) is Kind.DATE and len(header) > 1 and not words(header[0]) & TIME
    return dated or [row[0] for row in rows[:2]] == ["1", "2"]


def _with_ragged(grid: list[Cells], ragged: dict[int, list[str]]) -> list[Cells]:
    """Put back, padded and in place, the rows of another length."""
    regular = len(grid[0])
    is_ragged = np.zeros(regular + len(ragged), dtype=bool)
    is_ragged[list(ragged)] = True
    order = np.where(is_ragged, regular + np.cumsum(is_ragged), np.cumsum(~is_ragged)) - 1
    grid = grid + [pa.repeat("", regular)] * (max(map(len, ragged.values())) - len(grid))
    return [
        pa.concat_arrays([cells, text_cells([row[at] if at < len(row) else "" for row in ragged.values()])]).take(order)
        for at, cells in enumerate(grid)
    ]
