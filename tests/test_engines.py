import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from chatts_mm import Assistant, InputError, Series
from chatts_mm.encoders.once import built_once
from chatts_mm.encoders.overview import Patches
from chatts_mm.model import converting, onnx_backend, prompt_cache
from chatts_mm.model.backend import Prediction, spread
from chatts_mm.model.batching import Batcher
from chatts_mm.model.engine import Engine, Sampling
from chatts_mm.model.modeling import ChatTSForCausalLM
from chatts_mm.model.opening import open_backend
from chatts_mm.model.torch_backend import TorchBackend
from chatts_mm.transcript import Turn

IDS = np.random.default_rng(0).integers(100, 40_000, 2400).tolist()


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    """Conversions of the tiny models go here, not into the user's cache."""
    return tmp_path_factory.mktemp("conversions")


@pytest.fixture
def opened(checkpoint, kept, monkeypatch):
    monkeypatch.setenv("CHATTS_MM_CACHE", str(kept))
    monkeypatch.setattr(prompt_cache, "_GRACE", 0.02)
    return lambda engine="onnx", family="llama": open_backend(checkpoint(family), engine)


def logits(backend, ids, draft=(), series=()):
    return torch.from_numpy(np.stack([one.logits for one in backend.predict(ids, series, draft, 100)]))


def line(engine, number, temperature=0.0):
    prompt = engine.processor.prompt([Series("a", np.sin(np.arange(50.0 + number)))], [Turn(f"Say {number}")], True)
    sampling = Sampling.seeded(temperature, number)
    return engine.line(prompt, lambda text: "\n" not in text, sampling, 8)


def passes(backend):
    """From now on, the number of new tokens of each sequence in each pass."""
    seen, run = [], backend._run
    backend._run = lambda cache, chunks: seen.append([len(one.embeddings) for one in chunks]) or run(cache, chunks)
    return seen


def together(work, count):
    start = Barrier(count)
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda i: (start.wait(), work(i))[1], range(count)))


@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3"])
def test_the_fast_runtime_is_close_to_float32(opened, family):
    (fast, processor), (exact, _) = opened("onnx", family), opened("torch", family)
    prompt = processor.prompt([Series("a", np.arange(90.0)), Series("b", np.ones(9))], [Turn("Compare them")], False)
    ours, theirs = (logits(one, prompt.ids, IDS[:10], prompt.series).log_softmax(-1) for one in (fast, exact))
    assert ours.shape == theirs.shape and 0 < (theirs.exp() * (theirs - ours)).sum(-1).mean() < 2e-3


def test_cached_equals_uncached_to_the_last_bit(opened):
    (warm, _), (cold, _) = opened(), opened()
    for length in (300, 1020, 1100, 2300):  # past a chunk, past a usual slot, and past the long one
        logits(warm, IDS[: length - 9], [7, 8, 9])
        stepped = [logits(warm, IDS[:end]) for end in range(length - 4, length + 1)]
        assert torch.equal(torch.cat(stepped), logits(cold, IDS[: length - 4], IDS[length - 4 : length]))


def test_float32_conversations_that_interleave_and_fork_equal_uncached_ones(opened):
    backend, _ = opened("torch")
    for ids in [[*IDS[:20], *IDS[first : first + n]] for n in (5, 6, 9) for first in range(100, 1100, 100)]:
        fresh = logits(TorchBackend(backend.model), ids, [5, 6])
        assert torch.allclose(logits(backend, ids, [5, 6]), fresh, atol=1e-4) and len(backend._caches) <= 8


def test_interleaved_conversations_and_forks_reuse_their_prefixes(opened):
    backend, _ = opened()
    seen = passes(backend)
    for length in (40, 43):
        for first in range(0, 800, 100):
            logits(backend, IDS[first : first + length])
    logits(backend, [*IDS[700:730], 5, 6])
    assert seen == [[40]] * 8 + [[3]] * 8 + [[2]]


@pytest.mark.parametrize("temperature", [0.0, 0.8])
def test_batched_equals_alone_even_with_more_threads_than_slots(opened, temperature):
    alone, crowded = Engine(*opened()), Engine(*opened())
    seen = passes(crowded.backend)
    expected = [[*line(alone, i, temperature)] for i in range(20)]
    assert together(lambda i: [*line(crowded, i, temperature)], 20) == expected
    assert max(map(len, seen)) > 2 and len({lines[-1] for lines in expected}) > 10


def test_batched_logits_equal_those_alone_to_the_last_bit(opened):
    (alone, _), (crowded, _) = opened(), opened()

    def steps(backend, i):
        return torch.cat([logits(backend, IDS[50 * i : 53 * i + 4 + n * (1 + i % 3)]) for n in range(6)])

    assert all(torch.equal(got, steps(alone, i)) for i, got in enumerate(together(lambda i: steps(crowded, i), 8)))


@pytest.mark.parametrize("name", ["onnx", "torch"])
def test_dropped_generators_hold_up_nobody(opened, name):
    engine = Engine(*opened(name))
    expected, paused = [*line(engine, 0)], [line(engine, i) for i in range(20)]
    firsts = [next(one) for one in paused]
    del paused[10:]
    assert together(lambda _: [*line(engine, 0)], 2) == [expected] * 2
    assert [firsts[0], *paused[0]] == expected


def test_a_failed_step_is_raised_and_the_next_is_sound(opened):
    backend, _ = opened()
    expected = logits(backend, IDS[:30])
    with pytest.raises(IndexError):
        logits(backend, [*IDS[:20], 10**6])
    assert torch.equal(logits(backend, IDS[:30]), expected)


