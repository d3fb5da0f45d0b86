"""The routing suite: does a chat message lead to generating, editing or neither, as its writer meant?"""

import copy
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from chatts_mm.errors import InputError
from chatts_mm.eval.generation.cases import Record, mean_by, read_cases
from chatts_mm.eval.report import Report, mean, progress

if TYPE_CHECKING:
    from chatts_mm.assistant import Assistant
    from chatts_mm.chat import Chat

OPENING = "Generate a rising series with a regular cycle, some noise and one spike."


def server_metrics() -> pd.DataFrame:
    """Two weeks of hourly cpu, memory and requests, with one spike in cpu."""
    hours = np.arange(14 * 24)
    day, noise = np.sin(2 * np.pi * hours / 24), np.random.default_rng(0).normal(size=(3, len(hours)))
    columns = {
        "time": pd.date_range("2024-03-04", periods=len(hours), freq="h"),
        "cpu": 40 + 12 * day + 2 * noise[0] + 45 * (hours == 200),
        "memory": 50 + 0.05 * hours + 0.5 * noise[1],
        "requests": np.round(900 + 300 * day + 40 * noise[2]),
    }
    return pd.DataFrame(columns)


def route_of(calls: Sequence[str]) -> str:
    """The first call to generate or edit decides. A turn with neither is a question."""
    operations = [word for call in calls for word in call.replace("|", " ").split()[:1]]
    return next((operation for operation in operations if operation in ("generate", "edit")), "question")


def _open(bot: "Assistant", context: str) -> "Chat | None":
    """A chat in this context, or None if the opening request did not generate."""
    chat = bot.chat(server_metrics() if context == "file" else None)
    with suppress(InputError):
        if context != "generated" or route_of(chat.send(OPENING).calls) == "generate":
            return chat
    return None


def _routed(chat: "Chat | None", case: Record) -> Record:
    failure = {**case, "said": None, "correct": False}
    if chat is None:
        return {**failure, "error": "The opening request did not generate a series."}
    try:
        calls = list(copy.copy(chat).send(case["text"]).calls)
    except InputError as error:
        return {**failure, "error": str(error)}
    return {**case, "calls": calls, "said": route_of(calls), "correct": route_of(calls) == case["expected"]}


def evaluate_routing(bot: "Assistant", part: str, limit: int | None) -> Report:
    cases = read_cases("routing", part, limit)
    chats = {context: _open(bot, context) for context in sorted({case["context"] for case in cases})}
    predictions = [_routed(chats[case["context"]], case) for case in progress(cases)]
    figures = {
        "messages": len(predictions),
        "correct": mean([record["correct"] for record in predictions]),
        "by_class": mean_by(predictions, "expected", "correct"),
        "by_context": mean_by(predictions, "context", "correct"),
        "errors": sum("error" in record for record in predictions),
    }
    return Report(figures, predictions)
