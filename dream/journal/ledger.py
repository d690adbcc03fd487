"""Defines the records that outlive a run: what was read, what waits, and every decision."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from dream.changes.registry import AnyChange, AnyLogged
from dream.schema.evidence import Signal
from dream.store.diffs import Patch
from dream.store.storage.protocol import StorageName

Decision = Literal["applied", "refused", "undone", "returned"]
"""`undone` takes back one change for good; `returned` puts a whole apply's changes back to waiting."""
Action = Literal["apply", "fix", "refuse", "undo", "undo-one", "write-off", "promote", "remember", "forget", "purge"]
ReviewMark = Literal["accept", "later"]


@dataclass
class Progress:
    """Progress says how far each source has been read."""

    by_model: dict[str, str] = field(default_factory=dict)
    by_rules: dict[str, str] = field(default_factory=dict)
    stamps: dict[str, str] = field(default_factory=dict)
    """A stamp is a source's size and mtime when it was read, so that `due` need not open it again."""
    dreams: dict[str, str] = field(default_factory=dict)
    """This holds when each dream ended, by the time of its export."""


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
