"""Defines the records that outlive a run: what was read, what waits, and every decision."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from dream.changes.registry import AnyChange, AnyLogged
from dream.schema.corpus import Manifest
from dream.schema.evidence import Signal
from dream.store.diffs import Patch
from dream.store.markdown.note import all_said_by
from dream.store.store import Store
from dream.store.writable import StorageName
from dream.util.dates import now
from dream.util.text import digest, one_line

Decision = Literal["applied", "refused", "undone", "returned"]
"""`undone` takes back one change for good; `returned` puts a whole apply's changes back to waiting."""
Action = Literal["apply", "fix", "refuse", "undo", "undo-one", "write-off", "promote", "remember", "forget", "purge"]
ReviewMark = Literal["accept", "later"]


@dataclass
class Progress:
    """Progress says how far each source has been read.

    A source's mark is its last turn, and a note's is a digest of what it says.
    """

    by_model: dict[str, str] = field(default_factory=dict)
    by_rules: dict[str, str] = field(default_factory=dict)
    stamps: dict[str, str] = field(default_factory=dict)
    """A stamp is a source's size and mtime when it was read, so that `due` need not open it again."""
    dreams: dict[str, str] = field(default_factory=dict)
    """This holds when each dream ended, by the time of its export."""

    def moved_since(self, earlier: "Progress") -> "Progress":
        """Return the earlier value of each mark that has moved, so that undo can put it back."""

        def moved(old: dict[str, str], new: dict[str, str]) -> dict[str, str]:
            return {key: old.get(key, "") for key, mark in new.items() if old.get(key) != mark}

        return Progress(*map(moved, earlier._tables(), self._tables()))

    def restore(self, earlier: "Progress") -> None:
        for marks, old in zip(self._tables(), earlier._tables(), strict=True):
            marks.update(old)
            for key in [key for key, mark in old.items() if not mark]:
                del marks[key]

    def _tables(self) -> tuple[dict[str, str], ...]:
        return self.by_model, self.by_rules, self.stamps, self.dreams


@dataclass
class Ledger:
    VERSION: ClassVar[int] = 1

    store: str
    writes: int = 0
    """This is the number of the last finished write. A write with a higher number was interrupted."""
    last_run: str = ""
    read: Progress = field(default_factory=Progress)
    waiting: list[AnyChange] = field(default_factory=list)
    reviewed: dict[str, ReviewMark] = field(default_factory=dict)
    signals: list[Signal] = field(default_factory=list)
    """Reversals, plans and corrections from earlier dreams are kept for the organizer of a later one."""


@dataclass
class Event:
    decision: Decision
    change: AnyLogged
    patches: list[Patch] = field(default_factory=list)


@dataclass
class FileState:
    """Names the blobs that hold a file before and after a write. An empty name means that there was no file."""

    path: str
    before: str
    after: str
    mode: int | None = None
    storage: StorageName = "store"
    """A file of the store has its path within the store, and an instruction file has its whole path."""


@dataclass
class Write:
    VERSION: ClassVar[int] = 1

    number: int
    time: str
    action: Action
    events: list[Event] = field(default_factory=list)
    files: list[FileState] = field(default_factory=list)
    new_folders: list[str] = field(default_factory=list)
    marks_before: Progress = field(default_factory=Progress)
    """These are the marks that this write moved, as they were; an empty mark means unread."""
    undoes: int = 0
    run: str = ""

    def files_in(self, storage: StorageName) -> list[FileState]:
        return [file for file in self.files if file.storage == storage]


def note_key(path: str) -> str:
    return f"note:{path}"


def note_mark(store: Store, path: str) -> str:
    return digest(one_line(all_said_by(store, path)), 16)


def count_as_read(progress: Progress, marks: Mapping[str, str], by_model: bool) -> None:
    """Count the sources as read up to their marks. What only `rules` has seen is still unread for a model."""
    (progress.by_model if by_model else progress.by_rules).update(marks)


def count_as_ended(progress: Progress, manifest: Manifest, read: Container[str]) -> None:
    """Record that a dream has ended. `read` holds the keys of the sources that it did not leave out."""
    unread = {key for key in manifest.marks if key not in read}
    progress.stamps.update({key: value for key, value in manifest.stamps.items() if key not in unread})
    progress.dreams.setdefault(manifest.created, now())


def follow_own_edits(progress: Progress, before: Store, after: Store, by_model: bool) -> None:
    """Keep a note read through dream's own edit of it, or no dream would ever be the last."""
    for path in after.own_notes():
        was_read = progress.by_model.get(note_key(path)) == note_mark(before, path) if path in before else by_model
        if was_read:
            progress.by_model[note_key(path)] = note_mark(after, path)
