"""How large an index is, against its budget and against what the harness loads."""

from dataclasses import dataclass
from typing import ClassVar

from dream.base.frontmatter import parse_front_matter
from dream.base.text import split_lines, with_newlines
from dream.store.folder import Store
from dream.store.index import index_of
from dream.store.layout import INDEX

LOADED_LINES = 200
LOADED_BYTES = 25_000
"""Claude Code loads 25,000 characters, and has loaded 25 KB; bytes are the stricter of the two."""


@dataclass(frozen=True)
class Budget:
    characters: int = 8_500
    headings: int = 8


@dataclass(frozen=True)
class Size:
    is_injected: ClassVar[bool] = False

    characters: int
    bytes: int
    lines: int
    headings: int

    @property
    def is_loaded_whole(self) -> bool:
        return self.lines <= LOADED_LINES and self.bytes <= LOADED_BYTES

    def fits(self, budget: Budget) -> bool:
        """Return whether the length fits. Headings are counted apart."""
        return self.is_loaded_whole and self.characters <= budget.characters


class InjectedSize(Size):
    """The size of a store whose notes are all injected whole, so that nothing is cut."""

    is_injected = True

    @property
    def is_loaded_whole(self) -> bool:
        return True


def measure(store: Store) -> Size:
    if store.traits.injects_notes:
        text = "".join(store.injected().values())
        return InjectedSize(len(text), len(text.encode("utf-8", "replace")), text.count("\n"), 0)
    text, lines = with_newlines(store.text(INDEX)), index_of(store).pages[INDEX]
    headings = sum(line.role == "heading" for line in lines)
    return Size(len(text), len(text.encode("utf-8", "replace")), len(lines), headings)


def first_unloaded_line(store: Store, in_bytes: bool = False) -> int | None:
    """Return the number, from 0, of the first index line that the harness does not load.

    The harness strips front matter and comments, then cuts at a line end.
    """
    if store.traits.injects_notes:
        return None
    text, lines = store.text(INDEX), index_of(store).pages[INDEX]
    loaded = size = 0
    for number in range(len(split_lines(text[: parse_front_matter(text).end])), len(lines)):
        line = lines[number]
        kept = line.raw.rstrip("\r\n")
        if line.visible and line.visible != kept:
            kept = " ".join(line.visible.split())
            if not kept:
                continue
        if loaded or kept.strip():
            loaded += 1
            size += len(kept.encode("utf-8", "replace") if in_bytes else kept) + 1
        if kept.strip() and (loaded > LOADED_LINES or size - 1 > LOADED_BYTES):
            return number
    return None
