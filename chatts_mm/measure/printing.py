"""How figures, durations and lists are written in answers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

_DURATIONS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def number(value: float, spread: float = 0.0) -> str:
    """Six significant digits, every whole digit, and no trailing zeros.

    More digits are kept when they are needed to show a `spread` that is tiny beside the value.
    """
    if value == 0:
        return "0"
    if not 1e-6 <= abs(value) < 1e18:
        return f"{value:.6g}"
    magnitude = int(np.floor(np.log10(abs(value))))
    digits = max(6, magnitude + 1, magnitude - int(np.floor(np.log10(spread))) + 3 if spread > 0 else 0)
    return np.format_float_positional(value, precision=min(digits, 15), fractional=False, trim="-")


def rounded(value: float, width: float) -> float:
    """To four significant digits, or as many as show an interval of this width."""
    finer = np.log10(abs(value) / width) + 2 if value and width > 0 else 0
    return float(f"{value:.{int(np.clip(finer, 4, 15))}g}")


def quantity(value: float, unit: str | None, spread: float = 0.0) -> str:
    return number(value, spread) + ("" if not unit else unit if unit == "%" else f" {unit}")


def counted(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def duration(length: pd.Timedelta) -> str:
    """Such as "5 hours 20 minutes"."""
    seconds = length.total_seconds()
    if seconds < 60:
        return counted(seconds, "second")
    parts, left = [], round(seconds)
    for noun, size in _DURATIONS:
        count, left = divmod(left, size)
        if count:
            parts.append(counted(count, noun))
    return " ".join(parts)


def listed(items: Sequence[str], limit: int = 8, last: str = "and") -> str:
    shown = [*items[:limit], f"{len(items) - limit} more"] if len(items) > limit + 1 else list(items)
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)
