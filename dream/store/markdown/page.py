"""Reads a Markdown file as lines, each with its role and its links, and tells which are an index's entries.

docs/store.md gives the rules for links, which are not CommonMark's.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Literal, NamedTuple
from urllib.parse import unquote

from dream.store.layout import is_shelved
from dream.store.store import Store
from dream.util.markdown import Fences, front_matter_lines, parse_front_matter
from dream.util.text import nfc, split_lines

Role = Literal["item", "row", "heading", "prose", "blank", "definition", "hidden"]

ITEM = re.compile(r"(?P<quote>(?:[ \t]*> ?)*)(?P<indent>[ \t]*)(?:(?:[-*+•◦▪‣●–·▸►]|\d{1,9}[.)])[ \t\xa0]+|・ ?)")
MARKDOWN_ITEM = re.compile(r"[ \t>]*(?:[-*+]|\d{1,9}[.)])[ \t]")
HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*?)(?:[ \t]+#+)?[ \t]*$")
UNBULLETED = re.compile(r"(?:\[\[[^\[\]]+\]\]|\[[^\[\]]*\]\([^()]+\))(?: [—–→-] |: |：| \| [^|]*$)")
_CHECKBOX = re.compile(r"^\[[ xX]\]")
_LABELLED = re.compile(r"[^:：]{1,40}[:：](.*)")
_SIDE_BY_SIDE = re.compile(r"(?:[\s*_,;/+&·•、，]|(?<![^\W_])and(?![^\W_]))*")
_UNCHECKED = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:(?! )|[/\\~]")
_ATTACHMENT = re.compile(r"\.(?:pdf|png|jpe?g|gif|svg|webp|canvas|base|mp[34]|csv|txt|docx|xlsx|pptx)$", re.I)
_Targets = frozenset[tuple[str, str]]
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
_MARKS_WITHIN = {"[": re.compile(r"\\.|`+|[\[\]]"), "(": re.compile(r"\\.|[()]|\s(?=[\"'])")}
_CODE_OR_COMMENT = re.compile(r"\\.|`+|<!--")


class Definition(NamedTuple):
    """A definition is a line such as `[label]: target`."""

    label: str
    target: str
    target_span: tuple[int, int]


@dataclass(frozen=True, slots=True)
class RawLink:
    form: Literal["inline", "reference", "wiki", "bare", "image"]
    start: int
    end: int
    text: str
    target: str
    target_span: tuple[int, int] = (0, 0)
    """This is where the target's file name is written on this line, without its anchor."""


@dataclass(frozen=True, slots=True)
class Link:
    raw: RawLink
    path: str
    """The path is store-relative, and empty for a target that is not checked."""
    is_entry: bool


@dataclass(frozen=True, slots=True)
class Line:
    raw: str
    """This is the line as in the file, with its line end."""
    visible: str
    """This is the line without its end, and with comments blanked out."""
    role: Role
    links: tuple[Link, ...] = ()

    @property
    def text(self) -> str:
        """Return the line without its end."""
        return self.raw.rstrip("\r\n")

    @property
    def indent(self) -> int:
        return len(text := self.visible.expandtabs(4)) - len(text.lstrip())

    @property
    def entries(self) -> list[Link]:
        return [link for link in self.links if link.is_entry]

    @property
    def heading(self) -> str:
        match = HEADING.match(self.visible)
        return match[2] if match else ""

    @property
    def heading_level(self) -> int:
        match = HEADING.match(self.visible)
        return len(match[1]) if match else 0


def read_page(store: Store, path: str, text: str | None = None) -> list[Line]:
    """Return the lines of a file, or of other text as if it stood in that file."""
    text, folder = store.text(path) if text is None else text, posixpath.dirname(path)
    raw_lines = split_lines(text)
    masked = _mask(raw_lines) if "<!--" in text or "```" in text or "~~~" in text else raw_lines
    definitions: dict[str, str] = {}
    if "]:" in text:
        for label, target, _ in filter(None, map(definition_on, filter(None, masked))):
            definitions.setdefault(label, target)
    defined = frozenset(definitions.items())
    return [
        _standalone_line(raw, visible, folder, defined) or _line(raw, visible, folder, defined, store)
        for raw, visible in zip(raw_lines, masked, strict=True)
    ]


def read_index_page(store: Store, path: str) -> list[Line]:
    """Return the lines of an index, with the roles that no line can tell by itself."""
    lines = read_page(store, path)
    for number in _metadata_lines(store.text(path), lines):
        if lines[number].role in ("item", "row"):
            lines[number] = _recast(lines[number], "prose")
    for number in () if any(line.entries for line in lines) else list(_unbulleted_list(lines)):
        lines[number] = _recast(lines[number], "item")
    return lines


