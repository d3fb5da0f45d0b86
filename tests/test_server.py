"""Chat completions and the plain routes, through the official client."""

import gzip
import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openai
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from served import CHAT, GREETING, complete, file, said, scripted, series, served, user
from test_chatts_checkpoints import write
from typer.testing import CliRunner

from chatts_mm import Assistant
from chatts_mm.app.cli import app
from chatts_mm.app.output import json_text
from chatts_mm.app.server.conversations import Conversations
from chatts_mm.model.foreign import engine as foreign

CPU, DISK = series("cpu", [1, 9, None, 3]), series("disk", [40, 20, 70])
TABLE = pd.DataFrame({"day": ["2024-01-02", "2024-01-01", "2024-01-03"], "price": [3, 5, 4]})


@pytest.fixture(scope="module")
def bot(bundled):
    return scripted(bundled)


@pytest.fixture(scope="module")
def site(bot):
    with served(bot) as site:
        yield site


def reply(completion):
    return {"role": "assistant", "content": said(completion)}


def measured(completion):
    return [(fact["series"], fact["value"]) for fact in completion.evidence]


def talk(site, *messages, **options):
    """The last completion of a conversation in which each answer is sent back."""
    history = []
    for message in messages:
        completion = complete(site, *history, message, **options)
        history += [message, reply(completion)]
    return completion


def test_an_answer_is_the_assistants_with_its_evidence_and_usage(site, bot):
    answer, got = bot.ask("max cpu", {"cpu": CPU["timeseries"]}), complete(site, user("max cpu", CPU))
    assert (said(got), got.choices[0].finish_reason, got.object) == (answer.text, "stop", "chat.completion")
    assert (measured(got), got.calls, got.series) == ([("cpu", 9)], ["max cpu"], None)
    written = len(bot.processor.encode(answer.text))
    assert (got.usage.prompt_tokens, got.usage.completion_tokens) == (answer.prompt_tokens, written)
    assert got.usage.total_tokens == answer.prompt_tokens + written > written + 10


@pytest.mark.parametrize("usage", [False, True])
def test_a_stream_gives_the_same_text_and_ends_with_the_evidence(site, usage):
    whole = complete(site, user("max cpu", CPU))
    chunks = list(complete(site, user("max cpu", CPU), stream=True, stream_options={"include_usage": usage}))
    choices = [chunk.choices[0] for chunk in chunks if chunk.choices]
    assert "".join(choice.delta.content or "" for choice in choices) == said(whole) and len(choices) > 4
    assert choices[0].delta.role == "assistant" and len({chunk.id for chunk in chunks}) == 1
    assert [choice.finish_reason for choice in choices] == [None] * (len(choices) - 1) + ["stop"]
    assert chunks[-1].evidence == whole.evidence
    assert (chunks[-1].usage, bool(chunks[-1].choices)) == ((whole.usage, False) if usage else (None, True))


@pytest.mark.parametrize(
    ("options", "text", "finish"),
    [
        ({"stop": "good fri"}, "Hello there, ", "stop"),
        ({"stop": ["Ask", ",", ""]}, "Hello there", "stop"),
        ({"stop": ["good foe", "series.!"]}, GREETING, "stop"),
        ({"stop": "Hello"}, "", "stop"),
        ({"max_tokens": 2}, "Hello there", "length"),
        ({"max_tokens": 9, "max_completion_tokens": 1}, "Hello", "length"),
        ({"max_tokens": 2, "stop": "friend"}, "Hello there", "length"),
        ({"max_tokens": 12}, GREETING, "stop"),
    ],
)
def test_stops_and_limits_cut_whole_and_streamed_answers_alike(site, options, text, finish):
    whole = complete(site, user("hello"), **options)
    choices = [chunk.choices[0] for chunk in complete(site, user("hello"), stream=True, **options)]
    assert (said(whole), whole.choices[0].finish_reason) == (text, finish)
    assert ("".join(choice.delta.content or "" for choice in choices), choices[-1].finish_reason) == (text, finish)


def test_a_limit_stops_the_model_and_keeps_the_evidence(site, bot):
    before = bot.backend.steps
    assert complete(site, user("hello"), max_tokens=2).usage.completion_tokens == 2
    assert bot.backend.steps - before == 3
    assert measured(complete(site, user("max cpu", CPU), max_tokens=1)) == [("cpu", 9)]


