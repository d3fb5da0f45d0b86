"""How figures, durations and lists are written in answers."""

from collections.abc import Sequence

import numpy as np

_DURATIONS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def number(value: float, spread: float = 0.0) -> str:
    """Six significant digits, every whole digit, and no trailing zeros.

    More digits are kept to show a `spread` that is tiny beside the value, unless it is only rounding.
    """
    if value == 0 or not np.isfinite(value):
        return f"{value + 0:g}"
    magnitude = int(np.floor(np.log10(abs(value))))
    finest = magnitude - int(np.floor(np.log10(spread))) if 8 * np.spacing(abs(value)) < spread < np.inf else 0
    digits = min(max(6, finest + 3), 15 if finest < 14 else 17)
    if not 1e-6 <= abs(value) < 1e18:
        return f"{value:.{digits}g}"
    return np.format_float_positional(value, precision=max(digits, magnitude + 1), fractional=False, trim="-")


def rounded(value: float, width: float) -> float:
    """To four significant digits, or as many as show an interval of this width."""
    finer = np.log10(abs(value) / width) + 2 if value and width > 0 else 0
    return float(f"{value:.{int(np.clip(finer, 4, 15))}g}")


def quantity(value: float, unit: str | None, spread: float = 0.0) -> str:
    return number(value, spread) + ("" if not unit else unit if unit == "%" else f" {unit}")


def counted(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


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


def listed(items: Sequence[str], limit: int = 8, last: str = "and", count: int = 0) -> str:
    """`count` is how many there are, if `items` are only the first few."""
    count = count or len(items)
    shown = [*items[:limit], f"{count - limit} more"] if count > limit + 1 else list(items)
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)
