"""The commands that make and judge a model: data, train and eval."""

import json
import sys
from dataclasses import replace
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from chatts_mm.app.options import Columns, Documents, Measure, Model, Output
from chatts_mm.app.output import replacing, show, show_json
from chatts_mm.errors import InputError

if TYPE_CHECKING:
    from chatts_mm.eval.report import Report


def data(
    name: Annotated[str, Argument(help="series, uts, mts-shape, mts-local, numerical, ift or conversations.")],
    count: Annotated[int, Option(min=1)] = 1000,
    length: Annotated[int | None, Option(help="Points in each series, from 8 to 4,096. By default they vary.")] = None,
    seed: int = 0,
    workers: Annotated[int, Option(min=1)] = 1,
    output: Output = None,
) -> None:
    """Write synthetic data as JSON lines."""
    from chatts_mm.data_gen.export import lines

    records = lines(name, count, seed, length, workers)
    if output is None:
        sys.stdout.writelines(records)
        return
    with replacing(output) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(records)


def train(
    recipe: Annotated[str, Argument(help="A TOML file, or a name such as cpu, gpu, captions, forecast or gpt4mts.")],
    data: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Your series to forecast, or captioned ones as JSONL.")
    ] = None,
    documents: Documents = None,
    horizon: Annotated[int | None, Option(min=1, help="The steps ahead to fit a forecaster for.")] = None,
    columns: Columns = None,
    output: Annotated[Path | None, Option("--output", "-o", help="The run's folder; runs/RECIPE by default.")] = None,
) -> None:
    """Train a checkpoint. Run the same command again to resume."""
    from chatts_mm.train.recipe import load_recipe

    settings = load_recipe(recipe)
    given = {
        "data": data and str(data),
        "documents": documents and str(documents),
        "horizon": horizon,
        "columns": columns,
    }
    own: dict[str, Any] = {key: value for key, value in given.items() if value}
    if settings.forecast.steps and not settings.forecast.synthetic:
        settings = replace(settings, forecast=replace(settings.forecast, **own))
    elif set(own) - {"data"}:
        raise InputError("--documents, --horizon and --columns are for the recipes forecast and gpt4mts.")
    elif data and not settings.decoder.steps:
        raise InputError("--data is for a recipe that learns from your series: captions, forecast or gpt4mts.")
    elif data:
        settings = replace(settings, decoder=replace(settings.decoder, captions=str(data)))
    from chatts_mm.train import run

    show(str(run.train(settings, output or Path("runs") / Path(recipe).stem)))


class Suite(StrEnum):
    alignment = "alignment"
    questions = "questions"
    changepoints = "changepoints"
    seeing = "seeing"
    wording = "wording"
    generator = "generator"
    generation = "generation"
    forecast = "forecast"
    anomaly = "anomaly"


def evaluate(
    suite: Suite,
    data: Annotated[
        Path | None, Option(exists=True, help="The public data that the suite reads; see docs/results.md.")
    ] = None,
    model: Model = None,
    measure: Measure = True,
    limit: Annotated[int | None, Option(min=1, help="Use this many items.")] = None,
    section: Annotated[list[str] | None, Option(help="Of the last three: run only this section.")] = None,
    part: Annotated[str, Option(help="The dev or test half of our own cases, or all.")] = "test",
    steps: Annotated[int, Option(min=1, help="For generation: the training budget of each benchmark model.")] = 800,
    output: Output = None,
) -> None:
    """Run an evaluation suite and print its figures. --output also saves every prediction."""
    if data is None and suite in (Suite.alignment, Suite.questions, Suite.changepoints):
        raise InputError(f"The {suite} suite needs --data.")
    from chatts_mm.assistant import Assistant
    from chatts_mm.eval import alignment, changepoints, generator_speed, questions, seeing, wording

    def generation() -> "Report":
        if not find_spec("diffusers"):
            raise InputError("This suite's baseline needs diffusers. Install chatts-mm[eval].")
        from chatts_mm.eval.generation.suite import evaluate

        return evaluate(model, section or (), data, part, steps, limit)

    def forecast() -> "Report":
        from chatts_mm.eval.forecast.suite import evaluate

        return evaluate(model, section or (), data, part, limit)

    def anomaly() -> "Report":
        from chatts_mm.eval.anomaly.suite import evaluate

        return evaluate(data, section or (), limit)

    path = data or Path()
    report = {
        Suite.alignment: lambda: alignment.evaluate(Assistant.from_pretrained(model), path, measure, limit),
        Suite.questions: lambda: questions.evaluate(Assistant.from_pretrained(model), path, measure, limit),
        Suite.changepoints: lambda: changepoints.evaluate(path),
        Suite.seeing: lambda: seeing.evaluate(Assistant.from_pretrained(model), limit),
        Suite.wording: lambda: wording.evaluate(Assistant.from_pretrained(model), limit),
        Suite.generator: lambda: generator_speed.evaluate(limit),
        Suite.generation: generation,
        Suite.forecast: forecast,
        Suite.anomaly: anomaly,
    }[suite]()
    show_json(report.figures)
    if output:
        with replacing(output) as scratch:
            scratch.write_text(json.dumps(vars(report), indent=1, ensure_ascii=False), encoding="utf-8")
