"""Records what model calls use and cost. An unknown model has an unknown cost, never a zero one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, ClassVar

import msgspec

from dream.util.text import count, utf8_size

Amount = Annotated[float, msgspec.Meta(ge=0)]

PRICES_AS_OF = "2026-12-25"
CHARACTERS_PER_TOKEN = 2.5
BATCH_FACTOR = 0.5
_CACHE_WRITE_FACTOR = 1.25
_US_ONLY_FACTOR = 1.1
# model: (input tokens above which every rate is multiplied, the factor)
_LONG_PROMPT_TIERS = {"claude-haiku-5-5": (100_000, 5)}


@dataclass(frozen=True)
class Price:
    """A price is in US dollars per million tokens."""

    input: Amount
    output: Amount
    cache_read: Amount | None = None


# These are the list prices.
_PRICES = {
    "claude-sonnet-5-6": Price(2, 10, 0.10),
    "claude-opus-5-6": Price(4, 20, 0.20),
    "claude-fable-5-2": Price(8, 40, 0.20),
    "claude-haiku-5-5": Price(0.10, 0.50, 0.01),
    "claude-sonnet-5-5": Price(2, 10, 0.10),
    "claude-opus-5-5": Price(4, 20, 0.20),
    "claude-haiku-4-5": Price(1, 5, 0.10),
}


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0
    output_tokens: int = 0
    is_us_only: bool = False
    """A workspace can keep inference within the US, at a higher price than the list's."""

    @property
    def total_input(self) -> int:
        return self.input_tokens + self.cache_write_tokens + self.cache_read_tokens


@dataclass
class Charge:
    request: str
    model: str
    usage: Usage
    usd: float | None
    """The cost is None where the price is unknown."""


@dataclass
class Spending:
    VERSION: ClassVar[int] = 1

    charges: list[Charge] = field(default_factory=list)

    @property
    def known_usd(self) -> float:
        return sum(charge.usd or 0.0 for charge in self.charges)

    @property
    def usd(self) -> float | None:
        """Return the total cost, or None if any call's price is unknown."""
        return None if any(charge.usd is None for charge in self.charges) else self.known_usd

    def describe(self, is_priced: bool) -> str:
        if not self.charges:
            return "$0.00; dream called no paid model"
        read = sum(charge.usage.total_input for charge in self.charges)
        written = sum(charge.usage.output_tokens for charge in self.charges)
        price = "an unknown price" if self.usd is None else dollars(self.usd)
        return (
            f"{price} for " * is_priced + f"{count(len(self.charges), 'call')}, {read:,} tokens in and {written:,} out"
        )


@dataclass
class Batch:
    sent: str
    model: str
    keys: list[str]
    """Each request's key in the answer cache is also its id in the batch."""
    worst_usd: float
    id: str = ""
    """The id is empty from just before the batch is sent until the service's reply is saved."""


@dataclass
class Batches:
    """These batches are paid for and not yet collected. They outlive the run that sent them."""

    VERSION: ClassVar[int] = 1

    open: list[Batch] = field(default_factory=list)
    collected: list[str] = field(default_factory=list)


def dollars(amount: float) -> str:
    return f"${amount:,.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def cost_of(model: str, usage: Usage, overrides: Mapping[str, Price]) -> float | None:
    undated = re.sub(r"-\d{8}$", "", model)
    price = overrides.get(model) or _PRICES.get(undated)
    if price is None:
        return None
    threshold, factor = (0, 1) if model in overrides else _LONG_PROMPT_TIERS.get(undated, (0, 1))
    read_rate = price.input / 10 if price.cache_read is None else price.cache_read
    per_million = (
        (usage.input_tokens + usage.cache_write_tokens * _CACHE_WRITE_FACTOR) * price.input
        + usage.cache_read_tokens * read_rate
        + usage.output_tokens * price.output
    )
    per_million *= _US_ONLY_FACTOR if usage.is_us_only and model not in overrides else 1
    return per_million * (factor if usage.total_input > threshold else 1) / 1e6


def estimate_tokens(text: str) -> int:
    """Estimate the tokens by bytes, which is fair to scripts with wide characters. There is no offline tokenizer."""
    return round(utf8_size(text) / CHARACTERS_PER_TOKEN)
