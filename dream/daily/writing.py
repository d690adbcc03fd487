"""Writes for `remember` and `forget`. Nobody is asked anything, so the lock is held from the read to the write."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dream.base.errors import DreamError
from dream.base.text import digest
from dream.changes.manual import ByKey, Tombstone
from dream.changes.replay import replay
from dream.journal.decisions import revives
from dream.journal.ledger import Action, Event
from dream.journal.transaction import Transaction, transaction
from dream.store.folder import Store
from dream.store.patches import patches_between
from dream.store.storage.protocol import edits_of
from dream.store.unfit import recoding_notice
from dream.workspace.workspace import Workspace


@dataclass(frozen=True)
class Writing:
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
        self.transaction.settle({other.id for other in refused})
        self.transaction.commit(action, events, edits_of(draft))


@contextmanager
def writing(workspace: Workspace) -> Iterator[Writing]:
    with transaction(workspace.state) as write:
        recovered = write.recover()
        yield Writing(write, workspace.open_store(), [recovered] if recovered else [])
