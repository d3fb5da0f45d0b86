"""A conversation as the model reads and writes it."""

import re
from dataclasses import dataclass, field

PLACEHOLDER = "<ts><ts/>"
SPELT = "ts ts"
"""What stands for a placeholder that is only part of a series' name."""
CALL, VERDICT = "@", "="
HAND_OVER = "I would have to estimate this, with measurements off."
"""What the model learns to write while measuring, where the answer that it was taught is not allowed there."""

_ITEM = re.compile(r"\s*(\d+)[.)]\s+(.*)")
_LETTERED = re.compile(r"\s*\(?[A-Ja-j][).]\s.*")
INVITES_CHOICE = re.compile(r"(?i)(\?|\b(options|choices|choose from|pick one)( are| the following)?:?)\s*\Z")
"""After such a text, a numbered list holds options and not questions."""
_RESTART = re.compile(r"(?<![\d.])1[.)]\s")


@dataclass
class Step:
    """A call, the runtime's verdict on it, and the sentence that follows. Plain talk has only `text`."""

    call: str | None = None
    verdict: str | None = None
    text: str | None = None
    given: str = ""
    """The start of the call, where the runtime and not the model chose the route."""


@dataclass
class Turn:
    question: str
    steps: list[Step] = field(default_factory=list)


def numbered_questions(message: str) -> list[str]:
    """Each item of a numbered list as a message of its own, after the text around the list; none without a list."""
    around: list[str] = []
    items: list[str] = []
    pending: list[str] = []
    for line in message.splitlines():
        match = _ITEM.fullmatch(line)
        closed = any(_RESTART.search(earlier) for earlier in pending) and items
        if match and int(match[1]) == len(items) + 1 and not closed:
            if items:
                items[-1] = "\n".join((items[-1], *pending))
            else:
                around = pending
            items.append(match[2])
            pending = []
        elif items and not pending and _LETTERED.fullmatch(line):
            items[-1] += f"\n{line}"
        else:
            pending.append(line)
    options = INVITES_CHOICE.search("\n".join(around))
    if options or any(PLACEHOLDER in item or " " not in item.strip() for item in items):
        return []
    return ["\n".join(filter(str.strip, (*around, *pending, item))) for item in items]
