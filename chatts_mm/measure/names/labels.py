"""What each series' name says, and the vocabulary in which a user's words are read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import OSA, LCSseq

from chatts_mm.measure.names.glossary import (
    Kind,
    Meaning,
    Term,
    Words,
    glossary,
    implied_by,
    kind_of,
    of_kind,
    read_terms,
    read_word,
    singular,
    split_words,
    stem,
    unit_concept,
)
from chatts_mm.series import SeriesSet

_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]\s*$")
_REMARK = re.compile(r"[^=\d]+ [^=\d]+ [^=\d]+")
_SOUNDS = str.maketrans("ykz", "ics")


@dataclass(frozen=True)
class Label:
    """A series' name, read. It says the concepts in `said`, and answers more loosely to those in `implied`."""

    words: Words
    terms: tuple[Term, ...]
    said: frozenset[str]
    implied: frozenset[str]

    @cached_property
    def concepts(self) -> frozenset[str]:
        return self.said | self.implied

    def beyond(self, asked: set[str]) -> set[str]:
        """What the name adds to the concepts asked for."""
        added: set[str] = set()
        for term in self.terms:
            meaning = min(term.meanings, key=lambda meaning: asked.isdisjoint(meaning.concepts))
            added |= set(meaning.concepts) - meaning.unsaid - asked
        return added - of_kind(added, Kind.BLANK, Kind.UNIT)


def concepts_of(terms: Iterable[Term]) -> set[str]:
    return {concept for term in terms for meaning in term.meanings for concept in meaning.concepts}


@lru_cache(maxsize=4096)
def read_label(name: str, unit: str | None) -> Label:
    """Read a name. A unit or a remark in closing brackets is no part of what it says."""
    body, aside = name, set()
    if (bracket := _BRACKETED.search(name)) and bracket.start():
        if unit_concept(bracket[1]) or "/" in bracket[1] or bracket[1] in (unit, "s"):
            body, unit = name[: bracket.start()], unit or bracket[1]
            aside = {stem(word) for word in split_words(bracket[1])}
        elif _REMARK.fullmatch(bracket[1]):
            body, aside = name[: bracket.start()], concepts_of(read_terms(split_words(bracket[1])))
    words = split_words(body)
    terms = tuple(read_terms(words))
    said = concepts_of(terms)
    if unit and (concept := unit_concept(unit)):
        said.add(concept)
    return Label(words, terms, frozenset(said), frozenset((_implications(said) | aside) - said))


def _implications(said: set[str]) -> set[str]:
    """What the concepts imply, unless the name says otherwise: "cpu" is a usage, but "cpu temperature" is not."""
    overruled = of_kind(said, Kind.COMPONENT, Kind.SUBSTANCE) if of_kind(said, Kind.QUANTITY, Kind.VARIANT) else set()
    return implied_by(said - overruled)


def _are_quotes(labels: Sequence[Label]) -> bool:
    said = {concept for label in labels for concept in label.said}
    return "close" in said and ({"maximum", "minimum"} <= said or "volume" in said)


def _as_quote(label: Label) -> Label:
    """Among market quotes, open, high and low are prices, and close is the price."""
    if "close" in label.said:
        price = (Meaning(("close", "price"), unsaid=frozenset({"close", "price"})),)
        terms = tuple(replace(term, meanings=price) if "close" in concepts_of([term]) else term for term in label.terms)
        return replace(label, terms=terms, said=label.said | {"price"})
    if label.said & {"open", "maximum", "minimum"}:
        return replace(label, implied=label.implied | {"price"})
    return label


