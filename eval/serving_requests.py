"""Requests for the server: questions with known answers, and good and malformed bodies mixed."""

import base64
import gzip
import io
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

import pandas as pd

from chatts_mm.transcript import PLACEHOLDER

CHAT, DETECT = "/v1/chat/completions", "/v1/detect"
_NAMES = ("cpu", "memory", "latency", "sales", "traffic", "pressure", "humidity", "voltage")
_ASKED: tuple[tuple[str, Callable[[list[float]], float]], ...] = (
    ("What was the highest {}?", max),
    ("What is the minimum of {}?", min),
    ("When did {} peak?", max),
)
_JUNK: tuple[Any, ...] = (
    *(None, True, 0, -1, 1.5, 1e308, -1e308, 5e-324, 10**30, 10**400, float("nan"), float("inf")),
    *("", " ", "x", "-", "\0", "\ud800", "=1+1", "no/such/file.csv", "9999-99-99", "data:;base64,", "é" * 2000),
    *([], {}, [[]], [None], [1e308, -1e308], ["a", 1], [{}], {"type": []}, {"type": "image_url"}, {"file_id": "f"}),
)
_UNBOUND = f" {PLACEHOLDER}" * 9
"""Too many for any request's series. That is found last, so all of the request is read and no model is run."""

Request = tuple[str, str, bytes]
"""Its kind, path and body."""


@dataclass(frozen=True)
class Question:
    text: str
    name: str
    values: list[float]
    expected: float

    def body(self) -> dict[str, Any]:
        parts = [{"type": "text", "text": self.text}, {"name": self.name, "timeseries": self.values}]
        return {"model": "chatts-mm", "messages": [{"role": "user", "content": parts}]}

    def is_answered_by(self, text: str) -> bool:
        return self.expected in map(float, re.findall(r"\d+(?:\.\d+)?", text))


def questions(seed: str, count: int) -> list[Question]:
    """Each has data of its own, so that another's answer is a wrong one."""
    random, made = Random(seed), []
    for number in range(count):
        name, (text, measure) = _NAMES[number % len(_NAMES)], _ASKED[number % len(_ASKED)]
        level = random.uniform(300, 900)
        values = [round(random.gauss(level, 10), 2) for _ in range(256)]
        made.append(Question(text.format(name), name, values, measure(values)))
    return made


def mixed(seed: str, count: int) -> list[Request]:
    """One in ten is good, and one in five of those needs a model. Damage may leave a request good, too."""
    random = Random(seed)
    damaged = (_with_junk, _with_junk, _with_junk, _with_damaged_file, _with_damaged_file, _with_damaged_json)
    return [_good(random, n // 10) if n % 10 == 0 else random.choice(damaged)(random) for n in range(count)]


def _good(random: Random, number: int) -> Request:
    if number % 5:
        return "good, no model", DETECT, _json({"data": [random.choice((_series, _file))(random)]})
    chat = questions(str(random.random()), 1)[0].body()
    path, body = (
        (CHAT, chat),
        ("/v1/forecast", {"data": [_series(random)], "horizon": 4}),
        ("/v1/generate", {"description": "a slow rise", "length": 32}),
        (CHAT, chat | {"stream": True}),
    )[number // 5 % 4]
    return "good", path, _json(body)


def _series(random: Random) -> dict[str, Any]:
    stamps = [f"2024-03-{day:02}" for day in range(1, 25)]
    values = [round(random.gauss(50, 3), 1) for _ in stamps]
    return {"type": "timeseries", "name": "cpu (%)", "timeseries": values, "timestamps": stamps}


def _table(random: Random) -> bytes:
    series = _series(random)
    frame = pd.DataFrame({"date": series["timestamps"], "load": series["timeseries"]})
    text = frame.to_csv(index=False).encode()
    frame.to_parquet(parquet := io.BytesIO())
    records = frame.to_json(orient="records").encode()
    return random.choice((text, text, gzip.compress(text, mtime=0), parquet.getvalue(), records))


def _file(random: Random, raw: bytes | None = None) -> dict[str, Any]:
    encoded = base64.b64encode(_table(random) if raw is None else raw).decode()
    return {"type": "file", "file": {"filename": "load.csv", "file_data": f"data:text/csv;base64,{encoded}"}}


def _template(random: Random) -> tuple[str, dict[str, Any]]:
    """Most routes' have one fault that is found after reading."""
    data = [random.choice((_series, _series, _file))(random)]
    reading = {"columns": ["load"], "date_order": "ymd", "decimal": ".", "sheet": 1, "encoding": "utf-8", "seed": 1}
    documents = [{"date": "2024-03-05", "text": "A release went out."}]
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": f"Describe{_UNBOUND}"}, *data]},
    ]
    chat = {"messages": messages, "stream": True, "stop": ["\n"], "max_tokens": 1, "temperature": 0.5, "n": 1}
    forecast = {"data": data, "horizon": 4, "count": 0, "anchors": [[2, 40, 60, 0.5]], "documents": documents}
    path, body = random.choice(
        (
            (CHAT, chat),
            (CHAT, chat | {"documents": documents, "stream_options": {"include_usage": True}}),
            (DETECT, {"data": data, "format": "json"}),
            ("/v1/forecast", forecast),
            ("/v1/generate", {"description": _UNBOUND, "length": 16, "count": 1, "like": data}),
            ("/v1/edit", {"data": data, "instruction": _UNBOUND, "count": 1}),
        )
    )
    return path, body | reading


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    """Each container and key in it, with only the first items of a list."""
    keys = list(value) if isinstance(value, dict) else range(min(2, len(value))) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])


def _with_junk(random: Random) -> Request:
    path, body = _template(random)
    holder, key = random.choice(list(_places(body)))
    if random.random() < 0.1:
        del holder[key]
    else:
        holder[key] = random.choice(_JUNK)
    return f"junk in {key}", path, _json(body)


def _with_damaged_file(random: Random) -> Request:
    return "damaged file", DETECT, _json({"data": [_file(random, _damaged(random, _table(random)))]})


def _with_damaged_json(random: Random) -> Request:
    path, body = _template(random)
    raw = random.choice((_damaged(random, _json(body)), b"[" * 5000, _json(random.choice(_JUNK))))
    return "damaged JSON", path, raw


def _damaged(random: Random, raw: bytes) -> bytes:
    """Cut short, or with some bytes changed, lost or added."""
    at, noise = random.randrange(len(raw)), random.randbytes(random.randint(1, 8))
    ends = (b"", noise + raw[at + len(noise) :], raw[at + len(noise) :], noise + raw[at:])
    return raw[:at] + random.choice(ends)


def _json(value: Any) -> bytes:
    return json.dumps(value).encode()
