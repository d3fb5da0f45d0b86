"""Public sets, read in their publishers' layouts into items of ChatTS's schema."""

import re
from collections.abc import Callable
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from chatts_mm.errors import InputError
from chatts_mm.eval.chatts_scoring import answer_lines, label_from
from chatts_mm.eval.reasoning.tasks import Item
from chatts_mm.eval.report import read_records
from chatts_mm.transcript import PLACEHOLDER

FILES = {
    "dataset_a": "dataset_a.json",
    "mcq2": "*mcq2*.json",
    "multivariate": "multivariate.jsonl",
    "exam": "qa_dataset.json",
}
FOLDERS = (".", "chatts", "timeseriesexam")
_SCHEMA = ("question", "timeseries", "cols", "ability_types", "attributes")


def find(data: Path, section: str) -> Path | None:
    paths = (path for folder in FOLDERS for path in sorted((data / folder).glob("*")))
    return next((path for path in paths if Path(path.name.lower()).match(FILES[section])), None)


def items(path: Path, section: str, part: str) -> list[Item]:
    """Only the exam has parts: its test part is every third template."""
    records = read_records(path)
    read: Callable[[Any], Item] = {"multivariate": _multivariate, "exam": _exam}.get(section, _chatts)
    try:
        if section == "exam" and part != "all":
            records = [record for record in records if (record["tid"] % 3 == 0) == (part == "test")]
        return list(map(read, records))
    except (KeyError, TypeError, ValueError) as error:
        fault = f"a record has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not in the layout of the {section} set: {fault}.") from error


def _chatts(record: Item) -> Item:
    item = {key: record[key] for key in _SCHEMA}
    if len(item["timeseries"] or ()) != item["question"].count(PLACEHOLDER):
        raise ValueError(f"a question needs one series for each {PLACEHOLDER}")
    if len(item["ability_types"]) != len(item["attributes"]):
        raise ValueError("a question needs one of `attributes` for each of `ability_types`")
    return item


def _multivariate(record: Item) -> Item:
    """A training record, whose labels are its own answer."""
    question = record["input"]
    names = re.findall(r'"([^"\n]+)" is a time series', question)
    asked = re.findall(r"(?m)^\d+\. (?!Strictly formatted)(.*?\?)", question)
    if not asked or not names:
        raise ValueError("a record has no numbered questions about named series")
    abilities = list(map(_ability, asked))
    answers = answer_lines(record["output"], len(asked))
    labels = [label_from(ability, answer, names) for ability, answer in zip(abilities, answers, strict=True)]
    return _chatts(dict(zip(_SCHEMA, (question, record["timeseries"], names, abilities, labels), strict=True)))


def _ability(question: str) -> str:
    by = "local" if "local fluctuation" in question else "shape"
    return f"{by}-{'cluster' if 'which' in question.lower() else 'correlation'}-inductive"


def _exam(record: Item) -> Item:
    series = [record["ts"]] if record.get("ts") else [record["ts1"], record["ts2"]]
    names = [f"Time series {i + 1}" for i in range(len(series))]
    options = list(map(str, record["options"]))
    lines = [
        *(f"{name}: {PLACEHOLDER}" for name in names),
        record["question"].strip(),
        *(f"{letter}) {option}" for letter, option in zip(ascii_uppercase, options, strict=False)),
        record["format_hint"],
    ]
    label = {"answer": str(record["answer"]), "options": options, "lettered": True}
    item = dict(zip(_SCHEMA, ("\n".join(lines), series, names, ["exam"], [label]), strict=True))
    return item | {"kind": record["category"], "tid": record["tid"]}
