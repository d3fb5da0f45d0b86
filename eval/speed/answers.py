"""Decoding and whole answers, against stock transformers on the same backbone in this process."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import Any

from chatts_mm.assistant import Assistant
from chatts_mm.eval.speed import baselines
from chatts_mm.eval.speed.clocks import timed
from chatts_mm.eval.speed.jobs import table
from chatts_mm.reading.read import read_series

_DECODED, _LONG, _SHORT = 64, 60, 40
_ONE_FIGURE = (
    "When did cpu peak?",
    "What is the average latency?",
    "How many times was memory above 70?",
    "What was the total of requests on 3 January?",
    "Lowest cpu at weekends?",
    "How strongly are cpu and memory correlated?",
)
_LENGTHY = (
    "Summarise every series.",
    "List the 5 highest values of latency.",
    "Write a short report on memory.",
    "Describe cpu.",
    "Is anything unusual here?",
    "What was the mean of requests on each day?",
)
_CONVERSATIONS = (
    ("What was the highest cpu on 4 January?", "And memory?", "What about 5 January?", "And the lowest?"),
    ("Average latency on weekdays?", "And at weekends?", "How about requests?", "Is it rising?"),
    ("How often was memory above 60?", "And above 65?", "When was the first time?", "Same for cpu"),
    ("Does cpu have a cycle?", "And latency?", "When did it peak?", "What was memory then?"),
)
_ABOUT_LONG = (*_ONE_FIGURE, "Are there any spikes in cpu?", "Is memory trending up?", "Does latency have a cycle?")


def _decode(bot: Assistant) -> None:
    """A token a pass, with no drafts."""
    ids = [1]
    for _ in range(_DECODED):
        ids.append(int(next(bot.backend.predict(ids, (), (), 1)).logits.argmax()))


def decoding(bot: Assistant, backbone: str, runs: int) -> dict[str, Any]:
    """Float32 is timed too, as bfloat16 may be the slower where the processor lacks it."""
    ways = {dtype: partial(baselines.write, _DECODED, backbone, dtype) for dtype in ("bfloat16", "float32")}
    rounds = [[timed(way).seconds for way in (partial(_decode, bot), *ways.values())] for _ in range(1 + runs)][1:]
    ours, *theirs = map(median, zip(*rounds, strict=True))
    beside = [{"tokens_per_s": round(_DECODED / one, 1), "times_as_fast": round(one / ours, 2)} for one in theirs]
    return {"tokens_per_s": round(_DECODED / ours, 1), **dict(zip(ways, beside, strict=True))}


def _asked(bot: Assistant, questions: Sequence[str], points: int, seed: int) -> list[tuple[float, str]]:
    """The seconds and the text of each answer. Each question has its own data, which is read beforehand."""
    chats = (bot.chat(read_series(table(points, seed + i))) for i in range(len(questions)))
    timings = [timed(partial(chat.stream, question)) for chat, question in zip(chats, questions, strict=True)]
    return [(timing.seconds, timing.text) for timing in timings]


def long_answers(bot: Assistant, write: Callable[[int], None]) -> dict[str, Any]:
    sized = [(seconds, len(bot.processor.encode(text))) for seconds, text in _asked(bot, _LENGTHY, 1000, 100)]
    long = [(seconds, tokens) for seconds, tokens in sized if tokens >= _LONG]
    gains = [round(timed(partial(write, tokens)).seconds / seconds, 2) for seconds, tokens in long]
    return {"tokens": [n for _, n in long], "seconds": [round(s, 3) for s, _ in long], "times_as_fast": gains}


def short_answers(bot: Assistant, write: Callable[[int], None], runs: int) -> dict[str, Any]:
    seconds = [round(seconds, 3) for seconds, _ in _asked(bot, _ONE_FIGURE, 1000, 200)]
    baseline = median(timed(partial(write, _SHORT)).seconds for _ in range(runs))
    return {"seconds": seconds, f"baseline_{_SHORT}_tokens_s": round(baseline, 3)}


def follow_ups(bot: Assistant) -> dict[str, Any]:
    """The wait for an answer's first text. Reading ahead is not timed, as a person would be typing meanwhile."""
    shares, waits = list[float](), list[list[float]]()
    for seed, messages in enumerate(_CONVERSATIONS):
        chat = bot.chat(read_series(table(1000, 300 + seed)))
        waits.append([])
        for message in messages:
            chat.settle()
            waits[-1].append(round(timed(partial(chat.stream, message)).first or 0, 3))
        chat.settle()
        shares += [wait / waits[-1][0] for wait in waits[-1][1:]]
    return {"waits_s": waits, "median_share_of_first_wait": round(median(shares), 2)}


def long_series(bot: Assistant) -> dict[str, Any]:
    """Of four series each, with reading left out."""
    _asked(bot, _ABOUT_LONG, 1000, 400)  # so that neither size is the first to be asked
    short, long = ([seconds for seconds, _ in _asked(bot, _ABOUT_LONG, n, 500)] for n in (10**3, 10**6))
    return {question: round(b / a, 2) for question, a, b in zip(_ABOUT_LONG, short, long, strict=True)}


def evaluate(bot: Assistant, backbone: str, runs: int) -> dict[str, Any]:
    write = partial(baselines.write, backbone=backbone)
    bot.ask("What is the maximum?", [[1.0, 2.0]])
    return {
        "decoding": decoding(bot, backbone, runs),
        "one-figure answers": short_answers(bot, write, runs),
        f"answers of {_LONG} tokens or more": long_answers(bot, write),
        "follow-ups": follow_ups(bot),
        "a million points over a thousand": long_series(bot),
    }
