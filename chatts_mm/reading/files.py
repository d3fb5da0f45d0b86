"""A file's bytes to columns, whatever its format."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

from chatts_mm.errors import InputError
from chatts_mm.reading import limits
from chatts_mm.reading.bulk import bulk_columns
from chatts_mm.reading.delimited import text_grid
from chatts_mm.reading.frames import frame_columns
from chatts_mm.reading.json_tables import json_frame, parse_json
from chatts_mm.reading.layout import grid_columns
from chatts_mm.reading.table import Column, Reading
from chatts_mm.reading.text import FORMATS, decoded

_PARQUET, _WORKBOOKS = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[-\d"{\[\]]|null|NaN))')
_MARKUP = re.compile(r"(?i)\s*<(?:!doctype|html|\?xml|table\b[^>]*>\s*<)")


def load_bytes(source: str | Path) -> bytes:
    """The bytes of a file, or of standard input for "-"."""
    try:
        if source == "-":
            return _at_most(sys.stdin.buffer, limits.check_bytes)
        path = Path(os.path.expanduser(str(source).replace("\0", "\\0")))
        limits.check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            return file.read() if path.is_file() else _at_most(file, limits.check_bytes)
    except OSError as error:
        raise InputError(f"Can't open {str(source)[:200]}: {error.strerror}. Check the path.") from error


def _at_most(stream: IO[bytes] | gzip.GzipFile, check: Callable[[int], None]) -> bytes:
    """A stream's bytes, if `check` accepts their number."""
    whole = io.BytesIO()
    while block := stream.read(2**22):
        check(whole.tell() + len(block))
        whole.write(block)
    return whole.getvalue()


def content(source: str | bytes | bytearray, reading: Reading) -> bytes:
    """The bytes at a path, or those given, after gunzip if they are gzipped."""
    raw = load_bytes(source) if isinstance(source, str) else bytes(source)
    limits.check_bytes(len(raw))
    if not raw.startswith(b"\x1f\x8b"):
        return raw
    try:
        return _at_most(gzip.GzipFile(fileobj=io.BytesIO(raw)), partial(limits.check_unpacked, max_mb=reading.max_mb))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file is damaged: {error}. Download it again.") from error


def is_delimited(raw: bytes) -> bool:
    """Whether the file is none of the formats that show themselves in their first bytes."""
    opening = raw[:4096].decode("ascii", "ignore").replace("\0", "")
    return not (raw.startswith((_PARQUET, *_WORKBOOKS)) or _JSON.match(opening) or _MARKUP.match(opening))


def file_columns(raw: bytes, reading: Reading) -> list[Column]:
    """The columns of an unpacked file. The libraries for Parquet and workbooks load only when they are needed."""
    if raw.startswith(_PARQUET):
        from chatts_mm.reading.parquet import parquet_columns

        return parquet_columns(raw, reading)
    if raw.startswith(_WORKBOOKS):
        from chatts_mm.reading.workbooks import sheet_grid

        return grid_columns(sheet_grid(raw, reading), reading)
    if b"\0" in raw[:4096] or raw.endswith(b"\0"):  # Such as UTF-16, whose lines can't be found in its bytes.
        raw, reading.encoding = decoded(raw, reading).encode(), "utf_8"
    if is_delimited(raw) and (columns := bulk_columns(raw, reading)):
        return columns
    text = decoded(raw, reading)
    if _JSON.match(text):
        return frame_columns(json_frame(parse_json(text), reading))
    if _MARKUP.match(text):
        raise InputError(f"The file is a web page or XML, not a table. {FORMATS}")
    return grid_columns(text_grid(text, reading), reading)
