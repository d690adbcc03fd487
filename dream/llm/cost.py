"""Tells what a dream will cost before anything is sent, and keeps what it spends under the cap."""

import math
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from dream.llm.protocol import Request, RequestFailed, Traits
from dream.schema.spending import (
    BATCH_FACTOR,
    PRICES_AS_OF,
    Charge,
    Price,
    Spending,
    Usage,
    cost_of,
    dollars,
    estimate_tokens,
)
from dream.util import records
from dream.util.errors import DreamError
from dream.util.text import count
from dream.workspace.run import Run

SMALLEST_USEFUL_OUTPUT = 4_000
_ESTIMATE_MARGIN = 1.25
_EXPECTED_OUTPUT_TOKENS = 5_000


class CapReached(DreamError):
    """The next call could cost more than the cap has left."""


class Meter:
    """The meter counts what a run spends, and keeps it under the cap with the calls in flight at their worst."""

    def __init__(self, run: Run, prices: Mapping[str, Price], cap: float | None) -> None:
        self.spending, self.cap = run.spending(), cap
        self.kept_for_organizer = 0.0
        """Analyzers leave this much, so that what they read can be organized and read again under the same cap."""
        self._run, self._prices = run, prices
        self._in_flight: list[float] = []
        self._unmetered_path = path = run.folder / "broken-off.json"
        self._unmetered = records.load(path, Spending, "Delete it to go on.") if path.exists() else Spending()
        """Calls that broke off count at their worst, also when the run resumes, since what they cost is not known."""
        self._changed = threading.Condition()

    def price(self, traits: Traits, usage: Usage, *, batched: bool = False) -> float | None:
        cost = cost_of(traits.model, usage, self._prices) if traits.is_paid else 0.0
        return cost and cost * (BATCH_FACTOR if batched else 1)

    def charge(self, name: str, traits: Traits, usage: Usage, *, batched: bool = False) -> None:
        with self._changed:
            self.spending.charges.append(Charge(name, traits.model, usage, self.price(traits, usage, batched=batched)))
            if not batched:
                self.save()

    def save(self) -> None:
        records.save(self._run.folder / "cost.json", self.spending, durable=False)

    def room(self) -> float:
        """Return how many dollars further calls may cost."""
        if self.cap is None:
            return float("inf")
        spent = self.spending.known_usd + self._unmetered.known_usd
        return self.cap - spent - sum(self._in_flight) - self.kept_for_organizer

    @contextmanager
    def allowance(self, request: Request, traits: Traits) -> Iterator[Request]:
        """Reserve the request's worst cost, and yield it with a lower output limit if the cap needs that."""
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
            yield replace(request, is_capped=True)
        except RequestFailed as failure:
            if failure.is_unmetered:
                with self._changed:
                    self._unmetered.charges.append(Charge(request.id, traits.model, Usage(), worst))
                    records.save(self._unmetered_path, self._unmetered, durable=False)
            raise
        finally:
            with self._changed:
                self._in_flight.remove(worst)
                self._changed.notify_all()

    def within(self, room: float, request: Request, traits: Traits, *, batched: bool = False) -> Request:
        while (worst := self.worst_cost(request, traits, batched=batched)) > room:
            if request.max_tokens <= SMALLEST_USEFUL_OUTPUT:
                folder, unmetered = self._run.argument, self._unmetered.known_usd
                raise CapReached(
                    f"Stopped at the cap of {dollars(self.cap or 0)}: {dollars(self.spending.known_usd)} is spent, "
                    + f"calls that broke off may have cost {dollars(unmetered)}, " * bool(unmetered)
                    + f"and the next call could cost {dollars(worst)}. The store is untouched.",
                    f"Go on with `dream run --out {folder}` and a higher --max-cost, "
                    f"or plan from what was read with `dream organize {folder} --partial`.",
                )
            request = replace(request, max_tokens=max(SMALLEST_USEFUL_OUTPUT, request.max_tokens // 2))
        return request

    def worst_cost(self, request: Request, traits: Traits, *, batched: bool = False) -> float:
        self.require_cap_can_hold(traits)
        return self.price(traits, _worst_usage(request, traits), batched=batched) or 0.0

    def reserve_for(self, requests: Iterable[Request], traits: Traits) -> float:
        """Return what to keep for later calls."""
        return sum(self.worst_cost(request, traits) for request in requests)

    def require_cap_can_hold(self, traits: Traits) -> None:
        if self.cap is None or not traits.is_paid:
            return
        if not traits.can_be_capped:
            raise DreamError(
                f"`{traits.name}` bills by the token and takes no limit on a call, so dream cannot keep to --max-cost. "
                "Nothing was sent.",
                "Leave out the cap and bound the run with --max-units, or choose another --backend.",
            )
        if self.price(traits, Usage()) is None:
            raise DreamError(
                f"dream has no price for {traits.model}, so it cannot keep to --max-cost. Nothing was sent.",
                "Give --model a full id, add its price under [prices] in your config, or leave out the cap.",
            )


def _worst_usage(request: Request, traits: Traits) -> Usage:
    texts = (request.system + str(request.schema), request.prompt)
    shared, own = (round(estimate_tokens(text) * _ESTIMATE_MARGIN) for text in texts)
    if traits.caches_whole_prompt:
        shared, own = shared + own, 0
    return Usage(own, shared, 0, request.max_tokens, is_us_only=True)


@dataclass
class _ModelShare:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = 0.0


@dataclass
class Estimate:
    """An estimate tells what will be sent, where, and at what cost."""

    backend: str
    destination: str
    is_paid: bool
    uses_allowance: bool = False
    units: int = 0
    cached_units: int = 0
    later_units: int = 0
    """These units are left for a later dream."""
    models: dict[str, _ModelShare] = field(default_factory=dict)
    minutes: int = 0
    cap_usd: float | None = None
    shows_source: bool = False

    @property
    def calls(self) -> int:
        return sum(share.calls for share in self.models.values())

    def add(self, requests: Iterable[Request], traits: Traits, meter: Meter, *, jobs: int, batched: bool) -> None:
        calls = 0
        for request in requests:
            share = self.models.setdefault(traits.model or "default model", _ModelShare())
            shared, own = estimate_tokens(request.system), estimate_tokens(request.prompt + str(request.schema))
            # A batch's cache hits are best effort, so none is counted on. The second reader shares no prefix.
            cached = shared if share.calls and request.stage != "second-reading" and not batched else 0
            usage = Usage(own, shared - cached, cached, min(_EXPECTED_OUTPUT_TOKENS, traits.output_tokens))
            price = meter.price(traits, usage, batched=batched)
            share.usd = None if price is None or share.usd is None else share.usd + price
            share.calls, calls = share.calls + 1, calls + 1
            share.input_tokens += usage.total_input
            share.output_tokens += usage.output_tokens
        self.minutes += math.ceil(math.ceil(calls / jobs) * traits.seconds_a_call / 60)

    def lines(self) -> list[str]:
        if not self.calls:
            return [f"{count(self.units, 'unit')} to read, and no call to a model."]
        where = f"To send to {self.destination}" if self.destination else "For agents to read"
        lines = [f"{where}: {self.contents()}"]
        for model, share in self.models.items():
            price = f": {_price(share.usd)}" if self.is_paid else ""
            tokens = f"about {share.input_tokens:,} tokens in and {share.output_tokens:,} out"
            lines.append(f"  {model}: {count(share.calls, 'call')}, {tokens}{price}")
        if self.is_paid:
            prices = [share.usd for share in self.models.values()]
            total = _price(None if None in prices else sum(filter(None, prices)))
            cap = "" if self.cap_usd is None else f", capped at {dollars(self.cap_usd)}"
            lines.append(f"Estimated cost: {total}{cap} (prices of {PRICES_AS_OF}).")
        if self.uses_allowance or not self.is_paid:
            lines.append(f"In all: {count(self.calls, 'call')}, about {count(self.minutes, 'minute')}.")
        return [*lines, *self.caveats()]

    def contents(self) -> str:
        cached = f" {self.cached_units:,} of the units have cached answers." if self.cached_units else ""
        text = f"{count(self.units, 'unit')} of redacted text" if self.units else "the proposals with their cited turns"
        source = " Lines of files that git tracks may go too, unless you set `lookups = false`." * self.shows_source
        return f"{text}, the store, and the project's instruction files.{source}{cached}"

    def caveats(self) -> list[str]:
        return ["Where code finds fault with a proposal, one more, smaller call asks the model to mend it."]


def _price(usd: float | None) -> str:
    return "unknown, since dream has no price for the model" if usd is None else f"about {dollars(usd)}"
