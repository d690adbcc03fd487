"""Tells when a stored fact was last known to be true, from its text, front matter or git, and never from an mtime."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from dream.store.markdown.note import DATE_KEYS, Note
from dream.store.markdown.note_edits import dated_words
from dream.util.dates import find_dates, from_epoch, parse_moment
from dream.util.git import ask_git_for_bytes, last_commit_times
from dream.util.text import nfc, one_line, split_lines

_LOG_OPTIONS = "-p -U0 -M --text --relative --no-prefix --no-ext-diff --no-textconv --ignore-space-at-eol".split()
_CODECS = ("utf-8", "cp1252", "utf-16-le", "utf-16-be")
_BYTE_ORDER_MARK = re.compile(rb"^(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)")
_LOOKS_AHEAD = re.compile(
    r"\b(?:until|by|before|from|expire\w*|due|deadline|start\w*|begin\w*|ends?|will|schedul\w+|planned|"
    r"launch\w*|effective|ship\w*|renew\w*|freeze\w*|is on|is)\W+(?:\w+\W+){0,2}$",
    re.I,
)
_AS_OF = re.compile(r"(?:\b(?:since|as of)\W*|\(|更新[于於]?|记录于|截至|自)$", re.I)


class Addition(NamedTuple):
    time: str
    commit: str
    made_file: bool
    is_import: bool
    """The oldest commit may only show when the store was first put into git."""


class Dating:
    def __init__(self, root: Path, pathspecs: Sequence[str] = ("*.md",)) -> None:
        self._root, self._pathspecs = root, pathspecs

    def of_fact(self, note: Note, text: str) -> list[tuple[str, str]]:
        """Return each date that applies to this text of the note, with where it comes from."""
        front = max(parse_moment(note.front.get(key), "UTC") for key in DATE_KEYS)
        dates = [*self._of_line(note, text, knows_creation=bool(front)), (front, "its front matter")]
        return [(date, origin) for date, origin in dates if date]

    def _of_line(self, note: Note, text: str, *, knows_creation: bool) -> list[tuple[str, str]]:
        """Return the dates of this text alone. The front matter's may belong to any other line."""
        dates = written_dates(note, text)
        if dates and dates[-1][1] == "its History":
            return dates  # A dream dates a fact by its evidence; git would date it by the later commit.
        opening = text.splitlines()[0].strip() if text.strip() else "\0"
        lines = [line for line, words in _lines(note.text) if words in text or opening in words]
        added = filter(None, (self.addition_of(note.path, line) for line in lines))
        return dates + [
            (found.time, "git") for found in added if not (found.is_import or (found.made_file and knows_creation))
        ]

    def of_note(self, note: Note, file: Path) -> str:
        """Return a text that sorts later for a newer note. Only here is an mtime good enough, as the last resort."""
        in_name = [day for day, _ in find_dates(re.sub(r"(?<=\d)_(?=\d)", "-", note.stem).replace("_", " "))]
        front = max(parse_moment(note.front.get(key)) for key in DATE_KEYS)
        committed = self._last_commits.get(note.path, "")
        if in_name:
            return f"{in_name[0]} {committed}"
        return front or committed or from_epoch(file.stat().st_mtime)

    def addition_of(self, path: str, line: str, part: str = "") -> Addition | None:
        """Return the commit that added the line, or the earlier one that added this part of it."""
        return self._additions.of(path, line, part)

    @cached_property
    def _last_commits(self) -> dict[str, str]:
        return {path: from_epoch(time) for path, time in last_commit_times(self._root, "*.md").items()}

    @cached_property
    def _additions(self) -> "_Additions":
        return _Additions(self._root, self._pathspecs)


def written_dates(note: Note, text: str) -> list[tuple[str, str]]:
    """Return the dates that the note itself gives for this text, with where they come from."""
    dates = [(date, "its text") for date in dates_in(_block_around(note, text))]
    said = one_line(text) or "\0"  # It may be several sentences, or one line of a wrapped sentence.
    written = [day for day, _, words in dated_words(note) if words and (words in said or said in words)]
    return dates + [(day, "its History") for day in written[-1:]]


