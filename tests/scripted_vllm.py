"""The part of vLLM's server that the engine uses, with scripted scores. It also runs as a program, like `vllm`."""

import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Refused(Exception):
    """Its arguments are a status and a message."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/health" or self.admitted():
            self.reply(200, {"data": [{"id": self.server.name, "max_model_len": 512}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.admitted():
            return
        self.server.asked.append(body)
        try:
            steps = self.server.script(body)
            self.stream(steps) if body.get("stream") else self.reply(200, {"choices": steps})
        except Refused as error:
            self.reply(error.args[0], {"error": {"message": error.args[1]}})
        except ConnectionError:
            self.server.cancelled.set()

    def stream(self, steps):
        """Each step is the top log-probabilities by token, or the message of a failure."""
        self.send_response(200)
        self.end_headers()
        for step in steps:
            if isinstance(step, str):
                event = {"error": {"message": step}}
            else:
                top = {f"token_id:{token}": score for token, score in step.items()}
                event = {"choices": [{"token_ids": [max(step, key=step.get)], "logprobs": {"top_logprobs": [top]}}]}
            self.wfile.write(f": alive\n\ndata: {json.dumps(event)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def admitted(self):
        if not (right := not self.server.key or self.headers["Authorization"] == f"Bearer {self.server.key}"):
            self.reply(401, {"error": "Unauthorized"})
        return right

    def reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def server(name, script, key=None, port=0):
    made = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    made.name, made.script, made.key, made.asked, made.cancelled = name, script, key, [], threading.Event()
    made.url = f"http://127.0.0.1:{made.server_port}"
    return made


@contextmanager
def serving(name, script):
    with server(name, script) as made:
        threading.Thread(target=made.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield made
        finally:
            made.shutdown()


def main(folder):
    """It gives the scores in the folder's file, fails while there is none, and notes each start there."""
    worker = subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 120"])
    env = {name: value for name, value in os.environ.items() if name.startswith("VLLM_")}
    with (folder / "starts").open("a") as starts:
        print(json.dumps({"arguments": sys.argv[2:], "env": env, "pids": [os.getpid(), worker.pid]}), file=starts)
    if not (folder / "scores").exists():
        sys.exit("\n".join(["ValueError: No memory is left.", *(f"frame {i}" for i in range(30)), "It failed."]))
    scores = {int(token): score for token, score in json.loads((folder / "scores").read_text()).items()}
    name, port = (sys.argv[sys.argv.index(option) + 1] for option in ("--served-model-name", "--port"))
    server(name, lambda _: [scores], env["VLLM_API_KEY"], int(port)).serve_forever()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
