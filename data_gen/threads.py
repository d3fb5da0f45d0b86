"""A conversation about a file, turn by turn. Its verdicts come from running the product's own operations."""

import copy
from collections.abc import Sequence
from functools import cache

from chatts_mm.data_gen.files import File
from chatts_mm.data_gen.phrasings import Phrasing, rows
from chatts_mm.data_gen.wording import calls_of, fill, typed
from chatts_mm.dice import Dice
from chatts_mm.generation.catalogue import metric_named, metrics
from chatts_mm.measure.grammar import Call
from chatts_mm.measure.options import options_in
from chatts_mm.measure.result import Result
from chatts_mm.measure.runtime import Runtime
from chatts_mm.model.sentences import sentences_of, taught
from chatts_mm.transcript import Step, Turn

_SLOW = ("check", "identify", "choose")
_BARE_NAME = len("value")
_ANY_MEANING = ("more of whatever drives it", "less of whatever drives it")


@cache
def _meanings() -> dict[str, list[str]]:
    """By each metric's name and by its column's."""
    by_name = {name: meanings for name, *meanings in rows("meanings")}
    return by_name | {metric.column: by_name[metric.name] for metric in metrics()}


def with_meaning(text: str, series: str) -> str:
    """The sentence with what a rise or a fall of that series usually means."""
    if "{" not in text:
        return text
    metric = metric_named(series)
    up, down = _meanings().get(series) or (_meanings()[metric.name] if metric else _ANY_MEANING)
    return text.format(up=up, down=down)


def sentence(op: str, verdict: str, question: str, series: str = "") -> str:
    if (text := taught(op, verdict, question)) is None:
        raise KeyError(f"No sentence follows {verdict!r} after {op}.")
    return with_meaning(text, series)


class Thread:
    """Unless `exact`, the verdicts of slow operations are drawn: the model only has to learn to read them."""

    def __init__(self, dice: Dice, file: File, runtime: Runtime | None = None, *, exact: bool = False) -> None:
        self.dice, self.file, self.runtime, self.exact = dice, file, runtime or file.dialogue.runtime(), exact
        self.turns: list[Turn] = []
        self.call: Call | None = None
        self.results: list[Result] = []
        """Those of the last turn."""

    def worded(self, phrasing: Phrasing, grounded: bool) -> tuple[str, list[Call]]:
        """The phrasing as a next question, and its calls."""
        pieces = typed(self.dice, fill(self.dice, phrasing, self.file, grounded))
        return "".join(words for _, words in pieces).strip(), calls_of(phrasing.header, pieces, self.call)

    def then(self, phrasing: Phrasing, answered: bool) -> "Thread":
        answered = answered or " + " in phrasing.header
        return self.asking(*self.worded(phrasing, answered), answered)

    def asking(self, question: str, calls: Sequence[Call], answered: bool, claims: Sequence[Call] = ()) -> "Thread":
        """This thread, one turn longer. An unanswered turn stops after its call, which is the hard part to learn."""
        thread, turn = copy.copy(self), Turn(question)
        thread.runtime, thread.turns, thread.results = copy.copy(self.runtime), [*self.turns, turn], []
        for thread.call in calls:
            turn.steps.append(Step(str(thread.call)))
            for option, claim in zip(options_in(question, expected=True) if claims else (), claims, strict=True):
                turn.steps[-1].verdict = option.text
                turn.steps.append(Step(str(claim), given=claim.op))
            if answered:
                thread.results.append(result := thread._result(thread.call, question, claims))
                series = result.evidence[0].series if result.evidence else ""
                turn.steps[-1].verdict = result.verdict
                turn.steps[-1].text = sentence(thread.call.op, result.verdict, question, series)
                # A sentence that says nothing of the metric would be the easy one to learn for all.
                vague = any(words in str(turn.steps[-1].text) for words in _ANY_MEANING)
                if vague and len(calls) == 1 and not self.exact and len(series) > _BARE_NAME:
                    turn.steps[-1].verdict = turn.steps[-1].text = None
        return thread

    def _result(self, call: Call, question: str, claims: Sequence[Call]) -> Result:
        if self.exact or call.op not in _SLOW or not len(self.runtime.data):
            return self.runtime.run(call, question, claims)
        refusals = ("absent series", "absent period", "ambiguous", "error")
        return Result(self.dice.choice(refusals if self.dice.chance(0.1) else list(sentences_of(call.op))))
