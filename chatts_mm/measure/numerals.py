"""Numbers written as English words."""

import re

_ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_FIRSTS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_CARDINALS = {
    **{word: value for value, word in enumerate(f"{_ONES} seventeen eighteen nineteen".split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
}
_ORDINALS = {
    **{word: value for value, word in enumerate(_FIRSTS.split(), 1)},
    **{re.sub("y$", "ie", word) + "th": value for word, value in _CARDINALS.items() if value > 12},
}
_VALUES = {**_CARDINALS, **_ORDINALS, "dozen": 12, "hundred": 100, "thousand": 1000}

_TEN = _TENS.replace(" ", "|")
_SMALL = rf"(?:(?:{_TEN})[ -](?:{'|'.join(list(_CARDINALS)[1:10])})|{'|'.join(_CARDINALS)})\b"
_HUNDREDS = rf"(?:(?:{_SMALL} |a |(?<!\d ))(?:hundred(?: (?:and )?{_SMALL})?|dozen)|{_SMALL})"
_CARDINAL = re.compile(rf"\b(?:(?:{_HUNDREDS}|a) thousand(?: (?:and )?{_HUNDREDS})?|{_HUNDREDS})\b")
_ORDINAL = re.compile(rf"\b(?:(?:{_TEN})[ -])?(?:{'|'.join(_ORDINALS)})\b")
_COUNTED = re.compile(r"(?:\d|\b(?:a|one|per|first|last|past|final|that|next|previous))[ -]$")


def _value(words: str) -> int:
    total = group = 0
    for word in re.findall(r"[a-z]+", words):
        value = _VALUES.get(word, 0)
        if word == "thousand":
            total, group = (group or 1) * value, 0
        else:
            group = (group or 1) * value if word in ("hundred", "dozen") else group + value
    return total + group


def _ordinal(found: re.Match[str]) -> str:
    """An ordinal in digits, unless the word is the unit of time."""
    if found[0] == "second" and _COUNTED.search(found.string[: found.start()]):
        return found[0]
    return f"#{_value(found[0])}"


def to_digits(text: str) -> str:
    """Lower-case text with "twenty-five" as `25` and "third" as `#3`."""
    return _CARDINAL.sub(lambda found: str(_value(found[0])), _ORDINAL.sub(_ordinal, text))
