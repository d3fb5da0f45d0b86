"""Conversations that generate and edit series, mixed with the plain questions that must not."""

from dataclasses import replace

from chatts_mm.data_gen.conversations import plain_question
from chatts_mm.data_gen.dialogue import Dialogue
from chatts_mm.data_gen.files import File, draw_file
from chatts_mm.data_gen.orders import Order, composed, orders, retyped
from chatts_mm.data_gen.phrasings import small_talk
from chatts_mm.data_gen.threads import sentence
from chatts_mm.dice import Dice
from chatts_mm.measure.grammar import ALL, Call
from chatts_mm.measure.vocabulary import EVENTS
from chatts_mm.series import SeriesSet
from chatts_mm.transcript import Step, Turn

_ADDING = ("add ", "add ", "put in ", "insert ", "inject ", "give it ", "same but with ", "now add ", "overlay ")


def _turn(dice: Dice, order: Order, answered: float) -> Turn:
    order = retyped(dice, order)
    step = Step(str(order.call))
    if dice.chance(answered):
        failures = ("error", "absent series", "absent period") if order.call.op == "edit" else ("error",)
        step.verdict = "ok" if answered == 1 or dice.chance(0.7) else dice.choice(failures)
        step.text = sentence(order.call.op, step.verdict, "")
    return Turn(order.text, [step])


def _fresh(dice: Dice, asking: float) -> Order:
    """A request that stands on nothing before it."""
    while dice.chance(0.62):
        if not {"like", "again"} & set((order := dice.choice(orders("generate/*"))).heads):
            return order
    return composed(dice, asking)


def _leaning(dice: Dice, key: str) -> Order:
    return dice.choice([order for order in orders("generate/*") if key in order.heads])


def _change(dice: Dice, pattern: str) -> Order:
    if dice.chance(0.85):
        return dice.choice(orders(pattern))
    event = dice.choice([part for part in orders("parts/nouns") if part.heads[0] in EVENTS and len(part.heads) == 1])
    return Order(dice.choice(_ADDING), Call("edit")) + event + " " + dice.choice(orders("parts/places"))


def generating(dice: Dice, answered: float = 1.0) -> Dialogue:
    """Requests to generate, with no file."""
    threads = [[_turn(dice, _fresh(dice, 0.3), answered)] for _ in range(10)]
    if dice.chance(0.3):
        message, reply = dice.choice(small_talk())
        threads.insert(1, [Turn(message, [Step(text=reply)])])
    return Dialogue(SeriesSet(()), [], measuring=True, threads=threads)


def editing(dice: Dice, answered: float = 1.0) -> Dialogue:
    """Requests to edit a file, to imitate it or to generate beside it, and questions about it."""
    changes = [_change(dice, "edit/*") for _ in range(6)]
    named = [name for change in changes for name in change.call.series if name != ALL]
    file = _as_made(draw_file(dice, [], count=1), ["series 1"]) if dice.chance(0.2) else draw_file(dice, named)
    wanted = [*changes, _leaning(dice, "like"), _fresh(dice, 1.0), _fresh(dice, 1.0)]
    turns = [_turn(dice, order, answered) for order in wanted] + [plain_question(dice, file) for _ in range(3)]
    file.dialogue.threads = [[turn] for turn in dice.sample(turns, len(turns))]
    return file.dialogue


def after_generating(dice: Dice, answered: float = 1.0) -> Dialogue:
    """One request to generate, and ways to go on: changing the series, asking about it, or wanting another."""
    first = _fresh(dice, 0.8)
    name = next(iter(first.call.series), "generated")
    file = _as_made(draw_file(dice, [], count=2), [name] if dice.chance(0.85) else [f"{name} 1", f"{name} 2"])
    stem = [_turn(dice, first, 1.0)]
    if dice.chance(0.25):
        stem.append(plain_question(dice, file, True) if dice.chance(0.5) else _turn(dice, _change(dice, "edit/f*"), 1))
    wanted = [*(_change(dice, "edit/f*") for _ in range(5)), _fresh(dice, 1.0), _leaning(dice, "again")]
    turns = [_turn(dice, order, answered) for order in wanted] + [plain_question(dice, file) for _ in range(4)]
    file.dialogue.threads = [[*stem, turn] for turn in dice.sample(turns, len(turns))]
    return file.dialogue


def _as_made(file: File, names: list[str]) -> File:
    """The file's first columns under these names."""
    series = tuple(replace(one, name=name) for one, name in zip(file.dialogue.data, names, strict=False))
    return File(replace(file.dialogue, data=SeriesSet(series)), [(one.name,) for one in series])
