"""The `local` back end asks any OpenAI-compatible server, by the one route on which all of them enforce a schema."""

import os
import re
import ssl
import urllib.request
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

import httpx2
import msgspec
import orjson

from dream.llm.protocol import (
    BackendOptions,
    Reply,
    Request,
    RequestFailed,
    Traits,
    is_loopback,
    json_reply,
    service_failure,
)
from dream.redact.redactor import in_brief
from dream.schema.spending import Usage, estimate_tokens
from dream.util.errors import DreamError
from dream.util.text import printable

CALL_SECONDS = 60 * 60.0
_TEMPERATURE = 0.2
_SHORTEST_ANSWER = 256
_TEMPLATE_TOKENS = 32
# Tokenizers first cut text into such pieces, and next to never make fewer tokens than pieces.
_PIECE = re.compile(r"[\u2e80-\ud7ff]{1,3}|[^\w\n]?[^\W\d\u2e80-\ud7ff]+|\d{1,3}|[^\w\s]+")
_FEWEST_TOKENS_A_PIECE = 0.85
_OVERFLOW = re.compile(r"context.(?:size|length|window|overflow)|maximum model length|too (?:long|large)", re.I)
_KEY_VARIABLE = "DREAM_SERVER_KEY"
_HOSTED_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY")
_ADDRESS_HINT = (
    "Give it with --server, or as `server` in your config. The usual ports on http://127.0.0.1 are 8080 (llama.cpp), "
    "11434 (Ollama), 8000 (vLLM) and 1234 (LM Studio)."
)
_PROBE_SECONDS = 10.0
_LOADING_SECONDS = 300.0


