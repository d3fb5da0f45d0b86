"""Whether a clause agrees with the pools."""

import operator
import re
from functools import cache
from itertools import combinations

import numpy as np

from chatts_mm.attributes import Attributes, Event
from chatts_mm.data_gen.tsevol.pools import WEAK, Pool
from chatts_mm.data_gen.tsevol.reading import Claim, Clause, Figure
from chatts_mm.encoders.taxonomy import NOISES, direction, lasting
from chatts_mm.generation.catalogue import metrics

_SLACK = 3
_PARTLY = re.compile(r"\b(?:then|after\w*|before|until|initially|later|briefly|temporar\w+|during|each|every)\b")
_EXTREMES = {np.max: re.compile(r"\b(?:max(?:imum)?|highest)\b"), np.min: re.compile(r"\b(?:min(?:imum)?|lowest)\b")}
_COMPARISON = re.compile(
    r"(not |never |n't )?(?:\w+ )?\b(?:(above|exceed\w*|(?:high|great)er than)|below|(?:less|lower) than)"
)


def is_near(place: float, event: Event) -> bool:
    return event.start - _SLACK <= place <= event.end + _SLACK


def trends(attributes: Attributes) -> set[str]:
    """What may be said of the whole series. A lasting event moves it as a trend does."""
    moves = {("decreasing", "", "increasing")[lasting(event.kind) + 1] for event in attributes.events} - {""}
    found = {attributes.trend.kind} | moves
    return found | {"steady"} if {"increasing", "decreasing"} <= found else found


def _places(clause: Clause) -> list[float]:
    return [figure.value for figure in clause.figures_of("position")]


def _event_fault(claim: Claim, clause: Clause, attributes: Attributes) -> str | None:
    covered, places = [event for event in attributes.events if claim.covers(event.kind)], _places(clause)
    there = [event for event in covered if not places or any(is_near(place, event) for place in places)]
    if claim.denied:
        return "event type" if there and not re.search(r"\b(?:other|more|further)\b", clause.text) else None
    if not covered:
        turned = claim.topic == "direction" or (claim.value not in ("", "spike", "shake"))
        sign = (1 if claim.value == "up" else -1) if claim.topic == "direction" else direction(claim.value)
        return "direction" if turned and any(direction(e.kind) == -sign for e in attributes.events) else "event type"
    if not there:
        return "position"
    sizes = clause.figures_of("amplitude")[:1] if len(clause.claims) == 1 else []
    return None if all(any(size.matches(event.amplitude) for event in there) for size in sizes) else "figure"


def _trend_fault(claim: Claim, clause: Clause, attributes: Attributes) -> str | None:
    kind, sign = attributes.trend.kind, {"increasing": 1, "decreasing": -1}.get(claim.value)
    if near := [event for event in attributes.events if any(is_near(place, event) for place in _places(clause))]:
        if not sign or claim.denied or claim.value == kind or _PARTLY.search(clause.text):
            return None
        return None if any(sign in (direction(event.kind), lasting(event.kind)) for event in near) else "direction"
    if claim.value == "any":
        return None if (kind == "steady") == claim.denied else "trend"
    if claim.denied:
        return "trend" if claim.value == kind else None
    moves_both_ways = kind == "mixed" or attributes.season.period or attributes.events
    if moves_both_ways and (_PARTLY.search(clause.text) or any(other.topic == "event" for other in clause.claims)):
        return None
    if sign and clause.figures and sign * attributes.trend.change > 0 and "trend" not in clause.text:
        return None  # from one figure to another, which are checked
    as_drawn = "trend" in clause.text or "apart from" in clause.text
    by_events = sign and sign * attributes.trend.change > 0 and claim.value in trends(attributes) and not as_drawn
    return None if claim.value == kind or by_events else "trend"


def _relation_holds(claim: Claim, pool: Pool, first: int, second: int) -> bool:
    r, tied = round(pool.correlation(first, second), 6), pool.are_tied(first, second)
    related = tied or abs(r) >= WEAK
    holds = {"positive": r >= WEAK or (tied and r > -WEAK), "negative": r <= -WEAK, "none": not related, "any": related}
    return holds[claim.value] != claim.denied


