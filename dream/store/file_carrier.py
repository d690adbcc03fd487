"""Carries a logged write to a folder of Markdown files."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from dream.base.encodings import decode
from dream.base.errors import DreamError
from dream.base.files import mode_of, remove_file, remove_scratch_files, replace_file, staged_file
from dream.base.paths import is_within, resolved
from dream.data.ledger import FileState, Write
from dream.store.disk import Disk
from dream.store.layout import INDEX, is_sub_index
from dream.store.patches import without_change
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

    def carry_out(self, files: list[FileState]) -> None:
        """Every new file is on the disk before the first takes its place, so that a full disk stops it in time."""
        with ExitStack() as staging:
            steps = [self._stage(file, staging) for file in files]
            for file, step in zip(files, steps, strict=True):
                _require_unchanged(self._state.store / file.path, self._state.blob(file.before))
                step()

    def roll_back(self, files: list[FileState]) -> list[str]:
        edited = []
        for place, file in reversed(list(enumerate(files))):
            location = self._state.store / file.path
            if resolved(location) != location:  # A link has taken the place of the file or of its folder.
                edited.append(file.path)
                continue
            remove_scratch_files(location.parent)
            found, before, after = _read(location), self._state.blob(file.before), self._state.blob(file.after)
            if found == after:
                _restore(location, found, before, file.mode)
            elif found != before:
                edited.append(file.path)
                # Files are written in order, so the write cannot have got past one that is as it was.
                if not any(map(self._is_as_before, files[:place])):
                    _restore(location, found, _without_the_write(found, before, after), file.mode)
        return edited

    def _is_as_before(self, file: FileState) -> bool:
        return file.before != file.after and _read(self._state.store / file.path) == self._state.blob(file.before)

    def _stage(self, file: FileState, staging: ExitStack) -> Callable[[], None]:
        location, data = self._state.store / file.path, self._state.blob(file.after)
        if data is None:
            return lambda: remove_file(location)
        location.parent.mkdir(parents=True, exist_ok=True)
        return staging.enter_context(staged_file(location, data, file.mode))


def _restore(location: Path, found: bytes | None, wanted: bytes | None, mode: int | None) -> None:
    if wanted is None and found is not None:
        remove_file(location)
    elif wanted is not None and wanted != found:
        location.parent.mkdir(parents=True, exist_ok=True)
        replace_file(location, wanted, mode)


def _without_the_write(found: bytes | None, before: bytes | None, after: bytes | None) -> bytes | None:
    """Somebody has edited the file since. If they began from what the write left, only the write is taken out."""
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
