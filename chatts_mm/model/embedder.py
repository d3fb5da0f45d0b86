"""The parts of the model that come before the language model's layers, on ONNX Runtime, and its tokenizer."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from chatts_mm.encoders.overview import Classes, Floats32, Patches
from chatts_mm.encoders.sessions import open_session
from chatts_mm.model.prompting import Prompter

TOWER_FILE, WORDS_FILE, TOKENIZER_FILE, PROMPTER_FILE = "tower.onnx", "words.npy", "tokenizer.json", "prompter.json"


def read_prompter(folder: Path) -> Prompter:
    settings = json.loads((folder / PROMPTER_FILE).read_text())
    return Prompter(Tokenizer.from_file(str(folder / TOKENIZER_FILE)), **settings)


class Embedder:
    """`words` is (vocabulary, hidden), in float32 or as the bits of bfloat16. Only the rows in use take memory."""

    def __init__(self, folder: Path) -> None:
        self.words, self._tower = np.load(folder / WORDS_FILE, mmap_mode="r"), open_session(folder / TOWER_FILE)

    def __call__(self, ids: Sequence[int], series: Sequence[Patches] = (), start: int = 0) -> Floats32:
        """(tokens from `start` on, hidden). The series fill the negative ids in reading order."""
        tokens = np.array(ids[start:])
        rows = np.asarray(self.words[tokens.clip(min=0)])
        embeddings = (rows.astype(np.uint32) << 16).view(np.float32) if rows.dtype == np.uint16 else rows
        if count := int((tokens < 0).sum()):
            # One at a time, so that a series' tokens are the same to the last bit in any company.
            patches = [self._run(["tokens"], one.features[None], one.length)[0][0] for one in series]
            embeddings[tokens < 0] = np.concatenate(patches)[-count:]
        return embeddings

    def classes(self, features: Floats32) -> Classes:
        return Classes(*self._run(Classes._fields, features, features.shape[1]))

    def _run(self, outputs: Sequence[str], features: Floats32, length: int) -> list[Floats32]:
        sizes, lengths = (np.full(len(features), count, np.int64) for count in (features.shape[1], length))
        return list(self._tower.run(list(outputs), {"features": features, "sizes": sizes, "lengths": lengths}))
