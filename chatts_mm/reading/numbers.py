"""Cells to numbers: decimal marks, thousands, signs, units and words for a missing value."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from chatts_mm.reading import headers
from chatts_mm.reading.table import Cells, Column, Ints, Reading, encode, matches, to_mask
from chatts_mm.series import Floats
from chatts_mm.wording import counted, quoted

MISSING = (
    "(?i)^(?:[-\u2013\u2014.?*:_/…]*|: [a-z]+|n[./]?[ad][.]?|[-+]?(?:nan|inf|infinity|∞)|<na>|nat|null|none|nil|"
    r"missing|no ?data|unknown|unavailable|undefined|not available|\\N|#[¡¿]?[a-z/0]+[!?]|#n/a|#nv|#+|"
    "-?1[.]#(?:ind|inf|qnan)0*)$"
)
_GROUPING = "' \u2019\u00a0\u202f\u2009"
_SPACE = "[ \u00a0\u202f]*"
NUMBER = (
    f"^(?P<before>[-+\u2212\u2013(<>≤≥~']{{0,2}}){_SPACE}(?P<currency>{headers.CURRENCY})?{_SPACE}(?P<sign>[-\u2212(]?)"
    f"(?P<digits>(?:[0-9]+(?:[{_GROUPING}][0-9]{{3}})*(?:[.,][0-9]+)*[.]?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?)"
    f"(?P<after>[-)]?){_SPACE}(?P<scale>(?:[kKM]|Mil|Bil) )?"
    r"(?P<unit>(?:[^-+0-9\s.,:;()/_'\"|=#][^-+0-9\s,:;()_|=]{0,11}[23]?)?)\)?$"
)
# The digits of a number that has this decimal mark, and perhaps the other mark between its thousands.
_STYLES = {
    mark: f"^(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{2,3}})*[{group}][0-9]{{3}})(?:[{mark}][0-9]*)?(?:[eE].*)?$"
    for mark, group in ((".", ","), (",", "."))
}
_is_number = re.compile(NUMBER).match
is_plain = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?").fullmatch
_is_missing = re.compile(MISSING).match
_fits_style = [re.compile(style).match for style in _STYLES.values()]
_ungroup = re.compile(f"[{_GROUPING}]").sub
DECIMAL_COMMA = "Numbers are read with a decimal comma."
SCALES = {"k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6, "B": 1e9, "Bil": 1e9, "bn": 1e9, "T": 1e12, "Tri": 1e12}
# A spreadsheet's accounting format writes zero as a dash beside the currency.
_ACCOUNTING_ZERO = f"^(?:({headers.CURRENCY}){_SPACE}-|-{_SPACE}({headers.CURRENCY}))$"
_is_zero = re.compile(_ACCOUNTING_ZERO).match
_SWITCHES = {"on": "1", "true": "1", "yes": "1", "off": "0", "false": "0", "no": "0"}
_DURATION = r"^(?:(?P<h>[0-9]+):)?(?P<m>[0-9]{1,2}):(?P<s>[0-9]{2}(?:\.[0-9]+)?)$"
_SENTINELS = (-99999, -9999.99, -9999.9, -9999, -999.99, -999.9, -999, -99.99)


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column's values. Where cells carry units, `marks[codes[row]]` is the row's (currency, suffix)."""

    column: Column
    values: Floats
    codes: Ints | None = None
    marks: tuple[tuple[str, str], ...] = ()


def looks_missing(cell: str) -> bool:
    return bool(_is_missing(cell))


def looks_numeric(cell: str) -> bool:
    if is_plain(cell):
        return True
    found = _is_number(cell)
    if not found:
        return bool(_is_zero(cell))
    digits = _ungroup("", found["digits"])
    return any(fits(digits) for fits in _fits_style)


def plain_values(cells: Cells) -> Floats | None:
    """The values of cells that are all plain numbers or blank. They may share the cells' memory."""
    if pa.types.is_temporal(cells.type):
        return None
    if pa.types.is_string(cells.type):
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
    try:
        cells[:50].cast(pa.float64(), safe=False)
        values = _floats(cells.cast(pa.float64(), safe=False))
    except pa.ArrowInvalid:
        return None
    return np.where(infinite, np.nan, values) if (infinite := np.isinf(values)).any() else values


def _floats(cells: Cells) -> Floats:
    """A writable array, which Arrow itself gives only as a copy."""
    if len(cells) and not cells.null_count and cells.buffers()[1].is_mutable:
        return np.frombuffer(cells.buffers()[1], np.float64, len(cells), cells.offset * 8)
    return np.asarray(cells.to_numpy(zero_copy_only=False, writable=True))


