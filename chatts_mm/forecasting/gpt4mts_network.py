"""GPT4MTS's network: text as soft prompts before a series' patches, through a frozen GPT-2."""

from dataclasses import dataclass
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from chatts_mm.encoders.hub import quiet
from chatts_mm.errors import InputError

FORMAT_VERSION = 1
BACKBONE, LAYERS = "openai-community/gpt2", 6
PATCH, STRIDE = 8, 4


@dataclass(frozen=True)
class GPT4MTSConfig:
    """`text_model` is None for a network that takes no text."""

    lookback: int
    horizon: int
    backbone: str = BACKBONE
    layers: int = LAYERS
    text_model: str | None = None
    text_width: int = 0
    format_version: int = FORMAT_VERSION

    @property
    def patches(self) -> int:
        return (self.lookback - PATCH) // STRIDE + 2


def patched(steps: Tensor) -> Tensor:
    """From (batch, steps, ...) to (batch, patches, ..., PATCH). The last step is repeated for one stride."""
    return torch.cat([steps, *[steps[:, -1:]] * STRIDE], dim=1).unfold(1, PATCH, STRIDE)


class Prompter(nn.Module):
    """One soft prompt for each patch, from the mean of its steps' text vectors. A step with no text is all zeros.

    The vectors are centred and the projection starts at zero, so text counts only as far as training finds it useful.
    That a step has text at all is one more feature: it is all that a notice in unchanging words says.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self, text_width: int, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(text_width + 1, width)
        nn.init.zeros_(self.project.weight)
        self.register_buffer("centre", torch.zeros(text_width + 1))
        self.register_buffer("spread", torch.ones(()))

    def calibrate(self, texts: Tensor) -> None:
        """Take the centre and spread from training windows, (batch, lookback, text_width)."""
        present = texts.any(-1)
        self.centre[:-1] = texts[present].sum(0) / present.sum().clamp(min=1)
        self.centre[-1] = present.float().mean()
        self.spread.copy_(self._features(texts).square().sum(-1).mean().sqrt().clamp(min=0.05))

    def forward(self, texts: Tensor) -> Tensor:
        prompts: Tensor = self.project(self._features(texts) / self.spread)
        return prompts

    def _features(self, texts: Tensor) -> Tensor:
        present = texts.any(-1, keepdim=True).float()
        steps = torch.cat(((texts - self.centre[:-1]) * present, present - self.centre[-1]), dim=-1)
        return patched(steps).mean(-1)


class Network(nn.Module):
    """Of GPT-2, only the norms and positions are trained."""

    def __init__(self, config: GPT4MTSConfig) -> None:
        super().__init__()
        self.config = config
        self.gpt = _backbone(config)
        width = self.gpt.config.n_embd
        self.embed = nn.Linear(PATCH, width)
        self.head = nn.Linear(config.patches * width, config.horizon)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.prompter = Prompter(config.text_width, width) if config.text_model else None

    def forward(self, histories: Tensor, texts: Tensor) -> Tensor:
        """Normalised (batch, lookback) and (batch, lookback, text_width) to normalised (batch, horizon)."""
        tokens = self.embed(patched(histories))
        if self.prompter is not None:
            tokens = torch.cat((self.prompter(texts), tokens), dim=1)
        states = self.gpt(inputs_embeds=tokens.float(), use_cache=False).last_hidden_state
        with torch.autocast(states.device.type, enabled=False):
            forecasts: Tensor = self.head(states[:, -self.config.patches :].flatten(1))
        return forecasts

    def fitted_weights(self) -> dict[str, Tensor]:
        """A copy of all that the backbone does not supply."""
        frozen = {name for name, weight in self.named_parameters() if not weight.requires_grad}
        return {name: weight.clone() for name, weight in self.state_dict().items() if name not in frozen}


def _backbone(config: GPT4MTSConfig) -> Any:
    """GPT-2's first layers, without its vocabulary and the positions that are never reached."""
    try:
        with quiet():
            try:
                gpt = _pretrained(config, local_files_only=True)
            except OSError:
                gpt = _pretrained(config, local_files_only=False)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"Could not load the backbone {config.backbone!r}: {str(error).splitlines()[0]} "
            "Give a GPT-2's folder or hub name; a hub name needs the network once."
        ) from error
    positions = config.patches * (2 if config.text_model else 1)
    if positions > gpt.config.n_positions:
        raise InputError(f"A lookback of {config.lookback:,} is too long for {config.backbone}. Choose a shorter one.")
    gpt.requires_grad_(False)
    gpt.wte = None
    gpt.wpe = nn.Embedding(positions, gpt.config.n_embd, _weight=gpt.wpe.weight[:positions].clone())
    for module in gpt.modules():
        if isinstance(module, nn.LayerNorm):
            module.requires_grad_(True)
    return gpt


def _pretrained(config: GPT4MTSConfig, *, local_files_only: bool) -> Any:
    from transformers import AutoConfig, GPT2Config, GPT2Model

    settings = AutoConfig.from_pretrained(config.backbone, local_files_only=local_files_only)
    if not isinstance(settings, GPT2Config):
        raise ValueError(f"It is a {settings.model_type} model.")
    settings.n_layer = min(settings.n_layer, config.layers)
    settings.attn_pdrop = settings.embd_pdrop = settings.resid_pdrop = 0.0
    if settings.activation_function == "gelu_new":
        settings.activation_function = "gelu_pytorch_tanh"  # the same function in one kernel
    return GPT2Model.from_pretrained(
        config.backbone, config=settings, dtype=torch.float32, local_files_only=local_files_only
    )
