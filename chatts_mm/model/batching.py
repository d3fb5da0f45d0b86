"""Threads pool their jobs, and whichever is waiting runs the next step for all. So there is no thread to stop."""

from collections.abc import Callable
from threading import Condition
from typing import Generic, Protocol, TypeVar

_LINGER = 0.01
"""Seconds that a step waits for the threads of the last one, which are choosing their tokens."""


class Job(Protocol):
    @property
    def done(self) -> bool: ...


J = TypeVar("J", bound=Job)


class Batcher(Generic[J]):
    """`step` gets the waiting jobs, longest waiting first, and returns those that it advanced. One runs at a time."""

    def __init__(self, step: Callable[[list[J]], list[J]]) -> None:
        self._step, self._changed = step, Condition()
        self._waiting: list[J] = []
        self._leader: J | None = None
        self._expected = 0

    def finish(self, job: J) -> None:
        """Return when the job is done. If this thread is interrupted, the others go on without it."""
        try:
            with self._changed:
                self._waiting.append(job)
                self._changed.notify_all()
            while jobs := self._lead(job):
                advanced = self._step(jobs)
                with self._changed:
                    self._expected = len(self._waiting) + (not advanced)  # if none could run, the next step lingers
                    left = [one for one in self._waiting if not one.done]
                    self._waiting, self._leader = sorted(left, key=advanced.__contains__), None
                    self._changed.notify_all()
        finally:
            with self._changed:
                if self._leader is job or not job.done:
                    self._waiting = [one for one in self._waiting if one is not job and not one.done]
                    self._leader = None if self._leader is job else self._leader
                    self._changed.notify_all()

    def _lead(self, job: J) -> list[J]:
        """The jobs of the next step, once it is this thread's to run. None if other threads have done its job."""
        with self._changed:
            self._changed.wait_for(lambda: job.done or self._leader is None)
            if job.done:
                return []
            self._leader = job
            self._changed.wait_for(lambda: len(self._waiting) >= self._expected, _LINGER)
            return list(self._waiting)
