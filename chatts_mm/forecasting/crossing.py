"""When a forecast passes a level."""

from dataclasses import dataclass

import numpy as np

from chatts_mm.errors import InputError
from chatts_mm.forecasting.forecast import Forecast
from chatts_mm.forecasting.history import History
from chatts_mm.forecasting.telling import interval
from chatts_mm.measure.amounts import resolve_amount
from chatts_mm.measure.clock import Clock
from chatts_mm.measure.grammar import Call
from chatts_mm.measure.printing import quantity
from chatts_mm.measure.result import Evidence, Refusal, Result
from chatts_mm.series import Floats, Series
from chatts_mm.wording import listed

_FARTHEST = 1024
"""The prior is not made for longer horizons, so they are forecast only when asked for."""
_SLOPE_POINTS = 200


@dataclass(frozen=True)
class Limit:
    side: str
    level: float

    def passed(self, values: Floats) -> np.typing.NDArray[np.bool_]:
        return values >= self.level if self.side == "above" else values <= self.level

    def steps_at_its_rate(self, series: Series) -> float:
        """By a robust straight line through the history's later half; infinite if that does not lead there."""
        valid = np.flatnonzero(np.isfinite(series.values))
        later = valid[len(valid) // 2 :] if len(valid) > 16 else valid
        at = later[:: -(-len(later) // _SLOPE_POINTS)]
        if len(at) < 4:
            return np.inf
        from scipy.stats import theilslopes

        slope, start, least, most = theilslopes(series.values[at], at, method="joint")
        towards = least > 0 if self.side == "above" else most < 0
        return max(1.0, (self.level - start) / slope - (len(series) - 1)) if towards else np.inf

    def worth_looking(self, history: History) -> int:
        steps = self.steps_at_its_rate(history.data[0])
        return int(min(1.5 * steps + 2 if np.isfinite(steps) else len(history) // 2, _FARTHEST, 3 * len(history)))


def limit_of(call: Call, history: History) -> Limit | None:
    side, words = next((clause for clause in call.clauses if clause[0] in ("above", "below")), ("", ""))
    if not side:
        return None
    if len(history.data) > 1:
        raise Refusal("ambiguous", names=listed(history.data.names, last="or"))
    series = history.data[0]
    if words not in ("full", "empty"):
        return Limit(side, resolve_amount(words, series.unit, series.values))
    # What is left of a disk is full at zero.
    if words == "empty" or any(word in series.name.lower() for word in ("free", "avail", "remain", "left")):
        return Limit("below", 0.0)
    if series.unit == "%" or any(word in series.name.lower() for word in ("%", "percent", "pct")):
        return Limit(side, 100.0)
    raise InputError(f'The data does not say at what level {series.name} is full. Ask "when will it pass 500?".')


def answer(forecast: Forecast, limit: Limit, first: int) -> Result:
    """By the first step, from `first` on, at which each path is past the limit."""
    series, last = forecast.history.data[0], forecast.horizon
    passed = limit.passed(forecast.samples[:, 0, first - 1 :])
    arrivals = np.where(passed.any(1), passed.argmax(1) + first, last + 1)
    early, middle, late = np.quantile(arrivals, (0.1, 0.5, 0.9), method="lower").tolist()
    chance, end = float(passed.any(1).mean()), forecast.when(last).partition(" ")[2]
    rule = f"at or {limit.side} {quantity(limit.level, series.unit)}"
    fields = {"name": series.name, "rule": rule, "end": end}
    evidence = [Evidence("forecast chance", series.name, f"{rule} by {end}", chance)]
    latest = series.values[np.isfinite(series.values)][-1:]
    notes = [f"Its latest value, {quantity(latest[0], series.unit)}, is already there."] * bool(limit.passed(latest)[0])
    if middle <= last:
        soonest, latest_ = (forecast.when(step).partition(" ")[2] for step in (early, min(late, last)))
        spread = f"between {soonest} and {latest_}" if late <= last else f"from {soonest} on"
        detail = f"{chance:.0%} of the paths get there by {end}, most of them {spread}"
        return Result("likely", fields | {"when": forecast.when(middle), "detail": detail}, [], evidence, notes)
    low, centre, high = (forecast.quantile(level)[0, -1] for level in (0.1, 0.5, 0.9))
    detail = f"{chance:.0%} of the paths get there, and it ends at {interval(low, centre, high, series.unit)}"
    if (steps := limit.steps_at_its_rate(series)) < 100 * len(series):
        rhythm = forecast.history.rhythm
        wait = Clock(series).length(np.ceil(steps) * (rhythm.step * 7 / sum(rhythm.weekdays) if rhythm else 1))
        notes.append(f"A straight line through the later half of its history gets there in {wait}.")
    return Result("unlikely", fields | {"detail": detail}, [], evidence, notes)
