"""Everything that is done to one series."""

from dataclasses import dataclass, replace

import numpy as np

from chatts_mm.detection import faults
from chatts_mm.detection.drift import with_drift
from chatts_mm.detection.episodes import WEAK, Episode, find_episodes
from chatts_mm.detection.findings import Finding, describe
from chatts_mm.detection.readings import Readings
from chatts_mm.detection.residuals import Residuals
from chatts_mm.detection.robust import quantile, thinned
from chatts_mm.detection.routine import Habit, routine_periods, with_leeway
from chatts_mm.detection.salience import salience
from chatts_mm.detection.scale import Scale
from chatts_mm.detection.seasons import find_seasons, wave_across
from chatts_mm.detection.views import View, point_views, wide_views
from chatts_mm.series import Floats

MIN_POINTS = 8
_RISK = 0.001
"""The chance of a false alarm that each view may take, over all points of the series."""
_MIN_CHANGES = 8


@dataclass(frozen=True, eq=False)
class Scan:
    readings: Readings
    salience: Floats
    """For each reading: about 1 at the highest point of an ordinary stretch."""
    findings: list[Finding]


def scan(readings: Readings) -> Scan:
    scale = Scale.of(readings.values)
    scores, found = _search(replace(readings, values=scale.tamed(readings.values)) if scale.acts else readings)
    least = 0.0 if readings.values.min() >= 0 else -np.inf

    def restored(one: Finding) -> Finding:
        """A reading is given as it was read. An estimate is not negative where no reading is."""
        read = readings.values[np.searchsorted(readings.rows, one.peak)][None]
        value, expected = (level and max(scale.restored(level), least) for level in (one.value, one.expected))
        return replace(one, value=float(read[0]) if one.value == scale.tamed(read)[0] else value, expected=expected)

    found = [*map(restored, found), *faults.gaps(readings)]
    return Scan(readings, scores, found + (faults.counter_faults(readings) if readings.counter else []))


def _search(readings: Readings) -> tuple[Floats, list[Finding]]:
    values = readings.values
    if values.min() == values.max():
        return np.zeros(len(values)), []
    calendar = readings.calendar
    seasons, wave = find_seasons(values, calendar)
    periods = routine_periods(values, calendar, [season.period for season in seasons])
    residuals, episodes = _episodes(readings, periods, wave)
    strong = _strong(episodes)
    if seasons and len(strong) > 1 and (steps := [one for one in strong if one.shape == "step"]):
        # Cycles from the other side of a level shift say wrongly what is usual.
        shift = max(steps, key=lambda step: abs(step.size)).last
        again = _episodes(readings, periods, wave_across(shift, seasons, values, calendar))
        if 2 * (len(_strong(again[1])) - 1) < len(strong):  # half of the others are explained
            residuals, episodes = again
    found = describe(readings, residuals, episodes + faults.stuck(readings))
    return salience(values, residuals), with_drift(readings, residuals, found)


def _episodes(readings: Readings, periods: list[float], wave: Floats) -> tuple[Residuals, list[Episode]]:
    values, floor = readings.values, _floor(readings.values, wave)
    residuals = Residuals.of(values, with_leeway(values, wave, readings.calendar, periods, floor), floor)
    despiked = residuals.despiked()
    views = [*point_views(residuals, _RISK), *wide_views(residuals, despiked, _RISK)]
    ratios = [view.limits.ratios(view.statistic) for view in views]
    damping = _damping(readings, periods, views, ratios)
    for view, ratio in zip(views, ratios, strict=True):
        ratio /= damping[view.centres]
    episodes = find_episodes(residuals, despiked, views, ratios)
    return residuals, [episode for episode in episodes if not _across_gap(episode, readings, residuals.level)]


def _strong(episodes: list[Episode]) -> list[Episode]:
    return [episode for episode in episodes if episode.ratio > 1]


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


def _across_gap(episode: Episode, readings: Readings, level: Floats) -> bool:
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
        np.maximum(strength[view.centres], ratio, out=strength[view.centres])
    damping, high = np.ones(len(readings)), np.flatnonzero(strength > WEAK)
    for period in periods if len(high) else ():
        usual = Habit(readings.calendar, period, periods[0], high)(strength)
        damping[high] = np.maximum(damping[high], np.where(usual > WEAK, 2 * usual, 1))
    return damping