def resolve(folder: str, target: str) -> str:
    """Return the store-relative path of a target, or an empty string if it is not one to check."""
    if _UNCHECKED.match(target) or not target.lower().endswith(".md"):
        return ""
    path = posixpath.normpath(posixpath.join(folder, nfc(target)))
    return "" if path.startswith("../") else path


def is_relative(target: str) -> bool:
    return bool(target) and not _UNCHECKED.match(target)


def cell_spans(line: Line) -> list[tuple[int, int]]:
    """Return where each cell of a table row begins and ends."""
    text = _without_links(line.visible, [link.raw for link in line.links])
    bars = [bar.start() for bar in re.finditer(r"(?<!\\)\|", text)]
    ends = [*bars[1:], len(text)] if text[bars[-1] + 1 :].strip() else bars[1:]
    return [(start + 1, end) for start, end in zip(bars, ends, strict=False)]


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


def definition_on(line: str) -> Definition | None:
    match = _DEFINITION.match(line)
    return Definition(_label_key(match[1]), *_destination(line, *match.span(2))) if match else None


def find_links(line: str, definitions: _Targets) -> list[RawLink]:
    links: list[RawLink] = []
    position, closings = 0, dict[int, int]()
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
            link = _bracketed(line, match.end() - 1, definitions, closings)
            if link and match[0] == "![":
                link = RawLink("image", match.start(), link.end, link.text, link.target, link.target_span)
        if link:
            links.append(link)
            position = max(position, link.end)
    return links


def _mask(raw_lines: list[str]) -> list[str]:
    """Return the lines with those in a fence emptied, and with comments turned into spaces."""
    masked, fences, in_comment = [], Fences(), False
    for raw in raw_lines:
        if not in_comment and fences.holds(raw):
            masked.append("")
        elif in_comment or "<!--" in raw:
            visible, in_comment = mask_comments(raw.rstrip("\r\n"), in_comment)
            masked.append(visible)
        else:
            masked.append(raw)
    return masked


@lru_cache(maxsize=50_000)
def _standalone_line(raw: str, visible: str, folder: str, definitions: _Targets) -> Line | None:
    """Return the line if its meaning does not depend on which files exist, so that it is parsed only once."""
    links = _raw_links(visible, definitions)
    if any(link.form in ("wiki", "bare") for link in links):
        return None
    return _line(raw, visible, folder, definitions, None)


@lru_cache(maxsize=50_000)
def _raw_links(visible: str, definitions: _Targets) -> list[RawLink]:
    return [] if definition_on(visible) else find_links(visible.rstrip("\r\n"), definitions)


def _line(raw: str, visible: str, folder: str, definitions: _Targets, store: Store | None) -> Line:
    candidates = _raw_links(visible, definitions)
    is_blank = bool(visible) and not raw.strip()  # A line in a fence has no visible text at all, not even its end.
    visible = visible.rstrip("\r\n")
    role = "blank" if is_blank else _role(visible)
    text = _without_links(visible, [link for link in candidates if link.form == "image"], " ")
    links: list[Link] = []
    for candidate in candidates:
        path = resolve(folder, candidate.target)
        if store and candidate.form == "wiki":
            path = _resolve_wiki(store, folder, candidate.target)
        if candidate.form == "image" or (candidate.form == "bare" and not (store and path and store.has_file(path))):
            continue
        links.append(Link(candidate, path, _is_entry(text, role, candidate, links)))
    return Line(raw, visible, role, tuple(links))


def _role(visible: str) -> Role:
    if not visible.strip():
        return "hidden"
    if ITEM.match(visible):
        return "item"
    if visible.lstrip().startswith("|"):
        return "row"
    if HEADING.match(visible):
        return "heading"
    return "definition" if definition_on(visible) else "prose"


def _is_entry(text: str, role: Role, link: RawLink, earlier: list[Link]) -> bool:
    if role not in ("item", "row"):
        return False
    between = text[earlier[-1].raw.end if earlier else 0 : link.start]
    follows_entry = bool(earlier) and earlier[-1].is_entry
    if follows_entry and _SIDE_BY_SIDE.fullmatch(between):
        return True
    if role == "row":
        *before_cell, lead = re.split(r"(?<!\\)\|", between)
        return bool(before_cell) and _is_decoration(lead) and not any(other.is_entry for other in earlier)
    if earlier:
        *before_dot, lead = re.split(r"[·•|]", between)
        return follows_entry and bool(before_dot) and _is_decoration(lead)
    item = ITEM.match(text)
    if not item:
        return False
    lead = text[item.end() : link.start]
    label = None if item["indent"] else _LABELLED.fullmatch(lead)
    return _is_decoration(lead) or bool(label and _is_decoration(label[1]))


