"""The tasks' phrasings, split into a dev and a test part."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from chatts_mm.dice import Dice

PARTS = {"dev": slice(0, None, 2), "test": slice(1, None, 2), "all": slice(None)}


@cache
def wording() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@dataclass
class Writer:
    """What one item is written with: its own dice, a metric, a length, and one part of the phrasings."""

    dice: Dice
    part: str
    metric: dict[str, Any]
    length: int

    @classmethod
    def of(cls, task: str, part: str, index: int) -> "Writer":
        dice = Dice(f"reasoning suite {task} {part} {index}")
        return cls(dice, part, dice.choice(wording()["metrics"]), dice.choice((128, 200, 256, 256)))

    def say(self, phrasings: Sequence[str], **slots: object) -> str:
        return self.dice.choice(phrasings[PARTS[self.part]]).format(**self.metric, length=self.length, **slots)

    def offer(self, right: str, wrong: Sequence[str]) -> tuple[str, dict[str, Any]]:
        """The options shuffled and laid out, and the label that marks them."""
        options, layout = self.dice.sample([right, *wrong], len(wrong) + 1), self.dice.choice(wording()["layouts"])
        *others, last = (
            layout["option"].format(A=letter, a=letter.lower(), text=text)
            for letter, text in zip(ascii_uppercase, options, strict=False)
        )
        listed = layout["between"].join(others) + layout.get("last", layout["between"]) + last
        label = {"answer": right, "options": options, "lettered": "{a}" in layout["option"].lower()}
        return layout["list"].format(options=listed), label
