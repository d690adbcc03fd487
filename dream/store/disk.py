"""A store's files as they were read."""

import os
import stat
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dream.base.encodings import Encoding, decode
from dream.base.errors import DreamError
from dream.base.paths import as_on_disk
from dream.base.text import nfc
from dream.store.layout import is_note


@dataclass(frozen=True)
class Traits:
    """What differs between the storages of a store, as far as their callers need to know."""

    name: Literal["markdown", "beads"]
    injects_notes: bool = False
    """The agent is given every note whole at the start of a session. The index is generated, and never reaches it."""
    names_are_keys: bool = False
    """A note's `name` is the key under which it is stored."""
    is_database: bool = False
    """The folder may redirect to another, and holds issues too. It keeps its own history, and git merges no note."""


class Disk:
    """The store's Markdown files by store-relative name in NFC. Each is read once, when first needed."""

    traits = Traits("markdown")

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
            self._texts[path] = decode(self.read_bytes(path))
        return self._texts[path]

    def has_unwalked(self, path: str) -> bool:
        """Return whether a file lies where the walk does not go: under a dot-name or a symlinked folder."""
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


def _is_junction(item: "os.DirEntry[str]") -> bool:
    """Return whether this is Windows' other kind of link to a folder, which Python does not count as a symlink."""
    if sys.platform == "win32":
        return item.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return False


def _unreadable(path: Path, error: OSError) -> DreamError:
    return DreamError(f"Cannot read {path}: {error.strerror}.", "Check its permissions, then try again.")
