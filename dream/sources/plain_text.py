"""Reads plain-text or Markdown transcripts from folders that the user names.

Each file is one session. A marker, such as `USER:` or `## Assistant`, opens each turn.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from dream.schema.turns import Call, Turn
from dream.sources.lines import LONGEST_LINE, read_lines
from dream.sources.protocol import Scope, Source, Tally, UnreadableSource, decode_for, deletes_nothing
from dream.sources.turns import UNKNOWN_CALL, describe_call, said
from dream.util.dates import date_in_name, from_epoch, parse_moment
from dream.util.paths import is_within
from dream.util.text import digest, lazy_pattern, without_escapes

LANE = "sessions"
OWN_FOLDERS: tuple[str, ...] = ()
days_kept = deletes_nothing

_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".log", "")
_NAMED_CALL = lazy_pattern(r"[`*]*([\w.-]+)[`*]*[:\s]*(.*)", re.S)
_KEYWORD = lazy_pattern(r"""\b(\w+) ?[=:] ?(["'])(.*?)(?<!\\)\2""", re.S)
_FENCE_LINE = lazy_pattern(r"^ {0,3}(?:`{3,}|~{3,})[\w-]*[ \t]*$\n?", re.M)
_FAILED_NOTE = lazy_pattern(r"error(?!\W*(?:false|no))|fail|exit\D{0,8}[1-9]", re.I)
_FAILED_OUTPUT = lazy_pattern(
    r"^\W?(?:(?:process |command )?exit(?:ed with)?(?: code| status)?:? ?-?[1-9]\d*)\b", re.I | re.M
)

_Role = Literal["owner", "agent", "call", "result", "injected"]
_ROLES: dict[_Role, str] = {
    "owner": "user|human|owner|you|me",
    "agent": "agent|assistant|ai|bot|model|claude(?: code)?|codex|gemini|chatgpt|gpt|(?:github )?copilot|cursor",
    "result": "(?:tool|function)[ _-]?(?:result|output|response|error)|observation",
    "call": "(?:tool|function)[ _-]?(?:call|use)|tool",
    "injected": "system|developer|thinking|reasoning",
}
_TIME = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?)?|\d\d?:\d\d(?::\d\d)?"
_STAMP = rf"[\[(]?(?:{_TIME})[\])]?"
_MARKER = lazy_pattern(
    rf"(?:{_STAMP}[ |-]*)?(?P<open>(?:#{{1,6}} |[-=]{{2,9}} ?|> ?|- )?[*_\[]{{0,3}}(?:{_STAMP} )?"
    r"(?:[\u2190-\u2bff\ufe0f\u200d\U0001f300-\U0001faff]{1,5} ?[*_]{0,2})?)"
    rf"(?:{'|'.join(f'(?P<{role}>{names})' for role, names in _ROLES.items())})(?![^\W_])(?: said)?"
    rf"(?P<note>(?:[*_]{{0,2}} ?(?:\([^()]{{0,80}}\)|\[[^\[\]]{{0,80}}\]|[-–—@·] ?{_STAMP}|{_STAMP}))*)"
    r"(?P<close>[*_\]]{0,3} ?[:：>](?:[*_]{1,2}(?=\s|$))?|[*_\]]{1,3}| ?[-=]{2,9}|)[ \t]*",
    re.I,
)
_FENCE = lazy_pattern(r"(?: {0,3}|[^`]{1,80}: )(`{3,}|~{3,}(?!~))([^`]*)")


@dataclass(frozen=True)
class _Marker:
    role: _Role
    spelling: str
    head: str
    """The head is the marker itself, with any time or note in it."""
    note: str
    rest: str


@dataclass(frozen=True)
class _Transcript(Source):
    saved: str = ""
    """Turns that nothing else dates get this day."""


@dataclass
class _Block:
    marker: _Marker | None
    """The marker is None for what stands before the first turn."""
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


def _opening(path: Path) -> tuple[str, str]:
    """Return the id of the first turn, and the day on which the file was saved."""
    try:
        first = next(read(_Transcript("text", "", path), Tally()), None)
        return first.id if first else "", from_epoch(path.stat().st_mtime)[:10]
    except (OSError, UnreadableSource):
        return "", ""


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
    for line, is_fenced in _with_fencing(lines):
        marker = None if is_fenced else _parse_marker(line) or _disguised_marker(line)
        if marker and style.accepts(marker, block, follows_gap=follows_gap):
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


def _disguised_marker(line: str) -> _Marker | None:
    """Parse a marker in a terminal's colours, or with the no-break space that French puts before a colon."""
    plain = re.sub("[\xa0\u202f]", " ", without_escapes(line))
    return _parse_marker(plain) if plain != line else None


class _Style:
    """A style learns how a file writes its markers. Nothing else tells one from text that looks like one."""

    def __init__(self) -> None:
        self._spellings: dict[str, set[str]] = {}
        self._always_leaves_gap = True
        self._has_fetched = False

    def accepts(self, marker: _Marker, current: _Block, *, follows_gap: bool) -> bool:
        inside = current.marker.role if current.marker else None
        known = self._spellings.setdefault(marker.role, set())
        if inside and marker.spelling not in known and self._is_ordinary_text(marker, follows_gap=follows_gap):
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

    def _is_ordinary_text(self, marker: _Marker, *, follows_gap: bool) -> bool:
        """Return whether a seeming marker is only text, such as `user: postgres` or `Model: T14`."""
        name = marker.spelling.rstrip(": ")
        if not name.isalpha() or name.isupper():
            return False
        has_other_spelling = bool(self._spellings[marker.role])
        if name.lower() in ("model", "owner", "you", "me", "tool"):
            return has_other_spelling or any(other.isupper() for known in self._spellings.values() for other in known)
        return marker.role == "injected" or (name.islower() and has_other_spelling and not follows_gap)


def _call(marker: _Marker, text: str) -> Call:
    """Parse a call from `Bash(make)`, `bash: make`, `Read {"path": "x"}`, a name in the marker, or a bare command."""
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


def _parse_marker(line: str) -> _Marker | None:
    if not (match := _MARKER.match(line)):
        return None
    role = next(role for role in _ROLES if match[role])
    opening, name, close, rest = match["open"], match[role], match["close"], line[match.end() :]
    if role == "result" or (role == "call" and name.lower() != "tool"):
        is_marker = bool(close or not rest or name.isupper() or opening.startswith("#"))
    elif close.strip("*_] ")[:1] in (":", "：", ">"):
        is_marker = not opening.startswith(("- ", ">")) or "*" in opening or name.isupper()
    else:
        is_bracketed = "[" in opening and "]" in close and not rest.startswith(("(", "["))
        is_marker = is_bracketed or (not rest and bool(opening.strip("-> ") or close or name.isupper()))
    spelling = re.sub(r"\d", "", f"{opening}{name}{close}")
    return _Marker(role, spelling, match[0], match["note"], rest) if is_marker else None


def _with_fencing(lines: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """Yield each line, and whether it is in a code fence. A fence never closed, as in cut output, hides nothing."""
    fence, held, size = "", list[str](), 0
    for line in lines:
        found = _FENCE.fullmatch(line) if "```" in line or "~~~" in line else None
        matches = bool(found and fence and found[1].startswith(fence))
        closes = matches and not line.strip(" `~\t")
        if fence and not matches and size < LONGEST_LINE:
            held.append(line)
            size += len(line) + 50
            continue
        yield from ((text, closes) for text in held)
        yield line, closes
        fence, held, size = found[1] if found and not closes else "", [], 0
    yield from ((text, False) for text in held)
