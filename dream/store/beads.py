"""Keeps a store in a beads database: the same notes in memory, saved as bd's key-value rows.

A memory's row holds a note's live text and nothing else, since `bd prime` injects all of it. Front matter, History
and the shelf go into rows under `dream.`, which it does not inject. bd has no transaction, so a write goes row by
row, and each step is checked.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import msgspec

from dream.bd import MEMORY, Bd
from dream.redact.redactor import redact
from dream.schema.answers import Edit
from dream.store.layout import (
    DROPPED_LINES,
    INDEX,
    LONGEST_KEY,
    MOST_BYTES,
    OLD_SHELF,
    is_note,
    is_shelved,
    off_shelf,
    type_in,
)
from dream.store.markdown.index_edits import link_target, plain_label
from dream.store.markdown.note import Note, note_of, parse_note
from dream.store.markdown.note_edits import set_description
from dream.store.store import Disk, Store, StoreTraits
from dream.store.writable import FileEdit
from dream.util.encodings import decode
from dream.util.errors import DreamError
from dream.util.markdown import yaml_scalar
from dream.util.paths import resolved
from dream.util.records import plain, require_readable
from dream.util.text import digest, nfc, one_line, printable, utf8_size, with_newlines

_INDEX_OPENING = "<!-- beads: this list is generated, and `bd prime` injects every memory whole -->\n"
_NOTE, _SHELVED = "dream.note.", "dream.closed."
_CHARACTERS_A_ROW = 16_000  # A row holds 65,535 bytes.
_UNSAFE_IN_A_NAME = re.compile(r"""[/\\\s%#()<>\[\]"':|*?`\x00-\x1f\x7f]+|^[.~]+""")
_HISTORY_LOOKALIKE = r"(?=\\*##[ \t]+History\s*?(?:[\r\n]|\Z))"
_LINE_START = r"(?:\A|(?<=[\r\n]))"


class BeadsStorage:
    traits = StoreTraits("beads", injects_notes=True, names_are_keys=True, is_database=True)

    def __init__(self, root: Path) -> None:
        self._root = resolved(root)
        self._bd = Bd(self._root)
        self._rows_at_snapshot: Mapping[str, str] = {}

    def read(self) -> Store:
        return _BeadsStore(_BeadsDisk(self._root))

    def snapshot(self, edits: list[FileEdit]) -> list[FileEdit]:
        edits = sorted((edit for edit in edits if edit.path not in (INDEX, DROPPED_LINES)), key=lambda edit: edit.path)
        if not edits:
            return []
        current = _BeadsDisk(self._root)  # This checks the destination again.
        self._rows_at_snapshot = current.rows
        freed = {row for edit in edits for row in _rows(edit.path, edit.before)}
        taken = {row for row in current.rows if row.startswith(MEMORY)} - freed
        logged = []
        for edit in edits:
            if current.bytes_or_none(edit.path) != edit.before:
                raise _changed(edit.path)
            rows = _rows(edit.path, edit.after)
            _require_storable(edit.path, rows, taken)
            taken |= rows.keys()
            # The log holds the file as it will read back, which is what undo compares.
            logged.append(replace(edit, after=files_in(rows)[edit.path].encode() if rows else None, mode=None))
        return logged

    def stage(self, edits: list[FileEdit]) -> None:
        """Do nothing, since bd has no way to prepare a write."""

    def is_staged(self, edit: FileEdit) -> bool:
        return False

    def tidy(self, edits: list[FileEdit]) -> None:
        """Do nothing, since nothing was staged."""

    def carry_out(self, edits: list[FileEdit]) -> None:
        wanted: dict[str, str | None] = {}
        for edit in edits:
            wanted |= dict.fromkeys([*_rows(edit.path, edit.before), *_aside_rows(edit, self._rows_at_snapshot)])
        for edit in edits:
            wanted |= _rows(edit.path, edit.after)
        self._set_rows(wanted, self._rows_at_snapshot)

    def roll_back(self, edits: list[FileEdit], *, had_begun: bool) -> list[str]:
        self._bd.require_destination()
        found, wanted, edited = self._bd.rows(), dict[str, str | None](), []
        for edit in edits:
            before, after = _rows(edit.path, edit.before), _rows(edit.path, edit.after)
            rows = {*before, *after, *_aside_rows(edit, found)}
            if any(row.startswith(MEMORY) and found.get(row) not in (before.get(row), after.get(row)) for row in rows):
                edited.append(edit.path)
                rows = {row for row in rows if not row.startswith(MEMORY)}
            wanted |= {row: before.get(row) for row in rows}
        self._set_rows(wanted, found)
        return edited

    def _set_rows(self, wanted: Mapping[str, str | None], found: Mapping[str, str]) -> None:
        """Set the rows. Old text is saved and read back before its memory changes, and is removed last."""
        steps = {row: value for row, value in wanted.items() if found.get(row) != value}
        memories = {row: value for row, value in steps.items() if row.startswith(MEMORY)}
        saving = {row: value for row, value in steps.items() if row not in memories and value is not None}
        clearing = {row: value for row, value in steps.items() if row not in memories and value is None}
        phases: list[Mapping[str, str | None]] = [saving, memories, clearing]
        for phase in filter(None, phases):
            for row, value in sorted(phase.items(), key=lambda step: step[1] is None):
                if row in memories and self._bd.memory(row.removeprefix(MEMORY)) != found.get(row):
                    raise _changed(f"The memory {row.removeprefix(MEMORY)}")
                self._bd.put(row, value)
            stored = self._bd.rows()
            if lost := [row for row, value in phase.items() if stored.get(row) != value]:
                raise DreamError(f"bd accepted {lost[0]}, but does not give it back.", "Run `bd doctor`.")


class _BeadsDisk(Disk):
    """Reads all memories at once, so that a failure is never taken for an empty store."""

    traits = BeadsStorage.traits

    def _load(self) -> None:
        bd = Bd(self.root)
        bd.require_destination()
        self.rows = bd.rows()
        files = files_in(self.rows)
        entries = (_entry(parse_note(path, text)) for path, text in files.items() if is_note(path))
        files[INDEX] = _INDEX_OPENING + "".join(entries)
        self.locations = {path: str(self.root / path) for path in files}
        self._bytes = {path: text.encode() for path, text in files.items()}

    @cached_property
    def caps(self) -> tuple[float, float]:
        """`bd prime` injects at most so many memories, and so many bytes of them."""
        bd = Bd(self.root)
        return bd.cap("prime.max-memories"), bd.cap("prime.max-memory-chars")

    def saved_name(self, path: str) -> str:
        return path

    def has_unwalked(self, path: str) -> bool:
        return False

    def other_spelling(self, path: str) -> str:
        return ""


class _BeadsStore(Store):
    """The index is only a view here: it follows the notes, and no edit of it is shown or saved."""

    disk: _BeadsDisk

    def put(self, path: str, text: str | None) -> None:
        if self.has_note(path):
            if text is None:
                link = f"]({link_target(INDEX, path)})"
                lines = self.text(INDEX).splitlines(keepends=True)
                super().put(INDEX, "".join(line for line in lines if link not in line))
            else:
                text = _with_current_summary(note_of(self, path), parse_note(path, text))
        super().put(path, text)

    def unused_name(self, path: str) -> str:
        """Return a free name. A new note's name becomes its key, so that must be free as well."""
        keys = {note_of(self, note).key for note in self.notes()}
        name, number = super().unused_name(path), 1
        while keys & {name[:-3], name[:-3].replace("-", ".", 1)}:
            number += 1
            name = super().unused_name(f"{path[:-3]}-{number}.md")
        return name

    def changed_from(self, other: Store) -> list[str]:
        return [path for path in super().changed_from(other) if path not in (INDEX, DROPPED_LINES)]

    def injected(self) -> dict[str, str]:
        notes = (note_of(self, path) for path in self.notes())
        return {note.path: f"### {note.key}\n{value_of(note)}\n\n" for note in notes}

    def not_injected(self) -> list[str]:
        """bd goes by the order of the keys, stops at the first memory that passes a cap, and always gives one."""
        (most, room), entries = self.disk.caps, self.injected()
        paths = sorted(entries, key=lambda path: note_of(self, path).key)
        for number, path in enumerate(paths):
            room -= utf8_size(entries[path])
            if number and (number >= most or room < 0):
                return paths[number:]
        return []

    def room_to_inject(self) -> int:
        return Bd(self.root).room_in_prime()

    def stored_value(self, path: str) -> str | None:
        return value_of(note_of(self, path))


def _entry(note: Note) -> str:
    link, blurb = f"[{plain_label(note.key, 60)}]({link_target(INDEX, note.path)})", plain_label(note.description)
    return f"- {link} — {blurb}\n" if blurb else f"- {link}\n"


def _with_current_summary(old: Note, new: Note) -> str:
    """Return the new text. A description that was only the memory's opening words follows them."""
    if not old.description or not new.description == old.description == summary_of(value_of(old)):
        return new.text
    return set_description(new, Edit(old.description, summary_of(value_of(new)))).text


def _rows(path: str, data: bytes | None) -> dict[str, str]:
    return {} if data is None else rows_of(path, _text(data))


def _aside_rows(edit: FileEdit, rows: Iterable[str]) -> list[str]:
    """Return the rows in which dream keeps the file's front matter, History or shelved text."""
    texts = (text for data in (edit.before, edit.after) if data and (text := _text(data)))
    prefixes = tuple(aside_prefix(edit.path, text) for text in texts)
    return [row for row in rows if row.startswith(prefixes)]


def _text(data: bytes) -> str:
    text = decode(data)[0]
    return with_newlines(text) if text.startswith("---\r") else text


def _require_storable(path: str, rows: Mapping[str, str], taken: set[str]) -> None:
    if rows and not (is_note(path) or is_shelved(path)):
        raise DreamError(f"beads has no place for {path}. Nothing was written.", "Leave that change out.")
    for row, value in rows.items():
        key = row.removeprefix(MEMORY)
        faults = {
            "another memory has that key": row in taken,
            f"a key has at most {LONGEST_KEY} characters": len(key) > LONGEST_KEY,
            f"a memory has at most {MOST_BYTES:,} bytes": len(value.encode()) > MOST_BYTES,
            "it would be empty": not value.strip(),
            "it holds a NUL character": "\0" in key + value,
        }
        if key != row and (fault := next((fault for fault, applies in faults.items() if applies), "")):
            raise DreamError(
                f"beads cannot hold {key[:80]}: {fault}. Nothing was written.", "Reword it, or leave that change out."
            )


def _changed(what: str) -> DreamError:
    return DreamError(
        f"{what} changed in beads after the diff was made. Nothing was written.",
        "Run the command again to see a diff against the memory as it is now.",
    )


@dataclass(frozen=True)
class Aside:
    """An aside is what dream keeps of a file outside the memory itself."""

    VERSION: ClassVar[int] = 1

    path: str
    text: str
    """This is a note's History, or the whole of a shelved file."""
    front: str = ""
    front_of: str = ""
    """This is a digest of the memory that the front matter describes, since others rewrite memories through bd."""


def files_in(rows: Mapping[str, str]) -> dict[str, str]:
    asides = _asides(rows)
    files = {aside.path: aside.text for name, aside in asides.items() if name.startswith(_SHELVED)}
    files = {path: text for path, text in files.items() if is_shelved(path)}
    memories = {row.removeprefix(MEMORY): value for row, value in sorted(rows.items()) if row.startswith(MEMORY)}
    usual_paths = {key: _usual_path(key) for key in memories}
    taken = set(usual_paths.values())
    for key, value in memories.items():
        aside = asides.get(_row_name(_NOTE, key)) or Aside(usual_paths[key], "")
        is_usable = aside.path not in taken and is_note(aside.path) and ".." not in aside.path.split("/")
        path = aside.path if is_usable else usual_paths[key]
        taken.add(path)
        front = aside.front if aside.front_of == digest(value, 16) else _front_for(key, value)
        files[path] = f"{front}\n{_escaped(value)}\n" + (f"\n{aside.text}" if aside.text else "")
    return files


def rows_of(path: str, text: str) -> dict[str, str]:
    """Return the rows from which `files_in` makes this file."""
    if not is_note(path):
        # These rows are synced and backed up, so only the private snapshot keeps a secret.
        return _split_into_rows(_shelf_row_name(path), Aside(path, redact(text)))
    note = parse_note(path, text)
    key, value, front = note.key, value_of(note), text[: note.front.end]
    if (path, front, note.history) == (_usual_path(key), _front_for(key, value), ""):
        return {MEMORY + key: value}
    aside = Aside(path, redact(note.history), front, digest(value, 16) if front else "")
    return {MEMORY + key: value} | _split_into_rows(_row_name(_NOTE, key), aside)


def aside_prefix(path: str, text: str) -> str:
    """Return what the names of the file's rows under `dream.` begin with."""
    if is_note(path):
        return _row_name(_NOTE, parse_note(path, text).key) + "."
    return _shelf_row_name(path) + "."


def value_of(note: Note) -> str:
    value = note.live.removeprefix("\n").removesuffix("\n")
    value = value.removesuffix("\n") if note.history else value
    return re.sub(rf"(?i){_LINE_START}\\{_HISTORY_LOOKALIKE}", "", value)


def _usual_path(key: str) -> str:
    """Return KEY.md, or a safe name near it. The front matter has the exact key in any case."""
    name = _UNSAFE_IN_A_NAME.sub("-", nfc(printable(key)))
    if key and name == key and len(key.encode()) <= 200 and is_note(f"{key}.md"):
        return f"{key}.md"
    path = f"{name[:50].strip('-.') or 'key'}-{digest(key, 6)}.md"
    return path if is_note(path) else f"key-{path}"


def summary_of(value: str) -> str:
    return plain_label(printable(parse_note("memory.md", f"\n{_escaped(value)}").opening), 100).removesuffix(".")


def _front_for(key: str, value: str) -> str:
    # The front-matter parser folds white space, except where it is escaped.
    name = yaml_scalar(key) if key == one_line(key) else json.dumps(key).replace(" ", "\\u0020")
    return f"---\nname: {name}\ndescription: {yaml_scalar(summary_of(value))}\ntype: {type_in(key) or 'general'}\n---\n"


def _escaped(value: str) -> str:
    """Escape a History heading of the memory's own. It is injected with the rest, so it must stay live text."""
    return re.sub(rf"(?i){_LINE_START}{_HISTORY_LOOKALIKE}", r"\\", value) if "##" in value else value


def _row_name(kind: str, name: str, identity: str = "") -> str:
    return f"{kind}{_UNSAFE_IN_A_NAME.sub('-', name.removesuffix('.md'))[:50]}.{digest(identity or name, 8)}"


def _shelf_row_name(path: str) -> str:
    """One name may lie on both shelves, and the rows of the old one keep the names that they have."""
    return _row_name(_SHELVED, off_shelf(path), path.removeprefix(OLD_SHELF))


def _split_into_rows(name: str, aside: Aside) -> dict[str, str]:
    text = json.dumps({"version": aside.VERSION, **plain(aside)}, ensure_ascii=False)
    starts = range(0, len(text), _CHARACTERS_A_ROW)
    return {f"{name}.{part}": text[start : start + _CHARACTERS_A_ROW] for part, start in enumerate(starts, 1)}


def _asides(rows: Mapping[str, str]) -> dict[str, Aside]:
    parts: dict[str, dict[int, str]] = {}
    for row, text in rows.items():
        name, _, part = row.rpartition(".")
        if name.startswith((_NOTE, _SHELVED)) and re.fullmatch(r"[0-9]{1,9}", part):
            parts.setdefault(name, {})[int(part)] = text
    return {name: _parsed(name, "".join(text for _, text in sorted(own.items()))) for name, own in parts.items()}


def _parsed(name: str, text: str) -> Aside:
    try:
        content = json.loads(text)
        require_readable(f"The bd row {name}.1", content["version"], Aside)
        return msgspec.convert(content, Aside)
    except (ValueError, TypeError, KeyError, RecursionError, msgspec.ValidationError):
        raise DreamError(
            f"The bd row {name}.1, in which dream keeps old text, is damaged. The memories are untouched.",
            "If a write was interrupted, `dream undo` first rolls it back. "
            "Else copy what you need from `bd kv list`, and remove the row with `bd kv clear`.",
        ) from None
