"""A checkpoint split in two: a plain language model that stock vLLM serves, and the parts that stay with us."""

import json
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import torch
from transformers import AutoTokenizer

from chatts_mm.model.backend import Embedder
from chatts_mm.model.config import ChatTSConfig
from chatts_mm.model.converting import content_key, kept, read_embedder, write_parts
from chatts_mm.model.engine import CANDIDATES
from chatts_mm.model.loading import load
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.model.transcript import Turn

_CARD_FILE = "card.json"


@dataclass(frozen=True)
class Card:
    """What a server of this model is called, and the token that it gives after `ids`, with its log-probability."""

    name: str
    ids: list[int]
    token: int
    score: float


def served_name(name: str | Path | None, config: ChatTSConfig) -> str:
    """The same on every machine that has these weights."""
    return f"chatts-mm-{content_key(name, config)}"


def required_options(served: str) -> list[str]:
    """Those of `vllm serve` that the engine cannot do without."""
    return ["--served-model-name", served, "--enable-prompt-embeds", "--max-logprobs", str(CANDIDATES)]


def export(name: str | Path | None, folder: Path) -> None:
    """The language model, with any adapter merged in, in float32."""
    model, processor = load(name, cuda=False)
    model.language_model.save_pretrained(folder)
    processor.tokenizer.save_pretrained(folder)


def exported(name: str | Path | None, config: ChatTSConfig) -> AbstractContextManager[Path]:
    return kept("vllm", name, config, "Exporting the model for vLLM", partial(export, name))


def our_parts(name: str | Path | None, config: ChatTSConfig) -> tuple[Embedder, ChatTSProcessor, Card]:
    """They are kept apart from the export, which a server's client has no use for."""
    with kept("embedder", name, config, "Extracting the embeddings", partial(_write_ours, name, config)) as folder:
        processor = ChatTSProcessor(AutoTokenizer.from_pretrained(folder), config.encoder["patch_size"])
        return read_embedder(folder, config), processor, Card(**json.loads((folder / _CARD_FILE).read_text()))


def _write_ours(name: str | Path | None, config: ChatTSConfig, folder: Path) -> None:
    model, processor = load(name, cuda=False)
    write_parts(model, processor, folder)
    ids = processor.prompt((), [Turn("When did it peak?")], measuring=True).ids
    with torch.inference_mode():
        score, token = model(torch.tensor([ids])).logits[0, -1].log_softmax(-1).max(-1)
    card = Card(served_name(name, config), ids, int(token), float(score))
    (folder / _CARD_FILE).write_text(json.dumps(asdict(card)))
