"""Bringing one series' paths, (count, horizon), to their anchors."""

import numpy as np

from chatts_mm.dice import Dice
from chatts_mm.diffusion import blending
from chatts_mm.diffusion.conditions import HISTORY
from chatts_mm.diffusion.decoder import Decoder
from chatts_mm.forecasting.briefing import Frame, Told
from chatts_mm.forecasting.guidance import Anchor
from chatts_mm.forecasting.paths import persistence
from chatts_mm.series import Floats

_RADIUS = 2
"""The fewest steps on each side of a band that may bend towards it."""


def _shuffled_shares(dice: Dice, count: int) -> Floats:
    return np.asarray((dice.arrays.permutation(count)[:, None] + 0.5) / count)


def _squeezed(paths: Floats, low: float, high: float) -> Floats:
    """Each step's spread of paths, moved and shrunk as little as fits it into the band."""
    least, width = paths.min(0), np.ptp(paths, axis=0)
    kept = np.minimum(width, high - low)
    moved = least.clip(low, high - kept) + (paths - least) * kept / np.where(width > 0, width, 1)
    return np.asarray(np.where((least >= low) & (least + width <= high), paths, moved.clip(low, high)))


def obeying(paths: Floats, anchor: Anchor, dice: Dice) -> Floats:
    """The anchor's own steps, by arithmetic. Each path takes its own amount from a factor's or an offset's band."""
    count, horizon = paths.shape
    cover, low, high = anchor.cover(horizon), anchor.low, anchor.high
    if anchor.kind in ("factor", "offset"):
        amount = low + (high - low) * _shuffled_shares(dice, count)
        if anchor.kind == "offset":
            moved = paths + amount * (cover if anchor.every is None else cover.cumsum() / anchor.every)
        else:
            moved = paths * (
                1 + (amount - 1) * cover if anchor.every is None else amount ** (cover.cumsum() / anchor.every)
            )
    elif anchor.kind == "reach":
        due = anchor.spans[-1].last
        ramp = np.minimum(np.arange(1, horizon + 1) / due, 1)
        moved = paths + (_squeezed(paths, low, high) - paths)[:, due - 1 : due] * ramp
    else:
        inside = paths.clip(low, high) if anchor.kind == "limit" else _squeezed(paths, low, high)
        if anchor.kind == "band":  # paths that all stand at one value outside it fill the band
            flat = (np.ptp(paths, axis=0) == 0) & (inside != paths).any(0)
            inside = np.where(flat, low + (high - low) * _shuffled_shares(dice, count), inside)
        moved = inside * cover + paths * (1 - cover)
    return np.where(_shuffled_shares(dice, count) < anchor.confidence, moved, paths) + 0.0


def _edges(frame: Frame, held: np.typing.NDArray[np.bool_], kept: float) -> list[tuple[int, int, Floats]]:
    """For each end of a held stretch: its step, its point for the decoder, and how the points outside it follow."""
    length, radius = HISTORY + len(frame.steps), max(_RADIUS, frame.horizon // frame.stride // 8)
    found = []
    for step in np.flatnonzero(np.diff(held)).tolist():
        way, edge = (1, step) if held[step] else (-1, step + 1)
        point = HISTORY + edge // frame.stride
        distance = (np.arange(length) - point) * way
        reach = kept ** np.abs(distance) * (1 - distance / (radius + 1)).clip(0, 1) * (distance >= 0)
        found.append((edge, point, reach * (np.arange(length) >= HISTORY)))
    return found


def blended(
    decoder: Decoder, frame: Frame, told: Told, before: Floats, after: Floats, dice: Dice, steps: int
) -> Floats:
    """Anchor Blended Sampling: the steps beside those that a band moved are redrawn to join them."""
    moved, spread = before != after, frame.fan.spread
    if not spread.all() or moved.any(0).all() or not moved.any():
        return after
    brief, scores, wanted = frame.brief(told), *((paths - frame.fan.median) / spread for paths in (before, after))
    assert brief.observed is not None
    drafts = np.c_[np.tile(brief.observed[:, :HISTORY], (len(before), 1)), scores[:, frame.steps]][:, None]
    edges = _edges(frame, moved.any(0), persistence(scores[:, frame.steps]))
    guiding = [
        [_pulling(draft[0, point] + move[edge], point, reach) for edge, point, reach in edges]
        for draft, move in zip(drafts, wanted - scores, strict=True)
    ]
    noise = dice.arrays.standard_normal(drafts.shape)
    change = blending.blend(decoder, [brief] * len(noise), drafts, guiding, noise, steps) - drafts
    beside = moved.any(1, keepdims=True) & ~moved.any(0)
    return np.asarray(after + beside * frame.spread_out(change[:, 0, HISTORY:]) * spread)


def _pulling(target: float, point: int, reach: Floats) -> blending.Anchor:
    return blending.Anchor(0, slice(point, point + 1), target, target, reach)
