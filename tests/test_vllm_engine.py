"""The vLLM engine against a scripted server. test_vllm.py runs it against the real one."""

import base64
import io
import json
import re
import shlex
import shutil
import subprocess
import sys
import time
from functools import partial
from itertools import repeat
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import scripted_vllm
import torch
from scripted_vllm import Refused
from served import CHAT, served, until, user
from transformers import AutoModelForCausalLM

from chatts_mm import Assistant, EngineUnavailable, InputError, Series
from chatts_mm.app import cli
from chatts_mm.model import vllm_backend, vllm_process
from chatts_mm.model.checkpoint import Checkpoint
from chatts_mm.model.engine import Engine, Sampling
from chatts_mm.model.opening import open_backend
from chatts_mm.model.vllm_export import our_parts, served_name
from chatts_mm.transcript import Turn


@pytest.fixture(scope="module")
def tiny(checkpoint, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHATTS_MM_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv(vllm_backend.KEY_VARIABLE, raising=False)
        folder = checkpoint("qwen3")
        parts = our_parts(Checkpoint.named(folder))
        patch.setattr(vllm_backend, "our_parts", lambda *_: parts)  # reading the tokenizer is the slow part
        yield SimpleNamespace(folder=folder, local=open_backend(folder, "torch")[0], processor=parts[1], card=parts[2])


def greedy(backend, body):
    """What vLLM would stream."""
    embeddings = torch.load(io.BytesIO(base64.b64decode(body["prompt_embeds"])))
    for _ in range(body["max_tokens"]):
        with torch.inference_mode():
            logits = backend.model.language_model(inputs_embeds=embeddings[None], logits_to_keep=1).logits[0, -1]
        scores, tokens = (part.tolist() for part in logits.log_softmax(-1).topk(body["logprobs"]))
        yield dict(zip(tokens, scores, strict=True))
        embeddings = torch.cat([embeddings, backend.model.embed(torch.tensor(tokens[:1])).detach()])


def refusing(status, message):
    def script(_):
        raise Refused(status, message)

    return script


@pytest.fixture
def server(tiny):
    with scripted_vllm.serving(tiny.card.name, partial(greedy, tiny.local)) as made:
        yield made


@pytest.fixture
def remote(tiny, server):
    backend, _ = open_backend(tiny.folder, vllm_url=f"{server.url}/v1/")
    server.asked.clear()
    yield backend
    backend.close()


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["chatts-mm", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, *capsys.readouterr()

    return run


def lines(tiny, backend, fits):
    prompt = tiny.processor.prompt([Series("a", np.sin(np.arange(60.0)))], [Turn("Describe it")], True)
    return [*Engine(backend, tiny.processor).line(prompt, fits, Sampling(), 6)]


def test_a_line_about_a_series_takes_one_request_that_stops_at_its_end(tiny, server, remote):
    assert lines(tiny, remote, bool) == lines(tiny, tiny.local, bool)
    [body] = server.asked
    assert (body["stop"], body["max_tokens"], body["model"]) == (["\n"], 6, tiny.card.name) and "prompt" not in body
    assert tiny.processor.end_of_turn in body["stop_token_ids"]


def test_a_constraint_that_no_top_token_meets_fetches_more(tiny, server, remote):
    def fits(text):
        return bool(re.fullmatch("( b[a-z]{4,6})+", text))

    got = lines(tiny, remote, fits)
    assert got == lines(tiny, tiny.local, fits) and len(got) == 6
    assert {body["logprobs"] for body in server.asked} == {20, 2000}


def test_wider_scores_are_those_of_their_own_place_in_the_run(tiny, remote):
    first, second, _ = remote.predict([5, 6, 7], (), (), 3)
    exact = torch.tensor(next(tiny.local.predict([5, 6, 7, first.assumed], (), (), 1)).logits).log_softmax(-1)
    known = (wider := torch.tensor(second.wider())).isfinite()
    assert known.sum() == 2000 and torch.allclose(wider[known], exact[known], atol=1e-4)


def test_an_abandoned_run_is_cancelled(server, remote):
    server.script = lambda _: (time.sleep(0.005) or step for step in repeat({9: 0.0}, 2000))
    run = remote.predict([5], (), (), 100)
    assert next(run).assumed == 9
    run.close()
    assert server.cancelled.wait(5)


def test_labels_keep_their_order_across_batches(server, remote):
    server.script = lambda body: [{"index": i, "token_ids": ids} for i, ids in enumerate(body["prompt"])][::-1]
    assert remote.likeliest([[10 + i % 3] for i in range(70)], [12, 11, 10]) == [2 - i % 3 for i in range(70)]
    assert [body["allowed_token_ids"] for body in server.asked] == [[12, 11, 10]] * 2


def test_a_run_is_kept_within_the_servers_context(server, remote):
    assert len([*remote.predict([5] * 510, (), (), 100)]) == 2
    with pytest.raises(InputError, match=r"over vLLM's 512 tokens. Raise its --max-model-len"):
        remote.predict([5] * 512, (), (), 100)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (lambda _: [{9: 0.0}, "EngineCore encountered an issue."], "vLLM failed: EngineCore encountered"),
        (lambda _: [], "without a token"),
        (refusing(500, "Out of memory"), "answered 500: Out of memory"),
        (refusing(404, "The model does not exist"), "answered 404: The model"),
    ],
)
def test_a_failed_request_is_named(server, remote, script, cause):
    server.script = script
    with pytest.raises(EngineUnavailable, match=cause):
        [*remote.predict([5], (), (), 9)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "Qwen/Qwen3-8B"}, "runs another model: Qwen/Qwen3-8B"),
        ({"script": refusing(400, "You must set `--enable-prompt-embeds`.")}, "must set `--enable-prompt-embeds`"),
        ({"script": lambda _: [{0: 0.0}]}, "scores are those of other weights"),
    ],
)
def test_an_unfit_server_is_refused_with_the_options_that_it_needs(tiny, server, change, cause):
    vars(server).update(change)
    with pytest.raises(InputError, match=f"{cause}.*chatts-mm export.*--served-model-name {tiny.card.name}"):
        open_backend(tiny.folder, vllm_url=server.url)


