"""The command that judges a model: eval."""

import json
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from chatts_mm.app.options import Measure, Model, Output
from chatts_mm.app.output import replacing, show_json
from chatts_mm.errors import InputError

if TYPE_CHECKING:
    from chatts_mm.eval.report import Report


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
