"""The short fit on a user's own series."""

from collections.abc import Sequence

import numpy as np
import torch

from chatts_mm.detection.mindts.config import MindTSConfig
from chatts_mm.detection.mindts.exogenous import UNREAD, Vectors
from chatts_mm.detection.mindts.network import WEIGHTS, Network
from chatts_mm.detection.mindts.windows import Channel, complementary_masks, prepare
from chatts_mm.documents import Positions
from chatts_mm.encoders.once import BUILDING
from chatts_mm.series import Floats

_TOLD = 0.5
"""The share of windows whose hidden patches keep their descriptions."""
_UNREAD = 0.2
"""The share of windows whose documents are withheld, so that the model can also score without any."""
_BLUR = 1.0
"""The length of the noise on a passage's topics, whose own length is about 1."""
_POINTS_A_STEP = 3
"""A short series gets fewer steps, lest its anomalies be learned by heart."""


def new_network(config: MindTSConfig, seed: int) -> Network:
    """Leaves torch's global random state as it was."""
    with BUILDING, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return Network(config)


def train(network: Network, channels: Sequence[Channel], table: Vectors, seed: int) -> None:
    config, random, generator = network.config, np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    counts = np.array([np.isfinite(channel.values).sum() for channel in channels])
    steps, size = min(config.steps, max(1, int(counts.sum()) // _POINTS_A_STEP)), config.batch_size
    shares = random.multinomial(steps * size, counts / counts.sum())
    drawn = [_draw(channel, share, config.window, random) for channel, share in zip(channels, shares, strict=True)]
    values, rows = np.concatenate([one for one, _ in drawn]), np.concatenate([one for _, one in drawn])
    rows[random.random(len(rows)) < _UNREAD] = UNREAD
    masks = complementary_masks(config.patches)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    for step, chosen in enumerate(random.permutation(len(values)).reshape(steps, size)):
        hidden = masks[random.integers(len(masks), size=size)]
        batch, _ = prepare(values[chosen], _blurred(table[rows[chosen]], random), hidden, random.random(size) < _TOLD)
        optimiser.param_groups[0]["lr"] = config.learning_rate * min((step + 1) / 10, 1, 2 * (1 - step / steps))
        optimiser.zero_grad()
        torch.stack([WEIGHTS[name] * loss for name, loss in network.losses(batch, generator).items()]).sum().backward()
        optimiser.step()


def _draw(channel: Channel, count: int, window: int, random: np.random.Generator) -> tuple[Floats, Positions]:
    """Windows around known points. If only some points' documents were read, half the windows lie around those."""
    known = np.flatnonzero(np.isfinite(channel.values))
    read = known[channel.rows[known] != UNREAD]
    near = count // 2 if len(read) else 0
    centres = np.r_[random.choice(read, near), random.choice(known, count - near)]
    return channel.cut(centres - random.integers(window // 4, window - window // 4, size=count), window)


def _blurred(passages: Vectors, random: np.random.Generator) -> Vectors:
    """Noise lets the network learn what a kind of document means, but not tell an anomaly by its own document."""
    topics, written = passages[..., 2:], passages[..., 1] > 0
    topics[written] += random.standard_normal(topics[written].shape, np.float32) * (_BLUR / topics.shape[-1] ** 0.5)
    return passages
