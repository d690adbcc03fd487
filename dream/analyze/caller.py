"""One way to ask any back end: the cache first, one retry policy, and every attempt on the meter."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from dream.analyze.cache import AnswerCache, Cached
from dream.analyze.meter import Meter
from dream.base.errors import DreamError
from dream.data.answers import Analysis, Repairs, parse_answer
from dream.models.pricing import estimate_tokens
from dream.models.protocol import (
    AnswerPending,
    Backend,
    FailureKind,
    Request,
    RequestFailed,
    too_long,
)
from dream.workspace.run import Run

A = TypeVar("A")
_RETRIES: dict[FailureKind, int] = {"transient": 4, "cut": 1, "invalid": 1}
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 60.0


@dataclass
class Caller:
    backend: Backend
    meter: Meter
    cache: AnswerCache
    run: Run
    scrub: Callable[[object], object]
    stopped: threading.Event = field(default_factory=threading.Event)
    """Set when the run ends early, so that no further call is made."""

    def ask(self, request: Request, kind: type[A]) -> A:
        """Raises RequestFailed or AnswerPending for this request alone, and DreamError for the whole run."""
        traits, failures = self.backend.traits, list[FailureKind]()
        request = replace(request, max_tokens=min(request.max_tokens, traits.output_tokens))
        while True:
            try:
                return self._attempt(request, kind, None if failures else self.cached(request))
            except AnswerPending as pending:
                pending.request = request.id
                raise
            except RequestFailed as failure:
                failure.request = request.id
                failures.append(failure.kind)
                is_optional = request.stage == "repair" and failure.kind != "transient"
                if is_optional or traits.answers_later or failures.count(failure.kind) > _RETRIES.get(failure.kind, 0):
                    raise
                if failure.kind == "cut":
                    request = replace(request, max_tokens=min(request.max_tokens * 2, self._room_to_answer(request)))
                elif failure.kind == "transient":
                    wait = _FIRST_WAIT * 2 ** (len(failures) - 1) if failure.wait is None else failure.wait
                    self.stopped.wait(min(wait, _LONGEST_WAIT))

    def ask_for_repairs(self, request: Request) -> Repairs:
        """A repair has one chance, so a paid attempt that came to nothing is remembered as no repairs."""
        try:
            return self.ask(request, Repairs)
        except RequestFailed as failure:
            if failure.kind != "transient" and not self.backend.traits.answers_later:
                self.remember(request, Repairs([]))
            raise

    def cached(self, request: Request) -> Cached | None:
        """An answer written into this run by hand is newer than any in the cache."""
        is_answered_here = (self.run.folder / "answers" / f"{request.id}.json").exists()
        return self.cache.get(request) if self.backend.traits.is_model and not is_answered_here else None

    def remember(self, request: Request, answer: object) -> None:
        if self.backend.traits.is_model:
            self.cache.put(self.cache.key(request), self.scrub(answer))

    def fits(self, request: Request) -> bool:
        return self._room_to_answer(request) >= self.backend.traits.output_tokens

    def _room_to_answer(self, request: Request) -> int:
        return self.backend.traits.context_tokens - estimate_tokens(request.system + request.prompt)

    def _attempt(self, request: Request, kind: type[A], cached: Cached | None) -> A:
        try:
            if cached and cached.failure:
                raise RequestFailed(cached.failure, cached.message)
            answer = _checked(cached.content if cached else self._call(request), kind)
        except RequestFailed:
            if cached:
                self.cache.forget(request)
            raise
        if not cached:
            self.remember(request, answer)
        return answer

    def _call(self, request: Request) -> object:
        traits = self.backend.traits
        if self._room_to_answer(request) < traits.output_tokens // 4:
            raise too_long()
        with self.meter.allowance(request, traits) as allowed:
            if self.stopped.is_set():
                raise DreamError("The run was stopped.")
            try:
                reply = self.backend.answer(allowed)
            except RequestFailed as failure:
                if failure.usage:
                    self.meter.charge(request.id, traits, failure.usage)
                raise
            if reply.usage:
                self.meter.charge(request.id, traits, reply.usage)
        return reply.content


def _checked(content: object, kind: type[A]) -> A:
    try:
        answer = parse_answer(content, kind)
    except ValueError as error:
        raise RequestFailed("invalid", f"the answer does not match the schema: {error}") from None
    if isinstance(answer, Analysis) and not answer.says_something():
        raise RequestFailed("invalid", "the answer is empty; even with nothing to propose, it needs a summary")
    return answer
