"""A request's messages as exchanges: what the user said and sent, and what was answered."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from chatts_mm.app.server.schemas import MAX_MESSAGES, FilePart, Message, SeriesPart, TextPart
from chatts_mm.errors import InputError
from chatts_mm.model.foreign.engine import SYSTEM
from chatts_mm.transcript import PLACEHOLDER

_OPENING = re.compile(r"<\|im_start\|>(system|user|assistant)\b")
_CLOSING = "<|im_end|>"
_NO_THOUGHT = re.compile(r"\A\s*<think>\s*</think>")
_UNFOLLOWED = "The model takes no system instructions. Put what it should know in a user message."


@dataclass
class Exchange:
    question: str = ""
    parts: list[SeriesPart | FilePart] = field(default_factory=list)
    reply: str = ""


@dataclass
class _Said:
    role: str
    text: str
    parts: list[SeriesPart | FilePart] = field(default_factory=list)


def exchanges_of(messages: Sequence[Message]) -> tuple[list[Exchange], list[str]]:
    """With notices. Users' messages in a row count as one, and the last exchange has no reply yet."""
    exchanges, notices, answered = [Exchange()], [], False
    for said in (said for message in messages for said in _unwrapped(message)):
        if said.role == "assistant":
            if said.parts:
                raise InputError("An assistant message cannot hold series or files. Send them in a user message.")
            exchanges[-1].reply = f"{exchanges[-1].reply}\n{said.text}".strip()
            answered = True
            continue
        if answered and (said.parts or said.role == "user"):
            exchanges.append(Exchange())
            answered = False
        exchanges[-1].parts += said.parts
        # A system message with placeholders is there to introduce its series.
        if said.role == "user" or (said.parts and PLACEHOLDER in said.text):
            exchanges[-1].question = f"{exchanges[-1].question}\n{said.text}".strip()
        elif said.text not in ("", SYSTEM):
            notices = [_UNFOLLOWED]
    if exchanges[-1].reply or not exchanges[-1].question:
        raise InputError("The messages must end with a user's question, and it cannot be empty.")
    if len(exchanges) > MAX_MESSAGES:
        raise InputError(f"A conversation may have at most {MAX_MESSAGES:,} messages. Leave out the earliest.")
    return exchanges, notices


def _unwrapped(message: Message) -> Iterator[_Said]:
    """The message, or the turns that a client has wrapped in ChatML inside it."""
    text = "\n".join(part.text for part in message.content if isinstance(part, TextPart)).strip()
    parts = [part for part in message.content if not isinstance(part, TextPart)]
    if message.role != "user" or not _OPENING.match(text):
        yield _Said(message.role, text, parts)
        return
    _, *pieces = _OPENING.split(text, maxsplit=MAX_MESSAGES)
    if _OPENING.search(pieces[-1]):
        raise InputError(f"A ChatML text may have at most {MAX_MESSAGES:,} turns. Leave out the earliest.")
    turns = [
        _Said(role, _NO_THOUGHT.sub("", body.replace(_CLOSING, "")).strip())
        for role, body in zip(pieces[::2], pieces[1::2], strict=True)
    ]
    asking = [turn for turn in turns if turn.role != "assistant"] or turns
    arrays = [part for part in parts if isinstance(part, SeriesPart)]
    for turn in asking:
        count = turn.text.count(PLACEHOLDER)
        turn.parts, arrays = [*arrays[:count]], arrays[count:]
    # What no placeholder claims is there from the start.
    asking[0].parts += [*arrays, *(part for part in parts if isinstance(part, FilePart))]
    yield from turns
