"""Series, and the set of them that a file holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Series:
    """One variable: float64 values, oldest first, NaN where missing.

    `times` holds the file's own clock. It carries a zone only when the file's UTC offset changes. Where the
    file has one offset throughout, `zone` holds it.
    """

    name: str
    values: Floats
    times: pd.DatetimeIndex | None = None
    unit: str | None = None
    zone: tzinfo | None = None

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def wall(self) -> pd.DatetimeIndex | None:
        """The times as a wall clock shows them, without a zone."""
        return self.times if self.times is None or self.times.tz is None else self.times.tz_localize(None)


@dataclass(frozen=True, eq=False)
class SeriesSet:
    """Series with distinct names, in file order.

    `notices` say what reading assumed. `title` is the file's name and any title rows: what the data is about.
    """

    series: tuple[Series, ...]
    notices: tuple[str, ...] = ()
    title: str = ""

    @property
    def names(self) -> list[str]:
        return [series.name for series in self.series]

    def __len__(self) -> int:
        return len(self.series)

    def __iter__(self) -> Iterator[Series]:
        return iter(self.series)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __getitem__(self, key: str | int) -> Series:
        if isinstance(key, int):
            return self.series[key]
        if key not in self:
            raise KeyError(f"No series is named {key!r}. The names are {self.names}.")
        return self.series[self.names.index(key)]
