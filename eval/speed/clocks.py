"""Wall time and peak memory of work that is done in another process."""

import multiprocessing
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from statistics import median
from threading import Event, Thread
from typing import Any

import psutil

from chatts_mm.errors import InputError

_POLL_SECONDS = 0.02


@dataclass
class Timing:
    seconds: float = 0.0
    first: float | None = None
    """Until the first piece of text."""
    megabytes: float = 0.0
    text: str = ""


def summary(timings: Sequence[Timing]) -> dict[str, float]:
    """Median times, and the highest memory."""
    firsts = [one.first for one in timings if one.first is not None]
    figures = {"first_token_s": median(firsts)} if firsts else {}
    figures["seconds"] = median(one.seconds for one in timings)
    return {name: round(value, 4) for name, value in figures.items()} | {"mb": round(max(t.megabytes for t in timings))}


def timed(pieces: Callable[[], Iterator[str] | object]) -> Timing:
    """Of a call, and of the text that it may yield."""
    start, timing = time.perf_counter(), Timing()
    for piece in made if isinstance(made := pieces(), Iterator) else ():
        timing.first = timing.first or time.perf_counter() - start
        timing.text += piece
    timing.seconds = time.perf_counter() - start
    return timing


def watched(process: psutil.Process, work: Callable[[], Timing]) -> Timing:
    """With the process's highest resident memory meanwhile."""
    done, seen = Event(), [0]

    def poll() -> None:
        with suppress(psutil.Error):
            while seen.append(process.memory_info().rss) or not done.wait(_POLL_SECONDS):  # type: ignore[func-returns-value]
                pass

    (thread := Thread(target=poll)).start()
    try:
        timing = work()
    finally:
        done.set()
        thread.join()
    timing.megabytes = max(seen) / 1e6
    return timing


def command(words: Sequence[str], typed: str = "") -> Timing:
    """From the start of a program to its end."""
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdin and process.stdout and process.stderr
        process.stdin.write(typed.encode())
        process.stdin.close()
        errors, source, sink = list[bytes](), process.stdout, process.stderr
        (reading := Thread(target=lambda: errors.append(sink.read()))).start()

        def pieces() -> Iterator[str]:
            while piece := os.read(source.fileno(), 2**16):
                yield piece.decode(errors="replace")
            process.wait()

        timing = watched(psutil.Process(process.pid), lambda: timed(pieces))
        reading.join()
    if process.returncode:
        raise InputError(f"{' '.join(words)[:200]} failed: {errors[0].decode(errors='replace')[-500:].strip()}")
    return timing


Worker = Callable[..., Timing]


@contextmanager
def worker() -> Iterator[Worker]:
    """A fresh Python, which runs functions that time themselves. What they load stays loaded."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        process = psutil.Process(pool.submit(os.getpid).result())

        def run(function: Callable[..., Timing], *arguments: Any) -> Timing:
            return watched(process, lambda: pool.submit(function, *arguments).result())

        yield run
