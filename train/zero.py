"""DeepSpeed's ZeRO: its configuration, and what a partitioned model needs before, between and after stages."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from transformers.integrations.deepspeed import HfDeepSpeedConfig, unset_hf_deepspeed_config

from chatts_mm.encoders.overview import Patches
from chatts_mm.errors import InputError
from chatts_mm.model.modeling import ChatTSForCausalLM, SeriesTower
from chatts_mm.precision import has_fast_bf16
from chatts_mm.train.launch import is_first_rank, is_rank
from chatts_mm.train.recipe import AlignStage


def zero_config(stage: AlignStage) -> dict[str, Any]:
    offloaded = {"optimizer": ["offload_optimizer"], "all": ["offload_optimizer", "offload_param"]}
    memory = {"device": "cpu", "pin_memory": torch.cuda.is_available()}
    return {
        "zero_optimization": {"stage": stage.zero, "reduce_bucket_size": 50_000_000}
        | dict.fromkeys(offloaded.get(stage.offload or "", []), memory),
        "bf16": {"enabled": has_fast_bf16()},
        "train_micro_batch_size_per_gpu": 1,
        "gradient_accumulation_steps": stage.accumulation,
        "gradient_clipping": 1.0,
        # PyTorch's fused AdamW also runs on a CPU, and needs no compiler.
        "zero_force_ds_cpu_optimizer": False,
    }


@contextmanager
def loading_in_parts(stage: AlignStage) -> Iterator[None]:
    """Under ZeRO-3, a model that is opened in here is partitioned as it is read, so that no rank holds it whole."""
    if not stage.zero:
        yield
        return
    if not is_rank():
        raise InputError("A recipe with `zero` runs as ranks. Start it with chatts-mm train, or with torchrun.")
    os.environ.pop("ACCELERATE_USE_CPU", None)  # accelerate would leave DeepSpeed out
    import deepspeed

    # On a CPU, DeepSpeed would otherwise compile a kernel that only inference uses.
    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    deepspeed.init_distributed()
    _in_force_while_referred_to = HfDeepSpeedConfig(zero_config(stage))
    try:
        yield
    finally:
        unset_hf_deepspeed_config()


def _is_partitioned(weight: Tensor) -> bool:
    return hasattr(weight, "ds_id")


def gathered(weights: Iterable[Tensor], changing: bool = False) -> AbstractContextManager[Any]:
    """The weights whole for a moment. Every rank must enter."""
    if not (parts := list(filter(_is_partitioned, weights))):
        return nullcontext()
    import deepspeed

    whole: AbstractContextManager[Any] = deepspeed.zero.GatheredParameters(parts, modifier_rank=0 if changing else None)
    return whole


def gather(model: nn.Module, frozen_too: bool) -> None:
    """Give the first rank plain weights in its CPU's memory, one at a time. Every rank must call this."""
    plain: dict[int, nn.Parameter] = {}
    for weight in model.parameters():
        if _is_partitioned(weight) and (frozen_too or weight.requires_grad):
            with gathered([weight]):
                if is_first_rank():
                    plain[id(weight)] = nn.Parameter(weight.detach().to("cpu", copy=True))
    for module in model.modules():
        for name, weight in list(module.named_parameters(recurse=False)):
            setattr(module, name, plain.get(id(weight), weight))


class _SealedTower(nn.Module):
    """The tower as ZeRO sees it: one module with the projector's weights, and nothing inside.

    ZeRO-3 gathers weights at each module's call, so all ranks must make the same calls, but the tower runs its parts
    once for each length among a rank's series. The frozen encoder also stays whole, and in float32.
    """

    def __init__(self, tower: SeriesTower) -> None:
        super().__init__()
        self._run, self._move = tower.forward, tower.encoder.to
        for name, weight in tower.projector.named_parameters():
            self.register_parameter(name.replace(".", "_"), weight)

    def forward(self, series: Sequence[Patches]) -> Tensor:
        device = next(self.parameters()).device
        self._move(device)
        with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bf16()):
            return self._run(series)


@contextmanager
def ready_for_zero(model: ChatTSForCausalLM) -> Iterator[None]:
    """With the tower sealed, and the projector and any adapter in the language model's precision."""
    tower = model.tower
    model.tower = _SealedTower(tower)  # type: ignore[assignment]
    for weight in model.parameters():
        if not _is_partitioned(weight):
            weight.data = weight.data.to(torch.bfloat16 if has_fast_bf16() else torch.float32)
    try:
        yield
    finally:
        model.tower = tower
        unset_hf_deepspeed_config()