class _Message(msgspec.Struct):
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Tokens(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _Tokens | None = None


@dataclass(frozen=True)
class _Response:
    status: int
    body: Any
    """The body is parsed if it is JSON, and text otherwise."""

    @property
    def complaint(self) -> str:
        said = self.body
        for key in ("error", "message", "detail"):
            said = said.get(key, said) if isinstance(said, dict) else said
        return f"{self.status}: {in_brief(str(said))}"


class LocalBackend:
    def __init__(self, options: BackendOptions) -> None:
        self._server, self._effort = _Server(options.server), options.effort
        model, learnt = self._server.model_and_context(options.model)
        context = min(filter(None, (learnt, options.context_tokens)), default=0)
        if not context:
            raise DreamError(
                f"{self._server.host} does not tell the context size of {model}, and might cut a longer request.",
                "Load the model first, or give the size that the server runs it with: --context-tokens N.",
            )
        # One at a time: parallel calls may have to share the context.
        self.traits = Traits(
            "local",
            model,
            self._server.host,
            context_tokens=context,
            output_tokens=min(context // 4, 16_000),
            jobs=1,
            seconds_a_call=120,
        )

    def answer(self, request: Request) -> Reply:
        # The server holds the model to the schema without showing it.
        prompt = request.unenforced().prompt
        text = f"{request.system}\n{prompt}"
        room = self.traits.context_tokens - estimate_tokens(text) - _TEMPLATE_TOKENS
        if room < _SHORTEST_ANSWER:
            raise self._too_long("it does not fit")
        body = {
            "model": self.traits.model,
            "messages": [
                {"role": "system", "content": printable(request.system)},
                {"role": "user", "content": printable(prompt)},
            ],
            "max_tokens": min(request.max_tokens, room),
            "temperature": _TEMPERATURE,
            "stream": False,
            **({"reasoning_effort": self._effort} if self._effort else {}),
        }
        if request.is_enforced:
            schema = {"name": request.stage, "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        choice, usage = self._complete(body)
        if 0 < usage.input_tokens < (fewest := fewest_tokens(text)):
            cause = f"the server silently cut it (it read {usage.input_tokens:,} tokens of at least {fewest:,})"
            raise RequestFailed("too long", f"{cause}; give its real context size with --context-tokens", usage)
        # A server that slides its window goes on past the end, and forgets the beginning.
        if usage.input_tokens + usage.output_tokens >= self.traits.context_tokens:
            raise self._too_long("with its answer it overran", usage)
        if choice.finish_reason == "length":
            if request.max_tokens >= room:
                raise self._too_long("its answer did not end within", usage)
            raise RequestFailed("cut", usage=usage)
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise RequestFailed("refused", usage=usage)
        # A reasoning model that is held to a schema cannot close its thinking, so LM Studio files the answer there.
        message = choice.message
        thinking = message.reasoning_content or message.reasoning if request.is_enforced else ""
        return json_reply((message.content or "").strip() or thinking or "", usage)

    def _complete(self, body: object) -> tuple[_Choice, Usage]:
        server = self._server
        try:
            response = server.send(f"{server.api}/chat/completions", body, CALL_SECONDS)
        except ConnectionRefusedError as error:
            raise server.unreachable(error) from None
        except TimeoutError:
            raise RequestFailed("rejected", f"{server.host} gave no answer in {CALL_SECONDS / 60:g} minutes") from None
        except OSError as error:
            raise RequestFailed("transient", f"the connection to {server.host} broke: {error}") from None
        if response.status != 200 or (isinstance(response.body, dict) and response.body.get("error")):
            raise self._failure(response)
        try:
            completion = msgspec.convert(response.body, _Completion)
            counted = completion.usage or _Tokens()
            return completion.choices[0], Usage(counted.prompt_tokens or 0, 0, 0, counted.completion_tokens or 0)
        except (msgspec.ValidationError, IndexError):
            raise RequestFailed("transient", f"{server.host} did not answer as a chat server does") from None

    def _failure(self, response: _Response) -> Exception:
        self._server.check_access(response)
        host, status, said = self._server.host, response.status, response.complaint
        if status == 413 or _OVERFLOW.search(str(response.body)):
            return RequestFailed("too long", f"it does not fit the model's context ({said})")
        if status in (200, 404, 405) or re.search(r"model.{0,80}not found", said, re.I):
            return DreamError(f"{host} does not know that model or address ({said}).", "Check --model and --server.")
        return service_failure(status, str(response.body), f"the server answered {said}")

    def _too_long(self, cause: str, usage: Usage | None = None) -> RequestFailed:
        return RequestFailed("too long", f"{cause} the model's context of {self.traits.context_tokens:,} tokens", usage)


def fewest_tokens(text: str) -> int:
    """Return a lower bound on the text's tokens. The usual estimate is too high to tell a cut from a good tokenizer."""
    return int(len(_PIECE.findall(text)) * _FEWEST_TOKENS_A_PIECE)


class _Server:
    """A server answers requests, and tells which model it serves with how much context."""

    def __init__(self, address: str) -> None:
        self._origin, self.api = _parse_address(address)
        self.host = urlsplit(self._origin).netloc
        self._root = self.api.removesuffix("/v1")
        self._headers = {"Content-Type": "application/json"}
        if key := _server_key():
            self._headers["Authorization"] = f"Bearer {key}"
        # The system's certificates are trusted, since a private server's often comes from a company's own authority.
        self._tls = ssl.create_default_context()

    def send(self, path: str, body: object, seconds: float) -> _Response:
        """Post the body to the path, or get the path if there is no body. Raise OSError if no whole response comes."""
        try:
            response = httpx2.request(
                "GET" if body is None else "POST",
                self._origin + path,
                content=None if body is None else orjson.dumps(body),
                headers=self._headers,
                timeout=seconds,
                verify=self._tls,
                proxy=_proxy_for(self._origin),
                trust_env=False,
                follow_redirects=False,  # The text and the key go only to the address that the user agreed to.
            )
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, ImportError) as error:  # The last two: a bad proxy.
            raise _as_os_error(error) from None
        text = response.content.decode("utf-8-sig", "replace")
        with suppress(orjson.JSONDecodeError):
            return _Response(response.status_code, orjson.loads(text))
        return _Response(response.status_code, text)

    def unreachable(self, error: OSError) -> DreamError:
        return DreamError(
            f"No model server answers at {self.host}: {error.strerror or error}. The store is untouched.",
            "Start the server or correct --server, and run the command again.",
        )

    def check_access(self, response: _Response) -> None:
        if response.status in (401, 403):
            cause = f"did not accept {_KEY_VARIABLE}" if "Authorization" in self._headers else "wants a key"
            raise DreamError(
                f"{self.host} {cause} ({response.complaint}).", f"Set {_KEY_VARIABLE} to the server's key."
            )
        if 300 <= response.status < 400:
            raise DreamError(
                f"{self.host} redirects to another address, and dream follows no redirect.",
                "Give the final address with --server.",
            )

    def model_and_context(self, named: str) -> tuple[str, int]:
        """Return the model's name and its context size, which is 0 if the server does not tell it."""
        try:
            listing = self.send(f"{self.api}/models", None, _PROBE_SECONDS)
        except OSError as error:
            raise self.unreachable(error) from None
        self.check_access(listing)
        if listing.status >= 500:
            raise DreamError(f"{self.host} is not ready ({listing.complaint}).", "Run the command again when it is.")
        models = {str(entry["id"]): entry for entry in _entries(listing.body, "data") if "id" in entry}
        name = named or self._only_model(list(models))
        # llama.cpp serves its one model under any name.
        entry = models.get(name) or (next(iter(models.values())) if len(models) == 1 else {})
        listed = _size(entry, "max_model_len") or _size(entry, "meta", "n_ctx")
        return name, listed or self._llama_context(name) or self._lm_studio_context(name) or self._ollama_context(name)

    def _only_model(self, names: list[str]) -> str:
        names = [name for name in names if "embed" not in name.lower()] or names
        if len(names) == 1:
            return printable(names[0])
        if names:
            raise DreamError(f"{self.host} has several models: {in_brief(', '.join(names))}.", "Pick one with --model.")
        raise DreamError(
            f"{self.host} lists no model at {self.api}/models.", "Load one, name it with --model, or correct --server."
        )

    def _llama_context(self, name: str) -> int:
        return _size(self._probe(f"/props?model={quote(name)}"), "default_generation_settings", "n_ctx")

    def _lm_studio_context(self, name: str) -> int:
        sizes = (
            _size(instance, "config", "context_length")
            for model in _entries(self._probe("/api/v1/models"), "models")
            for instance in _entries(model, "loaded_instances")
            if name in (model.get("key"), instance.get("id"))
        )
        return min(sizes, default=0)

    def _ollama_context(self, name: str) -> int:
        def size_in(running: object) -> int:
            own = (model for model in _entries(running, "models") if model.get("name") in (name, f"{name}:latest"))
            return _size(next(own, None), "context_length")

        running = self._probe("/api/ps")
        if size_in(running) or not isinstance(running, dict) or "models" not in running:
            return size_in(running)
        # Only a loaded model has a context size, and a request with no prompt loads it.
        with suppress(OSError):
            loading = self.send(f"{self._root}/api/generate", {"model": name, "stream": False}, _LOADING_SECONDS)
            if loading.status == 404:
                raise DreamError(f"{self.host} has no model `{name}`.", "Pull it, or correct --model.")
            if loading.status >= 500:
                raise DreamError(f"{self.host} cannot load `{name}` ({loading.complaint}).", "Try another --model.")
        return size_in(self._probe("/api/ps"))

    def _probe(self, path: str) -> object:
        with suppress(OSError):
            return self.send(self._root + path, None, _PROBE_SECONDS).body
        return None


def _parse_address(address: str) -> tuple[str, str]:
    """Return the origin and the API's path of an address, in any of the ways that servers print theirs."""
    address = address.strip()
    if not address:
        raise DreamError("The `local` back end needs its server's address.", _ADDRESS_HINT)
    if "@" in address:
        raise DreamError("The server's address cannot hold a name or password.", f"Put its key in {_KEY_VARIABLE}.")
    with suppress(ValueError):
        parts = urlsplit(address if "://" in address else f"http://{address}")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in address:
            path = quote(parts.path, safe="/%").rstrip("/").removesuffix("/chat/completions")
            return f"{parts.scheme}://{parts.netloc}", path if re.search(r"/v\d", path) else f"{path}/v1"
    raise DreamError(f"`{in_brief(address)}` is not the HTTP address of a server.", _ADDRESS_HINT)


def _server_key() -> str:
    key = os.environ.get(_KEY_VARIABLE, "").strip()
    if hosted := next((name for name in _HOSTED_KEYS if key and os.environ.get(name, "").strip() == key), ""):
        raise DreamError(
            f"{_KEY_VARIABLE} is the same as {hosted}, which dream never sends to a local server.",
            "Unset it, or give the server a key of its own.",
        )
    if not (key.isascii() and key.isprintable()):
        raise DreamError(f"{_KEY_VARIABLE} holds a character that no HTTP header can.", "Set it to the key alone.")
    return key


def _proxy_for(origin: str) -> str | None:
    """Return the proxy that is set for the origin's scheme. Unlike httpx2's own choice, this ignores ALL_PROXY."""
    scheme, host = urlsplit(origin)[:2]
    proxy = None if is_loopback(origin) else urllib.request.getproxies().get(scheme)
    if not proxy or urllib.request.proxy_bypass(host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _as_os_error(error: Exception) -> OSError:
    """Return the system's error that httpx2 wrapped, which tells a closed port from a time-out or a broken line."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, OSError):
            return cause
        cause = cause.__cause__ or cause.__context__
    return OSError(f"no whole HTTP response came ({type(error).__name__})")


def _entries(body: object, key: str) -> list[dict[str, Any]]:
    entries = body.get(key) if isinstance(body, dict) else None
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []


def _size(body: object, *keys: str) -> int:
    for key in keys:
        body = body.get(key) if isinstance(body, dict) else None
    return max(0, body) if isinstance(body, int) else 0
