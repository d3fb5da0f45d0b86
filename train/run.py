"""The one entry point for training: the encoder, both language stages, the diffusion decoder, and forecasting."""

import os
import shutil
from dataclasses import asdict
from pathlib import Path

import torch
from transformers import AutoTokenizer, set_seed

from chatts_mm.model.loading import checkpoint_folder, checkpoint_path, load_decoder
from chatts_mm.model.modeling import ChatTSForCausalLM, read_encoder
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.precision import has_fast_bf16
from chatts_mm.train.align import align, check_mix, choose_weights, start_projector
from chatts_mm.train.decoder import train_decoder
from chatts_mm.train.forecast import train_forecast
from chatts_mm.train.pretrain import pretrain
from chatts_mm.train.recipe import Recipe


def _open(recipe: Recipe) -> tuple[ChatTSForCausalLM, ChatTSProcessor]:
    whole = any(not stage.lora_rank for stage in recipe.language_stages.values())
    options = {
        "dtype": torch.bfloat16 if has_fast_bf16() and not whole else torch.float32,
        # On a CPU, plain attention trains about three times as fast as the fused kernel.
        "attn_implementation": "sdpa" if torch.cuda.is_available() else "eager",
    }
    if recipe.start or not recipe.backbone:
        source = checkpoint_path(recipe.start)
        model = ChatTSForCausalLM.from_pretrained(source, trainable=True, **options)
    elif recipe.encoder_from:
        source, encoder = recipe.backbone, read_encoder(checkpoint_folder(recipe.encoder_from))
        model = ChatTSForCausalLM.from_backbone(source, asdict(encoder.config), **options)
        model.tower.encoder = encoder
    else:
        source = recipe.backbone
        model = ChatTSForCausalLM.from_backbone(source, recipe.encoder.shape, **options)
    tokenizer = AutoTokenizer.from_pretrained(model.config.backbone or source)
    processor = ChatTSProcessor(tokenizer, model.config.encoder["patch_size"])
    if not recipe.start:
        start_projector(model, processor)
    return model, processor


def _save(model: ChatTSForCausalLM, processor: ChatTSProcessor, folder: Path) -> None:
    """An adapter on a backbone is saved as such. Anything else is saved whole, in the precision it computed in."""
    if model.config.backbone is None:
        choose_weights(model, 0)
        model.language_model.to(torch.bfloat16 if has_fast_bf16() else torch.float32)
        processor.tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)


def _train_language_model(recipe: Recipe, folder: Path) -> tuple[ChatTSForCausalLM, ChatTSProcessor]:
    for name, stage in recipe.language_stages.items():
        check_mix(name, stage)
    model, processor = _open(recipe)
    choose_weights(model, next(iter(recipe.language_stages.values()), recipe.align).lora_rank)
    if recipe.encoder.steps:
        pretrain(model.tower.encoder, recipe.encoder, folder / "encoder", recipe.seed)
    for name, stage in recipe.language_stages.items():
        align(model, processor, stage, folder / name, recipe.seed)
    return model, processor


def train(recipe: Recipe, folder: Path) -> Path:
    """Run the recipe, resuming from whatever `folder` holds, and return the finished checkpoint's folder."""
    set_seed(recipe.seed)
    finished, first = folder / "checkpoint", os.environ.get("RANK", "0") == "0"
    if recipe.encoder.steps or recipe.language_stages or not recipe.start:
        model, processor = _train_language_model(recipe, folder)
        if first:
            _save(model, processor, finished)
    elif first and (source := checkpoint_folder(recipe.start)).resolve() != finished.resolve():
        shutil.copytree(source, finished, ignore=shutil.ignore_patterns("README.md"), dirs_exist_ok=True)
    decoder = train_decoder(recipe, folder / "decoder") if recipe.decoder.steps else load_decoder(recipe.start)
    if recipe.forecast.steps:
        train_forecast(recipe, decoder, folder, finished)
    if first:
        decoder.save(finished)
    return finished
