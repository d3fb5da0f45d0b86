import subprocess
import sys

import numpy as np
import pytest

from chatts_mm.encoders.text import SentenceEncoder
from chatts_mm.measure.names.glossary import glossary
from chatts_mm.measure.names.resolve import NameResolver
from chatts_mm.series import Series, SeriesSet

WEATHER = ["p (mbar)", "T (degC)", "Tpot (K)", "Tdew (degC)", "rh (%)", "sh (g/kg)", "wv (m/s)", "max. wv (m/s)"]
WEATHER += ["wd (deg)", "rain (mm)", "VPdef (mbar)"]
QUOTES = ["Open", "High", "Low", "Close", "Adj Close", "Volume"]
COUNTRIES = ["Hong Kong SAR, China", "China", "United States", "Germany", "Nigeria", "Korea, Rep.", "Austria"]
STREETS = ["Rachel1", "Côte-Sainte-Catherine", "Maisonneuve 1", "Maisonneuve 2", "Pierre-Dupuy"]
SERVER = ["cpu_usage", "memFree", "memUsed", "net.rx.bytes", "net.tx.bytes", "p99_latency_ms"]
LABELLED = ['http_requests_total{host="alpha",job="api"}', 'http_requests_total{host="bravo-west",job="api"}']
NUMBERED = [f"series {number}" for number in range(1, 25)]


def resolver(names, title="", embed=None, values=None, units=None):
    series = (
        Series(name, np.array((values or {}).get(name, [1.0, 2.0])), unit=(units or {}).get(name)) for name in names
    )
    return NameResolver(SeriesSet(tuple(series), title=title), embed)


def outcome(names, words, **options):
    found = resolver(names, **options).resolve(words)
    return found.status, [series.name for series in found.series]


def fake_embed(angles):
    """Each text is a unit vector at its angle in degrees, or at 90."""

    def embed(texts):
        radians = np.radians([angles.get(text, 90) for text in texts])
        return np.stack([np.cos(radians), np.sin(radians)], axis=1).astype(np.float32)

    return embed


@pytest.mark.parametrize(
    ("names", "words", "name"),
    [
        (QUOTES, "close", "Close"),
        (QUOTES, "adjusted closing price", "Adj Close"),
        (QUOTES, "the daily high", "High"),
        (QUOTES, "opening price", "Open"),
        (QUOTES, "volumn", "Volume"),
        (COUNTRIES, "China", "China"),
        (COUNTRIES, "hong kong", "Hong Kong SAR, China"),
        (COUNTRIES, "the U.S.", "United States"),
        (COUNTRIES, "south korea", "Korea, Rep."),
        (COUNTRIES, "germny", "Germany"),
        (STREETS, "rachel counter", "Rachel1"),
        (STREETS, "cote ste catherine", "Côte-Sainte-Catherine"),
        (STREETS, "maisoneuve 2", "Maisonneuve 2"),
        (STREETS, "dupuy pierre", "Pierre-Dupuy"),
        (STREETS, "CSC", "Côte-Sainte-Catherine"),
        (STREETS, "rach", "Rachel1"),
        (STREETS, "the second column", "Côte-Sainte-Catherine"),
        (STREETS, "last series", "Pierre-Dupuy"),
        (WEATHER, "temperature", "T (degC)"),
        (WEATHER, "temprature readings", "T (degC)"),
        (WEATHER, "dew point", "Tdew (degC)"),
        (WEATHER, "humidity", "rh (%)"),
        (WEATHER, "air pressure", "p (mbar)"),
        (WEATHER, "vapor pressure deficit", "VPdef (mbar)"),
        (WEATHER, "wind speed", "wv (m/s)"),
        (WEATHER, "gusts", "max. wv (m/s)"),
        (WEATHER, "precipitation", "rain (mm)"),
        (SERVER, "processor load", "cpu_usage"),
        (SERVER, "available RAM", "memFree"),
        (SERVER, "memory usage", "memUsed"),
        (SERVER, "inbound traffic", "net.rx.bytes"),
        (SERVER, "response time", "p99_latency_ms"),
        (LABELLED, "requests on alpha", LABELLED[0]),
        (LABELLED, "bravo", LABELLED[1]),
        (NUMBERED, "Series_07", "series 7"),
        (["HUFL", "OT"], "oil temperature", "OT"),
        (["a", "A"], "A", "A"),
    ],
)
def test_loose_words_find_the_series(names, words, name):
    assert outcome(names, words) == ("match", [name])


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (SERVER, "gpu load"),
        (SERVER, "disk usage"),
        (SERVER, "cpu temperature"),
        (SERVER, "p95 latency"),
        (WEATHER, "snow"),
        (WEATHER, "soil temperature"),
        (COUNTRIES, "france"),
        (COUNTRIES, "niger"),
        (COUNTRIES, "australia"),
        (COUNTRIES, "north korea"),
        (NUMBERED, "series 25"),
        (STREETS, "sixth column"),
        (STREETS, "rachel 2"),
        (LABELLED, "requests on charlie"),
        (["cpu_temp", "fan"], "cpu usage"),
        (["sensor_a", "sensor_b"], "sensor c"),
        (["sales", "york_sales"], "leeds sales"),
        (["bytes_out", "errors"], "bytes in"),
        ([], "anything"),
    ],
)
def test_what_the_file_lacks_is_absent(names, words):
    assert outcome(names, words) == ("absent", [])


