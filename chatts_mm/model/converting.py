"""A checkpoint converted once, for ONNX Runtime or another engine, and kept in the user's cache folder."""

import hashlib
import json
import os
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import PreTrainedConfig
from transformers.utils.hub import cached_file

from chatts_mm.encoders.patch_encoder import EncoderConfig
from chatts_mm.model.backend import Embedder
from chatts_mm.model.config import ChatTSConfig
from chatts_mm.model.loading import checkpoint_folder, load
from chatts_mm.model.modeling import ENCODER_FILE, ChatTSForCausalLM, SeriesTower
from chatts_mm.model.processing import ChatTSProcessor

GRAPH_FILE = "decoder.onnx"
_PARTS_FILE = "parts.safetensors"
_SUMS_FILE = "checksums.json"
_VERSION = 2
"""Raise it whenever a conversion's contents change."""
_SOURCES = ("config.json", "adapter_*", ENCODER_FILE, "model*.safetensors", "pytorch_model*.bin", "tokenizer*")
_HASHED_BYTES = 2**27
_KEPT = 4


def convertible(config: PreTrainedConfig) -> bool:
    """Whether the graph computes what this language model does."""
    return (
        config.model_type in ("llama", "qwen2", "qwen3")
        and config.hidden_act == "silu"
        and not getattr(config, "sliding_window", None)
        and (config.rope_parameters or {}).get("rope_type") in ("default", "linear", "llama3", "yarn")
        and (getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads) % 16 == 0
    )


def cache_folder(kind: str) -> Path:
    root = Path(os.environ.get("CHATTS_MM_CACHE") or user_cache_path("chatts-mm", appauthor=False)) / kind
    root.mkdir(parents=True, exist_ok=True)
    return root


def converted(name: str | Path | None, config: ChatTSConfig) -> AbstractContextManager[Path]:
    return kept("onnx", name, config, "Converting the model to 8 bits", partial(_convert, name))


@contextmanager
def kept(
    kind: str, name: str | Path | None, config: ChatTSConfig, doing: str, write: Callable[[Path], None]
) -> Iterator[Path]:
    """The folder, made now if it is missing or damaged. No other process changes it until the block ends."""
    root = cache_folder(kind)
    folder = root / _key(name, config)
    with FileLock(folder.with_suffix(".lock")):
        if not _intact(folder):
            say(f"{doing}, {'again, as it was damaged' if folder.exists() else 'once'}...")
            _write_whole(folder, write)
            say(f"Kept {sum(file.stat().st_size for file in folder.iterdir()) / 1e6:,.0f} MB in {folder}.")
            _prune(root)
        folder.touch()
        yield folder


def read_parts(folder: Path, config: ChatTSConfig) -> tuple[Embedder, Tensor, float]:
    """The embedder, the rotary frequencies (head / 2,) and the factor on their sines and cosines."""
    parts = load_file(folder / _PARTS_FILE)
    return read_embedder(folder, config), parts["frequencies"].clone(), float(parts["factor"])


def read_embedder(folder: Path, config: ChatTSConfig) -> Embedder:
    parts = load_file(folder / _PARTS_FILE)
    tower = SeriesTower(EncoderConfig(**config.encoder), config.text_config.hidden_size)
    tower.load_state_dict({name: parts[name] for name in tower.state_dict()})
    return Embedder(tower.eval(), parts["words"].clone())


def write_parts(model: ChatTSForCausalLM, processor: ChatTSProcessor, folder: Path, **more: Tensor) -> None:
    """The embedder and the tokenizer."""
    words = Embedder.of(model).words
    halved = words.bfloat16()
    parts = {"words": halved if torch.equal(halved.float(), words) else words, **more}
    save_file(model.tower.state_dict() | parts, folder / _PARTS_FILE)
    processor.tokenizer.save_pretrained(folder)


def _convert(name: str | Path | None, folder: Path) -> None:
    from chatts_mm.model.onnx_graph import write_graph

    model, processor = load(name, cuda=False)
    write_graph(model.language_model, folder / GRAPH_FILE)
    rotary = model.language_model.get_decoder().rotary_emb
    write_parts(model, processor, folder, frequencies=rotary.inv_freq, factor=torch.tensor(rotary.attention_scaling))


def content_key(name: str | Path | None, config: ChatTSConfig) -> str:
    """From every byte of the weights and from nothing else, so machines agree on it."""
    digest = hashlib.sha256()
    for path in _sources(name, config):
        if path.suffix in (".safetensors", ".bin"):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]


def _sources(name: str | Path | None, config: ChatTSConfig) -> list[Path]:
    folders = [checkpoint_folder(name), *([_backbone_folder(name, config.backbone)] if config.backbone else [])]
    return [file for folder in folders for pattern in _SOURCES for file in sorted(folder.glob(pattern))]


def _key(name: str | Path | None, config: ChatTSConfig) -> str:
    """From the contents of the weights' files. A large one counts by its real name, its size and its time."""
    digest = hashlib.sha256(str(_VERSION).encode())
    for file in _sources(name, config):
        size, time = file.stat().st_size, file.stat().st_mtime_ns
        digest.update(file.read_bytes() if size < _HASHED_BYTES else f"{file.resolve()} {size} {time}".encode())
    return digest.hexdigest()[:24]


def _backbone_folder(name: str | Path | None, backbone: str) -> Path:
    """The hub is asked only if the weights are not on disk."""

    def find() -> Path:
        return Path(str(cached_file(backbone, "config.json", local_files_only=True))).parent

    with suppress(OSError):
        if any((folder := find()).glob("*.safetensors")) or any(folder.glob("*.bin")):
            return folder
    load(name, cuda=False)  # fetches them, or says why it cannot
    return find()


def _write_whole(folder: Path, write: Callable[[Path], None]) -> None:
    draft = folder.with_suffix(".partial")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        write(draft)
        (draft / _SUMS_FILE).write_text(json.dumps(_checksums(draft)))
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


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
        folders = sorted(filter(Path.is_dir, root.iterdir()), key=lambda folder: -folder.stat().st_mtime)
        for folder in folders[_KEPT:]:
            with suppress(Timeout), FileLock(folder.with_suffix(".lock"), timeout=0):
                shutil.rmtree(folder, ignore_errors=True)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
