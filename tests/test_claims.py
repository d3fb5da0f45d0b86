import numpy as np
import pandas as pd
import pytest
from scipy import signal

from chatts_mm import Series, SeriesSet
from chatts_mm.attributes import Attributes, Event, Noise, Season, Trend
from chatts_mm.errors import InputError
from chatts_mm.measure.claims.operations import weigh
from chatts_mm.measure.grammar import Call, parse_call
from chatts_mm.measure.runtime import Runtime

T = np.arange(128)
SINE = 2 * np.sin(2 * np.pi * T / 24)
SQUARE = 2 * signal.square(2 * np.pi * T / 19 + 0.3)
SAW = 2 * signal.sawtooth(2 * np.pi * T / 31 + 0.3)
RISING = SINE + T / 20


def noise(size=1.0, seed=0, length=128):
    return size * np.random.default_rng(seed).normal(size=length)


def ar(weight, seed=0, length=128):
    return signal.lfilter([1], [1, -weight], noise(seed=seed, length=length))


def changed(values, stretch):
    return np.r_[values[:50], stretch, values[80:]]


def runtime(*columns, step=None, unit=None, events=()):
    times = step and pd.date_range("2024-01-01", periods=len(columns[0]), freq=step)
    series = (Series(name, np.array(v, float), times, unit) for name, v in zip(("cpu", "load"), columns, strict=False))
    seen = Attributes(Trend("steady", 0, 0), Season(), Noise("noisy", 1), list(events))
    return Runtime(SeriesSet(tuple(series)), lambda _: seen)


def chances(claims, *columns, **options):
    request = runtime(*columns, **options).request(Call("check"), "")
    return [weigh(request, parse_call(f"check|{claim}").clauses).chance for claim in claims]


def answer(call, *columns, **options):
    result = runtime(*columns, **options).run(parse_call(call))
    return result.verdict, *result.fields.values(), *result.notes


@pytest.mark.parametrize(
    ("values", "true", "false"),
    [
        (RISING + noise(0.2), "trend up linear|wave sine", "trend exponential|or|trend down|or|wave square"),
        (np.exp(T / 50) + SQUARE, "trend exponential|wave square", "trend linear|or|trend log"),
        (-np.log1p(T) + SAW + noise(0.1), "trend down log|wave sawtooth", "trend linear|or|wave sine"),
        ((T - 60) ** 2 / 500 + noise(0.3), "trend quadratic|wave none", "trend none"),
        (SINE + SAW, "wave sine sawtooth|mixing additive|anomaly none", "wave sine square"),
        (SINE * SQUARE, "wave sine square|mixing multiplicative", "mixing additive"),
        ((1 + T / 40) * SINE, "mixing multiplicative|the amplitude|goes up", "the amplitude|goes steady"),
        (SINE + noise(0.3), "noise white additive|dominant wave|the sigma|about 0.3", "noise red|or|noise heavy"),
        (RISING + noise(0.1).cumsum(), "noise red", "noise white"),
        (T * noise(), "noise multiplicative|the variance|goes up", "process stationary"),
        (noise(), "process white stationary normal|trend none|anomaly none", "process correlated|or|wave"),
        (ar(0.7), "process ar reverting|the autocorrelation|is positive", "process ma|or|process walk"),
        (signal.lfilter([1, 0.9], [1], noise()), "process ma", "process ar"),
        (noise(seed=3).cumsum(), "process walk|after differencing|process white", "process stationary"),
        (RISING + noise(0.2), "after detrending|trend none|wave", "after deseasoning|wave"),
        (np.r_[SINE[:64], SQUARE[:64]], "part first|wave sine|part last|wave square", "part last|wave sine"),
        (np.r_[SINE[:64], SINE[::2]], "the period|goes down", "the period|goes up"),
        (changed(RISING, RISING[79:49:-1]), "anomaly flip", "anomaly speed|or|anomaly none"),
        (changed(RISING, RISING[50:80:2]), "anomaly speed", "anomaly flip"),
        (changed(RISING, np.zeros(30)), "anomaly cutoff|trend linear|wave sine", "anomaly spike"),
        (changed(RISING, (RISING + 1.5 * SINE)[50:80]), "anomaly scale", "anomaly flip"),
        (changed(noise(), noise(6)[:30]), "anomaly burst", "anomaly shift"),
        (changed(noise(), noise()[:30] + 8), "anomaly bump|the duration|about 30", "anomaly sag|or|anomaly rise"),
        (noise() - 8 * (T >= 70), "anomaly drop|the regimes|about two|noise white", "anomaly rise|or|wave"),
        (noise() + 12 * (T == 40), "the spikes|about 1|the event|above three|times sigma", "anomaly dip"),
        (noise() + 12 * (T == 40), "time near point 43|anomaly spike", "time near point 100|anomaly"),
        (noise(0.1) + 5 * (T % 20 == 3), "wave|the period|about 20", "wave none"),
        (100 + T / 4, "the change|above 20%|times start", "the change|above 40%"),
        ([1, 2], "the mean|least 1.5|most 2", "the mean|above 1.5"),
        (np.full(50, 3), "trend none|noise none|anomaly none|the std|is zero", "process white"),
    ],
)
def test_a_true_claim_is_likely_and_a_false_one_is_not(values, true, false):
    yes, no = chances((true, false), values)
    assert 0 < no < 0.5 < yes < 1


