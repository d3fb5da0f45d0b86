"""Phrases for periods given by position, and the wording that all period phrases share."""

import random

Phrase = tuple[str, str]  # The prepositions that suit some words, separated by "|", and the words.
OVER = "in|in|over|over|during|for|across"
_COUNTS = {2: "two", 3: "three", 4: "four", 5: "five", 6: "six", 7: "seven", 10: "ten", 12: "twelve", 30: "thirty"}


def pick(rng: random.Random, options: str) -> str:
    return rng.choice(options.split("|"))


def count_text(rng: random.Random, count: int) -> str:
    return _COUNTS[count] if count in _COUNTS and rng.random() < 0.3 else str(count)


def range_phrase(rng: random.Random, first: object, last: object) -> Phrase:
    if rng.random() < 0.4:
        return "between", f"{first} and {last}"
    return "from", f"{first} {pick(rng, 'to|to|to|to|to|through|until|-')} {last}"


def position_phrase(rng: random.Random, length: int) -> Phrase:
    """A part of the data that needs no times."""
    kind = rng.random()
    if kind < 0.45 or length < 10:
        count = rng.choice(
            [count for count in (2, 3, 5, 10, 12, 20, 25, 30, 50, 100, 200, 500) if count < length] or [1]
        )
        noun = pick(rng, "points|points|rows|samples|readings|values|observations|data points|steps")
        return OVER, f"the {pick(rng, 'last|last|last|first|first|final|most recent')} {count_text(rng, count)} {noun}"
    tail = pick(rng, "|| of the data| of the series| of the file")
    if kind < 0.75:
        part = pick(rng, "first half|second half|first half|second half|last third|first third|middle third|last 10%")
        return OVER, f"the {part}{tail}"
    if kind < 0.88:
        return "at|near|towards", f"the {pick(rng, 'end|end|start|beginning')}{tail}"
    return "in|over|across|for", f"the {pick(rng, 'whole|entire|full')} {pick(rng, 'file|series|dataset|period')}"


def rows_phrase(rng: random.Random, length: int, *, bare: bool, instant: bool) -> Phrase:
    noun = pick(rng, "row|row|point|point|position|index|sample|step")
    if instant:
        if rng.random() < 0.12:
            return "at", f"the {pick(rng, 'first|last|final')} {pick(rng, 'point|row|sample|reading')}"
        return "at", f"{noun} {rng.randrange(length)}"
    if length < 4 or rng.random() < 0.45:
        return position_phrase(rng, length)
    grain = 10 if length > 60 and rng.random() < 0.7 else 1
    first, last = sorted(rng.sample(range(0, length, grain), 2))
    plural = "indices" if noun == "index" else f"{noun}s"
    kind = rng.random()
    if kind < 0.4 or bare:
        return "in|for|over|across", f"{plural} {first}{pick(rng, ' to | to |-| through ')}{last}"
    if kind < 0.6:
        return range_phrase(rng, f"{noun} {first}", rng.choice([last, f"{noun} {last}"]))
    if kind < 0.72 and last < 1900:
        return range_phrase(rng, first, last)
    return rng.choice([("after|since|around", f"{noun} {first}"), ("before|up to|until", f"{noun} {last}")])
