"""The engines that a user can name. It imports nothing heavy."""

from enum import StrEnum

from chatts_mm.errors import InputError


class EngineName(StrEnum):
    auto = "auto"
    local = "local"
    onnx = "onnx"
    torch = "torch"
    vllm = "vllm"


def chosen(engine: str, vllm_url: str | None = None, vllm_options: object = None) -> EngineName:
    """Never "auto": that is "vllm" if there is a URL, and otherwise "local", the best one in this process."""
    if engine not in list(EngineName):
        raise InputError(f"There is no engine {engine!r}. Choose one of {', '.join(EngineName)}.")
    if engine == "auto":
        engine = "local" if vllm_url is None else "vllm"
    if vllm_url is not None and engine != "vllm":
        raise InputError(f"The {engine} engine runs in this process, so it takes no vLLM URL. Give one or the other.")
    if vllm_options and (engine != "vllm" or vllm_url is not None):
        raise InputError("vLLM's options are for a server that chatts-mm starts. Choose the vllm engine, with no URL.")
    return EngineName(engine)
