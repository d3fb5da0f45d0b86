"""Finds the steps of a forecast that people's words for times to come refer to."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd

from chatts_mm.errors import InputError
from chatts_mm.forecasting.future.event import Event, event_of
from chatts_mm.forecasting.future.grid import FOREVER, MAX_STEPS, Future, Grid
from chatts_mm.forecasting.future.names import Outlook
from chatts_mm.forecasting.future.pieces import Cutter, Piece
from chatts_mm.forecasting.future.strays import without_unknown
from chatts_mm.forecasting.future.wording import Speller
from chatts_mm.measure.periods.spans import DAY, TICK, floor
from chatts_mm.measure.rhythm import Rhythm
from chatts_mm.series import Floats

__all__ = ["MAX_STEPS", "Future", "Placed", "horizon_of", "steps_of"]

_LONGEST = 200
_NO_CALENDAR = "It needs a calendar, and the series has no times. "
_SLIVER = 0.3
"""A length that takes less than this share of its last step, as a year does of a 53rd week, stops before that step."""
_OF_STEPS = re.compile(
    r"(?:(?:#?[\d.]+ (?:\d+ )?(?:row|%)|(?:#\d+|final|last|middle) (?:half|#\d+|quarter)|#1(?= \d)|[a-z]+ half"
    r"|from|since|after|before|until|through|to|and|next|this|hence|final|last|row|data|now|forever|rest|span|later"
    r"|start|middle|end|early|late|every|other|except|way)(?: |$))+"
)


@dataclass(frozen=True, eq=False)
class Placed:
    """The share of each step that an event covers, whether it has no end, and whether it starts by the origin."""

    cover: Floats
    lasting: bool
    begun: bool
    notes: tuple[str, ...]


def _advice(grid: Grid) -> str:
    if grid.dated:
        return 'Try a form like "next Friday", "3 to 7 June", "the next 2 weeks", "from 2030-06-01" or "steps 5 to 9".'
    return 'Count steps, like "the next 10 steps", "steps 5 to 9" or "from step 3".'


def _readings(words: str, speller: Speller) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The words in the grammar's forms, with notes: first without what they have in brackets, and last less strays."""
    if len(words) > _LONGEST:
        return
    texts = [speller(part) for part in dict.fromkeys([re.sub(r"\((?![^)]*(?:clu|cept))[^)]*\)", " ", words), words])]
    yield from ((text, ()) for text in texts)
    yield from filter(None, map(without_unknown, texts))


def _pieces(words: str, speller: Speller, cutter: Cutter) -> list[Piece]:
    for reading, dropped in _readings(words, speller):
        if pieces := cutter(reading):
            if not speller.grid.dated and not _OF_STEPS.fullmatch(reading):
                raise InputError(_NO_CALENDAR + _advice(speller.grid))
            speller.notes += dropped
            on_a_day = len(pieces) == 1 and pieces[0].kind in ("at", "then") and words.lower().split()[0] == "on"
            return [pieces[0]._replace(resumes=True)] if on_a_day else pieces
    if not speller.grid.dated and re.search(r"(?i)\d ?[ap]m\b|\d[:/]\d|noon|midnight", words):
        raise InputError(_NO_CALENDAR + _advice(speller.grid))
    raise InputError(f"It was not understood as a time to come. {_advice(speller.grid)}")


def _event(phrases: Sequence[str], outlook: Outlook) -> Event:
    speller, cutter = Speller(outlook.grid, asking=outlook.asking), Cutter(outlook)
    pieces: list[Piece] = []
    at_fault = phrases
    try:
        for words in phrases:
            at_fault = [words]
            pieces += _pieces(words, speller, cutter)
        at_fault = phrases
        event = event_of(pieces, outlook)
    except (ValueError, OverflowError) as error:
        quoted = " with ".join(f'"{words[:_LONGEST]}"' for words in at_fault)
        outside = f"It is outside the calendar, or far beyond the limit of {MAX_STEPS:,} steps. {_advice(outlook.grid)}"
        raise InputError(f"{quoted} can't be placed. {error if isinstance(error, InputError) else outside}") from error
    return replace(event, notes=tuple(dict.fromkeys([*speller.notes, *event.notes])))


