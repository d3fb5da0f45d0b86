"""The seeing suite: with measurements off, are the answers read from the patch tokens?

Each question is asked twice: with its own series, and with another item's, rescaled to keep the prompt's text.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from chatts_mm.assistant import Assistant
from chatts_mm.attributes import Attributes
from chatts_mm.data_gen.generator import Sample, Wish, draw_series
from chatts_mm.dice import Dice
from chatts_mm.encoders.normalise import normalise
from chatts_mm.encoders.taxonomy import EVENTS
from chatts_mm.eval.report import Report, mean, progress
from chatts_mm.series import Floats
from chatts_mm.transcript import PLACEHOLDER

_LENGTH = 256


def _event_named(text: str) -> str:
    """The first event type in the text; the longest where one name holds another."""
    return min((kind for kind in EVENTS if kind in text), key=lambda kind: (text.index(kind), -len(kind)), default="")


_TASKS: dict[str, tuple[str, Callable[[Attributes], str], Callable[[str], str]]] = {
    # topic: (a question that is not in the phrasing bank, the label, the class that an answer gives)
    "season": (
        "Looking at this signal, would you call it periodic?",
        lambda attributes: "periodic" if attributes.season.period else "not periodic",
        lambda text: (
            "not periodic" if "not periodic" in text or "no periodic" in text else "periodic" * ("periodic" in text)
        ),
    ),
    "noise": (
        "Looking at this signal, is there much noise on it?",
        lambda attributes: attributes.noise.kind,
        lambda text: "almost no noise" if "no noise" in text else "noisy" * ("noisy" in text),
    ),
    "event": (
        "Looking at this signal, which type of local event occurs in it?",
        lambda attributes: attributes.events[0].kind,
        _event_named,
    ),
}


def _samples(count: int) -> list[Sample]:
    """Series with one event each, the 19 types in turn."""
    dice, samples = Dice("seeing"), list[Sample]()
    while len(samples) < count:
        wish = Wish(seasonal=dice.chance(0.5), event_starts=(dice.between(8, _LENGTH - 70),), balance=1)
        sample = draw_series(dice, _LENGTH, wish)
        if [event.kind for event in sample.attributes.events] == [EVENTS[len(samples) % len(EVENTS)]]:
            samples.append(sample)
    dice.shuffle(samples)
    return samples


def _disguised(other: Floats, own: Floats) -> Floats:
    mine = normalise(own)
    return np.where(np.isfinite(other), normalise(other).values * mine.scale + mine.offset, np.nan)


def evaluate(assistant: Assistant, limit: int | None) -> Report:
    samples = _samples(limit or 10 * len(EVENTS))
    hits: dict[tuple[str, str], dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    predictions = []
    for i in progress(range(len(samples))):
        own = samples[i].values
        for patches, values in (("own", own), ("shuffled", _disguised(samples[i - 1].values, own))):
            for topic, (question, label_of, class_of) in _TASKS.items():
                text = assistant.ask(f"signal: {PLACEHOLDER}\n{question}", [values], measure=False).text
                label = label_of(samples[i].attributes)
                hits[patches, topic][label].append(class_of(text.lower()) == label)
                predictions.append({"item": i, "patches": patches, "label": label, "answer": text})
    figures: dict[str, dict[str, float | None]] = defaultdict(dict)
    for (patches, topic), by_label in hits.items():
        figures[patches][topic] = mean([sum(right) / len(right) for right in by_label.values()])
    return Report({"items": len(samples), "balanced_accuracy": dict(figures)}, predictions)
