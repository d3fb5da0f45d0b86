"""Units as people spell them, and conversion between them."""

import re
from functools import cache, lru_cache
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from chatts_mm.errors import InputError
from chatts_mm.series import Floats

if TYPE_CHECKING:
    import pint

# Lower-case spellings that pint lacks, or reads as something else ("C" is its coulomb, "mb" its millibarn).
_SPELLINGS = {
    "degC": "c °c ºc ℃ degc celsius centigrade",
    "degF": "f °f ºf ℉ degf fahrenheit",
    "kelvin": "k °k degk kelvin",
    "degree": "° º deg",
    "percent": "% pct percentage %rh rh%",
    "permille": "‰",
    "dimensionless": "fraction ratio",
    "km/hour": "kph kmh kmph km/hr",
    "mile/hour": "mph",
    "knot": "kt kts kn",
    "hour": "h hrs",
    "minute": "mins",
    "second": "secs",
    "millisecond": "ms msec msecs millis",
    "year": "yrs",
    "pound": "lbs",
    "inch_Hg": "inhg",
    "mmHg": "mmhg",
    "bit/second": "bps",
}
_ALIASES = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_ANY_CASE = (
    "B kB MB GB TB PB KiB MiB GiB TiB PiB W kW MW GW Wh kWh MWh GWh TWh V kV Hz kHz MHz GHz Pa hPa kPa kJ km kg"
    " cm mi ft"
)
_ALIASES |= {unit.lower(): unit for unit in _ANY_CASE.split()}
_ALIASES |= {f"{prefix}bps".lower(): f"{prefix}bit/second" for prefix in "kMGT"}
# Spellings whose case matters.
_EXACT = {"mW": "mW", "mWh": "mWh", "mHz": "mHz", "mb": "MB", "b": "bit", "Bps": "B/second"}
_EXACT |= {f"{prefix}b": f"{prefix.replace('K', 'k')}bit" for prefix in "KMGT"}
_EXACT |= {f"{prefix}Bps": f"{prefix.replace('K', 'k')}B/second" for prefix in "kKMGT"}
_BUILDING = Lock()
_PLAIN = re.compile(r"(?:[^\W\d_]|[°%‰℃℉])(?:[^\W\d]|[ °%]){0,30}(?:(?:\^|\*\*)?-?[1-4])?")
_LABEL = re.compile(r"(?i)(?!(?:[kcdm]?m|ft|in|mi|yd)[23]$)[a-z]+\d")
"""Such as L2 or A1, which are not a litre squared and an ampere."""


def convert(values: ArrayLike, source: str, target: str) -> Floats:
    """Express values that are in the unit `source` in the unit `target`."""
    numbers = np.asarray(values, dtype=np.float64)
    if source == target:
        return numbers
    for spelling in (source, target):
        if not is_unit(spelling):
            raise InputError(f"Can't convert {source} to {target}: {spelling!r} is not a known unit.")
    if not convertible(source, target):
        raise InputError(f"Can't convert {source} to {target}: they measure different things.")
    return np.asarray(_registry().Quantity(numbers, _parse(source)).m_as(_parse(target)), dtype=np.float64)


def convertible(source: str, target: str) -> bool:
    """Whether `convert` accepts this pair of units."""
    if source == target:
        return True
    first, second = _parse(source), _parse(target)
    if first is None or second is None:
        return False
    # Pint gives bytes, angles and percentages the same (empty) dimension; their root units tell them apart.
    return bool(_registry().get_root_units(first)[1] == _registry().get_root_units(second)[1])


def is_unit(spelling: str) -> bool:
    """Whether this is a unit that `convert` knows."""
    return is_common_unit(spelling) or _parse(spelling) is not None


def is_common_unit(spelling: str) -> bool:
    """Whether it is one that people often type. Pint knows many more, and takes ordinary words for some."""
    return spelling.strip().lower() in _ALIASES


def _registry() -> "pint.UnitRegistry[Any]":
    """The same one for every thread, since units of two registries do not mix."""
    with _BUILDING:
        return _built_registry()


@cache
def _built_registry() -> "pint.UnitRegistry[Any]":
    import pint

    try:
        return pint.UnitRegistry(cache_folder=":auto:")  # Ten times as quick as parsing its definitions.
    except Exception:  # The cache may be read-only, or damaged in any way.
        return pint.UnitRegistry()


@lru_cache(maxsize=4096)
def _parse(spelling: str) -> "pint.Unit | None":
    text = re.sub(r"(?i)^deg(?:rees?|\.)?[ _]+(?=[cfk])", "", spelling.strip())
    text = re.sub(r"(?i)^per cent$", "%", text).replace(" per ", "/").replace("²", "2").replace("³", "3")
    parts = [part.strip() for part in text.split("/")]
    if len(parts) > 3 or not all(_PLAIN.fullmatch(part) for part in parts) or _LABEL.fullmatch(text):
        return None
    if len(parts) > 1 and parts[0] == "kb":  # Alone it is loosely a kilobyte, but a rate is in bits.
        parts[0] = "Kb"
    for candidate in (parts, [part.lower() if len(part) > 3 else part for part in parts]):
        try:
            return _registry().parse_units("/".join(f"({_pint_spelling(part)})" for part in candidate))
        except Exception:  # pint's parser raises many unrelated types
            continue
    return None


def _pint_spelling(part: str) -> str:
    word = _EXACT.get(part) or _ALIASES.get(part.lower()) or part
    return re.sub(r"(?<=[^\W\d])(-?[1-4])$", r"**\1", word)
