"""The options of a multiple-choice question, in whichever way the message lists them."""

import ast
import re
from dataclasses import dataclass
from itertools import pairwise

from chatts_mm.transcript import INVITES_CHOICE, PLACEHOLDER

MAX_OPTIONS = 10
_LABELS = ("ABCDEFGHIJ", "abcdefghij", "123456789")
_BULLET = re.compile(r"(?m)^[ \t]*[-*•][ \t]+(.+)$")
_LIST = re.compile(r"\[[^\[\]]+\]")
_CUE = re.compile(
    r"(?i)\b(?:(?:choose|select|pick)\b[^.?:\n]{0,24}?\b(?:from|among|between)\b(?: the following)?:?"
    r"|(?:options|choices|candidates|answers|possibilities)(?: are:?|:)|one of:)\s*"
)
_SENTENCE_END = re.compile(r"[.?!](?:\s+(?=[A-Z])|\s*$)|\n")


@dataclass(frozen=True)
class Option:
    text: str
    label: str = ""

    def __str__(self) -> str:
        return f"{self.label}) {self.text}" if self.label else self.text


def _clean(text: str) -> str:
    return re.sub(r"(?:[,;]? or|[,;.])$", "", " ".join(text.split())).strip('"“” ')


def _sentence(text: str) -> str:
    return _SENTENCE_END.split(text, maxsplit=1)[0]


def _labelled(message: str, labels: str) -> list[Option]:
    """A) this B) that. Labels that open lines come before those within one."""
    inline = r"(?<![^\s:?])" + r"(?=\(?\d\))" * labels.isdigit()
    for before in (r"(?m)^[ \t]*(?:[-*] |Option )?", inline):
        marks: list[re.Match[str]] = []
        for mark in re.finditer(rf"{before}[(\[]?([{labels}])[).:\]][ \t]+(?=\S)", message):
            if mark[1] == "1" and not INVITES_CHOICE.search(message[: mark.start()]):
                continue
            if mark[1] == labels[len(marks) % len(labels)]:
                marks.append(mark)
            elif mark[1] == labels[0] and len(marks) < 2:
                marks = [mark]
        if len(marks) > 1:
            texts = [message[mark.end() : following.start()] for mark, following in pairwise(marks)]
            rest = message[marks[-1].end() :]
            texts.append(rest.partition("\n")[0] if "\n" in texts[-1] + marks[-1][0] else _sentence(rest))
            return [Option(text, mark[1]) for text, mark in zip(texts, marks, strict=True)]
    return []


def _literal(message: str) -> list[str]:
    """["this", "that"]"""
    for found in _LIST.findall(message):
        try:
            items = ast.literal_eval(found)
        except (ValueError, SyntaxError, TypeError):
            continue
        if len(items) > 1:
            return list(map(str, items))
    return []


def _separated(text: str) -> list[str]:
    for separator in (r";\s*(?:or )?", r" [|/] ", r",\s+(?:or )?|\s+or\s+" if ", or " not in text else r",\s+(?:or )?"):
        if len(parts := re.split(separator, text.strip("[] "))) > 1:
            return parts
    return []


def _cued(message: str) -> list[str]:
    """Choose from: this, that or the other. Failing such a cue, a list with "or" after a colon or a question."""
    for cue in reversed(list(_CUE.finditer(message))):
        rest = message[cue.end() :]
        lines = rest.partition("\n\n")[0].splitlines() if "\n" in cue[0] else []
        if parts := lines if len(lines) > 1 else _separated(_sentence(rest)):
            return parts
    tails = (_sentence(message[mark.end() :]) for mark in re.finditer(r"[:?] ", message))
    return next((_separated(tail) for tail in tails if " or " in tail and PLACEHOLDER not in tail), [])


def options_in(message: str, *, expected: bool = False) -> tuple[Option, ...]:
    """None if what the message lists are questions or series. Unless `expected`, a list needs labels or a cue."""
    announced = expected or _CUE.search(message)
    unlabelled = (_BULLET.findall(message), _literal(message), _cued(message)) if announced else ()
    lists = [*(_labelled(message, labels) for labels in _LABELS), *([*map(Option, texts)] for texts in unlabelled)]
    for options in lists:
        texts = [option.text.strip() for option in options]
        if 1 < len(texts) <= MAX_OPTIONS and all(texts) and not any(PLACEHOLDER in t or t[-1] == "?" for t in texts):
            return tuple(Option(_clean(option.text), option.label) for option in options)
    return ()
