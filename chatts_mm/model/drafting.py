"""Guesses at what the model will write. It checks several tokens in one pass, so a guess changes only the time."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from chatts_mm.measure.grammar import COMPARISONS, KEYS, Call
from chatts_mm.transcript import CALL, VERDICT

_DRAFT, _COPIED = 10, 2
"""A drafted token costs a seventh of a pass, so less sure drafts are shorter."""
_OPENING = 3
_MAX_REMEMBERED = 20_000
_FOLLOW_UP_WORDS = 7
_FILLER = r"and|also|ok|okay|now|so|then|same|what|how|about|too|instead|please|again"
_NEW_PART = re.compile(rf"(?is)(?:(?:{_FILLER})\b,?\s+)*(.*?)(?:\s+(?:{_FILLER}))?[?.!\s]*\Z")
_LIMIT = re.compile(r"(?i)(?:(?:above|over|below|under|make it) )?(-?\d[\d.,]*%?)")
_OPERATIONS = {"highest": "max", "maximum": "max", "peak": "max", "lowest": "min", "minimum": "min", "average": "mean"}


def expected_call(question: str, previous: Call | None, names_a_series: Callable[[str], object]) -> str:
    """A short follow-up mostly puts its own words in the place of the last call's operation, limit, series or time."""
    if previous is None or previous.clauses or len(question.split()) > _FOLLOW_UP_WORDS:
        return CALL
    new = _NEW_PART.sub(r"\1", question, count=1)
    bare, limits = re.sub(r"(?i)^((for|the) )+", "", new), [key for key in COMPARISONS if previous.get(key)]
    if (op := _OPERATIONS.get(bare.lower(), bare.lower())) in KEYS:
        call = replace(previous, op=op)
    elif limits and (limit := _LIMIT.fullmatch(new)):
        call = replace(previous, arguments=previous.arguments | {limits[0]: (limit[1],)})
    elif names_a_series(bare):
        call = replace(previous, series=(bare,))
    else:
        call = replace(previous, arguments=previous.arguments | {"time": (new,)})
    return f"{CALL}{call}\n{VERDICT}ok\n"


class Drafter:
    """Shared by all threads."""

    def __init__(self) -> None:
        self._followers: dict[tuple[int, ...], list[int]] = {}
        """What came after each run of three tokens."""

    def draft(self, ids: list[int], start: int, expected: list[int]) -> list[int]:
        """For the line that began at `start`. Off the expected tokens, it goes by earlier lines and the prompt."""
        written = ids[start:]
        if written == expected[: len(written)] and len(expected) > len(written):
            return expected[len(written) :]
        if len(written) < _OPENING:  # another operation may yet take the expected arguments
            return expected[len(written) :][:_COPIED]
        return (
            _after(written[-2:], expected)
            or _after(written[-1:], expected)
            or self._followers.get(tuple(ids[-3:]), [])[: len(written)]
            or _after(written[-1:], ids[:start])[:_COPIED]
        )

    def remember(self, ids: list[int], last: int) -> None:
        if len(self._followers) > _MAX_REMEMBERED:
            self._followers.clear()
        for i in range(max(3, len(ids) - last), len(ids)):
            if min(draft := ids[i : i + _DRAFT]) >= 0:
                self._followers[tuple(ids[i - 3 : i])] = draft


def _after(run: Sequence[int], ids: list[int]) -> list[int]:
    """The text tokens that follow the run's last place among the ids."""
    places = (i for i in range(len(ids) - 1, len(run) - 1, -1) if run and ids[i - len(run) : i] == run)
    following = ids[(first := next(places, len(ids))) : first + _DRAFT]
    return following if min(following, default=0) >= 0 else []
