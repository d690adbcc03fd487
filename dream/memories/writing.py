"""Writes for `remember` and `forget`, in their author's name. Nobody is asked, so the lock is held throughout."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dream.changes.kinds.manual import ByKey, Tombstone
from dream.changes.replay import replay
from dream.journal.decisions import revives
from dream.journal.ledger import Action, Event
from dream.journal.transaction import Transaction, transaction
from dream.store.diffs import patches_between
from dream.store.layout import INDEX
from dream.store.markdown.loaded import RAISE_THE_CAPS, cut_off_by, describe_caps
from dream.store.store import Store
from dream.store.writable import edits_of, recoding_notice
from dream.util.errors import DreamError
from dream.util.system import is_terminal
from dream.util.text import digest, one_line
from dream.util.words import slug
from dream.workspace.workspace import Workspace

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


def author_of_command(actor: str) -> Author:
    """Name the writer. Only one who types at a terminal that no agent opened is the owner; no option makes one."""
    agent = next((name for variable, name in _AGENTS.items() if os.environ.get(variable)), "")
    if actor := slug(actor):
        return Author(f"{actor} via {agent or 'cli'}")
    is_typed = is_terminal(sys.stdin) and is_terminal(sys.stdout)
    return Author("owner", is_owner=True) if is_typed and not agent else Author(agent or "script")


def author_of_client(name: str) -> Author:
    return Author(f"{slug(name) or 'client'} via mcp")


@dataclass(frozen=True)
class MemoryWrite:
    transaction: Transaction
    store: Store
    notices: list[str]

    def draft(self, change: ByKey) -> Store:
        result = replay(self.store, [change])
        for _, why in result.held:
            raise DreamError(
                f"Cannot {change.kind} {change.key}: {why}. Nothing was written.", "Correct that file, and try again."
            )
        return result.store

    def save(self, action: Action, change: ByKey, draft: Store) -> None:
        """Write the draft. To forget a fact is also to refuse the waiting changes that would bring it back."""
        ledger = self.transaction.ledger
        refused = [other for other in ledger.waiting if isinstance(change, Tombstone) and revives(other, change)]
        # The same text may be remembered twice, and each time is a decision of its own.
        change = change.but(id=digest(f"{ledger.writes} {change.proved_at} {action}", 7))
        events = [Event("applied", change, patches_between(self.store, draft))]
        events += [Event("refused", other) for other in refused]
        self.notices.extend(filter(None, (recoding_notice(draft, path).rstrip() for path in draft.edits)))
        cut_off = cut_off_by(self.store, draft)
        if draft.traits.injects_notes:
            self.notices.extend([f"Now {describe_caps(draft)}. {RAISE_THE_CAPS}."] if cut_off else [])
        elif pushed := [name for name in cut_off if name != change.note]:
            names = ", ".join(f"“{one_line(name, 60)}”" for name in pushed)
            self.notices.append(
                f"This pushed {names} past what Claude Code loads of {INDEX}. "
                "`dream run` can shorten the index, and `dream undo` takes this back."
            )
        self.transaction.settle({other.id for other in refused})
        self.transaction.commit(action, events, edits_of(draft))


@contextmanager
def writing(workspace: Workspace) -> Iterator[MemoryWrite]:
    with transaction(workspace.state) as write:
        recovered = write.recover()
        yield MemoryWrite(write, workspace.open_store(), [recovered] if recovered else [])
