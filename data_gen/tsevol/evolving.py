"""TSEvol with a teacher: series sampled from its attribute subsets, and seeds that it evolves."""

from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from chatts_mm.data_gen.alignment import introduction
from chatts_mm.data_gen.curves import draw_trend
from chatts_mm.data_gen.generator import Wish, draw_length, draw_series
from chatts_mm.data_gen.groups import Group
from chatts_mm.data_gen.tsevol.eliminator import KEPT, fault
from chatts_mm.data_gen.tsevol.pools import Pool
from chatts_mm.data_gen.tsevol.teacher import STEPS, Pair, Subset, Teacher
from chatts_mm.dice import Dice
from chatts_mm.encoders.taxonomy import EVENTS, NOISES, TRENDS
from chatts_mm.errors import InputError
from chatts_mm.generation.catalogue import Metric, draw_metrics

_ROUNDS = 3
_PLAIN_NOISES = ("noisy", "correlated", "count", "quantised")
"""The textures that leave every trend and event as it was drawn."""

Outcome = dict[str, Any] | str
"""A record, or the reason why there is none."""


def _subset(teacher: Teacher, metric: Metric) -> Subset:
    unselected = Subset.model_construct(
        trends=list(TRENDS), periodic=metric.seasonal, noises=list(NOISES), events=list(EVENTS)
    )
    return teacher.select(metric) or unselected


def _wish(dice: Dice, metric: Metric, subset: Subset, length: int) -> Wish:
    trend, texture = dice.choice(subset.trends), metric.texture if metric.texture in _PLAIN_NOISES else "noisy"
    return Wish(
        texture=texture if dice.choice(subset.noises) == NOISES[1] else "smooth",
        trend=(trend, draw_trend(dice, trend, length)),
        seasonal=subset.periodic and dice.chance(0.7),
        bounds=metric.bounds,
        gaps=False,
        event_kinds=tuple(dict.fromkeys(subset.events)),
    )


def draw_pool(dice: Dice, teacher: Teacher, length: int) -> Pool:
    """Series within their subsets. Some share the first one's trend, or an event's place, where their subsets allow."""
    metrics = draw_metrics(dice, dice.choice((1, 1, 1, 2, 3, 4)))
    subsets = [_subset(teacher, metric) for metric in metrics]
    wishes = [_wish(dice, metric, subset, length) for metric, subset in zip(metrics, subsets, strict=True)]
    members = [index for index in range(len(metrics)) if index == 0 or dice.chance(0.6)]
    trend, position = wishes[0].trend, None
    if trend and trend[0] != "steady" and dice.chance(0.5):
        members = [index for index in members if trend[0] in subsets[index].trends]
        wishes = [replace(wish, trend=trend) if i in members else wish for i, wish in enumerate(wishes)]
    elif len(members) > 1:
        position = dice.between(length // 8, length * 2 // 3)
        wishes = [replace(wish, event_starts=(position,)) if i in members else wish for i, wish in enumerate(wishes)]
    samples = [draw_series(dice, length, wish) for wish in wishes]
    members = [index for index in members if position is None or samples[index].attributes.events]
    return Pool(metrics, Group(samples, members if len(members) > 1 else [], position))


def _chain(teacher: Teacher, dice: Dice, length: int | None, rounds: int) -> list[Outcome]:
    """A seed's evolutions. After a rejection, the next one starts from the same parent with other facts."""
    pool = draw_pool(dice, teacher, length or draw_length(dice))
    unused = dice.sample(pool.facts, len(pool.facts))
    seed = unused.pop()
    parent, known = Pair(question=seed.question, answer=seed.text), [seed.text]
    lineage: list[str] = []
    outcomes: list[Outcome] = []
    for step in dice.sample(list(STEPS), rounds):
        fresh = [unused.pop().text for _ in range(dice.between(1, 2))]
        child = teacher.evolve(parent, known, fresh, step, dice.getrandbits(31))
        if child is None:
            outcomes.append("unreadable reply")
        elif reason := fault(child.question, child.answer, pool, parent.question):
            outcomes.append(reason)
        else:
            parent, known, lineage = child, [*known, *fresh], [*lineage, step]
            outcomes.append(
                {
                    "input": f"{introduction(dice, pool.names, pool.length)}\n{child.question}",
                    "output": child.answer,
                    "timeseries": [sample.values.tolist() for sample in pool.group.samples],
                    "lineage": lineage,
                    "facts": known,
                }
            )
    return outcomes


def _chains(teacher: Teacher, count: int, seed: int, length: int | None, workers: int) -> Iterator[list[Outcome]]:
    """In order. On a failure, the chains under way finish, so that their replies are cached, and no other starts."""
    threads = ThreadPoolExecutor(workers)
    running: deque[Future[list[Outcome]]] = deque()
    try:
        for first in range(0, count, _ROUNDS):
            dice = Dice(f"tsevol {seed} {first}")
            running.append(threads.submit(_chain, teacher, dice, length, min(_ROUNDS, count - first)))
            if len(running) >= 4 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        threads.shutdown(cancel_futures=True)


def evolved(
    teacher: Teacher, count: int, seed: int, length: int | None, workers: int, tally: Counter[str]
) -> Iterator[dict[str, Any]]:
    """What the eliminator keeps of `count` evolutions. `tally` counts them by outcome."""
    for outcomes in _chains(teacher, count, seed, length, workers):
        tally.update(outcome if isinstance(outcome, str) else KEPT for outcome in outcomes)
        yield from (outcome for outcome in outcomes if not isinstance(outcome, str))
    if not tally[KEPT]:
        raise InputError(f"None of the teacher's {count} evolutions was kept. Try a larger model, or more tokens.")
