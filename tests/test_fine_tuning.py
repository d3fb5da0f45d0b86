import json
from collections import Counter

import pytest
import torch
from typer.testing import CliRunner

from chatts_mm import InputError
from chatts_mm.app.cli import app
from chatts_mm.data_gen import export
from chatts_mm.dice import Dice
from chatts_mm.eval import throughput
from chatts_mm.model.modeling import ChatTSForCausalLM
from chatts_mm.model.processing import ChatTSProcessor
from chatts_mm.train import own_rows, run
from chatts_mm.train.align import Objective, add_adapter
from chatts_mm.train.batches import Batches
from chatts_mm.train.mixture import SETS
from chatts_mm.train.own_lines import prompts_of, read_example
from chatts_mm.train.packing import Row, collate
from chatts_mm.train.recipe import AlignStage
from chatts_mm.transcript import HAND_OVER

GOOD = {"input": "Flow: <ts><ts/>\nIs it well?", "output": "All is well.", "timeseries": [[1, 2, None, 4.5]]}
OURS = {"series": [{"name": "flow", "values": [1, 2]}], "turns": [{"question": "Peak?", "steps": [{"call": "max"}]}]}


@pytest.fixture(scope="module")
def processor(tokenizer):
    return ChatTSProcessor(tokenizer)


def write(path, lines):
    encoded = (line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines)
    path.write_bytes(b"\r\n".join(encoded))
    return str(path)


def written(processor, prompt):
    return processor.tokenizer.decode([i for i, mine in zip(prompt.ids, prompt.written, strict=True) if mine][:-1])


def test_every_bad_line_is_named_with_its_fault(processor, tmp_path):
    faults = [
        (b'{"input": ', "not JSON"),
        (b"[1]", "not a JSON object"),
        (b'{"input": "caf\xe9"}', "not UTF-8"),
        ({"input": "Hi", "timeseries": []}, "output is missing"),
        (GOOD | {"output": " "}, "output is empty"),
        (GOOD | {"output": "@max"}, "marks a call"),
        (GOOD | {"timeseries": [[1], [2]]}, "1 <ts><ts/> placeholders for 2 series"),
        (GOOD | {"timeseries": [[1, "2"]]}, "timeseries[0][1] should be a valid number"),
        (GOOD | {"timeseries": [[True]]}, "timeseries[0][0] should be a valid number"),
        (GOOD | {"timeseries": [1, 2]}, "timeseries[0] should be a valid list"),
        (GOOD | {"timeseries": [[None]]}, "no valid value"),
        (GOOD | {"output": "word " * 600}, "a row has 512"),
        (OURS | {"turns": [{"question": "Peak?"}]}, "turn 1 has an empty answer"),
        (OURS | {"turns": [{"question": "Peak?", "steps": [{"call": "zap"}]}]}, "no operation 'zap'"),
    ]
    file = write(tmp_path / "own[1].jsonl", [b"\xef\xbb\xbf" + json.dumps(GOOD).encode(), b"", *(a for a, _ in faults)])
    with pytest.raises(InputError) as error:
        Batches(processor, AlignStage(mix={file: 1}), tmp_path / "sft", 0)
    for number, (said, (_, fault)) in enumerate(zip(str(error.value).splitlines()[1:], faults, strict=True), start=3):
        assert said.startswith(f"  line {number}: ") and fault in said


@pytest.mark.parametrize("name", ["uts", "mts-local", "ift", "conversations"])
def test_what_the_data_command_writes_can_be_trained_on(processor, name):
    for line in export.lines(name, 6, length=32):
        prompts = list(prompts_of(read_example(line.encode()), processor, False))
        assert prompts and all(any(prompt.written) for prompt in prompts)


@pytest.mark.parametrize("on_disk", [False, True])
def test_the_steps_grow_until_every_example_of_every_file_is_seen(processor, tmp_path, monkeypatch, on_disk):
    monkeypatch.setattr(own_rows, "_IN_MEMORY_BYTES", 0 if on_disk else 2**20)
    lines = [GOOD | {"timeseries": [[i, i + 1]]} for i in range(40)]
    mix = {write(tmp_path / "a.jsonl", lines[:30]): 3, write(tmp_path / "b.jsonl", lines[30:]): 1, "no-file": 3}
    batches = Batches(processor, AlignStage(1, row_tokens=96, batch_rows=2, mix=mix, epochs=2), tmp_path / "sft", 0)
    seen = Counter(patches.values[0] for i in range(batches.stage.steps) for patches in batches(i)["series"])
    assert set(seen) == set(range(40)) and min(seen.values()) == 2


