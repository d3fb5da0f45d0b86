"""Forecasts from Python and the command line, with a scripted reader in the language model's place."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from chatts_mm import Assistant, InputError, read_series
from chatts_mm.app.cli import app
from chatts_mm.endpoint import Cache
from chatts_mm.forecasting.agents import LocalAgents
from chatts_mm.forecasting.fan import LEVELS
from chatts_mm.forecasting.guidance import Guidance, Lean
from chatts_mm.forecasting.history import history_of
from chatts_mm.forecasting.paths import persistence
from chatts_mm.forecasting.routes import continuing
from chatts_mm.forecasting.sizes import size_of
from chatts_mm.forecasting.vetting import statements, vetted
from chatts_mm.measure.grammar import parse_call
from chatts_mm.series import Series

NOISE = np.random.default_rng(0).standard_normal(400)


@pytest.fixture(scope="module")
def sales():
    """It ends on Monday 10 March 2025, so Friday is step 4."""
    days = pd.date_range(end="2025-03-10", periods=84)
    return pd.DataFrame({"sales": 200 + 40 * (days.day_of_week > 4) + 5 * NOISE[:84]}, days)


@pytest.fixture(scope="module")
def plain(bundled, sales):
    return bundled.forecast(sales, 14)


class Scripted:
    """Each text is its own call or label, after any words and a colon."""

    def __init__(self):
        self.engine, self.backend, self.seen = self, self, []

    def fingerprint(self):
        return "scripted"

    def restate(self, route, text):
        self.seen.append(text)
        return parse_call(f"{route} {text.rpartition(': ')[2]}")

    def label(self, route, texts, labels):
        self.seen += texts
        return [text if text in labels else "plan" for text in texts]


@pytest.fixture
def under(bundled, sales):
    return lambda scenario=None, data=sales, horizon=14, **more: bundled.forecast(
        data, horizon, scenario, agents=LocalAgents(Scripted()), **more
    )


def test_without_text_the_priors_quantiles_are_widened_and_the_paths_keep_to_them(bundled, sales, plain):
    prior = bundled.forecaster.prior.quantiles([sales["sales"].to_numpy()], 14)[0]
    prior += 0.1 * (prior - prior[LEVELS.index(0.5)])
    assert np.allclose([plain.quantile(level)[0] for level in LEVELS], prior)
    assert plain.samples.shape == (64, 1, 14)
    inside = (plain.samples >= plain.quantile(0.1)) & (plain.samples <= plain.quantile(0.9))
    assert np.abs(inside.mean(0) - 0.8).max() < 0.02


def test_paths_of_a_walk_hang_together_and_those_of_noise_do_not(bundled):
    made = bundled.forecast({"walk": NOISE.cumsum(), "noise": NOISE}, 24)
    assert persistence(made.samples[:, 0]) > 0.7 > 0.4 > persistence(made.samples[:, 1])


def test_a_seed_repeats_whatever_the_count_and_the_other_series(bundled, sales, plain):
    both = bundled.forecast(sales.assign(other=NOISE[:84]), 14, count=3)
    assert np.allclose(both.samples[:, 0], plain.samples[:3, 0], atol=0.5)
    assert not np.allclose(bundled.forecast(sales, 14, seed=1).samples, plain.samples, atol=0.5)


@pytest.mark.parametrize(
    ("call", "steps", "wanted"),
    [
        ("sales|scale double|at from Friday to Sunday", range(3, 6), lambda usual: 2 * usual),
        ("|down 40%|at from now on", range(14), lambda usual: 0.6 * usual),
        ("|stop|at starting 17 March|at for four days", range(6, 10), lambda usual: 0 * usual),
        ("|up 100|at on weekends", [4, 5, 11, 12], lambda usual: usual + 100),
        ("|set 500|at tomorrow", [0], lambda usual: 500 + 0 * usual),
    ],
)
def test_a_stated_change_moves_its_steps_and_no_others(under, plain, call, steps, wanted):
    made, expected = under(call), plain.quantile(0.5)[0]
    others = np.setdiff1d(range(14), steps)
    assert np.array_equal(made.samples[..., others], plain.samples[..., others])
    expected[list(steps)] = wanted(expected[list(steps)])
    assert np.allclose(made.quantile(0.5)[0], expected, rtol=0.03)


def test_a_closure_of_some_days_takes_their_share_of_a_month(under):
    months = pd.Series(300.0, pd.date_range(end="2025-03-01", periods=24, freq="MS"))
    assert np.allclose(under("|stop|at 1-6 April", months, 2).quantile(0.5), [[240, 300]])


def test_growth_compounds_a_cap_cuts_and_a_doubt_splits_the_paths(under, plain):
    assert under("It grows: |up 10%|every week").quantile(0.5)[0, -1] == pytest.approx(
        plain.quantile(0.5)[0, -1] * 1.21, 0.02
    )
    assert under("|cap 210").samples.max() == 210
    assert (under("|stop|at tomorrow|chance 25%").samples[:, 0, 0] == 0).mean() == 0.25


def test_a_change_of_no_stated_size_is_the_decoders(under, plain):
    made = under("|down steep|at next week")
    moves = (made.quantile(0.5) - plain.quantile(0.5))[0] / plain.fans[0].spread
    assert made.guidance.scenario.startswith("Expect a steep fall") and not made.guidance.anchors
    assert moves[6:13].max() < -1.5 and np.abs(moves[:5]).max() < 0.5


def test_a_change_goes_to_the_series_that_it_names(under, sales, plain):
    made = under("visits|scale double", sales.assign(visits=sales["sales"]))
    assert np.allclose(made.quantile(0.5), plain.quantile(0.5) * [[1], [2]], rtol=0.03)


def test_what_cannot_be_applied_is_refused_or_said(under, plain):
    with pytest.raises(InputError, match="half term"):
        under("|down 30%|at during half term")
    assert "no step of the forecast" in under("|stop|at on 1 June").notes[0]
    assert not under(
        "An airline on another continent says that it will double its fares: fares|scale double"
    ).guidance.anchors
    idle = under("The office was repainted: ;")
    assert np.array_equal(idle.samples, plain.samples) and "no coming change" in idle.notes[0]


@pytest.mark.parametrize(
    ("key", "words", "kind", "middle"),
    [
        ("up", "20-30%", "factor", 1.25),
        ("up", "half", "factor", 1.5),
        ("up", "Two hundred", "offset", 200),
        ("up", "11pc", "factor", 1.11),
        ("down", "Between five and ten percent", "factor", 0.925),
        ("down", "a third", "factor", 2 / 3),
        ("down", "a factor of 4", "factor", 0.25),
        ("down", "2 percentage points", "offset", -2),
        ("scale", "three quarters", "factor", 0.75),
        ("scale", "Threefold", "factor", 3),
        ("set", "60%", "factor", 0.6),
        ("set", "-24", "level", -24),
    ],
)
def test_amounts_become_bands(key, words, kind, middle):
    size = size_of(key, words, Series("x", np.array([200.0, 300.0])))
    assert (size.kind, (size.low + size.high) / 2) == (kind, pytest.approx(middle))


def test_anchors_hold_their_steps_bend_the_neighbours_and_leave_the_rest(bundled):
    walk = [NOISE.cumsum()]
    free = bundled.forecast(walk, 24)
    made = bundled.forecast(walk, 24, anchors=[(8, 20, 22), ((18, 19), -50, -45, 0.75)])
    paths = made.samples[:, 0]
    assert paths[:, 7].min() >= 20 and paths[:, 7].max() <= 22 and np.ptp(paths[:, 7]) > 1
    assert ((paths[:, 17:19] >= -50) & (paths[:, 17:19] <= -45)).all(1).mean() == 0.75
    assert free.quantile(0.5)[0, 8] + 5 < made.quantile(0.5)[0, 8] < 21
    assert np.array_equal(paths[:, :3], free.samples[:, 0, :3])


def test_an_anchor_overrules_the_agents_and_a_guidance_replaces_them(bundled, under, sales):
    made = under("|stop|at on Friday|scale double|at on Sunday", anchors=[(4, 90, 110)])
    assert 90 <= made.quantile(0.5)[0, 3] <= 110 and made.quantile(0.5)[0, 5] > 400
    again = bundled.forecast(sales, 14, guidance=json.loads(json.dumps(made.guidance.to_dict())))
    assert np.array_equal(again.samples, made.samples)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 0}, "from 1 to 8,192"),
        ({"horizon": 8193}, "from 1 to 8,192"),
        ({"horizon": True}, "whole number"),
        ({"anchors": [(2, 1, 2), (2, 500, 600)]}, "the same step"),
        ({"count": 0}, "from 1 to 10,000"),
        ({"anchors": [(0, 1, 2)]}, "Step 1 is the first"),
        ({"anchors": [(13, 1, 2)]}, "past the horizon"),
        ({"anchors": [(1, 2, 1)]}, "low must not be above high"),
        ({"anchors": [(1, 1, 2, 7)]}, "confidence"),
        ({"anchors": [(1, float("nan"), 2)]}, "must be numbers"),
        ({"anchors": (1, 2, 3)}, "wrong form"),
        ({"anchors": {"cost": [(1, 2, 3)]}}, "the series are sales"),
        ({"guidance": {"anchors": [{"low": 1}]}}, "anchors.0.spans"),
        ({"guidance": Guidance(leans=[Lean(spans=[(1, 99)], direction="up")])}, "past the horizon"),
    ],
)
def test_bad_requests_are_refused(bundled, sales, options, message):
    with pytest.raises(InputError, match=message):
        bundled.forecast(sales, **options)


def test_an_anchor_leaves_the_other_steps_of_an_event_as_they_are(under):
    made = under("|stop|at from Friday to Sunday", anchors=[(5, 50, 60)])
    assert np.allclose(made.quantile(0.5)[0, 3:6], [0, 55, 0])


def test_the_items_of_a_list_are_separate_events(under):
    made = under("- |up 20%|at on 12 March\n- |stop|at on 15 March")
    assert [anchor.spans[0][:2] for anchor in made.guidance.anchors] == [(2, 2), (5, 5)]


def test_a_meter_does_not_run_backwards(bundled):
    meter = np.maximum(0, NOISE[:200]).cumsum()
    assert np.diff(bundled.forecast({"meter": meter}, 24).samples, prepend=meter[-1]).min() >= 0


def test_plain_anchors_on_several_series_are_ambiguous(bundled):
    with pytest.raises(InputError, match="which series"):
        bundled.forecast({"a": NOISE, "b": NOISE}, anchors=[(1, 2, 3)])


def test_nothing_dated_after_the_origin_is_read(bundled, sales):
    early = [("2025-03-08", "rise"), ("2025-03-09", "none"), ("2025-03-10 18:00", "|scale double|at on Friday")]
    late = [("2025-03-11", "secret: |stop|at on Friday"), ("2026-01-01", "secret")]
    reader, embedded = Scripted(), []
    embed = bundled.forecaster.embed
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(embed, "tokens", lambda texts, tokens=embed.tokens: embedded.extend(texts) or tokens(texts))
        made = bundled.forecast(sales, 14, documents=early + late * 2, agents=LocalAgents(reader))
    assert reader.seen and not [text for text in reader.seen + embedded if "secret" in text]
    assert np.array_equal(made.samples, bundled.forecast(sales, 14, None, early, agents=LocalAgents(reader)).samples)
    assert [(finding.step, finding.report) for finding in made.guidance.evidence] == [(-2, "rise"), (0, "plan")]
    assert made.quantile(0.5)[0, 3] > 350 and "Did not read 4 documents" in made.notes[-1]


def test_a_plan_counts_from_its_own_date_and_once(under):
    notes = [
        ("2025-03-01", "|stop|at on Friday"),
        *((f"2025-03-0{d}", f"memo {d}: |up {d}0%|at on 13 March") for d in (2, 5)),
    ]
    (anchor,) = under(documents=notes).guidance.anchors
    assert anchor.spans[0].first == 3 and anchor.low < 1.5 < anchor.high


def test_a_report_of_the_past_is_never_taken_for_next_years_plan(under):
    months = pd.Series(300.0, pd.date_range(end="2025-03-01", periods=24, freq="MS"))
    notes = [("2025-02-20", "Exports were halved in January: |scale halved|at in January")]
    assert not under(data=months, horizon=18, documents=notes).guidance.anchors


@pytest.mark.parametrize(
    "text",
    [
        "It will slow: growth|reach 1.8 percent|at in June",
        "Fuel will average: fuel|scale 4.1 million barrels|at in June",
        "It is expected, as in January: |scale 55%|at in January",
    ],
)
def test_news_of_other_figures_makes_no_anchor(under, text):
    months = pd.Series(300.0, pd.date_range(end="2025-03-01", periods=24, freq="MS"), name="balance")
    assert not under(data=months, horizon=18, documents=[("2025-02-20", text)]).guidance.anchors


def test_only_the_best_five_documents_of_a_step_are_read(bundled, sales):
    texts = ["Sales were strong", *(f"The cat number {i} sleeps" for i in range(9))]
    reader = Scripted()
    reader.label = lambda route, some, labels: reader.seen.extend(some) or ["none"] * len(some)
    bundled.forecast(sales, documents=[("2025-03-09", text) for text in texts[::-1]], agents=LocalAgents(reader))
    assert len(reader.seen) == 5 and reader.seen[0] == texts[0]


def test_the_agents_outputs_are_kept(bundled, sales, tmp_path):
    readers = Scripted(), Scripted()
    made = [bundled.forecast(sales, 3, "|stop", agents=LocalAgents(r, Cache(tmp_path / "kept"))) for r in readers]
    assert [bool(reader.seen) for reader in readers] == [True, False] and made[0].guidance == made[1].guidance


@pytest.mark.parametrize(
    ("times", "following"),
    [
        (pd.bdate_range(end="2025-03-07", periods=30).delete(20), ["2025-03-10", "2025-03-11"]),
        (pd.date_range(end="2024-01-31", periods=20, freq="ME"), ["2024-02-29", "2024-03-31"]),
        (pd.date_range(end="2024-02-29", periods=40, freq="BME"), ["2024-03-29", "2024-04-30", "2024-05-31"]),
        (pd.date_range(end="2023-12-15", periods=20, freq="SMS"), ["2024-01-01", "2024-01-15"]),
        (pd.date_range(end="2024-10-01", periods=9, freq="QS"), ["2025-01-01", "2025-04-01"]),
        (pd.date_range(end="2020-01-01", periods=9, freq="YS"), ["2021-01-01", "2022-01-01"]),
        (pd.date_range(end="2025-03-02", periods=9, freq="W"), ["2025-03-09", "2025-03-16"]),
        (pd.date_range(end="2025-03-02", periods=9, freq="28D"), ["2025-03-30", "2025-04-27"]),
        (
            pd.date_range(end="2025-03-08", periods=40).to_series().loc[lambda t: t.dt.day_of_week < 6].index,
            ["2025-03-10"],
        ),
        (pd.date_range(end="2025-01-01 23:45", periods=50, freq="15min").delete([7, 8, 30]), ["2025-01-02"]),
    ],
)
def test_future_times_follow_the_calendar(times, following):
    history = history_of(read_series(pd.Series(NOISE[: len(times)], times)))
    assert list(history.ahead(len(following))) == list(pd.to_datetime(following))
    assert np.isfinite(history.values).sum() == len(times) and not history.notes


def test_uneven_times_are_averaged_onto_a_round_step_and_it_is_said():
    times = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.random.default_rng(0).exponential(3600, 300).cumsum(), "s")
    history = history_of(read_series(pd.Series(NOISE[:300], times)))
    assert history.step == 3600 and "uneven" in history.notes[0]


@pytest.mark.parametrize(
    ("values", "low", "high"),
    [
        ([7.0] * 30, 7, 7),
        ([3.0], 3, 3),
        ([1.0, 2.0, 3.0], 0, 8),
        (1e9 + NOISE * 1e-3, 1e9 - 1e-3, 1e9 + 1e-3),
        (np.where(np.arange(400) % 3, np.nan, 50 + NOISE), 49, 51),
    ],
)
def test_awkward_histories_give_sensible_medians(bundled, values, low, high):
    made = bundled.forecast([values], 5)
    assert np.isfinite(made.samples).all() and low <= made.quantile(0.5).min() <= made.quantile(0.5).max() <= high


def test_a_long_horizon_keeps_its_cycle_and_its_spread(bundled):
    cycle = 10 * np.sin(np.arange(1600) * np.pi / 12)
    made = bundled.forecast([cycle[:400] + NOISE], 1200)
    assert np.abs(made.quantile(0.5)[0] - cycle[400:]).mean() < 2 and made.samples.std(0).min() > 0.3


def test_counts_that_rest_on_zero_stay_above_it_and_an_empty_history_is_refused(bundled):
    assert bundled.forecast([np.maximum(0, np.round(NOISE))], 8).samples.min() == 0
    with pytest.raises(InputError, match=r"valid value|no values|no numbers"):
        bundled.forecast([[np.nan] * 9])


@pytest.mark.parametrize(
    ("follow_up", "whole"),
    [
        ("|again|scale triple", "|horizon a week|scale triple|at Friday"),
        ("|again|at Saturday", "|horizon a week|scale double|at Saturday"),
        ("|again|horizon 30 days|above 90", "|horizon 30 days|above 90|scale double|at Friday"),
        ("|also|stop|at Monday", "|horizon a week|scale double|at Friday|stop|at Monday"),
        ("", "|horizon a week"),
    ],
)
def test_a_follow_up_keeps_what_it_does_not_restate(follow_up, whole):
    previous = parse_call("forecast|horizon a week|scale double|at Friday")
    assert str(continuing(parse_call(f"forecast{follow_up}"), previous)) == f"forecast{whole}"


def test_the_command_writes_quantiles_a_chart_and_a_guidance_that_it_takes_back(bundled, sales, tmp_path, monkeypatch):
    monkeypatch.setattr(Assistant, "from_pretrained", lambda _: bundled)
    monkeypatch.chdir(tmp_path)
    sales.rename(columns={"sales": "=cmd"}).rename_axis("date").to_csv("in.csv")

    def run(*arguments):
        return CliRunner().invoke(
            app, ["forecast", "in.csv", "--horizon", "a week", *arguments], catch_exceptions=False
        )

    first = run("--anchor", "2-3,400,410", "--plot", "fan.png", "--save-guidance", "g.json")
    table = pd.read_csv(io.StringIO(first.stdout))
    assert list(table["time"][[0, 6]]) == ["2025-03-11", "2025-03-17"] and set(table["series"]) == {"'=cmd"}
    assert table["median"][1:3].between(400, 410).all() and "400 to 410 from 2025-03-12" in first.stderr
    assert (tmp_path / "fan.png").read_bytes().startswith(b"\x89PNG")
    assert run("--guidance", "g.json").stdout == first.stdout
    assert pd.read_csv(io.StringIO(run("--paths", "--count", "5").stdout)).shape == (7, 7)
    with pytest.raises(InputError, match="would replace"):
        run("-o", "in.csv")


@pytest.mark.parametrize(
    ("text", "copied", "times"),
    [
        ("Sales double from Friday to Sunday.", "|scale double|at from Friday", ["from Friday to Sunday"]),
        (
            "The fair is on 21 and 22 March, so 80% more on both days.",
            "|up 80%|at on both days",
            ["on 21 and 22 March"],
        ),
        ("It opens on 15 March; 30% less from then on.", "|down 30%|at from then on", ["on 15 March", "permanently"]),
        ("It opens on 15 March and we lose 30%.", "|down 30%|at on 15 March|lasting", ["on 15 March", "permanently"]),
        ("During the fair (March 21-23) it is 75% up.", "|up 75%|at During the fair", ["March 21-23"]),
        ("As agreed on 3 March, it goes up 40.", "|up 40", []),
        ("Up 40 on Friday and shut on Monday.", "|up 40|at on Friday|stop|at on Monday", ["on Friday", "on Monday"]),
        ("Down 30% in half term.", "|down 30%|at in half term", ["in half term"]),
    ],
)
def test_copied_times_are_squared_with_the_text(sales, text, copied, times):
    call = vetted(parse_call(f"forecast{copied}"), text, history_of(read_series(sales)).future(14))
    assert [words for key, words in call.clauses if key == "at"] == times


@pytest.mark.parametrize(
    ("text", "copied", "kept"),
    [
        ("Down 55% on March 12, 13 and 14.", "|down 55%|at on March 12|down 13", "|down 55%|at on March 12, 13 and 14"),
        ("The permit is valid until Friday.", "|stop|at until Friday", ""),
        ("Closed on Friday.", "|stop|at on Friday|chance maybe", "|stop|at on Friday"),
        ("12 more a day on Friday.", "|up 12|at on Friday|every day", "|up 12|at on Friday"),
        ("It grows 5% a week.", "|up 5%|every week", "|up 5%|every week"),
        ("Found on 6 March, it is half from 18 March.", "|scale half|at on 6 March", "|scale half|at from 18 March"),
    ],
)
def test_only_what_the_text_bears_out_is_kept(sales, text, copied, kept):
    call = vetted(parse_call(f"forecast{copied}"), text, history_of(read_series(sales)).future(14))
    assert str(call) == f"forecast{kept}"


def test_sentences_with_dates_of_their_own_are_read_apart():
    assert statements("Shut on Monday. Double on Friday.") == ["Shut on Monday.", "Double on Friday."]
    assert len(statements("The fair is on Friday. Expect double.")) == 1
