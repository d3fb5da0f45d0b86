"""Numbers, counts and lists in a sentence."""

from collections.abc import Iterable, Sequence

import numpy as np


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


def counted(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], limit: int = 8, last: str = "and", count: int = 0) -> str:
    """`count` is how many there are, if `items` are only the first few."""
    count = count or len(items)
    shown = [*items[:limit], f"{count - limit} more"] if count > limit + 1 else list(items)
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def quoted(items: Iterable[str], limit: int = 5) -> str:
    """The first few of a user's names or cells, for a message."""
    return listed([f'"{item if len(item) <= 60 else item[:57] + "..."}"' for item in items], limit)
