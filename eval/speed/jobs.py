"""The work that is timed, and its data. No two jobs share data or words, so none is served from a cache."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

NAMES = ("cpu", "memory", "latency", "requests")
TASKS = ("read", "ask", "generate", "forecast", "detect")
_POINTS, _LENGTH, _HORIZON = 1000, 128, 24
_DESCRIPTIONS = (
    "a slow rise with a dip near the end",
    "noisy sales that fall and then level off",
    "steady load with one sharp spike in the middle",
    "temperature with a smooth cycle and a slight upward drift",
    "a flat line that jumps up halfway",
)


def table(points: int, seed: int, names: tuple[str, ...] = NAMES) -> pd.DataFrame:
    """Each column has a daily cycle at 15-minute steps, noise, a drift and a spike."""
    random, steps = np.random.default_rng([points, seed]), np.arange(points)
    values = 50 + 10 * np.sin(steps * 2 * np.pi / 96) + random.normal(size=(len(names), points)) + 5 * steps / points
    values[range(len(names)), random.integers(points, size=len(names))] += 40
    times = pd.date_range("1990-01-01", periods=points, freq="15min", name="time")
    return pd.DataFrame(values.T.round(3), times, list(names))


@dataclass(frozen=True)
class Job:
    """At `scale` 1, a file has 1,000 rows of four series, a forecast 24 steps, and a generated series 128 points."""

    task: str
    folder: Path
    scale: int = 1
    seed: int = 0
    tokens: int = 0
    """Of our answer, for the baseline to write as many."""

    @property
    def file(self) -> Path:
        """Written on first use."""
        if not (path := self.folder / f"{self.task}-{self.scale}-{self.seed}.csv").exists():
            table(_POINTS * self.scale, self.seed).to_csv(path)
        return path

    @property
    def words(self) -> str:
        if self.task == "generate":
            return _DESCRIPTIONS[self.seed % len(_DESCRIPTIONS)]
        return f"When did {NAMES[self.seed % len(NAMES)]} peak?"

    @property
    def length(self) -> int:
        return _LENGTH * self.scale

    @property
    def horizon(self) -> int:
        return _HORIZON * self.scale
