"""The attribute-based eliminator: rules that reject what the exact attributes do not bear out."""

import re
from collections import Counter
from dataclasses import replace
from functools import cache

from chatts_mm.attributes import Attributes
from chatts_mm.data_gen.dialogue import Dialogue
from chatts_mm.data_gen.threads import Thread
from chatts_mm.data_gen.tsevol.judging import (
    claim_fault,
    compares_wrongly,
    has_foreign_unit,
    is_measured,
    is_near,
    passes_limit,
    trends,
)
from chatts_mm.data_gen.tsevol.pools import Pool
from chatts_mm.data_gen.tsevol.reading import Clause, asserted, clauses, masked, named, sentences
from chatts_mm.encoders.taxonomy import EVENTS
from chatts_mm.generation.catalogue import metrics
from chatts_mm.measure.options import options_in
from chatts_mm.measure.result import Evidence

KEPT = "kept"
_ON_THE_SERIES_ITSELF = {"is", "kind", "top", "near"}
_ON_SHAPE = {"trend", "slope", "season", "noise", "events", "shifts", "describe", "meaning", "report"}
_ASKS = re.compile(
    r"(?i)\?|(?:^|[,:] )(?:please )?(?:describe|explain|compare|give|list|state|tell|say|identify|find|report"
    r"|summari[sz]e|analy[sz]e|determine|choose|select|answer|decide|assess|calculate|estimate)\b"
)
_ASKS_YES_OR_NO = re.compile(r"(?:^|, )(?:is|are|was|were|do|does|did|has|have) (?!.*\bor\b)([^,]*)\?")
_SEES_THE_PROMPT = re.compile(r"(?i)\b(?:old|new|given|provided) (?:facts?|questions?|answers?|pair)\b|§|<ts")
_SUBJECT = re.compile(r"\b(?!The |This |Its |An? )[A-Z]\w+(?: [A-Z]\w+)+(?= (?:is|has|shows|was|rises|falls)\b)")
_TOPICS = {
    "trend": r"trend",
    "cycle period": r"period|season|cycl",
    "noise std": r"nois|deviation",
    "event direction count position amplitude": r"\bevents?\b|spike|anomal",
    "correlation": r"(?:cor|\b)relat",
    "max": r"\bmax|highest",
    "min": r"\bmin(?:imum)?\b|lowest",
    "mean": r"\b(?:the|its) (?:mean|average)",
    "amplitude": r"amplitude",
    "value": r"what (?:is|was) (?:the )?(?:value of )?§\w at point",
}
"""What an answer must speak of, one at least, when its question has such words."""


@cache
def _catalogued() -> re.Pattern[str]:
    """A name of one word is a common word too, so it counts only with its capital."""
    names = sorted({metric.name for metric in metrics()}, key=len, reverse=True)
    return re.compile(rf"\b(?:{'|'.join(f'(?i:{re.escape(n)})' if ' ' in n else re.escape(n) for n in names)})\b")


def _names_a_stranger(text: str, pool: Pool) -> bool:
    """Whether it states anything of a metric that is not there. It may suppose that one is a cause."""
    own = " ".join(words for metric in pool.metrics for words in (metric.name, *metric.spoken)).lower()
    for sentence in sentences(text):
        stated = sentence[: len(asserted(sentence.lower()))]
        found = _catalogued().findall(stated) + _SUBJECT.findall(masked(stated, pool.metrics))
        if any(name.lower() not in own for name in found):
            return True
    return False


def _clause_fault(clause: Clause, pool: Pool, given: list[float]) -> str | None:
    """The question may supply a figure, such as a limit, but not one that is said to be measured."""
    for claim in clause.claims:
        if reason := claim_fault(claim, clause, pool):
            return reason
    for figure in clause.figures:
        is_free = not figure.role or (
            figure.role == "position" and not re.search("max|min|highest|lowest", clause.text)
        )
        is_sound = is_measured(figure, clause, pool) and not has_foreign_unit(figure, pool)
        if not is_sound and not (is_free and figure.value in given):
            return "position" if figure.role == "position" else "figure"
    return "figure" if compares_wrongly(clause) else None


def _verdict_fault(asked: str, answer: str, pool: Pool, subjects: tuple[int, ...]) -> str | None:
    """A leading yes or no asserts or denies the question's one claim, or that the answer's figure passes its limit."""
    verdict, questions = re.match(r"(yes|no)\s*(?:[,.!;:]|$)", answer.lower()), sentences(asked.lower())
    found = [match[1] for sentence in questions if (match := _ASKS_YES_OR_NO.search(sentence))]
    parts = list(clauses(found[0], subjects)) if len(found) == 1 else []
    if not verdict or len(parts) != 1:
        return None
    (part,), denies = parts, verdict[1] == "no"
    if len(part.claims) == 1 and len(part.figures) == len(part.figures_of("position")):
        return claim_fault(replace(part.claims[0], denied=part.claims[0].denied != denies), part, pool)
    sizes = {f.value for one in clauses(answer, subjects) for f in one.figures if f.role not in ("", "position")}
    return "figure" if len(sizes) == 1 and passes_limit(part, *sizes) == denies else None


def _repeats(question: str, parent: str) -> bool:
    """Whether it is the parent's words with at most one more, which brings no new topic or figure."""
    new, old = (set(re.findall(r"\w{4,}|\d+", text.lower())) for text in (question, parent))
    is_fresh = re.search("|".join((r"\d", *_TOPICS.values())), " ".join(new - old))
    return bool(old) and old <= new and len(new - old) <= 1 and not is_fresh


