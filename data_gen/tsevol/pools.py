"""The attribute pool and the correlation pool: what is true of some series, in words and as figures."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from chatts_mm.attributes import Attributes
from chatts_mm.data_gen.groups import Group
from chatts_mm.encoders.taxonomy import NOISES
from chatts_mm.generation.catalogue import Metric
from chatts_mm.measure.printing import rounded
from chatts_mm.wording import counted, number

WEAK = 0.3
"""A correlation below this is no relation."""


@dataclass(frozen=True)
class Fact:
    """A sentence, and the question that it answers. The two make a seed."""

    topic: str
    question: str
    text: str


@dataclass(frozen=True)
class Pool:
    """A metric for each of the group's series, which have no gaps. A lone series is a group with no members."""

    metrics: list[Metric]
    group: Group

    @property
    def names(self) -> list[str]:
        return [metric.name for metric in self.metrics]

    @property
    def length(self) -> int:
        return len(self.group.samples[0].values)

    def attributes(self, index: int) -> Attributes:
        return self.group.samples[index].attributes

    def are_tied(self, first: int, second: int) -> bool:
        return {first, second} <= set(self.group.members)

    def correlation(self, first: int, second: int) -> float:
        one, other = (self.group.samples[index].values for index in (first, second))
        return float(np.corrcoef(one, other)[0, 1]) if np.ptp(one) and np.ptp(other) else 0.0

    @cached_property
    def figures(self) -> list[dict[str, list[float]]]:
        """For each series, its figures by what they measure."""
        return [self._figures(index) for index in range(len(self.metrics))]

    @cached_property
    def facts(self) -> list[Fact]:
        indices = range(len(self.metrics))
        own = [fact for index in indices for fact in self._attribute_facts(index)]
        return own + [self._relation(first, second) for first, second in combinations(indices, 2)]

    def _figures(self, index: int) -> dict[str, list[float]]:
        values, drawn = self.group.samples[index].values, self.attributes(index)
        others = (other for other in range(len(self.metrics)) if other != index)
        return {
            "max": [values.max()],
            "min": [values.min()],
            "mean": [values.mean()],
            "median": [float(np.median(values))],
            "range": [np.ptp(values)],
            "start": [drawn.trend.start, values[0]],
            "end": [drawn.trend.start + drawn.trend.change, values[-1]],
            "change": [drawn.trend.change, abs(drawn.trend.change)],
            "period": [drawn.season.period] * bool(drawn.season.period),
            "amplitude": [size for size in (drawn.season.amplitude, *(e.amplitude for e in drawn.events)) if size],
            "std": [drawn.noise.std, values.std()],
            "correlation": [self.correlation(index, other) for other in others],
            "length": [self.length, *(event.end - event.start for event in drawn.events)],
        }

    def _attribute_facts(self, index: int) -> list[Fact]:
        name, drawn, values = self.names[index], self.attributes(index), self.group.samples[index].values

        def figure(value: float) -> str:
            return number(rounded(value, float(np.ptp(values))))

        trend, season = drawn.trend, drawn.season
        course = "rises and falls" if trend.kind == "mixed" else f"is {trend.kind}"
        course += " apart from its local events" * bool(drawn.events)
        ends = f"It starts at {figure(trend.start)} and ends at {figure(trend.start + trend.change)}."
        cycle = f"is periodic, with a period of {season.period:.1f} points and an amplitude of "
        cycle = cycle + figure(season.amplitude) if season.period else "is not periodic"
        noise = f"is noisy, with a standard deviation of {figure(drawn.noise.std)}"
        noise = noise if drawn.noise.kind == NOISES[1] else f"has {drawn.noise.kind}"
        count = counted(len(drawn.events), "local event") if drawn.events else "no local events"
        facts = [
            Fact("trend", f"What is the trend of {name}?", f"{name} {course}. {ends}"),
            Fact("cycle", f"Is {name} periodic?", f"{name} {cycle}."),
            Fact("noise", f"How noisy is {name}?", f"{name} {noise}."),
            Fact("count", f"How many local events does {name} have?", f"{name} has {count}."),
            Fact("mean", f"What is the mean of {name}?", f"The mean of {name} is {figure(values.mean())}."),
        ]
        for topic, word, place in (("max", "maximum", values.argmax()), ("min", "minimum", values.argmin())):
            text = f"The {word} of {name} is {figure(values[place])}, at point {place}."
            facts.append(Fact(topic, f"What is the {word} of {name}, and where?", text))
        for event in drawn.events:
            kind = f"{'an' if event.kind[0] in 'ui' else 'a'} {event.kind}"
            text = f"{name} has {kind} at point {event.start}, with an amplitude of {figure(event.amplitude)}."
            facts.append(Fact("event", f"What happens to {name} near point {event.start}?", text))
        return facts

    def _relation(self, first: int, second: int) -> Fact:
        pair, r = f"{self.names[first]} and {self.names[second]}", self.correlation(first, second)
        if not self.are_tied(first, second):
            how = "are unrelated" if abs(r) < WEAK else "move together" if r > 0 else "move in opposite directions"
            text = f"{pair} {how}, with a correlation of {r:.2f}."
        elif self.group.position is None:
            text = f"{pair} are related: they share the shape of their trend."
        else:
            text = f"{pair} are related: both have a local event near point {self.group.position}."
        return Fact("correlation", f"How are {pair} related?", text)
