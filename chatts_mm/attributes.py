"""A series' attributes: what the generator builds a series from, and what the runtime measures on one."""

from dataclasses import dataclass


@dataclass(slots=True)
class Trend:
    """`start` is the first value and `change` the last minus the first, with season and events but without noise."""

    kind: str
    start: float
    change: float


@dataclass(slots=True)
class Season:
    """`period` is in points, and `amplitude` is peak to peak."""

    kind: str = "none"
    period: float = 0.0
    amplitude: float = 0.0


@dataclass(slots=True)
class Noise:
    kind: str
    std: float


@dataclass(slots=True)
class Event:
    """`start` is the first point that the event moves, `end` is one past its last, and `amplitude` is positive."""

    kind: str
    start: int
    end: int
    amplitude: float


@dataclass(slots=True)
class Attributes:
    trend: Trend
    season: Season
    noise: Noise
    events: list[Event]
    more: bool = False
    """Whether a long series may have smaller events than these."""
