"""The phrasing bank: questions whose copied words are marked, under a header that gives their call.

# count|by day max
on how many days did the [cellar] pass [above:20 degrees] [time:in May]
"""

import re
import tomllib
import zlib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from chatts_mm.dice import Dice

BANK = Path(__file__).parent / "bank"
SERIES = "series"
_MARK = re.compile(r"\[(?:([a-z]+|\*):)?([^\[\]]+)\]")
_HELD_OUT_ONE_IN = 25

Piece = tuple[str | None, str]
"""A key and its words; plain text has no key."""


@dataclass(frozen=True)
class Phrasing:
    header: str
    pieces: tuple[Piece, ...]
    topic: str = ""
    """The name of its file."""

    @property
    def text(self) -> str:
        return "".join(words for _, words in self.pieces)

    @cached_property
    def op(self) -> str:
        return re.split(r"[| ]", self.header)[0]


def is_held_out(text: str) -> bool:
    """Training never sees these wordings; validation sees only these."""
    return zlib.crc32(text.encode()) % _HELD_OUT_ONE_IN == 0


def pieces_of(line: str) -> tuple[Piece, ...]:
    pieces: list[Piece] = []
    end = 0
    for mark in _MARK.finditer(line):
        pieces += [(None, line[end : mark.start()]), (mark[1] or SERIES, mark[2])]
        end = mark.end()
    return (*pieces, (None, line[end:]))


@cache
def phrasings(held_out: bool = False) -> tuple[Phrasing, ...]:
    found, header = [], ""
    for path in sorted(BANK.glob("*.txt")):
        for line in filter(None, path.read_text(encoding="utf-8").splitlines()):
            if line.startswith("# "):
                header = line[2:].strip()
            elif is_held_out(line) == held_out:
                found.append(Phrasing(header, pieces_of(line), path.stem))
    return tuple(found)


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads((BANK / f"{name}.toml").read_text(encoding="utf-8"))


def wording(dice: Dice, name: str, key: str) -> str:
    """One of a table's wordings that is not held out."""
    return str(dice.choice([text for text in table(name)[key] if not is_held_out(text)]))


@cache
def rows(name: str) -> list[list[str]]:
    return [line.split("\t") for line in (BANK / f"{name}.tsv").read_text(encoding="utf-8").splitlines()]


def small_talk() -> list[list[str]]:
    return rows("chat")
