import os
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load_file

from chatts_mm import Assistant, InputError
from chatts_mm.model.checkpoint import BUNDLED
from chatts_mm.model.modeling import read_encoder
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.train.batches import Batches
from chatts_mm.train.launch import Cluster, cluster_for
from chatts_mm.train.recipe import load_recipe

RECIPE = """
backbone = '{backbone}'
encoder_from = "bundled"
zero = 3
seed = {seed}
[align]
steps = 1
save_steps = 1
lora_rank = 0
row_tokens = 128
batch_rows = 2
accumulation = 2
checkpointing = true
mix = {{ uts = 1, no-file = 1 }}
[sft]
steps = 3
mix = {{ uts = 1, no-file = 1 }}
"""


def optimizer_states(checkpoint):
    """Each rank's float32 weights and moments."""
    saved = [torch.load(path, weights_only=False) for path in sorted(checkpoint.glob("*/*optim_states.pt"))]
    parts = [one["optimizer_state_dict"] for one in saved]
    return [(part["fp32_flat_groups"], part["optimizer_state_dict"]["state"]) for part in parts]


@pytest.mark.skipif(sys.platform != "linux", reason="DeepSpeed is tested on Linux")
def test_two_zero_3_ranks_one_without_series_resume_exactly_after_a_kill(tiny_backbone, tokenizer, tmp_path):
    backbone, recipe, processor = tiny_backbone("qwen3"), tmp_path / "tiny.toml", ChatTSProcessor(tokenizer)
    for seed in range(1000):
        recipe.write_text(RECIPE.format(backbone=backbone, seed=seed))
        batches = Batches(processor, load_recipe(str(recipe)).sft, tmp_path / "sft", seed)
        lengths = [len({len(patches.values) for patches in batches(rank)["series"]}) for rank in range(2)]
        if uneven := lengths[0] > 1 and lengths[1] == 0:
            break
    assert uneven, "one rank must have series of several lengths while the other has none"

    command = [sys.executable, "-m", "chatts_mm.app", "train", recipe, "--ranks", "2", "-o", tmp_path]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "DS_ACCELERATOR": "cpu", "OMP_NUM_THREADS": "1"}
    last = tmp_path / "sft" / "checkpoint-3"
    last.mkdir(parents=True)
    os.mkfifo(last / "trainer_state.json")  # holds the run in the middle of its last checkpoint
    with subprocess.Popen(command, env=environment) as run:
        deadline = time.monotonic() + 600
        while run.poll() is None and time.monotonic() < deadline and len(list(last.glob("rng_state_*"))) < 2:
            time.sleep(0.1)
        run.terminate()
    unbroken = optimizer_states(last)
    assert len(unbroken) == 2 and not (tmp_path / "checkpoint").exists()
    for path in [*last.glob("*/*.pt"), last / "trainer_state.json"]:
        path.unlink()
    earlier = (tmp_path / "sft" / "checkpoint-2" / "trainer_state.json").stat().st_mtime_ns

    subprocess.run(command, env=environment, check=True, timeout=600)
    assert (tmp_path / "sft" / "checkpoint-2" / "trainer_state.json").stat().st_mtime_ns == earlier
    torch.testing.assert_close(optimizer_states(last), unbroken, rtol=0, atol=0)
    (_, projector), moments = unbroken[0]
    assert len(projector) and moments[1]["exp_avg"].any()

    bot = Assistant.from_pretrained(tmp_path / "checkpoint")
    trained = bot.model.language_model.state_dict()
    for name, before in load_file(f"{backbone}/model.safetensors").items():
        assert "norm" in name or 0.002 < (trained[name] - before).abs().max() < 0.02, name
    torch.testing.assert_close(bot.model.tower.encoder.state_dict(), read_encoder(BUNDLED).state_dict(), rtol=0, atol=0)
    assert bot.ask("What is the peak?", [[1.0, 2.0]]).text


def test_there_is_a_rank_for_each_gpu_and_a_launched_rank_starts_no_more(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 8)
    recipe = load_recipe("qwen3-8b")
    assert cluster_for(recipe, None, 2, 1, "main").torchrun_options() == [
        "--nproc-per-node=8",
        "--nnodes=2",
        "--node-rank=1",
        "--master-addr=main",
        "--master-port=29500",
    ]
    assert cluster_for(load_recipe("forecast"), None, 1, 0, None) is None
    with pytest.raises(InputError, match="has 8"):
        cluster_for(recipe, 9, 1, 0, None)
    monkeypatch.setenv("LOCAL_RANK", "3")
    assert cluster_for(recipe, None, 1, 0, None) is None


@pytest.mark.parametrize(
    ("nodes", "node_rank", "address", "message"),
    [(2, 0, None, "need --main-address"), (2, 2, "main", "counts from 0"), (2, 0, "main:x", "HOST:PORT")],
)
def test_a_cluster_that_cannot_meet_is_refused(nodes, node_rank, address, message):
    with pytest.raises(InputError, match=message):
        Cluster(1, nodes, node_rank, address)
