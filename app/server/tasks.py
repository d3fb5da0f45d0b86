"""The plain routes' work. Each answers with what the command line prints for it."""

from typing import Any

from chatts_mm.app.output import csv_text, json_text
from chatts_mm.app.server.parts import read_dated, read_parts
from chatts_mm.app.server.schemas import DetectRequest, EditRequest, ForecastRequest, GenerateRequest, Task
from chatts_mm.assistant import Assistant
from chatts_mm.detection.report import Report
from chatts_mm.errors import InputError
from chatts_mm.forecasting.forecast import Forecast
from chatts_mm.generation.generated import Generated
from chatts_mm.generation.head import MAX_VALUES
from chatts_mm.series import SeriesSet


def generate(bot: Assistant, task: GenerateRequest) -> str:
    like = None if task.like is None else read_parts(task.like, task)
    made = bot.generate(task.description, task.length, task.count, task.seed, like=like)
    return _body(task, made, like, call=made.call, notes=made.notes)


def edit(bot: Assistant, task: EditRequest) -> str:
    data = read_parts(task.data, task)
    made = bot.edit(data, task.instruction, task.seed, task.count)
    return _body(task, made, data, call=made.call, notes=made.notes)


def forecast(bot: Assistant, task: ForecastRequest) -> str:
    data, documents = read_parts(task.data, task), read_dated(task.documents, task)
    made = bot.forecast(
        data, task.horizon, task.scenario, documents, task.anchors, task.seed, task.count, guidance=task.guidance
    )
    if task.format == "json":
        check_size(made)
    return _body(task, made, data)


def detect(bot: Assistant, task: DetectRequest) -> str:
    data = read_parts(task.data, task)
    return _body(task, bot.detect(data, read_dated(task.documents, task), rules=task.rules, seed=task.seed), data)


def check_size(made: Generated | Forecast) -> None:
    if made.values.size > MAX_VALUES:
        raise InputError(f"A response holds at most {MAX_VALUES:,} values. Ask for fewer paths, series or steps.")


def _body(task: Task, made: Generated | Forecast | Report, data: SeriesSet | None, **more: Any) -> str:
    if task.format == "csv":
        return csv_text(made.to_csv)
    return json_text(made.to_dict() | more | {"notices": data.notices if data else ()})
