"""Real metric names, with their units and plausible attributes."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from chatts_mm.dice import Dice


@dataclass(frozen=True)
class Metric:
    domain: str
    name: str
    column: str
    spoken: tuple[str, ...]
    unit: str | None
    bounds: tuple[float, float]
    texture: str
    seasonal: bool


@cache
def metrics() -> tuple[Metric, ...]:
    with (Path(__file__).parent / "metrics.tsv").open(encoding="utf-8") as file:
        return tuple(
            Metric(
                row["domain"],
                row["name"],
                row["column"],
                tuple(words.strip() for words in row["spoken"].split(",")),
                row["unit"] or None,
                (float(row["low"]), float(row["high"])),
                row["texture"],
                row["seasonal"] == "1",
            )
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        )


def draw_metrics(dice: Dice, count: int) -> list[Metric]:
    """Distinct metrics of one domain."""
    domain = dice.choice(metrics()).domain
    return dice.sample([metric for metric in metrics() if metric.domain == domain], count)


@cache
def _by_words() -> dict[str, Metric]:
    return {words.lower(): metric for metric in metrics()[::-1] for words in (*metric.spoken, metric.name)}


def metric_named(name: str) -> Metric | None:
    """The metric that the name, or its longest run of words, is a way to say."""
    words = name.lower().replace("_", " ").split()
    runs = (words[i : i + size] for size in range(len(words), 0, -1) for i in range(len(words) - size, -1, -1))
    forms = (form for run in map(" ".join, runs) for form in (run, run.removesuffix("s")))
    return next((_by_words()[form] for form in forms if form in _by_words()), None)
