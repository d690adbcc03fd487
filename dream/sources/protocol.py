"""Defines what every reader provides, and the types that it is given."""

import os
import re
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol, TypeGuard

from dream.schema.turns import Turn
from dream.util.encodings import decode, is_misread
from dream.util.git import ask_git
from dream.util.paths import resolved
from dream.util.text import nfc

_FULL_PATH = re.compile(r"(?:[A-Za-z]:)?[/\\][^\0]{0,4096}")
_BEFORE_HOST = re.compile(r"^(?:[\w+]+://)?(?:[^/@]*@)?")
_MISREAD = "some of it is in an encoding that dream cannot tell; save it as UTF-8"


class UnreadableSource(Exception):
    """This source cannot be read at all. The others are not affected."""


@dataclass(frozen=True)
class Source:
    """A source is one transcript or run report that a reader has found."""

    harness: str
    id: str
    path: Path
    is_child: bool = False
    """A child is a subagent's log, whose prompts are the parent agent's words."""

    @property
    def key(self) -> str:
        return f"{self.harness}:{self.id}"

    @property
    def session_key(self) -> str:
        """Return a key that all files of one session share. A reader overrides it if there can be several."""
        return self.key


@dataclass
class Tally:
    """A tally records what a reader saw besides turns: the size, the damage and the rewinds."""

    bytes: int = 0
    bad_lines: list[int] = field(default_factory=list)
    unknown: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    abandoned: list[tuple[int, int]] = field(default_factory=list)
    """These ranges of turns, by position, were rewound according to a later record."""
    is_prompted: bool = False
    """The reader understood what set the agent to work, even if that was no words: a bare command, or a plan."""

    def skip(self, kind: str, ignored: Container[str]) -> list[Turn]:
        """Return no turns for a record, and count it unless its kind is known to hold nothing."""
        if kind not in ignored:
            self.unknown[str(kind)] += 1
        return []

    def note_newer_format(self, name: object) -> None:
        self.problems.append(f"its format {name!r:.40} is newer than this dream knows")

    def abandon(self, start: int, end: int) -> None:
        """Record that the owner rewound the turns from `start` up to `end`."""
        if self.abandoned and self.abandoned[-1][1] == start:
            start = self.abandoned.pop()[0]
        if start < end:
            self.abandoned.append((start, end))


@dataclass
class Scope:
    """A scope holds the folders in which work on one project happens."""

    root: Path
    checkouts: tuple[Path, ...]
    """The checkouts are the root, its worktrees, and paths that it had before."""
    near_misses: set[str] = field(default_factory=set)
    """Logs record these other directories, which may be a removed worktree, or the project before it moved."""
    transcript_folders: tuple[Path, ...] = ()
    """The user named these folders of plain-text transcripts."""
    _verdicts: dict[str, bool] = field(default_factory=dict, init=False, repr=False)

    def owns(self, recorded_directory: object) -> bool:
        """Return whether a directory that a log records lies in the project."""
        # A relative path, or another system's, would be resolved against wherever dream runs.
        if not is_full_path(recorded_directory) or not os.path.isabs(recorded_directory):
            return False
        if recorded_directory not in self._verdicts:
            try:
                self._verdicts[recorded_directory] = self._holds(resolved(recorded_directory))
            except (ValueError, OSError):
                return False
        return self._verdicts[recorded_directory]

    def claims(self, recorded_directory: object, remote: object = None) -> bool:
        """Return whether a directory lies in the project, or is gone and had the project's remote, as a worktree does.

        A name proves nothing, so a vanished directory that is only named after the project is noted as a near miss.
        """
        if self.owns(recorded_directory):
            return True
        if not is_gone(recorded_directory):
            return False
        if remote and self._origin:
            return _repository_at(str(remote)) == self._origin
        our_name = re.compile(rf"{re.escape(self.root.name)}(?![^\W_])")
        if any(map(our_name.match, Path(str(recorded_directory)).parts[-2:])):
            self.near_misses.add(str(recorded_directory))
        return False

    @cached_property
    def _origin(self) -> str:
        return _repository_at(ask_git(self.root, "remote", "get-url", "origin") or "")

    def _holds(self, directory: Path) -> bool:
        known = {_comparable(checkout) for checkout in self.checkouts}
        for folder in (directory, *directory.parents):
            if _comparable(folder) in known or any(_is_other_spelling(folder, ours) for ours in self.checkouts):
                return True
            if os.path.isdir(folder / ".git"):
                return False  # Another repository, nested in ours.
        return False


class Reader(Protocol):
    """A reader is a plain module that knows one harness, and is listed in `READERS`."""

    LANE: str
    """The lane is the value of `--lane` that selects this reader: "sessions" or "runs"."""
    OWN_FOLDERS: tuple[str, ...]
    """The harness keeps transcripts or memories under these paths, so what an agent reads there proves nothing.

    Each has at least two parts, as in ".codex/sessions", and may stand anywhere in a longer path.
    """

    def find(self, scope: Scope) -> Iterator[Source]:
        """Yield the sources that belong to the project."""

    def read(self, source: Source, tally: Tally) -> Iterator[Turn]:
        """Yield a source's turns in order. Note damage in `tally`, or raise `UnreadableSource` if all is lost."""

    def days_kept(self, project: Path) -> float | None:
        """Return how many days the harness keeps an idle transcript, or None if it deletes nothing."""


def deletes_nothing(project: Path) -> float | None:
    """Stand as `days_kept` in a reader whose sources only the user deletes."""
    return None


def decode_for(tally: Tally, data: bytes) -> str:
    """Decode bytes, and note in the tally if their encoding is in doubt."""
    text, encoding = decode(data)
    is_in_doubt = not encoding.is_exact or "\0" in text.strip("\0") or is_misread(text, encoding)
    if is_in_doubt and _MISREAD not in tally.problems:
        tally.problems.append(_MISREAD)
    return text


def is_full_path(recorded: object) -> TypeGuard[str]:
    """Return whether a log's field holds a full path, of any system. Anything else is damage."""
    return isinstance(recorded, str) and bool(_FULL_PATH.fullmatch(recorded))


def is_gone(recorded: object) -> bool:
    return is_full_path(recorded) and not os.path.exists(recorded)


def harness_home(variable: str, default: str) -> Path:
    """Return the folder that an environment variable names, or else `default` in the user's home."""
    return Path(os.path.expanduser(os.environ.get(variable) or Path.home() / default))


def utf16_units(text: str) -> memoryview:
    """Return a text's code units as JavaScript sees them, from which harnesses make a folder's name."""
    return memoryview(text.encode("utf-16", "surrogatepass")).cast("H")[1:]


def _repository_at(remote: str) -> str:
    """Return a remote's host and path, which are the same over SSH and HTTPS, and with or without a login."""
    return _BEFORE_HOST.sub("", remote.strip()).replace(":", "/").rstrip("/").removesuffix(".git").lower()


def _comparable(folder: Path) -> str:
    name = nfc(str(folder))
    # Windows marks a path that is to be taken literally, and a harness may record it so.
    if name.startswith("\\\\?\\"):
        name = "\\" + name[7:] if name.startswith("UNC\\", 4) else name[4:]
    return os.path.normcase(name)


def _is_other_spelling(folder: Path, checkout: Path) -> bool:
    """Return whether two paths differ only in case and name one folder, as they can on macOS."""
    try:
        return _comparable(folder).lower() == _comparable(checkout).lower() and folder.samefile(checkout)
    except OSError:
        return False
