"""A file's bytes to columns, whatever its format."""

import gzip
import io
import re
import sys
import zlib
from pathlib import Path

import pyarrow as pa
from charset_normalizer import from_bytes

from chatts_mm.errors import InputError
from chatts_mm.reading import limits
from chatts_mm.reading.delimited import text_grid
from chatts_mm.reading.frames import cell_text, frame_columns
from chatts_mm.reading.json_tables import json_frame, parse_json
from chatts_mm.reading.layout import grid_columns, has_values
from chatts_mm.reading.table import Cells, Column, Reading, listed, text_cells

# A few accents among many digits are too little to tell code pages apart, so only the Western ones compete.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_FORMATS = "Give a CSV, TSV, Excel, Parquet or JSON file."


def load_bytes(source: str | Path) -> bytes:
    """The bytes of a file, or of standard input for "-"."""
    most = limits.MAX_FILE_MB * 2**20 + 1
    if source == "-":
        return sys.stdin.buffer.read(most)
    try:
        path = Path(source).expanduser()
        limits.check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            return file.read() if path.is_file() else file.read(most)
    except OSError as error:
        raise InputError(f"Can't open {str(source)[:200]}: {error.strerror}. Check the path.") from error


def file_columns(raw: bytes, reading: Reading) -> list[Column]:
    if raw.startswith(b"\x1f\x8b"):
        raw = gunzipped(raw)
    limits.check_bytes(len(raw))
    if raw.startswith(b"PAR1"):
        return _parquet_columns(raw)
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return grid_columns(_sheet_grid(raw, reading), reading)
    text = decoded(raw, reading)
    if re.match(r'\s*(?:\{\s*["}]|\[\s*(?:[-\d"{\[\]]|null|NaN))', text):
        return frame_columns(json_frame(parse_json(text), reading))
    if re.match(r"(?i)\s*<(?:!doctype|html|\?xml)", text):
        raise InputError(f"The file is a web page or XML, not a table. {_FORMATS}")
    return grid_columns(text_grid(text, reading), reading)


def gunzipped(raw: bytes) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(raw)).read(limits.MAX_FILE_MB * 2**20 + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file is damaged: {error}. Download it again.") from error


def decoded(raw: bytes, reading: Reading) -> str:
    candidates = [reading.encoding] if reading.encoding else _ENCODINGS
    match = from_bytes(raw, cp_isolation=candidates, threshold=10, preemptive_behaviour=False).best()
    text = "" if match is None else str(match).lstrip("\ufeff").rstrip("\0\x1a")
    if match is None or len(re.findall(r"[\0-\x08\x0e-\x1a\ue000-\uf8ff]", text[:4000])) > len(text[:4000]) / 100 + 1:
        raise InputError(f"The file is binary, or text in an unknown encoding. {_FORMATS} Save text as UTF-8.")
    if not reading.encoding and not match.encoding.startswith(("ascii", "utf")):
        reading.note(f"The text is read as {match.encoding}. If names look wrong, give --encoding.")
    return text


def _parquet_columns(raw: bytes) -> list[Column]:
    import pyarrow.parquet

    try:
        frame = pyarrow.parquet.ParquetFile(pa.BufferReader(raw)).read().to_pandas(date_as_object=False)
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:  # pandas' metadata too
        raise InputError(f"The Parquet file is damaged: {error}. Export it again.") from error
    return frame_columns(frame)


def _sheet_grid(raw: bytes, reading: Reading) -> list[Cells]:
    """The cells of the chosen sheet, or of the one with the most rows of data."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        names = book.sheet_names if reading.sheet is None else [_sheet_name(book.sheet_names, reading.sheet)]
        sheets = {
            name: [tuple(map(cell_text, row)) for row in book.get_sheet_by_name(name).to_python()] for name in names
        }
    except CalamineError as error:
        raise InputError(
            f"The file is not a readable workbook ({error}). Unzip it if it is an archive. {_FORMATS}"
        ) from error
    sizes = {
        name: len(rows) * sum(map(has_values, rows[-50:])) / max(len(rows[-50:]), 1) for name, rows in sheets.items()
    }
    chosen = next(name for name in names if sizes[name] >= max(sizes.values()) / 2)
    if others := [name for name in names if name != chosen and sheets[name]]:
        reading.note(f'The sheet "{chosen}" is read. For {listed(others)}, pass --sheet.')
    return [text_cells(cells) for cells in zip(*sheets[chosen], strict=True)]


def _sheet_name(names: list[str], wanted: str | int) -> str:
    for name in names:
        if name.casefold() == str(wanted).casefold():
            return name
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f'No sheet is named "{wanted}". Choose from {listed(names, 20)}, or give its number from 1.')
