"""The bundled checkpoint's real forecasts from words."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="module")
def sales(example):
    """It ends on Monday 10 March 2025."""
    return example.with_name("sales.csv")


def test_a_what_if_shows_its_event_and_a_follow_up_changes_it(bundled, sales):
    chat = bundled.chat(sales)
    answer = chat.send("Forecast the next two weeks; a promotion should double sales from Friday to Sunday")
    made = answer.series
    assert made.values.shape == (64, 1, 14) and "from 2025-03-14 to 2025-03-16" in answer.text
    assert np.allclose(made.quantile(0.5)[0] / made.priors[0].median, [1, 1, 1, 2, 2, 2, *[1] * 8], atol=0.06)
    assert chat.send("make it triple").series.quantile(0.5)[0, 4] > 2.8 * made.priors[0].median[4]


@pytest.mark.parametrize(
    ("scenario", "factors"),
    [
        ("40% less from now on", [0.6] * 7),
        ("The shop is shut for four days.", [0, 0, 0, 0, 1, 1, 1]),
        ("We repainted the office last week.", [1] * 7),
    ],
)
def test_a_scenario_in_words(bundled, sales, scenario, factors):
    made = bundled.forecast(sales, 7, scenario)
    assert np.allclose(made.quantile(0.5)[0] / made.priors[0].median, factors, atol=0.03)


def test_a_plan_in_a_document_is_found_among_idle_ones(bundled, sales):
    notes = [("2025-03-03", "The shop will be closed on 13 March."), ("2025-03-09", "The new mugs are blue.")]
    made = bundled.forecast(sales, 7, documents=notes)
    assert list(made.quantile(0.5)[0] == 0) == [False, False, True, False, False, False, False]


def test_a_disk_is_full_when_its_line_says(bundled):
    used = 50 + 0.15 * np.arange(200) + np.random.default_rng(0).normal(0, 0.3, 200)
    data = pd.DataFrame({"disk used (%)": used}, pd.date_range(end="2025-03-10", periods=200))
    assert "100% on 2025-07-" in bundled.ask("when will the disk be full?", data).text