def test_a_seed_repeats_sampled_words_in_follow_ups_too(site):
    def babbled(**options):
        return said(talk(site, user("hello"), user("babble"), **options))

    assert babbled(temperature=1, seed=3) == babbled(temperature=1, seed=3) != babbled(temperature=1, seed=4)
    history = user("hello"), {"role": "assistant", "content": GREETING}, user("babble")
    assert said(complete(site, *history, temperature=1)) != said(complete(site, *history, temperature=1))
    assert len(set(babbled().split())) == 1


def test_chatts_own_request_shape_is_accepted(site, bot):
    question = '"inflow" is <ts><ts/> and "outflow" is <ts><ts/>.\nmax outflow'
    text = (
        "<|im_start|>system\nYou are a helpful assistant.<|im_end|>"
        f"<|im_start|>user\n{question}<|im_end|><|im_start|>assistant\n"
    )
    got = complete(site, user(text, {"timeseries": [1, 2, 30]}, {"timeseries": [4, 7, 5]}))
    assert (measured(got), got.notices) == ([("outflow", 7)], [])
    assert bot.backend.asked[-1] == question.replace("<ts><ts/>", "")


def test_a_chatml_text_may_hold_a_whole_conversation(site):
    text = (
        "<|im_start|>user\ncpu: <ts><ts/>\nmax cpu<|im_end|>\n<|im_start|>assistant\nThe highest<|im_end|>\n"
        "<|im_start|>user\ndisk: <ts><ts/>\nmin<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n"
    )
    got = complete(site, user(text, {"timeseries": [1, 9]}, {"timeseries": [40, 20]}))
    assert measured(got) == [("disk", 20)]


def test_a_system_message_may_bring_data_and_is_reported_as_not_followed(site):
    got = complete(site, user("Speak French.", CPU) | {"role": "system"}, {"role": "user", "content": "max cpu"})
    assert measured(got) == [("cpu", 9)] and "no system instructions" in got.notices[-1]


@pytest.mark.parametrize(
    "stamps", [["2024-01-02", "2024-01-01"], [1704153600, 1704067200], [1704153600e3, 1704067200e3]]
)
def test_timestamps_are_read_and_sorted(site, stamps):
    got = complete(site, user("max", series("heap (GiB)", [3, 5], timestamps=stamps)))
    assert "5 GiB on 2024-01-01" in said(got) and got.notices


def encoded(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    "raw",
    [
        lambda: TABLE.to_csv(index=False),
        lambda: gzip.compress(TABLE.to_csv(index=False).encode()),
        lambda: TABLE.to_json(orient="records"),
        lambda: encoded(TABLE.to_parquet),
        lambda: encoded(lambda target: TABLE.to_excel(target, index=False)),
    ],
)
def test_files_of_every_format_are_read(site, raw):
    assert said(complete(site, user("min price", file(raw())))) == "The lowest price was 3 on 2024-01-02."


def test_a_parquet_file_with_damaged_metadata_is_called_damaged(site):
    table = pa.table({"price": [1.0]}).replace_schema_metadata({"pandas": b"\xff"})
    with pytest.raises(openai.BadRequestError, match="Parquet file is damaged"):
        complete(site, user("max", file(encoded(lambda target: pq.write_table(table, target)))))


def test_files_join_series_and_take_reading_options(site):
    north, south = (file(f"day;sales\n01/02/2024;{n},5\n02/02/2024;1,5\n", name) for n, name in enumerate("ns", 2))
    got = complete(site, user("max s sales", north, south, CPU), extra_body={"date_order": "dmy"})
    assert measured(got) == [("s sales", 3.5)] and "2024-02-01" in said(got)


def test_a_follow_up_uses_the_cache_and_a_miss_replays_to_the_same_answer(site, bot):
    first = user("max disk", CPU, DISK)
    history = first, reply(complete(site, first)), user("min")
    del bot.backend.asked[:]
    hit = complete(site, *history)
    assert (measured(hit), bot.backend.asked) == ([("disk", 20)], ["min"])
    with served(bot, conversations=0) as forgetful:
        miss = complete(forgetful, *history)
    assert (said(miss), miss.notices, bot.backend.asked) == (said(hit), hit.notices, ["min", "max disk", "min"])


