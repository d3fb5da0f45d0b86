"""One stage of training on the transformers Trainer: progress, checkpoints and resuming."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import Dataset
from transformers import Trainer, TrainingArguments
from transformers.trainer_utils import get_last_checkpoint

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
    """Checkpoints only the weights that are trained."""

    def _save(self, output_dir: str | None = None, state_dict: dict[str, Tensor] | None = None) -> None:
        assert self.model is not None
        trained = {name: weight for name, weight in self.model.named_parameters() if weight.requires_grad}
        super()._save(output_dir, trained)

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        """The frozen weights are missing from a checkpoint on purpose."""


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
    optimizer: torch.optim.Optimizer | None = None,
) -> None:
    """Train `objective`, which maps a batch to its loss, from the last checkpoint in `folder` if there is one."""
    gpu, workers = torch.cuda.is_available(), _workers(stage)
    arguments = TrainingArguments(
        output_dir=str(folder),
        max_steps=stage.steps,
        per_device_train_batch_size=1,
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
    trainer = _Trainer(
        model=objective,
        args=arguments,
        train_dataset=_Batches(make_batch, stage.steps * arguments.world_size),
        data_collator=_only,
        optimizers=(optimizer or MuonWithAdam(objective.parameters(), stage.learning_rate, weight_decay=0.02), None),
    )
    trainer.train(resume_from_checkpoint=get_last_checkpoint(str(folder)) if folder.is_dir() else None)
