"""Signal rules that judge a generated sample. They share no code with the product or its training data.

A check is data: `{"rule": NAME, ...}` with that rule's arguments, and optionally the `variable` that it applies to.
A `span`, and each window in `at`, is a pair of fractions of the length.
"""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy import signal

from chatts_mm.eval.generation import rule_features as see
from chatts_mm.eval.generation.rule_features import FEWEST_CYCLES, WHOLE, Span
from chatts_mm.series import Floats

Check = dict[str, Any]
SIGNS = {"up": 1, "down": -1, "peak": 1, "trough": -1}
VALUE_RULES = ("value", "bounds")
VALUE_TOLERANCE = 0.05
ROUGHNESS = {"smooth": (0.0, 0.08), "light": (0.02, 0.35), "noisy": (0.15, np.inf)}


def trend(x: Floats, direction: str, span: Span = WHOLE) -> bool:
    """Up or down: a visible, mostly one-way change that is more than a single step. Flat: no visible change."""
    y = see.despiked(see.decycled(x, FEWEST_CYCLES if span == WHOLE else see.MANY_CYCLES))
    scatter, size = see.rms(y - see.smoothed(y)), see.extent(see.despiked(x))
    blocks = np.array([block.mean() for block in np.array_split(see.cut(y, span), 5 if direction == "flat" else 8)])
    if direction == "flat":
        wobble = see.rms(y - see.smoothed(y, 1 / 4))
        unseen = max(1.3 * wobble, 0.12 * size, 0.05 * see.extent(x), 0.01 * abs(blocks.mean()))
        return bool(np.ptp(blocks) <= unseen)
    change = SIGNS[direction] * (blocks[-1] - blocks[0])
    visible = change >= max(1.2 * scatter, 0.15 * size, 0.65 * np.ptp(blocks))
    part, w = see.cut(see.smoothed(y, 0.03), span), see.window(x, 0.04)
    return bool(visible and np.abs(part[w:] - part[:-w]).max() <= 0.75 * change + 2 * scatter)


def turns(x: Floats, kinds: Sequence[str], at: Sequence[Span] = ()) -> bool:
    """Exactly these peaks and troughs, in order."""
    found = see.find_turns(x)
    return [sign for _, sign in found] == [SIGNS[kind] for kind in kinds] and _placed([p for p, _ in found], at)


def bend(x: Floats, kind: str) -> bool:
    """Accelerating, saturating or straight, by the share of the change that the first half makes."""
    y = see.outline(x, FEWEST_CYCLES)
    if abs(y[-1] - y[0]) < 0.5 * see.extent(y):
        return False
    done = (y - y[0]) / (y[-1] - y[0])
    if kind == "straight":
        return see.rms(signal.detrend(done)) <= 0.05
    early = float(see.cut(done, (0.45, 0.55)).mean())
    return {"accelerating": early <= 0.38, "saturating": early >= 0.62}[kind]


def cycle(x: Floats, period: float | None = None, count: float | None = None, present: bool = True) -> bool:
    """A repeating pattern: its period within 10%, its count within half a cycle or 5%."""
    found = see.find_cycle(x)
    if found is None:
        return not present
    right_period = period is None or abs(found.period - period) <= 0.1 * period
    right_count = count is None or abs(len(x) / found.period - count) <= max(0.5, 0.05 * count)
    return present and right_period and right_count


def texture(x: Floats, kind: str) -> bool:
    """Smooth, light or noisy, by the noise as a share of the standard deviation."""
    low, high = ROUGHNESS[kind]
    return low <= see.noise(x) / max(float(see.despiked(x).std()), 0.1 * see.extent(x)) <= high


def swing(x: Floats, direction: str) -> bool:
    """The fluctuations of the last third are half as large again as those of the first, or the reverse."""
    early, late = (see.rms(signal.detrend(see.cut(x, span))) for span in ((0, 1 / 3), (2 / 3, 1)))
    return late > 1.5 * early if SIGNS[direction] > 0 else early > 1.5 * late


def _placed(places: Sequence[float], at: Sequence[Span]) -> bool:
    return all(low <= place <= high for place, (low, high) in zip(places, at, strict=False))