WALK = noise(length=200).cumsum()


@pytest.mark.parametrize(
    ("first", "second", "true", "false"),
    [
        (WALK[40:168], 3 * WALK[:128], "pair lagged|of 1|pair leads|the lag|about 40", "of 2|pair leads"),
        (WALK[:128], noise(0.3, 1) - WALK[:128], "pair flipped opposed", "pair lagged"),
        (RISING, 3 * RISING, "pair scaled|of 2|the slope|is higher|same trend", "pair flipped"),
        (ar(0.5), np.roll(ar(0.5), 2) + noise(seed=1), "of 1|pair causes", "of 2|pair causes|or|pair mutual"),
        (ar(0.8), ar(0.8, 1), "same distribution|not|pair lagged", "pair scaled"),
        (SINE + noise(0.2), SQUARE, "of either|wave square|the amplitude|is same", "same shape|or|of both|wave sine"),
        (noise() + 12 * (T == 40), noise(seed=1) - 12 * (T == 41), "pair together", "same anomaly"),
    ],
)
def test_claims_about_two_series(first, second, true, false):
    yes, no = chances((true, false), first, second)
    assert 0 < no < 0.5 < yes < 1


def test_the_nearest_figure_ranks_first_even_when_all_are_wrong():
    far, near, farther = chances([f"the period|about {figure}" for figure in (8, 50, 400)], SINE)
    assert farther < far < near < 0.5


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_scale_and_gaps_do_not_matter(scale):
    values = np.where(T % 9 == 4, np.nan, RISING + noise(0.1)) * scale
    assert chances(["trend up linear|wave sine|the period|about 24|anomaly none"], values)[0] > 0.5


def test_a_long_series_keeps_its_short_cycle_its_noise_and_its_one_spike():
    steps = np.arange(400_000)
    values = 5 * np.sin(2 * np.pi * steps / 12) + noise(length=len(steps)) + 60 * (steps == 123_456)
    assert chances(["the period|about 12|the sigma|about 1|the spikes|about 1"], values)[0] > 0.5


def test_the_encoders_events_count_where_the_fit_sees_none():
    values = noise(0.2) + np.interp(T, (50, 60, 70), (0, 4, 0))
    seen = [Event("wide upward spike", 50, 70, 4.0)]
    assert chances(["anomaly spike|the spike|about 4"], values, events=seen)[0] > 0.5


def test_check_gives_its_grounds_in_the_users_times_and_units():
    grounds = "cpu's cycle is closest to a sine wave, with a period of 1 day and an amplitude of 2 ms"
    assert answer("check cpu|wave square", SINE, step="h", unit="ms") == ("no", grounds)
    assert answer("check cpu|the period|about 24 hours", SINE, step="h") == ("yes", "cpu's period is 1 day")
    assert answer("check cpu|the slope|about 24 per day", T, step="h")[0] == "yes"


def test_a_part_of_one_series_is_compared_with_its_rest():
    verdict, grounds = answer("check cpu|part last|the mean|is higher", T, 1000 + T)
    assert (verdict, grounds) == ("yes", "cpu (last half)'s mean is 95.5; cpu (the rest)'s mean is 31.5")


def test_a_close_call_is_noted():
    assert answer("check|the period|about 26.4", SINE)[-1] == "The data barely decides this."


def test_what_is_malformed_is_skipped():
    assert chances(["above 3|the mean|trend up|of 2|wave"], RISING) == chances(["trend up"], RISING)
    assert "only one" in answer("check|trend up|of 2|wave", RISING)[-1]


@pytest.mark.parametrize(
    ("claim", "message"),
    [("above 3", "nothing that can be checked"), ("otherwise", "nothing"), ("pair lagged", "only one")],
)
def test_a_claim_with_nothing_left_is_an_error(claim, message):
    with pytest.raises(InputError, match=message):
        chances([claim], RISING)


def test_identify_names_the_kind():
    assert answer("identify cpu|what trend", np.exp(T / 40))[1].startswith("cpu's trend is rising and exponential")
    assert answer("identify|what process", ar(0.7))[1].startswith("cpu behaves like an autoregressive process: it has")
    assert answer("identify|what anomaly", changed(RISING, np.zeros(30))) == (
        "ok",
        "cpu has a flat stretch from position 50 to position 79",
    )
    assert answer("identify|what relation", RISING, -RISING)[1].startswith("cpu and load are upside-down copies")
    assert answer("identify|what period", SINE, 0 * T)[1] == (
        "cpu's period is 24 points, and holds steady; load has no clear cycle"
    )
