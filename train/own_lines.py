"""One line of someone's own conversations, ChatTS's or ours, as the prompts that teach it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, StringConstraints, ValidationError

from chatts_mm.data_gen.export import FORMAT_VERSION
from chatts_mm.errors import InputError
from chatts_mm.measure.grammar import parse_call
from chatts_mm.model import constraints
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.model.prompting import Prompt
from chatts_mm.placeholders import named_by
from chatts_mm.restating import LINE_TOKENS
from chatts_mm.series import Series, SeriesSet
from chatts_mm.transcript import CALL, HAND_OVER, PLACEHOLDER, Step, Turn, numbered_questions

_SHORTLIST = 8
_NUMBERED = re.compile(r"^\s*\d+[.)]\s+", re.MULTILINE)

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Values = Annotated[list[Annotated[float, Field(strict=True)] | None], Field(min_length=1)]


class _ChatTSLine(BaseModel):
    input: _Text
    output: _Text
    timeseries: list[_Values]


class _Series(BaseModel):
    name: _Text
    values: _Values


class _OurLine(BaseModel):
    version: Annotated[int, Field(le=FORMAT_VERSION)] = FORMAT_VERSION
    series: list[_Series]
    turns: Annotated[list[Turn], Field(min_length=1)]


@dataclass
class Example:
    data: SeriesSet
    turns: list[Turn]

    @property
    def free_text(self) -> str | None:
        """The answer, if this is one question that is answered with no call."""
        steps = self.turns[0].steps
        return steps[0].text if len(self.turns) == len(steps) == 1 and steps[0].call is None else None


def _series(name: str, values: list[float | None]) -> Series:
    array = np.array(values, dtype=np.float64)
    return Series(name, np.where(np.isfinite(array), array, np.nan))


def _check_placeholders(question: str, series: int) -> None:
    if (count := question.count(PLACEHOLDER)) != series:
        raise InputError(f"it has {count} {PLACEHOLDER} placeholders for {series} series")


def _from_chatts(line: _ChatTSLine) -> Example:
    _check_placeholders(line.input, len(line.timeseries))
    data = SeriesSet(tuple(_series(f"series {i}", values) for i, values in enumerate(line.timeseries, start=1)))
    if empty := [one.name for one in data if np.isnan(one.values).all()]:
        raise InputError(f"{empty[0]} has no valid value")
    return Example(named_by(line.input, data), [Turn(line.input, [Step(text=line.output)])])


def _from_ours(line: _OurLine) -> Example:
    for number, turn in enumerate(line.turns, start=1):
        if not turn.question.strip():
            raise InputError(f"turn {number} has an empty question")
        if not turn.steps or not all((step.call or step.text or "").strip() for step in turn.steps):
            raise InputError(f"turn {number} has an empty answer")
        if PLACEHOLDER in turn.question:
            _check_placeholders(turn.question, len(line.series))
        for step in turn.steps:
            if step.call is not None:
                parse_call(step.call)
    return Example(SeriesSet(tuple(_series(one.name, one.values) for one in line.series)), line.turns)


def read_example(line: bytes) -> Example:
    """Raises InputError with what is wrong."""
    try:
        record = json.loads(line.decode("utf-8-sig"))
        if not isinstance(record, dict):
            raise InputError("it is not a JSON object")
        json.dumps(record, ensure_ascii=False).encode()  # half of a surrogate pair is valid JSON, but not text
        ours = "turns" in record
        example = (
            _from_ours(_OurLine.model_validate(record)) if ours else _from_chatts(_ChatTSLine.model_validate(record))
        )
    except UnicodeError as error:
        raise InputError("it is not UTF-8") from error
    except json.JSONDecodeError as error:
        raise InputError(f"it is not JSON ({error.msg}, at character {error.pos + 1})") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])[1:]
        faults = {"missing": "is missing", "string_too_short": "is empty", "too_short": "is empty"}
        fault = faults.get(first["type"]) or first["msg"].removeprefix("Input ")
        raise InputError(f"{place} {fault}") from error
    if any(step.call is None and (step.text or "").startswith(CALL) for turn in example.turns for step in turn.steps):
        raise InputError(f"an answer starts with {CALL}, which marks a call")
    return example


def _asked_singly(question: str, answer: str) -> list[tuple[str, str]]:
    """A conversation asks numbered questions one at a time, so they are learned so if their answers are numbered."""
    questions, (before, *answers) = numbered_questions(question), [part.strip() for part in _NUMBERED.split(answer)]
    if questions and len(questions) == len(answers) and all(answers) and not before:
        return list(zip(questions, answers, strict=True))
    return [(question, answer)]


def _is_plain_talk(processor: ChatTSProcessor, question: str, answer: str) -> bool:
    """Whether the model may write this while measuring: one short line, with no figure of its own."""
    short = "\n" not in answer and len(processor.encode(answer)) < LINE_TOKENS
    return short and constraints.opening_fits(answer + "\n", question, question)


def _wordings(question: str, series: int) -> list[str]:
    """As it stands, and as it would be asked about a file."""
    bare = re.sub(rf"[ :]*{re.escape(PLACEHOLDER)}", "", question).strip()
    return [question, bare] if bare and bare != question and series <= _SHORTLIST else [question]


def prompts_of(example: Example, processor: ChatTSProcessor, by_default: bool) -> Iterator[Prompt]:
    """Free text is learned with measurements off, as in the ChatTS paper, unless it is to be given `by_default`."""
    series = example.data.series
    if example.free_text is None:
        yield processor.prompt(series, example.turns, True)
        return
    for question, answer in _asked_singly(example.turns[0].question, example.free_text):
        answers = {False: answer}
        if by_default:
            plain = _is_plain_talk(processor, question, answer)
            answers = {True: answer} if plain else {True: HAND_OVER, False: answer}
        for wording in _wordings(question, len(series)) if by_default else [question]:
            for measuring, text in answers.items():
                yield processor.prompt(series, [Turn(wording, [Step(text=text)])], measuring)


def cautions(example: Example) -> Iterator[str]:
    """Why a conversation would not repeat this example's answer, though it is learned."""
    if example.free_text is None:
        return
    for question, answer in _asked_singly(example.turns[0].question, example.free_text):
        if len(numbered_questions(question)) > 1 and question == example.turns[0].question:
            yield "numbered questions are asked one at a time, and these have no numbered answer for each"
        if not constraints.estimate_fits(answer, max(map(len, example.data), default=0)):
            yield "an answer cannot hold a $ before a letter, or a position past the end of its series"
