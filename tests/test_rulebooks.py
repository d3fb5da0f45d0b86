"""Rulebooks, with a table of restatements in the model's place."""

from copy import copy
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from chatts_mm import Chat, InputError, detect, read_series
from chatts_mm.data_gen.threads import sentence
from chatts_mm.detection import routes
from chatts_mm.detection.rulebook import Rule, read_rules
from chatts_mm.detection.rules import with_rules
from chatts_mm.measure.grammar import parse_call
from chatts_mm.measure.names.resolve import NameResolver
from chatts_mm.measure.runtime import Runtime
from chatts_mm.model.constraints import sentence_fits
from chatts_mm.model.engine import Sampling

LOCKS, BUSY = "If cpu rises before latency, look for a $name [lock].", "When cpu is high, e.g. at noon, add a node."
DISK, LEAK = "Page someone if disk queue spikes.", "Memory up means a leak."
CLAUSES = {LOCKS: "|up cpu|first|up latency", BUSY: "|up cpu", DISK: "|up disk queue", LEAK: "|up Memory"}


def restate(route, text):
    return parse_call(route + next((clauses for rule, clauses in CLAUSES.items() if rule in text), ""))


@pytest.fixture(scope="module")
def data():
    """From 10:00 cpu is high for an hour, and from 10:15 latency; traffic sags too little for an alarm of its own."""
    noise = np.random.default_rng(0).normal(size=(5, 900)).clip(-2.5, 2.5)
    levels = {"cpu (%)": 30, "latency (ms)": 100, "memory (GiB)": 50, "node a load": 20, "node b load": 20}
    frame = pd.DataFrame(
        noise.T + list(levels.values()), pd.date_range("2025-03-03", periods=900, freq="5min"), [*levels]
    )
    frame.loc["2025-03-04 10:00":"2025-03-04 11:00", "cpu (%)"] = 95 + noise[0, :13]
    frame.loc["2025-03-04 10:15":"2025-03-04 11:00", "latency (ms)"] += 800
    frame.loc["2025-03-04 10:00":"2025-03-04 11:00", "node b load"] -= 2
    return read_series(frame)


@pytest.fixture(scope="module")
def apply(data):
    found = detect(data)
    assert len(found.intervals) == 1
    return lambda *clauses: with_rules(
        found, [Rule.of(one, parse_call(f"rule|{one}")) for one in clauses], NameResolver(data)
    )


@pytest.mark.parametrize(
    "text",
    [
        f"Our runbook:\n1. {LOCKS}\n2. {BUSY}\nWhich fits?",
        f"- {LOCKS}\n\n* {BUSY}",
        f"{LOCKS}\r\n{BUSY}\r\nthanks",
        f"Use these: 1) {LOCKS} 2) {BUSY} Which fits?",
        f"Rule 1: {LOCKS} Rule 2: {BUSY}",
        f"Here is what we do. {LOCKS} {BUSY} Does one of them fit?",
        f"- {LOCKS} - {BUSY}",
        f"1. {LOCKS.replace('before ', 'before' + chr(10) + '   ')}\n2. {BUSY}",
    ],
)
def test_rules_are_found_however_they_are_laid_out(text):
    assert [rule.text for rule in read_rules(text, restate)] == [LOCKS, BUSY]


def test_a_remedy_stays_with_the_rule_before_it_and_a_heading_with_the_rule_after_it():
    def texts(text):
        return [rule.text for rule in read_rules(text, restate)]

    assert texts(f"{LOCKS} Kill it. {BUSY} Tell Sam.") == [f"{LOCKS} Kill it.", f"{BUSY} Tell Sam."]
    assert texts(f"## Locks\n{LOCKS}\n## Load\n{BUSY}") == [f"Locks: {LOCKS}", f"Load: {BUSY}"]
    assert texts(f"Locks. {LOCKS} Load. {BUSY}") == [f"Locks. {LOCKS}", f"Load. {BUSY}"]
    assert texts(f"Overload. {BUSY} Tell Sam.") == [f"Overload. {BUSY} Tell Sam."]
    assert texts("") == texts("---\n1.\nWhich?") == []
    with pytest.raises(InputError, match="at most 150"):
        read_rules("a line\n" * 200, restate)


@pytest.mark.parametrize(
    ("clauses", "fits"),
    [
        ("up cpu|up latency", True),
        ("up cpu|down latency", False),
        ("odd latency|steady memory", True),
        ("odd memory", False),
        ("steady cpu", False),
        ("down node b load", True),
        ("down load", True),
        ("steady load", False),
        ("up latency|above 0.8 s", True),
        ("up latency|above 1 second", False),
        ("down memory|below 60 GiB|up cpu", True),
        ("up cpu|above 90%|for 1 hour", True),
        ("up cpu|above 90%|for 2 hours", False),
        ("up latency|for 30 minutes", True),
        ("up latency|for 1 hour", False),
        ("up latency|for 10 readings", True),
        ("up cpu|first|up latency", True),
        ("up cpu|up latency|first", False),
        ("up cpu|down memory|or|up latency", True),
        ("up cpu|down memory|or|up latency|down memory", False),
        ("up cpu|below 5|or|above 90", True),
        ("up|for 30 minutes", True),
        ("odd|for 3 hours", False),
    ],
)
def test_a_rule_fits_only_what_was_measured(apply, clauses, fits):
    found = apply(clauses)
    assert bool(found.intervals[0].rules) == fits and found.rules[0].problem is None


