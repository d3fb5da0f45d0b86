"""The command that writes a model for a vLLM server that someone else starts."""

import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument

from chatts_mm.app.options import Model
from chatts_mm.app.output import notify, show
from chatts_mm.errors import InputError
from chatts_mm.writing import whole_folder


def export(folder: Annotated[Path, Argument(file_okay=False, help="A new folder.")], model: Model = None) -> None:
    """Write the language model for vLLM, and print the command that serves it."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose another folder.")
    with whole_folder(folder) as scratch, redirect_stdout(sys.stderr):  # where some libraries log
        from chatts_mm.model import vllm_export
        from chatts_mm.model.checkpoint import Checkpoint

        vllm_export.export(model, scratch)
        name = vllm_export.served_name(Checkpoint.named(model))
    notify(f"Wrote {folder}. Serve it with this command, and give chatts-mm its address as --vllm-url:")
    options = ["--host", "127.0.0.1", "--port", "8001", *vllm_export.required_options(name)]
    show(shlex.join(["vllm", "serve", str(folder), *options]))
