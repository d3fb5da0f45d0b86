"""The captioned data sets of the VerbalTS paper (appendix A), with captions in our own words."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from chatts_mm.errors import InputError
from chatts_mm.series import Floats

SETS = ("Synth-U", "Synth-M", "ETTm1")
SYNTH_LENGTH, ETT_LENGTH, ETT_STRIDE = 128, 120, 30
THIRDS = ("start", "middle", "end")

_TIME = np.linspace(0, 1, SYNTH_LENGTH)
_TRENDS = {
    "linear": _TIME,
    "quadratic": _TIME**2,
    "exponential": 2 ** (20 * _TIME - 10) / 1024,
    "logistic": expit(20 * _TIME - 10),
}
_PEAK = 1 - np.abs(np.linspace(-1, 1, 9))
_SHAPELETS = {"one peak": _PEAK, "a dip": -_PEAK, "twin peaks": np.tile(_PEAK, 2)}
_PEAK_SUPPORT = 10
_ETT_COLUMNS = ["HUFL", "HULL", "MUFL", "MULL", "LUFL", "LULL", "OT"]


@dataclass(frozen=True)
class Split:
    series: Floats
    """(count, variables, length), in random order"""
    captions: list[str]

    def __len__(self) -> int:
        return len(self.captions)

    def __getitem__(self, rows: slice) -> "Split":
        return Split(self.series[rows], self.captions[rows])


@dataclass(frozen=True)
class Dataset:
    train: Split
    test: Split


def load_set(name: str, data: Path | None) -> Dataset:
    if name not in SETS:
        raise InputError(f"There is no data set {name!r}. Choose from: {', '.join(SETS)}.")
    if name != "ETTm1":
        return synthetic(variables=1 if name == "Synth-U" else 2)
    if data is None:
        raise InputError("ETTm1 needs a folder that holds ETTm1.csv.")
    return ettm1(data)


def synthetic(variables: int, train: int = 24_000, test: int = 2_400, seed: int = 0) -> Dataset:
    """Synth-U with one variable, or Synth-M with two."""
    random, count = np.random.default_rng([seed, variables]), train + test
    parts = [
        _trends(random, count),
        _waves(random, count, (0, 1, 2, 4), (0.4, 0.6), "season"),
        _waves(random, count, (0, 16, 32, 64), (0.1, 0.3), "ripple"),
        *(_shapelets(random, count, third) for third in range(len(THIRDS))),
    ]
    noise = random.normal(0, random.uniform(0.04, 0.06, (count, 1)), (count, SYNTH_LENGTH))
    rows = [sum((values for values, _ in parts), noise)]
    sentences = [words for _, words in parts]
    if variables == 2:
        second, words = _partners(random, rows[0])
        rows.append(second)
        sentences.append(words)
    whole = Split(np.stack(rows, axis=1), _joined(sentences))
    return Dataset(whole[:train], whole[train:])


def _joined(sentences: list[list[str]]) -> list[str]:
    """Captions, from a list of sentences for each attribute."""
    return [" ".join(filter(None, row)) for row in zip(*sentences, strict=True)]


def _trends(random: np.random.Generator, count: int) -> tuple[Floats, list[str]]:
    curves = {
        f"The trend is {kind} and {direction}.": sign * (2 * curve - 1)
        for kind, curve in _TRENDS.items()
        for direction, sign in (("rising", 1), ("falling", -1))
    }
    sentences, chosen = list(curves), random.integers(len(curves), size=count)
    return np.stack(list(curves.values()))[chosen], [sentences[index] for index in chosen]


def _waves(
    random: np.random.Generator, count: int, choices: tuple[int, ...], heights: tuple[float, float], name: str
) -> tuple[Floats, list[str]]:
    cycles = random.choice(choices, (count, 1))
    height, phase = random.uniform(*heights, (count, 1)), random.uniform(0, 2 * np.pi, (count, 1))
    sentences = [f"The {name} has {_counted(n, 'cycle')}." if n else f"There is no {name}." for n in cycles.flat]
    return (cycles > 0) * height * np.sin(2 * np.pi * cycles * _TIME + phase), sentences


def _shapelets(random: np.random.Generator, count: int, third: int) -> tuple[Floats, list[str]]:
    values, sentences = np.zeros((count, SYNTH_LENGTH)), [""] * count
    first, last = third * SYNTH_LENGTH // 3, (third + 1) * SYNTH_LENGTH // 3
    tenths = random.integers(10, size=count)
    for tenth, (name, shape) in enumerate(_SHAPELETS.items()):
        for row in np.flatnonzero(tenths == tenth):
            start = random.integers(first, last - len(shape) + 1)
            values[row, start : start + len(shape)] = shape * random.uniform(1.0, 1.2)
            sentences[row] = f"The {THIRDS[third]} has {name}."
    return values, sentences


def _partners(random: np.random.Generator, first: Floats) -> tuple[Floats, list[str]]:
    """The second variable: the first one flipped, or shifted with its ends joined."""
    rules, shifts = random.integers(4, size=len(first)), random.integers(20, 41, size=len(first))
    rows, relations = zip(*map(_partner, first, rules, shifts), strict=True)
    return np.stack(rows), [f"Series two is series one {relation}." for relation in relations]


def _partner(first: Floats, rule: int, shift: int) -> tuple[Floats, str]:
    if rule < 2:
        return (first[::-1], "run backwards") if rule else (-first, "upside down")
    steps = shift if rule == 2 else -shift
    return np.roll(first, steps), f"{shift} steps {'later' if steps > 0 else 'earlier'}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def ettm1(folder: Path, seed: int = 0) -> Dataset:
    """Windows of each column, from the first 80% of the time for training and the last 10% for testing.

    To reach the paper's 13,013 and 1,631 windows, a few of them extend into the unused 10% between.
    """
    path = folder / "ETTm1.csv"
    try:
        values = pd.read_csv(path, usecols=_ETT_COLUMNS).to_numpy(np.float64).T
    except (OSError, ValueError) as error:
        raise InputError(f"Could not read {path}: {error}") from error
    tenth = values.shape[1] // 10
    if tenth < 2 * ETT_LENGTH or not np.isfinite(values).all():
        raise InputError(f"{path} is too short or has gaps. Use the complete file.")
    seen = values[:, : 8 * tenth]
    windows = sliding_window_view((values - seen.mean(1)[:, None]) / seen.std(1)[:, None], ETT_LENGTH, axis=1)
    random = np.random.default_rng(seed)
    parts = windows[:, : 8 * tenth : ETT_STRIDE], windows[:, -tenth::ETT_STRIDE]
    shuffled = (random.permutation(part.reshape(-1, ETT_LENGTH)) for part in parts)
    return Dataset(*(Split(rows[:, None], describe(rows)) for rows in shuffled))


def describe(rows: Floats) -> list[str]:
    """A caption for each row, from tsfresh's skewness, kurtosis, linear trend, FFT and number of peaks."""
    table = pd.DataFrame(rows.T)
    skews = _graded(table.skew().to_numpy(), (-0.5, 0.5), ("Left skew", "No skew", "Right skew"))
    tails = _graded(table.kurt().to_numpy(), (-0.5, 0.5), ("light", "normal", "heavy"))
    frequencies = np.abs(np.fft.rfft(rows - rows[:, :1]))[:, 1:].argmax(1) + 1
    sentences = [
        [f"{skew}, {tail} tails." for skew, tail in zip(skews, tails, strict=True)],
        [f"Overall it {movement}." for movement in _movements(rows)],
        [f"The main frequency is {frequency}." for frequency in frequencies],
    ]
    for name, part in zip(THIRDS, np.array_split(rows, len(THIRDS), axis=1), strict=True):
        pairs = zip(_movements(part), _peaks(part), strict=True)
        sentences.append([f"The {name} {movement}, with {_counted(peaks, 'peak')}." for movement, peaks in pairs])
    return _joined(sentences)


def _graded(values: Floats, edges: tuple[float, ...], words: tuple[str, ...]) -> list[str]:
    return [words[grade] for grade in np.digitize(values, edges)]


def _movements(rows: Floats) -> list[str]:
    """By the fitted line's change from end to end. The paper gives no thresholds."""
    change = np.polyfit(np.linspace(0, 1, rows.shape[1]), rows.T, 1)[0]
    words = ("falls fast", "falls slowly", "stays level", "rises slowly", "rises fast")
    return _graded(change, (-1, -0.2, 0.2, 1), words)


def _peaks(rows: Floats) -> list[int]:
    """How many points are above all their neighbours on both sides."""
    near = sliding_window_view(rows, 2 * _PEAK_SUPPORT + 1, axis=1)
    tops = (near >= near[..., _PEAK_SUPPORT, None]).sum(-1) == 1
    return [int(count) for count in tops.sum(1)]
