"""Writes to a folder of notes, a beads database, or a project's instruction file."""

from pathlib import Path

from dream.store.layout import BEADS
from dream.store.storage.folder import FolderStorage
from dream.store.storage.protocol import NoteStorage


def open_storage(root: Path) -> NoteStorage:
    """Return the storage that keeps the store at `root`. Nothing is read from it yet."""
    # A link or a redirect may have led to a beads folder of another name.
    has_database = (root / "metadata.json").is_file() and any((root / n).is_dir() for n in ("dolt", "embeddeddolt"))
    if root.name == BEADS or has_database:
        from dream.store.storage.beads import BeadsStorage  # Most stores never need it, and `prime` must start fast.

        return BeadsStorage(root)
    return FolderStorage(root)
