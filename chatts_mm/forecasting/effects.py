"""From the model's restatement of a scenario to anchors and leans. The model copies; the arithmetic is done here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from chatts_mm.errors import InputError
from chatts_mm.forecasting.future.when import Future, Placed, steps_of
from chatts_mm.forecasting.guidance import Anchor, Lean, Span, spans_of
from chatts_mm.forecasting.history import History
from chatts_mm.forecasting.sizes import size_of
from chatts_mm.generation.axis import span_of
from chatts_mm.measure.amounts import parse_number
from chatts_mm.measure.grammar import ALL, Call
from chatts_mm.measure.names.resolve import NameResolver
from chatts_mm.measure.vocabulary import EFFECTS

_STRENGTHS = ("", "slight", "steep")
_NAMELESS = re.compile(r"(?i)(?:values?|series|data|target|[a-z])? ?\d*")
_NOTICE = pd.Timedelta(days=183)
_MAYBE, _DOCUMENT_TRUST = 0.5, 0.9
MODIFIERS = ("at", "every", "lasting", "chance", "on")


@dataclass
class Effect:
    key: str
    amount: str
    modifiers: list[tuple[str, str]] = field(default_factory=list)

    def all(self, key: str) -> list[str]:
        return [words for modifier, words in self.modifiers if modifier == key]

    @property
    def sized(self) -> bool:
        return self.key == "stop" or self.amount not in _STRENGTHS

    def __str__(self) -> str:
        return " ".join(filter(None, (self.key, self.amount, *(words for _, words in self.modifiers))))


def effects_of(call: Call) -> list[Effect]:
    effects: list[Effect] = []
    for key, words in call.clauses:
        if key in EFFECTS:
            effects.append(Effect(key, words))
        elif key in MODIFIERS and effects:
            effects[-1].modifiers.append((key, words))
    return [effect for i, effect in enumerate(effects) if effect not in effects[:i]]


@dataclass
class Reading:
    """What one text says of the horizon."""

    anchors: list[Anchor] = field(default_factory=list)
    leans: list[Lean] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Placing:
    """Places effects on a history's future. `names` may know more series than are forecast."""

    history: History
    future: Future
    names: NameResolver

    def read(self, call: Call) -> Reading:
        """A scenario. A stated change that cannot be placed or sized is an error: the forecast would be wrong."""
        reading = Reading()
        for effect in effects_of(call):
            try:
                placed = steps_of(effect.all("at"), self.future)
            except InputError as error:
                if effect.sized:
                    raise
                reading.notes.append(f"Left out a change of unstated size: {error}")
                continue
            self._add(reading, effect, placed, effect.all("on") or call.series, 1.0)
        return reading

    def read_plan(self, call: Call, said: pd.Timestamp | None) -> Reading:
        """A document. It may be about anything, so whatever is in doubt is left out."""
        reading = Reading()
        for effect in effects_of(call):
            words, own = effect.all("on") or call.series, Reading()
            try:
                if effect.all("at") and self._is_ahead(
                    placed := steps_of(effect.all("at"), self.future, said), effect, said
                ):
                    self._add(own, effect, placed, words, _DOCUMENT_TRUST)
            except InputError:
                continue
            # A value in units is the series' own only if the document names no other quantity.
            ours = not words or any(self.names.mentioned(some) for some in words)
            relative = effect.key in ("up", "down", "scale", "stop")
            reading.anchors += [one for one in own.anchors if ours or (relative and one.kind == "factor")]
            reading.leans += own.leans
        return reading

    def is_aside(self, call: Call) -> bool:
        """Whether it gives no time, and names a quantity that only might be one of the series."""
        nameless = all(_NAMELESS.fullmatch(name) for name in self.history.data.names)
        named = not call.series or ALL in call.series or any(map(self.names.mentioned, call.series))
        return not (nameless or named or any(effect.all("at") for effect in effects_of(call)))

    def _is_ahead(self, placed: Placed, effect: Effect, said: pd.Timestamp | None) -> bool:
        """What has begun is left to the history. A date with no year, many months on, likely means the last one."""
        if placed.begun or said is None or self.future.times is None:
            return not placed.begun
        start = self.future.times[int((placed.cover > 0).argmax())]
        return start - said.tz_localize(None) < _NOTICE or bool(re.search(r"\d{4}|next", " ".join(effect.all("at"))))

    def _targets(self, words: Sequence[str]) -> list[str]:
        forecast = self.history.data.names
        if not words or ALL in words:
            return forecast
        named = {one.name for some in words for one in self.names.resolve(some).series}
        return [name for name in forecast if name in named]

    def _add(self, reading: Reading, effect: Effect, placed: Placed, words: Sequence[str], trust: float) -> None:
        horizon, targets = self.future.horizon, self._targets(words)
        if not targets:
            reading.notes.append(f'"{effect}" was not applied: it is about {words[0]}, which is not being forecast.')
            return
        if not placed.cover[:horizon].any():
            reading.notes.append(f'"{effect}" was not applied: it falls on no step of the forecast.')
            return
        reading.notes += placed.notes
        common: dict[str, Any] = {"spans": spans_of(placed.cover[:horizon]), "words": str(effect)}
        if not effect.sized:
            fields = {"direction": effect.key, "strength": effect.amount, "series": self._named(targets)}
            reading.leans.append(Lean.model_validate(common | fields))
            return
        sizes = {name: size_of(effect.key, effect.amount, self.history.data[name]) for name in targets}
        for size in dict.fromkeys(sizes.values()):
            if size.kind == "reach":
                common["spans"] = (Span(1, self._deadline(placed, effect)),)
            series = self._named([name for name in targets if sizes[name] == size])
            every = self._every(effect) if size.kind in ("factor", "offset") else None
            reading.anchors.append(
                Anchor(**common, **size._asdict(), series=series, confidence=trust * _chance(effect), every=every)
            )

    def _named(self, targets: list[str]) -> tuple[str, ...]:
        return () if targets == self.history.data.names else tuple(targets)

    def _deadline(self, placed: Placed, effect: Effect) -> int:
        steps = np.flatnonzero(placed.cover) + 1
        if not effect.all("at"):
            return self.future.horizon
        if (step := int(steps[0 if placed.lasting else -1])) > self.future.horizon:
            raise InputError(f'"{effect}" is due at step {step}, past the horizon. Forecast at least that far.')
        return step

    def _every(self, effect: Effect) -> float | None:
        """In steps."""
        if not effect.all("every"):
            return None
        size, timed = span_of(re.sub(r"(?i)^(?:every|each|per|an?) ", "", effect.all("every")[0]))
        return size / (self.history.step or size) if timed else size


def _chance(effect: Effect) -> float:
    try:
        stated = [parse_number(words) for words in effect.all("chance")]
    except InputError:
        return _MAYBE
    return min(1.0, abs(stated[0] / 100 if stated[0] > 1 else stated[0])) if stated else 1.0
