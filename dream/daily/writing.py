"""A write by day. Nobody is asked anything, so the lock can be held from the read to the write."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

from dream.base.dates import now
from dream.base.errors import DreamError
from dream.base.text import digest
from dream.data.changes import Change
from dream.data.ledger import Event, Ledger, Write
from dream.store.folder import Store
from dream.store.patches import patches_between
from dream.store.replay import replay
from dream.store.state import State
from dream.store.unfit import recoding_notice
from dream.store.writer import commit, edits_of, recover
from dream.workspace.workspace import Workspace


@dataclass(frozen=True)
class Writing:
    state: State
    ledger: Ledger
    store: Store
    notices: list[str]

    def draft(self, change: Change) -> Store:
        result = replay(self.store, [change])
        for _, why in result.held:
            raise DreamError(
                f"Cannot {change.kind} {change.key}: {why}. Nothing was written.", "Correct that file, and try again."
            )
        return result.store

    def save(
        self,
        action: Literal["remember", "forget", "purge"],
        change: Change,
        draft: Store,
        refused: Sequence[Change] = (),
    ) -> None:
        # The same text may be remembered twice, and each time is a decision of its own.
        change = replace(change, id=digest(f"{self.ledger.writes} {change.proved_at} {action}", 7))
        events = [Event("applied", change, patches_between(self.store, draft))]
        events += [Event("refused", other) for other in refused]
        self.ledger.waiting = [other for other in self.ledger.waiting if other not in refused]
        self.notices.extend(filter(None, (recoding_notice(draft, path).rstrip() for path in draft.edits)))
        commit(self.state, self.ledger, Write(0, now(), action, events), self.store.disk, *edits_of(draft))


@contextmanager
def writing(workspace: Workspace) -> Iterator[Writing]:
    state = workspace.state
    with state.locked():
        recovered = recover(state)
        yield Writing(state, state.ledger(), workspace.open_store(), [recovered] if recovered else [])
