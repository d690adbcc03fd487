"""A store in memory: the files as they were read from disk, under a layer of unsaved edits."""

import os
import posixpath
import re
import stat
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

from dream.base.errors import DreamError
from dream.base.files import as_on_disk, is_within, resolved
from dream.base.text import Encoding, decode, nfc

INDEX = "MEMORY.md"
BEADS = ".beads"
SHELF = "closed/"
DROPPED_LINES = SHELF + "index-lines.md"
_SUB_INDEX = re.compile(r"MEMORY\.md|(?i:index\.md)|(?:MEMORY|INDEX)[-_].*\.md")
T = TypeVar("T")


def is_sub_index(path: str) -> bool:
    return path != INDEX and not path.startswith(SHELF) and bool(_SUB_INDEX.fullmatch(posixpath.basename(path)))


def is_note(path: str) -> bool:
    is_readme = posixpath.basename(path).lower() == "readme.md"
    return not (path == INDEX or path.startswith(SHELF) or is_readme or is_sub_index(path))


def is_beads(root: Path) -> bool:
    """By its name, or where a link or a redirect led to another name, by what bd keeps in it."""
    has_database = (root / "metadata.json").is_file() and any((root / n).is_dir() for n in ("dolt", "embeddeddolt"))
    return root.name == BEADS or has_database


class Disk:
    """The store's Markdown files by store-relative name in NFC. Each is read once, when first needed."""

    is_beads = False

    def __init__(self, root: Path) -> None:
        self.root = root
        self.locations: dict[str, str] = {}
        self.symlinks: set[str] = set()
        self._bytes: dict[str, bytes] = {}
        self._texts: dict[str, tuple[str, Encoding]] = {}
        self._listings: dict[Path, dict[str, str]] = {}
        self._load()
        self.notes = frozenset(filter(is_note, self.locations))

    def location(self, path: str) -> Path:
        return Path(self.locations[path]) if path in self.locations else self.root / path

    def read_bytes(self, path: str) -> bytes:
        if path not in self._bytes:
            try:
                self._bytes[path] = self.location(path).read_bytes()
            except OSError as error:
                raise _unreadable(self.location(path), error) from None
        return self._bytes[path]

    def read(self, path: str) -> tuple[str, Encoding]:
        if path not in self._texts:
            self._texts[path] = decode(self.read_bytes(path))
        return self._texts[path]

    def has_unwalked(self, path: str) -> bool:
        """Whether a file lies where the walk does not go: under a dot-name or a symlinked folder."""
        first_folder = path.partition("/")[0] if "/" in path else ""
        if not (path.startswith(".") or first_folder):
            return False
        place = self.root
        for part in path.split("/"):
            names = self._names_in(place)
            if part not in names:
                return False
            place = place / names[part]
        return place.is_file()

    def other_spelling(self, path: str) -> str:
        """The name on disk of this file or of a folder on its way, if it differs in letter case alone."""
        if self.is_beads or not (self.root / path.partition("/")[0]).exists():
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
                items = [item for item in listing if not item.name.startswith(".")]
        except OSError as error:
            raise _unreadable(Path(folder), error) from None
        for item in items:
            name = prefix + nfc(item.name.encode("utf-8", "surrogateescape").decode("utf-8", "replace"))
            if item.is_dir(follow_symlinks=False) and not _is_junction(item):
                self._walk(item.path, name + "/")
            elif name.lower().endswith(".md") and os.path.isfile(item.path):
                self.locations[name] = item.path
                if item.is_symlink():
                    self.symlinks.add(name)


class Store:
    def __init__(self, disk: Disk, edits: dict[str, str | None] | None = None) -> None:
        self.disk = disk
        self.edits: dict[str, str | None] = dict(edits or {})
        self.moved_from: dict[str, str] = {}
        self._derived: dict[object, Any] = {}

    @classmethod
    def open(cls, root: Path) -> "Store":
        if is_beads(root):
            from dream.store.beads.memories import BeadsStore

            return BeadsStore.open(resolved(root))
        disk = Disk(root)
        if INDEX not in disk.locations and (twin := disk.other_spelling(INDEX)):
            raise DreamError(
                f"The index in {root} is named {twin}. Only this file system takes that for {INDEX}.",
                f"Rename it to {INDEX}.",
            )
        return cls(disk)

    @property
    def root(self) -> Path:
        return self.disk.root

    def fork(self) -> "Store":
        """A copy to edit; this store stays as it is."""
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
        """The notes that a dream may read: a symlink could lead to any private file."""
        return [path for path in self.notes() if not self.leads_outside(path)]

    def leads_outside(self, path: str) -> bool:
        return path in self.disk.symlinks and not is_within(self.disk.location(path), self.root)

    def text(self, path: str) -> str:
        """The file's text with its own line ends; empty if there is no such file."""
        if path in self.edits:
            return self.edits[path] or ""
        return self.disk.read(path)[0] if path in self.disk.locations else ""

    def text_or_none(self, path: str) -> str | None:
        return self.text(path) if path in self else None

    def put(self, path: str, text: str | None) -> None:
        """Set the text, or with None take the file away."""
        self.edits[path] = text
        self._derived = {}

    def move(self, path: str, target: str, text: str) -> None:
        self.moved_from[target] = path
        self.put(path, None)
        self.put(target, text)

    def encoded(self, path: str) -> bytes | None:
        """The bytes to save, in the encoding that the file had."""
        if path not in self:
            return None
        origin = path if path in self.disk.locations else self.moved_from.get(path, "")
        text, encoding = self.disk.read(origin) if origin in self.disk.locations else (None, Encoding())
        return self.disk.read_bytes(origin) if text == self.text(path) else encoding.encode(self.text(path))

    def changed_from(self, other: "Store") -> list[str]:
        touched = {path for path, _ in self.edits.items() ^ other.edits.items()}
        return sorted(path for path in touched if self.text_or_none(path) != other.text_or_none(path))

    def derived(self, build: Callable[["Store"], T]) -> T:
        """`build(self)`, kept until the next edit."""
        if build not in self._derived:
            self._derived[build] = build(self)
        return cast(T, self._derived[build])

    def unused_name(self, path: str) -> str:
        """The path, numbered if it is taken. Case is ignored, as some file systems do."""
        taken = {name.casefold() for name in self.paths()}
        stem, suffix = posixpath.splitext(path)
        number = 1
        while path.casefold() in taken or (path not in self.edits and os.path.lexists(self.root / path)):
            number += 1
            path = f"{stem}-{number}{suffix}"
        return path


def _is_junction(item: "os.DirEntry[str]") -> bool:
    """Windows' other kind of link to a folder, which Python does not count as a symlink."""
    if sys.platform == "win32":
        return item.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return False


def _unreadable(path: Path, error: OSError) -> DreamError:
    return DreamError(f"Cannot read {path}: {error.strerror}.", "Check its permissions, then try again.")
