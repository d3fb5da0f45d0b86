"""A subject made ready to be judged: bounded in length, standardised, and split into trend, cycle and noise."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np
import scipy

from chatts_mm import wording
from chatts_mm.measure import printing
from chatts_mm.measure.claims.fitting import FLOOR, Fit, decompose, persistence
from chatts_mm.measure.claims.regimes import Piece, lines, split, without_mimics
from chatts_mm.measure.claims.stretches import Anomaly, pattern, robust_std
from chatts_mm.measure.conditions import runs
from chatts_mm.measure.excerpts import block_means
from chatts_mm.measure.selection import Request
from chatts_mm.measure.subject import Subject
from chatts_mm.series import Floats, Mask

_MAX_POINTS = 32768
FINE = 4096
"""So many of the latest points stand for a long series in what needs neighbouring points."""
_T = TypeVar("_T")


def remembered(measure: Callable[["Sample"], _T]) -> Callable[["Sample"], _T]:
    """Measure each sample once."""
    return wraps(measure)(lambda sample: sample.once(measure, lambda: measure(sample)))


def standing_out(values: Floats, floor: float) -> tuple[Floats, float]:
    """Each point's distance from the median of its neighbours, and the usual size of that."""
    moved = values - scipy.ndimage.median_filter(values, 9, mode="mirror")
    steps = np.abs(np.diff(values))
    # Counts and rounded readings repeat themselves, so their median step says nothing.
    grain = float(np.median(steps[steps > 0])) / 2 if 0.1 < np.mean(steps > 0) < 0.7 else 0.0
    usual = max(robust_std(moved), robust_std(np.diff(values)) / np.sqrt(2))
    # Where spikes are many, the calmest steps tell the noise. For Gaussian noise this is 1.6 times too high.
    calmest = 4.5 * float(np.quantile(steps, 0.2)) if len(steps) >= 60 and np.mean(steps > 0) > 0.95 else usual
    return moved, max(min(usual, calmest), grain, floor)


