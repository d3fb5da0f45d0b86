"""From the encoder's patches to the language model's embeddings."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from chatts_mm.encoders.patch_encoder import GLOBAL_CLASSES, EncoderConfig, Encoding
from chatts_mm.encoders.taxonomy import EVENTS, NOISES, TRENDS

_CLASS_WORDS = (*EVENTS, *TRENDS, "no", "periodic", "periodic", "periodic", *NOISES)
_PLACE_FEATURES = 2 + 3 * 10


class Projector(nn.Module):
    """Reads each patch's state, what the heads make of it, and where it lies."""

    def __init__(self, config: EncoderConfig, hidden_size: int) -> None:
        super().__init__()
        self.patch_size = config.patch_size
        classes = len(EVENTS) + sum(GLOBAL_CLASSES)
        self.words = nn.Linear(classes, hidden_size, bias=False)
        self.mlp = nn.Sequential(
            nn.Linear(config.width + classes + _PLACE_FEATURES, 512), nn.GELU(), nn.Linear(512, hidden_size)
        )

    @torch.no_grad()
    def start_from_words(self, embed: Callable[[str], Tensor]) -> None:
        """Start each class at the embedding of its name, which the language model can already read.

        `embed` gives (tokens, hidden). Earlier words weigh more, to tell apart names with the same words.
        """
        for column, name in enumerate(_CLASS_WORDS):
            vectors = embed(f" {name}").float()
            weights = 0.8 ** torch.arange(len(vectors), device=vectors.device)
            self.words.weight[:, column] = weights @ vectors / weights.norm() * (1.0 if name in EVENTS else 0.3)
        self.mlp[2].get_parameter("weight").mul_(0.3)

    def forward(self, encoding: Encoding, sizes: Tensor, lengths: Tensor) -> Tensor:
        """(batch, patches, hidden) for series whose `sizes` encoded points stand for `lengths` original ones."""
        patches, length = encoding.patches.shape[1], lengths[:, None]
        real = torch.arange(encoding.points.shape[1], device=sizes.device) < sizes[:, None]
        chances = encoding.points.softmax(-1)[..., 1:] * real[..., None]
        events = functional.max_pool1d(chances.transpose(-1, -2), self.patch_size, ceil_mode=True).transpose(-1, -2)
        overall = torch.cat([logits.softmax(-1) for logits in encoding[2:]], -1)[:, None].expand(-1, patches, -1)
        classes = torch.cat((events, overall), -1)

        index = torch.arange(patches, device=classes.device)
        middle = ((index + 0.5) * self.patch_size * length / sizes[:, None]).long().minimum(length - 1)
        digits = [functional.one_hot(middle // scale % 10, 10) for scale in (10, 100, 1000)]
        place = torch.cat((torch.stack((middle / length, (index == 0).expand_as(middle)), -1), *digits), -1)
        features = torch.cat((encoding.patches * 0.3, classes * 4, place.to(classes) * 2), -1)
        return torch.add(self.words(classes), self.mlp(features))
