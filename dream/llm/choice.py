"""Settles which back end and models a command uses, and how their context is shared out."""

from dataclasses import dataclass, replace
from pathlib import Path

from dream.llm.backends import BACKENDS, choose_backend
from dream.llm.protocol import Backend, BackendOptions, Traits
from dream.schema.spending import CHARACTERS_PER_TOKEN
from dream.util.errors import Console, DreamError
from dream.workspace.run import Run
from dream.workspace.settings import Settings

_INSTRUCTION_CHARACTERS = 12_000
_FEWEST_CHARACTERS = 3_000


@dataclass(frozen=True)
class ModelChoice:
    """The choice comes from flags and the environment. What is left empty comes from the user's config."""

    backend: str = ""
    model: str = ""
    organizer_model: str = ""
    max_cost: float | None = None
    jobs: int | None = None
    server: str = ""
    context_tokens: int | None = None
    provider: str | None = None
    max_units: int | None = None
    batch: bool = False
    wait: bool = False
    partial: bool = False
    no_cache: bool = False

    def backends(self, settings: Settings, run_folder: Path) -> tuple[Backend, Backend]:
        """Return the analyzers' back end and the organizer's."""
        options = BackendOptions(
            run_folder,
            self.model or settings.model,
            settings.effort,
            self.server or settings.server,
            self.context_tokens or settings.context_tokens or 0,
            self.provider or settings.provider,
        )
        analyzer, other_model = BACKENDS[self.backend](options), self.organizer_model or settings.organizer_model
        return analyzer, BACKENDS[self.backend](replace(options, model=other_model)) if other_model else analyzer


def with_backend(choice: ModelChoice, settings: Settings, run: Run | None, console: Console) -> ModelChoice:
    """Settle which back end is used, and say why unless the user named it."""
    resumed = run.backend() if run and not choice.backend else ""
    name, why = choose_backend(choice.backend or resumed or settings.backend)
    if not choice.backend:
        console.say(f"Back end: {name}, because {'this run began with it' if resumed else why}.")
    return replace(choice, backend=name)


@dataclass(frozen=True)
class ContextLimits:
    """The limits share a model's context out, in characters, so that no request outgrows it."""

    total: int
    """The total is what is left for material once the instructions and the answer have their room."""

    @classmethod
    def of(cls, *models: Traits) -> "ContextLimits":
        smallest = min(models, key=lambda traits: traits.context_tokens - traits.output_tokens)
        total = int((smallest.context_tokens - smallest.output_tokens) * CHARACTERS_PER_TOKEN) - _INSTRUCTION_CHARACTERS
        if total < _FEWEST_CHARACTERS:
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
        """The index, the instruction files and git's findings share this limit."""
        return min(90_000, self.total // 5)

    @property
    def related_notes(self) -> int:
        return min(30_000, self.total // 8)

    @property
    def source(self) -> int:
        return self.total * 2 // 5

    @property
    def second_reading(self) -> int:
        """This limit is well below what fits, since a reader with less before it reads more closely."""
        return min(60_000, self.total)

    @property
    def findings(self) -> int:
        return min(200_000, self.total * 2 // 5)

    @property
    def look_ups(self) -> int:
        """This much of the repository's text is shown in one round of look-ups."""
        return min(40_000, self.total // 10)
