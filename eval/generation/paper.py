"""The baseline: VerbalTS in its published configuration, over the same frozen text features as our decoder.

Three departures favour it in a short run on a CPU: it has no dropout, its attention is ours in place of PyTorch's
fused kernel, which trains several times slower in bf16, and its samples can be clipped to the data's range.
"""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from diffusers import DDIMScheduler
from torch import Tensor, nn
from torch.nn.functional import mse_loss, pad, silu

from chatts_mm.diffusion.conditions import TextFeatures
from chatts_mm.encoders.multifocal import attend, feed_forward, sinusoids
from chatts_mm.precision import has_fast_bf16
from chatts_mm.series import Floats

STEPS, STAGES, SCALES = 50, 3, (4, 12, 36)
WIDTH, HEADS, BLOCKS = 64, 8, 3
LEARNING_RATE, DECAY_POINTS = 1e-3, (0.75, 0.9)
_STEP_WIDTH, _TIME_WIDTH, _VARIABLE_WIDTH = 128, 112, 16
_SIDE_WIDTH = _TIME_WIDTH + _VARIABLE_WIDTH


def _scheduler(bound: float | None = None) -> Any:
    clipping = {"clip_sample": False} if bound is None else {"clip_sample": True, "clip_sample_range": bound}
    make: Any = DDIMScheduler
    return make(STEPS, beta_start=1e-4, beta_end=0.5, beta_schedule="scaled_linear", **clipping)


class _Context(NamedTuple):
    """What is the same at every step."""

    text: Tensor
    """(batch, stages, variables, scales, width)"""
    side: Tensor
    """(variables, tokens, side width)"""


class _Patching(nn.Module):
    """(..., channels, length) to (..., tokens, width), with the scales joined along time."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(channels * scale, width) for scale in SCALES)

    def forward(self, values: Tensor) -> Tensor:
        tokens = []
        for scale, layer in zip(SCALES, self.layers, strict=True):
            padded = pad(values, (0, -values.shape[-1] % scale, 0, 0), mode="replicate")
            tokens.append(layer(padded.unflatten(-1, (-1, scale)).transpose(-2, -3).flatten(-2)).relu())
        return torch.cat(tokens, dim=-2)


class _Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query, self.key_value = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 2 * WIDTH)
        self.outward, self.norm = nn.Linear(WIDTH, WIDTH), nn.LayerNorm(WIDTH)

    def forward(self, tokens: Tensor, source: Tensor, allowed: Tensor | None = None) -> Tensor:
        key, value = self.key_value(source).chunk(2, dim=-1)
        bias = None if allowed is None else torch.where(allowed, 0.0, -torch.inf).to(key.dtype)
        return torch.as_tensor(self.norm(tokens + self.outward(attend(self.query(tokens), key, value, HEADS, bias))))


class _Layer(nn.Module):
    """A post-norm Transformer layer: its tokens attend to `source`, then pass a feed-forward net."""

    def __init__(self) -> None:
        super().__init__()
        self.attention, self.mix, self.norm = _Attention(), feed_forward(WIDTH, WIDTH, WIDTH), nn.LayerNorm(WIDTH)

    def forward(self, tokens: Tensor, source: Tensor, allowed: Tensor | None = None) -> Tensor:
        tokens = self.attention(tokens, source, allowed)
        return torch.as_tensor(self.norm(tokens + self.mix(tokens)))


class _Anchors(nn.Module):
    """Learned queries that read the text through a two-layer Transformer decoder."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.zeros(count, WIDTH))
        self.mutual = nn.ModuleList(_Attention() for _ in range(2))
        self.readers = nn.ModuleList(_Layer() for _ in range(2))

    def forward(self, words: Tensor, present: Tensor) -> Tensor:
        queries = self.queries.expand(len(words), -1, -1)
        for mutual, reader in zip(self.mutual, self.readers, strict=True):
            queries = reader(mutual(queries, queries), words, present[:, None, None])
        return queries


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.step, self.adapter = nn.Linear(_STEP_WIDTH, WIDTH), nn.Linear(WIDTH, 3 * WIDTH)
        self.temporal, self.spatial = _Layer(), _Layer()
        self.side = nn.Linear(_SIDE_WIDTH, 2 * WIDTH)
        self.widen, self.outward = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(WIDTH, 2 * WIDTH)

    def forward(self, tokens: Tensor, step: Tensor, text: Tensor, side: Tensor, levels: Tensor) -> list[Tensor]:
        """The residual and the skip. `tokens` is (batch, variables, tokens, width); `levels` gives each one's scale."""
        scale, shift, gate = self.adapter(silu(text)).index_select(2, levels).chunk(3, dim=-1)
        hidden = (tokens + self.step(step)[:, None, None]) * (1 + scale) + shift
        hidden = self.temporal(hidden, hidden, levels[:, None] == levels)
        if tokens.shape[1] > 1:
            across = hidden.transpose(1, 2)
            hidden = self.spatial(across, across).transpose(1, 2)
        opening, content = (self.widen(hidden * gate) + self.side(side)).chunk(2, dim=-1)
        residual, skip = self.outward(opening.sigmoid() * content.tanh()).chunk(2, dim=-1)
        return [(tokens + residual) / math.sqrt(2), skip]


