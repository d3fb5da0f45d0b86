"""Which text columns split a long table's rows into series."""

import unicodedata
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from chatts_mm.reading import headers
from chatts_mm.reading.axis import find_counter, find_times
from chatts_mm.reading.dates import holds_dates
from chatts_mm.reading.days import MONTHS, WEEKDAYS
from chatts_mm.reading.numbers import holds_numbers
from chatts_mm.reading.table import Column, Ints, Reading, Rows, encode, text_cells
from chatts_mm.wording import quoted


@dataclass(frozen=True, eq=False)
class Label:
    """A text column as the distinct labels in it, and each row's position among them."""

    column: Column
    codes: Ints
    texts: list[str]

    @classmethod
    def of(cls, column: Column) -> "Label":
        return cls(column, *encode(column.cells))

    def text_at(self, rows: Rows) -> str:
        """The label that these rows share. A bare number takes its header with it: "store 7"."""
        text = self.texts[self.codes[rows if isinstance(rows, slice) else rows[:1]][0]]
        return f"{self.column.name} {text}".strip() if text.isdigit() else unicodedata.normalize("NFC", text)


def combine(first: Ints, second: Ints) -> Ints:
    """A number for each distinct pair, in order of appearance."""
    return np.asarray(pd.factorize(first * (second.max() + 1) + second)[0], dtype=np.int64)


def group_rows(keys: list[Label], count: int) -> Ints:
    return reduce(combine, (key.codes for key in keys)) if keys else np.zeros(count, dtype=np.int64)


def find_keys(labels: list[Label], moments: Ints | None, one_value: bool) -> list[Label]:
    """The keys, in file order. `moments` ranks the rows' times; `one_value` says the only series is called "value"."""
    candidates = _candidates(labels)
    if not candidates:
        return []
    named = [label for label in candidates if headers.names_key(label.column.name)]
    if moments is None:
        keys = (named or [label for label in candidates if _is_balanced(label)])[:1]
    else:
        keys, explained = _separating(candidates, moments)
        if not explained and not set(keys) & set(named):
            keys = [label for label in candidates if _runs_alongside(label, moments, one_value)][:1]
    for label in [label for label in named if keys and label not in keys]:
        groups = group_rows(keys, len(label.codes))
        if combine(groups, label.codes).max() > groups.max():
            keys.append(label)
    return [label for label in labels if label in keys]


def with_numeric_keys(keys: list[Label], labels: list[Label], values: list[Column], moments: Ints) -> list[Label]:
    """Where the keys leave many times repeated, whole numbers such as a store's may tell the series apart."""
    if len(values) < 2 or moments.max() > len(moments) * 2 / 3:
        return keys
    if _repeats(group_rows(keys, len(moments)), moments) < len(moments) / 3:
        return keys
    whole = [column for column in values if is_whole(column)]
    # In a handful of rows, measurements can pass for keys by chance.
    whole = [column for column in whole if len(moments) >= 12 or headers.names_key(column.name)]
    numbered = [Label.of(column) for column in whole if not headers.names_value(column.name)]
    found, explained = _separating(_candidates(labels) + _candidates(numbered), moments)
    if not explained or all(any(key.column is column for key in found) for column in values):
        return keys
    return [label for label in labels + numbered if label in found]


def with_one_spelling(keys: list[Label], moments: Ints, reading: Reading) -> list[Label]:
    """Join labels such as "north" and "NORTH.", unless they share a time and so are different series."""
    joined = [_respelt(key) for key in keys]
    dropped = [text for key, new in zip(keys, joined, strict=True) for text in sorted(set(key.texts) - set(new.texts))]
    if not dropped or len({_repeats(group_rows(some, len(moments)), moments) for some in (keys, joined)}) > 1:
        return keys
    reading.note(f"Labels that differ from another only in case or form are joined to it: {quoted(dropped)}.")
    return joined


def _respelt(label: Label) -> Label:
    """Each label in the most common of its spellings."""
    plain = [unicodedata.normalize("NFKC", text).casefold().strip(". \0") for text in label.texts]
    if len(set(plain)) == len(plain):
        return label
    usual = {plain[code]: label.texts[code] for code in np.argsort(np.bincount(label.codes), kind="stable")}
    codes, texts = encode(text_cells([usual[text] for text in plain]))
    return Label(label.column, codes[label.codes], texts)


def _candidates(labels: list[Label]) -> list[Label]:
    varied = [label for label in labels if 1 < len(label.texts) < len(label.codes)]
    repeated = [
        label for label in varied if len(label.texts) <= len(label.codes) / 2 or headers.names_key(label.column.name)
    ]
    return sorted(repeated, key=_readability, reverse=True)


