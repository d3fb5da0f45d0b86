"""Where results and notices go."""

import io
import json
import math
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from chatts_mm.errors import InputError
from chatts_mm.writing import whole_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from chatts_mm.answer import Answer

Deliver = Callable[[Callable[[Path | TextIO], None], Callable[[], "Figure"]], None]
"""Takes a way to write the table and a way to draw the plot."""
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PLOT_FORMATS = (".png", ".svg", ".pdf", ".jpg")


def show(text: str, end: str = "\n") -> None:
    """Print a result. Control characters in a file's names must not reach the terminal."""
    print(_CONTROL.sub(" ", text), end=end, flush=True)


def notify(text: str) -> None:
    print(_CONTROL.sub(" ", text), file=sys.stderr, flush=True)


def json_text(value: Any, indent: int | None = None) -> str:
    """Valid JSON: a number that is not finite becomes null."""
    try:
        return json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False)
    except ValueError:
        return json.dumps(_finite(value), indent=indent, ensure_ascii=False)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def csv_text(write: Callable[[TextIO], None]) -> str:
    """What a result's `to_csv` writes."""
    write(table := io.StringIO())
    return table.getvalue()


def answer_dict(answer: "Answer") -> dict[str, Any]:
    """For JSON, with what reading its data assumed."""
    return answer.to_dict() | {"notices": list(answer.data.notices)}


def show_json(value: Any) -> None:
    show(json_text(value, indent=2))


def plot_file(path: Path) -> AbstractContextManager[Path]:
    if path.suffix.lower() not in _PLOT_FORMATS:
        raise InputError(f"A plot's name must end in one of: {', '.join(_PLOT_FORMATS)}.")
    return whole_file(path)


def keep(inputs: Sequence[str | Path | None], outputs: Sequence[Path | None]) -> None:
    """Refuses to write over what is read, or twice to one file."""
    written = [path for path in outputs if path]
    for i, output in enumerate(written):
        if output.exists() and any(file and Path(file).exists() and output.samefile(file) for file in inputs):
            raise InputError(f"Writing to {output} would replace the file that is read. Choose another name.")
        if output.resolve() in [other.resolve() for other in written[:i]]:
            raise InputError(f"{output} is named for two outputs. Choose another name for one.")


@contextmanager
def delivering(output: Path | None, plot: Path | None, *, quiet: bool = False) -> Iterator[Deliver]:
    """Claims the files first, so that a bad path fails early. A table with no file is printed, unless `quiet`."""
    with ExitStack() as stack:
        picture = stack.enter_context(plot_file(plot)) if plot else None
        table = stack.enter_context(whole_file(output)) if output else io.StringIO()

        def deliver(write: Callable[[Path | TextIO], None], draw: Callable[[], "Figure"]) -> None:
            if output or not quiet:
                write(table)
            if isinstance(table, io.StringIO):
                show(table.getvalue(), end="")
            if picture:
                draw().savefig(picture, dpi=120)

        yield deliver