@pytest.mark.parametrize(
    ("names", "words", "tied"),
    [
        (STREETS, "maisonneuve", ["Maisonneuve 1", "Maisonneuve 2"]),
        (SERVER, "memory", ["memFree", "memUsed"]),
        (LABELLED, "requests", LABELLED),
        (["tmax", "tmin", "prcp"], "temperature", ["tmax", "tmin"]),
        (["pressure", "precision"], "pre", ["pressure", "precision"]),
        (["cpu", "memory", "disk"], "cpu and memory", ["cpu", "memory"]),
        (["cpu", "memory"], "the data", ["cpu", "memory"]),
        (["cpu", "memory"], "", ["cpu", "memory"]),
    ],
)
def test_ties_are_ambiguous(names, words, tied):
    assert outcome(names, words) == ("ambiguous", tied)


def test_the_files_subject_is_a_stray_word_and_another_subject_is_not():
    assert outcome(COUNTRIES, "china's gdp", title="gdp_by_country") == ("match", ["China"])
    assert outcome(COUNTRIES, "china's population", title="gdp_by_country") == ("absent", [])
    assert outcome(COUNTRIES, "gdp", title="gdp_by_country") == ("ambiguous", COUNTRIES)


def test_price_or_the_ticker_means_close():
    for words in ("price", "acme", "acme close", "the stock"):
        assert outcome(QUOTES, words, title="ACME") == ("match", ["Close"])
    assert outcome(QUOTES, "AAPL", title="data") == ("match", ["Close"])
    assert outcome(QUOTES, "tesla price", title="AAPL") == ("absent", [])


def test_a_unit_says_what_is_measured():
    units = {"x1": "°C", "x2": "g/m**3", "x3": "kWh"}
    for words, name in [("temperature", "x1"), ("density", "x2"), ("energy", "x3")]:
        assert outcome(list(units), words, units=units) == ("match", [name])


def test_an_empty_series_loses_a_tie_but_keeps_its_own_name():
    names, values = ["flow 1", "flow 2", "depth"], {"flow 1": [np.nan, np.nan]}
    assert outcome(names, "flow", values=values) == ("match", ["flow 2"])
    assert outcome(names, "the flow 1", values=values) == ("match", ["flow 1"])


def test_general_words_mean_the_only_series_that_varies():
    values = {"alpha": [0.0, 0.0], "gamma": [np.nan, np.nan]}
    assert outcome(["alpha", "beta", "gamma"], "it", values=values) == ("match", ["beta"])


