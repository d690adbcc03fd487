"""The one write path: snapshot, log, write, and only then count the write in the ledger.

Saving the ledger is the commit point. A write that is on record but not counted there was
interrupted, and `recovery.recover` puts its files back.

    with transaction(state) as write:
        write.settle(ids)
        write.commit("apply", events, edits_of(draft))
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager

from dream.base.dates import now
from dream.base.errors import DreamError
from dream.base.files import put_in_place
from dream.changes.change import Change
from dream.journal import marks
from dream.journal.ledger import Action, Event, Ledger, ReviewMark, Write
from dream.journal.recovery import cannot_write, recover, storages_of
from dream.journal.state import State
from dream.store.storage.protocol import FileEdit


@contextmanager
def transaction(state: State) -> Iterator["Transaction"]:
    """Hold the store's lock for the block. Nothing is kept unless the block calls `commit` or `save_ledger`."""
    with state.locked():
        yield Transaction(state)


class Transaction:
    def __init__(self, state: State) -> None:
        self.state = state
        self.ledger = state.ledger()
        """Only the methods below change its waiting changes and their review marks."""
        self._marks_at_start = marks.copy_of(self.ledger.read)

    def recover(self) -> str:
        """Roll back an interrupted write, and say what was done. It lets a caller read the store whole and go on."""
        return recover(self.state)

    def decided_since(self, earlier: Ledger) -> set[str]:
        """Return the ids of the changes that were applied, refused, reworded or put off while a command waited."""
        ledger = self.ledger
        writes = map(self.state.load_write, range(earlier.writes + 1, ledger.writes + 1))
        return (
            {event.change.id for write in writes for event in write.events}
            | {name for name, mark in ledger.reviewed.items() if earlier.reviewed.get(name) != mark}
            | {change.id for change in ledger.waiting if change.owner_wrote and change not in earlier.waiting}
        )

    def add_waiting(self, changes: Iterable[Change]) -> None:
        """Let the changes wait. Each takes the place of a waiting change with its id."""
        self.ledger.waiting = _one_per_id([*self.ledger.waiting, *changes])

    def return_to_waiting(self, changes: Iterable[Change]) -> None:
        """Let undone changes wait again, ahead of the others. A waiting change with the same id is newer, and stays."""
        self.ledger.waiting = _one_per_id([*changes, *self.ledger.waiting])

    def replace_waiting(self, changes: Iterable[Change], just_decided: Container[str]) -> None:
        """Let only these changes wait. One that was put off is offered again, unless that was just decided."""
        self.ledger.waiting = list(changes)
        ids = {change.id for change in self.ledger.waiting}
        self.ledger.reviewed = {
            name: mark
            for name, mark in self.ledger.reviewed.items()
            if name in ids and (mark == "accept" or name in just_decided)
        }

    def mark_reviewed(self, changes: list[Change], mark: ReviewMark) -> None:
        """Let the changes wait behind the others, as accepted or as put off."""
        self.settle({change.id for change in changes})
        self.ledger.waiting += changes
        self.ledger.reviewed |= {change.id: mark for change in changes}

    def settle(self, ids: Container[str]) -> None:
        """End the wait of the changes with these ids, and drop their review marks."""
        self.ledger.waiting = [change for change in self.ledger.waiting if change.id not in ids]
        self.ledger.reviewed = {name: mark for name, mark in self.ledger.reviewed.items() if name not in ids}

    def save_ledger(self) -> None:
        """Keep the ledger without logging a write, where no file changes and there is no decision to record."""
        self.state.save_ledger(self.ledger)

    def commit(
        self,
        action: Action,
        events: Sequence[Event] = (),
        edits: Sequence[FileEdit] = (),
        *,
        run: str = "",
        undoes: Write | None = None,
    ) -> Write:
        """Make the edits, log them with the events, and keep the ledger: all of that, or none of it."""
        if outcome := self.recover():  # The edits may rest on half-written files.
            raise DreamError(f"{outcome} Nothing else was written.", "Run this command again.")
        write = Write(self.ledger.writes + 1, now(), action, list(events), run=run)
        write.marks_before = marks.moved_since(self._marks_at_start, self.ledger.read)
        if undoes:
            write.undoes = undoes.number
            marks.restore(self.ledger.read, undoes.marks_before)
        try:
            self._log_and_write(write, edits)
        except OSError as error:
            self.recover()
            raise DreamError(
                f"{cannot_write(error, self.state)} The store is as it was.",
                "Free some space or fix the permissions, then try again.",
            ) from None
        except BaseException:
            self.recover()
            raise
        return write

    def _log_and_write(self, write: Write, edits: Sequence[FileEdit]) -> None:
        state = self.state
        shares = [(storage, storage.snapshot(own)) for storage, own in storages_of(state, edits)]
        in_order = [edit for _, own in shares for edit in own]
        write.files = [state.keep_snapshot(edit) for edit in in_order]
        write.new_folders = list(dict.fromkeys(folder for edit in in_order for folder in edit.new_folders))
        if not state.ledger_path.exists():
            state.save_ledger(state.ledger())  # A log without a ledger would count as damaged.
        self.ledger.writes = write.number
        state.save_write(write)
        for storage, own in shares:
            storage.stage(own)
        state.stage_ledger(self.ledger)
        for storage, own in shares:
            storage.carry_out(own)
        put_in_place(state.ledger_path)


def _one_per_id(changes: list[Change]) -> list[Change]:
    """Return the last change of each id, in the place of the first."""
    return list({change.id: change for change in changes}.values())
