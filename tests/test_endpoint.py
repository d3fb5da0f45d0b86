"""The client of OpenAI-compatible endpoints."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from scripted_server import serving

from chatts_mm import InputError
from chatts_mm.endpoint import Cache, Endpoint, Reply


def said(text):
    return [{"role": "user", "content": text}]


def echo(body):
    return body["messages"][-1]["content"].upper()


def test_threads_get_their_own_replies_and_a_later_run_asks_only_what_is_new(tmp_path):
    words = [f"word {i}" for i in range(20)]
    with serving(echo) as server:
        for _ in range(2):
            endpoint = Endpoint(server.url, "big", cache=Cache(tmp_path / "kept"))
            with ThreadPoolExecutor(4) as pool:
                replies = list(pool.map(endpoint.ask, map(said, words)))
            assert replies == [Reply(word.upper(), 11, 3) for word in words] and len(server.asked) == 20
        endpoint.ask(said(words[0]), seed=1)
    assert len(server.asked) == 21 and server.asked[-1][1]["seed"] == 1


def test_a_busy_server_is_tried_again_with_the_key_and_a_broken_one_is_named(monkeypatch):
    monkeypatch.setenv("CHATTS_MM_AGENTS_KEY", "sesame")
    replies = iter([429, 503, "at last"])
    with serving(lambda _: next(replies, 500)) as server:
        endpoint = Endpoint(server.url, "big")
        assert endpoint.ask(said("hello")).value == "at last"
        with pytest.raises(InputError, match="gave no chat completion"):
            endpoint.ask(said("again"))
    assert "Bearer sesame" in server.asked[0][0].values()
    with pytest.raises(InputError, match="must be a URL"):
        Endpoint("big", "big")