def _is_decoration(text: str) -> bool:
    return not any(letter.isalnum() for letter in _CHECKBOX.sub("", text.strip()))


def _without_links(text: str, links: list[RawLink], filler: str = "x") -> str:
    for link in links:
        text = text[: link.start] + filler * (link.end - link.start) + text[link.end :]
    return text


def _resolve_wiki(store: Store, folder: str, name: str) -> str:
    if not name:
        return ""
    stem = nfc(name[:-3] if name.lower().endswith(".md") else name)
    path = resolve(folder, name if name.lower().endswith(".md") else name + ".md")
    if path and store.has_file(path):
        return path
    found = store.derived(_by_stem).get(stem) or store.derived(_by_name).get(stem)
    return found or ("" if _ATTACHMENT.search(name) else path)


def _by_preference(store: Store) -> list[str]:
    """Return the paths with the least preferred first, so that a later one wins in a dict."""
    return sorted(store.paths(), key=lambda path: (is_shelved(path), path), reverse=True)


def _by_stem(store: Store) -> dict[str, str]:
    return {path.rpartition("/")[2][:-3]: path for path in _by_preference(store)}


def _by_name(store: Store) -> dict[str, str]:
    return {_front_matter_name(store.text(path)): path for path in _by_preference(store)}


@lru_cache(maxsize=20_000)
def _front_matter_name(text: str) -> str:
    name = parse_front_matter(text).field("name")
    return nfc(name.value) if name and not name.indent else ""


def _metadata_lines(text: str, lines: list[Line]) -> Iterator[int]:
    """Yield the lines of front matter and of Obsidian's `%%` blocks. Their lists are no part of the index's own."""
    front = front_matter_lines(text)
    if all(map(str.strip, front)):  # Else it may be a whole index between two rules.
        yield from range(len(front))
    marks = [number for number, line in enumerate(lines) if line.visible.strip() == "%%"] if "%%" in text else []
    for start, end in zip(marks[::2], marks[1::2], strict=False):
        yield from range(start, end)


def _unbulleted_list(lines: list[Line]) -> Iterator[int]:
    """Yield the lines of each paragraph that has a link and a blurb on every line, less the head of a table."""
    for is_prose, group in groupby(range(len(lines)), lambda number: lines[number].role == "prose"):
        rows = list(group)
        rows = rows[2:] if len(rows) > 1 and re.fullmatch(r"[-: ]+\|[-: ]+", lines[rows[1]].visible) else rows
        if is_prose and all(lines[number].links and UNBULLETED.match(lines[number].visible) for number in rows):
            yield from rows


def _recast(line: Line, role: Role) -> Line:
    links = (replace(link, is_entry=role == "item" and not at) for at, link in enumerate(line.links))
    return replace(line, role=role, links=tuple(links))


def _bracketed(line: str, start: int, definitions: _Targets, closings: dict[int, int]) -> RawLink | None:
    if wiki := _WIKI.match(line, start):
        name, *alias = re.split(r"\\?\|", wiki[1], maxsplit=1)
        name = name.partition("#")[0]
        span = (start + 2, start + 2 + len(name))
        return RawLink("wiki", start, wiki.end(), alias[0] if alias else name, name.strip(), span)
    close = _closing(line, start, closings)
    if close < 0:
        return None
    text = line[start + 1 : close]
    if line.startswith("(", close + 1) and (end := _closing(line, close + 1, closings)) > 0:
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


def _closing(line: str, start: int, closings: dict[int, int]) -> int:
    """Return where a bracket or parenthesis closes, or -1. Those inside it join `closings`, so none is sought twice."""
    if line[start] == "(" and (angled := _ANGLED.match(line, start)):
        return angled.end() - 1
    marks, opened, position = _MARKS_WITHIN[line[start]], list[int](), start
    while start not in closings and (match := marks.search(line, position)):
        position = _past_code(line, match) if match[0][0] == "`" else match.end()
        if match[0] == line[start]:
            opened.append(match.start())
        elif match[0] in "])":
            closings[opened.pop()] = match.start()
        elif len(opened) == 1 and (title := _QUOTED_TITLE.match(line, match.start())):
            closings[opened.pop()] = title.end() - 1
    closings.update(dict.fromkeys(opened, -1))
    return closings[start]


def _past_code(line: str, opening: re.Match[str]) -> int:
    """Return the end of the code span that opens here, or of the back-ticks if nothing closes them."""
    closing = re.compile(rf"(?<!`){opening[0]}(?!`)").search(line, opening.end())
    return closing.end() if closing else opening.end()


def _label_key(label: str) -> str:
    return " ".join(label.split()).casefold()
