"""Turns bd's key-value rows into a store's files, and a file back into its rows.

A memory's row holds a note's live text and nothing else, since `bd prime` injects all of it. Front matter, History
and the shelf go into rows under `dream.`, which it does not inject.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import msgspec

from dream.bd import MEMORY
from dream.redact.redactor import redact
from dream.store.layout import OLD_SHELF, is_note, is_shelved, off_shelf, type_in
from dream.store.markdown.index_edits import plain_label
from dream.store.markdown.note import Note, parse_note
from dream.util.errors import DreamError
from dream.util.markdown import yaml_scalar
from dream.util.records import plain, require_readable
from dream.util.text import digest, nfc, one_line, printable

_NOTE, _SHELVED = "dream.note.", "dream.closed."
_CHARACTERS_A_ROW = 16_000  # A row holds 65,535 bytes.
_UNSAFE_IN_A_NAME = re.compile(r"""[/\\\s%#()<>\[\]"':|*?`\x00-\x1f\x7f]+|^[.~]+""")
_HISTORY_LOOKALIKE = r"(?=\\*##[ \t]+History\s*?(?:[\r\n]|\Z))"
_LINE_START = r"(?:\A|(?<=[\r\n]))"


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
    usual_paths = {key: path_for(key) for key in memories}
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
        return _rows(_shelf_row_name(path), Aside(path, redact(text)))
    note = parse_note(path, text)
    key, value, front = note.key, value_of(note), text[: note.front.end]
    if (path, front, note.history) == (path_for(key), _front_for(key, value), ""):
        return {MEMORY + key: value}
    aside = Aside(path, redact(note.history), front, digest(value, 16) if front else "")
    return {MEMORY + key: value} | _rows(_row_name(_NOTE, key), aside)


def aside_prefix(path: str, text: str) -> str:
    """Return what the names of the file's rows under `dream.` begin with."""
    if is_note(path):
        return _row_name(_NOTE, parse_note(path, text).key) + "."
    return _shelf_row_name(path) + "."


def value_of(note: Note) -> str:
    value = note.live.removeprefix("\n").removesuffix("\n")
    value = value.removesuffix("\n") if note.history else value
    return re.sub(rf"(?i){_LINE_START}\\{_HISTORY_LOOKALIKE}", "", value)


def path_for(key: str) -> str:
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


def _rows(name: str, aside: Aside) -> dict[str, str]:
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
