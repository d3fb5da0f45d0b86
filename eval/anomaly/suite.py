"""`chatts-mm eval anomaly`: its sections, gathered in one report."""

from collections.abc import Callable, Sequence
from pathlib import Path

from chatts_mm.errors import InputError
from chatts_mm.eval.anomaly.benchmarks import evaluate_nab, evaluate_sets
from chatts_mm.eval.anomaly.quiet import evaluate_quiet
from chatts_mm.eval.anomaly.speed import evaluate_speed
from chatts_mm.eval.report import Report, gathered

_FOLDERS = {"sets": "mindts", "nab": "nab", "mindts": "mindts"}


def _evaluate_mindts(folder: Path, limit: int | None) -> Report:
    """Imported on use, as no other section needs torch."""
    from chatts_mm.eval.anomaly import mindts

    return mindts.evaluate(folder, limit)


def evaluate(data: Path | None, sections: Sequence[str], limit: int | None) -> Report:
    """`data` holds the folders mindts/ and nab/. If no section is named, all run; without `data`, all that can."""
    folders = {name: (data or Path()) / folder for name, folder in _FOLDERS.items()}
    runs: dict[str, Callable[[], Report]] = {
        "sets": lambda: evaluate_sets(folders["sets"], limit),
        "nab": lambda: evaluate_nab(folders["nab"], limit),
        "quiet": lambda: evaluate_quiet(limit),
        "speed": lambda: evaluate_speed(limit),
        "mindts": lambda: _evaluate_mindts(folders["mindts"].parent, limit),
    }
    if limit is not None and limit < 1:
        raise InputError(f"The limit must be at least 1, not {limit}.")
    chosen = sections or [name for name in runs if data or name not in folders]
    if lacking := [name for name in chosen if name in folders and not (data and folders[name].is_dir())]:
        raise InputError(f"The section {lacking[0]!r} needs --data: a folder that holds {_FOLDERS[lacking[0]]}/.")
    return gathered(runs, chosen)
