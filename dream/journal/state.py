"""Reads and writes the private state directory of one store: its ledger, its log of writes, snapshots and place."""

import os
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from dream.util import records
from dream.util.errors import DreamError
from dream.util.files import exclusively, read_or_none, write_private
from dream.util.paths import resolved, state_home
from dream.util.system import stamp
from dream.util.text import digest
from dream.util.words import slug

# These types bring every kind of change with them, which a command that only reads the notes should not wait for.
if TYPE_CHECKING:
    from dream.journal.ledger import Ledger, Write

ANSWERS, RUNS = "answers", "runs"
PLACE = "place.json"
_GIT_FILES = ("description", "config", "HEAD", "packed-refs")
_MOST_STAMPS = 30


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
        self.if_damaged = f"The store is untouched. Move {self.folder} away to start afresh; undo needs it."

    def locked(self) -> AbstractContextManager[None]:
        return exclusively(self.folder / "lock", "Another dream command is writing to this store.")

    def ledger(self) -> "Ledger":
        from dream.journal.ledger import Ledger

        path = self.ledger_path
        if path.exists():
            return records.load(path, Ledger, self.if_damaged)
        if self.write_path(1).exists():
            raise DreamError(f"{path} is missing, though earlier writes are on record.", self.if_damaged)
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
            return records.load(self.ledger_path, _LedgerCount, self.if_damaged).writes
        return self.ledger().writes if self.write_path(1).exists() else 0

    def may_be_half_written(self) -> bool:
        try:
            return self.is_interrupted() or self.purge_marker.exists()
        except (DreamError, OSError):
            return False  # The store works without its state, and the commands that need it will say what is wrong.

    def is_interrupted(self) -> bool:
        """Return whether a write is on record that the ledger does not count."""
        return self.write_path(self.count_of_writes() + 1).exists()

    def load_write(self, number: int) -> "Write":
        from dream.journal.ledger import Write

        write = records.load(self.write_path(number), Write, self.if_damaged)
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
        if read_or_none(self.blob_path(name)) != data:
            write_private(self.blob_path(name), data)
        return name

    def blob(self, name: str) -> bytes | None:
        if not name:
            return None
        path = self.blob_path(name)
        data = read_or_none(path)
        if data is None or digest(data) != name:
            raise DreamError(f"The snapshot {path} is missing or damaged.", self.if_damaged)
        return data


@dataclass
class Place:
    """A place records where the store and the project are, so that they can be known again after a move.

    A move keeps the size and mtime of each file. A clone, or a project from the same template, has mtimes of its own.
    """

    VERSION: ClassVar[int] = 1

    store: str
    project: str
    store_stamps: dict[str, str] = field(default_factory=dict)
    project_stamps: dict[str, str] = field(default_factory=dict)
    former_projects: list[str] = field(default_factory=list)
    left_behind: str = ""
    """This store did not move with its project, as Claude Code's does not."""

    def has_store_moved_to(self, store: Path) -> bool:
        return not os.path.lexists(self.store) and _mostly_match(self.store_stamps, store)

    def has_project_moved_to(self, project: Path) -> bool:
        if os.path.lexists(self.project):
            return False
        # Everyday work rewrites some of git's files, so one that has stayed is enough.
        gits = {name: found for name, found in self.project_stamps.items() if name.startswith(".git/")}
        if gits:
            return any(stamp(project / name) == found for name, found in gits.items())
        return _mostly_match(self.project_stamps, project)

    def at(self, store: Path, project: Path) -> "Place":
        in_git = {f".git/{name}": found for name in _GIT_FILES if (found := stamp(project / ".git" / name))}
        stamps = _stamps(store), in_git or _stamps(project)
        return Place(str(store), str(project), *stamps, self.former_projects, self.left_behind)


def load_place(state_folder: Path) -> Place | None:
    try:
        return records.load(state_folder / PLACE, Place, "")
    except (DreamError, OSError):
        return None


def note_place(state_folder: Path, store: Path, project: Path) -> None:
    """Bring the record up to date. Projects that share a store do not share their former paths."""
    known = load_place(state_folder) or Place("", "")
    place = (known if known.project == str(project) else replace(known, former_projects=[])).at(store, project)
    if place != known:
        records.save(state_folder / PLACE, place, durable=False)


def _stamps(folder: Path) -> dict[str, str]:
    files = filter(os.path.isfile, sorted(folder.glob("[!.]*")))
    return {path.name: stamp(path) for path in islice(files, _MOST_STAMPS)}


def _mostly_match(stamps: dict[str, str], folder: Path) -> bool:
    return bool(stamps) and 2 * sum(stamp(folder / name) == found for name, found in stamps.items()) >= len(stamps)
