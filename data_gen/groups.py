"""Groups of series that are correlated by shape or by a local event."""

from dataclasses import dataclass

from chatts_mm.data_gen.curves import draw_trend
from chatts_mm.data_gen.generator import Sample, Wish, draw_series
from chatts_mm.dice import Dice


@dataclass
class Group:
    """The correlation pool: `members` index the samples that share a trend, or an event near `position`."""

    samples: list[Sample]
    members: list[int]
    position: int | None = None


def _members(dice: Dice, count: int) -> list[int]:
    return sorted(dice.sample(range(count), dice.between(2, max(2, count - 1))))


def _clean(dice: Dice) -> str:
    return dice.choice(("smooth", "smooth", "noisy"))


def shape_group(dice: Dice, count: int, length: int) -> Group:
    members, kind = _members(dice, count), dice.choice(("increasing", "decreasing", "mixed"))
    curve = draw_trend(dice, kind, length)
    opposite = {"increasing": "decreasing", "decreasing": "increasing", "mixed": "mixed"}[kind]
    others = ((opposite, -curve), ("steady", curve * 0))
    trends = [(kind, curve * dice.uniform(0.8, 1.3)) if i in members else dice.choice(others) for i in range(count)]
    return Group([draw_series(dice, length, Wish(texture=_clean(dice), trend=trend)) for trend in trends], members)


def local_group(dice: Dice, count: int, length: int) -> Group:
    members, position = _members(dice, count), dice.between(length // 8, length * 2 // 3)
    elsewhere = [start for start in range(2, length - 3) if abs(start - position) > length // 5]
    samples = []
    for i in range(count):
        starts = (position + dice.between(0, 1),) if i in members else tuple(dice.sample(elsewhere, dice.between(0, 1)))
        samples.append(draw_series(dice, length, Wish(texture=_clean(dice), event_starts=starts, balance=0.5)))
    return Group(samples, members, position)
