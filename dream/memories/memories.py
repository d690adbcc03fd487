"""Reads the store as keys and texts. Each note is a memory, and so is each section of the index's own text."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dream.store.layout import KEY_TYPES, is_dropped_lines, is_earlier_text, is_shelved, type_in
from dream.store.markdown.blocks import sections, titles_above
from dream.store.markdown.index import Entry, index_of
from dream.store.markdown.note import Note, parse_note
from dream.store.markdown.page import Line
from dream.store.store import Store
from dream.util.markdown import front_matter_lines
from dream.util.text import digest, nfc, one_line, with_newlines

_KEY_WORDS, _DERIVED_LENGTH = 8, 60


@dataclass(frozen=True)
class Response:
    """A response is what a command on memories answers, whether it came by the command line, a hook or MCP."""

    data: dict[str, Any]
    """The data has beads' shape, where beads has the command."""
    text: str
    """The text says the same to a person."""
    notices: list[str] = field(default_factory=list)
    found: bool = True


class Memory(NamedTuple):
    key: str
    text: str
    type: str
    description: str
    path: str
    source: str
    """The source is the whole file."""
    entry: str = ""
    """This is the title and the blurb under which the index lists it."""
    match: str = ""
    """This is the line by which a search found it."""

    @property
    def note(self) -> Note:
        return parse_note(self.path, self.source)

    def with_its_entry(self) -> "Memory":
        """Return the memory with its entry as part of its text, for an entry that says what the note does not."""
        return self._replace(text=f"{self.text}\n\nIn the index: {self.entry}", entry="")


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


def memories_of(store: Store) -> list[Memory]:
    """Return the memories in key order. Where notes share a name, those not in the file of that name go by path."""
    named: dict[str, Memory] = {}
    memories = (_memory(store, path) for path in store.own_notes())
    for memory in sorted(memories, key=lambda memory: memory.key != memory.path[:-3]):
        key = memory.path if memory.key in named else memory.key
        named[key] = memory if key == memory.key else memory._replace(key=key)
    return [named[key] for key in sorted(named)]


def shelved_memories(store: Store) -> list[Memory]:
    shelved = (
        path for path in store.paths() if is_shelved(path) and not (is_dropped_lines(path) or is_earlier_text(path))
    )
    return [_memory(store, path) for path in sorted(shelved) if not store.is_skipped(path)]


def in_its_own_file(store: Store, key: str) -> Memory | None:
    """Return the memory if its file is named for its key. No other note can claim that key, so none is read."""
    path = f"{key}.md"
    memory = _memory(store, path) if path in store.disk.notes and not store.is_skipped(path) else None
    return memory if memory and memory.key == key else None


def named(memories: list[Memory], key: str, *, or_path: bool = True) -> Memory | None:
    """Find a memory by key. One that `remember` did not write also answers to its stem, which the index shows."""
    key = plain_key(key)
    if exact := next((memory for memory in memories if plain_key(memory.key) == key), None):
        return exact
    by_file = [
        memory
        for memory in memories
        if (or_path and memory.path == key)
        or (key in (memory.note.stem, posixpath.splitext(memory.path)[0]) and not memory.note.front.get("author"))
    ]
    return by_file[0] if len(by_file) == 1 else None


def plain_key(key: str) -> str:
    """Return the key as front matter would give it back."""
    return one_line(nfc(key))


def derived_key(text: str, kind: str = "") -> str:
    """Make a key from the text by beads' rule, with the letters and marks of every script."""
    spaced = "".join(letter if is_letter(letter) else " " for letter in nfc(text).lower())
    words = "-".join(spaced.split()[:_KEY_WORDS]) or digest(text, 8)
    return (f"{kind}.{words}" if kind else words)[:_DERIVED_LENGTH].strip("-")


def is_letter(letter: str) -> bool:
    return letter.isalnum() or (unicodedata.category(letter)[0] == "M" and not "\ufe00" <= letter <= "\ufe0f")


def _memory(store: Store, path: str) -> Memory:
    source, stored = store.text(path), store.stored_value(path)
    note = parse_note(path, source)
    key, description = note.key, note.description
    kind = note.type or type_in(key)
    text = (with_newlines(note.live).lstrip("\n").rstrip() or description) if stored is None else stored.strip("\n")
    return Memory(key, text, kind if kind in KEY_TYPES else "general", description, path, source)


def _entry_words(store: Store, entry: Entry | None) -> str:
    return f"{entry.title}: {entry.blurb}".strip(": ") if entry and not store.is_skipped(entry.page) else ""


def _texts_by_section(source: str, lines: list[Line]) -> dict[str, str]:
    lines = lines[len(front_matter_lines(source)) :]
    kept: dict[str, list[str]] = {}
    titles = sections(lines)
    for number, text in _own_text(lines):
        if not _is_only_a_label(lines, number, titles[number]):
            kept.setdefault(titles[number], []).append(text)
    texts = {title: re.sub(r"\n{3,}", "\n\n", "\n".join(found)).strip("\n") for title, found in kept.items()}
    return {title: text for title, text in texts.items() if any(map(str.isalnum, text))}


def _own_text(lines: list[Line]) -> Iterator[tuple[int, str]]:
    """Yield the lines that belong to no entry. Comments are left out, as the harness leaves them out."""
    in_entry, heads = False, _heads_of_tables_of_notes(lines)
    for number, line in enumerate(lines):
        in_entry = _lists_a_note(line) or (in_entry and line.role == "prose" and line.indent > 0)
        if not (in_entry or line.role == "definition" or number in heads):
            yield number, (line.raw if line.role == "hidden" and not line.visible else line.visible).rstrip()


def _heads_of_tables_of_notes(lines: list[Line]) -> set[int]:
    has_table = any(line.role == "row" for line in lines)
    tables = {title for titles in titles_above(lines) for title in titles if title.kind == "table"} if has_table else ()
    return {at for table in tables if _lists_a_note(lines[table.block.stop]) for at in table.block}


def _is_only_a_label(lines: list[Line], number: int, title: str) -> bool:
    """A title that is too long for a key may state a fact, and so may a bold line that stands above no entry."""
    line = lines[number]
    if line.role == "heading":
        return not title or (line.heading == title and len(title.split()) <= _KEY_WORDS)
    below = (lines[at] for at in range(number + 1, len(lines)) if lines[at].visible.strip())
    return bool(title) and line.visible.strip("*: ") == title and _lists_a_note(next(below, line))


def _lists_a_note(line: Line) -> bool:
    return any(link.path for link in line.entries)
