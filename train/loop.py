"""One stage of training on the transformers Trainer: progress, checkpoints and resuming."""

import json
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.utils.data import Dataset
from transformers import Trainer, TrainerCallback, TrainingArguments

from chatts_mm.precision import has_fast_bf16
from chatts_mm.train.optimizer import MuonWithAdam
from chatts_mm.train.recipe import Stage

Batch = dict[str, Any]


class _Batches(Dataset[Batch]):
    """Batch `i` depends on `i` alone, so a resumed run sees the data that an unbroken one would."""

    def __init__(self, make: Callable[[int], Batch], count: int) -> None:
        self.make, self.count = make, count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Batch:
        return self.make(index)


def _only(items: list[Batch]) -> Batch:
    return items[0]


class _Trainer(Trainer):
    """Checkpoints only the weights that are trained, or leaves that to DeepSpeed."""

    make_optimizer: Callable[[], torch.optim.Optimizer]

    def create_optimizer(self, *_: Any, **__: Any) -> torch.optim.Optimizer:
        self.optimizer = self.optimizer or self.make_optimizer()
        return self.optimizer

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        assert self.model is not None
        if self.args.should_save and not self.is_deepspeed_enabled:
            trained = {name: weight for name, weight in self.model.named_parameters() if weight.requires_grad}
            self._save(output_dir, trained)

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        """The frozen weights are missing from a checkpoint on purpose."""


def last_checkpoint(folder: Path) -> str | None:
    """The trainer's state is written last, so a checkpoint without all of it was cut short."""
    whole = [path.parent for path in folder.glob("checkpoint-*/trainer_state.json") if _is_json(path)]
    return str(max(whole, key=lambda path: int(path.name.rpartition("-")[2]))) if whole else None


def _is_json(path: Path) -> bool:
    try:
        return path.is_file() and json.loads(path.read_bytes()) is not None
    except (OSError, ValueError):
        return False


def _workers(stage: Stage) -> int:
    if stage.workers is not None:
        return stage.workers
    if not torch.cuda.is_available():
        return 0
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(16, max(1, cores // int(os.environ.get("LOCAL_WORLD_SIZE", "1")) - 2))


def fit(
    objective: nn.Module,
    make_batch: Callable[[int], Batch],
    stage: Stage,
    folder: Path,
    seed: int,
    *,
    make_optimizer: Callable[[], torch.optim.Optimizer] | None = None,
    deepspeed: dict[str, Any] | None = None,
    callbacks: Sequence[TrainerCallback] = (),
) -> None:
    """Train `objective`, which maps a batch to its loss, from the last checkpoint in `folder` if there is one."""
    gpu, workers = torch.cuda.is_available(), _workers(stage)
    os.environ.pop("ACCELERATE_USE_DEEPSPEED", None)  # the recipe decides, not a launcher's saved settings
    arguments = TrainingArguments(
        output_dir=str(folder),
        max_steps=stage.steps,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=stage.accumulation,
        deepspeed=deepspeed,
        train_sampling_strategy="sequential",
        learning_rate=stage.learning_rate,
        lr_scheduler_type="warmup_stable_decay",
        lr_scheduler_kwargs={"num_decay_steps": int(stage.steps * 0.6), "decay_type": "linear", "min_lr_ratio": 0.02},
        warmup_steps=min(40, stage.steps // 10),
        bf16=has_fast_bf16(),
        use_cpu=not gpu,
        dataloader_num_workers=workers,
        dataloader_persistent_workers=workers > 0,
        dataloader_prefetch_factor=4 if workers else None,
        dataloader_pin_memory=gpu,
        ddp_find_unused_parameters=False,
        logging_steps=max(1, stage.save_steps // 4),
        save_steps=stage.save_steps,
        save_total_limit=2,
        remove_unused_columns=False,
        report_to="none",
        seed=seed,
    )
    arguments._n_gpu = min(1, arguments.n_gpu)  # several GPUs take a rank each: a packed batch cannot be split
    trainer = _Trainer(
        model=objective,
        args=arguments,
        train_dataset=_Batches(make_batch, stage.steps * stage.accumulation * arguments.world_size),
        data_collator=_only,
        callbacks=list(callbacks),
    )
    trainer.make_optimizer = make_optimizer or partial(MuonWithAdam, objective.parameters(), stage.learning_rate, 0.02)
    trainer.train(resume_from_checkpoint=last_checkpoint(folder))
    if deepspeed:
        # The next stage has an engine of its own, which needs this one's memory and none of its hooks.
        trainer.accelerator.free_memory()
