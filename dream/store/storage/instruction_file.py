"""Writes a project's instruction file, such as AGENTS.md, in the same transaction as the store."""

from pathlib import Path

from dream.store.storage.folder import PlainFiles
from dream.store.storage.protocol import FileEdit
from dream.util.errors import DreamError
from dream.util.paths import resolved


class InstructionFileStorage(PlainFiles):
    def location(self, edit: FileEdit) -> Path:
        return Path(edit.path)

    def snapshot(self, edits: list[FileEdit]) -> list[FileEdit]:
        for edit in edits:
            _require_no_link(self.location(edit))
        return edits


def read_instruction_file(path: Path) -> bytes | None:
    """Return the file's bytes, or None if there is no such file. `path` must have been resolved when it was chosen."""
    _require_no_link(path)
    return path.read_bytes() if path.exists() else None


def _require_no_link(path: Path) -> None:
    if resolved(path) != path or path.is_symlink():
        raise DreamError(f"{path} is now reached through a symlink. Nothing was written.", "Replace the link.")
