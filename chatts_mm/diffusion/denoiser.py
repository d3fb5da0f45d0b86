"""The VerbalTS denoiser: attention along time and across variables, adapted to the text at each stage."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, pad, silu

from chatts_mm.diffusion.conditions import GUIDES, HISTORY, MARKS, WAVES, Conditions
from chatts_mm.diffusion.config import MAX_VARIABLES, DecoderConfig
from chatts_mm.diffusion.pyramid import RATIO, Patches, mixed, stretched
from chatts_mm.diffusion.scenario import Foresight, ScenarioConditioning
from chatts_mm.encoders.multifocal import MultiFocalProcessor, attend, feed_forward, sinusoids

SIGMA_MIN = 0.03
_POSITION_WIDTH = 32


def sigma_max(length: int) -> float:
    """Enough noise to hide the slowest movement, which a longer series shows more plainly."""
    return 2.5 * math.sqrt(length)


class Estimate(NamedTuple):
    """The clean series, as a signal plus independent noise of some variance: each (batch, variables, length)."""

    signal: Tensor
    log_variance: Tensor

    def denoised(self, noisy: Tensor, sigma: Tensor) -> Tensor:
        """The posterior mean. `sigma` is (batch, 1, 1)."""
        return self.signal + (self.log_variance - 2 * sigma.log()).sigmoid() * (noisy - self.signal)


class Context(NamedTuple):
    """What the text contributes. It is the same at every step."""

    focal: Tensor
    """(batch, stages, variables, resolutions, focal width)"""
    timed: Tensor
    """(batch, variables, tokens, width): the phrases that hold at each token, and its position"""
    bias: Tensor
    """(heads, tokens, tokens)"""
    future: Tensor
    """The tokens that lie after a forecast's history."""
    foresight: Foresight | None


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.inward, self.outward = heads, nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        query, key, value = self.inward(tokens).chunk(3, dim=-1)
        return torch.as_tensor(self.outward(attend(query, key, value, self.heads, bias)))


class _Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.temporal, self.spatial = _Attention(width, heads), _Attention(width, heads)
        self.mix = feed_forward(width, 3 * width, width)
        self.offset = nn.Parameter(torch.zeros(3 * width))

    def forward(self, tokens: Tensor, adaptation: Tensor, bias: Tensor) -> Tensor:
        """(batch, variables, tokens, width), with each token's scale, shift and gate."""
        scale, shift, gate = (adaptation + self.offset).chunk(3, dim=-1)

        def adapted(tokens: Tensor) -> Tensor:
            return layer_norm(tokens, tokens.shape[-1:]) * (1 + scale) + shift

        tokens = tokens + (1 + gate) * self.temporal(adapted(tokens), bias)
        if tokens.shape[1] > 1:
            tokens = tokens + (1 + gate) * self.spatial(adapted(tokens).transpose(1, 2)).transpose(1, 2)
        return torch.as_tensor(tokens + self.mix(adapted(tokens)))


