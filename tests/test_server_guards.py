"""What the server refuses, how it behaves under load, and how it starts and stops."""

import json
import re
import signal
import socket
from contextlib import closing
from http.client import HTTPConnection

import httpx
import openai
import pytest
from served import CHAT, GREETING, complete, said, scripted, series, served, until, user
from typer.testing import CliRunner

from chatts_mm import InputError
from chatts_mm.app import serving
from chatts_mm.app.cli import app
from chatts_mm.app.server.running import Server
from chatts_mm.app.server.settings import KEY_VARIABLE
from chatts_mm.eval.serving_requests import mixed, questions

JSON = {"Content-Type": "application/json"}
HELLO = {"messages": [user("hello")]}


@pytest.fixture(scope="module")
def shared(bundled):
    return scripted(bundled)


@pytest.fixture
def bot(shared):
    shared.backend.gate.clear()
    shared.backend.asked.clear()
    yield shared
    shared.backend.gate.set()


@pytest.fixture(scope="module")
def site(shared):
    with served(shared, hosts=("proxy.test",)) as site:
        yield site


def refused(response):
    assert set(response.json()["error"]) == {"message", "type", "param", "code"}
    return response.status_code, response.json()["error"]["message"]


def sent(site, text, **options):
    """A connection whose request is on its way."""
    connection = HTTPConnection("127.0.0.1", site.port, timeout=10)
    connection.request("POST", CHAT, json.dumps({"messages": [user(text)], **options}), JSON)
    return connection


def status(site):
    """Of a request that needs a place in the queue, but no worker."""
    return site.http.post(CHAT, json={}).status_code


def test_a_key_is_needed_for_all_but_health_and_the_description(bot):
    with served(bot, api_key="sesame") as site:
        assert said(complete(site, user("hello"))) == GREETING
        with pytest.raises(openai.AuthenticationError):
            site.openai.with_options(api_key="sesam").models.list()
        for header in (b"", b"sesame", b"Basic sesame", "Bearer sésame".encode()):
            assert refused(site.http.post(CHAT, json=HELLO, headers={"Authorization": header}))[0] == 401
        assert {site.http.get(path).status_code for path in ("/health", "/docs", "/openapi.json")} == {200}


@pytest.mark.parametrize(
    ("host", "expected"),
    [("localhost:80", 200), ("[::1]:80", 200), ("Proxy.test", 200), ("page.test", 403), ("127.0.0.1.page.test", 403)],
)
def test_the_host_header_must_name_this_machine(site, host, expected):
    assert site.http.get("/v1/models", headers={"Host": host}).status_code == expected


def test_a_web_page_gets_no_cors_and_cannot_post_without_it(site):
    for kind in ({}, {"Content-Type": "text/plain"}, {"Content-Type": "text/plain; application/json"}):
        assert refused(site.http.post(CHAT, content=json.dumps(HELLO), headers=kind))[0] == 415
    asked = site.http.options(CHAT, headers={"Origin": "http://page.test", "Access-Control-Request-Method": "POST"})
    assert refused(asked)[0] == 405 and not any(name.startswith("access-control") for name in asked.headers)


def test_a_body_over_the_limit_is_refused_whether_declared_or_chunked(site):
    with closing(HTTPConnection("127.0.0.1", site.port, timeout=10)) as connection:
        connection.request("POST", CHAT, headers=JSON | {"Content-Length": str(32 * 2**20 + 1)})
        assert connection.getresponse().status == 413
    code, message = refused(site.http.post(CHAT, content=(b" " * 2**20 for _ in range(33)), headers=JSON))
    assert code == 413 and "32 MB" in message
    assert site.http.post(CHAT, content=iter([json.dumps(HELLO).encode()]), headers=JSON).status_code == 200


def test_a_body_that_never_arrives_gives_up_its_place(bot):
    with served(bot, workers=1, queue=0, body_seconds=0.2) as site:
        with closing(HTTPConnection("127.0.0.1", site.port, timeout=10)) as connection:
            connection.request("POST", CHAT, headers=JSON | {"Content-Length": "10"})
            assert connection.getresponse().status == 408
        assert status(site) == 400


def test_no_path_or_url_in_a_request_is_opened(site, tmp_path):
    (path := tmp_path / "secret.csv").write_text("secret\n4242\n4243\n")
    (guidance := tmp_path / "guidance.json").write_text("{}")
    data = [series("cpu", range(20))]
    with socket.create_server(("127.0.0.1", 0)) as bait:
        for name in (str(path), path.as_uri(), f"http://127.0.0.1:{bait.getsockname()[1]}/a.csv"):
            part = {"type": "file", "file": {"file_data": name, "filename": name}}
            for route, body in (
                (CHAT, {"messages": [user("max", part)]}),
                (CHAT, {"messages": [user("max", {"timeseries": name})]}),
                (CHAT, HELLO | {"documents": name}),
                ("/v1/detect", {"data": name}),
                ("/v1/detect", {"data": data, "documents": part}),
                ("/v1/detect", {"data": data, "save_mindts": name}),
                ("/v1/generate", {"like": name}),
                ("/v1/forecast", {"data": data, "guidance": str(guidance)}),
            ):
                code, message = refused(site.http.post(route, json=body))
                assert code == 400 and "4242" not in message
        bait.setblocking(False)
        with pytest.raises(BlockingIOError):
            bait.accept()


