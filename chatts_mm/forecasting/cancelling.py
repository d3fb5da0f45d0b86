"""Plans that a later document calls off. The model reads each text alone, so the runtime pairs them by their words."""

import re
from collections.abc import Sequence

from chatts_mm.diffusion.conditions import SENTENCE_END
from chatts_mm.forecasting.case import Document
from chatts_mm.forecasting.future.when import Future
from chatts_mm.forecasting.mentions import Mentions, is_dated
from chatts_mm.forecasting.vetting import looks_ahead, statements

_MOVED = r"(?:moved|rescheduled|brought forward) (?:to|for)\b"
_DELAYED = rf"postpon\w+|put off|pushed back|deferred|delayed|rescheduled from|moved from|{_MOVED}"
_OFF = re.compile(
    rf"(?i)\b(?:cancel\w*|call(?:s|ed|ing)? off|scrap(?:s|ped|ping)|shelved|abandoned|withdrawn|axed|averted|{_DELAYED}"
    r"|(?:is|are) off(?=\W*$)|(?:not|no longer|won.t)(?: be)? (?:go(?:ing)? ahead|happen\w*|tak\w+ place|needed|held)"
    r"|(?:(?:will|shall) (?:not|no longer)|won.t|(?:is|are) no longer|there will be no)(?: be)?(?P<verb>)"
    r"|(?P<open>(?:stay|remain)s? open|open\b[^.]*? as (?:usual|normal)))\b"
)
_DOUBTED = re.compile(r"(?i)\b(?:not|never|no|if|unless|might|may be|may have|could|rumou?rs?|whether)\b|n['\u2019]t\b")
_SPARED = re.compile(rf"(?i) *(?:cancel|call|scrap|shelv|abandon|withdraw|chang|affect|{_DELAYED})")
_PHRASE_END = re.compile(
    r"(?i)(?<=\w) (?:on|for|of|in|at|from|to|that|which|we|is|are|was|were|has|have|had|will|due|because|after|planned"
    r"|scheduled|announced|next|this|until)\b|[,.;!(]"
)
_ASIDE = re.compile(r"(?i)^(?:due|owing|because|after|as|following|given|with|in|on)\b[^,]*, ")
_NO_THING = re.compile(r"(?i)we|they|i|the|an?|our|is|are|was|were|has|have|been|will|it|now|plans?|planned|\w+ly")
_ALIKE = (
    r"clos|shut",
    r"promo|sale\b|discount|offer|campaign|deal",
    r"maintenance|outage|downtime",
    r"strik|walkout",
)
"""Starts of words for the same thing."""


def _thing(words: str) -> str:
    """The last noun of the first phrase that has one."""
    for phrase in _PHRASE_END.split(words.rpartition(": ")[2]):
        nouns = [w for w in re.findall(r"[^\W\d]{2,}", phrase) if not _NO_THING.fullmatch(w) and not is_dated(w)]
        if nouns:
            return str(nouns[-1]).lower()
    return ""


def _called_off(sentence: str) -> str:
    """The word for what it calls off, if it does."""
    if not (off := _OFF.search(sentence)) or "?" in sentence:
        return ""
    before, after = sentence[: off.start()], sentence[off.end() :]
    if _DOUBTED.search(before):
        return ""
    if off["open"]:
        return "closure"
    if off["verb"] is not None:
        return "" if _SPARED.match(after) else _thing(after)
    active = re.match(r"(?i) (?:the|our|its|their|of|\w+['\u2019]s)\b", after)
    return _thing(after.removeprefix(" of") if active else _ASIDE.sub("", before))


def _speaks_of(thing: str, text: str) -> bool:
    stem = re.escape(re.sub(r"(?<=\w{4})(?:ing|ion|ure|ed|e)?s?$", "", thing))
    alike = next((words for words in _ALIKE if re.match(words, thing)), stem)
    return bool(re.search(rf"(?i)\b(?:{alike})", text))


def _cancels(notice: Document, plan: Document, future: Future) -> bool:
    """Where both give a time, it must be the same; but a plan that is put off gets a new one."""
    if not _speaks_of(_called_off(notice.text), plan.text):
        return False
    old = re.split(rf"(?i){_DELAYED}", notice.text)[0]
    said, planned = (Mentions(text, (), future, time).cover for text, time in ((old, notice.time), plan))
    return bool((said & planned).any() if is_dated(old) else planned.any())


def standing(
    parts: Sequence[Document], future: Future, names: Sequence[str]
) -> tuple[list[Document], list[tuple[Document, Document]]]:
    """The passages, latest first, less each plan that is called off and the words that do so; and those pairs.

    Calling off the series itself, as in "deliveries are cancelled", is a plan of its own.
    """
    texts, pairs, topic = [part.text for part in parts], [], " ".join(names)
    for i, part in enumerate(parts):
        for sentence in SENTENCE_END.split(part.text):
            if not (thing := _called_off(sentence)) or re.search(rf"(?i)\b{re.escape(thing)}\b", topic):
                continue
            notice = Document(sentence, part.time)
            for k, other in enumerate(parts):
                earlier = k > i or (k < i and other.time is not None and other.time == part.time)
                for plan in (Document(text, other.time) for text in statements(texts[k]) if earlier):
                    if looks_ahead(plan.text) and not _called_off(plan.text) and _cancels(notice, plan, future):
                        pairs.append((plan, notice))
                        texts[k] = " ".join(text for text in statements(texts[k]) if text != plan.text)
                        texts[i] = texts[i] if re.search(_MOVED, sentence) else texts[i].replace(sentence, "").strip()
    return [Document(text, part.time) for text, part in zip(texts, parts, strict=True) if text], pairs
