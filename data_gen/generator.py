"""The attribute-based generator: a series is trend + season + local events + noise, and its attributes are exact."""

import math
from dataclasses import dataclass

import numpy as np

from chatts_mm.attributes import Attributes, Event, Noise, Season, Trend
from chatts_mm.data_gen.curves import MIN_SEASONAL_LENGTH, draw_season, draw_trend, draw_wave
from chatts_mm.data_gen.events import draw_kind, draw_shape
from chatts_mm.data_gen.textures import TEXTURES, draw_noise, punch_gaps, record
from chatts_mm.dice import Dice
from chatts_mm.encoders.taxonomy import NOISES, SEASONS, TRENDS, lasting
from chatts_mm.generation.catalogue import Metric
from chatts_mm.series import Floats

MIN_LENGTH, MAX_LENGTH = 8, 4096
_TEXTURE_WEIGHTS = (50, 18, 8, 5, 3, 3, 3, 2, 6, 2)


@dataclass(slots=True)
class Sample:
    values: Floats
    attributes: Attributes
    texture: str


@dataclass(frozen=True, slots=True)
class Wish:
    """What to hold fixed in a series. Whatever is None is drawn."""

    texture: str | None = None
    trend: tuple[str, Floats] | None = None
    """The kind and its curve, which a group correlated by shape shares."""
    seasonal: bool | None = None
    period: float | None = None
    event_starts: tuple[int, ...] | None = None
    bounds: tuple[float, float] | None = None
    """A range for the values to lie in."""
    gaps: bool | None = None
    balance: float = 0.0
    """The chance that an event's type is drawn uniformly rather than as in the paper."""
    event_kinds: tuple[str, ...] | None = None
    """The only types that an event may have."""

    @classmethod
    def like(cls, metric: Metric, dice: Dice) -> "Wish":
        return cls(texture=metric.texture, seasonal=metric.seasonal and dice.chance(0.7), bounds=metric.bounds)


def draw_length(dice: Dice) -> int:
    """The paper's mix: mostly 256 or 64 to 1,024, with a few very short and very long series."""
    low, high = dice.choices(((256, 256), (64, 1024), (MIN_LENGTH, 64), (1024, MAX_LENGTH)), (60, 30, 5, 5))[0]
    return dice.between(low, high)


def draw_series(dice: Dice, length: int, wish: Wish = Wish()) -> Sample:
    texture = wish.texture or dice.choices(TEXTURES, _TEXTURE_WEIGHTS)[0]
    if texture == "counter":
        return _placed(dice, _draw_counter(dice, length), wish)
    if wish.trend:
        trend, signal = wish.trend[0], wish.trend[1].copy()
    else:
        trend = "steady" if texture == "sparse" else dice.choices(TRENDS, (30, 28, 28, 14))[0]
        signal = draw_trend(dice, trend, length)
    season = _add_season(dice, signal, texture, wish)
    std = _noise_level(dice, texture, plain=trend == "steady" and season.kind == "none")
    noise = draw_noise(dice, texture, length) * std
    if texture == "walk":
        signal += _bridge(noise * 0.6) * (2 if trend == "mixed" else 1)
        noise *= 0.3
    # An event must stand out of the noise, or its label could not be read from the series.
    floor = float(np.abs(noise).max()) * {"walk": 6, "noisy": 1.3}.get(texture, 1.8)
    events = _add_events(dice, signal, floor, wish, only_spikes=texture == "sparse")
    values = record(dice, texture, signal + noise, std)
    attributes = Attributes(
        Trend(trend, float(signal[0]), float(signal[-1] - signal[0])),
        season,
        Noise(NOISES[texture != "smooth"], math.sqrt(float(noise @ noise) / length)),
        events,
    )
    return _placed(dice, Sample(values, attributes, texture), wish)


def _add_season(dice: Dice, signal: Floats, texture: str, wish: Wish) -> Season:
    seasonal = dice.chance(0.33) if wish.seasonal is None else wish.seasonal
    if not seasonal or len(signal) < MIN_SEASONAL_LENGTH or texture == "sparse":
        return Season()
    season, curve = draw_season(dice, dice.choices(SEASONS[1:], (24, 3, 3))[0], len(signal), wish.period)
    if texture != "smooth" and season.period * 14 < len(signal) and dice.chance(0.5):
        signal += draw_wave(dice, "sine", season.period * 7, len(signal)) * dice.uniform(0.2, 0.6)  # a weekly one too
    signal += curve
    return season


