"""Counts what a run spends, and keeps it under its cap with the calls in flight counted at their worst."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from dream.base import records
from dream.base.errors import DreamError
from dream.data.spending import Charge, Price, Usage, dollars
from dream.models.pricing import BATCH_FACTOR, cost_of, estimate_tokens
from dream.models.protocol import Request, Traits
from dream.workspace.run import Run

SMALLEST_USEFUL_OUTPUT = 4_000
_ESTIMATE_MARGIN = 1.25


class CapReached(DreamError):
    pass


class Meter:
    def __init__(self, run: Run, prices: Mapping[str, Price], cap: float | None) -> None:
        self.spending, self.cap = run.spending(), cap
        self.kept_for_organizer = 0.0
        """Analyzers leave this much, so that what they read can be organized and read again under the same cap."""
        self._run, self._prices = run, prices
        self._in_flight: list[float] = []
        self._changed = threading.Condition()

    def price(self, traits: Traits, usage: Usage, batched: bool = False) -> float | None:
        cost = cost_of(traits.model, usage, self._prices) if traits.is_paid else 0.0
        return cost and cost * (BATCH_FACTOR if batched else 1)

    def charge(self, name: str, traits: Traits, usage: Usage, batched: bool = False) -> None:
        with self._changed:
            self.spending.charges.append(Charge(name, traits.model, usage, self.price(traits, usage, batched)))
            if not batched:
                self.save()

    def save(self) -> None:
        records.save(self._run.folder / "cost.json", self.spending, durable=False)

    def room(self) -> float:
        """What calls may still cost."""
        if self.cap is None:
            return float("inf")
        return self.cap - self.spending.known_usd - sum(self._in_flight) - self.kept_for_organizer

    @contextmanager
    def allowance(self, request: Request, traits: Traits) -> Iterator[Request]:
        """The request, with a lower output limit if that is all that the cap has room for."""
        if self.cap is None or not traits.is_paid:
            yield request
            return
        with self._changed:
            while self._in_flight and self.worst_cost(request, traits) > self.room():
                self._changed.wait()
            request = self.within(self.room(), request, traits)
            worst = self.worst_cost(request, traits)
            self._in_flight.append(worst)
        try:
            yield request
        finally:
            with self._changed:
                self._in_flight.remove(worst)
                self._changed.notify_all()

    def within(self, room: float, request: Request, traits: Traits, batched: bool = False) -> Request:
        while (worst := self.worst_cost(request, traits, batched)) > room:
            if request.max_tokens <= SMALLEST_USEFUL_OUTPUT:
                folder = self._run.argument
                raise CapReached(
                    f"Stopped at the cap of {dollars(self.cap or 0)}: {dollars(self.spending.known_usd)} is spent, "
                    f"and the next call could cost {dollars(worst)}. The store is untouched.",
                    f"Go on with `dream run --out {folder}` and a higher --max-cost, "
                    f"or plan from what was read with `dream organize {folder} --partial`.",
                )
            request = replace(request, max_tokens=max(SMALLEST_USEFUL_OUTPUT, request.max_tokens // 2))
        return request

    def worst_cost(self, request: Request, traits: Traits, batched: bool = False) -> float:
        texts = (request.system + str(request.schema), request.prompt)
        shared, own = (round(estimate_tokens(text) * _ESTIMATE_MARGIN) for text in texts)
        cost = self.price(traits, Usage(own, shared, 0, request.max_tokens), batched)
        if cost is None and self.cap is not None:
            raise DreamError(
                f"dream has no price for {traits.model}, so it cannot keep to --max-cost.",
                "Add the price under [prices] in your config, or leave out the cap.",
            )
        return cost or 0.0
