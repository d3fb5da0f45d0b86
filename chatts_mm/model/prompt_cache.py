"""The keys and values of recent prompts, in a fixed number of slots."""

import math
import mmap
import time
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

_GRACE = 0.3
"""Seconds for which a slot is left to its conversation, which may be about to go on."""


def shared(first: Sequence[int], second: Sequence[int]) -> int:
    """The length of their common prefix."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((i for i, (one, other) in pairs if one != other), min(len(first), len(second)))


@dataclass(eq=False)
class Slot:
    place: int
    held: tuple[int, ...] = ()
    """The tokens whose keys and values it has."""
    asked: tuple[int, ...] = ()
    """The last prompt that it served, without its draft."""
    scored: tuple[tuple[int, ...], Any] = ((), ())
    """The tokens of its last pass, and the logits after each of the last few."""
    used: float = -math.inf


class PromptCache:
    """`states` is (2 * layers, slots, key heads, positions, head). Memory is taken only as it is written to.

    The first `kept` slots hold the latest conversations. The rest are used only while all of those are busy.
    """

    def __init__(self, sizes: Sequence[int], slots: int, kept: int, positions: int) -> None:
        layers, heads, head = sizes
        shape = 2 * layers, slots, heads, positions, head
        memory = mmap.mmap(-1, 4 * math.prod(shape), access=mmap.ACCESS_COPY)
        self.states = np.frombuffer(memory, np.float32).reshape(shape)
        self.slots, self.positions, self._kept = [Slot(place) for place in range(slots)], positions, kept

    def continued(self, ids: tuple[int, ...], busy: Container[Slot]) -> Slot | None:
        """The slot whose last prompt this one extends."""
        own = [one for one in self.slots if one.asked and one.asked == ids[: len(one.asked)] and one not in busy]
        return max(own, key=lambda slot: len(slot.asked), default=None)

    def spare(self, busy: Container[Slot]) -> Slot | None:
        idle = [one for one in self.slots if one not in busy and one.used < time.monotonic() - _GRACE]
        return min(idle, key=lambda slot: slot.used if slot.place < self._kept else math.inf, default=None)

    def assign(self, slot: Slot, ids: tuple[int, ...], source: "PromptCache") -> None:
        """Leave in the slot the longest prefix of `ids` that it or the `source` holds. The last token is never kept."""
        slot.held = slot.held[: shared(slot.held, ids[:-1])]
        if len(slot.held) < len(ids) - 1:
            best = max(source.slots, key=lambda one: shared(one.held, ids))
            if (end := shared(best.held, ids[:-1])) > len(slot.held):
                new = slice(len(slot.held), end)
                self.states[:, slot.place, :, new] = source.states[:, best.place, :, new]
                slot.held = ids[:end]
        slot.asked = ids