def test_an_interrupted_leader_leaves_the_others_to_go_on():
    def step(jobs):
        if len(jobs) < 3 and not interrupted:
            return []
        if not interrupted:
            interrupted.append(True)
            raise KeyboardInterrupt
        for job in jobs:
            job.done = True
        return jobs

    def finish(i):
        try:
            batcher.finish(SimpleNamespace(done=False, i=i))
        except KeyboardInterrupt:
            return False
        return True

    batcher, interrupted = Batcher(step), []
    assert sorted(together(finish, 3)) == [False, True, True]


def test_a_backend_with_only_top_log_probabilities_is_checked_like_a_draft(opened):
    exact, processor = opened("torch")
    asked = []

    def predict(ids, series, draft, room):
        asked.append(len(ids))
        for _ in range(room):
            whole = logits(exact, ids, (), series)[0].log_softmax(-1)
            scores, tokens = (part.tolist() for part in whole.topk(2))
            yield Prediction(spread(dict(zip(tokens, scores, strict=True)), len(whole)), tokens[0], whole.numpy)
            ids = [*ids, tokens[0]]

    remote, local = Engine(SimpleNamespace(predict=predict), processor), Engine(exact, processor)
    assert [*line(remote, 1)] == [*line(local, 1)] and len(asked) == 1
    prompt = processor.prompt((), [Turn("Hello")], True)
    got, expected = ([*one.line(prompt, lambda text: text.istitle(), Sampling(), 6)] for one in (remote, local))
    assert got == expected and len(got) == 6 and len(asked) > 2


def test_a_later_start_loads_no_float_model(opened, monkeypatch, capsys):
    first, _ = opened()
    capsys.readouterr()
    monkeypatch.setattr(ChatTSForCausalLM, "from_pretrained", None)
    assert torch.equal(logits(opened()[0], IDS[:9]), logits(first, IDS[:9])) and not capsys.readouterr().err


@pytest.mark.parametrize("file", ["decoder.weights", "checksums.json"])
def test_a_damaged_conversion_is_made_again(opened, kept, capsys, file):
    backend, _ = opened()
    expected, path = logits(backend, IDS[:9]), kept / "onnx" / backend.fingerprint().split()[1] / file
    del backend
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 0xFF
    path.write_bytes(damaged)
    assert torch.equal(logits(opened()[0], IDS[:9]), expected) and "as it was damaged" in capsys.readouterr().err


def test_starts_at_once_convert_once_and_other_weights_get_their_own(checkpoint, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CHATTS_MM_CACHE", str(tmp_path))
    monkeypatch.setattr("chatts_mm.model.kept._KEPT", 1)
    folder = shutil.copytree(checkpoint(), tmp_path / "checkpoint")
    [first] = set(together(lambda _: open_backend(folder, "onnx")[0].fingerprint(), 2))
    assert capsys.readouterr().err.count("Converting") == 1
    with (folder / "model.safetensors").open("r+b") as file:
        file.seek(-4, os.SEEK_END)
        file.write(b"\x00\x00\x00\x3f")
    second = open_backend(folder, "onnx")[0].fingerprint()
    assert second != first and [f"onnx {one.name}" for one in (tmp_path / "onnx").iterdir() if one.is_dir()] == [second]


def test_a_failed_conversion_leaves_nothing_and_is_named(checkpoint, tmp_path, monkeypatch, caplog):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setenv("CHATTS_MM_CACHE", str(tmp_path))
    monkeypatch.setattr(converting, "write_embedder", full)
    with pytest.raises(InputError, match=r"No space left on device. Set CHATTS_MM_CACHE"):
        open_backend(checkpoint(), "onnx")
    assert not any(one.is_dir() for one in (tmp_path / "onnx").iterdir())
    monkeypatch.setattr("chatts_mm.model.opening._NARROWEST", 0)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert isinstance(open_backend(checkpoint())[0], TorchBackend) and "answers are slower" in caplog.text


def test_tiny_models_are_not_converted_and_unknown_engines_are_named(opened):
    assert isinstance(opened("auto")[0], TorchBackend)
    with pytest.raises(InputError, match=r"no engine 'fast'. Choose one of auto, local, onnx, torch, vllm"):
        Assistant.from_pretrained(engine="fast")


def test_threads_that_share_an_assistant_get_the_answers_they_would_alone(bundled, example):
    assert torch.cuda.is_available() or isinstance(bundled.backend, onnx_backend.OnnxBackend)
    questions = ["When did cpu peak?", "What is the average latency?", "Any gaps?", "Is memory rising?"]
    answers = together(lambda i: bundled.ask(questions[i], example).text, len(questions))
    assert answers == [bundled.ask(one, example).text for one in questions] and "2025-03-11" in answers[0]


def test_a_lazy_part_is_built_once():
    class Lazy:
        @built_once
        def part(self):
            time.sleep(0.02)
            return object()

    lazy = Lazy()
    assert len(set(together(lambda _: lazy.part, 4))) == 1


@pytest.mark.parametrize("length", [1, 7, 8, 9, 100, 5000])
def test_the_exported_encoder_equals_torchs_at_any_length(opened, length):
    exported, exact = opened()[0].sight, opened("torch")[0].model.tower
    patches = Patches.of(np.sin(np.arange(length) / 3), 8, 128)
    assert np.allclose(exported(patches.keys, [patches]), exact([patches]).detach(), atol=1e-4)
    batch = np.stack([patches.features, patches.features[::-1]])
    for ours, theirs in zip(exported.classes(batch), exact.encoder.classes(batch), strict=True):
        assert np.allclose(ours, theirs, atol=1e-4)