def _noise_level(dice: Dice, texture: str, plain: bool) -> float:
    if texture == "smooth":
        # With nothing else in a series, any noise would fill the picture.
        return 0.0 if plain or dice.chance(0.3) else dice.uniform(0, 0.0012)
    return dice.log_uniform(0.02, 0.12) if texture == "walk" else dice.log_uniform(0.01, 0.45)


def _bridge(steps: Floats) -> Floats:
    """A random walk that returns to its start, so that the drawn trend stays the true one."""
    return np.asarray(np.cumsum(steps - steps.mean()))


def _add_events(dice: Dice, signal: Floats, floor: float, wish: Wish, only_spikes: bool) -> list[Event]:
    length = len(signal)
    starts = wish.event_starts
    if starts is None:
        starts = tuple(dice.between(1, length - 2) for _ in range(dice.choice((0, 1, 1, 2, 2, 3, 3, 4))))
    events: list[Event] = []
    free, margin = 1, 1 if wish.event_starts else max(6, length // 40)
    for start in sorted(starts):
        if start < free or wish.event_kinds == ():
            continue
        if wish.event_kinds:
            kind = dice.choice(wish.event_kinds)
        else:
            kind = "upward spike" if only_spikes else draw_kind(dice, wish.balance)
        shape = draw_shape(dice, kind, length)
        if start + len(shape) + 2 > length:
            if wish.event_kinds:
                continue
            kind = dice.choice(("upward spike", "downward spike"))
            shape = np.full(1, 1.0 if kind == "upward spike" else -1.0)
        amplitude = max(0.8, floor) + abs(dice.gauss(0, 6 if "spike" in kind else 2))
        end = start + len(shape)
        signal[start:end] += shape * amplitude
        if lasting(kind):
            signal[end:] += shape[-1] * amplitude
        events.append(Event(kind, start, end, amplitude))
        free = end + margin
    return events


def _draw_counter(dice: Dice, length: int) -> Sample:
    """A running total, which may reset to zero once."""
    values = np.cumsum(dice.arrays.gamma(dice.log_uniform(2, 40), size=length))
    values *= 2 / values[-1]
    events = []
    if dice.chance(0.4):
        start = dice.between(length // 3, length - 2)
        events.append(Event("sudden decrease", start, start + 1, float(values[start - 1])))
        values[start:] -= values[start - 1]
    trend = Trend("increasing", float(values[0]), float(values[-1] - values[0]))
    return Sample(values, Attributes(trend, Season(), Noise(NOISES[0], 0.0), events), "counter")


def _placed(dice: Dice, sample: Sample, wish: Wish) -> Sample:
    """Scale and shift the series and its attributes into real units, and punch its gaps."""
    values, attributes = sample.values, sample.attributes
    from_zero = sample.texture in ("sparse", "counter")
    if wish.bounds:
        low, high = wish.bounds
        least = float(values.min())
        spread = float(values.max()) - least or 1.0
        used = dice.uniform(0.4, 1)
        scale = (high - low) * used / spread
        shift = low - least * scale + (0 if from_zero else (high - low) * (1 - used) * dice.random())
    else:
        magnitude = 10.0 ** (dice.between(-1, 2) if dice.chance(0.8) else dice.between(-2, 7))
        scale = magnitude * dice.log_uniform(0.1, 10)
        shift = 0.0 if from_zero else magnitude * dice.uniform(-10, 10)
    values *= scale
    values += shift
    attributes.trend.start = attributes.trend.start * scale + shift
    attributes.trend.change *= scale
    attributes.season.amplitude *= scale
    attributes.noise.std *= scale
    for event in attributes.events:
        event.amplitude *= scale
    if sample.texture == "count" and attributes.noise.std > 1:
        np.round(values, out=values)
    if dice.chance(0.06) if wish.gaps is None else wish.gaps:
        punch_gaps(dice, values, [(event.start, event.end) for event in attributes.events])
    return sample
