"""A checkpoint split in two: a plain language model that stock vLLM serves, and the parts that stay with us."""

import json
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from chatts_mm.model.checkpoint import Checkpoint
from chatts_mm.model.embedder import Embedder, read_prompter
from chatts_mm.model.engine import CANDIDATES
from chatts_mm.model.kept import content_key, kept
from chatts_mm.model.prompting import Prompter
from chatts_mm.transcript import Turn

_CARD_FILE = "card.json"


@dataclass(frozen=True)
class Card:
    """What a server of this model is called, and the token that it gives after `ids`, with its log-probability."""

    name: str
    ids: list[int]
    token: int
    score: float


def served_name(checkpoint: Checkpoint) -> str:
    """The same on every machine that has these weights."""
    return f"chatts-mm-{content_key(checkpoint)}"


def required_options(served: str) -> list[str]:
    """Those of `vllm serve` that the engine cannot do without."""
    return ["--served-model-name", served, "--enable-prompt-embeds", "--max-logprobs", str(CANDIDATES)]


def export(name: str | Path | None, folder: Path) -> None:
    """The language model, with any adapter merged in, in float32."""
    from chatts_mm.model.loading import load

    model, processor = load(name, gpu=False)
    model.language_model.save_pretrained(folder)
    processor.tokenizer.save_pretrained(folder)


def exported(checkpoint: Checkpoint) -> AbstractContextManager[Path]:
    return kept("vllm", checkpoint, "Exporting the model for vLLM", partial(export, checkpoint.name))


def our_parts(checkpoint: Checkpoint) -> tuple[Embedder, Prompter, Card]:
    """They are kept apart from the export, which a server's client has no use for."""
    with kept("embedder", checkpoint, "Extracting the embeddings", partial(_write_ours, checkpoint)) as folder:
        return Embedder(folder), read_prompter(folder), Card(**json.loads((folder / _CARD_FILE).read_text()))


def _write_ours(checkpoint: Checkpoint, folder: Path) -> None:
    import torch

    from chatts_mm.model.converting import write_embedder
    from chatts_mm.model.loading import load

    model, processor = load(checkpoint.name, gpu=False)
    write_embedder(model, processor, folder)
    ids = processor.prompt((), [Turn("When did it peak?")], measuring=True).ids
    with torch.inference_mode():
        score, token = model(torch.tensor([ids])).logits[0, -1].log_softmax(-1).max(-1)
    card = Card(served_name(checkpoint), ids, int(token), float(score))
    (folder / _CARD_FILE).write_text(json.dumps(asdict(card)))
