"""The user-question suite: real files, each question with what a right answer must say.

An expectation has `numbers` (each within `tolerance`, signs aside), `any` (groups of phrases, one of each needed),
`none` (forbidden phrases) and `first` (some `yes` word must come before every `no` word).
"""

import math
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chatts_mm.eval.report import Report, mean, progress, read_records
from chatts_mm.eval.shards import WHOLE
from chatts_mm.reading.read import read_series
from chatts_mm.series import SeriesSet

if TYPE_CHECKING:
    from chatts_mm.answer import Answer
    from chatts_mm.assistant import Assistant

UNSEEN = {part: Path(__file__).with_name(f"questions_{part}.jsonl") for part in ("dev", "test")}
_REFUSALS = ("Not in this data", "I can't measure", "Which series")
_DATES_AND_CLOCKS = re.compile(r"\d{4}(-\d\d){1,2}|\d\d?(:\d\d){1,2}")
_FIGURE = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?")


def is_refusal(answer: str) -> bool:
    return answer.lstrip().startswith(_REFUSALS)


def is_right(answer: str, expect: dict[str, Any]) -> bool:
    text = answer.lower()

    def has(phrase: str) -> bool:
        return bool(re.search(r"(?<![\d.])" * phrase[0].isdigit() + re.escape(phrase.lower()), text))

    def earliest(words: list[str]) -> float:
        found = re.search(rf"(?<!\w)({'|'.join(re.escape(word.lower()) for word in words)})(?!\w)", text)
        return found.start() if found else math.inf

    figures = [float(figure.replace(",", "")) for figure in _FIGURE.findall(_DATES_AND_CLOCKS.sub(" ", text))]
    slack = expect.get("tolerance", 0.001)
    checks = [any(abs(said - abs(n)) <= slack * abs(n) for said in figures) for n in expect.get("numbers", ())]
    checks += [any(map(has, group)) for group in expect.get("any", ())]
    checks += [not has(phrase) for phrase in expect.get("none", ())]
    if order := expect.get("first"):
        checks.append(earliest(order["yes"]) < earliest(order["no"]))
    return all(checks)


def cites_only_what_exists(answer: "Answer", data: SeriesSet) -> bool:
    """Every piece of evidence lies in a series of the file, and so does every position in the text."""
    facts = [fact for fact in answer.evidence if fact.series]
    positions = [int(position) for position in re.findall(r"(?:position|point) (\d+)", answer.text)]
    return all(
        fact.series in data and all(0 <= first <= last < len(data[fact.series]) for first, last in fact.marks)
        for fact in facts
    ) and all(position < max(map(len, data)) for position in positions)


def evaluate(
    assistant: "Assistant",
    folder: Path,
    measure: bool,
    limit: int | None,
    shard: slice = WHOLE,
    unseen: str | None = None,
) -> Report:
    """`folder` holds questions.jsonl and the files it names. With `unseen`, that part of ours is asked instead."""
    paths = [path for part, path in UNSEEN.items() if unseen in (part, "all")] or [folder / "questions.jsonl"]
    items = [item for path in paths for item in read_records(path)][:limit]
    read, predictions = cache(read_series), []
    for index, item in progress(list(enumerate(items))[shard]):
        data = read(folder / item["file"])
        chat = assistant.chat(data, measure=measure)
        answer = [chat.send(turn) for turn in item["turns"]][-1]
        marks = {"right": is_right(answer.text, item["expect"]), "grounded": cites_only_what_exists(answer, data)}
        predictions.append({**item, "idx": index, "answer": answer.text, "calls": answer.calls, **marks})
    return summary(predictions)


def summary(predictions: list[dict[str, Any]]) -> Report:
    by_kind = defaultdict(list)
    for one in predictions:
        by_kind[one["kind"]].append(one["right"])
    figures = {
        "questions": len(predictions),
        "right": mean([one["right"] for one in predictions]),
        "wrong_without_refusing": mean([not (one["right"] or is_refusal(one["answer"])) for one in predictions]),
        "cites_what_does_not_exist": sum(not one["grounded"] for one in predictions),
        "by_kind": {kind: mean(values) for kind, values in by_kind.items()},
    }
    return Report(figures, predictions)
