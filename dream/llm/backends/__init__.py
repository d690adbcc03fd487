"""Each back end has a file in this package, and all of them follow one protocol."""

from collections.abc import Callable

from dream.llm.backends.agent import AgentBackend
from dream.llm.backends.anthropic import AnthropicBackend, credential_source
from dream.llm.backends.claude import ClaudeBackend, claude_login
from dream.llm.backends.codex import CodexBackend, codex_login
from dream.llm.backends.rules import RulesBackend
from dream.llm.protocol import Backend, BackendOptions
from dream.util.errors import DreamError, suggestion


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
