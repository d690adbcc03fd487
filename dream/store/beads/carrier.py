"""Carries a logged write to bd, row by row. bd has no transaction, so each step is checked."""

from collections.abc import Mapping

from dream.base.bd import MEMORY, Bd
from dream.base.encodings import decode
from dream.base.errors import DreamError
from dream.base.text import with_newlines
from dream.data.ledger import FileState, Write
from dream.store.beads.memories import BeadsDisk
from dream.store.beads.rows import aside_prefix, files_in, rows_of
from dream.store.disk import Disk
from dream.store.keys import LONGEST_KEY, MOST_BYTES
from dream.store.layout import DROPPED_LINES, INDEX, SHELF, is_note
from dream.store.state import State


class BeadsCarrier:
    def __init__(self, state: State) -> None:
        self._state, self._bd = state, Bd(state.store)
        self._found: Mapping[str, str] = {}

    def snapshot(
        self, write: Write, disk: Disk, contents: Mapping[str, bytes | None], modes: Mapping[str, int | None]
    ) -> None:
        paths = sorted(contents.keys() - {INDEX, DROPPED_LINES})
        if not paths:
            return
        current = BeadsDisk(self._state.store)  # This checks the destination again.
        self._found = current.rows
        before = {path: _bytes_in(disk, path) for path in paths}
        freed = {row for path in paths for row in rows_of(path, _text(before[path]))}
        taken = {row for row in current.rows if row.startswith(MEMORY)} - freed
        for path in paths:
            if _bytes_in(current, path) != before[path]:
                raise _changed(path)
            rows = rows_of(path, _text(contents[path]))
            _require_storable(path, rows, taken)
            taken |= rows.keys()
            # The log holds the file as it will read back, which is what undo compares.
            after = files_in(rows)[path].encode() if rows else None
            write.files.append(FileState(path, self._state.keep_blob(before[path]), self._state.keep_blob(after)))

    def stage(self, files: list[FileState]) -> None:
        """bd has no way to prepare a write."""

    def tidy(self, files: list[FileState]) -> None:
        """So nothing is left over either."""

    def carry_out(self, files: list[FileState]) -> None:
        wanted: dict[str, str | None] = {}
        for file in files:
            wanted |= dict.fromkeys([*self._rows(file.path, file.before), *self._asides(file, self._found)])
        for file in files:
            wanted |= self._rows(file.path, file.after)
        self._bring_about(wanted, self._found)

    def roll_back(self, files: list[FileState]) -> list[str]:
        if not files:
            return []
        self._bd.require_destination()
        found, wanted, edited = self._bd.rows(), dict[str, str | None](), []
        for file in files:
            before, after = self._rows(file.path, file.before), self._rows(file.path, file.after)
            rows = {*before, *after, *self._asides(file, found)}
            if any(row.startswith(MEMORY) and found.get(row) not in (before.get(row), after.get(row)) for row in rows):
                edited.append(file.path)
                rows = {row for row in rows if not row.startswith(MEMORY)}
            wanted |= {row: before.get(row) for row in rows}
        self._bring_about(wanted, found)
        return edited

    def _bring_about(self, wanted: Mapping[str, str | None], found: Mapping[str, str]) -> None:
        """Old text is saved and read back before its memory changes, and removed only after that is restored."""
        steps = {row: value for row, value in wanted.items() if found.get(row) != value}
        memories = {row: value for row, value in steps.items() if row.startswith(MEMORY)}
        saving = {row: value for row, value in steps.items() if row not in memories and value is not None}
        clearing = {row: value for row, value in steps.items() if row not in memories and value is None}
        phases: list[Mapping[str, str | None]] = [saving, memories, clearing]
        for phase in filter(None, phases):
            for row, value in sorted(phase.items(), key=lambda step: step[1] is None):
                if row in memories and self._bd.memory(row.removeprefix(MEMORY)) != found.get(row):
                    raise _changed(f"The memory {row.removeprefix(MEMORY)}")
                self._bd.put(row, value)
            stored = self._bd.rows()
            if lost := [row for row, value in phase.items() if stored.get(row) != value]:
                raise DreamError(f"bd accepted {lost[0]}, but does not give it back.", "Run `bd doctor`.")

    def _rows(self, path: str, blob: str) -> dict[str, str]:
        return rows_of(path, _text(self._state.blob(blob)))

    def _asides(self, file: FileState, found: Mapping[str, str]) -> list[str]:
        texts = filter(None, (_text(self._state.blob(blob)) for blob in (file.before, file.after)))
        prefixes = tuple(aside_prefix(file.path, text) for text in texts)
        return [row for row in found if row.startswith(prefixes)]


def _bytes_in(disk: Disk, path: str) -> bytes | None:
    return disk.read_bytes(path) if path in disk.locations else None


def _text(data: bytes | None) -> str | None:
    if data is None:
        return None
    text = decode(data)[0].encode("utf-8", "replace").decode()
    return with_newlines(text) if text.startswith("---\r") else text


def _require_storable(path: str, rows: Mapping[str, str], taken: set[str]) -> None:
    if rows and not (is_note(path) or path.startswith(SHELF)):
        raise DreamError(f"beads has no place for {path}. Nothing was written.", "Leave that change out.")
    for row, value in rows.items():
        key = row.removeprefix(MEMORY)
        faults = {
            "another memory has that key": row in taken,
            f"a key has at most {LONGEST_KEY} characters": len(key) > LONGEST_KEY,
            f"a memory has at most {MOST_BYTES:,} bytes": len(value.encode()) > MOST_BYTES,
            "it would be empty": not value.strip(),
            "it holds a NUL character": "\0" in key + value,
        }
        if key != row and (fault := next((fault for fault, applies in faults.items() if applies), "")):
            raise DreamError(
                f"beads cannot hold {key[:80]}: {fault}. Nothing was written.", "Reword it, or leave that change out."
            )


def _changed(what: str) -> DreamError:
    return DreamError(
        f"{what} changed in beads after the diff was made. Nothing was written.",
        "Run the command again to see a diff against the memory as it is now.",
    )
