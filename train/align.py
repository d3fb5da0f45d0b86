"""Either language stage: the projector, and a LoRA adapter or the whole model, learn from conversations."""

from functools import partial
from pathlib import Path
from typing import Any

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


def packed_batch(processor: ChatTSProcessor, stage: AlignStage, stream: str, index: int) -> Batch:
    dice = Dice(f"{stream} {index}")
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


def start_projector(model: ChatTSForCausalLM, processor: ChatTSProcessor) -> None:
    embeddings = model.language_model.get_input_embeddings()
    model.tower.projector.start_from_words(lambda words: embeddings(torch.tensor(processor.encode(words))))


def add_adapter(model: ChatTSForCausalLM, rank: int) -> None:
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM")
    model.language_model = get_peft_model(model.language_model, config)


def choose_weights(model: ChatTSForCausalLM, rank: int) -> None:
    """Train an adapter of this rank, or with 0 the whole language model, which then stands on no backbone."""
    if rank and not model.has_adapter:
        add_adapter(model, rank)
    elif not rank:
        if model.has_adapter:
            model.language_model = model.language_model.merge_and_unload()
        model.language_model.requires_grad_(True)
        model.config.backbone = None


def _adamw(model: ChatTSForCausalLM, stage: AlignStage) -> torch.optim.Optimizer:
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in model.language_model.parameters() if weight.requires_grad]},
        {"params": model.tower.projector.parameters(), "lr": stage.projector_learning_rate or stage.learning_rate},
    ]
    return torch.optim.AdamW(groups, stage.learning_rate, betas=(0.9, 0.95), weight_decay=0.0, fused=True)


def check_mix(name: str, stage: AlignStage) -> None:
    if not stage.mix or not set(stage.mix) <= set(SETS):
        raise InputError(f"[{name}.mix] must give weights for some of: {', '.join(SETS)}.")


def align(model: ChatTSForCausalLM, processor: ChatTSProcessor, stage: AlignStage, folder: Path, seed: int) -> None:
    """The encoder stays frozen. The data depend on the seed and the folder's name, so each stage has its own."""
    choose_weights(model, stage.lora_rank)
    model.tower.encoder.requires_grad_(False)
    for layer in model.language_model.get_decoder().layers:
        if stage.compile and layer._compiled_call_impl is None:
            layer.compile(dynamic=False)
    batches = partial(packed_batch, processor, stage, f"{folder.name} {seed}")
    fit(Objective(model), batches, stage, folder, seed, None if stage.lora_rank else _adamw(model, stage))
