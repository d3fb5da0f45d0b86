"""Where results and notices go."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from chatts_mm.errors import InputError

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PLOT_FORMATS = (".png", ".svg", ".pdf", ".jpg")


def show(text: str, end: str = "\n") -> None:
    """Print a result. Control characters in a file's names must not reach the terminal."""
    print(_CONTROL.sub(" ", text), end=end, flush=True)


def notify(text: str) -> None:
    print(_CONTROL.sub(" ", text), file=sys.stderr, flush=True)


def show_json(value: Any) -> None:
    show(json.dumps(value, indent=2, ensure_ascii=False))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only once it is whole."""
    try:
        scratch = tempfile.TemporaryDirectory(dir=path.parent, prefix=".chatts-mm-")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    with scratch as folder:
        yield Path(folder) / path.name
        os.replace(Path(folder) / path.name, path)


def plot_file(path: Path) -> AbstractContextManager[Path]:
    if path.suffix.lower() not in _PLOT_FORMATS:
        raise InputError(f"A plot's name must end in one of: {', '.join(_PLOT_FORMATS)}.")
    return replacing(path)
