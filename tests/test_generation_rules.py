from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage, signal

from chatts_mm.errors import InputError
from chatts_mm.eval.generation.cases import read_cases
from chatts_mm.eval.generation.edit_rules import edit_passes, sources
from chatts_mm.eval.generation.following import distances, evaluate_following
from chatts_mm.eval.generation.routing import OPENING, evaluate_routing, route_of
from chatts_mm.eval.generation.rules import passes, tolerance_of

STEPS = np.arange(256)
T = STEPS / 255
FLAT, HILL = np.zeros(256), np.sin(np.pi * T)
HISS, OTHER_HISS = np.random.default_rng(1).normal(size=(2, 256))
WANDER = 4 * ndimage.gaussian_filter1d(HISS, 3)
SOURCES = sources()


def wave(period):
    return np.sin(2 * np.pi * STEPS / period)


def spike(*places):
    return np.isin(STEPS, places).astype(float)


def step(place):
    return (place <= STEPS).astype(float)


def check(rule, **given):
    return {"rule": rule, **given}


def judged(shape, rule):
    sample = np.atleast_2d(shape)
    return passes(sample + np.random.default_rng(0).normal(0, 0.015, sample.shape), rule, [rule])


RULE_CASES = [
    (check("trend", direction="up"), [T, np.exp(5 * T), T + wave(32), T + 0.2 * HISS], [-T, FLAT, HILL, step(128)]),
    (check("trend", direction="down"), [-T, np.exp(-6 * T), -T + 9 * spike(220)], [T, -wave(64), HISS]),
    (check("trend", direction="flat"), [FLAT, HISS, wave(80), spike(99)], [T, HILL, step(99), 100 + 9 * T]),
    (check("trend", direction="flat", span=[0, 0.42]), [np.maximum(T, 0.5)], [T]),
    (check("turns", kinds=["peak"], at=[[0.4, 0.6]]), [HILL, HILL + 0.2 * wave(16)], [-HILL, T, np.sin(np.pi * T**3)]),
    (check("turns", kinds=["trough", "peak", "trough"]), [np.cos(4 * np.pi * T)], [-HILL, HISS]),
    (check("bend", kind="accelerating"), [T**2, -(T**3), T**2 + 0.1 * wave(16)], [T, T**0.4, HILL]),
    (check("bend", kind="saturating"), [np.log1p(9 * T), np.exp(-4 * T)], [T, T**2]),
    (check("bend", kind="straight"), [T, -T + 0.05 * HISS], [T**2, step(128), FLAT]),
    (check("cycle"), [wave(7), wave(85), wave(32) + 0.5 * HISS], [T, HILL, HISS, WANDER, step(128), spike(99)]),
    (check("cycle", period=20), [wave(20) + 9 * T, wave(20) + 4 * step(128), wave(20) * T], [wave(24), wave(40)]),
    (check("cycle", count=8), [signal.sawtooth(16 * np.pi * T), signal.square(16 * np.pi * T)], [wave(256 / 9)]),
    (check("cycle", present=False), [HISS, T], [wave(32)]),
    (check("texture", kind="smooth"), [HILL, wave(12)], [HILL + 0.1 * HISS]),
    (check("texture", kind="light"), [T + 0.03 * HISS], [99 * T, HISS]),
    (check("texture", kind="noisy"), [HISS, T + 0.1 * HISS], [T, wave(12)]),
    (check("swing", direction="up"), [T * HISS, T * wave(20)], [HISS, (1 - T) * HISS]),
    (check("spikes", direction="up", at=[[0.4, 0.6]]), [spike(128), wave(16) + 3 * spike(128)], [spike(30), HILL]),
    (check("spikes", direction="up", count=3), [T + spike(64, 128, 192)], [spike(64, 128), -spike(64, 128, 192)]),
    (check("spikes", direction="down"), [-spike(99), T - np.exp(-(((STEPS - 200) / 8) ** 2))], [-step(99), HISS]),
    (check("spikes", count=0), [HISS, wave(64), step(99), abs(T - 0.5)], [spike(99)]),
    (check("shifts", direction="up", at=[[0.4, 0.6]]), [step(128), 2 * step(128) + wave(20)], [step(50), T, HISS]),
    (check("shifts", direction="up", count=3), [step(64) + step(128) + step(192)], [step(64), T]),
    (check("shifts", count=0), [spike(99), np.exp(5 * T), HILL, wave(32)], [-step(99)]),
    (check("value", of="level", equals=50), [52 + HISS, 50 + 9 * wave(32)], [53 + HISS]),
    (check("value", of="level", equals=20, span=[0, 0.45]), [20 + 9 * step(128)], [29 - 9 * step(128)]),
    (check("value", of="start", equals=10), [10 + 90 * T], [12 + 90 * T]),
    (check("value", of="end", equals=100), [10 + 90 * T], [90 * T]),
    (check("value", of="peak", equals=80), [80 * HILL, 80 * spike(99)], [70 * HILL, 90 * HILL]),
    (check("value", of="trough", equals=-5), [5 * wave(32)], [4 * wave(32)]),
    (check("bounds", low=0, high=10), [10 * T], [11 * T, 10 * T - 1]),
    (check("variables", count=2), [[T, T]], [T, [T, T, T]]),
    (check("trend", direction="down", variable=1), [[T, -T]], [[-T, T], -T]),
    (check("relation", kind="positive"), [[WANDER, 3 * WANDER]], [[WANDER, -WANDER], [T, T, HISS], T]),
    (check("relation", kind="negative", pair=[0, 2]), [[T, T, -T]], [[T, -T, T], [T, -T]]),
    (check("relation", kind="unrelated"), [[HISS, OTHER_HISS]], [[T, T], [T, -T]]),
    (check("lag", steps=10), [[WANDER, np.roll(WANDER, 10)]], [[WANDER, np.roll(WANDER, k)] for k in (0, -10, 20)]),
]


