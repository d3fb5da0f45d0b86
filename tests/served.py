"""A real server on the loopback, over a scripted language model. Everything else of the assistant is real."""

import base64
import socket
import time
from contextlib import contextmanager
from threading import Event, Thread
from types import SimpleNamespace

import httpx
from openai import OpenAI

from chatts_mm import Assistant
from chatts_mm.app.server.running import Server
from chatts_mm.app.server.settings import Settings
from chatts_mm.data_gen.threads import sentence
from chatts_mm.errors import EngineUnavailable
from chatts_mm.model.backend import Prediction, spread

CHAT = "/v1/chat/completions"
GREETING = "Hello there, good friend. Ask me about a series."
_WORDS = (" red", " green", " blue", " black", " white")


class Script:
    """The last line of a question is the call to make, or one of: hello, babble, wait, die, crash.

    `asked` lists each question that it began to answer. To "wait" it says a word, then goes on once `gate` is set.
    """

    def __init__(self, bundled):
        self.sight, self.processor = bundled.backend.sight, bundled.processor
        self.asked, self.steps, self.gate = [], 0, Event()

    def predict(self, ids, series, draft, room):
        decode, encode, end = self.processor.text_of, self.processor.encode, self.processor.end_of_turn
        turn = decode([one for one in ids if one >= 0]).rpartition("<|im_start|>user\n")[2]
        question, _, reply = turn.partition("<|im_end|><|im_start|>assistant\n")
        order, (*lines, line) = question.splitlines()[-1], reply.split("\n")
        self.asked += [] if reply else [question]
        self.steps += 1
        if order == "wait" and reply:
            assert self.gate.wait(10)
            time.sleep(0.005)
        if order == "crash":
            raise KeyError("a secret")
        if order == "die" or (order == "die later" and reply):
            raise EngineUnavailable("The engine has stopped.")
        if order in ("babble", "wait", "die later"):
            tokens = [end] if order == "babble" and len(line.split()) == 12 else [encode(w)[0] for w in _WORDS]
        elif lines:
            tokens = encode(sentence(order.replace("|", " ").split()[0], lines[-1][1:], "")[len(line) :])[:1] or [end]
        else:
            whole = GREETING if order == "hello" else f"@{order}\n"
            tokens = encode(whole)[len(encode(line)) :][:1] or [end]
        yield Prediction(spread(dict.fromkeys(tokens, 0.0), len(self.sight.words)))


def scripted(bundled):
    return Assistant(Script(bundled), bundled.processor)


@contextmanager
def served(bot, **settings):
    server = Server(bot, Settings(**settings))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        url = f"http://127.0.0.1:{port}"
        client = OpenAI(base_url=f"{url}/v1", api_key=settings.get("api_key", "none"), max_retries=0)
        with client, httpx.Client(base_url=url, trust_env=False, timeout=30, verify=False) as http:
            try:
                yield SimpleNamespace(openai=client, http=http, port=port, server=server, thread=thread)
            finally:
                server.should_exit = True
        thread.join(10)


def user(text, *parts):
    return {"role": "user", "content": [{"type": "text", "text": text}, *parts]}


def series(name, values, **more):
    return {"type": "timeseries", "name": name, "timeseries": list(values), **more}


def file(raw, name="data.csv"):
    encoded = base64.b64encode(raw.encode() if isinstance(raw, str) else raw).decode()
    return {"type": "file", "file": {"filename": name, "file_data": f"data:text/csv;base64,{encoded}"}}


def complete(site, *messages, **options):
    return site.openai.chat.completions.create(model="chatts", messages=list(messages), **options)


def said(completion):
    return completion.choices[0].message.content


def until(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
