"""A visitor's files, and the part of them that is being talked about."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chatts_mm.app.inputs import joined
from chatts_mm.documents import Documents, read_documents
from chatts_mm.errors import InputError
from chatts_mm.reading.files import load_bytes
from chatts_mm.reading.limits import MAX_SERIES, check_series
from chatts_mm.reading.read import read_series
from chatts_mm.series import Series, SeriesSet
from chatts_mm.wording import listed

_ISO = re.compile(r"\d{4}(-\d\d?(-\d\d?([ T]\d\d?(:\d\d(:\d\d(\.\d+)?)?)?)?)?)?")


@dataclass(frozen=True)
class File:
    """Its bytes are kept, so that other options can read it again."""

    raw: bytes = field(repr=False)
    data: SeriesSet | None
    problem: str = ""
    example: bool = False

    @classmethod
    def read(cls, name: str, raw: bytes, options: Mapping[str, Any], *, example: bool = False) -> "File":
        try:
            return cls(raw, read_series(raw, name=name, **options), example=example)
        except InputError as error:
            return cls(raw, None, str(error), example)


@dataclass(frozen=True, eq=False)
class Shelf:
    """No `names` means all of them, and a blank `start` or `end` is open."""

    files: Mapping[str, File] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    names: tuple[str, ...] = ()
    start: str = ""
    end: str = ""
    documents: Documents | None = None
    documents_name: str = ""

    @cached_property
    def whole(self) -> SeriesSet:
        data = joined({name: file.data for name, file in self.files.items() if file.data})
        if len(data) > MAX_SERIES:
            raise InputError(f"The files have {len(data):,} series in all; the limit is {MAX_SERIES:,}. Remove one.")
        return data

    @cached_property
    def data(self) -> SeriesSet:
        chosen = [one for one in self.whole if not self.names or one.name in self.names]
        data = replace(self.whole, series=tuple(chosen))
        return _cut(data, self.start, self.end) if self.start or self.end else data

    def holding(self, files: Mapping[str, File]) -> "Shelf":
        """These files instead. The choice of series and range stands only while the data is the same."""
        shelf = replace(self, files=files)
        same = [one.data for one in files.values() if one.data] == [one.data for one in self.files.values() if one.data]
        return shelf if same else replace(shelf, names=(), start="", end="")

    def adding(self, uploads: Mapping[str, bytes]) -> "Shelf":
        """They take the place of files of their names, of those that could not be read, and of an example."""
        new = {name: File.read(name, raw, self.options) for name, raw in uploads.items()}
        usable = any(file.data for file in new.values())
        kept = {name: file for name, file in self.files.items() if file.data and not (file.example and usable)}
        return self.holding(kept | new)

    def without(self, name: str) -> "Shelf":
        return self.holding({other: file for other, file in self.files.items() if other != name})

    def read_with(self, options: Mapping[str, Any]) -> "Shelf":
        files = {name: File.read(name, file.raw, options, example=file.example) for name, file in self.files.items()}
        return replace(self, options=options).holding(files)

    def choosing(self, names: Sequence[str], start: str, end: str) -> "Shelf":
        known = tuple(name for name in names if name in self.whole)
        return replace(self, names=known, start=start.strip(), end=end.strip())


def opening(paths: Sequence[str], documents: Path | None, options: Mapping[str, Any]) -> Shelf:
    """With the files that the command names. One that cannot be read is refused, and the options are only for them."""
    short = len({Path(path).name for path in paths}) == len(paths)
    files = {}
    for path in paths:
        name = "input" if path == "-" else Path(path).name if short else path
        files[name] = File(raw := load_bytes(path), read_series(raw, name=name, **options))
    shelf = Shelf(files)
    if documents:
        dated = read_documents(documents, date_order=options.get("date_order"), encoding=options.get("encoding"))
        shelf = replace(shelf, documents=dated, documents_name=documents.name)
    check_series(sum(len(file.data or ()) for file in files.values()))
    return shelf


def _cut(data: SeriesSet, start: str, end: str) -> SeriesSet:
    timed = any(one.times is not None for one in data)
    parts = [_between(one, start, end) if timed else _positions(one, start, end) for one in data]
    empty = [one.name for one in parts if np.isnan(one.values).all()]
    if len(empty) == len(parts):
        raise InputError(f"There are no values from {start or 'the start'} to {end or 'the end'}. Widen the range.")
    notices = [f"Left out {listed(empty)}, with no values in the range."] * bool(empty)
    if timed and (whole := [one.name for one in data if one.times is None]):
        notices.append(f"The range does not apply to {listed(whole)}, with no times.")
    if not timed and start:
        notices.append(f"Positions now count from 0 at position {start} of the file.")
    kept = tuple(one for one in parts if one.name not in empty)
    return replace(data, series=kept, notices=(*data.notices, *notices))


def _between(series: Series, start: str, end: str) -> Series:
    """An end such as 2024-03 includes all of that month."""
    if series.wall is None or series.times is None:
        return series
    kept = np.ones(len(series), bool)
    if start:
        kept &= series.wall >= _period(start).start_time
    if end:
        kept &= series.wall <= _period(end).end_time
    return replace(series, values=series.values[kept], times=series.times[kept])


def _period(text: str) -> pd.Period:
    problem = InputError(f'"{text}" is not a time. Write it as 2024-03-05 or 2024-03-05 15:30.')
    if not _ISO.fullmatch(text):
        raise problem
    try:
        return pd.Period(text)
    except ValueError as error:
        raise problem from error


def _positions(series: Series, start: str, end: str) -> Series:
    if wrong := [text for text in (start, end) if text and not (text.isdecimal() and len(text) < 19)]:
        raise InputError(f'The data has no times, and "{wrong[0]}" is not a position. Give a whole number, from 0.')
    return replace(series, values=series.values[int(start or 0) : int(end) + 1 if end else None])
