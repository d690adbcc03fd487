"""The one write path: snapshot, log, write, and only then count the write in the ledger.

Saving the ledger is the commit point. A write that is on record but not counted there was
interrupted, and `recover` puts its files back.
"""

from collections.abc import Mapping
from typing import Protocol

from dream.base import records
from dream.base.errors import DreamError
from dream.base.files import mode_of, put_in_place, remove_empty_folders, remove_file, unstage
from dream.data.ledger import FileState, Ledger, Write
from dream.store.disk import Disk
from dream.store.file_carrier import FileCarrier
from dream.store.folder import Store
from dream.store.layout import is_beads
from dream.store.state import State


class Carrier(Protocol):
    """Takes a write to where the store is kept: a folder, or a beads database."""

    def snapshot(
        self, write: Write, disk: Disk, contents: Mapping[str, bytes | None], modes: Mapping[str, int | None]
    ) -> None:
        """Enter each file in the write, as it is and as it will be. Refuses one that has changed."""

    def stage(self, files: list[FileState]) -> None:
        """Do what needs space and permission, without changing the store."""

    def carry_out(self, files: list[FileState]) -> None: ...

    def roll_back(self, files: list[FileState]) -> list[str]:
        """Returns the files that were edited since. They keep those edits."""

    def tidy(self, files: list[FileState]) -> None:
        """Remove what was staged and not used."""


def commit(
    state: State,
    ledger: Ledger,
    write: Write,
    disk: Disk,
    contents: Mapping[str, bytes | None],
    modes: Mapping[str, int | None] | None = None,
) -> None:
    """Write the contents (None removes a file) over the files as `disk` read them. Needs the lock."""
    if outcome := recover(state):
        raise DreamError(f"{outcome} Nothing else was written.", "Run this command again.")
    carrier = _carrier(state)
    try:
        carrier.snapshot(write, disk, contents, modes or {})
        if not state.ledger_path.exists():
            state.save_ledger(state.ledger())
        write.number = ledger.writes = ledger.writes + 1
        records.save(state.write_path(write.number), write)
        shares = _shares(state, carrier, write)
        for own_carrier, files in shares:
            own_carrier.stage(files)
        state.stage_ledger(ledger)
        for own_carrier, files in shares:
            own_carrier.carry_out(files)
        put_in_place(state.ledger_path)
    except OSError as error:
        recover(state)
        raise DreamError(
            f"{_cannot_write(error, state)} The store is as it was.",
            "Free some space or fix the permissions, then try again.",
        ) from None
    except BaseException:
        recover(state)
        raise


def edits_of(draft: Store) -> tuple[dict[str, bytes | None], dict[str, int | None]]:
    """A draft's unsaved contents, and the modes that moved files take along."""
    contents = {path: draft.encoded(path) for path in draft.changed_from(Store(draft.disk))}
    return contents, {target: mode_of(draft.disk.location(path)) for target, path in draft.moved_from.items()}


def recover(state: State) -> str:
    """Put back an interrupted write, and say what was done. Needs the lock."""
    if not state.is_interrupted():
        return ""
    state.require_current_ledger()
    write = state.load_write(state.ledger().writes + 1)
    if not state.store.is_dir() and any(file.before and not file.is_outside for file in write.files):
        raise _stuck(write, f"{state.store} is missing.", f"Put it back, or move {state.folder} away to start afresh.")
    shares = _shares(state, _carrier(state), write)
    try:
        edited = [path for carrier, files in shares for path in carrier.roll_back(files)]
        unstage(state.ledger_path)
        for carrier, files in shares:
            carrier.tidy(files)
        remove_empty_folders(write.new_folders)
        remove_file(state.write_path(write.number))
    except OSError as error:
        raise _stuck(write, _cannot_write(error, state), "Free some space or fix the permissions.") from None
    except DreamError as error:
        raise _stuck(write, str(error), error.hint) from None
    kept = f" Edits made since are kept; check {', '.join(edited)}." if edited else ""
    return f"An interrupted {write.action} was rolled back; the store is as it was before it.{kept}"


def _cannot_write(error: OSError, state: State) -> str:
    return f"Cannot write {error.filename or state.store}: {error.strerror}."


def _stuck(write: Write, cause: str, remedy: str) -> DreamError:
    return DreamError(
        f"The last {write.action} stopped partway, and cannot be rolled back yet. {cause}",
        f"No text is lost. {remedy} The next dream command tries again.",
    )


def _carrier(state: State) -> Carrier:
    if not is_beads(state.store):
        return FileCarrier(state)
    from dream.store.beads.carrier import BeadsCarrier

    return BeadsCarrier(state)


def _shares(state: State, carrier: Carrier, write: Write) -> list[tuple[Carrier, list[FileState]]]:
    """An instruction file is a file even where the store is not."""
    if isinstance(carrier, FileCarrier):
        return [(carrier, write.files)]
    outside = [file for file in write.files if file.is_outside]
    return [(FileCarrier(state), outside), (carrier, [file for file in write.files if not file.is_outside])]
