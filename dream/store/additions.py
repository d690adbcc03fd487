"""Which commit wrote each line of a store, in whatever encoding and with whatever line ends."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dream.base.dates import from_epoch
from dream.base.git import ask_git_for_bytes
from dream.base.text import nfc

_OPTIONS = "-p -U0 -M --text --relative --no-prefix --no-ext-diff --no-textconv --ignore-space-at-eol".split()
_CODECS = ("utf-8", "cp1252", "utf-16-le", "utf-16-be")
_MARK = re.compile(rb"^(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)")


class Addition(NamedTuple):
    time: str
    commit: str
    made_file: bool
    is_import: bool
    """The oldest commit may only show when the store was first put into git."""


class Additions:
    """For each line, the last commit that added it, under the name that its file has now."""

    def __init__(self, store_root: Path) -> None:
        self._added: dict[tuple[str, bytes], Addition] = {}
        self._current_names: dict[str, str] = {}
        log = ask_git_for_bytes(store_root, "log", *_OPTIONS, "--format=commit %H %at", "--", "*.md") or b""
        commits = (b"\n" + log).split(b"\ncommit ")[1:]
        for number, entry in enumerate(commits, 1):
            head, *files = entry.split(b"\ndiff --git ")
            commit, _, seconds = head.decode("ascii", "replace").strip().partition(" ")
            time = from_epoch(int(seconds)) if seconds.isdigit() else ""
            for patch in files:
                self._read(patch, Addition(time, commit, False, number == len(commits)))

    def of(self, path: str, line: str) -> Addition | None:
        for codec in _CODECS:
            with suppress(UnicodeEncodeError):
                key = max(_keys(line.encode(codec)), key=len, default=b"")
                if found := self._added.get((path, key)):
                    return found
        return None

    def _read(self, patch: bytes, addition: Addition) -> None:
        header, _, hunks = patch.partition(b"\n@@")
        path = former = ""
        for line in nfc(header.decode("utf-8", "replace")).split("\n"):
            if line.startswith("rename from "):
                former = line.removeprefix("rename from ")
            elif line.startswith("rename to "):
                name = line.removeprefix("rename to ")
                self._current_names[former] = self._current_names.get(name, name)
            elif line == "--- /dev/null":
                addition = addition._replace(made_file=True)
            elif line.startswith("+++ "):
                name = line[4:].rstrip("\t")
                path = self._current_names.get(name, name)
        lines = hunks.split(b"\n")
        added, removed = ({key for row in lines if row[:1] == sign for key in _keys(row[1:])} for sign in (b"+", b"-"))
        # To git, a file with CR line ends is one line. A line that was only moved or recoded is no newer either.
        for key in added - removed:
            self._added.setdefault((path, key), addition)


def _keys(data: bytes) -> Iterator[bytes]:
    """Git cuts at the byte 10, even inside a UTF-16 character. Without zeros, it is the same wherever it cut."""
    return filter(None, (piece.strip() for piece in _MARK.sub(b"", data).replace(b"\0", b"").splitlines()))
