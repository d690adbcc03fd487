"""Every stage asks a model through this client, which sees to consent, the cache, retries and the meter."""

import math
import random
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, TypeVar

from dream.llm.backends import ModelChoice, with_backend
from dream.llm.cost import CapReached, Estimate, Meter
from dream.llm.prompts import Prompts
from dream.llm.protocol import Backend, FailureKind, Request, RequestFailed, Schema
from dream.redact.redactor import Redactor
from dream.schema.answers import Analysis, Repairs, parse_answer, scrubbed
from dream.schema.spending import estimate_tokens
from dream.util import records
from dream.util.errors import AwaitingAnswers, Console, DreamError
from dream.util.text import count, digest
from dream.workspace.run import Run
from dream.workspace.workspace import Workspace

A = TypeVar("A")
T = TypeVar("T")
_RETRIES: dict[FailureKind, int] = {"transient": 4, "cut": 1, "invalid": 1, "schema": 1}
_FIRST_WAIT = 0.5
"""One request waits so long after a passing fault. A pause is for all requests, while the service is busy."""
FIRST_PAUSE = 1.0
LONGEST_PAUSE = 60.0
_LONGEST_ASKED_PAUSE = 300.0
_MOST_PAUSES = 15
"""So many pauses in a row add up to ten minutes."""


@dataclass
class Cached:
    VERSION: ClassVar[int] = 1

    content: object = None
    failure: FailureKind | None = None
    """A batch item's failure stands in for one attempt, and is then forgotten."""
    message: str = ""


class OpenRequests(AwaitingAnswers):
    """These requests wait for agents. Each id maps to what is wrong with its answer, if it has one yet."""

    def __init__(self, run: Run, requests: dict[str, str]) -> None:
        lines = [
            f"  {run.requests_folder / name}.md" + (f"\n    Its answer was refused: {why}." if why else "")
            for name, why in sorted(requests.items())
        ]
        super().__init__(
            "\n".join([f"Waiting for {count(len(requests), 'answer')}:", *lines]),
            "Give each request to a fresh agent. It says what to do, and where under answers/ to write its JSON.\n"
            f"Then go on with `dream run --backend agent --out {run.argument}`.",
        )
        self.requests = requests


class Client:
    def __init__(self, workspace: Workspace, run: Run, choice: ModelChoice, *, redactor: Redactor, console: Console):
        self.workspace, self.run, self.redactor, self.console = workspace, run, redactor, console
        settings = workspace.settings
        self.choice = choice = with_backend(choice, settings, run, console)
        self.prompts = Prompts(workspace.project.root)
        self.meter = Meter(run, settings.prices, settings.max_cost if choice.max_cost is None else choice.max_cost)
        self.analyzer, self.organizer = (Model(backend, self) for backend in choice.backends(settings, run.folder))
        self.traits = self.analyzer.traits
        """The organizer's traits differ from these only in the model's name and size."""
        self.jobs = choice.jobs or settings.jobs or self.traits.jobs
        self.stopped = threading.Event()
        """The event is set when the run ends early, so that no further call is made."""
        self.pacer = Pacer(self.jobs, console, self.stopped)
        self._has_consent = False

    def new_estimate(self, kind: type[Estimate] = Estimate) -> Estimate:
        traits = self.traits
        estimate = kind(traits.name, traits.destination, traits.is_paid, traits.uses_allowance, cap_usd=self.meter.cap)
        estimate.shows_source = self.workspace.settings.lookups and self.workspace.project.has_git
        return estimate

    def require_consent(self, estimate: Estimate) -> None:
        """Say what goes where at what cost, and ask. One yes covers the rest of the command."""
        is_under_way = self.traits.answers_later and self.run.requests_folder.exists()
        if self._has_consent or is_under_way or not estimate.calls:
            return
        for model in (self.analyzer, self.organizer):
            self.meter.require_cap_can_hold(model.traits)
        if own := self.prompts.overridden:
            self.console.say(f"This project's own prompts are used: {', '.join(own)}.")
        self.console.say("\n".join(estimate.lines()))
        if estimate.destination:
            self.console.require_yes(f"Send it? The text is in {self.run.folder / 'corpus'}.")
        self._has_consent = True

    def in_parallel(self, work: Callable[[T], A], items: Iterable[T]) -> Generator[A, None, None]:
        """Yield each result as it arrives. Requests that wait for agents are raised together, at the end."""
        waiting: dict[str, str] = {}
        with ThreadPoolExecutor(self.jobs if self.traits.destination else 1) as pool:
            try:
                for future in as_completed([pool.submit(work, item) for item in items]):
                    if isinstance(error := future.exception(), OpenRequests):
                        waiting |= error.requests
                    else:
                        yield future.result()
            except BaseException:
                # Calls in flight are paid for, so they finish and are saved; no other begins.
                self.stopped.set()
                pool.shutdown(cancel_futures=True)
                raise
        if waiting:
            raise OpenRequests(self.run, waiting)


