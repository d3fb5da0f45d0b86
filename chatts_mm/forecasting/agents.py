"""ScenarioDiff's three agents, played by our own language model."""

from collections.abc import Sequence
from functools import cached_property

from chatts_mm.endpoint import Cache
from chatts_mm.forecasting.cancelling import standing
from chatts_mm.forecasting.case import Bags, Case, Document, bags_until, passages
from chatts_mm.forecasting.effects import Placing, Reading
from chatts_mm.forecasting.future.when import Future
from chatts_mm.forecasting.guidance import MAX_ANCHORS, Anchor, Finding, Guidance
from chatts_mm.forecasting.leaning import changes_of, sentence_for
from chatts_mm.forecasting.vetting import looks_ahead, statements, vetted
from chatts_mm.measure.grammar import Call, parse_call
from chatts_mm.measure.vocabulary import REPORTS
from chatts_mm.restating import Reader
from chatts_mm.wording import counted

_PASSAGES = 3
"""How much of a document is read."""
_SCENARIO_PASSAGE = 480
_TERSE_WORDS = 9
_MAX_PLANS = 12


class LocalAgents:
    def __init__(self, reader: Reader, cache: Cache | None = None) -> None:
        self.reader, self.cache = reader, cache or Cache()

    def guide(self, case: Case) -> Guidance:
        if not case.bags and not case.scenario:
            return Guidance()
        placing = Placing(case.history, case.history.future(case.horizon), case.names)
        parts, cancelled = standing(_latest_first(case.bags), placing.future, case.history.data.names)
        evidence, plans = self.evidence(bags_until(case.bags, 0)), self._plans(parts)
        calls = [case.restated] if case.restated else self._scenario(case.scenario, placing)
        stated = [placing.read(call) for call in calls]
        planned = [
            _quoting(placing.read_plan(call, plan.time), plan)
            for plan, call in zip(plans, self._restate(plans, placing.future), strict=True)
        ]
        anchors = [anchor for reading in stated for anchor in reading.anchors]
        leans = [lean for reading in stated for lean in reading.leans]
        notes = [note for reading in stated for note in reading.notes]
        if case.scenario and not case.restated and not (anchors or leans or notes):
            notes.append("The scenario states no coming change, so it does not move the forecast.")
        notes += [f'Left out "{plan.text}", since {_source(later)} says "{later.text}"' for plan, later in cancelled]
        # Where texts speak of the same steps, the scenario holds, and after it the latest document.
        for reading in planned:
            taken = [*anchors, *leans]
            anchors += [anchor for anchor in reading.anchors if not any(map(anchor.meets, taken))]
            leans += [lean for lean in reading.leans if not any(map(lean.meets, taken))]
        if len(anchors) > MAX_ANCHORS:
            notes.append(f"Left out {counted(len(anchors) - MAX_ANCHORS, 'stated change')} after the first five.")
        scenario = sentence_for(changes_of(leans, case.horizon))
        return Guidance(
            evidence=evidence,
            scenario=scenario,
            leans=tuple(leans),
            anchors=tuple(anchors[:MAX_ANCHORS]),
            notes=tuple(notes),
        )

    def _scenario(self, scenario: str, placing: Placing) -> list[Call]:
        """Acting on idle text does much harm, so all but a terse one must also be labelled as an event."""
        whole = [Document(text, None) for text in passages(scenario, _SCENARIO_PASSAGE)]
        told = [one for one, label in zip(whole, self._labels(whole), strict=True) if label != "none" or _terse(one)]
        parts = [Document(text, None) for one in told for text in statements(one.text)]
        calls = self._restate(parts, placing.future)
        return [call for call, part in zip(calls, parts, strict=True) if _terse(part) or not placing.is_aside(call)]

    def evidence(self, bags: Bags) -> tuple[Finding, ...]:
        """For each step, the first thing that its best documents report. The rest need not be read."""
        unread = {step: _passages(bag) for step, bag in bags.items()}
        found = {}
        while first := {step: parts.pop(0) for step, parts in unread.items() if parts and step not in found}:
            for (step, part), label in zip(first.items(), self._labels(list(first.values())), strict=True):
                if label != "none":
                    fields = {"step": step, "report": label, "quote": part.text, "time": part.date}
                    found[step] = Finding.model_validate(fields)
        return tuple(found[step] for step in sorted(found))

    def _plans(self, parts: Sequence[Document]) -> list[Document]:
        """The first passages that announce something."""
        parts = [part for part in parts if looks_ahead(part.text)]
        return [part for part, label in zip(parts, self._labels(parts), strict=True) if label == "plan"][:_MAX_PLANS]

    def _labels(self, parts: Sequence[Document]) -> list[str]:
        texts = [part.text for part in parts]
        return self.cache.fetch(
            f"evidence {self._model}", texts, lambda new: self.reader.label("evidence", new, REPORTS)
        )

    def _restate(self, texts: Sequence[Document], future: Future) -> list[Call]:
        def make(some: list[str]) -> list[str]:
            return [str(self.reader.restate("forecast", text)) for text in some]

        calls = self.cache.fetch(f"scenario {self._model}", [one.text for one in texts], make)
        return [vetted(parse_call(call), text, future, said) for call, (text, said) in zip(calls, texts, strict=True)]

    @cached_property
    def _model(self) -> str:
        return self.reader.engine.backend.fingerprint()


def _terse(part: Document) -> bool:
    return len(part.text.split()) <= _TERSE_WORDS


def _passages(bag: Sequence[Document]) -> list[Document]:
    return [Document(text, time) for whole, time in bag for text in passages(whole[:2000])[:_PASSAGES]]


def _latest_first(bags: Bags) -> list[Document]:
    placed = [(step, part) for step, bag in bags.items() for part in _passages(bag)]
    return [part for _, part in sorted(placed, key=lambda one: (one[0], one[1].time or 0), reverse=True)]


def _source(document: Document) -> str:
    return f"the document of {document.date}" if document.time else "a document"


def _quoting(reading: Reading, document: Document) -> Reading:
    def sourced(words: str) -> dict[str, str]:
        return {"words": f"{words}, by {_source(document)}"}

    anchors: list[Anchor] = [one.model_copy(update=sourced(one.words)) for one in reading.anchors]
    return Reading(anchors, [one.model_copy(update=sourced(one.words)) for one in reading.leans])
