"""Reads the parts of any Markdown text: code fences, sentences and front matter."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import orjson

from dream.util.text import lazy_pattern, one_line, split_lines

_FENCE = lazy_pattern(r"[ \t>]*(`{3,}(?=[^`]*$)|~{3,})")

_MARKER = lazy_pattern(r"[ \t>]*(?:(?:[-*+•]|\d+[.)]|#{1,6})[ \t]+(?:\[[ xX]\][ \t]+)?)?")
_OWN_LINE = lazy_pattern(r"[ \t>]*(?:[-*+•][ \t]|\d+[.)][ \t]|#{1,6}[ \t]|\||\*\*[^*]+(?::\*\*|\*\*:))")
_STOP = lazy_pattern(r"`[^`]*`|\b(?:e\.g|i\.e|etc|vs|approx)\.|(?P<stop>[.!?][\"'”’)*_]*(?=\s)|[。！？])")

Span = tuple[int, int]

_KEY = lazy_pattern(r"([ \t]*)([\w-]+)[ \t]*:(?:[ \t]+|(?=[\r\n])|$|(?=[^/\s]))")
_USUAL_KEYS = {"name", "description", "type", "title", "date"}
_ONE_WORD_KEYS = {"type", "pinned"}
_BLOCK_MARK = lazy_pattern(r"^[|>][+-]?[ \t]*(?=[\r\n])")
_COMMENTED = lazy_pattern(r"""([^\s"']+|"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')[ \t]+#[ \t].*""")
_LIST_OF_ONE = lazy_pattern(r"- (\S+)|\[ ?([^\s,\[\]]+) ?\]")
_NEEDS_QUOTES = lazy_pattern(r"""^[\s\-?:,\[\]{}#&*!|>'"%@`]|: | #|:$|^(?i:true|false|null|yes|no|[\d.]+)$""")


class Fences:
    """This follows the code fences of one text, line by line. Nothing inside a fence is structure."""

    def __init__(self) -> None:
        self.opening = ""
        """This is the mark of the fence that is open."""

    def holds(self, line: str) -> bool:
        """Return whether the next line is inside a fence, or is one of its two marks."""
        if not self.opening:
            found = _FENCE.match(line)
            self.opening = found[1] if found else ""
            return bool(found)
        mark = line.strip(" \t>\r\n")
        if len(mark) >= len(self.opening) and set(mark) == {self.opening[0]}:
            self.opening = ""
        return True


def has_open_fence(text: str) -> bool:
    fences = Fences()
    for line in split_lines(text):
        fences.holds(line)
    return bool(fences.opening)


def outside_fences(text: str, after: str = "") -> str:
    """Return the text's lines that no code fence holds, where it follows the text `after`."""
    fences = Fences()
    whole = "".join(re.sub(r"[^\r\n]", " ", line) if fences.holds(line) else line for line in split_lines(after + text))
    return whole[len(after) :]


@lru_cache(maxsize=32)
def sentence_spans(text: str) -> list[Span]:
    """Return each sentence's span, without list markers. A heading, a table row or a line of code counts as one."""
    spans: list[Span] = []
    for start, end in _blocks(text):
        for stop in _STOP.finditer(text, start, end):
            if stop["stop"]:
                spans.append(_trimmed(text, start, stop.end()))
                start = stop.end()
        spans.append(_trimmed(text, start, end))
    return [(start, end) for start, end in spans if start < end]


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


class Field(NamedTuple):
    key: str
    value: str
    indent: str
    start: int
    end: int
    """`start` and `end` span the value as written, wrapped lines included."""


@dataclass(frozen=True)
class FrontMatter:
    """Front matter is read line by line, since much of what agents write there is not valid YAML."""

    fields: tuple[Field, ...] = ()
    end: int = 0
    """The body starts at this offset."""

    def field(self, key: str) -> Field | None:
        """Return the key's field at the top level, or else under a parent such as `metadata:`."""
        key, found = key.lower(), None
        for field in self.fields:
            if field.key.lower() == key and (found is None or len(field.indent) < len(found.indent)):
                found = field
        return found

    def get(self, key: str) -> str:
        field = self.field(key)
        if not field:
            mappings = (parent.value for parent in self.fields if parent.value.startswith("{"))
            return next((found for mapping in mappings if (found := _in_braces(mapping, key))), "")
        return _single_value(field.value) if key.lower() in _ONE_WORD_KEYS else field.value


def parse_front_matter(text: str) -> FrontMatter:
    """Parse the front matter. If it is never closed, it ends at the first blank line after one of the usual keys."""
    if not text.lstrip().startswith("---"):
        return FrontMatter()
    spans: list[tuple[str, str, int, int]] = []
    position, opened, has_usual_key = 0, False, False
    unclosed = FrontMatter()
    for line in split_lines(text):
        start, position = position, position + len(line)
        if line.rstrip() in ("---", "...") and opened:
            return _front_matter(text, spans, position) if spans else FrontMatter()
        if not line.strip():
            if not unclosed.end and has_usual_key:
                unclosed = _front_matter(text, spans, start)
            continue
        if not opened:
            if line.strip() != "---":
                break
            opened = True
            continue
        match, end = _KEY.match(line), start + len(line.rstrip("\r\n"))
        depth = len(line) - len(line.lstrip())
        wraps = bool(spans) and depth > len(spans[-1][1]) and spans[-1][2] < spans[-1][3]
        if match and not wraps:
            spans.append((match[2], match[1], start + match.end(), end))
            has_usual_key |= match[2] in _USUAL_KEYS
        elif spans and (depth or line.startswith("- ")):
            spans[-1] = (*spans[-1][:3], end)
        elif unclosed.end and not line.startswith("#"):
            break  # This is prose, so a later `---` is a rule in the body.
    return unclosed


def front_matter_lines(text: str) -> list[str]:
    return split_lines(text[: parse_front_matter(text).end])


def yaml_scalar(value: str, quoted: bool = False) -> str:
    return orjson.dumps(value).decode() if quoted or _NEEDS_QUOTES.search(value) else value


def _blocks(text: str) -> list[Span]:
    blocks: list[Span] = []
    position, fences, can_wrap = 0, Fences(), False
    for line in split_lines(text):
        start, position = position, position + len(line)
        was_open = fences.opening
        if fences.holds(line):
            blocks += [(start, position)] if was_open and fences.opening else []
            can_wrap = False
        elif not line.strip():
            can_wrap = False
        elif can_wrap and not _OWN_LINE.match(line):
            blocks[-1] = (blocks[-1][0], position)
        else:
            marker = _MARKER.match(line)
            blocks.append((start + (marker.end() if marker else 0), position))
            can_wrap = not line.lstrip().startswith(("#", "|"))
    return blocks


def _trimmed(text: str, start: int, end: int) -> Span:
    piece = text[start:end]
    return end - len(piece.lstrip()), start + len(piece.rstrip())


def _front_matter(text: str, spans: list[tuple[str, str, int, int]], end: int) -> FrontMatter:
    return FrontMatter(tuple(Field(key, _value(text[a:b]), indent, a, b) for key, indent, a, b in spans), end)


def _value(written: str) -> str:
    value = one_line(_BLOCK_MARK.sub("", written))
    # In longer text, agents write "issue #12" and mean it.
    if "#" in value and (commented := _COMMENTED.fullmatch(value)):
        value = commented[1]
    if len(value) > 1 and value[0] == value[-1] == '"':
        try:
            return str(orjson.loads(value))
        except orjson.JSONDecodeError:
            return value[1:-1]
    if len(value) > 1 and value[0] == value[-1] == "'":
        return value[1:-1].replace("''", "'")
    return value


def _single_value(value: str) -> str:
    """Return the value without a comment, and out of a list of one, which is how Obsidian saves some properties."""
    listed = _LIST_OF_ONE.fullmatch(value := value.partition(" #")[0])
    return _value(listed[1] or listed[2]) if listed else value


def _in_braces(mapping: str, key: str) -> str:
    """Return the key's value in an inline mapping, as in `metadata: {type: feedback}`."""
    pattern = rf"""[{{,] ?["']?{re.escape(key)}["']? ?: ?("[^"]*"|[^,{{}}]*)"""
    found = re.search(pattern, mapping, re.I)
    return _value(found[1]) if found else ""
