"""ChatTS's four reasoning tasks, from seeds and wording that training never sees.

Items have the schema of its datasets, and a `kind`. Labels take turns, so any run of items is near balance.
"""

from collections.abc import Callable, Sequence
from typing import Any

from chatts_mm.data_gen.generator import Sample
from chatts_mm.eval.reasoning.rules import LEVELS, RULES, draw_case, level, size
from chatts_mm.eval.reasoning.stories import STORIES, draw_story
from chatts_mm.eval.reasoning.wording import Writer, wording

Item = dict[str, Any]
COUNT = 60
_COMPARED = {
    "noise": "growth",
    "mean": "steady",
    "spike": "spike",
    "early": "spike",
    "pace": "cycle",
    "growth": "growth",
}
"""The story that both series tell when they differ in degree. Any other quality is a story that only one tells."""


def items(task: str, part: str, count: int = COUNT) -> list[Item]:
    return [{"ability_types": [task], **TASKS[task](Writer.of(task, part, i), i)} for i in range(count)]


def _item(kind: str, question: str, label: dict[str, Any], names: Sequence[str], samples: Sequence[Sample]) -> Item:
    series = [sample.values.round(3).tolist() for sample in samples]
    return {"kind": kind, "question": question, "attributes": [label], "cols": list(names), "timeseries": series}


def _about_one(writer: Writer, kind: str, question: str, label: dict[str, Any], sample: Sample) -> Item:
    return _item(kind, f"{writer.say(wording()['one'])}\n{question}", label, [writer.metric["name"]], [sample])


def _inductive(writer: Writer, index: int) -> Item:
    story = list(STORIES)[index % len(STORIES)]
    kind, direction = STORIES[story]
    label = {"kind": kind, "direction": direction, "explain": wording()["meanings"][story].format(**writer.metric)}
    return _about_one(writer, story, writer.say(wording()["inductive"]), label, draw_story(writer, story))


def _deductive(writer: Writer, index: int) -> Item:
    dice, words = writer.dice, wording()
    rule, yes, unless = RULES[index // 2 % len(RULES)], index % 2 == 0, dice.chance(0.25)
    holds = yes != unless
    joint = dice.choice(("and", "or")) if rule not in LEVELS and dice.chance(0.3) else ""
    truths = [holds, holds]
    if joint == ("or" if holds else "and"):  # one clause settles it, and the other points the wrong way
        truths[dice.between(0, 1)] = not holds
    sample, slots = draw_case(writer, rule, truths[0])
    condition = writer.say(words["conditions"][rule], **slots)
    clauses = [{"rule": rule, **slots}]
    if joint:
        other = dice.choice(LEVELS)
        slots = level(writer, sample, other, truths[1])
        condition += f" {joint} {writer.say(words['conditions'][other], **slots)}"
        clauses.append({"rule": other, **slots})
    question = writer.say(words["deductive_unless" if unless else "deductive"], condition=condition)
    label = {"answer": "Yes" if yes else "No", "clauses": clauses, "joint": joint, "unless": unless}
    return _about_one(writer, "two conditions" if joint else rule, question, label, sample)


def _causal(writer: Writer, index: int) -> Item:
    causes = writer.metric["causes"]
    story = [*STORIES, "steady"][index % (len(STORIES) + 1)]
    wrong = writer.dice.sample([cause for other, cause in causes.items() if other != story], 2 + index % 2)
    options, label = writer.offer(causes[story], wrong)
    return _about_one(writer, story, writer.say(wording()["causal"]) + options, label, draw_story(writer, story))


def _comparison(writer: Writer, index: int) -> Item:
    dice, words = writer.dice, wording()
    qualities = words["qualities"]
    quality, winner = list(qualities)[index // 2 % len(qualities)], index % 2
    names = [f"{writer.metric['name']} {twin}" for twin in dice.choice(words["twins"])]
    samples, predicate = _pair(writer, quality), writer.say(qualities[quality])
    if dice.chance(0.5):
        question = writer.say(words["comparison"], quality=predicate)
        options, label = writer.offer(names[winner], [names[1 - winner], writer.say(words["no_difference"])])
    else:
        question = writer.say(words["statements"])
        # A step down is a decline of a sort, so neither is a false statement about the other.
        falls = ("step down", "decline")
        absent = writer.say(qualities[dice.choice(("cycle",) if quality in falls else falls)])
        wrong = [f"{names[1 - winner]} {predicate}", *(f"{name} {absent}" for name in names)]
        options, label = writer.offer(f"{names[winner]} {predicate}", wrong)
    shown = writer.say(words["two"], a=names[0], b=names[1])
    return _item(quality, f"{shown}\n{question}{options}", label, names, samples[::-1] if winner else samples)


def _pair(writer: Writer, quality: str) -> list[Sample]:
    """A series with the quality, and one clearly without."""
    if quality not in _COMPARED:
        return [draw_story(writer, quality), draw_story(writer, writer.dice.choice(("steady", "spike", "growth")))]
    while True:
        one, other = (draw_story(writer, _COMPARED[quality]) for _ in range(2))
        if _leads(writer, quality, one, other):
            return [one, other]


def _leads(writer: Writer, quality: str, one: Sample, other: Sample) -> bool:
    if quality == "mean":
        low, high = writer.metric["bounds"]
        return bool(one.values.mean() - other.values.mean() >= 0.2 * (high - low))
    if quality == "early":
        return other.attributes.events[0].start - one.attributes.events[0].start >= writer.length / 5
    if quality == "pace":
        return size(other, "period") >= 1.8 * size(one, "period")
    return size(one, quality) >= (2.5 if quality == "noise" else 1.8) * size(other, quality)


TASKS: dict[str, Callable[[Writer, int], Item]] = {
    "inductive": _inductive,
    "deductive": _deductive,
    "causal": _causal,
    "comparison": _comparison,
}