def dates_in(text: str) -> list[str]:
    """Return the text's dates, less deadlines and start dates, which do not tell when a fact was written."""
    led = ((date, text[:at].removesuffix("_")) for date, at in find_dates(text))
    return [date for date, lead in led if _AS_OF.search(lead) or not (lead[-1:].isalpha() or _LOOKS_AHEAD.search(lead))]


def _block_around(note: Note, text: str) -> str:
    """Return the text's whole paragraph or list item, since one date often serves all of it."""
    wanted = one_line(text)
    return next((block for block, words in _blocks(note.live) if wanted in words), text)


@lru_cache(maxsize=8)
def _blocks(live: str) -> list[tuple[str, str]]:
    return [(block, one_line(block)) for block in re.split(r"\r?\n\s*\r?\n|\r?\n(?=\s*[-*+|] )", live)]


@lru_cache(maxsize=8)
def _lines(text: str) -> list[tuple[str, str]]:
    return [(line, line.strip()) for line in split_lines(text) if len(line.strip()) > 3]


class _Additions:
    """Finds the last commit that added each line, in whatever encoding, under the name that its file has now."""

    def __init__(self, root: Path, pathspecs: Sequence[str]) -> None:
        self._edits: dict[str, list[tuple[Addition, set[bytes], set[bytes]]]] = {}
        """Each file has its commits, newest first, with the lines that they added and removed."""
        self._current_names: dict[str, str] = {}
        self._taken_from: dict[tuple[str, bytes], tuple[str, int]] = {}
        """A commit and a line that it removed lead to that file, and to where its earlier edits begin."""
        log = ask_git_for_bytes(root, "log", *_LOG_OPTIONS, "--format=commit %H %at", "--", *pathspecs) or b""
        commits = (b"\n" + log).split(b"\ncommit ")[1:]
        for number, entry in enumerate(commits, 1):
            head, *files = entry.split(b"\ndiff --git ")
            commit, _, seconds = head.decode("ascii", "replace").strip().partition(" ")
            time = from_epoch(int(seconds)) if seconds.isdigit() else ""
            for patch in files:
                self._read(patch, Addition(time, commit, made_file=False, is_import=number == len(commits)))

    def of(self, path: str, line: str, part: str) -> Addition | None:
        for codec in _CODECS:
            with suppress(UnicodeEncodeError):
                key, kept = (max(_keys(text.encode(codec)), key=len, default=b"") for text in (line, part))
                if found := self._first_written(path, 0, key, kept):
                    return found
        return None

    def _first_written(self, path: str, start: int, key: bytes, kept: bytes) -> Addition | None:
        found = None
        for addition, added, removed in self._edits.get(path, [])[start:]:
            if key in added:
                # A line that came from another file, as prose does from the index, is as old as it was there.
                if source := self._taken_from.get((addition.commit, key)):
                    return self._first_written(*source, key, kept) or addition
                found, key = addition, min((old for old in removed if kept and kept in old), default=b"")
                if not key:
                    break
        return found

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
            elif line.startswith(("--- ", "+++ ")) and line != "+++ /dev/null":
                name = line[4:].rstrip("\t")
                path = self._current_names.get(name, name)
        lines = hunks.split(b"\n")
        added, removed = ({key for row in lines if row[:1] == sign for key in _keys(row[1:])} for sign in (b"+", b"-"))
        # To git, a file with CR line ends is one line. A line that was only moved or recoded is no newer either.
        self._edits.setdefault(path, []).append((addition, added - removed, removed - added))
        self._taken_from |= {(addition.commit, key): (path, len(self._edits[path])) for key in removed - added}


def _keys(data: bytes) -> Iterator[bytes]:
    """Yield the lines without their zeros, since git cuts at the byte 10 even inside a UTF-16 character."""
    return filter(None, (piece.strip() for piece in _BYTE_ORDER_MARK.sub(b"", data).replace(b"\0", b"").splitlines()))
