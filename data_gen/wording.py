"""Turning a phrasing into a question and its calls: other names, periods and amounts, and people's typing."""

import re
from dataclasses import replace
from functools import cache

import numpy as np

from chatts_mm.data_gen.files import File
from chatts_mm.data_gen.period_phrases import period_phrase
from chatts_mm.data_gen.phrasings import SERIES, Phrasing, Piece, phrasings
from chatts_mm.dice import Dice
from chatts_mm.measure.grammar import ALL, COMPARISONS, KEYS, Call, parse_call
from chatts_mm.wording import number

_NAMES = (SERIES, "except", "where", "like", "peak", "trough")
_PREPOSITION = re.compile(
    r"(in|on|at|over|during|for|between|from|since|before|after|until|through|throughout|across|within|around) ", re.I
)
_RELATIVE = re.compile(r"\b(that|then|same|before|after|earlier|previous|following|those|there|moment)\b", re.I)
_ADJECTIVE = re.compile(r"\w{3,}est|hot|cold|warm|windy|humid|wet|sunny|rainy", re.I)
_JUDGING = re.compile(r"\b(worst|best|worse|better|bad|slow\w*|fast\w*|tight\w*)\b", re.I)
"""Whether such a word means high or low depends on the series, so its name is kept."""
_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")
_OPENERS = ("hey, ", "hi ", "quick q: ", "ok ", "so ", "please, ", "Hello. ", "one more: ", "question: ", "I wonder, ")
_CLOSERS = (" thanks", " pls", " please", " Thank you.", " thx", " ty", " Cheers!", "??", " just curious")


@cache
def _other_names() -> list[str]:
    return sorted({words for phrasing in phrasings() for key, words in phrasing.pieces if key == SERIES})


def _amount(dice: Dice, words: str, values: np.typing.NDArray[np.float64] | None) -> str:
    """A level that the values may or may not reach; without values, any number in the same dress."""
    if values is not None and np.isfinite(values).any():
        low, high = np.nanmin(values), np.nanmax(values)
        return number(float(f"{dice.uniform(low - 0.3 * (high - low), high + 0.3 * (high - low)):.3g}"))
    fresh = float(f"{dice.log_uniform(0.004 if dice.chance(0.25) else 2, 20000):.{dice.between(1, 2)}g}")
    return _DIGITS.sub(number(fresh), words, count=1) if dice.chance(0.5) else words


def _with_period(dice: Dice, phrasing: Phrasing) -> list[Piece]:
    """Sometimes adds a period to a short question that has none."""
    pieces = list(phrasing.pieces)
    text = phrasing.text.rstrip("?.! ")
    plain = not re.search(r"[.?!,:]|\b(ever|overall|whole|all|far|file|record|entire|total)\b", text)
    if "time" in KEYS.get(phrasing.op, ()) and plain and all(key != "time" for key, _ in pieces) and dice.chance(0.15):
        ending = pieces.pop()[1]
        body = ending.rstrip("?.! ")
        pieces += [(None, f"{body} "), ("time", "in May"), (None, ending[len(body) :])]
    return pieces


def fill(dice: Dice, phrasing: Phrasing, file: File, grounded: bool) -> list[Piece]:
    """The pieces with fresh words. If `grounded`, they mostly name what the file has."""
    data = file.dialogue.data
    pieces = _with_period(dice, phrasing)
    judging = _JUDGING.search(phrasing.text)
    known = {words: i for i, ways in enumerate(file.spoken) for words in ways}
    free = [i for i in dice.sample(range(len(data)), len(data)) if i not in {known.get(words) for _, words in pieces}]
    column = data[next((known[words] for _, words in pieces if words in known), free[-1] if free else 0)]
    for i, (key, words) in enumerate(pieces):
        if key in _NAMES and words not in known and not _ADJECTIVE.fullmatch(words) and not judging:
            if free and dice.chance(0.93 if grounded else 0.4):
                words = dice.choice(file.spoken[free.pop()])
            elif dice.chance(0.15):
                words = dice.choice(_other_names())
            if not grounded and dice.chance(0.1):
                words += dice.choice((" ", " ", "", "-", "_0")) + str(dice.between(1, 12))
        elif key == "time" and not _RELATIVE.search(words) and dice.chance(0.92 if grounded else 0.45):
            instant = phrasing.op == "value" and dice.chance(0.7)
            words = period_phrase(dice, column, bare=not _PREPOSITION.match(words), instant=instant)
        elif key in (*COMPARISONS, "limit") and "|as " not in phrasing.header and _DIGITS.search(words):
            words = _amount(dice, words, column.values if grounded else None)
        elif key == "for" and grounded and dice.chance(0.7):
            words = f"{dice.between(2, 40)} {dice.choice(('points', 'samples', 'readings'))}"
        pieces[i] = key, words
    return pieces


def _typo(dice: Dice, text: str) -> str:
    if not (words := list(re.finditer(r"[a-z]{5,}", text))):
        return text
    word = dice.choice(words)
    i = dice.between(word.start() + 1, word.end() - 2)
    return text[:i] + dice.choice(("", text[i] * 2, text[i + 1] + text[i])) + text[i + 1 + dice.chance(0.3) :]


def typed(dice: Dice, pieces: list[Piece]) -> list[Piece]:
    """The pieces as someone might type them."""
    if dice.chance(0.35):
        pieces = [(key, words.lower().replace("'", "")) for key, words in pieces]
    elif dice.chance(0.3):
        first = next(i for i, (_, words) in enumerate(pieces) if words)
        key, words = pieces[first]
        pieces = [*pieces[:first], (key, words[0].upper() + words[1:]), *pieces[first + 1 :]]
    if dice.chance(0.15):
        i = dice.between(0, len(pieces) - 1)
        pieces[i] = pieces[i][0], _typo(dice, pieces[i][1]) if pieces[i][0] in (None, SERIES) else pieces[i][1]
    if dice.chance(0.3):
        pieces[-1] = None, pieces[-1][1].rstrip("?.!") + dice.choice(("", "", "?"))
    opener, closer = (dice.choice(words) if dice.chance(0.04) else "" for words in (_OPENERS, _CLOSERS))
    return [(None, opener), *pieces, (None, closer)]


def calls_of(header: str, pieces: list[Piece], previous: Call | None = None) -> list[Call]:
    """A header that starts with `~` continues the previous call, and the marked words override parts of it."""
    marked: dict[str, tuple[str, ...]] = {}
    for key, words in pieces:
        if key:
            name, value = (SERIES, ALL) if key == ALL else (key, words)
            marked[name] = (*marked.get(name, ()), value)
    series = tuple(dict.fromkeys(marked.pop(SERIES, ())))
    series = (ALL,) if ALL in series and len(series) > 2 else series
    if header.startswith("~"):
        assert previous is not None
        if "limit" in marked:
            marked[next(key for key in COMPARISONS if previous.get(key))] = marked.pop("limit")
        op = header[1:] if header[1:] in KEYS else previous.op
        inherited = (
            {} if op != previous.op and "time" in marked and _RELATIVE.search(marked["time"][0]) else previous.arguments
        )
        if op != previous.op and op not in ("count", "first", "last", "streak", "share"):
            inherited = {key: v for key, v in inherited.items() if key not in (*COMPARISONS, "for", "where", "p", "is")}
        bases = [Call(op, previous.series, inherited)]
    else:
        bases = [parse_call(part) for part in header.split(" + ")]
    return [
        replace(
            base,
            series=series or base.series,
            arguments={k: v for k, v in (base.arguments | marked).items() if k in KEYS[base.op]},
        )
        for base in bases
    ]
