"""Writing files and folders whole: a write that is cut short leaves what was there before.

Both helpers yield a hidden draft on the same disk, which takes its place when the block ends without an error.
"""

import errno
import os
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from chatts_mm.errors import InputError, Unwritable

if TYPE_CHECKING:
    import pandas as pd

DRAFT_PREFIX = ".chatts-mm-"
_OWN_PREFIX = f"{DRAFT_PREFIX}{re.sub(r'[^A-Za-z0-9]', '', platform.node())}-"
_NO_ROOM = tuple(map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)))
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A path with the same name to write to. A link is written through, and an old file's permissions are kept.

    A device or a pipe, such as /dev/stdout, is sent the draft's bytes. The folder must exist.
    """
    path = Path(os.path.expanduser(path))
    with _explained(path):
        stream, target = _stream(path), Path(os.path.realpath(path))
        if not target.parent.exists() and stream is None:
            raise Unwritable(f"Cannot write {path}: there is no folder {target.parent}. Create it first.")
        if path.is_dir():
            raise Unwritable(f"Cannot write {path}: it is a folder. Give a file's name.")
        if stream is None and target.exists() and not os.access(target, os.W_OK):
            raise Unwritable(f"Cannot write {path}: it is read-only. Choose another name.")
    with _scratch(path, target.parent if stream is None else Path(tempfile.gettempdir())) as scratch:
        yield (draft := scratch / path.name)
        with _explained(path):
            if stream is None:
                _ready(draft, target)
                draft.replace(target)
                return
            sys.stdout.flush()
            with draft.open("rb") as source, open(stream, "ab", closefd=stream is path) as sink:
                shutil.copyfileobj(source, sink)


@contextmanager
def whole_folder(path: str | os.PathLike[str], *, alone: bool = False, stale: Collection[str] = ()) -> Iterator[Path]:
    """An empty folder to fill. What `path` holds under other names stays, unless the new files are to be `alone`.

    Old files with `stale` names go too. Missing parents are made.
    """
    path = Path(os.path.expanduser(path))
    target = Path(os.path.realpath(path))
    with _explained(path):
        if target.exists() and not target.is_dir():
            raise Unwritable(f"Cannot write {path}: it is a file. Give a folder's name.")
        target.parent.mkdir(parents=True, exist_ok=True)
    with _scratch(path, target if target.exists() else target.parent) as scratch:
        (draft := scratch / "new").mkdir()
        yield draft
        with _explained(path):
            for file in filter(Path.is_file, draft.rglob("*")):
                _ready(file, target / file.relative_to(draft))
            if target.exists():
                _exchange(draft, target, scratch / "old", os.listdir(target) if alone else stale)
            else:
                draft.rename(target)


def as_text(cell: str) -> str:
    """So that a spreadsheet does not take it for a formula."""
    return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def write_csv(frame: "pd.DataFrame", target: str | Path | TextIO) -> None:
    """To a file, whole, or to an open stream."""
    if isinstance(target, str | os.PathLike):
        with whole_file(target) as draft:
            frame.to_csv(draft, lineterminator="\n")
    else:
        frame.to_csv(target, lineterminator="\n")


def _stream(path: Path) -> Path | int | None:
    """What to send bytes to, if `path` cannot be replaced. Our own output may have been redirected to a plain file."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return path if path.exists() and not path.is_file() else None


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Unwritable(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def _scratch(path: Path, parent: Path) -> Iterator[Path]:
    with _explained(path):
        _sweep(parent)
        scratch = Path(tempfile.mkdtemp(prefix=f"{_OWN_PREFIX}{os.getpid()}-", dir=parent))
    try:
        yield scratch
    except Exception as error:
        # Libraries wrap a full disk in errors of their own, and keep only its words.
        cause = next((words for words in _NO_ROOM if words in f"{error} {error.__context__}"), None)
        if cause is None or isinstance(error, InputError):
            raise
        raise Unwritable(f"Cannot write {path}: {cause}. Make room, or write elsewhere.") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _sweep(parent: Path) -> None:
    """Removes the drafts of killed processes, but not one that holds an old folder's files."""
    for scratch in parent.glob(f"{_OWN_PREFIX}*"):
        import psutil

        process = scratch.name.removeprefix(_OWN_PREFIX).partition("-")[0]
        if process.isdecimal() and not psutil.pid_exists(int(process)) and not os.path.isdir(scratch / "old"):
            shutil.rmtree(scratch, ignore_errors=True)


def _ready(draft: Path, old: Path) -> None:
    """On the disk, not only in its cache, and with the old file's owner and permissions."""
    with suppress(PermissionError), draft.open("rb+") as file:
        os.fsync(file.fileno())
    with suppress(OSError, AttributeError):  # no old file, or a system without owners
        shutil.copymode(old, draft)
        os.chown(draft, old.stat().st_uid, old.stat().st_gid)


def _exchange(draft: Path, target: Path, aside: Path, stale: Collection[str]) -> None:
    """The folder itself stays, as it may be a mount or someone's working folder. Old and new files never mix."""
    new = [entry.name for entry in draft.iterdir()]
    old = [name for name in os.listdir(target) if name in (*new, *stale) and not name.startswith(DRAFT_PREFIX)]
    moves = [(target / name, aside / name) for name in old] + [(draft / name, target / name) for name in new]
    aside.mkdir()
    try:
        for source, destination in moves:
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(moves):
            if os.path.lexists(destination) and not os.path.lexists(source):
                destination.rename(source)
        raise
