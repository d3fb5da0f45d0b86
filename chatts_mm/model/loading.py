"""Finding and opening a checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from safetensors import SafetensorError
from transformers import AutoTokenizer
from transformers.utils import logging

from chatts_mm.diffusion.decoder import CONFIG_FILE, Decoder
from chatts_mm.encoders.text import SentenceEncoder
from chatts_mm.errors import InputError
from chatts_mm.model.config import ChatTSConfig
from chatts_mm.model.modeling import ChatTSForCausalLM
from chatts_mm.model.processing import ChatTSProcessor

BUNDLED = Path(__file__).parent.parent / "checkpoint"


def checkpoint_path(name: str | Path | None) -> str:
    return str(BUNDLED if name in (None, "bundled") else name)


def checkpoint_folder(name: str | Path | None) -> Path:
    """On this machine; a hub name is fetched."""
    path = checkpoint_path(name)
    try:
        return Path(path if Path(path).is_dir() else snapshot_download(path))
    except (OSError, ValueError) as error:
        raise InputError(f"{path!r} is neither a folder nor a checkpoint that the hub gives.") from error


def load_decoder(name: str | Path | None, encoder: SentenceEncoder | None = None) -> Decoder:
    """The checkpoint's decoder, or the bundled one if it has none: any decoder works with any language model."""
    folder = checkpoint_folder(name)
    return Decoder.load(folder if (folder / CONFIG_FILE).exists() else BUNDLED, encoder)


@contextmanager
def loading(name: str | Path | None) -> Iterator[None]:
    """No progress bars, and a plain message if the checkpoint's files fail."""
    logging.set_tqdm_hook(lambda factory, args, options: factory(*args, **{**options, "disable": True}))
    try:
        yield
    except (OSError, TypeError, ValueError, SafetensorError) as error:
        raise InputError(
            f"Could not load the model {str(name or 'bundled')!r}: {str(error).splitlines()[0]} "
            "It must be a chatts-mm checkpoint, and its backbone needs the network once."
        ) from error
    finally:
        logging.set_tqdm_hook(None)


def load_config(name: str | Path | None) -> ChatTSConfig:
    with loading(name):
        return ChatTSConfig.from_pretrained(checkpoint_path(name))


def load(name: str | Path | None, *, cuda: bool = True) -> tuple[ChatTSForCausalLM, ChatTSProcessor]:
    """The bundled checkpoint, a folder or a hub name, ready to answer: on the GPU, if there is one and `cuda`."""
    path = checkpoint_path(name)
    with loading(name):
        model = ChatTSForCausalLM.from_pretrained(path)
        tokenizer = AutoTokenizer.from_pretrained(model.config.backbone or path)
    if cuda and torch.cuda.is_available():
        model.cuda()
    return model, ChatTSProcessor(tokenizer, model.config.encoder["patch_size"])
