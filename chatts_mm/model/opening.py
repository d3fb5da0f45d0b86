"""Choosing the backend that runs a checkpoint."""

import logging
from collections.abc import Sequence
from pathlib import Path

import torch
from transformers import AutoTokenizer

from chatts_mm.errors import InputError
from chatts_mm.model.backend import Backend
from chatts_mm.model.config import ChatTSConfig
from chatts_mm.model.engine_names import chosen
from chatts_mm.model.loading import load, load_config
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.model.torch_backend import TorchBackend

_NARROWEST = 256
"""A narrower model is quick as it is."""


def open_backend(
    name: str | Path | None, engine: str = "auto", vllm_url: str | None = None, vllm_options: str | Sequence[str] = ()
) -> tuple[Backend, ChatTSProcessor]:
    """With "local", ONNX Runtime runs any model that it can and that is worth converting, unless there is a GPU."""
    if (engine := chosen(engine, vllm_url, vllm_options)) == "vllm":
        from chatts_mm.model.vllm_backend import VllmBackend

        try:
            remote = VllmBackend(name, load_config(name), vllm_url, vllm_options)
        except OSError as error:
            raise InputError(_no_room(error)) from error
        return remote, remote.processor
    if engine == "onnx" or (engine == "local" and not torch.cuda.is_available()):
        from chatts_mm.model.converting import convertible

        config = load_config(name)
        if not convertible(config.text_config):
            if engine == "onnx":
                raise InputError("The onnx engine does not run this kind of language model. Use the torch engine.")
        elif engine == "onnx" or config.text_config.hidden_size >= _NARROWEST:
            try:
                return _open_converted(name, config)
            except OSError as error:
                if engine == "onnx":
                    raise InputError(_no_room(error)) from error
                logging.getLogger("chatts_mm").warning("note: %s Until then, answers are slower.", _no_room(error))
    model, processor = load(name)
    return TorchBackend(model), processor


def _no_room(error: OSError) -> str:
    return f"Could not keep the converted model: {error}. Set CHATTS_MM_CACHE to a folder with room."


def _open_converted(name: str | Path | None, config: ChatTSConfig) -> tuple[Backend, ChatTSProcessor]:
    from chatts_mm.model.converting import converted
    from chatts_mm.model.onnx_backend import OnnxBackend

    with converted(name, config) as folder:
        tokenizer = AutoTokenizer.from_pretrained(folder)
        return OnnxBackend(folder, config), ChatTSProcessor(tokenizer, config.encoder["patch_size"])
