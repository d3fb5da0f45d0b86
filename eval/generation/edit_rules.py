"""The series that the edit requests start from, and rules that compare an edit with its source."""

from collections.abc import Callable, Sequence

import numpy as np

from chatts_mm.eval.generation import rule_features as see
from chatts_mm.eval.generation import rules
from chatts_mm.eval.generation.rule_features import FEWEST_CYCLES, WHOLE, Span
from chatts_mm.eval.generation.rules import Check
from chatts_mm.series import Floats


def sources() -> dict[str, Floats]:
    steps = np.arange(256)
    t, wave = steps / 255, np.sin(2 * np.pi * steps / 32)
    shapes = {
        "ramp": (20 + 40 * t, 0.8),
        "waves": (50 + 10 * wave, 0.5),
        "rising_waves": (100 + 60 * t + 12 * wave, 1.0),
        "spiked": (30 + 10 * t + 25 * (steps == 160), 0.4),
        "dipped": (80 + 6 * wave - 40 * (abs(steps - 90) <= 1), 0.4),
        "stepped": (10 + 8 * (steps >= 128), 0.3),
        "rough_hill": (40 + 30 * np.sin(np.pi * t), 3.0),
    }
    random = np.random.default_rng(0)
    return {name: shape + random.normal(0, noise, len(t)) for name, (shape, noise) in shapes.items()}


def kept(source: Floats, edited: Floats, span: Span = WHOLE) -> bool:
    """The values stay, spikes aside. The noise may be drawn afresh."""
    allowed = max(0.04 * see.extent(see.despiked(source)), 1.7 * see.noise(source))
    return see.rms(see.cut(see.despiked(edited - source), span)) <= allowed


def kept_outline(source: Floats, edited: Floats) -> bool:
    """The level and slow shape stay, whatever happens to cycle, noise and spikes."""
    moved = see.outline(edited, FEWEST_CYCLES) - see.outline(source, FEWEST_CYCLES)
    return see.rms(moved) <= 0.07 * see.extent(see.despiked(source))


def kept_cycle(source: Floats, edited: Floats) -> bool:
    """The cycle keeps its period and phase."""
    before, after = see.find_cycle(source), see.find_cycle(edited)
    return before is not None and after is not None and see.correlation(before.wave, after.wave) >= 0.8


def _amplitude(x: Floats) -> float:
    found = see.find_cycle(x)
    return see.rms(found.wave) if found else 0.0


def _slope(x: Floats) -> float:
    return float(np.polyfit(np.arange(len(x)), see.outline(x), 1)[0])


MEASURES: dict[str, Callable[[Floats], float]] = {
    "noise": see.noise,
    "amplitude": _amplitude,
    "slope": _slope,
    "level": lambda x: float(x.mean()),
    "spike": lambda x: float(see.excursions(x).max()),
}


def ratio(source: Floats, edited: Floats, of: str, low: float = -np.inf, high: float = np.inf) -> bool:
    """A measure of the edit, over that of the source, is in this range."""
    return low <= MEASURES[of](edited) / MEASURES[of](source) <= high


def mapped(source: Floats, edited: Floats, scale: float = 1, offset: float = 0, span: Span = WHOLE) -> bool:
    """The edit is `scale * source + offset`, on average to within 5% of the change or the noise of a mean."""
    wanted = scale * source + offset
    change, error = see.cut(wanted - source, span), see.cut(edited - wanted, span)
    allowed = max(rules.VALUE_TOLERANCE * see.rms(change), 4 * see.noise(wanted) / len(error) ** 0.5)
    return bool(abs(error.mean()) <= allowed) and kept(wanted, edited, span)


EDIT_RULES: dict[str, Callable[..., bool]] = {
    rule.__name__: rule for rule in (kept, kept_outline, kept_cycle, ratio, mapped)
}


def edit_passes(source: Floats, sample: Floats, check: Check, checks: Sequence[Check]) -> bool:
    """Whether a (1, length) edit of `source` meets one of `checks`, which may also name rules for samples."""
    if sample.shape != (1, len(source)) or not np.isfinite(sample).all():
        return False
    if check["rule"] in EDIT_RULES:
        return EDIT_RULES[check["rule"]](source, sample[0], **rules.arguments(check))
    return rules.passes(sample, check, checks)
