"""Rewrites the many ways of speaking of times to come, before the spelling that they share with past periods."""

import re

from chatts_mm.measure.periods.words import MONTH, MONTHS, rules

_UNIT = (
    r"(?:(?:(?:business|working|trading|calendar|full|whole) )?"
    r"(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|w(?:ee)?k|fortnight|month|mo|quarter|qtr|y(?:ea)?r|decade|period|step"
    r"|point|row|reading|sample|interval|weekday|workday)s?)"
)
_DAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
_FORECAST = r"(?:forecast(?:ed|ing)?|prediction|projection|outlook|horizon)"
_WINDOW = r"(?:period|window|horizon|range|span|stretch|time ?frame|run|interval)"
_RESUMES = (
    r"(?:re-?open|resum|restart|restor|recover|return|revert|normali[sz])(?:e|es|ed|s|ing)?"
    r"|back(?! to back)|opens? again"
)
_STARTS = (
    r"(?:start|begin|beginn|commenc)(?:e|es|ed|s|ing)?|launch(?:es|ing)|(?:kick|com|tak|go)(?:e|es|s|ing)? "
    r"(?:in|off|live|effect|into (?:effect|force))|with effect|effective|as (?:of|from)|w\.?e\.?f\b\.?"
)
_FOREVER = (
    r"permanent(?:ly)?|indefinite(?:ly)?|for ?ever(?:more)?|for good|for keeps|(?:until|till) further \w+|ufn|ongoing"
    r"|(?:for|in|into) the (?:foreseeable )?future|for the foreseeable|foreseeable future|(?:going|moving) forwards?"
    r"|(?:for|over|in) the long[ -](?:term|run|haul)|long[ -]term|open[ -]ended|t?hereafter|for now"
    r"|for the time being|(?:with )?no end(?: date| in sight)?|in perpetuity|(?:on|for|during) an? forever \w+"
    rf"|from (?:then|there|this date|that (?:date|time|moment|morning|evening|night|shift|term|{_UNIT}))"
    r"(?: on(?:wards?)?(?: out)?)?|(?:ever )?after(?:wards?| that(?=$|,)| which$| this (?:moment|point|date))"
    r"|ever after|t?hencefor(?:th|wards?)|on an? (?:ongoing|permanent) basis"
    r"|onwards?|forwards?$|and (?:beyond|later|after$)|or later|here to stay|at all times|all the time|always"
    r"|(?:all|every) (?:future|later|subsequent|remaining|following) \w+$|\ball steps$"
    r"|for an? (?:indefinite|unknown) \w+|in future|^(?:the )?future$|^throughout$|for the duration$"
)
_STAYS = (
    r"(?:and )?(?:it |they )?(?:stay|remain|hold)(?:s|ing)? "
    r"(?:on|there|so|put|up|down|that way|in place|at th(?:e|at) (?:\w+ )?level)"
    r"|^(?:that's |it's |and )?(?:never|not|\w+n't) (?:to )?(?:return|recover|go(?:ing)? away|\w+ back(?: up| down)?)"
    rf"|(?:in |for )?(?:every {_UNIT}|(?:all )?the {_UNIT}(?<=s)) (?:that follows?|after(?: that)?)"
    r"|(?:as )?the new normal|once and for all|for the rest of its life|in all later \w+"
)
_LISTED_DATES = rf"(?:[a-z]+ )?\d\w*(?: [a-z]+)?(?:,| and) (?:{MONTH}|\d\d?(?!\d))"
_ON_THE_HOUR = r"(\d\d?)(?::00| ?([ap])m)"

_DATE_AHEAD = rf"(?=\d|{MONTH}|from\b|between\b)"


def _in_one_month(found: re.Match[str]) -> str:
    """Dates like 11/03-11/07 are days of one month, and not the same day of two."""
    month = MONTHS[int(found[1]) - 1]
    return f"{month} {found[2]}{found[3]}{month} {found[4]}"


