"""What ScenarioDiff's agents are given, and what they must do, whoever plays them."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol

import pandas as pd

from chatts_mm.diffusion.conditions import HISTORY, SENTENCE_END
from chatts_mm.documents import Documents, most_relevant, ranked_by_step
from chatts_mm.encoders.text import Embed
from chatts_mm.forecasting.fan import Fan
from chatts_mm.forecasting.guidance import Guidance
from chatts_mm.forecasting.history import History
from chatts_mm.measure.grammar import Call
from chatts_mm.measure.names.resolve import NameResolver

_BULLET = re.compile(r"(?m)^[ \t]*(?:[-*\u2022]|\d{1,2}[.)])[ \t]+")
_PASSAGE = 320
_OLDER, _OLDER_RANKED = 20, 300
"""Of the latest documents before those steps, the most relevant are still read for plans."""


class Document(NamedTuple):
    text: str
    time: pd.Timestamp | None

    @property
    def date(self) -> str:
        return "" if self.time is None else self.time.isoformat(sep=" ").removesuffix(" 00:00:00")


Bags = dict[int, list[Document]]
"""The best documents of each step that has any. Step 0 is the origin; under `-HISTORY` are the older ones."""


@dataclass(frozen=True, eq=False)
class Case:
    history: History
    horizon: int
    fans: Sequence[Fan]
    """The no-text forecast of each series."""
    names: NameResolver
    bags: Bags
    scenario: str = ""
    restated: Call | None = None
    """The scenario's clauses, if a chat has already written them."""


class Agents(Protocol):
    def guide(self, case: Case) -> Guidance:
        """The evidence of each step, then a scenario for the horizon, then its anchors."""


def bags_of(documents: Documents, history: History, embed: Embed, steps: int = HISTORY) -> Bags:
    """This is the agents' only way to the documents, and it passes none that is dated after the origin."""
    series, documents, first = history.data[0], history.known(documents), max(0, len(history) - steps)
    older = (documents.steps(series) < first).nonzero()[0][-_OLDER_RANKED:]
    if len(older) > _OLDER:
        older = older[most_relevant([documents.texts[i] for i in older], history.topic, embed, _OLDER)]
    ranked = ranked_by_step(documents, series, history.topic, embed, first)
    places = {-steps: sorted(older.tolist())} | dict(enumerate(ranked, start=first + 1 - len(series)))
    return {
        step: [Document(documents.texts[i], None if documents.times is None else documents.times[i]) for i in bag]
        for step, bag in places.items()
        if bag
    }


def bags_until(bags: Bags, back: int) -> Bags:
    """Those that an origin so many steps earlier would have had in its history."""
    return {step + back: bag for step, bag in bags.items() if -HISTORY < step + back <= 0}


@lru_cache(maxsize=4096)
def passages(text: str, size: int = _PASSAGE) -> list[str]:
    """Whole sentences, joined up to the size that a small model reads well. Each item of a list stands alone."""
    found: list[str] = []
    for item in _BULLET.split(text):
        start = len(found)
        for piece in (
            piece for sentence in SENTENCE_END.split(item.strip()) for piece in textwrap.wrap(sentence, size)
        ):
            fits = len(found) > start and len(found[-1]) + len(piece) < size
            found.append(f"{found.pop()} {piece}" if fits else piece)
    return found
