"""A detection together with its data, and with what documents and rules say about each incident."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

import numpy as np

from chatts_mm.detection.result import Detection, Interval
from chatts_mm.detection.timeline import Timeline
from chatts_mm.measure.clock import Clock
from chatts_mm.measure.subject import Indices
from chatts_mm.series import Series, SeriesSet


@dataclass(frozen=True)
class Document:
    text: str
    when: str


@dataclass(frozen=True)
class Fit:
    """A rule that an incident meets, in the user's words, and the measured facts that meet it."""

    rule: str
    facts: tuple[str, ...]


@dataclass(frozen=True)
class Understanding:
    """How a rule was read, and why some or all of it could not be checked."""

    rule: str
    reading: str
    problem: str | None = None


@dataclass(frozen=True)
class Incident(Interval):
    document: Document | None = None
    """The most relevant document of its time."""
    rules: tuple[Fit, ...] = ()
    """The most specific first."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Dossier(Detection):
    intervals: tuple[Incident, ...]
    data: SeriesSet = field(repr=False)
    clock: Clock = field(repr=False)
    """That of the scores."""
    places: dict[str, Indices] = field(repr=False)
    """For each series, where each of its rows lies among the scores."""
    rules: tuple[Understanding, ...] = ()

    @classmethod
    def of(cls, found: Detection, data: SeriesSet) -> Self:
        own = _fields(found)
        own["intervals"] = tuple(Incident(**_fields(one)) for one in found.intervals)
        places = dict(zip(data.names, Timeline.of(data).places, strict=True))
        return cls(**own, data=data, clock=Clock(Series("score", found.scores, found.times)), places=places)

    def rows(self, name: str, first: int, last: int) -> tuple[int, int]:
        """A series' own first and last row in a stretch of the scores."""
        places = self.places[name]
        return int(np.searchsorted(places, first)), int(np.searchsorted(places, last, "right")) - 1

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"rules": [asdict(rule) for rule in self.rules]}


def _fields(instance: Detection | Interval) -> dict[str, Any]:
    return {one.name: getattr(instance, one.name) for one in fields(instance)}
