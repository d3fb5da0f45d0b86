"""Conversation tokens a second: our training loop against a plain padded one, on the same model and conversations."""

import sys
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor, nn
from transformers import Trainer, TrainerCallback, TrainingArguments

from chatts_mm.dice import Dice
from chatts_mm.eval.report import Report
from chatts_mm.model.modeling import ChatTSForCausalLM
from chatts_mm.model.prompting import Prompt
from chatts_mm.precision import has_fast_bf16
from chatts_mm.train.align import align
from chatts_mm.train.batches import drawn_row
from chatts_mm.train.loop import Batch
from chatts_mm.train.packing import collate
from chatts_mm.train.recipe import load_recipe
from chatts_mm.train.run import open_model, open_processor

_IGNORED = -100


class _Clock(TrainerCallback):
    def __init__(self) -> None:
        self.times: list[float] = []

    def on_step_end(self, *_: Any, **__: Any) -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.times.append(time.perf_counter())

    def since(self, warm_steps: int) -> float:
        return self.times[-1] - self.times[warm_steps - 1]


def padded(prompts: Sequence[Prompt]) -> Batch:
    """Padded on the right to the longest, with a label wherever the model writes."""
    ids = torch.zeros(len(prompts), max(len(prompt.ids) for prompt in prompts), dtype=torch.long)
    mask, written = torch.zeros_like(ids), torch.zeros_like(ids, dtype=torch.bool)
    for i, prompt in enumerate(prompts):
        size = len(prompt.ids)
        ids[i, :size], mask[i, :size], written[i, :size] = torch.tensor(prompt.ids), 1, torch.tensor(prompt.written)
    series = [patches for prompt in prompts for patches in prompt.series]
    return {"input_ids": ids, "attention_mask": mask, "labels": ids.where(written, _IGNORED), "series": series}


class PlainObjective(nn.Module):
    """The language model's own loss, from logits at every position."""

    def __init__(self, model: ChatTSForCausalLM) -> None:
        super().__init__()
        self.model = model

    def forward(self, **batch: Any) -> dict[str, Tensor]:
        return {"loss": self.model(**batch, use_cache=False).loss}


def _train_plainly(model: ChatTSForCausalLM, batches: list[Batch], folder: str, clock: _Clock) -> None:
    """The Trainer as it comes, with its fused AdamW."""
    arguments = TrainingArguments(
        folder,
        max_steps=len(batches),
        per_device_train_batch_size=1,
        train_sampling_strategy="sequential",
        bf16=has_fast_bf16(),
        use_cpu=not torch.cuda.is_available(),
        dataloader_pin_memory=torch.cuda.is_available(),
        save_strategy="no",
        remove_unused_columns=False,
        report_to="none",
    )
    arguments._n_gpu = min(1, arguments.n_gpu)
    model.tower.encoder.requires_grad_(False)
    Trainer(PlainObjective(model), arguments, lambda items: items[0], batches, callbacks=[clock]).train()


def evaluate(model: str | None, limit: int | None, compiled: bool = False) -> Report:
    """`limit` is our loop's timed steps. Batches are made beforehand for both loops, and the first few are not timed.

    `compiled` also compiles our layers, which takes about a minute more.
    """
    gpu = torch.cuda.is_available()
    rows, row_tokens, conversations, warm, steps = (16, 640, 64, 3, 8) if gpu else (4, 416, 8, 1, 6)
    steps = limit or steps
    recipe = load_recipe("finetune")
    sizes: dict[str, Any] = {"batch_rows": rows, "row_tokens": row_tokens, "save_steps": 10**6, "workers": 0}
    stage = replace(recipe.sft, steps=warm + steps, compile=compiled, **sizes)
    recipe = replace(recipe, start=model or "bundled", sft=stage)
    processor, dice = open_processor(recipe), Dice("throughput")
    drawn = [[drawn_row(processor, stage, dice) for _ in range(rows)] for _ in range(steps)]
    packed = [collate([row for row, _ in batch]) for batch in drawn]
    prompts = [prompt for batch in drawn for _, inside in batch for prompt in inside]
    dice.shuffle(prompts)
    plain = [padded(prompts[first : first + conversations]) for first in range(0, len(prompts), conversations)]

    trained, theirs, ours = open_model(recipe, processor), _Clock(), _Clock()
    with TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        _train_plainly(trained, (plain * warm)[:warm] + plain, folder, theirs)
        align(trained, ((packed * warm)[:warm] + packed).__getitem__, stage, Path(folder), 0, [ours])
    tokens = sum(len(prompt.ids) for prompt in prompts)
    return Report(
        {
            "device": torch.cuda.get_device_name() if gpu else f"CPU, {torch.get_num_threads()} threads",
            "backbone": trained.config.backbone or model,
            "precision": "bfloat16" if has_fast_bf16() else "float32",
            "conversations": len(prompts),
            "conversation_tokens": tokens,
            "ours": {
                "batch": f"{rows} rows of {row_tokens} tokens",
                "compiled": compiled,
                "computed_tokens": steps * rows * row_tokens,
                "tokens_per_second": round(tokens / ours.since(warm)),
            },
            "plain": {
                "batch": f"{conversations} conversations",
                "computed_tokens": sum(batch["input_ids"].numel() for batch in plain),
                "tokens_per_second": round(tokens / theirs.since(warm)),
            },
            "speedup": round(theirs.since(warm) / ours.since(warm), 2),
        }
    )
