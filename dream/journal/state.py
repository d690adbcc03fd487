"""Reads and writes the private state directory of one store: its ledger, its log of writes, and their snapshots."""

import os
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from dream.util import records
from dream.util.errors import DreamError
from dream.util.files import exclusively, write_private
from dream.util.paths import resolved, state_home
from dream.util.text import digest
from dream.util.words import slug

# These types bring every kind of change with them, which a command that only reads the notes should not wait for.
if TYPE_CHECKING:
    from dream.journal.ledger import Ledger, Write

ANSWERS, RUNS = "answers", "runs"


@dataclass
class _LedgerCount:
    VERSION: ClassVar[int] = 1

    writes: int = 0


class State:
    def __init__(self, store: Path, original: "State | None" = None, project: Path | None = None) -> None:
        """Name the paths. `original` is the main checkout's state, where a worktree has its own copy of the store."""
        self.store, self._original, self.project = resolved(store), original, project
        name = slug(self.store.parent.name[-40:]) or "store"
        self.folder = state_home() / f"{name}-{digest(str(self.store), 12)}"
        self.ledger_path = self.folder / "ledger.json"
        self.answers_folder = self.folder / ANSWERS
        self.batches_path = self.folder / "batches.json"
        self.vectors_path = self.folder / "vectors.json"
        self.snooze_path = self.folder / "snooze.json"
        self.purge_marker = self.folder / "purging"
        """This empty file is there until a purge has been through the whole state directory."""
        self.runs_folder = self.folder / RUNS
        self._loaded: dict[int, Write] = {}
        self._if_damaged = f"The store is untouched. Move {self.folder} away to start afresh; undo needs it."

    def locked(self) -> AbstractContextManager[None]:
        return exclusively(self.folder / "lock", "Another dream command is writing to this store.")

    def ledger(self) -> "Ledger":
        from dream.journal.ledger import Ledger

        path = self.ledger_path
        if path.exists():
            return records.load(path, Ledger, self._if_damaged)
        if self.write_path(1).exists():
            raise DreamError(f"{path} is missing, though earlier writes are on record.", self._if_damaged)
        with suppress(DreamError):
            if self._original:
                inherited = self._original.ledger()
                return Ledger(str(self.store), read=inherited.read, signals=inherited.signals)
        return Ledger(str(self.store))

    def save_ledger(self, ledger: "Ledger") -> None:
        records.save(self.ledger_path, ledger)

    def write_path(self, number: int) -> Path:
        return self.folder / "writes" / f"{number:06}.json"

    def count_of_writes(self) -> int:
        if self.ledger_path.exists():
            return records.load(self.ledger_path, _LedgerCount, self._if_damaged).writes
        return self.ledger().writes if self.write_path(1).exists() else 0

    def may_be_half_written(self) -> bool:
        try:
            return self.is_interrupted() or self.purge_marker.exists()
        except (DreamError, OSError):
            return False  # The store works without its state, and the commands that need it will say what is wrong.

    def is_interrupted(self) -> bool:
        """Return whether a write is on record that the ledger does not count."""
        return self.write_path(self.count_of_writes() + 1).exists()

    def require_current_ledger(self) -> None:
        """Check that the ledger is not from a backup, behind which a finished write would be rolled back."""
        if self.write_path(self.ledger().writes + 2).exists():
            raise DreamError(f"{self.ledger_path} is older than the writes on record.", self._if_damaged)

    def load_write(self, number: int) -> "Write":
        from dream.journal.ledger import Write

        write = records.load(self.write_path(number), Write, self._if_damaged)
        for file in write.files:
            if os.path.isabs(file.path):  # Older records name no storage.
                file.storage = "instruction-file"
        return write

    def save_write(self, write: "Write") -> None:
        records.save(self.write_path(write.number), write)

    def standing_writes(self) -> "list[Write]":
        """Return the writes that no undo has taken back, oldest first."""
        writes = self.writes()
        undone = {write.undoes for write in writes}
        return [write for write in writes if write.action != "undo" and write.number not in undone]

    def writes(self) -> "list[Write]":
        """Return the writes that the ledger counts. Each is read once, since only a purge changes one."""
        numbers = range(1, self.ledger().writes + 1)
        self._loaded |= {number: self.load_write(number) for number in numbers if number not in self._loaded}
        return [self._loaded[number] for number in numbers]

    def blob_path(self, name: str) -> Path:
        return self.folder / "blobs" / name

    def keep_blob(self, data: bytes | None) -> str:
        if data is None:
            return ""
        name = digest(data)
        path = self.blob_path(name)
        if not path.exists() or path.read_bytes() != data:
            write_private(path, data)
        return name

    def blob(self, name: str) -> bytes | None:
        if not name:
            return None
        path = self.blob_path(name)
        data = path.read_bytes() if path.exists() else None
        if data is None or digest(data) != name:
            raise DreamError(f"The snapshot {path} is missing or damaged.", self._if_damaged)
        return data
