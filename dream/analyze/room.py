"""How a model's context is shared out, in characters, so that no request outgrows it."""

from dataclasses import dataclass

from dream.base.errors import DreamError
from dream.models.pricing import CHARACTERS_PER_TOKEN
from dream.models.protocol import Traits

_INSTRUCTIONS = 12_000
_LEAST = 3_000


@dataclass(frozen=True)
class Room:
    total: int
    """What is left for material once the instructions and the answer have their room."""

    @classmethod
    def of(cls, *models: Traits) -> "Room":
        smallest = min(models, key=lambda traits: traits.context_tokens - traits.output_tokens)
        total = int((smallest.context_tokens - smallest.output_tokens) * CHARACTERS_PER_TOKEN) - _INSTRUCTIONS
        if total < _LEAST:
            raise DreamError(
                f"A context of {smallest.context_tokens:,} tokens is too small for dream's instructions and an answer.",
                "Give the model at least 8,192 tokens; 32,768 or more works better.",
            )
        return cls(total)

    @property
    def whole_store(self) -> int:
        return min(100_000, self.total // 4)

    @property
    def files(self) -> int:
        """For the index, the instruction files and git's findings together."""
        return min(90_000, self.total // 5)

    @property
    def related_notes(self) -> int:
        return min(30_000, self.total // 8)

    @property
    def source(self) -> int:
        return self.total * 2 // 5

    @property
    def second_reading(self) -> int:
        """Well below what fits, since a reader with less before it reads more closely."""
        return min(60_000, self.total)

    @property
    def findings(self) -> int:
        return min(200_000, self.total // 3)
