"""Either language stage: the projector, and a LoRA adapter or the whole model, learn from conversations."""

import gc
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import TrainerCallback

from chatts_mm.encoders.overview import Patches
from chatts_mm.model.modeling import ChatTSForCausalLM
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.train.loop import Batch, fit
from chatts_mm.train.recipe import AlignStage
from chatts_mm.train.zero import gathered, ready_for_zero, zero_config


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
        if not series:
            # Every rank must call the tower and give it a gradient, or the others wait for ever.
            blank = Patches.of(np.arange(8.0), self.model.config.encoder["patch_size"], 8)
            embeddings = embeddings + self.model.tower([blank]).sum().to(embeddings) * 0
        blocked = torch.zeros_like(mask, dtype=embeddings.dtype).masked_fill(~mask, -torch.inf)
        hidden = language_model.get_decoder()(
            inputs_embeds=embeddings, attention_mask=blocked, position_ids=position_ids, use_cache=False
        ).last_hidden_state
        logits = language_model.get_output_embeddings()(hidden.flatten(0, 1)[places])
        return {"loss": cross_entropy(logits.float(), targets)}


def start_projector(model: ChatTSForCausalLM, processor: ChatTSProcessor) -> None:
    table = model.language_model.get_input_embeddings().weight
    with gathered([table]):
        model.tower.projector.start_from_words(lambda words: table[processor.encode(words)].cpu())


def add_adapter(model: ChatTSForCausalLM, rank: int) -> None:
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM")
    model.language_model = get_peft_model(model.language_model, config)


def _merge_adapter(model: ChatTSForCausalLM) -> None:
    for layer in model.language_model.modules():
        if isinstance(layer, LoraLayer):
            with gathered(layer.parameters(), changing=True):  # type: ignore[attr-defined]
                layer.merge()
    model.language_model = model.language_model.unload()


def choose_weights(model: ChatTSForCausalLM, rank: int) -> None:
    """Train an adapter of this rank, or with 0 the whole language model, which then stands on no backbone."""
    if rank and not model.has_adapter:
        add_adapter(model, rank)
    elif not rank:
        if model.has_adapter:
            _merge_adapter(model)
        model.language_model.requires_grad_(True)
        model.config.backbone = None


def _adamw(model: ChatTSForCausalLM, stage: AlignStage) -> torch.optim.Optimizer:
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in model.language_model.parameters() if weight.requires_grad]},
        {
            "params": [weight for weight in model.tower.parameters() if weight.requires_grad],
            "lr": stage.projector_learning_rate or stage.learning_rate,
        },
    ]
    return torch.optim.AdamW(groups, stage.learning_rate, betas=(0.9, 0.95), weight_decay=0.0, fused=True)


def align(
    model: ChatTSForCausalLM,
    batches: Callable[[int], Batch],
    stage: AlignStage,
    folder: Path,
    seed: int,
    callbacks: Sequence[TrainerCallback] = (),
) -> None:
    """The encoder stays frozen. An adapter trains with Muon, except under ZeRO, which gives no rank a whole matrix."""
    choose_weights(model, stage.lora_rank)
    model.tower.encoder.requires_grad_(False)
    decoder = model.language_model.get_decoder()
    if stage.checkpointing:
        # The other kind checks the shapes of saved weights, which ZeRO-3 has released by then.
        decoder.gradient_checkpointing_enable({"use_reentrant": stage.zero == 3})
    elif decoder.is_gradient_checkpointing:
        decoder.gradient_checkpointing_disable()
    for layer in decoder.layers:
        if stage.compile and layer._compiled_call_impl is None:
            layer.compile(dynamic=False)
    with ready_for_zero(model) if stage.zero else nullcontext():
        fit(
            Objective(model),
            batches,
            stage,
            folder,
            seed,
            make_optimizer=partial(_adamw, model, stage) if stage.zero or not stage.lora_rank else None,
            deepspeed=zero_config(stage) if stage.zero else None,
            callbacks=callbacks,
        )
    gc.collect()  # the optimizer's state and the loader's processes
