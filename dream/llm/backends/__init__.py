"""Settles which back end and models a command uses. Each back end has a file here, and all follow one protocol."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from dream.llm.backends.agent import AgentBackend
from dream.llm.backends.anthropic import AnthropicBackend, credential_source
from dream.llm.backends.claude import ClaudeBackend, claude_login
from dream.llm.backends.codex import CodexBackend, codex_login
from dream.llm.backends.rules import RulesBackend
from dream.llm.protocol import Backend, BackendOptions
from dream.util.errors import Console, DreamError, suggestion
from dream.workspace.run import Run
from dream.workspace.settings import Settings


def _local(options: BackendOptions) -> Backend:
    # Its HTTP client is slow to import, and most commands only ask for a back end's name.
    from dream.llm.backends.local import LocalBackend

    return LocalBackend(options)


BACKENDS: dict[str, Callable[[BackendOptions], Backend]] = {
    "anthropic": AnthropicBackend,
    "claude": ClaudeBackend,
    "codex": CodexBackend,
    "local": _local,
    "agent": AgentBackend,
    "rules": RulesBackend,
}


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


def choose_backend(named: str) -> tuple[str, str]:
    """Return the name of the back end to use, and the reason for it."""
    if named in BACKENDS:
        return named, "you chose it"
    if named:
        hint = suggestion(named, BACKENDS) or f"Choose one of: {', '.join(BACKENDS)}."
        raise DreamError(f"This dream has no back end named `{named}`.", hint)
    if source := credential_source():
        return "anthropic", f"{source} is set"
    reasons = ["no Anthropic credentials were found"]
    for name, find_login in (("claude", claude_login), ("codex", codex_login)):
        login = find_login()
        if login.is_usable:
            return name, f"{', '.join(reasons)}, and `{name}` {login.state}"
        reasons.append(f"`{name}` {login.state}")
    return "rules", f"no model is at hand ({', '.join(reasons)})"
