"""A request's parts to series and documents. The reader is given bytes and arrays, never a string: that is a path."""

import base64
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from chatts_mm.app.inputs import joined
from chatts_mm.app.server.schemas import Document, File, FilePart, Reads, SeriesPart
from chatts_mm.app.server.settings import MAX_BODY_MB
from chatts_mm.documents import Documents, read_documents
from chatts_mm.errors import InputError
from chatts_mm.reading.limits import check_series
from chatts_mm.reading.naming import distinct_names
from chatts_mm.reading.read import read_series
from chatts_mm.reading.table import Reading
from chatts_mm.series import SeriesSet

_DATA_URL = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
_UNPACKED_MB = 4 * MAX_BODY_MB
"""What the compressed files of one request may unpack to, in equal shares."""


def read_parts(parts: Sequence[SeriesPart | FilePart], options: Reads) -> SeriesSet:
    """The series parts in their order, then each file's series."""
    arrays = [part for part in parts if isinstance(part, SeriesPart)]
    files = [part.file for part in parts if isinstance(part, FilePart)]
    labels = ["series"] * bool(arrays) + [file.filename or "file" for file in files]
    found = [_read_arrays(arrays, options)] if arrays else []
    for file in files:
        with _reading("The file"):
            settings = {name: getattr(options, name) for name in Reads.model_fields}
            found.append(read_series(_bytes(file), name=file.filename, max_mb=_UNPACKED_MB / len(files), **settings))
        check_series(sum(map(len, found)))
    data = found[0] if len(found) == 1 else joined(dict(zip(distinct_names(labels, Reading()), found, strict=True)))
    if len(set(data.names)) < len(data):
        raise InputError("Series from different files would have the same name. Rename one of the files.")
    return data


def read_dated(given: list[Document] | FilePart | None, options: Reads) -> Documents | None:
    if given is None:
        return None
    source = _bytes(given.file) if isinstance(given, FilePart) else [(one.date, one.text) for one in given]
    with _reading("The documents"):
        return read_documents(source, date_order=options.date_order, encoding=options.encoding, max_mb=_UNPACKED_MB)


def _bytes(file: File) -> bytes:
    start = match.end() if (match := _DATA_URL.match(file.file_data)) else 0
    try:
        return base64.b64decode(file.file_data[start:].replace("\n", "").replace("\r", ""), validate=True)
    except ValueError as error:
        raise InputError(
            "file_data is not base64. Send the file's bytes as data:text/csv;base64,... No URL or path is opened."
        ) from error


def _read_arrays(parts: list[SeriesPart], options: Reads) -> SeriesSet:
    with _reading("The series"):
        data = read_series([_array(part) for part in parts], date_order=options.date_order)
    for part, series in zip(parts, data, strict=True):
        if series.times is None and any(isinstance(stamp, str) for stamp in part.timestamps or ()):
            raise InputError(f'The timestamps of "{series.name}" are not dates. Write them as 2024-03-05 15:37:30.')
    return data


def _array(part: SeriesPart) -> "pd.Series[Any]":
    index = None if part.timestamps is None else pd.Index(part.timestamps, name="timestamp")
    return pd.Series(np.array(part.timeseries, dtype=np.float64), index, name=part.name)


@contextmanager
def _reading(what: str) -> Iterator[None]:
    """Parsers fail in their own ways on damaged input, those in Rust with no `Exception`. The log keeps the cause."""
    try:
        yield
    except InputError:
        raise
    except BaseException as error:
        logging.getLogger("chatts_mm").warning("%s of a request could not be read.", what, exc_info=error)
        raise InputError(f"{what} could not be read. Check for damage, or send a plain CSV.") from error
