"""Which device runs the networks, and where bfloat16 is worth using."""

import torch


def device() -> torch.device:
    """CUDA, then Apple's MPS, then the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")


def has_fast_bf16() -> bool:
    return torch.cuda.is_bf16_supported() if torch.cuda.is_available() else torch.cpu._is_avx512_bf16_supported()
