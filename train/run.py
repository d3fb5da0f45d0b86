"""The one entry point for training: encoder pre-training, then alignment."""

import os
from pathlib import Path

import torch
from transformers import AutoTokenizer, set_seed

from chatts_mm.model.loading import checkpoint_path
from chatts_mm.model.modeling import ChatTSForCausalLM
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.train.align import add_adapter, align
from chatts_mm.train.loop import has_fast_bf16
from chatts_mm.train.pretrain import pretrain
from chatts_mm.train.recipe import Recipe


def train(recipe: Recipe, folder: Path) -> Path:
    """Run the recipe, resuming from whatever `folder` holds, and return the finished checkpoint's folder."""
    set_seed(recipe.seed)
    options = {
        "dtype": torch.bfloat16 if has_fast_bf16() else torch.float32,
        # On a CPU, plain attention trains about three times as fast as the fused kernel.
        "attn_implementation": "sdpa" if torch.cuda.is_available() else "eager",
    }
    if recipe.start:
        model = ChatTSForCausalLM.from_pretrained(checkpoint_path(recipe.start), trainable=True, **options)
    else:
        model = ChatTSForCausalLM.from_backbone(recipe.backbone, recipe.encoder.shape, **options)
    processor = ChatTSProcessor(AutoTokenizer.from_pretrained(recipe.backbone), model.config.encoder["patch_size"])
    if not hasattr(model.language_model, "peft_config"):
        add_adapter(model, processor, recipe.align.lora_rank)
    if recipe.encoder.steps:
        pretrain(model.tower.encoder, recipe.encoder, folder / "encoder", recipe.seed)
    if recipe.align.steps:
        align(model, processor, recipe.align, folder / "align", recipe.seed)
    if os.environ.get("RANK", "0") == "0":
        model.save_pretrained(folder / "checkpoint")
    return folder / "checkpoint"
