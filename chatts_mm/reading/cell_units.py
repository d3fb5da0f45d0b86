"""One unit for a series whose cells each carry their own."""

import re

import numpy as np

from chatts_mm.reading import headers
from chatts_mm.reading.numbers import SCALES, Numbers
from chatts_mm.reading.table import Reading, Rows
from chatts_mm.series import Floats
from chatts_mm.units import convert, convertible
from chatts_mm.wording import counted

_FLAG = re.compile(r"(?!(?:[nup]?s|sec)$)[bcdefnprsuzEPR*†]{1,3}")


def in_one_unit(numbers: Numbers, rows: Rows, name: str, reading: Reading) -> tuple[Floats, str | None]:
    """The values in these rows, in their most common unit."""
    values, stated = numbers.values[rows], numbers.column.unit or headers.header_unit(numbers.column.name)
    if numbers.codes is None:
        return values, stated
    codes = numbers.codes[rows]
    counts = np.bincount(codes[~np.isnan(values)], minlength=len(numbers.marks))
    marks = {int(code): numbers.marks[code] for code in np.flatnonzero(counts)}
    if _are_magnitudes(list(marks.values())):
        reading.note(f'In "{name}", K, M and B are read as thousand, million and billion.')
        values = values * np.array([SCALES.get(suffix, 1) for _, suffix in numbers.marks])[codes]
        marks = {code: (currency, "") for code, (currency, _) in marks.items()}
    units = {code: currency + suffix for code, (currency, suffix) in marks.items() if currency + suffix}
    rare = sum(counts[code] for code in units) < counts.sum() / 2
    if ("", "") in numbers.marks:
        units = _without_flags(units, rare, reading)
    if not units:
        return values, stated
    common = max(units.values(), key=lambda unit: sum(counts[code] for code in units if units[code] == unit))
    target = stated if stated and rare else common
    if rare and not stated:
        reading.note(f'In "{name}", most cells have no unit; they are taken to be in {target} like the others.')
    for code, unit in units.items():
        if unit != target:
            values[codes == code] = _converted(values[codes == code], unit, target, name, reading)
    return values, target


def _are_magnitudes(marks: list[tuple[str, str]]) -> bool:
    """K and B alone are kelvin and bytes; with a currency, with bare numbers or with each other they are scales."""
    suffixes = {suffix for _, suffix in marks}
    if suffixes <= {""} or not suffixes <= {"", *SCALES}:
        return False
    return any(currency for currency, _ in marks) or not (suffixes == {"K"} or suffixes <= {"B", "T", ""})


def _without_flags(units: dict[int, str], rare: bool, reading: Reading) -> dict[int, str]:
    """Among bare numbers, letters such as p for provisional are footnotes, and so is a rare word that is no unit."""
    flags = {unit for unit in units.values() if _FLAG.fullmatch(unit) or (rare and not headers.spells_unit(unit))}
    if flags:
        reading.note('Footnote marks after numbers, as in "2.5 p", are ignored.')
    return {code: unit for code, unit in units.items() if unit not in flags}


def _converted(values: Floats, unit: str, target: str, name: str, reading: Reading) -> Floats:
    if convertible(unit, target):
        reading.note(f'In "{name}", values in {unit} are converted to {target}.')
        return convert(values, unit, target)
    if unit.rstrip("s") == target.rstrip("s"):
        return values
    reading.note(f'"{name}" has {counted(len(values), "value")} in {unit}, not {target}, read as missing.')
    return np.full(len(values), np.nan)
