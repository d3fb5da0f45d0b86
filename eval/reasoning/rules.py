"""The deductive task's conditions, each made to hold or to fail by a clear margin."""

from chatts_mm.data_gen.generator import Sample
from chatts_mm.eval.reasoning.stories import STORIES, draw_story
from chatts_mm.eval.reasoning.wording import Writer

Slots = dict[str, float]
LEVELS = ("highest", "lowest", "mean")
"""These apply to any series, so they can join another condition."""
RULES = (*LEVELS, "spike", "noise", "growth", "period", "step down", "window", "count")


def draw_case(writer: Writer, rule: str, holds: bool) -> tuple[Sample, Slots]:
    """A series, and the figures that complete the rule's condition."""
    dice = writer.dice
    if rule in LEVELS:
        sample = draw_story(writer, dice.choice(list(STORIES)))
        return sample, level(writer, sample, rule, holds)
    if rule == "step down":
        return draw_story(writer, rule if holds else dice.choice(("dip", "step up", "steady"))), {}
    if rule == "count":
        least = dice.between(2, 3)
        return draw_story(writer, "spike", least if holds else least - 1), {"x": least}
    if rule == "window":
        sample = draw_story(writer, "spike")
        return sample, _window(writer, sample.attributes.events[0].start, holds)
    story = {"noise": dice.choice(("steady", "growth", "cycle")), "period": "cycle"}.get(rule, rule)
    sample, factor = draw_story(writer, story), dice.uniform(1.6, 2.4)
    limit = size(sample, rule) * (1 / factor if holds else factor)
    return sample, {"x": round(limit) if rule == "period" else _rounded(limit)}


def size(sample: Sample, name: str) -> float:
    truth = sample.attributes
    if name == "spike":
        return truth.events[0].amplitude
    return {"noise": truth.noise.std, "growth": truth.trend.change, "period": truth.season.period}[name]


def level(writer: Writer, sample: Sample, rule: str, holds: bool) -> Slots:
    low, high = float(sample.values.min()), float(sample.values.max())
    value, side = {"highest": (high, -1), "lowest": (low, 1), "mean": (float(sample.values.mean()), -1)}[rule]
    return {"x": _rounded(value + (side if holds else -side) * writer.dice.uniform(0.12, 0.25) * (high - low))}


def _window(writer: Writer, start: int, holds: bool) -> Slots:
    width, margin = writer.length // 4, 8
    firsts = range(writer.length - width)
    inside = [first for first in firsts if first + margin <= start <= first + width - margin]
    outside = [first for first in firsts if not first - margin < start < first + width + margin]
    first = writer.dice.choice(inside if holds else outside)
    return {"first": first, "last": first + width}


def _rounded(value: float) -> float:
    figure = float(f"{value:.3g}")
    return int(figure) if figure.is_integer() else figure
