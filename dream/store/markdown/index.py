"""Reads the index and its sub-indexes as entries, sections and blocks, and finds where they disagree with the notes."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile

from dream.store.layout import INDEX, is_sub_index
from dream.store.markdown.page import MARKDOWN_ITEM, Line, Link, cell_spans, read_index_page
from dream.store.store import Store
from dream.util.markdown import front_matter_lines
from dream.util.text import one_line

_SEPARATOR = re.compile(r"[*_]*[ \t]*(?:(?:[—–―→]+|--?>?(?=\s)|=>|::?|：|\|(?= [^|]*$))[*_]*[ \t]*)?")
_BEFORE_NEXT_ENTRY = re.compile(r"(?<!\s)\s*[·•|][\W_]*$|(?:[,;]\s*(?:and\s+)?|(?<=\))\s+and\s+)[*_]*$")
_BOLD_TITLE = re.compile(r"\*\*[^*]*[^*.!。！]\*\*:?\s*")
_LABEL_ITEM = re.compile(r"\s*\S+(?:\s+[^\s.!。！]+){1,3}\s*")
"""An item of a few words that make no sentence only names what is nested in it."""
_BELOW_EVERY_HEADING = 7


@dataclass(frozen=True, slots=True)
class Entry:
    """A link in an index is an entry proper if `link.is_entry`, and else a mention."""

    page: str
    lines: list[Line]
    number: int
    """Lines are counted from 0."""
    link: Link

    @property
    def line(self) -> Line:
        return self.lines[self.number]

    @property
    def title(self) -> str:
        return self.link.raw.text

    @property
    def is_markdown_entry(self) -> bool:
        """A line with a word processor's bullet is edited as an entry, but to Markdown it is prose."""
        return self.link.is_entry and (self.line.role == "row" or bool(MARKDOWN_ITEM.match(self.line.visible)))

    @property
    def is_listed(self) -> bool:
        return self.link in listed_on(self.line)

    @property
    def is_alone(self) -> bool:
        return len(listed_on(self.line)) == 1

    @property
    def blurb_span(self) -> tuple[int, int]:
        """Return where on its line the blurb stands, or would stand."""
        start, end = self.tail_span
        is_bracketed = re.fullmatch(r"\((?:[^()]|\([^()]*\))*\)", self.line.visible[start:end])
        return (start + 1, end - 1) if is_bracketed else (start, end)

    @property
    def tail_span(self) -> tuple[int, int]:
        """Return where the blurb stands, with any brackets around it."""
        text, end_of_link = self.line.visible, self.link.raw.end
        following = next((link for link in listed_on(self.line) if link.raw.start >= end_of_link), None)
        if self.line.role == "row":
            cells = [span for span in cell_spans(self.line) if span[0] > end_of_link]
            if cells and self.is_alone:
                start, end = max(cells, key=lambda span: len(text[span[0] : span[1]].strip()))
                cell = text[start:end]
                start += len(cell) - len(cell.lstrip()) if cell.strip() else min(1, len(cell))
                return start, start + len(cell.strip())
            return end_of_link, end_of_link
        end = len(text.rstrip())
        if following:
            parting = _BEFORE_NEXT_ENTRY.search(text, end_of_link, following.raw.start)
            end = parting.start() if parting else end_of_link
        separator = _SEPARATOR.match(text, end_of_link, max(end, end_of_link))
        start = separator.end() if separator else end_of_link
        return start, max(start, end)

    @property
    def continuation(self) -> list[Line]:
        """Return the lines below onto which this entry's text wraps."""
        if self.line.role != "item" or self.link is not listed_on(self.line)[-1]:
            return []
        below = (self.lines[number] for number in range(self.number + 1, len(self.lines)))
        return list(takewhile(lambda line: line.role == "prose" and line.indent, below))

    @property
    def end(self) -> int:
        """Return the number of the line after the entry's text."""
        return self.number + 1 + len(self.continuation)

    @property
    def blurb(self) -> str:
        start, end = self.blurb_span
        return one_line(" ".join([self.line.visible[start:end], *(line.visible for line in self.continuation)]))

    @property
    def heading(self) -> str:
        return next((line.heading for line in self.lines[self.number :: -1] if line.role == "heading"), "")


