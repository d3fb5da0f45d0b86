"""Messages with their calls in clauses: whole ones from the bank, and requests to generate composed from its parts.

a slow rise with a dip in the middle => |rise slight|dip|at middle
"""

import re
from dataclasses import dataclass, replace
from functools import cache

from chatts_mm.data_gen.phrasings import BANK, is_held_out
from chatts_mm.data_gen.wording import typed
from chatts_mm.dice import Dice
from chatts_mm.generation.catalogue import metrics
from chatts_mm.measure.grammar import Call, parse_call
from chatts_mm.measure.vocabulary import CLAUSES, EVENTS, LEGS, MODIFIERS
from chatts_mm.model.constraints import call_fits
from chatts_mm.wording import number

_WHOLE_NUMBER = re.compile(r"(?<![\w.,:/-])\d+(?![\w:/-]|[.,]\d)")
_HEADS = ("series", "series", "time series", "signal", "curve", "line", "trace", "sequence", "metric", "dataset")


@dataclass(frozen=True)
class Order:
    text: str
    call: Call

    def __add__(self, other: "Order | str") -> "Order":
        if isinstance(other, str):
            return replace(self, text=self.text + other)
        call = Call(self.call.op, self.call.series or other.call.series, {}, self.call.clauses + other.call.clauses)
        return Order(self.text + other.text, call)

    @property
    def heads(self) -> list[str]:
        """The keys of its clauses, without modifiers."""
        return [key for key, _ in self.call.clauses if key not in MODIFIERS]


@cache
def orders(pattern: str, held_out: bool = False) -> tuple[Order, ...]:
    """The lines of the bank's files that match, such as `generate/*` or `parts/verbs`."""
    route = folder if (folder := pattern.partition("/")[0]) in CLAUSES else "generate"
    lines = [line for path in sorted(BANK.glob(f"{pattern}.txt")) for line in path.read_text("utf-8").splitlines()]
    pairs = [line.partition(" =>")[::2] for line in lines if line and is_held_out(line) == held_out]
    return tuple(Order(text, parse_call(f"{route} {call.strip()}")) for text, call in pairs)


def _words(text: str, *names: str) -> Order:
    return Order(text, Call("generate", names))


def _topic(order: Order) -> str:
    head = next(iter(order.heads), "")
    return "trend" if head in LEGS else "event" if head in EVENTS else head if head in ("cycle", "noise") else "value"


@cache
def _parts(form: str, topic: str) -> list[Order]:
    found = orders(f"parts/{form}")
    if topic == "leg":
        return [part for part in found if len(part.call.clauses) == 1 and part.heads[0] in LEGS]
    return [part for part in found if _topic(part) == topic]


def _placed(dice: Dice, event: Order) -> Order:
    if len(event.heads) > 1 or {"at", "every"} & dict(event.call.clauses).keys() or dice.chance(0.25):
        return event
    place = dice.choice(orders("parts/places"))
    both = event + " " + place
    return replace(both, text=f"{place.text} {event.text}") if dice.chance(0.08) else both


def _legs(dice: Dice, form: str) -> Order:
    first = told = dice.choice(_parts(form, "leg"))
    for _ in range(dice.choice((1, 1, 1, 2))):
        second = dice.choice([part for part in _parts(form, "leg") if part.heads != first.heads])
        joints = (", then ", " and then ", " then ", ", after that ") + (" followed by ",) * 3 * (form == "nouns")
        told, first = told + dice.choice(joints) + second, second
    return told


def _feature(dice: Dice, form: str, topic: str) -> Order:
    if topic == "trend" and dice.chance(0.3):
        return _legs(dice, form)
    part = dice.choice(_parts(form, topic))
    return _placed(dice, part) if topic == "event" else part


def _listed(dice: Dice, parts: list[Order]) -> Order:
    told = parts[0]
    for part in parts[1:]:
        told = (
            told + dice.choice((" and ", " and ", ", ", ", and ", ", plus ") if part is parts[-1] else (", ",)) + part
        )
    return told


def _subject(dice: Dice, topics: list[str]) -> Order:
    """A noun phrase. An adjective in it settles its topic, which is taken from `topics`."""
    if dice.chance(0.08):
        return dice.choice(orders("parts/pairs"))
    name = dice.choice(dice.choice(metrics()).spoken) if dice.chance(0.25) else None
    told = _words("" if name or dice.chance(0.2) else "a ")
    if topics and (fitting := _parts("adjectives", topics[-1])) and dice.chance(0.4):
        told = told + dice.choice(fitting) + " "
        topics.pop()
    return told + (_words(name, name) + dice.choice(("", "", " data")) if name else dice.choice(_HEADS))


def composed(dice: Dice, asking: float = 0.4) -> Order:
    """A request for one to four things, which opens with words of asking with the chance `asking`."""
    weights = {"trend": 10, "event": 9, "cycle": 6, "noise": 6, "value": 2}
    topics = list(dict.fromkeys(dice.choices(list(weights), list(weights.values()), k=dice.between(1, 4))))
    if "event" in topics and dice.chance(0.15):
        topics.insert(topics.index("event"), "event")
    asks, style = dice.chance(asking), dice.choice(("verbs", "verbs", "nouns", "nouns", "bare nouns", "bare verbs"))
    form = style.removeprefix("bare ")
    if style == "bare nouns" or (style == "bare verbs" and not asks):
        told = _feature(dice, form, topics.pop(0))
    else:
        told = _subject(dice, topics)
        if cut := dice.between(1, len(topics)) if topics else 0:
            joints = (
                (" that ", " that ", " which ", ": ", ". It ") if form == "verbs" else (" with ", " showing ", ": ")
            )
            told = told + dice.choice(joints) + _listed(dice, [_feature(dice, form, t) for t in topics[:cut]])
            del topics[:cut]
    if topics:
        joint = dice.choice((" with ", ", with ", ", ", "; ", ". Add ", " plus ", ". Include "))
        told = told + joint + _listed(dice, [_feature(dice, "nouns", topic) for topic in topics])
    if dice.chance(0.2):
        told = told + ", " + dice.choice(orders("parts/tails"))
    return _words(dice.choice(orders("parts/openers")).text + " ") + told if asks else told


def _renumbered(dice: Dice, order: Order) -> Order:
    fresh = {
        old: number(
            float(f"{dice.log_uniform(2, 12) if int(old) < 10 else int(old) * dice.log_uniform(0.3, 3):.2g}") // 1
        )
        for old in _WHOLE_NUMBER.findall(order.text)
        if int(old) > 1 and not 1900 < int(old) < 2100
    }

    def swapped(text: str) -> str:
        return _WHOLE_NUMBER.sub(lambda found: fresh.get(found[0], found[0]), text)

    return Order(swapped(order.text), parse_call(swapped(str(order.call))))


def retyped(dice: Dice, order: Order) -> Order:
    """With other numbers and as someone might type it, so long as its call still copies from it."""
    changed = _renumbered(dice, order) if dice.chance(0.6) else order
    text = "".join(words for _, words in typed(dice, [(None, changed.text)]))
    call = parse_call(str(changed.call).lower()) if text.islower() else changed.call
    return Order(text, call) if call_fits(f"{call}\n", text) else order
