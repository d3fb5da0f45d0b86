"""What the stages of reading pass to each other."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from chatts_mm.reading.limits import MAX_FILE_MB
from chatts_mm.series import Mask

Cells: TypeAlias = Any  # A pyarrow array. Text is trimmed, and "" where blank.
Ints = NDArray[np.int64]
Rows = Ints | slice


@dataclass
class Reading:
    """The caller's options, and what has been learnt and assumed so far."""

    columns: Sequence[str] | None = None
    date_order: str | None = None
    decimal: str | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    max_mb: float = MAX_FILE_MB
    """How large a compressed file may be once unpacked."""
    separator: str | None = None
    """None when the source stores numbers as numbers."""
    notices: list[str] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)

    def note(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)


@dataclass(frozen=True, eq=False)
class Column:
    """A column's cells under its header. The name is "" when it has none."""

    name: str
    cells: Cells
    unit: str | None = None

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_string(self.cells.type))

    def take(self, rows: Ints) -> "Column":
        return replace(self, cells=self.cells.take(rows))

    def sample(self, size: int = 200) -> list[str]:
        """Filled cells from all along the column, as text."""
        found = _spread(self.cells, size)
        if "" in found or None in found:
            filled = self.cells.filter(pc.not_equal(self.cells, "")) if self.is_text else self.cells.drop_null()
            found = _spread(filled, size)
        return [str(cell) for cell in found]


def _spread(cells: Cells, size: int) -> list[Any]:
    return list(cells.take(np.linspace(0, len(cells) - 1, min(size, len(cells))).astype(np.int64)).to_pylist())


def text_cells(cells: Iterable[str | None]) -> Cells:
    return tidy(pa.array(cells, pa.string()))


def tidy(cells: Cells) -> Cells:
    return pc.utf8_trim_whitespace(cells.fill_null(""))


def to_mask(flags: Cells) -> Mask:
    return np.array(flags.fill_null(False).to_numpy(zero_copy_only=False), dtype=bool)


def matches(cells: Cells, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(cells, pattern))


def is_blank(cells: Cells) -> Mask:
    return to_mask(pc.equal(cells, "") if pa.types.is_string(cells.type) else cells.is_null())


def encode(cells: Cells) -> tuple[Ints, list[str]]:
    """Each cell's position among the distinct cells, and those cells in order of appearance."""
    if pa.types.is_floating(cells.type):
        with suppress(pa.ArrowInvalid):  # Long whole numbers would be spelt with an exponent.
            cells = cells.cast(pa.int64())
    encoded = cells.cast(pa.string()).fill_null("").dictionary_encode()
    return encoded.indices.to_numpy().astype(np.int64), encoded.dictionary.to_pylist()
