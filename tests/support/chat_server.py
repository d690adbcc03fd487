"""A loopback OpenAI-compatible server. `pages` makes it look like one product or another."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.script import Script, schema_in, stage_of


def completion(text, prompt_tokens, finish_reason="stop", completion_tokens=100):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens}}


def text_of(body):
    return "\n".join(message["content"] for message in body["messages"])


def tokens_of(body):
    return len(text_of(body)) // 4


class ChatServer(Script):
    """`instead` takes a request's path and body, and may return a status and a body for it."""

    def __init__(self):
        super().__init__()
        self.pages = {"/v1/models": {"data": [{"id": "small", "max_model_len": 32_768}]}}
        self.instead = lambda path, body: None
        self.headers = {}
        self.heard, self.chats = [], []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.chat = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def respond(self, path, body):
        is_chat = path == "/v1/chat/completions"
        if is_chat:
            self.chats.append(body)
        if response := self.instead(path, body):
            return response
        if is_chat:
            stage = stage_of(schema_in(body["messages"][-1]["content"]))
            return completion(json.dumps(self.answer(stage, body["messages"][-1]["content"])), tokens_of(body))
        return (200, self.pages[path]) if path in self.pages else (404, {"error": "no such page"})


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        chat, data = self.server.chat, self.rfile.read(int(self.headers.get("content-length", 0)))
        chat.heard.append((self.path, dict(self.headers)))
        status, body = chat.respond(self.path.partition("?")[0], json.loads(data) if data else None)
        text = json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"content-type": "application/json", **chat.headers}.items():
                self.send_header(name, value)
            self.send_header("content-length", str(len(text)))
            if 300 <= status < 400:
                self.send_header("location", body)
            self.end_headers()
            self.wfile.write(text)

    do_POST = do_GET