def test_a_conversation_forks(site):
    first = user("max disk", CPU, DISK)
    history = first, reply(complete(site, first))
    assert measured(complete(site, *history, user("max cpu"))) == [("cpu", 9)]
    assert measured(complete(site, *history, user("min"))) == [("disk", 20)]


def test_the_same_words_about_other_data_never_meet_anothers_conversation(site):
    theirs, ours = (user("max cpu", series("cpu", [low, 9])) for low in (1, 2))
    answer = reply(complete(site, theirs))
    assert measured(complete(site, ours, answer, user("min"))) == [("cpu", 2)]
    assert measured(complete(site, user("max cpu"), answer, user("min"))) == []


def test_a_replay_that_differs_from_the_history_says_so(site):
    got = complete(site, user("max cpu", CPU), {"role": "assistant", "content": "It was 500."}, user("min"))
    assert measured(got) == [("cpu", 1)] and "Answer 1 was worked out again" in got.notices[-1]


def test_later_messages_add_series_and_replace_those_of_the_same_name(site):
    first, second = (user("<ts><ts/>\nmax", {"timeseries": values}) for values in ([1, 2], [8, 7]))
    assert measured(talk(site, first, second)) == [("series 2", 8)]
    assert measured(talk(site, user("max", CPU), user("max", DISK), user("min cpu"))) == [("cpu", 1)]
    assert measured(talk(site, user("max", CPU), user("max cpu", series("cpu", [50, 60])))) == [("cpu", 60)]


def test_the_cache_is_bounded_in_number_and_in_bytes():
    cache = Conversations(2, most_bytes=100)
    for key, size in ((b"a", 10), (b"b", 10), (b"c", 10), (b"huge", 101)):
        cache.keep(key, [key], size)
    assert [cache.fork(key) for key in (b"a", b"c", b"b", b"huge")] == [None, [b"c"], [b"b"], None]
    cache.keep(b"big", [b"big"], 95)
    assert [cache.fork(key) for key in (b"b", b"c", b"big")] == [None, None, [b"big"]]


def test_a_generated_series_comes_with_the_answer_and_joins_the_conversation(site):
    made = complete(site, user("generate|rise"))
    values = np.array(made.series["values"])
    assert values.shape == (1, 1, 256) and values[..., -20:].mean() > values[..., :20].mean()
    assert complete(site, user("generate|rise"), reply(made), user("max")).evidence[0]["value"] == values.max()


def test_concurrent_clients_each_get_their_own_answer(site):
    with ThreadPoolExecutor(8) as pool:
        got = pool.map(lambda n: measured(complete(site, user("max cpu", series("cpu", [0, n])))), range(1, 17))
        assert list(got) == [[("cpu", n)] for n in range(1, 17)]


@pytest.mark.parametrize(
    ("messages", "options", "cause"),
    [
        ([], {}, "messages"),
        ([user(" ", CPU)], {}, "cannot be empty"),
        ([user("hello"), {"role": "assistant", "content": "Hi"}], {}, "must end with a user's question"),
        ([user("x" * 12_001)], {}, "12,000"),
        ([user("<ts><ts/> <ts><ts/>", CPU)], {}, "2 <ts><ts/> placeholders but there are 1"),
        ([user("<ts><ts/>")], {}, "1 <ts><ts/> placeholders but there are 0"),
        ([user("max", series("a", [None]))], {}, "no valid value"),
        ([user("max", series("a", ["1"]))], {}, "valid number"),
        ([user("max", series("a", [1, 2], timestamps=["2024-01-01"]))], {}, "as many timestamps"),
        ([user("max", series("a", [1, 2], timestamps=["soon", "later"]))], {}, "not dates"),
        ([user("max", file(""))], {}, "empty"),
        ([user("max", {"type": "file", "file": {"file_id": "f"}})], {}, "fetches no files"),
        ([user("max", {"type": "image_url", "image_url": {"url": "data:,"}})], {}, "text, timeseries or file"),
        ([user("hello")], {"n": 2}, "n: Input should be 1"),
        ([user("hello")], {"temperature": -1}, "temperature"),
        ([user("hello")], {"max_tokens": 0}, "max_tokens"),
        ([user("hello")], {"response_format": {"type": "json_object"}}, "response_format"),
    ],
)
def test_bad_input_gets_a_400_before_any_streaming(site, messages, options, cause):
    with pytest.raises(openai.BadRequestError) as caught:
        complete(site, *messages, stream=True, **options)
    assert cause in caught.value.body["message"] and caught.value.type == "invalid_request_error"


