"""Bytes to text."""

import re

from charset_normalizer import from_bytes

from chatts_mm.errors import InputError
from chatts_mm.reading.table import Reading

FORMATS = "Give a CSV, TSV, Excel, Parquet or JSON file."
# A few accents among many digits are too little to tell code pages apart, so only the Western ones compete.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def decoded(raw: bytes, reading: Reading) -> str:
    """The text, whose encoding is then `reading.encoding`."""
    candidates = [reading.encoding] if reading.encoding else _ENCODINGS
    match = from_bytes(raw, cp_isolation=candidates, threshold=10, preemptive_behaviour=False).best()
    text = "" if match is None else str(match).lstrip("\ufeff").rstrip("\0\x1a")
    if match is None or len(re.findall(r"[\0-\x08\x0e-\x1a\ue000-\uf8ff]", text[:4000])) > len(text[:4000]) / 100 + 1:
        raise InputError(f"The file is binary, or text in an unknown encoding. {FORMATS} Save text as UTF-8.")
    if not reading.encoding and not match.encoding.startswith(("ascii", "utf")):
        reading.note(f"The text is read as {match.encoding}. If names look wrong, give --encoding.")
    reading.encoding = match.encoding
    return text