@pytest.mark.parametrize(
    ("name", "words", "status"),
    [
        ("value", "network in", "match"),
        ("y", "search interest", "match"),
        ("Dollars per Barrel", "oil price", "match"),
        ("Passengers", "air traffic", "match"),
        ("temperature", "humidity", "absent"),
        ("rain", "snow", "absent"),
        ("cpu usage", "disk usage", "absent"),
        ("Germany", "france", "absent"),
        ("sensor 1", "sensor 2", "absent"),
    ],
)
def test_a_lone_series_takes_any_words_that_do_not_name_something_else(name, words, status):
    assert outcome([name], words)[0] == status


def test_the_encoder_needs_a_close_and_clear_winner():
    names = ["physicians", "beds"]
    assert outcome(names, "doctors", embed=fake_embed({"doctors": 0, "physicians": 20})) == ("match", ["physicians"])
    assert outcome(names, "doctors", embed=fake_embed({"doctors": 0, "physicians": 50})) == ("absent", [])
    both = fake_embed({"doctors": 0, "physicians": 22, "beds": 20})
    assert outcome(names, "doctors", embed=both) == ("ambiguous", ["beds", "physicians"])


def test_the_encoder_is_left_alone_when_the_rules_settle_it():
    def embed(texts):
        raise AssertionError(texts)

    assert outcome(WEATHER, "humidity", embed=embed)[0] == "match"
    assert outcome(WEATHER, "snow", embed=embed)[0] == "absent"
    assert outcome(SERVER, "gpu load", embed=embed)[0] == "absent"


def test_the_real_encoder_finds_synonyms_and_not_neighbours():
    embed = SentenceEncoder()
    vectors = embed(["a fridge", "a much longer sentence that pads the first"])
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(vectors[0], embed(["a fridge"])[0], atol=1e-5)
    assert embed([]).shape == (0, 384)
    names = ["refrigerator", "washing machine", "television"]
    assert outcome(names, "the fridge", embed=embed) == ("match", ["refrigerator"])
    assert outcome(names, "dishwasher", embed=embed) == ("absent", [])


def test_shortlist_keeps_named_series_and_fills_up_in_file_order():
    hosts = resolver([f"host{number}_cpu" for number in range(1000)])
    chosen = hosts.shortlist("Was host 512 busier than host77?", limit=4)
    assert [series.name for series in chosen] == ["host0_cpu", "host1_cpu", "host77_cpu", "host512_cpu"]
    chosen = resolver(COUNTRIES).shortlist("How did germny do against the USA?", limit=2)
    assert [series.name for series in chosen] == ["United States", "Germany"]


@pytest.mark.parametrize(
    ("names", "question", "named"),
    [
        (WEATHER, "Is wind speed correlated with humidity?", ["wv (m/s)", "rh (%)"]),
        (WEATHER, "What was the soil temperature?", []),
        (QUOTES, "How high did volume get?", ["Volume"]),
        (QUOTES, "What was the high that day?", ["High"]),
        (QUOTES, "Is it close to a record?", []),
        (COUNTRIES, "Tell us about China's growth", ["China"]),
        (STREETS, "When did maisonneuve peak?", []),
        (LABELLED, "When did bravo-west peak?", [LABELLED[1]]),
    ],
)
def test_mentioned_gives_only_series_that_are_clearly_named(names, question, named):
    assert [series.name for series in resolver(names).mentioned(question)] == named


def test_the_glossary_builds_meanings_only_from_words_that_mean_themselves():
    known = glossary()
    parts = {part for meanings in known.phrases.values() for meaning in meanings for part in meaning.concepts}
    parts |= {part for implied in known.implies.values() for part in implied}
    assert {part for part in parts if part not in known.kinds and not part.isdecimal()} == set()


def test_importing_names_does_not_import_torch():
    code = "import sys, chatts_mm.measure.names; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