def test_malformed_requests_get_openai_shaped_refusals(site):
    for kind, path, body in mixed("test", 60):
        if kind != "good":
            response = site.http.post(path, content=body, headers=JSON)
            assert response.status_code == 200 or refused(response)[0] == 400, body
    assert refused(site.http.get("/v1/nothing"))[0] == 404


def test_a_number_too_large_for_a_float_is_bad_input(site):
    forecast = {"data": [series("cpu", range(20))], "anchors": [[1, 0, 10**400]]}
    for path, body in (("/v1/forecast", forecast), ("/v1/generate", {"description": "a rise", "length": 10**400})):
        assert refused(site.http.post(path, json=body))[0] == 400


def test_the_evaluation_takes_no_others_answer_for_a_right_one():
    one, other = questions("test", 2)
    assert one.is_answered_by(f"It was {max(one.values)} at position 3.")
    assert not one.is_answered_by(f"It was {max(other.values)} at position 3.")


def test_the_description_loads_nothing_and_covers_every_route(site):
    page, spec = site.http.get("/docs"), site.http.get("/openapi.json").json()
    assert all(path in page.text for path in spec["paths"]) and "/v1/forecast" in spec["paths"]
    assert not re.search(r"<script|<link|src=|https?:|url\(", page.text) and "timestamps" in page.text
    assert page.headers["content-security-policy"].startswith("default-src 'none'")
    assert set(re.findall(r'href="#(\w+)"', page.text)) <= set(re.findall(r'id="(\w+)"', page.text))


def test_a_full_queue_answers_429_and_who_leaves_it_is_never_served(bot):
    with served(bot, workers=1, queue=1) as site:
        working = sent(site, "wait", max_tokens=2)
        until(lambda: bot.backend.asked)
        waiting = sent(site, "hello")
        until(lambda: status(site) == 429)
        with pytest.raises(openai.RateLimitError) as caught:
            complete(site, user("hello"))
        assert caught.value.response.headers["retry-after"] == "1" and site.http.get("/health").is_success
        waiting.close()
        until(lambda: status(site) == 400)
        bot.backend.gate.set()
        with closing(working):
            assert working.getresponse().status == 200
    assert bot.backend.asked == ["wait"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_disconnect_stops_the_model(bot, stream):
    with served(bot, workers=1, queue=0) as site:
        before, connection = bot.backend.steps, sent(site, "wait", stream=stream)
        until(lambda: bot.backend.steps == before + 2)
        connection.close()
        assert status(site) == 429  # the thread is still busy
        bot.backend.gate.set()
        until(lambda: status(site) == 400)
        assert bot.backend.steps - before < 30  # of the 120 that the line would take


@pytest.mark.parametrize(("grace", "expected"), [(10, 200), (0, 503)])
def test_shutdown_lets_requests_finish_within_its_grace_and_then_ends_them(bot, grace, expected):
    with served(bot, grace_seconds=grace) as site, closing(sent(site, "wait", max_tokens=30)) as connection:
        until(lambda: bot.backend.asked)
        site.server.should_exit = True
        until(lambda: not site.server.servers[0].is_serving())
        bot.backend.gate.set()
        assert connection.getresponse().status == expected
        until(lambda: not site.thread.is_alive())


@pytest.fixture
def run(monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    handler = signal.getsignal(signal.SIGTERM)
    yield lambda *arguments, **options: CliRunner().invoke(
        app, ["serve", *arguments], catch_exceptions=False, **options
    )
    signal.signal(signal.SIGTERM, handler)


def test_the_command_refuses_an_open_address_with_no_key_an_empty_key_and_a_taken_port(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = "--port", str(taken.getsockname()[1])
        for arguments, cause in ((("--host", "0.0.0.0"), "needs a key"), (("--api-key", ""), "empty"), ((), "Cannot")):
            with pytest.raises(InputError, match=cause):
                run(*arguments, *port)


def test_the_command_takes_its_key_from_the_environment_and_exits_cleanly_on_sigterm(run, bot, monkeypatch):
    codes = []

    async def visit(self):
        for key in ("sesame", "wrong"):
            url = f"http://127.0.0.1:{self.servers[0].sockets[0].getsockname()[1]}/v1/models"
            async with httpx.AsyncClient(trust_env=False, verify=False) as client:
                codes.append((await client.get(url, headers={"Authorization": f"Bearer {key}"})).status_code)
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(serving, "assistant", lambda *_: bot)
    monkeypatch.setattr(serving, "_FIRST_QUESTION", "hello")
    monkeypatch.setattr(Server, "main_loop", visit)
    result = run("--port", "0", env={KEY_VARIABLE: "sesame"})
    assert (result.exit_code, codes, result.stdout) == (0, [200, 401], "") and "Serving on http" in result.stderr
