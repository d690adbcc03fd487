"""What every reader provides, and what it is given."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeGuard

from dream.base.encodings import decode, is_misread, is_mixed
from dream.base.paths import resolved
from dream.base.text import nfc
from dream.data.turns import Turn

_FULL_PATH = re.compile(r"(?:[A-Za-z]:)?[/\\][^\0]{0,4096}")

_MISREAD = "some of it is in an encoding that dream cannot tell; save it as UTF-8"


class SourceRefused(Exception):
    """This source cannot be read at all. The others are not affected."""


@dataclass(frozen=True)
class Source:
    harness: str
    id: str
    path: Path
    is_child: bool = False
    """A subagent's log: its prompts are the parent agent's words."""

    @property
    def key(self) -> str:
        return f"{self.harness}:{self.id}"

    @property
    def session_key(self) -> str:
        """The same for every file of one session: Codex starts another each time a thread is rewound."""
        return f"codex:{self.id.rpartition('/')[2]}" if self.harness == "codex" else self.key


@dataclass
class Tally:
    """What a reader saw besides turns."""

    bytes: int = 0
    bad_lines: list[int] = field(default_factory=list)
    unknown: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    abandoned: list[tuple[int, int]] = field(default_factory=list)
    """Ranges of turns, by position, that a later record showed to be rewound."""

    def note_newer_format(self, name: object) -> None:
        self.problems.append(f"its format {name!r:.40} is newer than this dream knows")

    def abandon(self, start: int, end: int) -> None:
        if self.abandoned and self.abandoned[-1][1] == start:
            start = self.abandoned.pop()[0]
        if start < end:
            self.abandoned.append((start, end))


def decode_for(tally: Tally, data: bytes) -> str:
    text, encoding = decode(data)
    if (is_misread(text, encoding) or is_mixed(data, text, encoding)) and _MISREAD not in tally.problems:
        tally.problems.append(_MISREAD)
    return text


@dataclass
class Scope:
    """The folders in which work on one project happens."""

    root: Path
    checkouts: tuple[Path, ...]
    """The root, its worktrees, and paths that it had before."""
    near_misses: set[str] = field(default_factory=set)
    """Other directories recorded in a folder that is named for this project."""
    transcript_folders: tuple[Path, ...] = ()
    """Folders of plain-text transcripts that the user named."""
    _verdicts: dict[str, bool] = field(default_factory=dict, init=False, repr=False)

    def owns(self, recorded_directory: object) -> bool:
        # A relative path, or another system's, would be resolved against wherever dream runs.
        if not is_directory(recorded_directory) or not os.path.isabs(recorded_directory):
            return False
        if recorded_directory not in self._verdicts:
            try:
                self._verdicts[recorded_directory] = self._holds(resolved(recorded_directory))
            except (ValueError, OSError):
                return False
        return self._verdicts[recorded_directory]

    def claims(self, recorded_directory: object) -> bool:
        """`owns`, which also notes a directory of the project's name that is gone: the project may have moved."""
        if self.owns(recorded_directory):
            return True
        directory = str(recorded_directory)
        if os.path.basename(directory) == self.root.name and not os.path.exists(directory):
            self.near_misses.add(directory)
        return False

    def _holds(self, directory: Path) -> bool:
        known = {_comparable(checkout) for checkout in self.checkouts}
        for folder in (directory, *directory.parents):
            if _comparable(folder) in known or any(_is_other_spelling(folder, ours) for ours in self.checkouts):
                return True
            if os.path.isdir(folder / ".git"):
                return False  # Another repository, nested in ours.
        return False


class Reader(Protocol):
    LANE: str

    def find(self, scope: Scope) -> Iterator[Source]: ...

    def read(self, source: Source, tally: Tally) -> Iterator[Turn]: ...


def is_directory(recorded: object) -> TypeGuard[str]:
    """Whether a log's field holds a full path, of any system. If not it is damaged, and says nothing of the project."""
    return isinstance(recorded, str) and bool(_FULL_PATH.fullmatch(recorded))


def harness_home(variable: str, default: str) -> Path:
    return Path(os.path.expanduser(os.environ.get(variable) or Path.home() / default))


def utf16_units(text: str) -> memoryview:
    """A text as JavaScript sees it, which is how harnesses make a folder's name from a path."""
    return memoryview(text.encode("utf-16", "surrogatepass")).cast("H")[1:]


def _comparable(folder: Path) -> str:
    name = nfc(str(folder))
    # Windows marks a path that is to be taken literally, and a harness may record it so.
    if name.startswith("\\\\?\\"):
        name = "\\" + name[7:] if name.startswith("UNC\\", 4) else name[4:]
    return os.path.normcase(name)


def _is_other_spelling(folder: Path, checkout: Path) -> bool:
    """Whether case matters is up to the file system, as on macOS, so it is asked."""
    try:
        return _comparable(folder).lower() == _comparable(checkout).lower() and folder.samefile(checkout)
    except OSError:
        return False
