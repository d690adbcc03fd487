"""Reads what the index itself says: its sections of text as memories, and what each entry says of its note."""

import re
from collections.abc import Iterator

from dream.memories.memories import KEY_WORDS, Memory, derived_key, memories_of
from dream.store.markdown.blocks import sections
from dream.store.markdown.index import Entry, index_of
from dream.store.markdown.page import Line
from dream.store.store import Store
from dream.util.markdown import parse_front_matter
from dream.util.text import split_lines

_ROW_OF_DASHES = re.compile(r"[ \t|:-]+")


def all_memories(store: Store) -> list[Memory]:
    """Return the index's sections in their order, and then the notes, each with the words of its entry."""
    notes = memories_of(store)
    if store.traits.injects_notes:
        return notes
    index, taken = index_of(store), {note.key for note in notes}
    found = []
    for page in (page for page in index.pages if not store.is_skipped(page)):
        for title, text in _texts_by_section(store.text(page), index.pages[page]).items():
            key = f"{page}#{derived_key(title)}" if title else page
            while key in taken:
                key += "_"
            taken.add(key)
            found.append(Memory(key, text, "index", title, page, ""))
    return found + [note._replace(entry=_entry_words(store, index.entry_of(note.path))) for note in notes]


def _entry_words(store: Store, entry: Entry | None) -> str:
    return f"{entry.title}: {entry.blurb}".strip(": ") if entry and not store.is_skipped(entry.page) else ""


def _texts_by_section(source: str, lines: list[Line]) -> dict[str, str]:
    lines = lines[len(split_lines(source[: parse_front_matter(source).end])) :]
    kept: dict[str, list[str]] = {}
    titles = sections(lines)
    for number, text in _own_text(lines):
        if not _is_only_a_label(lines, number, titles[number]):
            kept.setdefault(titles[number], []).append(text)
    texts = {title: re.sub(r"\n{3,}", "\n\n", "\n".join(found)).strip("\n") for title, found in kept.items()}
    return {title: text for title, text in texts.items() if any(map(str.isalnum, text))}


def _own_text(lines: list[Line]) -> Iterator[tuple[int, str]]:
    """Yield the lines that belong to no entry. Comments are left out, as the harness leaves them out."""
    in_entry = False
    for number, line in enumerate(lines):
        in_entry = _lists_a_note(line) or (in_entry and line.role == "prose" and line.indent > 0)
        if not (in_entry or line.role == "definition" or _heads_a_table_of_notes(lines, number)):
            yield number, (line.raw if line.role == "hidden" and not line.visible else line.visible).rstrip()


def _is_only_a_label(lines: list[Line], number: int, title: str) -> bool:
    """A title that is too long for a key may state a fact, and so may a bold line that stands above no entry."""
    line = lines[number]
    if line.role == "heading":
        return not title or len(title.split()) <= KEY_WORDS
    below = (lines[at] for at in range(number + 1, len(lines)) if lines[at].visible.strip())
    return bool(title) and line.visible.strip("*: ") == title and _lists_a_note(next(below, line))


def _lists_a_note(line: Line) -> bool:
    return any(link.path for link in line.entries)


def _heads_a_table_of_notes(lines: list[Line], number: int) -> bool:
    if lines[number].role != "row":
        return False
    first_row = number + (1 if _ROW_OF_DASHES.fullmatch(lines[number].visible) else 2)
    return (
        first_row < len(lines)
        and bool(_ROW_OF_DASHES.fullmatch(lines[first_row - 1].visible))
        and _lists_a_note(lines[first_row])
    )
