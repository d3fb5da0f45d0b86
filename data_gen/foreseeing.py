"""Conversations that forecast, and the texts that the forecasting agents read."""

from chatts_mm.data_gen import statements
from chatts_mm.data_gen.conversations import plain_question
from chatts_mm.data_gen.dialogue import Dialogue
from chatts_mm.data_gen.files import draw_file
from chatts_mm.data_gen.orders import Order, orders, retyped
from chatts_mm.data_gen.threads import sentence
from chatts_mm.dice import Dice
from chatts_mm.measure.grammar import ALL, Call
from chatts_mm.series import SeriesSet
from chatts_mm.transcript import Step, Turn


def readings(dice: Dice, texts: list[Order]) -> Dialogue:
    """Texts that the runtime hands to the model with their route given, and no file."""
    typed = [retyped(dice, order) for order in texts]
    threads = [[Turn(order.text, [Step(str(order.call), given=order.call.op)])] for order in typed]
    return Dialogue(SeriesSet(()), [], measuring=True, threads=threads)


def scenarios(dice: Dice) -> Dialogue:
    return readings(dice, [statements.scenario(dice) for _ in range(10)])


def evidence(dice: Dice) -> Dialogue:
    """Sentences of dated documents, each with what it is evidence of."""
    plans = [Order(statements.statement(dice).text, Call("evidence", clauses=(("plan", ""),))) for _ in range(3)]
    return readings(dice, dice.sample([*plans, *dice.sample(orders("evidence/*"), 11)], 14))


def _turn(dice: Dice, order: Order, answered: float) -> Turn:
    order = retyped(dice, order)
    step = Step(str(order.call))
    if dice.chance(answered):
        step.verdict = dice.choice(("likely", "unlikely")) if {"above", "below"} & set(order.heads) else "ok"
        if answered < 1 and dice.chance(0.15):
            step.verdict = dice.choice(("error", "absent series", "ambiguous"))
        step.text = sentence("forecast", step.verdict, order.text)
    return Turn(order.text, [step])


def forecasting(dice: Dice, answered: float = 1.0) -> Dialogue:
    """Requests to forecast a file, and questions about it. Sometimes they all follow one forecast."""
    wanted = [statements.request(dice) for _ in range(7)]
    file = draw_file(dice, [name for order in wanted for name in order.call.series if name != ALL])
    stem = [_turn(dice, wanted.pop(), 1.0)] if dice.chance(0.3) else []
    if stem:
        wanted[1:] = [statements.reworded(dice, order) for order in dice.sample(orders("forecast/followups*"), 5)]
    turns = [_turn(dice, order, 0.7 if {"above", "below"} & set(order.heads) else answered) for order in wanted]
    turns += [plain_question(dice, file) for _ in range(2)]
    file.dialogue.threads = [[*stem, turn] for turn in dice.sample(turns, len(turns))]
    return file.dialogue
