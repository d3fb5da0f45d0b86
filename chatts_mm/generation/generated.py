"""Series that were generated or edited."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np
import pandas as pd

from chatts_mm import wording
from chatts_mm.measure import printing
from chatts_mm.measure.clock import Clock
from chatts_mm.series import Floats, Series, SeriesSet
from chatts_mm.writing import as_text, write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def header(series: Series) -> str:
    """The name, with the unit unless it says it already."""
    return series.name if not series.unit or series.unit in series.name else f"{series.name} ({series.unit})"


@dataclass(frozen=True, eq=False)
class Generated:
    """`samples` holds each sample's variables, and `call` the request as the model restated it."""

    samples: tuple[tuple[Series, ...], ...]
    call: str
    notes: tuple[str, ...] = ()
    sources: tuple[Series, ...] = ()
    """What was edited."""

    @cached_property
    def values(self) -> Floats:
        """(count, variables, length). A variable shorter than the others ends in NaN."""
        length = max(map(len, self.samples[0]))
        return np.array([[np.r_[one.values, np.full(length - len(one), np.nan)] for one in s] for s in self.samples])

    @property
    def names(self) -> list[str]:
        return [series.name for series in self.samples[0]]

    @property
    def times(self) -> pd.DatetimeIndex | None:
        """Of the first variable; None if the request spoke of no clock."""
        return self.samples[0][0].times

    @cached_property
    def data(self) -> SeriesSet:
        """Every sample's variables as series to ask about. Several samples are numbered."""
        if len(self.samples) == 1:
            return SeriesSet(self.samples[0])
        joint = " sample " if len(self.names) > 1 else " "
        numbered = enumerate(self.samples, start=1)
        return SeriesSet(tuple(replace(one, name=f"{one.name}{joint}{i}") for i, sample in numbered for one in sample))

    def summary(self, series: list[Series]) -> str:
        """What was measured on these series of it."""
        first, valid = series[0], np.concatenate([one.values[np.isfinite(one.values)] for one in series])
        clock, text = Clock(first), f"{wording.listed([one.name for one in series])}, {len(first):,} points"
        if first.times is not None:
            text += f" from {clock.stamp(0)} to {clock.stamp(len(first) - 1)}"
        if not len(valid) or len({one.unit for one in series}) > 1:
            return text
        low, high = (printing.quantity(value, first.unit) for value in (valid.min(), valid.max()))
        return f"{text}, between {low} and {high}"

    def to_dict(self) -> dict[str, Any]:
        """For JSON: a missing value is None."""
        times = None if self.times is None else [time.isoformat(sep=" ") for time in self.times]
        return {
            "names": self.names,
            "times": times,
            "values": np.ma.masked_invalid(self.values).tolist(),
        }

    def to_frame(self) -> pd.DataFrame:
        """A column for each series, indexed by time or by step. Series on different clocks get a row for each value."""
        series, first = self.data.series, self.data[0]

        def index(one: Series) -> pd.Index:
            return pd.RangeIndex(len(one), name="step") if one.times is None else one.times.rename("time")

        if all(index(one).equals(index(first)) for one in series):
            return pd.DataFrame({one.name: one.values for one in series}, index(first))
        return pd.concat([pd.DataFrame({"series": one.name, "value": one.values}, index(one)) for one in series])

    def to_csv(self, target: str | Path | TextIO) -> None:
        """Units go in the headers. New series with no clock of their own get hourly times."""
        from chatts_mm.generation.axis import timeline

        frame = self.to_frame()
        labels = {one.name: as_text(header(one)) for one in self.data}
        if list(frame.columns) != self.data.names:
            frame["series"] = frame["series"].map(labels)
        elif self.times is None and not self.sources:
            frame.index = timeline(None, 3600, len(frame)).rename("time")
        write_csv(frame.rename(columns=labels), target)

    def plot(self) -> "Figure":
        """A panel for each variable, with the first sample in front, and what was edited behind it."""
        from chatts_mm.plotting import plot_samples

        return plot_samples(self.samples, self.sources)
