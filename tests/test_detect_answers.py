"""The bundled checkpoint's real answers about anomalies."""

import numpy as np
import pandas as pd
import pytest

NIGHT = "2025-03-09 02:00:00"


@pytest.fixture
def quiet():
    noise, times = (
        np.random.default_rng(0).normal(size=(2, 300)),
        pd.date_range("2025-03-03", periods=300, freq="30min"),
    )
    return pd.DataFrame({"cpu (%)": 30 + noise[0], "latency (ms)": 100 + 3 * noise[1]}, times).round(1)


@pytest.fixture
def spiked(quiet):
    frame = quiet.copy()
    frame.loc[NIGHT, "cpu (%)"] = 97.5
    return frame


def test_last_nights_spike_is_told_and_an_older_one_is_not(bundled, spiked):
    spiked.loc["2025-03-05 12:00", "latency (ms)"] = 900
    text = bundled.ask("Anything unusual last night?", spiked).text
    assert f"1 incident: spike in cpu (%) at {NIGHT}, reaching 97.5%" in text and "latency" not in text


def test_a_quiet_file_has_nothing_unusual(bundled, quiet):
    assert bundled.ask("Anything unusual here?", quiet).text.endswith("Nothing unusual stands out.")


def test_a_document_of_that_time_is_quoted(bundled, spiked):
    documents = {"2025-03-09 01:45": "Started the reindexing job.", "2025-03-04 09:00": "Renewed the certificates."}
    text = bundled.ask("Find the anomalies in this file", spiked, documents=documents).text
    assert text.endswith('A document of that time says: "Started the reindexing job."')


def test_a_pasted_rulebook_is_applied_and_remembered(bundled, spiked):
    rules = [
        "If cpu spikes while latency is normal, a batch job is running.",
        "If latency rises, the database is slow.",
        "If disk queue is high, replace the disk.",
    ]
    chat, numbered = bundled.chat(spiked), "\n".join(f"{i}. {rule}" for i, rule in enumerate(rules, start=1))
    for message in (f"Here's our runbook:\n{numbered}\nWhich rule explains the incident?", "apply those rules again"):
        answer = chat.send(message)
        assert answer.calls == ["detect|use rules"] and f'which fits "{rules[0]}"' in answer.text
        assert rules[1] not in answer.text and 'no series matches "disk queue"' in answer.text
