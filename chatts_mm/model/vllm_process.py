"""`vllm serve` on the loopback: started, restarted whenever it dies, and never left behind."""

import logging
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from threading import Event, Lock, Thread

import httpx

from chatts_mm.errors import EngineUnavailable, InputError
from chatts_mm.model.kept import cache_folder, say

PROGRAM_VARIABLE = "CHATTS_MM_VLLM"
_START_SECONDS, _STOP_SECONDS = 1800, 5
_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 60.0
_LOGS, _QUOTED = 10, 5
_TIED = f'exec 3<&0; (trap "" TERM; read _ <&3; kill 0; sleep {_STOP_SECONDS}; kill -9 0) & exec "$@" 3<&- </dev/null'
"""Runs a program beside a watcher, which ends their whole process group once its input closes: when we die, it does."""


def find_program() -> str:
    if program := shutil.which(wanted := os.environ.get(PROGRAM_VARIABLE) or "vllm"):
        return os.path.abspath(program)
    raise InputError(
        f"There is no program {wanted!r}. Install vLLM in any environment, and put its vllm program on PATH or name "
        f"it in {PROGRAM_VARIABLE}. Or use a running server, with --vllm-url."
    )


class Supervisor:
    """`url` is None while the server is down. `model` holds the model's folder in place while it is read."""

    def __init__(self, program: str, model: Callable[[], AbstractContextManager[Path]], options: Sequence[str]) -> None:
        self._program, self._model, self._options = program, model, options
        self.key, self.log = secrets.token_hex(32), _new_log()
        self.url: str | None = None
        self.process: subprocess.Popen[bytes] | None = None
        self._stopped, self._lock = Event(), Lock()
        self._start()
        Thread(target=self._watch, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._end()

    def _start(self) -> None:
        with self._model() as folder:
            say(f"Starting vLLM. Its log is {self.log}.")
            try:
                self.url = self._awaited(*self._launch(folder))
            except BaseException:
                self._end()
                raise

    def _launch(self, folder: Path) -> tuple["subprocess.Popen[bytes]", str, int]:
        """The process, its URL, and where its part of the log starts."""
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        ours = ["--host", "127.0.0.1", "--port", str(port), "--disable-uvicorn-access-log"]
        command = ["/bin/sh", "-c", _TIED, "sh", self._program, "serve", str(folder), *self._options, *ours]
        inward = {"VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
        env = inward | dict(os.environ, VLLM_API_KEY=self.key, VLLM_NO_USAGE_STATS="1", DO_NOT_TRACK="1")
        env["PATH"] = os.pathsep.join([os.path.dirname(self._program), *os.get_exec_path()])  # for its compilers
        with self._lock, self.log.open("ab") as log:
            if self._stopped.is_set():
                raise EngineUnavailable("vLLM has been stopped.")
            start = log.tell()
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=env, start_new_session=True
            )
            return self.process, f"http://127.0.0.1:{port}", start

    def _awaited(self, process: "subprocess.Popen[bytes]", url: str, start: int) -> str:
        deadline = time.monotonic() + _START_SECONDS
        with httpx.Client(trust_env=False) as client:
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    if client.get(f"{url}/health").is_success:
                        return url
                time.sleep(0.2)
        fault = f"was not ready after {_START_SECONDS} s" if process.poll() is None else "failed to start"
        raise EngineUnavailable(f"vLLM {fault}. From its log, {self.log}:\n{_last_words(self.log, start)}")

    def _watch(self) -> None:
        """The pause doubles with each failure, until the server has stayed up for longer than the longest."""
        pause, warn = _FIRST_PAUSE, logging.getLogger("chatts_mm").warning
        fault = died = f"vLLM has died. Its log is {self.log}."
        while True:
            since = time.monotonic()
            if process := self.process:
                process.wait()
            self._end()
            pause = _FIRST_PAUSE if time.monotonic() - since > _LONGEST_PAUSE else pause
            if not self._stopped.is_set():
                warn("note: %s It starts again in %g s.", fault, pause)
            if self._stopped.wait(pause):
                return
            pause, fault = min(2 * pause, _LONGEST_PAUSE), died
            try:
                self._start()
            except (EngineUnavailable, InputError, OSError) as error:
                fault = f"{error}\n"

    def _end(self) -> None:
        """With its workers, which may have outlived it."""
        with self._lock:
            process, self.process, self.url = self.process, None, None
            if process and process.stdin:
                process.stdin.close()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_STOP_SECONDS)
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def _new_log() -> Path:
    folder = cache_folder("logs")
    for old in sorted(folder.glob("vllm-*.log"))[: 1 - _LOGS]:
        old.unlink(missing_ok=True)
    return folder / f"vllm-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.log"


def _last_words(log: Path, start: int) -> str:
    """With the first error before them, since a worker's is followed by a long traceback of the server's."""
    lines = [line[:400] for line in log.read_bytes()[start:].decode(errors="replace").splitlines() if line.strip()]
    causes = [line for line in lines[:-_QUOTED] if re.search(r"\w(Error|Exception): ", line) and "WARNING" not in line]
    return "\n".join([*causes[:1], *lines[-_QUOTED:]])