def test_a_dead_engine_is_a_503_and_a_crash_a_500_that_tells_nothing(site):
    for order, status, message in (("die", 503, "engine has stopped"), ("crash", 500, "log has the cause")):
        with pytest.raises(openai.InternalServerError, match=message) as caught:
            complete(site, user(order), stream=True)
        assert caught.value.status_code == status and "secret" not in str(caught.value)
    stream = complete(site, user("die later"), stream=True)
    with pytest.raises(openai.APIError, match="engine has stopped"):
        list(stream)


def test_models_and_health(site):
    assert [model.id for model in site.openai.models.list()] == [site.openai.models.retrieve("chatts-mm").id]
    with pytest.raises(openai.NotFoundError):
        site.openai.models.retrieve("other")
    assert site.http.get("/health").json() == {"status": "ok"}


def test_detect_gives_what_the_command_line_gives(site, tmp_path):
    values = np.random.default_rng(0).normal(size=120).round(2)
    values[70] = 30
    pd.DataFrame({"day": pd.date_range("2024-01-01", periods=120), "load": values}).to_csv(path := tmp_path / "a.csv")
    printed = CliRunner().invoke(app, ["detect", str(path), "--json", "-o", str(tmp_path / "scores.csv")]).stdout
    body = {"data": file(path.read_bytes())}
    got = site.http.post("/v1/detect", json=body).json()
    assert got.pop("notices") and got == json.loads(printed) and got["intervals"][0]["start"] == 70
    assert site.http.post("/v1/detect", json=body | {"format": "csv"}).text == (tmp_path / "scores.csv").read_text()


def test_generate_and_edit_give_the_assistants_values(site, bot):
    got = site.http.post("/v1/generate", json={"description": "generate|rise", "length": 32, "count": 2, "seed": 5})
    np.testing.assert_allclose(got.json()["values"], bot.generate("generate|rise", 32, 2, 5).values)
    got = site.http.post("/v1/edit", json={"data": [CPU], "instruction": "edit cpu|raise|by 10"}).json()
    assert got["values"] == [[[11, 19, None, 13]]] and got["names"] == ["cpu"]


def test_a_forecast_obeys_its_anchors_and_takes_its_guidance_back(site):
    body = {"data": [series("cpu", 20 + np.sin(np.arange(40.0)))], "horizon": 3, "count": 4}
    got = site.http.post("/v1/forecast", json=body | {"anchors": [[3, 30, 31]]}).json()
    values = np.array(got["values"])
    assert values.shape == (4, 1, 3) and (abs(values[..., 2] - 30.5) <= 0.5).all()
    assert site.http.post("/v1/forecast", json=body | {"guidance": got["guidance"]}).json()["values"] == got["values"]


def test_json_never_holds_nan(site):
    assert json_text({"a": (float("nan"), 1.5, [float("-inf")])}) == '{"a": [null, 1.5, [null]]}'
    body = json.dumps({"messages": [user("max cpu", series("cpu", [float("nan"), 2, float("inf")]))]})
    got = site.http.post(CHAT, content=body, headers={"Content-Type": "application/json"})
    assert json.loads(got.text, parse_constant=pytest.fail)["evidence"][0]["value"] == 2


def test_one_of_chatts_own_checkpoints_is_served_with_follow_ups(tmp_path, monkeypatch):
    monkeypatch.setattr(foreign, "_REPLY_TOKENS", 6)
    write(tmp_path, "qwen3")
    bot = Assistant.from_pretrained(tmp_path)
    chat = bot.chat({"disk": DISK["timeseries"]})
    expected = [chat.send(question) for question in ("Describe disk", "Go on")][-1]
    with served(bot) as site:
        got = talk(site, user("Describe disk", DISK), user("Go on"))
        assert said(complete(site, user("Describe disk", DISK), max_tokens=2)) == chat.answers[0].text[:2]
    assert (said(got), got.usage.prompt_tokens) == (expected.text, expected.prompt_tokens)
    assert "own estimates" in got.notices[0]
