"""The lines that open a turn in a plain-text or Markdown transcript."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from dream.sources.lines import LONGEST_LINE

Role = Literal["owner", "agent", "call", "result", "injected"]
_ROLES: dict[Role, str] = {
    "owner": "user|human|owner|you|me",
    "agent": "agent|assistant|ai|bot|model|claude(?: code)?|codex|gemini|chatgpt|gpt|(?:github )?copilot|cursor",
    "result": "(?:tool|function)[ _-]?(?:result|output|response|error)|observation",
    "call": "(?:tool|function)[ _-]?(?:call|use)|tool",
    "injected": "system|developer|thinking|reasoning",
}
_TIME = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?)?|\d\d?:\d\d(?::\d\d)?"
_STAMP = rf"[\[(]?(?:{_TIME})[\])]?"
_MARKER = re.compile(
    rf"(?:{_STAMP}[ |-]*)?(?P<open>(?:#{{1,6}} |[-=]{{2,9}} ?|> ?|- )?[*_\[]{{0,3}}(?:{_STAMP} )?"
    r"(?:[\u2190-\u2bff\ufe0f\u200d\U0001f300-\U0001faff]{1,5} ?[*_]{0,2})?)"
    rf"(?:{'|'.join(f'(?P<{role}>{names})' for role, names in _ROLES.items())})(?![^\W_])(?: said)?"
    rf"(?P<note>(?:[*_]{{0,2}} ?(?:\([^()]{{0,80}}\)|\[[^\[\]]{{0,80}}\]|[-–—@·] ?{_STAMP}|{_STAMP}))*)"
    r"(?P<close>[*_\]]{0,3} ?[:：>](?:[*_]{1,2}(?=\s|$))?|[*_\]]{1,3}| ?[-=]{2,9}|)[ \t]*",
    re.I,
)
_FENCE = re.compile(r"(?: {0,3}|[^`]{1,80}: )(`{3,}|~{3,}(?!~))([^`]*)")


@dataclass(frozen=True)
class Marker:
    role: Role
    spelling: str
    head: str
    """The marker itself, with any time or note in it."""
    note: str
    rest: str


def parse_marker(line: str) -> Marker | None:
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
    return Marker(role, spelling, match[0], match["note"], rest) if is_marker else None


def with_fencing(lines: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is inside a code fence. One that is never closed, as in cut output, hides nothing."""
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
