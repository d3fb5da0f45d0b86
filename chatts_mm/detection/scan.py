"""Everything that is done to one series."""

from dataclasses import dataclass, replace

import numpy as np

from chatts_mm.detection import faults
from chatts_mm.detection.episodes import WEAK, Episode, find_episodes
from chatts_mm.detection.findings import Finding, describe
from chatts_mm.detection.readings import Readings
from chatts_mm.detection.residuals import Residuals
from chatts_mm.detection.robust import quantile, thinned
from chatts_mm.detection.routine import Habit, routine_periods, with_leeway
from chatts_mm.detection.salience import salience
from chatts_mm.detection.seasons import find_seasons
from chatts_mm.detection.views import View, point_views, wide_views
from chatts_mm.series import Floats

MIN_POINTS = 8
_EXTREME = 1e100
_MIN_CHANGES = 8


@dataclass(frozen=True, eq=False)
class Scan:
    readings: Readings
    salience: Floats
    """For each reading: about 1 at the highest point of an ordinary stretch."""
    findings: list[Finding]


def scan(readings: Readings, risk: float) -> Scan:
    """`risk` is the chance of a false alarm that each view may take."""
    # Squares of very large or small values would not fit in a float.
    largest = float(np.abs(readings.values).max())
    unit = largest if largest and not 1 / _EXTREME < largest < _EXTREME else 1.0
    scores, found = _search(readings if unit == 1 else replace(readings, values=readings.values / unit), risk)
    least = 0.0 if readings.values.min() >= 0 else -np.inf

    def level(value: float | None) -> float | None:
        """An estimate is not negative where no reading is."""
        return value and max(value * unit, least)

    found = [replace(one, value=level(one.value), expected=level(one.expected)) for one in found]
    found += faults.gaps(readings) + (faults.counter_faults(readings) if readings.counter else [])
    return Scan(readings, scores, found)


def _search(readings: Readings, risk: float) -> tuple[Floats, list[Finding]]:
    values = readings.values
    if values.min() == values.max():
        return np.zeros(len(values)), []
    seasons, wave = find_seasons(values, readings.calendar)
    periods = routine_periods(values, readings.calendar, [season.period for season in seasons])
    floor = _floor(values, wave)
    wave = with_leeway(values, wave, readings.calendar, periods, floor)
    residuals = Residuals.of(values, wave, floor)
    despiked = residuals.despiked()
    views = [*point_views(residuals, risk), *wide_views(residuals, despiked, risk)]
    ratios = [view.limits.ratios(view.statistic) for view in views]
    damping = _damping(readings, periods, views, ratios)
    ratios = [ratio / damping[view.centres] for view, ratio in zip(views, ratios, strict=True)]
    episodes = find_episodes(residuals, despiked, views, ratios)
    episodes = [episode for episode in episodes if not _drifted(episode, readings, residuals.level)]
    return salience(values, residuals), describe(readings, residuals, episodes + faults.stuck(readings))


def _floor(values: Floats, wave: Floats) -> float:
    """The least deviation to assume: a series that mostly stands still is as noisy as the steps that it does take."""
    steps = np.abs(np.diff(values))
    moves, largest = steps[steps > 0], float(np.abs(values).max())
    if len(moves) >= _MIN_CHANGES:
        step = quantile(moves, 0.5)
    else:
        step = 0.5 if (thinned(values) % 1 == 0).all() else 0.01 * largest
    still = max(0.9 - len(moves) / len(steps), 0)
    return max(step * max(0.75 * still**0.5, 0.02), 0.003 * float(np.ptp(wave)), 4 * float(np.spacing(largest)))


def _drifted(episode: Episode, readings: Readings, level: Floats) -> bool:
    """Whether an episode lies across a gap in which the level often moves as far."""
    rows = readings.rows[max(0, episode.first - 2) : episode.last + 3]
    hole = min(round(np.diff(readings.clock.seconds[rows]).max() / readings.step), len(level) // 8)
    if episode.shape == "noise" or hole < 2:
        return False
    return abs(episode.size) < 2.5 * quantile(np.abs(level[hole:] - level[:-hole]), 0.8)


def _damping(readings: Readings, periods: list[float], views: list[View], ratios: list[Floats]) -> Floats:
    """Above 1 where other cycles also stand out, as in an hour that is always restless."""
    strength = np.zeros(len(readings))
    for view, ratio in zip(views, ratios, strict=True):
        strength[view.centres] = np.maximum(strength[view.centres], ratio)
    damping, high = np.ones(len(readings)), np.flatnonzero(strength > WEAK)
    for period in periods if len(high) else ():
        usual = Habit(readings.calendar, period, periods[0], high)(strength)
        damping[high] = np.maximum(damping[high], np.where(usual > WEAK, 2 * usual, 1))
    return damping
