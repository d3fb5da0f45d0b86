"""Pretrained models' files, from a folder or the hub."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from chatts_mm.errors import InputError


def model_file(model: str, name: str) -> Path:
    """The hub is asked only for a file that is not on disk."""
    if Path(model).is_dir():
        if not (path := Path(model) / name).is_file():
            raise InputError(f"The folder {model} has no {name}.")
        return path
    from huggingface_hub import hf_hub_download

    for on_disk in (True, False):
        with suppress(OSError, ValueError):
            return Path(hf_hub_download(model, name, local_files_only=on_disk))
    raise InputError(
        f"Could not fetch {name} of the model {model!r}. "
        "It must be a folder or be on the Hugging Face hub, whose models need the network once."
    )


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
