import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from chatts_mm import Assistant, InputError
from chatts_mm.data_gen import captioned
from chatts_mm.data_gen.orders import orders
from chatts_mm.dice import Dice
from chatts_mm.diffusion.decoder import Decoder
from chatts_mm.model.checkpoint import BUNDLED
from chatts_mm.model.modeling import ChatTSForCausalLM, read_encoder
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.train.align import Objective
from chatts_mm.train.loop import last_checkpoint
from chatts_mm.train.mixture import SETS
from chatts_mm.train.own_captions import OwnCaptions
from chatts_mm.train.packing import Row, collate
from chatts_mm.train.recipe import RECIPES, DecoderStage, load_recipe
from chatts_mm.train.run import train

RECIPE = """
backbone = '{backbone}'
[encoder]
steps = 4
save_steps = 2
batch_points = 512
shape = {{ width = 16, mixer_layers = 1 }}
[align]
steps = 4
save_steps = 2
row_tokens = 256
batch_rows = 1
lora_rank = 2
mix = {{ questions = 1, uts = 1 }}
"""


@pytest.mark.parametrize("name", ["follow-ups", "uts", "mts-local"])
def test_a_packed_row_has_the_loss_of_its_conversations_run_one_by_one(tiny_backbone, tokenizer, name):
    model = ChatTSForCausalLM.from_backbone(tiny_backbone(), {"width": 16, "mixer_layers": 1}).eval()
    dialogues, processor = [SETS[name](Dice(seed)) for seed in range(2)], ChatTSProcessor(tokenizer)
    prompts = [processor.prompt(d.data.series, turns, d.measuring) for d in dialogues for turns in d.threads]
    row, losses = Row(3000), {}
    with torch.no_grad():
        for prompt in prompts:
            assert row.add(prompt)
            chances = model(torch.tensor([prompt.ids]), series=prompt.series).logits[0].log_softmax(-1)
            written = [i for i, mine in enumerate(prompt.written) if mine]
            losses |= {tuple(prompt.ids[: i + 1]): -chances[i - 1, prompt.ids[i]].item() for i in written}
        packed = Objective(model)(**collate([row]))["loss"].item()
    assert len(row.ids) < sum(len(prompt.ids) for prompt in prompts)
    assert packed == pytest.approx(sum(losses.values()) / len(losses), rel=1e-4)


def test_a_resumed_run_ends_with_the_same_weights_and_they_answer(tiny_backbone, tmp_path):
    (tmp_path / "tiny.toml").write_text(RECIPE.format(backbone=tiny_backbone("qwen3")))
    recipe = load_recipe(str(tmp_path / "tiny.toml"))
    checkpoint = train(recipe, tmp_path)
    unbroken = {path.name: load_file(path) for path in checkpoint.glob("*.safetensors")}
    assert any(weight.any() for name, weight in unbroken["adapter_model.safetensors"].items() if "lora_B" in name)

    shutil.rmtree(tmp_path / "align" / "checkpoint-4")
    checkpoint.rename(tmp_path / "unbroken")
    train(recipe, tmp_path)
    for file, weights in unbroken.items():
        torch.testing.assert_close(load_file(checkpoint / file), weights)
    assert Assistant.from_pretrained(checkpoint).ask("What is the peak?", [[1.0, 2.0]]).text


TWO_STAGES = """
backbone = '{backbone}'
encoder_from = "bundled"
[align]
steps = 2
row_tokens = 256
batch_rows = 1
lora_rank = {first}
mix = {{ uts = 1 }}
[sft]
steps = 2
lora_rank = {second}
mix = {{ questions = 1 }}
"""


@pytest.mark.parametrize(("first", "second"), [(0, 0), (2, 0), (0, 2)])
def test_training_every_weight_gives_a_whole_checkpoint_with_the_bundled_encoder(
    tiny_backbone, tmp_path, first, second
):
    backbone = tiny_backbone("qwen3")
    before = load_file(f"{backbone}/model.safetensors")["model.layers.0.mlp.up_proj.weight"]
    (tmp_path / "two.toml").write_text(TWO_STAGES.format(backbone=backbone, first=first, second=second))
    checkpoint = train(load_recipe(str(tmp_path / "two.toml")), tmp_path)
    shutil.rmtree(backbone)
    bot = Assistant.from_pretrained(checkpoint)
    assert 1e-3 < (bot.model.language_model.model.layers[0].mlp.up_proj.weight - before).abs().max() < 0.05
    for encoder in (bot.model.tower.encoder, read_encoder(checkpoint)):
        torch.testing.assert_close(encoder.state_dict(), read_encoder(BUNDLED).state_dict(), rtol=0, atol=0)
    assert (tmp_path / "align" / "checkpoint-2").is_dir() and (tmp_path / "sft" / "checkpoint-2").is_dir()


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.toml")), ids=lambda path: path.stem)
def test_the_packaged_recipes_draw_from_known_sets(path):
    recipe = load_recipe(path.stem)
    for stage in (recipe.align, recipe.sft):
        assert set(stage.mix) <= {*SETS, "data"} and bool(stage.mix) == bool(stage.steps)


