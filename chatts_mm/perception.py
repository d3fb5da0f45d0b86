"""What the encoder's heads see in a series of any length."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from chatts_mm.attributes import Attributes, Event
from chatts_mm.encoders.normalise import bridge_gaps, point_features
from chatts_mm.encoders.overview import Classes, Floats32, Sight
from chatts_mm.encoders.taxonomy import EVENTS, NOISES, SEASONS, TRENDS
from chatts_mm.measure.conditions import runs
from chatts_mm.measure.excerpts import block_means, unrest
from chatts_mm.measure.profile import profile
from chatts_mm.series import Floats, Mask

WINDOW = 1024
_MARGIN = 64
"""Windows overlap by twice this, so that every point is seen with some context."""
_STRIDE = WINDOW - 2 * _MARGIN
_MAX_WINDOWS = 16
"""Of a series that has more, only those that stand out are read, the most restless first."""
_VAST, _FEW = 1e6, 3
"""So many times the usual spread, in at most so many points."""


class Perception:
    def __init__(self, encoder: Sight) -> None:
        self.encoder = encoder

    def __call__(self, values: Floats) -> Attributes:
        """The attributes of evenly spaced values, which may have gaps."""
        filled = bridge_gaps(values)
        whole = self._encode([values if len(values) <= WINDOW else block_means(filled, WINDOW // 2)[0]])
        if len(values) <= WINDOW:
            events, noise, more = _events(whole.points[0]), whole.noise, False
        else:
            events, noise, more = self._scan(values, filled)
        never, *shapes = whole.season[0]
        season = SEASONS[0] if never > np.logaddexp.reduce(shapes) else SEASONS[1 + int(np.argmax(shapes))]
        kinds = TRENDS[int(whole.trend.argmax())], season, NOISES[int(noise.mean(0).argmax())]
        attributes = profile(values, *kinds, events)
        return replace(attributes, events=[event for event in attributes.events if event.amplitude > 0], more=more)

    def _encode(self, windows: list[Floats]) -> Classes:
        return self.encoder.classes(np.stack([point_features(_tamed(window)) for window in windows]))

    def _scan(self, values: Floats, filled: Floats) -> tuple[list[Event], Floats32, bool]:
        """The events, the noise logits of the usual windows, and whether some that stand out were left unread."""
        starts = np.r_[0 : len(values) - WINDOW : _STRIDE, len(values) - WINDOW]
        read, usual, more = _screened(filled, starts)
        seen = self._encode([values[start : start + WINDOW] for start in starts[read]])
        windows, events = iter(seen.points), []
        for first, last in zip(*runs(read), strict=True):
            chances = np.zeros((starts[last] - starts[first] + WINDOW, 1 + len(EVENTS)), np.float16)
            chances[:, 0] = 1
            for start in starts[first : last + 1]:
                skip, place = _MARGIN if start else 0, start - starts[first]
                chances[place + skip : place + WINDOW] = next(windows)[skip:]
            events += _events(chances, int(starts[first]))
        return events, seen.noise[usual[read]], more


def _tamed(values: Floats) -> Floats:
    """A few vast readings are brought in, as beside them everything else would look flat."""
    filled = bridge_gaps(values)
    low, middle, high = np.percentile(filled, (10, 50, 90))
    vast = np.count_nonzero(np.abs(filled - middle) / _VAST > high - low)
    if not 0 < vast <= _FEW or high - low <= 1e-12 * abs(middle):
        return values
    return values.clip(middle - 10 * (high - low), middle + 10 * (high - low))


def _screened(filled: Floats, starts: NDArray[np.intp]) -> tuple[Mask, Mask, bool]:
    """The windows to read, those of them that stand for the rest, and whether more stand out than are read."""
    if len(starts) <= _MAX_WINDOWS:
        return np.ones(len(starts), bool), np.ones(len(starts), bool), False
    sizes, marked = unrest(filled, starts + _MARGIN * (starts > 0))
    order, usual = np.argsort(-sizes, kind="stable"), np.zeros(len(starts), bool)
    usual[order[len(order) // 2]] = marked[order[0]] = True
    read = usual.copy()
    read[order[marked[order]][:_MAX_WINDOWS]] = True
    return read, usual, bool((marked & ~read).any())


def _events(chances: NDArray[np.floating], offset: int = 0) -> list[Event]:
    """Runs of points that probably belong to an event, each with its likeliest type; amplitudes are left at zero."""
    inside = 1 - chances[:, 0].astype(np.float32)
    spans: list[tuple[int, int]] = []
    for first, last in zip(*runs(inside > 0.5), strict=True):
        if spans and first - spans[-1][1] < 4:
            first = spans.pop()[0]
        spans.append((int(first), int(last) + 1))
    return [
        Event(EVENTS[int(chances[start:end, 1:].sum(0, dtype=np.float32).argmax())], offset + start, offset + end, 0.0)
        for start, end in spans
        if inside[start:end].max() > 0.75
    ]