class PaperModel(nn.Module):
    levels: Tensor

    def __init__(self, variables: int, length: int, text_width: int) -> None:
        super().__init__()
        self.length, self.counts = length, [math.ceil(length / scale) for scale in SCALES]
        self.register_buffer("levels", torch.repeat_interleave(torch.tensor(self.counts)), persistent=False)
        self.words = nn.Sequential(nn.Linear(text_width, 512), nn.LayerNorm(512), nn.GELU(), nn.Linear(512, WIDTH))
        self.anchors = nn.ModuleList(_Anchors(count) for count in (STAGES, variables, len(SCALES)))
        self.text_out = nn.Linear(WIDTH, WIDTH)
        self.variable = nn.Parameter(torch.randn(variables, _VARIABLE_WIDTH, 1))
        self.series_in, self.side_in = _Patching(1, WIDTH), _Patching(_SIDE_WIDTH, _SIDE_WIDTH)
        self.step = nn.Sequential(
            nn.Linear(_STEP_WIDTH, _STEP_WIDTH), nn.SiLU(), nn.Linear(_STEP_WIDTH, _STEP_WIDTH), nn.SiLU()
        )
        self.blocks = nn.ModuleList(_Block() for _ in range(BLOCKS))
        self.skip_out = nn.Linear(WIDTH, WIDTH)
        self.unpatch = nn.ModuleList(nn.Linear(WIDTH, scale) for scale in SCALES)
        self.mixer = nn.Linear(len(SCALES), 1)

    def context(self, captions: Sequence[str], features: TextFeatures) -> _Context:
        text, present = (part.to(self.levels.device) for part in features.padded(captions))
        words = self.words(text)
        stage, variable, scale = (anchors(words, present) for anchors in self.anchors)
        focal = self.text_out(stage[:, :, None, None] + variable[:, None, :, None] + scale[:, None, None])
        times = sinusoids(torch.arange(self.length, device=text.device), _TIME_WIDTH, 10_000).T
        side = torch.cat((times.expand(len(self.variable), -1, -1), self.variable.expand(-1, -1, self.length)), dim=1)
        return _Context(focal, self.side_in(side))

    def forward(self, noisy: Tensor, steps: Tensor, context: _Context) -> Tensor:
        """The noise in `noisy`, (batch, variables, length), at each row's diffusion step."""
        text = context.text[torch.arange(len(noisy), device=noisy.device), steps // math.ceil(STEPS / STAGES)]
        step, first = self.step(sinusoids(steps, _STEP_WIDTH, 10_000)), self.series_in(noisy[:, :, None])
        tokens = skips = torch.zeros_like(first)
        for block in self.blocks:
            tokens, skip = block(tokens + first, step, text, context.side, self.levels)
            skips = skips + skip
        parts = self.skip_out(skips / math.sqrt(BLOCKS)).relu().split(self.counts, dim=2)
        scales = [layer(part).flatten(2)[..., : self.length] for layer, part in zip(self.unpatch, parts, strict=True)]
        return torch.as_tensor(self.mixer(torch.stack(scales, dim=-1)))[..., 0].float()

    @torch.inference_mode()
    def sample(
        self, captions: Sequence[str], features: TextFeatures, noise: Floats, bound: float | None = None
    ) -> Floats:
        """Deterministic DDIM through all the steps, with each estimate of the clean series kept within `bound`."""
        scheduler, context = _scheduler(bound), self.context(captions, features)
        scheduler.set_timesteps(STEPS)
        series = torch.from_numpy(noise).to(self.variable)
        for step in scheduler.timesteps:
            estimate = self(series, step.to(series.device).expand(len(series)), context)
            series = scheduler.step(estimate, step, series).prev_sample
        return series.cpu().double().numpy()


def fit_paper(
    model: PaperModel, draw: Callable[[], tuple[Floats, list[str]]], features: TextFeatures, steps: int, seconds: float
) -> int:
    """Train until both `steps` and `seconds` of CPU time are spent, and return the steps taken."""
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, weight_decay=1e-6, fused=True)
    scheduler, start, taken = _scheduler(), time.process_time(), 0
    while (done := min(taken / steps, (time.process_time() - start) / seconds)) < 1:
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * 0.1 ** sum(done >= point for point in DECAY_POINTS)
        series, captions = draw()
        clean = torch.from_numpy(series).to(model.variable)
        noise, when = torch.randn_like(clean), torch.randint(STEPS, (len(clean),), device=clean.device)
        with torch.autocast(clean.device.type, torch.bfloat16, enabled=has_fast_bf16()):
            estimate = model(scheduler.add_noise(clean, noise, when), when, model.context(captions, features))
        optimizer.zero_grad()
        mse_loss(estimate, noise).backward()
        optimizer.step()
        taken += 1
    return taken
