"""Reads the store as keys and texts, and gives a new memory its key and its file."""

import posixpath
import unicodedata
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dream.store.layout import (
    KEY_TYPES,
    LONGEST_KEY,
    is_dropped_lines,
    is_earlier_text,
    is_fit_for_a_note,
    is_shelved,
    type_in,
)
from dream.store.markdown.note import Note, parse_note
from dream.store.store import Store
from dream.util.errors import DreamError
from dream.util.text import digest, nfc, one_line, printable, with_newlines

KEY_WORDS, _DERIVED_LENGTH = 8, 60
_LONGEST_STEM_BYTES = 200


@dataclass(frozen=True)
class Reply:
    """A reply is what a command by day answers, whether it came by the command line, a hook or MCP."""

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
    spaced = "".join(letter if _is_letter(letter) else " " for letter in nfc(text).lower())
    words = "-".join(spaced.split()[:KEY_WORDS]) or digest(text, 8)
    return (f"{kind}.{words}" if kind else words)[:_DERIVED_LENGTH].strip("-")


def has_typed_keys(memories: list[Memory]) -> bool:
    """Return whether most keys begin with a type, as in Gas Town, which knows a memory's type only from its key."""
    return 2 * sum(bool(type_in(memory.key)) for memory in memories) > len(memories)


def checked_key(given: str) -> str:
    key = plain_key(given)
    if not key or len(key) > LONGEST_KEY or printable(given) != given or "\n" in given:
        raise DreamError(
            f"A key is one line of 1 to {LONGEST_KEY} printable characters. Nothing was written.",
            "Give another key, or none to have one made from the text.",
        )
    return key


def path_for(store: Store, key: str) -> str:
    """Return an unused file name for a new memory. A key never chooses a folder."""
    is_safe = all(_is_letter(letter) or letter in "._-" for letter in key) and _is_letter(key[0])
    is_safe = is_safe and not key.lower().endswith(".md")  # A wiki link to x.md.md would lead to x.md.
    stem = (key if is_safe else derived_key(key)).encode()[:_LONGEST_STEM_BYTES].decode("utf-8", "ignore")
    if not is_fit_for_a_note(stem):
        stem = f"note-{stem}"
    return store.unused_name(f"{stem}.md")


def _memory(store: Store, path: str) -> Memory:
    source, stored = store.text(path), store.stored_value(path)
    note = parse_note(path, source)
    key, description = note.key, note.description
    kind = note.type or type_in(key)
    text = (with_newlines(note.live).lstrip("\n").rstrip() or description) if stored is None else stored.strip("\n")
    return Memory(key, text, kind if kind in KEY_TYPES else "general", description, path, source)


def _is_letter(letter: str) -> bool:
    return letter.isalnum() or (unicodedata.category(letter)[0] == "M" and not "\ufe00" <= letter <= "\ufe0f")
