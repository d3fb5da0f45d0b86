"""What the encoder's heads see in a series of any length."""

import numpy as np
from numpy.typing import NDArray

from chatts_mm.attributes import Attributes, Event
from chatts_mm.encoders.normalise import bridge_gaps, point_features
from chatts_mm.encoders.overview import Classes, Floats32, Sight
from chatts_mm.encoders.taxonomy import EVENTS, NOISES, SEASONS, TRENDS
from chatts_mm.measure.changepoints import block_means
from chatts_mm.measure.conditions import runs
from chatts_mm.measure.profile import profile
from chatts_mm.series import Floats

WINDOW = 1024
_MARGIN = 64
"""Windows overlap by twice this, so that every point is seen with some context."""
_BATCH = 16


class Perception:
    def __init__(self, encoder: Sight) -> None:
        self.encoder = encoder

    def __call__(self, values: Floats) -> Attributes:
        """The attributes of evenly spaced values, which may have gaps."""
        whole = self._encode([values if len(values) <= WINDOW else block_means(bridge_gaps(values), WINDOW // 2)[0]])
        if len(values) <= WINDOW:
            chances, noise = whole.points[0], whole.noise
        else:
            chances, noise = self._scan(values)
        never, *shapes = whole.season[0]
        season = SEASONS[0] if never > np.logaddexp.reduce(shapes) else SEASONS[1 + int(np.argmax(shapes))]
        kinds = TRENDS[int(whole.trend.argmax())], season, NOISES[int(noise.mean(0).argmax())]
        attributes = profile(values, *kinds, _events(chances))
        attributes.events = [event for event in attributes.events if event.amplitude > 0]
        return attributes

    def _encode(self, windows: list[Floats]) -> Classes:
        return self.encoder.classes(np.stack([point_features(window) for window in windows]))

    def _scan(self, values: Floats) -> tuple[NDArray[np.floating], Floats32]:
        """Each point's class probabilities, and each window's noise logits."""
        starts = [*range(0, len(values) - WINDOW, WINDOW - 2 * _MARGIN), len(values) - WINDOW]
        chances, noises = np.empty((len(values), 1 + len(EVENTS)), np.float16), []
        for first in range(0, len(starts), _BATCH):
            batch = starts[first : first + _BATCH]
            seen = self._encode([values[start : start + WINDOW] for start in batch])
            noises.append(seen.noise)
            for start, window in zip(batch, seen.points, strict=True):
                skip = _MARGIN if start else 0
                chances[start + skip : start + WINDOW] = window[skip:]
        return chances, np.concatenate(noises)


def _events(chances: NDArray[np.floating]) -> list[Event]:
    """Runs of points that probably belong to an event, each with its likeliest type; amplitudes are left at zero."""
    inside = 1 - chances[:, 0].astype(np.float32)
    spans: list[tuple[int, int]] = []
    for first, last in zip(*runs(inside > 0.5), strict=True):
        if spans and first - spans[-1][1] < 4:
            first = spans.pop()[0]
        spans.append((int(first), int(last) + 1))
    return [
        Event(EVENTS[int(chances[start:end, 1:].sum(0, dtype=np.float32).argmax())], start, end, 0.0)
        for start, end in spans
        if inside[start:end].max() > 0.75
    ]
