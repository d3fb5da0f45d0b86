"""Where bfloat16 is worth using."""

import torch


def has_fast_bf16() -> bool:
    return torch.cuda.is_bf16_supported() if torch.cuda.is_available() else torch.cpu._is_avx512_bf16_supported()
