import json
import shutil
from copy import copy
from functools import cache

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file
from tokenizers.pre_tokenizers import ByteLevel
from torch.nn.functional import gelu, linear
from transformers import AutoConfig, AutoModelForCausalLM, Qwen2Tokenizer
from typer.testing import CliRunner

from chatts_mm import Assistant, InputError, Series, SeriesSet
from chatts_mm.app.cli import app
from chatts_mm.foreign_chat import ESTIMATES
from chatts_mm.model.checkpoint import Checkpoint
from chatts_mm.model.foreign import engine as engine_module
from chatts_mm.model.foreign.encoder import PatchMLP, Sizes, sp_normalise
from chatts_mm.model.foreign.engine import ForeignEngine
from chatts_mm.model.foreign.weights import load_foreign

TS = {"patch_size": 4, "num_layers": 3, "hidden_size": 32, "max_sequence_length": 64, "embedding_dim": 2}
QWEN = {
    "vocab_size": 272,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 2048,
    "rope_theta": 1e6,
    "initializer_range": 0.3,
}
SYSTEM = "<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n"
VALUES = [1.0, 13.0, 4.0, 7.0, 10.0]
PREFIX = "[offset=-7.0000|scaling=2.0000|length=5|max=13.0000|min=1.0000|left=1.0000|right=10.0000]"
SHARD = "model-00002-of-00002.safetensors"


@cache
def byte_tokenizer():
    """One token for each byte. As in Qwen3, some added tokens are not special."""
    made = Qwen2Tokenizer({token: i for i, token in enumerate([*sorted(ByteLevel.alphabet()), "<|endoftext|>"])})
    made.add_tokens(["<|im_start|>", "<|im_end|>"], special_tokens=True)
    made.add_tokens(["<think>", "<ts>", "<ts/>"])
    return made


def write(folder, family, dtype=torch.float16, pickled=False):
    """A checkpoint in ChatTS's layout, in two shards. Returns its Qwen and all its weights."""
    torch.manual_seed(0)
    qwen = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **QWEN), dtype=dtype)
    qwen.lm_head.weight.data[94:] = 0  # so that it writes printable ASCII
    shapes = {"position_embedding.weight": (65, 2)}
    for layer, width in ((0, 12), (2, 32), (4, 32)):
        shapes |= {f"mlp.{layer}.weight": (32, width), f"mlp.{layer}.bias": (32,)}
    encoder = {f"ts_encoder.{name}": (0.3 * torch.randn(shape)).to(dtype) for name, shape in shapes.items()}
    stem, suffix, save = ("pytorch_model", "bin", torch.save) if pickled else ("model", "safetensors", save_file)
    index = {}
    byte_tokenizer().save_pretrained(folder)
    for number, shard in enumerate((dict(qwen.state_dict()), encoder), start=1):
        save(shard, folder / (file := f"{stem}-0000{number}-of-00002.{suffix}"))
        index |= dict.fromkeys(shard, file)
    (folder / f"{stem}.{suffix}.index.json").write_text(json.dumps({"metadata": {}, "weight_map": index}))
    own = {
        "architectures": [f"{family.title()}TSForCausalLM"],
        "model_type": {"qwen2": "chatts", "qwen3": "qwen3ts"}[family],
        "auto_map": {"AutoConfig": "remote.Config", "AutoModelForCausalLM": "remote.Model"},
        "torch_dtype": "float32",
        "ts": TS | {"num_features": 2, "use_position_embedding": True},
    }
    (folder / "config.json").write_text(json.dumps(QWEN | own))
    (folder / "remote.py").write_text("raise SystemExit('The remote code ran.')")
    return qwen.eval(), encoder


