"""What people say about the future, with its call: lines of the bank, reworded and joined."""

import re
from functools import cache

from chatts_mm.data_gen.future_phrases import length_phrase, like_phrase, when_phrase
from chatts_mm.data_gen.orders import Order, orders
from chatts_mm.dice import Dice
from chatts_mm.forecasting.mentions import POINTER
from chatts_mm.generation.catalogue import metrics
from chatts_mm.measure.grammar import ALL, Call
from chatts_mm.measure.vocabulary import EFFECTS

_ADVERBIAL = re.compile(r"(?i)(?:from|on|for|during|between|starting|until|over|in|throughout|as of) ")
_MULTIPLES = (
    ("double", "triple", "quadruple", "halve", "treble"),
    ("doubles", "triples", "quadruples", "halves"),
    ("doubled", "tripled", "quadrupled", "halved"),
    ("doubling", "tripling", "halving"),
    ("twice", "three times", "four times", "five times", "1.5 times", "2.5 times", "3x", "2x", "1.8x", "ten times"),
    ("a third", "a quarter", "a fifth", "two thirds", "a tenth", "three quarters", "one third"),
)
_OPPOSITES = (
    "up/down rise/fall rises/falls rising/falling increase/decrease increases/decreases increased/reduced more/less "
    "more/fewer higher/lower above/below raise/lower raises/lowers boost/cut boosts/cuts lift/reduce lifts/reduces "
    "jump/drop jumps/drops grow/shrink grows/shrinks climb/sink surge/plunge gain/lose gains/loses uplift/reduction "
    "increase/decline spike/dip soar/slump"
)
_PAIRS = [pair.split("/") for pair in _OPPOSITES.split()]
_DIRECTED = re.compile(rf"\b(?:{'|'.join({word for pair in _PAIRS for word in pair})})\b")


@cache
def _names() -> list[str]:
    named = {name for order in orders("forecast/*") for name in order.call.series if name != ALL}
    return sorted(named | {spoken for metric in metrics() for spoken in metric.spoken[:1]})


def swapped(order: Order, old: str, new: str) -> Order:
    """With other words in one place of the text, and wherever the call copied them."""
    alone = re.compile(rf"(?<![\w'-]){re.escape(old)}(?![\w'-])")
    if len(alone.findall(order.text)) != 1:
        return order
    series = tuple(new if name == old else name for name in order.call.series)
    clauses = tuple((key, new if value == old else value) for key, value in order.call.clauses)
    if any(old in value for _, value in clauses if value != new):
        return order
    return Order(alone.sub(lambda _: new, order.text), Call(order.call.op, series, clauses=clauses))


def renamed(dice: Dice, order: Order, names: list[str], chance: float = 0.4) -> Order:
    for name in dict.fromkeys(names):
        if name and name != ALL and dice.chance(chance):
            order = swapped(order, name, dice.choice(_names()))
    return order


def _reversed(dice: Dice, order: Order) -> Order:
    """With the one word of direction turned round, so that the model must read it and cannot guess from the story."""
    effects = [(key, value) for key, value in order.call.clauses if key in EFFECTS]
    words = _DIRECTED.findall(order.text)
    if len(effects) != 1 or len(words) != 1 or effects[0][0] not in ("up", "down") or not effects[0][1][:1].isdigit():
        return order
    side = ("up", "down").index(key := effects[0][0])
    others = [pair[1 - side] for pair in _PAIRS if pair[side] == words[0]]
    if not others or (turned := swapped(order, words[0], dice.choice(others))) is order:
        return order
    clauses = tuple((("down", "up")[side] if old == key else old, value) for old, value in turned.call.clauses)
    return Order(turned.text, Call(order.call.op, turned.call.series, clauses=clauses))


def reworded(dice: Dice, order: Order) -> Order:
    """With other times, multiples, direction and names."""
    keys = [key for key, _ in order.call.clauses]
    for i, (key, words) in enumerate(order.call.clauses):
        if key == "at" and not POINTER.fullmatch(words) and dice.chance(0.6):
            whole = _ADVERBIAL.match(words) and not {"at", "lasting"} & {*keys[max(0, i - 1) : i], *keys[i + 1 : i + 2]}
            fresh = when_phrase(dice) if whole and "reach" not in keys else like_phrase(dice, words)
            order = swapped(order, words, words[0] + fresh[1:] if fresh[0] == words[0].lower() else fresh)
        elif key == "horizon" and dice.chance(0.4):
            order = swapped(order, words, like_phrase(dice, words))
        elif (alike := next((group for group in _MULTIPLES if words in group), None)) and dice.chance(0.5):
            order = swapped(order, words, dice.choice(alike))
    order = _reversed(dice, order) if dice.chance(0.35) else order
    return order if "on" in keys else renamed(dice, order, list(order.call.series))


def _idle(dice: Dice) -> Order:
    """Nothing about the future: idle talk, or a report of the past."""
    if dice.chance(0.75):
        return dice.choice(orders("forecast/idle*"))
    report = dice.choice([order for order in orders("evidence/*") if order.heads != ["plan"]])
    return Order(report.text, Call("forecast"))


def _then(first: Order, second: Order, joint: str = ". ") -> Order:
    return Order(first.text.rstrip(".!?;"), first.call) + joint + second


def statement(dice: Dice) -> Order:
    """A coming event or two, perhaps beside something that does not matter."""
    told = reworded(dice, dice.choice(orders("forecast/stated_*")))
    if len(told.text) < 90 and dice.chance(0.12):
        second = reworded(dice, dice.choice(orders("forecast/stated_*")))
        if told.call.series and second.call.series:
            second = swapped(second, second.call.series[0], told.call.series[0])
        alike = len({*told.call.series, *second.call.series}) < 2 and len(second.text) < 90
        return _then(told, second, dice.choice((". ", ". Also, ", "; ", ". Then ", "\n"))) if alike else told
    if len(told.text) < 120 and dice.chance(0.1):
        return _then(told, _idle(dice)) if dice.chance(0.5) else _then(_idle(dice), told)
    return told


def scenario(dice: Dice) -> Order:
    """What people give as a scenario."""
    if dice.chance(0.2):
        return _then(_idle(dice), _idle(dice)) if dice.chance(0.15) else _idle(dice)
    return request(dice) if dice.chance(0.08) else statement(dice)


def request(dice: Dice) -> Order:
    """A request to forecast, often with an event."""
    if dice.chance(0.7):
        return reworded(dice, dice.choice(orders("forecast/asked_*")))
    told = statement(dice) if dice.chance(0.88) else _idle(dice)
    horizon = f"the next {length_phrase(dice)}"
    frame = dice.choice(("Forecast {}", "forecast {}", "Predict {}", "project {}", "What do {} look like"))
    asked = Order(frame.format(horizon), Call("forecast", clauses=(("horizon", horizon),)))
    if dice.chance(0.3):
        asked = Order(dice.choice(("Forecast it", "update the forecast", "What should we expect")), Call("forecast"))
    both = _then(asked, told, dice.choice(("; ", ". ", ", given that ", ": ", ", assuming ")))
    return both if dice.chance(0.65) else Order(_then(told, asked).text, both.call)
