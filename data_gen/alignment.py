"""The ChatTS paper's data sets: UTS, MTS-Shape, MTS-Local, numerical and instruction following."""

import json
from functools import cache

import numpy as np

from chatts_mm.attributes import Attributes
from chatts_mm.data_gen.dialogue import Dialogue
from chatts_mm.data_gen.generator import Sample, Wish, draw_series
from chatts_mm.data_gen.groups import Group, local_group, shape_group
from chatts_mm.data_gen.phrasings import SERIES, Phrasing, phrasings, table, wording
from chatts_mm.data_gen.threads import with_meaning
from chatts_mm.dice import Dice
from chatts_mm.encoders.taxonomy import EVENTS
from chatts_mm.generation.catalogue import draw_metrics, metric_named
from chatts_mm.measure.grammar import parse_call
from chatts_mm.measure.result import Result
from chatts_mm.model.references import render
from chatts_mm.series import Series, SeriesSet
from chatts_mm.transcript import PLACEHOLDER, Step, Turn
from chatts_mm.wording import number

ATTRIBUTES = ("trend", "season", "noise", "events")
_LONG_NAMES = (
    *("{name} Metrics", "{name} Levels", "{name} Counts", "Average {name}", "{name} by {other}", "{name} for {other}"),
    *("{other} and {name}", "{other}/{name}", "{name} ({other})", "{other}-{name}", "{name} of {other}"),
)


def _wording(dice: Dice, key: str) -> str:
    return wording(dice, "strict", key)


def _rounded(value: float | np.floating) -> str:
    return number(float(f"{value:.4g}"))


def introduction(dice: Dice, names: list[str], length: int) -> str:
    """The formal text that presents named series with placeholders."""
    quote, frame = dice.choice(('"', '"', "")), _wording(dice, "intro" if len(names) == 1 else "member")
    domain = (metric_named(names[0]) or draw_metrics(dice, 1)[0]).domain
    facts = {"domain": domain, "count": len(names), "length": length, "series": PLACEHOLDER}
    lines = [frame.format(name=f"{quote}{name}{quote}", **facts) for name in names]
    if len(names) > 1:
        lines = [_wording(dice, "group_intro").format(**facts), *lines, _wording(dice, "group_outro")]
    return "\n".join(lines)


def _names(dice: Dice, count: int) -> list[str]:
    """Distinct names of metrics. In a group some are long, or hold words and signs that elsewhere part two names."""
    names: dict[str, None] = {}
    while len(names) < count:
        for metric in draw_metrics(dice, min(count, 8)):
            other = draw_metrics(dice, 1)[0].name.split()[0]
            frame = dice.choice(_LONG_NAMES) if count > 1 and dice.chance(0.3) else "{name}"
            names[frame.format(name=metric.name, other=other)] = None
    return list(names)[:count]


def _dialogue(dice: Dice, samples: list[Sample], measuring: bool) -> tuple[Dialogue, str]:
    """Named series, and the text that presents them."""
    names = _names(dice, len(samples))
    series = tuple(Series(name, sample.values) for name, sample in zip(names, samples, strict=True))
    return Dialogue(SeriesSet(series), samples, measuring), introduction(dice, names, len(series[0]))


def _single(dice: Dice, length: int, measuring: bool, inline: bool) -> tuple[Dialogue, str]:
    """One series, presented with a placeholder if `inline`, and otherwise as a file would be."""
    dialogue, intro = _dialogue(dice, [draw_series(dice, length, Wish(balance=0.85))], measuring)
    if not inline:
        return dialogue, ""
    return dialogue, f"{intro if dice.chance(0.3) else f'{dialogue.data.names[0]}: {PLACEHOLDER}'}\n"


@cache
def _plain_phrasings(op: str) -> list[Phrasing]:
    marks: list[list[str]] = [[], [SERIES]]
    return [
        p for p in phrasings() if p.header == op and [key for key, _ in p.pieces if key] in marks and len(p.text) < 60
    ]


def _everyday(dice: Dice, op: str, name: str) -> str:
    return "".join(name.lower() if key else words for key, words in dice.choice(_plain_phrasings(op)).pieces)


def _seen(attributes: Attributes, topic: str, places: bool) -> str:
    """What can be said of an attribute from looking alone."""
    if topic == "trend":
        return "It rises and falls." if attributes.trend.kind == "mixed" else f"It is {attributes.trend.kind}."
    if topic == "season":
        return "It is periodic." if attributes.season.period else "It is not periodic."
    if topic == "noise":
        return "It is noisy." if attributes.noise.kind == "noisy" else "It has almost no noise."
    events = [event.kind + f" near point {event.start}" * places for event in attributes.events]
    return f"It has {'; '.join(events) or 'no local events'}."


def uts(dice: Dice, length: int, inline: bool = True) -> Dialogue:
    """The attributes of one series, from its patches."""
    dialogue, intro = _single(dice, length, False, inline)
    for topic in ("events", *dice.sample(ATTRIBUTES[:3], 2)):
        question = _wording(dice, topic) if dice.chance(0.7) else _everyday(dice, topic, dialogue.data.names[0])
        places = any(word in question.lower() for word in ("where", "when", "position", "locat"))
        dialogue.threads.append(
            [Turn(intro + question, [Step(text=_seen(dialogue.samples[0].attributes, topic, places))])]
        )
    return dialogue


