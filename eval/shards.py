"""Spreading a suite's items over several processes, and joining what they saved."""

import re
from pathlib import Path
from typing import Any

from chatts_mm.errors import InputError
from chatts_mm.eval.report import read_records

WHOLE = slice(None)


def shard_of(text: str | None) -> slice:
    """The items that "3/16" takes: the third of every sixteen."""
    if text is None:
        return WHOLE
    match = re.fullmatch(r"([1-9]\d*)/([1-9]\d*)", text)
    if not match or int(match[1]) > int(match[2]):
        raise InputError(f"A shard is one of several, from 1/16 to 16/16 for example; {text!r} is not.")
    return slice(int(match[1]) - 1, None, int(match[2]))


def joined(folder: Path, suite: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The settings and the predictions of one whole run, from the reports of its shards."""
    saved = [read_records(path) for path in sorted(folder.glob("*.json"))]
    shards = [one for one in saved if isinstance(one, dict) and "shard" in one and one["run"]["suite"] == suite]
    if not shards:
        raise InputError(f"{folder} holds no report of the {suite} suite that was saved with --shard.")
    run, count = shards[0]["run"], shard_of(shards[0]["shard"]).step
    if any(one["run"] != run for one in shards):
        raise InputError(f"The shards in {folder} are of runs with different settings. Give each run its own folder.")
    found, wanted = [one["shard"] for one in shards], [f"{i + 1}/{count}" for i in range(count)]
    if missing := [name for name in wanted if name not in found]:
        raise InputError(f"{folder} lacks shard {', '.join(missing)}.")
    if len(found) > count:
        raise InputError(f"{folder} holds {len(found)} shards of a run that has {count}.")
    return run, sorted((made for one in shards for made in one["predictions"]), key=lambda made: made["idx"])
