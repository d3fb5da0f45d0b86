"""Questions that the model answers with claims: multiple choice from `bank/choice/`, yes or no from `bank/check/`.

Is the rise in [sales] speeding up?
- Yes => |trend exponential
- No, it is a straight line => |trend linear
"""

import json
import re
from dataclasses import dataclass, replace
from functools import cache

from chatts_mm.data_gen.phrasings import BANK, SERIES, is_held_out, pieces_of
from chatts_mm.dice import Dice
from chatts_mm.measure.grammar import COMPARISONS, Call, parse_call
from chatts_mm.wording import number

OTHERWISE = Call("check", clauses=(("otherwise", ""),))
_FIGURE = re.compile(r"(?<![\w.,(-])\d+(?:\.\d+)?(?![\w)]|[.,]\d)")
_LETTERS = "ABCDEFGHIJ"


@dataclass(frozen=True)
class Item:
    """With no `options`, the stem asks whether the one claim holds."""

    stem: str
    series: tuple[str, ...]
    options: tuple[str, ...]
    claims: tuple[Call, ...]

    @property
    def is_pair(self) -> bool:
        clauses = [clause for claim in self.claims for clause in claim.clauses]
        return len(self.series) > 1 or any(key in ("of", "same", "pair") or words == "lag" for key, words in clauses)


def _item(marked: str, options: list[str], claims: list[str]) -> Item:
    pieces = pieces_of(marked)
    series = tuple(dict.fromkeys(words for key, words in pieces if key == SERIES))
    calls = tuple(parse_call(f"check {claim.strip()}") for claim in claims)
    return Item("".join(words for _, words in pieces), series, tuple(options), calls)


@cache
def items(pattern: str) -> tuple[Item, ...]:
    """Those that are not held out, of the bank's files that match, such as `choice/*`."""
    found = []
    for path in sorted(BANK.glob(f"{pattern}.txt")):
        for block in re.split(r"\n+(?!- |\n)", path.read_text(encoding="utf-8").strip()):
            stem, *options = (line.removeprefix("- ").partition(" => ") for line in block.splitlines())
            if not is_held_out(stem[0]):
                found.append(_item(stem[0], [text for text, _, _ in options], [c for _, _, c in options or [stem]]))
    return tuple(found)


def renumbered(dice: Dice, item: Item) -> Item:
    """With its figures scaled alike, but for 0, 1 and 2, which also name series and lags."""
    stated = [words for claim in item.claims for key, words in claim.clauses if key in ("about", *COMPARISONS)]
    factor = dice.log_uniform(0.3, 4)
    fresh = {
        old: number(round(float(old) * factor, 2) if "." in old else round(float(old) * factor) + 2)
        for old in _FIGURE.findall(" ".join(stated))
        if old not in ("0", "1", "2")
    }

    def swapped(text: str) -> str:
        return _FIGURE.sub(lambda found: fresh.get(found[0], found[0]), text)

    claims = tuple(parse_call(swapped(str(claim))) for claim in item.claims)
    return Item(swapped(item.stem), item.series, tuple(map(swapped, item.options)), claims)


def dealt(dice: Dice, item: Item) -> Item:
    """With some of its options in any order. A yes-or-no question gets those two."""
    if not item.options:
        pairs = list(
            zip(dice.choice((("Yes", "No"),) * 3 + (("True", "False"),)), (*item.claims, OTHERWISE), strict=True)
        )
    else:
        pairs = list(zip(item.options, item.claims, strict=True))
    kept = dice.sample(pairs, dice.between(2, len(pairs)) if dice.chance(0.4) else len(pairs))
    if len(kept) > 2 and OTHERWISE not in item.claims and dice.chance(0.05):
        kept[-1] = dice.choice(("None of the above", "None of these", "Something else")), OTHERWISE
    return replace(item, options=tuple(text for text, _ in kept), claims=tuple(claim for _, claim in kept))


def listed(dice: Dice, options: tuple[str, ...]) -> str:
    """The options in one of the layouts that people use, to follow a question."""
    cue = dice.choice(("Options:", "Choices:", "Choose from:", "Choose from the following:", "The options are"))
    if dice.chance(0.3):
        plain = not any(re.search(r",|\bor\b|\. ", option) for option in options)
        sentence = f"{', '.join(options[:-1])}{',' * (len(options) > 2)} or {options[-1]}."
        body = dice.choice((json.dumps(options), str(list(options)), "; ".join(options), *[sentence] * 4 * plain))
        return dice.choice((" ", " ", "\n")) + f"{cue} {body}"
    frame = dice.choice(("{}) ", "{}) ", "{}) ", "{}. ", "({}) ", "{}: ", "- "))
    labels = dice.choice((_LETTERS,) * 5 + (_LETTERS.lower(), "123456789"))
    joint = "\n" if frame == "- " or labels.isdigit() or dice.chance(0.75) else " "
    heading = f"\n{cue}" if frame == "- " or labels.isdigit() or dice.chance(0.4) else ""
    return heading + "".join(joint + frame.format(label) + text for label, text in zip(labels, options, strict=False))
