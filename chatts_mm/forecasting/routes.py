"""Forecasting as a step of a conversation: "what if ...?", "when will the disk be full?"."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from chatts_mm.documents import Documents
from chatts_mm.forecasting import crossing
from chatts_mm.forecasting.effects import MODIFIERS, effects_of
from chatts_mm.forecasting.forecast import Forecast
from chatts_mm.forecasting.forecaster import Forecaster
from chatts_mm.forecasting.future.when import horizon_of, steps_of
from chatts_mm.forecasting.history import History, history_of
from chatts_mm.forecasting.order import Order, Texts
from chatts_mm.forecasting.telling import assumptions, interval, steps_said
from chatts_mm.forecasting.vetting import vetted
from chatts_mm.generation.axis import MAX_POINTS
from chatts_mm.measure.clock import DAY
from chatts_mm.measure.grammar import Call
from chatts_mm.measure.result import Evidence, Result
from chatts_mm.measure.selection import Request
from chatts_mm.measure.vocabulary import EFFECTS
from chatts_mm.series import SeriesSet
from chatts_mm.wording import listed

_ASKED = ("above", "below", "total", "peak", "trough")
_MAX_SERIES = 8
_EIGHTY = (0.1, 0.5, 0.9)

Clauses = list[tuple[str, str]]


def _having(call: Call, *keys: str) -> Clauses:
    return [clause for clause in call.clauses if clause[0] in keys]


def continuing(call: Call, previous: Call | None) -> Call:
    """`again` keeps whatever it does not restate, and `also` adds its events to the earlier ones."""
    if previous is None:
        return call
    if not _having(call, "again", "also"):
        return call if call.clauses else replace(call, clauses=tuple(_having(previous, "horizon")))
    old, new = effects_of(previous), _having(call, *EFFECTS, *MODIFIERS)
    if _having(call, "again") and new and old:
        changed, stated = old.pop(), {key for key, _ in new}
        head = [] if stated & set(EFFECTS) else [(changed.key, changed.amount)]
        new = [*head, *new, *(modifier for modifier in changed.modifiers if modifier[0] not in stated)]
    kept = [clause for effect in old for clause in ((effect.key, effect.amount), *effect.modifiers)]
    asked = [clause for keys in (("horizon",), _ASKED) for clause in _having(call, *keys) or _having(previous, *keys)]
    return replace(call, clauses=(*asked, *kept, *new))


def usual_horizon(history: History) -> int:
    """A day of hours or minutes, two weeks of days, or twelve steps; less of a short history."""
    step = history.step or np.inf
    usual = int(np.clip(DAY / step, 12, 288)) if step < DAY else 14 if step == DAY else 12
    return min(usual, max(3, len(history) // 2))


def _steps_asked(call: Call, history: History) -> tuple[int, int]:
    """Unless the request says how far, it is far enough to show its events and a little after."""
    usual = usual_horizon(history)
    future = history.future(usual)
    if words := dict(call.clauses).get("horizon"):
        return horizon_of(words, future)
    for effect in effects_of(call):
        if effect.sized and len(steps := np.flatnonzero((placed := steps_of(effect.all("at"), future)).cover)):
            usual = max(
                usual, int(steps[0 if placed.lasting or steps[-1] > MAX_POINTS / 2 else -1]) + 1 + future.horizon // 4
            )
    return 1, min(usual, MAX_POINTS)


def _summary(forecast: Forecast, variable: int, asked: str, first: int) -> tuple[str, Evidence]:
    """Of the steps from `first` on."""
    series, last = forecast.history.data[variable], forecast.horizon
    paths, levels = forecast.samples[:, variable, first - 1 :], [forecast.quantile(q)[variable] for q in _EIGHTY]
    span = steps_said(forecast, first, last)
    if asked == "total":
        low, middle, high = np.quantile(paths.sum(1), _EIGHTY)
        text = f"{series.name} totals {interval(low, middle, high, series.unit)} {span}"
    else:
        picks = {"peak": int(levels[1][first - 1 :].argmax()), "trough": int(levels[1][first - 1 :].argmin())}
        step = first + picks[asked] if asked else last
        low, middle, high = (level[step - 1] for level in levels)
        verb = {"peak": "peaks at", "trough": "is lowest at"}.get(asked, "is")
        text = f"{series.name} {verb} {interval(low, middle, high, series.unit)} {forecast.when(step)}"
        if not asked and first < last:
            mean = np.quantile(paths.mean(1), _EIGHTY)
            text += f", and averages {interval(mean[0], mean[1], mean[2], series.unit)} {span}"
    return text, Evidence(f"forecast {asked}".strip(), series.name, span, float(middle), series.unit)


def route(forecaster: Forecaster, documents: Documents | None, seed: int) -> Callable[[Request], Result]:
    def forecast(request: Request) -> Result:
        named = (*request.call.series, *(words for _, words in _having(request.call, "on")))
        chosen = replace(request, call=replace(request.call, series=named)).series()
        history = history_of(SeriesSet(tuple(chosen[:_MAX_SERIES]), title=request.data.title))
        call = request.call
        if effects_of(call):
            call = vetted(call, request.question, history.future(4 * usual_horizon(history)))
        call = replace(continuing(call, request.memory.forecast), series=())
        clauses = dict(call.clauses)
        texts = Texts(request.question, documents, restated=call, names=request.names)
        first, horizon = _steps_asked(call, history)
        limit = crossing.limit_of(call, history)
        if limit and "horizon" not in clauses:
            horizon = max(horizon, limit.worth_looking(history))
        made = forecaster.forecast(Order(history, horizon, texts, seed=seed))
        if limit:
            result = crossing.answer(made, limit, first)
        else:
            asked = next((key for key in clauses if key in _ASKED), "")
            said = [_summary(made, i, asked, first) for i in range(len(made.names))]
            result = Result("ok", {"summary": "; ".join(text for text, _ in said)}, evidence=[fact for _, fact in said])
        rest = [f"Not forecast: {listed([one.name for one in chosen[_MAX_SERIES:]])}."] * (len(chosen) > _MAX_SERIES)
        request.memory.forecast = call
        return replace(result, series=made, notes=[*result.notes, *assumptions(made), *made.notes, *rest])

    return forecast
