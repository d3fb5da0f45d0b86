"""Random, natural phrases for times to come."""

import re
from calendar import day_name, month_name
from collections.abc import Callable
from datetime import datetime, timedelta

from chatts_mm.data_gen.period_phrases import nth
from chatts_mm.dice import Dice

_COUNTS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "twelve", "fourteen")
_UNITS = ("days", "days", "days", "days", "hours", "hours", "weeks", "weeks", "months", "steps", "periods", "quarters")
_SPANS = (
    "from {a} to {b}|from {a} to {b}|from {a} until {b}|from {a} through {b}|between {a} and {b}|{a} to {b}"
    "|{a} through {b}|{a} - {b}|starting {a} and ending {b}|from {a} to {b} inclusive|on {a} and {b}"
    "|during the period from {a} to {b}|from {a} till {b}"
)
_STARTED = (
    "for {n} starting {a}|for {n} from {a}|for {n} beginning on {a}|from {a} for {n}|starting {a} for {n}"
    "|for {n}, starting on {a}|over the {n} from {a}|during the {n} after {a}"
)
_LENGTHS = (
    "for {n}|for the next {n}|over the next {n}|during the first {n}|for the first {n}|in the last {n} of the forecast"
    "|for the coming {n}|in {n}|after {n}|{n} from now|during the final {n}"
)
_ONSETS = "from {a}|from {a} on|from {a} onwards|starting {a}|as of {a}|beginning {a}|after {a}|effective {a}|until {a}"
_PLAIN = (
    "from now on|going forward|tomorrow|next week|next month|this weekend|tonight|permanently|until further notice"
    "|for the rest of the month|next weekend|the day after tomorrow|from here on|for the whole forecast period"
    "|on weekends|effective immediately|next quarter|in the second week|for good|tomorrow morning"
)


def _one(dice: Dice, options: str) -> str:
    return dice.choice(options.split("|"))


def length_phrase(dice: Dice) -> str:
    return f"{dice.choice(_COUNTS) if dice.chance(0.5) else dice.between(2, 48)} {dice.choice(_UNITS)}"


def _moments(dice: Dice) -> tuple[str, str, str]:
    """A preposition, and two moments in one style."""
    start = datetime(dice.between(2012, 2029), dice.between(1, 12), dice.between(1, 28), dice.between(0, 23))
    pair = start, start + timedelta(days=dice.between(1, 9), hours=dice.between(1, 9))
    noun, step = _one(dice, "step|day|day|week|hour|forecast step|period"), dice.between(1, 20)
    styles: tuple[tuple[str, Callable[[datetime], str]], ...] = (
        ("on", lambda t: day_name[t.weekday()]),
        ("on", lambda t: day_name[t.weekday()]),
        ("on", lambda t: f"{t:%Y-%m-%d}"),
        ("on", lambda t: f"{t:%Y-%m-%d}"),
        ("at", lambda t: f"{t:%Y-%m-%d %H}:00" + ":00" * (step % 2)),
        ("on", lambda t: f"{t.day} {month_name[t.month]}" + f" {t.year}" * (step % 3 == 0)),
        ("on", lambda t: f"{month_name[t.month][: 3 if step % 2 else 9]} {t.day}" + f", {t.year}" * (step % 3 == 0)),
        ("on", lambda t: f"{day_name[t.weekday()]} {t.day} {month_name[t.month]}"),
        ("on", lambda t: f"the {nth(t.day)}" + f" of {month_name[t.month]}" * (step % 2)),
        ("in", lambda t: month_name[t.day % 12 + 1] + f" {t.year}" * (step % 2)),
        ("at", lambda t: f"{t:%H}:00" if step % 2 else f"{t.hour % 12 or 12}{'am' if t.hour < 12 else 'pm'}"),
        ("at", lambda t: f"{noun} {step + (t - start).days}"),
    )
    preposition, write = dice.choice(styles)
    return preposition, write(pair[0]), write(pair[1])


def when_phrase(dice: Dice) -> str:
    """An adverbial: "from Friday to Sunday", "for four days starting 3 March", "from now on"."""
    preposition, first, second = _moments(dice)
    frames = dice.choices(
        (_SPANS, _STARTED, _LENGTHS, _ONSETS, _PLAIN, f"{preposition} {{a}}"), (30, 15, 14, 14, 12, 15)
    )
    return _one(dice, frames[0]).format(a=first, b=second, n=length_phrase(dice))


def like_phrase(dice: Dice, words: str) -> str:
    """The phrase with another moment or length after its preposition, so that it fits where it stood."""
    if found := re.fullmatch(r"(?i)(on|from|starting|until|beginning|as of) \S+( \S+)?", words):
        return f"{found[1]} {_moments(dice)[1]}"
    return re.sub(r"\b\w+ (?:days|hours|weeks|months)\b", lambda _: length_phrase(dice), words, count=1)
