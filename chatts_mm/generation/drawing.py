"""Drawing the samples of a scenario from the decoder."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from chatts_mm.dice import Dice
from chatts_mm.diffusion.blending import BLEND_STEPS, anchored, blend
from chatts_mm.diffusion.conditions import Brief
from chatts_mm.diffusion.decoder import Decoder
from chatts_mm.diffusion.sampler import STEPS
from chatts_mm.diffusion.scaling import Scaling
from chatts_mm.errors import InputError
from chatts_mm.generation.axis import Axis
from chatts_mm.generation.ensemble import lay_out_all
from chatts_mm.generation.gauge import gauge_for
from chatts_mm.generation.guides import brief_for
from chatts_mm.generation.scenario import Scenario, follows
from chatts_mm.generation.targets import states_values
from chatts_mm.series import Floats

_BATCH_POINTS, _MAX_BATCH = 4096, 16
_FIRST_ENDS = (1, 4, 8, 16)
_SHARED = 0.9


@dataclass(frozen=True)
class Method:
    """The parts of the method, so that each can be left out and its worth measured."""

    timed: bool = True
    """Without it the decoder gets the request's words alone: no timed phrases, and no per-time channels."""
    blended: bool = True
    """Without it, stated values only choose the scale and offset."""


def batch_size(points: int) -> int:
    return min(max(1, _BATCH_POINTS // points), _MAX_BATCH)


def batches(seed: int | str, count: int, points: int) -> Iterator[list[Dice]]:
    """Dice for each sample. Batches are always whole, so that not even rounding depends on how many are wanted.

    The first ones are small, as few samples are usually wanted.
    """
    first = 0
    while first < count:
        end = min(first + batch_size(points), next((end for end in _FIRST_ENDS if end > first), first + _MAX_BATCH))
        yield [Dice(f"sample {seed} {i}") for i in range(first, end)]
        first = end


def white_noise(dice: list[Dice], variables: int, length: int) -> Floats:
    return np.stack([one.arrays.standard_normal((variables, length)) for one in dice])


def _start(dice: list[Dice], scenario: Scenario, length: int) -> Floats:
    """Variables that follow the first start from much the same noise, so that they share its chance movements too."""
    noise = white_noise(dice, len(scenario.variables), length)
    for i, variable in enumerate(scenario.variables):
        if variable.relation and follows(variable):
            shared = _SHARED * (-1 if variable.relation.key == "opposite" else 1)
            noise[:, i] = shared * noise[:, 0] + np.sqrt(1 - shared**2) * noise[:, i]
    return noise


def _delays(scenario: Scenario, axis: Axis) -> list[int]:
    """How many points each variable runs behind the first. Several that lag form a chain."""
    delays, chained = [], 0
    for variable in scenario.variables:
        relation = variable.relation
        if relation and relation.key in ("lagging", "leading"):
            size = round(axis.points(words)) if (words := relation.get("by")) else max(1, axis.length // 20)
            chained += size if relation.key == "lagging" else -size
        delays.append(chained if relation and relation.key in ("lagging", "leading") else 0)
    if max(map(abs, delays)) >= axis.length:
        raise InputError(f"The lag must be shorter than the series, which has {axis.length:,} points.")
    return delays


def draw(
    decoder: Decoder, scenario: Scenario, caption: str, axis: Axis, seeds: tuple[int, int], method: Method
) -> Floats:
    """(count, variables, length) in the request's units. `seeds` is the seed and the count."""
    delays, variables = _delays(scenario, axis), scenario.variables
    before, after = max(delays), -min(delays)
    length, origins = before + axis.length + after, [before - delay for delay in delays]
    blending = method.blended and any(map(states_values, variables))
    samples = []
    for dice in batches(*seeds, len(variables) * length):
        layouts = [[layout.padded(before, after) for layout in lay_out_all(one, scenario, axis)] for one in dice]
        briefs = [brief_for(caption, own) if method.timed else Brief(caption) for own in layouts]
        drafts = decoder.sample(briefs, _start(dice, scenario, length), STEPS - BLEND_STEPS * blending)
        gauges = [
            [gauge_for(one, i, draft, variable, own[i], (axis, origins[i])) for i, variable in enumerate(variables)]
            for one, draft, own in zip(dice, drafts, layouts, strict=True)
        ]
        anchors = [[anchor for gauge in own for anchor in gauge.inward()] for own in gauges]
        if blending:
            drafts = blend(decoder, briefs, drafts, anchors, _start(dice, scenario, length))
        elif method.blended:
            drafts = np.stack([anchored(*pair) for pair in zip(drafts, anchors, strict=True)])
        for draft, own in zip(drafts, gauges, strict=True):
            rows = zip(own, draft, origins, strict=True)
            samples.append([gauge.outward(row)[origin : origin + axis.length] for gauge, row, origin in rows])
    return np.array(samples[: seeds[1]])


def draw_fitted(decoder: Decoder, caption: str, length: int, seeds: tuple[int, int]) -> Floats:
    """From a decoder that was fitted to someone's own captions: their words alone, and their units."""
    units = np.array(decoder.config.units)
    drawn = [
        decoder.sample([Brief(caption)] * len(dice), white_noise(dice, len(units), length))
        for dice in batches(*seeds, len(units) * length)
    ]
    return Scaling(units[:, :1], units[:, 1:]).outward(np.concatenate(drawn)[: seeds[1]])