class Model:
    """A client has two models, the analyzers' and the organizer's, each with its own cache keys."""

    def __init__(self, backend: Backend, client: Client) -> None:
        self.backend, self.traits, self._client = backend, backend.traits, client
        workspace = client.workspace
        asker = " ".join((self.traits.name, self.traits.model, workspace.settings.effort, client.prompts.digest))
        self.cache = _AnswerCache(workspace.state.answers_folder, asker, client.choice.no_cache)
        self._unenforced_schemas: list[Schema] = []

    def add_to(self, estimate: Estimate, requests: Iterable[Request], *, jobs: int = 1, batched: bool = False) -> None:
        estimate.add(requests, self.traits, self._client.meter, jobs=jobs, batched=batched)

    def ask(self, request: Request, kind: type[A]) -> A:
        """Return the answer. RequestFailed concerns this request, and DreamError the whole run."""
        traits, failures = self.traits, list[FailureKind]()
        request = replace(request, max_tokens=min(request.max_tokens, traits.output_tokens))
        while True:
            try:
                return self._attempt(request, kind, None if failures else self.cached(request))
            except RequestFailed as failure:
                if traits.answers_later:
                    raise OpenRequests(self._client.run, {request.id: str(failure)}) from None
                if failure.is_busy and not self._client.pacer.has_given_up:
                    continue
                failures.append(failure.kind)
                is_optional = request.stage == "repair" and failure.kind not in ("transient", "schema")
                is_last = failure.is_busy or failures.count(failure.kind) > _RETRIES.get(failure.kind, 0)
                if is_optional or is_last:
                    raise
                if failure.kind == "cut":
                    request = replace(request, max_tokens=min(request.max_tokens * 2, self._room_to_answer(request)))
                elif failure.kind == "transient":
                    wait = _FIRST_WAIT * 2 ** (len(failures) - 1) if failure.wait is None else failure.wait
                    self._client.stopped.wait(_with_jitter(min(wait, LONGEST_PAUSE)))
                elif failure.kind == "schema":
                    self.stop_enforcing(request.schema, failure)

    def ask_each(self, requests: list[Request], kind: type[A]) -> tuple[dict[str, A], list[str]]:
        """Return the answers by request, and why any are missing. It is for calls that a plan can do without."""
        client, estimate = self._client, self._client.new_estimate()
        self.add_to(estimate, (request for request in requests if not self.cached(request)), jobs=client.jobs)
        client.require_consent(estimate)
        answers, causes = dict[str, A](), list[str]()

        def ask(request: Request) -> None:
            try:
                answers[request.id] = self.ask(request, kind)
            except (RequestFailed, CapReached) as failure:
                if isinstance(failure, CapReached) and not client.choice.partial:
                    raise
                causes.append(cause_of(failure))

        list(client.in_parallel(ask, requests))
        return answers, causes

    def stop_enforcing(self, schema: Schema, failure: RequestFailed) -> None:
        if schema not in self._unenforced_schemas:
            self._unenforced_schemas.append(schema)
            self._client.console.say(
                f"The answer's schema was refused ({failure}). It now goes in the prompt, and dream checks each answer."
            )

    def as_sent(self, request: Request) -> Request:
        return request.unenforced() if request.schema in self._unenforced_schemas else request

    def ask_for_repairs(self, request: Request) -> Repairs:
        """A repair has one chance, so a paid attempt that came to nothing is remembered as no repairs."""
        try:
            return self.ask(request, Repairs)
        except RequestFailed as failure:
            if failure.kind != "transient":
                self.remember(request, Repairs([]))
            raise

    def cached(self, request: Request) -> Cached | None:
        """Return the cache's entry, unless a newer answer has been written into this run by hand."""
        is_answered_here = self._client.run.answer_path(request.id).exists()
        return self.cache.get(request) if self.traits.is_model and not is_answered_here else None

    def remember(self, request: Request, answer: object) -> None:
        if self.traits.is_model:
            self.cache.put(self.cache.key(request), Cached(scrubbed(answer, self._client.redactor)))

    def fits(self, request: Request) -> bool:
        return self._room_to_answer(request) >= self.traits.output_tokens

    def _room_to_answer(self, request: Request) -> int:
        return self.traits.context_tokens - estimate_tokens(request.system + request.prompt)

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
        traits = self.traits
        if self._room_to_answer(request) < traits.output_tokens // 4:
            raise RequestFailed("too long")
        with self._client.pacer.turn(), self._client.meter.allowance(self.as_sent(request), traits) as allowed:
            if self._client.stopped.is_set():
                raise DreamError("The run was stopped.")
            try:
                reply = self.backend.answer(allowed)
            except RequestFailed as failure:
                if failure.usage:
                    self._client.meter.charge(request.id, traits, failure.usage)
                raise
            if reply.usage:
                self._client.meter.charge(request.id, traits, reply.usage)
        return reply.content


