"""The classes of trend, season, noise and local event, in the order of the encoder's heads."""

TRENDS = ("steady", "increasing", "decreasing", "mixed")
SEASONS = ("none", "sine", "square", "triangle")
NOISES = ("almost no noise", "noisy")
EVENTS = (
    "shake",
    "upward spike",
    "downward spike",
    "continuous upward spike",
    "continuous downward spike",
    "upward convex",
    "downward convex",
    "sudden increase",
    "sudden decrease",
    "rapid rise followed by slow decline",
    "slow rise followed by rapid decline",
    "rapid decline followed by slow rise",
    "slow decline followed by rapid rise",
    "decrease after upward spike",
    "increase after downward spike",
    "increase after upward spike",
    "decrease after downward spike",
    "wide upward spike",
    "wide downward spike",
)


def direction(event: str) -> int:
    """The sign of an event's main movement: 1, -1, or 0 for a shake."""
    if event == "shake":
        return 0
    return 1 if "upward" in event or event.startswith(("sudden increase", "rapid rise", "slow rise")) else -1


def lasting(event: str) -> int:
    """The sign of the level shift that an event leaves behind, or 0 if the series returns to its level."""
    return ("increase" in event) - ("decrease" in event)
