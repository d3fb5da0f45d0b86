"""The teacher: an OpenAI-compatible endpoint that selects attributes and evolves questions."""

import threading
from collections import defaultdict
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from chatts_mm.encoders.taxonomy import EVENTS, NOISES, TRENDS
from chatts_mm.endpoint import Endpoint
from chatts_mm.generation.catalogue import Metric

if TYPE_CHECKING:
    TrendKind = str
    NoiseKind = str
    EventKind = str
else:
    TrendKind, NoiseKind, EventKind = Literal[TRENDS], Literal[NOISES], Literal[EVENTS]

STEPS = {
    "depth": "Ask a deeper question, which needs the old and the new facts together.",
    "breadth": "Ask a different question, about the new facts.",
    "constraint": "Add a condition to the question, such as a threshold, options or an answer format.",
    "reasoning": "Ask a question that takes reasoning: a rule to apply, a comparison or a likely cause.",
    "situation": "Set the question in a real situation, where someone must make a decision.",
}
_MAX_EVENT_KINDS = 6
_SELECTING = (
    "Given a metric, choose the attributes that its time series could plausibly have. Reply in one line of JSON with: "
    f"trends (from: {', '.join(TRENDS)}), periodic (true or false), noises (from: {', '.join(NOISES)}), "
    f"events (at most {_MAX_EVENT_KINDS}, from: {', '.join(EVENTS)})."
)
_EVOLVING = (
    "You write a new question and its answer about time series, from an old pair and new facts. "
    "The reader sees the series but not the facts, so the question must stand alone and not give its answer away. "
    "The answer names the metric and uses only the facts, with their exact figures. "
    'Reply in JSON: {"question": "...", "answer": "..."}'
)

Form = TypeVar("Form", bound=BaseModel)


class Subset(BaseModel):
    """The attributes that suit a metric."""

    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})
    trends: list[TrendKind] = Field(min_length=1, max_length=len(TRENDS))
    periodic: bool
    noises: list[NoiseKind] = Field(min_length=1, max_length=len(NOISES))
    events: list[EventKind] = Field(max_length=_MAX_EVENT_KINDS)


class Pair(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False}, str_strip_whitespace=True)
    question: str
    answer: str


class Teacher:
    """Threads may share it. A reply that cannot be read is cached like any other, and gives None."""

    def __init__(self, endpoint: Endpoint, max_tokens: int = 1024) -> None:
        self.endpoint, self.max_tokens = endpoint, max_tokens
        self.subsets: dict[Metric, Subset | None] = {}
        self._locks: defaultdict[Metric, threading.Lock] = defaultdict(threading.Lock)
        self._lock = threading.Lock()

    def select(self, metric: Metric) -> Subset | None:
        """Threads that want the same metric wait for one reply: two could differ, and only one would be cached."""
        with self._lock:
            lock = self._locks[metric]
        with lock:
            if metric not in self.subsets:
                asked = f"Metric: {metric.name}\nDomain: {metric.domain}"
                self.subsets[metric] = self._ask(_SELECTING, asked, Subset, temperature=0)
            return self.subsets[metric]

    def evolve(self, parent: Pair, known: list[str], fresh: list[str], step: str, seed: int) -> Pair | None:
        """`known` are the facts behind the parent."""
        lines = (
            f"Old question: {parent.question}",
            f"Old answer: {parent.answer}",
            *(f"Old fact: {fact}" for fact in known if fact not in parent.answer),
            *(f"New fact: {fact}" for fact in fresh),
            STEPS[step],
        )
        return self._ask(_EVOLVING, "\n".join(lines), Pair, temperature=0.7, seed=seed)

    def _ask(self, system: str, user: str, form: type[Form], **options: Any) -> Form | None:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        layout = {"type": "json_schema", "json_schema": {"name": form.__name__, "schema": form.model_json_schema()}}
        text = self.endpoint.ask(messages, response_format=layout, max_tokens=self.max_tokens, **options).value
        text = text.rpartition("</think>")[2]
        try:
            return form.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
        except ValidationError:
            return None
