"""OpenCode's two stores, one SQLite database or a tree of JSON files, as the same rows.

The database also holds the user's credentials: it is never copied, and only its conversation tables are asked.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import quote

from dream.sources.jsonl import Json, mapping, object_in
from dream.sources.lines import LONGEST_LINE, opening_text

DAMAGED = (sqlite3.Error, UnicodeDecodeError)
"""SQLite's message may quote the damaged bytes, which Python then fails to decode."""
_WAL_HEADER = 32
_BOUNDED_DATA = (
    f"length(CAST(data AS BLOB)), CASE WHEN length(CAST(data AS BLOB)) <= {LONGEST_LINE} THEN CAST(data AS BLOB) END"
)


@dataclass(frozen=True)
class Session:
    id: str
    directory: str
    created: float
    is_child: bool
    undone_from: str
    """The first message or part that the owner took back."""


class Row(NamedTuple):
    """A message, or one of the parts that follow it."""

    is_message: bool
    id: str
    time: float
    """The message's, in milliseconds."""
    size: int
    data: bytes | None


def open_database(path: Path) -> sqlite3.Connection:
    """Sees the write-ahead log, yet changes no file. Plain `mode=ro` would make or alter the -wal and -shm files."""
    path = path.resolve()
    log, index = Path(f"{path}-wal"), Path(f"{path}-shm")
    with path.open("rb") as file:
        uses_log = file.read(19)[18:] == b"\2"
    if not uses_log:
        options = ""
    elif log.exists() and index.exists():
        options = "&readonly_shm=1"
    elif log.exists() and log.stat().st_size > _WAL_HEADER:
        options = "&vfs=win32-none" if os.name == "nt" else "&vfs=unix-none"
    else:
        options = "&immutable=1"
    database = sqlite3.connect(f"{uri_of(path)}?mode=ro{options}", uri=True)
    database.text_factory = lambda data: data.decode("utf-8", "replace")
    if "vfs" in options:
        database.execute("PRAGMA locking_mode = EXCLUSIVE")  # The log's index then stays in memory.
    return database


def uri_of(path: PurePath) -> str:
    """SQLite refuses a host in a URI, so a network share's goes into the path."""
    name = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{name}" if name.startswith("/") else f"file:///{name}"


def sessions_in_database(path: Path) -> list[Session]:
    with closing(open_database(path)) as database:
        database.row_factory = sqlite3.Row
        return [
            _session(row["id"], row, row.get("time_created"), row.get("parent_id"))
            for row in map(dict, database.execute("SELECT * FROM session WHERE id NOT NULL AND directory NOT NULL"))
        ]


def rows_in_database(database: sqlite3.Connection, session: str) -> Iterator[Row]:
    # Ids do not sort by age: the time in them wraps around.
    messages = f"SELECT id, time_created, {_BOUNDED_DATA} FROM message WHERE session_id = ? ORDER BY time_created, id"
    parts = f"SELECT id, {_BOUNDED_DATA} FROM part WHERE message_id = ? ORDER BY id"
    for message, created, size, data in database.execute(messages, (session,)):
        yield Row(True, message, _number(created), size or 0, data)
        for part, size, data in database.execute(parts, (message,)):
            yield Row(False, part, _number(created), size or 0, data)


def has_only_newer_rows(database: sqlite3.Connection, session: str) -> bool:
    def has_rows(table: str) -> bool:
        return bool(database.execute(f"SELECT 1 FROM {table} WHERE session_id = ? LIMIT 1", (session,)).fetchone())

    has_table = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'session_message'").fetchone()
    return bool(has_table) and has_rows("session_message") and not has_rows("message")


def sessions_in_files(storage: Path) -> Iterator[tuple[Path, Session]]:
    for path in sorted(storage.glob("session/*/*.json")):
        record = object_in(opening_text(path, LONGEST_LINE))
        yield path, _session(path.stem, record, mapping(record.get("time")).get("created"), record.get("parentID"))


def rows_in_files(session_file: Path, session: str) -> Iterator[Row]:
    """Folders are found by file names, never by an id that a file holds."""
    storage = session_file.parents[2]
    times = {
        path: _number(mapping(object_in(opening_text(path, LONGEST_LINE)).get("time")).get("created"))
        for path in (storage / "message" / session).glob("*.json")
    }
    for message in sorted(times, key=lambda path: (times[path], path.name)):
        for path in (message, *sorted((storage / "part" / message.stem).glob("*.json"))):
            size = path.stat().st_size if path.is_file() else 0
            data = path.read_bytes() if 0 < size <= LONGEST_LINE else None
            yield Row(path == message, path.stem, times[message], size, data)


def _session(identity: object, record: Json, created: object, parent: object) -> Session:
    revert = object_in(record.get("revert"))
    undone_from = str(revert.get("partID") or revert.get("messageID") or "")
    return Session(str(identity), str(record.get("directory") or ""), _number(created), bool(parent), undone_from)


def _number(value: object) -> float:
    return value if isinstance(value, int | float) and 0 < value < 2**53 else 0
