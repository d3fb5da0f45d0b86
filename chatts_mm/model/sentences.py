"""The sentences that the model is taught to write after each verdict. Decoding uses them only as drafts."""

import re
import tomllib
from functools import cache
from pathlib import Path

from chatts_mm.model.constraints import asks_the_opposite

_ASKS_YES_OR_NO = re.compile(
    r"(^|[.?!,:] |\n)(will|is|are|do|does|did|was|were|has|have|any|anything)\b(?!.*\bor\b)", re.I
)


@cache
def _table() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def sentences_of(op: str) -> dict[str, str]:
    return _table().get("correlate" if op == "similar" else op, {})


def taught(op: str, verdict: str, question: str) -> str | None:
    text = (sentences_of("any") | sentences_of(op)).get(verdict)
    if text is None or text[0] not in "+-":
        return text
    asked = _ASKS_YES_OR_NO.search(question) and not asks_the_opposite(question)
    return ({"+": "Yes. ", "-": "No. "}[text[0]] if asked else "") + text[1:]
