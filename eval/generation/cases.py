"""The model-written, model-labelled requests that the following and routing suites run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from chatts_mm.errors import InputError
from chatts_mm.eval.report import mean, read_records

Record = dict[str, Any]
PARTS = {"dev": slice(0, None, 2), "test": slice(1, None, 2), "all": slice(None)}


def read_cases(name: str, part: str, limit: int | None) -> list[Record]:
    """The first `limit` cases of a part, each with its 0-based `line`. The files interleave their categories."""
    if part not in PARTS:
        raise InputError(f"There is no part {part!r}. Choose from {', '.join(PARTS)}.")
    records = read_records(Path(__file__).with_name(f"{name}.jsonl"))
    return [{"line": line, **record} for line, record in enumerate(records)][PARTS[part]][:limit]


def mean_by(records: Sequence[Record], group: str, score: str) -> dict[str, float | None]:
    return {name: mean([r[score] for r in records if r[group] == name]) for name in sorted({r[group] for r in records})}
