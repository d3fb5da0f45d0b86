"""Synthetic files as users have them: named columns on a real clock, with the usual blemishes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from chatts_mm.data_gen.dialogue import Dialogue
from chatts_mm.data_gen.generator import Wish, draw_series
from chatts_mm.dice import Dice
from chatts_mm.generation.catalogue import draw_metrics
from chatts_mm.series import Series, SeriesSet

_STEPS = {"30s": 1, "5min": 2, "15min": 2, "h": 5, "6h": 1, "D": 6, "B": 2, "W": 1, "MS": 3, "YS": 1}
_DECORATIONS = (
    "{}",
    "{}",
    "{}",
    "{}",
    "{} 1",
    "{} (avg)",
    "Total {}",
    "sensor.{}",
    "{} total",
    "app.{}.value",
    "Main {}",
)


@dataclass
class File:
    dialogue: Dialogue
    spoken: list[tuple[str, ...]]
    """For each column, the ways that people name it."""


def _clock(dice: Dice, length: int) -> pd.DatetimeIndex | None:
    if dice.chance(0.08):
        return None
    step = dice.choices(list(_STEPS), list(_STEPS.values()))[0]
    step = "D" if length > 250 and step in ("MS", "YS") else step
    end = pd.Timestamp(dice.between(2008, 2026), dice.between(1, 12), dice.between(1, 28))
    times = pd.date_range(end=end, periods=length + 9, freq=step)
    rows = np.arange(length)
    if dice.chance(0.25):
        rows[dice.between(1, length - 1) :] += dice.choice((-1, -1, 3, 9))  # a repeated time, or a gap
    return times[rows]


def _column_name(dice: Dice, words: str) -> str:
    name = dice.choice(_DECORATIONS).format(words)
    return dice.choice(
        (name, name.title(), name.title(), name.capitalize(), name.lower().replace(" ", "_"), name.upper())
    )


def draw_file(dice: Dice, wanted: list[str], length: int | None = None, count: int = 0, timed: bool = True) -> File:
    """A file of up to eight columns, some of them named after the `wanted` words."""
    count = count or dice.choice((1, 1, 1, 2, 3, 3, 4, 5, 6, 8))
    length = length or dice.between(40, 200)
    times = _clock(dice, length) if timed else None
    wanted = list(dict.fromkeys(wanted))[: count if dice.chance(0.7) else count // 2]
    wanted += [""] * (count - len(wanted))
    dice.shuffle(wanted)
    series: dict[str, Series] = {}
    samples, spoken = [], []
    for metric, words in zip(draw_metrics(dice, count), wanted, strict=True):
        name = _column_name(dice, words) if words else dice.choice((metric.name, metric.column))
        if count == 1 and dice.chance(0.3):
            name = dice.choice(("value", "y", "Value", "state", metric.column))
        elif metric.unit and dice.chance(0.15):
            name += f" ({metric.unit})"
        sample = draw_series(dice, length, Wish.like(metric, dice))
        values = sample.values
        if series and dice.chance(0.3):  # related to the first column
            first = next(iter(series.values())).values
            values = values * 0.1 + dice.sign() * np.roll(first, dice.choice((0, 0, 3)))
        elif series and dice.chance(0.1):
            values = np.full(length, dice.choice((np.nan, metric.bounds[1])))
        if name not in series:
            series[name] = Series(name, values, times, None if words else metric.unit)
            samples += [sample] * (values is sample.values)
            spoken.append((words,) if words else (*metric.spoken, metric.name.lower(), metric.column))
    return File(Dialogue(SeriesSet(tuple(series.values())), samples, measuring=True), spoken)
