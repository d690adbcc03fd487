"""Plain-text or Markdown transcripts, in folders that the user names. A file is one session."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from dream.base.dates import date_in_name, from_epoch, parse_moment
from dream.base.paths import is_within
from dream.base.text import digest, without_escapes
from dream.data.turns import Call, Turn
from dream.sources.calls import UNKNOWN_CALL, describe_call
from dream.sources.lines import LONGEST_LINE, read_lines
from dream.sources.protocol import Scope, Source, SourceRefused, Tally, decode_for
from dream.sources.speech import said
from dream.sources.text_markers import Marker, parse_marker, with_fencing

LANE = "sessions"
_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".log", "")
_NAMED_CALL = re.compile(r"[`*]*([\w.-]+)[`*]*[:\s]*(.*)", re.S)
_KEYWORD = re.compile(r"""\b(\w+) ?[=:] ?(["'])(.*?)(?<!\\)\2""", re.S)
_FENCE_LINE = re.compile(r"^ {0,3}(?:`{3,}|~{3,})[\w-]*[ \t]*$\n?", re.M)
_FAILED_NOTE = re.compile(r"error(?!\W*(?:false|no))|fail|exit\D{0,8}[1-9]", re.I)
_FAILED_OUTPUT = re.compile(
    r"^\W?(?:(?:process |command )?exit(?:ed with)?(?: code| status)?:? ?-?[1-9]\d*)\b", re.I | re.M
)


@dataclass(frozen=True)
class _Transcript(Source):
    saved: str = ""
    """The day for turns that nothing else dates."""


@dataclass
class _Block:
    marker: Marker | None
    """None for what stands before the first turn."""
    lines: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip().removesuffix("\n---").rstrip()


def find(scope: Scope) -> Iterator[Source]:
    paths = set()
    for folder in scope.transcript_folders:
        if not folder.is_dir():
            paths.add(folder)  # Reading it reports what is wrong.
        for path in folder.rglob("*"):
            is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
            is_transcript = path.suffix.lower() in _SUFFIXES and path.stem.lower() != "readme" and not is_hidden
            if is_transcript and path.is_file() and is_within(path, folder):
                paths.add(path.resolve())
    # Copies share the day of the oldest, or they would not be known for copies.
    openings = {path: _opening(path) for path in sorted(paths)}
    days = dict(sorted(openings.values(), reverse=True))
    return (_Transcript("text", path.as_posix(), path, saved=days[first]) for path, (first, _) in openings.items())


def _opening(path: Path) -> tuple[str, str]:
    """The id of the first turn, and the day on which the file was saved."""
    try:
        first = next(read(_Transcript("text", "", path), Tally()), None)
        return first.id if first else "", from_epoch(path.stat().st_mtime)[:10]
    except (OSError, SourceRefused):
        return "", ""


def read(source: Source, tally: Tally) -> Iterator[Turn]:
    assert isinstance(source, _Transcript)
    turns = _turns(source, tally)
    opening = list(islice(turns, 2))
    if not opening and tally.bytes:
        tally.problems.append("no line in it opens a turn, as `USER:` or `AGENT:` would")
    # A turn is known by all that leads up to it. Two sessions may well open with the same prompt, so the reply counts.
    identity = "".join(turn.text for turn in opening)
    for turn in chain(opening, turns):
        turn.id = identity = digest(f"{identity} {turn.speaker} {turn.call} {turn.text}", 16)
        yield turn


def _turns(source: _Transcript, tally: Tally) -> Iterator[Turn]:
    time, calls = date_in_name(source.path.name) or source.saved, list[Call]()
    for block in _blocks(_lines(source, tally)):
        marker, text = block.marker, block.text
        if marker is None:
            time = parse_moment(text[:2000]) or time
            continue
        time, turns = parse_moment(marker.head) or time, []
        if marker.role == "call":
            calls.append(_call(marker, text))
        elif marker.role == "result":
            text = _FENCE_LINE.sub("", text)
            failed = bool(_FAILED_NOTE.search(marker.head) or _FAILED_OUTPUT.search(f"{text[:80]}\n{text[-80:]}"))
            turns = [Turn("output", "", text, call=calls.pop(0) if calls else UNKNOWN_CALL, failed=failed)]
        elif marker.role != "injected":
            turns = [Turn("output", "", "", call=call) for call in calls] + said(marker.role, text)
            calls = []
        for turn in turns:
            turn.time = time
            yield turn
    yield from (Turn("output", time, "", call=call) for call in calls)


def _lines(source: Source, tally: Tally) -> Iterator[str]:
    for number, line in enumerate(read_lines(source.path, tally), 1):
        if line is None:
            tally.bad_lines.append(number)
        else:
            yield from decode_for(tally, line).rstrip("\r\n").split("\r")


def _blocks(lines: Iterator[str]) -> Iterator[_Block]:
    block, size, style, follows_gap = _Block(None), 0, _Style(), True
    for line, is_fenced in with_fencing(lines):
        marker = None if is_fenced else parse_marker(line) or _disguised_marker(line)
        if marker and style.accepts(marker, block, follows_gap):
            yield block
            block, size = _Block(marker, [marker.rest]), 0
        else:
            if size > LONGEST_LINE:
                yield block
                block, size = _Block(block.marker), 0
            block.lines.append(line)
            size += len(line) + 50
        follows_gap = not line.strip(" \t-")
    yield block


def _disguised_marker(line: str) -> Marker | None:
    """One in a terminal's colours, or with the no-break space that French typing puts before a colon."""
    plain = re.sub("[\xa0\u202f]", " ", without_escapes(line))
    return parse_marker(plain) if plain != line else None


class _Style:
    """How a file writes its markers. Nothing else tells a real one from a line of text that looks like one."""

    def __init__(self) -> None:
        self._spellings: dict[str, set[str]] = {}
        self._always_leaves_gap = True
        self._has_fetched = False

    def accepts(self, marker: Marker, current: _Block, follows_gap: bool) -> bool:
        inside = current.marker.role if current.marker else None
        known = self._spellings.setdefault(marker.role, set())
        if inside and marker.spelling not in known and self._is_ordinary_text(marker, follows_gap):
            return False
        if inside in ("call", "result") and marker.role == "owner":
            is_misplaced = self._always_leaves_gap and not follows_gap
            if self._has_fetched or is_misplaced or (known and marker.spelling not in known):
                return False
        known.add(marker.spelling)
        self._always_leaves_gap &= follows_gap or not inside or marker.role not in ("owner", "agent", "call")
        if marker.role != "result":
            self._has_fetched = marker.role == "call" and bool(
                re.search(r"(?i)fetch|web|://", marker.head + marker.rest)
            )
        return True

    def _is_ordinary_text(self, marker: Marker, follows_gap: bool) -> bool:
        """Such a line as `user: postgres`, `Model: T14` or `System: Linux`, in what someone said or a tool printed."""
        name = marker.spelling.rstrip(": ")
        if not name.isalpha() or name.isupper():
            return False
        has_other_spelling = bool(self._spellings[marker.role])
        if name.lower() in ("model", "owner", "you", "me", "tool"):
            return has_other_spelling or any(other.isupper() for known in self._spellings.values() for other in known)
        return marker.role == "injected" or (name.islower() and has_other_spelling and not follows_gap)


def _call(marker: Marker, text: str) -> Call:
    """From `Bash(make)`, `bash: make`, `Read {"path": "x"}`, a name in the marker, or a bare command."""
    text = _FENCE_LINE.sub("", text).strip()
    noted = re.search(r"[\[(](?:name=)?([A-Za-z][\w.-]*)[\])]", marker.note)
    named = _NAMED_CALL.fullmatch(f"{noted[1]} {text}" if noted else text)
    name, given = (named[1], named[2]) if named else ("", text)
    kind = describe_call(name, {}).kind
    is_command = kind in ("other", "search") and name.islower() and name.isalpha()
    if not name or (is_command and not noted and not given.startswith(("{", "("))):
        return describe_call("shell", text.strip("`").removeprefix("$ "))
    given = (given[1:-1] if given.startswith("(") and given.endswith(")") else given).strip("`")
    if given.startswith("{"):
        return describe_call(name, given)
    if re.match(r"""(?:command|cmd|path|file_path|url|query|pattern) ?[=:] ?["']""", given):
        return describe_call(name, {key: value for key, _, value in _KEYWORD.findall(given[:10_000])})
    return Call(kind, name, given if kind == "shell" else given.strip("\"'"))
