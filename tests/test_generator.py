import json
from collections import Counter

import numpy as np
import pytest

from chatts_mm import InputError
from chatts_mm.data_gen import export
from chatts_mm.data_gen.generator import Wish, draw_series
from chatts_mm.data_gen.groups import local_group, shape_group
from chatts_mm.data_gen.textures import TEXTURES
from chatts_mm.dice import Dice
from chatts_mm.encoders.taxonomy import EVENTS, direction, lasting
from chatts_mm.generation.catalogue import metrics


def clean(dice, length=256, **wish):
    return draw_series(dice, length, Wish(texture="smooth", gaps=False, **wish))


@pytest.mark.parametrize("length", [8, 9, 23, 24, 65, 256, 4096])
def test_every_texture_has_its_length_and_events_inside_it(length):
    dice = Dice(length)
    for texture in TEXTURES * 10:
        sample = draw_series(dice, length, Wish(texture=texture, gaps=False))
        assert sample.values.shape == (length,) and np.isfinite(sample.values).all()
        assert all(0 < event.start < event.end <= length for event in sample.attributes.events)


def test_the_trend_label_gives_the_ends_of_a_clean_series():
    dice = Dice(0)
    for _ in range(200):
        sample = clean(dice)
        trend, slack = sample.attributes.trend, 6 * sample.attributes.noise.std + 1e-9 * np.abs(sample.values).max()
        assert sample.values[0] == pytest.approx(trend.start, abs=slack)
        assert sample.values[-1] == pytest.approx(trend.start + trend.change, abs=slack)


def test_all_19_events_move_the_series_where_and_how_their_labels_say():
    dice, seen = Dice(1), Counter()
    for _ in range(800):
        sample = clean(dice, trend=("steady", np.zeros(256)), seasonal=False, event_starts=(100,), balance=1)
        (event,) = sample.attributes.events
        moved = (sample.values - sample.values[0]) / event.amplitude
        seen[event.kind] += 1
        assert np.abs(moved[:100]).max() < 1e-6
        assert np.sign(moved[-1].round(6)) == lasting(event.kind)
        assert 0.3 <= (moved * (direction(event.kind) or 1)).max() <= 2
    assert set(seen) == set(EVENTS) and len(EVENTS) == 19


def test_a_season_has_its_labelled_period():
    dice = Dice(2)
    for _ in range(30):
        sample = clean(dice, trend=("steady", np.zeros(256)), seasonal=True, period=32.0, event_starts=())
        assert np.corrcoef(sample.values[32:], sample.values[:-32])[0, 1] > 0.97
        assert np.ptp(sample.values) == pytest.approx(sample.attributes.season.amplitude, rel=0.22)


def test_a_local_group_shares_an_event_among_its_members_only():
    for seed in range(30):
        group = local_group(Dice(seed), 6, 256)
        near = [any(abs(e.start - group.position) <= 1 for e in s.attributes.events) for s in group.samples]
        assert list(np.flatnonzero(near)) == group.members


def test_a_shape_group_shares_a_trend_among_its_members():
    group = shape_group(Dice(3), 6, 256)
    assert len({group.samples[i].attributes.trend.kind for i in group.members}) == 1


def test_the_catalogue_has_500_metrics_whose_series_stay_in_range():
    assert len({metric.name for metric in metrics()}) >= 500
    dice = Dice(4)
    for metric in metrics():
        values, (low, high) = draw_series(dice, 64, Wish.like(metric, dice)).values, metric.bounds
        slack = 0.5 + 1e-9 * abs(high)  # counts are rounded
        assert low - slack <= np.nanmin(values) <= np.nanmax(values) <= high + slack


@pytest.mark.parametrize("name", ["uts", "mts-shape", "mts-local", "numerical", "ift"])
def test_the_papers_sets_are_written_in_chatts_format(name):
    for record in map(json.loads, export.lines(name, 12, length=64)):
        assert list(record) == ["input", "output", "timeseries"]
        assert record["input"].count("<ts><ts/>") == len(record["timeseries"]) > 0
        assert record["output"] and "$" not in record["output"]


def test_conversations_carry_times_calls_and_verdicts():
    records = [json.loads(line) for line in export.lines("conversations", 30, length=60)]
    steps = [step for record in records for turn in record["turns"] for step in turn["steps"] if step["call"]]
    assert len(steps) > 25 and all(step["verdict"] and step["text"] for step in steps)
    assert any(record["times"] for record in records)


def test_records_depend_on_the_seed_and_not_on_the_workers():
    alone = list(export.lines("series", 300, seed=5, length=16))
    assert alone == list(export.lines("series", 300, seed=5, length=16, workers=2))
    assert alone != list(export.lines("series", 300, seed=6, length=16))


def test_a_length_out_of_range_is_refused():
    with pytest.raises(InputError, match="from 8 to 4,096"):
        list(export.lines("series", 1, length=5))
