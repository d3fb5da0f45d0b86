import copy

import torch
from torch import nn

from chatts_mm.train.optimizer import MuonWithAdam


def test_stepping_matrices_together_equals_torchs_muon():
    torch.manual_seed(0)
    ours = nn.Sequential(nn.Linear(8, 24), nn.Linear(24, 8), nn.Linear(8, 24))
    theirs, start, inputs = copy.deepcopy(ours), copy.deepcopy(ours), torch.randn(64, 8)
    matrices, rest = ([p for p in theirs.parameters() if (p.ndim == 2) == flag] for flag in (True, False))
    reference = [
        torch.optim.Muon(matrices, lr=0.01, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, lr=0.01, weight_decay=0.0),
    ]
    for model, optimizers in ((ours, [MuonWithAdam(ours.parameters(), 0.01, 0.02)]), (theirs, reference)):
        for _ in range(3):
            model.zero_grad()
            model(inputs).square().mean().backward()
            for optimizer in optimizers:
                optimizer.step()
    for mine, other, first in zip(ours.parameters(), theirs.parameters(), start.parameters(), strict=True):
        assert (mine - other).norm() < 0.1 * (other - first).norm()
