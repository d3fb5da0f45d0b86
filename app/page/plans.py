"""A forecast's horizon, scenario and anchors as a form, and the forecast that an edited form asks for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from chatts_mm.documents import Documents
from chatts_mm.endpoint import complaint
from chatts_mm.errors import InputError
from chatts_mm.forecasting.forecast import Forecast
from chatts_mm.forecasting.guidance import Anchor, Kind, Span

if TYPE_CHECKING:
    from chatts_mm.assistant import Assistant

_BY_HAND = "set by hand"


class Row(BaseModel):
    """An anchor as it is typed. `origin` is its place among the forecast's, and `read` whether a text gave it."""

    series: list[str] = []
    kind: Kind = "band"
    steps: str = ""
    low: str = ""
    high: str = ""
    confidence: str = "1"
    origin: int | None = None
    read: bool = False


class Form(BaseModel):
    horizon: str
    scenario: str = ""
    anchors: list[Row] = []


@dataclass(frozen=True, eq=False)
class Plan:
    forecast: Forecast
    scenario: str
    documents: Documents | None

    @property
    def form(self) -> Form:
        rows = [_row(anchor, i) for i, anchor in enumerate(self.forecast.guidance.anchors)]
        return Form(horizon=str(self.forecast.horizon), scenario=self.scenario, anchors=rows)

    def rerun(self, bot: "Assistant", form: Form, seed: int) -> "Plan":
        """With another horizon or scenario, the texts are read again, and only anchors added by hand carry over."""
        old, data = self.forecast.guidance, self.forecast.history.data
        horizon, scenario = form.horizon.strip(), form.scenario.strip()
        if (horizon, scenario) != (str(self.forecast.horizon), self.scenario.strip()):
            own = [_anchor(row, i, old.anchors) for i, row in enumerate(form.anchors) if not row.read]
            steps = int(horizon) if horizon.lstrip("-").isdecimal() else horizon
            return Plan(bot.forecast(data, steps, scenario, self.documents, own, seed), scenario, self.documents)
        anchors = tuple(_anchor(row, i, old.anchors) for i, row in enumerate(form.anchors))
        guidance = old.model_copy(update={"anchors": anchors})
        return Plan(bot.forecast(data, self.forecast.horizon, seed=seed, guidance=guidance), scenario, self.documents)


def _row(anchor: Anchor, origin: int) -> Row:
    steps = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last, _ in anchor.spans)
    low, high, confidence = (_written(value) for value in (anchor.low, anchor.high, anchor.confidence))
    typed = {"steps": steps, "low": low, "high": high, "confidence": confidence}
    return Row(series=list(anchor.series), kind=anchor.kind, origin=origin, read=anchor.words != _BY_HAND, **typed)


def _written(value: float) -> str:
    return "" if abs(value) == float("inf") else f"{value:.10g}"


def _anchor(row: Row, index: int, earlier: Sequence[Anchor]) -> Anchor:
    """What the form does not show, such as a span's share of its step, is kept from the anchor that the row was."""
    kept: dict[str, object] = {"words": _BY_HAND}
    if row.origin in range(len(earlier)) and row.origin is not None:
        was = earlier[row.origin]
        if row == (shown := _row(was, row.origin)):
            return was
        kept = {"words": "edited by hand" if row.read else _BY_HAND, "every": was.every}
        kept |= {"spans": was.spans} if row.steps == shown.steps else {}
    low, high = row.low.strip(), row.high.strip()
    low, high = (low or "-inf", high or "inf") if row.kind == "limit" else (low or high, high or low)
    try:
        ends = [[int(step) for step in part.split("-", 1)] for part in row.steps.split(",")]
        typed = {"low": float(low), "high": float(high), "confidence": float(row.confidence.strip() or 1)}
        placed = {"spans": [Span(one[0], one[-1]) for one in ends], "series": row.series, "kind": row.kind}
        return Anchor.model_validate(placed | typed | kept)
    except ValidationError as error:
        raise InputError(f"Anchor {index + 1} cannot hold: {complaint(error).replace('spans.0.', 'the ')}.") from error
    except ValueError as error:
        raise InputError(f"Anchor {index + 1} needs steps, such as 3 or 3-5, and numbers for low and high.") from error
