"""What detection returns."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, TextIO

import numpy as np
import pandas as pd

from chatts_mm.series import Floats
from chatts_mm.writing import as_text, write_csv

THRESHOLD = 1.0

Kind = Literal[
    "spike",
    "dip",
    "surge",
    "drop",
    "level shift up",
    "level shift down",
    "drift up",
    "drift down",
    "burst of noise",
    "stuck",
    "gap",
    "counter reset",
]
"""A surge or drop is a spike or dip that went on for a while. A level shift had not ended when the data did."""


@dataclass(frozen=True)
class Movement:
    """What one series did in an incident. `onset`, `end` and `peak` index `Detection.scores`."""

    series: str
    kind: Kind
    onset: int
    end: int
    peak: int
    direction: int
    """1 for up, -1 for down, 0 for neither."""
    value: float | None
    """At the peak, in the data's unit; for a level shift or a drift, the new level. None in a gap."""
    expected: float | None
    unit: str | None = None
    per_step: bool = False
    """Whether `value` and `expected` are what a cumulative counter added in one step."""

    @property
    def size(self) -> float | None:
        return None if self.value is None or self.expected is None else self.value - self.expected


@dataclass(frozen=True)
class Interval:
    """One incident, from `start` to `end` inclusive. That of a level shift covers only the change."""

    start: int
    end: int
    times: tuple[pd.Timestamp, pd.Timestamp] | None
    score: float
    movements: tuple[Movement, ...]
    """One for each series involved, the one that moved first in front."""
    leader: str | None = None
    """The series that clearly moved before the others; None if there is one series or they moved together."""

    @property
    def series(self) -> list[str]:
        return [movement.series for movement in self.movements]

    @property
    def kind(self) -> Kind:
        return self.movements[0].kind

    @property
    def together(self) -> bool:
        return len(self.movements) > 1 and self.leader is None

    def to_dict(self) -> dict[str, Any]:
        times = self.times and [time.isoformat(sep=" ") for time in self.times]
        movements = [asdict(movement) for movement in self.movements]
        return asdict(self) | {"times": times, "series": self.series, "kind": self.kind, "movements": movements}


@dataclass(frozen=True, eq=False)
class Detection:
    scores: Floats
    """(length,), higher is more anomalous. Above `threshold` lie just the points that stand out in an incident."""
    intervals: tuple[Interval, ...]
    """The most serious first."""
    times: pd.DatetimeIndex | None = None
    notes: tuple[str, ...] = ()
    threshold: float = THRESHOLD

    def to_frame(self) -> pd.DataFrame:
        """A row for each point: its score, and the rank, kind and series of the listed incident that it is in."""
        ranks = np.zeros(len(self.scores), int)
        for rank, interval in reversed(list(enumerate(self.intervals, start=1))):
            ranks[interval.start : interval.end + 1] = rank
        columns = {
            "score": self.scores,
            "anomalous": self.scores > self.threshold,
            "incident": pd.arrays.IntegerArray(ranks, ranks == 0),
            "kind": np.array(["", *(interval.kind for interval in self.intervals)], object)[ranks],
            "series": np.array(["", *("; ".join(interval.series) for interval in self.intervals)], object)[ranks],
        }
        index = pd.RangeIndex(len(ranks), name="step") if self.times is None else self.times.rename("time")
        return pd.DataFrame(columns, index)

    def to_csv(self, target: str | Path | TextIO) -> None:
        frame = self.to_frame()
        cells = {"; ".join(one.series): "; ".join(map(as_text, one.series)) for one in self.intervals}
        frame["series"] = frame["series"].map({"": ""} | cells)
        write_csv(frame, target)

    def to_dict(self) -> dict[str, Any]:
        """For JSON."""
        return {
            "threshold": self.threshold,
            "intervals": [interval.to_dict() for interval in self.intervals],
            "notes": list(self.notes),
            "times": None if self.times is None else [time.isoformat(sep=" ") for time in self.times],
            "scores": self.scores.tolist(),
        }