def claim_fault(claim: Claim, clause: Clause, pool: Pool) -> str | None:
    """A claim must hold for every series that its clause is about."""
    if claim.topic == "correlation":
        if len(clause.subjects) > 1:
            pairs = combinations(clause.subjects, 2)
            return None if all(_relation_holds(claim, pool, *pair) for pair in pairs) else "correlation"
        others = set(range(len(pool.metrics))) - set(clause.subjects)
        holds = any(_relation_holds(claim, pool, clause.subjects[0], other) for other in others)
        return None if holds else "correlation"
    for attributes in map(pool.attributes, clause.subjects):
        if claim.topic in ("cycle", "noise"):
            has = bool(attributes.season.period) if claim.topic == "cycle" else attributes.noise.kind == NOISES[1]
            reason = None if has == ((claim.value == "yes") != claim.denied) else claim.topic
        else:
            reason = (_trend_fault if claim.topic == "trend" else _event_fault)(claim, clause, attributes)
        if reason:
            return reason
    return None


def _is_place(place: float, clause: Clause, pool: Pool, index: int) -> bool:
    values = pool.group.samples[index].values
    if not 0 <= place <= pool.length:
        return False
    around = values[max(0, int(place) - _SLACK) : int(place) + _SLACK + 1]
    if spoken := [extreme for extreme, words in _EXTREMES.items() if words.search(clause.text)]:
        return any(extreme(around) == extreme(values) for extreme in spoken)
    is_extreme = any(extreme(around) == extreme(values) for extreme in _EXTREMES)
    is_event = any(is_near(place, event) for event in pool.attributes(index).events)
    return is_extreme or is_event or place == 0 or place >= pool.length - 1


def is_measured(figure: Figure, clause: Clause, pool: Pool) -> bool:
    """Whether a series of the clause has that figure, in the role that the words give it."""
    for index in clause.subjects:
        values, known = pool.group.samples[index].values, pool.figures[index]
        pointed = [values[int(place)] for place in _places(clause) if 0 <= place < pool.length]
        if figure.role == "position":
            found = _is_place(figure.value, clause, pool, index)
        elif figure.role == "count":
            found = figure.value == len(pool.attributes(index).events)
        elif figure.role == "value":
            found = any(map(figure.matches, pointed))
        elif figure.role:
            found = any(map(figure.matches, known[figure.role]))
        else:
            found = any(figure.matches(exact) for some in (*known.values(), pointed) for exact in some)
            found = found or figure.value == len(pool.attributes(index).events)
        if found:
            return True
    return False


@cache
def _units() -> set[str]:
    return {part for metric in metrics() for part in (metric.unit or "").lower().split("/")} - {"", "in", "a", "points"}


def has_foreign_unit(figure: Figure, pool: Pool) -> bool:
    own = " ".join(metric.unit or "" for metric in pool.metrics).lower()
    return figure.role not in ("position", "count") and figure.next_word in _units() and figure.next_word not in own


def passes_limit(asked: Clause, value: float) -> bool | None:
    """The answer to "is it above 90?", if the clause asks such a thing."""
    found, limits = _COMPARISON.search(asked.text), [f.value for f in asked.figures if f.role != "position"]
    return (
        (value > limits[0] if found[2] else value < limits[0]) != bool(found[1]) if found and len(limits) == 1 else None
    )


def compares_wrongly(clause: Clause) -> bool:
    """As in "the maximum of 80 is above the limit of 90"."""
    sizes = [figure.value for figure in clause.figures if figure.role != "position"]
    found = _COMPARISON.search(clause.text)
    if not found or len(sizes) != 2 or not all(re.search(r"\d", side) for side in clause.text.split(found[0], 1)):
        return False
    return bool((operator.gt if found[2] else operator.lt)(*sizes) == bool(found[1]))