def holds_numbers(column: Column) -> bool:
    """Whether a column is a series. A named column with nothing in it is one."""
    if not column.is_text:
        return not pa.types.is_temporal(column.cells.type)
    cells = [cell for cell in column.sample() if not looks_missing(cell)]
    numeric = [cell for cell in cells if looks_numeric(cell)]
    if not cells:
        return bool(column.name) or bool(column.sample(1))
    if column.name and headers.names_value(column.name):
        return bool(numeric) or any(cell.lower() in _SWITCHES for cell in cells)
    suffixes = Counter(found["unit"] for found in map(_is_number, numeric) if found)
    labels = len(suffixes) > 2 and sum(n for unit, n in suffixes.items() if _is_label(unit)) > len(cells) / 2
    # One stray word, however common, is the file's own mark for a missing value.
    mostly = len(numeric) >= len(cells) / 2 or (bool(numeric) and len(set(cells) - set(numeric)) == 1)
    return (mostly and not labels) or _holds_durations(column)


def _is_label(suffix: str) -> bool:
    return suffix not in {"", "M", "Mil", "Bil"} and not headers.spells_unit(suffix)


def _holds_durations(column: Column) -> bool:
    named = headers.words(column.name) & headers.DURATION
    return bool(named) and any(re.match(_DURATION, cell) for cell in column.sample(20))


def read_numbers(columns: list[Column], reading: Reading) -> list[Numbers]:
    """Parse columns together, since one may show the decimal mark that another leaves open."""
    usual = usual_mark(columns, reading)
    parsed = [_read_column(column, usual, reading) for column in columns]
    return [_without_sentinel(numbers, reading) for numbers in parsed] if reading.separator else parsed


