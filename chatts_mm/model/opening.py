"""Choosing the backend that runs a checkpoint. Once the model is converted, a CPU needs no import of torch."""

import ctypes
import logging
import platform
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from chatts_mm.errors import InputError, Unwritable
from chatts_mm.model.backend import Backend
from chatts_mm.model.checkpoint import Checkpoint
from chatts_mm.model.embedder import read_prompter
from chatts_mm.model.engine_names import chosen
from chatts_mm.model.kept import kept
from chatts_mm.model.onnx_backend import OnnxBackend
from chatts_mm.model.prompting import Prompter

_NARROWEST = 256
"""A narrower model is quick as it is."""
_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"


def open_backend(
    name: str | Path | None, engine: str = "auto", vllm_url: str | None = None, vllm_options: str | Sequence[str] = ()
) -> tuple[Backend, Prompter]:
    """With "local", ONNX Runtime runs any model that it can and that is worth converting, unless there is a GPU."""
    engine, checkpoint = chosen(engine, vllm_url, vllm_options), Checkpoint.named(name)
    if engine == "vllm":
        from chatts_mm.model.vllm_backend import VllmBackend

        try:
            remote = VllmBackend(checkpoint, vllm_url, vllm_options)
        except (OSError, Unwritable) as error:
            raise InputError(_no_room(error)) from error
        return remote, remote.processor
    if engine == "onnx" and not _convertible(checkpoint.text):
        raise InputError("The onnx engine does not run this kind of language model. Use the torch engine.")
    worthwhile = _convertible(checkpoint.text) and checkpoint.text["hidden_size"] >= _NARROWEST
    if engine == "onnx" or (engine == "local" and worthwhile and not _has_gpu()):
        try:
            return _open_converted(checkpoint)
        except (OSError, Unwritable) as error:
            if engine == "onnx":
                raise InputError(_no_room(error)) from error
            logging.getLogger("chatts_mm").warning("note: %s Until then, answers are slower.", _no_room(error))
    from chatts_mm.model.loading import load
    from chatts_mm.model.torch_backend import TorchBackend

    model, processor = load(name)
    return TorchBackend(model), processor


def _convertible(text: dict[str, Any]) -> bool:
    """Whether the graph computes what this language model does."""
    return (
        text.get("model_type") in ("llama", "qwen2", "qwen3")
        and text.get("hidden_act") == "silu"
        and not text.get("sliding_window")
        and (text.get("rope_parameters") or {}).get("rope_type") in ("default", "linear", "llama3", "yarn")
        and (text.get("head_dim") or text["hidden_size"] // text["num_attention_heads"]) % 16 == 0
    )


def _has_gpu() -> bool:
    """Torch takes seconds to import, so it is asked only where it is loaded or where there is a GPU's driver."""
    apple, driver = (sys.platform, platform.machine()) == ("darwin", "arm64"), Path("/dev/kfd").exists()
    with suppress(OSError):
        driver = driver or bool(ctypes.CDLL(_DRIVER))
    if not (apple or driver or "torch" in sys.modules):
        return False
    from chatts_mm.precision import device

    return device().type != "cpu"


def _no_room(error: Exception) -> str:
    cause = error.__cause__ if isinstance(error, Unwritable) and error.__cause__ else error
    return f"Could not keep the converted model: {cause}. Set CHATTS_MM_CACHE to a folder with room."


def _open_converted(checkpoint: Checkpoint) -> tuple[Backend, Prompter]:
    def write(folder: Path) -> None:
        from chatts_mm.model.converting import convert

        convert(checkpoint.name, folder)

    with kept("onnx", checkpoint, "Converting the model to 8 bits", write) as folder:
        return OnnxBackend(folder, checkpoint.text), read_prompter(folder)