def numerical(dice: Dice, length: int, inline: bool = True) -> Dialogue:
    """Figures of one series, from its patches and the scale in its prefix."""
    dialogue, intro = _single(dice, length, False, inline)
    values = dialogue.samples[0].values
    answers = {
        "max": f"The highest value is about {_rounded(np.nanmax(values))}, near point {np.nanargmax(values)}.",
        "min": f"The lowest value is about {_rounded(np.nanmin(values))}, near point {np.nanargmin(values)}.",
        "mean": f"The average is about {_rounded(np.nanmean(values))}.",
        "first": f"The first value is about {_rounded(values[0])}.",
        "last": f"The last value is about {_rounded(values[-1])}.",
        "range": f"It ranges from about {_rounded(np.nanmin(values))} to {_rounded(np.nanmax(values))}.",
    }
    for op in dice.sample(list(answers), 3):
        dialogue.threads.append([Turn(intro + _everyday(dice, op, dialogue.data.names[0]), [Step(text=answers[op])])])
    return dialogue


def _strict_question(dice: Dice, topic: str, names: dict[str, str]) -> str:
    layout, explained = table("formats")[topic], topic == "events_meaning"
    topic = topic.removesuffix("_meaning")
    options = layout.get("options") or dice.sample(EVENTS, len(EVENTS) if dice.chance(0.4) else dice.between(2, 6))
    parts = [_wording(dice, topic).format(**names)]
    if dice.chance(0.8) and not topic.startswith("shape"):
        listing = json.dumps(sorted(options) if dice.chance(0.5) else options)
        parts.append(_wording(dice, "choose").format(options=listing if dice.chance(0.8) else ", ".join(options)))
    if f"{topic}_detail" in table("strict") and dice.chance(0.7):
        parts.append(_wording(dice, f"{topic}_detail"))
    if explained or (topic not in ATTRIBUTES and dice.chance(0.5)):
        parts.append(_wording(dice, "explain"))
    figures = {key: f"{dice.log_uniform(0.1, 200):.2f}" for key in "ab"} | {
        key: str(dice.between(5, 250)) for key in "nm"
    }
    reason = _wording(dice, "reasons")
    example = layout["example"].format(option=dice.choice(options), other=dice.choice(options), why=reason, **figures)
    return " ".join(
        (*parts, dice.choice(("Answer format:", "Answer format:", "Format:", "Answer like this:")), example)
    )


def _ask_strictly(dice: Dice, dialogue: Dialogue, intro: str, asked: list[tuple[str, dict[str, str]]]) -> Dialogue:
    if dice.chance(0.6):
        intro += f"\n{_wording(dice, 'closing')}"
    for topic, names in asked:
        layout = table("formats")[topic]
        call = layout["call"].format(**names)
        result = dialogue.runtime().run(parse_call(call))
        if text := with_meaning(layout["answers"].get(result.verdict, ""), dialogue.data.names[0]):
            step = Step(call, result.verdict, text) if dialogue.measuring else Step(text=render(text, _coarse(result)))
            dialogue.threads.append([Turn(f"{intro}\n{_strict_question(dice, topic, names)}", [step])])
    return dialogue


def _coarse(result: Result) -> Result:
    """With its sizes to the four digits that an estimate can hope for."""
    for fields in (result.fields, *result.rows):
        fields.update({key: _rounded(float(fields[key])) for key in ("start", "change", "size") if key in fields})
    return result


def instruction_following(dice: Dice, length: int, measuring: bool = False) -> Dialogue:
    """The attributes of one series, in ChatTS's strict formats."""
    dialogue, intro = _dialogue(
        dice, [draw_series(dice, length, Wish(balance=0.5, seasonal=dice.chance(0.5)))], measuring
    )
    topics = (*ATTRIBUTES, "events_meaning")
    return _ask_strictly(dice, dialogue, intro, [(topic, {}) for topic in dice.sample(topics, len(topics))])


def _related(dice: Dice, group: Group, kind: str, measuring: bool) -> Dialogue:
    dialogue, intro = _dialogue(dice, group.samples, measuring)
    asked = []
    for form in dice.sample(("pair", "cluster") * 2, 4):
        first = dice.choice(group.members)
        second = dice.choice(
            [i for i in (group.members if dice.chance(0.4) else range(len(group.samples))) if i != first]
        )
        names = {"a": dialogue.data.names[first], "b": dialogue.data.names[second], "position": str(group.position)}
        asked.append((f"{kind}_{form}", names))
    return _ask_strictly(dice, dialogue, intro, asked)


def mts_shape(dice: Dice, length: int, measuring: bool = False, most: int = 8) -> Dialogue:
    return _related(dice, shape_group(dice, dice.between(3, most), max(length, 32)), "shape", measuring)


def mts_local(dice: Dice, length: int, measuring: bool = False, most: int = 8) -> Dialogue:
    return _related(dice, local_group(dice, dice.between(3, most), max(length, 32)), "local", measuring)
