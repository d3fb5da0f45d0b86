"""Few-step sampling."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from chatts_mm.diffusion.denoiser import Estimate, sigma_max

STEPS = 8
_LAST_SIGMA = 0.08

Predict = Callable[[Tensor, float], Estimate]
"""The estimate for a batch of noisy series at one noise level."""


def schedule(length: int, steps: int, highest: float | None = None) -> list[float]:
    """Noise levels, evenly spaced in their logarithm."""
    return [float(sigma) for sigma in np.geomspace(highest or 0.8 * sigma_max(length), _LAST_SIGMA, steps)]


def solve(predict: Predict, noisy: Tensor, sigmas: Sequence[float]) -> Tensor:
    """Follow the probability flow from `sigmas[0]` to no noise, with one estimate at each level.

    The signal takes DPM-Solver++'s second-order step. The series' own noise is Gaussian, so its flow is integrated
    exactly; a general solver loses much of that noise in so few steps.
    """
    previous: tuple[Tensor, float] | None = None
    for sigma, following in pairwise((*sigmas, 0.0)):
        signal, log_variance = predict(noisy, sigma)
        aim = signal
        if previous and following:
            aim = signal + (signal - previous[0]) * (math.log(sigma / following) / math.log(previous[1] / sigma) / 2)
        variance = log_variance.exp()
        noisy = torch.lerp(aim, noisy, ((variance + following**2) / (variance + sigma**2)).sqrt())
        previous = signal, sigma
    return noisy
