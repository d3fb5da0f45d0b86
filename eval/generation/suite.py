"""`chatts-mm eval generation`: its sections, gathered in one report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from chatts_mm.assistant import Assistant
from chatts_mm.eval.generation.fidelity import evaluate_fidelity
from chatts_mm.eval.generation.following import evaluate_following
from chatts_mm.eval.generation.routing import evaluate_routing
from chatts_mm.eval.generation.speed import evaluate_speed
from chatts_mm.eval.report import Report, gathered
from chatts_mm.generation.drawing import Method
from chatts_mm.generation.generated import Generated


@dataclass(frozen=True)
class _Without:
    """An assistant that generates with part of the method left out."""

    assistant: Assistant
    method: Method

    def generate(self, text: str, /, *, length: int, count: int, seed: int) -> Generated:
        return self.assistant.generate(text, length, count, seed, method=self.method)

    def edit(self, data: Any, text: str, /, *, seed: int) -> Generated:
        return self.assistant.edit(data, text, seed)


def evaluate(
    make: Callable[[], Assistant], sections: Sequence[str], data: Path | None, part: str, steps: int, limit: int | None
) -> Report:
    """All the sections, if none is named."""
    bot = cache(make)

    runs: dict[str, Callable[[], Report]] = {
        "following": lambda: evaluate_following(bot(), part, limit),
        "routing": lambda: evaluate_routing(bot(), part, limit),
        "speed": lambda: evaluate_speed(bot()),
        "unblended": lambda: evaluate_following(_Without(bot(), Method(blended=False)), part, limit),
        "words-only": lambda: evaluate_following(_Without(bot(), Method(timed=False)), part, limit),
        "fidelity": lambda: evaluate_fidelity(data, Path("runs") / "fidelity", steps, limit, ablate=True),
    }
    return gathered(runs, sections or list(runs))
