"""Finds the series that a user's words name."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice, takewhile
from typing import Literal

import numpy as np

from chatts_mm.encoders.text import Embed
from chatts_mm.measure.names.fit import LIGHT, alternatives, differs, distinctive, fitting, is_price, weighty
from chatts_mm.measure.names.glossary import (
    Kind,
    Words,
    implied_by,
    kind_of,
    of_kind,
    read_terms,
    singular,
    split_words,
)
from chatts_mm.measure.names.labels import Vocabulary, concepts_of
from chatts_mm.measure.names.similarity import similar_names
from chatts_mm.series import Series, SeriesSet

__all__ = ["Embed", "NameMatch", "NameResolver", "varies"]

_NOUN = "(?:column|col|series|time series|variable|field|signal|metric|line|curve|one)"
_POSITION = re.compile(rf"(?:the )?(?:(?P<ordinal>\w+) {_NOUN}|{_NOUN} (?:number |no )?(?P<cardinal>\w+))")
_OF_SOMETHING = re.compile(r"(?i)\b(?P<what>\w+)(?: rate| level)? (?:in|of|for) (?:the )?(?=(?P<whose>\w+))")
_AMOUNT_OF = re.compile(
    r"(?i)\b(?:how (?:(?P<many>many)|much)|average|avg|mean|median|total|highest|lowest|(?:number|amount) of)"
    r" (?=(?P<what>\w+(?: \w+)?))"
)
_PER_HEAD = re.compile(r"(?i)(?<![a-z])per[ _-]?(?:capita|head|person|inhabitant)")
_BREAK = re.compile(  # The last two are everyday words that would read as names.
    r"[,;?!]|\.\s|\b(?:(?i:and|or|vs|versus|than|with|against|to)|(?<!the )us|(?i:close (?:to|enough)))\b"
)


@dataclass(frozen=True)
class NameMatch:
    """The one series named, the tied candidates (best first), or none."""

    status: Literal["match", "ambiguous", "absent"]
    series: tuple[Series, ...] = ()


class NameResolver:
    """Matches loose words to the series of one file. `embed` is called only when words and glossary don't settle it."""

    def __init__(self, data: SeriesSet, embed: Embed | None = None) -> None:
        self._data = data
        self._embed = embed

    def resolve(self, words: str) -> NameMatch:
        """The series that `words`, copied from a question, refer to."""
        series = tuple(self._data[position] for position in self._find(words))
        return NameMatch("absent" if not series else "match" if len(series) == 1 else "ambiguous", series)

    def shortlist(self, text: str, limit: int = 8) -> list[Series]:
        """The `limit` series that a conversation most likely concerns, in file order."""
        if len(self._data) <= limit:
            return list(self._data)
        relevance = self._relevance(split_words(text))
        ranked = sorted(range(len(self._data)), key=lambda position: -relevance[position])
        return [self._data[position] for position in sorted(ranked[: max(limit, 0)])]

    def mentioned(self, text: str) -> list[Series]:
        """The series that a question clearly names, in the order that it names them."""
        return [self._data[position] for position in self._named_in(text)]

    def other_quantity(self, text: str) -> str | None:
        """What a question plainly asks for, if the file measures something else."""
        return self._other_than_title(text) or self._other_than_lone(text) or self._per_head(text)

    def main(self) -> Series | None:
        """The series that goes without saying: the only one that varies or, among market quotes, the price."""
        match = self.resolve("price" if self._vocabulary.quotes else "value")
        return match.series[0] if match.status == "match" else None

    def _per_head(self, text: str) -> str | None:
        """The "per capita" of a question, where the title gives a quantity and nothing says that it is per head."""
        found = _PER_HEAD.search(text)
        if not found or not of_kind(self._vocabulary.title, Kind.QUANTITY):
            return None
        return None if _PER_HEAD.search(" ".join((self._data.title, *self._data.names))) else found[0]

    def _other_than_lone(self, text: str) -> str | None:
        """The "bookings" of "how many bookings" on a count of passengers, or the "barrels" on a price per barrel."""
        asked = list(_AMOUNT_OF.finditer(text))
        if not asked or self._lone is None:
            return None
        vocabulary, series = self._vocabulary, self._data[self._lone]
        label, described = vocabulary.labels[self._lone], f"{series.name} {series.unit} {self._data.title}"
        spoken = set(vocabulary.read(split_words(text), guess=False))
        if of_kind(spoken & label.concepts, Kind.QUANTITY, Kind.COMPONENT) or series.name.lower() in text.lower():
            return None
        for found in asked:
            words = split_words(found["what"])
            per = rf"(?i)(?:\bper |/){re.escape(singular(words[0]))}\b" if words and found["many"] else None
            priced = per and is_price(label, vocabulary) and re.search(per, described)
            if priced and of_kind(vocabulary.read(words[:1]), Kind.UNIT, Kind.OTHER):
                return words[0]
            phrase = tuple(takewhile(lambda word: not of_kind(vocabulary.read([word]), Kind.BLANK), words))
            concepts = vocabulary.read(phrase, guess=False)
            if of_kind(concepts, Kind.QUANTITY) and differs(concepts, label, vocabulary):
                return " ".join(phrase)
        return None

    def _other_than_title(self, text: str) -> str | None:
        """The "unemployment" of "unemployment in Spain", where the file has one other quantity for each country."""
        own = of_kind(self._vocabulary.title, Kind.QUANTITY)
        known = own | implied_by(own) | self._vocabulary.said
        for found in _OF_SOMETHING.finditer(text) if own else ():
            asked = of_kind(concepts_of(read_terms(split_words(found["what"]))), Kind.QUANTITY)
            if asked and not asked & known and self._exactly(found["whose"]):
                return found["what"]
        return None

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self._data)

    def _find(self, text: str) -> list[int]:
        if exact := self._exactly(text):
            return exact
        if (counted := self._by_position(split_words(text))) is not None:
            return counted
        words = _without_articles(split_words(text))
        vocabulary = self._vocabulary
        asked = vocabulary.read(words)
        if fits := fitting(asked, vocabulary):
            return self._break_tie([fit.position for fit in fits], words)
        if self._lone is not None:
            return [] if differs(asked, vocabulary.labels[self._lone], vocabulary) else [self._lone]
        if self._is_general(asked):
            return self._by_subject(asked)
        if len(several := self._named_in(text)) > 1:
            return several
        return self._with_values(similar_names(words, vocabulary, self._embed)) if self._embed else []

    def _exactly(self, text: str) -> list[int]:
        """The names equal to the text, or else equal but for case, or else but for accents and punctuation."""
        forms: tuple[Callable[[str], object], ...] = (str, lambda name: name.strip().casefold(), _bare)
        for form in forms:
            wanted = form(text)
            if wanted and (found := [at for at, series in enumerate(self._data) if form(series.name) == wanted]):
                return self._with_values(found)
        return []

    def _by_position(self, words: Words) -> list[int] | None:
        """The series meant by "the second column" or "series 3"; None when the words are not of that form."""
        if not (form := _POSITION.fullmatch(" ".join(words))):
            return None
        word, count = form["ordinal"] or form["cardinal"], len(self._data)
        numbers = of_kind(concepts_of(read_terms([word])), Kind.NUMBER)
        if word in ("last", "final") and word not in self._vocabulary.said:
            numbers = {str(count)}
        numbered = count > 1 and all(of_kind(label.said, Kind.NUMBER) for label in self._vocabulary.labels)
        if not numbers or (form["cardinal"] and numbered):
            return None
        return [position for position in range(count) if str(position + 1) in numbers]

    def _break_tie(self, positions: list[int], words: Words) -> list[int]:
        """Prefer a name that the words spell out, then a series that holds something."""
        if len(positions) == 1:
            return positions
        typed = set(map(singular, words))
        spelt = [at for at in positions if typed.issuperset(map(singular, self._vocabulary.labels[at].words))]
        tied = spelt or positions
        return [self._lone] if self._lone is not None and self._lone in tied else self._with_values(tied)

    def _with_values(self, positions: list[int]) -> list[int]:
        if len(positions) == 1:
            return positions
        return [position for position in positions if not np.isnan(self._data[position].values).all()] or positions

    @cached_property
    def _lone(self) -> int | None:
        """The file's only series, or its only one that varies."""
        if len(self._data) == 1:
            return 0
        varying = list(islice((position for position, series in enumerate(self._data) if varies(series)), 2))
        return varying[0] if len(varying) == 1 else None

    def _is_general(self, asked: Sequence[str]) -> bool:
        """Whether the words only say what the file is about, perhaps with a loose word such as "usage"."""
        concepts = weighty(set(asked))
        others = concepts - self._vocabulary.subject
        return not others or (others < concepts and others == of_kind(others, Kind.ASPECT))

    def _by_subject(self, asked: Sequence[str]) -> list[int]:
        """Every series that holds something; but to name the stock on a file of quotes is to ask for its price."""
        if self._vocabulary.quotes and ("stock" in asked or weighty(set(asked))):
            return [fit.position for fit in fitting(["price"], self._vocabulary)]
        return self._with_values(list(range(len(self._data))))

    def _relevance(self, words: Words) -> dict[int, float]:
        """Rare words count most, a name in full counts more, and of two names in full the later is ahead."""
        vocabulary = self._vocabulary
        relevance: dict[int, float] = defaultdict(float)
        concepts = alternatives(vocabulary.read(words))
        for concept in concepts - of_kind(concepts, Kind.BLANK):
            holders = vocabulary.holders.get(concept, [])
            weight = 0.2 if kind_of(concept) in (*LIGHT, Kind.NUMBER) else 1.0
            for position in holders:
                relevance[position] += weight * math.log((len(self._data) + 1) / len(holders))
        text = f" {' '.join(words)} "
        for position in relevance:
            label = vocabulary.labels[position]
            if not label.beyond(concepts):
                relevance[position] *= 2
            if (place := text.rfind(f" {' '.join(label.words)} ")) >= 0:
                relevance[position] += 100 * (1 + place / len(text))
        return relevance

    def _named_in(self, text: str) -> list[int]:
        phrases = (phrase for clause in _BREAK.split(text) for phrase in self._phrases(split_words(clause)))
        return list(dict.fromkeys(position for phrase in phrases for position in self._clearly_named(phrase)))

    def _phrases(self, words: Words) -> Iterator[Words]:
        """Runs of words that the glossary or the names know, with "the" kept in front."""
        said = self._vocabulary.said

        def belongs(concepts: set[str]) -> bool:
            return bool(concepts & said or concepts - of_kind(concepts, Kind.OTHER)) and concepts != {"in"}

        for inside, run in groupby(read_terms(words), key=lambda term: belongs(concepts_of([term]))):
            phrase: list[str] = []
            for term in run if inside else ():
                if of_kind(concepts_of([term]), Kind.BLANK) and term.words not in (("of",), ("average",)):
                    yield tuple(phrase)
                    phrase = ["the"] if term.words == ("the",) else []
                else:
                    phrase += term.words
            yield tuple(phrase)

    def _clearly_named(self, phrase: Words) -> list[int]:
        """The one series whose name the phrase gives in full, or by a long word of its own."""
        vocabulary = self._vocabulary
        fits = fitting(vocabulary.read(phrase, guess=False), vocabulary)
        if len(fits) > 1:
            tied = self._break_tie([fit.position for fit in fits], phrase)
            fits = [fit for fit in fits if fit.position in tied]
        if len(fits) != 1:
            return []
        fit, label = fits[0], vocabulary.labels[fits[0].position]
        met = fit.met & label.said
        if not weighty(met) - of_kind(met, Kind.NUMBER):
            clear = phrase[0] == "the" and phrase[-len(label.words) :] == label.words
            clear = clear or (len(label.words) > 1 and not fit.added)
        else:
            clear = not distinctive(fit, vocabulary) or sum(map(len, of_kind(met, Kind.OTHER))) > 6
        return [fit.position] if clear else []


def _bare(name: str) -> str:
    """The name's letters and numbers, with numbers kept apart so that "1.2" is not "12"."""
    return "".join(f"{word} " if word.isdecimal() else word for word in split_words(name))


def _without_articles(words: Words) -> Words:
    """Drop the "a" of "a sensor" and the "one" of "the idle one", which elsewhere tell series apart."""
    if len(words) > 2 and (words[0], words[-1]) == ("the", "one"):
        return words[:-1]
    return words[1:] if len(words) > 1 and words[0] == "a" else words


def varies(series: Series) -> bool:
    return len(series) > 0 and bool(np.fmin.reduce(series.values) < np.fmax.reduce(series.values))
