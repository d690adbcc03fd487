"""A loopback Messages API for the real SDK. It refuses the schemas and parameters that the real one refuses."""

import json
import re
import threading
from dataclasses import dataclass
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.script import Script, schema_in, stage_of

KEY = "dummy-key"
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100
INFERENCE_GEO = "global"
EXPIRED = 0
"""As a fault's status: a batch item that was never processed."""
MOST_PROPERTIES = 50
"""Stricter than the real one, whose limit is unpublished and has been seen to lie below 80."""
_LONGEST_PROMPT = 2_000_000
_NO_CERTIFICATES = str(Path(__file__).parent)
"""This server speaks plain HTTP, and loading the system's certificates takes a client longer than its calls do."""
_REFUSED_KEYWORDS = {"oneOf", "not", "minimum", "maximum", "multipleOf", "minLength", "maxLength", "maxItems"}


@dataclass
class Fault:
    """In place of a sound answer: an HTTP status, a stop reason, other text, or a stream that breaks."""

    status: int = 200
    message: str = "scripted fault"
    stop_reason: str | None = "end_turn"
    text: str | None = None
    breaks: bool = False
    after_events: int | None = None
    """The status comes as an error event after so many of the stream's events. At -1 the connection just closes."""


class Api(Script):
    def __init__(self):
        super().__init__()
        self.requests = []
        self.billed = []
        """The prompt of every answer that the service would charge for."""
        self.batches = {}
        self.batches_end = True
        self.after_create = lambda: None
        self.longest_prompt = _LONGEST_PROMPT
        self.most_properties = MOST_PROPERTIES
        self.fault = None
        """A function of the stage and the prompt, which may return a Fault."""
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.api = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY, "SSL_CERT_DIR": _NO_CERTIFICATES}

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def may_fail(self):
        return self.fault is not None or self.longest_prompt != _LONGEST_PROMPT

    def respond(self, body):
        """The fault that a request meets, and the text of its answer."""
        schema = body.get("output_config", {}).get("format", {}).get("schema", {})
        prompt = body["messages"][0]["content"]
        stage = stage_of(schema or schema_in(prompt))
        self.requests.append((stage, body))
        fault = (self.fault and self.fault(stage, prompt)) or Fault()
        if properties_in(schema, schema.get("$defs", {})) > self.most_properties:
            fault = Fault(400, "The compiled grammar is too large")
        elif problem := schema_fault(schema) or next((key for key in ("temperature", "top_p") if key in body), ""):
            fault = Fault(400, problem)
        elif len(prompt) > self.longest_prompt:
            fault = Fault(400, "prompt is too long")
        if fault.status != 200:
            return fault, ""
        self.billed += [] if fault.breaks else [prompt]
        if fault.text is not None:
            return fault, fault.text
        answer = json.dumps(self.answer(stage, prompt))
        return fault, answer if schema else f"Here is the {{answer}}:\n```json\n{answer}\n```\nI hope that helps."

    def batch(self, name):
        counts = dict.fromkeys(("processing", "errored", "canceled", "expired"), 0) | {
            "succeeded": len(self.batches[name])
        }
        return {
            "id": name,
            "type": "message_batch",
            "created_at": datetime.now(timezone.utc).isoformat(),
            "processing_status": "ended" if self.batches_end else "in_progress",
            "request_counts": counts,
            "results_url": f"{self.url}/v1/messages/batches/{name}/results" if self.batches_end else None,
        }

    def batch_result(self, item):
        fault, text = self.respond(item["params"])
        if fault.status == 200:
            message = _message(item["params"]["model"]) | {"content": [{"type": "text", "text": text}]}
            usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
            message |= {"stop_reason": fault.stop_reason, "usage": usage}
            result = {"type": "succeeded", "message": message}
        else:
            result = {"type": "expired"} if fault.status == EXPIRED else {"type": "errored", "error": _error(fault)}
        return {"custom_id": item["custom_id"], "result": result}

    def prompts(self, stage):
        return [body["messages"][0]["content"] for asked, body in self.requests if asked == stage]


def properties_in(schema, definitions):
    """With each reference counted wherever it is used."""
    schema = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    own = list(schema.get("properties", {}).values())
    return len(own) + sum(properties_in(part, definitions) for part in filter(None, [*own, schema.get("items")]))


def schema_fault(schema):
    if isinstance(schema, list):
        return next(filter(None, map(schema_fault, schema)), "")
    if not isinstance(schema, dict):
        return ""
    if refused := _REFUSED_KEYWORDS & schema.keys():
        return f"unsupported keyword {refused}"
    if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
        return "every object needs additionalProperties: false"
    return schema_fault(
        [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values(), schema.get("items")]
    )


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        """A killed client breaks its connection."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        api, body = self.server.api, json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.headers.get("authorization") != f"Bearer {KEY}":
            api.requests.append(("unauthorized", body))
            self._send_json(_error(Fault(401, "invalid key")), 401)
        elif self.path.startswith("/v1/messages/batches"):
            self._create_batch(api, body["requests"])
        else:
            self._stream(api, body)

    def do_GET(self):
        api, (name, *rest) = (
            self.server.api,
            self.path.partition("?")[0].removeprefix("/v1/messages/batches")[1:].split("/"),
        )
        if not name:
            self._send_json({"data": [api.batch(name) for name in reversed(api.batches)], "has_more": False})
        elif rest:
            self._send(
                200, "application/binary", "".join(json.dumps(row) + "\n" for row in reversed(api.batches[name]))
            )
        else:
            self._send_json(api.batch(name))

    def _create_batch(self, api, items):
        names = {item["custom_id"] for item in items}
        is_valid = len(names) == len(items) and all(re.fullmatch(r"[\w-]{1,64}", name) for name in names)
        if not is_valid or any(item["params"].get("stream") for item in items):
            self._send_json(_error(Fault(400, "bad batch")), 400)
            return
        name = f"msgbatch_{len(api.batches)}"
        api.batches[name] = [api.batch_result(item) for item in items]
        api.after_create()
        self._send_json(api.batch(name))

    def _stream(self, api, body):
        fault, text = api.respond(body)
        if fault.after_events == -1:
            return
        if fault.status != 200 and fault.after_events is None:
            self._send_json(_error(fault), fault.status)
            return
        events = _events(body.get("model", ""), text, fault.stop_reason)[: 3 if fault.breaks else None]
        if fault.after_events is not None:
            events[fault.after_events :] = [_error(fault)]
        self._send(200, "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events))

    def _send_json(self, content, status=200):
        self._send(status, "application/json", json.dumps(content))

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(text.encode())


def _error(fault):
    kind = {400: "invalid_request_error", 402: "billing_error", 404: "not_found_error"}.get(fault.status, "api_error")
    return {"type": "error", "error": {"type": kind, "message": fault.message}}


def _message(model):
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1, "inference_geo": INFERENCE_GEO}
    return {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage}


def _events(model, text, stop_reason):
    return [
        {"type": "message_start", "message": _message(model)},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]
