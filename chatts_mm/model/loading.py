"""Finding and opening a checkpoint."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from transformers import AutoTokenizer
from transformers.utils import logging

from chatts_mm.errors import InputError
from chatts_mm.model.modeling import ChatTSForCausalLM
from chatts_mm.model.processing import ChatTSProcessor

BUNDLED = Path(__file__).parent.parent / "checkpoint"


def checkpoint_path(name: str | Path | None) -> str:
    return str(BUNDLED if name in (None, "bundled") else name)


def load(name: str | Path | None) -> tuple[ChatTSForCausalLM, ChatTSProcessor]:
    """The bundled checkpoint, a folder or a hub name, ready to answer."""
    path = checkpoint_path(name)
    logging.set_tqdm_hook(lambda factory, args, options: factory(*args, **{**options, "disable": True}))
    try:
        model = ChatTSForCausalLM.from_pretrained(path)
        tokenizer = AutoTokenizer.from_pretrained(model.config.backbone or path)
    except (OSError, TypeError, ValueError, SafetensorError) as error:
        raise InputError(
            f"Could not load the model {str(name or 'bundled')!r}: {str(error).splitlines()[0]} "
            "It must be a chatts-mm checkpoint, and its backbone needs the network once."
        ) from error
    finally:
        logging.set_tqdm_hook(None)
    if torch.cuda.is_available():
        model.cuda()
    return model, ChatTSProcessor(tokenizer, model.config.encoder["patch_size"])
