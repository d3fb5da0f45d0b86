"""The attribute-based eliminator: rules that reject a question and answer which the exact attributes do not bear out."""

from chatts_mm.attributes import Attributes
from chatts_mm.data_gen.dialogue import Dialogue
from chatts_mm.data_gen.generator import Sample
from chatts_mm.data_gen.threads import Thread
from chatts_mm.encoders.taxonomy import EVENTS, lasting
from chatts_mm.measure.result import Evidence

_ON_THE_SERIES_ITSELF = {"is", "kind", "top", "near"}
_ON_SHAPE = {"trend", "slope", "season", "noise", "events", "shifts", "describe", "meaning", "report"}
_SLACK = 3


def _trends(attributes: Attributes) -> set[str]:
    """What may be said of the whole series. A lasting event moves it as a trend does."""
    kind = attributes.trend.kind
    moves = {("decreasing", "", "increasing")[lasting(event.kind) + 1] for event in attributes.events} - {""}
    found = {kind} | moves
    return found | {"steady"} if {"increasing", "decreasing"} <= found else found


def _is_as_drawn(sample: Sample) -> bool:
    """False for a column that was blended with another, or blanked, after its attributes were drawn."""
    trend, values = sample.attributes.trend, sample.values
    off = abs(values[0] - trend.start) + abs(values[-1] - trend.start - trend.change)
    return bool(off <= 8 * sample.attributes.noise.std + 1e-9 * (abs(trend.start) + abs(trend.change)))


def _fact_fault(fact: Evidence, sample: Sample) -> str | None:
    attributes = sample.attributes
    if not _is_as_drawn(sample):
        is_read_off = fact.operation in ("slope", "season", "noise", *EVENTS)
        return "unknown attributes" if is_read_off else None
    if fact.operation in ("trend", "slope") and attributes.trend.kind != "mixed":
        return None if fact.value in _trends(attributes) else "trend"
    if fact.operation == "season":
        return None if fact.value == (attributes.season.period or "none") else "cycle"
    if fact.operation == "noise":
        return None if fact.value == attributes.noise.std else "noise"
    if fact.operation in EVENTS:
        place = fact.marks[0][0]
        return None if any(e.start - _SLACK <= place <= e.end + _SLACK for e in attributes.events) else "position"
    return None


def measured_fault(thread: Thread, dialogue: Dialogue) -> str | None:
    """Why the last turn's findings on shape go against the attributes, which speak only of a whole series."""
    for fact in (fact for result in thread.results for fact in result.evidence):
        op, *keys = (part.partition(" ")[0] for part in fact.call.split("|"))
        if op not in _ON_SHAPE or not _ON_THE_SERIES_ITSELF.issuperset(keys):
            continue
        for series, sample in zip(dialogue.data, dialogue.samples, strict=True):
            is_whole = series.name == fact.series and fact.extent == (0, len(series) - 1)
            if is_whole and (reason := _fact_fault(fact, sample)):
                return reason
    return None


def contradicts(thread: Thread, dialogue: Dialogue) -> bool:
    return measured_fault(thread, dialogue) is not None
