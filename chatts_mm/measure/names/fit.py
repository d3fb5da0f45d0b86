"""How well a name fits the concepts that a user asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

from chatts_mm.measure.names.glossary import Kind, implied_by, kind_of, of_kind
from chatts_mm.measure.names.labels import Label, Vocabulary

LIGHT = (Kind.BLANK, Kind.FILLER, Kind.UNIT, Kind.EXTREME)
"""Kinds of word that may stray into a request without changing which series it means."""
THINGS = (Kind.COMPONENT, Kind.ROOM, Kind.SUBSTANCE, Kind.ASSET, Kind.PLACE)
"""Kinds of word that say what was measured on."""
MOST_STRAYS = 2
_AMOUNTS = {"production", "consumption", "demand", "volume", "quantity", "usage"}
"""What a price is not."""


@dataclass(frozen=True)
class Fit:
    """The asked concepts that a name has (`met`) and lacks (`unmet`), and those that it adds."""

    position: int
    met: set[str]
    unmet: set[str]
    added: set[str]
    score: int


def weighty(concepts: set[str]) -> set[str]:
    return concepts - of_kind(concepts, *LIGHT)


def fit_name(asked: Sequence[str], position: int, vocabulary: Vocabulary) -> Fit:
    """Compare one name. A concept written "a|b" is met by either, and one that the name says beats one it implies."""
    label = vocabulary.labels[position]
    concepts = {next((one for one in options.split("|") if one in label.concepts), options) for options in asked}
    concepts -= of_kind(concepts, Kind.BLANK)
    met = concepts & label.concepts
    unmet = concepts - met - vocabulary.subject
    score = sum((4 if concept in label.said else 3) - 2 * (kind_of(concept) in LIGHT) for concept in met)
    return Fit(position, met, unmet, label.beyond(concepts), score)


def distinctive(fit: Fit, vocabulary: Vocabulary) -> set[str]:
    """What the name adds that makes it a particular series."""
    added = weighty(fit.added) - vocabulary.shared
    return added - of_kind(added, Kind.NUMBER, Kind.ASPECT)


def contradicts(fit: Fit, vocabulary: Vocabulary) -> bool:
    """Whether the words ask for something that this series is not."""
    return any(_rules_out(concept, fit, vocabulary) for concept in fit.unmet)


def _rules_out(concept: str, fit: Fit, vocabulary: Vocabulary) -> bool:
    label, kind = vocabulary.labels[fit.position], kind_of(concept)
    if kind in (Kind.EXTREME, Kind.DIRECTION):
        return bool(of_kind(fit.added, kind) - implied_by([concept]))
    if kind is Kind.NUMBER:
        return not _is_year(concept) or any(map(_is_year, label.said))
    if kind is Kind.ASPECT:
        if concept in _AMOUNTS and "price" not in fit.met and is_price(label, vocabulary):
            return True
        only_the_thing = fit.met <= of_kind(fit.met, *THINGS)
        return bool(of_kind(fit.added, Kind.VARIANT) or (only_the_thing and of_kind(fit.added, Kind.QUANTITY)))
    if kind is Kind.QUANTITY:
        measured = of_kind(label.concepts, kind) or of_kind(label.said, Kind.COMPONENT)
        return bool(measured or of_kind(vocabulary.title, kind) or concept in vocabulary.said)
    if kind is Kind.OTHER:
        return concept in vocabulary.said
    return kind not in LIGHT


def is_price(label: Label, vocabulary: Vocabulary) -> bool:
    """By its name or, if that gives no quantity, by the title."""
    return "price" in (label.said if of_kind(label.said, Kind.QUANTITY, Kind.ASPECT) else vocabulary.title)


def _is_year(concept: str) -> bool:
    return len(concept) == 4 and concept.isdecimal() and concept.startswith(("19", "20"))


def fitting(asked: Sequence[str], vocabulary: Vocabulary) -> list[Fit]:
    """The names that answer best to the concepts, plainest first.

    An unknown word is no stray where such words tell names apart: beside "york sales", "leeds sales" is not "sales".
    """
    holders = {position for concept in alternatives(asked) for position in vocabulary.holders.get(concept, ())}
    fits = [fit_name(asked, position, vocabulary) for position in sorted(holders)]
    labelled = {frozenset(fit.met) for fit in fits if of_kind(fit.added - vocabulary.shared, Kind.OTHER)}
    fits = [fit for fit in fits if not (fit.met in labelled and _is_plain_with_stray(fit))]
    return _best([fit for fit in fits if _accepts(fit, vocabulary)])


def alternatives(asked: Sequence[str]) -> set[str]:
    """Every concept asked for, with "a|b" as both."""
    return {concept for options in asked for concept in options.split("|")}


def _is_plain_with_stray(fit: Fit) -> bool:
    return bool(of_kind(fit.unmet, Kind.OTHER)) and not of_kind(fit.added, Kind.OTHER)


def _accepts(fit: Fit, vocabulary: Vocabulary) -> bool:
    """Whether the name answers to the words. Either may say more than the other, but they may not differ."""
    if not fit.met or contradicts(fit, vocabulary):
        return False
    strays = weighty(fit.unmet)
    if not weighty(fit.met) - of_kind(fit.met, Kind.ASPECT, Kind.DIRECTION):
        whole_name = not fit.added - vocabulary.shared
        return not strays or (whole_name and strays <= of_kind(strays, Kind.ASPECT, Kind.DIRECTION))
    unknown = of_kind(strays, Kind.OTHER)
    if not unknown:
        return True
    named = fit.met - of_kind(fit.met, Kind.NUMBER)
    return len(unknown) <= MOST_STRAYS and bool(named) and not distinctive(fit, vocabulary)


def _best(fits: Sequence[Fit]) -> list[Fit]:
    """Those that meet the most, less any that only adds qualifiers to another; plainest first."""
    top = max((fit.score for fit in fits), default=0)
    best: list[Fit] = []
    for fit in sorted((fit for fit in fits if fit.score == top), key=lambda fit: len(fit.added)):
        if not any(plain.met == fit.met and plain.added < fit.added for plain in best):
            best.append(fit)
    return best


def differs(asked: Sequence[str], label: Label, vocabulary: Vocabulary) -> bool:
    """Whether the words and the name clearly speak of different known things."""
    words, about = set(asked), label.concepts | vocabulary.subject
    for kind in (*THINGS, Kind.QUANTITY, Kind.DIRECTION, Kind.VARIANT):
        wanted = of_kind(words, kind)
        broader = of_kind(implied_by(wanted) & label.said, kind)
        # Where the name gives no quantity or component, as "value" does not, the title may.
        titled = kind in (Kind.QUANTITY, Kind.COMPONENT) and of_kind(vocabulary.title, kind)
        if wanted and titled and not of_kind(label.concepts, kind) and about.isdisjoint(wanted | implied_by(wanted)):
            return True
        if wanted and of_kind(label.concepts, kind) and about.isdisjoint(wanted | broader):
            return True
    if is_price(label, vocabulary) and "price" not in words | implied_by(words) and words & _AMOUNTS - about:
        return True
    if of_kind(words, Kind.NUMBER) - about and of_kind(label.said, Kind.NUMBER) and (words & label.said):
        return not all(map(_is_year, of_kind(words, Kind.NUMBER)))
    wanted, named = (of_kind(side, Kind.COMPONENT, Kind.QUANTITY) for side in (words, label.said))
    return bool(wanted and named) and about.isdisjoint(wanted | implied_by(wanted))
