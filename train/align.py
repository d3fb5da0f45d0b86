"""Alignment: a LoRA adapter and the projector learn from the conversations, with the encoder frozen."""

from functools import partial
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from chatts_mm.dice import Dice
from chatts_mm.encoders.overview import Patches
from chatts_mm.errors import InputError
from chatts_mm.model.modeling import ChatTSForCausalLM
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.train.loop import Batch, fit
from chatts_mm.train.mixture import SETS
from chatts_mm.train.packing import Row, collate
from chatts_mm.train.recipe import AlignStage

_NEARLY_FULL = 50
_DRAWS = 8


def packed_batch(processor: ChatTSProcessor, stage: AlignStage, seed: int, index: int) -> Batch:
    dice = Dice(f"align {seed} {index}")
    rows = [Row(stage.row_tokens) for _ in range(stage.batch_rows)]
    for row in rows:
        # One set to a row, so that the mix gives each set's share of tokens and long prompts find room.
        draw = SETS[dice.choices(list(stage.mix), list(stage.mix.values()))[0]]
        for _ in range(_DRAWS):
            if row.free > _NEARLY_FULL:
                dialogue = draw(dice)
                for turns in dialogue.threads:
                    row.add(processor.prompt(dialogue.data.series, turns, dialogue.measuring))
    return collate(rows)


class Objective(nn.Module):
    def __init__(self, model: ChatTSForCausalLM) -> None:
        super().__init__()
        self.model = model

    def forward(
        self,
        input_ids: Tensor,
        position_ids: Tensor,
        mask: Tensor,
        series: list[Patches],
        places: Tensor,
        targets: Tensor,
    ) -> dict[str, Tensor]:
        """Logits are computed only at `places`, where the model writes: the vocabulary is wide."""
        language_model = self.model.language_model
        embeddings = self.model.embed(input_ids, series)
        blocked = torch.zeros_like(mask, dtype=embeddings.dtype).masked_fill(~mask, -torch.inf)
        hidden = language_model.get_decoder()(
            inputs_embeds=embeddings, attention_mask=blocked, position_ids=position_ids, use_cache=False
        ).last_hidden_state
        logits = language_model.get_output_embeddings()(hidden.flatten(0, 1)[places])
        # Every rank must produce a gradient for the projector, with or without a series in its batch.
        unused = sum(weight.sum() for weight in self.model.tower.projector.parameters()) * 0
        return {"loss": cross_entropy(logits.float(), targets) + unused}


def add_adapter(model: ChatTSForCausalLM, processor: ChatTSProcessor, rank: int) -> None:
    embeddings = model.language_model.get_input_embeddings()
    model.tower.projector.start_from_words(lambda words: embeddings(torch.tensor(processor.encode(words))))
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM")
    model.language_model = get_peft_model(model.language_model, config)


def align(model: ChatTSForCausalLM, processor: ChatTSProcessor, stage: AlignStage, folder: Path, seed: int) -> None:
    if not stage.mix or not set(stage.mix) <= set(SETS):
        raise InputError(f"[align.mix] must give weights for some of: {', '.join(SETS)}.")
    model.tower.encoder.requires_grad_(False)
    if stage.compile:
        for layer in model.language_model.get_decoder().layers:
            layer.compile(dynamic=False)
    fit(Objective(model), partial(packed_batch, processor, stage, seed), stage, folder, seed)
