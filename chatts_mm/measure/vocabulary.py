"""The words in which the model restates a request or a text: clauses, in order, each a key and a value."""

from dataclasses import dataclass

LEGS = ("rise", "fall", "flat")
EVENTS = ("spike", "dip", "bump", "sag", "jump", "drop", "plateau", "outage", "burst", "stuck", "surge", "crash")
TEXTURES = ("walk", "counts", "sparse")
RELATIONS = ("together", "opposite", "lagging", "leading", "independent")
BENDS = ("linear", "accelerating", "slowing", "sigmoid", "stepped")
WAVES = ("sine", "square", "triangle", "sawtooth", "pulse")
PLACES = ("start", "early", "middle", "late", "end")
RHYTHMS = ("hourly", "daily", "weekly", "monthly", "yearly")
PARTS = ("spike", "dip", "outliers", "jump", "trend", "cycle", "noise", "gaps")
MODIFIERS = ("at", "until", "for", "from", "to", "by", "times", "every")
"""These qualify the clause before them."""
EFFECTS = ("up", "down", "scale", "set", "reach", "cap", "floor", "stop", "volatile")
"""What a scenario can do to a forecast."""
REPORTS = ("rise", "fall", "steady", "plan", "none")
"""What a document can be evidence of."""
QUANTITIES = (
    *("mean", "max", "min", "std", "variance", "range", "start", "end", "change", "slope"),
    *("period", "amplitude", "swing", "cycles", "sigma", "autocorrelation", "skew", "correlation", "lag"),
    *("event", "spike", "dip", "shift", "duration", "position", "events", "spikes", "dips", "shifts", "regimes"),
)
"""What a claim can state a figure for."""
TRAITS = {
    "trend": ("none", "up", "down", "linear", "exponential", "log", "quadratic"),
    "wave": ("none", "sine", "square", "sawtooth", "triangle"),
    "noise": ("none", "white", "red", "blue", "additive", "multiplicative", "heavy"),
    "process": ("stationary", "white", "ar", "ma", "walk", "reverting", "correlated", "normal"),
    "anomaly": (
        *("none", "spike", "dip", "shift", "rise", "drop", "burst", "bump", "sag"),
        *("flip", "speed", "cutoff", "scale", "wander"),
    ),
    "mixing": ("additive", "multiplicative"),
    "dominant": ("trend", "wave", "noise"),
}
"""What a claim can say that one series has."""


@dataclass(frozen=True)
class Slot:
    """What may follow a key: some of its own `words`, words `copied` from the user, or nothing if it may be `bare`."""

    words: tuple[str, ...] = ()
    copied: bool = False
    bare: bool = False


_COPIED, _BARE = Slot(copied=True), Slot(bare=True)
_SHARED = {
    **dict.fromkeys(("rise", "fall"), Slot((*BENDS, "slight", "steep"), bare=True)),
    "flat": _BARE,
    **dict.fromkeys(EVENTS, Slot(("small", "big"), bare=True)),
    "cycle": Slot((*WAVES, "small", "big", "growing", "fading", "none"), bare=True),
    "noise": Slot(("none", "low", "high", "growing", "fading"), bare=True),
    **dict.fromkeys(("at", "until"), Slot(PLACES, copied=True)),
    "times": Slot(("few", "many"), copied=True),
    "every": Slot(RHYTHMS, copied=True),
    **dict.fromkeys(("for", "from", "to", "by", "min", "max"), _COPIED),
}
CLAUSES: dict[str, dict[str, Slot]] = {
    "generate": {
        **_SHARED,
        **dict.fromkeys((*TEXTURES, *RELATIONS), _BARE),
        **dict.fromkeys(("length", "count", "begin", "level", "value"), _COPIED),
        "step": Slot(RHYTHMS, copied=True),
        "variables": Slot(("2",), copied=True),
        **dict.fromkeys(("next", "like"), Slot(copied=True, bare=True)),
        "again": _BARE,
    },
    "edit": {
        **_SHARED,
        **dict.fromkeys(("remove", "more", "less"), Slot(PARTS)),
        **dict.fromkeys(("earlier", "later"), Slot(PARTS, bare=True)),
        "move": Slot(PARTS),
        **dict.fromkeys(("scale", "set"), _COPIED),
        **dict.fromkeys(("raise", "lower", "flip", "reverse", "blank", "vary"), _BARE),
    },
    "forecast": {
        **dict.fromkeys(("again", "also", "total", "peak", "trough", "stop", "volatile", "lasting"), _BARE),
        **dict.fromkeys(("horizon", "scale", "set", "reach", "cap", "floor", "at", "every", "on"), _COPIED),
        **dict.fromkeys(("up", "down"), Slot(("slight", "steep"), copied=True, bare=True)),
        "above": Slot(("full",), copied=True),
        "below": Slot(("empty",), copied=True),
        "chance": Slot(("maybe",), copied=True),
    },
    "evidence": dict.fromkeys(REPORTS, _BARE),
    "rule": {
        **dict.fromkeys(("up", "down", "odd", "steady"), Slot(copied=True, bare=True)),
        **dict.fromkeys(("above", "below", "for"), _COPIED),
        **dict.fromkeys(("first", "or"), _BARE),
    },
    "check": {
        "of": Slot(("1", "2", "both", "either"), copied=True),
        "part": Slot(("first", "middle", "last")),
        "time": _COPIED,
        "after": Slot(("differencing", "detrending", "deseasoning")),
        **dict.fromkeys(("not", "or", "otherwise"), _BARE),
        **{key: Slot(words, bare=key in ("trend", "wave", "noise", "anomaly")) for key, words in TRAITS.items()},
        "the": Slot(QUANTITIES),
        **dict.fromkeys(("about", "above", "below", "least", "most", "at"), _COPIED),
        "times": Slot(QUANTITIES),
        "goes": Slot(("up", "down", "steady", "changing")),
        "is": Slot(("higher", "lower", "same", "positive", "negative", "zero")),
        "same": Slot((*TRAITS, "shape", "distribution")),
        "pair": Slot(("lagged", "flipped", "scaled", "correlated", "opposed", "together", "leads", "causes", "mutual")),
    },
}
