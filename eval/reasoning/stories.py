"""Series in which one thing happens, well clear of the noise."""

from chatts_mm.attributes import Attributes
from chatts_mm.data_gen.curves import draw_trend
from chatts_mm.data_gen.generator import Sample, Wish, draw_series
from chatts_mm.eval.reasoning.wording import Writer

STORIES = {
    "spike": ("brief", 1),
    "dip": ("brief", -1),
    "step up": ("shift", 1),
    "step down": ("shift", -1),
    "growth": ("trend", 1),
    "decline": ("trend", -1),
    "cycle": ("cycle", 0),
    "shake": ("unstable", 0),
}
"""The kind and the direction of each. In one more, "steady", nothing happens."""
MARGIN = 10
"""The least size of what happens, in standard deviations of the noise."""
_TRENDS = {"growth": "increasing", "decline": "decreasing"}
_EVENTS = {
    "spike": "upward spike",
    "dip": "downward spike",
    "step up": "sudden increase",
    "step down": "sudden decrease",
    "shake": "shake",
}


def draw_story(writer: Writer, story: str, times: int = 1) -> Sample:
    """An event happens `times` times, far apart and away from the ends."""
    dice, length, trend = writer.dice, writer.length, _TRENDS.get(story, "steady")
    events = [_EVENTS[story]] * times if story in _EVENTS else []
    while True:
        starts = (int(length * (0.1 + 0.75 * (i + dice.uniform(0.1, 0.9)) / times)) for i in range(len(events)))
        wish = Wish(
            texture="noisy",
            trend=(trend, draw_trend(dice, trend, length)),
            seasonal=story == "cycle",
            event_starts=tuple(starts),
            bounds=tuple(writer.metric["bounds"]),
            gaps=False,
        )
        sample = draw_series(dice, length, wish)
        if [event.kind for event in sample.attributes.events] == events and _is_clear(sample.attributes, length):
            return sample


def _is_clear(truth: Attributes, length: int) -> bool:
    sizes = [event.amplitude for event in truth.events]
    if truth.trend.kind != "steady":
        sizes.append(abs(truth.trend.change))
    if truth.season.kind != "none":
        # Many short cycles may carry a slower one, and then the period is not one number.
        sizes.append(truth.season.amplitude * (length / 14 <= truth.season.period <= length / 4))
    return all(size >= MARGIN * truth.noise.std for size in sizes)
