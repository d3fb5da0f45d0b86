"""What a series usually does at each point of its cycle, judged from the cycles around it."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from chatts_mm.detection.medians import middle, running_median
from chatts_mm.detection.periods import MIN_CYCLES, likely_periods
from chatts_mm.detection.readings import Calendar
from chatts_mm.detection.robust import median, quantile
from chatts_mm.encoders.normalise import bridge_gaps
from chatts_mm.measure.subject import Indices
from chatts_mm.series import Floats, Mask

_VOTES = 10
"""How many other cycles say what is usual."""
_TRIAL_POINTS, _TRIAL_CYCLES = 10_000, 5
"""Seasons are compared on this much of the end of a series, whichever is more."""
_GAIN = 0.15
"""The share of the error that a season must remove."""
_COPIED = 0.55
"""The share that a wave from under 4 cycles removes by chance, as it partly copies the values."""
_SMOOTH_PERIOD = 40
_OWN_CYCLES = 4
"""With so many, one side of a level shift needs no votes from the other."""


@dataclass(frozen=True)
class Season:
    period: float
    """In slots."""
    weekends: bool = False
    """Whether the period is a day, and Saturday and Sunday have a shape and level of their own."""
    proportional: bool = False
    """Whether the swing grows with the level."""

    def wave(self, values: Floats, slots: Floats) -> Floats:
        """What the season adds to each value."""
        phases, slots = slots, np.maximum.accumulate(slots)
        first, columns = int(max(slots[0], 0) // self.period), int(np.ceil(self.period))
        cycles = np.arange(first, slots[-1] // self.period + 1 + (slots[-1] % self.period > self.period - 1))
        grid = (cycles[:, None] + np.arange(columns) / columns) * self.period
        grid = np.round(grid, 6)
        ranks = np.interp(grid, slots, np.arange(len(slots), dtype=np.float64))
        after = np.minimum(ranks.astype(np.intp) + 1, len(slots) - 1)
        near = np.minimum(np.abs(slots[after] - grid), np.abs(grid - slots[after - 1])) < 0.75
        table = np.where(near, self._between(grid, slots, values), np.nan)
        waves = self._week(table, cycles % 7 >= 5) if self.weekends else self._waves(table)[0]
        known = np.isfinite(waves)
        if not known.any():
            return np.zeros(len(values))
        return _without_noise(self._between(phases, grid[known], waves[known]), values, self.period)

    def _between(self, wanted: Floats, places: Floats, values: Floats) -> Floats:
        """Interpolation. Straight lines would flatten a short cycle that is out of step with the slots."""
        if self.period % 1 == 0 or self.period > _SMOOTH_PERIOD:
            return np.interp(wanted, places, values)
        ranks = np.interp(wanted, places, np.arange(len(places)))
        return np.asarray(scipy.ndimage.map_coordinates(values, ranks[None], mode="nearest"))

    def _waves(self, table: Floats) -> tuple[Floats, Floats]:
        """(cycles, columns) to the waves of that shape, and each cycle's level."""
        seen = np.isfinite(table).sum(1)
        full = table[seen >= 0.8 * seen.max()]
        shape = middle((full - middle(full)[:, None]).T)
        levels = bridge_gaps(np.where(seen >= 0.3 * seen.max(), middle(table - shape), np.nan))
        ends = np.concatenate(([2 * levels[0] - levels[:2][-1]], levels, [2 * levels[-1] - levels[-2:][0]]))
        places = (np.arange(table.size) + 0.5) / table.shape[1] + 0.5
        swing = table - np.interp(places, np.arange(len(ends)), ends).reshape(table.shape)
        if not self.proportional:
            return _usual(swing), levels
        ends[1:-1] = np.median([ends[:-2], levels, ends[2:]], axis=0)
        gain = np.interp(places, np.arange(len(ends)), np.maximum(ends, 0.1 * np.abs(levels).mean())) + 1e-300
        return _usual(swing / gain.reshape(table.shape)) * gain.reshape(table.shape), levels

    def _week(self, table: Floats, weekend: Mask) -> Floats:
        waves, seen = np.full(table.shape, np.nan), np.isfinite(table).any(1)
        work, rest = np.flatnonzero(~weekend & seen), np.flatnonzero(weekend & seen)
        if len(work) < 2 or not len(rest):
            return self._waves(table)[0]
        waves[work], levels = self._waves(table[work])
        above = table[rest] - np.interp(rest, work, running_median(levels, 3))[:, None]
        if np.isfinite(above).sum() < 3.5 * table.shape[1]:
            # Too few weekend days to outvote an incident: a flatter or steeper working day votes too.
            shape = bridge_gaps(middle(waves[work].T))
            design = np.column_stack((np.ones(len(shape)), shape))
            typical = middle(above.T)
            known = np.isfinite(typical)
            fitted = design @ np.linalg.lstsq(design[known], typical[known])[0]
            votes = middle(np.vstack((above, fitted)).T)
            waves[rest] = np.where(np.isfinite(above).sum(0) > 1, votes, fitted)
        else:
            waves[rest], levels = self._waves(above)
            waves[rest] += _usual(levels[:, None])
        return waves