def _findings(parts: list[Clause], pool: Pool) -> set[tuple[str, object]]:
    """What the clauses say that was checked, each with its topic."""
    found: set[tuple[str, object]] = {(c.topic, (c, part.subjects)) for part in parts for c in part.claims}
    return found | {(f.role, f.value) for part in parts for f in part.figures if is_measured(f, part, pool)}


def _form_fault(question: str, answer: str, parent: str) -> str | None:
    if not re.search(r"\w", answer):
        return "empty answer"
    if not any(map(_ASKS.search, sentences(question))) or answer.rstrip().endswith("?"):
        return "no question and answer"
    if _SEES_THE_PROMPT.search(f"{question} {answer}"):
        return "quotes the prompt"
    return "repeats its parent" if _repeats(question, parent) else None


def fault(question: str, answer: str, pool: Pool, parent: str = "") -> str | None:
    """Why a teacher's pair is rejected, if it is. `parent` is the question that it evolved from."""
    if reason := _form_fault(question, answer, parent):
        return reason
    if _names_a_stranger(f"{question}\n{answer}", pool):
        return "absent metric"
    asked, answered = masked(question, pool.metrics), masked(answer, pool.metrics)
    subjects = named(asked) or tuple(range(len(pool.metrics)))
    whole, said = list(clauses(asked, subjects)), list(clauses(answered, subjects))
    premises = [
        part for text in sentences(asked) if named(text) and not _ASKS.search(text) for part in clauses(text, subjects)
    ]
    premises = [] if options_in(question) else premises
    given = [figure.value for part in whole for figure in part.figures]
    reasons = [_clause_fault(part, pool, given) for part in (*said, *premises)]
    if reason := next(filter(None, reasons), None) or _verdict_fault(asked, answered, pool, subjects):
        return reason
    if not (findings := _findings(said, pool)):
        return "nothing to check"
    told = _findings(premises, pool) | _findings([replace(part, claims=()) for part in whole], pool)
    is_quoted = re.sub(r"^(?:yes|no)\W+|\W+$", "", answered.lower()) in asked.lower()
    if (findings <= told or is_quoted) and not options_in(question):
        return "leaks its answer"
    questions = " ".join(filter(_ASKS.search, sentences(asked))).lower()
    wanted = {topic for topics, words in _TOPICS.items() if re.search(words, questions) for topic in topics.split()}
    spoken = {topic for topic, _ in findings}
    is_elsewhere = named(answered) and not set(named(answered)) & set(subjects)
    return "off the question" if is_elsewhere or (wanted and "" not in spoken and not wanted & spoken) else None


def _fact_fault(fact: Evidence, attributes: Attributes | None) -> str | None:
    """A column that was blended with another, or blanked, has no known attributes."""
    if attributes is None:
        is_read_off = fact.operation in ("slope", "season", "noise", *EVENTS)
        return "unknown attributes" if is_read_off else None
    if fact.operation in ("trend", "slope") and attributes.trend.kind != "mixed":
        return None if fact.value in trends(attributes) else "trend"
    if fact.operation == "season":
        return None if fact.value == (attributes.season.period or "none") else "cycle"
    if fact.operation == "noise":
        return None if fact.value == attributes.noise.std else "noise"
    if fact.operation in EVENTS:
        return None if any(is_near(fact.marks[0][0], event) for event in attributes.events) else "position"
    return None


def _measured_fault(thread: Thread, dialogue: Dialogue) -> str | None:
    """Why the last turn's findings on shape go against the attributes, which speak only of a whole series."""
    saw_no_event = thread.call and thread.call.op == "events" and any(not one.evidence for one in thread.results)
    if saw_no_event and any(dialogue.drawn(series.values) is None for series in dialogue.data):
        return "unknown attributes"
    for fact in (fact for result in thread.results for fact in result.evidence):
        op, *keys = (part.partition(" ")[0] for part in fact.call.split("|"))
        if op not in _ON_SHAPE or not _ON_THE_SERIES_ITSELF.issuperset(keys):
            continue
        for series in dialogue.data:
            is_whole = series.name == fact.series and fact.extent == (0, len(series) - 1)
            if is_whole and (reason := _fact_fault(fact, dialogue.drawn(series.values))):
                return reason
    return None


def contradicts(thread: Thread, dialogue: Dialogue) -> bool:
    return _measured_fault(thread, dialogue) is not None


def composed_fault(before: Thread, thread: Thread, answer: str, dialogue: Dialogue) -> str | None:
    """Why a composed turn, the one that `thread` adds to `before`, is rejected. Its figures are measured."""
    if not answer.strip():
        return "empty answer"
    if before.turns and before.turns[-1].question.lower() == thread.turns[-1].question.lower():
        return "repeats its parent"
    return _measured_fault(before, dialogue) or _measured_fault(thread, dialogue)


def summary(tally: Counter[str]) -> str:
    rejected, total = tally.total() - tally[KEPT], tally.total()
    reasons = "".join(f"\n  {reason}: {count}" for reason, count in tally.most_common() if reason != KEPT)
    return f"The eliminator rejected {rejected} of {total} ({rejected / total:.0%}).{reasons}"
