"""Packing conversations into rows as a tree, so that what they share is computed once.

Each token attends to its own conversation's earlier tokens and has its position there, so the loss is that of
the conversations run one by one.
"""

import numpy as np
import torch

from chatts_mm.encoders.overview import Patches
from chatts_mm.model.prompting import Prompt
from chatts_mm.train.loop import Batch


class Row:
    def __init__(self, size: int) -> None:
        self.size = size
        self.ids: list[int] = []
        self.positions: list[int] = []
        self.series: list[Patches] = []
        self.targets: list[tuple[int, int]] = []
        """(the place that predicts, the token it should predict)"""
        self.mask = np.eye(size, dtype=bool)
        self._children: dict[tuple[int, int], int] = {}

    @property
    def free(self) -> int:
        return self.size - len(self.ids)

    def add(self, prompt: Prompt) -> bool:
        """Add the conversation if its new tokens fit."""
        parent, shared = -1, 0
        while shared < len(prompt.ids) and (parent, prompt.ids[shared]) in self._children:
            parent, shared = self._children[parent, prompt.ids[shared]], shared + 1
        if len(prompt.ids) - shared > self.free:
            return False
        seen = sum(token < 0 for token in prompt.ids[:shared])
        for patches in prompt.series:
            self.series += [patches] * (seen <= 0)
            seen -= len(patches.keys)
        for position in range(shared, len(prompt.ids)):
            place, token = len(self.ids), prompt.ids[position]
            if parent >= 0:
                self.mask[place] |= self.mask[parent]
            if prompt.written[position]:
                self.targets.append((parent, token))
            self.ids.append(token)
            self.positions.append(position)
            self._children[parent, token] = place
            parent = place
        return True


def collate(rows: list[Row]) -> Batch:
    size = rows[0].size
    for patches in (patches for row in rows for patches in row.series):
        _ = patches.features  # cached here, in the data loader's process
    targets = torch.tensor([(i * size + place, token) for i, row in enumerate(rows) for place, token in row.targets])
    return {
        "input_ids": torch.tensor([row.ids + [0] * row.free for row in rows]),
        "position_ids": torch.tensor([row.positions + [0] * row.free for row in rows]),
        "mask": torch.from_numpy(np.stack([row.mask for row in rows]))[:, None],
        "series": [patches for row in rows for patches in row.series],
        "places": targets[:, 0],
        "targets": targets[:, 1],
    }