class Vocabulary:
    """The labels of one file, and the concepts that they and its title use."""

    def __init__(self, data: SeriesSet) -> None:
        labels = [read_label(series.name, series.unit) for series in data]
        self.quotes = _are_quotes(labels)
        self.labels = [_as_quote(label) for label in labels] if self.quotes else labels
        self.holders: dict[str, list[int]] = defaultdict(list)
        for position, label in enumerate(self.labels):
            for concept in label.concepts:
                self.holders[concept].append(position)
        self.said = {concept for label in self.labels for concept in label.said}
        self.shared = {concept for concept, holders in self.holders.items() if len(holders) == len(data) > 1}
        self.title = concepts_of(read_terms(split_words(data.title)))
        self.subject = (self.title | implied_by(self.title)) - self.said
        if self.quotes and not of_kind(self.title | self.said, Kind.ASSET) and not of_kind(self.title, Kind.OTHER):
            self.subject |= of_kind(glossary().kinds, Kind.ASSET)  # The file does not say whose quotes they are.

    def read(self, words: Sequence[str], *, guess: bool = True) -> list[str]:
        """The concepts that a user's words most likely mean in this file. With `guess`, misspelt words count."""
        terms = read_terms(self._rejoined(words))
        if guess and (initials := self._as_initials(terms)):
            return [initials]
        meant = [self._meaning(term, guess) for term in terms]
        followed = zip(terms, meant, [*meant, ()][1:], strict=True)
        return [concept for term, meaning, after in followed if not _is_preposition(term, after) for concept in meaning]

    def _rejoined(self, words: Sequence[str]) -> list[str]:
        """Join two words that a name writes as one."""
        joined: list[str] = []
        for word in words:
            if joined and word.isalpha() and stem(joined[-1] + word) in self._unknown_words:
                joined[-1] += word
            else:
                joined.append(word)
        return joined

    def _as_initials(self, terms: Sequence[Term]) -> str | None:
        """The word of a name that abbreviates all the terms."""
        if all(self._has(term.meanings[0]) for term in terms):
            return None
        initials = _initials(word for term in terms for word in term.words)
        return initials if len(initials) > 1 and initials in self._unknown_words else None

    def _has(self, meaning: Meaning) -> bool:
        return all(concept in self.holders or concept in self.subject for concept in meaning.concepts)

    def _meaning(self, term: Term, guess: bool) -> Words:
        for meaning in term.meanings:
            if self._has(meaning):
                return meaning.concepts
        if len(term.words) == 1 and stem(term.words[0]) in self._unknown_words:
            return (stem(term.words[0]),)
        if guess and len(term.words) == 1 and (guessed := self._guess(term)):
            return guessed
        return term.meanings[0].concepts

    def _guess(self, term: Term) -> Words:
        """Read a word that the file lacks as a run-together, short, long or mistyped form of another."""
        word = term.words[0]
        if of_kind(term.meanings[0].concepts, Kind.BLANK, Kind.FILLER, Kind.NUMBER, Kind.EXTREME):
            return ()
        longer = [short for short in self._unknown_words if short[0] == word[0] and _abbreviates(short, word)]
        if term.known:
            return tuple(longer[:1] or _typos(stem(word), self._unknown_words)[:1])
        if parts := self._contractions.get(word):
            return parts
        spellings = self._spellings
        completions = [other for other in spellings if len(word) >= 3 and other.startswith(word)]
        for found in (completions, _typos(singular(word), spellings), longer):
            if found:
                return self._either([spellings.get(other, (other,)) for other in found])
        misspelt = _typos(singular(word), glossary().words) if len(word) > 5 else []
        readings = [self._meaning(read_word(other), guess=False) for other in misspelt]
        return next((reading for reading in readings if self._has(Meaning(reading)) or len(word) > 7), ())

    @staticmethod
    def _either(readings: list[Words]) -> Words:
        """The one reading, or a concept that stands for any of several."""
        distinct = list(dict.fromkeys(readings))
        return distinct[0] if len(distinct) == 1 else ("|".join(reading[-1] for reading in distinct),)

    @cached_property
    def _unknown_words(self) -> dict[str, None]:
        """The names' words that the glossary lacks, as an ordered set."""
        terms = (term for label in self.labels for term in label.terms if not term.known)
        return dict.fromkeys(concept for term in terms for concept in term.meanings[0].concepts)

    @cached_property
    def _spellings(self) -> dict[str, Words]:
        """The words of the names, as written and as the glossary spells them out."""
        spellings: dict[str, Words] = {concept: (concept,) for concept in sorted(self.said) if concept.isalpha()}
        for term in (term for label in self.labels for term in label.terms if term.words[0].isalpha()):
            spellings["".join(map(singular, term.words))] = term.meanings[0].concepts
        return {word: concepts for word, concepts in spellings.items() if kind_of(concepts[0]) is not Kind.BLANK}

    @cached_property
    def _contractions(self) -> dict[str, Words]:
        """Neighbouring words run together, and the initials of whole names that no other name shares."""
        found: dict[str, set[Words]] = defaultdict(set)
        for label in self.labels:
            spans = {"".join(one.words + two.words): (one, two) for one, two in pairwise(label.terms)}
            for short, terms in [*spans.items(), (_initials(label.words), label.terms)]:
                found[short].add(tuple(concept for term in terms for concept in term.meanings[0].concepts))
        return {short: readings.pop() for short, readings in found.items() if len(readings) == 1 and len(short) > 1}


def _initials(words: Iterable[str]) -> str:
    return "".join(word[0] for word in words if word.isalpha() and word not in ("the", "of", "and"))


def _is_preposition(term: Term, after: Words) -> bool:
    """Whether this is the "in" of "sales in France" rather than of "bytes in"."""
    return term.words == ("in",) and bool(after) and not of_kind(after, Kind.QUANTITY, Kind.ASPECT, Kind.BLANK)


def _abbreviates(short: str, word: str) -> bool:
    """Whether `short` is the start of `word`, or its consonants."""
    if len(short) >= 3 and not re.search("[aeiouy]", short):
        return LCSseq.similarity(short, word) == len(short)
    return len(short) >= 4 and len(word) >= len(short) + 2 and word.startswith(short)


def _by_sound(word: str) -> str:
    return word.translate(_SOUNDS)


def _typos(word: str, choices: Iterable[str]) -> list[str]:
    """The nearest choices that a slip explains. In a short word, a changed letter more likely makes another word."""
    if len(word) < 4:
        return []
    slips = 1 if len(word) < 8 else 2
    near = process.extract(word, list(choices), scorer=OSA.distance, processor=_by_sound, score_cutoff=slips)
    return [
        other
        for other, distance, _ in near
        if distance == near[0][1]
        and _by_sound(other[0]) == _by_sound(word[0])
        and len(other) >= 4
        and (len(word) > 5 or len(word) != len(other) or sorted(_by_sound(word)) == sorted(_by_sound(other)))
    ]
