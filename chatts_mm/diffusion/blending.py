"""Anchor Blended Sampling: a draft is noised a little and denoised again, guided into its anchors' bands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from chatts_mm.diffusion.conditions import Brief
from chatts_mm.diffusion.decoder import Decoder
from chatts_mm.diffusion.sampler import schedule
from chatts_mm.series import Floats

BLEND_STEPS = 2
_BLEND_SIGMA = 0.4
_FAMILIAR = 2.0
"""How far the decoder is asked to move a draft. It has seen no larger departures, so the rest is added afterwards."""


@dataclass(frozen=True)
class Anchor:
    """The mean of one variable over some `points` must lie from `low` to `high`.

    To get there the series moves in proportion to `reach`, (length,). With no reach, each point is held to the band.
    """

    variable: int
    points: slice | np.typing.NDArray[np.intp]
    low: float
    high: float
    reach: Floats | None = None

    def reading(self, values: Floats) -> float:
        return float(values[self.variable, self.points].mean())

    def miss(self, values: Floats) -> float:
        """The way from the reading to the band: minus the gradient of half the squared distance."""
        reading = self.reading(values)
        return min(max(reading, self.low), self.high) - reading


def anchored(values: Floats, anchors: Sequence[Anchor]) -> Floats:
    """(variables, length) after one step down the anchors' loss, of just the size that meets them all."""
    moved = values.copy()
    for variable, row in enumerate(moved):
        own = [anchor for anchor in anchors if anchor.variable == variable]
        if reaches := [anchor.reach for anchor in own if anchor.reach is not None]:
            levels = [anchor for anchor in own if anchor.reach is not None]
            effects = np.array([[reach[anchor.points].mean() for reach in reaches] for anchor in levels])
            row += np.linalg.lstsq(effects, [anchor.miss(values) for anchor in levels], rcond=0.02)[0] @ np.stack(
                reaches
            )
        for anchor in own:
            if anchor.reach is None:
                row[anchor.points] = row[anchor.points].clip(anchor.low, anchor.high)
    return moved


def _nearby(anchor: Anchor, draft: Floats) -> Anchor:
    reading = anchor.reading(draft)
    return replace(anchor, low=min(anchor.low, reading + _FAMILIAR), high=max(anchor.high, reading - _FAMILIAR))


def blend(
    decoder: Decoder,
    briefs: Sequence[Brief],
    drafts: Floats,
    anchors: Sequence[Sequence[Anchor]],
    noise: Floats,
    steps: int = BLEND_STEPS,
) -> Floats:
    """The drafts, (batch, variables, length), each meeting its own anchors. What no anchor reaches stays as it is."""
    guiding = [
        [_nearby(a, draft) for a in own if a.reach is not None] for draft, own in zip(drafts, anchors, strict=True)
    ]
    reached = np.zeros(drafts.shape, bool)
    for row, own in zip(reached, guiding, strict=True):
        for anchor in own:
            row[anchor.variable] |= np.asarray(anchor.reach) != 0

    def guided(batch: Floats, by: Sequence[Sequence[Anchor]] = guiding) -> Floats:
        return np.stack([anchored(*pair) for pair in zip(np.where(reached, batch, drafts), by, strict=True)])

    sigmas = schedule(drafts.shape[-1], steps, _BLEND_SIGMA)
    return guided(decoder.refine(briefs, guided(drafts) + sigmas[0] * noise, sigmas, guided), anchors)
