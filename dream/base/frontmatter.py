"""Front matter is read line by line, since much of what agents write there is not valid YAML."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from dream.base.text import one_line, split_lines

_KEY = re.compile(r"([ \t]*)([\w-]+)[ \t]*:(?:[ \t]+|(?=[\r\n])|$|(?=[^/\s]))")
_USUAL_KEYS = {"name", "description", "type", "title", "date"}
_ONE_WORD_KEYS = {"type", "pinned"}
_BLOCK_MARK = re.compile(r"^[|>][+-]?[ \t]*(?=[\r\n])")
_COMMENTED = re.compile(r"""([^\s"']+|"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')[ \t]+#[ \t].*""")
_LIST_OF_ONE = re.compile(r"- (\S+)|\[ ?([^\s,\[\]]+) ?\]")
_NEEDS_QUOTES = re.compile(r"""^[\s\-?:,\[\]{}#&*!|>'"%@`]|: | #|:$|^(?i:true|false|null|yes|no|[\d.]+)$""")


class Field(NamedTuple):
    key: str
    value: str
    indent: str
    start: int
    end: int
    """`start` and `end` span the value as written, wrapped lines included."""


@dataclass(frozen=True)
class FrontMatter:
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


def _front_matter(text: str, spans: list[tuple[str, str, int, int]], end: int) -> FrontMatter:
    return FrontMatter(tuple(Field(key, _value(text[a:b]), indent, a, b) for key, indent, a, b in spans), end)


def yaml_scalar(value: str, quoted: bool = False) -> str:
    return orjson.dumps(value).decode() if quoted or _NEEDS_QUOTES.search(value) else value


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
