"""ChatTS's value-preserving normalisation and its patch MLP."""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import BaseModel, PositiveInt
from torch import Tensor, nn

from chatts_mm.series import Floats

_BOUND = 3.0


def sp_normalise(raw: Floats) -> tuple[Floats, str]:
    """The values centred and, if need be, scaled down into -3..3; and the prefix that says how."""
    mean = raw.mean()
    scaling = max(1.0, np.abs(raw - mean).max() / _BOUND)
    prefix = (
        f"[offset={-mean:.4f}|scaling={scaling:.4f}|length={len(raw)}"
        f"|max={raw.max():.4f}|min={raw.min():.4f}|left={raw[0]:.4f}|right={raw[-1]:.4f}]"
    )
    return (raw - mean) / scaling, prefix


class Sizes(BaseModel):
    """The `ts` table of a checkpoint's config, with ChatTS's defaults."""

    patch_size: PositiveInt
    num_layers: PositiveInt
    hidden_size: PositiveInt
    max_sequence_length: PositiveInt | None = None
    max_length: PositiveInt | None = None
    use_position_embedding: bool = False
    use_position_idx: bool = False
    embedding_dim: PositiveInt = 16

    @property
    def points(self) -> int:
        """The most that one series may have."""
        if points := self.max_sequence_length or self.max_length:
            return points
        raise ValueError("Its config lacks ts.max_sequence_length.")


class PatchMLP(nn.Module):
    """Its attributes carry the names that the weights have in a checkpoint."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes, self.points = sizes, sizes.points
        per_point = 2 if sizes.use_position_idx else 1
        if sizes.use_position_embedding:
            self.position_embedding = nn.Embedding(self.points + 1, sizes.embedding_dim)
            per_point = 1 + sizes.embedding_dim
        layers: list[nn.Module] = [nn.Linear(sizes.patch_size * per_point, sizes.hidden_size)]
        for _ in range(sizes.num_layers - 1):
            layers += [nn.GELU(), nn.Linear(sizes.hidden_size, sizes.hidden_size)]
        self.mlp = nn.Sequential(*layers)

    def forward(self, series: Sequence[Tensor]) -> list[Tensor]:
        """(patches, hidden) for each of a prompt's normalised series."""
        longest = max(map(len, series), default=0)
        return [self.mlp(self.patches(values, longest)) for values in series]

    def patches(self, values: Tensor, longest: int) -> Tensor:
        """The MLP's input, a row for each patch. The last value fills the last patch, and has no position."""
        size = self.sizes.patch_size
        places = torch.arange(len(values) + -len(values) % size, device=values.device).view(-1, size)
        filler, filled = places >= len(values), values[places.clamp(max=len(values) - 1)]
        if self.sizes.use_position_embedding:
            positions = self.position_embedding(places.masked_fill(filler, self.points))
            return torch.cat((filled, positions.flatten(1).to(filled)), dim=1)
        if self.sizes.use_position_idx:
            shares = (places / max(1, longest - 1)).masked_fill(filler, -1)
            return torch.stack((filled, shares.to(filled)), dim=2).flatten(1)
        return filled
