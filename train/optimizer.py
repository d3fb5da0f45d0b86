"""Muon for the hidden matrices and AdamW for the rest, as the single optimizer that the Trainer expects."""

from collections.abc import Iterable

import torch
from torch import nn


class MuonWithAdam(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[nn.Parameter], learning_rate: float, weight_decay: float = 0.0) -> None:
        trained = [parameter for parameter in parameters if parameter.requires_grad]
        self.parts = (
            torch.optim.Muon(
                [parameter for parameter in trained if parameter.ndim == 2],
                lr=learning_rate,
                weight_decay=weight_decay,
                adjust_lr_fn="match_rms_adamw",
            ),
            torch.optim.AdamW(
                [parameter for parameter in trained if parameter.ndim != 2], lr=learning_rate, weight_decay=0.0
            ),
        )
        super().__init__([part.param_groups[0] for part in self.parts], {})

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        # Loading a saved state replaces this optimizer's groups and state, so the parts are pointed at them here.
        for part, group in zip(self.parts, self.param_groups, strict=True):
            part.param_groups, part.state = [group], self.state
            part.step()
