"""The decoder's part of a forecast: how far text moves the prior, and how the steps of a path hang together."""

import numpy as np

from chatts_mm.dice import Dice
from chatts_mm.diffusion.blending import BLEND_STEPS
from chatts_mm.diffusion.conditions import HISTORY, Brief
from chatts_mm.diffusion.decoder import Decoder
from chatts_mm.diffusion.sampler import STEPS
from chatts_mm.forecasting.briefing import Frame, Told
from chatts_mm.forecasting.fan import Fan, even_scores
from chatts_mm.series import Floats

DRAFT_STEPS = STEPS - BLEND_STEPS
BLOCK = 64
"""How many paths are drawn at once."""
_PROBES = 3


def _futures(decoder: Decoder, briefs: list[Brief], noise: Floats, steps: int) -> Floats:
    return decoder.sample(briefs, noise, steps)[:, 0, HISTORY:]


def steered(decoder: Decoder, frame: Frame, told: Told, trust: float = 1.0) -> Fan:
    """The prior, moved as far as the text moves the decoder's draws from the same noise."""
    noise = Dice("probes").arrays.standard_normal((_PROBES, 1, HISTORY + len(frame.steps)))
    briefs = [brief for brief in map(frame.brief, (Told(), told)) for _ in range(2 * _PROBES)]
    plain, moved = np.split(_futures(decoder, briefs, np.concatenate((noise, -noise) * 2), DRAFT_STEPS), 2)
    stretch = np.sqrt((moved.var(0) + 0.1) / (plain.var(0) + 0.1)).clip(0.7, 3)
    return frame.fan.moved(trust * frame.spread_out((moved - plain).mean(0)), frame.spread_out(stretch) ** trust)


def persistence(scores: Floats) -> float:
    """The correlation between neighbouring steps of (count, steps)."""
    centred = scores - scores.mean(0)
    return float(np.clip((centred[:, 1:] * centred[:, :-1]).sum() / ((centred[:, 1:] ** 2).sum() + 1e-9), 0, 1))


def draw_scores(decoder: Decoder, frame: Frame, told: Told, dice: Dice, steps: int, *, even: bool) -> Floats:
    """(BLOCK, horizon). At each step the paths stand at evenly spaced quantiles, in the order that the decoder drew.

    The second half mirrors the first. Unless they are to be `even` about the median, the quantiles move by chance.
    """
    if steps:
        noise = dice.arrays.standard_normal((BLOCK // 2, 1, HISTORY + len(frame.steps)))
        drawn = _futures(decoder, [frame.brief(told)] * len(noise), noise, steps)
        drawn = (drawn - drawn.mean(0)) / (drawn.std(0) + 1e-9)
        scores = frame.spread_out(drawn)
        if frame.stride > 1:  # between the drawn steps, what does not carry over is drawn afresh
            kept = persistence(drawn)
            scores = np.sqrt(kept) * scores + np.sqrt(1 - kept) * dice.arrays.standard_normal(scores.shape)
    else:
        scores = dice.arrays.standard_normal((BLOCK // 2, frame.horizon))
    return even_scores(np.r_[scores, -scores], None if even else dice.uniform(1e-4, 1 - 1e-4))
