"""What an answer in free text says: which option, yes or no, and what happened. The same rules read every system."""

import re
from collections.abc import Sequence
from string import ascii_lowercase

from chatts_mm.eval.questions import is_refusal

_DECORATION = re.compile(r"(?s)<think>.*?</think>|[*`#]|^\s*1\.\s")
_ANNOUNCED = r"(?i:\b(?:answer|option|choice)(?: is| would be)?\s*:?\s*(?:option )?)"
_VERDICT = r"(?i:(yes|no)(?=\s*(?:[^\w\s-]|- |$)| (?:it|the|this|there|we|you|because)\b))"
_SENTENCE = re.compile(r"[.!?;\n](?!\d)")
_DENIED = re.compile(
    r"(?:\b(?:no|not|without|neither|nor|never|rather than|instead of)|n't)\b.*?(?=[,:]|\b(?:but|and|with)\b|$)"
    r"|\btrend (?:is|stays|remains) (?:\w+ )?(?:steady|flat|stable)|\b(?:steady|flat|stable) trend|\bnon-\w+"
)
_UP = r"up\b|upward|increas|ris(?:e|ing)|rose|jump|climb|grow|grew|higher|surg|gain"
_DOWN = r"down|decreas|f[ae]ll|drop|declin|dip|lower|s[ia]nk|plung|shr[ia]nk"
_WAY = re.compile(rf"\b(?:({_UP})|{_DOWN})")
_KINDS = {
    "cycle": r"cycl|periodic|seasonal|repeat|recurr|rhythm|every \d|period of (?:about |around )?\d",
    "unstable": r"shak|unstable|instabilit|erratic|volatil|turbulen|oscillat|jitter",
    "brief": r"spik|dip|blip|outlier|brief|momentar|transient|short-lived",
    "shift": rf"step(?:s|ped)? (?:up|down|change|{_UP}|{_DOWN})|shift(?! log)|sudden|abrupt"
    r"|new (?:\w+ )?(?:level|baseline)|stay(?:s|ed) (?:there|high|low|up|down)",
    "trend": r"trend|gradual|steadily|steady (?:incr|decr|rise|decl|grow|climb|fall)|drift|over time|increasing"
    r"|decreasing|rising|falling|growing|declining",
}
"""Where one sentence has cues of several kinds, the earlier kind here wins: "a sudden spike" is brief."""
_FILLER = {"and", "the", "that", "toward", "being", "move", "change", "moment", "spell"}


def _plain(response: str) -> str:
    return "" if is_refusal(text := _DECORATION.sub("", response).strip()) else text


def verdict(response: str) -> str | None:
    """Yes or No, where it opens the answer, is announced as the answer, or opens a later sentence."""
    text = _plain(response)
    found = (re.search(lead + _VERDICT, text, re.MULTILINE) for lead in (r"\A\W*", _ANNOUNCED, r"(?:^|[.:] )"))
    return next((match[1].capitalize() for match in found if match), None)


def chosen(response: str, options: Sequence[str], lettered: bool = True) -> str | None:
    """The option that the answer gives by its letter, or else by its text. A copy of the list gives none."""
    text = _plain(response)
    if lettered:
        letters = ascii_lowercase[: len(options)]
        lines = [rf"\(?{letter}[).] *{re.escape(option)}" for letter, option in zip(letters, options, strict=True)]
        text = re.sub(r"[\s,.]*".join(lines), "", text, flags=re.IGNORECASE).strip()
        if letter := _letter(text, letters):
            return options[letters.index(letter.lower())]
    return _by_text(text.lower(), options)


def _letter(text: str, letters: str) -> str | None:
    either = f"([{letters}{letters.upper()}])"
    ways = (
        rf"\A\(?{either}(?:[).:]|[ \t]*(?:\n|\Z))",
        rf"(?i:answer(?: is| would be)?\s*:?\s*(?:option )?)\(?{either}(?:[).:,]|[ \t]*(?:\n|\Z))",
        rf"(?:(?<!\S)\(?|{_ANNOUNCED}){either}\)",
        rf"{_ANNOUNCED}([{letters.upper()}])\b(?! [a-z]+ [a-z]+ [a-z])",
    )
    return next((str(found[-1]) for way in ways if (found := re.findall(way, text))), None)


def _by_text(text: str, options: Sequence[str]) -> str | None:
    """The option that opens the answer or is announced, or the only one that it mentions."""
    by_words = {option.lower().rstrip("."): option for option in options}
    any_option = "|".join(map(re.escape, sorted(by_words, key=len, reverse=True)))
    mention = rf"(?<![\w.])({any_option})(?!\w|\.\d)"
    if found := re.match(rf"[\s\"'-]*{mention}", text) or re.search(rf"{_ANNOUNCED}\"?{mention}", text):
        return by_words[found[1]]
    mentioned = set(re.findall(mention, text))
    return by_words[mentioned.pop()] if len(mentioned) == 1 else None


def happening(response: str) -> tuple[str | None, int]:
    """The kind and direction of the first thing that the answer says happened. What it denies does not count."""
    sentences = [_DENIED.sub("", sentence) for sentence in _SENTENCE.split(_plain(response).lower())]
    for sentence in sentences:
        for kind, cues in _KINDS.items():
            if not (cue := re.search(rf"\b(?:{cues})", sentence)):
                continue
            if kind in ("cycle", "unstable"):
                return kind, 0
            if way := _direction(sentence, cue.start()):
                return kind, way
    return None, _direction(" ".join(sentences), 0)


def _direction(text: str, at: int) -> int:
    """That of the word nearest to `at`. A spike goes up unless it is said to go down."""
    if re.search(r"\bspik", text):
        return -1 if re.search(r"(?:down(?:ward)?|negative) spik|spik\w+ down", text) else 1
    nearest = min(_WAY.finditer(text), key=lambda word: abs(word.start() - at), default=None)
    return 0 if nearest is None else 1 if nearest[1] else -1


def overlap(response: str, reference: str, given: str = "") -> float:
    """The share of the reference's words in the answer, by their first five letters. Words of `given` don't count."""

    def stems(text: str) -> set[str]:
        return {word[:5] for word in re.findall(r"[a-z]{3,}", text.lower()) if word not in _FILLER}

    wanted = stems(reference) - stems(given)
    return len(wanted & stems(_plain(response))) / max(1, len(wanted))
