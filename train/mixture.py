"""The data sets as alignment draws them: short series and mostly bare calls, to teach the most for each token."""

from collections.abc import Callable

from chatts_mm.data_gen import alignment, conversations
from chatts_mm.data_gen.dialogue import Dialogue
from chatts_mm.data_gen.dice import Dice

_ANSWERED = 0.34
"""The share of questions that go on past their call. The sentence after a verdict is learned much sooner."""


def _length(dice: Dice) -> int:
    return dice.between(*dice.choices(((24, 128), (128, 256), (256, 256), (256, 1024)), (45, 30, 20, 5))[0])


SETS: dict[str, Callable[[Dice], Dialogue]] = {
    "questions": lambda dice: conversations.questions(dice, answered=_ANSWERED),
    "follow-ups": lambda dice: conversations.follow_ups(dice, answered=_ANSWERED / 3),
    "no-file": lambda dice: conversations.without_file(dice, answered=_ANSWERED),
    "uts": lambda dice: alignment.uts(dice, _length(dice), inline=dice.chance(0.6)),
    "numerical": lambda dice: alignment.numerical(dice, _length(dice), inline=dice.chance(0.5)),
    "ift": lambda dice: alignment.instruction_following(dice, _length(dice), measuring=dice.chance(0.6)),
    "mts-shape": lambda dice: alignment.mts_shape(dice, dice.between(32, 96), dice.chance(0.85), most=5),
    "mts-local": lambda dice: alignment.mts_local(dice, dice.between(32, 96), dice.chance(0.85), most=5),
}