def _without_noise(wave: Floats, values: Floats, period: float) -> Floats:
    """The wave smoothed, as widely as its fine detail is only the other cycles' noise."""
    for width in (25, 9, 3):
        if 12 * width <= period:
            smooth = scipy.ndimage.uniform_filter1d(wave, width)
            detail, actual = wave - smooth, values - scipy.ndimage.uniform_filter1d(values, width)
            if detail @ np.clip(actual, 2 * detail.min(), 2 * detail.max()) < 0.3 * (detail @ detail):
                return np.asarray(smooth)
    return wave


def other_cycles(cycles: Indices, count: int, votes: int) -> Indices:
    """(cycles, votes): the nearest others among `count` cycles."""
    votes, own = min(votes, count - 1), cycles[:, None]
    others = np.minimum(np.maximum(own - votes // 2, 0), count - votes - 1) + np.arange(votes)
    return np.asarray(others + (others >= own))


def vote(ballots: Floats, own: Floats) -> Floats:
    """The median along the last axis. Two others cannot outvote an incident in one of them, so then `own` votes too."""
    found = middle(ballots) if ballots.shape[-1] else own.copy()
    if (few := np.isfinite(ballots).sum(-1, dtype=np.int8) < 3).any():
        found[few] = middle(np.column_stack((ballots[few], own[few])))
    return found


def _usual(table: Floats) -> Floats:
    """For each cell of (cycles, columns), the median of that column in the nearest other cycles."""
    return vote(np.moveaxis(table[other_cycles(np.arange(len(table)), len(table), _VOTES)], 1, 2), table)


def find_seasons(values: Floats, calendar: Calendar) -> tuple[list[Season], Floats]:
    """Up to two seasons that predict the values better than their neighbours alone do, and what they add."""
    found: list[Season] = []
    wave = np.zeros(len(values))
    for _ in range(2):
        rest = values - wave
        best, tried = _best(rest, calendar, _candidates(rest, calendar, [season.period for season in found]))
        if best is None:
            break
        found.append(best)
        wave += tried if len(tried) == len(wave) else best.wave(rest, calendar.slots)
    return found, wave


def wave_across(shift: int, seasons: list[Season], values: Floats, calendar: Calendar) -> Floats:
    """What the seasons add, judged with a level shift at this point taken out. The swing may have grown with it."""
    slots, later = np.maximum.accumulate(calendar.slots), np.arange(len(values)) >= shift
    lag = max(
        season.period * (7 if season.weekends and calendar.span > 14 * season.period else 1) for season in seasons
    )
    paired = later & (slots < slots[shift] + lag) & (slots >= slots[0] + lag)
    after, before = values[paired], np.interp(slots[paired] - lag, slots, values)
    added, factor = median(after - before) if paired.any() else 0.0, 1.0
    if min(after.sum(), before.sum()) > 0:
        ratio = after.sum() / before.sum()
        if np.abs(after - ratio * before).sum() < np.abs(after - before - added).sum():
            added, factor = 0.0, ratio
    gain = np.where(later, factor, 1)
    plain = [replace(season, proportional=season.proportional and factor == 1) for season in seasons]
    wave = gain * _summed(plain, (values - added * later) / gain, calendar)
    for side in (slice(shift), slice(shift, None)):
        if len(values[side]) and calendar[side].span >= _OWN_CYCLES * lag:
            wave[side] = _summed(plain, values[side], calendar[side])
    return wave


def _summed(seasons: list[Season], values: Floats, calendar: Calendar) -> Floats:
    wave = np.zeros(len(values))
    for season in seasons:
        wave += season.wave(values - wave, calendar.slots)
    return wave


def _candidates(values: Floats, calendar: Calendar, taken: list[float]) -> list[Season]:
    """The simplest first. The calendar's own periods stand in for any that are close to them."""
    day, days = calendar.day, calendar.span / (calendar.day or np.inf)
    known = [Season(day)] * (day > 1 and days >= MIN_CYCLES)
    known += [Season(day, weekends=True)] * (days >= 4) + [Season(7 * day)] * (days >= 7 * MIN_CYCLES)
    periods = [*taken, *(season.period for season in known)]
    others = []
    for period in likely_periods(values, calendar.slots):
        if all(abs(period / other - 1) > 0.02 for other in periods) and not (day > 1 and _whole(period / day)):
            others.append(Season(period))
            periods.append(period)
    return others if taken else sorted(known + others, key=lambda season: season.period)


def _whole(number: float) -> bool:
    return number > 0.5 and abs(number - round(number)) < 0.02 * number


def _best(values: Floats, calendar: Calendar, candidates: list[Season]) -> tuple[Season | None, Floats]:
    """With its wave over the points that it was tried on."""
    if not candidates:
        return None, values[:0]
    longest = max(season.period * (7 if season.weekends else 1) for season in candidates)
    points = slice(-int(max(_TRIAL_POINTS, _TRIAL_CYCLES * longest)), None)
    values, slots = values[points], calendar.slots[points]
    best, wave = None, np.zeros(len(values))

    def attempt(season: Season, needed: float) -> None:
        nonlocal best, wave
        tried = season.wave(values, slots)
        period = season.period * (7 if season.weekends else 1)
        if _gain(values - wave, values - tried, int(np.clip(2 * period, 9, len(values)))) > needed:
            best, wave = season, tried

    for season in candidates:
        attempt(season, _GAIN + _COPIED * _thinly_voted(season, calendar.span))
    if best is not None and values.min() >= 0:
        attempt(Season(best.period, best.weekends, proportional=True), 0.01)
    return best, wave


def _thinly_voted(season: Season, span: float) -> float:
    """The share of the cycles that have fewer than three others like them."""
    cycles = span / season.period
    if not season.weekends:
        return float(cycles < 4)
    return 1.0 if cycles < 6 else 2 / 7 * (cycles < 13)


def _gain(old: Floats, new: Floats, window: int) -> float:
    """The share of the squared error around a running median that goes. An incident that both miss counts little."""
    size = max(1, window // 25)
    points, errors = np.arange(len(old), dtype=np.float64), []
    starts = np.arange(0, len(old), size)
    for values in (old, new):
        means = np.add.reduceat(values, starts) / np.minimum(len(values) - starts, size)
        errors.append(np.abs(values - np.interp(points, starts + size // 2, running_median(means, window // size))))
    common = np.minimum(*errors)
    limit = 3 * quantile(common, 0.8) or common.mean() or 1.0
    weights = limit / np.maximum(common, limit)
    before, after = (float(np.sum((error * weights) ** 2)) for error in errors)
    return 1 - after / before if before else 0.0