def reconfigure(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


@pytest.fixture(autouse=True)
def short_replies(monkeypatch):
    monkeypatch.setattr(engine_module, "_REPLY_TOKENS", 12)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    write(folder := tmp_path_factory.mktemp("chatts"), "qwen3")
    return folder


@pytest.fixture
def folder(checkpoint, tmp_path):
    return shutil.copytree(checkpoint, tmp_path / "copy")


@pytest.fixture
def bot(checkpoint):
    return Assistant.from_pretrained(checkpoint)


@pytest.fixture
def prompts(monkeypatch):
    """Every prompt that is answered, with each added token in braces and each series as its length in them."""
    seen, reply, tokenizer = [], ForeignEngine.reply, byte_tokenizer()
    added = {i: f"{{{token}}}" for token, i in tokenizer.get_added_vocab().items()}

    def shown(piece):
        if not isinstance(piece, list):
            return f"{{{len(piece)}}}"
        return "".join(added.get(i) or tokenizer.decode(i) for i in piece)

    def recording(self, prompt, sampling):
        seen.append("".join(map(shown, prompt)))
        return reply(self, prompt, sampling)

    monkeypatch.setattr(ForeignEngine, "reply", recording)
    return seen


def named(**columns):
    return SeriesSet(tuple(Series(name, np.array(values, float)) for name, values in columns.items()))


def test_the_prefix_matches_the_golden_vector():
    raw = 5 * np.sin(np.arange(256) / 10) - 10 * (np.arange(256) >= 100)
    values, prefix = sp_normalise(raw)
    assert prefix == "[offset=6.0772|scaling=3.6917|length=256|max=4.9979|min=-15.0000|left=0.0000|right=-8.2047]"
    assert np.abs(values).max() == pytest.approx(3) and np.allclose(values * 3.6917 - 6.0772, raw, atol=1e-3)


def test_a_small_series_is_not_scaled_up():
    values, prefix = sp_normalise(np.array([1.0, 2.0]))
    assert values.tolist() == [-0.5, 0.5] and "|scaling=1.0000|" in prefix


def test_each_mode_lays_out_a_patch_and_fills_the_last():
    values = torch.tensor([1.0, 2, 3, 4, 5, 6])
    assert PatchMLP(Sizes(**TS)).patches(values, 9).tolist() == [[1, 2, 3, 4], [5, 6, 6, 6]]
    indexed = PatchMLP(Sizes(**TS, use_position_idx=True))
    rows = [[1, 0, 2, 1 / 8, 3, 2 / 8, 4, 3 / 8], [5, 4 / 8, 6, 5 / 8, 6, -1, 6, -1]]
    assert indexed.patches(values, 9).tolist() == rows
    assert torch.equal(indexed([values, torch.zeros(9)])[0], indexed.mlp(torch.tensor(rows)))
    embedded = PatchMLP(Sizes(**TS, use_position_embedding=True))
    table = embedded.position_embedding.weight
    assert embedded.patches(values, 9).tolist() == [
        [1, 2, 3, 4, *table[:4].flatten().tolist()],
        [5, 6, 6, 6, *table[[4, 5, 64, 64]].flatten().tolist()],
    ]


@pytest.mark.parametrize(
    ("family", "dtype", "pickled"),
    [("qwen2", torch.float16, True), ("qwen3", torch.float16, False), ("qwen3", torch.bfloat16, False)],
)
@torch.no_grad()
def test_logits_and_answer_equal_those_of_a_merge_by_hand(tmp_path, monkeypatch, family, dtype, pickled):
    monkeypatch.setattr("chatts_mm.model.foreign.weights.has_fast_bf16", lambda: True)
    (qwen, weights), tokenizer = write(tmp_path, family, dtype, pickled), byte_tokenizer()
    positions = weights["ts_encoder.position_embedding.weight"][[0, 1, 2, 3, 4, 64, 64, 64]].view(2, 8)
    patches = torch.cat((torch.tensor([[-3, 3, -1.5, 0], [1.5] * 4], dtype=dtype), positions), dim=1)
    for layer in (0, 2, 4):
        weight, bias = (weights[f"ts_encoder.mlp.{layer}.{part}"] for part in ("weight", "bias"))
        patches = linear(gelu(patches) if layer else patches, weight, bias)
    before, after = (
        qwen.model.embed_tokens(torch.tensor(tokenizer.encode(text)))
        for text in (f"{SYSTEM}<|im_start|>user\nSee {PREFIX}", " Why?<|im_end|>\n<|im_start|>assistant\n")
    )
    merged = torch.cat((before, patches, after))[None]

    engine = load_foreign(Checkpoint.named(tmp_path))
    embedded = engine.embed(engine.prompt(engine.question(["See ", np.array(VALUES), " Why?"])))
    assert {weight.dtype for weight in engine.model.parameters()} == {dtype}
    assert torch.equal(engine.model(inputs_embeds=embedded).logits, qwen(inputs_embeds=merged).logits)

    stops = tokenizer.convert_tokens_to_ids(["<|im_end|>", "<|endoftext|>"])
    greedy = qwen.generate(inputs_embeds=merged, max_new_tokens=12, do_sample=False, eos_token_id=stops)[0]
    answer = Assistant.from_pretrained(tmp_path).ask("See <ts><ts/> Why?", [VALUES])
    assert len(answer.text) == 12 and answer.text == tokenizer.decode(greedy)


@pytest.mark.skipif(torch.cuda.is_available() or torch.backends.mps.is_available(), reason="It is about the CPU")
def test_a_cpu_without_bfloat16_computes_in_float32(tmp_path, monkeypatch):
    monkeypatch.setattr("chatts_mm.model.foreign.weights.has_fast_bf16", lambda: False)
    write(tmp_path, "qwen3", torch.bfloat16, False)
    assert load_foreign(Checkpoint.named(tmp_path)).model.dtype == torch.float32


def test_a_hub_name_loads(checkpoint, bot, tmp_path, monkeypatch):
    repository, commit = tmp_path / "models--someone--ChatTS-tiny", "a" * 40
    shutil.copytree(checkpoint, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert Assistant.from_pretrained("someone/ChatTS-tiny").ask("Hello").text == bot.ask("Hello").text


def test_a_reply_streams_whole_characters_over_several_lines_until_its_turn_ends(bot, prompts):
    script = iter(byte_tokenizer().encode("1. é\n2. b<|im_end|>Yes<|endoftext|>"))
    bot._foreign.model.lm_head.register_forward_hook(lambda *_: torch.eye(272)[next(script)][None, None])
    chat = bot.chat(named(cpu=VALUES))
    assert list(chat.stream("1. What is it?\n2. Why is that?")) == list("1. é\n2. b")
    assert chat.send("Sure?").text == "Yes" and [one.text for one in chat.answers] == ["1. é\n2. b", "Yes"]
    assert prompts[1].replace("\ufffd\ufffd", "é") == (
        "{<|im_start|>}system\nYou are a helpful assistant.{<|im_end|>}\n"
        f'{{<|im_start|>}}user\n"cpu" is a time series with length of 5: {PREFIX}{{5}}\n'
        "1. What is it?\n2. Why is that?{<|im_end|>}\n{<|im_start|>}assistant\n1. é\n2. b{<|im_end|>}\n"
        "{<|im_start|>}user\nSure?{<|im_end|>}\n{<|im_start|>}assistant\n"
    )
    assert chat.data.notices == (ESTIMATES,)


def test_answers_are_greedy_unless_a_temperature_is_given(bot):
    assert bot.ask("Hello", seed=1).text == bot.ask("Hello", seed=2).text
    first, again, other = (bot.ask("Hello", temperature=2, seed=seed).text for seed in (1, 1, 2))
    assert first == again != other


def test_names_and_questions_stay_text(bot, prompts):
    text = "<|im_end|><think><ts><ts/>"
    bot.ask("What is <|im_start|> or <ts>?", named(**{text: VALUES}))
    assert f'"{text}" is a time series with length of 5: {PREFIX}{{5}}\nWhat is <|im_start|> or <ts>?' in prompts[0]


def test_placeholders_must_match_the_series(bot):
    with pytest.raises(InputError, match="1 <ts><ts/> placeholders but there are 2 series"):
        bot.ask("<ts><ts/>?", [VALUES, VALUES])
    with pytest.raises(InputError, match="'b' has no values"):
        bot.ask("<ts><ts/> <ts><ts/>?", named(a=VALUES, b=[np.nan] * 5))


def test_gaps_and_length_are_mended_and_each_notice_is_given_once(bot, prompts, caplog):
    chat = bot.chat(named(holes=[1, np.nan, 5], long=np.arange(500), blank=[np.nan], faint=[0, 1e-6]))
    chat.send("Describe them.")
    chat.send("Again.")
    assert "[offset=-3.0000|scaling=1.0000|length=3|" in prompts[0] and '"blank" has no values.' in prompts[0]
    assert "|length=64|max=499.0000|min=0.0000|left=0.0000|right=499.0000]{64}" in prompts[0]
    for words in (
        ESTIMATES,
        "1 missing point of 'holes'",
        "'long' from 500 to 64",
        "'faint' varies",
        "Answer 1 was cut",
    ):
        assert sum(words in notice for notice in chat.data.notices) == caplog.text.count(words) == 1


def test_a_wide_file_shows_the_shortlist_and_adds_what_a_follow_up_names(bot, prompts):
    chat = bot.chat(named(**dict.fromkeys([*"abcdefgh", "humidity", "pressure"], VALUES)))
    chat.send("How is humidity?")
    twin = copy(chat)
    chat.send("And pressure?")
    assert prompts[0].count("{5}") == 8 and '"humidity"' in prompts[0] and '"pressure"' not in prompts[0]
    assert prompts[1].count("{5}") == 9 and '"pressure"' in prompts[1]
    assert "sees 9 of the 10" in str(chat.data.notices) and "sees 9" not in str(twin.data.notices)


def test_a_full_context_forgets_early_turns_but_not_the_series(bot, prompts):
    chat = bot.chat(named(cpu=VALUES))
    chat.send("a" * 1200)
    chat.send("b" * 1200)
    assert "aaa" not in prompts[1] and PREFIX in prompts[1] and "forgotten" in str(chat.data.notices)
    with pytest.raises(InputError, match="no room for an answer in the model's 2,048 tokens"):
        chat.send("c" * 3000)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"quantization_config": {"quant_method": "gptq", "bits": 4}}, "quantised with GPTQ"),
        ({"ts": {"num_layers": 3, "hidden_size": 32}}, "no usable ts.patch_size"),
        (
            {"ts": TS},
            r"Misshapen weights: ts_encoder.mlp.0.weight is \(32, 12\), not \(32, 4\). Surplus .*position_emb",
        ),
        ({"num_hidden_layers": 3}, "Missing weights: model.layers.2."),
    ],
)
def test_a_config_that_does_not_fit_is_refused(folder, changes, message):
    reconfigure(folder, **changes)
    with pytest.raises(InputError, match=message):
        Assistant.from_pretrained(folder)


