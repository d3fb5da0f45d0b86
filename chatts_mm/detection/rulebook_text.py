"""Cutting pasted text into the pieces that may be rules: lines, bullets, numbered items and sentences."""

import re
from dataclasses import dataclass

_MARK = re.compile(r"(?:[-*+\u2022\u2013]|\(?(?:\d{1,3}|[a-z](?=\)))[.)]|rule \d+[:.)]|R\d+[:.)])\s+", re.I)
_NUMBERED = re.compile(r"(?<!\S)(?:[Rr]ule (\d+)[:.)]|\(?(\d+)[.)])\s+(?!\d+[.)]\s)")
_BULLET = re.compile(r"(?<=[.!?:])\s+(?=[-*]\s)|\s+(?=\u2022\s)")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\bapprox\.)\s+|(?<=;)\s+(?=(?:if|when|whenever)\s)", re.I
)
_DANGLING = re.compile(r"(?:,|->|=>|\b(?:and|or|then|if|when|while|with|the|is|are))$", re.I)


@dataclass
class Item:
    """A line with its continuations. One that is `marked` by a bullet or number is one rule at most."""

    text: str
    marked: bool
    indent: int


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text.strip()) if sentence]


def items(text: str) -> list[Item]:
    found: list[Item] = []
    follows = False
    for line in text.expandtabs(4).splitlines():
        indent = len(line) - len(line.lstrip())
        for part in _parts(line.strip()):
            mark = _MARK.match(part)
            item = Item(part[mark.end() if mark else 0 :], bool(mark), indent)
            if follows and _continues(found[-1], item):
                found[-1].text += ", " * (item.marked and found[-1].text[-1].isalnum()) or " "
                found[-1].text += item.text
            elif any(map(str.isalnum, item.text)):
                found.append(item)
        follows = bool(found and line.strip())
    return found


def _continues(previous: Item, item: Item) -> bool:
    """A wrapped line, or a list within an item."""
    if previous.marked and item.indent > previous.indent:
        return True
    return not item.marked and bool(_DANGLING.search(previous.text))


def _parts(line: str) -> list[str]:
    """A list that was written on one line. Its numbers run on from the one that opens the line, or from 1."""
    starts: list[int] = []
    expected = 1
    for match in _NUMBERED.finditer(line):
        number = int((match[1] or match[2])[:9])
        if not match.start() or number == expected:
            starts.append(match.start())
            expected = number + 1
    cuts = [0, *starts] if len(starts) > 1 else [0]
    pieces = (line[start:end] for start, end in zip(cuts, [*cuts[1:], len(line)], strict=True))
    return [part.strip() for piece in pieces for part in _BULLET.split(piece) if part.strip()]