def _whole_hours(found: re.Match[str]) -> str:
    """Reads "the 10:00 and 2pm hours" as the hours that start then."""
    times = re.findall(_ON_THE_HOUR, found[0])
    hours = [int(hour) % 12 + 12 * (half == "p") if half else int(hour) for hour, half in times]
    return " and ".join(f"{hour:02}:00 to {hour + 1:02}:00" for hour in hours)


def _label(found: re.Match[str]) -> str:
    """Drops the noun in "timestamp 2030-01-02", but not the unit in "for 3 days, 2030-01-02"."""
    return (
        found[0]
        if re.search(r"(?:\d|\b(?:an?|one|two|three|four|five|six|seven|ten)) $", found.string[: found.start()])
        else ""
    )


def _that_follow(found: re.Match[str]) -> str:
    """Reads "the six weeks after" as a length, which "the week after" is not."""
    return found[1] if found[1].endswith("s") or found.string.startswith("for") else found[0]


def _after_date(found: re.Match[str]) -> str:
    """Drops the noun in "the April-June period"."""
    return "" if re.search(rf"\b(?:{MONTH}[a-z]*|{_DAY})$", found.string[: found.start()]) else found[0]


IDIOMS = rules(
    # Short forms.
    (r"[\u2018\u2019`]", "'"),
    (r"[\u2010-\u2015\u2212]", "-"),
    (r"[\s_]+", " "),
    (r"(?<![\d.])([0-3]?\d)\.(0?[1-9]|1[012])\.(?!\d)", lambda m: f"{m[1]} {MONTHS[int(m[2]) - 1]}"),
    (r"(?<![\d/])(0?[2-9]|1[012])/(\d\d?)( ?- ?| to | through )\1/(\d\d?)(?![\d/])", _in_one_month),
    (r"^-(\d+ ?[a-z]+s)$", r"\1 ago"),
    (r"^\W*?(?=[\w+])|[ .!?,;:]+$", ""),
    (r"\b(?:tmrw?|tmw|tomm?orr?ow|tomoz|2moro|tomorow)(?:'?s)?\b", "tomorrow"),
    (r"\btoni(?:te|ght)(?:'?s)?\b", "tonight"),
    (rf"\b({_DAY}|today|(?<=next )\w+|(?<=this )\w+)'s\b(?! (?:day|eve)\b)", r"\1"),
    (r"\b(first|next|last|final) dozen\b", r"\1 12"),
    (r"(?:^|(?<=for )|(?<=in ))(\d+)h ?([0-5]\d)(?:m|min)?$", r"\1 hours \2 minutes"),
    (r"\ball but\b|\b(?:but not|bar|barring|save for|except for)\b(?! including)(?=.)", "except"),
    (rf"\bthe (?:{_ON_THE_HOUR}(?:,? and |, ))*{_ON_THE_HOUR} hours?\b", _whole_hours),
    (rf"(?<![\d/.-])\b(?!19|20)([01]\d|2[0-3])([0-5]\d)(?= (?:on )?(?:{_DAY}|today|tomorrow)\b)", r"\1:\2"),
    (rf"(?<=the )(?:two|three|four|\d) (?=weeks \w+ {_LISTED_DATES})", ""),
    (rf"\b(?:{_STAYS})$", "forever"),
    (r"\bfwd\b", "forward"),
    (r"\barvo\b", "afternoon"),
    (rf"\b({_DAY}|tomorrow|this) ([ap])m\b", lambda m: m[1] + (" morning" if m[2] == "a" else " afternoon")),
    (r"\b(?:dawn|daybreak)\b", "6am"),
    (r"\blunch(?: ?time| hours?)?\b", "lunchtime"),
    (r"\bmatch\b|\bopening(?= night)", "event"),
    (r"\b(?=0\d{3}\b|\d{4} ?- ?0\d{3}\b)([0-2]\d)([0-5]\d) ?(?:-|to) ?([0-2]\d)([0-5]\d)\b", r"\1:\2-\3:\4"),
    (r"(?<=\d:\d\d)\+\d\d:?\d\d\b|(?<=:\d\d:\d\d)-\d\d:\d\d\b(?!:)", " utc"),
    (r"\bnxt\b", "next"),
    (r"\bwknd(s?)\b", r"weekend\1"),
    (r"\bmidweek\b|\bmid-week\b", "tuesday to thursday"),
    (r"\bw/[cb]\b\.?|\bwc\b", "weekfrom"),
    (r"\bw/e\b(?= \d)", "week ending"),
    (
        r"\beo([dwmqy])\b",
        lambda m: "end of " + {"d": "day", "w": "week", "m": "month", "q": "quarter"}.get(m[1], "year"),
    ),
    (r"\b(day|week|month|quarter|year)(?:'s)?[ -]end\b(?<!week end)(?<!week-end)", r"end of \1"),
    (r"\b(?:close|tail end|back end) of\b(?! business)", "end of"),
    (r"\b(?:close of business|cob)\b", "5pm"),
    (r"\b[thn] ?\+ ?(\d+)\b(?! ?[a-z]+s\b)", r"stage \1"),
    (r"\bd ?\+ ?(\d+)\b", r"day \1"),
    (r"^(?:h|n|horizon) ?[=:]? ?(\d+)$(?<!h[12])", r"\1 steps"),
    (r"\bh ?= ?(?=\d)", "stage "),
    (r"(?:^|(?<= ))(?:[th] ?|now ?)?\+ ?(\d+ ?[a-z]+)", r"\1 ahead"),
    (r"^\+(\d+)$", r"\1 steps ahead"),
    (r"(?<=[a-z])/(?=[a-z])", " and "),
    (r"\b(first|second|third|\w+th), (?=\w+(?:d|th)\b)", r"\1 and "),
    (r"(?<![\d:/.-])(\d\d?(?:st|nd|rd|th)?), ?(?=\d\d?(?:st|nd|rd|th)?(?:,| and| &| [b-oq-z]| a[pu]|$))", r"\1 and "),
    # Words that add nothing.
    (rf"\bthe (?:(?:time|date) )?(?:{_WINDOW}|dates?|days(?= \d+-\d+ of {MONTH}))(?: of)?:? {_DATE_AHEAD}", ""),
    (
        r"\b(?:time ?stamp|date|month|week(?= \d{4}-?w)|day|period"
        r"|point|observation|reading)s?:?,?(?: at)? (?=\d{4}-[\dw])",
        _label,
    ),
    (r"\b(?:each|every one|every single one) of\b|\bas long as\b|\balong\b|^(?:span|run|cover)s? (?=\w+ \w+s$)", ""),
    (rf"\ball (?={MONTH}|{_DAY}\b)", ""),
    (rf"({_UNIT}) (?:that follows?|to follow|after(?:wards?| that)?|following|thereafter)$", _that_follow),
    (r"\b(?:the )?remaining \w+ (?=after|from)", ""),
    (
        r"\b(?:about|around(?! the clock)|roughly|approx(?:imately)?\.?|some(?:time)?"
        r"|exactly|just|only|at (?:least|most))\b|~",
        "",
    ),
    (r"\b(?:or so|or thereabouts|in a row|straight(?! away)|consecutive|running|solid|sharp|in (?:all|total))\b", ""),
    (r"\b(?:all day(?: long)?|a?round the clock|24/7|(?:for )?the (?:whole|entire|full) day)\b(?<!^all day$)", " "),
    (r"\b(?:(?:for |over )?an? )?(?:period|duration|span|stretch|total|horizon) of\b(?! the)", "for"),
    (rf"\b({_UNIT}|weekend|christmas|easter|summer|winter)[ -](?:long|{_WINDOW})\b", r"\1"),
    (rf"\b({_UNIT})'?s?'? (?:time|worth)\b", r"\1"),
    (r"\b(?:lasts?|lasting|runs?|continu(?:es?|ing)) for\b|\blast(?:s|ing)\b|\bfor up to\b", "for"),
    (
        r"\b(?:another|(?:an? )?(?<!until )(?<!till )(?:further|additional))\b",
        lambda m: "a" if m[0] == "another" else "",
    ),
    (r"\b(?:more|extra|entirety of|all of|course of|duration of)\b", ""),
    (r" +", " "),
    (r"^ | $", ""),
    (r"\b(?:a |the )?(?:few|several|handful of)\b", lambda m: "the few" if m[0].startswith("the") else "few"),
    (rf"\ban? (?:full|whole|entire|single|good) (?={_UNIT}\b)", "a "),
    (rf"\ban? ({_UNIT}) or two\b", r"two \1"),
    (rf"\b(?:an?|one) ({_UNIT}) and a half\b", r"1.5 \1"),
    (r"\b(?:a )?quarter(?: of an|-)? ?hour\b", "15 minutes"),
    # The forecast itself.
    (r"(?<=[a-z])(?<!next)(?<!this)(?<!first)(?<!last)(?<!the) period$(?<!forecast period)", _after_date),
    (r"\b(?:near|short)[ -](?:term|future|run)\b|^soon$", "data"),
    (
        rf"\b(?:(?:whole|entire|full) )?(?:{_FORECAST}(?: {_FORECAST})?(?: {_WINDOW})?|(?<=the )(?:window|period$))",
        "data",
    ),
    (r"\b(?:the )?(?:whole|entire|full) (?:time|period|window|thing|way|duration|run)\b", "data"),
    (rf"\b(?:data|future|predicted|projected) (?={_UNIT}\b)", ""),
    (r"\b(?:time ?)?(?:period|interval|tick|bar|slot|cycle|session|stamp)s?\b", "steps"),
    (r"\bhalf ?way(?: through| into| point| mark)?(?: (?:of )?(?:the )?data)?$", "second half"),
    # Now, and no end.
    (r"\bfrom (?:now|here|this (?:point|moment))(?: on(?:wards?)?(?: out| in)?| forwards?)\b", "from now forever"),
    (r"\b(?:immediate(?:ly| effect)|right (?:away|now)|straight ?away|at once|asap|instantly)\b", "from now"),
    (r"\bfrom (?:here|the (?:very )?(?:start|outset|beginning|get-go|off))$", "from now"),
    (rf"\b(?:{_FOREVER})(?!\w)", " forever "),
    (r"(?<=\w) on(?: out)?$", " forever"),
    # Starts and ends.
    (r"\bw(?:ee)?k(s?) (?:starting|beginning|commencing)(?: on| from)?\b(?<!a week starting)", r"week\1 starting"),
    (r"(^|\b(?:the|in|during|from|for|until|and|to|both) )weeks? starting\b", r"\1weekfrom"),
    (rf"\b(?:{_RESUMES})(?: (?:to|at) (?:normal|usual|baseline)| up| online| open| in service)*\b", "resumes"),
    (r"\bresumes (?:again )?(?:(?:only )?after|(?=\w+ \w+ later))", "until "),
    (r"\bresumes(?: again)?(?: (?:by|from|starting|as of))?\b", "before"),
    (r"\b(?:not (?:before|until|till)|no (?:earlier|sooner) than|on (?:or|and) after|at or after)\b", "from"),
    (r"\b(?:(?:no|not) later than|on or before|(?:up )?(?:to|until|through) and including|thru|by)\b", "through"),
    (r"\b(?:up )?(?:to|until),? but (?:not including|excluding)\b", "before"),
    (r"(?<!the )(?<!from )(?<!until )(?<!through )(?<!at )(?<!to )(?<!very )" rf"\b(?:{_STARTS})(?!\w| of\b)", "from"),
    (r"\bfrom(?: +(?:on )?from| with)+\b", "from"),
    (
        r"(?<!week )(?<!the weeks )(?<!^weeks )"
        r"\b(?:ending|ends|ended|finish(?:es|ing)|expir(?:es|ing)|out to|as far as|all the way to)\b",
        "until",
    ),
    (r"\b(?:through(?: to| until| till)|(?:until|through) +through)\b", "through"),
    (r"\b(?:and|but|then) +(?=until\b|for\b|forever\b|before\b)", ""),
    (r"\b(?:the )?(?:remainder|balance|remaining(?: part| days| weeks| months| hours| steps)?(?= of|$))", "rest"),
    (r"\bwhat(?:'s| is) left\b", "rest"),
    (r"^once (?:we|it|we're|we are|it is) (?:pass(?:es)?|get past|past)\b", "after"),
    (r"^(?:well )?into\b", "through"),
    (
        r"\bat (?:the )?(?:very )?(end|start|beginning) of(?! (?:the )?(?:day|data|today))",
        lambda m: "on the final day of" if m[1] == "end" else "on the first day of",
    ),
    (r"\b(?:at|on) (?:every|each) end of (month|quarter|year)", r"final day of every \1"),
    (r"\bover easter$", "easter weekend"),
    (r"\bover (?:christmas|xmas)$", "24 to 26 december"),
    (r"\bonce (.+) (?:is|has) (?:over|passed|ended)$", r"after \1"),
    (
        r"^(?:beyond|past|following)\b(?! (?:\d|week|month|day \D|year))|^come\b",
        lambda m: "from" if m[0] == "come" else "after",
    ),
    # "The next week" runs from step 1, and "next week" is the calendar's.
    (r"\bthis (?:coming|upcoming|next)\b(?= (?:week|month|quarter|year)\b)", "next"),
    (r"^(?:(?:for|in|over) )?(?=(?:up)?coming (?:week|month|quarter|year)$)", "the "),
    (r"\bwithin the (week|month|quarter|year)$", r"this \1"),
    (r"\b(?:this )?(?:coming|upcoming|forthcoming|ensuing)\b", "next"),
    (rf"\bthe ({_UNIT}) (?:ahead|to come)\b(?! of)", r"the next \1"),
    (r"(?<=[\dm]) (?:on )?(?:the )?(?:next|following) (?:day|morning)\b", ""),
    (r"\b(?:the )?(?:next|following) (?=(?:hour|day|week|month|year|quarter)s\b)", "next few "),
    (rf"\bthe (?:very )?(?:next|following) (?!fortnight|second half)({_UNIT})\b", r"next 1 \1"),
    (rf"^(?:the )?({_UNIT})[ -]ahead$", r"1 \1 ahead"),
    (r"\bthis (week(?:end)?|month|quarter|year) and (?:the )?next$", r"this \1 and \1 after this"),
    (r"\b(?:all|(?:the )?(?:whole|entire)) (week|month|quarter|year)\b(?! of)", r"this \1"),
    (r"^all day$", "day"),
    (r"\bin the new year\b", "next year"),
    (r"\blater (?:on )?(?=today|this)", "rest of "),
    (rf"\ba week (?:on|from) (?={_DAY}\b|tomorrow)(?<!for a week from )(?<!for a week on )", "a week after "),
    # Things that recur.
    (r"(?<!every )(?<!each )\b(weekend|weekday|workday|(?:business|working) day)s\b", r"every \1"),
    (r"\bweeknights?\b", "every weekday night"),
    (r"\b(?:nightly|(?<=^at )night$)", "every night"),
    (r"\b(?:daily|everyday|(?:per|each) day)\b", "every day"),
    (r"\b(?:weekly|monthly|yearly|annually|hourly)\b", ""),
    (r"\balternate\b", "every other"),
)
