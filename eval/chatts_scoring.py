"""ChatTS's rule-based scoring of strictly formatted answers, and a stricter score for local events.

The parts that ChatTS gives to a language-model judge are not scored here; `free_text` finds them.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

_CLAUSE = re.compile(r"[.!?,;。！？，；](?!\d)")  # noqa: RUF001
_SENTENCE = re.compile(r"[.。](?!\d)")
_DECIMAL = re.compile(r"-?\d+\.?\d*")
_LENIENT_REACH, STRICT_REACH = 64, 5


@dataclass
class Scores:
    categorical: list[float] = field(default_factory=list)
    numerical: list[float] = field(default_factory=list)
    reasoning: list[float] = field(default_factory=list)


def answer_lines(response: str, count: int) -> list[str]:
    """The numbered answers in order; missing ones are empty."""
    lines = [match[1].strip() for line in response.splitlines() if (match := re.search(r"\d+\.(.*)", line))]
    return (lines + [""] * count)[:count]


def parts(item: dict[str, Any], response: str) -> list[tuple[str, Any, str]]:
    """Each question's ability, label and answer. The answer to a lone question need not be numbered."""
    answers = answer_lines(response, len(item["ability_types"]))
    if len(answers) == 1 and not re.search(r"(?m)^\W*1\.(?!\d)", response):
        answers = [response.strip()]
    return list(zip(item["ability_types"], item["attributes"], answers, strict=True))


def _first_clause(answer: str) -> str:
    return _CLAUSE.split(answer)[0]


def _value(answer: str, *cues: str) -> float | None:
    for clause in _CLAUSE.split(answer):
        if any(cue in clause for cue in cues) and (found := _DECIMAL.search(clause)):
            return float(found[0])
    return None


def _relative(said: float | None, label: float) -> float:
    if said is None:
        return 0.0
    return max(0.0, 1 - abs(said - label) / abs(label)) if label else float(said == 0)


def _trend(answer: str, label: dict[str, Any]) -> Scores:
    def near(said: float | None, value: float) -> float:
        return float(said is not None and abs(said) < 0.5) if abs(value) < 0.5 else _relative(said, value)

    word = next((word for word in ("steady", "decreas", "increas") if word in label["type"]), label["type"])
    clause = _first_clause(answer)
    numerical = [near(_value(answer, "start"), label["start"])]
    if word != "steady":
        numerical.append(near(_value(answer, "change value", "from left to right"), label["amplitude"]))
    return Scores([float(word in (clause if word == "steady" else clause.lower()))], numerical)


def _season(answer: str, label: dict[str, Any]) -> Scores:
    clause = _first_clause(answer).lower()
    if "no" in label["type"]:
        return Scores([float("no periodic" in clause)])
    figures = [_relative(_value(answer, "each period"), label["period"])]
    figures.append(_relative(_value(answer, "amplitude"), label["amplitude"]))
    return Scores([float("periodic" in clause and "no" not in clause)], figures)


def _noise(answer: str, label: dict[str, Any]) -> Scores:
    clause = _first_clause(answer).lower()
    if "no noise" in label["type"]:
        return Scores([float("no noise" in clause)])
    return Scores([float("noisy" in clause)], [_relative(_value(answer, "standard", "std"), label["std"])])


def _said_events(answer: str) -> list[tuple[str, float, float | None, str]]:
    """Each item's type, position, amplitude and whole text."""
    items = [(item, _value(item, "position", "around point")) for item in answer.split(";")]
    return [
        (item.split(",")[0].strip().lower(), at, _value(item, "amplitude"), item)
        for item, at in items
        if at is not None
    ]


def _types(label: Any) -> list[str]:
    return [label] if isinstance(label, str) else list(label)


def _lenient_match(answer: str, label: dict[str, Any]) -> tuple[float | None, float | None, str]:
    matches = (
        (at, size, text)
        for kind, at, size, text in _said_events(answer)
        if any(name in kind for name in _types(label["type"])) and abs(at - label["position"]) <= _LENIENT_REACH
    )
    return next(matches, (None, None, ""))


def _local(answer: str, labels: list[dict[str, Any]]) -> Scores:
    scores = Scores()
    for label in labels:
        at, size, _ = _lenient_match(answer, label)
        scores.categorical.append(float(at is not None))
        scores.numerical += [_relative(at, label["position"]), _relative(size, label["amplitude"])]
    return scores


def strict_event_counts(answer: str, labels: list[dict[str, Any]]) -> tuple[int, int, int]:
    """Matched, said and labelled events. A match has the exact type and starts within five points."""
    unmatched = _said_events(answer)
    said = len(unmatched)
    for label in labels:
        for event in unmatched:
            if event[0] in _types(label["type"]) and abs(event[1] - label["position"]) <= STRICT_REACH:
                unmatched.remove(event)
                break
    return said - len(unmatched), said, len(labels)


