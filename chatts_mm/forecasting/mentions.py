"""Squaring the times that the model copied with those that its text mentions.

A small model may cut a time short, take in words beside it, or copy a pointer such as "on those days".
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd

from chatts_mm.errors import InputError
from chatts_mm.forecasting.future.grid import Grid
from chatts_mm.forecasting.future.strays import DROPPED, is_unknown
from chatts_mm.forecasting.future.when import Future, Placed, steps_of
from chatts_mm.forecasting.future.wording import Speller
from chatts_mm.measure.periods.words import MONTH, WEEKDAY, spell
from chatts_mm.series import Mask

LASTING = "permanently"
_WORD = re.compile(r"[^\s()]+(?<![.,;:!?])|[.;:!?()]")
POINTER = re.compile(r"(?i)(?!.*\d)(?:.*\b(?:that|those|these|then|both|same)\b.*|(?:in|on) each|thereafter)")
_ONWARDS = re.compile(r"(?i)^(?:from|after|starting|beginning|as of|since)\b|thereafter")
_DATED = re.compile(
    rf"\b(?:{MONTH}|{WEEKDAY}|today|tomorrow|tonight|weekend|christmas|easter|thanksgiving|noon|midnight)\b"
    r"|\d:\d\d|\d ?[ap]m\b|\d{4}-\d\d|\d(?:st|nd|rd|th)\b"
)
_DEFINITE = re.compile(
    rf"{_DATED.pattern}|(?:\d|next) (?:row|hour|day|week|month|quarter|year)|(?:row|day|week) \d|#\d+$"
)
_DANGLING = re.compile(r"(?i)and|to|from|of|the|in|on|at|for|by|an?|until|or|is|be|will|up|may|that|this|next|\W+")
_LEADING = re.compile(r"(?i)and|to|of|an?|or|is|be|will|up|that|\W+")
_LONGEST = 14
_MOST_OF_A_YEAR = pd.Timedelta(days=270)

Extent = tuple[int, int]


def is_dated(words: str) -> bool:
    """Whether they name a time on the calendar or the clock, and not just a length."""
    return bool(_DATED.search(spell(words)))


def is_timed(words: str) -> bool:
    return bool(_DEFINITE.search(spell(words)))


def _is_length(words: str) -> bool:
    return not is_dated(words) and any(map(str.isdigit, spell(words)))


@dataclass(frozen=True)
class Mentions:
    """`others` are the words of `text` that the model copied for something else, such as amounts."""

    text: str
    others: Sequence[str]
    future: Future
    said: pd.Timestamp | None = None

    def find(self, words: str) -> Extent | None:
        found = words and re.search(rf"(?<!\w){re.escape(words)}(?![^\W\d]|\d)", self.text, re.IGNORECASE)
        found = found or (words and re.search(re.escape(words), self.text, re.IGNORECASE))
        return found.span() if found else None

    def _placed(self, *phrases: str) -> Placed | None:
        """Only if every word was understood."""
        try:
            placed = steps_of(phrases, self.future, self.said)
        except InputError:
            return None
        return None if any(note.endswith(DROPPED) for note in placed.notes) else placed

    def _coming(self, *phrases: str) -> bool:
        placed = self._placed(*phrases)
        return placed is not None and bool(placed.cover[: self.future.horizon].any())

    @cached_property
    def _spell(self) -> Speller:
        return Speller(Grid(self.future), asking=False)

    def _spelled(self, words: str) -> str:
        try:
            return self._spell(words)
        except (ValueError, OverflowError):
            return "unknown"

    @cached_property
    def _extents(self) -> list[Extent]:
        """The longest stretches of the text that are times."""
        taken = list(filter(None, map(self.find, self.others)))

        def timely(word: re.Match[str]) -> bool:
            free = word[0] not in ".;:!?()" and not any(_overlap(word.span(), extent) for extent in taken)
            return free and not any(map(is_unknown, self._spelled(word[0]).split()))

        runs = [list(run) for kept, run in groupby(_WORD.finditer(self.text), timely) if kept]
        return [extent for run in runs for extent in self._within(run)]

    @property
    def cover(self) -> Mask:
        """The steps to come that any of the text's times fall on."""
        placed = filter(None, (self._placed(self.text[start:end]) for start, end in self._extents))
        return np.asarray(sum((one.cover for one in placed), np.zeros(self.future.length)) > 0)

    def _within(self, run: list[re.Match[str]]) -> list[Extent]:
        for size in range(min(len(run), _LONGEST), 0, -1):
            for first in range(len(run) - size + 1):
                start, end = run[first], run[first + size - 1]
                words = self.text[start.start() : end.end()]
                whole = not _LEADING.fullmatch(start[0]) and (end[0] == "May" or not _DANGLING.fullmatch(end[0]))
                if whole and _DEFINITE.search(self._spelled(words)) and self._placed(words):
                    return [*self._within(run[:first]), (start.start(), end.end()), *self._within(run[first + size :])]
        return []

    def _squared(self, words: str, rivals: Sequence[Extent]) -> str | None:
        """The whole mention that the words are part of, or that they hold."""
        own = self.find(words)
        near = [extent for extent in self._extents if own and _overlap(extent, own)]
        if own and near and not any(_overlap(extent, rival) for extent in near for rival in rivals):
            longer = self.text[own[0] : max(own[1], near[-1][1])]
            if self._placed(longer):
                return longer
        if self._placed(words):
            return words
        return self.text[slice(*near[0])] if len(near) == 1 and self._placed(self.text[slice(*near[0])]) else None

    def times_of(self, copied: Sequence[str], everything: Sequence[str], beside: str) -> list[str]:
        """One effect's times. `everything` was copied for all the effects, and `beside` is this one's amount.

        If none of its own can be placed, it takes the nearest coming time that no other effect has.
        """
        pointers = [words for words in copied if POINTER.fullmatch(words)]
        claimed = {
            words: extent for words in everything if not POINTER.fullmatch(words) and (extent := self.find(words))
        }
        read = {
            words: self._squared(words, [extent for other, extent in claimed.items() if other != words])
            for words in copied
            if words not in pointers
        }
        times = [words for words in dict.fromkeys(read.values()) if words and words != LASTING]
        if len(times) > 1 and not self._placed(*times):
            times = [words for words in times if self._coming(words)] or times
        lasting = LASTING in copied or any(map(_ONWARDS.search, pointers))
        spare = self._spare(list(claimed.values()), beside or next(iter(copied), ""), bool(copied) and not times)
        if spare and (not times or self._is_past(times)):
            times = [spare]
        elif not times or (None in read.values() and all(map(_is_length, times))):
            # A length may count from an occasion that has no date, so this is left to be refused.
            times = [words for words in copied if words != LASTING and not (words in pointers and (lasting or read))]
        ends = lasting and times and (placed := self._placed(*times)) and not placed.lasting
        return [*times, LASTING] if ends and self._placed(*times, LASTING) else times

    def _is_past(self, times: Sequence[str]) -> bool:
        """A recent date with no year is read as next year's, and lies most of a year ahead."""
        placed, future = self._placed(*times), self.future
        if placed is None or future.times is None or future.origin is None or self._coming(*times):
            return False
        return (
            not placed.cover.any() or future.times[int((placed.cover > 0).argmax())] - future.origin > _MOST_OF_A_YEAR
        )

    def _spare(self, claimed: Sequence[Extent], beside: str, meant: bool) -> str | None:
        place = (self.find(beside) or (len(self.text), 0))[0]
        free = [extent for extent in self._extents if not any(_overlap(extent, other) for other in claimed)]
        coming = [extent for extent in free if self._coming(self.text[slice(*extent)])]
        # The only time is the one that was meant, even if it lies beyond the horizon.
        choices = coming or free * (meant and len(free) == 1)
        return self.text[slice(*min(choices, key=lambda extent: abs(extent[0] - place)))] if choices else None


def _overlap(one: Extent, other: Extent) -> bool:
    return one[0] < other[1] and other[0] < one[1]
