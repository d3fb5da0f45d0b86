"""MindTS's six sets and NAB, each read in its publisher's layout."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from chatts_mm.errors import InputError
from chatts_mm.eval.report import read_records
from chatts_mm.series import Floats, Mask, Series, SeriesSet

TRAIN_ROWS = {"Weather": 9871, "Energy": 1297, "Environment": 12782, "KR": 2124, "EWJ": 2126, "MDT": 2186}
"""The published splits: about the first 80% of each set."""
SETS = tuple(TRAIN_ROWS)


@dataclass(frozen=True, eq=False)
class TextSet:
    """One of MindTS's sets. Only the rows from `train` on are labelled."""

    name: str
    values: Floats
    """(length, channels)"""
    texts: list[str]
    """One for each row; empty where there is none."""
    labels: Mask
    train: int

    @property
    def data(self) -> SeriesSet:
        return SeriesSet(tuple(Series(f"channel{i}", one) for i, one in enumerate(self.values.T.copy(), start=1)))

    @property
    def test_labels(self) -> Mask:
        return self.labels[self.train :]


@dataclass(frozen=True, eq=False)
class NabSeries:
    series: Series
    labels: Mask
    """True inside a label window."""
    windows: int

    @property
    def data(self) -> SeriesSet:
        return SeriesSet((self.series,))

    @property
    def width(self) -> int:
        """The mean number of points in a label window."""
        return max(1, round(int(self.labels.sum()) / max(1, self.windows)))


def _table(path: Path, columns: list[str]) -> pd.DataFrame:
    try:
        return pd.read_csv(path, usecols=columns, keep_default_na=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Could not read the columns {', '.join(columns)} from {path}: {error}") from error


def load_set(folder: Path, name: str) -> TextSet:
    """`folder` is dataset/anomaly_detect/data of decisionintelligence/MindTS, with NAME.csv and NAME_text.csv."""
    if name not in TRAIN_ROWS:
        raise InputError(f"There is no set {name!r}. Choose from: {', '.join(SETS)}.")
    long = _table(folder / f"{name}.csv", ["date", "data", "cols"])
    wide = long.pivot(index="date", columns="cols", values="data")
    if "label" not in wide or len(wide) <= TRAIN_ROWS[name]:
        raise InputError(f"{folder / name}.csv needs labels and over {TRAIN_ROWS[name]:,} steps. Use MindTS's file.")
    texts = _table(folder / f"{name}_text.csv", ["date", "data"]).drop_duplicates("date").set_index("date")["data"]
    return TextSet(
        name,
        wide.drop(columns="label").to_numpy(np.float64),
        ["" if text == "." else text for text in texts.astype(str).reindex(wide.index, fill_value="").str.strip()],
        wide["label"].to_numpy(np.float64) > 0,
        TRAIN_ROWS[name],
    )


def load_sets(folder: Path, limit: int | None = None) -> list[TextSet]:
    return [load_set(folder, name) for name in SETS[:limit]]


def load_nab(folder: Path) -> list[NabSeries]:
    """`folder` is a checkout of numenta/NAB. Labelled files that it lacks are left out."""
    windows = read_records(folder / "labels" / "combined_windows.json")
    names = [name for name in sorted(windows) if (folder / "data" / name).is_file()]
    if not names:
        raise InputError(f"{folder / 'data'} holds none of the labelled series. Use a checkout of numenta/NAB.")
    found = []
    for name in names:
        table = _table(folder / "data" / name, ["timestamp", "value"]).sort_values("timestamp", kind="stable")
        times, labels = pd.DatetimeIndex(table["timestamp"]), np.zeros(len(table), bool)
        for first, last in windows[name]:
            labels |= (times >= first) & (times <= last)
        series = Series(name.removesuffix(".csv"), table["value"].to_numpy(np.float64), times)
        found.append(NabSeries(series, labels, len(windows[name])))
    return found
