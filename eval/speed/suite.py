"""The speed suite's sections."""

import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from chatts_mm.encoders.sessions import threads
from chatts_mm.errors import InputError
from chatts_mm.eval.report import Report, gathered
from chatts_mm.eval.speed import answers, baselines, interfaces
from chatts_mm.eval.speed.clocks import Timing, command, summary, timed, worker
from chatts_mm.eval.speed.interfaces import PROGRAM, Ours
from chatts_mm.eval.speed.jobs import Job
from chatts_mm.model.checkpoint import Checkpoint

_RUNS = 3
_LARGE_SCALE = 2100
"""That of a 100 MB file."""
_CHAT = (
    "When did cpu peak?",
    "Are there any spikes in the processor's workload?",
    "Is anything unusual here?",
    "Forecast requests for the next day if a promotion doubles them for the first 6 hours.",
    "Generate a slow rise with a dip near the end.",
    "Summarise every series.",
)


def _commands(folder: Path, runs: int) -> dict[str, Any]:
    commands = {
        "import pandas": [sys.executable, "-c", "import pandas"],
        "--help": [*PROGRAM, "--help"],
        "inspect": [*PROGRAM, "inspect", str(Job("read", folder).file)],
    }
    rounds = [[command(words).seconds for words in commands.values()] for _ in range(1 + 3 * runs)][1:]
    seconds = dict(zip(commands, map(median, zip(*rounds, strict=True)), strict=True))
    over = {name: round(taken / seconds["import pandas"], 2) for name, taken in seconds.items()}
    return {name: {"seconds": round(taken, 3), "over_importing_pandas": over[name]} for name, taken in seconds.items()}


def _read(job: Job, ours: bool) -> Timing:
    from chatts_mm.reading.read import read_series

    return timed(partial(read_series, job.file) if ours else partial(baselines.read, job))


def _large_file(folder: Path, runs: int) -> dict[str, Any]:
    job = Job("read", folder, _LARGE_SCALE)
    size = job.file.stat().st_size
    with worker() as own, worker() as other:
        ours, theirs = map(summary, zip(*[(own(_read, job, True), other(_read, job, False)) for _ in range(runs)]))  # noqa: B905
    over = round(ours["seconds"] / theirs["seconds"], 2)
    return {"file_mb": round(size / 1e6), **ours, "baseline": theirs, "over_read_csv": over}


def _chat(ours: Ours, folder: Path) -> dict[str, Any]:
    """Peak memory of a chat that only asks, and of one that also detects, forecasts and generates."""
    words = [*PROGRAM, "chat", str(Job("ask", folder).file), *ours.options]
    chats = {"questions_mb": _CHAT[:2], "everything_mb": _CHAT}
    return {name: round(command(words, "\n".join(messages)).megabytes) for name, messages in chats.items()}


def evaluate(model: str | None, engine: str, sections: list[str], limit: int | None) -> Report:
    """`limit` is the number of runs behind each median."""
    if engine == "vllm" or (checkpoint := Checkpoint.named(model)).foreign:
        raise InputError("The speed suite times a chatts-mm model in this process. For vLLM, use the serving suite.")
    ours, runs = Ours(model, engine), limit or _RUNS
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measures = {
            "answers": lambda: answers.evaluate(ours.bot(), checkpoint.backbone or baselines.BACKBONE, runs),
            "commands": lambda: _commands(folder, runs),
            "large-file": lambda: _large_file(folder, runs),
            "chat": lambda: _chat(ours, folder),
            "interfaces": lambda: interfaces.evaluate(
                ours, folder, lambda text: len(ours.bot().processor.encode(text)), runs
            ),
        }
        ours.bot()  # any conversion is made before the clocks start
        reports = {name: partial(lambda measure: Report(measure()), measure) for name, measure in measures.items()}
        report = gathered(reports, sections or list(reports))
    return Report({"threads": threads(), **report.figures})
