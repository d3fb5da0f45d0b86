"""The command that judges a model: eval."""

import json
import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from chatts_mm.app.options import Engine, Measure, Model, Output, VllmOptions, VllmUrl, assistant
from chatts_mm.app.output import show_json
from chatts_mm.errors import InputError
from chatts_mm.model.engine_names import EngineName, chosen
from chatts_mm.writing import whole_file

if TYPE_CHECKING:
    from chatts_mm.assistant import Assistant
    from chatts_mm.endpoint import Cache
    from chatts_mm.eval.reasoning.judge import Judge
    from chatts_mm.eval.reasoning.systems import System
    from chatts_mm.eval.report import Report


class Suite(StrEnum):
    alignment = "alignment"
    questions = "questions"
    unseen = "unseen"
    reasoning = "reasoning"
    changepoints = "changepoints"
    seeing = "seeing"
    wording = "wording"
    generator = "generator"
    throughput = "throughput"
    serving = "serving"
    speed = "speed"
    generation = "generation"
    forecast = "forecast"
    anomaly = "anomaly"


class Part(StrEnum):
    dev = "dev"
    test = "test"
    all = "all"


_NEED_DATA = (Suite.alignment, Suite.questions, Suite.unseen, Suite.changepoints)
_SHARDED = (Suite.alignment, Suite.questions, Suite.unseen, Suite.reasoning)


@dataclass
class Run:
    """What decides a report's predictions. It is saved with them."""

    suite: Suite
    data: str | None
    model: str | None
    engine: str
    measure: bool
    limit: int | None
    sections: list[str]
    part: str
    steps: int
    baseline: str | None
    baseline_model: str | None


def evaluate(
    suite: Suite,
    data: Annotated[
        Path | None, Option(exists=True, help="The public data that the suite reads; see docs/results.md.")
    ] = None,
    model: Model = None,
    engine: Engine = EngineName.auto,
    vllm_url: VllmUrl = None,
    vllm_options: VllmOptions = None,
    measure: Measure = True,
    limit: Annotated[int | None, Option(min=1, help="Use this many items.")] = None,
    section: Annotated[
        list[str] | None,
        Option(help="Of reasoning, generation, forecast, anomaly, serving or speed: run only this one."),
    ] = None,
    part: Annotated[Part, Option(help="The part of our own cases, and of TimeSeriesExam.")] = Part.test,
    steps: Annotated[int, Option(min=1, help="For generation: the training budget of each benchmark model.")] = 800,
    baseline: Annotated[
        str | None,
        Option(help="For reasoning: show the values as text to the bare backbone, or an endpoint.", metavar="text|URL"),
    ] = None,
    baseline_model: Annotated[str | None, Option(help="Its model. Any key goes in CHATTS_MM_AGENTS_KEY.")] = None,
    judge: Annotated[
        str | None, Option(help="For reasoning: an OpenAI-compatible endpoint to score free text.", metavar="URL")
    ] = None,
    judge_model: Annotated[str | None, Option(help="Its model. Any key goes in CHATTS_MM_JUDGE_KEY.")] = None,
    cache: Annotated[Path | None, Option(dir_okay=False, help="Keep the endpoints' replies in this file.")] = None,
    shard: Annotated[str | None, Option(help="Run the Ith of every N items.", metavar="I/N")] = None,
    merge: Annotated[
        Path | None, Option(exists=True, file_okay=False, help="Join the shards' reports in this folder.")
    ] = None,
    output: Output = None,
) -> None:
    """Run an evaluation suite and print its figures. --output also saves every prediction."""
    if data is None and merge is None and suite in _NEED_DATA:
        raise InputError(f"The {suite} suite needs --data.")
    if suite != Suite.reasoning and (baseline or baseline_model or judge or judge_model or cache):
        raise InputError("--baseline, --judge and --cache are for the reasoning suite.")
    if (shard or merge) and (suite not in _SHARDED or (shard and merge)):
        raise InputError(f"Give either --shard or --merge, and one of these suites: {', '.join(_SHARDED)}.")
    if bool(judge) != bool(judge_model):
        raise InputError("--judge and --judge-model go together.")
    if (baseline_model and not baseline) or (baseline not in (None, "text") and not baseline_model):
        raise InputError("Give --baseline text, or --baseline URL with --baseline-model.")
    from chatts_mm.endpoint import Cache
    from chatts_mm.eval.shards import joined, shard_of

    engine, folder = chosen(engine, vllm_url, vllm_options), str(data) if data else None
    run = Run(suite, folder, model, engine, measure, limit, section or [], part, steps, baseline, baseline_model)
    make = partial(assistant, model, engine, vllm_url, vllm_options)
    kept = Cache(cache)
    referee = _judge(judge, judge_model, kept) if judge and judge_model else None
    with whole_file(output) if output else nullcontext() as scratch:
        if merge:
            settings, predictions = joined(merge, suite)
            report = _summary(suite, predictions, referee)
        else:
            settings, report = asdict(run), _report(run, make, shard_of(shard), referee, kept)
        show_json(report.figures)
        if scratch:
            saved = {"run": settings} | ({"shard": shard} if shard else {}) | vars(report)
            scratch.write_text(json.dumps(saved, indent=1, ensure_ascii=False), encoding="utf-8")


