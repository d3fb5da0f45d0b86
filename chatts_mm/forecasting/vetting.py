"""Keeping of a restated scenario only what its text bears out."""

import re
from dataclasses import replace
from functools import lru_cache

import pandas as pd

from chatts_mm.diffusion.conditions import SENTENCE_END
from chatts_mm.forecasting.effects import MODIFIERS, Effect, effects_of
from chatts_mm.forecasting.future.when import Future
from chatts_mm.forecasting.mentions import LASTING, Mentions, is_dated, is_timed
from chatts_mm.measure.grammar import Call
from chatts_mm.measure.periods.words import MONTH_NAMES, MONTHS
from chatts_mm.measure.vocabulary import EFFECTS

_NOTHING = (
    r"\b(?:no|not|nil|zero|0|off|out|down|dark|dry|away|idle|empty|dead|ends?|bans?|nothing|none|nobody|neither|never)\b|n'?t\b"
    r"|\b(?:clos|shut|stop|halt|paus|suspen|cancel|ceas|strike|walk|offline|outage|downtime|blackout|standstill|disabl"
    r"|unavail|discontinu|isolat|de-?en|mothball|ground|freez|frozen|lock|block|break|drain|retir|decommis|cut|vanish|sold"
    r"|embargo|hiatus|moratori|cessation|boarded|axe|winds? up|disconnect|cold|plug|kill|holiday|deactivat|prohibit"
    r"|scrap|abolish|withdr|interrupt|inaccess|evacuat|bar(?:red|s)|forbid|without|maintenance|flatlin|dormant"
    r"|terminat|silent)"
)
_BACKING = {
    "stop": re.compile(_NOTHING, re.IGNORECASE),
    "cap": re.compile(
        r"(?i)\b(?:cap|limit|max|most|exceed|surpass|throttl|restrict|ceiling|curtail|ration|quota|only|no |not |up to"
        r"|under|below|top|beyond|clamp|clip|held|hold|bound|stay)|n'?t\b|<"
    ),
    "chance": re.compile(
        r"(?i)\b(?:might|may|could|possib|perhaps|maybe|chance|probab|likel|odds|risk"
        r"|if\b|(?:un|not )confirmed|rumou?r|sure|certain)"
    ),
    "every": re.compile(
        r"(?i)\b(?:grow|shrink|compound|ris|fall|increas|decreas|declin|climb|drop|swell|decay|gain|los)"
    ),
}
"""Words of which the text must have one, for a clause to stand."""
_AHEAD = re.compile(
    r"(?i)\b(?:will|shall|going to|expect\w*|plans?|planned|scheduled|due (?:on|in)"
    r"|upcoming|next|tomorrow|from now)\b|'ll\b"
)
_BEHIND = re.compile(
    r"(?i)\b(?:was|were|had|has been|rose|fell|grew|(?:in|de)creased|dropped|declined|reached|ago|last)\b"
)
_MONTH = rf"(?:{'|'.join((*MONTH_NAMES, *MONTHS))}|sept)\b"
_DAYS = r"\d\d?(?:st|nd|rd|th)?(?:(?:, | and | to | ?- ?)\d\d?(?:st|nd|rd|th)?)*"
_DATE = re.compile(
    rf"(?i)(?<![\d.,]){_DAYS} (?:of )?{_MONTH}|\b{_MONTH} {_DAYS}\b(?![%.,]?\d|%)|\d\d?:\d\d|\bin (?:19|20)\d\d\b"
)


def statements(text: str) -> list[str]:
    """A small model mixes up two events, so sentences that each have a date of their own are read apart."""
    parts: list[str] = []
    for sentence in (part.strip() for whole in SENTENCE_END.split(text) for part in whole.split("; ")):
        apart = not parts or (is_dated(parts[-1]) and is_dated(sentence))
        parts.append(sentence if apart else f"{parts.pop()} {sentence}")
    return parts if len(parts) > 1 else [text]


@lru_cache(maxsize=4096)
def looks_ahead(text: str) -> bool:
    """Reports of the past name months and amounts too, and must never be taken for plans."""
    return bool(_AHEAD.search(text) or (is_timed(text) and not _BEHIND.search(text)))


def _amounts_free(text: str, amount: str) -> int:
    """How often the amount stands in the text other than in a date."""
    return _DATE.sub(" ", text).lower().count(amount.lower())


def _borne_out(call: Call, text: str) -> list[Effect]:
    """An amount counts once for each time that it is written. An effect with none left gives its times to the last."""
    kept: list[Effect] = []
    for effect in effects_of(call):
        effect.modifiers = [
            (key, words) for key, words in effect.modifiers if key not in _BACKING or _BACKING[key].search(text)
        ]
        if effect.key in _BACKING and not _BACKING[effect.key].search(text):
            continue
        used = sum(other.amount == effect.amount for other in kept)
        if not effect.sized or effect.key == "stop" or used < _amounts_free(text, effect.amount):
            kept.append(effect)
        elif used:
            kept[-1].modifiers += [("at", words) for words in effect.all("at") if words not in kept[-1].all("at")]
    return kept


def vetted(call: Call, text: str, future: Future, said: pd.Timestamp | None = None) -> Call:
    """The call with the effects that the text bears out, each with its times as the text has them."""
    effects = _borne_out(call, text)
    clauses = [clause for clause in call.clauses if clause[0] not in (*EFFECTS, *MODIFIERS)]
    others = [words for _, words in clauses] + [one.amount for one in effects if one.sized]
    mentions, everything = Mentions(text, others, future, said), [w for one in effects for w in one.all("at")]
    for effect in effects:
        copied = effect.all("at") + [LASTING] * len(effect.all("lasting"))
        times = mentions.times_of(copied, everything, effect.amount if effect.sized else "")
        rest = [modifier for modifier in effect.modifiers if modifier[0] not in ("at", "lasting")]
        clauses += [(effect.key, effect.amount), *(("at", words) for words in times), *rest]
    return replace(call, clauses=tuple(clauses))
