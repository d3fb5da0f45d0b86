"""The command that makes training data."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from chatts_mm.app.options import Output
from chatts_mm.app.output import keep, notify
from chatts_mm.errors import InputError
from chatts_mm.writing import whole_file

if TYPE_CHECKING:
    from chatts_mm.data_gen.tsevol.teacher import Teacher


def _teacher(url: str | None, model: str | None, tokens: int, cache: Path | None, output: Path | None) -> "Teacher":
    from chatts_mm.data_gen.tsevol.teacher import Teacher
    from chatts_mm.endpoint import Cache, Endpoint

    if not url or not model:
        raise InputError("A teacher needs both --teacher URL and --teacher-model NAME.")
    if not cache and not output:
        raise InputError("A teacher's replies must be kept, so that a run can resume. Give -o or --cache.")
    cache = cache or Path(f"{output}.cache")
    keep([], [output, cache])
    endpoint = Endpoint(url, model)
    endpoint.cache = Cache(cache)
    notify(f"Replies are kept in {cache}. If this run stops, the same command resumes it.")
    return Teacher(endpoint, tokens)


def _write(records: Iterator[str], output: Path | None) -> None:
    if output is None:
        sys.stdout.writelines(records)
        return
    with whole_file(output) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(records)


def data(
    name: Annotated[str, Argument(help="series, uts, mts-shape, mts-local, numerical, ift, conversations or tsevol.")],
    count: Annotated[int, Option(min=1, help="Records; with a teacher, evolutions to ask for.")] = 1000,
    length: Annotated[int | None, Option(help="Points in each series, from 8 to 4,096. By default they vary.")] = None,
    seed: int = 0,
    workers: Annotated[int, Option(min=1, help="Processes; with a teacher, requests in flight.")] = 1,
    teacher: Annotated[str | None, Option(help="For tsevol: an OpenAI-compatible endpoint.", metavar="URL")] = None,
    teacher_model: Annotated[str | None, Option(help="The model's name there.", metavar="NAME")] = None,
    teacher_tokens: Annotated[int, Option(min=1, help="The most tokens in a reply.")] = 1024,
    cache: Annotated[Path | None, Option(dir_okay=False, help="Keep replies here, not in OUTPUT.cache.")] = None,
    output: Output = None,
) -> None:
    """Write synthetic data as JSON lines."""
    from chatts_mm.data_gen.export import lines
    from chatts_mm.data_gen.tsevol.eliminator import summary

    tally: Counter[str] = Counter()
    asked = (
        _teacher(teacher, teacher_model, teacher_tokens, cache, output) if teacher or teacher_model or cache else None
    )
    try:
        _write(lines(name, count, seed, length, workers, asked, tally), output)
    finally:
        if tally:
            notify(summary(tally))
        if asked and (unread := sum(subset is None for subset in asked.subsets.values())):
            notify(f"{unread} of {len(asked.subsets)} attribute subsets were unreadable; the catalogue's were used.")