class Sample:
    """`y` is the values less `centre` over `scale`, and `x` their positions from 0 to 1. A long series is averaged."""

    def __init__(self, subject: Subject, request: Request, whole: "Sample | None" = None) -> None:
        self.subject, self.request, self.whole, self.name = subject, request, whole or self, subject.name
        self.differenced: Sample | None = None
        """The sample of which this is the steps."""
        self._known: dict[Hashable, Any] = {}
        self.peak = max(abs(float(subject.values.max())), abs(float(subject.values.min()))) or 1.0
        reduced, self.block = block_means(subject.values / self.peak, _MAX_POINTS)
        reduced[-1] = np.mean(subject.values[-self.block :] / self.peak)  # a short last block would stand out
        self.places = self._places()
        self.span = float(self.places[-1] - self.places[0]) or 1.0
        self.x = (self.places - self.places[0]) / self.span
        moved, usual = standing_out(reduced, 0.05 * float(reduced.std())) if len(reduced) > 8 else (0 * reduced, 1.0)
        slope = float(np.median(np.abs(np.diff(reduced, append=reduced[-1]))))  # the tip of a sawtooth stands out too
        calm = np.where(np.abs(moved) > 5 * max(usual, 1.2 * slope), reduced - moved, reduced)
        spread = next((float(v.std()) for v in (calm, reduced) if v.std() > 1e-14), 0.0)
        self.varies = spread > 0
        self.centre, self.scale = float(calm.mean()) * self.peak, (spread or 1.0) * self.peak
        self.y, self._despiked = ((v - calm.mean()) / (spread or np.inf) for v in (reduced, calm))

    def _places(self) -> Floats:
        """In steps, by the clock where rows are missing from it."""
        subject, clock = self.subject, self.subject.clock
        if self.block == 1 and len(subject.source) <= 10**6 and clock.grain not in ("month", "year"):
            places = subject.seconds / clock.step
            if (np.diff(places) > 0).all():
                return places
        return subject.rows[:: self.block].astype(np.float64)

    def __len__(self) -> int:
        return len(self.y)

    def once(self, key: Hashable, make: Callable[[], _T]) -> _T:
        if key not in self._known:
            self._known[key] = make()
        known: _T = self._known[key]
        return known

    def cut(self, keep: Mask | slice, label: str = "") -> "Sample":
        subject = replace(self.subject.keep(keep), label=f"{self.subject.label} {label}".strip())
        return Sample(subject, self.request, self.whole)

    def part(self, index: int, parts: int) -> "Sample":
        length = len(self.subject.values)
        start = min(index * length // parts, length - 1)
        label = f"({('first', 'middle', 'last')[index * 2 // (parts - 1)]} {'half' if parts == 2 else 'third'})"
        keep = slice(start, max((index + 1) * length // parts, start + 1))
        return self.once((index, parts), lambda: self.cut(keep, label))

    def after(self, how: str) -> "Sample":
        """The sample after differencing, detrending or deseasoning."""
        subject = replace(self.subject, label=f"{self.subject.label} after {how}")
        if how == "differencing":
            values, subject = np.diff(subject.values), subject.keep(slice(1, None))
        else:
            part = self.fit.trend(self.x) + self.centre / self.scale if how == "detrending" else self.cycle
            values = subject.values - self.scale * np.repeat(part, self.block)[: len(subject.values)]
        exact = np.ptp(values) < (2 * FLOOR * abs(values.mean()) if how == "differencing" else 10 * FLOOR * self.scale)
        changed = Sample(
            replace(subject, values=np.full_like(values, values.mean()) if exact else values), self.request
        )
        changed.differenced = self if how == "differencing" else None
        return changed

    @cached_property
    def fine(self) -> "Sample":
        """Itself, or its latest points if it had to be averaged."""
        return self if self.block == 1 else self.cut(slice(-FINE, None))

    @cached_property
    def flat(self) -> Mask:
        """The one stretch, if any, in which a moving series abruptly stands still."""
        steps, mask = np.abs(np.diff(self.y)), np.zeros(len(self), bool)
        if len(self) < 16 or not (usual := float(np.quantile(steps, 0.75))):
            return mask
        firsts, lasts = runs(steps <= 0.25 * usual)
        if not len(firsts):
            return mask
        *_, second, longest = np.r_[0, np.sort(lasts - firsts + 1)]
        first, last = firsts[(lasts - firsts).argmax()], lasts[(lasts - firsts).argmax()] + 1
        edges = np.r_[steps[max(0, first - 4) : first], steps[last : last + 4]]
        long = longest >= max(1.5 * np.log(len(self)), 1.8 * second) and len(edges)
        mask[first : last + 1] = long and np.ptp(self.y[first : last + 1]) < usual < 1.5 * edges.max()
        return mask if (~mask).sum() >= 8 else np.zeros(len(self), bool)

    def _fitted(self, values: Floats) -> Fit:
        x, y = self.x[~self.flat], values[~self.flat]
        if len(y) < 5:
            line = np.polyfit(x - 0.5, y, 1)[::-1] if len(y) > 1 else np.zeros(2)
            return Fit(("linear", 0.0), (), np.r_[line, 0], {"linear": 1.0}, 0.0, 0.0)
        fit = without_mimics(x, y, decompose(x, y))
        if self.whole is self or (fit.waves and fit.waves[0].cycles > 3):
            return fit
        brief = decompose(x, y, 1, brief=True)
        return brief if brief.waves and brief.cost < fit.cost + 2 and (fit.waves or brief.lead > 10) else fit

    @cached_property
    def _calmed(self) -> tuple[Floats, Fit]:
        fit, moved = self._fitted(self._despiked), self.y - self._despiked
        if fit.waves and moved.any() and len(self) <= FINE:  # the near edges of two waves look like a spike
            raw = self._fitted(self.y)
            if np.median(np.abs((self.y - raw(self.x))[moved != 0] / moved[moved != 0])) < 0.25:
                return self.y, raw
        return self._despiked, fit

    @property
    def calm(self) -> Floats:
        """`y` without its spikes."""
        return self._calmed[0]

    @property
    def plain(self) -> Fit:
        """The fit with only spikes and a flat stretch left out."""
        return self._calmed[1]

    def _split(self, fit: Fit, cycle: Floats) -> tuple[list[Piece], float]:
        x = self.x[~self.flat]
        if len(x) < 12 or not self.varies:
            return [], -np.inf
        pieces, gain = split(x, (self.calm - cycle)[~self.flat], fit.trend(x))
        return pieces, gain + np.log(len(x)) * (fit.curve[0] != "linear")

    @cached_property
    def pattern(self) -> tuple[Fit, list[Anomaly]]:
        pieces, gain = self._split(self.plain, self.plain.cycle(self.x))
        if gain > 0 and 2 <= len(pieces) <= 4 and max(persistence(piece.left) for piece in pieces) < 0.5:
            return self.plain, []  # a few regimes say it all
        return pattern(self.x[~self.flat], self.calm[~self.flat], self.plain, -self.centre / self.scale)

    @cached_property
    def regimes(self) -> tuple[list[Piece], float]:
        """Straight pieces under the cycle, and by how many nats they beat the one trend."""
        return ([], -np.inf) if self.pattern[1] else self._split(self.fit, self.cycle)

    @property
    def fit(self) -> Fit:
        return self.pattern[0]

    @cached_property
    def cycle(self) -> Floats:
        """The fitted waves and, given enough cycles, whatever else repeats with them."""
        cycle = self.fit.cycle(self.x)
        for wave in self.fit.waves:
            if wave.cycles >= 8:
                bins = int(min(len(self) / wave.cycles + 0.5, 96))
                phases = np.rint(self.x * wave.cycles * bins).astype(int) % bins
                left = self.calm - self.fit.trend(self.x) - cycle
                extra = np.array([np.median(left[phases == i]) if i in phases else 0 for i in range(bins)])[phases]
                cycle = cycle + extra * ((left - extra).var() < left.var() * (1 - 3 * bins / len(self)))
        return cycle

    @cached_property
    def regular(self) -> Mask:
        """The points outside the stretches that depart from the pattern."""
        mask = ~self.flat
        for one in self.pattern[1]:
            mask &= (self.x < one.start) | (self.x > (one.end if one.kind != "speed" else 1))
        return mask if mask.sum() >= 12 else ~self.flat

    @cached_property
    def left(self) -> Floats:
        """What the cycle and the trend, or the regimes, leave."""
        pieces, gain = self.regimes
        baseline = lines(self.x, pieces) if gain > 3 and pieces[1:] else self.fit.trend(self.x)
        return np.asarray(self.y - self.cycle - baseline)

    @cached_property
    def residual(self) -> Floats:
        """The noise: what is left at the regular points, with wild ones reined in."""
        left = self.left[self.regular]
        reach = 4 * float(np.quantile(np.abs(left - np.median(left)), 0.9)) / 1.645
        return np.asarray((left - np.median(left)).clip(-reach, reach))

    @cached_property
    def memory(self) -> float:
        """The noise's lag-1 autocorrelation; none if there is no noise."""
        return float(persistence(self.residual)) if self.residual.std() > FLOOR / 2 else 0.0

    def index(self, x: float) -> int:
        """The subject's point at a position."""
        return min(int(np.searchsorted(self.x, x)), len(self) - 1) * self.block

    def size(self, value: float) -> str:
        return printing.quantity(float(f"{value:.3g}"), self.subject.unit)

    def level(self, value: float) -> str:
        return self.subject.figure(printing.rounded(value, self.scale))

    def steps(self, count: float) -> str:
        clock = self.subject.clock
        if clock.wall is None:
            return wording.counted(round(count, 1), "point")
        return clock.length((round(count) if count > 5 else round(count, 1)) * clock.step)
