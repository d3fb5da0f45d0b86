"""Questions that fit the data."""

import numpy as np

from chatts_mm.measure.clock import DAY, Clock
from chatts_mm.measure.counters import is_counter
from chatts_mm.series import Series, SeriesSet

_WITHOUT_DATA = [
    "Generate a slow rise with a dip near the end",
    "Generate two weeks of hourly traffic with a daily cycle",
    "Generate a noisy signal with a sudden spike",
]
_ENOUGH = 24
"""Points, to speak of a cycle, an anomaly or a forecast."""
_LOOKED_AT = 20


def suggestions(data: SeriesSet) -> list[str]:
    """The most telling first."""
    if not len(data):
        return _WITHOUT_DATA
    some = data.series[:_LOOKED_AT]
    varied = [one for one in some if len(valid := one.values[np.isfinite(one.values)]) and np.ptp(valid) > 0]
    if not varied:
        return ["What does this file hold?"]
    first, second, last = varied[0], varied[min(1, len(varied) - 1)], varied[-1]
    a, b, z = (_spoken(one, data) for one in (first, second, last))
    long, counter = np.isfinite(first.values).sum() >= _ENOUGH, is_counter(second)
    asked = {
        f"When did {b} peak?": not counter,
        f"How much did {b} increase?": counter,
        "Is there anything unusual?": long,
        f"Forecast {a} for the next {_horizon(first)}": long,
        "Are any values missing?": any(np.isnan(one.values).any() for one in some),
        f"Do {a} and {b} move together?": first is not second,
        f"What is the trend of {z}?": True,
        f"Does {a} have a cycle?": long,
        f"What is the average of {z}?": True,
        f"Generate more data like {a}": long,
    }
    return [question for question, fits in asked.items() if fits]


def _spoken(series: Series, data: SeriesSet) -> str:
    """Without its unit, unless that tells it from another."""
    short = series.name.removesuffix(f" ({series.unit})")
    return short if sum(short.casefold() in name.casefold() for name in data.names) == 1 else series.name


def _horizon(series: Series) -> str:
    """The longest usual one that is at most a third of the history, and 3 to 300 steps."""
    if series.times is not None:
        step = Clock(Series("", series.values[-100:], series.times[-100:])).step
        usual = {"5 years": 1826, "12 months": 365, "8 weeks": 56, "14 days": 14, "24 hours": 1, "hour": 1 / 24}
        for words, days in usual.items():
            longest = 15 if step >= DAY else 300
            if 3 <= days * DAY / step <= min(len(series) / 3, longest):
                return words
    return f"{min(12, len(series) // 3)} steps"
