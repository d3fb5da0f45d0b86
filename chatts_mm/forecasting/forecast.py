"""A finished forecast."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np
import pandas as pd
from scipy.special import ndtri

from chatts_mm.errors import InputError
from chatts_mm.forecasting.fan import Fan
from chatts_mm.forecasting.guidance import Guidance
from chatts_mm.forecasting.history import History
from chatts_mm.generation.generated import header
from chatts_mm.measure.clock import Clock
from chatts_mm.series import Floats, Series
from chatts_mm.writing import as_text, write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = {"median": 0.5, "q05": 0.05, "q10": 0.1, "q25": 0.25, "q75": 0.75, "q90": 0.9, "q95": 0.95}


def _trimmed(values: Floats) -> Floats:
    """One series' values to seven significant digits, or to as many more as show four of their range."""
    if not (width := np.ptp(values)):
        return values
    digits = max(7, 5 + int(np.log10(np.abs(values).max() / width)))
    return np.reshape([float(f"{value:.{digits}g}") for value in values.flat], values.shape)


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    history: History
    _draw: Callable[[], Floats]
    fans: tuple[Fan, ...]
    priors: tuple[Fan, ...]
    """Each series' forecast before any text or anchor."""
    guidance: Guidance
    times: pd.DatetimeIndex | None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return "\n".join((str(self.to_frame()), *self.notes))

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle holds the paths, and not the model that draws them."""
        return vars(self) | {"_draw": None, "samples": self.samples}

    @cached_property
    def samples(self) -> Floats:
        """(count, variables, horizon), in the data's units. They are drawn when first asked for."""
        return self._draw()

    @property
    def values(self) -> Floats:
        return self.samples

    @property
    def names(self) -> list[str]:
        return self.history.data.names

    @property
    def horizon(self) -> int:
        return len(self.fans[0].median)

    def quantile(self, level: float) -> Floats:
        """(variables, horizon)"""
        if not 0 < level < 1:
            raise InputError(f"A quantile lies between 0 and 1, such as 0.5 for the median; {level} does not.")
        return np.stack([fan.values(np.full(self.horizon, ndtri(level))) for fan in self.fans])

    def when(self, step: int) -> str:
        """A step, counted from 1, with its preposition."""
        past = self.history.data[0].times
        if self.times is None or past is None:
            return f"at step {step}"
        times = pd.DatetimeIndex(past[-2:].append(self.times))
        return Clock(Series("", np.zeros(len(times)), times)).when(len(past[-2:]) + step - 1)

    def _index(self) -> pd.Index:
        return pd.RangeIndex(1, self.horizon + 1, name="step") if self.times is None else self.times.rename("time")

    def to_frame(self, paths: bool = False) -> pd.DataFrame:
        """A row for each series and step, with its quantiles or with its sample paths."""
        if paths:
            columns = {f"path {i}": path for i, path in enumerate(self.samples, start=1)}
        else:
            columns = {name: self.quantile(level) for name, level in _COLUMNS.items()}
        return pd.concat(
            pd.DataFrame({"series": name} | {key: values[i] for key, values in columns.items()}, self._index())
            for i, name in enumerate(self.names)
        )

    def to_csv(self, target: str | Path | TextIO, paths: bool = False) -> None:
        frame = self.to_frame(paths)
        frame.iloc[:, 1:] = np.concatenate(list(map(_trimmed, np.split(frame.iloc[:, 1:].to_numpy(), len(self.names)))))
        frame["series"] = frame["series"].map({one.name: as_text(header(one)) for one in self.history.data})
        write_csv(frame, target)

    def to_dict(self) -> dict[str, Any]:
        """For JSON."""
        return {
            "names": self.names,
            "times": None if self.times is None else [time.isoformat(sep=" ") for time in self.times],
            "quantiles": {name: self.quantile(level).tolist() for name, level in _COLUMNS.items()},
            "values": self.samples.tolist(),
            "guidance": self.guidance.to_dict(),
            "notes": list(self.notes),
        }

    def plot(self) -> "Figure":
        """A fan chart for each series, with its anchors."""
        from chatts_mm.forecasting.chart import fan_chart

        return fan_chart(self)