def _counted(find: Callable[[Floats], list[tuple[float, int]]]) -> Callable[..., bool]:
    def rule(x: Floats, direction: str | None = None, count: int | Span = 1, at: Sequence[Span] = ()) -> bool:
        """This many events (a number, or the least and most) in that direction, each in its window."""
        places = [place for place, sign in find(x) if direction is None or sign == SIGNS[direction]]
        least, most = (count, count) if isinstance(count, int) else count
        return least <= len(places) <= most and _placed(places, at)

    return rule


def value(x: Floats, of: str, equals: float, tolerance: float, span: Span = WHOLE) -> bool:
    """The level, start, end, peak or trough, read either from the points or through their noise."""
    part, light = see.cut(x, span), see.cut(see.smoothed(x, 0.04), span)
    readings = {
        "level": (np.median(part), see.cut(see.despiked(x), span).mean()),
        "start": (part[0], light[0]),
        "end": (part[-1], light[-1]),
        "peak": (part.max(), light.max()),
        "trough": (part.min(), light.min()),
    }
    return any(abs(reading - equals) <= tolerance for reading in readings[of])


def bounds(x: Floats, tolerance: float, low: float = -np.inf, high: float = np.inf) -> bool:
    return bool(low - tolerance <= x.min() and x.max() <= high + tolerance)


def variables(sample: Floats, count: int) -> bool:
    return len(sample) == count


def relation(sample: Floats, kind: str, pair: Sequence[int] | None = None) -> bool:
    """Positive, negative or unrelated, between one pair of variables or all pairs."""
    low, high = {"positive": (0.6, 1.0), "negative": (-1.0, -0.6), "unrelated": (-0.45, 0.45)}[kind]
    pairs = [tuple(pair)] if pair else list(combinations(range(len(sample)), 2))
    present = bool(pairs) and max(map(max, pairs)) < len(sample)
    return present and all(low <= see.correlation(sample[a], sample[b]) <= high for a, b in pairs)


def lag(sample: Floats, steps: int) -> bool:
    """The second variable matches the first best when it is this many steps behind, within 20% or one step."""
    if len(sample) < 2:
        return False
    first, second = signal.detrend(sample[:2])
    reach, slack = 2 * steps + 2, max(1, round(0.2 * steps))
    lags = np.arange(-reach, reach + 1)
    match = np.array([see.correlation(np.roll(first, k)[reach:-reach], second[reach:-reach]) for k in lags])
    return any(abs(lags[i] - steps) <= slack for i in signal.find_peaks(match, max(0.6, match.max() - 0.05))[0])


SERIES_RULES: dict[str, Callable[..., bool]] = {
    **{rule.__name__: rule for rule in (trend, turns, bend, cycle, texture, swing, value, bounds)},
    "spikes": _counted(see.find_spikes),
    "shifts": _counted(see.find_shifts),
}
SAMPLE_RULES: dict[str, Callable[..., bool]] = {"variables": variables, "relation": relation, "lag": lag}


def arguments(check: Check) -> dict[str, Any]:
    return {name: given for name, given in check.items() if name not in ("rule", "variable")}


def tolerance_of(checks: Sequence[Check], variable: int) -> float:
    """5% of the range of the values stated for a variable, or of the value where there is only one."""
    own = [check for check in checks if check["rule"] in VALUE_RULES and check.get("variable", 0) == variable]
    stated = [check[name] for check in own for name in ("equals", "low", "high") if name in check]
    return VALUE_TOLERANCE * float(np.ptp(stated) or abs(stated[0]))


def passes(sample: Floats, check: Check, checks: Sequence[Check]) -> bool:
    """Whether a (variables, length) sample meets one of a request's `checks`."""
    name, variable, given = check["rule"], check.get("variable", 0), arguments(check)
    if variable >= len(sample) or not np.isfinite(sample).all():
        return False
    if name in SAMPLE_RULES:
        return SAMPLE_RULES[name](sample, **given)
    if name in VALUE_RULES:
        given["tolerance"] = tolerance_of(checks, variable)
    return SERIES_RULES[name](sample[variable], **given)
