"""The server as its clients see it: its overhead, its throughput, and how it stands up to malformed requests."""

import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil

from chatts_mm.assistant import Assistant
from chatts_mm.errors import InputError
from chatts_mm.eval.report import Report, gathered, progress
from chatts_mm.eval.serving_requests import CHAT, Question, mixed, questions
from chatts_mm.model.vllm_backend import KEY_VARIABLE, VllmBackend

ANSWERS, CLIENTS, REQUESTS = 48, 8, 1_000
_WARMING_ANSWERS, _WARMING_REQUESTS = 2, 300
_START_SECONDS, _STOP_SECONDS = 900, 60


@dataclass(frozen=True)
class Served:
    client: httpx.Client
    process: psutil.Process
    log: Path

    def ask(self, question: Question) -> str:
        response = self.client.post(CHAT, json=question.body())
        return str(response.raise_for_status().json()["choices"][0]["message"]["content"])

    def megabytes(self) -> float:
        return round(float(self.process.memory_info().rss) / 2**20, 1)


def evaluate(bot: Assistant, model: str | None, engine: str, sections: Sequence[str], limit: int | None) -> Report:
    """`bot` is the `model` on the `engine`. `limit` is the number of answers in each timing, not of mixed requests."""
    count, options, env = limit or ANSWERS, ["--engine", engine, *(("--model", model) if model else ())], {}
    if isinstance(remote := bot.remote, VllmBackend):  # they share it, as a second one would not fit on its GPUs
        options, env = [*options, "--vllm-url", remote.url], {KEY_VARIABLE: remote.key}
    with serving(options, env) as served:
        runs = {
            "overhead": lambda: Report(overhead(served, bot, count)),
            "throughput": lambda: Report(scaling(served, count)),
            "mixed_requests": lambda: robustness(served),
        }
        return gathered(runs, sections or list(runs))


@contextmanager
def serving(options: Sequence[str], env: dict[str, str]) -> Iterator[Served]:
    """`chatts-mm serve` in a process of its own, on a free port of the loopback."""
    key = secrets.token_hex(16)
    command = [sys.executable, "-m", "chatts_mm.app", "serve", "--port", "0", *options]
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder) / "log").open("w") as errors:
        process = subprocess.Popen(command, stderr=errors, env=os.environ | env | {"CHATTS_MM_API_KEY": key})
        try:
            url, headers = _url(process, log), {"Authorization": f"Bearer {key}"}
            with httpx.Client(base_url=url, headers=headers, timeout=600, trust_env=False) as client:
                yield Served(client, psutil.Process(process.pid), log)
        finally:
            process.terminate()
            try:
                process.wait(_STOP_SECONDS)
            finally:
                process.kill()


def _url(process: "subprocess.Popen[bytes]", log: Path) -> str:
    deadline = time.monotonic() + _START_SECONDS
    while not (found := re.search(r"Serving on (http://\S+)/v1", said := log.read_text(errors="replace"))):
        if process.poll() is not None or time.monotonic() > deadline:
            raise InputError(f"The server did not start: {said[-1000:].strip()}")
        time.sleep(0.1)
    return found[1]


def overhead(served: Served, bot: Assistant, count: int) -> dict[str, Any]:
    """Each question goes both ways, which take turns to go first. Neither has seen its data before."""
    ways = {"direct": lambda one: bot.ask(one.text, {one.name: one.values}).text, "served": served.ask}
    seconds, same = dict.fromkeys(ways, 0.0), 0
    for number, question in enumerate(progress(questions("overhead", _WARMING_ANSWERS + count))):
        texts, counts = set(), number >= _WARMING_ANSWERS
        for name in sorted(ways, reverse=number % 2 == 1):
            start = time.perf_counter()
            texts.add(ways[name](question))
            seconds[name] += (time.perf_counter() - start) * counts
        same += counts and len(texts) == 1
    each = {f"{name}_ms": round(1000 * total / count, 1) for name, total in seconds.items()}
    added = round(100 * (seconds["served"] / seconds["direct"] - 1), 1)
    return {"answers": count, "same_text": same, **each, "added_percent": added}


def scaling(served: Served, count: int) -> dict[str, Any]:
    alone, together = (throughput(served, clients, count) for clients in (1, CLIENTS))
    gain = round(together["answers_per_second"] / alone["answers_per_second"], 2)
    return {"one_client": alone, "eight_clients": together, "gain": gain}


def throughput(served: Served, clients: int, count: int) -> dict[str, Any]:
    asked = questions(f"{clients} clients", max(count, CLIENTS))
    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        texts = list(pool.map(served.ask, asked))
    rate = round(len(asked) / (time.perf_counter() - start), 3)
    right = sum(question.is_answered_by(text) for question, text in zip(asked, texts, strict=True))
    return {"answers": len(asked), "right": right, "answers_per_second": rate}


def robustness(served: Served, count: int = REQUESTS) -> Report:
    """Memory is first read after other such requests, which load whatever is loaded on first use."""
    warming = [_sent(served, *request) for request in progress(mixed("warming", _WARMING_REQUESTS))]
    memory, records = [served.megabytes()], []
    for number, request in enumerate(progress(mixed("measured", count)), start=1):
        records.append(_sent(served, *request))
        if number % 100 == 0 or number == count:
            memory.append(served.megabytes())
    good = [record for record in records if record["kind"].startswith("good")]
    figures = {
        "requests": count,
        "statuses": dict(sorted(Counter(str(record["status"]) for record in records).items())),
        "good": len(good),
        "good_answered": sum(record["status"] == 200 for record in good),
        "server_errors": sum(not 0 < record["status"] < 500 for record in (*warming, *records)),
        "misshapen_errors": sum(record["status"] >= 400 and not record["error"] for record in records),
        "logged_tracebacks": served.log.read_text(errors="replace").count("Traceback (most recent call last)"),
        "resident_mb_each_100": memory,
        "growth_mb": round(memory[-1] - memory[0], 1),
    }
    return Report(figures, records)


def _sent(served: Served, kind: str, path: str, body: bytes) -> dict[str, Any]:
    """The status is 0 if the connection broke, and 500 if a stream ended in an error."""
    record = {"kind": kind, "path": path, "body": body[:300].decode(errors="replace"), "error": None}
    try:
        response = served.client.post(path, content=body, headers={"Content-Type": "application/json"})
    except httpx.TransportError as error:
        return record | {"status": 0, "error": repr(error)}
    if response.is_success:
        streamed = response.headers["content-type"] == "text/event-stream"
        return record | {"status": 500 if streamed and not response.text.endswith("[DONE]\n\n") else 200}
    try:
        return record | {"status": response.status_code, "error": response.json()["error"]["message"]}
    except (ValueError, LookupError, TypeError):
        return record | {"status": response.status_code}
