"""TSEvol with no teacher: seed questions from the phrasing bank, evolved by composing them with more of it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from chatts_mm.data_gen import choices
from chatts_mm.data_gen.claiming import composed_item, twin_names
from chatts_mm.data_gen.conversations import Pool, next_phrasing, presented
from chatts_mm.data_gen.dialogue import Dialogue
from chatts_mm.data_gen.files import File, draw_file
from chatts_mm.data_gen.phrasings import SERIES, phrasings, wording
from chatts_mm.data_gen.threads import Thread
from chatts_mm.data_gen.tsevol.eliminator import contradicts
from chatts_mm.data_gen.wording import typed
from chatts_mm.dice import Dice
from chatts_mm.measure.grammar import Call
from chatts_mm.measure.options import options_in
from chatts_mm.model.constraints import call_fits
from chatts_mm.transcript import numbered_questions
from chatts_mm.wording import number

_ASKED_BY = {
    "level": "max min mean median total std range percentile value change growth first last count summary",
    "limit": "ever always share streak episodes",
    "trend": "trend identify",
    "season": "season",
    "noise": "noise",
    "events": "events shifts describe",
    "quality": "gaps missing duplicates interval coverage resets constant cause",
    "relation": "correlate similar lag order together",
    "account": "meaning origin report",
}
"""The operations that ask about each kind of attribute."""
_WEIGHTS = (12, 5, 3, 1, 1, 2, 2, 2, 0)
_THREADS = 8


@dataclass(frozen=True)
class Draft:
    """A question with its calls, after the conversation `before`. `claims` are those of its options."""

    before: Thread
    question: str
    calls: tuple[Call, ...]
    claims: tuple[Call, ...] = ()
    lineage: tuple[str, ...] = ()

    def answered(self) -> Thread:
        return self.before.asking(self.question, self.calls, True, self.claims)


@cache
def _asking(attribute: str) -> Pool:
    return Pool([phrasing for phrasing in phrasings() if phrasing.op in _ASKED_BY[attribute].split()])


@cache
def _terse() -> Pool:
    short = [one for one in _asking("level").members if len(one.text) < 32 and not re.search("[,.:?] | and ", one.text)]
    return Pool([one for one in short if " + " not in one.header and SERIES in dict(one.pieces)])


class Evolver:
    """Evolves questions about one file. Each step draws a fresh attribute: a series, and something about it."""

    def __init__(self, dice: Dice, file: File, items: list[choices.Item], *, exact: bool) -> None:
        self.dice, self.file, self.items, self.start = dice, file, items, Thread(dice, file, exact=exact)
        self.steps: dict[str, Callable[[Draft], Draft]] = {
            "depth": self._depth,
            "breadth": self._breadth,
            "constraint": self._constraint,
            "reasoning": self._reasoning,
            "situation": self._situation,
        }

    def evolved(self) -> Draft:
        """In the order of `steps`, since a later step wraps what an earlier one wrote."""
        dice = self.dice
        if dice.chance(0.62):
            names = ["depth"] * dice.chance(0.06) + ["reasoning"] + ["constraint"] * dice.chance(0.1)
        else:
            names = [
                name for name in ("depth", "breadth", "constraint") if dice.chance(0.4 if name == "breadth" else 0.3)
            ]
        draft = self._seed(self.start)
        for name in [*names, "situation"] if not names or dice.chance(0.2) else names:
            draft = replace(self.steps[name](draft), lineage=(*draft.lineage, name))
        return draft

    def _seed(self, before: Thread, attribute: str | None = None) -> Draft:
        dice = self.dice
        phrasing = _asking(attribute or dice.choices(list(_ASKED_BY), _WEIGHTS)[0]).draw(dice)
        if sum(key == SERIES for key, _ in phrasing.pieces) == 1 and dice.chance(0.7):
            name = dice.choice(dice.choice(self.file.spoken))
            pieces = tuple((key, name if key == SERIES else words) for key, words in phrasing.pieces)
            phrasing = replace(phrasing, pieces=pieces)
        question, calls = before.worded(phrasing, grounded=dice.chance(0.6))
        return Draft(before, question, tuple(calls))

    def _depth(self, draft: Draft) -> Draft:
        """A follow-up that leans on the answer."""
        before = draft.answered()
        question, calls = before.worded(next_phrasing(before), grounded=True)
        return Draft(before, question, tuple(calls))

    def _breadth(self, draft: Draft) -> Draft:
        """One more question in the same message."""
        other, joint = self._seed(draft.before), wording(self.dice, "situations", "joints")
        if self.dice.chance(0.4):
            return self._listing(draft.before)
        question = draft.question if draft.question[-1] in "?.!" or joint[0] in ",;.\n" else f"{draft.question}?"
        return replace(draft, question=question + joint + other.question, calls=(*draft.calls, *other.calls))

    def _listing(self, before: Thread) -> Draft:
        """Terse questions in one sentence, as in "max cpu, min memory and the latest load"."""
        dice = self.dice
        asked = [before.worded(_terse().draw(dice), grounded=dice.chance(0.6)) for _ in range(dice.choice((2, 2, 3)))]
        *first, last = (question.rstrip("?.! ") for question, _ in asked)
        question = ", ".join(first) + dice.choice((" and ", " and ", ", ", ", and ", "; ", " + ")) + last
        return Draft(before, question + dice.choice(("", "?")), tuple(call for _, calls in asked for call in calls))

    def _constraint(self, draft: Draft) -> Draft:
        """Options to choose from, or an instruction on how to answer."""
        dice = self.dice
        if draft.claims or draft.calls[0].op == "check":
            hint = wording(dice, "situations", "hints" if draft.claims else "yes_no")
            return replace(draft, question=draft.question + ("\n" if draft.claims else " ") + hint)
        if len(draft.calls) > 1 or not (options := self._options(draft)):
            return replace(draft, question=f"{draft.question} {wording(dice, 'situations', 'after')}")
        return replace(draft, question=self._offering(draft.question, tuple(dice.sample(options, len(options)))))

    def _options(self, draft: Draft) -> list[str]:
        """The measured answer, among wrong ones."""
        dice, (result,) = self.dice, draft.answered().results
        if result.verdict.partition(" ")[0] in ("yes", "no"):
            return ["Yes", "No"]
        data = self.file.dialogue.data
        if (best := result.fields.get("best")) in data.names:
            return [str(best), *[name for name in data.names if name != best][:3]]
        if not result.evidence or not isinstance(value := result.evidence[0].value, float) or not value:
            return []
        fact = result.evidence[0]
        if fact.marks and re.search(r"(?i)\b(when|which)\b", draft.question):
            times = data[fact.series].times if fact.series in data else None
            rows = [fact.marks[0][0], *dice.sample(range(len(data[0])), 2)]
            return list({f"point {row}" if times is None else f"{times[row]:%d %B %Y}": 0 for row in rows})
        return [number(float(f"{value * factor:.3g}")) for factor in (1, *dice.sample((0.3, 0.6, 1.5, 2.4, 10), 2))]

    def _offering(self, question: str, options: tuple[str, ...]) -> str:
        dice, instruction = self.dice, wording(self.dice, "situations", "choose")
        asked = question + choices.listed(dice, options)
        return dice.choice(
            (asked, asked, f"{asked}\n{instruction}", f"{asked}\n\n{instruction}", f"{instruction} {asked}")
        )

    def _reasoning(self, draft: Draft) -> Draft:
        """In the seed's place: a rule to apply, a cause or a comparison to choose, or an account to give."""
        dice = self.dice
        if dice.chance(0.2) or not self.items:
            return self._seed(draft.before, "account")
        item = composed_item(dice, self.file) if dice.chance(0.33) else self.items.pop()
        item = choices.renumbered(dice, item) if dice.chance(0.7) else item
        stem = "".join(words for _, words in typed(dice, [(None, item.stem)])) if dice.chance(0.4) else item.stem
        stem = stem if all(name in stem for name in item.series) else item.stem
        if not item.options and dice.chance(0.85):
            return Draft(draft.before, stem, (replace(item.claims[0], series=item.series),))
        item = choices.dealt(dice, item)
        return Draft(draft.before, self._offering(stem, item.options), (Call("choose", item.series),), item.claims)

    def _situation(self, draft: Draft) -> Draft:
        before = wording(self.dice, "situations", "before")
        return replace(draft, question=before + self.dice.choice((" ", " ", "\n")) + draft.question)


