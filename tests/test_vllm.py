"""The vLLM engine against a real server, if the vllm program is on PATH or named in CHATTS_MM_VLLM."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import httpx
import numpy as np
import pytest
import torch
from served import CHAT, served, until, user

from chatts_mm import Assistant, InputError, Series
from chatts_mm.model.engine import Engine, Sampling
from chatts_mm.transcript import Turn

pytestmark = pytest.mark.skipif(
    not shutil.which(os.environ.get("CHATTS_MM_VLLM") or "vllm"), reason="there is no vllm program; see .ci/vllm"
)

_OPTIONS = "--dtype float32 --enforce-eager --max-model-len 2048 --kv-cache-memory-bytes 500000000"
SERIES = [Series("load", np.sin(np.arange(90) / 4)), Series("disk", np.arange(40.0) ** 2)]


@contextmanager
def pair(name):
    """The model on vLLM and in this process, both in float32."""
    remote = Assistant.from_pretrained(name, engine="vllm", vllm_options=f"{_OPTIONS} --gpu-memory-utilization 0.2")
    try:
        yield remote, Assistant.from_pretrained(name, engine="torch")
    finally:
        remote.backend.close()


def largest_difference(remote, local):
    """Of the log-probabilities: the top 20 along a run, and the top 2,000 at its last place."""
    prompt = local.processor.prompt(SERIES, [Turn("Compare <ts><ts/> with <ts><ts/>")], False)
    run = [*remote.backend.predict(prompt.ids, prompt.series, (), 5)]
    exact = local.backend.predict(prompt.ids, prompt.series, [one.assumed for one in run[:-1]], 5)
    theirs = torch.from_numpy(np.stack([*(one.logits for one in run), run[-1].wider()]))
    ours = torch.from_numpy(np.stack([one.logits for one in exact])).log_softmax(-1)[[*range(len(run)), -1]]
    assert theirs.isfinite().sum(-1).tolist() == [20] * 5 + [2000] and torch.equal(theirs.argmax(-1), ours.argmax(-1))
    return float((theirs - ours)[theirs.isfinite()].abs().max())


class TestBundled:
    @pytest.fixture(scope="class")
    @classmethod
    def bots(cls):
        with pair(None) as made:
            yield made

    def test_log_probabilities_equal_the_local_engines(self, bots):
        assert largest_difference(*bots) < 1e-3

    def test_a_measured_answer_is_equal(self, bots, example):
        theirs, ours = (bot.ask("When did cpu peak?", example) for bot in bots)
        assert theirs.to_dict() == ours.to_dict() and "2025-03-11" in theirs.text

    def test_a_routed_answer_is_equal(self, bots):
        theirs, ours = (bot.ask("Generate 32 points that rise steadily.", seed=0) for bot in bots)
        assert (theirs.text, theirs.calls) == (ours.text, ours.calls) and theirs.calls[0].startswith("generate")
        assert np.array_equal(theirs.series.values, ours.series.values)


class TestTinyQwen3:
    @pytest.fixture(scope="class")
    @classmethod
    def bots(cls, checkpoint, tmp_path_factory):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CHATTS_MM_CACHE", str(tmp_path_factory.mktemp("cache")))
            with pair(checkpoint("qwen3", head_dim=32)) as made:
                yield made

    def test_log_probabilities_equal_the_local_engines(self, bots):
        assert largest_difference(*bots) < 1e-3

    def test_constrained_lines_are_equal_even_when_batched(self, bots):
        def line(bot, letter):
            def fits(text):
                return bool(re.fullmatch(f"( {letter}[a-z]{{4,6}})+", text))

            prompt = bot.processor.prompt(SERIES, [Turn(f"Say {letter}")], True)
            return [*Engine(bot.backend, bot.processor).line(prompt, fits, Sampling(), 6)][-1]

        with ThreadPoolExecutor(4) as pool:
            theirs, ours = ([*pool.map(line, [bot] * 4, "bcms")] for bot in bots)
        assert theirs == ours and [text[1] for text in theirs] == [*"bcms"]

    def test_labels_are_the_likeliest_of_those_allowed(self, bots):
        (remote, local), tokens = (bot.backend for bot in bots), [900, 20, 4000]
        prompts = [[*range(100 * i, 100 * i + 3 + i)] for i in range(1, 13)]
        exact = [int(next(local.predict(ids, (), (), 1)).logits[tokens].argmax()) for ids in prompts]
        assert remote.likeliest(prompts, tokens) == exact and len(set(exact)) > 1

    def test_an_abandoned_run_is_cancelled(self, bots):
        def count(pattern):
            metrics = httpx.get(f"{bots[0].backend.url}/metrics", trust_env=False).text
            return sum(map(float, re.findall(rf"(?m)^vllm:{pattern}.* (\S+)$", metrics)))

        finished = partial(count, 'request_success_total.*"(?:stop|length)"')
        before, run = finished(), bots[0].backend.predict([5, 6, 7], (), (), 2000)
        next(run)
        until(lambda: count("num_requests_running") == 1)
        run.close()
        until(lambda: count("num_requests_running") == 0)
        assert finished() == before

    def test_it_needs_its_key_and_is_refused_for_another_model(self, bots, checkpoint, monkeypatch):
        backend = bots[0].backend
        assert httpx.get(f"{backend.url}/v1/models", trust_env=False).status_code == 401
        monkeypatch.setenv("CHATTS_MM_VLLM_KEY", backend.key)
        with pytest.raises(InputError, match="runs another model"):
            Assistant.from_pretrained(checkpoint("llama"), vllm_url=backend.url)

    def test_a_kill_gives_a_503(self, bots):
        with served(bots[0]) as site:
            body = {"messages": [user("Hello")], "max_tokens": 2}
            assert [site.http.get("/health").status_code, site.http.post(CHAT, json=body).status_code] == [200, 200]
            bots[0].backend.supervisor.process.kill()
            for response in (site.http.post(CHAT, json=body), site.http.get("/health")):
                assert response.status_code == 503 and "vLLM" in response.json()["error"]["message"]
