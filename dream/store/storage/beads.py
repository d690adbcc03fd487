"""Keeps a store in a beads database: the same notes in memory, saved as the rows that `beads_rows` describes.

bd has no transaction, so a write goes row by row, and each step is checked.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from dream.bd import MEMORY, Bd
from dream.schema.answers import Edit
from dream.store.layout import DROPPED_LINES, INDEX, LONGEST_KEY, MOST_BYTES, is_note, is_shelved
from dream.store.markdown.index_edits import link_target, plain_label
from dream.store.markdown.note import Note, note_of, parse_note
from dream.store.markdown.note_edits import set_description
from dream.store.storage.beads_rows import aside_prefix, files_in, rows_of, summary_of, value_of
from dream.store.storage.protocol import FileEdit
from dream.store.store import Disk, Store, Traits
from dream.util.encodings import decode
from dream.util.errors import DreamError
from dream.util.paths import resolved
from dream.util.text import utf8_size, with_newlines

_INDEX_OPENING = "<!-- beads: this list is generated, and `bd prime` injects every memory whole -->\n"


class BeadsStorage:
    traits = Traits("beads", injects_notes=True, names_are_keys=True, is_database=True)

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