def is_sound(draft: Draft) -> bool:
    """Whether the product could answer as the draft says: its calls copy from it, and its options can be read."""
    earlier = [text for turn in draft.before.turns for text in (turn.question, *(s.call or "" for s in turn.steps))]
    source = "\n".join((*earlier, draft.question))
    readable = not draft.claims or len(options_in(draft.question, expected=True)) == len(draft.claims)
    copied = all(call_fits(f"{call}\n", source) for call in (*draft.calls, *draft.claims))
    return readable and copied and len(set(map(str, draft.calls))) == len(draft.calls)


def drafts(dice: Dice, *, inline: bool, exact: bool, length: int | None = None) -> tuple[File, list[Draft]]:
    """A file, and evolved questions about it. If `inline`, each conversation's first message presents the series."""
    pair = dice.chance(0.3)
    drawn = (
        dice.choice(choices.items(dice.choice(("choice/*", "choice/*", "choice/*", "check/*")))) for _ in range(200)
    )
    items = [item for item in drawn if item.is_pair == pair][:_THREADS]
    count = 1 + pair if inline or dice.chance(0.5) else 0
    wanted = twin_names(dice) if pair and dice.chance(0.3) else [name for item in items[::-1] for name in item.series]
    file = draw_file(dice, wanted, length, count, timed=not inline)
    evolver = Evolver(dice, file, items, exact=exact)
    found = [draft for draft in (evolver.evolved() for _ in range(_THREADS)) if not numbered_questions(draft.question)]
    if inline:
        present = presented(dice, file.dialogue.data)
        found = [replace(draft, question=present(draft.question)) for draft in found if not draft.before.turns]
    return file, found


def tsevol(dice: Dice, answered: float = 1.0) -> Dialogue:
    """For training. The share `answered` of the questions go on past their last call, as all with several must."""
    file, found = drafts(dice, inline=dice.chance(0.4), exact=False)
    for draft in filter(is_sound, found):
        whole = len(draft.calls) > 1 or draft.calls[0].op == "meaning" or dice.chance(answered)
        thread = draft.before.asking(draft.question, draft.calls, whole, draft.claims)
        if not contradicts(draft.before, file.dialogue) and not contradicts(thread, file.dialogue):
            file.dialogue.threads.append(thread.turns)
    return file.dialogue
