"""Anthropic's Message Batches: create, look up, collect."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from dream.base.dates import to_epoch
from dream.base.errors import DreamError
from dream.data.batches import Batch
from dream.models.anthropic_api import AnthropicBackend, reply_of
from dream.models.protocol import Reply, Request, RequestFailed

MOST_REQUESTS = 100_000
MOST_BYTES = 200 * 10**6
"""Well under the service's 256 MB."""
_CLOCK_SKEW_SECONDS = 3_600


class NotSent(DreamError):
    """The batch was turned down, so it is certain that none exists."""

    def __init__(self, cause: DreamError) -> None:
        super().__init__(str(cause), cause.hint)


class BatchService:
    def __init__(self, backend: AnthropicBackend) -> None:
        self._backend = backend

    def size_of(self, request: Request) -> int:
        return len(json.dumps(self._backend.parameters(request))) + 100

    def submit(self, requests: Mapping[str, Request]) -> str:
        """Never retried: the call has no idempotency key, so a retry could make a second batch."""
        import anthropic

        items: Any = [
            {"custom_id": key, "params": self._backend.parameters(request)} for key, request in requests.items()
        ]
        with self._explained():
            try:
                return str(self._backend.client.messages.batches.create(requests=items).id)
            except anthropic.APIStatusError as error:
                if error.status_code < 500:
                    raise NotSent(self._as_error(self._backend.failure(error))) from None
                raise

    def like(self, batch: Batch) -> list[str]:
        """The ids of the batches that could be this one."""
        earliest, found = to_epoch(batch.sent) - _CLOCK_SKEW_SECONDS, []
        with self._explained():
            for listed in self._batches.list(limit=100):
                if listed.created_at.timestamp() < earliest:
                    break
                counts = listed.request_counts
                if counts.processing + counts.succeeded + counts.errored + counts.canceled + counts.expired == len(
                    batch.keys
                ):
                    found.append(listed.id)
        return found

    def has_ended(self, name: str) -> bool:
        """Also true of a batch that the service no longer has."""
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
            raise self._as_error(self._backend.failure(error)) from None
        except (anthropic.APIConnectionError, httpx2.HTTPError, ValueError) as error:
            raise self._as_error(error) from None
        except (TypeError, anthropic.AnthropicError) as error:
            raise NotSent(self._backend.no_credentials(error)) from None

    def _as_error(self, failure: Exception) -> DreamError:
        if isinstance(failure, DreamError):
            return failure
        return DreamError(
            f"The batch service failed: {failure}", "Run the command again; it will not send a batch twice."
        )


def _outcome(result: Any) -> Reply | RequestFailed:
    if result.type == "succeeded":
        try:
            return reply_of(result.message)
        except RequestFailed as failure:
            return failure
    if result.type == "errored" and result.error.error.type == "invalid_request_error":
        message = result.error.error.message
        return RequestFailed("too long" if "too long" in message else "rejected", f"the service answered: {message}")
    return RequestFailed("transient", f"its batch item {result.type}")
