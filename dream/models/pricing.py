"""These are the list prices. An unknown model has an unknown cost, never a zero one."""

import re
from collections.abc import Mapping

from dream.data.spending import Price, Usage

PRICES_AS_OF = "2026-12-25"
CHARACTERS_PER_TOKEN = 2.5
BATCH_FACTOR = 0.5
_CACHE_WRITE_FACTOR = 1.25
_PRICES = {
    "claude-sonnet-5-6": Price(2, 10, 0.10),
    "claude-opus-5-6": Price(4, 20, 0.20),
    "claude-fable-5-2": Price(8, 40, 0.20),
    "claude-haiku-5-5": Price(0.10, 0.50, 0.01),
    "claude-sonnet-5-5": Price(2, 10, 0.10),
    "claude-opus-5-5": Price(4, 20, 0.20),
    "claude-haiku-4-5": Price(1, 5, 0.10),
}
# model: (input tokens above which every rate is multiplied, the factor)
_LONG_PROMPT_TIERS = {"claude-haiku-5-5": (100_000, 5)}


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
    return per_million * (factor if usage.total_input > threshold else 1) / 1e6


def estimate_tokens(text: str) -> int:
    """Estimate the tokens by bytes, which is fair to scripts with wide characters. There is no offline tokenizer."""
    return round(len(text.encode("utf-8", "replace")) / CHARACTERS_PER_TOKEN)
