"""A conversation: the loop between the model, which writes calls and sentences, and the runtime, which measures."""

from collections.abc import Callable, Generator, Iterator, Sequence
from copy import copy
from functools import lru_cache, partial
from itertools import chain
from threading import Thread

from chatts_mm.answer import Answer
from chatts_mm.errors import InputError
from chatts_mm.measure.choosing import leaves_choice_open
from chatts_mm.measure.completing import doubted_operations
from chatts_mm.measure.grammar import Call, parse_call
from chatts_mm.measure.options import options_in
from chatts_mm.measure.result import Result
from chatts_mm.measure.runtime import Runtime
from chatts_mm.measure.selection import Request
from chatts_mm.model import constraints
from chatts_mm.model.drafting import expected_call
from chatts_mm.model.engine import Engine, Sampling
from chatts_mm.model.prompting import Prompt, check_placeholders
from chatts_mm.model.references import render, settled
from chatts_mm.model.sentences import taught
from chatts_mm.placeholders import named_by, spelt_out
from chatts_mm.restating import LINE_TOKENS, restated, whole_clauses
from chatts_mm.series import Series, SeriesSet
from chatts_mm.transcript import CALL, HAND_OVER, PLACEHOLDER, Step, Turn, numbered_questions

MAX_QUESTION_CHARACTERS = 12_000
_PROMPT_TOKENS = 768
_MAX_PROMPT_TOKENS = 8000
_REMEMBERED_TURNS = 2
_REMEMBERED_MESSAGES = 10
_MAX_CALLS = 4
_KEPT_OVERVIEWS = 64
_ESTIMATE_TOKENS = 1024
_ESTIMATED = "(These figures are the model's own, and were not measured.)"


