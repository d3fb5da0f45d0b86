"""Everything that is done to one series."""

from dataclasses import dataclass

import numpy as np

from chatts_mm.detection import faults
from chatts_mm.detection.episodes import WEAK, find_episodes
from chatts_mm.detection.findings import Finding, describe
from chatts_mm.detection.readings import Readings
from chatts_mm.detection.robust import quantile, thinned
from chatts_mm.detection.salience import salience
from chatts_mm.detection.seasons import Season, find_seasons
from chatts_mm.detection.routine import habit, routine_periods, with_leeway
from chatts_mm.detection.views import Residuals, View, point_views, wide_views
from chatts_mm.series import Floats

MIN_POINTS = 8
_MIN_CHANGES = 8


@dataclass(frozen=True, eq=False)
class Scan:
    readings: Readings
    salience: Floats
    """For each reading: about 1 at the highest point of an ordinary stretch."""
    findings: list[Finding]
    seasons: list[Season]


def scan(readings: Readings, risk: float) -> Scan:
    """`risk` is the chance of a false alarm that each view may take."""
    values = readings.values
    found = faults.gaps(readings) + (faults.counter_faults(readings) if readings.counter else [])
    if values.min() == values.max():
        return Scan(readings, np.zeros(len(values)), found, [])
    seasons, wave = find_seasons(values, readings.calendar)
    periods = routine_periods(values, readings.calendar, [season.period for season in seasons])
    wave = with_leeway(values, wave, readings.calendar, periods)
    residuals = Residuals.of(values, wave, _floor(values, wave))
    despiked = residuals.despiked()
    views = [*point_views(residuals, risk), *wide_views(residuals, despiked, risk)]
    ratios = [view.limits.ratios(view.statistic) for view in views]
    damping = _damping(readings, periods, views, ratios)
    ratios = [ratio / damping[view.centres] for view, ratio in zip(views, ratios, strict=True)]
    episodes = find_episodes(residuals, despiked, views, ratios) + faults.stuck(readings)
    found += describe(readings, residuals, episodes)
    return Scan(readings, salience(values, residuals), found, seasons)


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


def _damping(readings: Readings, periods: list[float], views: list[View], ratios: list[Floats]) -> Floats:
    """Above 1 where other cycles also stand out, as in an hour that is always restless."""
    strength = np.zeros(len(readings))
    for view, ratio in zip(views, ratios, strict=True):
        strength[view.centres] = np.maximum(strength[view.centres], ratio)
    usual = np.zeros(len(readings))
    for period in periods if (strength > WEAK).any() else ():
        usual = np.fmax(usual, habit(strength, readings.calendar, period))
    return np.where(usual > WEAK, 2 * usual, 1.0)
