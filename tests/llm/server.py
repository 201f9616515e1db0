"""A scripted OpenAI-compatible server on the loopback address, for faults that real ones lack."""

import json
import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DROP = object()
"""A script's answer that closes the connection with no reply."""


@dataclass
class Response:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


def error(status, message="It failed.", headers=None, **more):
    return Response(status, {"error": {"message": message, **more}}, headers or {})


def choice(content, finish_reason="stop", refusal=None, tokens=None):
    """`tokens` lists, for each place, the token and the probabilities of the likeliest ones."""
    made = {"message": {"content": content, "refusal": refusal}, "finish_reason": finish_reason}
    if tokens is not None:
        made["logprobs"] = {"content": [_place(*place) for place in tokens]}
    return made


def _place(token, top):
    others = [{"token": text, "logprob": math.log(p)} for text, p in top.items()]
    logprob = math.log(top[token]) if token in top else -9999.0
    return {"token": token, "logprob": logprob, "top_logprobs": others}


def completion(*choices, prompt_tokens=50, completion_tokens=5):
    """Each of `choices` is a text, or what `choice` gives."""
    listed = [choice(one) if isinstance(one, str) else one for one in choices]
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens}
    return {"choices": listed, "usage": usage}


def prompt_of(body):
    return "\n".join(message["content"] for message in body["messages"])


class ScriptedServer(ThreadingHTTPServer):
    """Use as `with ScriptedServer(script) as server`, and give clients `server.url`.

    `script(body)` gives a text (repeated for each of `n` choices), a `completion`, a `Response` or
    `DROP`. `routes(method, path, raw_body)` serves every other path. `requests` lists the chat
    bodies that came, `answered` those that got a completion, and `peak` is the most at once.
    """

    request_queue_size = 256

    def __init__(self, script, latency=0.0, routes=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.latency = script, latency
        self.routes = routes or (lambda *_: error(404, "File Not Found"))
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.answered, self.headers = [], [], []
        self.all_headers = []
        self.busy = self.peak = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def chat(self, body, headers):
        with self.lock:
            self.requests.append(body)
            self.headers.append(headers)
            self.busy += 1
            self.peak = max(self.peak, self.busy)
        time.sleep(self.latency)
        with self.lock:
            self.busy -= 1
            answer = self.script(body)
            if isinstance(answer, str):
                answer = completion(*[answer] * body.get("n", 1))
            if isinstance(answer, dict):
                self.answered.append(body)
        return answer


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # Tests kill their clients.
            super().handle()

    def do_POST(self):
        self.server.all_headers.append(self.headers)
        length = int(self.headers.get("content-length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length:
            answer = DROP
        elif self.path == "/v1/chat/completions":
            answer = self.server.chat(json.loads(raw), self.headers)
        else:
            answer = self.server.routes(self.command, self.path, raw)
        if answer is DROP:
            self.close_connection = True
            return
        answer = answer if isinstance(answer, Response) else Response(200, answer)
        data = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        usual = {"content-type": "application/json", "content-length": len(data)}
        for name, value in (usual | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, *_):
        pass