def may_split(columns: list[Column]) -> bool:
    """Whether a table with rows like these could have a key."""
    rest = [column for column in columns if not holds_dates(column) and not headers.names_time(column.name)]
    if len(rest) < 2 or not all(map(holds_numbers, rest)):
        return len(rest) > 1
    # Numbers are a key only where they tell repeated times apart.
    ordered = len(rest) < len(columns) or find_times(columns, Reading()) or find_counter(columns, timed=False)
    return bool(ordered) and any(map(is_whole, rest))


def is_whole(column: Column) -> bool:
    return all(cell.removesuffix(".0").isdigit() for cell in column.sample())


def distinguishing(labels: list[Label], count: int) -> list[Label]:
    """As few columns as tell the rows apart, for a table with a series in each row."""
    keys: list[Label] = []
    ranked = sorted(labels, key=_readability, reverse=True)
    while rest := [label for label in ranked if label not in keys]:
        best = max(rest, key=lambda label: group_rows([*keys, label], count).max())
        if keys and group_rows([*keys, best], count).max() == group_rows(keys, count).max():
            break
        keys.append(best)
    return [label for label in labels if label in keys]


def _readability(label: Label) -> tuple[bool, ...]:
    """Of two columns that split the rows alike, names make better labels than numbers, codes or units."""
    words, worded = headers.words(label.column.name), not label.texts[0].isdigit()
    return not headers.names_unit(label.column.name), worded, bool(words & {"name", "label"}), not words & headers.CODE


def _separating(candidates: list[Label], moments: Ints) -> tuple[list[Label], bool]:
    """The columns that best account for repeated times, and whether they make the table a panel of series."""
    count = len(moments)
    keys: list[Label] = []
    groups = np.zeros(count, dtype=np.int64)
    repeats = at_first = _repeats(groups, moments)
    while repeats:
        trials = [
            (label, combine(groups, label.codes) if keys else label.codes) for label in candidates if label not in keys
        ]
        useful = [
            (left, label, split)
            for label, split in trials
            if groups.max() < split.max() < count / 2
            # A real series meets the others at a fair share of its times.
            and (repeats - (left := _repeats(split, moments))) / (split.max() - groups.max())
            >= 0.25 * count / (split.max() + 1)
        ]
        if not useful:
            break
        repeats, label, groups = min(useful, key=lambda trial: trial[0])
        keys.append(label)
    dense = count >= 0.5 * (groups.max() + 1) * (moments.max() + 1)
    explained = repeats <= 0.1 * at_first and (dense or _in_blocks(groups) or (not repeats and at_first >= 50))
    return keys, bool(keys and explained)


def _repeats(groups: Ints, moments: Ints) -> int:
    """How many rows have the group and the time of another."""
    width = int(groups.max()) + 1
    if (size := width * (int(moments.max()) + 1)) > 16 * len(moments):
        return len(moments) - int(combine(groups, moments).max()) - 1
    seen = np.zeros(size, dtype=bool)
    seen[moments * width + groups if width > 1 else moments] = True
    return len(moments) - int(np.count_nonzero(seen))


def _in_blocks(groups: Ints) -> bool:
    return bool(np.count_nonzero(np.diff(groups)) == groups.max())


def _in_turns(label: Label) -> bool:
    period = len(label.texts)
    return bool((label.codes[period:] == label.codes[:-period]).mean() >= 0.9)


def _is_calendar(label: Label) -> bool:
    named = bool(headers.words(label.column.name) & (headers.TIME | {"weekday", "season"}))
    return named or all(headers.fold(text) in WEEKDAYS or headers.fold(text) in MONTHS for text in label.texts)


def _is_balanced(label: Label) -> bool:
    sizes = np.bincount(label.codes)
    even = sizes.min() == sizes.max() >= 3 and not _is_calendar(label)
    return bool(even and (_in_blocks(label.codes) or _in_turns(label)))


def _runs_alongside(label: Label, moments: Ints, one_value: bool) -> bool:
    """Whether the labels mark series that cover the same span without sharing their times."""
    steps = np.diff(moments)
    in_order = bool((steps >= 0).all() or (steps <= 0).all())
    blocks = _in_blocks(label.codes)
    if headers.names_key(label.column.name):
        return one_value or not (in_order and blocks)
    if _is_calendar(label) or _repeats(label.codes, moments) > 0.05 * len(moments):
        return False
    if one_value and headers.only(label.column.name, headers.vocabulary("name label type tag")):
        return True
    if _in_turns(label) and (one_value or len(label.texts) <= 3) and len(moments) >= 4 * len(label.texts):
        return True
    within = steps[np.diff(label.codes) == 0]
    return blocks and not in_order and max((within >= 0).mean(), (within <= 0).mean()) > 0.95
