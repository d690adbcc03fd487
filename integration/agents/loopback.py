"""A model on 127.0.0.1 that streams whatever its `reply` returns, and keeps every request."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_THINKING_SECONDS = 0.3
"""As any real model does, this gives an agent time to write its last tool result before the Stop hook runs."""


@dataclass
class ToolCall:
    name: str
    arguments: dict


class Loopback:
    """`reply` takes a request's body and returns a text or a ToolCall. A subclass puts that into its API's events."""

    PATH = ""

    def __init__(self, reply=lambda request: "Noted."):
        self.reply, self.requests, self.authorizations = reply, [], set()
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                if not self.path.partition("?")[0].endswith(model.PATH):
                    self.send_error(404)
                    return
                request = json.loads(body)
                model.requests.append(request)
                model.authorizations.add(self.headers["Authorization"])
                time.sleep(_THINKING_SECONDS)
                events = model.events(model.reply(request), len(model.requests))
                data = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()
                with suppress(ConnectionError):
                    self.send_response(200)
                    self.send_header("Content-Type", "text/event-stream")
                    self.send_header("Content-Length", str(len(data)))
                    self.end_headers()
                    self.wfile.write(data)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def events(self, reply, number):
        raise NotImplementedError

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
