"""Bytes to text."""

import codecs
import re

from charset_normalizer import from_bytes

from chatts_mm.errors import InputError
from chatts_mm.reading.table import Reading

FORMATS = "Give a CSV, TSV, Excel, Parquet or JSON file."
# A few accents among many digits are too little to tell code pages apart, so only the Western ones compete.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def decoded(raw: bytes, reading: Reading) -> str:
    """The text, whose encoding is then `reading.encoding`."""
    try:
        candidates = [codecs.lookup(reading.encoding).name] if reading.encoding else _ENCODINGS
    except LookupError:
        raise InputError(f'The encoding "{reading.encoding}" is unknown. Give one such as cp1251.') from None
    found = from_bytes(raw, cp_isolation=candidates, threshold=10, preemptive_behaviour=False)
    # Text that is valid UTF-8 is that, however odd its characters.
    match = next((one for one in found if one.encoding == "utf_8"), found.best())
    text = "" if match is None else _without_invisibles(str(match))
    controls = len(re.findall(r"[\0-\x08\x0e-\x1a\ue000-\uf8ff]", text[:4000]))
    if match is None or raw.startswith(b"%PDF") or controls > len(text[:4000]) / 100 + 1:
        raise InputError(f"The file is binary, or text in an unknown encoding. {FORMATS} Save text as UTF-8.")
    if not reading.encoding and not match.encoding.startswith(("ascii", "utf")):
        reading.note(f"The text is read as {match.encoding}. If names look wrong, give --encoding.")
    reading.encoding = match.encoding
    return text


def _without_invisibles(text: str) -> str:
    """Without byte-order and direction marks, and the NULs that a logger leaves when its power fails."""
    for mark in "\ufeff\u200b\u200e\u200f\u202a\u202c":
        text = text.replace(mark, "")
    text = text.rstrip("\0\x1a")
    return re.sub("\n\0+", "\n", text) if "\0" in text else text
