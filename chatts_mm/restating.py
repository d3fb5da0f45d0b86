"""The model as a reader: it restates a text in a route's clauses, or gives it one of a route's labels."""

from collections.abc import Sequence

from chatts_mm.measure.grammar import Call, parse_call
from chatts_mm.model import constraints
from chatts_mm.model.engine import Cut, Engine, Sampling
from chatts_mm.model.prompting import Prompt
from chatts_mm.transcript import CALL, PLACEHOLDER, Turn

LINE_TOKENS = 120


def whole_clauses(line: str) -> str:
    """A call without the clause that the line's limit cut off."""
    return (line.rpartition("|")[0] if isinstance(line, Cut) and "|" in line else line).rstrip()


def restated(engine: Engine, prompt: Prompt, route: str, text: str, sampling: Sampling) -> Call:
    """The call that follows an open turn about `text`, given its route."""
    prompt.add(engine.processor.encode(CALL + route))
    *_, line = "", *engine.line(prompt, lambda more: constraints.call_fits(route + more, text), sampling, LINE_TOKENS)
    return parse_call(route + whole_clauses(line))


class Reader:
    """It sees the text alone, so its readings hold for any data."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def restate(self, route: str, text: str) -> Call:
        return restated(self.engine, self._prompt(text), route, text, Sampling())

    def label(self, route: str, texts: Sequence[str], labels: Sequence[str]) -> list[str]:
        encode = self.engine.processor.encode
        prompts = [self._prompt(text).ids + encode(f"{CALL}{route}|") for text in texts]
        return [labels[i] for i in self.engine.backend.likeliest(prompts, [encode(label)[0] for label in labels])]

    def _prompt(self, text: str) -> Prompt:
        return self.engine.processor.prompt((), [Turn(text.replace(PLACEHOLDER, " ").strip())], measuring=True)
