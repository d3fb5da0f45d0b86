"""A frozen sentence encoder."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chatts_mm.encoders.once import built_once

Embed = Callable[[Sequence[str]], NDArray[np.float32]]

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
BATCH_SIZE = 64
MAX_TOKENS = 256
TOKENIZING = Lock()
"""A fast tokenizer changes its own settings as it encodes, which fails if another thread is using it."""


class SentenceEncoder:
    """Turns texts into unit vectors by mean pooling. Neither torch nor the model is loaded until the first call."""

    def __init__(self, model: str = DEFAULT_MODEL) -> None:
        self.model = model

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row for each text."""
        _, network = self._loaded
        vectors = np.empty((len(texts), network.config.hidden_size), dtype=np.float32)
        for row, tokens in zip(vectors, self.tokens(texts), strict=True):
            row[:] = tokens.sum(0)
            row /= np.linalg.norm(row)
        return vectors

    def tokens(self, texts: Sequence[str]) -> list[NDArray[np.float32]]:
        """(tokens, width) for each text."""
        import torch

        tokenizer, network = self._loaded
        found: list[NDArray[np.float32]] = []
        for start in range(0, len(texts), BATCH_SIZE):
            some = list(texts[start : start + BATCH_SIZE])
            with TOKENIZING:
                batch = tokenizer(some, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
            with torch.inference_mode(), torch.autocast("cpu", enabled=False):
                states = network(**batch).last_hidden_state.numpy()
            found += [row[:count] for row, count in zip(states, batch["attention_mask"].sum(1), strict=True)]
        return found

    @built_once
    def _loaded(self) -> tuple[Any, Any]:
        """The tokenizer and network. The hub is asked only when they are not on disk."""
        with quiet():
            try:
                return self._load(local_files_only=True)
            except OSError:
                return self._load(local_files_only=False)

    def _load(self, *, local_files_only: bool) -> tuple[Any, Any]:
        from transformers import AutoModel, AutoTokenizer

        network = AutoModel.from_pretrained(self.model, local_files_only=local_files_only)
        tokenizer = AutoTokenizer.from_pretrained(self.model, local_files_only=local_files_only)
        return tokenizer, network.eval().requires_grad_(False)


@contextmanager
def quiet() -> Iterator[None]:
    """Hide the progress bars and warnings of transformers, then put its settings back."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
