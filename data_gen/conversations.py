"""Conversations about a file, from the phrasing bank."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import accumulate

from chatts_mm.data_gen.alignment import introduction
from chatts_mm.data_gen.dialogue import Dialogue
from chatts_mm.data_gen.files import File, draw_file
from chatts_mm.data_gen.phrasings import SERIES, Phrasing, phrasings, small_talk, wording
from chatts_mm.data_gen.threads import Thread
from chatts_mm.dice import Dice
from chatts_mm.measure.conditions import has_condition
from chatts_mm.measure.grammar import ALL, Call
from chatts_mm.series import SeriesSet
from chatts_mm.transcript import PLACEHOLDER, Step, Turn

_PRESENTING = ("{name}: {series}", '"{name}" is {series}', "{name} {series}", "{name} = {series}", "{series}")
_FOLLOWED_UP = ("max", "min", "mean", "total", "value", "count", "ever", "first", "share", "trend", "events", "growth")


def _emphasis(phrasing: Phrasing) -> float:
    """Rules, comparisons and follow-ups have the most to get right."""
    keys = Counter(key for key, _ in phrasing.pieces)
    if phrasing.op in ("~", "~value") or keys["unit"] or keys["for"] or keys["time"] > 1:
        return 2.0
    compares = keys[SERIES] > 1 or keys[ALL]
    return 1.4 if phrasing.op == "ever" or compares else 1.0


class Pool:
    """Phrasings to draw from. Operations with few of them are drawn a little more often."""

    def __init__(self, members: list[Phrasing]) -> None:
        sizes = Counter(member.op for member in members)
        self.members = members
        self.weights = list(accumulate(sizes[m.op] ** -0.15 * _emphasis(m) for m in members))

    def draw(self, dice: Dice) -> Phrasing:
        return dice.choices(self.members, cum_weights=self.weights)[0]


@cache
def _pool(kind: str, held_out: bool = False) -> Pool:
    def kind_of(phrasing: Phrasing) -> str:
        return (
            "follow-up" if phrasing.op.startswith("~") else "difference" if phrasing.op == "difference" else "opening"
        )

    if kind == "near":
        return Pool([phrasing for phrasing in phrasings(held_out) if phrasing.topic.startswith("near_")])
    if kind == "followed":
        return Pool([p for p in phrasings(held_out) if p.op in _FOLLOWED_UP and " + " not in p.header])
    return Pool([phrasing for phrasing in phrasings(held_out) if kind_of(phrasing) == kind])


def _follows(phrasing: Phrasing, call: Call) -> bool:
    """Whether this follow-up makes sense after that call."""
    if phrasing.op in ("~limit", "~streak", "~share", "~count"):
        return has_condition(call) or any(key in ("above", "below", "least", "most") for key, _ in phrasing.pieces)
    if phrasing.op == "~again":
        return call.op in ("max", "min")
    return phrasing.op != f"~{call.op}" and (
        phrasing.op != "~value" or call.op in ("max", "min", "first", "ever", "events")
    )


def next_phrasing(thread: Thread) -> Phrasing:
    """A follow-up that suits the last call, or else a change of subject."""
    dice, call = thread.dice, thread.call
    assert call is not None
    options = (_pool("follow-up").draw(dice) for _ in range(20))
    fitting = next((option for option in options if _follows(option, call)), None)
    return fitting if fitting and call.op in _FOLLOWED_UP and dice.chance(0.78) else _pool("opening").draw(dice)


def presented(dice: Dice, data: SeriesSet) -> Callable[[str], str]:
    """A way to put a question in a message that also presents the series, with placeholders."""
    if dice.chance(0.3):
        intro = introduction(dice, data.names, len(data[0])) + "\n"
        intro += f"{wording(dice, 'strict', 'closing')}\n" if dice.chance(0.6) else ""
        return lambda question: intro + question
    frame, joint = dice.choice(_PRESENTING), dice.choice((", ", " and ", ". ", "\n", "\n", "; "))
    label = dice.choice(("Time series", "Time Series", "Series", "TS", "Signal")) if dice.chance(0.3) else ""
    names = [f"{label} {i + 1}" if len(data) > 1 else label for i in range(len(data))] if label else data.names
    intro = joint.join(frame.format(name=name, series=PLACEHOLDER) for name in names)
    intro = dice.choice(("", "", "", "Here is ", "I have ")) + intro + dice.choice((". ", "\n", "\n", " "))
    return lambda question: f"{question}\n{intro.strip()}" if dice.chance(0.1) else intro + question


def _file_for(dice: Dice, drawn: list[Phrasing], length: int | None) -> Thread:
    file = draw_file(dice, [words for one in drawn for key, words in one.pieces if key == SERIES], length)
    return Thread(dice, file)


def questions(dice: Dice, answered: float = 1.0, length: int | None = None, held_out: bool = False) -> Dialogue:
    """Independent questions on one file; the share `answered` of them go on past the call."""
    drawn = [_pool("opening", held_out).draw(dice) for _ in range(14)]
    start = _file_for(dice, drawn, length)
    dialogue = start.file.dialogue
    dialogue.threads = [start.then(phrasing, dice.chance(answered)).turns for phrasing in drawn]
    if dice.chance(0.3):
        message, reply = dice.choice(small_talk())
        dialogue.threads.insert(dice.between(0, 5), [Turn(message, [Step(text=reply)])])
    return dialogue


def inline_questions(dice: Dice, answered: float = 1.0) -> Dialogue:
    """The same questions about a few arrays that the message itself presents, with placeholders."""
    drawn = [_pool("opening").draw(dice) for _ in range(8)]
    wanted = [words for phrasing in drawn for key, words in phrasing.pieces if key == SERIES]
    file = draw_file(dice, wanted, dice.between(8, 130), count=dice.choice((1, 1, 2, 3)), timed=False)
    start, dialogue = Thread(dice, file), file.dialogue
    present = presented(dice, dialogue.data)
    for phrasing in drawn:
        (turn,) = start.then(phrasing, dice.chance(answered)).turns
        dialogue.threads.append([Turn(present(turn.question), turn.steps)])
    return dialogue


def follow_ups(dice: Dice, answered: float = 1.0, length: int | None = None) -> Dialogue:
    """One question, and several ways that the conversation could go on, a change of subject among them."""
    opening = _pool("followed" if dice.chance(0.85) else "opening").draw(dice)
    stem = _file_for(dice, [opening], length).then(opening, answered=True)
    dialogue = stem.file.dialogue

    second = stem.then(next_phrasing(stem), True)
    threads = [one.then(next_phrasing(one), dice.chance(answered)) for one in [stem] * 6 + [second] * 3]
    if len(second.runtime.memory.figures) > 1:
        threads.insert(0, second.then(_pool("difference").draw(dice), dice.chance(max(answered, 0.5))))
    dialogue.threads = [thread.turns for thread in threads]
    if dice.chance(0.2):
        message, reply = dice.choice(small_talk())
        dialogue.threads.insert(1, [*stem.turns, Turn(message, [Step(text=reply)])])
    return dialogue


def plain_question(dice: Dice, file: File, answered: bool = False) -> Turn:
    """A question, often one that could be mistaken for a request to generate or edit."""
    phrasing = _pool("near" if dice.chance(0.6) else "opening").draw(dice)
    return Thread(dice, file).then(phrasing, answered).turns[0]


def without_file(dice: Dice) -> Dialogue:
    """Small talk, and questions that need a file."""
    dialogue = Dialogue(SeriesSet(()), [], measuring=True)
    start = Thread(dice, draw_file(dice, []), dialogue.runtime())
    dialogue.threads = [[Turn(message, [Step(text=reply)])] for message, reply in dice.sample(small_talk(), 2)]
    dialogue.threads.append(start.then(_pool("opening").draw(dice), answered=True).turns)
    return dialogue