class Chat:
    """Made by `Assistant.chat`. `answers` holds the answer to each message so far."""

    def __init__(
        self,
        engine: Engine,
        runtime_for: Callable[[SeriesSet], Runtime],
        data: SeriesSet,
        *,
        unnamed: bool,
        measure: bool,
        sampling: Sampling,
    ) -> None:
        self.answers: list[Answer] = []
        self.latest = Answer(data)
        """The last answer that was begun, as far as it has got."""
        self._engine, self._runtime_for, self._runtime = engine, runtime_for, runtime_for(data)
        self._unnamed, self._measure, self._sampling = unnamed, measure, sampling
        self._turns: list[Turn] = []
        self._overview: tuple[SeriesSet | None, list[Series]] = None, []
        self._call: Call | None = None
        self._reading: Thread | None = None
        self._patches = lru_cache(_KEPT_OVERVIEWS)(lambda series, tokens: engine.processor.patches(series, tokens))

    def __copy__(self) -> "Chat":
        """The conversation so far, free to go another way."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), answers=list(self.answers), _runtime=copy(self._runtime))
        return twin

    @property
    def data(self) -> SeriesSet:
        return self._runtime.data

    def add(self, data: SeriesSet) -> None:
        """More series to talk about. Each takes the place of any with its name."""
        self._runtime.add(data)
        self._unnamed = False

    def sample(self, temperature: float, seed: int | None = None) -> None:
        """How the next answers are drawn. Copies of the chat keep their own way."""
        self._sampling = Sampling.seeded(temperature, seed)

    def token_spans(self, text: str) -> list[tuple[int, int]]:
        """Where each of the model's tokens starts and ends in the text."""
        return self._engine.processor.token_spans(text)

    def send(self, message: str) -> Answer:
        for _ in self.stream(message):
            pass
        return self.answers[-1]

    def stream(self, message: str) -> Iterator[str]:
        """Yield the answer's text piece by piece. When it ends, the whole answer is `answers[-1]`."""
        message = self._accepted(message)
        answer, history = Answer(self.data), self._turns
        self.latest = answer
        items = numbered_questions(message)
        if items and self._is_rulebook(message, items):
            items = []
        for number, question in enumerate(items or [message.strip()], start=1):
            turn = Turn(question)
            label = "" if not items else "1. " if number == 1 else f"\n{number}. "
            for piece in filter(None, chain([label], self._reply(history, turn, answer))):
                answer.text += piece
                yield piece
        self._turns = [*history, turn]
        self.answers.append(answer)
        memory = self._runtime.memory
        memory.messages = (*memory.messages, message)[-_REMEMBERED_MESSAGES:]
        if len(history) >= _REMEMBERED_TURNS:  # the next prompt loses a turn from its start, so none of it is cached
            self._reading = self._engine.read_ahead(self._prompt(self._turns[-_REMEMBERED_TURNS:-1], turn))

    def request(self, route: str, message: str) -> Request:
        """The message as the model restates it, given that it asks for this route."""
        message = self._accepted(message)
        question = message.strip()
        call = restated(self._engine, self._prompt([], Turn(question)), route, question, self._sampling)
        return self._runtime.request(call, question)

    def settle(self) -> None:
        """Wait for the engine to finish reading ahead, which it does between the later turns of a conversation."""
        if self._reading:
            self._reading.join()

    def _accepted(self, message: str) -> str:
        self.settle()
        if not message.strip():
            raise InputError("The question is empty.")
        if len(message) > MAX_QUESTION_CHARACTERS:
            raise InputError(f"A question may have at most {MAX_QUESTION_CHARACTERS:,} characters. Shorten it.")
        if PLACEHOLDER in (message := spelt_out(message, self.data)):
            check_placeholders(message, len(self.data))
            if self._unnamed and not self._turns:
                self._runtime = self._runtime_for(named_by(message, self.data))
        return message

    def _is_rulebook(self, message: str, items: list[str]) -> bool:
        """Whether the model, shown a numbered list as a whole, would apply it as rules."""
        if not self._measure or PLACEHOLDER in message or any(item.rstrip().endswith("?") for item in items):
            return False
        question, opening, line = message.strip(), f"{CALL}detect", ""
        fits = partial(constraints.opening_fits, source=question, question=question)
        for line in self._line(self._turns, Turn(question), fits):
            if not opening.startswith(line[: len(opening)]):
                return False
        return "|use rules" in line

    def _prompt(self, history: list[Turn], turn: Turn, estimating: bool = False) -> Prompt:
        """With as many of the latest turns as fit the budget."""
        turns = [*history[-_REMEMBERED_TURNS:], turn]
        while True:
            said = " ".join(one.question for one in turns)
            series = self.data.series if PLACEHOLDER in said else self._shown(said, turn.question)
            prompt = self._engine.processor.prompt(series, turns, self._measure and not estimating, self._patches)
            if len(turns) == 1 and len(prompt.ids) > _MAX_PROMPT_TOKENS:
                raise InputError(f"The prompt takes over {_MAX_PROMPT_TOKENS:,} tokens. Use fewer placeholders.")
            if len(prompt.ids) <= _PROMPT_TOKENS or len(turns) == 1:
                return prompt
            del turns[0]

    def _shown(self, said: str, question: str) -> list[Series]:
        """They stay while they cover the question, so that the engine need not read the conversation again."""
        names, (data, shown) = self._runtime.names, self._overview
        if data is not self._runtime.data or not set(names.mentioned(question)) <= set(shown):
            self._overview = self._runtime.data, names.shortlist(said)
        return self._overview[1]

    def _line(
        self, history: list[Turn], turn: Turn, fits: Callable[[str], bool], expected: Sequence[int] = ()
    ) -> Iterator[str]:
        doubted = [CALL + op for op in doubted_operations(turn.question, self.data)]
        prompt = self._prompt(history, turn)
        self.latest.prompt_tokens = self.latest.prompt_tokens or len(prompt.ids)
        return self._engine.line(prompt, fits, self._sampling, LINE_TOKENS, doubted, expected)

    def _reply(self, history: list[Turn], turn: Turn, answer: Answer) -> Iterator[str]:
        said = [one.question for one in (*history[-_REMEMBERED_TURNS:], turn)]
        earlier_calls = [step.call or "" for one in history[-_REMEMBERED_TURNS:] for step in one.steps]
        source = "\n".join((*said, *earlier_calls))
        fits = partial(constraints.opening_fits, source=source, question=turn.question)
        if not self._measure:
            fits = partial(constraints.estimate_fits, length=max(map(len, self.data), default=0))
        call = expected_call(turn.question, self._call, self._runtime.names.mentioned) if self._measure else ""
        line = yield from _printed(self._line(history, turn, fits, self._engine.processor.encode(call)), _talk)
        if line.strip() == HAND_OVER:
            line = yield from self._estimated(history, turn)
        if not line.startswith(CALL):
            turn.steps.append(Step(text=line.strip()))
            return
        while (yield from self._measured(history, turn, whole_clauses(line)[1:], answer)) and len(
            turn.steps
        ) < _MAX_CALLS:
            turn.steps.append(Step())  # keeps the turn open
            line = yield from _printed(
                self._line(history, turn, partial(constraints.next_call_fits, source=source)), None
            )
            turn.steps.pop()
            if not line or line[1:].strip() in [step.call for step in turn.steps]:
                return
            yield " "

    def _estimated(self, history: list[Turn], turn: Turn) -> Generator[str, None, str]:
        """The free text that a fine-tuned model asks to write: with measurements off, and of any number of lines."""
        text, length = "", max(map(len, self.data), default=0)

        def fits(more: str) -> bool:
            return constraints.estimate_fits(text + more, length)

        while (left := _ESTIMATE_TOKENS - len(written := self._engine.processor.encode(text))) > 0:
            prompt = self._prompt(history, turn, estimating=True)
            prompt.add(written)
            line = ""
            for grown in self._engine.line(prompt, fits, self._sampling, left):
                yield grown[len(line) :]
                line = grown
            text += line
            if not line.endswith("\n"):
                break
        if not constraints.opening_fits(text + "\n", turn.question, turn.question):
            yield f"\n{_ESTIMATED}"
        return text

    def _measured(self, history: list[Turn], turn: Turn, call: str, answer: Answer) -> Generator[str, None, bool]:
        """Run one call and print the sentence about it. Returns whether the model wants to go on."""
        done = len(turn.steps)
        result = self._result(history, turn, call)
        step = turn.steps[-1]
        answer.calls += [one.call or "" for one in turn.steps[done:]]
        answer.evidence += result.evidence
        answer.series, answer.data = result.series or answer.series, self.data
        answer.report = result.report or answer.report
        yield f"{result.option}. " if result.option else ""
        fits = partial(constraints.sentence_fits, result=result, question=turn.question)
        processor, usual = (
            self._engine.processor,
            taught(self._call.op if self._call else "any", result.verdict, turn.question),
        )
        expected = [*processor.encode(usual), processor.end_of_turn] if usual else []
        growing = _closed(self._line(history, turn, fits, expected), result)
        line = yield from _printed(growing, lambda text: render(text, result))
        step.text = line.strip()
        yield "".join(f" {note}" for note in result.notes if note not in answer.text)
        return line.endswith("\n")

    def _result(self, history: list[Turn], turn: Turn, line: str) -> Result:
        """Run the call, and add its steps to the turn."""
        try:
            self._call = call = parse_call(line)
        except InputError as error:  # a call cut off at the line's limit
            turn.steps.append(Step(line, "error"))
            return Result("error", {"reason": str(error)})
        if call.op != "choose":
            result = self._runtime.run(call, turn.question)
            if not leaves_choice_open(turn.question, result):
                turn.steps.append(Step(line, result.verdict))
                return result
            call = Call("choose", call.series, {"time": call.all("time")[:1]})
        claims: list[Call] = []
        for option in options_in(turn.question, expected=True):
            turn.steps.append(Step(str([call, *claims][-1]), option.text))
            claims.append(restated(self._engine, self._prompt(history, turn), "check", turn.question, self._sampling))
        result = self._runtime.run(call, turn.question, claims)
        turn.steps.append(Step(str([call, *claims][-1]), result.verdict))
        return result


def _talk(line: str) -> str:
    """What is shown of a reply's first line: neither a call nor a hand-over."""
    return "" if line[:1] == CALL or HAND_OVER.startswith(line) else line


def _closed(growing: Iterator[str], result: Result) -> Iterator[str]:
    """The line, with the rest of its promised closing if the model found no way to it."""
    line = ""
    for line in growing:
        yield line
    if result.promised and "]" in line and not line.endswith("\n"):
        yield f"{line.partition(']')[0]}]{result.closing}"


def _printed(growing: Iterator[str], show: Callable[[str], str] | None) -> Generator[str, None, str]:
    """Yield what is new in a growing line as `show` prints it, and return the whole line."""
    line, sent = "", 0
    for line in growing:
        if show:
            text = show(settled(line.rstrip("\n")))
            yield text[sent:]
            sent = len(text)
    if show:
        unclosed = line.count("[") > line.count("]")
        yield show(line.rstrip("\n") + "]" * unclosed)[sent:]
    return line
