"""Rules and multiple-choice items composed from what `bank/check/parts/` says of a series, and the file's names."""

from chatts_mm.data_gen.choices import Item, items
from chatts_mm.data_gen.files import File
from chatts_mm.data_gen.phrasings import wording
from chatts_mm.dice import Dice
from chatts_mm.generation.catalogue import draw_metrics
from chatts_mm.measure.grammar import Call

Clauses = tuple[tuple[str, str], ...]
_NOT, _OR = (("not", ""),), (("or", ""),)
_ORDINALS = (
    *(("series 1", "series 2"), ("Time series 1", "Time series 2"), ("TS1", "TS2"), ("signal A", "signal B")),
    *(("the first", "the second"), ("The first series", "The second series"), ("the former", "the latter")),
)
_SIDES = "east west upper lower left right old new main spare red grey day night inlet outlet".split()  # noqa: SIM905
_PLACES = "Lyon Quito Perth Accra Leeds Turin Busan Tampa".split()  # noqa: SIM905


def twin_names(dice: Dice) -> list[str]:
    """Two names that differ in one word."""
    name = dice.choice(draw_metrics(dice, 1)[0].spoken)
    if dice.chance(0.3):
        return [f"{name} {dice.choice(('in', 'at'))} {place}" for place in dice.sample(_PLACES, 2)]
    frame = dice.choice(("{0} {1}", "{0} {1}", "{1} {0}", "{0}_{1}"))
    return [frame.format(name, side) for side in dice.sample(_SIDES, 2)]


def _part(dice: Dice, name: str) -> tuple[str, Clauses]:
    item = dice.choice(items(f"check/parts/{name}"))
    return item.stem, item.claims[0].clauses


def _rule(dice: Dice, name: str) -> Item:
    """One condition or two. The claim is what makes the answer Yes, which for some frames is that the rule fails."""
    fails, either = dice.chance(0.4), dice.chance(0.5)
    (words, clauses), *others = (_part(dice, "predicates") for _ in range(1 + dice.chance(0.3)))
    clauses = _NOT * fails + clauses
    for more, theirs in others:
        words += f" {'or' if either else 'and'} {more}"
        clauses += _OR * (either != fails) + _NOT * fails + theirs
    stem = wording(dice, "claims", "fails" if fails else "holds").format(name=name, rule=words)
    return Item(stem, (name,), (), (Call("check", clauses=clauses),))


def _statements(dice: Dice, names: list[str]) -> Item:
    """Of two series, each thing is often said of both, so that only the name tells the options apart."""
    scopes = names
    if len(names) > 1 and dice.chance(0.35):
        names, scopes = list(dice.choice(_ORDINALS)), ["1", "2"]
    said: dict[str, Clauses] = {}
    for _ in range(2 if len(names) > 1 else 4):
        words, clauses = _part(dice, "comparatives" if len(names) > 1 and dice.chance(0.5) else "predicates")
        for i in dice.sample(range(len(names)), len(names) if dice.chance(0.7) else 1):
            said[f"{names[i]} {words.format(other=names[i - 1])}"] = (("of", scopes[i]),) * (len(names) > 1) + clauses
    claims = tuple(Call("check", clauses=clauses) for clauses in said.values())
    return Item(wording(dice, "claims", "which"), (), tuple(said), claims)


def composed_item(dice: Dice, file: File) -> Item:
    names = [dice.choice(ways) for ways in dice.sample(file.spoken, min(2, len(file.spoken)))]
    if dice.chance(0.3 if len(names) > 1 else 0.75):
        return _rule(dice, names[0])
    return _statements(dice, names if len(names) > 1 else [dice.choice(("It", "The series"))])
