"""Batches for the bundled decoder: requests acted out, and series of every kind to continue or fill in."""

from dataclasses import replace

import numpy as np

from chatts_mm.data_gen.generator import Wish, draw_series
from chatts_mm.data_gen.orders import Order, composed, orders
from chatts_mm.data_gen.scenes import act_out
from chatts_mm.dice import Dice
from chatts_mm.diffusion.conditions import Brief
from chatts_mm.diffusion.config import MAX_VARIABLES
from chatts_mm.diffusion.scaling import Scaling
from chatts_mm.errors import InputError
from chatts_mm.generation.axis import MAX_POINTS, Axis
from chatts_mm.generation.catalogue import metric_named
from chatts_mm.generation.ensemble import lay_out_all
from chatts_mm.generation.guides import brief_for
from chatts_mm.generation.scenario import Scenario, scenario_of
from chatts_mm.measure.vocabulary import RELATIONS
from chatts_mm.series import Floats

_LENGTHS = {16: 1, 32: 2, 56: 4, 72: 4, 104: 9, 128: 14, 168: 8, 200: 9, 256: 22, 368: 9, 512: 6, 728: 4, 1024: 3}
_LENGTHS |= {2016: 3, 4096: 1, MAX_POINTS: 1}
"""Each with its weight. They are few, because a CPU compiles its kernels anew for each shape."""
_VARIABLE_WEIGHTS = (72, 18, 4, 2, 1, 1, 1, 1)
_NOISES = ("noisy", "correlated", "heavy", "count")
_MAX_ROWS = 160
_TRIES = 20


class Captioned:
    """`composing` is the number of composed requests that join those of the bank."""

    def __init__(self, composing: int, points: int, seed: int) -> None:
        dice = Dice(f"captions {seed}")
        pool = [*orders("generate/*"), *(composed(dice) for _ in range(composing))]
        self.orders = [order for order in pool if not {"like", "again"} & set(order.heads)]
        self.points, self.captions = points, [order.text for order in self.orders]
        self._several = [order for order in self.orders if {"next", "variables", *RELATIONS} & set(order.heads)]

    def __call__(self, dice: Dice) -> tuple[Floats, list[Brief]]:
        whole = dice.choices(list(_LENGTHS), list(_LENGTHS.values()))[0]
        length = whole - dice.between(0, 7) * dice.chance(0.6)
        variables = dice.choices(range(1, MAX_VARIABLES + 1), _VARIABLE_WEIGHTS)[0] if length < 2400 else 1
        rows = min(_MAX_ROWS, max(self.points // whole, 4))
        drawn = [self._example(dice, variables, length) for _ in range(max(1, rows // variables))]
        return np.stack([values for values, _ in drawn]), [brief for _, brief in drawn]

    def _example(self, dice: Dice, variables: int, length: int) -> tuple[Floats, Brief]:
        if dice.chance(0.1):
            values = np.stack([draw_series(dice, length, Wish(gaps=False)).values for _ in range(variables)])
            return _partly_observed(dice, values, Brief())
        for _ in range(_TRIES):
            order = dice.choice(self._several if variables > 1 and dice.chance(0.4) else self.orders)
            try:
                scenario = _scenario(dice, order, variables, length)
                layouts = lay_out_all(dice, scenario, Axis(length))
            except InputError:  # such as a place past the end of this batch's series
                continue
            metric = metric_named(scenario.variables[0].name)
            values = act_out(dice, layouts, metric.texture if metric and metric.texture in _NOISES else "white")
            brief = brief_for(order.text if dice.chance(0.85) else "", layouts)
            if dice.chance(0.1):
                brief = Brief(order.text)
            return _partly_observed(dice, values, brief) if dice.chance(0.1) else (values, brief)
        return dice.arrays.standard_normal((variables, length)) * 0.4, Brief("white noise")


def _scenario(dice: Dice, order: Order, variables: int, length: int) -> Scenario:
    """With this many variables, and with points in place of clock times, since these series have no clock."""
    clauses = []
    for key, words in order.call.clauses:
        if key == "every" and not words.split()[0].isdigit():
            words = str(round(dice.log_uniform(4, max(5, length / 2)), 1))
        elif key in ("every", "for"):
            words = words.split()[0]
        clauses += [(key, words)] * (key != "variables")
    if variables > 1 and not {"next", *RELATIONS} & set(order.heads):
        clauses.append((dice.choice(("together", "together", "opposite", "independent")), ""))
    scenario = scenario_of(replace(order.call, clauses=(*clauses, ("variables", str(variables)))))
    return replace(scenario, variables=scenario.variables[:variables])


def _partly_observed(dice: Dice, values: Floats, brief: Brief) -> tuple[Floats, Brief]:
    """Known up to a point, or but for some holes, in the scale of what is known."""
    length = values.shape[-1]
    observed = values.copy()
    if dice.chance(0.4):
        observed[:, dice.between(length // 2, length - 2) :] = np.nan
    else:
        for _ in range(dice.between(1, 4)):
            start = dice.between(2, length - 1)
            observed[:, start : start + round(dice.log_uniform(1, max(2, length / 5)))] = np.nan
    scaling = Scaling.of(observed)
    return scaling.inward(values).clip(-8, 8), replace(brief, observed=scaling.inward(observed))
