"""The last resort for a name that shares no word with the request: a sentence encoder."""

from collections.abc import Sequence

from chatts_mm.encoders.text import Embed
from chatts_mm.measure.names.fit import contradicts, fit_name, weighty
from chatts_mm.measure.names.glossary import Words, read_terms
from chatts_mm.measure.names.labels import Vocabulary, concepts_of

SIMILAR = 0.76
"""The least cosine similarity at which two phrases are taken to mean the same.

It is high because siblings (dogs, cats) score as well as loose synonyms (cab, taxi): both about 0.7.
"""
MARGIN = 0.1
"""The lead in similarity that the best name needs over the others."""


def similar_names(words: Words, vocabulary: Vocabulary, embed: Embed) -> list[int]:
    """The positions of the names closest to the words, best first; none unless they stand clear of the rest."""
    pairs = _differences(words, vocabulary)
    if not pairs:
        return []
    texts = list(dict.fromkeys(text for pair in pairs.values() for text in pair))
    vectors = dict(zip(texts, embed(texts), strict=True))
    similarity = {position: float(vectors[one] @ vectors[other]) for position, (one, other) in pairs.items()}
    ranked = sorted(pairs, key=lambda position: -similarity[position])
    close = [position for position in ranked if similarity[position] > similarity[ranked[0]] - MARGIN]
    return close if similarity[close[-1]] >= SIMILAR else []


def _differences(words: Words, vocabulary: Vocabulary) -> dict[int, tuple[str, str]]:
    """For each name not ruled out, the words that only the request has and those that only the name has."""
    asked = vocabulary.read(words)
    pairs = {}
    for position, label in enumerate(vocabulary.labels):
        fit = fit_name(asked, position, vocabulary)
        pair = _spell(words, weighty(fit.unmet)), _spell(label.words, weighty(fit.added))
        if min(map(len, pair)) > 2 and not contradicts(fit, vocabulary):
            pairs[position] = pair
    return pairs


def _spell(words: Sequence[str], concepts: set[str]) -> str:
    """The words that carry the concepts, with abbreviations written out."""
    terms = [term for term in read_terms(words) if not concepts.isdisjoint(concepts_of([term]))]
    spelt = (term.meanings[0].concepts if term.known else term.words for term in terms)
    return " ".join(word.replace("_", " ") for part in spelt for word in part)
