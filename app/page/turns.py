"""One exchange of a conversation, and the work that fills it in."""

import logging
from collections.abc import Callable, Generator
from contextlib import closing
from copy import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, cast

from chatts_mm.answer import Answer
from chatts_mm.app.page.plans import Form, Plan
from chatts_mm.charts import Panel, sample_panels
from chatts_mm.detection.chart import incident_panels
from chatts_mm.detection.report import Report
from chatts_mm.documents import Documents
from chatts_mm.errors import EngineUnavailable, InputError
from chatts_mm.forecasting.chart import fan_panels
from chatts_mm.forecasting.forecast import Forecast
from chatts_mm.forecasting.telling import assumptions, interval
from chatts_mm.generation.generated import Generated
from chatts_mm.series import SeriesSet

if TYPE_CHECKING:
    from chatts_mm.assistant import Assistant
    from chatts_mm.chat import Chat

_RETRY_TEMPERATURE = 0.7
_INCIDENT_PANELS = 3

Made = Generated | Forecast | Report


@dataclass(eq=False)
class Turn:
    """A `note` is the page's own remark. `work` fills the turn in, and is kept for a retry."""

    id: int
    question: str
    work: "Callable[[Assistant, Turn], None] | None" = None
    state: Literal["running", "done", "stopped", "failed", "note"] = "running"
    draw: int = 0
    """How many finished answers to the question were turned down."""
    text: str = ""
    problem: str = ""
    answer: Answer | None = None
    made: Made | None = None
    plan: Plan | None = None
    chat: "Chat | None" = field(default=None, repr=False)
    """The conversation with this turn in it."""

    def panels(self) -> list[Panel]:
        if isinstance(self.made, Generated):
            return sample_panels(self.made.samples, self.made.sources)
        if isinstance(self.made, Forecast):
            return fan_panels(self.made)
        return incident_panels(self.made, _INCIDENT_PANELS) if self.made else []

    @property
    def kind(self) -> str:
        """Of what it made."""
        if isinstance(self.made, Generated):
            return "edited" if self.made.sources else "generated"
        return "forecast" if isinstance(self.made, Forecast) else "anomalies" if self.made else ""


def plainly(error: BaseException) -> str:
    """An unexpected error is logged, and the visitor is told nothing of it."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, EngineUnavailable):
        return f"The model is not available just now. {error} Retry in a moment."
    logging.getLogger("chatts_mm").error("The page failed.", exc_info=error)
    return "Something went wrong. The terminal that runs the app has the cause."


def ask(before: "Chat | None", data: SeriesSet, documents: Documents | None, bot: "Assistant", turn: Turn) -> None:
    """On a fork of the conversation `before`, so that a turn which is stopped or retried leaves no trace."""
    chat = copy(before) if before else bot.chat(data, documents=documents)
    chat.sample(_RETRY_TEMPERATURE if turn.draw else 0.0, turn.draw)
    with closing(cast(Generator[str], chat.stream(turn.question))) as pieces:
        for piece in pieces:
            if turn.state != "running":
                return
            turn.text += piece
    answer = chat.answers[-1]
    turn.chat, turn.answer, turn.made = chat, answer, answer.series or answer.report
    if isinstance(made := turn.made, Forecast):
        stated = (*made.guidance.anchors, *made.guidance.leans)
        told = any("document" not in one.words for one in stated)
        turn.plan = Plan(made, turn.question if told else "", documents)


def rerun(plan: Plan, form: Form, bot: "Assistant", turn: Turn) -> None:
    new = plan.rerun(bot, form, turn.draw)
    made = new.forecast
    low, middle, high = (made.quantile(level)[:, -1] for level in (0.1, 0.5, 0.9))
    ends = [
        f"{one.name} is {interval(low[i], middle[i], high[i], one.unit)} {made.when(made.horizon)}"
        for i, one in enumerate(made.history.data)
    ]
    turn.text = " ".join((f"Forecast: {'; '.join(ends)}.", *assumptions(made), *made.notes))
    turn.answer, turn.made, turn.plan = Answer(made.history.data, turn.text, series=made), made, new
