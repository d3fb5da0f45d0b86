"""The default detector. It needs no fitting and no labels, and has one set of settings for all data."""

import numpy as np

from chatts_mm import wording
from chatts_mm.detection.incidents import Sighting, gather, interval, marks
from chatts_mm.detection.readings import Readings
from chatts_mm.detection.result import THRESHOLD, Detection
from chatts_mm.detection.robust import ranks
from chatts_mm.detection.scan import MIN_POINTS, scan
from chatts_mm.detection.timeline import Timeline
from chatts_mm.errors import InputError
from chatts_mm.series import Floats, SeriesSet

MAX_INTERVALS = 20
_EXTRA_WEIGHT = 0.25


def detect(data: SeriesSet, extra: Floats | None = None, limit: int | None = MAX_INTERVALS) -> Detection:
    """Score every point, and list the most serious incidents, up to `limit`.

    `extra` is a second detector's (length,) scores on the axis of `Timeline.of(data)`, NaN where it has none.
    It has a say in the order of points and incidents, and none in what is an incident.
    """
    if not len(data) or not max(map(len, data)):
        raise InputError("There is no data to search for anomalies. Give at least one series with values.")
    timeline = Timeline.of(data)
    if extra is not None and np.shape(extra) != (timeline.length,):
        raise InputError(f"`extra` has shape {np.shape(extra)}. Give one for each of {timeline.length} points.")
    salience, sightings, notes = _scan_all(data, timeline)
    factors = np.ones(timeline.length) if extra is None else _say(salience, np.asarray(extra, np.float64))
    groups, slight = gather(sightings, len(data))
    if slight:
        named = wording.listed(slight)
        notes.append(f"Left out as likely chance among {len(data)} series, but listed if searched alone: {named}.")
    intervals = sorted((interval(group, timeline, factors) for group in groups), key=lambda one: -one.score)
    scores = THRESHOLD * (1 - 1 / (1 + salience * factors))
    for points, own in map(marks, groups):
        scores[points] = np.maximum(scores[points], THRESHOLD + np.maximum(own * factors[points], 0.01))
    if limit and len(intervals) > limit:
        notes.append(f"These are the {limit} most serious of {len(intervals)} incidents. The scores mark all.")
    return Detection(scores, tuple(intervals[:limit]), timeline.times, (*timeline.notes, *notes))


def _scan_all(data: SeriesSet, timeline: Timeline) -> tuple[Floats, list[Sighting], list[str]]:
    """Each point's salience, as the mean over the series that have a value there."""
    sums, counts = np.zeros(timeline.length), np.zeros(timeline.length)
    sightings, short, counters = [], [], []
    for series, places in zip(data, timeline.places, strict=True):
        if np.isfinite(series.values).sum() < MIN_POINTS or len(readings := Readings.of(series)) < MIN_POINTS:
            short.append(series.name)
            continue
        found = scan(readings)
        sums += np.bincount(places[readings.rows], found.salience, timeline.length)
        counts += np.bincount(places[readings.rows], minlength=timeline.length)
        sightings += [Sighting.of(finding, found, places) for finding in found.findings]
        counters += [series.name] * readings.counter
    notes = [f"Not searched, with fewer than {MIN_POINTS} values: {wording.listed(short)}."] * bool(short)
    notes += [f"Read as cumulative, and judged by what each step added: {wording.listed(counters)}."] * bool(counters)
    return sums / np.maximum(counts, 1), sightings, notes


def _say(salience: Floats, extra: Floats) -> Floats:
    """A factor on each point's salience, which moves it towards the salience of the rank that `extra` gives it."""
    known, factors = np.isfinite(extra), np.ones(len(extra))
    if known.any() and np.ptp(extra[known]):
        own = salience[known] + 0.05
        factors[known] = (np.sort(own)[ranks(extra[known]).astype(int) - 1] / own) ** _EXTRA_WEIGHT
    return factors