def _begun(start: datetime, outlook: Outlook, *, news: bool) -> bool:
    """Whether the history can show a start. It can't show the "today" of `news`, a document of the origin's day."""
    grid = outlook.grid
    if grid.fine:
        return start <= grid.origin and not (news and start == outlook.today)
    return start < (outlook.today if news else grid.steps(0, 0).end)


def steps_of(phrases: Sequence[str], future: Future, said: pd.Timestamp | None = None) -> Placed:
    """Places one event, which the phrases describe together in any order. With none, it holds from step 1 on.

    Relative words count from `said`, the date of the document that they come from, or else from the origin. A time
    that is past or beyond the future's times covers nothing. Raises InputError if the words are not understood, or
    need a calendar that the series lacks.
    """
    phrases = [words for words in phrases if words.strip()]
    if not phrases:
        return Placed(np.ones(future.length), lasting=True, begun=False, notes=())
    grid = Grid(future)
    dated = None if said is None else said.to_pydatetime(warn=False).replace(tzinfo=None)
    outlook = Outlook(grid, dated)
    event = _event(phrases, outlook)
    begun = _begun(event.start, outlook, news=dated is not None and not outlook.quoted)
    return Placed(grid.cover(event.times), event.end == FOREVER, begun, event.notes)


def _run_on(future: Future, grid: Grid, end: datetime) -> Future:
    """The future with enough times to reach the end, as far as the limit allows."""
    if future.times is None or future.length >= MAX_STEPS or not (rhythm := Rhythm.of(future.times)):
        return future
    length = min(grid.step_at(end) + 8, MAX_STEPS)
    return replace(future, times=rhythm.run(future.times[0], length))


def _asked(event: Event, grid: Grid) -> Floats:
    """The steps that a request covers. Weeks belong to the months that hold their stamps."""
    cover = grid.cover(event.times)
    if event.counted and cover.max() >= _SLIVER:
        return cover * (cover >= _SLIVER)
    if grid.step == 7 * DAY and event.end == floor(event.end, "month") and event.end - event.start >= 28 * DAY:
        return event.times.holds(grid.stamps[1:]).astype(np.float64)
    return cover


def horizon_of(words: str, future: Future) -> tuple[int, int]:
    """The first and last step, counted from 1, that a request asks about. An open end runs to the future's horizon.

    Raises InputError if the words are not understood, are wholly past, or reach beyond `MAX_STEPS`.
    """
    grid = Grid(future)
    event = _event([words], Outlook(grid, asking=True))
    reach = event.start + TICK if event.end == FOREVER else event.end
    if reach > grid.end and (longer := _run_on(future, grid, reach)).length > future.length:
        grid = Grid(longer)
        event = _event([words], Outlook(grid, asking=True))
        reach = event.start + TICK if event.end == FOREVER else event.end
    if reach > grid.end:
        raise InputError(f'"{words}" is beyond the limit of {MAX_STEPS:,} steps. Ask for less, or use coarser data.')
    if event.end <= (grid.origin + TICK if grid.fine else grid.steps(0, 0).end):
        last = f", {grid.origin}".removesuffix(" 00:00:00") * grid.dated
        raise InputError(f'"{words}" is not after the last observed point{last}. Ask about a later time.')
    steps = np.flatnonzero(_asked(event, grid)) + 1
    if not len(steps):
        return (max(grid.step_at(event.start), 1),) * 2
    if event.end == FOREVER:
        steps = steps[steps <= max(grid.horizon, steps[0] + (grid.horizon - 1) * (steps[0] > grid.horizon))]
    return int(steps[0]), int(steps[-1])
