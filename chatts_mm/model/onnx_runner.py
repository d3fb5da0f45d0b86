"""One pass of the converted graph over the new tokens of some slots of a cache."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from chatts_mm.encoders.overview import Floats32
from chatts_mm.encoders.sessions import open_session
from chatts_mm.model.prompt_cache import PromptCache, Slot

GRAPH_FILE, ROTARY_FILE = "decoder.onnx", "rotary.npz"


class Chunk(NamedTuple):
    """`embeddings` (tokens, hidden) follow what the slot holds. Logits are `wanted` after the last so many."""

    slot: Slot
    embeddings: Floats32
    wanted: int


class Runner:
    """One thread at a time. A token's logits do not depend on what else is in its pass."""

    def __init__(self, folder: Path) -> None:
        self._session = open_session(folder / GRAPH_FILE, optimise=False)  # it is written as it should run
        with np.load(folder / ROTARY_FILE) as rotary:
            self._frequencies, self._factor = rotary["frequencies"], float(rotary["factor"])
        self.head = 2 * len(self._frequencies)
        self._rotation = {"cos": np.empty(0), "sin": np.empty(0)}

    def __call__(self, cache: PromptCache, chunks: Sequence[Chunk]) -> list[Floats32]:
        """(wanted, vocabulary) for each chunk."""
        places = [chunk.slot.place for chunk in chunks]
        first, end = min(places), max(places) + 1
        binding, inputs = self._session.io_binding(), _packed(chunks, first, end) | self._rotations(cache.positions)
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        binding.bind_output("logits")
        states = cache.states[:, first:end]
        address, shape = states.ctypes.data, states.shape[1:]
        for i in range(len(states)):
            binding.bind_input(f"past{i}", "cpu", 0, np.float32, shape, address + i * states.strides[0])
            binding.bind_output(f"present{i}", "cpu", 0, np.float32, shape, address + i * states.strides[0])
        self._session.run_with_iobinding(binding)
        logits = binding.get_outputs()[0].numpy().copy()
        return np.split(logits, np.cumsum([chunk.wanted for chunk in chunks[:-1]], dtype=int))

    def _rotations(self, positions: int) -> dict[str, Any]:
        if len(self._rotation["cos"]) < positions:
            angles = np.outer(np.arange(positions, dtype=np.float32), self._frequencies)
            self._rotation = {name: getattr(np, name)(angles) * self._factor for name in self._rotation}
        return self._rotation


def _packed(chunks: Sequence[Chunk], first: int, end: int) -> dict[str, Any]:
    """The graph's inputs for the slots from `first` to `end`."""
    # Attention sums a lone row in another order, which 8-bit rounding then magnifies. So rows come in pairs.
    even = [len(chunk.embeddings) + len(chunk.embeddings) % 2 for chunk in chunks]
    padded = np.zeros((end - first, max(even)), np.int32)
    counts, lasts = np.zeros((2, end - first), np.int32)
    packed, wanted = list[int](), list[int]()
    for (slot, embeddings, rows), count in zip(chunks, even, strict=True):
        row, start, tokens = slot.place - first, len(packed), len(embeddings)
        padded[row, :tokens] = range(start, start + tokens)
        counts[row], lasts[row] = count, len(slot.held) + count - 1
        packed += range(row * max(even), row * max(even) + tokens)
        wanted += range(start + tokens - rows, start + tokens)
    integers = {"packed": packed, "wanted": wanted, "longest": lasts.max() + 1}
    inputs = {name: np.array(value, np.int32) for name, value in integers.items()}
    joined = np.concatenate([chunk.embeddings for chunk in chunks])
    return inputs | {"embeddings": joined, "padded": padded, "counts": counts, "lasts": lasts}