class Denoiser(nn.Module):
    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.config, width, focal = config, config.width, config.focal_width
        self.words = nn.Linear(config.text_width, focal)
        self.phrase = feed_forward(config.text_width, width, width)
        self.phrase_as_word = nn.Linear(width, focal)
        sizes = {"stage": config.stages, "variable": MAX_VARIABLES, "resolution": config.resolutions}
        self.focus = MultiFocalProcessor(focal, sizes, config.foci)
        self.position = nn.Linear(_POSITION_WIDTH, width)
        self.variable = nn.Parameter(torch.randn(MAX_VARIABLES, 1, width) * 0.1)
        self.step = feed_forward(2 * _POSITION_WIDTH, width, width)
        self.text_in, self.adapter = nn.Linear(focal, width), nn.Linear(width, 3 * width)
        self.patches = nn.ModuleList(
            Patches(config.patch_size, RATIO**level, 6, 2 * len(WAVES) + len(MARKS) - 3, width)
            for level in range(config.resolutions)
        )
        self.blocks = nn.ModuleList(_Block(width, config.heads) for _ in range(config.layers))
        self.mixer = nn.Parameter(torch.ones(config.resolutions))
        self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, len(GUIDES) + config.patch_size)
        for layer in (self.adapter, self.head):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)
        self.scenario = ScenarioConditioning(config) if config.forecasts else None

    @property
    def _levels(self) -> list[Patches]:
        return [level for level in self.patches if isinstance(level, Patches)]

    def context(self, conditions: Conditions) -> Context:
        _, variables, length = conditions.observed.shape
        device = conditions.text.device
        starts = torch.cat([torch.arange(0, length, level.points, device=device) for level in self._levels])
        sizes = torch.cat([starts.new_full((level.count(length),), level.points) for level in self._levels])
        ends = (starts + sizes).clamp(max=length)
        foresight = self.scenario(conditions) if self.scenario and len(conditions.outlook) else None
        if foresight:
            focal = foresight.steering[:, None, None, None].expand(-1, self.config.stages, 1, len(self._levels), -1)
            timed = pad(foresight.added, (0, 0, 0, len(starts) - foresight.added.shape[1]))[:, None]
        else:
            focal, timed = self._worded(conditions, starts, ends)
        centres = (starts + ends) / 2
        place = self.position(sinusoids(centres / length * 60, _POSITION_WIDTH, 40))
        timed = timed + place + self.variable[:variables]
        # Heads reach from a patch or two to the whole series.
        slopes = torch.logspace(0, -1.5, self.config.heads - 1, device=device) / self.config.patch_size
        distance = (centres[:, None] - centres).abs()
        bias = -torch.cat((slopes, slopes.new_zeros(1)))[:, None, None] * distance
        return Context(focal, timed, bias, (ends > HISTORY).nonzero()[:, 0], foresight)

    def _worded(self, conditions: Conditions, starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
        """The caption as each focus reads it, and the phrases that hold at each token."""
        text, present, phrases, spans, *_ = conditions
        phrases = self.phrase(layer_norm(phrases, phrases.shape[-1:]))
        order = sinusoids(torch.arange(text.shape[1], device=text.device), self.config.focal_width)
        words = torch.cat((self.words(text * 2) + 0.2 * order, self.phrase_as_word(phrases)), dim=1)
        focal = self.focus(words, torch.cat((present, (spans[..., 1] > 0).any(1)), dim=1), spans.shape[1])
        first, last = spans[:, :, None, :, 0], spans[:, :, None, :, 1]
        overlap = (torch.minimum(last, ends[:, None]) - torch.maximum(first, starts[:, None])).clamp(min=0)
        cover = overlap / torch.minimum(last - first, (ends - starts)[:, None]).clamp(min=1)
        return focal, cover @ phrases[:, None]

    def forward(self, noisy: Tensor, sigma: Tensor, conditions: Conditions, context: Context) -> Estimate:
        """`noisy` is (batch, variables, length): the clean series plus `sigma` (batch, 1, 1) times white noise."""
        batch, variables, length = noisy.shape
        guides = conditions.guides.flatten(0, 1)
        tokens = self._tokens(noisy, sigma, guides, conditions.observed).unflatten(0, (batch, variables))
        counts = [level.count(length) for level in self._levels]
        steer = self._steering(sigma.flatten(), length, context.focal)
        repeats = torch.tensor(counts, device=noisy.device)
        tokens = tokens.float() + context.timed + steer.repeat_interleave(repeats, dim=2)
        adaptation = self.adapter(silu(steer)).repeat_interleave(repeats, dim=2)
        for layer, block in enumerate(self.blocks):
            if self.scenario and context.foresight:
                tokens = self.scenario.read(layer, tokens, context.future, context.foresight)
            tokens = block(tokens, adaptation, context.bias)
        parts = tokens.flatten(0, 1).split(counts, dim=1)
        signal = mixed([level.cells(part) for level, part in zip(self._levels, parts, strict=True)], self.mixer, length)
        # The finest tokens also weigh the per-time channels, which keeps cycles and edges sharp.
        weights, spread = self.head(self.norm(parts[0])).float().split((len(GUIDES), self.config.patch_size), dim=-1)
        weights = stretched(weights.mT, self.config.patch_size, length)
        signal = signal[:, 0] + (weights * guides).sum(1)
        log_variance = (4 * spread.flatten(1)[:, :length] - 4).clamp(-12, 4)
        return Estimate(signal.reshape(noisy.shape), log_variance.reshape(noisy.shape))

    def _tokens(self, noisy: Tensor, sigma: Tensor, guides: Tensor, observed: Tensor) -> Tensor:
        """(batch * variables, tokens, width)"""
        rows, seen = noisy.flatten(0, 1)[:, None], observed.flatten(0, 1)[:, None]
        sigma = sigma.repeat_interleave(noisy.shape[1], dim=0)
        detailed = torch.cat((seen.nan_to_num(), seen.isfinite(), guides[:, 2 : len(MARKS)]), dim=1)
        waves = guides[:, len(MARKS) :]
        # The series times each wave: averaged over tokens, these are the cycle's Fourier coefficients.
        heard = waves * rows * (2 * (1 + sigma**2 / RATIO**2).rsqrt())
        averaged = torch.cat((guides[:, :2], waves, heard), dim=1)
        return torch.cat([level.tokens(rows, sigma, detailed, averaged) for level in self._levels], dim=1)

    def _steering(self, sigma: Tensor, length: int, focal: Tensor) -> Tensor:
        """(batch, variables, resolutions, width): the step, and the text as this step's stage reads it."""
        stages = self.config.stages
        stage = ((sigma / SIGMA_MIN).log() / math.log(sigma_max(length) / SIGMA_MIN) * stages).long()
        scales = torch.stack((sigma.log(), torch.full_like(sigma, math.log(length))), dim=-1)
        step = self.step(sinusoids(scales * 2, _POSITION_WIDTH, 20).flatten(1))
        text = focal[torch.arange(len(focal), device=focal.device), stage.clamp(0, stages - 1)]
        return torch.as_tensor(self.text_in(text) + step[:, None, None])
