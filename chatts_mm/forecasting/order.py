"""What a caller asks to be forecast, read and checked before any model is needed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from chatts_mm.documents import Documents, read_documents
from chatts_mm.errors import InputError
from chatts_mm.forecasting import COUNT
from chatts_mm.forecasting.future.when import horizon_of
from chatts_mm.forecasting.guidance import Anchor, Guidance, read_anchors, read_guidance
from chatts_mm.forecasting.history import History, history_of
from chatts_mm.generation.axis import MAX_POINTS
from chatts_mm.measure.grammar import Call
from chatts_mm.measure.names.resolve import NameResolver
from chatts_mm.reading.read import read_series

MAX_COUNT = 10_000
MAX_VALUES = 50_000_000
_SCENARIO_CHARACTERS = 12_000


@dataclass(frozen=True)
class Texts:
    """What is known beside the numbers. A `guidance` takes the agents' place."""

    scenario: str = ""
    documents: Documents | None = None
    anchors: Sequence[Anchor] = ()
    guidance: Guidance | None = None
    restated: Call | None = None
    names: NameResolver | None = None

    @property
    def unread(self) -> bool:
        """Whether there is anything for the agents."""
        return bool(self.scenario or self.documents)

    @property
    def given(self) -> Guidance:
        return (self.guidance or Guidance()).adding(self.anchors)


@dataclass(frozen=True)
class Order:
    history: History
    horizon: int
    texts: Texts = Texts()
    count: int = COUNT
    seed: int = 0

    def __post_init__(self) -> None:
        horizon, count = self.horizon, self.count
        if not _is_within(horizon, MAX_POINTS):
            raise InputError(f"The horizon must be a whole number of steps from 1 to {MAX_POINTS:,}; {horizon} is not.")
        if not _is_within(count, MAX_COUNT):
            raise InputError(f"The count of paths must be a whole number from 1 to {MAX_COUNT:,}; {count} is not.")
        if int(count) * len(self.history.data) * int(horizon) > MAX_VALUES:
            raise InputError(f"The paths may hold {MAX_VALUES:,} values in all. Ask for fewer paths, series or steps.")
        self.texts.given.check(self.history.data.names, horizon)


def _is_within(number: object, most: int) -> bool:
    return isinstance(number, Integral) and not isinstance(number, bool) and 1 <= int(number) <= most


def read_order(
    data: Any, horizon: int | str, scenario: str | None, documents: Any, anchors: Any, guidance: Any, **drawing: int
) -> Order:
    """From the arguments of `Assistant.forecast`. `drawing` is the count and the seed."""
    if not isinstance(scenario, str | None) or len(scenario or "") > _SCENARIO_CHARACTERS:
        raise InputError(f"A scenario is a text of at most {_SCENARIO_CHARACTERS:,} characters.")
    if guidance is not None and (scenario or documents is not None):
        raise InputError("A guidance stands in for the scenario and the documents. Give it or them.")
    history = history_of(read_series(data))
    if isinstance(horizon, str):
        horizon = int(horizon) if horizon.strip().removeprefix("-").isdecimal() else _steps(horizon, history)
    texts = Texts(
        (scenario or "").strip(),
        None if documents is None else read_documents(documents),
        read_anchors(anchors, history.data.names),
        None if guidance is None else read_guidance(guidance),
    )
    return Order(history, horizon, texts, **drawing)


def _steps(words: str, history: History) -> int:
    if history.rhythm is None and re.search(r"(?i)hour|day|week|month|year", words):
        raise InputError(f'The data has no times, so "{words}" has no length in it. Give a number of steps.')
    return horizon_of(words, history.future(1))[1]
