"""Which lines of an index are its entries, where a line alone does not tell."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from dream.base.frontmatter import parse_front_matter
from dream.base.text import split_lines
from dream.store.folder import Store
from dream.store.page import Line, Role, read_page

UNBULLETED = re.compile(r"(?:\[\[[^\[\]]+\]\]|\[[^\[\]]*\]\([^()]+\))(?: [—–→-] |: |：| \| [^|]*$)")


def read_index_page(store: Store, path: str) -> list[Line]:
    lines = read_page(store, path)
    for number in _asides(store.text(path), lines):
        if lines[number].role in ("item", "row"):
            lines[number] = _recast(lines[number], "prose")
    for number in () if any(line.entries for line in lines) else list(_unbulleted_list(lines)):
        lines[number] = _recast(lines[number], "item")
    return lines


def _asides(text: str, lines: list[Line]) -> Iterator[int]:
    """The lines of front matter and of Obsidian's `%%` blocks. Their lists are no part of the index's own."""
    front = split_lines(text[: parse_front_matter(text).end])
    if all(map(str.strip, front)):  # Else it may be a whole index between two rules.
        yield from range(len(front))
    marks = [number for number, line in enumerate(lines) if line.visible.strip() == "%%"] if "%%" in text else []
    for start, end in zip(marks[::2], marks[1::2], strict=False):
        yield from range(start, end)


def _unbulleted_list(lines: list[Line]) -> Iterator[int]:
    """The paragraphs in which every line is a link and a hook, less the head of a table that has no outer bars."""
    for is_prose, group in groupby(range(len(lines)), lambda number: lines[number].role == "prose"):
        rows = list(group)
        rows = rows[2:] if len(rows) > 1 and re.fullmatch(r"[-: ]+\|[-: ]+", lines[rows[1]].visible) else rows
        if is_prose and all(lines[number].links and UNBULLETED.match(lines[number].visible) for number in rows):
            yield from rows


def _recast(line: Line, role: Role) -> Line:
    links = (replace(link, is_entry=role == "item" and not at) for at, link in enumerate(line.links))
    return replace(line, role=role, links=tuple(links))
