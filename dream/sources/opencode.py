"""Knows OpenCode's folders and transcripts.

Sessions hold messages, messages hold parts, and only a part has text. They are kept in a SQLite database or in a tree
of JSON files, and both are read as the same rows. The database also holds the user's credentials: it is never copied,
and only its conversation tables are queried.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import quote

from dream.schema.turns import Turn
from dream.sources.jsonl import WRONG_SHAPE, Json, mapping, object_in, parse_leniently, text_of
from dream.sources.lines import LONGEST_LINE, opening_text
from dream.sources.protocol import Scope, Source, Tally, UnreadableSource, deletes_nothing, harness_home
from dream.sources.turns import describe_call, dialog, said, stamped, without_spans
from dream.util.dates import from_epoch
from dream.util.text import printable

LANE = "sessions"
OWN_FOLDERS: tuple[str, ...] = ("share/opencode",)
days_kept = deletes_nothing

_IGNORED_KINDS = frozenset(
    "reasoning step-start step-finish file compaction snapshot patch agent retry subtask".split()
)
_REJECTION = "The user rejected permission to use this specific tool call with the following feedback: "

_DAMAGED = (sqlite3.Error, UnicodeDecodeError)
"""SQLite's message may quote the damaged bytes, which Python then fails to decode."""
_WAL_HEADER = 32
_BOUNDED_DATA = (
    f"length(CAST(data AS BLOB)), CASE WHEN length(CAST(data AS BLOB)) <= {LONGEST_LINE} THEN CAST(data AS BLOB) END"
)


@dataclass(frozen=True)
class _Session:
    id: str
    directory: str
    created: float
    is_child: bool
    undone_from: str
    """This is the id of the first message or part that the owner took back."""


class _Row(NamedTuple):
    """A row is a message, or one of the parts that follow it."""

    is_message: bool
    id: str
    time: float
    """The time is the message's, in milliseconds."""
    size: int
    data: bytes | None


@dataclass(frozen=True)
class _Stored(Source):
    session: _Session | None = None
    """The session is None for a database whose sessions cannot be listed."""


def find(scope: Scope) -> Iterator[Source]:
    folder = harness_home("XDG_DATA_HOME", ".local/share") / "opencode"
    chosen = [folder / os.environ["OPENCODE_DB"]] if os.environ.get("OPENCODE_DB") else []
    found: dict[str, tuple[Path, _Session]] = {}
    for path in dict.fromkeys([*chosen, folder / "opencode.db", *sorted(folder.glob("opencode-*.db"))]):
        try:
            for session in _sessions_in_database(path) if path.is_file() else ():
                found.setdefault(session.id, (path, session))
        except (*_DAMAGED, OSError):
            yield _Stored("opencode", path.name, path)
    for path, session in _sessions_in_files(folder / "storage"):
        found.setdefault(session.id, (path, session))
    ours = [(path, session) for path, session in found.values() if scope.claims(session.directory)]
    # Session files are kept by project, so one that cannot say where it ran is known by its neighbours.
    folders = {path.parent for path, _ in ours if path.suffix == ".json" and path.parent.name != "global"}
    ours += [(path, session) for path, session in found.values() if not session.directory and path.parent in folders]
    for path, session in ours:
        yield _Stored("opencode", session.id, path, session.is_child, session)


def read(source: Source, tally: Tally) -> Iterator[Turn]:
    assert isinstance(source, _Stored)
    try:
        if source.session is None:
            _sessions_in_database(source.path)
        elif not source.session.directory:
            raise UnreadableSource("it is damaged, and only it could say whether the prompts are yours or an agent's")
        elif source.path.suffix == ".json":
            yield from _turns(source.session, _rows_in_files(source.path, source.id), tally)
        else:
            with closing(_open_database(source.path)) as database:
                if _has_only_newer_rows(database, source.id):
                    tally.problems.append("its messages are in a format that is newer than this dream knows")
                yield from _turns(source.session, _rows_in_database(database, source.id), tally)
    except _DAMAGED as error:
        raise UnreadableSource(f"its database cannot be read ({printable(str(error))})") from None


def _turns(session: _Session, rows: Iterator[_Row], tally: Tally) -> Iterator[Turn]:
    message: Json = {}
    count, is_undone = 0, False
    for number, row in enumerate(rows, 1):
        tally.bytes += row.size
        is_undone = is_undone or (bool(row.id) and row.id == session.undone_from)
        try:
            if row.is_message:
                message = {}  # Should this fail, its parts must not pass as the last speaker's.
                message = parse_leniently(row.data)
                if message["role"] not in ("user", "assistant"):
                    tally.unknown[str(message["role"])] += 1
                continue
            # A fork copies its source's messages under new ids, but with their old times.
            if row.time < session.created or message.get("summary") is True:
                continue
            turns = _from_part(parse_leniently(row.data), message, session, tally)
        except WRONG_SHAPE:
            tally.bad_lines.append(number)
            continue
        if is_undone:
            tally.abandon(count, count + len(turns))
        count += len(turns)
        yield from stamped(turns, from_epoch(row.time / 1000), row.id)