def test_the_key_comes_from_the_environment(tiny, server, monkeypatch):
    server.key = "sesame"
    with pytest.raises(EngineUnavailable, match=r"key is missing or wrong. Set CHATTS_MM_VLLM_KEY"):
        open_backend(tiny.folder, vllm_url=server.url)
    monkeypatch.setenv("CHATTS_MM_VLLM_KEY", "sesame")
    assert open_backend(tiny.folder, vllm_url=server.url)[0].fingerprint() == f"vllm {tiny.card.name}"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"engine": "torch", "vllm_url": "http://127.0.0.1"}, "takes no vLLM URL"),
        ({"vllm_options": "--dtype float32"}, "Choose the vllm engine"),
        ({"vllm_url": "localhost:8001"}, "URL is one such as"),
        ({"engine": "vllm"}, "no program 'no-such-vllm'.*CHATTS_MM_VLLM"),
    ],
)
def test_options_that_cannot_work_are_named(tiny, monkeypatch, options, cause):
    monkeypatch.setenv("CHATTS_MM_VLLM", "no-such-vllm")
    with pytest.raises(InputError, match=cause):
        Assistant.from_pretrained(tiny.folder, **options)


def test_a_server_that_has_changed_or_gone_gives_a_503(tiny, server, remote):
    with served(Assistant(remote, tiny.processor)) as site:
        assert site.http.get("/health").json() == {"status": "ok"}
        server.name = "another"
        assert "another model" in site.http.get("/health").json()["error"]["message"]
        server.shutdown()
        server.server_close()
        for response in (site.http.get("/health"), site.http.post(CHAT, json={"messages": [user("Hello")]})):
            assert response.status_code == 503 and "does not answer" in response.json()["error"]["message"]


def test_the_command_line_reports_a_failure_in_one_line(tiny, server, command, example):
    server.script = lambda body: greedy(tiny.local, body) if len(server.asked) == 1 else ["It died."]
    code, out, err = command("ask", example, "When did cpu peak?", "--model", tiny.folder, "--vllm-url", server.url)
    assert (code, out, err.splitlines()[-1]) == (1, "", "error: vLLM failed: It died.")


