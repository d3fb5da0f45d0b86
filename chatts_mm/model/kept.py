"""What is made once from a checkpoint, and kept in the user's cache folder."""

import hashlib
import json
import os
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from chatts_mm.model.checkpoint import ENCODER_FILE, Checkpoint, checkpoint_folder
from chatts_mm.writing import whole_folder

_SUMS_FILE = "checksums.json"
_VERSION = 4
"""Raise it whenever a conversion's contents change."""
_SOURCES = ("config.json", "adapter_*", ENCODER_FILE, "model*.safetensors", "pytorch_model*.bin", "tokenizer*")
_HASHED_BYTES = 2**27
_KEPT = 4


def cache_folder(kind: str) -> Path:
    root = Path(os.environ.get("CHATTS_MM_CACHE") or user_cache_path("chatts-mm", appauthor=False)) / kind
    root.mkdir(parents=True, exist_ok=True)
    return root


@contextmanager
def kept(kind: str, checkpoint: Checkpoint, doing: str, write: Callable[[Path], None]) -> Iterator[Path]:
    """The folder, made now if it is missing or damaged. No other process changes it until the block ends."""
    root = cache_folder(kind)
    folder = root / _key(checkpoint)
    with FileLock(folder.with_suffix(".lock")):
        if not _intact(folder):
            checkpoint.backbone_folders()
            say(f"{doing}, {'again, as it was damaged' if folder.exists() else 'once'}...")
            _write_whole(folder, write)
            say(f"Kept {sum(file.stat().st_size for file in folder.iterdir()) / 1e6:,.0f} MB in {folder}.")
            _prune(root)
        folder.touch()
        yield folder


def content_key(checkpoint: Checkpoint) -> str:
    """From every byte of the weights and from nothing else, so machines agree on it. They must all be on disk."""
    digest = hashlib.sha256()
    for path in filter(_holds_weights, _sources(checkpoint_folder(checkpoint.name), *checkpoint.backbone_folders())):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]


def _holds_weights(path: Path) -> bool:
    return path.suffix in (".safetensors", ".bin")


def _sources(*folders: Path) -> list[Path]:
    return [file for folder in folders for pattern in _SOURCES for file in sorted(folder.glob(pattern))]


def _key(checkpoint: Checkpoint) -> str:
    """From the contents of the weights' files. A large one counts by its real name, its size and its time.

    A backbone from the hub counts by its name alone, so a conversion outlives its download.
    """
    digest = hashlib.sha256(str(_VERSION).encode())
    for file in _sources(checkpoint_folder(checkpoint.name), *map(Path, filter(None, [checkpoint.backbone]))):
        size, time = file.stat().st_size, file.stat().st_mtime_ns
        digest.update(file.read_bytes() if size < _HASHED_BYTES else f"{file.resolve()} {size} {time}".encode())
    return digest.hexdigest()[:24]


def _write_whole(folder: Path, write: Callable[[Path], None]) -> None:
    with whole_folder(folder, alone=True) as draft:
        write(draft)
        (draft / _SUMS_FILE).write_text(json.dumps(_checksums(draft)))


def _checksums(folder: Path) -> dict[str, int]:
    sums = {file.name: 0 for file in folder.glob("[!.]*") if file.name != _SUMS_FILE}
    for name in sums:
        with (folder / name).open("rb") as file:
            while block := file.read(2**20):
                sums[name] = zlib.crc32(block, sums[name])
    return sums


def _intact(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / _SUMS_FILE).read_text()) == _checksums(folder))
    except (OSError, ValueError):
        return False


def _prune(root: Path) -> None:
    """Remove all but the conversions that were used last, sparing any that a process is writing or opening."""
    with suppress(FileNotFoundError):  # another process is pruning
        folders = sorted(filter(Path.is_dir, root.glob("[!.]*")), key=lambda folder: -folder.stat().st_mtime)
        for folder in folders[_KEPT:]:
            with suppress(Timeout), FileLock(folder.with_suffix(".lock"), timeout=0):
                shutil.rmtree(folder, ignore_errors=True)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
