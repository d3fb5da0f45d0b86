"""A subject as a shape: its events, shifts, direction and cycle, in its own times and units."""

from functools import cached_property

import numpy as np
import pandas as pd

from chatts_mm import wording
from chatts_mm.attributes import Attributes, Event, Season
from chatts_mm.encoders.normalise import bridge_gaps
from chatts_mm.encoders.taxonomy import direction, lasting
from chatts_mm.measure.changepoints import change_points
from chatts_mm.measure.clock import DAY
from chatts_mm.measure.cycles import Cycle, cycle_beside
from chatts_mm.measure.excerpts import LONG, excerpt, thinned
from chatts_mm.measure.profile import levels_around
from chatts_mm.measure.result import Fields
from chatts_mm.measure.selection import Request
from chatts_mm.measure.subject import Subject
from chatts_mm.series import Floats

_NATURAL_PERIODS = (60, 3600, DAY / 2, DAY, 7 * DAY, 365.25 * DAY)
_PHASES = 7
"""A cycle that is looked for on its own is averaged to so many points a turn."""
_STANDS_OUT = 6.0
"""In robust standard deviations from the local median: a spike that needs no encoder to see."""


def _without_wild_points(values: Floats) -> Floats:
    """A lone reading far outside all the rest takes the value before it, or it would hide any trend."""
    low, high = np.percentile(values, 10, method="higher"), np.percentile(values, 90, method="lower")
    wild = np.abs(values - (low + high) / 2) > 3 * max(high - low, 0)
    lone = wild & ~np.r_[True, wild[:-1]] & ~np.r_[wild[1:], True]
    return np.where(lone, np.roll(values, 1), values) if len(values) > 5 else values


