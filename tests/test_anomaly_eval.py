import json

import numpy as np
import pandas as pd
import pytest

from chatts_mm import InputError
from chatts_mm.eval.anomaly.datasets import TRAIN_ROWS, load_nab, load_set
from chatts_mm.eval.anomaly.metrics import affiliation_f1, average_precision, usual_buffer, vus
from chatts_mm.eval.anomaly.suite import evaluate


@pytest.mark.parametrize(
    ("case", "buffer", "golden"),
    [
        (0, 0, (0.2502669461261837, 0.6319694244604317, 0.6287982683571589)),
        (1, 3, (0.4476369353445988, 0.7551110196983843, 0.7025637685734247)),
        (2, 8, (0.5401658407990702, 0.8172901875353247, 0.5690906387342293)),
    ],
)
def test_metrics_agree_with_tsb_ad(case, buffer, golden):
    """VUS-PR, VUS-ROC and affiliation F1 as TSB-AD 1.5 gives them."""
    steps = np.arange(300)
    labels = (steps * (case + 3) % 47 < 3 + case) | (steps > 296)
    scores = np.round(np.sin(steps * steps * (case + 1.0)) + labels * 0.8, 1 + case)
    assert (*vus(labels, scores, buffer), affiliation_f1(labels, scores > 0.95)) == pytest.approx(golden, abs=1e-12)


def test_average_precision_flags_ties_together():
    labels = np.array([1, 0, 1, 0], bool)
    assert average_precision(labels, np.array([4.0, 3, 2, 1])) == pytest.approx((1 + 2 / 3) / 2)
    assert average_precision(labels, np.ones(4)) == 0.5


def test_metrics_at_their_edges():
    labels = np.array([0, 1, 1, 0, 0, 1, 1, 1, 0], bool)
    assert usual_buffer(labels) == 4
    assert (affiliation_f1(labels, labels), affiliation_f1(labels, labels & False)) == (1, 0)
    with pytest.raises(InputError, match="mark some points"):
        vus(labels & False, np.zeros(9))
    with pytest.raises(InputError, match="one finite score"):
        vus(labels, np.full(9, np.nan))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, length = tmp_path_factory.mktemp("data"), TRAIN_ROWS["Weather"] + 500
    for part in ("mindts", "nab/labels", "nab/data/real"):
        (folder / part).mkdir(parents=True)
    labels = np.isin(np.arange(length), [length - 400, length - 90])
    values = np.random.default_rng(0).standard_normal(length) + 15 * labels
    wide = pd.DataFrame({"date": np.arange(1, length + 1), "channel1": values, "label": labels * 1})
    wide.melt("date", var_name="cols", value_name="data").to_csv(folder / "mindts/Weather.csv", index=False)
    (folder / "mindts/Weather_text.csv").write_text('date,data,cols\n1,"Rain,\nthen sun",c\n2,.,c\n3,NA,c\n')
    times = pd.date_range("2024-01-01", periods=300, freq="h")
    pd.DataFrame({"timestamp": times, "value": values[-300:]}).to_csv(folder / "nab/data/real/a.csv", index=False)
    windows = {"real/a.csv": [[str(times[200]), str(times[220])]], "real/absent.csv": []}
    (folder / "nab/labels/combined_windows.json").write_text(json.dumps(windows))
    return folder


def test_sets_are_read_in_their_publishers_layouts(data):
    weather, (nab,) = load_set(data / "mindts", "Weather"), load_nab(data / "nab")
    assert weather.texts[:4] == ["Rain,\nthen sun", "", "NA", ""]
    assert np.flatnonzero(weather.test_labels).tolist() == [100, 410]
    assert (nab.series.name, nab.width, nab.labels.argmax()) == ("real/a", 21, 200)
    with pytest.raises(InputError, match=r"Could not read .*KR\.csv"):
        load_set(data / "mindts", "KR")


def test_the_suite_puts_the_default_beside_the_simple_detectors(data):
    report = evaluate(data, ["sets", "nab", "quiet", "speed"], 1)
    figures = json.loads(json.dumps(report.figures, allow_nan=False))
    assert list(figures["sets"]) == ["default", "rolling median", "z-score", "random"]
    assert figures["sets"]["default"]["affiliation_f1"] == figures["nab"]["default"]["average_precision"] == 100
    assert figures["sets"]["random"]["vus_pr"] < 10
    assert {record["section"] for record in report.predictions} == set(figures)


def test_the_default_is_quiet_on_clean_series_and_finds_incidents():
    figures = evaluate(None, ["quiet"], 115).figures["quiet"]
    assert figures["false_alarms"]["default"] <= 7
    assert figures["recall"]["default"] >= 75


def test_the_suite_refuses_what_it_cannot_run(tmp_path):
    with pytest.raises(InputError, match="no section 'fast'"):
        evaluate(None, ["fast"], None)
    for folder in (None, tmp_path):
        with pytest.raises(InputError, match="holds nab/"):
            evaluate(folder, ["quiet", "nab"], None)