@dataclass(frozen=True)
class _AnswerCache:
    """The cache keeps answers by what was asked, with which prompts, of which model.

    The store is not part of the key: an answer is proved again against the store as it is when it is used.
    """

    folder: Path
    asker: str
    """The asker names the back end, the model, its effort and the prompts."""
    is_bypassed: bool = False

    def key(self, request: Request) -> str:
        return digest(f"{self.asker}\n{request.stage}\n{request.identity or request.id}")

    def get(self, request: Request) -> Cached | None:
        path = self._path(self.key(request))
        try:
            return records.load(path, Cached, "") if path.exists() and not self.is_bypassed else None
        except DreamError:
            return None  # A damaged entry costs one call, and no more.

    def put(self, key: str, entry: Cached) -> None:
        records.save(self._path(key), entry)

    def forget(self, request: Request) -> None:
        self._path(self.key(request)).unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.json"


def cause_of(failure: Exception) -> str:
    """Return a failure's first sentence, for a notice that gives its own next step."""
    return str(failure).partition(". ")[0].rstrip(".")


def _checked(content: object, kind: type[A]) -> A:
    try:
        answer = parse_answer(content, kind)
    except ValueError as error:
        raise RequestFailed("invalid", f"the answer does not match the schema: {error}") from None
    if isinstance(answer, Analysis) and not answer.says_something():
        raise RequestFailed("invalid", "the answer is empty; even with nothing to propose, it needs a summary")
    return answer


class Pacer:
    """Slows all of a command's calls together while the service says that it is busy.

    Each pause doubles the next and halves the calls at a time. Each answer allows one call more.
    """

    def __init__(self, jobs: int, console: Console, stopped: threading.Event) -> None:
        self._jobs, self._console, self._stopped = jobs, console, stopped
        self._allowed, self._in_flight, self._pauses = jobs, 0, 0
        self._resume_at = 0.0
        self._changed = threading.Condition()

    @property
    def has_given_up(self) -> bool:
        """Return whether waiting has not helped. Until an answer comes, each request then has one try."""
        return self._pauses > _MOST_PAUSES

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Wait until a call may begin, and learn from how it ends."""
        with self._changed:
            self._changed.wait_for(lambda: self._in_flight < self._allowed)
            self._in_flight += 1
        try:
            began_after = self._wait_out_the_pause()
            yield
            with self._changed:
                self._pauses, self._allowed = 0, min(self._jobs, self._allowed + 1)
        except RequestFailed as failure:
            with self._changed:
                # Calls that were turned away together count once.
                if failure.is_busy and began_after == self._resume_at:
                    self._pause(failure)
            raise
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def _wait_out_the_pause(self) -> float:
        while (left := (end := self._resume_at) - time.monotonic()) > 0:
            if self._stopped.wait(_with_jitter(left)):
                break
        return end

    def _pause(self, failure: RequestFailed) -> None:
        self._pauses, self._allowed = self._pauses + 1, max(1, self._allowed // 2)
        if self.has_given_up:
            return
        asked = min(failure.wait or 0, _LONGEST_ASKED_PAUSE)
        seconds = max(min(FIRST_PAUSE * 2 ** (self._pauses - 1), LONGEST_PAUSE), asked)
        self._resume_at = time.monotonic() + seconds
        self._console.say(
            f"The model is busy ({failure}). Trying again in about {count(math.ceil(seconds), 'second')}, "
            f"with {count(self._allowed, 'call')} at a time. The answers so far are saved."
        )


def _with_jitter(seconds: float) -> float:
    """Lengthen a wait by chance, so that those who failed together do not come back together."""
    return seconds * random.uniform(1, 1.25)
