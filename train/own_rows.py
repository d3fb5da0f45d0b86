"""A JSONL file of conversations as rows to train on: every line checked first, and every example in each epoch."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from chatts_mm.dice import Dice
from chatts_mm.errors import InputError
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.model.prompting import Prompt
from chatts_mm.train.launch import is_first_rank
from chatts_mm.train.own_lines import cautions, prompts_of, read_example
from chatts_mm.train.recipe import AlignStage
from chatts_mm.wording import listed

_IN_MEMORY_BYTES = 64 * 2**20
_OPEN_ROWS = 16

_Piece = tuple[int, int]
"""A line's place among those that are not blank, and which of its prompts."""


def tell(text: str) -> None:
    if is_first_rank():
        logging.getLogger(__name__).warning(text)


def _numbered_lines(path: Path, digest: str) -> Iterator[dict[str, Any]]:
    """Bytes, so that one bad line cannot stop the reading. `digest` keys the cache."""
    with path.open("rb") as file:
        yield from ({"number": number, "line": line} for number, line in enumerate(file, start=1) if line.strip())


def _table(path: Path, digest: str, cache: Path) -> Any:
    """The file, streamed into an Arrow table. A large one stays on disk and is read a row at a time."""
    import datasets

    datasets.disable_progress_bars()
    return datasets.Dataset.from_generator(
        _numbered_lines,
        gen_kwargs={"path": path, "digest": digest},
        cache_dir=str(cache),
        keep_in_memory=path.stat().st_size < _IN_MEMORY_BYTES,
    )


def _packed(sizes: dict[_Piece, int], row_tokens: int) -> list[list[_Piece]]:
    """Shuffled, and each in the first of the latest rows that has room."""
    rows, room = list[list[_Piece]](), list[int]()
    for piece in Dice(0).sample(list(sizes), len(sizes)):
        latest = range(max(0, len(rows) - _OPEN_ROWS), len(rows))
        place = next((i for i in latest if room[i] >= sizes[piece]), len(rows))
        if place == len(rows):
            rows.append([])
            room.append(row_tokens)
        rows[place].append(piece)
        room[place] -= sizes[piece]
    return rows


@lru_cache(maxsize=8)
def _order(rows: int, seed: str) -> NDArray[np.int64]:
    return Dice(seed).arrays.permutation(rows)


class OwnRows:
    def __init__(self, path: Path, processor: ChatTSProcessor, stage: AlignStage, cache: Path) -> None:
        self.path, self._processor, self._by_default = path, processor, stage.answer_by_default
        try:
            with path.open("rb") as file:
                if not any(line.strip() for line in file):
                    raise InputError(f"{path} cannot be trained on: it is empty.")
                file.seek(0)
                self.digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise InputError(f"Could not read {path}: {error.strerror}.") from error
        self._lines = _table(path, self.digest, cache)
        self.examples = len(self._lines)
        self.cautions = defaultdict[str, list[int]](list)
        self._rows = _packed(self._checked_sizes(stage.row_tokens), stage.row_tokens)

    def __len__(self) -> int:
        return len(self._rows)

    def row(self, index: int, stream: str) -> list[Prompt]:
        """Each run of `len(self)` indices is an epoch, in an order of its own."""
        epoch, place = divmod(index, len(self))
        pieces = self._rows[_order(len(self), f"{stream} {epoch}")[place]]
        return [self._prompts(self._lines[line]["line"])[which] for line, which in pieces]

    def tell_cautions(self) -> None:
        for caution, numbers in self.cautions.items():
            tell(f"{self.path}, line{'s' * (len(numbers) > 1)} {listed(list(map(str, numbers)))}: {caution}.")

    def _prompts(self, line: bytes) -> list[Prompt]:
        return list(prompts_of(read_example(line), self._processor, self._by_default))

    def _checked_sizes(self, row_tokens: int) -> dict[_Piece, int]:
        sizes, faults = dict[_Piece, int](), []
        for place, record in enumerate(tqdm(self._lines, "Checking lines", disable=None, leave=False, delay=2)):
            try:
                example = read_example(record["line"])
                lengths = [len(prompt.ids) for prompt in prompts_of(example, self._processor, self._by_default)]
                if max(lengths) > row_tokens:
                    raise InputError(
                        f"it takes {max(lengths):,} tokens and a row has {row_tokens:,}; raise --row-tokens"
                    )
            except InputError as error:
                faults.append(f"line {record['number']}: {error}")
                continue
            sizes |= {(place, which): length for which, length in enumerate(lengths)}
            for caution in dict.fromkeys(cautions(example) if self._by_default else ()):
                self.cautions[caution].append(record["number"])
        if faults:
            raise InputError("\n  ".join((f"{self.path} cannot be trained on until these are mended:", *faults)))
        return sizes