class View:
    """A subject as the encoder sees it."""

    def __init__(self, subject: Subject, request: Request) -> None:
        self.subject, self.request = subject, request
        # Blank cells keep their place, so that a cycle keeps its phase; groups are consecutive.
        rows = subject.rows
        self.places = np.arange(len(rows)) if subject.group else rows - rows[0] if rows[0] else rows

    @cached_property
    def values(self) -> Floats:
        subject = self.subject
        return subject.values if subject.group else subject.in_place[subject.rows[0] : subject.rows[-1] + 1]

    @cached_property
    def attributes(self) -> Attributes:
        return self.request.perceive(self.values)

    @cached_property
    def filled(self) -> Floats:
        return bridge_gaps(self.values)

    def index(self, place: int) -> int:
        return min(int(np.searchsorted(self.places, place)), len(self.places) - 1)

    def marks(self, event: Event) -> tuple[int, int]:
        return self.index(event.start), self.index(event.end - 1)

    @cached_property
    def shifts(self) -> list[Event]:
        """Change points, the largest first, each with the difference between the levels on its two sides."""
        points = change_points(self.values)
        reach = np.diff([0, *points, len(self.values)]).clip(max=max(5, len(self.values) // 20))
        found = []
        for i, point in enumerate(points):
            jump = np.median(self.filled[point : point + reach[i + 1]]) - np.median(
                self.filled[point - reach[i] : point]
            )
            found.append(
                Event("sudden increase" if jump > 0 else "sudden decrease", point, point + 1, abs(float(jump)))
            )
        return sorted(found, key=lambda event: -event.amplitude)

    def _outlier(self, sign: int) -> list[Event]:
        rises = np.diff(self.filled, prepend=self.filled[0])
        suspects = (int(rises.argmax()), int(rises.argmin()), int((sign * self.filled).argmax()))
        places = np.flatnonzero(excerpt(len(rises), ((at - 50, at + 50) for at in suspects)))
        values = self.filled[places]
        moved = sign * (values - pd.Series(values).rolling(25, center=True, min_periods=1).median().to_numpy())
        place = int(moved.argmax())
        if moved[place] <= _STANDS_OUT * max(1.48 * np.median(np.abs(moved)), 0.8 * np.abs(moved).mean()):
            return []
        start = int(places[place])
        return [Event("upward spike" if sign > 0 else "downward spike", start, start + 1, float(moved[place]))]

    def events(self, kind: str | None = None) -> list[Event]:
        """The largest first. Asked for one kind, plain signal rules add what the encoder took for something else."""
        found = self.attributes.events
        if kind in ("spike", "dip"):
            sign = 1 if kind == "spike" else -1
            found = [e for e in found if direction(e.kind) == sign and not e.kind.startswith("sudden")]
            extra = self._outlier(sign)
        elif kind:
            signs = {"rise": (1,), "drop": (-1,), "shift": (1, -1)}[kind]
            found = [e for e in found if lasting(e.kind) in signs]
            extra = [e for e in self.shifts if lasting(e.kind) in signs and e.amplitude > 0.5 * self.filled.std()]
        else:
            extra = []
        found = found + [e for e in extra if not any(f.start - 3 <= e.start < f.end + 3 for f in found)]
        return sorted(found, key=lambda event: -event.amplitude)

    def row(self, event: Event) -> Fields:
        subject, (first, last) = self.subject, self.marks(event)
        before, after = levels_around(self.filled, event)
        inside = subject.values[first : last + 1]
        peak = first + int(np.abs(inside - before).argmax())
        if event.kind.startswith("sudden"):
            if (after - before) * direction(event.kind) <= 0:  # it ends the series, or is undone at once
                after = float(inside[(inside * direction(event.kind)).argmax()])
            detail = f"from {subject.figure(before)} to {subject.figure(after)}"
        else:
            detail = f"from {subject.figure(before)} to {subject.figure(subject.values[peak])}"
            detail += f" {subject.when(peak)}" if peak != first else ""
        return {
            "name": subject.name,
            "kind": event.kind,
            "when": subject.when(first),
            "position": str(subject.rows[first]),
            "size": subject.figure(event.amplitude),
            "detail": detail,
        }

    @cached_property
    def direction(self) -> str:
        """Overall, level shifts included: the fitted line must move by a fair share of the series' spread."""
        values = self.subject.values[thinned(len(self.subject.values), LONG)]
        if len(values) < 2 or not self.subject.spread:
            return "steady"
        values = _without_wild_points(values)
        low, high = np.percentile(values, (1, 99)) if len(values) > 50 else (values.min(), values.max())
        clipped, x = values.clip(low, high) - low, np.linspace(-0.5, 0.5, len(values))
        rise = float(x @ clipped / (x @ x))
        if abs(rise) <= np.clip(7 / np.sqrt(len(values) + 10), 0.9, 1.8) * clipped.std() or low == high:
            return "steady"
        return "increasing" if rise > 0 else "decreasing"

    def period(self, points: float) -> str:
        subject = self.subject
        if subject.clock.wall is None or len(subject.values) < 2 or subject.span <= 0:
            return wording.counted(round(points, 1), "point")
        natural = [period for period in _NATURAL_PERIODS if abs(points * self.step / period - 1) < 0.04]
        seconds = natural[0] if natural else round(points) * self.step
        length = "1 year" if seconds == _NATURAL_PERIODS[-1] else subject.clock.length(float(f"{seconds:.4g}"))
        return f"{length} ({wording.counted(round(seconds / self.step), 'point')})"

    @property
    def step(self) -> float:
        """The seconds from one place to the next."""
        return self.subject.span / int(self.places[-1])

    def _calendar_cycles(self, main: float) -> list[Cycle]:
        """The daily, weekly and yearly cycles beside one of `main` points, or beside none."""
        if self.subject.clock.wall is None or self.subject.span <= 0:
            return []
        periods = [seconds / self.step for seconds in _NATURAL_PERIODS[-3:]]
        return list(filter(None, (cycle_beside(self.filled, main or period / _PHASES, period) for period in periods)))

    @cached_property
    def season(self) -> Season:
        """A few turns in a long series could be chance, but not if they follow the calendar."""
        if self.attributes.season.period or len(self.values) <= 1024:
            return self.attributes.season
        clear = (Season("sine", one.period, one.amplitude) for one in self._calendar_cycles(0) if one.strength > 0.85)
        return max(clear, key=lambda season: season.amplitude, default=Season())

    def other_cycles(self) -> list[Cycle]:
        return [one for one in self._calendar_cycles(self.season.period) if one.amplitude > 0.1 * self.season.amplitude]
