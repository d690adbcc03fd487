"""Reads a chat in which a marker, such as `USER:` or `## Assistant`, opens each turn."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from dream.schema.turns import Call, Turn
from dream.sources.lines import LONGEST_LINE
from dream.sources.plain_text.common import FENCE_LINE, at, output_of
from dream.sources.protocol import Tally
from dream.sources.turns import UNKNOWN_CALL, describe_call, said
from dream.util.dates import parse_moment
from dream.util.text import lazy_pattern

_IN_DOUBT = "a marker of yours directly after a tool's output was taken as output; fence the output if you wrote it"
_NAMED_CALL = lazy_pattern(r"[`*]*([\w.-]+)[`*]*[:\s]*(.*)", re.S)
_KEYWORD = lazy_pattern(r"""\b(\w+) ?[=:] ?(["'])(.*?)(?<!\\)\2""", re.S)
_FAILED_NOTE = lazy_pattern(r"error(?!\W*(?:false|no))|fail|exit\D{0,8}[1-9]", re.I)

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

    @property
    def shape(self) -> str:
        """Return the spelling without the name, so that `## USER` and `## AGENT` have one shape."""
        return re.sub(r"[^!-@\[-`{-~]", "", self.spelling) + ("A" if self.spelling.isupper() else "")


@dataclass
class _Block:
    marker: _Marker | None
    """The marker is None for what stands before the first turn."""
    lines: list[str] = field(default_factory=list)
    is_open_ended: bool = False
    """Output is open-ended unless it is indented or ends in a fence, so the next line may be output too."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip().removesuffix("\n---").rstrip()


def opens_a_turn(line: str) -> bool:
    return _marker_in(line) is not None


def read(lines: Iterable[str], tally: Tally) -> Iterator[Turn]:
    time, calls = "", list[Call]()
    for block in _blocks(lines, tally):
        marker, text = block.marker, block.text
        time = parse_moment(marker.head if marker else text[:2000]) or time
        if marker is None or marker.role == "injected":
            continue
        if marker.role == "call":
            calls.append(_call(marker, text))
        elif marker.role == "result":
            call, failed = calls.pop(0) if calls else UNKNOWN_CALL, bool(_FAILED_NOTE.search(marker.head))
            yield from at(time, [output_of(call, FENCE_LINE.sub("", text), failed=failed)])
        else:
            yield from at(time, [*map(output_of, calls), *said(marker.role, text)])
            calls = []
    yield from at(time, map(output_of, calls))


def _blocks(lines: Iterable[str], tally: Tally) -> Iterator[_Block]:
    block, size, style, follows_gap = _Block(None), 0, _Style(tally), True
    for line, is_fenced in _with_fencing(lines, lambda: style.last):
        marker = None if is_fenced else _marker_in(line)
        if marker and style.accepts(marker, block, follows_gap=follows_gap):
            yield block
            block, size = _Block(marker, [marker.rest]), 0
        else:
            if size > LONGEST_LINE:
                yield block
                block, size = _Block(block.marker), 0
            block.lines.append(line)
            size += len(line) + 50
        if block.marker and block.marker.role == "result" and block.lines[-1].strip(" \t-"):
            block.is_open_ended = not is_fenced and (block.is_open_ended or not line.startswith(("  ", "\t")))
        follows_gap = not line.strip(" \t-")
    yield block


def _marker_in(line: str) -> _Marker | None:
    """Parse a marker, also one with the no-break space that French puts before a colon."""
    if marker := _parse_marker(line):
        return marker
    plain = re.sub("[\xa0\u202f]", " ", line)
    return _parse_marker(plain) if plain != line else None


class _Style:
    """A style learns how a file writes its markers. Nothing else tells one from text that looks like one."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._spellings: dict[str, set[str]] = {}
        self._always_leaves_gap = True
        self._may_be_output = False
        self._time = ""
        self.last: _Marker | None = None

    def accepts(self, marker: _Marker, current: _Block, *, follows_gap: bool) -> bool:
        inside = self.last.role if self.last else None
        known = self._spellings.setdefault(marker.role, set())
        if inside and marker.spelling not in known and self._is_ordinary_text(marker, follows_gap=follows_gap):
            return False
        is_usual = (follows_gap or not self._always_leaves_gap) and (not known or marker.spelling in known)
        time = parse_moment(marker.head)
        if inside == "result":
            self._may_be_output = current.is_open_ended or not is_usual
        if marker.role == "owner" and (self._may_be_output or inside in ("call", "result")):
            # A chat that a tool prints is older than the call.
            is_later = "T" in time and time[:10] == self._time[:10] and time >= self._time
            if not is_usual or (self._may_be_output and inside != "agent" and not is_later):
                if marker.spelling in known and _IN_DOUBT not in self._tally.problems:
                    self._tally.problems.append(_IN_DOUBT)
                return False
        # Output has surely ended only at a reply, a call or a prompt that is written like the file's others.
        self._may_be_output &= not is_usual or marker.role == "injected"
        if not self._may_be_output:
            known.add(marker.spelling)
            self._always_leaves_gap &= follows_gap or not inside or marker.role not in ("owner", "agent", "call")
        self.last, self._time = marker, time or self._time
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
    text = FENCE_LINE.sub("", text).strip()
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


def _with_fencing(lines: Iterable[str], last_marker: Callable[[], _Marker | None]) -> Iterator[tuple[str, bool]]:
    """Yield each line, and whether it is in a code fence. A fence never closed, as in cut output, hides nothing.

    Nor does one in a prompt hide the reply, unless it holds a whole chat, which opens with a prompt of its own.
    """
    fence, held, size, unanswered = "", list[str](), 0, None
    for line in lines:
        found = _FENCE.fullmatch(line) if "```" in line or "~~~" in line else None
        matches = bool(found and fence and found[1].startswith(fence))
        closes, is_reply = matches and not line.strip(" `~\t"), False
        if unanswered and (marker := _marker_in(line)) and marker.shape == unanswered.shape:
            unanswered, is_reply = None, marker.role == "agent" and bool(held)
        if fence and not matches and not is_reply and size < LONGEST_LINE:
            held.append(line)
            size += len(line) + 50
            continue
        yield from ((text, closes) for text in held)
        yield line, closes
        fence, held, size = found[1] if found and not closes else "", [], 0
        unanswered = marker if fence and (marker := last_marker()) and marker.role == "owner" else None
    yield from ((text, False) for text in held)