def test_export_writes_a_plain_model_and_its_command_and_overwrites_nothing(tiny, command, tmp_path):
    code, out, _ = command("export", tmp_path / "my model", "--model", tiny.folder)
    assert code == 0 and shlex.split(out)[:3] == ["vllm", "serve", str(tmp_path / "my model")]
    assert f"--served-model-name {tiny.card.name} --enable-prompt-embeds" in out
    ids, plain = torch.tensor([[5, 6, 7]]), AutoModelForCausalLM.from_pretrained(tmp_path / "my model")
    assert torch.equal(plain(ids).logits, tiny.local.model(ids).logits)
    code, _, err = command("export", tmp_path, "--model", tiny.folder)
    assert code == 2 and "is not empty" in err


def test_a_models_name_follows_its_weights_wherever_they_are(tiny, checkpoint, tmp_path):
    copy, other = shutil.copytree(tiny.folder, tmp_path / "copy", copy_function=shutil.copy), checkpoint("llama")
    assert served_name(Checkpoint.named(copy)) == tiny.card.name != served_name(Checkpoint.named(other))


@pytest.fixture
def program(tiny, tmp_path, monkeypatch):
    """The scripted server, installed as the vllm program."""
    path, scores = tmp_path / "vllm", tmp_path / "scores"
    path.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, scripted_vllm.__file__, str(tmp_path)])} "$@"\n')
    path.chmod(0o755)
    scores.write_text(json.dumps({tiny.card.token: tiny.card.score}))
    monkeypatch.setenv("CHATTS_MM_VLLM", str(path))
    monkeypatch.setattr(vllm_process, "_FIRST_PAUSE", 0.05)

    def starts():
        return [json.loads(line) for line in (tmp_path / "starts").read_text().splitlines()]

    return SimpleNamespace(path=path, scores=scores, starts=starts)


def gone(pids):
    def running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(running, pids))


def test_its_own_server_is_private_takes_options_and_stops_with_its_workers(tiny, program):
    backend, _ = open_backend(tiny.folder, "vllm", vllm_options="--tensor-parallel-size 2")
    [start] = program.starts()
    (_, folder, *_), line = start["arguments"], shlex.join(start["arguments"])
    assert (Path(folder) / "model.safetensors").exists() and "--tensor-parallel-size 2" in line
    assert "--host 127.0.0.1" in line and start["env"]["VLLM_NO_USAGE_STATS"] == "1"
    key = start["env"]["VLLM_API_KEY"]
    assert len(key) >= 32 and key not in line
    backend.close()
    until(lambda: gone(start["pids"]))
    with pytest.raises(EngineUnavailable, match="has been closed"):
        backend.check()


def test_a_failed_start_quotes_the_first_error_and_the_end_of_the_log(tiny, program):
    program.scores.unlink()
    with pytest.raises(EngineUnavailable, match="failed to start") as failed:
        open_backend(tiny.folder, "vllm")
    first, *quoted = str(failed.value).splitlines()
    assert quoted == ["ValueError: No memory is left.", "frame 26", "frame 27", "frame 28", "frame 29", "It failed."]
    assert "frame 3\n" in Path(first.partition("log, ")[2].rstrip(":")).read_text()
    until(lambda: gone(program.starts()[0]["pids"]))


def test_a_dead_server_is_restarted_after_ever_longer_pauses(tiny, program, caplog):
    backend, _ = open_backend(tiny.folder, "vllm")
    scores = program.scores.rename(program.scores.with_name("away"))
    backend.supervisor.process.kill()
    until(lambda: len(caplog.records) >= 3)
    with pytest.raises(EngineUnavailable, match="being started again"):
        backend.check()
    assert [record.args[1] for record in caplog.records[:3]] == [0.05, 0.1, 0.2] and gone(program.starts()[0]["pids"])
    scores.rename(program.scores)
    until(lambda: backend.supervisor.url)
    assert next(backend.predict([5], (), (), 1)).assumed == tiny.card.token
    backend.close()


def test_the_server_does_not_outlive_a_sigkill(program):
    code = (
        "import contextlib, sys; from chatts_mm.model.vllm_process import Supervisor;"
        "Supervisor(sys.argv[1], contextlib.nullcontext, ['--served-model-name', 'a']); print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", code, program.path], stdin=-1, stdout=-1) as owner:
        assert owner.stdout.readline()
        pids = program.starts()[0]["pids"]
        assert not gone(pids)
        owner.kill()
    until(lambda: gone(pids))
