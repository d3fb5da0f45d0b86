"""What one series did during an incident, measured for the rules that ask."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chatts_mm.detection import telling
from chatts_mm.detection.dossier import Dossier, Incident
from chatts_mm.detection.findings import nearby
from chatts_mm.detection.readings import Readings
from chatts_mm.detection.result import Movement
from chatts_mm.detection.rulebook import Symptom
from chatts_mm.measure.amounts import parse_duration
from chatts_mm.measure.grammar import Call
from chatts_mm.measure.subject import Indices, Subject
from chatts_mm.measure.thresholds import Breach
from chatts_mm.series import Floats, Series

_FLANK = 12
"""The fewest readings that make a level: that before an incident, or that after a shift."""
_CONTEXT = 2000
_WAYS = {1: ("up", "odd"), -1: ("down", "odd"), 0: ("odd",)}


@dataclass(frozen=True)
class Conduct:
    """`ways` are the rules' words that are true of it, from row `first` to row `last` of the series."""

    ways: tuple[str, ...]
    first: int
    last: int
    said: str


class Witness:
    def __init__(self, series: Series, report: Dossier) -> None:
        self.name, self.subject, self.places = series.name, Subject.of(series), report.places[series.name]
        self._report = report
        self._movements = [one for found in report.intervals for one in found.movements if one.series == series.name]
        self._breaches: dict[Symptom, Breach] = {}

    def shows(self, symptom: Symptom, incident: Incident) -> Conduct | None:
        """A stated limit is tested as it stands, whichever way the series moved."""
        if symptom.limits:
            return self._breached(symptom, incident)
        near = [self._moved(movement) for movement in self._near(incident)] or self._measured(incident)
        fitting = (conduct for conduct in near if symptom.way in conduct.ways)
        return next((one for one in fitting if symptom.way == "steady" or self._lasts(one, symptom.hold)), None)

    def calm_until(self, conduct: Conduct) -> int:
        """The place of its last reading before the conduct began. Another series led only if it had moved by then."""
        before = int(np.searchsorted(self.subject.rows, conduct.first)) - 1
        return int(self.places[self.subject.rows[before]]) if before >= 0 else -1

    def breach(self, symptom: Symptom) -> Breach:
        if symptom not in self._breaches:
            stated = (*symptom.limits, *([("for", symptom.hold)] if symptom.hold else ()))
            call = Call("ever", arguments={key: (words,) for key, words in stated})
            self._breaches[symptom] = Breach(self.subject, call)
        return self._breaches[symptom]

    def beyond(self, symptom: Symptom, first: int, last: int) -> Conduct:
        """One run past the limit. `first` and `last` index the valid values."""
        breach, rows = self.breach(symptom), self.subject.rows
        furthest = first + int(breach.condition.margin(self.subject.values[first : last + 1]).argmax())
        when = telling.span(self.subject.clock, int(rows[first]), int(rows[last]))
        reached = self.subject.figure(self.subject.values[furthest])
        said = f"{self.name} was {breach.condition} {when} and reached {reached}"
        return Conduct((symptom.way,), int(rows[first]), int(rows[last]), said)

    def _breached(self, symptom: Symptom, incident: Incident) -> Conduct | None:
        window, runs = self._window(self._valid_places, incident), self.breach(symptom).held
        inside = ((first, last) for first, last in runs if window and first < window.stop and last >= window.start)
        run = next(inside, None)
        return self.beyond(symptom, *run) if run else None

    @cached_property
    def _valid_places(self) -> Indices:
        return self.places[self.subject.rows]

    @cached_property
    def _readings(self) -> tuple[Readings, Indices]:
        readings = Readings.of(self.subject.source)
        return readings, self.places[readings.rows]

    def _window(self, places: Indices, incident: Incident) -> range:
        """The readings of the incident's time. A coarser series gives its next one, unless it has a hole there."""
        first, stop = int(np.searchsorted(places, incident.start)), int(np.searchsorted(places, incident.end, "right"))
        if first == stop:
            seconds = self._report.clock.seconds[places]
            if not 0 < first < len(places) or seconds[first] - seconds[first - 1] > 1.5 * np.median(np.diff(seconds)):
                return range(0)
        return range(
            first, min(max(stop, first + 1) + _FLANK * any(map(telling.is_shift, incident.movements)), len(places))
        )

    def _near(self, incident: Incident) -> list[Movement]:
        """Its part in the incident or, if it has none, in others of about that time."""
        reach = nearby(len(self._report.scores))
        return [one for one in incident.movements if one.series == self.name] or [
            one for one in self._movements if one.onset <= incident.end + reach and one.end >= incident.start - reach
        ]

    def _moved(self, movement: Movement) -> Conduct:
        first, last = self._report.rows(self.name, movement.onset, movement.end)
        if telling.is_shift(movement):  # it holds until the series shifts back
            back = [one for one in self._movements if telling.is_shift(one) and one.direction != movement.direction]
            end = min((one.onset for one in back if one.onset > movement.end), default=len(self._report.scores))
            last = self._report.rows(self.name, movement.onset, end - 1)[1]
        ways = _WAYS[movement.direction] + ("steady",) * (movement.kind == "stuck")
        return Conduct(ways, first, last, f"{movement.kind} in {self.name} {telling.size(self._report, movement)}")

    def _measured(self, incident: Incident) -> list[Conduct]:
        """For a series in which the detector found nothing: a rule may name a smaller move than raises an alarm."""
        readings, places = self._readings
        if not (window := self._window(places, incident)):
            return []
        direction, before, during = _change(readings.values, window)
        level = telling.estimate(during, before if direction else 0, self.subject.unit) + " a step" * readings.counter
        first, last = int(readings.rows[window[0]]), int(readings.rows[window[-1]])
        if not direction:
            return [Conduct(("steady",), first, last, f"{self.name} was as usual at about {level}")]
        away = direction * (readings.values[window.start : window.stop] - before) >= abs(during - before) / 2
        said = f"{self.name} went from about {telling.estimate(before, during, self.subject.unit)} to {level}"
        return [Conduct(_WAYS[direction], int(readings.rows[window[int(away.argmax())]]), last, said)]

    def _lasts(self, conduct: Conduct, hold: str | None) -> bool:
        """As for a limit, a reading spans no time, but a dated value stands for its whole period."""
        least, clock = 0 if hold is None else parse_duration(hold), self.subject.clock
        if isinstance(least, int):
            return conduct.last - conduct.first + 1 >= least
        own = 1.05 * clock.step * (clock.grain != "point")
        return bool(clock.seconds[conduct.last] - clock.seconds[conduct.first] + own >= least.total_seconds())


def _change(values: Floats, window: range) -> tuple[int, float, float]:
    """The direction of a change that is rare in this series, or 0; and the means before and within the window."""
    width, context = len(window), max(_CONTEXT, 20 * len(window))
    lead, start = min(window.start, max(width, _FLANK)), max(0, window.start - context)
    local = values[start : window.stop + context]
    centre = float(np.median(local))
    sums = np.r_[0, np.cumsum(local - centre)]
    within = (sums[lead + width :] - sums[lead:-width]) / width
    before = (sums[lead:-width] - sums[: -width - lead]) / max(lead, 1)
    changes, at = within - before, window.start - start - lead
    others = np.delete(changes, slice(max(0, at - width), at + width + lead))
    others = others if len(others) >= 8 * width else changes
    usual = np.median(others)
    common, rare = np.quantile(np.abs(others - usual), (0.9, 0.99))
    floor = 1e-9 * float(np.abs(local).max())
    moved = abs(changes[at] - usual) > max(2 * common, rare, floor) and changes[at] * (changes[at] - usual) > 0
    return int(np.sign(changes[at])) * bool(moved), centre + float(before[at]), centre + float(within[at])
