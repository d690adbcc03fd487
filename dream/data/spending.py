"""What a run's model calls used and cost."""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar

import msgspec

from dream.base.text import count

Amount = Annotated[float, msgspec.Meta(ge=0)]


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens."""

    input: Amount
    output: Amount
    cache_read: Amount | None = None


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0
    output_tokens: int = 0

    @property
    def total_input(self) -> int:
        return self.input_tokens + self.cache_write_tokens + self.cache_read_tokens


@dataclass
class Charge:
    request: str
    model: str
    usage: Usage
    usd: float | None
    """None where the price is unknown."""


@dataclass
class Spending:
    VERSION: ClassVar[int] = 1

    charges: list[Charge] = field(default_factory=list)

    @property
    def known_usd(self) -> float:
        return sum(charge.usd or 0.0 for charge in self.charges)

    @property
    def usd(self) -> float | None:
        """None where any call's price is unknown."""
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


def dollars(amount: float) -> str:
    return f"${amount:,.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"
