"""The command that makes training data."""

import sys
from typing import Annotated

from typer import Argument, Option

from chatts_mm.app.options import Output
from chatts_mm.app.output import replacing


def data(
    name: Annotated[str, Argument(help="series, uts, mts-shape, mts-local, numerical, ift or conversations.")],
    count: Annotated[int, Option(min=1)] = 1000,
    length: Annotated[int | None, Option(help="Points in each series, from 8 to 4,096. By default they vary.")] = None,
    seed: int = 0,
    workers: Annotated[int, Option(min=1)] = 1,
    output: Output = None,
) -> None:
    """Write synthetic data as JSON lines."""
    from chatts_mm.data_gen.export import lines

    records = lines(name, count, seed, length, workers)
    if output is None:
        sys.stdout.writelines(records)
        return
    with replacing(output) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(records)
