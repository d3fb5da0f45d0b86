"""The data sets as JSON lines: seeded, in parallel, and streamed."""

import json
import multiprocessing
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from chatts_mm.data_gen import alignment, conversations
from chatts_mm.data_gen.dialogue import Dialogue
from chatts_mm.data_gen.generator import MAX_LENGTH, MIN_LENGTH, Wish, draw_length, draw_series
from chatts_mm.data_gen.threads import Thread
from chatts_mm.data_gen.tsevol import composing
from chatts_mm.data_gen.tsevol.eliminator import KEPT, composed_fault
from chatts_mm.data_gen.tsevol.evolving import evolved
from chatts_mm.data_gen.tsevol.teacher import Teacher
from chatts_mm.dice import Dice
from chatts_mm.errors import InputError
from chatts_mm.generation.catalogue import draw_metrics
from chatts_mm.model.references import render
from chatts_mm.series import Floats
from chatts_mm.transcript import Turn

FORMAT_VERSION = 1
TSEVOL = "tsevol"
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


def _with_calls(dialogue: Dialogue, turns: list[Turn]) -> Record:
    times = dialogue.data[0].times
    return {
        "version": FORMAT_VERSION,
        "times": None if times is None else [moment.isoformat() for moment in times],
        "series": [{"name": one.name, "unit": one.unit, "values": _listed(one.values)} for one in dialogue.data],
        "turns": [asdict(turn) for turn in turns],
    }


def _conversation(dice: Dice, length: int) -> Record:
    dialogue = (conversations.follow_ups if dice.chance(0.4) else conversations.questions)(dice, length=length)
    return _with_calls(dialogue, dice.choice(dialogue.threads))


def _printed(thread: Thread) -> str:
    """The last answer as a user would see it."""
    parts, texts = [], [step.text for step in thread.turns[-1].steps if step.text]
    for text, result in zip(texts, thread.results, strict=True):
        parts += [*[f"{result.option}."] * bool(result.option), render(text, result), *result.notes]
    return " ".join(parts)


def _composed(dice: Dice, length: int, tally: Counter[str]) -> Record:
    """The first of the evolver's drafts that the eliminator keeps."""
    while True:
        file, drafts = composing.drafts(dice, inline=False, exact=True, length=length)
        for draft in filter(composing.is_sound, drafts):
            thread = draft.answered()
            answer = _printed(thread)
            reason = composed_fault(draft.before, thread, answer, file.dialogue)
            tally[reason or KEPT] += 1
            if not reason:
                return _with_calls(file.dialogue, thread.turns) | {"answer": answer, "lineage": draft.lineage}


SETS: dict[str, Callable[[Dice, int], Record]] = {
    "series": _series,
    "uts": partial(_chatts, alignment.uts),
    "mts-shape": partial(_chatts, alignment.mts_shape),
    "mts-local": partial(_chatts, alignment.mts_local),
    "numerical": partial(_chatts, alignment.numerical),
    "ift": partial(_chatts, alignment.instruction_following),
    "conversations": _conversation,
}


def _line(record: Record) -> str:
    return json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n"


def _chunk(name: str, seed: int, length: int | None, count: int, first: int) -> tuple[list[str], Counter[str]]:
    dice, tally = Dice(f"{name} {seed} {first}"), Counter[str]()
    make = partial(_composed, tally=tally) if name == TSEVOL else SETS[name]
    return [_line(make(dice, length or draw_length(dice))) for _ in range(min(_CHUNK, count - first))], tally


def _chunks(
    name: str, count: int, seed: int, length: int | None, workers: int
) -> Iterator[tuple[list[str], Counter[str]]]:
    make, firsts = partial(_chunk, name, seed, length, count), range(0, count, _CHUNK)
    if workers == 1:
        yield from map(make, firsts)
        return
    with multiprocessing.get_context("spawn").Pool(workers) as pool:
        # A few chunks at a time, so that a slow reader does not fill the memory.
        for start in range(0, len(firsts), 8 * workers):
            yield from pool.imap(make, firsts[start : start + 8 * workers])


def lines(
    name: str,
    count: int,
    seed: int = 0,
    length: int | None = None,
    workers: int = 1,
    teacher: Teacher | None = None,
    tally: Counter[str] | None = None,
) -> Iterator[str]:
    """`count` records of a set. They depend on the seed, and not on the number of workers.

    A `teacher` is asked for `count` evolutions, and some are rejected. `tally` counts the eliminator's verdicts.
    """
    if name not in (*SETS, TSEVOL):
        raise InputError(f"There is no data set {name!r}. Choose from: {', '.join((*SETS, TSEVOL))}.")
    if length is not None and not MIN_LENGTH <= length <= MAX_LENGTH:
        raise InputError(f"The length must be from {MIN_LENGTH} to {MAX_LENGTH:,} points.")
    if teacher and name != TSEVOL:
        raise InputError(f"Only the set {TSEVOL} takes a teacher; {name} is made by rule.")
    tally = Counter() if tally is None else tally
    if teacher:
        for record in evolved(teacher, count, seed, length, workers, tally):
            yield _line({"version": FORMAT_VERSION} | record)
        return
    for chunk, verdicts in _chunks(name, count, seed, length, workers):
        tally.update(verdicts)
        yield from chunk
