"""Carries out a write in a folder of notes or in a project's instruction file, and says what any storage must do.

A file is staged beside its place, and then renamed into it. `beads.py` has the third storage.
"""

from dataclasses import replace
from pathlib import Path
from typing import Protocol

from dream.store.layout import BEADS, INDEX, is_shelved, is_sub_index
from dream.store.store import Disk, Store, StoreTraits
from dream.store.writable import FileEdit
from dream.util.encodings import decode
from dream.util.errors import DreamError
from dream.util.files import (
    is_staged,
    mode_of,
    put_in_place,
    read_or_none,
    remove_empty_folders,
    remove_file,
    remove_scratch_files,
    replace_file,
    stage,
)
from dream.util.paths import is_within, resolved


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

    traits: StoreTraits

    def read(self) -> Store:
        """Return the store as it stands now."""


def open_storage(root: Path) -> NoteStorage:
    """Return the storage that keeps the store at `root`. Nothing is read from it yet."""
    # A link or a redirect may have led to a beads folder of another name.
    has_database = (root / "metadata.json").is_file() and any((root / n).is_dir() for n in ("dolt", "embeddeddolt"))
    if root.name == BEADS or has_database:
        from dream.store.beads import BeadsStorage  # Most stores never need it, and `prime` must start fast.

        return BeadsStorage(root)
    return FolderStorage(root)


class _PlainFiles:
    """Takes the steps of a write that are the same for a note and for an instruction file."""

    _root = Path()

    def _location(self, edit: FileEdit) -> Path:
        return self._root / edit.path

    def stage(self, edits: list[FileEdit]) -> None:
        for edit in edits:
            if edit.after is not None:
                self._location(edit).parent.mkdir(parents=True, exist_ok=True)
                stage(self._location(edit), edit.after, edit.mode)

    def carry_out(self, edits: list[FileEdit]) -> None:
        for edit in edits:
            _require_unchanged(self._location(edit), edit.before)
            (remove_file if edit.after is None else put_in_place)(self._location(edit))

    def is_staged(self, edit: FileEdit) -> bool:
        return is_staged(self._location(edit))

    def roll_back(self, edits: list[FileEdit], *, had_begun: bool) -> list[str]:
        edited, keeps_shelf = [], False
        for edit in reversed(edits):
            location = self._location(edit)
            if resolved(location) != location:  # A link has taken the place of the file or of its folder.
                edited.append(edit.path)
                continue
            found = read_or_none(location)
            if found not in (edit.before, edit.after):
                edited.append(edit.path)
                keeps_shelf = keeps_shelf or edit.after is None
                _restore(location, found, _without_the_edit(found, edit) if had_begun else found, edit.mode)
            elif keeps_shelf and edit.before is None and is_shelved(edit.path) and found is not None:
                edited.append(edit.path)  # Another note has its old name now, so this may be the only copy.
            else:
                _restore(location, found, edit.before, edit.mode)
        return edited

    def tidy(self, edits: list[FileEdit]) -> None:
        for folder in dict.fromkeys(self._location(edit).parent for edit in reversed(edits)):
            if resolved(folder) == folder:
                remove_scratch_files(folder)


class FolderStorage(_PlainFiles):
    traits = Disk.traits

    def __init__(self, root: Path) -> None:
        self._root = root

    def read(self) -> Store:
        disk = Disk(self._root)
        if INDEX not in disk.locations and (twin := disk.other_spelling(INDEX)):
            raise DreamError(
                f"The index in {self._root} is named {twin}. Only this file system takes that for {INDEX}.",
                f"Rename it to {INDEX}.",
            )
        return Store(disk)

    def carry_out(self, edits: list[FileEdit]) -> None:
        super().carry_out(edits)
        emptied = (Path(edit.path) for edit in edits if edit.after is None and is_shelved(edit.path))
        remove_empty_folders(sorted({self._root / folder for path in emptied for folder in path.parents[:-1]}))

    def snapshot(self, edits: list[FileEdit]) -> list[FileEdit]:
        return [self._checked(edit) for edit in sorted(edits, key=_write_order)]

    def _checked(self, edit: FileEdit) -> FileEdit:
        location = self._location(edit)
        if location.is_symlink() or not is_within(location, self._root):
            raise DreamError(f"{location} is reached through a symlink. Nothing was written.", "Replace the link.")
        _require_unchanged(location, edit.before)
        missing = tuple(str(folder) for folder in reversed(location.parents) if not folder.exists())
        return replace(edit, mode=mode_of(location) or edit.mode, new_folders=() if edit.after is None else missing)


class InstructionFileStorage(_PlainFiles):
    """An edit names its instruction file by the whole path."""

    def snapshot(self, edits: list[FileEdit]) -> list[FileEdit]:
        for edit in edits:
            _require_no_link(self._location(edit))
        return edits


def read_instruction_file(path: Path) -> bytes | None:
    """Return the file's bytes, or None if there is no such file. `path` must have been resolved when it was chosen."""
    _require_no_link(path)
    return path.read_bytes() if path.exists() else None


def _restore(location: Path, found: bytes | None, wanted: bytes | None, mode: int | None) -> None:
    if wanted is None and found is not None:
        remove_file(location)
    elif wanted is not None and wanted != found:
        location.parent.mkdir(parents=True, exist_ok=True)
        replace_file(location, wanted, mode)


def _without_the_edit(found: bytes | None, edit: FileEdit) -> bytes | None:
    """Return a file that somebody has edited since it was written, with only dream's edit taken out."""
    from dream.store.revert import without_change  # Every reader of a store loads this module, and few need that one.

    before = (edit.before or b"") if edit.path == INDEX else edit.before  # A new index is a list like any other.
    if found is None or before is None or edit.after is None:
        return found
    text, encoding = decode(found)
    if not encoding.is_exact:
        return found
    return encoding.encode(without_change(text, decode(before)[0], decode(edit.after)[0]))


def _write_order(edit: FileEdit) -> tuple[bool, bool, bool, str]:
    """Sort notes before the indexes that link to them, and removals last, so that no link is ever dead."""
    return edit.after is None, edit.path == INDEX, is_sub_index(edit.path), edit.path


def _require_unchanged(location: Path, expected: bytes | None) -> None:
    if read_or_none(location) != expected:
        raise DreamError(
            f"{location} changed after the diff was made. Nothing was written.",
            "Run the command again to see a diff against the file as it is now.",
        )


def _require_no_link(path: Path) -> None:
    if resolved(path) != path or path.is_symlink():
        raise DreamError(f"{path} is now reached through a symlink. Nothing was written.", "Replace the link.")
