"""What an English text says about named series: its claims on their shape, and its figures."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from chatts_mm.encoders.taxonomy import EVENTS, direction
from chatts_mm.generation.catalogue import Metric

NAMED = re.compile(r"§([a-z])")
"""A series' name, once `masked`."""

_UP = r"increas(?:e[sd]?|ing)|ris(?:es?|ing|en)|rose|grow(?:s|ing|th|n)?|grew|climb\w*|upwards?|uptrend"
_UP += r"|(?:go\w*|went|trend\w*) up"
_DOWN = r"decreas(?:e[sd]?|ing)|declin\w+|fall(?:s|ing|en)?|fell|drop\w*|shrink\w*|downwards?|downtrend"
_DOWN += r"|(?:go\w*|went|trend\w*) down"
_SHARP = r"(?:sudden|sharp|abrupt|brief|rapid)(?:ly)?"
_ANY_EVENT = r"(?:local )?events?|local fluctuations?|anomal(?:y|ies|ous)|outliers?"
_WORDS: tuple[tuple[str, str, str], ...] = (
    *(("event", kind, f"{kind}s?") for kind in sorted(EVENTS, key=len, reverse=True)),
    ("trend", "mixed", r"mixed|up-and-down"),
    ("direction", "up", rf"{_SHARP} (?:{_UP})|(?:{_UP}) {_SHARP}|jump\w*|surg(?:e[sd]?|ing)|spik\w+ up\w*"),
    ("direction", "down", rf"{_SHARP} (?:{_DOWN})|(?:{_DOWN}) {_SHARP}|dip(?:s|ped)?|plung\w+|spik\w+ down\w*"),
    ("event", "spike", r"spik(?:e[sd]?|ing)"),
    ("event", "", _ANY_EVENT),
    ("correlation", "negative", r"(?:negative|inverse)(?:ly)? (?:cor)?relat\w+|opposite directions?|anti-?correlated"),
    ("correlation", "none", r"un(?:cor)?related|independent\w*|weak(?:ly)? (?:cor)?relat\w+"),
    ("correlation", "positive", r"positive(?:ly)? (?:cor)?relat\w+|mov\w+ together|same direction|in tandem"),
    ("correlation", "any", r"(?:cor)?related(?! to (?!§))|(?<=no )(?:\w+ )?(?:correlation|relation\w*)"),
    ("cycle", "no", r"(?:non-?|a)(?:periodic|seasonal|cyclic\w*)"),
    ("cycle", "yes", r"periodic\w*|seasonal\w*|cycl(?:es?|ic\w*)|repeat(?:s|ing)?|oscillat\w+"),
    ("noise", "no", r"smooth|noise(?:less|-free)|(?:little|negligible|minimal) noise|noise is (?:negligible|minimal)"),
    ("noise", "yes", r"noisy|(?:significant|considerable|substantial|heavy) noise"),
    ("noise", "yes", r"(?:(?<=no )|(?<=without )|(?<=not have )|(?<=n.t have )|(?<=any ))noise"),
    ("trend", "steady", r"(?:steady|stable|constant)(?! (?:" + f"{_UP}|{_DOWN}" + r"|period|cycle|rate))|flat"),
    ("trend", "any", r"(?<=no )(?:clear |overall |significant )?trend"),
    ("trend", "increasing", _UP),
    ("trend", "decreasing", _DOWN),
)
_CLAIM = re.compile(r"\b(?:" + "|".join(f"({words})" for _, _, words in _WORDS) + r")\b")
_BOTH_WAYS = re.compile(
    rf"\b(?:(?:{_UP}|up),? (?:and|then)(?: then)? (?:{_DOWN}|down)|(?:{_DOWN}),? (?:and|then)(?: then)? (?:{_UP}))\b"
)
_NEGATION = re.compile(r"\b(?:no|not(?! only)|never|without|neither|nor|lacks?|free of|absence|than|instead)\b|n't")
_DENIED_AFTER = re.compile(r"(?: \w+)? (?:is|are|was|were) (?:absent|not (?:present|seen|found|observed))")
_SUPPOSING = re.compile(
    r"\b(?:if|whether|unless|would|could|may|might|should|will|can|such as|suggest\w*|likely|possibl\w+|perhaps"
    r"|points? to (?!point|\d)|caused by|due to|apart from)\b"
)
_SENTENCE = re.compile(r"(?<=[.?!])\s+|\n+")
_CLAUSE = re.compile(
    r"[;:(]|,(?!\d| at | near | around | with an? amplitude| (?:\w+ ){0,2}(?:\w+,? )?n?or )"
    r"|\b(?:but|while|whereas|because|so|although|though|yet|which)\b|(?<!§\w)(?<!\d) and |(?<=\d) and (?!-?\d|point)"
)
_NUMBER = r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?"
_POINT = r"\b(?:points?|index|indices|steps?|positions?|t ?=) ?"
_CUES = {
    "position": rf"{_POINT}(?:\d+ ?(?:to|and|-) ?)?",
    "max": r"max(?:imum)?|highest|peak(?:s|ed)?",
    "min": r"min(?:imum)?|lowest",
    "mean": r"mean|averag\w+",
    "median": r"median",
    "start": r"start(?:s|ed|ing)?|begins|first|initial",
    "end": r"end(?:s|ed|ing)?|last|final",
    "period": r"period|every|cycle length",
    "amplitude": r"amplitude|magnitude|swing",
    "std": r"deviation|std|noise",
    "correlation": r"correlation|coefficient",
}
_FILLER = r"(?:[ =]+(?:value|level|of|is|was|at|the|for|about|around|roughly|approximately|reach\w+|and|between|§\w))*"
_ROLES = {
    role: re.compile(rf"{cue}$" if role == "position" else rf"\b(?:{cue}){_FILLER}[ =]+$")
    for role, cue in _CUES.items()
}
_ROLES["value"] = re.compile(rf"^(?!.*(?:amplitude|magnitude)).*(?:§\w|value) at {_POINT}\d+ (?:is|was){_FILLER} $")
_COUNTS = ("one", "two", "three", "four", "five", "six")
_COUNT = re.compile(rf"\b({'|'.join(_COUNTS)})(?= (?:{_ANY_EVENT}))")


