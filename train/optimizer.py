"""Muon for the hidden matrices and AdamW for the rest, as the single optimizer that the Trainer expects."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from chatts_mm.precision import has_fast_bf16

_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.7750, 2.0315)


def _orthogonalised(updates: Tensor) -> Tensor:
    """(count, rows, columns) with every singular value brought near 1, by Newton-Schulz steps."""
    tall = updates.shape[1] > updates.shape[2]
    x = (updates.mT if tall else updates).to(torch.bfloat16 if has_fast_bf16() else torch.float32)
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    a, b, c = _QUINTIC
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.mT if tall else x


class MuonWithAdam(torch.optim.Optimizer):
    """As `torch.optim.Muon`, but matrices of one shape are stepped together: an adapter has hundreds of small ones."""

    def __init__(self, parameters: Iterable[nn.Parameter], learning_rate: float, weight_decay: float = 0.0) -> None:
        trained = [parameter for parameter in parameters if parameter.requires_grad]
        self.adam = torch.optim.AdamW([one for one in trained if one.ndim != 2], lr=learning_rate, weight_decay=0.0)
        muon = {"params": [one for one in trained if one.ndim == 2], "lr": learning_rate, "weight_decay": weight_decay}
        super().__init__([muon, self.adam.param_groups[0]], {})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        # Loading a saved state replaces this optimizer's groups and state, so Adam is pointed at them here.
        muon, *self.adam.param_groups = self.param_groups
        self.adam.state = self.state
        self.adam.step()
        alike: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for weight in muon["params"]:
            alike[weight.shape] += [weight] * (weight.grad is not None)
        for shape, weights in filter(lambda item: item[1], alike.items()):
            gradients = torch.stack([weight.grad for weight in weights if weight.grad is not None])
            state = self.state[weights[0]]
            if len(state.get("momenta", ())) != len(weights):
                state["momenta"] = torch.zeros_like(gradients)
            momenta = state["momenta"].lerp_(gradients, 1 - _MOMENTUM)
            updates = _orthogonalised(gradients.lerp(momenta, _MOMENTUM)).to(gradients.dtype).contiguous()
            torch._foreach_mul_(weights, 1 - muon["lr"] * muon["weight_decay"])
            # The factor gives an update the size of AdamW's, so that one learning rate serves both.
            torch._foreach_add_(weights, updates.unbind(), alpha=-muon["lr"] * 0.2 * max(shape) ** 0.5)
