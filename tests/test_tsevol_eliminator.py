from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest

from chatts_mm import Series, SeriesSet
from chatts_mm.attributes import Attributes, Event, Noise, Season, Trend
from chatts_mm.data_gen.dialogue import Dialogue
from chatts_mm.data_gen.files import File
from chatts_mm.data_gen.generator import Sample
from chatts_mm.data_gen.groups import Group, local_group, shape_group
from chatts_mm.data_gen.threads import Thread
from chatts_mm.data_gen.tsevol.eliminator import contradicts, fault
from chatts_mm.data_gen.tsevol.pools import Pool
from chatts_mm.dice import Dice
from chatts_mm.encoders.taxonomy import EVENTS, direction
from chatts_mm.generation.catalogue import draw_metrics, metric_named, metrics
from chatts_mm.measure.grammar import parse_call

TRENDS = {
    "increasing": ("{} is increasing.", "Overall, {} shows an upward trend.", "{} keeps climbing.", "{} trends up."),
    "decreasing": ("{} is decreasing.", "The trend of {} is downward.", "{} declines over time.", "{} is falling."),
    "steady": ("{} is steady.", "{} has no clear trend.", "The trend of {} is flat.", "{} is stable, not rising."),
    "mixed": ("{} rises and falls.", "{} has a mixed trend."),
}
CYCLES = {
    True: ("{} is periodic.", "{} follows a regular cycle.", "There is clear seasonality in {}."),
    False: ("{} is not periodic.", "{} shows no sign of a cycle.", "{} doesn't repeat.", "{} is aperiodic."),
}
NOISES = {
    True: ("{} is noisy.", "{} is not smooth.", "{} carries considerable noise."),
    False: ("{} has almost no noise.", "{} isn't noisy.", "The curve of {} is smooth."),
}
RELATIONS = {
    1: ("{} and {} move together.", "{} is positively correlated with {}."),
    -1: ("{} and {} move in opposite directions.", "{} is inversely related to {}."),
    0: ("{} and {} are unrelated.", "There is no correlation between {} and {}.", "{} is not correlated with {}."),
}
EVENT = ("{} has a {} at point {}.", "In {}, a {} begins around index {}.", "{} shows a {} near point {}, so check it.")


def pools(count):
    dice = Dice(5)
    groups = ((shape_group, local_group)[i % 2](dice, 3, 256) for i in range(2 * count))
    whole = [group for group in groups if all(np.isfinite(sample.values).all() for sample in group.samples)]
    return [Pool(draw_metrics(dice, 3), group) for group in whole[:count]]


def planted(dice, pool):
    """A kind of fault, a question, a right answer, and the same answer with that fault."""
    name, drawn, values = pool.names[0], pool.attributes(0), pool.group.samples[0].values
    kind, asked = drawn.trend.kind, f"What stands out in {name}?"

    def said(wordings, *names):
        return dice.choice(wordings).format(name, *names)

    trend = said(TRENDS[kind])
    yield "trend", asked, trend, said(TRENDS[dice.choice([other for other in TRENDS if other != kind])])
    for topic, wordings, has in (
        ("cycle", CYCLES, drawn.season.period > 0),
        ("noise", NOISES, drawn.noise.kind == "noisy"),
    ):
        yield topic, asked, f"{trend} {said(wordings[has])}", f"{trend} {said(wordings[not has])}"
    noisy = drawn.noise.kind == "noisy"
    verdicts, grounds = ("No", "Yes"), said(NOISES[noisy])
    yield "yes or no", f"Is {name} noisy?", f"{verdicts[noisy]}. {grounds}", f"{verdicts[not noisy]}. {grounds}"
    frame = dice.choice(("The maximum of {} is {:.4g}.", "{} peaks at {:.4g}.", "{} reaches about {:.3g} at most."))
    off = values.max() * dice.choice((0.5, 0.8, 1.2, 2))
    yield "figure", asked, frame.format(name, values.max()), frame.format(name, off)
    stranger = dice.choice([metric.name for metric in metrics() if metric.domain != pool.metrics[0].domain])
    yield "absent metric", asked, trend, trend.replace(name, stranger)
    yield "empty", asked, trend, dice.choice(("", " ", "..."))
    for event in drawn.events[:1]:
        right, kinds = said(EVENT, event.kind, event.start), [one.kind for one in drawn.events]
        for topic, sign in (("event type", 1), ("direction", -1)):
            others = [k for k in EVENTS if direction(k) == sign * direction(event.kind) and k not in kinds]
            if others:
                yield topic, asked, right, said(EVENT, dice.choice(others), event.start)
        yield "position", asked, right, said(EVENT, event.kind, (event.start + dice.between(70, 180)) % 256)
        yield "negation", asked, right, f"{name} has no {event.kind}."
    r = pool.correlation(0, 1)
    if not pool.are_tied(0, 1) or r > 0.3:
        sign = int(np.sign(r)) * (abs(r) >= 0.3)
        wrong = dice.choice([other for other in RELATIONS if other != sign])
        yield "correlation", asked, said(RELATIONS[sign], pool.names[1]), said(RELATIONS[wrong], pool.names[1])


