"""Finds the blocks of an index that move as one, entries or prose, and takes them out without leaving gaps."""

import re
from collections import Counter
from collections.abc import Iterator

from dream.store.markdown.index_edits import content, end_of_block
from dream.store.markdown.page import Line
from dream.util.markdown import parse_front_matter
from dream.util.text import split_lines

_BOLD_TITLE = re.compile(r"\*\*[^*]*[^*.!。！]\*\*:?\s*")
_BELOW_EVERY_HEADING = 7


def entry_blocks(lines: list[Line]) -> list[range]:
    """Return each unindented entry with whatever is nested in it."""
    found = (range(at, end_of_block(lines, at)) for at, line in enumerate(lines) if line.entries and not line.indent)
    return [block for block in found if not any(_holds_comment_end(lines[at]) for at in block)]


def prose_blocks(lines: list[Line]) -> dict[str, range]:
    """Return each paragraph, list item and table that holds no entry, by its text. Twins have no name to go by."""
    found = [
        (text_of(lines, block), block)
        for block in _blocks(lines)
        if not _stands_alone(lines, block.start)
        and not lines[block.start].raw.lstrip().startswith("<!--")
        and not any(lines[at].entries for at in block)
    ]
    times = Counter(text for text, _ in found)
    return {text: block for text, block in found if times[text] == 1 and any(map(str.isalnum, text))}


def text_of(lines: list[Line], block: range) -> str:
    return "\n".join(content(lines[at]) for at in block)


def paths_in(lines: list[Line], block: range) -> list[str]:
    return [link.path for at in block for link in lines[at].entries if link.path]


def sections(lines: list[Line]) -> list[str]:
    """Return for each line the title of the section that it stands in. The title of the whole index is none."""
    titles, title, top = [], "", _title_of_the_index(lines)
    for at, line in enumerate(lines):
        if at != top and _level(lines, at):
            title = line.heading or line.visible.strip("*: ")
        titles.append(title)
    return titles


def definitions_for(lines: list[Line], blocks: list[range]) -> list[str]:
    """Return the lines that must go along with the blocks, for their reference links to work."""
    needs_them = any(link.raw.form == "reference" for block in blocks for at in block for link in lines[at].links)
    return ["", *(content(line) for line in lines if line.role == "definition")] if needs_them else []


def table_header(lines: list[Line], row: int) -> range:
    """Return the head of the table that this line is a row of."""
    start = row
    while start and lines[row].role == lines[start - 1].role == "row":
        start -= 1
    return range(start, start + 2) if row >= start + 2 and not lines[start].entries else range(0)


def without(lines: list[Line], blocks: list[range], *, keep: str = "") -> tuple[str, list[str]]:
    """Return the text without the blocks, and the titles of the sections that this empties, which go too."""
    gone = {at for block in blocks for at in block}
    for start in (at for at, line in enumerate(lines) if line.role == "row" and not line.entries and at not in gone):
        end = next((at for at in range(start, len(lines)) if lines[at].role != "row"), len(lines))
        if end > start + 2 and gone.issuperset(range(start + 2, end)) and table_header(lines, start + 2).start == start:
            gone.update((start, start + 1))
    emptied, top = [], _title_of_the_index(lines)
    for section in _sections_innermost_first(lines):
        title, body = lines[section.start], section[1:]
        stays = section.start == top or (keep and title.heading.casefold() == keep.casefold())
        if not stays and not gone.isdisjoint(body) and all(at in gone or lines[at].role == "blank" for at in body):
            gone.update(section)
            emptied.append(content(title))
    kept: list[Line] = []
    for at, line in enumerate(lines):
        doubles_a_blank = line.role == "blank" and at - 1 in gone and (not kept or kept[-1].role == "blank")
        if at not in gone and not doubles_a_blank:
            kept.append(line)
    while kept and len(lines) - 1 in gone and kept[-1].role == "blank":
        kept.pop()
    return "".join(line.raw for line in kept), emptied[::-1]


def _blocks(lines: list[Line]) -> Iterator[range]:
    text = "".join(line.raw for line in lines)
    filled = [
        at for at in range(len(split_lines(text[: parse_front_matter(text).end])), len(lines)) if lines[at].raw.strip()
    ]
    first = 0
    for place, at in enumerate(filled[1:], 1):
        above = filled[place - 1]
        if (
            _stands_alone(lines, above)
            or _stands_alone(lines, at)
            or _opens_a_block(lines[at], lines[above], after_a_gap=at > above + 1)
        ):
            yield range(filled[first], above + 1)
            first = place
    if filled:
        yield range(filled[first], filled[-1] + 1)


def _stands_alone(lines: list[Line], at: int) -> bool:
    return lines[at].role == "definition" or bool(_level(lines, at))


def _opens_a_block(line: Line, above: Line, *, after_a_gap: bool) -> bool:
    """What is indented, fenced or commented belongs to the text above it."""
    if line.role == "hidden" or line.indent or (_holds_comment_end(line) and "<!--" not in line.raw):
        return False
    return after_a_gap or line.role == "item" or (line.role == "row") != (above.role == "row")


def _sections_innermost_first(lines: list[Line]) -> Iterator[range]:
    ends = [len(lines)] * (_BELOW_EVERY_HEADING + 1)
    for at in reversed(range(len(lines))):
        if level := _level(lines, at):
            yield range(at, min(ends[: level + 1]))
            ends[level] = at


def _level(lines: list[Line], at: int) -> int:
    """A bold line is a title too, as a folded heading is, unless it is a sentence or continues a paragraph."""
    line = lines[at]
    if line.role == "heading":
        return line.heading_level
    opens_a_paragraph = line.role == "prose" and not line.links and not (at and lines[at - 1].role == "prose")
    return _BELOW_EVERY_HEADING if opens_a_paragraph and _BOLD_TITLE.fullmatch(line.visible) else 0


def _title_of_the_index(lines: list[Line]) -> int | None:
    first = next((at for at, line in enumerate(lines) if line.role == "heading"), None)
    return first if first is not None and lines[first].heading_level == 1 else None


def _holds_comment_end(line: Line) -> bool:
    return line.raw.count("<!--") != line.raw.count("-->") and content(line) != line.visible
