"""Each task through Python, the command line and HTTP, at the usual size and at ten times that."""

import base64
import json
import pickle
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import chatts_mm
from chatts_mm.eval.speed import baselines
from chatts_mm.eval.speed.clocks import Timing, Worker, command, summary, timed, watched, worker
from chatts_mm.eval.speed.jobs import TASKS, Job

if TYPE_CHECKING:
    from chatts_mm.assistant import Assistant
    from chatts_mm.eval.serving import Served

PROGRAM = (sys.executable, "-m", "chatts_mm.app")
_SCALES = (1, 10)


@dataclass(frozen=True)
class Ours:
    model: str | None
    engine: str

    @property
    def options(self) -> list[str]:
        return ["--engine", self.engine, *(("--model", self.model) if self.model else ())]

    @cache  # noqa: B019
    def bot(self) -> "Assistant":
        return chatts_mm.Assistant.from_pretrained(self.model, engine=self.engine)

    def start(self) -> Timing:
        return timed(self.bot)

    def python(self, job: Job) -> Timing:
        bot, file = self.bot(), job.file
        calls: dict[str, Callable[[], object]] = {
            "read": lambda: chatts_mm.read_series(file),
            "ask": lambda: bot.chat(file).stream(job.words),
            "generate": lambda: bot.generate(job.words, length=job.length),
            "forecast": lambda: bot.forecast(file, job.horizon),
            "detect": lambda: bot.detect(file),
        }
        return timed(calls[job.task])

    def terminal(self, job: Job) -> Timing:
        file, model = str(job.file), self.options[2:]
        words = {
            "read": ["inspect", file],
            "ask": ["ask", file, job.words, *self.options],
            "generate": ["generate", job.words, "--length", str(job.length), *model],
            "forecast": ["forecast", file, "--horizon", str(job.horizon), *model],
            "detect": ["detect", file],
        }
        timing = command([*PROGRAM, *words[job.task]])
        return timing if job.task == "ask" else replace(timing, first=None)


def _http(served: "Served", job: Job) -> Timing:
    file = {
        "type": "file",
        "file": {"filename": "a.csv", "file_data": base64.b64encode(job.file.read_bytes()).decode()},
    }
    question = {"role": "user", "content": [{"type": "text", "text": job.words}, file]}
    bodies: dict[str, dict[str, Any]] = {
        "ask": {"model": "chatts-mm", "messages": [question], "stream": True},
        "generate": {"description": job.words, "length": job.length},
        "forecast": {"data": [file], "horizon": job.horizon},
        "detect": {"data": [file]},
    }

    def pieces() -> Iterator[str]:
        path = "chat/completions" if job.task == "ask" else job.task
        with served.client.stream("POST", f"/v1/{path}", json=bodies[job.task]) as response:
            for line in response.raise_for_status().iter_lines():
                if line.startswith("data: {") and (text := json.loads(line[6:])["choices"][0]["delta"].get("content")):
                    yield text

    return watched(served.process, lambda: timed(pieces))


def _warm_baseline(job: Job) -> Timing:
    return timed(partial(baselines.run, job))


def _cold_baseline(job: Job) -> Timing:
    return replace(command([sys.executable, "-m", baselines.__name__, pickle.dumps(job).hex()]), first=None)


def _load_baseline() -> Timing:
    return timed(baselines.stock)


def _beside(ours: list[Timing], baseline: list[Timing]) -> dict[str, Any]:
    mine, theirs = summary(ours), summary(baseline)
    return mine | {"baseline": theirs, "times_as_fast": round(theirs["seconds"] / mine["seconds"], 2)}


def _task(ours: Ours, own: Worker, served: "Served", tokens: Callable[[str], int], job: Job, runs: int) -> Any:
    """The first run of each warms it up, and is not counted. The ways take turns, so a busy spell slows them alike."""
    with worker() as other:
        ways: dict[str, Callable[[Job], Timing]] = {"python": partial(own, ours.python)}
        ways |= {"warm": partial(other, _warm_baseline), "terminal": ours.terminal, "cold": _cold_baseline}
        ways |= {} if job.task == "read" else {"http": partial(_http, served)}
        found: dict[str, list[Timing]] = {name: [] for name in ways}
        for seed in range(runs + 1):
            job = replace(job, seed=seed + job.scale)
            assert job.file.exists()
            for name, way in ways.items():
                if seed or name not in ("terminal", "cold"):
                    timing = way(job)
                    job = replace(job, tokens=tokens(timing.text)) if name == "python" else job
                    found[name] += [timing] * bool(seed)
    against = {"python": "warm", "terminal": "cold", "http": "warm"}
    return {name: _beside(found[name], found[baseline]) for name, baseline in against.items() if name in found}


def evaluate(ours: Ours, folder: Path, tokens: Callable[[str], int], runs: int) -> dict[str, Any]:
    """Start-up is from the import to a loaded model. A command is timed whole, against a script of the baseline."""
    from chatts_mm.eval.serving import serving

    with worker() as own, serving(ours.options, {}) as served:
        with worker() as other:
            figures = {"start-up": _beside([own(ours.start)], [other(_load_baseline)])}
        for task in TASKS:
            sizes = {f"{n}x": _task(ours, own, served, tokens, Job(task, folder, n), runs) for n in _SCALES}
            figures[task] = {"baseline": baselines.NAMES[task], **sizes}
    return figures