def listed_on(line: Line) -> list[Link]:
    """Return the line's entries, and the links listed after them, as in `[A](a.md) (blurb), [B](b.md) (blurb)`.

    `check-index` counts those as mentions, but an edit of A must not take B's words for its own.
    """
    listed = line.entries
    for earlier, link in pairwise(line.links) if line.role == "item" and len(line.links) > len(listed) else ():
        parted = _BEFORE_NEXT_ENTRY.search(line.visible, earlier.raw.end, link.raw.start)
        if parted and link.path and earlier in listed and link not in listed:
            listed.append(link)
    return listed


class Index:
    def __init__(self, store: Store, start: str = INDEX) -> None:
        self.pages: dict[str, list[Line]] = {}
        self._places: dict[str, list[tuple[str, int, Link]]] = {}
        queue = [start]
        for page in queue:
            self.pages[page] = read_index_page(store, page)
            for number, line in enumerate(self.pages[page]):
                for link in line.links:
                    path = link.path
                    self._places.setdefault(path, []).append((page, number, link))
                    might_be_index = "MEMORY" in path or "index" in path.lower()
                    if might_be_index and is_sub_index(path) and path in store and path not in queue:
                        queue.append(path)
        self._places.pop("", None)

    @cached_property
    def targets(self) -> frozenset[str]:
        return frozenset(self._places)

    def links_to(self, path: str) -> list[Entry]:
        return [Entry(page, self.pages[page], number, link) for page, number, link in self._places.get(path, [])]

    def entries_of(self, path: str) -> list[Entry]:
        return [entry for entry in self.links_to(path) if entry.link.is_entry]

    def is_listed_twice(self, path: str) -> bool:
        return len(self._places.get(path, ())) > 1 and sum(link.is_markdown_entry for link in self.links_to(path)) > 1

    def entry_of(self, path: str) -> Entry | None:
        """Return the note's own entry, or else its place in a line that lists several notes."""
        listed = (entry for entry in self.links_to(path) if entry.is_listed)
        return next(iter(self.entries_of(path) or listed), None)

    def blurb_of(self, path: str) -> str:
        entry = self.entry_of(path)
        return entry.blurb if entry else ""

    def entries_in(self, page: str) -> list[Entry]:
        return list(self.each_entry_in(page))

    def each_entry_in(self, page: str, *, backwards: bool = False) -> Iterator[Entry]:
        lines, step = self.pages.get(page, []), -1 if backwards else 1
        for number in range(len(lines))[::step]:
            for link in lines[number].links[::step]:
                if link.is_entry and link.path:
                    yield Entry(page, lines, number, link)


def index_of(store: Store) -> Index:
    return store.derived(Index)


@dataclass(frozen=True)
class Faults:
    unindexed: list[str]
    dead: list[str]
    duplicate: list[str]

    def __len__(self) -> int:
        return len(self.unindexed) + len(self.dead) + len(self.duplicate)

    def beyond(self, known: "Faults") -> "Faults":
        return Faults(
            sorted(set(self.unindexed) - set(known.unindexed)),
            sorted(set(self.dead) - set(known.dead)),
            sorted(set(self.duplicate) - set(known.duplicate)),
        )

    def describe(self) -> str:
        kinds = (("unlisted", self.unindexed), ("a dead link", self.dead), ("listed twice", self.duplicate))
        return ", ".join(f"{path} {state}" for state, paths in kinds for path in paths)


