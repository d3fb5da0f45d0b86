"""The reasoning suite: any system, on our four tasks and on whichever public sets are at hand.

Every figure follows from the saved predictions alone, so shards of a run can be joined.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chatts_mm.endpoint import WORKERS
from chatts_mm.errors import InputError
from chatts_mm.eval.questions import is_refusal
from chatts_mm.eval.reasoning import marking, published, tasks
from chatts_mm.eval.reasoning.systems import Remote, System
from chatts_mm.eval.reasoning.tasks import Item
from chatts_mm.eval.report import Report, mean, progress
from chatts_mm.eval.shards import WHOLE

if TYPE_CHECKING:
    from chatts_mm.eval.reasoning.judge import Judge

Prediction = dict[str, Any]
SECTIONS: dict[str, Callable[[Item, str], marking.Marks]] = {
    "inductive": marking.inductive,
    "deductive": marking.yes_or_no,
    "causal": marking.choice,
    "comparison": marking.choice,
    "dataset_a": marking.as_chatts,
    "mcq2": marking.as_chatts,
    "multivariate": marking.multivariate,
    "exam": marking.choice,
}


def load(
    sections: Sequence[str] = (), data: Path | None = None, part: str = "test", limit: int | None = None
) -> dict[str, list[Item]]:
    """The items of the named sections; by default, of our tasks and of every set in `data`."""
    if unknown := [name for name in sections if name not in SECTIONS]:
        raise InputError(f"There is no section {unknown[0]!r}. Choose from: {', '.join(SECTIONS)}.")
    paths = {name: path for name in published.FILES if data and (path := published.find(data, name))}
    places = "in --data, or in its folder chatts or timeseriesexam"
    if missing := [name for name in sections if name in published.FILES and name not in paths]:
        raise InputError(f"The section {missing[0]} needs {published.FILES[missing[0]]} {places}.")
    if data and not paths and not sections:
        raise InputError(f"None of {', '.join(published.FILES.values())} is {places}.")
    return {
        name: published.items(paths[name], name, part)[:limit]
        if name in paths
        else tasks.items(name, part, limit or tasks.COUNT)
        for name in sections or (*tasks.TASKS, *paths)
    }


def evaluate(
    system: System, sections: dict[str, list[Item]], judge: "Judge | None" = None, shard: slice = WHOLE
) -> Report:
    """`sections` are what `load` gives. `shard` takes some of each one's items."""
    predictions: list[Prediction] = []
    for name, items in sections.items():
        numbered = list(enumerate(items))[shard]
        predict = partial(_predict, system, name)
        made = _in_threads(predict, numbered) if isinstance(system, Remote) else list(map(predict, progress(numbered)))
        predictions += judged(made, judge)
    return summary(predictions)


def _in_threads(work: Callable[[Any], Prediction], inputs: Sequence[Any]) -> list[Prediction]:
    with ThreadPoolExecutor(WORKERS) as pool:
        return [made for _, made in zip(progress(inputs), pool.map(work, inputs), strict=True)]


def _predict(system: System, section: str, numbered: tuple[int, Item]) -> Prediction:
    index, item = numbered
    said = system.answer(item["question"], item["timeseries"])
    asked = {key: value for key, value in item.items() if key != "timeseries"}
    return {"section": section, "idx": index, **asked, **vars(said), **vars(SECTIONS[section](item, said.response))}


def judged(predictions: list[Prediction], judge: "Judge | None") -> list[Prediction]:
    """With the judge's scores of their free text, if there is a judge."""
    if judge is None:
        return predictions

    def one(prediction: Prediction) -> Prediction:
        given = [judge.score(reference, answer) for reference, answer in prediction["free_text"]]
        scores = {"judged": [s for s in given if s is not None], "judge_failed": [float(s is None) for s in given]}
        return prediction | {"scores": prediction["scores"] | scores}

    return _in_threads(one, predictions)


def summary(predictions: list[Prediction]) -> Report:
    sections = _grouped(predictions, "section")
    figures = {name: _figures(sections[name]) for name in SECTIONS if name in sections}
    overall: dict[str, Any] = {"items": len(predictions), **_tokens(predictions)}
    if figures.keys() >= tasks.TASKS.keys():
        overall["mean_of_four_tasks"] = mean([figures[name]["accuracy"] for name in tasks.TASKS])
    return Report(figures | {"overall": overall}, [one for name in figures for one in sections[name]])


def _figures(predictions: list[Prediction]) -> dict[str, Any]:
    figures = {"items": len(predictions), **_means(predictions), **_tokens(predictions)}
    figures["refusals"] = sum(is_refusal(one["response"]) for one in predictions)
    if notes := Counter(one["note"] for one in predictions if one["note"]):
        figures["notes"] = dict(notes)
    if kinds := _grouped(predictions, "kind"):
        by = "by_category" if predictions[0]["section"] == "exam" else "by_kind"
        figures[by] = {kind: _means(kinds[kind])["accuracy"] for kind in sorted(kinds)}
    return figures


def _grouped(predictions: Iterable[Prediction], key: str) -> dict[str, list[Prediction]]:
    groups = defaultdict(list)
    for one in predictions:
        if key in one:
            groups[one[key]].append(one)
    return groups


def _means(predictions: list[Prediction]) -> dict[str, Any]:
    """Over all the scored parts, as ChatTS takes them."""
    pooled: dict[str, list[float]] = defaultdict(list)
    for one in predictions:
        for name, values in one["scores"].items():
            pooled[name] += values
    return {name: mean(values) for name, values in pooled.items() if values}


def _tokens(predictions: list[Prediction]) -> dict[str, Any]:
    return {
        key: mean([one[key] for one in predictions if one[key] is not None])
        for key in ("prompt_tokens", "answer_tokens")
    }
