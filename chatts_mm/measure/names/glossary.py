"""Splits names into words, and reads the words as the concepts of glossary.tsv."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache
from importlib.resources import files

from chatts_mm.accents import without_accents

Words = tuple[str, ...]

LONGEST_PHRASE = 5
_POSSESSIVE = re.compile(r"(?<=\w)['\u2019]s\b", re.IGNORECASE)
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
_WORD = re.compile(r"\d+|[^\W\d_]+")


class Kind(StrEnum):
    """What a concept does in a name. Two concepts of one kind are alternatives, bar blanks, fillers and units."""

    BLANK = "blank"  # says nothing: the, value
    FILLER = "filler"  # tells names apart, but may be a stray word: total, daily
    UNIT = "unit"
    EXTREME = "extreme"  # maximum, minimum
    DIRECTION = "direction"  # in, out
    NUMBER = "number"
    QUANTITY = "quantity"  # what is measured: temperature, price
    ASPECT = "aspect"  # a loose word for what is measured: usage, traffic
    VARIANT = "variant"  # makes it another series: free, adjusted
    COMPONENT = "component"
    ROOM = "room"
    SUBSTANCE = "substance"
    ASSET = "asset"
    PLACE = "place"
    OTHER = ""


@dataclass(frozen=True)
class Meaning:
    """The concepts that a spelling stands for. Those `unsaid` go without saying: rh is plain "humidity"."""

    concepts: Words
    unsaid: frozenset[str] = frozenset()
    needs_context: bool = False


@dataclass(frozen=True)
class Term:
    """A word or phrase, and what it may mean, likeliest first."""

    words: Words
    meanings: tuple[Meaning, ...]
    known: bool


def split_words(text: str) -> Words:
    """Lower-case words and numbers, parted at punctuation, capitals and digits."""
    spaced = _CAMEL.sub(" ", _POSSESSIVE.sub("", without_accents(text))).casefold()
    words = _WORD.findall(_ORDINAL.sub("", spaced))
    return tuple((word.lstrip("0") or "0") if word.isdecimal() else word for word in words)


def singular(word: str) -> str:
    if len(word) <= 3 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "xes", "shes", "tches")) else word[:-1]


def stem(word: str) -> str:
    """What "close", "closes", "closed" and "closing" share."""
    return re.sub(r"(?<=\w{4})(?:ing|ed|e)$", "", singular(word))


class Glossary:
    """The rows of glossary.tsv, indexed."""

    def __init__(self, rows: Iterable[str]) -> None:
        self.kinds: dict[str, Kind] = {}
        self.implies: dict[str, Words] = {}
        self.units: dict[str, str] = {}
        self.phrases: dict[Words, list[Meaning]] = {}
        for row in rows:
            if row and not row.startswith("#"):
                kind, meanings, spellings, implies = [*row.split("\t"), "", ""][:4]
                for meaning in meanings.split(", "):
                    self._add(Kind(kind), meaning, spellings.split(", ") if spellings else [], implies)
        self.words = {phrase[0]: meanings for phrase, meanings in self.phrases.items() if len(phrase) == 1}
        self.stems = {stem(word): meanings for word, meanings in reversed(self.words.items()) if word == singular(word)}
        self.openers = {phrase[0] for phrase in self.phrases if len(phrase) > 1}

    def _add(self, kind: Kind, meaning: str, spellings: list[str], implies: str) -> None:
        concepts = tuple(re.findall(r"\w+", meaning))
        unsaid = frozenset(re.findall(r"\((\w+)\)", meaning))
        if len(concepts) == 1:
            self.kinds[meaning], self.implies[meaning] = kind, tuple(implies.split())
            spellings = [meaning, *spellings]
        for spelling in spellings:
            if kind is Kind.UNIT:
                self.units[spelling] = meaning
                if len(spelling) == 1:
                    continue
            words = split_words(spelling)
            phrase = words if len(words) == 1 and len(words[0]) <= 4 else tuple(map(singular, words))
            self.phrases.setdefault(phrase, []).append(Meaning(concepts, unsaid, spelling.endswith("!")))


@cache
def glossary() -> Glossary:
    return Glossary(files(__package__).joinpath("glossary.tsv").read_text(encoding="utf-8").splitlines())


def kind_of(concept: str) -> Kind:
    return Kind.NUMBER if concept.isdecimal() else glossary().kinds.get(concept, Kind.OTHER)


def of_kind(concepts: Iterable[str], *kinds: Kind) -> set[str]:
    return {concept for concept in concepts if kind_of(concept) in kinds}


def implied_by(concepts: Iterable[str]) -> set[str]:
    return {implied for concept in concepts for implied in glossary().implies.get(concept, ())}


def unit_concept(unit: str) -> str | None:
    """The concept for a unit as a header writes it, such as "°C" or "g/m**3"."""
    return glossary().units.get(re.sub(r"[^a-z0-9/]", "", without_accents(unit).lower()))


def read_terms(words: Sequence[str]) -> list[Term]:
    """The words as terms, taking the longest known phrase at each place."""
    terms: list[Term] = []
    start = 0
    while start < len(words):
        ahead = tuple(words[start : start + LONGEST_PHRASE])
        terms.append(_phrase(ahead) or _parted(ahead[:2]) or read_word(ahead[0]))
        start += len(terms[-1].words)
    return terms if all(term.known for term in terms) else [_out_of_context(term) for term in terms]


@lru_cache(maxsize=8192)
def read_word(word: str) -> Term:
    """One word as a term. An unknown word means its own stem."""
    known = glossary()
    if word.isdecimal():
        return Term((word,), (Meaning((word,)),), known=True)
    meanings = (
        known.words.get(word) or known.words.get(singular(word)) or known.stems.get(stem(word)) or _compound(word)
    )
    return Term((word,), tuple(meanings), known=True) if meanings else _unknown((word,))


def _unknown(words: Words) -> Term:
    return Term(words, (Meaning(tuple(map(stem, words))),), known=False)


def _out_of_context(term: Term) -> Term:
    """The term without meanings that an unknown neighbour makes unlikely: "de" in "Côte de Liesse" is not Germany."""
    meanings = tuple(meaning for meaning in term.meanings if not meaning.needs_context)
    return Term(term.words, meanings, term.known) if meanings else _unknown(term.words)


def _phrase(words: Words) -> Term | None:
    """The known phrase that opens `words`. Unless it is a place, it may also mean its words one by one."""
    if singular(words[0]) not in glossary().openers:
        return None
    for length in range(len(words), 1, -1):
        if meanings := glossary().phrases.get(tuple(map(singular, words[:length]))):
            parts = [read_word(word).meanings[0] for word in words[:length]]
            literal = Meaning(tuple(concept for part in parts for concept in part.concepts))
            whole = of_kind(meanings[0].concepts, Kind.PLACE, Kind.UNIT) or any(part.needs_context for part in parts)
            return Term(words[:length], tuple(meanings) if whole else (*meanings, literal), known=True)
    return None


def _parted(pair: Words) -> Term | None:
    """A known word that a capital or a space has cut in two, such as "kWh"."""
    word = "".join(pair)
    if len(pair) < 2 or not word.isalpha() or not (meanings := glossary().words.get(word) or _compound(word)):
        return None
    parts = [read_word(part) for part in pair]
    if all(part.known for part in parts) or any(of_kind(part.meanings[0].concepts, Kind.BLANK) for part in parts):
        return None
    return Term(pair, tuple(meanings), known=True)


def _compound(word: str) -> list[Meaning]:
    """Two known words written as one, such as "memfree"."""
    known = glossary().words
    for cut in range(3, min(len(word) - 2, 16)):
        head, tail = known.get(word[:cut]), known.get(singular(word[cut:]))
        if head and tail:
            concepts = head[0].concepts + tail[0].concepts
            if not of_kind(concepts, Kind.PLACE) and kind_of(concepts[0]) is not Kind.BLANK:
                phrase = glossary().phrases.get((word[:cut], singular(word[cut:])))
                return phrase or [Meaning(concepts)]
    return []
