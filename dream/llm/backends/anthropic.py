"""The `anthropic` back end asks Anthropic's Messages API through its SDK, one request at a time or in batches."""

import importlib.util
import json
import os
import re
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dream.llm.protocol import (
    BackendOptions,
    FailureKind,
    Reply,
    Request,
    RequestFailed,
    Traits,
    host_of,
    json_reply,
    service_failure,
)
from dream.schema.spending import Batch, Usage
from dream.util.dates import to_epoch
from dream.util.errors import DreamError
from dream.util.text import one_line

if TYPE_CHECKING:
    import anthropic
    from anthropic.types import Message

DEFAULT_MODEL = "claude-sonnet-5-6"
_CREDENTIAL_VARIABLES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_PROFILE",
    "ANTHROPIC_IDENTITY_TOKEN",
    "ANTHROPIC_IDENTITY_TOKEN_FILE",
)
_CLOUD_PACKAGES = {"bedrock": "botocore", "vertex": "google"}
_STOPS: dict[str, FailureKind] = {
    "max_tokens": "cut",
    "refusal": "refused",
    "schema_enforcement_failed": "invalid",
    "model_context_window_exceeded": "too long",
}
_FATAL_STATUSES = {
    401: ("did not accept the credentials", "Check ANTHROPIC_API_KEY, or use --backend rules."),
    402: ("asks for payment", "Check the account's billing."),
    403: ("does not allow these credentials to do that", "Check the key's workspace and the model's name."),
    404: ("does not know that model or address", "Check --model and ANTHROPIC_BASE_URL."),
}
# An error inside a stream or a batch has a type, but no status. Those in camel case are Bedrock's.
_STATUSES = {
    "invalid_request_error": 400,
    "validationException": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "throttlingException": 429,
    "serviceUnavailableException": 503,
}
_TOO_LONG = re.compile(r"(?:prompt|input) is too long", re.I)
MOST_REQUESTS = 100_000
MOST_BYTES = 200 * 10**6
"""A batch stays well under the service's limit of 256 MB."""
_CLOCK_SKEW_SECONDS = 3_600


def credential_source() -> str:
    """Name the credentials that the SDK will find, without importing it: that alone takes seconds."""
    if variable := next((name for name in _CREDENTIAL_VARIABLES if os.environ.get(name)), ""):
        return variable
    usual = Path.home() / ".config" / "anthropic"
    if sys.platform == "win32":
        usual = Path(os.environ.get("APPDATA") or Path.home() / "AppData" / "Roaming", "Anthropic")
    folder = Path(os.environ.get("ANTHROPIC_CONFIG_DIR") or usual)
    has_profile = (folder / "active_config").is_file() or (folder / "configs" / "default.json").is_file()
    return f"a profile in {folder}" if has_profile else ""


