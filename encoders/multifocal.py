"""VerbalTS's multi-focal text processor: learned anchors read the text for each stage, variable and resolution."""

from collections.abc import Collection

import torch
from torch import Tensor, nn

FOCI = ("stage", "variable", "resolution")
_FUSED_KEYS = 128


def sinusoids(positions: Tensor, width: int, longest: float = 1000.0) -> Tensor:
    """(..., width), with wavelengths from 2 pi to 2 pi times `longest`."""
    angles = positions[..., None] * longest ** -torch.linspace(0, 1, width // 2, device=positions.device)
    return torch.cat((angles.sin(), angles.cos()), dim=-1)


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int, bias: Tensor | None = None) -> Tensor:
    """Attention over the last axis but one. On a CPU, the fused kernel is faster only to sample long series."""
    query, key, value = (part.unflatten(-1, (heads, -1)).transpose(-2, -3) for part in (query, key, value))
    if torch.is_grad_enabled() or key.shape[-2] < _FUSED_KEYS:
        scores = query @ key.transpose(-1, -2) * query.shape[-1] ** -0.5
        heard = (scores if bias is None else scores + bias).softmax(-1).to(value.dtype) @ value
    else:
        mask = None if bias is None else bias.to(query.dtype).expand(*query.shape[:-1], -1).flatten(0, -4)
        rows, key, value = (part.flatten(0, -4) for part in (query, key, value))
        heard = nn.functional.scaled_dot_product_attention(rows, key, value, mask).reshape(query.shape)
    return torch.flatten(heard.transpose(-2, -3), -2)


def feed_forward(width: int, hidden: int, out: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, out))


class Reprogram(nn.Module):
    """Some queries read a text."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.norm, self.mix = nn.LayerNorm(width), feed_forward(width, 2 * width, width)

    def forward(self, anchors: Tensor, text: Tensor, bias: Tensor | None) -> Tensor:
        key, value = self.key_value(text).chunk(2, dim=-1)
        anchors = anchors + attend(self.query(anchors), key, value, self.heads, bias)
        return torch.as_tensor(anchors + self.mix(self.norm(anchors)))


class MultiFocalProcessor(nn.Module):
    """`sizes` gives the number of anchors of each focus. With no `foci`, the text is merely averaged."""

    def __init__(self, width: int, sizes: dict[str, int], foci: Collection[str] = FOCI, heads: int = 4) -> None:
        super().__init__()
        self.sizes = sizes
        self.anchors = nn.ParameterDict({focus: torch.randn(1, sizes[focus], width) * 0.5 for focus in foci})
        self.readers = nn.ModuleDict({focus: Reprogram(width, heads) for focus in foci})

    def forward(self, text: Tensor, present: Tensor, variables: int) -> Tensor:
        """(batch, tokens, width) and its padding mask to (batch, stages, variables, resolutions, width)."""
        sizes = self.sizes | {"variable": variables}
        batch, _, width = text.shape
        total = text.new_zeros(batch, *(sizes[focus] for focus in FOCI), width)
        if not len(self.readers):
            return total + ((text * present[..., None]).sum(1) / present.sum(1, keepdim=True))[:, None, None, None]
        bias = torch.where(present, 0.0, -torch.inf)[:, None, None]
        for focus, reader in self.readers.items():
            read = reader(self.anchors[focus][:, : sizes[focus]].expand(batch, -1, -1), text, bias)
            total = total + read.reshape(batch, *(-1 if other == focus else 1 for other in FOCI), width)
        return total
