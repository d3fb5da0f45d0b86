"""New series with the character of given ones: their cycles, slope, spectrum, spread of values and correlations."""

from collections.abc import Sequence

import numpy as np
from scipy import fft, ndimage

from chatts_mm.dice import Dice
from chatts_mm.diffusion.decoder import Decoder
from chatts_mm.encoders.normalise import bridge_gaps
from chatts_mm.errors import InputError
from chatts_mm.generation.axis import Axis
from chatts_mm.generation.drawing import batch_size, white_noise
from chatts_mm.generation.guides import brief_for
from chatts_mm.generation.layout import lay_out
from chatts_mm.generation.parts import Parts, straight
from chatts_mm.generation.scenario import Clause, Variable
from chatts_mm.measure.clock import DAY, Clock
from chatts_mm.measure.conditions import runs
from chatts_mm.series import Floats, Series

_FEWEST_POINTS = 8
_BANDS_AN_OCTAVE = 2
_MAX_EVENTS = 30


def _bands(length: int) -> Floats:
    """For each cosine of a series, the band of frequencies that it lies in, counted down from the highest."""
    return np.asarray(np.floor(-_BANDS_AN_OCTAVE * np.log2((np.arange(length) + 0.5) / length)))


def _by_weekday(series: Series, values: Floats, period: float, cycle: Floats) -> tuple[float, Floats]:
    """Given two weeks, a daily cycle becomes a weekly one: each weekday has its own level and swing."""
    day = DAY / Clock(series).step
    if series.wall is None or abs(period / day - 1) > 0.03 or len(values) < 13.5 * day:
        return period, cycle
    weekly, level = np.zeros(len(values)), values - straight(values - cycle)
    for weekday in np.unique(series.wall.day_of_week):
        own = np.asarray(series.wall.day_of_week == weekday)
        design = np.column_stack((np.ones(own.sum()), cycle[own]))
        weekly[own] = design @ np.linalg.lstsq(design, level[own])[0]
    return 7 * day, weekly


class Character:
    """What is measured on one source. The decoder draws everything irregular afresh."""

    def __init__(self, series: Series) -> None:
        self.name, self.valid = series.name, series.values[np.isfinite(series.values)]
        if len(self.valid) < _FEWEST_POINTS:
            raise InputError(f'"{series.name}" needs at least {_FEWEST_POINTS} values to be imitated.')
        parts = Parts(bridge_gaps(series.values))
        self.events = {kind: len(runs(sign * parts.outliers > 0)[0]) for kind, sign in (("spike", 1), ("dip", -1))}
        rest, self.cycles = parts.calm, list[tuple[float, Floats]]()
        while parts.period and len(self.cycles) < 2:
            self.cycles.append(_by_weekday(series, rest, parts.period, parts.cycle))
            parts = Parts(rest := rest - self.cycles[-1][1])
        self.line = straight(rest)
        self.irregular = rest - self.line

    def description(self, length: int) -> Variable:
        counts = {kind: min(round(count * length / len(self.line)), _MAX_EVENTS) for kind, count in self.events.items()}
        events = [Clause(kind, "", {"times": str(count)}) for kind, count in counts.items() if count]
        return Variable(clauses=(Clause("walk"), Clause("noise"), *events))

    def _equalised(self, drawn: Floats) -> Floats:
        """With the source's power in each band. What is too slow for a short series goes to its slowest band."""
        bands, cosines = _bands(len(drawn)), fft.dct(drawn - straight(drawn), norm="ortho")
        theirs, power = _bands(len(self.line)), fft.dct(self.irregular, norm="ortho") ** 2 / len(self.line)
        levels = np.unique(bands[1:])
        for band, slower in zip(levels, (*levels[1:], np.inf), strict=True):
            own = bands == band
            wanted = power[(theirs >= band) & (theirs < slower)].sum() * len(drawn)
            cosines[own] *= np.sqrt(wanted / max((cosines[own] ** 2).sum(), 1e-12))
        return np.asarray(fft.idct(cosines, norm="ortho"))

    def dress(self, dice: Dice, drawn: Floats, spikes: Floats, shift: float) -> Floats:
        """`drawn` takes on the character. `shift` moves the cycles, as a share of their periods."""
        steps = np.arange(len(drawn))
        values = self._equalised(drawn) + np.linspace(self.line[0], self.line[-1], len(drawn)) * dice.uniform(
            0.85, 1.15
        )
        for period, cycle in self.cycles:
            whole = period * max(1, len(cycle) // period)
            values += np.interp((steps + shift * period) % whole, np.arange(len(cycle)), cycle) * dice.uniform(0.9, 1.1)
        values += np.sign(spikes) * np.ptp(values)
        # Each point keeps its rank, and takes a value drawn from the source's distribution.
        shares = ndimage.gaussian_filter1d(np.sort(dice.arrays.random(len(values))), 1, mode="nearest")
        shares = (shares + np.linspace(0, 1, len(values)) * 7) / 8
        values[np.argsort(values)] = np.quantile(self.valid, shares)
        decimals = next((d for d in range(7) if np.array_equal(np.round(self.valid, d), self.valid)), None)
        return values if decimals is None else np.round(values, decimals)


class Imitation:
    def __init__(self, decoder: Decoder, sources: Sequence[Series]) -> None:
        self.decoder, self.characters = decoder, [Character(series) for series in sources]
        shortest = min(len(series) for series in sources)
        rows = np.stack([character.irregular[:shortest] for character in self.characters])
        rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-300)
        strengths, directions = np.linalg.eigh(rows @ rows.T)
        self._mixing = directions * np.sqrt(strengths.clip(0)) @ directions.T

    def draw(self, dice: Dice, axis: Axis) -> Floats:
        """(variables, length). On a clock, cycles keep their time of day and week."""
        layouts = [lay_out(dice, character.description(axis.length), axis) for character in self.characters]
        briefs = [brief_for("", [layout]) for layout in layouts]
        noise, size = white_noise([dice] * len(briefs), 1, axis.length), batch_size(axis.length)
        some = [slice(first, first + size) for first in range(0, len(briefs), size)]
        drawn = np.concatenate([self.decoder.sample(briefs[rows], noise[rows])[:, 0] for rows in some])
        spikes = np.zeros(drawn.shape)
        for row, marks, layout in zip(drawn, spikes, layouts, strict=True):
            for event in layout.of("spike", "dip"):
                marks[event.start + int((event.sign * row[event.start : event.end]).argmax())] = event.sign
                row[event.start : event.end] = row[max(0, event.start - 1)]
        shift = dice.random() * (axis.times is None)
        rows = zip(self.characters, self._mixing @ drawn, spikes, strict=True)
        return np.stack([character.dress(dice, row, marks, shift) for character, row, marks in rows])
