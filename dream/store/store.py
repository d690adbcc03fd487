"""Holds a store in memory: the files as they were read from disk, under a layer of unsaved edits."""

import os
import posixpath
import stat
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

from dream.store.layout import IN_PROJECT, INDEX, LARGEST_FILE, OLD_SHELF, SHELF, TOO_LARGE, is_note, is_sub_index
from dream.util.encodings import Encoding, decode
from dream.util.errors import DreamError
from dream.util.paths import as_on_disk, is_within
from dream.util.text import nfc

_T = TypeVar("_T")


class Conflict(Exception):
    """One change cannot go onto the store as it stands. It is held back, and the others go on."""


@dataclass(frozen=True)
class StoreTraits:
    """StoreTraits say how the storages of a store differ, as far as their callers need to know."""

    name: Literal["markdown", "beads"]
    injects_notes: bool = False
    """The agent is given every note whole at the start of a session. The index is generated, and never reaches it."""
    names_are_keys: bool = False
    """A note's `name` is the key under which it is stored."""
    is_database: bool = False
    """The folder may redirect to another, and holds issues too. It keeps its own history, and git merges no note."""


class Disk:
    """Holds the store's Markdown files by store-relative name in NFC. Each is read once, when first needed."""

    traits = StoreTraits("markdown")

    def __init__(self, root: Path) -> None:
        self.root = root
        self.locations: dict[str, str] = {}
        self.symlinks: set[str] = set()
        self.oversized: set[str] = set()
        """These files are skipped: they read as empty, and are never written."""
        self._bytes: dict[str, bytes] = {}
        self._texts: dict[str, tuple[str, Encoding]] = {}
        self._listings: dict[Path, dict[str, str]] = {}
        self._load()
        self.notes = frozenset(filter(is_note, self.locations))

    def reach(self, name: str, instruction_file: Path) -> None:
        """Let an instruction file be edited, shown and undone as the store's files are. No listing has it."""
        self.locations[IN_PROJECT + name.removeprefix(IN_PROJECT)] = str(instruction_file)

    def location(self, path: str) -> Path:
        return Path(self.locations[path]) if path in self.locations else self.root / path

    def saved_name(self, path: str) -> str:
        """Return the store-relative name as it is saved, which may not be in NFC."""
        return self.location(path).relative_to(self.root).as_posix()

    def bytes_or_none(self, path: str) -> bytes | None:
        return self.read_bytes(path) if path in self.locations else None

    def read_bytes(self, path: str) -> bytes:
        if path not in self._bytes:
            try:
                self._bytes[path] = self.location(path).read_bytes()
            except OSError as error:
                raise _unreadable(self.location(path), error) from None
        return self._bytes[path]

    def read(self, path: str) -> tuple[str, Encoding]:
        if path not in self._texts:
            self._texts[path] = decode(b"" if path in self.oversized else self.read_bytes(path))
        return self._texts[path]

    def has_unwalked(self, path: str) -> bool:
        """Return whether a file lies where the walk does not go: under a dot-name or a symlinked folder."""
        if not path.startswith(".") and "/" not in path[1:]:
            return False
        place = self.root
        for part in path.split("/"):
            names = self._names_in(place)
            if part not in names:
                return False
            place = place / names[part]
        return place.is_file()

    def other_spelling(self, path: str) -> str:
        """Return the name on disk of this file or of a folder on its way, if it differs in letter case alone."""
        if not (self.root / path.partition("/")[0]).exists():
            return ""
        found = nfc(as_on_disk(self.root / path).as_posix()).split("/")[-len(path.split("/")) :]
        differs = [place for place, name in enumerate(path.split("/")) if name != found[place]]
        return "/".join(found[: differs[0] + 1]) if differs else ""

    def _load(self) -> None:
        if self.root.is_dir():
            self._walk(str(self.root), "")

    def _names_in(self, folder: Path) -> dict[str, str]:
        if folder not in self._listings:
            try:
                self._listings[folder] = {nfc(name): name for name in os.listdir(folder)}
            except (OSError, ValueError):
                self._listings[folder] = {}
        return self._listings[folder]

    def _walk(self, folder: str, prefix: str) -> None:
        try:
            with os.scandir(folder) as listing:
                items = [item for item in listing if item.name[0] != "." or f"{prefix}{item.name}/" == SHELF]
        except OSError as error:
            raise _unreadable(Path(folder), error) from None
        for item in items:
            name = prefix + nfc(item.name.encode("utf-8", "surrogateescape").decode("utf-8", "replace"))
            if item.is_dir(follow_symlinks=False) and not _is_junction(item):
                self._walk(item.path, name + "/")
            elif name.lower().endswith(".md") and (size := _file_size(item)) is not None:
                self.locations[name] = item.path
                if size > LARGEST_FILE:
                    self.oversized.add(name)
                if item.is_symlink():
                    self.symlinks.add(name)


