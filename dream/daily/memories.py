"""The store as keys and texts."""

import posixpath
from collections.abc import Iterable
from typing import NamedTuple

from dream.base.text import nfc, one_line, with_newlines
from dream.store.folder import Store
from dream.store.keys import KEY_TYPES, type_in
from dream.store.layout import DROPPED_LINES, SHELF
from dream.store.note import Note, parse_note


class Memory(NamedTuple):
    key: str
    text: str
    type: str
    description: str
    path: str
    source: str
    """The whole file."""

    @property
    def note(self) -> Note:
        return parse_note(self.path, self.source)


def memories_of(store: Store) -> list[Memory]:
    """By key. Of notes that share a name, the one whose file has it keeps it, and the others go by their paths."""
    named: dict[str, Memory] = {}
    for memory in sorted(_read(store, store.own_notes()), key=lambda memory: memory.key != memory.path[:-3]):
        key = memory.path if memory.key in named else memory.key
        named[key] = memory if key == memory.key else memory._replace(key=key)
    return [named[key] for key in sorted(named)]


def shelved_memories(store: Store) -> list[Memory]:
    shelved = (path for path in store.paths() if path.startswith(SHELF) and path != DROPPED_LINES)
    return _read(store, sorted(path for path in shelved if not store.leads_outside(path)))


def named(memories: list[Memory], key: str, or_path: bool = True) -> Memory | None:
    """A note that `remember` did not write also answers to its stem, since the index shows that and not its name."""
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
    """As front matter gives it back."""
    return one_line(nfc(key))


def _read(store: Store, paths: Iterable[str]) -> list[Memory]:
    return [_memory(store, path) for path in paths]


def _memory(store: Store, path: str) -> Memory:
    source, stored = store.text(path), store.stored_value(path)
    note = parse_note(path, source)
    key, description = note.front.get("name") or note.stem, note.description
    kind = note.type or type_in(key)
    text = (with_newlines(note.live).lstrip("\n").rstrip() or description) if stored is None else stored.strip("\n")
    return Memory(key, text, kind if kind in KEY_TYPES else "general", description, path, source)
