"""Rolls back an interrupted write. Every command looks for one before it reads a store, and looking is cheap."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from dream.base.errors import DreamError
from dream.base.files import is_staged, remove_empty_folders, remove_file, unstage
from dream.journal.ledger import Write
from dream.journal.state import State
from dream.store.storage import open_storage
from dream.store.storage.instruction_file import InstructionFileStorage
from dream.store.storage.protocol import FileEdit, Storage, StorageName

_UNFINISHED_PURGE = "A purge was interrupted, so copies may remain. Run the same `dream forget --purge` again."


def may_be_half_written(store: Path) -> bool:
    try:
        state = State(store)
        return state.is_interrupted() or state.purge_marker.exists()
    except (DreamError, OSError):
        return False  # The store works without its state, and the commands that need it will say what is wrong.


def finish_recovery(store: Path) -> str:
    """Roll back an interrupted write, if there is one, and say so."""
    if not may_be_half_written(store):
        return ""
    state = State(store)
    try:
        with state.locked():
            return f"{recover(state)} {_UNFINISHED_PURGE if state.purge_marker.exists() else ''}".strip()
    except (DreamError, OSError) as error:
        # The notes can still be read, and a command that writes will stop.
        return f"The store may be half written. {error} {getattr(error, 'hint', '')}".rstrip()


def recover(state: State) -> str:
    """Put back an interrupted write, and say what was done. The caller holds the lock."""
    if not state.is_interrupted():
        return ""
    state.require_current_ledger()
    write = state.load_write(state.ledger().writes + 1)
    if not state.store.is_dir() and any(file.before for file in write.files_in("store")):
        raise _stuck(write, f"{state.store} is missing.", f"Put it back, or move {state.folder} away to start afresh.")
    try:
        edited = _roll_back(state, write)
    except OSError as error:
        raise _stuck(write, cannot_write(error, state), "Free some space or fix the permissions.") from None
    except DreamError as error:
        raise _stuck(write, str(error), error.hint) from None
    kept = f" Edits made since are kept; check {', '.join(edited)}." if edited else ""
    return f"An interrupted {write.action} was rolled back; the store is as it was before it.{kept}"


def storages_of(state: State, edits: Sequence[FileEdit]) -> list[tuple[Storage, list[FileEdit]]]:
    """Return each storage that the edits touch with its share of them, in the order of writing."""
    storages: dict[StorageName, Storage] = {
        "instruction-file": InstructionFileStorage(),  # A promoted rule is in place before its note goes.
        "store": open_storage(state.store),
    }
    shares = ((storage, [edit for edit in edits if edit.storage == name]) for name, storage in storages.items())
    return [(storage, own) for storage, own in shares if own]


def cannot_write(error: OSError, state: State) -> str:
    return f"Cannot write {error.filename or state.store}: {error.strerror}."


def _roll_back(state: State, write: Write) -> list[str]:
    """Return the files that somebody has edited since the write. They keep those edits."""
    shares = storages_of(state, [state.load_snapshot(file) for file in write.files])
    # Files take their places in order, and none before the ledger is staged.
    is_staged_by_edit = {edit: storage.is_staged(edit) for storage, own in shares for edit in own}
    reached = list(takewhile(lambda edit: not is_staged_by_edit[edit], is_staged_by_edit))
    had_begun, edited = is_staged(state.ledger_path), []
    for storage, own in reversed(storages_of(state, reached)):
        edited += storage.roll_back(own, had_begun)
    unstage(state.ledger_path)
    for storage, own in reversed(shares):
        storage.tidy(own)
    remove_empty_folders(write.new_folders)
    remove_file(state.write_path(write.number))
    return edited


def _stuck(write: Write, cause: str, remedy: str) -> DreamError:
    return DreamError(
        f"The last {write.action} stopped partway, and cannot be rolled back yet. {cause}",
        f"No text is lost. {remedy} The next dream command tries again.",
    )