@pytest.mark.parametrize(("rule", "having", "lacking"), RULE_CASES, ids=[str(case[0]) for case in RULE_CASES])
def test_a_rule_accepts_series_with_its_property_and_rejects_others(rule, having, lacking):
    assert [judged(shape, rule) for shape in having + lacking] == [True] * len(having) + [False] * len(lacking)


EDIT_CASES = [
    ("spiked", check("kept"), -25 * spike(160), 3 * T),
    ("ramp", check("kept", span=[0, 0.45]), 9 * step(128), 9 * step(50)),
    ("rising_waves", check("kept_outline"), -12 * wave(32), -30 * T),
    ("waves", check("kept_cycle"), 30 * T, 10 * wave(16) - 10 * wave(32)),
    ("ramp", check("ratio", of="noise", low=1.4), 2 * HISS, 9 * T),
    ("ramp", check("ratio", of="slope", low=0.4, high=0.6), -20 * T, 20 * T),
    ("waves", check("ratio", of="amplitude", low=1.8, high=2.2), 10 * wave(32), 5 * wave(32)),
    ("spiked", check("ratio", of="spike", low=1.7, high=2.3), 25 * spike(160), FLAT),
    ("ramp", check("mapped", offset=15), 15 + FLAT, 13 + FLAT),
    ("waves", check("mapped", scale=3), 100 + 20 * wave(32), 100 + FLAT),
    ("dipped", check("spikes", count=0), 40 * spike(89, 90, 91), FLAT),
]


@pytest.mark.parametrize(("name", "rule", "right", "wrong"), EDIT_CASES, ids=[str(case[1]) for case in EDIT_CASES])
def test_an_edit_rule_accepts_the_right_change_and_rejects_another(name, rule, right, wrong):
    source = SOURCES[name]
    edits = [(source + change + 0.1 * OTHER_HISS)[None] for change in (right, wrong)]
    assert [edit_passes(source, edit, rule, [rule]) for edit in edits] == [True, False]


def test_the_tolerance_is_a_twentieth_of_the_stated_range_or_of_a_lone_value():
    start, end = check("value", of="start", equals=500), check("value", of="end", equals=200)
    assert (tolerance_of([start, end], 0), tolerance_of([start], 0)) == (15, 25)


def test_diversity_is_in_standard_deviations():
    assert distances(np.array([[HISS], [HISS + 2 * HISS.std()], [HISS]])) == pytest.approx([2, 0, 2])


@pytest.mark.parametrize(
    ("name", "group", "size"), [("requests", "category", 100), ("edits", "category", 20), ("routing", "expected", 105)]
)
def test_the_halves_are_balanced(name, group, size):
    dev, test = (Counter(case[group] for case in read_cases(name, part, None)) for part in ("dev", "test"))
    assert dev.total() == test.total() == size
    assert all(abs(dev[key] - test[key]) <= 1 for key in dev | test)


def test_an_unknown_part_is_refused():
    with pytest.raises(InputError, match="Choose from dev, test, all"):
        read_cases("requests", "train", None)


def refuse(*args, **options):
    raise InputError("No.")


def test_constants_and_untouched_sources_score_next_to_nothing():
    bot = SimpleNamespace(
        generate=lambda text, length, count, seed: SimpleNamespace(values=np.full((count, 1, length), 7.0)),
        edit=lambda data, text, seed: SimpleNamespace(values=np.array([data])),
    )
    figures = evaluate_following(bot, "all", None, count=2).figures
    assert figures["passed"] < 0.04
    assert (figures["edits_passed"], figures["diversity"], figures["near_identical"]) == (0, 0, 1)


def test_a_refusal_fails_every_check():
    report = evaluate_following(SimpleNamespace(generate=refuse, edit=refuse), "dev", 8)
    assert [report.figures[name] for name in ("passed", "stated_values_passed", "errors")] == [0, 0, 16]
    assert all(len(record["failed"]) == len(record["checks"]) for record in report.predictions)


def test_routing_is_scored_by_class_after_one_opening_request():
    sent = []
    chat = SimpleNamespace(send=lambda text: sent.append(text) or SimpleNamespace(calls=["generate|rising"]))
    figures = evaluate_routing(SimpleNamespace(chat=lambda data: chat), "all", None).figures
    assert figures["by_class"] == {"edit": 0, "generate": 1, "question": 0}
    assert sent.count(OPENING) == 1
    assert [route_of(calls) for calls in ([], [""], ["max cpu"], ["edit cpu|x"])] == ["question"] * 3 + ["edit"]


def test_a_refused_message_is_misrouted():
    bot = SimpleNamespace(chat=lambda data: SimpleNamespace(send=refuse))
    assert evaluate_routing(bot, "test", 9).figures["correct"] == 0