def _judge(url: str, model: str, cache: "Cache") -> "Judge":
    """It has a key of its own, as its host need not be the baseline's."""
    from chatts_mm.endpoint import Endpoint
    from chatts_mm.eval.reasoning.judge import KEY_VARIABLE, Judge

    return Judge(Endpoint(url, model, os.environ.get(KEY_VARIABLE) or "none", cache))


def _system(run: Run, make: Callable[[], "Assistant"], cache: "Cache") -> "System":
    from chatts_mm.endpoint import Endpoint
    from chatts_mm.eval.reasoning.systems import Backbone, Ours, Remote, backbone_of

    if run.baseline is None:
        return Ours(make(), run.measure)
    if run.baseline == "text":
        return Backbone(run.baseline_model or backbone_of(run.model))
    return Remote(Endpoint(run.baseline, run.baseline_model or "", cache=cache))


def _summary(suite: Suite, predictions: list[dict[str, Any]], judge: "Judge | None") -> "Report":
    from chatts_mm.eval import alignment, questions
    from chatts_mm.eval.reasoning.suite import judged, summary

    if suite == Suite.reasoning:
        return summary(judged(predictions, judge))
    return alignment.summary(predictions) if suite == Suite.alignment else questions.summary(predictions)


def _report(run: Run, make: Callable[[], "Assistant"], shard: slice, judge: "Judge | None", cache: "Cache") -> "Report":
    data = Path(run.data) if run.data else None
    match run.suite:
        case Suite.alignment:
            from chatts_mm.eval import alignment

            return alignment.evaluate(make(), data or Path(), run.measure, run.limit, shard)
        case Suite.questions | Suite.unseen:
            from chatts_mm.eval import questions

            unseen = run.part if run.suite == Suite.unseen else None
            return questions.evaluate(make(), data or Path(), run.measure, run.limit, shard, unseen)
        case Suite.reasoning:
            from chatts_mm.eval.reasoning import suite as reasoning

            sections = reasoning.load(run.sections, data, run.part, run.limit)
            return reasoning.evaluate(_system(run, make, cache), sections, judge, shard)
        case Suite.changepoints:
            from chatts_mm.eval import changepoints

            return changepoints.evaluate(data or Path())
        case Suite.seeing:
            from chatts_mm.eval import seeing

            return seeing.evaluate(make(), run.limit)
        case Suite.wording:
            from chatts_mm.eval import wording

            return wording.evaluate(make(), run.limit)
        case Suite.generator:
            from chatts_mm.eval import generator_speed

            return generator_speed.evaluate(run.limit)
        case Suite.throughput:
            from chatts_mm.eval import throughput

            return throughput.evaluate(run.model, run.limit)
        case Suite.serving:
            from chatts_mm.eval import serving

            return serving.evaluate(make(), run.model, run.engine, run.sections, run.limit)
        case Suite.speed | Suite.generation if not find_spec("diffusers"):
            raise InputError("This suite's baseline needs diffusers. Install chatts-mm[eval].")
        case Suite.speed:
            from chatts_mm.eval.speed import suite as speed

            return speed.evaluate(run.model, run.engine, run.sections, run.limit)
        case Suite.generation:
            from chatts_mm.eval.generation import suite as generation

            return generation.evaluate(make, run.sections, data, run.part, run.steps, run.limit)
        case Suite.forecast:
            from chatts_mm.eval.forecast import suite as forecast

            return forecast.evaluate(make, run.sections, data, run.part, run.limit)
        case Suite.anomaly:
            from chatts_mm.eval.anomaly import suite as anomaly

            return anomaly.evaluate(data, run.sections, run.limit)