class Store:
    def __init__(self, disk: Disk) -> None:
        self.disk = disk
        self.edits: dict[str, str | None] = {}
        self.moved_from: dict[str, str] = {}
        self._derived: dict[object, Any] = {}

    @property
    def traits(self) -> StoreTraits:
        return self.disk.traits

    @property
    def root(self) -> Path:
        return self.disk.root

    def fork(self) -> "Store":
        """Return a copy to edit. This store stays as it is."""
        copy = type(self)(self.disk)
        copy.edits, copy.moved_from, copy._derived = dict(self.edits), dict(self.moved_from), dict(self._derived)
        return copy

    def __contains__(self, path: str) -> bool:
        return self.edits[path] is not None if path in self.edits else path in self.disk.locations

    def paths(self) -> Iterator[str]:
        saved = (path for path in self.disk.locations if path not in self.edits)
        edited = (path for path, text in self.edits.items() if text is not None)
        return (path for path in chain(saved, edited) if not path.startswith(IN_PROJECT))

    def has_file(self, path: str) -> bool:
        return path in self or (path not in self.edits and self.disk.has_unwalked(path))

    def has_note(self, path: str) -> bool:
        return path in self and is_note(path)

    def place_on_shelf(self, path: str) -> str:
        """Return where a note of this name lies retired, or nothing."""
        return next((shelf + path for shelf in (SHELF, OLD_SHELF) if shelf + path in self), "")

    def notes(self) -> list[str]:
        added = {path for path, text in self.edits.items() if text is not None and is_note(path)}
        return sorted((self.disk.notes - self.edits.keys()) | added)

    def own_notes(self) -> list[str]:
        """Return the notes that a dream may read."""
        return [path for path in self.notes() if not self.is_skipped(path)]

    def is_skipped(self, path: str) -> bool:
        """Return whether the file is not to be read: it is too large, or a symlink that could lead to any file."""
        return path in self.disk.oversized or self.leads_outside(path)

    def too_large(self) -> list[str]:
        """Return a line about each file that is skipped for its size."""
        paths = sorted(self.disk.oversized)
        return [f"{path} {TOO_LARGE}, so it was not read. Shorten it, or move it out of the store." for path in paths]

    def with_whole_index(self) -> "Store":
        """Raise if an index is skipped for its size, since every note in it would then look unlisted."""
        for path in sorted(self.disk.oversized):
            if path == INDEX or is_sub_index(path):
                raise DreamError(f"{self.root / path} {TOO_LARGE}, which is too large for an index.", "Shorten it.")
        return self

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

    def not_injected(self) -> list[str]:
        """Return the notes that the storage's own caps keep from the agent."""
        return []

    def room_to_inject(self) -> int:
        """Return how many characters of notes can be injected before a harness cuts all of them to a preview."""
        return 0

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

    def origin_of(self, path: str) -> str | None:
        """Return the name that the file has on disk, or None if it is new."""
        return next((name for name in (path, self.moved_from.get(path)) if name in self.disk.locations), None)

    def encoded(self, path: str) -> bytes | None:
        """Return the file's bytes, in the encoding that it had. Raise DreamError if that would lose any."""
        if path not in self:
            return None
        if (origin := self.origin_of(path)) is None:
            return Encoding().encode(self.text(path))
        text, encoding = self.disk.read(origin)
        if text == self.text(path):
            return self.disk.read_bytes(origin)
        if origin in self.disk.oversized:
            raise DreamError(f"{origin} {TOO_LARGE}, and dream does not edit it.", "Shorten it, then try again.")
        encoding.require_exact(origin)
        return encoding.encode(self.text(path))

    def changed_from(self, other: "Store") -> list[str]:
        touched = {path for path, _ in self.edits.items() ^ other.edits.items()}
        return sorted(path for path in touched if self.text_or_none(path) != other.text_or_none(path))

    def derived(self, build: Callable[["Store"], _T]) -> _T:
        """Return `build(self)`, which is kept until the next edit."""
        if build not in self._derived:
            self._derived[build] = build(self)
        return cast(_T, self._derived[build])

    def unused_name(self, path: str) -> str:
        return self.unused_names([path])[0]

    def unused_names(self, paths: list[str]) -> list[str]:
        """Return the paths, each numbered if it is taken. Case is ignored, as some file systems do."""
        taken, names = {name.casefold() for name in self.paths()}, []
        for path in paths:
            (stem, suffix), number = posixpath.splitext(path), 1
            while path.casefold() in taken or (path not in self.edits and os.path.lexists(self.root / path)):
                number += 1
                path = f"{stem}-{number}{suffix}"
            taken.add(path.casefold())
            names.append(path)
        return names


def _file_size(item: "os.DirEntry[str]") -> int | None:
    try:
        found = item.stat()
    except OSError:
        return None
    return found.st_size if stat.S_ISREG(found.st_mode) else None


def _is_junction(item: "os.DirEntry[str]") -> bool:
    """Return whether this is Windows' other kind of link to a folder, which Python does not count as a symlink."""
    if sys.platform == "win32":
        return item.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return False


def _unreadable(path: Path, error: OSError) -> DreamError:
    return DreamError(f"Cannot read {path}: {error.strerror}.", "Check its permissions, then try again.")
