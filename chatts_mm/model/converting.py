"""Writing a checkpoint's parts as the engines read them without torch."""

import json
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from chatts_mm.encoders.normalise import FEATURES
from chatts_mm.encoders.once import BUILDING
from chatts_mm.encoders.overview import Classes
from chatts_mm.model.embedder import PROMPTER_FILE, TOKENIZER_FILE, TOWER_FILE, WORDS_FILE
from chatts_mm.model.loading import load
from chatts_mm.model.modeling import ChatTSForCausalLM, SeriesTower
from chatts_mm.model.onnx_graph import write_graph
from chatts_mm.model.onnx_runner import GRAPH_FILE, ROTARY_FILE
from chatts_mm.model.processing import ChatTSProcessor


def convert(name: str | Path | None, folder: Path) -> None:
    """For the onnx engine. The weights stay as they are stored until their layer's turn, which halves the memory."""
    model, processor = load(name, gpu=False, dtype="auto", merge=False)
    write_graph(model.language_model, folder / GRAPH_FILE)
    rotary = model.language_model.get_decoder().rotary_emb
    np.savez(folder / ROTARY_FILE, frequencies=rotary.inv_freq.numpy(), factor=rotary.attention_scaling)
    write_embedder(model, processor, folder)


def write_embedder(model: ChatTSForCausalLM, processor: ChatTSProcessor, folder: Path) -> None:
    """And the prompter."""
    words = model.language_model.get_input_embeddings().weight.detach()
    halved = words.bfloat16()
    exact = torch.equal(halved.to(words.dtype), words)
    np.save(folder / WORDS_FILE, (halved.view(torch.uint16) if exact else words.float()).numpy())
    _write_tower(model.tower, folder / TOWER_FILE)
    processor.tokenizer.backend_tokenizer.save(str(folder / TOKENIZER_FILE))
    (folder / PROMPTER_FILE).write_text(json.dumps({"eos": processor.end_of_turn, "patch_size": processor.patch_size}))


class _Batch(nn.Module):
    """The tower on a batch of tensors, with what its heads see."""

    def __init__(self, tower: SeriesTower) -> None:
        super().__init__()
        self.tower = tower

    def forward(self, features: Tensor, sizes: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        encoding = self.tower.encoder(features, sizes)
        return self.tower.projector(encoding, sizes, lengths), *encoding.chances()


def _write_tower(tower: SeriesTower, path: Path) -> None:
    example = torch.zeros(2, 21, FEATURES), torch.tensor([21, 21]), torch.tensor([21, 21])
    # Tracing takes a fraction of a second, where torch.export takes many.
    with BUILDING, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Batch(tower).eval(),
            example,
            path,
            input_names=["features", "sizes", "lengths"],
            output_names=["tokens", *Classes._fields],
            dynamic_axes={"features": [0, 1], "sizes": [0], "lengths": [0]},
            dynamo=False,
        )
