"""Running the calls of one conversation on one set of series."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from chatts_mm.errors import InputError
from chatts_mm.measure import accounts, choosing, quality, relations, shape, statistics, thresholds
from chatts_mm.measure.claims import operations as claims
from chatts_mm.measure.completing import completed
from chatts_mm.measure.grammar import Call
from chatts_mm.measure.names.resolve import Embed, NameResolver
from chatts_mm.measure.result import Refusal, Result
from chatts_mm.measure.selection import Memory, Perceive, Request
from chatts_mm.reading.limits import check_series
from chatts_mm.series import SeriesSet

Operation = Callable[[Request], Result]

OPERATIONS: dict[str, Operation] = {
    **dict.fromkeys(statistics.STATISTICS, statistics.statistic),
    "summary": statistics.summary,
    "difference": statistics.difference,
    "ever": thresholds.ever,
    "always": thresholds.always,
    "episodes": thresholds.episodes,
    **dict.fromkeys(("first", "last"), thresholds.crossing),
    **dict.fromkeys(("count", "share", "streak"), thresholds.frequency),
    **dict.fromkeys(shape.OPERATIONS, shape.shape),
    "check": claims.check,
    "identify": claims.identify,
    **dict.fromkeys(("correlate", "similar"), relations.correlate),
    **dict.fromkeys(("together", "cluster"), relations.together),
    "lag": relations.lag,
    "order": relations.order,
    "alike": relations.alike,
    "meaning": accounts.meaning,
    "report": accounts.report,
    "choose": choosing.choose,
    "gaps": quality.gaps,
    "missing": quality.missing,
    "duplicates": quality.duplicates,
    "empty": quality.empty,
    "constant": quality.constant,
    "interval": quality.interval,
    "coverage": quality.coverage,
    "resets": quality.resets,
    **dict.fromkeys(("columns", "cause"), quality.columns),
}
"""Generating, forecasting and detecting stand on this package, so a runtime is given them as its `routes`."""


class Runtime:
    def __init__(
        self,
        data: SeriesSet,
        perceive: Perceive,
        embed: Embed | None = None,
        routes: Mapping[str, Operation] | None = None,
    ) -> None:
        self.data, self.names, self.perceive, self.memory = data, NameResolver(data, embed), perceive, Memory()
        self._embed, self._operations = embed, {**OPERATIONS, **(routes or {})}

    def __copy__(self) -> "Runtime":
        """The same conversation, free to go another way."""
        twin = object.__new__(Runtime)
        vars(twin).update(vars(self), memory=replace(self.memory))
        return twin

    def add(self, data: SeriesSet) -> None:
        """More series, which become the ones last talked about. Each takes the place of any with its name."""
        series = {one.name: one for one in (*self.data, *data)}
        check_series(len(series))
        notices = tuple(dict.fromkeys((*self.data.notices, *data.notices)))
        title = "; ".join(dict.fromkeys(filter(None, (self.data.title, data.title))))
        self.memory.series = list(data) if len(data) == 1 and len(self.data) else []
        self.data = SeriesSet(tuple(series.values()), notices, title)
        self.names = NameResolver(self.data, self._embed)

    def request(self, call: Call, question: str) -> Request:
        call = completed(call, question, self.data, self.names, self.memory.messages)
        return Request(call, question, self.data, self.names, self.perceive, self.memory)

    def run(self, call: Call, question: str = "", claims: Sequence[Call] = ()) -> Result:
        """A call that cannot be answered gives a result too, whose verdict says why."""
        if call.op not in self._operations:
            return Result("error", {"reason": "Ask it in other words."})
        if not len(self.data) and call.op != "generate":
            return Result("absent file")
        request = replace(self.request(call, question), claims=tuple(claims))
        try:
            with np.errstate(over="warn" if call.op in ("generate", "edit", "forecast") else "raise"):
                result = self._operations[call.op](request)
        except FloatingPointError:
            return Result("error", {"reason": "The values are too large to work that out. Rescale them."})
        except Refusal as refusal:
            return refusal.result
        except InputError as error:
            return Result("error", {"reason": str(error)})
        result.evidence = [replace(fact, call=str(request.call)) for fact in result.evidence]
        result.notes = list(dict.fromkeys((*result.notes, *request.notes)))
        result.option = result.option or choosing.matching_option(request, result)
        if result.data is not None:
            self.data, self.names = result.data, NameResolver(result.data, self._embed)
        return result
