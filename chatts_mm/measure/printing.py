"""How figures, durations and lists are written in answers."""

import numpy as np

from chatts_mm.wording import counted, number

MONEY = ("$", "€", "£", "USD", "EUR", "GBP")
_DURATIONS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def rounded(value: float, width: float) -> float:
    """To four significant digits, or as many as show an interval of this width."""
    finer = np.log10(abs(value) / width) + 2 if value and width > 0 else 0
    return float(f"{value:.{int(np.clip(finer, 4, 15))}g}")


def quantity(value: float, unit: str | None, spread: float = 0.0) -> str:
    if unit in MONEY and abs(value) < 1e9:
        spread = min(spread or 1, 1)  # keeps the cents
    return number(value, spread) + ("" if not unit else unit if unit == "%" else f" {unit}")


def duration(seconds: float) -> str:
    """Such as "5 hours 20 minutes"."""
    if seconds < 60:
        return counted(seconds, "second")
    parts, left = [], round(seconds)
    for noun, size in _DURATIONS:
        count, left = divmod(left, size)
        if count:
            parts.append(counted(count, noun))
    return " ".join(parts)
