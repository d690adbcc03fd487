"""Any OpenAI-compatible server, by the one route on which all of them enforce a schema."""

import re

import msgspec
import orjson

from dream.base.errors import DreamError
from dream.base.text import printable
from dream.data.spending import Usage
from dream.models.local_server import Response, Server
from dream.models.pricing import estimate_tokens
from dream.models.protocol import (
    BackendOptions,
    Reply,
    Request,
    RequestFailed,
    Traits,
    cut_short,
    kind_of_status,
)

CALL_SECONDS = 60 * 60.0
_TEMPERATURE = 0.2
_SHORTEST_ANSWER = 256
_TEMPLATE_TOKENS = 32
# Tokenizers first cut text into such pieces, and next to never make fewer tokens than pieces.
_PIECE = re.compile(r"[\u2e80-\ud7ff]{1,3}|[^\w\n]?[^\W\d\u2e80-\ud7ff]+|\d{1,3}|[^\w\s]+")
_FEWEST_TOKENS_A_PIECE = 0.85
_OVERFLOW = re.compile(r"context.(?:size|length|window|overflow)|maximum model length|too (?:long|large)", re.I)
_WRAPPING = re.compile(r"\A\s*(?:<think>.*?</think>\s*)?(?:```\w*\s)?|\s```\s*\Z", re.S)


class _Message(msgspec.Struct):
    content: str | None = None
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


class LocalBackend:
    def __init__(self, options: BackendOptions) -> None:
        self._server, self._effort = Server(options.server), options.effort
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
        prompt = (
            f"{request.prompt}\n\nAnswer with one JSON object of this schema:\n{orjson.dumps(request.schema).decode()}"
        )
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
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": request.stage, "strict": True, "schema": request.schema},
            },
            "max_tokens": min(request.max_tokens, room),
            "temperature": _TEMPERATURE,
            "stream": False,
            **({"reasoning_effort": self._effort} if self._effort else {}),
        }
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
            raise cut_short(usage)
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise RequestFailed("refused", "the model refused to read it", usage)
        written = _WRAPPING.sub("", choice.message.content or "")
        try:
            return Reply(orjson.loads(written), usage)
        except orjson.JSONDecodeError:
            cause = "is not JSON, so the server did not enforce the schema" if written else "is empty"
            raise RequestFailed("invalid", f"the answer {cause}", usage) from None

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

    def _failure(self, response: Response) -> Exception:
        self._server.check_access(response)
        host, status, said = self._server.host, response.status, response.complaint
        if status == 413 or _OVERFLOW.search(str(response.body)):
            return RequestFailed("too long", f"it does not fit the model's context ({said})")
        if status in (200, 404, 405) or re.search(r"model.{0,80}not found", said, re.I):
            return DreamError(f"{host} does not know that model or address ({said}).", "Check --model and --server.")
        if re.search(r"response_format|json_schema", said):
            return DreamError(f"{host} cannot hold the model to a schema ({said}).", "Update the server.")
        return RequestFailed(kind_of_status(status), f"the server answered {said}")

    def _too_long(self, cause: str, usage: Usage | None = None) -> RequestFailed:
        return RequestFailed("too long", f"{cause} the model's context of {self.traits.context_tokens:,} tokens", usage)


def fewest_tokens(text: str) -> int:
    """A floor. The estimate by bytes is too high for prose to tell a cut from a good tokenizer."""
    return int(len(_PIECE.findall(text)) * _FEWEST_TOKENS_A_PIECE)
