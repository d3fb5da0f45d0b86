import shutil

import pytest
import torch
from safetensors.torch import load_file

from chatts_mm import Assistant, InputError
from chatts_mm.dice import Dice
from chatts_mm.model.modeling import ChatTSForCausalLM
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.train.align import Objective
from chatts_mm.train.mixture import SETS
from chatts_mm.train.packing import Row, collate
from chatts_mm.train.recipe import RECIPES, load_recipe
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
    row, losses = Row(1500), {}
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


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.toml")), ids=lambda path: path.stem)
def test_the_packaged_recipes_draw_from_known_sets(path):
    assert set(load_recipe(path.stem).align.mix) == set(SETS)


def test_a_mistyped_recipe_is_named(tmp_path):
    (tmp_path / "bad.toml").write_text("backbone = 'x'\n[align]\nstepz = 3")
    with pytest.raises(InputError, match="stepz"):
        load_recipe(str(tmp_path / "bad.toml"))
