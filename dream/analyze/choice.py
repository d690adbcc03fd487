"""Which back end and models a command uses."""

from dataclasses import dataclass, replace
from pathlib import Path

from dream.base.console import Console
from dream.models import BACKENDS, choose_backend
from dream.models.protocol import Backend, BackendOptions
from dream.workspace.run import Run
from dream.workspace.settings import Settings


@dataclass(frozen=True)
class ModelChoice:
    """From flags and the environment. What is left empty comes from the user's config."""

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
        """The analyzers' and the organizer's."""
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
    """Settles which back end is used, and says why unless the user named it."""
    resumed = run.backend() if run and not choice.backend else ""
    name, why = choose_backend(choice.backend or resumed or settings.backend)
    if not choice.backend:
        console.say(f"Back end: {name}, because {'this run began with it' if resumed else why}.")
    return replace(choice, backend=name)
