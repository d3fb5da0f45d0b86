"""The one entry point for training: encoder pre-training, alignment, the diffusion decoder, and forecasting."""

import os
import shutil
from pathlib import Path

import torch
from transformers import AutoTokenizer, set_seed

from chatts_mm.model.loading import checkpoint_folder, checkpoint_path, load_decoder
from chatts_mm.model.modeling import ChatTSForCausalLM
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.precision import has_fast_bf16
from chatts_mm.train.align import add_adapter, align
from chatts_mm.train.decoder import train_decoder
from chatts_mm.train.forecast import train_forecast
from chatts_mm.train.pretrain import pretrain
from chatts_mm.train.recipe import Recipe


def _train_language_model(recipe: Recipe, folder: Path) -> ChatTSForCausalLM:
    options = {
        "dtype": torch.bfloat16 if has_fast_bf16() else torch.float32,
        # On a CPU, plain attention trains about three times as fast as the fused kernel.
        "attn_implementation": "sdpa" if torch.cuda.is_available() else "eager",
    }
    if recipe.backbone and not recipe.start:
        model = ChatTSForCausalLM.from_backbone(recipe.backbone, recipe.encoder.shape, **options)
    else:
        model = ChatTSForCausalLM.from_pretrained(checkpoint_path(recipe.start), trainable=True, **options)
    tokenizer = AutoTokenizer.from_pretrained(model.config.backbone or recipe.backbone or recipe.start)
    processor = ChatTSProcessor(tokenizer, model.config.encoder["patch_size"])
    if not hasattr(model.language_model, "peft_config"):
        add_adapter(model, processor, recipe.align.lora_rank)
    if recipe.encoder.steps:
        pretrain(model.tower.encoder, recipe.encoder, folder / "encoder", recipe.seed)
    if recipe.align.steps:
        align(model, processor, recipe.align, folder / "align", recipe.seed)
    return model


def train(recipe: Recipe, folder: Path) -> Path:
    """Run the recipe, resuming from whatever `folder` holds, and return the finished checkpoint's folder."""
    set_seed(recipe.seed)
    finished, first = folder / "checkpoint", os.environ.get("RANK", "0") == "0"
    if recipe.encoder.steps or recipe.align.steps or not recipe.start:
        model = _train_language_model(recipe, folder)
        if first:
            model.save_pretrained(finished)
    elif first and (source := checkpoint_folder(recipe.start)).resolve() != finished.resolve():
        shutil.copytree(source, finished, ignore=shutil.ignore_patterns("README.md"), dirs_exist_ok=True)
    decoder = train_decoder(recipe, folder / "decoder") if recipe.decoder.steps else load_decoder(recipe.start)
    if recipe.forecast.steps:
        train_forecast(recipe, decoder, folder, finished)
    if first:
        decoder.save(finished)
    return finished
