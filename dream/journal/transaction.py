"""Makes every write: takes a snapshot, logs, writes, and only then counts the write in the ledger.

Saving the ledger is the commit point. A write that is on record but not counted there was
interrupted, and `finish_recovery` puts its files back. Every command looks for one first, which is cheap.

    with transaction(state) as write:
        write.settle(ids)
        write.commit("apply", events, edits_of(draft))
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from dream.changes.change import Change
from dream.journal.ledger import Action, Event, FileState, Ledger, ReviewMark, Write
from dream.journal.state import State, note_place
from dream.sources.claude_memory import require_no_consolidation
from dream.store.storage import InstructionFileStorage, Storage, open_storage
from dream.store.writable import FileEdit, StorageName
from dream.util import records
from dream.util.dates import now
from dream.util.errors import DreamError, with_hint
from dream.util.files import (
    PRIVATE_FILE,
    is_staged,
    put_in_place,
    read_or_none,
    remove_empty_folders,
    remove_file,
    stage,
    unstage,
)
from dream.util.text import nfc

_UNFINISHED_PURGE = "A purge was interrupted, so copies may remain. Run the same `dream forget --purge` again."


def finish_recovery(state: State) -> str:
    """Roll back an interrupted write, and say so."""
    try:
        with state.locked():
            return f"{_recover(state)} {_UNFINISHED_PURGE if state.purge_marker.exists() else ''}".strip()
    except (DreamError, OSError) as error:
        # The notes can still be read, and a command that writes will stop.
        return f"The store may be half written. {with_hint(error)}"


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
        self._marks_at_start = deepcopy(self.ledger.read)

    def recover(self) -> str:
        """Roll back an interrupted write, and say what was done. It lets a caller read the store whole and go on."""
        if outcome := _recover(self.state):
            self.ledger.writes = self.state.count_of_writes()
        return outcome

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
        self._note_place()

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
        if edits:
            require_no_consolidation(self.state.store)
        write = Write(self.ledger.writes + 1, now(), action, list(events), run=run)
        write.marks_before = self.ledger.read.moved_since(self._marks_at_start)
        if undoes:
            write.undoes = undoes.number
            self.ledger.read.restore(undoes.marks_before)
        try:
            self._log_and_write(write, edits)
        except OSError as error:
            self.recover()
            raise DreamError(
                f"{_cannot_write(error, self.state)} The store is as it was.",
                "Free some space or fix the permissions, then try again.",
            ) from None
        except BaseException:
            self.recover()
            raise
        self._note_place()
        return write

    def _note_place(self) -> None:
        if self.state.project:
            with suppress(OSError):  # The write stands, and the next one makes up for this.
                note_place(self.state.folder, self.state.store, self.state.project)

    def _log_and_write(self, write: Write, edits: Sequence[FileEdit]) -> None:
        state = self.state
        shares = [(storage, storage.snapshot(own)) for storage, own in _storages_of(state, edits)]
        in_order = [edit for _, own in shares for edit in own]
        write.files = [
            FileState(edit.path, state.keep_blob(edit.before), state.keep_blob(edit.after), edit.mode, edit.storage)
            for edit in in_order
        ]
        write.new_folders = list(dict.fromkeys(folder for edit in in_order for folder in edit.new_folders))
        if not state.ledger_path.exists():
            state.save_ledger(state.ledger())  # A log without a ledger would count as damaged.
        self.ledger.writes = write.number
        state.save_write(write)
        for storage, own in shares:
            storage.stage(own)
        stage(state.ledger_path, records.encoded(self.ledger), PRIVATE_FILE)
        for storage, own in shares:
            storage.carry_out(own)
        put_in_place(state.ledger_path)


def _recover(state: State) -> str:
    """Put back an interrupted write, and say what was done. The caller holds the lock."""
    if not state.is_interrupted():
        return ""
    ledger = state.ledger()
    if state.write_path(ledger.writes + 2).exists():  # No crash leaves two writes uncounted.
        raise DreamError(f"{state.ledger_path} is older than the writes on record.", state.if_damaged)
    write = state.load_write(ledger.writes + 1)
    if _was_finished(state, write):
        state.save_ledger(replace(ledger, writes=write.number))
        return f"{state.ledger_path} lacked the last {write.action}, as one from a backup may. That write stands."
    if not state.store.is_dir() and any(file.before for file in write.files_in("store")):
        raise _stuck(write, f"{state.store} is missing.", f"Put it back, or move {state.folder} away to start afresh.")
    try:
        edited = _roll_back(state, write)
    except OSError as error:
        raise _stuck(write, _cannot_write(error, state), "Free some space or fix the permissions.") from None
    except DreamError as error:
        raise _stuck(write, str(error), error.hint) from None
    kept = f" Edits made since are kept; check {', '.join(edited)}." if edited else ""
    return f"An interrupted {write.action} was rolled back; the store is as it was before it.{kept}"


def _was_finished(state: State, write: Write) -> bool:
    """Return whether the files are written though no ledger is staged, which no crash leaves behind."""
    if is_staged(state.ledger_path):
        return False
    found = [(file, read_or_none(Path(file.path))) for file in write.files_in("instruction-file")]
    if in_store := write.files_in("store"):
        disk = open_storage(state.store).read().disk
        found += [(file, disk.bytes_or_none(nfc(file.path))) for file in in_store]
    is_written = any(data == state.blob(file.after) for file, data in found)
    return is_written and all(data != state.blob(file.before) for file, data in found)


def _roll_back(state: State, write: Write) -> list[str]:
    """Return the files that somebody has edited since the write. They keep those edits."""
    edits = [
        FileEdit(file.path, state.blob(file.before), state.blob(file.after), file.mode, file.storage)
        for file in write.files
    ]
    shares = _storages_of(state, edits)
    # Files take their places in order, and none before the ledger is staged.
    is_staged_by_edit = {edit: storage.is_staged(edit) for storage, own in shares for edit in own}
    reached = list(takewhile(lambda edit: not is_staged_by_edit[edit], is_staged_by_edit))
    had_begun, edited = is_staged(state.ledger_path), []
    for storage, own in reversed(_storages_of(state, reached)):
        edited += storage.roll_back(own, had_begun=had_begun)
    unstage(state.ledger_path)
    for storage, own in reversed(shares):
        storage.tidy(own)
    remove_empty_folders(write.new_folders)
    remove_file(state.write_path(write.number))
    return edited


def _storages_of(state: State, edits: Sequence[FileEdit]) -> list[tuple[Storage, list[FileEdit]]]:
    """Return each storage that the edits touch with its share of them, in the order of writing."""
    storages: dict[StorageName, Storage] = {
        "instruction-file": InstructionFileStorage(),  # A promoted rule is in place before its note goes.
        "store": open_storage(state.store),
    }
    shares = ((storage, [edit for edit in edits if edit.storage == name]) for name, storage in storages.items())
    return [(storage, own) for storage, own in shares if own]


def _cannot_write(error: OSError, state: State) -> str:
    return f"Cannot write {error.filename or state.store}: {error.strerror}."


def _stuck(write: Write, cause: str, remedy: str) -> DreamError:
    return DreamError(
        f"The last {write.action} stopped partway, and cannot be rolled back yet. {cause}",
        f"No text is lost. {remedy} The next dream command tries again.",
    )


def _one_per_id(changes: list[Change]) -> list[Change]:
    """Return the last change of each id, in the place of the first."""
    return list({change.id: change for change in changes}.values())