def _letters(name: str) -> str:
    return re.sub(r"[^a-z\u4e00-\u9fff]", "", name.lower())


def _named(text: str, columns: list[str]) -> str:
    """The longest column name in the text, by its letters alone."""
    return max((_letters(c) for c in columns if _letters(c) in _letters(text)), key=len, default=_letters(text))


def _pairs(sentence: str, columns: list[str]) -> set[tuple[str, str]]:
    items = (item.rpartition(",") for item in sentence.split(";"))
    return {(_named(name, columns), kind.strip().lower()) for name, _, kind in items if name}


def _f1(said: set[Any], labelled: set[Any]) -> float:
    return 2 * len(said & labelled) / (len(said) + len(labelled)) if said or labelled else 1.0


def _says(answer: str, label: bool) -> bool:
    return ("yes" if label else "no") in _first_clause(answer).lower()


def _local_correlation(answer: str, label: dict[str, Any], columns: list[str]) -> Scores:
    right = _says(answer, label["label"])
    if right and label["label"]:
        pairs = {(_letters(name), kind) for name, kind in label["pair"]}
        right = _pairs([*_SENTENCE.split(answer), ""][1], columns) == pairs
    return Scores([float(right)])


def _shape_cluster(answer: str, label: dict[str, Any], columns: list[str]) -> Scores:
    said = {_named(name, columns) for name in _SENTENCE.split(answer)[0].split(",")}
    return Scores([_f1(said, set(map(_letters, label["cols"])))])


def _local_cluster(answer: str, label: dict[str, Any], columns: list[str]) -> Scores:
    labelled = {(_letters(name), kind) for name, (_, kind) in zip(label["cols"], label["col_idx"], strict=True)}
    return Scores([_f1(_pairs(_SENTENCE.split(answer)[0], columns), labelled)])


def _opening(text: str) -> str:
    return _first_clause(text).strip().lower()


_ALONE: dict[str, Callable[[str, Any], Scores]] = {
    "trend": _trend,
    "season": _season,
    "noise": _noise,
    "local": _local,
    "local-inductive": _local,
    "shape-correlation-inductive": lambda answer, label: Scores([float(_says(answer, label["label"]))]),
    "deductive": lambda answer, label: Scores(reasoning=[float(_opening(answer) == _opening(label))]),
    "causal": lambda answer, label: Scores(reasoning=[float(_opening(label) in _opening(answer))]),
    "MCQ2": lambda answer, label: Scores(reasoning=[float(label.lower() in answer.lower())]),
}
_WITH_COLUMNS = {
    "local-correlation-inductive": _local_correlation,
    "shape-cluster-inductive": _shape_cluster,
    "local-cluster-inductive": _local_cluster,
}


def score(ability: str, answer: str, label: Any, columns: list[str]) -> Scores:
    if ability in _WITH_COLUMNS:
        return _WITH_COLUMNS[ability](answer, label, columns)
    return _ALONE[ability](answer, label) if ability in _ALONE else Scores()


def _last_sentence(text: str) -> str:
    return next((sentence.strip() for sentence in reversed(_SENTENCE.split(text)) if sentence.strip()), "")


def free_text(ability: str, answer: str, label: Any) -> list[tuple[str, str]]:
    """What a judge compares: each reference, and the part of the answer that should say the same."""
    if ability == "local-inductive":
        return [(one["explain"], _last_sentence(_lenient_match(answer, one)[2])) for one in label if one.get("explain")]
    if ability == "deductive" and _opening(label) not in ("yes", "no"):
        return [(label, answer)]
    if ability.endswith("-inductive") and label.get("explain"):
        return [(label["explain"], " ".join(_SENTENCE.split(answer, maxsplit=1)[1:]).strip())]
    return []


def label_from(ability: str, answer: str, columns: list[str]) -> dict[str, Any]:
    """The label of a correlation or a cluster, from a right answer. Raises ValueError if that is not well formed."""

    def pairs(sentence: str) -> list[tuple[str, str]]:
        return [
            (name.strip(), kind.strip()) for name, _, kind in (item.rpartition(",") for item in sentence.split(";"))
        ]

    first, *rest = (sentence.strip() for sentence in _SENTENCE.split(answer))
    label: dict[str, Any]
    if "correlation" in ability:
        if _opening(first) not in ("yes", "no"):
            raise ValueError(f"the answer {answer!r} opens with neither Yes nor No")
        label = {"label": _opening(first) == "yes"}
        if label["label"] and ability.startswith("local"):
            label["pair"] = pairs(rest.pop(0) if rest else "")
    elif ability.startswith("local"):
        found = pairs(first)
        label = {"cols": [name for name, _ in found], "col_idx": [(columns.index(name), kind) for name, kind in found]}
    else:
        label = {"cols": [name.strip() for name in first.split(",")]}
    return label | {"explain": ". ".join(filter(None, rest))}
