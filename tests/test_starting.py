import json
import os
import shutil
import subprocess
import sys

import pytest
import torch

from chatts_mm import Assistant, InputError, precision
from chatts_mm.model import opening
from chatts_mm.model.checkpoint import BUNDLED


def run(code, **variables):
    return subprocess.run([sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True)


def test_questions_need_neither_torch_nor_the_network_once_the_model_is_converted(bundled, example, tmp_path):
    code = f"""
import sys, chatts_mm
chat = chatts_mm.Assistant.from_pretrained(engine="onnx").chat({str(example)!r})
print(chat.send("When did cpu peak?").text, chat.send("Any spikes in latency?").evidence[0].operation)
print({{"torch", "transformers", "matplotlib"}} & set(sys.modules))
"""
    said = run(code, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path)).stdout
    assert "97.4% at 2025-03-11 14:30:00" in said and said.endswith("set()\n")


def test_a_first_start_with_no_network_says_so_in_one_line(example, tmp_path):
    code = f"import sys; sys.argv[1:] = 'ask', {str(example)!r}, 'Max?'; from chatts_mm.app.cli import main; main()"
    done = run(code, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path), CHATTS_MM_CACHE=str(tmp_path / "kept"))
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert "SmolLM2-360M-Instruct" in (last := done.stderr.splitlines()[-1]) and "network once" in last


def test_a_missing_sentence_encoder_is_named(tmp_path):
    from chatts_mm.encoders.text import SentenceEncoder

    with pytest.raises(InputError, match=r"has no tokenizer\.json"):
        SentenceEncoder(str(tmp_path))(["a text"])


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def settings(**changes):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("engine", ["onnx", "torch"])
@pytest.mark.parametrize(
    ("file", "harm", "cause"),
    [
        ("config.json", cut, "config.json is damaged"),
        ("config.json", os.remove, "has no config.json"),
        ("config.json", lambda path: path.write_text("[]"), "config.json is damaged"),
        ("config.json", settings(encoder=None), "config.json is damaged"),
        ("config.json", settings(model_type="bert"), "neither a chatts-mm checkpoint"),
        ("config.json", settings(format_version=99), "format 99. Upgrade"),
        ("config.json", settings(encoder={"patch_size": 8, "width": 32}), "do not fit its config.json"),
        ("model.safetensors", cut, "weights are damaged"),
        ("model.safetensors", os.remove, "model.safetensors"),
        ("tokenizer.json", cut, "tokenizer"),
    ],
)
def test_a_damaged_checkpoint_is_named(checkpoint, tmp_path, monkeypatch, engine, file, harm, cause):
    monkeypatch.setenv("CHATTS_MM_CACHE", str(tmp_path / "kept"))
    harm(shutil.copytree(checkpoint(), tmp_path / "copy") / file)
    with pytest.raises(InputError, match=f"Could not load the model.*{cause}"):
        Assistant.from_pretrained(tmp_path / "copy", engine=engine)


def test_weights_that_lack_a_tensor_are_not_filled_at_random(checkpoint, tmp_path):
    from safetensors.torch import load_file, save_file

    file = shutil.copytree(checkpoint(), tmp_path / "copy") / "model.safetensors"
    save_file({name: weight for name, weight in load_file(file).items() if "layers.1.mlp" not in name}, file)
    with pytest.raises(InputError, match="weights are damaged"):
        Assistant.from_pretrained(tmp_path / "copy", engine="torch")


def test_weights_that_are_not_numbers_give_no_answer(checkpoint):
    bot = Assistant.from_pretrained(checkpoint(), engine="torch")
    bot.model.language_model.get_decoder().norm.weight.data[3] = torch.nan
    with pytest.raises(InputError, match="weights are damaged"):
        bot.ask("What is the maximum?", [[1.0, 2.0]])


@pytest.mark.parametrize("harm", [cut, os.remove])
@pytest.mark.parametrize("file", ["adapter_model.safetensors", "adapter_config.json", "encoder.safetensors"])
def test_a_damaged_adapter_is_named(tmp_path, monkeypatch, file, harm):
    monkeypatch.setenv("CHATTS_MM_CACHE", str(tmp_path / "kept"))
    harm(shutil.copytree(BUNDLED, tmp_path / "copy") / file)
    with pytest.raises(InputError, match="Could not load the model"):
        Assistant.from_pretrained(tmp_path / "copy", engine="onnx")


@pytest.mark.parametrize(("cuda", "mps", "kind"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")])
def test_a_gpu_is_used_when_there_is_one(monkeypatch, cuda, mps, kind):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert precision.device().type == kind and opening._has_gpu() == (kind != "cpu")
