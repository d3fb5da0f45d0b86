"""Forecasts to learn from: histories with their true futures, and scenarios and evidence planted on them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.signal import lfilter

from chatts_mm.data_gen.curves import draw_wave
from chatts_mm.data_gen.generator import Wish, draw_series
from chatts_mm.data_gen.orders import orders
from chatts_mm.dice import Dice
from chatts_mm.diffusion.conditions import HISTORY
from chatts_mm.forecasting.briefing import Told
from chatts_mm.forecasting.leaning import Change, lean_of, sentence_for
from chatts_mm.series import Floats

_SIZES = {"slight": 0.8, "": 1.7, "steep": 3.2}
"""What a change of unstated size is taken to be, in spreads of the no-text forecast."""
_CARRIES_ON = 0.15
"""How far the latest report of a rise or a fall is taken to carry on, likewise."""
_SUBJECTS = "Sales|Demand|Values|The series|Prices|Traffic|Output|Usage"
_MODALS = "will|should|may|will probably|can be expected to"
_VERBS = {"up": "rise|increase|grow|climb|go up|pick up", "down": "fall|decrease|decline|drop|go down|weaken"}
_ADVERBS = {"slight": "slightly|a little|modestly", "": "", "steep": "sharply|a lot|steeply"}
_UNCHANGED = ("No change is expected.", "Expect the usual pattern to continue.", "The series should stay stable.")


def draw_process(dice: Dice, length: int) -> Floats:
    """One of the generator's series, or a mix of a wandering level, correlated noise and a cycle."""
    if dice.chance(0.35):
        return draw_series(dice, length, Wish(event_starts=() if dice.chance(0.7) else None, gaps=False)).values
    shocks = dice.arrays.standard_t(dice.choice((3, 6, 50)), (3, length))
    walk = np.cumsum(lfilter([1], [1, -dice.choice((0, 0, 0.4, 0.8))], shocks[0]) + dice.gauss(0, 0.2))
    noise = lfilter([1], [1, -dice.uniform(-0.2, 0.95)], shocks[1]) * dice.chance(0.5) + shocks[2] * dice.random()
    cycle = draw_wave(dice, "sine", dice.choice((4, 7, 7, 12, 12, 24, 48)), length) * dice.log_uniform(1, 20)
    return np.asarray(walk * dice.choice((0, 0, 0.1, 0.3, 1, 10)) + noise + cycle * dice.chance(0.5))


@cache
def _reports(label: str) -> list[str]:
    return [order.text for order in orders("evidence/*") if order.heads == [label]]


def with_evidence(dice: Dice, history: Floats, scores: Floats) -> tuple[Told, Floats]:
    """Reports that mostly agree with the history's moves, and the future that they lean on a little."""
    moves, density = np.diff(history[-HISTORY - 1 :])[::-1], dice.choice((0.03, 0.2, 0.9))
    evidence = []
    for back in np.flatnonzero(dice.arrays.random(len(moves)) < density).tolist():
        label = (
            dice.choice(("rise", "fall", "steady", "plan"))
            if dice.chance(0.5)
            else ("fall", "rise")[int(moves[back] > 0)]
        )
        evidence.append((back, label, dice.choice(_reports(label))))
    lean = sum({"rise": 1, "fall": -1}.get(label, 0) * 0.5**back for back, label, _ in evidence)
    return Told(evidence=evidence), scores + _CARRIES_ON * lean


def _cover(dice: Dice, horizon: int) -> Floats:
    first = 0 if dice.chance(0.4) else dice.between(0, horizon - 1)
    last = horizon if dice.chance(0.4) else first + dice.between(1, max(2, horizon // 2))
    return np.asarray((np.arange(horizon) >= first) & (np.arange(horizon) < last), np.float64)


@cache
def _outlooks(direction: str, strength: str) -> list[str]:
    return [one.text for one in orders("forecast/stated_vague") if one.call.clauses[0] == (direction, strength)]


def _outlook(dice: Dice, direction: str, strength: str) -> str:
    """A sentence as a person or another model might put it."""
    if dice.chance(0.3) and (written := _outlooks(direction, strength)):
        return dice.choice(written)
    words = (_SUBJECTS, _MODALS, _VERBS[direction], _ADVERBS[strength])
    return " ".join(dice.choice(options.split("|")) for options in words).strip() + "."


def _changes(dice: Dice, horizon: int) -> tuple[Sequence[Change], str]:
    """And the sentence, where it is not the agents' own."""
    if dice.chance(0.12):
        return [], dice.choice(_UNCHANGED) if dice.chance(0.3) else dice.choice(orders("forecast/idle*")).text
    if dice.chance(0.3):
        direction, strength = dice.choice(("up", "down")), dice.choice(list(_SIZES))
        return [Change(direction, strength, np.ones(horizon))], _outlook(dice, direction, strength)
    directions = dice.choices(("up", "down", "volatile"), (4, 4, 1), k=dice.choice((1, 1, 1, 2)))
    return [Change(d, dice.choice(list(_SIZES)) * (d != "volatile"), _cover(dice, horizon)) for d in directions], ""


def with_scenario(dice: Dice, told: Told, scores: Floats) -> tuple[Told, Floats]:
    """A scenario, and the future's scores as it changes them. Sometimes the sentence alone tells it."""
    changes, sentence = _changes(dice, len(scores))
    for change in changes:
        size = _SIZES[change.strength] * dice.lognormvariate(0, 0.3)
        scores = scores + change.cover * (
            scores if change.direction == "volatile" else size if change.direction == "up" else -size
        )
    lean = None if sentence or dice.chance(0.2) else lean_of(changes)
    return replace(told, scenario=sentence or sentence_for(changes), lean=lean), scores
