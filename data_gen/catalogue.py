"""Real metric names, with their units and plausible attributes."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from chatts_mm.data_gen.dice import Dice
from chatts_mm.data_gen.generator import Wish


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

    def wish(self, dice: Dice) -> Wish:
        return Wish(texture=self.texture, seasonal=self.seasonal and dice.chance(0.7), bounds=self.bounds)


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
