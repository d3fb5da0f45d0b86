"""What every suite returns, and the helpers they share."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from chatts_mm.errors import InputError

T = TypeVar("T")


@dataclass
class Report:
    figures: dict[str, Any]
    predictions: list[dict[str, Any]] = field(default_factory=list)


def gathered(runs: Mapping[str, Callable[[], Report]], sections: Sequence[str]) -> Report:
    """The reports of the named sections as one."""
    if unknown := [name for name in sections if name not in runs]:
        raise InputError(f"There is no section {unknown[0]!r}. Choose from: {', '.join(runs)}.")
    reports = {name: runs[name]() for name in sections}
    predictions = [{"section": name, **record} for name, report in reports.items() for record in report.predictions]
    return Report({name: report.figures for name, report in reports.items()}, predictions)


def mean(values: Sequence[float]) -> float | None:
    return round(sum(values) / len(values), 3) if values else None


def progress(items: Sequence[T]) -> Iterable[T]:
    bar: Iterable[T] = tqdm(items, disable=None, leave=False)
    return bar


def read_records(path: Path) -> Any:
    """A JSON file, or the lines of a JSONL file."""
    try:
        text = path.read_text(encoding="utf-8")
        return [json.loads(line) for line in text.splitlines() if line] if path.suffix == ".jsonl" else json.loads(text)
    except (OSError, ValueError) as error:
        raise InputError(f"Could not read {path}: {error}") from error
