"""A store in memory: the files as they were read from disk, under a layer of unsaved edits."""

import os
import posixpath
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

from dream.base.encodings import Encoding
from dream.base.paths import is_within
from dream.store.disk import Disk, Traits
from dream.store.layout import is_note

T = TypeVar("T")


class Store:
    def __init__(self, disk: Disk, edits: dict[str, str | None] | None = None) -> None:
        self.disk = disk
        self.edits: dict[str, str | None] = dict(edits or {})
        self.moved_from: dict[str, str] = {}
        self._derived: dict[object, Any] = {}

    @property
    def traits(self) -> Traits:
        return self.disk.traits

    @property
    def root(self) -> Path:
        return self.disk.root

    def fork(self) -> "Store":
        """Return a copy to edit. This store stays as it is."""
        copy = type(self)(self.disk, self.edits)
        copy.moved_from, copy._derived = dict(self.moved_from), dict(self._derived)
        return copy

    def __contains__(self, path: str) -> bool:
        return self.edits[path] is not None if path in self.edits else path in self.disk.locations

    def paths(self) -> Iterator[str]:
        yield from (path for path in self.disk.locations if path not in self.edits)
        yield from (path for path, text in self.edits.items() if text is not None)

    def has_file(self, path: str) -> bool:
        return path in self or (path not in self.edits and self.disk.has_unwalked(path))

    def has_note(self, path: str) -> bool:
        return path in self and is_note(path)

    def notes(self) -> list[str]:
        added = {path for path, text in self.edits.items() if text is not None and is_note(path)}
        return sorted((self.disk.notes - self.edits.keys()) | added)

    def own_notes(self) -> list[str]:
        """Return the notes that a dream may read, since a symlink could lead to any private file."""
        return [path for path in self.notes() if not self.leads_outside(path)]

    def leads_outside(self, path: str) -> bool:
        return path in self.disk.symlinks and not is_within(self.disk.location(path), self.root)

    def text(self, path: str) -> str:
        """Return the file's text with its own line ends. It is empty if there is no such file."""
        if path in self.edits:
            return self.edits[path] or ""
        return self.disk.read(path)[0] if path in self.disk.locations else ""

    def text_or_none(self, path: str) -> str | None:
        return self.text(path) if path in self else None

    def injected(self) -> dict[str, str]:
        """Return what the agent is given of each note at the start of a session, where the storage injects notes."""
        return {}

    def stored_value(self, path: str) -> str | None:
        """Return the note's text as other tools read it, where the storage keeps that apart from the file."""
        return None

    def put(self, path: str, text: str | None) -> None:
        """Set the text, or with None take the file away."""
        self.edits[path] = text
        self._derived = {}

    def move(self, path: str, target: str, text: str) -> None:
        self.moved_from[target] = path
        self.put(path, None)
        self.put(target, text)

    def encoded(self, path: str) -> bytes | None:
        """Return the bytes to save, in the encoding that the file had."""
        if path not in self:
            return None
        origin = path if path in self.disk.locations else self.moved_from.get(path, "")
        text, encoding = self.disk.read(origin) if origin in self.disk.locations else (None, Encoding())
        if text == self.text(path):
            return self.disk.read_bytes(origin)
        encoding.require_exact(origin)
        return encoding.encode(self.text(path))

    def changes_encoding(self, path: str) -> bool:
        return path in self.disk.locations and not self.disk.read(path)[1].can_hold(self.text(path))

    def changed_from(self, other: "Store") -> list[str]:
        touched = {path for path, _ in self.edits.items() ^ other.edits.items()}
        return sorted(path for path in touched if self.text_or_none(path) != other.text_or_none(path))

    def derived(self, build: Callable[["Store"], T]) -> T:
        """Return `build(self)`, which is kept until the next edit."""
        if build not in self._derived:
            self._derived[build] = build(self)
        return cast(T, self._derived[build])

    def unused_name(self, path: str) -> str:
        """Return the path, numbered if it is taken. Case is ignored, as some file systems do."""
        taken = {name.casefold() for name in self.paths()}
        stem, suffix = posixpath.splitext(path)
        number = 1
        while path.casefold() in taken or (path not in self.edits and os.path.lexists(self.root / path)):
            number += 1
            path = f"{stem}-{number}{suffix}"
        return path
