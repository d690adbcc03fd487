"""Reads the index and its sub-indexes as entries, and finds where they disagree with the notes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile

from dream.store.layout import INDEX, is_sub_index
from dream.store.markdown.blocks import end_of_block
from dream.store.markdown.page import MARKDOWN_ITEM, Line, Link, cell_spans, read_index_page
from dream.store.store import Store
from dream.util.text import one_line

_SEPARATOR = re.compile(r"[*_]*[ \t]*(?:(?:[—–―→]+|--?>?(?=\s)|=>|::?|：|\|(?= [^|]*$))[*_]*[ \t]*)?")
_BEFORE_NEXT_ENTRY = re.compile(r"(?<!\s)\s*[·•|][\W_]*$|(?:[,;]\s*(?:and\s+)?|(?<=\))\s+and\s+)[*_]*$")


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
        """Return the lines below onto which this entry's text wraps, or the paragraph that is its whole blurb."""
        if self.line.role != "item" or self.link is not listed_on(self.line)[-1]:
            return []
        below, (start, end) = self.lines[self.number + 1 : end_of_block(self.lines, self.number)], self.blurb_span
        gap = int(start == end and [line.role for line in below[:2]] == ["blank", "prose"])
        return below[:gap] + list(takewhile(lambda line: line.role == "prose", below[gap:]))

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
