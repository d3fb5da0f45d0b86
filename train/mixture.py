"""The data sets as alignment draws them: short series and mostly bare calls, to teach the most for each token."""

from collections.abc import Callable
from functools import partial

from chatts_mm.data_gen import alignment, conversations, foreseeing, incidents, routing, threads
from chatts_mm.data_gen.dialogue import Dialogue
from chatts_mm.data_gen.tsevol.composing import tsevol
from chatts_mm.dice import Dice
from chatts_mm.measure.grammar import parse_call
from chatts_mm.model.sentences import sentences_of

_ANSWERED = 0.38
"""The share of questions that go on past their call. The sentence after a verdict is learned much sooner."""
_COMMON_VERDICTS = ("ok", "absent series", "absent cause", "highest", "error")


def _length(dice: Dice) -> int:
    return dice.between(*dice.choices(((24, 128), (128, 256), (256, 256), (256, 1024)), (45, 30, 20, 5))[0])


def _balanced(dice: Dice, dialogue: Dialogue) -> Dialogue:
    """Even out the verdicts that questions end on.

    The commonest often lose their sentence. Others are often swapped for any verdict of their operation, so that
    the model learns to read the verdict and not to guess it.
    """
    for turns in dialogue.threads:
        turn = turns[-1]
        step = turn.steps[-1]
        if len(turn.steps) > 1 or step.call is None or step.verdict is None or step.call.startswith("meaning"):
            continue
        call = parse_call(step.call)
        op, own = call.op, sentences_of(call.op)
        if call.get("time") and op != "cause" and dice.chance(0.15):
            step.verdict = "absent period"
        elif step.verdict in _COMMON_VERDICTS and dice.chance(0.65):
            step.verdict = None
        elif own and step.verdict != "ok" and dice.chance(0.6):
            step.verdict = dice.choice(list(own))
        step.text = step.verdict and threads.sentence(op, step.verdict, turn.question)
    return dialogue


def _group(make: Callable[[Dice, int, bool, int], Dialogue], dice: Dice) -> Dialogue:
    """Series shown in full must be few and short to fit a row."""
    if dice.chance(0.15):
        return make(dice, dice.between(32, 128), False, 6)
    return make(dice, dice.choice((256, 256, dice.between(32, 512))), True, dice.choice((6, 18, 26)))


SETS: dict[str, Callable[[Dice], Dialogue]] = {
    "questions": lambda dice: _balanced(dice, conversations.questions(dice, answered=_ANSWERED)),
    "inline": lambda dice: conversations.inline_questions(dice, answered=_ANSWERED / 2),
    "follow-ups": lambda dice: conversations.follow_ups(dice, answered=_ANSWERED / 3),
    "no-file": conversations.without_file,
    "generate": lambda dice: routing.generating(dice, answered=_ANSWERED / 10),
    "edit": lambda dice: routing.editing(dice, answered=_ANSWERED / 3),
    "generated": lambda dice: routing.after_generating(dice, answered=_ANSWERED / 5),
    "scenarios": foreseeing.scenarios,
    "evidence": foreseeing.evidence,
    "forecast": lambda dice: foreseeing.forecasting(dice, answered=_ANSWERED / 4),
    "detect": lambda dice: incidents.detecting(dice, answered=_ANSWERED),
    "rules": incidents.rules,
    "uts": lambda dice: alignment.uts(dice, _length(dice), inline=dice.chance(0.6)),
    "numerical": lambda dice: alignment.numerical(dice, _length(dice), inline=dice.chance(0.5)),
    "ift": lambda dice: alignment.instruction_following(dice, _length(dice), measuring=dice.chance(0.6)),
    "mts-shape": partial(_group, alignment.mts_shape),
    "mts-local": partial(_group, alignment.mts_local),
    "tsevol": lambda dice: tsevol(dice, answered=_ANSWERED),
}
