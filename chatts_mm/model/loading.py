"""Opening a checkpoint's networks in torch."""

from json import JSONDecodeError
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoTokenizer

from chatts_mm.encoders.hub import quiet
from chatts_mm.encoders.once import BUILDING
from chatts_mm.model.checkpoint import Checkpoint, checkpoint_path, unloadable
from chatts_mm.model.modeling import ChatTSForCausalLM
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.precision import device, has_fast_bf16

_HALVED_WIDTH = 1536
"""From this width on, a language model takes half the memory on a GPU that computes in bfloat16."""


def load(name: str | Path | None, *, gpu: bool = True, **options: Any) -> tuple[ChatTSForCausalLM, ChatTSProcessor]:
    """The bundled checkpoint, a folder or a hub name, ready to answer: on the GPU, if there is one and `gpu`.

    The `options` are those of `ChatTSForCausalLM.from_pretrained`.
    """
    path, place = checkpoint_path(name), device() if gpu else torch.device("cpu")
    (checkpoint := Checkpoint.named(name)).backbone_folders()
    try:
        if checkpoint.text["hidden_size"] >= _HALVED_WIDTH and place.type == "cuda" and has_fast_bf16():
            options.setdefault("dtype", torch.bfloat16)
        with BUILDING, quiet():
            model = ChatTSForCausalLM.from_pretrained(path, **options)
        tokenizer = AutoTokenizer.from_pretrained(model.config.backbone or path)
    except (SafetensorError, RuntimeError) as error:
        raise unloadable(name, "Its weights are damaged, or do not fit its config.json. Fetch them again.") from error
    except JSONDecodeError as error:
        raise unloadable(name, "Its tokenizer or its adapter's settings are damaged. Fetch them again.") from error
    except (OSError, TypeError, ValueError) as error:
        advice = "It must be a whole chatts-mm checkpoint, and its backbone needs the network once."
        raise unloadable(name, f"{str(error).splitlines()[0]} {advice}") from error
    torch.nn.Module.to(model, place)
    return model, ChatTSProcessor(tokenizer, model.config.encoder["patch_size"])
