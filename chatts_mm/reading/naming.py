"""Distinct names for series, and picking series by name."""

from collections.abc import Iterable, Sequence

from chatts_mm.errors import InputError
from chatts_mm.reading.dates import period_text
from chatts_mm.reading.headers import fold
from chatts_mm.reading.limits import MAX_SERIES, check_series
from chatts_mm.reading.table import Reading
from chatts_mm.wording import quoted


def distinct_names(names: Sequence[str], reading: Reading) -> list[str]:
    """Blank names become "series 1" and so on; a repeated name gets a number."""
    taken, given = set(names), {}
    repeats: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        base = unique = name or f"series {position}"
        while unique in given or (unique != name and unique in taken):
            repeats[base] = repeats.get(base, 1) + 1
            unique = f"{base} ({repeats[base]})"
        given[unique] = position
    if repeats:
        reading.note(f"Repeated names are numbered: {quoted(repeats)}.")
    return list(given)


def check_width(width: int, labels: Iterable[str], reading: Reading, spare: int = MAX_SERIES) -> None:
    """Refuse too many columns before reading them. `spare` may turn out to be no series, and none under a period is."""
    if width > MAX_SERIES + spare and not reading.columns and sum(bool(period_text(label)) for label in labels) < 10:
        raise InputError(
            f"The table has at least {width:,} columns; the limit is {MAX_SERIES:,} series. Pick some with --columns."
        )


def pick(names: Sequence[str], wanted: Sequence[str] | None) -> list[int]:
    """The positions of the wanted names: an exact match, one but for case, or else every name that contains it."""
    if isinstance(wanted, str):
        wanted = [wanted] if wanted in names else [name.strip() for name in wanted.split(",") if name.strip()]
    picked = [position for name in wanted for position in _matches(names, name)] if wanted else range(len(names))
    positions = list(dict.fromkeys(picked))
    check_series(len(positions))
    return positions


def _matches(names: Sequence[str], wanted: str) -> list[int]:
    if wanted in names:
        return [names.index(wanted)]
    folded, part = [fold(name) for name in names], fold(str(wanted).strip())
    found = [position for position, name in enumerate(folded) if name == part]
    found = found or [position for position, name in enumerate(folded) if part in name]
    if not found:
        raise InputError(f'No series is named "{wanted}". Choose from {quoted(names, 20)}.')
    return found