def _from_part(part: Json, message: Json, session: _Session, tally: Tally) -> list[Turn]:
    kind = part["type"]
    if kind == "tool":
        return _from_tool(part, str(mapping(message.get("path")).get("cwd") or session.directory))
    if kind != "text":
        return tally.skip(kind, _IGNORED_KINDS)
    if part.get("synthetic") or part.get("ignored"):
        return []
    if message.get("role") != "user":
        return said("agent", part["text"])
    return said("agent" if session.is_child else "owner", _unquoted(part["text"].strip()))


def _from_tool(part: Json, folder: str) -> list[Turn]:
    state = part["state"]
    if state["status"] in ("pending", "running"):
        return []
    call, details = describe_call(part["tool"], state.get("input"), folder), mapping(state.get("metadata"))
    if call.name == "question" and details.get("answers"):
        return dialog(state["input"].get("questions"), details["answers"])
    error = text_of(state.get("error")).removeprefix("Error: ")
    # A plugin's tool words its own errors, so there this sentence shows nothing.
    if error.startswith(_REJECTION) and call.kind != "other":
        return [Turn("output", "", "", call=call, failed=True), *said("owner", error.removeprefix(_REJECTION))]
    text = without_spans(error or text_of(state.get("output")), "<system-reminder>", "</system-reminder>")
    was_killed = call.kind == "shell" and details.get("exit", 0) is None
    failed = state["status"] == "error" or bool(details.get("exit")) or was_killed
    return [Turn("output", "", text, call=call, failed=failed)]


def _unquoted(prompt: str) -> str:
    """Remove the quotes in which `opencode run` wraps an argument that has a space."""
    inner = prompt[1:-1]
    is_wrapped = prompt == f'"{inner}"' and " " in inner and '"' not in inner.replace('\\"', "")
    return inner.replace('\\"', '"') if is_wrapped else prompt


def _open_database(path: Path) -> sqlite3.Connection:
    """Open a database with its write-ahead log, changing no file. Plain `mode=ro` would touch -wal and -shm."""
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
    """Return a path's URI. SQLite allows no host in one, so a network share's goes into the path."""
    name = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{name}" if name.startswith("/") else f"file:///{name}"


def _sessions_in_database(path: Path) -> list[_Session]:
    with closing(_open_database(path)) as database:
        database.row_factory = sqlite3.Row
        return [
            _session(row["id"], row, row.get("time_created"), row.get("parent_id"))
            for row in map(dict, database.execute("SELECT * FROM session WHERE id NOT NULL AND directory NOT NULL"))
        ]


def _rows_in_database(database: sqlite3.Connection, session: str) -> Iterator[_Row]:
    # Ids do not sort by age: the time in them wraps around.
    messages = f"SELECT id, time_created, {_BOUNDED_DATA} FROM message WHERE session_id = ? ORDER BY time_created, id"
    parts = f"SELECT id, {_BOUNDED_DATA} FROM part WHERE message_id = ? ORDER BY id"
    for message, created, size, data in database.execute(messages, (session,)):
        yield _Row(True, message, _number(created), size or 0, data)
        for part, size, data in database.execute(parts, (message,)):
            yield _Row(False, part, _number(created), size or 0, data)


def _has_only_newer_rows(database: sqlite3.Connection, session: str) -> bool:
    def has_rows(table: str) -> bool:
        return bool(database.execute(f"SELECT 1 FROM {table} WHERE session_id = ? LIMIT 1", (session,)).fetchone())

    has_table = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'session_message'").fetchone()
    return bool(has_table) and has_rows("session_message") and not has_rows("message")


def _sessions_in_files(storage: Path) -> Iterator[tuple[Path, _Session]]:
    for path in sorted(storage.glob("session/*/*.json")):
        record = object_in(opening_text(path, LONGEST_LINE))
        yield path, _session(path.stem, record, mapping(record.get("time")).get("created"), record.get("parentID"))


def _rows_in_files(session_file: Path, session: str) -> Iterator[_Row]:
    """Yield a session's rows. Folders are found by file names, never by an id that a file holds."""
    storage = session_file.parents[2]
    times = {
        path: _number(mapping(object_in(opening_text(path, LONGEST_LINE)).get("time")).get("created"))
        for path in (storage / "message" / session).glob("*.json")
    }
    for message in sorted(times, key=lambda path: (times[path], path.name)):
        for path in (message, *sorted((storage / "part" / message.stem).glob("*.json"))):
            size = path.stat().st_size if path.is_file() else 0
            data = path.read_bytes() if 0 < size <= LONGEST_LINE else None
            yield _Row(path == message, path.stem, times[message], size, data)


def _session(identity: object, record: Json, created: object, parent: object) -> _Session:
    revert = object_in(record.get("revert"))
    undone_from = str(revert.get("partID") or revert.get("messageID") or "")
    return _Session(str(identity), str(record.get("directory") or ""), _number(created), bool(parent), undone_from)


def _number(value: object) -> float:
    return value if isinstance(value, int | float) and 0 < value < 2**53 else 0