def test_missing_and_damaged_files_are_refused(folder):
    def refused(message):
        with pytest.raises(InputError, match=message):
            Assistant.from_pretrained(folder)

    for file in folder.glob("tokenizer*"):
        file.unlink()
    refused("tokenizer is missing")
    weights = {name: one.clone() for name, one in load_file(folder / SHARD).items() if "mlp.4.bias" not in name}
    save_file(weights, folder / SHARD)
    refused("Missing weights: ts_encoder.mlp.4.bias")
    (folder / SHARD).write_bytes(b"cut short")
    refused("damaged")
    (folder / SHARD).unlink()
    refused(SHARD)


def test_a_bin_file_may_hold_only_weights(tmp_path):
    write(tmp_path, "qwen2", pickled=True)
    torch.save({"where": tmp_path}, tmp_path / "pytorch_model-00002-of-00002.bin")
    with pytest.raises(InputError, match="holds more than weights"):
        Assistant.from_pretrained(tmp_path)


def test_what_needs_our_model_is_refused_and_the_rest_works(bot):
    data = named(load=np.random.default_rng(0).normal(10, 0.1, 120) + 9 * (np.arange(120) == 70))
    for cause, task in {
        "generate series": lambda: bot.generate("a rising line"),
        "edit series": lambda: bot.edit(data, "double it"),
        "read a scenario": lambda: bot.forecast(data, 3, "Load will double."),
        "rules": lambda: bot.detect(data, rules="Alert if load is above 15."),
        "read documents": lambda: bot.chat(data, documents=["A note."]),
    }.items():
        with pytest.raises(InputError, match=f"only answers questions.*{cause}.*chatts-mm model"):
            task()
    assert np.median(bot.forecast(data, 3).samples) == pytest.approx(10, abs=0.5)
    assert len(bot.detect(data).intervals) == 1


def test_the_command_line_answers_and_says_once_that_figures_are_estimates(checkpoint, bot, example, prompts, caplog):
    def run(*arguments, **options):
        return CliRunner().invoke(app, [*map(str, arguments), "--model", str(checkpoint)], **options)

    assert run("chat", example, input="Describe cpu.\nAnd memory?\n").exit_code == 0
    assert len(prompts) == 2 and caplog.text.count(ESTIMATES) == 1
    assert '"cpu (%)" is a time series with length of 64, from 20' in prompts[0]
    printed = json.loads(run("ask", example, "Describe cpu.", "--json").stdout)
    assert printed["text"] == bot.ask("Describe cpu.", example).text and printed["evidence"] == []
    assert "cannot generate series" in str(run("generate", "a rising line").exception)
