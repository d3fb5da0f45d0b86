"""A conversation with one of ChatTS's own checkpoints, which looks at the series and measures nothing."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from chatts_mm.answer import Answer
from chatts_mm.chat import Chat
from chatts_mm.encoders.normalise import bridge_gaps
from chatts_mm.encoders.overview import keep_extremes
from chatts_mm.errors import InputError
from chatts_mm.measure.runtime import Runtime
from chatts_mm.measure.selection import Request
from chatts_mm.model.engine import Engine, Sampling
from chatts_mm.restating import Reader
from chatts_mm.series import Floats, Series, SeriesSet
from chatts_mm.transcript import PLACEHOLDER, Turn
from chatts_mm.wording import counted, listed

if TYPE_CHECKING:
    from chatts_mm.model.foreign.engine import ForeignEngine, Piece

ESTIMATES = "A ChatTS checkpoint cannot call for measurements, so its figures are its own estimates."
_NAME_CHARACTERS = 200
_RESOLUTION = 1e-4
"""Of the prefix. ChatTS never scales a series up."""


def needs_our_model(task: str) -> InputError:
    return InputError(f"A ChatTS checkpoint only answers questions: it cannot {task}. Use a chatts-mm model for that.")


class NoReader(Reader):
    """Refuses only when there is a text to read, so that work with none goes ahead."""

    def __init__(self) -> None:
        pass

    @cached_property
    def engine(self) -> Engine:  # type: ignore[override]
        raise needs_our_model("read a scenario, a forecast's documents or rules")


@dataclass(frozen=True)
class _Exchange:
    pieces: list["Piece"]
    shown: list[str]
    notices: list[str]


class ForeignChat(Chat):
    """What it has to say beside an answer joins `data.notices`, once, and is logged as a warning."""

    def __init__(self, engine: "ForeignEngine", data: SeriesSet, *, unnamed: bool, sampling: Sampling) -> None:
        # The runtime only holds the data and its names, and nothing that is inherited reaches our engine.
        unused = cast(Any, None)
        runtime_for = partial(Runtime, perceive=unused)
        super().__init__(unused, runtime_for, data, unnamed=unnamed, measure=False, sampling=sampling)
        self._foreign, self._exchanges, self._notices = engine, list[_Exchange](), [ESTIMATES]

    @property
    def data(self) -> SeriesSet:
        return replace(self._runtime.data, notices=(*self._runtime.data.notices, *self._notices))

    def add(self, data: SeriesSet) -> None:
        super().add(data)
        self._exchanges = [
            replace(one, shown=[name for name in one.shown if name not in data]) for one in self._exchanges
        ]

    def token_spans(self, text: str) -> list[tuple[int, int]]:
        return self._foreign.token_spans(text)

    def stream(self, message: str) -> Iterator[str]:
        message = self._accepted(message)
        history, asked, prompt = self._fitting(message.strip())
        self._notify(asked.notices)
        self.latest = answer = Answer(self.data, prompt_tokens=self._foreign.tokens(prompt))
        written = []
        for token, piece in self._foreign.reply(prompt, self._sampling):
            written.append(token)
            if piece:
                answer.text += piece
                yield piece
        if len(written) == self._foreign.reply_tokens:
            self._notify([f"Answer {len(self.answers) + 1} was cut off at {counted(len(written), 'token')}."])
        self._exchanges = [*history, replace(asked, pieces=[*asked.pieces, self._foreign.closed(written)])]
        self._turns = [*self._turns[-1:], Turn(message)]
        answer.data = self.data
        self.answers.append(answer)

    def request(self, route: str, message: str) -> Request:
        raise needs_our_model(f"{route} series")

    def _notify(self, notices: Sequence[str]) -> None:
        for notice in notices:
            if notice not in self._notices:
                self._notices = [*self._notices, notice]  # a copy of the chat keeps its own
                log_notice(notice)

    def _fitting(self, message: str) -> tuple[list[_Exchange], _Exchange, list["Piece"]]:
        """As many of the latest exchanges as fit the context, the new one, and their prompt."""
        for first in range(len(self._exchanges) + 1):
            history = self._exchanges[first:]
            asked = self._asked(message, {name for one in history for name in one.shown})
            prompt = self._foreign.prompt([piece for one in (*history, asked) for piece in one.pieces])
            if self._foreign.fits(prompt):
                asked.notices.extend(["The earliest turns no longer fit, and were forgotten."] if first else [])
                return history, asked, prompt
        raise InputError(
            f"The question and its series leave no room for an answer in the model's {self._foreign.context:,} tokens. "
            "Shorten it, or use fewer series."
        )

    def _asked(self, message: str, seen: set[str]) -> _Exchange:
        """The series go where the message has placeholders. Otherwise those not yet `seen` come first, by name."""
        parts: list[str | Floats] = []
        notices: list[str] = []
        if PLACEHOLDER in message:
            series, (*texts, message) = list(self.data), message.split(PLACEHOLDER)
            for text, one in zip(texts, series, strict=True):
                parts += [text, _visible(one, self._foreign.points(len(series)), notices)]
        else:
            said = " ".join((*(turn.question for turn in self._turns), message))
            series = [one for one in self._runtime.names.shortlist(said) if one.name not in seen]
            for one in series:
                parts += _introduced(one, self._foreign.points(len(series)), notices)
            if series and (count := len(seen) + len(series)) < len(self.data):
                names = listed([repr(one.name) for one in series])
                notices.append(f"Showed the model {names}. It sees {count} of the {len(self.data):,} series.")
        return _Exchange(self._foreign.question([*parts, message]), [one.name for one in series], notices)


def log_notice(notice: str) -> None:
    logging.getLogger("chatts_mm").warning("note: %s", notice)


def _introduced(series: Series, points: int, notices: list[str]) -> list[str | Floats]:
    """In the words of ChatTS's training data, with the unit and the clock if there are any."""
    name = f'"{" ".join(series.name.split())[:_NAME_CHARACTERS]}"'
    if series.unit and f"({series.unit})" not in name:
        name += f" ({series.unit})"
    if not np.isfinite(series.values).any():
        return [f"{name} has no values.\n"]
    values = _visible(series, points, notices)
    span = "" if series.times is None else f", from {series.times[0]} to {series.times[-1]}"
    return [f"{name} is a time series with length of {len(values)}{span}: ", values, "\n"]


def _visible(series: Series, points: int, notices: list[str]) -> Floats:
    """With no gaps and at most so many points. What that changed is added to the `notices`."""
    name, missing = repr(series.name), int((~np.isfinite(series.values)).sum())
    if missing == len(series):
        raise InputError(f"{name} has no values, so it cannot fill a placeholder. Leave it out.")
    values = keep_extremes(bridge_gaps(series.values), points)
    if missing:
        notices.append(f"Bridged {counted(missing, 'missing point')} of {name} with straight lines.")
    if len(values) < len(series):
        notices.append(
            f"Shortened {name} from {len(series):,} to {len(values):,} points, keeping its highs and lows. "
            "Positions and periods in an answer count the shortened points."
        )
    if 0 < np.ptp(values) < _RESOLUTION:
        notices.append(f"{name} varies by less than {_RESOLUTION}, which the model cannot see. Use a smaller unit.")
    return values