def usual_mark(columns: list[Column], reading: Reading) -> str | None:
    """The decimal mark that is given, or that the columns agree on."""
    if reading.decimal:
        return reading.decimal
    shown = {_shown_mark(column.sample(2000 // len(columns) + 10)) for column in columns if column.is_text} - {None}
    return shown.pop() if len(shown) == 1 else None


def _shown_mark(sample: list[str]) -> str | None:
    digits = [_ungroup("", found["digits"]) for found in map(_is_number, sample) if found]
    return _likelier(*(sum(1 for _ in filter(fits, digits)) for fits in _fits_style))


def _ungrouped(digits: Cells) -> Cells:
    return pc.replace_substring_regex(digits, f"[{_GROUPING}]", "")


def _likelier(point: int, comma: int) -> str | None:
    """The decimal mark that more cells fit."""
    return None if point == comma else "." if point > comma else ","


def _read_column(column: Column, usual: str | None, reading: Reading) -> Numbers:
    values = plain_values(column.cells)
    if (values is None or np.isnan(values).any()) and _has_infinity(column):
        reading.note("Infinite values count as missing.")
    if values is not None and (
        reading.separator is None or not column.is_text or _surely_plain(column, usual, reading)
    ):
        return Numbers(column, values)
    if _holds_durations(column):
        return _read_durations(column, reading)
    encoded = column.cells.dictionary_encode()
    rows, cells = encoded.indices.to_numpy(), encoded.dictionary
    distinct = _read_distinct(replace(column, cells=cells), usual, reading)
    unread = np.isnan(distinct.values) & ~matches(cells, MISSING)
    if unread.any():
        count, examples = counted(int(unread[rows].sum()), "cell"), quoted(cells.filter(unread)[:3].to_pylist())
        reading.note(f'"{column.name}" has {count} with no number, read as missing: {examples}.')
    codes = None if distinct.codes is None else distinct.codes[rows]
    return Numbers(column, distinct.values[rows], codes, distinct.marks)


def _has_infinity(column: Column) -> bool:
    if column.is_text:
        return bool(matches(column.cells, "(?i)^[-+]?(inf|infinity|∞)$").any())
    return bool(to_mask(pc.is_inf(column.cells)).any())


def _surely_plain(column: Column, usual: str | None, reading: Reading) -> bool:
    return usual == "." or (usual is None and reading.separator == ",") or _shown_mark(column.sample()) == "."


def _read_distinct(column: Column, usual: str | None, reading: Reading) -> Numbers:
    cells = column.cells
    if matches(cells, "[\uff10-\uff19]").any():
        cells = pc.utf8_normalize(cells, "NFKC")
    switch = pc.index_in(pc.utf8_lower(cells), pa.array(list(_SWITCHES)))
    if switch.null_count < len(cells) and headers.names_value(column.name):
        cells = pc.coalesce(pa.array(list(_SWITCHES.values())).take(switch), cells)
        reading.note("On, true and yes are read as 1; off, false and no as 0.")
    parts = pc.extract_regex(pc.replace_substring_regex(cells, _ACCOUNTING_ZERO, r"\1\2 0"), NUMBER)
    before, currency, sign, digits, after, scale, unit = (part.fill_null("") for part in parts.flatten())
    values = _unsigned(_ungrouped(digits), column.name, usual, reading)
    if reading.separator is None and not reading.decimal and not matches(digits, r"\..*[.,]").any():
        # These were stored as numbers, among text that may have another decimal mark.
        stored = matches(cells, r"^-?[0-9]+\.[0-9]+(?:e[-+]?[0-9]{1,2})?$")
        values[stored] = digits.filter(stored).cast(pa.float64()).to_numpy()
    scale_codes, scales = encode(scale)
    values *= np.array([SCALES.get(text.strip(), 1) for text in scales])[scale_codes]
    signs = pc.binary_join_element_wise(before, sign, after, "")
    negative = matches(signs, "[-\u2212\u2013(]") | to_mask(pc.is_in(unit, pa.array(["DR", "Dr"])))
    if matches(before, "[<>≤≥]").any():
        reading.note(f'In "{column.name}", a bound such as "<1" is read as the number in it.')
    unit = pc.replace_substring_regex(unit, "^[CD][Rr]$", "")
    codes, marks = encode(pc.binary_join_element_wise(currency, unit, " "))
    pairs = tuple((mark.partition(" ")[0], mark.partition(" ")[2]) for mark in marks)
    return Numbers(column, np.where(negative, -values, values), codes if marks != [" "] else None, pairs)


def _unsigned(digits: Cells, name: str, usual: str | None, reading: Reading) -> Floats:
    fits = {mark: matches(digits, style) for mark, style in _STYLES.items()}
    mark = _likelier(*(int(fits[mark].sum()) for mark in _STYLES)) or usual or _guess_mark(digits, name, reading)
    if mark == "," and matches(digits, "[.,]").any():
        reading.note(DECIMAL_COMMA)
    usable = fits[mark] & to_mask(pc.not_equal(digits, ""))
    plain = pc.replace_substring(pc.replace_substring(digits, "," if mark == "." else ".", ""), ",", ".")
    values = pc.if_else(usable, plain, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)


def _guess_mark(digits: Cells, name: str, reading: Reading) -> str:
    """The decimal mark when every marked cell is like 1,234 or 1.234."""
    marked = digits.filter(pc.match_substring_regex(digits, "[.,]"))
    if not len(marked):
        return "."
    example = marked[0].as_py()
    hundreds = matches(digits, "^[0-9]{3}$").any()
    if "," in example:
        mark = "," if reading.separator == ";" and not hundreds else "."
    elif reading.separator in {",", None}:
        return "."
    else:
        mark = "," if reading.separator == ";" and hundreds else "."
    meaning = example.replace(",", ".") if mark in example else re.sub("[.,]", "", example)
    other = "," if mark == "." else "."
    reading.note(f'In "{name}", "{example}" is read as {meaning}. If that is wrong, pass --decimal "{other}".')
    return mark


def _read_durations(column: Column, reading: Reading) -> Numbers:
    parts = [plain_values(part.fill_null("")) for part in pc.extract_regex(column.cells, _DURATION).flatten()]
    hours, minutes, seconds = (np.asarray(part, dtype=np.float64) for part in parts)
    reading.note(f'"{column.name}" is read as [hours:]minutes:seconds, and given in seconds.')
    return Numbers(replace(column, unit="s"), np.nan_to_num(hours) * 3600 + minutes * 60 + seconds)


def _without_sentinel(numbers: Numbers, reading: Reading) -> Numbers:
    """Loggers write -9999 for "no reading". It is one when nothing else in the column comes near."""
    lowest = np.fmin.reduce(numbers.values, initial=0)
    if lowest not in _SENTINELS or numbers.codes is not None:
        return numbers
    flagged = numbers.values == lowest
    if (numbers.values[~flagged] < lowest / 10).any():
        return numbers
    reading.note(f'In "{numbers.column.name}", {lowest:g} is read as missing ({counted(int(flagged.sum()), "cell")}).')
    return replace(numbers, values=np.where(flagged, np.nan, numbers.values))