@dataclass(frozen=True)
class Claim:
    topic: str
    value: str
    denied: bool

    def covers(self, event: str) -> bool:
        if self.topic == "direction":
            return direction(event) == (1 if self.value == "up" else -1)
        return self.value in event


@dataclass(frozen=True)
class Figure:
    """`role` is what the words before it say that it measures, if they do. `precision` is half its last digit."""

    value: float
    precision: float
    role: str
    next_word: str

    def matches(self, exact: float) -> bool:
        return abs(self.value - exact) <= max(min(self.precision, 0.08 * abs(exact)), 0.005 * abs(exact)) * 1.001 or (
            self.precision < 0.01 and abs(self.value - exact) <= self.precision
        )


@dataclass(frozen=True)
class Clause:
    """`subjects` index the series last named. What is only supposed makes no claims, and its figures have no role."""

    text: str
    subjects: tuple[int, ...]
    claims: tuple[Claim, ...]
    figures: tuple[Figure, ...]

    def figures_of(self, role: str) -> list[Figure]:
        return [figure for figure in self.figures if figure.role == role]


def masked(text: str, metrics: Sequence[Metric]) -> str:
    """With a mark for each way to name a series, since a name may hold figures, or words such as "drop"."""
    marks = {words.lower(): i for i, metric in enumerate(metrics) for words in (*metric.spoken, metric.column)}
    marks = {words: i for words, i in marks.items() if not _CLAIM.fullmatch(words)}
    marks |= {metric.name.lower(): i for i, metric in enumerate(metrics)}
    names = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))
    text = re.sub(r"(?m)^\s*\d+[.)] |[*`\"]", "", text).replace("\u2212", "-").replace("\u2019", "'")
    return re.sub(rf"(?ai)(?<!\w)(?:{names})(?!\w)", lambda found: f"§{chr(97 + marks[found[0].lower()])}", text)


def named(text: str) -> tuple[int, ...]:
    return tuple(dict.fromkeys(ord(letter) - 97 for letter in NAMED.findall(text)))


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE.split(text) if sentence.strip()]


def asserted(text: str) -> str:
    """The start of a lower-case text, up to where it begins to suppose."""
    return _SUPPOSING.split(text, maxsplit=1)[0]


def _claims(text: str) -> Iterator[Claim]:
    for found in _CLAIM.finditer(text):
        topic, value, _ = _WORDS[(found.lastindex or 1) - 1]
        denied = _NEGATION.search(text, 0, found.start()) or _DENIED_AFTER.match(text, found.end())
        yield Claim(topic, value, bool(denied))


def _figures(text: str, stated: int) -> Iterator[Figure]:
    for found in re.finditer(_NUMBER, text):
        written, before = found[0].replace(",", ""), text[: found.start()]
        digits, _, exponent = written.partition("e")
        whole, _, decimals = digits.partition(".")
        place = -len(decimals) if decimals else len(whole) - len(whole.rstrip("0"))
        role = next((role for role, cue in _ROLES.items() if cue.search(before)), "")
        role = "count" if not role and re.match(rf" (?:{_ANY_EVENT})", text[found.end() :]) else role
        is_stated = found.start() < stated and not _NEGATION.search(before)
        precision = float(f"0.5e{place + int(exponent or 0)}")
        next_word = re.split(r"[\s,.;/?]", text[found.end() :].lstrip(), maxsplit=1)[0]
        yield Figure(float(written), precision, role if is_stated or role == "position" else "", next_word)


def clauses(text: str, subjects: tuple[int, ...]) -> Iterator[Clause]:
    """Those of a masked text. They speak of `subjects` until it names a series."""
    text = _COUNT.sub(lambda found: str(_COUNTS.index(found[0]) + 1), _BOTH_WAYS.sub("up-and-down", text.lower()))
    for sentence in sentences(text):
        for clause in filter(str.strip, _CLAUSE.split(sentence)):
            stated = asserted(clause)
            subjects = named(stated) or subjects
            yield Clause(clause, subjects, tuple(_claims(stated)), tuple(_figures(clause, len(stated))))
