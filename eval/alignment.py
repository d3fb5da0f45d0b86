"""The alignment suite, on files in the schema of ChatTS's datasets A and B."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chatts_mm.eval.chatts_scoring import parts, score, strict_event_counts
from chatts_mm.eval.report import Report, mean, progress, read_records
from chatts_mm.eval.shards import WHOLE

if TYPE_CHECKING:
    from chatts_mm.assistant import Assistant


def score_responses(items: list[dict[str, Any]], responses: list[str]) -> dict[str, Any]:
    """Overall figures are plain means over all scored parts, as ChatTS reports them."""
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    matched = total = 0
    for item, response in zip(items, responses, strict=True):
        for ability, label, answer in parts(item, response):
            for kind, values in vars(score(ability, answer, label, item["cols"])).items():
                scores["overall"][kind] += values
                scores[ability][kind] += values
            if ability == "local":
                hits, said, labelled = strict_event_counts(answer, label)
                matched, total = matched + hits, total + said + labelled
    means = {name: {kind: mean(values) for kind, values in kinds.items() if values} for name, kinds in scores.items()}
    strict = round(2 * matched / total, 3) if total else None
    return {"items": len(items), **means.pop("overall", {}), "strict_event_f1": strict, "by_ability": means}


def evaluate(assistant: "Assistant", path: Path, measure: bool, limit: int | None, shard: slice = WHOLE) -> Report:
    predictions = []
    for index, item in progress(list(enumerate(read_records(path)[:limit]))[shard]):
        answer = assistant.ask(item["question"], item["timeseries"], measure=measure)
        labels = {key: item[key] for key in ("cols", "ability_types", "attributes")}
        predictions.append({"idx": index, "response": answer.text, "calls": answer.calls, **labels})
    return summary(predictions)


def summary(predictions: list[dict[str, Any]]) -> Report:
    return Report(score_responses(predictions, [one["response"] for one in predictions]), predictions)