def test_planted_faults_are_caught_and_right_answers_kept():
    dice, caught, lost = Dice(0), defaultdict(list), []
    for pool in pools(100):
        for kind, question, right, wrong in planted(dice, pool):
            lost.append(fault(question, right, pool))
            caught[kind].append(fault(question, wrong, pool) is not None)
        told = dice.choice(pool.facts)
        lost.append(fault(told.question, told.text, pool, "Why?"))
        caught["leak"].append(fault(f"{told.text} {told.question}", told.text, pool) is not None)
        caught["repeat"].append(fault(told.question, told.text, pool, told.question.lower()) is not None)
    shares = {kind: round(sum(some) / len(some), 2) for kind, some in caught.items()}
    everything = np.concatenate(list(caught.values()))
    print(
        f"caught {sum(everything)} of {len(everything)}, kept {lost.count(None)} of {len(lost)}", shares, Counter(lost)
    )
    assert len(shares) == 14 and min(shares.values()) >= 0.9 and np.mean(everything) >= 0.98
    assert lost.count(None) / len(lost) >= 0.98


def test_every_seed_passes():
    for pool in pools(20):
        assert [(f.text, reason) for f in pool.facts if (reason := fault(f.question, f.text, pool))] == []


def ramp_with_a_spike():
    values = np.linspace(20, 60, 100)
    values[30] += 50
    spike = Event("upward spike", 30, 31, 50.0)
    return Sample(
        values, Attributes(Trend("increasing", 20, 40), Season(), Noise("almost no noise", 0), [spike]), "smooth"
    )


@pytest.mark.parametrize(
    ("question", "answer", "reason"),
    [
        ("Does CPU pass 90?", "No. Its maximum is 82.1, which is below 90.", None),
        ("Does CPU pass 90?", "Yes, its maximum of 82.1 is above 90.", "figure"),
        ("Does CPU pass 90?", "The maximum is 90.", "figure"),
        ("What is the mean of CPU?", "The mean is 82.1.", "figure"),
        ("What is the mean of CPU?", "CPU is increasing.", "off the question"),
        ("Is the top of CPU above 82.1?", "Yes, the maximum is 82.1.", "figure"),
        ("Is the top of CPU above 80?", "Yes, the maximum is 82.1%.", None),
        ("How high does CPU go?", "82.1 mg", "figure"),
        ("What is CPU at point 30?", "CPU at point 30 is 82.1.", None),
        ("What is CPU at point 30?", "CPU at point 30 is 60.", "figure"),
        ("What is CPU at point 30?", "It has a spike at point 30.", "off the question"),
        ("Where is the maximum?", "The maximum is at point 99.", "position"),
        ("Is CPU periodic?", "Yes.", "cycle"),
        ("Describe CPU.", "It has no dip, cycle or noisy stretch, but it does have a spike at point 30.", None),
        ("Describe CPU.", "It has two local events.", "figure"),
        ("Describe CPU.", "It has a downward spike at point 30.", "direction"),
        ("Describe CPU.", "It has an upward spike at point 30, with an amplitude of 40.", "figure"),
        ("Describe CPU.", "It is rising. If it were periodic, that could point to a scheduled job.", None),
        ("Why did CPU jump?", "The spike at point 30 may be due to Memory Usage.", None),
        ("Describe CPU.", "Memory Usage is increasing.", "absent metric"),
        ("Describe CPU.", "Widget Pressure is increasing.", "absent metric"),
        ("CPU is decreasing. Where is its spike?", "At point 30.", "trend"),
        ("CPU is increasing. What is its trend?", "It is rising.", "leaks its answer"),
        ("Which trend has CPU?\nA) It is rising\nB) It is falling", "A) It is rising.", None),
        ("Describe CPU.", "It is an important metric.", "nothing to check"),
        ("CPU matters.", "It is rising.", "no question and answer"),
    ],
)
def test_the_reason_names_the_fault(question, answer, reason):
    assert fault(question, answer, Pool([metric_named("cpu utilization")], Group([ramp_with_a_spike()], []))) == reason


def test_a_question_must_add_to_its_parent():
    pool, parent = Pool([metric_named("cpu utilization")], Group([ramp_with_a_spike()], [])), "Is CPU periodic?"
    assert fault("Is CPU a periodic variable?", "It has no cycle.", pool, parent) == "repeats its parent"
    assert fault("Is CPU periodic or noisy?", "It has no cycle.", pool, parent) is None


def test_a_measured_verdict_must_agree_with_the_attributes_of_the_whole_series():
    def is_rejected(sample, call, blend=1):
        dialogue = Dialogue(SeriesSet((Series("cpu", sample.values * blend),)), [sample], True)
        return contradicts(Thread(Dice(0), File(dialogue, [("cpu",)])).asking("?", [parse_call(call)], True), dialogue)

    sample = ramp_with_a_spike()
    steady = replace(sample, attributes=replace(sample.attributes, trend=Trend("steady", 20, 40)))
    eventless = replace(sample, attributes=replace(sample.attributes, events=[]))
    assert not is_rejected(sample, "describe cpu") and not is_rejected(steady, "trend cpu|time the first 20 points")
    assert is_rejected(steady, "trend cpu") and is_rejected(eventless, "events cpu|kind spike")
    assert is_rejected(sample, "events cpu", blend=0.1)
