"""Marking one answer by rule."""

from collections import defaultdict
from dataclasses import dataclass, field

from chatts_mm.eval import chatts_scoring
from chatts_mm.eval.reasoning.reading import chosen, happening, overlap, verdict
from chatts_mm.eval.reasoning.tasks import Item


@dataclass
class Marks:
    scores: dict[str, list[float]]
    read_as: object = None
    free_text: list[tuple[str, str]] = field(default_factory=list)
    """For a judge: each reference, and the part of the answer that should say the same."""


def inductive(item: Item, response: str) -> Marks:
    (label,), (kind, direction) = item["attributes"], happening(response)
    same_kind, same_way = kind == label["kind"], direction == label["direction"]
    scores = {
        "accuracy": [float(same_kind and same_way)],
        "kind": [float(same_kind)],
        "direction": [float(same_way)] if label["direction"] else [],
        "keyword_overlap": [overlap(response, label["explain"], item["cols"][0])],
    }
    return Marks(scores, [kind, direction], [(label["explain"], response)])


def yes_or_no(item: Item, response: str) -> Marks:
    return _one_of(verdict(response), item["attributes"][0]["answer"], 2)


def choice(item: Item, response: str) -> Marks:
    (label,) = item["attributes"]
    return _one_of(chosen(response, label["options"], label["lettered"]), label["answer"], len(label["options"]))


def _one_of(said: str | None, answer: str, options: int) -> Marks:
    return Marks({"accuracy": [float(said == answer)], "chance": [1 / options], "unread": [float(said is None)]}, said)


def as_chatts(item: Item, response: str) -> Marks:
    """By ChatTS's scorer: over all the parts, and for each ability."""
    marks = Marks(defaultdict(list))
    for ability, label, answer in chatts_scoring.parts(item, response):
        for kind, values in vars(chatts_scoring.score(ability, answer, label, item["cols"])).items():
            marks.scores[kind] += values
            marks.scores[f"{ability} {kind}"] += values
        marks.free_text += chatts_scoring.free_text(ability, answer, label)
    return marks


def multivariate(item: Item, response: str) -> Marks:
    marks = as_chatts(item, response)
    scores = {
        name: [value for key, values in marks.scores.items() if f"-{word}-" in key for value in values]
        for name, word in (("correlation", "correlation"), ("cluster_f1", "cluster"))
    }
    return Marks(scores, free_text=marks.free_text)
