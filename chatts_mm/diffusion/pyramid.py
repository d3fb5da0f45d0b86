"""Multi-resolution patches: from points to tokens, and from tokens back to points through the mixer."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d, interpolate, pad

RATIO = 4
"""Each resolution averages this many points of the one before."""


def _pooled(points: Tensor, size: int) -> Tensor:
    """(rows, channels, length): the mean of each `size` points."""
    return avg_pool1d(points, size, ceil_mode=True) if size > 1 else points


def stretched(points: Tensor, factor: int, length: int) -> Tensor:
    """(rows, channels, length), by linear interpolation."""
    return torch.as_tensor(interpolate(points, scale_factor=factor, mode="linear")[..., :length])


class Patches(nn.Module):
    """One resolution. A token sees its own `size` cells and half a patch on each side; a cell is `cell` points."""

    def __init__(self, size: int, cell: int, detailed: int, averaged: int, width: int) -> None:
        super().__init__()
        self.size, self.cell = size, cell
        self.embed = nn.Linear(2 * size * detailed + averaged, width)
        self.norm, self.unembed = nn.LayerNorm(width), nn.Linear(width, 2 * size)
        nn.init.zeros_(self.unembed.weight)
        nn.init.zeros_(self.unembed.bias)

    @property
    def points(self) -> int:
        return self.size * self.cell

    def count(self, length: int) -> int:
        return -(-length // self.points)

    def tokens(self, noisy: Tensor, sigma: Tensor, detailed: Tensor, averaged: Tensor) -> Tensor:
        """(rows, tokens, width) from (rows, channels, length). Of `averaged`, a token gets only its mean.

        Averaging leaves less noise, so each resolution scales the noisy series to unit variance for itself.
        """
        noisy = _pooled(noisy, self.cell) * (1 + sigma**2 / self.cell).rsqrt()
        cells = torch.cat((noisy, _pooled(detailed, self.cell)), dim=1)
        cells = pad(cells, (self.size // 2, self.size // 2 + -cells.shape[-1] % self.size), mode="replicate")
        windows = cells.unfold(-1, 2 * self.size, self.size).transpose(1, 2).flatten(2)
        return torch.as_tensor(self.embed(torch.cat((windows, _pooled(averaged, self.points).mT), dim=-1)))

    def cells(self, tokens: Tensor) -> Tensor:
        """(rows, 1, cells). Neighbouring patches overlap and fade into each other, which leaves no seams."""
        fade = torch.hann_window(4 * self.size, device=tokens.device)[1::2]
        first, second = (self.unembed(self.norm(tokens)).float() * fade).chunk(2, dim=-1)
        joined = (pad(first, (0, 0, 0, 1)) + pad(second, (0, 0, 1, 0))).flatten(1)
        half = self.size // 2
        # At the two ends there is no neighbour to fade into.
        edges = torch.cat(
            (fade[half : self.size], fade.new_ones(joined.shape[1] - 2 * self.size), fade[self.size : -half])
        )
        return (joined[:, half:-half] / edges)[:, None]


def mixed(levels: list[Tensor], weights: Tensor, length: int) -> Tensor:
    """The multi-resolution mixer: each resolution's cells, finest first, weighted and added up at every point."""
    total = levels[-1] * weights[-1]
    for cells, weight in zip(levels[-2::-1], weights.flip(0)[1:], strict=True):
        total = stretched(total, RATIO, cells.shape[-1]) + cells * weight
    return total[..., :length]
