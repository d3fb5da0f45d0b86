"""Choosing the backend that runs a checkpoint in this process."""

import logging
from pathlib import Path

import torch
from transformers import AutoTokenizer

from chatts_mm.errors import InputError
from chatts_mm.model.backend import Backend
from chatts_mm.model.config import ChatTSConfig
from chatts_mm.model.loading import checkpoint_path, load, loading
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.model.torch_backend import TorchBackend

ENGINES = ("auto", "onnx", "torch")
_NARROWEST = 256
"""A narrower model is quick as it is."""


def open_backend(name: str | Path | None, engine: str = "auto") -> tuple[Backend, ChatTSProcessor]:
    """With "auto", ONNX Runtime runs any model that it can and that is worth converting, unless there is a GPU."""
    if engine not in ENGINES:
        raise InputError(f"There is no engine {engine!r}. Choose one of {', '.join(ENGINES)}.")
    if engine == "onnx" or (engine == "auto" and not torch.cuda.is_available()):
        from chatts_mm.model.converting import convertible

        with loading(name):
            config = ChatTSConfig.from_pretrained(checkpoint_path(name))
        if not convertible(config.text_config):
            if engine == "onnx":
                raise InputError("The onnx engine does not run this kind of language model. Use the torch engine.")
        elif engine == "onnx" or config.text_config.hidden_size >= _NARROWEST:
            try:
                return _open_converted(name, config)
            except OSError as error:
                fault = f"Could not keep the converted model: {error}. Set CHATTS_MM_CACHE to a folder with room."
                if engine == "onnx":
                    raise InputError(fault) from error
                logging.getLogger("chatts_mm").warning("note: %s Until then, answers are slower.", fault)
    model, processor = load(name)
    return TorchBackend(model), processor


def _open_converted(name: str | Path | None, config: ChatTSConfig) -> tuple[Backend, ChatTSProcessor]:
    from chatts_mm.model.converting import converted
    from chatts_mm.model.onnx_backend import OnnxBackend

    with converted(name, config) as folder:
        tokenizer = AutoTokenizer.from_pretrained(folder)
        return OnnxBackend(folder, config), ChatTSProcessor(tokenizer, config.encoder["patch_size"])
