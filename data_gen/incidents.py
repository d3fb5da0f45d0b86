"""Conversations that look for anomalies, and the rulebooks that people paste into them."""

from chatts_mm.data_gen import statements
from chatts_mm.data_gen.conversations import plain_question
from chatts_mm.data_gen.dialogue import Dialogue
from chatts_mm.data_gen.files import File, draw_file
from chatts_mm.data_gen.foreseeing import readings
from chatts_mm.data_gen.orders import Order, orders
from chatts_mm.data_gen.phrasings import phrasings, rows
from chatts_mm.data_gen.threads import sentence
from chatts_mm.data_gen.wording import calls_of, fill, typed
from chatts_mm.dice import Dice
from chatts_mm.model.sentences import sentences_of
from chatts_mm.transcript import Step, Turn

_RULED = ("ruled", "unruled")


def _rule(dice: Dice) -> Order:
    order = dice.choice(orders("rule/*"))
    names = [words for key, words in order.call.clauses if key in ("up", "down", "odd", "steady")]
    return statements.renamed(dice, order, names, 0.5)


def rules(dice: Dice) -> Dialogue:
    return readings(dice, [_rule(dice) for _ in range(12)])


def _rulebook(dice: Dice) -> str:
    mark = dice.choice(("{}. ", "{}) ", "- ", "* ", "", "Rule {}: "))
    lines = [rule.text for rule in (_rule(dice) for _ in range(dice.between(2, 4))) if rule.call.clauses]
    before, after = dice.choice(rows("rulebooks"))
    body = dice.choice(("\n", "\n", "\n", " ")).join(mark.format(i) + line for i, line in enumerate(lines, start=1))
    return "\n".join(filter(None, (before, body, after)))


def _turn(dice: Dice, file: File, answered: float) -> Turn:
    if dice.chance(0.15):
        question, call = _rulebook(dice), "detect|use rules"
    else:
        phrasing = dice.choice([one for one in phrasings() if one.op == "detect"])
        pieces = typed(dice, fill(dice, phrasing, file, grounded=False))
        question, call = "".join(words for _, words in pieces).strip(), str(calls_of(phrasing.header, pieces)[0])
    step = Step(call)
    if dice.chance(answered):
        fitting = [verdict for verdict in sentences_of("detect") if (verdict in _RULED) == ("|use " in call)]
        step.verdict = dice.choice([*fitting, "none"])
        step.text = sentence("detect", step.verdict, question)
    return Turn(question, [step])


def detecting(dice: Dice, answered: float = 1.0) -> Dialogue:
    """Every verdict is as likely as any other, so that the model must read it."""
    file = draw_file(dice, [])
    turns = [*(_turn(dice, file, answered) for _ in range(7)), plain_question(dice, file)]
    file.dialogue.threads = [[turn] for turn in dice.sample(turns, len(turns))]
    return file.dialogue