class AnthropicBackend:
    def __init__(self, options: BackendOptions) -> None:
        self._effort, self._provider = options.effort, options.provider
        self.has_batches = not options.provider
        self._first_call = threading.Lock()
        self._has_begun = False
        self._fatal: DreamError | None = None
        if self._provider and not options.model:
            raise DreamError(
                f"Model ids differ on {self._provider}, so dream has no default.", "Name one with --model."
            )
        model = options.model or DEFAULT_MODEL
        address = os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
        if self._provider or "profile" in credential_source().lower():
            address = str(self.client.base_url)  # A cloud or a profile names its own server.
        context = options.context_tokens or (
            1_000_000 if re.search(r"(?:sonnet|opus|haiku|fable)-5", model) else 200_000
        )
        host = host_of(address)
        self.traits = Traits(
            "anthropic", model, host, is_paid=True, context_tokens=context, output_tokens=min(32_000, context // 4)
        )

    def answer(self, request: Request) -> Reply:
        import anthropic
        import httpx2

        host = self.traits.destination
        try:
            message = self._send(request)
        except anthropic.APIConnectionError as error:
            was_sent = not isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError)
            raise RequestFailed("transient", f"cannot reach {host}: {error}", is_unmetered=was_sent) from None
        except (AssertionError, ValueError, RuntimeError, IndexError):
            raise RequestFailed("transient", f"{host} did not answer as the API does", is_unmetered=True) from None
        return _reply_of(message)

    @cached_property
    def client(self) -> Any:
        import anthropic

        if self._provider and not importlib.util.find_spec(_CLOUD_PACKAGES[self._provider]):
            raise DreamError(
                f"{self._provider} needs packages that are not installed.",
                f"Install dream with its `{self._provider}` extra.",
            )
        kinds: dict[str, Any] = {"bedrock": anthropic.AnthropicBedrock, "vertex": anthropic.AnthropicVertex}
        try:
            # The SDK would obey a retry-after of any length; the caller's retries are bounded.
            return kinds.get(self._provider, anthropic.Anthropic)(max_retries=0)
        except (anthropic.AnthropicError, ValueError) as error:
            raise self.no_credentials(error) from None
        except OSError as error:
            raise DreamError(
                f"The Anthropic SDK cannot set up TLS: {error.strerror or error}.",
                "Check that SSL_CERT_FILE and SSL_CERT_DIR name certificates that exist, or unset them.",
            ) from None

    def parameters(self, request: Request) -> dict[str, Any]:
        output: dict[str, object] = {"effort": self._effort} if self._effort else {}
        if request.is_enforced:
            output["format"] = {"type": "json_schema", "schema": request.schema}
        return {
            "model": self.traits.model,
            "max_tokens": request.max_tokens,
            "system": [{"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}],
            "messages": [{"role": "user", "content": request.prompt}],
            **({"output_config": output} if output else {}),
        }

    def no_credentials(self, error: Exception) -> DreamError:
        first = f"Sign in to {self._provider}" if self._provider else "Set ANTHROPIC_API_KEY"
        return DreamError(
            f"The Anthropic SDK found no usable credentials: {one_line(str(error), 200)}",
            f"{first}, or use --backend rules, which needs no model.",
        )

    def _send(self, request: Request) -> "Message":
        import anthropic
        import httpx2

        # One call goes ahead: the shared prefix is cached only once a response has begun.
        with self._first_call:
            if self._fatal:
                raise self._fatal
            opened = None if self._has_begun else self._open(request)
        with opened or self._open(request) as stream:
            has_begun = False
            try:
                has_begun = next(stream, None) is not None
                return stream.get_final_message()  # type: ignore[no-any-return]
            except anthropic.APIStatusError as error:
                failure = self.failure(error)
                if isinstance(failure, RequestFailed):
                    failure.is_unmetered = has_begun
                raise failure from None
            except (anthropic.APIConnectionError, httpx2.HTTPError) as error:
                cause = f"the connection to {self.traits.destination} broke: {error}"
                raise RequestFailed("transient", cause, is_unmetered=True) from None

    def _open(self, request: Request) -> Any:
        import anthropic

        try:
            stream = self.client.messages.stream(**self.parameters(request)).__enter__()
        except anthropic.APIStatusError as error:
            raise self.failure(error) from None
        except (anthropic.APIError, DreamError):
            raise
        except Exception as error:
            # Each cloud's library has its own exceptions for a missing login.
            if self._provider or isinstance(error, TypeError | anthropic.AnthropicError):
                raise self.no_credentials(error) from None
            raise
        self._has_begun = True
        return stream

    def failure(self, error: "anthropic.APIStatusError") -> Exception:
        body = error.body.get("error") if isinstance(error.body, dict) else None
        detail = one_line(str(body.get("message")) if isinstance(body, dict) else error.message, 200)
        status = _STATUSES.get(str(error.type), 200) if error.status_code == 200 else error.status_code
        said = f"{status}: {detail}"
        is_spent = "spend_limit" in str(error.body) or (
            status == 400 and any(w in detail for w in ("usage limit", "credit balance"))
        )
        if status in _FATAL_STATUSES or is_spent:
            cause, hint = _FATAL_STATUSES.get(status, ("says that a spend limit is reached", "Raise it, or wait."))
            self._fatal = DreamError(f"{self.traits.destination} {cause} ({said}). The store is untouched.", hint)
            return self._fatal
        if status == 413 or _TOO_LONG.search(detail):
            return RequestFailed("too long")
        failure = service_failure(status, str(error.body), f"the service answered {said}")
        failure.wait = _asked_wait(error)
        return failure


class NotSent(DreamError):
    """The batch was turned down, so it is certain that none exists."""

    def __init__(self, cause: DreamError) -> None:
        super().__init__(str(cause), cause.hint)


class BatchService:
    """The batch service creates a batch, looks it up and collects its answers."""

    def __init__(self, backend: AnthropicBackend) -> None:
        self._backend = backend

    def bytes_of(self, request: Request) -> int:
        return len(json.dumps(self._backend.parameters(request))) + 100

    def submit(self, requests: Mapping[str, Request]) -> str:
        """Create a batch and return its id. The call has no idempotency key, so it is never retried."""
        import anthropic

        items = [{"custom_id": key, "params": self._backend.parameters(request)} for key, request in requests.items()]
        with self._explained():
            try:
                return str(self._backend.client.messages.batches.create(requests=items).id)
            except anthropic.APIStatusError as error:
                if error.status_code < 500:
                    raise NotSent(_as_batch_error(self._backend.failure(error))) from None
                raise

    def like(self, batch: Batch) -> list[str]:
        """Return the ids of the service's batches that could be this one."""
        earliest, found = to_epoch(batch.sent) - _CLOCK_SKEW_SECONDS, []
        with self._explained():
            for listed in self._batches.list(limit=100):
                if listed.created_at.timestamp() < earliest:
                    break
                counts = listed.request_counts
                size = counts.processing + counts.succeeded + counts.errored + counts.canceled + counts.expired
                if size == len(batch.keys):
                    found.append(listed.id)
        return found

    def has_ended(self, name: str) -> bool:
        """Return whether the batch has ended, as one has that the service no longer knows."""
        import anthropic

        with self._explained():
            try:
                return bool(self._batches.retrieve(name).processing_status == "ended")
            except anthropic.NotFoundError:
                return True

    def results(self, name: str) -> Iterator[tuple[str, Reply | RequestFailed]]:
        import anthropic

        with self._explained():
            try:
                if self._batches.retrieve(name).results_url:
                    yield from ((item.custom_id, _outcome(item.result)) for item in self._batches.results(name))
            except anthropic.NotFoundError:
                return  # Results are kept for 29 days.

    @property
    def _batches(self) -> Any:
        return self._backend.client.with_options(max_retries=2).messages.batches

    @contextmanager
    def _explained(self) -> Iterator[None]:
        import anthropic
        import httpx2

        try:
            yield
        except anthropic.APIStatusError as error:
            raise _as_batch_error(self._backend.failure(error)) from None
        except (anthropic.APIConnectionError, httpx2.HTTPError, ValueError) as error:
            raise _as_batch_error(error) from None
        except (TypeError, anthropic.AnthropicError) as error:
            raise NotSent(self._backend.no_credentials(error)) from None


def _reply_of(message: "Message") -> Reply:
    if message.stop_reason is None:
        raise RequestFailed("transient", "the stream ended before the answer did", is_unmetered=True)
    counted = message.usage
    usage = Usage(
        counted.input_tokens or 0,
        counted.cache_creation_input_tokens or 0,
        counted.cache_read_input_tokens or 0,
        counted.output_tokens or 0,
        is_us_only=counted.inference_geo == "us",
    )
    if (reason := message.stop_reason) != "end_turn":
        stop = (
            RequestFailed(_STOPS[reason])
            if reason in _STOPS
            else RequestFailed("invalid", f"the model stopped with {reason}")
        )
        category = getattr(message.stop_details, "category", None)
        raise RequestFailed(stop.kind, f"{stop} ({category})" if category else str(stop), usage)
    return json_reply(next((block.text for block in reversed(message.content) if block.type == "text"), ""), usage)


def _asked_wait(error: "anthropic.APIStatusError") -> float | None:
    headers = error.response.headers
    try:
        return float(headers["retry-after-ms"]) / 1000 if "retry-after-ms" in headers else float(headers["retry-after"])
    except (KeyError, ValueError):
        return None


def _as_batch_error(failure: Exception) -> DreamError:
    if isinstance(failure, DreamError):
        return failure
    return DreamError(f"The batch service failed: {failure}", "Run the command again; it will not send a batch twice.")


def _outcome(result: Any) -> Reply | RequestFailed:
    if result.type == "succeeded":
        try:
            return _reply_of(result.message)
        except RequestFailed as failure:
            return failure
    if result.type == "errored" and (error := result.error.error).type in _STATUSES:
        if _TOO_LONG.search(error.message):
            return RequestFailed("too long")
        status = _STATUSES[error.type]
        return service_failure(status, str(error), f"the service answered {status}: {error.message}")
    return RequestFailed("transient", f"its batch item {result.type}")
