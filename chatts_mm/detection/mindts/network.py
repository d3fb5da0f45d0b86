"""MindTS's network: a time encoder, cross-view fusion, alignment, the content condenser and reconstruction."""

import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss, layer_norm, normalize

from chatts_mm.detection.mindts.config import MindTSConfig
from chatts_mm.detection.mindts.endogenous import CLAUSES, UNKNOWN
from chatts_mm.detection.mindts.windows import Batch
from chatts_mm.diffusion.pyramid import Patches
from chatts_mm.encoders.multifocal import Reprogram, feed_forward

_TEMPERATURE = 0.07
_OUTLIER = 3.0
"""The loss is the squared error up to here and straight beyond, so that a huge anomaly cannot steer the fit."""
WEIGHTS = {"reconstruction": 1.0, "alignment": 0.02, "bottleneck": 0.1, "smoothness": 0.1}


class Attention(nn.Module):
    """Patches read patches, with a learned bias for each head and distance that starts by favouring the nearest."""

    distances: Tensor

    def __init__(self, config: MindTSConfig) -> None:
        super().__init__()
        self.block = Reprogram(config.width, config.heads)
        places, slopes = torch.arange(config.patches), 4.0 * 0.4 ** torch.arange(config.heads)
        self.bias = nn.Parameter(-slopes[:, None] * torch.arange(1 - config.patches, config.patches).abs())
        self.register_buffer("distances", places - places[:, None] + config.patches - 1, persistent=False)

    def forward(self, queries: Tensor, context: Tensor) -> Tensor:
        return torch.as_tensor(self.block(queries, context, self.bias[:, self.distances]))


class TextViews(nn.Module):
    """Cross-view fusion: each patch's own description asks the window's documents for background."""

    clauses: Tensor
    centre: Tensor
    axes: Tensor
    documented: Tensor

    def __init__(self, config: MindTSConfig) -> None:
        super().__init__()
        self.register_buffer("clauses", torch.zeros(len(CLAUSES), config.text_width))
        self.register_buffer("centre", torch.zeros(config.text_width))
        self.register_buffer("axes", torch.zeros(config.text_width, config.topics))
        self.register_buffer("documented", torch.tensor(False))
        self.endogenous = nn.Linear(config.text_width, config.width)
        self.exogenous = nn.Linear(config.patch_size * (config.topics + 2), config.width)
        self.fuse = Attention(config)

    def forward(self, batch: Batch) -> Tensor:
        """(batch, patches, width)"""
        # Plain indexing would add up its gradients in an order that varies between runs on several threads.
        own = nn.functional.embedding(batch.clauses, self.endogenous(self.clauses)).sum(2)
        fused = self.fuse(own, self.exogenous(batch.passages.reshape(*own.shape[:2], -1)))
        return layer_norm(fused, fused.shape[-1:])


class Condenser(nn.Module):
    """Keeps or drops each patch's text. Without a generator, it weighs the text by the chance of keeping it."""

    def __init__(self, config: MindTSConfig) -> None:
        super().__init__()
        self.prior, self.logit = config.keep, feed_forward(config.width, config.width, 1)

    def forward(self, text: Tensor, generator: torch.Generator | None) -> tuple[Tensor, Tensor]:
        """The condensed text, and the (batch, patches) chances."""
        chance = self.logit(text).sigmoid().clamp(1e-4, 1 - 1e-4)
        straight_through = 0 if generator is None else (torch.bernoulli(chance, generator=generator) - chance).detach()
        return text * (chance + straight_through), chance[..., 0]

    def losses(self, chance: Tensor) -> dict[str, Tensor]:
        divergence = chance * (chance / self.prior).log() + (1 - chance) * ((1 - chance) / (1 - self.prior)).log()
        return {"bottleneck": divergence.mean(), "smoothness": chance.diff(dim=1).abs().sum(1).mean() / chance.shape[1]}


class Network(nn.Module):
    def __init__(self, config: MindTSConfig) -> None:
        super().__init__()
        self.config = config
        self.patches = Patches(config.patch_size, cell=1, detailed=2, averaged=1, width=config.width)
        self.encoder, self.decoder = Attention(config), Attention(config)
        self.views = TextViews(config) if config.text else None
        self.reread = Attention(config) if config.text else None
        self.condenser = Condenser(config) if config.text and config.condenser else None

    def forward(self, batch: Batch) -> Tensor:
        """The (batch, window) reconstruction, with nothing drawn at random."""
        text = None if self.views is None else self.views(batch)
        return self._reconstruct(batch, text if self.condenser is None else self.condenser(text, None)[0])

    def losses(self, batch: Batch, generator: torch.Generator) -> dict[str, Tensor]:
        """Named as in `WEIGHTS`."""
        losses, text = {}, None
        if self.views is not None:
            text = self.views(batch)
            whole = self._encode(batch.values, batch.observed)
            losses["alignment"] = alignment_loss(whole, text, batch.clauses[..., 0] != UNKNOWN)
        if self.condenser is not None:
            text, chance = self.condenser(text, generator)
            losses |= self.condenser.losses(chance)
        errors = 2 * huber_loss(self._reconstruct(batch, text), batch.values, reduction="none", delta=_OUTLIER)
        return losses | {"reconstruction": _mean(errors, batch.observed & ~batch.visible)}

    def _encode(self, values: Tensor, shown: Tensor) -> Tensor:
        """(batch, patches, width). The inverse hyperbolic sine keeps an outlier from swamping its neighbours."""
        flags = shown[:, None].float()
        tokens = self.patches.tokens(values[:, None].asinh() * flags, values.new_zeros(()), 1 - flags, flags)
        return torch.as_tensor(self.encoder(tokens, tokens))

    def _reconstruct(self, batch: Batch, text: Tensor | None) -> Tensor:
        """The masked series queries the condensed text; with no text, it queries itself."""
        masked = self._encode(batch.values, batch.visible)
        context = masked if self.reread is None else self.reread(text, text)
        return self.patches.cells(self.decoder(masked, context))[:, 0]


def alignment_loss(series: Tensor, text: Tensor, described: Tensor) -> Tensor:
    """Symmetric InfoNCE: among a window's `described` patches, each must pick its own text, and each text its patch."""
    similarity = normalize(series, dim=-1) @ normalize(text, dim=-1).mT / _TEMPERATURE
    similarity = similarity.masked_fill(~(described[:, None] & described[..., None]), -1e4)
    matches = (similarity.log_softmax(1) + similarity.log_softmax(2)).diagonal(dim1=1, dim2=2)
    return _mean(-matches / 2, described)


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp(min=1)
