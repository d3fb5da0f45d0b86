"""A frozen sentence encoder, on ONNX Runtime."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chatts_mm.encoders.hub import model_file
from chatts_mm.encoders.once import built_once
from chatts_mm.encoders.sessions import open_session

Embed = Callable[[Sequence[str]], NDArray[np.float32]]

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_EXPORTS = {DEFAULT_MODEL: "Xenova/all-MiniLM-L6-v2"}
"""The same weights in ONNX. Any other model must have its own onnx/model.onnx."""
BATCH_SIZE = 16
MAX_TOKENS = 256


class SentenceEncoder:
    """Turns texts into unit vectors by mean pooling. The model is not loaded until the first call."""

    def __init__(self, model: str = DEFAULT_MODEL) -> None:
        self.model = model

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row for each text."""
        vectors = np.empty((len(texts), self._loaded[1].get_outputs()[0].shape[-1]), dtype=np.float32)
        for row, tokens in zip(vectors, self.tokens(texts), strict=True):
            row[:] = tokens.sum(0)
            row /= np.linalg.norm(row)
        return vectors

    def tokens(self, texts: Sequence[str]) -> list[NDArray[np.float32]]:
        """(tokens, width) for each text. Texts of similar length run together, to save padding."""
        tokenizer, network = self._loaded
        order, found = sorted(range(len(texts)), key=lambda i: len(texts[i])), dict[int, NDArray[np.float32]]()
        for start in range(0, len(texts), BATCH_SIZE):
            batch = tokenizer.encode_batch([texts[i] for i in order[start : start + BATCH_SIZE]])
            ids, mask = np.array([(one.ids, one.attention_mask) for one in batch], np.int64).swapaxes(0, 1)
            known = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            states = network.run(None, {one.name: known[one.name] for one in network.get_inputs()})[0]
            found |= {i: row[:count] for i, row, count in zip(order[start:], states, mask.sum(1), strict=False)}
        return [found[i] for i in range(len(texts))]

    @built_once
    def _loaded(self) -> tuple[Any, Any]:
        from tokenizers import Tokenizer

        source = _EXPORTS.get(self.model, self.model)
        tokenizer = Tokenizer.from_file(str(model_file(source, "tokenizer.json")))
        tokenizer.enable_truncation(MAX_TOKENS)
        tokenizer.enable_padding()
        return tokenizer, open_session(model_file(source, "onnx/model.onnx"))
