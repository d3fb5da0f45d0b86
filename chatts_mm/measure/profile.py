"""Putting figures to what the encoder saw: the size of each event, of the cycle, the noise and the trend."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from chatts_mm.attributes import Attributes, Event, Noise, Season, Trend
from chatts_mm.encoders.normalise import bridge_gaps
from chatts_mm.encoders.taxonomy import NOISES, direction
from chatts_mm.measure.cycles import Cycle, find_cycle, quiet_points
from chatts_mm.measure.excerpts import LONG, excerpt, thinned
from chatts_mm.series import Floats, Mask

_NEARBY = 5


def levels_around(values: Floats, event: Event, points: int = _NEARBY) -> tuple[float, float]:
    """The level just before the event and just after it."""
    before, after = values[max(0, event.start - points) : event.start], values[event.end : event.end + points]
    before, after = before if len(before) else after, after if len(after) else before
    return (float(np.median(before)), float(np.median(after))) if len(before) else (float(values[0]), float(values[-1]))


def _amplitude(values: Floats, event: Event, noise: Noise) -> float:
    before, after = levels_around(values, event, 1 if noise.kind == NOISES[0] else _NEARBY)
    inside, sign = values[event.start : event.end], direction(event.kind)
    if event.kind.startswith("sudden"):
        return max(
            abs(after - before), sign * (after - before), float((sign * (inside - before)).max()) - 2 * noise.std
        )
    if " after " in event.kind:
        return max(0.0, float((sign * (inside[:4] - before)).max()))
    moved = inside - np.linspace(before, after, len(inside) + 2)[1:-1]
    if not sign:
        return float(np.ptp(moved))
    moved *= sign
    if event.kind.endswith("convex"):
        return abs(float(np.median(moved)))
    if event.kind.startswith("continuous") and moved.max() > 0:
        return float(moved[moved > 0.35 * moved.max()].mean())
    return abs(float(moved.max()))


def _noise_std(values: Floats, quiet: Mask) -> float:
    """From second differences, which a trend leaves untouched."""
    bends = np.diff(values, 2)[quiet[2:] & quiet[1:-1] & quiet[:-2]]
    return float(np.sqrt(np.mean(bends**2) / 6)) if len(bends) else 0.0


def _edge(values: Floats, quiet: Mask) -> float:
    """The first value without its noise: a line through the quiet points that follow it."""
    count = min(max(8, len(values) // 12), int(np.argmin(np.r_[quiet, False])))
    return float(np.polynomial.polynomial.polyfit(np.arange(count), values[:count], 1)[0] if count > 3 else values[0])


def _is_real(cycle: Cycle, values: Floats, seen: bool) -> bool:
    """Strong evidence in the fit overrules the encoder, which sees a long series only coarsely."""
    length = len(values)
    cycles = length / cycle.period
    valid = np.flatnonzero(np.isfinite(values))
    if cycle.amplitude < 1e-3 * np.subtract(*np.percentile(values[valid[thinned(len(valid), LONG)]], (95, 5))):
        return False
    if length > 1024:
        return cycle.strength > (0.9 if cycles < 5 else 0.5 if cycles < 12 else 0.1 if seen else 0.3)
    return cycle.strength > (0.1 if seen else 1.0 if cycles < 5 else 0.75)


def _among(places: NDArray[np.intp], event: Event) -> Event:
    start, end = np.searchsorted(places, (event.start, event.end)).tolist()
    return replace(event, start=start, end=end)


def profile(raw: Floats, trend: str, season: str, noise: str, events: list[Event]) -> Attributes:
    """Measure the attributes whose kinds and places the encoder gave."""
    cycle = find_cycle(raw, events)
    if cycle and not _is_real(cycle, raw, seen=season != "none"):
        cycle = None
    # The rest is measured on an excerpt, whose joins are not quiet.
    places = np.flatnonzero(excerpt(len(raw), ((event.start - _NEARBY, event.end + _NEARBY) for event in events)))
    filled, quiet = bridge_gaps(raw)[places], quiet_points(raw, events)[places]
    quiet[1:] &= np.diff(places) == 1
    wave = cycle.curve(places.astype(np.float64)) if cycle else np.zeros(len(places))
    if cycle and len(raw) > 40 * cycle.period and (filled - wave).std() > filled.std():
        wave = np.zeros(len(places))  # the cycle was fitted on the end of the series, and its phase drifts
    values = filled - wave
    measured = Noise(noise, min(_noise_std(values, quiet), _noise_std(filled, quiet)))
    first, last = float(filled[0]), float(filled[-1])
    if noise == NOISES[1]:
        first, last = _edge(values, quiet) + wave[0], _edge(values[::-1], quiet[::-1]) + wave[-1]
    return Attributes(
        Trend(trend, float(first), float(last - first)),
        Season("sine" if season == "none" else season, cycle.period, cycle.amplitude) if cycle else Season(),
        measured,
        [replace(event, amplitude=_amplitude(values, _among(places, event), measured)) for event in events],
    )
