"""`chatts-mm eval forecast`: its sections, gathered in one report."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from chatts_mm.assistant import Assistant
from chatts_mm.endpoint import Cache
from chatts_mm.errors import InputError
from chatts_mm.eval.forecast import events, gdelt, plain, time_mmd
from chatts_mm.eval.report import Report, gathered
from chatts_mm.forecasting.agents import LocalAgents

_PUBLIC = ("no-text", "time-mmd", "gdelt")
_CACHE = Path("runs") / "agents.sqlite"


def evaluate(
    make: Callable[[], Assistant], sections: Sequence[str], data: Path | None, part: str, limit: int | None
) -> Report:
    """If no section is named: all of them, or without `data` those that need none."""
    if data is None and (needy := [name for name in sections if name in _PUBLIC]):
        raise InputError(f"The {needy[0]} section needs --data.")
    folder = data or Path()

    @cache
    def bot() -> Assistant:
        assistant = make()
        _CACHE.parent.mkdir(exist_ok=True)
        assistant.forecaster.agents = LocalAgents(assistant.reader, Cache(_CACHE))
        return assistant

    runs = {
        "events": lambda: events.evaluate(bot(), part, limit),
        "speed": lambda: plain.speed(bot()),
        "no-text": lambda: plain.without_text(bot(), folder, limit),
        "time-mmd": lambda: time_mmd.evaluate(bot(), folder / "time_mmd", limit),
        "gdelt": lambda: gdelt.evaluate(folder / "gdelt", limit=limit),
    }
    return gathered(runs, sections or [name for name in runs if data or name not in _PUBLIC])
