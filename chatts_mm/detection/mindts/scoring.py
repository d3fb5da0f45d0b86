"""How far each point lies from what the network makes of it while it is hidden."""

import numpy as np
import torch

from chatts_mm.detection.medians import middle
from chatts_mm.detection.mindts.exogenous import Vectors
from chatts_mm.detection.mindts.network import Network
from chatts_mm.detection.mindts.windows import Channel, complementary_masks, prepare, typical
from chatts_mm.series import Floats

_WINDOWS = 256
"""At a time, which bounds the memory."""
_LEAST_ERROR = 0.1
"""In typical steps. An almost perfect reconstruction is not blown up beyond this."""
_TILINGS = 3
"""For each pair of masks."""


def errors(network: Network, channel: Channel, table: Vectors) -> Floats:
    """(length,), in units of the series' typical error. NaN where a point is missing or has nothing around it."""
    length, block = len(channel.values), _WINDOWS * network.config.window
    blocks = [_estimates(network, channel, table, at, min(block, length - at)) for at in range(0, length, block)]
    distances = np.abs(channel.values - np.concatenate([middle(estimates.T) for estimates in blocks]))
    return np.asarray(distances / max(typical(distances[np.isfinite(distances)]), _LEAST_ERROR))


@torch.inference_mode()
def _estimates(network: Network, channel: Channel, table: Vectors, first: int, count: int) -> Floats:
    """(views, count) for the points from `first` on. A view is a pair of opposite masks on a tiling of its own.

    A hidden patch's description is withheld, or it would give an anomaly away and so excuse it.
    """
    config = network.config
    pairs = complementary_masks(config.patches).reshape(-1, 2, config.patches).repeat(_TILINGS, axis=0)
    found = []
    for view, pair in enumerate(pairs):
        lead = view * config.window // len(pairs)
        values, rows = channel.cut(np.arange(first - lead, first + count, config.window), config.window)
        rebuilt = []
        for mask in pair:
            batch, scaling = prepare(values, table[rows], np.tile(mask, (len(values), 1)), np.zeros(len(values), bool))
            rebuilt.append(scaling.outward(network(batch).numpy()))
        found.append(np.where(pair[0].repeat(config.patch_size), *rebuilt).ravel()[lead : lead + count])
    return np.array(found)
