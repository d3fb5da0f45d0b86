"""An OpenAI-compatible server on the loopback, whose replies a test scripts."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(script):
    """`script` takes a request's body, and gives the reply's text or a status to fail with."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            served.asked.append((dict(self.headers), body))
            content = script(body)
            self.send_response(content if isinstance(content, int) else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            choices = [{"message": {"role": "assistant", "content": content}}]
            usage = {"prompt_tokens": 11, "completion_tokens": 3, "total_tokens": 14}
            self.wfile.write(json.dumps({"choices": choices, "usage": usage}).encode())

        def log_message(self, *_):
            pass

    served = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    served.asked, served.url = [], f"http://127.0.0.1:{served.server_port}/v1"
    threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield served
    finally:
        served.shutdown()
        served.server_close()