@pytest.mark.parametrize("name", ["qwen3-0.6b", "qwen3-8b", "qwen2.5-14b"])
def test_a_qwen_recipe_keeps_every_route_and_has_the_papers_share_of_alignment_data(name):
    mix = load_recipe(name).sft.mix
    assert set(mix) == set(SETS)
    assert sum(mix[key] for key in ("uts", "numerical", "mts-shape", "mts-local")) / sum(mix.values()) == 0.3


def test_a_recipe_like_another_gives_only_what_differs(tmp_path):
    (tmp_path / "own.toml").write_text('like = "continue"\n[sft]\nsteps = 7\nmix = { uts = 50 }')
    base = load_recipe("continue")
    changed = replace(base.sft, steps=7, mix=base.sft.mix | {"uts": 50})
    assert load_recipe(str(tmp_path / "own.toml")) == replace(base, sft=changed)
    for like in ('"nothing"', "[1]"):
        (tmp_path / "own.toml").write_text(f"like = {like}")
        with pytest.raises(InputError, match="like names one of: captions"):
            load_recipe(str(tmp_path / "own.toml"))


def test_a_checkpoint_that_does_not_fit_the_disk_leaves_the_earlier_one(tmp_path, full_disk):
    (tmp_path / "copy.toml").write_text('start = "bundled"')
    (old := tmp_path / "checkpoint" / "config.json").parent.mkdir()
    old.write_text("old")
    with full_disk(100_000), pytest.raises(InputError, match="Make room"):
        train(load_recipe(str(tmp_path / "copy.toml")), tmp_path)
    assert list(old.parent.iterdir()) == [old] and old.read_text() == "old"


def test_a_step_whose_state_was_cut_short_is_not_resumed_from(tmp_path):
    for step, state in ((2, '{"global_step": 2}'), (4, '{"global_st')):
        (tmp_path / f"checkpoint-{step}").mkdir()
        (tmp_path / f"checkpoint-{step}" / "trainer_state.json").write_text(state)
    assert last_checkpoint(tmp_path) == str(tmp_path / "checkpoint-2")


def test_a_mistyped_recipe_is_named(tmp_path):
    (tmp_path / "bad.toml").write_text("backbone = 'x'\n[align]\nstepz = 3")
    with pytest.raises(InputError, match="stepz"):
        load_recipe(str(tmp_path / "bad.toml"))


def test_the_decoder_trains_on_the_generator_and_keeps_the_language_model(tmp_path):
    stage = DecoderStage(steps=2, batch_points=256, composed=5, shape={"width": 16, "layers": 1})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(captioned, "orders", lambda pattern: orders(pattern)[::40])
        checkpoint = train(replace(load_recipe("decoder"), decoder=stage), tmp_path)
    assert Decoder.load(checkpoint).config.width == 16
    assert (checkpoint / "adapter_model.safetensors").read_bytes() == (
        BUNDLED / "adapter_model.safetensors"
    ).read_bytes()


def test_a_decoder_fitted_to_own_captions_learns_their_words_units_and_length(tmp_path):
    ramp = np.linspace(0, 1, 32)
    shapes = {"fault alpha": 900 + 100 * ramp, "fault beta": 1000 - 100 * ramp}
    (tmp_path / "own.jsonl").write_text(
        "\n".join(json.dumps({"caption": k, "values": list(v)}) for k, v in shapes.items())
    )
    stage = DecoderStage(steps=120, learning_rate=2e-3, batch_points=512, captions=str(tmp_path / "own.jsonl"))
    bot = Assistant.from_pretrained(train(replace(load_recipe("captions"), decoder=stage), tmp_path))
    for caption, shape in shapes.items():
        assert np.abs(bot.generate(caption, count=4).values[:, 0] - shape).mean() < 15


def test_bad_captioned_lines_are_named_before_training(tmp_path):
    lines = ['{"caption": "a", "values": [1, 2, 3]}', "{", '{"values": [1, 2]}', '{"caption": "b", "values": [1]}']
    (tmp_path / "own.jsonl").write_text("\n".join(lines))
    with pytest.raises(InputError, match=r"line 2 .*line 3 .*caption.*line 4"):
        OwnCaptions(tmp_path / "own.jsonl", 100)
