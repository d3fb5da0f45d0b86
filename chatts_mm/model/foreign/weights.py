"""Opening a ChatTS checkpoint as transformers' own Qwen with a patch MLP beside it. None of its code is run."""

from pickle import UnpicklingError
from typing import Any

from psutil import virtual_memory
from pydantic import ValidationError
from safetensors import SafetensorError
from transformers import GenerationConfig, PreTrainedConfig, Qwen2ForCausalLM, Qwen2Tokenizer, Qwen3ForCausalLM

from chatts_mm.encoders.hub import quiet
from chatts_mm.errors import InputError
from chatts_mm.model.checkpoint import Checkpoint, checkpoint_path
from chatts_mm.model.foreign.encoder import PatchMLP, Sizes
from chatts_mm.model.foreign.engine import ForeignEngine
from chatts_mm.precision import device, has_fast_bf16
from chatts_mm.wording import listed

_BACKBONES: dict[str, Any] = {"Qwen2TSForCausalLM": Qwen2ForCausalLM, "Qwen3TSForCausalLM": Qwen3ForCausalLM}
# Without a stated precision, transformers keeps that of the stored weights.
_DROPPED = ("architectures", "model_type", "auto_map", "dtype", "torch_dtype", "ts")


def load_foreign(checkpoint: Checkpoint) -> ForeignEngine:
    """One of ChatTS's, ready to answer."""
    path, config = checkpoint_path(checkpoint.name), checkpoint.settings
    backbone = next(_BACKBONES[kind] for kind in config["architectures"] if kind in _BACKBONES)
    try:
        with quiet():
            return ForeignEngine(_model(path, backbone, config), Qwen2Tokenizer.from_pretrained(path))
    except (OSError, EOFError, RuntimeError, TypeError, ValueError, SafetensorError, UnpicklingError) as error:
        raise InputError(f"Could not load the ChatTS checkpoint {path!r}. {_cause(error)}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        fields = [".".join(map(str, ("ts", *fault["loc"]))) for fault in error.errors()]
        return f"Its config has no usable {listed(fields)}."
    if isinstance(error, UnpicklingError):
        return "A .bin file is damaged, or holds more than weights. Fetch it again, or convert it to safetensors."
    if isinstance(error, SafetensorError | EOFError):
        return "A file of weights is damaged. Fetch it again."
    return str(error).partition("\n")[0]


def _model(path: str, backbone: Any, config: dict[str, Any]) -> Any:
    if quantised := config.get("quantization_config"):
        method = str(quantised.get("quant_method", "an unknown method")).upper()
        raise InputError(f"It is quantised with {method}, which is not supported. Use the half-precision checkpoint.")
    sizes = Sizes.model_validate(config.get("ts"))
    qwen = backbone.config_class(**{key: value for key, value in config.items() if key not in _DROPPED})
    if sizes.hidden_size != qwen.hidden_size:
        raise InputError(f"Its ts.hidden_size is {sizes.hidden_size}, but its hidden_size is {qwen.hidden_size}.")

    class WithEncoder(backbone):  # type: ignore[misc]
        def __init__(self, config: PreTrainedConfig) -> None:
            super().__init__(config)
            self.ts_encoder = PatchMLP(sizes)

    # A CPU without bfloat16 emulates half precision, many times slower than it computes in float32.
    on_gpu = device().type != "cpu"
    model, report = WithEncoder.from_pretrained(
        path,
        config=qwen,
        generation_config=GenerationConfig(),
        dtype="auto" if on_gpu or has_fast_bf16() or _float32_bytes(qwen) > virtual_memory().available else "float32",
        device_map="auto" if on_gpu else None,
        weights_only=True,
        trust_remote_code=False,
        ignore_mismatched_sizes=True,  # so that they are reported, and refused below by name
        output_loading_info=True,
    )
    _check_weights(report)
    return model


def _float32_bytes(qwen: PreTrainedConfig) -> int:
    """Rather more than the weights take."""
    layer = 4 * qwen.hidden_size + 3 * qwen.intermediate_size
    return int(4 * qwen.hidden_size * (qwen.num_hidden_layers * layer + 2 * qwen.vocab_size))


def _check_weights(report: dict[str, Any]) -> None:
    """Transformers would leave a missing weight random, and ignore a surplus one."""
    misshapen = [f"{key} is {tuple(has)}, not {tuple(needs)}" for key, has, needs in report["mismatched_keys"]]
    faults = {"Missing": report["missing_keys"], "Misshapen": misshapen, "Surplus": report["unexpected_keys"]}
    if found := [f"{kind} weights: {listed(sorted(names), 3)}." for kind, names in faults.items() if names]:
        raise InputError(f"{' '.join(found)} The weights and config.json must come from one whole checkpoint.")
