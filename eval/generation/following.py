"""The following suite: do generated and edited series have the properties that the request states?"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np
from scipy.spatial.distance import pdist

from chatts_mm.errors import InputError
from chatts_mm.eval.generation.cases import Record, mean_by, read_cases
from chatts_mm.eval.generation.edit_rules import edit_passes, sources
from chatts_mm.eval.generation.rules import VALUE_RULES, Check, passes
from chatts_mm.eval.report import Report, mean, progress
from chatts_mm.series import Floats

LENGTH = 256
NEAR_IDENTICAL = 0.01


class Generator(Protocol):
    def generate(self, text: str, /, *, length: int, count: int, seed: int) -> Any: ...

    def edit(self, data: Any, text: str, /, *, seed: int) -> Any: ...


def distances(samples: Floats) -> Floats:
    """The RMS difference of each pair of samples, with each variable in units of its standard deviation over time."""
    spread = samples.std(axis=2).mean(axis=0)
    flat = (samples / np.where(spread > 0, spread, 1)[:, None]).reshape(len(samples), -1)
    return np.asarray(pdist(flat) / np.sqrt(flat.shape[1]))


def _scored(case: Record, verdicts: Sequence[Sequence[bool]]) -> Record:
    """The record of a case, from one row of verdicts a sample and one column a check."""
    shares = np.mean(verdicts, axis=0).tolist()
    failed = [{**check, "passed": share} for check, share in zip(case["checks"], shares, strict=True) if share < 1]
    stated = [share for check, share in zip(case["checks"], shares, strict=True) if check["rule"] in VALUE_RULES]
    return {**case, "passed": float(np.all(verdicts, axis=1).mean()), "failed": failed, "stated_values": stated}


def _run(case: Record, draw: Callable[[], Any], length: int, judge: Callable[..., bool]) -> Record:
    """Draws and judges a case's samples. A refusal, or an array of the wrong shape, fails every check."""
    checks: list[Check] = case["checks"]
    nothing = _scored(case, [[False] * len(checks)])
    try:
        samples = np.asarray(draw().values, dtype=np.float64)
    except InputError as error:
        return {**nothing, "error": str(error)}
    if samples.ndim != 3 or not samples.size or samples.shape[2] != length:
        return {**nothing, "error": f"Expected the shape (count, variables, {length}), got {samples.shape}."}
    record = _scored(case, [[judge(sample, check, checks) for check in checks] for sample in samples])
    if len(samples) > 1 and np.isfinite(samples).all():
        apart = distances(samples)
        record |= {"diversity": float(apart.mean()), "near_identical": bool(apart.min() < NEAR_IDENTICAL)}
    return record


def _generated(bot: Generator, case: Record, count: int) -> Record:
    length = case.get("length", LENGTH)
    return _run(
        case, partial(bot.generate, case["text"], length=length, count=count, seed=case["line"]), length, passes
    )


def _edited(bot: Generator, case: Record) -> Record:
    source = sources()[case["source"]]
    draw = partial(bot.edit, [source.copy()], case["text"], seed=case["line"])
    return _run(case, draw, len(source), partial(edit_passes, source))


def evaluate_following(bot: Generator, part: str, limit: int | None, count: int = 8) -> Report:
    """`limit` caps the requests and the edits separately. Diversity and stated values cover the requests only."""
    requests = [_generated(bot, case, count) for case in progress(read_cases("requests", part, limit))]
    edits = [_edited(bot, case) for case in progress(read_cases("edits", part, limit))]
    varied = [record for record in requests if "diversity" in record]
    figures = {
        "requests": len(requests),
        "passed": mean([record["passed"] for record in requests]),
        "by_category": mean_by(requests, "category", "passed"),
        "stated_values_passed": mean([share for record in requests for share in record["stated_values"]]),
        "edits": len(edits),
        "edits_passed": mean([record["passed"] for record in edits]),
        "diversity": mean([record["diversity"] for record in varied]),
        "near_identical": mean([record["near_identical"] for record in varied]),
        "errors": sum("error" in record for record in requests + edits),
    }
    return Report(figures, requests + edits)
