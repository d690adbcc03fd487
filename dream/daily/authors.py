"""Who runs a command, as far as its surroundings tell."""

import os
import sys
from dataclasses import dataclass

from dream.base.streams import is_terminal
from dream.base.words import slug

_AGENTS = {
    "CLAUDECODE": "claude-code",
    "CODEX_THREAD_ID": "codex",
    "CODEX_SANDBOX": "codex",
    "GEMINI_CLI": "gemini",
    "OPENCODE": "opencode",
    "PI_CODING_AGENT": "pi",
    "DSH_SHELL": "dsh",
    "CURSOR_AGENT": "cursor",
    "AI_AGENT": "agent",
    "GT_ROLE": "gas-town",
}


@dataclass(frozen=True)
class Author:
    name: str
    is_owner: bool = False


def author_of_command(actor: str = "") -> Author:
    """The owner is whoever types at a terminal that no agent has opened. No name or option makes anyone the owner."""
    agent = next((name for variable, name in _AGENTS.items() if os.environ.get(variable)), "")
    if actor := slug(actor):
        return Author(f"{actor} via {agent or 'cli'}")
    is_typed = is_terminal(sys.stdin) and is_terminal(sys.stdout)
    return Author("owner", is_owner=True) if is_typed and not agent else Author(agent or "script")


def author_of_client(name: str) -> Author:
    return Author(f"{slug(name) or 'client'} via mcp")
