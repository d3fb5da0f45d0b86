"""The MLP patch encoder, its context mixer and its attribute heads."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from chatts_mm.encoders.normalise import FEATURES
from chatts_mm.encoders.overview import Classes, Floats32
from chatts_mm.encoders.taxonomy import EVENTS, NOISES, SEASONS, TRENDS

POINT_CLASSES = 1 + len(EVENTS)
"""Class 0 is "no event"."""
GLOBAL_CLASSES = (len(TRENDS), len(SEASONS), len(NOISES))


@dataclass(frozen=True)
class EncoderConfig:
    patch_size: int = 8
    width: int = 192
    mlp_layers: int = 5
    mixer_layers: int = 4
    """With none, patches don't see one another, as in the ChatTS paper."""
    heads: int = 4


class Encoding(NamedTuple):
    patches: Tensor
    """(batch, patches, width)"""
    points: Tensor
    """(batch, length, POINT_CLASSES) logits of the event that each point belongs to"""
    trend: Tensor
    season: Tensor
    noise: Tensor
    """Each (batch, classes) logits."""

    def chances(self) -> tuple[Tensor, ...]:
        """In the order of `Classes`."""
        return self.points.softmax(-1), self.trend, self.season, self.noise


def _rotate(x: Tensor) -> Tensor:
    """Rotary positions on (..., patches, head width)."""
    half = x.shape[-1] // 2
    rates = 1000 ** -(torch.arange(half, device=x.device) / half)
    angles = torch.arange(x.shape[-2], device=x.device)[:, None] * rates
    cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
    first, second = x[..., :half], x[..., half:]
    return torch.cat((first * cos - second * sin, first * sin + second * cos), dim=-1)


def _with_neighbours(x: Tensor) -> Tensor:
    """(batch, patches, width), with a quarter of the channels taken from each neighbouring patch."""
    quarter = x.shape[-1] // 4
    before = functional.pad(x[:, :-1, :quarter], (0, 0, 1, 0))
    after = functional.pad(x[:, 1:, quarter : 2 * quarter], (0, 0, 0, 1))
    return torch.cat((before, after, x[..., 2 * quarter :]), dim=-1)


class MixerLayer(nn.Module):
    """A bidirectional Transformer layer over patches."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))

    def forward(self, x: Tensor, real: Tensor | None) -> Tensor:
        """`real` is (batch, patches), false at padding."""
        normed = self.mlp_norm(x)
        x = x + self.mlp(_with_neighbours(normed if real is None else normed * real[..., None]))
        joined = self.qkv(self.attention_norm(x)).reshape(*x.shape[:2], 3, self.heads, -1)
        query, key, value = joined.permute(2, 0, 3, 1, 4)
        # Plain matrix products: on a CPU they train several times faster than the fused kernel at this size.
        scores = _rotate(query) @ _rotate(key).transpose(-1, -2) * query.shape[-1] ** -0.5
        mixed = (scores if real is None else scores.masked_fill(~real[:, None, None], -torch.inf)).softmax(-1) @ value
        return torch.add(x, self.out(mixed.transpose(1, 2).flatten(2)))


class PatchEncoder(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.embed = nn.Linear(config.patch_size * FEATURES + 2, width)
        self.mlp = nn.ModuleList(nn.Linear(width, width) for _ in range(config.mlp_layers - 1))
        self.mixer = nn.ModuleList(MixerLayer(width, config.heads) for _ in range(config.mixer_layers))
        self.norm = nn.LayerNorm(width)
        self.point_head = nn.Sequential(
            nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, config.patch_size * POINT_CLASSES)
        )
        self.global_head = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, sum(GLOBAL_CLASSES)))

    def forward(self, features: Tensor, sizes: Tensor | None = None) -> Encoding:
        """`features` is (batch, length, FEATURES). Series with fewer points, as (batch,) `sizes` says, end in zeros."""
        batch, length, _ = features.shape
        points = torch.full((batch, 1), length, device=features.device) if sizes is None else sizes[:, None]
        patches = functional.pad(features, (0, 0, 0, -length % self.config.patch_size))
        patches = patches.reshape(batch, -1, self.config.patch_size * FEATURES)
        index, last = torch.arange(patches.shape[1], device=features.device), (points - 1) // self.config.patch_size
        place, real = 2 * index / last.clamp(min=1) - 1, index <= last
        size = (points / 256).log().expand_as(place)
        x = self.embed(torch.cat((patches, torch.stack((place, size), -1).to(patches)), dim=-1))
        for layer in self.mlp:
            x = x + layer(functional.gelu(x))
        for layer in self.mixer:
            x = layer(x, None if sizes is None else real)
        x = self.norm(x)
        classes = self.point_head(x).reshape(batch, -1, POINT_CLASSES)[:, :length]
        mean = (x * real[..., None]).sum(1) / (last + 1).to(x)
        return Encoding(x, classes, *self.global_head(mean).split(GLOBAL_CLASSES, dim=-1))

    @torch.inference_mode()
    def classes(self, features: Floats32) -> Classes:
        encoding = self(torch.from_numpy(features).to(self.embed.weight))
        return Classes(*(part.float().cpu().numpy() for part in encoding.chances()))
