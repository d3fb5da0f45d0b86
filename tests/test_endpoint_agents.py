"""The agents, played by a scripted OpenAI-compatible server on the loopback."""

import json

import numpy as np
import pandas as pd
import pytest
from scripted_server import serving

from chatts_mm import EndpointAgents, InputError

SALES = pd.Series(
    100 + np.random.default_rng(0).standard_normal(40), pd.date_range(end="2025-03-10", periods=40), name="sales"
)
DOUBLE = {"series": "", "first": 2, "last": 3, "kind": "factor", "low": 1.9, "high": 2.1, "confidence": 1}


@pytest.fixture
def server():
    def script(body):
        replies = served.replies[body["response_format"]["json_schema"]["name"]]
        return json.dumps(replies.pop(0) if len(replies) > 1 else replies[0])

    with serving(script) as served:
        served.replies = {
            "Evidence": [{"report": "plan", "summary": "A promotion is planned."}],
            "Scenario": [{"sentence": "Sales will jump.", "direction": "up"}],
            "Bands": [{"anchors": [DOUBLE]}],
        }
        yield served


def test_an_endpoint_plays_all_three_once_and_sees_neither_later_documents_nor_openais_key(
    bundled, server, monkeypatch
):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "secret")
    agents, documents = EndpointAgents(server.url, "big"), [("2025-03-09", "Promotion soon"), ("2025-03-11", "secret")]
    for _ in range(2):
        made = bundled.forecast(SALES, 5, "a promotion", documents, agents=agents)
    assert np.allclose(made.quantile(0.5), [[100, 200, 200, 100, 100]], rtol=0.03)
    assert made.guidance.scenario == "Sales will jump." and made.guidance.evidence[0].step == -1
    assert len(server.asked) == 3 and "secret" not in json.dumps(server.asked)


@pytest.mark.parametrize(
    "bad", [[DOUBLE] * 6, [DOUBLE | {"last": 9}], [DOUBLE | {"low": 3}], [DOUBLE | {"series": "x"}]]
)
def test_a_reply_outside_the_schema_is_sent_back_and_then_refused(bundled, server, bad):
    server.replies["Bands"].insert(0, {"anchors": bad})
    assert (
        len(bundled.forecast(SALES, 5, "a promotion", agents=EndpointAgents(server.url, "big")).guidance.anchors) == 1
    )
    assert server.asked[-1][1]["messages"][-1]["content"].startswith("Not valid")
    server.replies["Bands"] = [{"anchors": bad}]
    with pytest.raises(InputError, match="did not keep to the schema"):
        bundled.forecast(SALES, 5, "a promotion", agents=EndpointAgents(server.url, "big"))
