"""ScenarioDiff's conditioning. It is trained around the finished denoiser, and generating does not use it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, layer_norm, pad

from chatts_mm.diffusion.conditions import HISTORY, OUTLOOK, REPORTED, Conditions
from chatts_mm.diffusion.config import DecoderConfig
from chatts_mm.encoders.multifocal import Reprogram, sinusoids

_PROTOTYPES = 4
_EVIDENCE_WIDTH = 8


class Foresight(NamedTuple):
    """What the prior, the evidence and the scenario contribute. It is the same at every step."""

    added: Tensor
    """(batch, finest tokens, width): the prior on the future's tokens, and the evidence on the history's"""
    steering: Tensor
    """(batch, focal width), for AdaLN"""
    distilled: Tensor
    """(batch, prototypes, width)"""


class ScenarioConditioning(nn.Module):
    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.config, width, size = config, config.width, config.patch_size
        self.prior = nn.Linear(size * len(OUTLOOK), width)
        self.quote = nn.Linear(config.text_width, _EVIDENCE_WIDTH, bias=False)
        self.evidence = nn.Linear(size * (len(REPORTED) + _EVIDENCE_WIDTH), width, bias=False)
        self.words = nn.Linear(config.text_width, width)
        self.prototypes = nn.Parameter(torch.randn(1, _PROTOTYPES, width) * 0.5)
        self.distiller = Reprogram(width, config.heads)
        self.steering = nn.Linear(_PROTOTYPES * width, config.focal_width)
        self.readers = nn.ModuleList(Reprogram(width, config.heads) for _ in range(config.layers))
        self.gates = nn.Parameter(torch.full((config.layers, width), 0.3))
        nn.init.zeros_(self.quote.weight)

    def forward(self, conditions: Conditions) -> Foresight:
        size, width = self.config.patch_size, self.config.width
        reports, quotes = conditions.evidence.split((len(REPORTED), self.config.text_width), dim=-1)
        steps = torch.cat((reports, self.quote(dropout(quotes, 0.5, self.training))), dim=-1)
        evidence = self.evidence(steps.reshape(len(steps), HISTORY // size, -1))
        added = self.prior(conditions.outlook.mT.reshape(len(steps), -1, size * len(OUTLOOK)))
        added = added + pad(evidence, (0, 0, 0, added.shape[1] - evidence.shape[1]))
        tokens = torch.cat((evidence, self.words(conditions.text * 2)), dim=1)
        tokens = tokens + 0.3 * sinusoids(torch.arange(tokens.shape[1], device=tokens.device), width)
        present = pad(conditions.present, (evidence.shape[1], 0), value=True)
        hidden = torch.where(present, 0.0, -torch.inf)[:, None, None]
        distilled = self.distiller(self.prototypes.expand(len(tokens), -1, -1), tokens, hidden)
        distilled = layer_norm(distilled, (width,))
        return Foresight(added, self.steering(distilled.flatten(1)), distilled)

    def read(self, layer: int, tokens: Tensor, future: Tensor, foresight: Foresight) -> Tensor:
        """Cross-attention from the `future` ones among (batch, 1, tokens, width) to the distilled text."""
        asking = layer_norm(tokens[:, 0, future], tokens.shape[-1:])
        heard = self.readers[layer](asking, foresight.distilled, None) - asking
        return tokens.index_add(2, future, (heard * self.gates[layer])[:, None].to(tokens.dtype))
