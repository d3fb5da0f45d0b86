"""The data sets as JSON lines: seeded, in parallel, and streamed."""

import json
import multiprocessing
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from chatts_mm.data_gen import alignment, conversations
from chatts_mm.data_gen.dialogue import Dialogue
from chatts_mm.data_gen.generator import MAX_LENGTH, MIN_LENGTH, Wish, draw_length, draw_series
from chatts_mm.dice import Dice
from chatts_mm.errors import InputError
from chatts_mm.generation.catalogue import draw_metrics
from chatts_mm.series import Floats

FORMAT_VERSION = 1
_CHUNK = 128

Record = dict[str, Any]


def _listed(values: Floats) -> list[float | None]:
    return list(np.where(np.isfinite(values), values, None).tolist())  # type: ignore[call-overload]


def _series(dice: Dice, length: int) -> Record:
    (metric,) = draw_metrics(dice, 1)
    sample = draw_series(dice, length, Wish.like(metric, dice))
    return {
        "version": FORMAT_VERSION,
        "name": metric.name,
        "unit": metric.unit,
        "texture": sample.texture,
        "attributes": asdict(sample.attributes),
        "values": _listed(sample.values),
    }


def _chatts(make: Callable[[Dice, int], Dialogue], dice: Dice, length: int) -> Record:
    """ChatTS's three keys. Its models cannot read gaps, so a draw that has any is passed over."""
    while True:
        dialogue = make(dice, length)
        if dialogue.threads and all(np.isfinite(series.values).all() for series in dialogue.data):
            (turn,) = dice.choice(dialogue.threads)
            timeseries = [series.values.tolist() for series in dialogue.data]
            return {"input": turn.question, "output": turn.steps[0].text, "timeseries": timeseries}


def _conversation(dice: Dice, length: int) -> Record:
    dialogue = (conversations.follow_ups if dice.chance(0.4) else conversations.questions)(dice, length=length)
    times = dialogue.data[0].times
    return {
        "version": FORMAT_VERSION,
        "times": None if times is None else [moment.isoformat() for moment in times],
        "series": [{"name": one.name, "unit": one.unit, "values": _listed(one.values)} for one in dialogue.data],
        "turns": [asdict(turn) for turn in dice.choice(dialogue.threads)],
    }


SETS: dict[str, Callable[[Dice, int], Record]] = {
    "series": _series,
    "uts": partial(_chatts, alignment.uts),
    "mts-shape": partial(_chatts, alignment.mts_shape),
    "mts-local": partial(_chatts, alignment.mts_local),
    "numerical": partial(_chatts, alignment.numerical),
    "ift": partial(_chatts, alignment.instruction_following),
    "conversations": _conversation,
}


def _chunk(name: str, seed: int, length: int | None, count: int, first: int) -> list[str]:
    dice = Dice(f"{name} {seed} {first}")
    records = (SETS[name](dice, length or draw_length(dice)) for _ in range(min(_CHUNK, count - first)))
    return [json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n" for record in records]


def lines(name: str, count: int, seed: int = 0, length: int | None = None, workers: int = 1) -> Iterator[str]:
    """`count` records of a set. They depend on the seed, and not on the number of workers."""
    if name not in SETS:
        raise InputError(f"There is no data set {name!r}. Choose from: {', '.join(SETS)}.")
    if length is not None and not MIN_LENGTH <= length <= MAX_LENGTH:
        raise InputError(f"The length must be from {MIN_LENGTH} to {MAX_LENGTH:,} points.")
    make, firsts = partial(_chunk, name, seed, length, count), range(0, count, _CHUNK)
    if workers == 1:
        for first in firsts:
            yield from make(first)
        return
    with multiprocessing.get_context("spawn").Pool(workers) as pool:
        # A few chunks at a time, so that a slow reader does not fill the memory.
        for start in range(0, len(firsts), 8 * workers):
            for chunk in pool.imap(make, firsts[start : start + 8 * workers]):
                yield from chunk
