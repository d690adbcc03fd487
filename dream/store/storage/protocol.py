"""Says what a transaction asks of a place that it writes to."""

from dataclasses import dataclass
from typing import Literal, Protocol

from dream.store.layout import IN_PROJECT
from dream.store.store import Store, Traits
from dream.store.writable import bytes_to_save
from dream.util.files import mode_of

StorageName = Literal["store", "instruction-file"]


@dataclass(frozen=True)
class FileEdit:
    """An edit holds a file's bytes before and after a write. None means that there is no such file."""

    path: str
    before: bytes | None
    after: bytes | None
    mode: int | None = None
    storage: StorageName = "store"
    new_folders: tuple[str, ...] = ()
    """These folders have to be made for the file, outermost first. `Storage.snapshot` finds them."""


class Storage(Protocol):
    """A write takes the first three steps in order. The recovery of an interrupted write takes the others."""

    def snapshot(self, edits: list[FileEdit]) -> list[FileEdit]:
        """Check that the edits can be made, and return them as they are to be logged, in the order of writing."""

    def stage(self, edits: list[FileEdit]) -> None:
        """Do what needs space and permission, without changing any file."""

    def carry_out(self, edits: list[FileEdit]) -> None:
        """Make the edits. Raise DreamError at a file that has changed since it was read."""

    def is_staged(self, edit: FileEdit) -> bool:
        """Return whether the edit was staged and never carried out."""

    def roll_back(self, edits: list[FileEdit], *, had_begun: bool) -> list[str]:
        """Put the files back, and return those that somebody has edited since. They keep those edits.

        `had_begun` is false if the write stopped before it could carry out anything.
        """

    def tidy(self, edits: list[FileEdit]) -> None:
        """Remove what was staged and not used."""


class NoteStorage(Storage, Protocol):
    """This kind of storage keeps a whole store, and can read it."""

    traits: Traits

    def read(self) -> Store:
        """Return the store as it stands now."""


def edit_of(store: Store, path: str, after: bytes | None, mode: int | None) -> FileEdit:
    """Return the edit that writes `after` over the file as the store read it."""
    if path.startswith(IN_PROJECT):
        file = store.disk.location(path)
        return FileEdit(str(file), store.disk.bytes_or_none(path), after, mode or mode_of(file), "instruction-file")
    return FileEdit(store.disk.saved_name(path), store.disk.bytes_or_none(path), after, mode)


def edits_of(draft: Store) -> list[FileEdit]:
    """Return the edits that save a draft. A moved file takes its mode along."""
    modes = {target: mode_of(draft.disk.location(path)) for target, path in draft.moved_from.items()}
    changed = draft.changed_from(Store(draft.disk))
    return [edit_of(draft, path, bytes_to_save(draft, path), modes.get(path)) for path in changed]