@pytest.mark.parametrize(
    ("output", "taught"),
    [
        ("All is well.", ["All is well."] * 2),
        ("Check in 90 days.", [HAND_OVER, "Check in 90 days."] * 2),
        ("Well.\nCarry on.", [HAND_OVER, "Well.\nCarry on."] * 2),
    ],
)
def test_free_text_is_taught_where_the_constraints_allow_it_with_a_placeholder_and_a_file(processor, output, taught):
    example = read_example(json.dumps(GOOD | {"output": output}).encode())
    prompts = list(prompts_of(example, processor, by_default=True))
    assert [written(processor, prompt) for prompt in prompts] == taught
    assert processor.tokenizer.decode(prompts[-1].ids[1:4]).startswith("system\nFlow")
    assert [written(processor, prompt) for prompt in prompts_of(example, processor, by_default=False)] == [output]


def test_numbered_questions_are_taught_one_at_a_time_as_they_are_asked(processor):
    line = GOOD | {"input": "Flow: <ts><ts/>\n1. Any trend?\n2. Any noise?", "output": "1. Rising.\n2. None."}
    prompts = prompts_of(read_example(json.dumps(line).encode()), processor, by_default=False)
    assert [written(processor, prompt) for prompt in prompts] == ["Rising.", "None."]


def test_a_run_says_what_it_will_not_reach_and_does_not_resume_on_other_data(processor, tmp_path, caplog):
    stage = AlignStage(1, row_tokens=64, batch_rows=1, mix={write(tmp_path / "own.jsonl", [GOOD] * 9): 1})
    Batches(processor, stage, tmp_path / "sft", 0).tell_plan()
    assert "9 examples" in caplog.text and "To see them all takes 9 steps" in caplog.text
    (tmp_path / "sft" / "checkpoint-1").mkdir()
    (tmp_path / "sft" / "checkpoint-1" / "trainer_state.json").write_text("{}")
    Batches(processor, stage, tmp_path / "sft", 0)
    write(tmp_path / "own.jsonl", [OURS])
    with pytest.raises(InputError, match="a run on other data"):
        Batches(processor, stage, tmp_path / "sft", 0)


def test_the_command_gives_the_file_its_place_in_the_mix(tmp_path, monkeypatch):
    file, recipes = write(tmp_path / "own.jsonl", [GOOD]), []
    monkeypatch.setattr(run, "train", lambda recipe, folder: recipes.append(recipe) or folder)
    monkeypatch.setenv("LOCAL_RANK", "0")
    assert "with --data" in str(CliRunner().invoke(app, ["train", "finetune"]).exception)
    CliRunner().invoke(app, ["train", "finetune", "--data", file, "--steps", "7"])
    assert CliRunner().invoke(app, ["train", "qwen3-0.6b", "--data", file]).output == "runs/qwen3-0.6b\n"
    own, qwen = recipes
    assert str(own.sft.files["data"]) == file and (own.sft.steps, own.sft.epochs) == (7, 0)
    assert qwen.sft.mix["data"] == qwen.sft.mix["tsevol"] > 0 and not qwen.align.files


def test_the_plain_loop_has_our_loss_and_both_are_timed_on_the_same_tokens(tiny_backbone, processor, tmp_path):
    model = ChatTSForCausalLM.from_backbone(tiny_backbone(), {"width": 16, "mixer_layers": 1}).eval()
    dialogues, row = [SETS["uts"](Dice(seed)) for seed in range(3)], Row(2000)
    prompts = [processor.prompt(one.data.series, one.threads[0], one.measuring) for one in dialogues]
    assert all(map(row.add, prompts))
    plain = throughput.PlainObjective(model)(**throughput.padded(prompts))["loss"]
    torch.testing.assert_close(plain, Objective(model)(**collate([row]))["loss"])

    add_adapter(model, 2)
    model.save_pretrained(tmp_path)
    figures = throughput.evaluate(str(tmp_path), 1).figures
    ours, theirs = figures["ours"], figures["plain"]
    assert theirs["computed_tokens"] >= figures["conversation_tokens"] > 0
    assert figures["speedup"] == pytest.approx(ours["tokens_per_second"] / theirs["tokens_per_second"], rel=0.02)


def test_a_hand_over_is_followed_by_the_whole_answer_with_measurements_off(bundled, monkeypatch):
    script, prompts = [HAND_OVER, "Priority 4.\n", "Check in 90 days."], []

    def line(prompt, fits, *_):
        prompts.append(bundled.processor.text_of([token for token in prompt.ids if token >= 0]))
        text = script.pop(0)
        assert fits(text)
        yield from (text[:3], text)

    monkeypatch.setattr(bundled._engine, "line", line)
    text = bundled.ask("Write the ticket.", [[1.0, 2.0]]).text
    assert text == "Priority 4.\nCheck in 90 days.\n(These figures are the model's own, and were not measured.)"
    assert ["[1 to 2, 2 points]" in prompt for prompt in prompts] == [False, True, True]
    assert prompts[2] == prompts[1] + "Priority 4.\n"
