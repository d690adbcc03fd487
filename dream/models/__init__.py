"""Each back end has a file in this package, and all of them follow one protocol."""

from collections.abc import Callable

from dream.base.errors import DreamError, suggestion
from dream.models.agent import AgentBackend
from dream.models.anthropic_api import AnthropicBackend, credential_source
from dream.models.claude_cli import ClaudeBackend, claude_login
from dream.models.codex_cli import CodexBackend, codex_login
from dream.models.protocol import Backend, BackendOptions
from dream.models.rules import RulesBackend


def _local(options: BackendOptions) -> Backend:
    # Its HTTP client is slow to import, and most commands only ask for a back end's name.
    from dream.models.local import LocalBackend

    return LocalBackend(options)


BACKENDS: dict[str, Callable[[BackendOptions], Backend]] = {
    "anthropic": AnthropicBackend,
    "claude": ClaudeBackend,
    "codex": CodexBackend,
    "local": _local,
    "agent": AgentBackend,
    "rules": RulesBackend,
}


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
    return "rules", f"{', '.join(reasons)}, and it needs no model"
