"""Finds the links on one line of Markdown. docs/store.md gives the rules, which are not CommonMark's."""

import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

Definitions = frozenset[tuple[str, str]]

_DEFINITION = re.compile(r"[ \t>]*\[([^\[\]^][^\[\]]*)\]:[ \t]*(\S.*?)\s*$")
_NAME_CHARACTER = r"[\w\-./~\u0300-\u036f\u0900-\u0dff\u3099\u309a]"
_START = re.compile(
    r"\\.|`+|!?\[|(?P<url>(?:[A-Za-z][A-Za-z0-9+.-]{0,30}://|www\.|mailto:)[^\s<>\]]*)"
    rf"|(?<!{_NAME_CHARACTER})(?P<bare>{_NAME_CHARACTER}+\.(?i:md))\.*(?!{_NAME_CHARACTER})"
)
_WIKI = re.compile(r"\[\[([^\[\]]+)\]\](?!\()")
_LABEL = re.compile(r"\[([^\[\]]*)\]")
_TITLE = r"""\s+(?:"[^"]*"|'[^']*'|\([^()]*\))"""
_ANGLED = re.compile(rf"\(\s*<[^<>]*>(?:{_TITLE})?\s*\)")
_QUOTED_TITLE = re.compile(r"""\s+(?:"[^"]*"|'[^']*')\s*\)""")
_CODE_OR_COMMENT = re.compile(r"\\.|`+|<!--")


@dataclass(frozen=True, slots=True)
class RawLink:
    form: Literal["inline", "reference", "wiki", "bare", "image"]
    start: int
    end: int
    text: str
    target: str
    target_span: tuple[int, int] = (0, 0)
    """This is where the target's file name is written on this line, without its anchor."""


def mask_comments(line: str, in_comment: bool) -> tuple[str, bool]:
    """Blank out comments, keeping every column in place. Also return whether one is left open."""
    position = start = 0
    while True:
        if in_comment:
            close = line.find("-->", start + 2 if line.startswith("<!--", start) else start)
            position = len(line) if close < 0 else close + 3
            line = line[:start] + " " * (position - start) + line[position:]
            if close < 0:
                return line, True
            in_comment = False
        match = _CODE_OR_COMMENT.search(line, position)
        if not match:
            return line, False
        if match[0] == "<!--":
            start, in_comment = match.start(), True
        else:
            position = _past_code(line, match) if match[0][0] == "`" else match.end()


def definition_on(line: str) -> tuple[str, str] | None:
    """Return the label and the target of a line such as `[label]: target`."""
    match = _DEFINITION.match(line)
    return (_label_key(match[1]), _destination(line, *match.span(2))[0]) if match else None


def definition_span(line: str) -> tuple[int, int]:
    match = _DEFINITION.match(line)
    return _destination(line, *match.span(2))[1] if match else (0, 0)


def find_links(line: str, definitions: Definitions) -> list[RawLink]:
    links: list[RawLink] = []
    position = 0
    while match := _START.search(line, position):
        position, link = match.end(), None
        if match["bare"]:
            link = RawLink("bare", *match.span("bare"), match["bare"], match["bare"], match.span("bare"))
        elif match[0][0] == "`":
            position = _past_code(line, match)
            content = line[match.end() : position - len(match[0])].strip()
            if content.lower().endswith(".md"):
                at = line.index(content, match.end())
                link = RawLink("bare", match.start(), position, content, content, (at, at + len(content)))
        elif match[0] in ("[", "!["):
            link = _bracketed(line, match.end() - 1, definitions)
            if link and match[0] == "![":
                link = RawLink("image", match.start(), link.end, link.text, link.target, link.target_span)
        if link:
            links.append(link)
            position = max(position, link.end)
    return links


def _bracketed(line: str, start: int, definitions: Definitions) -> RawLink | None:
    if wiki := _WIKI.match(line, start):
        name, *alias = re.split(r"\\?\|", wiki[1], maxsplit=1)
        name = name.partition("#")[0]
        span = (start + 2, start + 2 + len(name))
        return RawLink("wiki", start, wiki.end(), alias[0] if alias else name, name.strip(), span)
    close = _closing_bracket(line, start)
    if close < 0:
        return None
    text = line[start + 1 : close]
    if line.startswith("(", close + 1) and (end := _closing_parenthesis(line, close + 1)) > 0:
        target, span = _destination(line, close + 2, end)
        return RawLink("inline", start, end + 1, text, target, span)
    if not definitions:
        return None
    label = _LABEL.match(line, close + 1)
    defined = dict(definitions).get(_label_key(label[1] if label and label[1] else text))
    end = label.end() if label else close + 1
    return RawLink("reference", start, end, text, defined) if defined is not None else None


def _destination(line: str, start: int, end: int) -> tuple[str, tuple[int, int]]:
    written = line[start:end]
    start += len(written) - len(written.lstrip())
    written = written.strip()
    if angled := re.match(r"<([^<>]*)>", written):
        start, written = start + 1, angled[1]
    else:
        written = re.sub(_TITLE + "$", "", written)
    written = written.partition("#")[0]
    return unquote(re.sub(r"\\([()_ ])", r"\1", written)), (start, start + len(written))


def _closing_bracket(line: str, start: int) -> int:
    depth, position = 0, start
    marks = re.compile(r"\\.|`+|[\[\]]")
    while line.find("]", position) >= 0 and (match := marks.search(line, position)):
        position = _past_code(line, match) if match[0][0] == "`" else match.end()
        depth += {"[": 1, "]": -1}.get(match[0], 0)
        if depth == 0:
            return match.start()
    return -1


def _closing_parenthesis(line: str, start: int) -> int:
    if angled := _ANGLED.match(line, start):
        return angled.end() - 1
    if line.find(")", start) < 0:
        return -1
    depth = 0
    for match in re.compile(r"\\.|[()]|\s(?=[\"'])").finditer(line, start):
        if depth == 1 and (title := _QUOTED_TITLE.match(line, match.start())):
            return title.end() - 1
        depth += {"(": 1, ")": -1}.get(match[0], 0)
        if depth == 0:
            return match.start()
    return -1


def _past_code(line: str, opening: re.Match[str]) -> int:
    """Return the end of the code span that opens here, or of the back-ticks if nothing closes them."""
    closing = re.compile(rf"(?<!`){opening[0]}(?!`)").search(line, opening.end())
    return closing.end() if closing else opening.end()


def _label_key(label: str) -> str:
    return " ".join(label.split()).casefold()
