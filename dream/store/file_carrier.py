"""Carries a logged write to a folder of Markdown files."""

from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path

from dream.base.encodings import decode
from dream.base.errors import DreamError
from dream.base.files import is_staged, mode_of, put_in_place, remove_file, remove_scratch_files, replace_file, stage
from dream.base.paths import is_within, resolved
from dream.data.ledger import FileState, Write
from dream.store.disk import Disk
from dream.store.layout import INDEX, SHELF, is_sub_index
from dream.store.revert import without_change
from dream.store.state import State


class FileCarrier:
    def __init__(self, state: State) -> None:
        self._state = state

    def snapshot(
        self, write: Write, disk: Disk, contents: Mapping[str, bytes | None], modes: Mapping[str, int | None]
    ) -> None:
        for path, data in sorted(contents.items(), key=_write_order):
            location = disk.location(path)
            if location.is_symlink() or not is_within(location, disk.root):
                raise DreamError(f"{location} is reached through a symlink. Nothing was written.", "Replace the link.")
            expected = disk.read_bytes(path) if path in disk.locations else None
            _require_unchanged(location, expected)
            mode = mode_of(location) or modes.get(path)
            name = location.relative_to(disk.root).as_posix()
            write.files.append(FileState(name, self._state.keep_blob(expected), self._state.keep_blob(data), mode))
            if data is not None:
                missing = [str(folder) for folder in reversed(location.parents) if not folder.exists()]
                write.new_folders += [folder for folder in missing if folder not in write.new_folders]

    def stage(self, files: list[FileState]) -> None:
        for file in files:
            if (data := self._state.blob(file.after)) is not None:
                self._location(file).parent.mkdir(parents=True, exist_ok=True)
                stage(self._location(file), data, file.mode)

    def carry_out(self, files: list[FileState]) -> None:
        for file in files:
            _require_unchanged(self._location(file), self._state.blob(file.before))
            (put_in_place if file.after else remove_file)(self._location(file))

    def roll_back(self, files: list[FileState]) -> list[str]:
        # Files take their places in order, and none before the ledger is staged.
        reached = list(takewhile(lambda file: not is_staged(self._location(file)), files))
        had_begun, edited, keeps_shelf = is_staged(self._state.ledger_path), [], False
        for file in reversed(reached):
            location = self._location(file)
            if resolved(location) != location:  # A link has taken the place of the file or of its folder.
                edited.append(file.path)
                continue
            found, before, after = _read(location), self._state.blob(file.before), self._state.blob(file.after)
            if found not in (before, after):
                edited.append(file.path)
                keeps_shelf = keeps_shelf or after is None
                base = (before or b"") if file.path == INDEX else before  # A new index is a list like any other.
                _restore(location, found, _without_the_write(found, base, after) if had_begun else found, file.mode)
            elif keeps_shelf and before is None and file.path.startswith(SHELF) and found is not None:
                edited.append(file.path)  # Another note has its old name now, so this may be the only copy.
            else:
                _restore(location, found, before, file.mode)
        return edited

    def tidy(self, files: list[FileState]) -> None:
        for folder in dict.fromkeys(self._location(file).parent for file in reversed(files)):
            if resolved(folder) == folder:
                remove_scratch_files(folder)

    def _location(self, file: FileState) -> Path:
        return self._state.store / file.path


def _restore(location: Path, found: bytes | None, wanted: bytes | None, mode: int | None) -> None:
    if wanted is None and found is not None:
        remove_file(location)
    elif wanted is not None and wanted != found:
        location.parent.mkdir(parents=True, exist_ok=True)
        replace_file(location, wanted, mode)


def _without_the_write(found: bytes | None, before: bytes | None, after: bytes | None) -> bytes | None:
    """Somebody has edited the file since it was written, so only the write is taken out."""
    if found is None or before is None or after is None:
        return found
    text, encoding = decode(found)
    return encoding.encode(without_change(text, decode(before)[0], decode(after)[0]))


def _write_order(item: tuple[str, bytes | None]) -> tuple[bool, bool, bool, str]:
    """Notes before the indexes that link to them, and removals last, so that no link is ever dead."""
    path, data = item
    return data is None, path == INDEX, is_sub_index(path), path


def _read(location: Path) -> bytes | None:
    return location.read_bytes() if location.is_file() else None


def _require_unchanged(location: Path, expected: bytes | None) -> None:
    if _read(location) != expected:
        raise DreamError(
            f"{location} changed after the diff was made. Nothing was written.",
            "Run the command again to see a diff against the file as it is now.",
        )
