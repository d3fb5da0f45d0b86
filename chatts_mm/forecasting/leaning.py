"""Changes that a scenario expects without giving their size, and the sentence that says them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chatts_mm.forecasting.guidance import Lean
from chatts_mm.series import Floats
from chatts_mm.wording import listed

_NOUNS = {"up": "rise", "down": "fall", "volatile": "spell of larger swings"}
_THIRDS = ("early", "in the middle", "late")


class Change(NamedTuple):
    direction: str
    """up, down or volatile"""
    strength: str
    """slight, steep or nothing"""
    cover: Floats
    """(horizon,): the share of each step in which it holds"""


def changes_of(leans: Sequence[Lean], horizon: int) -> list[Change]:
    return [Change(lean.direction, lean.strength, lean.cover(horizon)) for lean in leans]


def _when(cover: Floats) -> str:
    thirds = [third for third, part in zip(_THIRDS, np.array_split(cover, 3), strict=True) if part.any()]
    return "throughout" if len(thirds) == min(3, len(cover)) else " and ".join(thirds)


def sentence_for(changes: Sequence[Change]) -> str:
    """Without numbers, as ScenarioDiff's scenarios are."""
    parts = [" ".join(filter(None, ("a", c.strength, _NOUNS[c.direction], _when(c.cover)))) for c in changes]
    return f"Expect {listed(parts)}." if parts else ""


def lean_of(changes: Sequence[Change]) -> Floats | None:
    signs = {"up": 1, "down": -1, "volatile": 0}
    return np.sum([signs[change.direction] * change.cover for change in changes], axis=0) if changes else None
