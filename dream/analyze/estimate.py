"""What a dream will send, where, and at what cost. It is told before anything is sent."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from dream.analyze.meter import Meter
from dream.base.text import count
from dream.data.spending import Usage, dollars
from dream.models.pricing import PRICES_AS_OF, estimate_tokens
from dream.models.protocol import Request, Traits

_EXPECTED_OUTPUT_TOKENS = 3_000


@dataclass
class ModelShare:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = 0.0


@dataclass
class Estimate:
    backend: str
    destination: str
    is_paid: bool
    uses_allowance: bool = False
    units: int = 0
    cached_units: int = 0
    later_units: int = 0
    """Left for a later dream."""
    models: dict[str, ModelShare] = field(default_factory=dict)
    minutes: int = 0
    cap_usd: float | None = None

    @property
    def calls(self) -> int:
        return sum(share.calls for share in self.models.values())

    def add(self, requests: Iterable[Request], traits: Traits, meter: Meter, *, jobs: int, batched: bool) -> None:
        calls = 0
        for request in requests:
            share = self.models.setdefault(traits.model or "its default model", ModelShare())
            shared, own = estimate_tokens(request.system), estimate_tokens(request.prompt + str(request.schema))
            # A batch's cache hits are best effort, so none is counted on. The second reader shares no prefix.
            cached = shared if share.calls and request.stage != "second-reading" and not batched else 0
            usage = Usage(own, shared - cached, cached, min(_EXPECTED_OUTPUT_TOKENS, traits.output_tokens))
            price = meter.price(traits, usage, batched)
            share.usd = None if price is None or share.usd is None else share.usd + price
            share.calls, calls = share.calls + 1, calls + 1
            share.input_tokens += usage.total_input
            share.output_tokens += usage.output_tokens
        self.minutes += math.ceil(math.ceil(calls / jobs) * traits.seconds_a_call / 60)

    def lines(self) -> list[str]:
        if not self.calls:
            return [f"{count(self.units, 'unit')} to read, and no call to a model."]
        where = f"To send to {self.destination}" if self.destination else "For agents to read"
        lines = [f"{where} ({' and '.join(self.models)}): {self.contents()}"]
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
        return f"{text}, the store, and the project's instruction files.{cached}"

    def caveats(self) -> list[str]:
        return ["An answer with a refused change takes one more, smaller call."]


def _price(usd: float | None) -> str:
    return "unknown, since dream has no price for the model" if usd is None else f"about {dollars(usd)}"