def find_faults(store: Store) -> Faults:
    index, notes = index_of(store), store.notes()
    unread = [path for path in store.paths() if is_sub_index(path) and path not in index.pages]
    return Faults(
        unindexed=sorted([path for path in notes if path not in index.targets] + unread),
        dead=sorted(path for path in index.targets if not store.has_file(path)),
        duplicate=[path for path in notes if index.is_listed_twice(path)],
    )


def entry_blocks(lines: list[Line]) -> list[range]:
    """Return each entry that is not nested in another, with whatever is nested in it."""
    found = (
        range(at, end_of_block(lines, at))
        for at, (line, above) in enumerate(zip(lines, items_above(lines), strict=True))
        if line.entries and (line.role == "item" or not line.indent) and not any(lines[item].entries for item in above)
    )
    return [block for block in found if not any(_holds_comment_end(lines[at]) for at in block)]


def prose_blocks(lines: list[Line]) -> dict[str, range]:
    """Return each paragraph, list item and table that holds no entry, by its text. Twins have no name to go by."""
    found = [
        (block_text(lines, block), block)
        for block in _blocks(lines)
        if not _stands_alone(lines, block.start)
        and not lines[block.start].raw.lstrip().startswith("<!--")
        and not any(lines[at].entries for at in block)
    ]
    times = Counter(text for text, _ in found)
    return {text: block for text, block in found if times[text] == 1 and any(map(str.isalnum, text))}


def end_of_block(lines: list[Line], number: int) -> int:
    """Return the line after an item, its wrapped lines and the items nested in it."""
    end = number + 1
    while end < len(lines) and lines[end].role in ("item", "prose") and lines[end].indent > lines[number].indent:
        end += 1
    return end


def block_text(lines: list[Line], block: range) -> str:
    return "\n".join(lines[at].text for at in block)


def notes_listed_in(lines: list[Line], block: range) -> list[str]:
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
    return ["", *(line.text for line in lines if line.role == "definition")] if needs_them else []


def table_header(lines: list[Line], row: int) -> range:
    """Return the head of the table that this line is a row of."""
    start = row
    while start and lines[row].role == lines[start - 1].role == "row":
        start -= 1
    return range(start, start + 2) if row >= start + 2 and not lines[start].entries else range(0)


def items_above(lines: list[Line]) -> list[list[int]]:
    """Return for each line the list items in which it is nested, the outermost first."""
    found, items = [], list[int]()
    for at, line in enumerate(lines):
        if line.raw.strip():
            items = [item for item in items if lines[item].indent < line.indent]
        found.append(items)
        items = [*items, at] if line.role == "item" else items
    return found


def without(lines: list[Line], blocks: list[range], *, keep: str = "") -> tuple[str, list[str]]:
    """Return the text without the blocks, and the titles of the sections that this empties, which go too."""
    gone = {at for block in blocks for at in block}
    for start in (at for at, line in enumerate(lines) if line.role == "row" and not line.entries and at not in gone):
        end = next((at for at in range(start, len(lines)) if lines[at].role != "row"), len(lines))
        if end > start + 2 and gone.issuperset(range(start + 2, end)) and table_header(lines, start + 2).start == start:
            gone.update((start, start + 1))
    above = items_above(lines)
    for at in sorted({at for block in blocks for at in above[block.start]}, reverse=True):
        nested = range(at + 1, end_of_block(lines, at))
        if nested and gone.issuperset(nested) and not lines[at].links and _LABEL_ITEM.fullmatch(lines[at].visible):
            gone.add(at)
    emptied, top = [], _title_of_the_index(lines)
    for section in _sections_innermost_first(lines):
        title, body = lines[section.start], section[1:]
        stays = section.start == top or (keep and title.heading.casefold() == keep.casefold())
        if not stays and not gone.isdisjoint(body) and all(at in gone or lines[at].role == "blank" for at in body):
            gone.update(section)
            emptied.append(title.text)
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
    filled = [at for at in range(len(front_matter_lines(text)), len(lines)) if lines[at].raw.strip()]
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
    return line.raw.count("<!--") != line.raw.count("-->") and line.text != line.visible
