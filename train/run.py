"""The one entry point for training: the encoder, both language stages, the diffusion decoder, and forecasting."""

import shutil
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer, set_seed

from chatts_mm.diffusion.decoder import load_decoder
from chatts_mm.encoders.patch_encoder import EncoderConfig
from chatts_mm.errors import InputError
from chatts_mm.model.checkpoint import checkpoint_folder
from chatts_mm.model.config import ChatTSConfig
from chatts_mm.model.modeling import ChatTSForCausalLM, read_encoder
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.precision import has_fast_bf16
from chatts_mm.train.align import align, choose_weights, start_projector
from chatts_mm.train.batches import Batches
from chatts_mm.train.decoder import train_decoder
from chatts_mm.train.forecast import FITTED_FILES, train_forecast
from chatts_mm.train.launch import is_first_rank
from chatts_mm.train.pretrain import pretrain
from chatts_mm.train.recipe import Recipe
from chatts_mm.train.zero import gather, loading_in_parts
from chatts_mm.writing import DRAFT_PREFIX, whole_folder


def open_processor(recipe: Recipe) -> ChatTSProcessor:
    source, shape = recipe.backbone, recipe.encoder.shape
    try:
        if earlier := recipe.start or recipe.encoder_from:
            config = ChatTSConfig.from_pretrained(folder := checkpoint_folder(earlier))
            source, shape = (config.backbone or str(folder)) if recipe.start else source, config.encoder
        return ChatTSProcessor(AutoTokenizer.from_pretrained(source), EncoderConfig(**shape).patch_size)
    except (OSError, TypeError) as error:
        raise InputError(
            f"Could not open {recipe.start or source!r} to train: {str(error).splitlines()[0]} "
            "A backbone is a folder, or a hub name that needs the network once."
        ) from error


def open_model(recipe: Recipe, processor: ChatTSProcessor) -> ChatTSForCausalLM:
    """Ready for the first stage. DeepSpeed keeps float32 master weights of its own."""
    stages = list(recipe.language_stages.values()) or [recipe.align]
    masters = not recipe.zero and any(not stage.lora_rank for stage in stages)
    options: dict[str, Any] = {
        "dtype": torch.bfloat16 if has_fast_bf16() and not masters else torch.float32,
        # On a CPU, plain attention trains about three times as fast as the fused kernel.
        "attn_implementation": "sdpa" if torch.cuda.is_available() else "eager",
    }
    earlier = recipe.start or recipe.encoder_from
    encoder = read_encoder(checkpoint_folder(earlier)) if earlier else None
    with loading_in_parts(stages[0]):
        if recipe.start or not recipe.backbone:
            model = ChatTSForCausalLM.from_pretrained(checkpoint_folder(recipe.start), trainable=True, **options)
        else:
            shape = asdict(encoder.config) if encoder else recipe.encoder.shape
            model = ChatTSForCausalLM.from_backbone(recipe.backbone, shape, **options)
            start_projector(model, processor)
    model.tower.encoder = encoder or model.tower.encoder
    choose_weights(model, stages[0].lora_rank)
    return model


def _save(model: ChatTSForCausalLM, processor: ChatTSProcessor, folder: Path) -> None:
    """An adapter on a backbone is saved as such. Anything else is saved whole, in the precision it computed in."""
    if whole := model.config.backbone is None:
        choose_weights(model, 0)
    gather(model, frozen_too=whole)
    if not is_first_rank():
        return
    if whole:
        model.language_model.to(torch.bfloat16 if has_fast_bf16() else torch.float32)
        processor.tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)


def checked_batches(recipe: Recipe, processor: ChatTSProcessor, folder: Path) -> dict[str, Batches]:
    stages = recipe.language_stages.items()
    return {name: Batches(processor, stage, folder / name, recipe.seed) for name, stage in stages}


def _train_language_model(recipe: Recipe, folder: Path, finished: Path) -> None:
    processor = open_processor(recipe)
    stages = checked_batches(recipe, processor, folder)
    model = open_model(recipe, processor)
    if recipe.encoder.steps:
        pretrain(model.tower.encoder, recipe.encoder, folder / "encoder", recipe.seed)
    for name, batches in stages.items():
        batches.tell_plan()
        align(model, batches, batches.stage, folder / name, recipe.seed)
    _save(model, processor, finished)


def train(recipe: Recipe, folder: Path) -> Path:
    """Run the recipe, resuming from whatever `folder` holds, and return the finished checkpoint's folder."""
    set_seed(recipe.seed)
    finished, first = folder / "checkpoint", is_first_rank()
    stale = FITTED_FILES if recipe.forecast.steps and recipe.forecast.data else ()
    with whole_folder(finished, stale=stale) if first else nullcontext(finished) as draft:
        if recipe.encoder.steps or recipe.language_stages or not recipe.start:
            _train_language_model(recipe, folder, draft)
        elif first:
            left_out = shutil.ignore_patterns("README.md", f"{DRAFT_PREFIX}*", *stale)
            shutil.copytree(checkpoint_folder(recipe.start), draft, ignore=left_out, dirs_exist_ok=True)
        decoder = train_decoder(recipe, folder / "decoder") if recipe.decoder.steps else load_decoder(recipe.start)
        if recipe.forecast.steps:
            train_forecast(recipe, decoder, folder, draft)
        if first:
            decoder.save(draft)
    return finished
