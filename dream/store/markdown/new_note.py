"""Writes a new note the way that its neighbours are written."""

import posixpath
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from dream.store.layout import INDEX, is_fit_for_a_note
from dream.store.markdown.note import DATE_KEYS, TYPES, Note, note_of
from dream.store.store import Store
from dream.util.markdown import yaml_scalar
from dream.util.text import newline_of, with_newlines
from dream.util.words import slug

_FILLED_KEYS = ("name", "title", "description", "type", "metadata", "node_type", *DATE_KEYS)
_CLAUDE_CODE_LAYOUT = (("", "name"), ("", "description"), ("", "metadata"), ("  ", "type"))
_KEYED_LAYOUT = (("", "name"), ("", "description"), ("", "type"))
_SAMPLE = 60
_H = TypeVar("_H", bound=Hashable)


@dataclass(frozen=True)
class NoteFields:
    type: str
    title: str
    description: str
    day: str


def known_types(store: Store) -> list[str]:
    own = {note_of(store, path).type for path in store.own_notes()} - {"", *TYPES}
    return [*TYPES, *sorted(filter(re.compile(r"[\w-]{1,30}").fullmatch, own))]


def name_for(store: Store, suggestion: str, note_type: str) -> str:
    """Return a path in the store's own naming style. The suggestion gives words, never a location."""
    neighbours = _neighbours(store)
    stem = slug(suggestion.removesuffix(".md")) or "note"
    if store.traits.names_are_keys and _has_typed_keys(store, neighbours):
        # Only the key gets the dot: a title made from "feedback.squash" would meet an objection as an unproven name.
        return f"{note_type}-{stem.removeprefix(note_type + '-')}.md"
    if _usually(note.type and re.match(rf"{re.escape(note.type)}[-_]", note.stem) for note in neighbours):
        stem = f"{note_type}-{stem.removeprefix(note_type + '-')}"
    if not is_fit_for_a_note(stem):
        stem += "-note"
    if sum(note.stem.count("_") - note.stem.count("-") for note in neighbours) > 0:
        stem = stem.replace("-", "_")
    folder = _commonest((posixpath.dirname(note.path) for note in neighbours if note.type == note_type), "")
    return posixpath.join(folder if folder.rstrip("s") == note_type else "", f"{stem}.md")


def compose(store: Store, path: str, fields: NoteFields, body: str) -> str:
    neighbours = _neighbours(store)
    layout = _commonest(map(_layout, neighbours), _CLAUDE_CODE_LAYOUT)
    name = posixpath.basename(path)[:-3]
    if store.traits.names_are_keys:
        if name.startswith(f"{fields.type}-") and _has_typed_keys(store, neighbours):
            name = name.replace("-", ".", 1)
        # The name is the memory's key and the body is injected, so neither takes on a neighbour's style.
        neighbours, layout = [], _KEYED_LAYOUT
    if _usually(note.live.lstrip().startswith("# ") for note in neighbours) and not body.startswith("# "):
        body = f"# {fields.title}\n\n{body}"
    if layout:
        if not any(key in DATE_KEYS for _, key in layout):
            layout = (*layout, (layout[-1][0], "recorded"))
        names_are_titles = _usually(" " in note.front.get("name") for note in neighbours)
        quoted = _usually(_is_quoted(note) for note in neighbours)
        values = dict.fromkeys(DATE_KEYS, fields.day) | {
            "name": yaml_scalar(fields.title if names_are_titles else name),
            "title": yaml_scalar(fields.title),
            "description": yaml_scalar(fields.description, quoted),
            "type": fields.type,
            "node_type": "memory",
            "metadata": "",
        }
        lines = "".join(f"{indent}{key}: {values[key]}".rstrip() + "\n" for indent, key in layout)
        is_tight = _usually(note.live[:1].strip() for note in neighbours)
        body = f"---\n{lines}---\n" + ("" if is_tight else "\n") + body
    newline = _commonest((newline_of(note.text) for note in neighbours), newline_of(store.text(INDEX)))
    return with_newlines(body + "\n", newline)


def _has_typed_keys(store: Store, neighbours: list[Note]) -> bool:
    """Return whether keys begin with a type, as Gas Town's do: feedback.no-db-mocks."""
    is_in_a_town = any((folder / "mayor" / "town.json").is_file() for folder in store.root.parents)
    return is_in_a_town or _usually(note.front.get("name").startswith(f"{note.type}.") for note in neighbours)


def _neighbours(store: Store) -> list[Note]:
    """Return a sample of the notes on disk, so that a new note reads the same whichever changes are accepted."""
    paths = sorted(store.disk.notes - store.disk.symlinks)
    on_disk = Store(store.disk)
    return [note_of(on_disk, path) for path in paths[:: max(1, len(paths) // _SAMPLE)]]


def _layout(note: Note) -> tuple[tuple[str, str], ...]:
    keys = [(field.indent, field.key) for field in note.front.fields if field.key in _FILLED_KEYS]
    if ("", "metadata") not in keys:
        keys = [("", key) for _, key in keys]
    return tuple(dict.fromkeys(keys))


def _is_quoted(note: Note) -> bool:
    field = note.front.field("description")
    return bool(field and note.text[field.start : field.end].startswith('"'))


def _usually(observations: Iterable[object]) -> bool:
    votes = [bool(observation) for observation in observations]
    return sum(votes) * 2 > len(votes)


def _commonest(values: Iterable[_H], default: _H) -> _H:
    counted = Counter(values).most_common(1)
    return counted[0][0] if counted else default
