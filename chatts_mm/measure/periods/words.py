"""Rewrites the many spellings of a period into the few that the period grammar reads.

In the result, months and weekdays have three letters, units are singular, ordinals look like `#3`, recurring things
follow `every`, ranges are `from A to B`, "the last" is `final`, "of the file" is `data`, and small words are gone.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable

from rapidfuzz import process
from rapidfuzz.distance import OSA

from chatts_mm.errors import InputError
from chatts_mm.measure.numerals import to_digits
from chatts_mm.measure.periods.spans import LENGTHS, MONTHS_IN, UNIT

Rule = tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]


def _words(text: str) -> list[str]:
    return text.split()


MONTH_NAMES = _words("january february march april may june july august september october november december")
WEEKDAY_NAMES = _words("monday tuesday wednesday thursday friday saturday sunday")
MONTHS = [name[:3] for name in MONTH_NAMES]
WEEKDAYS = [name[:3] for name in WEEKDAY_NAMES]
MONTH = f"(?:{'|'.join(MONTHS)})"
WEEKDAY = f"(?:{'|'.join(WEEKDAYS)})"
NUMBER = r"\d+(?:\.\d+)?"

_RECURRING = _words("spring summer autumn winter morning afternoon evening night")
_SPELLINGS = {
    "sep": "sept",
    "tue": "tues",
    "wed": "weds",
    "thu": "thur thurs",
    "every mar": "marches",
    "autumn": "fall",
    "millisecond": "ms",
    "second": "sec secs",
    "minute": "min mins",
    "hour": "hr hrs",
    "week": "wk wks cw",
    "month": "mo mos mth mths",
    "quarter": "qtr",
    "year": "yr yrs",
    "century": "centuries",
    "weekend": "weekends",
    "weekday": "weekdays workday workdays",
    "night": "overnight nighttime",
    "row": "rows point points position positions sample samples index indices indexes idx step steps timestep "
    "timesteps reading readings observation observations datapoint datapoints record records entry entries "
    "measurement measurements session sessions pts values",
    "every": "each",
    "until": "till til untill upto",
    "through": "thru",
    "around": "about near approximately approx roughly circa",
    "except": "excluding excl without outside ignoring besides not",
    "start": "beginning outset",
    "middle": "mid midway halfway",
    "previous": "prior preceding prev",
    "next": "following subsequent",
    "final": "latest newest closing",
    "#1": "earliest initial opening oldest",
    "past": "trailing recent",
    "full": "complete completed",
    "whole": "entire",
    "christmas": "xmas",
    "now": "present currently",
    "and": "or",
    "%": "percent pct",
    "year to date": "ytd",
    "month to date": "mtd",
    "quarter to date": "qtd",
}
_CANONICAL = {
    **{f"{unit}s": unit for unit in [*LENGTHS, *MONTHS_IN]},
    **{name: name[:3] for name in MONTH_NAMES + WEEKDAY_NAMES},
    **{f"{name}s": f"every {name[:3]}" for name in MONTH_NAMES + WEEKDAY_NAMES},
    **{f"{name}s": f"every {name}" for name in _RECURRING},
    **{spelling: word for word, spellings in _SPELLINGS.items() for spelling in spellings.split()},
}
_MISSPELT = [
    *(name for name in MONTH_NAMES + WEEKDAY_NAMES if len(name) > 3),
    *(f"{name}s" for name in WEEKDAY_NAMES),
    *_words("weekend weekends weekday weekdays yesterday between morning afternoon evening quarter during"),
]
# Words that can be left at either end of a period without changing it.
_FILLER = frozenset(
    _words("""and to was were is are be been it its did do does has have had what how which when where there than vs
    versus compared with only alone just please many much so as but also then exactly specifically back go get look
    like value average mean total high low max peak i we my our me a an again instead period time data""")
)
_QUALIFIERS = _words(
    """last this that same before after since from early late end half third ago earlier later today yesterday
    tomorrow tonight am pm other odd even alternate fiscal financial fy tax school academic holiday holidays easter
    thanksgiving ramadan lent diwali passover season monsoon rush business working lunch lunchtime dawn dusk sunrise
    sunset daytime leap eve shift few several semester term lockdown pandemic covid bc bce non off"""
)
# Words that change a period, so are never dropped as strays.
_MEANINGFUL = frozenset(
    [*MONTHS, *WEEKDAYS, *_RECURRING, *LENGTHS, *MONTHS_IN, *" ".join(_SPELLINGS).split(), *_QUALIFIERS]
)


def rules(*pairs: tuple[str, str | Callable[[re.Match[str]], str]]) -> list[Rule]:
    return [(re.compile(pattern), replacement) for pattern, replacement in pairs]


def rewrite(text: str, steps: Iterable[Rule]) -> str:
    for pattern, replacement in steps:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())


_SHORT_UNITS = {"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week", "y": "year"}
_PUNCTUATION = rules(
    (r"[\u2010-\u2015\u2212]|\.{2,}|->|\u2192", "-"),
    (r"[\u2018\u2019`]", "'"),
    (r"(?<![a-z])([ap])\.m\b\.?", r"\1m"),
    (r"(?<=[a-z\d])'s\b", "s"),
    (r"(?<=\d)t(?=\d\d:)", " "),
    (r"(?<![\d,])\d{1,3}(,\d{3})+(?!\d)", lambda found: found[0].replace(",", "")),
    (r"\b[tx] ?= ?(?=\d)", "row "),
    (r"[,;?!\"\u201c\u201d()\[\]#=*]|\.(?!\d)|(?<=[a-z])\.|'(?!\d\d\b)|:(?!\d)", " "),
    (r"&", " and "),
    (r"~", " around "),
    (r"@", " at "),
    (r"%", " % "),
    (r"\b(last|past|first|final|previous) (\d+)([smhdwy])\b", lambda m: f"{m[1]} {m[2]} {_SHORT_UNITS[m[3]]}"),
    (r"\b(\d+)(?:st|nd|rd|th)\b", r"#\1"),
    (r"(?<=\d)(?=[a-z]{2})|(?<=[a-z]{2})(?=['\d])", " "),
    (r"\b(a )?couple( of)?\b", "2"),
)
_DATA = r"(?:data ?set|data|file|csv|(?:time )?series|log|history|recording|chart|graph|table|timeline|sequence)"
_PHRASES = rules(
    (
        r"\b(middle|early|late|pre|post|non|year|month|week|night|day|all|to|off|#\d+|\d+(?=-[a-z]{4}|-day|-row))-",
        r"\1 ",
    ),
    (r"-(?=to )", " "),
    (r"\b(?:data|time) row\b", "row"),
    (r"\bweek (end|day)s?\b(?! of)", r"week\1"),
    (rf"\b(?:(?:of|in|on|from) )?(?:(?:the|this|my|our|available) )*(?:(?:whole|full) )?{_DATA}s?\b", "data"),
    (r"\b(?:on row|of the row|available)$", "data"),
    (r"\b(?:over|within) the last\b(?!.* (?:data|of\b))", "past"),
    (r"\b(?:the (?:very )?last|most past)\b", "final"),
    (r"\b(?:this past|previous to|leading up to|ahead of)\b", lambda m: "last" if "past" in m[0] else "before"),
    (r"\b(?:pre|earlier than)\b", "before"),
    (r"\b(?:post|later than)\b", "after"),
    (r"\b(?:apart from|other than|but except|non)\b", "except"),
    (r"\b(?:up (?:to|until|through)(?: and including)?|on and before|at and before|^by(?! the end$))\b", "until"),
    (r"\b(?:(?:on|at) and after|ever since)\b", "since"),
    (r"\b(week|weekend) (?:starting|start|commencing)(?: on| from)?\b", r"\1 of"),
    (r"^(?:starting|start(?= (?:in|on|at|from|with)))(?: from| with)?\b", "since"),
    (r"\b(?:towards?|around|by) the (end|start|middle)\b", r"\1"),
    (r"\b(?:(\d+) |a )?fortnights?\b", lambda found: f"{2 * int(found[1] or 1)} week"),
    (rf"\b(?:half an? |half[ -])({UNIT})\b", r"0.5 \1"),
    (rf"\b(?:an?|all(?: the)?) ({WEEKDAY}|{MONTH})$", r"every \1"),
    (rf"\ban? ({UNIT})\b", r"1 \1"),
    (rf"\b(?:the|in|for|over|within|during) ({NUMBER} (?:{UNIT}|row) (?:before|after|next|around))\b", r"span \1"),
    (r"\b((?:last|final|past|previous) \d+) calendar\b", r"\1 full"),
    (r"\bbetween (.+?) and\b", r"from \1 to"),
    (r"\bbetween\b", "from"),
    (r"\b(?:business|working|work|office) hour\b", "workhours"),
    (r"\b(?:business|working|work|trading) day\b", "weekday"),
    (r"\b(?:(?:during|in) the day(?: time)?$|day time|daytime hour|daylight hour)", "daytime"),
    (r"\b(morning|afternoon|evening|night) (?:time|hour)\b", r"\1"),
    (r"\ball (?:of )?the row\b", "data"),
)
_POINT = rf"(?:{MONTH}|{WEEKDAY}|[qh]\d|noon|midnight|[ap]m)"
_SMALL_WORDS = rules(
    (rf"(?<=[\ds])-(?=[#\d'])(?<!\d{{4}}-(?=\d\d(?!\d)))(?<!\d{{4}}-\d\d-(?=\d\d))|(?<= )-|-(?= |{_POINT})", " to "),
    (r"(?<=[a-z])-", " to "),
    (r"\b(?:the|in|on|at|of|for|during|over|across|throughout|within|a|an|calendar|inclusive|very)\b", ""),
    (r" +", " "),
    (r"^ | $", ""),
    (r"(?<=.) (?:through|until)(?: to)? (?=.)", lambda m: m[0] if _is_filter(m.string[: m.start()]) else " to "),
    (r"^(?:from )?(.+) (?:onwards?|forwards?|and (?:later|after|beyond))$", r"since \1"),
    (r"^(.+) and (?:earlier|before)$", r"until \1"),
    (rf"\b(?:month|year) (?={MONTH}\b|\d{{4}}\b)", lambda m: m[0] if _is_counted(m.string[: m.start()]) else ""),
    (r"^(?:all|whole|full) (?!day$|time$|data$|period$|range$|row$|span$)", ""),
    (r"\bevery every\b", "every"),
    (rf"\b((?:every )?{MONTH}) (?=(?:every )?{MONTH}\b)|\b(\d{{4}}) (?=\d{{4}}\b)", r"\1\2 and "),
)


def _is_filter(text: str) -> bool:
    """Whether the words before an "until" recur, as in "weekends until March"."""
    return bool(re.fullmatch(r"weekend|weekday|every \w+", text))


def _is_counted(text: str) -> bool:
    """Whether the words before a unit count it, as in "the first month of 2020"."""
    return bool(re.search(r"(?:\d|final|last|past|full|same) $", text))


def _canonical(found: re.Match[str]) -> str:
    word = found[0]
    if len(word) > 3 and word not in _CANONICAL and word not in _MEANINGFUL and word not in _FILLER:
        names = [name for name in _MISSPELT if name[0] == word[0]]
        close = process.extract(word, names, scorer=OSA.distance, score_cutoff=1 if len(word) < 7 else 2)
        best = [name for name, distance, _ in close if distance == close[0][1]]
        if len({name[:3] for name in best}) > 1:
            raise InputError(f'"{word}" could be {best[0].title()} or {best[-1].title()}. Say which.')
        word = best[0] if best else word
    return _CANONICAL.get(word, word)


def spell(words: str) -> str:
    """The words in canonical spelling, still with their hyphens and prepositions."""
    text = "".join(char for char in unicodedata.normalize("NFKD", words.lower()) if not unicodedata.combining(char))
    text = to_digits(rewrite(text, _PUNCTUATION))
    text = re.sub(r"^from (.+) on$", r"since \1", text)
    return rewrite(re.sub(r"[a-z]+", _canonical, text), _PHRASES)


def trim(text: str) -> str:
    """Spelled words without the small ones, and with "to" for hyphens."""
    return rewrite(text, _SMALL_WORDS)


def without_strays(text: str) -> list[tuple[str, tuple[str, ...]]]:
    """Readings of the text, with notes: all of it first, then less any filler and one unknown word at either end."""
    words = text.split()
    cuts = [(head, tail) for head in _cuts(words) for tail in _cuts(words[::-1]) if head + tail < len(words)]
    readings = []
    for head, tail in sorted(cuts, key=sum):
        dropped = words[:head] + words[len(words) - tail :]
        notes = tuple(f'The word "{word}" was not read as part of the period.' for word in dropped if _is_stray(word))
        readings.append((" ".join(words[head : len(words) - tail]), notes))
    return readings


def _is_stray(word: str) -> bool:
    return word.isalpha() and word not in _FILLER and word not in _MEANINGFUL


def _cuts(words: list[str]) -> range:
    """How many of the leading words may be dropped."""
    count = strays = 0
    for word in words[:3]:
        strays += _is_stray(word)
        if strays > 1 or not (word in _FILLER or _is_stray(word)):
            break
        count += 1
    return range(count + 1)
