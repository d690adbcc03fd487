"""Fills the answer cache through the batch service.

A batch is on record before it is sent, and the record outlives the run, so that no batch is paid for twice.
"""

import time
from collections.abc import Iterator
from dataclasses import replace

from dream.llm.backends.anthropic import MOST_BYTES, MOST_REQUESTS, AnthropicBackend, BatchService, NotSent
from dream.llm.client import Cached, Client
from dream.llm.cost import CapReached
from dream.llm.protocol import Request, RequestFailed
from dream.schema.answers import scrubbed
from dream.schema.spending import Batch, Batches
from dream.util import records
from dream.util.dates import now
from dream.util.errors import AwaitingAnswers, DreamError
from dream.util.files import exclusively
from dream.util.text import count

_FIRST_POLL, _LONGEST_POLL = 1.0, 60.0
_MOST_ROUNDS = 3
_REMEMBERED_IDS = 200


def go_through_batches(client: Client, requests: list[Request]) -> None:
    """Return once no request is out in a batch, and with --batch once each has been through one."""
    backend, record = client.analyzer.backend, client.workspace.state.batches_path
    if not isinstance(backend, AnthropicBackend) or not backend.has_batches:
        if client.choice.batch:
            hint = "Leave out --batch, or use --backend anthropic."
            raise DreamError("Only Anthropic's own API has a batch service.", hint)
    elif requests and (client.choice.batch or record.exists()):
        with exclusively(record.with_suffix(".lock"), "Another dream is seeing to this store's batches.", seconds=1):
            _Batcher(client, BatchService(backend), requests).go()


class _Batcher:
    def __init__(self, client: Client, service: BatchService, requests: list[Request]) -> None:
        self._client, self._service, self._model = client, service, client.analyzer
        self._path = client.workspace.state.batches_path
        hint = "It lists batches that are paid for: find them in Anthropic's console before you delete it."
        self._record = records.load(self._path, Batches, hint) if self._path.exists() else Batches()
        self._unsettled = {self._model.cache.key(request): request for request in requests}

    def go(self) -> None:
        rounds, pause = 0, _FIRST_POLL
        while True:
            for batch in self._awaited():
                self._collect(batch)
            out = {key for batch in self._awaited() for key in batch.keys}
            unsent = {key: request for key, request in self._unsettled.items() if key not in out}
            if unsent and self._client.choice.batch and (rounds == 0 or not out):
                if (rounds := rounds + 1) > _MOST_ROUNDS:
                    raise DreamError(
                        f"{count(len(unsent), 'unit')} failed in {_MOST_ROUNDS} batches.",
                        "Run it again later, or without --batch.",
                    )
                self._submit(unsent)
            if not (waiting := self._awaited()):
                return
            if not self._client.choice.wait:
                names = ", ".join(batch.id or "one whose id is not known yet" for batch in waiting)
                raise AwaitingAnswers(
                    f"Waiting for the batch service ({names}). Most batches end within an hour, and all within a day.",
                    f"Collect with `dream run --batch --out {self._client.run.argument}`; --wait stays until then.",
                )
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_POLL)

    def _awaited(self) -> list[Batch]:
        return [batch for batch in self._record.open if not self._unsettled.keys().isdisjoint(batch.keys)]

    def _collect(self, batch: Batch) -> None:
        """Collect the batch if it has ended. After a crash it may lack an id, and results then tell which it is."""
        known = {*self._record.collected, *(other.id for other in self._record.open)}
        candidates = [batch.id] if batch.id else [name for name in self._service.like(batch) if name not in known]
        is_running = False
        for name in candidates:
            if not self._service.has_ended(name):
                is_running = True
            elif self._keep_results(batch, name):
                self._record.collected = [*self._record.collected, name][-_REMEMBERED_IDS:]
                is_running = False
                break
        if not is_running:
            self._record.open.remove(batch)
            self._save()

    def _keep_results(self, batch: Batch, name: str) -> bool:
        """Cache and charge the results of the service's batch `name`. Return whether any belongs to `batch`."""
        model, meter, keys, is_ours = self._model, self._client.meter, set(batch.keys), False
        charged = {charge.request for charge in meter.spending.charges}
        for key, outcome in self._service.results(name):
            if key not in keys:
                continue
            is_ours = True
            if outcome.usage and f"{name}/{key}" not in charged:
                meter.charge(f"{name}/{key}", replace(model.traits, model=batch.model), outcome.usage, batched=True)
            if not isinstance(outcome, RequestFailed):
                model.cache.put(key, Cached(scrubbed(outcome.content, self._client.redactor)))
            elif outcome.kind == "schema":
                if key in self._unsettled:
                    model.stop_enforcing(self._unsettled[key].schema, outcome)
                continue
            elif outcome.kind != "transient":
                model.cache.put(key, Cached(failure=outcome.kind, message=str(outcome)))
            else:
                continue  # It expired or met a passing fault, and was not billed: it goes in the next batch.
            self._unsettled.pop(key, None)
        meter.save()
        return is_ours

    def _submit(self, requests: dict[str, Request]) -> None:
        for part, worst in self._parts(requests):
            batch = Batch(now(), self._model.traits.model, list(part), worst)
            self._record.open.append(batch)
            self._save()
            try:
                batch.id = self._service.submit(part)
            except NotSent:
                self._record.open.remove(batch)
                raise
            finally:
                self._save()
            self._client.console.say(f"Sent {count(len(part), 'request')} as the batch {batch.id}.")

    def _parts(self, requests: dict[str, Request]) -> Iterator[tuple[dict[str, Request], float]]:
        """Yield batches with their worst cost, which fit the service's limits and together fit the cap."""
        meter, traits = self._client.meter, self._model.traits
        room = meter.room() - sum(batch.worst_usd for batch in self._awaited())
        part, size, worst = dict[str, Request](), 0, 0.0
        for key, request in requests.items():
            try:
                request = meter.within(room, self._model.as_sent(request), traits, batched=True)
            except CapReached:
                if part or self._awaited():
                    break
                raise
            own_size, own_cost = self._service.bytes_of(request), meter.worst_cost(request, traits, batched=True)
            if part and (len(part) >= MOST_REQUESTS or size + own_size > MOST_BYTES):
                yield part, worst
                part, size, worst = {}, 0, 0.0
            part[key], size, worst, room = request, size + own_size, worst + own_cost, room - own_cost
        if part:
            yield part, worst

    def _save(self) -> None:
        records.save(self._path, self._record)