def test_the_most_specific_rule_comes_first_with_its_facts(apply):
    best, plain = apply("up cpu", "up cpu|above 90%|steady memory").intervals[0].rules
    assert best.facts[0].startswith("cpu (%) was above 90% from 2025-03-04 10:00:00 to 2025-03-04 11:00:00")
    assert best.facts[1].startswith("memory (GiB) was as usual") and plain.facts[0].startswith("surge in cpu (%)")


@pytest.mark.parametrize(
    ("clauses", "note", "fits"),
    [
        ("up cpu|up disk queue", 'Not checked, because no series matches "disk queue"', False),
        ("up cpu|or|up disk queue", "Checked only in part, because no series matches", True),
        ("up latency|above 5 GB", "can't be compared with a series in ms", False),
        ("up cpu|for ages", "not understood as a duration", False),
        ("up node a load|above 22.4", "Outside any incident, node a load was above 22.4", False),
    ],
)
def test_what_could_not_be_checked_or_fits_elsewhere_is_said(apply, clauses, note, fits):
    found = apply(clauses)
    assert note in found.notes[0] and bool(found.intervals[0].rules) == fits


class Scripted:
    """An engine that asks for rules when a message speaks of them, and otherwise for the highest cpu."""

    def __init__(self):
        self.processor = SimpleNamespace(
            prompt=lambda series, turns, *_: SimpleNamespace(ids=[], turn=turns[-1]), encode=list, end_of_turn=""
        )
        self.openings = []

    def line(self, prompt, fits, *_):
        turn = prompt.turn
        if turn.steps:
            text = sentence(parse_call(turn.steps[-1].call).op, turn.steps[-1].verdict, "")
        else:
            self.openings.append(turn.question)
            text = "@detect|use rules\n" if "rules" in turn.question else "@max cpu\n"
        assert fits(text.rstrip("\n") + "\n")
        yield text


@pytest.fixture
def engine():
    return Scripted()


@pytest.fixture
def chat(data, engine):
    runtime_for = partial(Runtime, perceive=None, routes={"detect": routes.route(restate=restate)})
    return Chat(engine, runtime_for, data, unnamed=False, measure=True, sampling=Sampling())


def test_a_numbered_rulebook_is_applied_whole_and_remembered(chat):
    answer = chat.send(f"Our rules:\n1. {BUSY}\n2. {LOCKS}\n3. {DISK}\n4. {LEAK}\nWhich fits?")
    assert answer.calls == ["detect|use rules"] and answer.text.startswith("I found 1 incident. By your rules: surge")
    assert 0 < answer.text.index(f'"{LOCKS}"') < answer.text.index("moved first") < answer.text.index(f'"{BUSY}"')
    assert LEAK not in answer.text and answer.text.endswith(f'no series matches "disk queue": "{DISK}"')
    assert f'"{LOCKS}" was read as: cpu (%) up first and latency (ms) up' in [fact.value for fact in answer.evidence]
    assert chat.send("apply those rules again").text == answer.text and answer.plot()


def test_background_that_is_taken_for_rules_still_gets_the_incidents(data):
    runtime = Runtime(data, None, routes={"detect": routes.route(restate=restate)})
    result = runtime.run(parse_call("detect|use rules"), "This is from our shop. What went on?")
    assert result.verdict.startswith("found") and "none was applied" in " ".join(result.notes)


def test_rules_that_do_not_fit_are_not_claimed_to(chat, data):
    assert "no rule to apply" in chat.send("use my rules").text
    twin = copy(chat)
    assert chat.send(f"My rules:\n{LEAK}").text.startswith("I found 1 incident, and none of your rules fits: surge")
    assert "no rule to apply" in twin.send("use my rules").text
    runtime = Runtime(data, None, routes={"detect": routes.route(restate=restate)})
    for rule, wrong in ((LEAK, "ruled"), (BUSY, "unruled")):
        assert not sentence_fits(sentence("detect", wrong, ""), runtime.run(parse_call("detect|use rules"), rule), "")


def test_a_promised_closing_is_completed_when_the_model_breaks_off(chat, engine):
    lines = iter(["@detect\n", "I found $count: [$kind in $name $when, $detail]. $fi"])
    engine.line = lambda *_: iter([next(lines)])
    assert chat.send("anything odd?").text.endswith("ms. cpu (%) moved first.")


def test_rules_pasted_with_another_question_can_be_used_later(chat):
    chat.send(f"{BUSY}\nHow high did cpu go?")
    assert f'which fits "{BUSY}"' in chat.send("now use the rules").text


@pytest.mark.parametrize(("end", "looks"), [("?", 2), (".", 3)])
def test_numbered_questions_are_still_split_and_plain_ones_cost_no_extra_look(chat, engine, end, looks):
    answer = chat.send(f"1. Highest cpu{end}\n2. Top cpu{end}")
    assert answer.calls == ["max cpu"] * 2 and "\n2. " in answer.text and len(engine.openings) == looks
