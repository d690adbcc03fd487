"""Knows OpenCode's folders and transcripts.

In version 1, sessions hold messages, messages hold parts, and only a part has text. They are kept in a SQLite database
or in a tree of JSON files. Version 2 has other tables in that database, with a whole message in each row. The database
also holds the user's credentials: it is never copied, and only its conversation tables are queried.
"""

import heapq
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from urllib.parse import quote

from dream.schema.turns import Call, Speaker, Turn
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
    """reasoning step-start step-finish file compaction snapshot patch agent retry subtask
    idle synthetic system skill agent-switched model-switched location-switched""".split()
)
_REJECTION = "The user rejected permission to use this specific tool call with the following feedback: "
_DENIED_BY_RUN = "This non-interactive run cannot "
_DENIED_BY_PROGRAM = ("Permission denied: ", _DENIED_BY_RUN)
_NOBODY_TO_ASK = {"permission": "question", "pattern": "*", "action": "deny"}
"""In version 1, `opencode run` gives its sessions this rule."""
_BUILT_IN_PROMPTS = (
    "Create or update `AGENTS.md` for this repository.\n",
    "Please analyze this codebase and create an AGENTS.md file containing:",
    "You are a code reviewer. Your job is to review code changes",
)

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
    project: str
    """Clones of one repository share this id, and so do projects that grew from one template."""
    created: float
    is_child: bool
    is_unattended: bool
    is_in_version_2: bool
    undone_from: str
    """This is the id of the first message or part that the owner took back."""
    has_run_denial: bool = False


class _Row(NamedTuple):
    kind: str
    """The kind is "message" or "part" in version 1, and the message's type in version 2."""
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
    # OpenCode makes and removes worktrees in its own folder. They are ours if no other checkout has the project's id.
    projects = {session.project for _, session in ours} - {"", "global"}
    others = [(path, session) for path, session in found.values() if not scope.owns(session.directory)]
    projects -= {session.project for _, session in others if os.path.exists(session.directory)}
    for path, session in others:
        if session.project in projects and folder / "worktree" in Path(session.directory).parents:
            ours.append((path, session))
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
                session = replace(source.session, has_run_denial=_has_run_denial(database, source.session))
                yield from _turns(session, _rows_in_database(database, session, tally), tally)
    except _DAMAGED as error:
        raise UnreadableSource(f"its database cannot be read ({printable(str(error))})") from None


def _turns(session: _Session, rows: Iterator[_Row], tally: Tally) -> Iterator[Turn]:
    message: Json = {}
    count, is_undone = 0, False
    for number, row in enumerate(rows, 1):
        tally.bytes += row.size
        is_undone = is_undone or (bool(row.id) and row.id == session.undone_from)
        try:
            if row.kind == "message":
                message = {}  # Should this fail, its parts must not pass as the last speaker's.
                message = parse_leniently(row.data)
                if message["role"] not in ("user", "assistant"):
                    tally.unknown[str(message["role"])] += 1
                continue
            # A fork copies its source's messages under new ids, but with their old times.
            if row.time < session.created:
                continue
            if row.kind == "part":
                turns = _from_part(parse_leniently(row.data), message, session, tally)
            else:
                turns = _from_whole_message(row, session, tally)
        except WRONG_SHAPE:
            tally.bad_lines.append(number)
            continue
        if is_undone:
            tally.abandon(count, count + len(turns))
        count += len(turns)
        yield from stamped(turns, from_epoch(row.time / 1000), row.id)


def _from_whole_message(row: _Row, session: _Session, tally: Tally) -> list[Turn]:
    if row.kind not in ("user", "assistant", "shell"):
        return tally.skip(row.kind, _IGNORED_KINDS)
    message = parse_leniently(row.data)
    if row.kind == "user":
        is_scheduled = "schedule" in mapping(message.get("metadata"))
        is_typed = "agents" in message  # The terminal lists those that a prompt names, and `opencode run` does not.
        return _from_prompt(
            message["text"], session, is_unattended=is_scheduled or (session.has_run_denial and not is_typed)
        )
    if row.kind == "assistant":
        return [turn for part in message["content"] for turn in _from_part(part, {}, session, tally)]
    call = Call("shell", "shell", text_of(message["command"]), session.directory)
    output, failed = text_of(mapping(message.get("output")).get("output")), message.get("exit") != 0
    return [] if message.get("status") == "running" else [Turn("output", "", output, call=call, failed=failed)]


def _from_part(part: Json, message: Json, session: _Session, tally: Tally) -> list[Turn]:
    kind = part["type"]
    if message.get("summary") is True:
        return []
    if kind == "tool":
        return _from_tool(part, str(mapping(message.get("path")).get("cwd") or session.directory))
    if kind != "text":
        return tally.skip(kind, _IGNORED_KINDS)
    if part.get("synthetic") or part.get("ignored"):
        return []
    if message.get("role") != "user":
        return said("agent", part["text"])
    return _from_prompt(part["text"], session, is_unattended=session.is_unattended)


def _from_prompt(text: str, session: _Session, *, is_unattended: bool) -> list[Turn]:
    prompt = _unquoted(text.strip())
    is_a_programs = is_unattended or prompt != text.strip() or prompt.startswith(_BUILT_IN_PROMPTS)
    speaker: Speaker = "agent" if session.is_child else "script" if is_a_programs else "owner"
    return said(speaker, prompt)


def _from_tool(part: Json, folder: str) -> list[Turn]:
    state = part["state"]
    if state["status"] in ("pending", "streaming", "running"):
        return []
    call = describe_call(part.get("tool") or part["name"], state.get("input"), folder)
    details, failure = mapping(state.get("metadata")), mapping(state.get("error"))
    if call.name == "question" and details.get("answers"):
        return dialog(state["input"].get("questions"), details["answers"])
    error = text_of(failure.get("message") or state.get("error")).removeprefix("Error: ")
    is_comment = failure.get("type") == "permission.rejected" and not error.startswith(_DENIED_BY_PROGRAM)
    # Version 1 has only this sentence, which shows nothing in a plugin's tool, since that words its own errors.
    if is_comment or (error.startswith(_REJECTION) and call.kind != "other"):
        return [Turn("output", "", "", call=call, failed=True), *said("owner", error.removeprefix(_REJECTION))]
    text = error or text_of(state.get("output") or state.get("content"))
    text = without_spans(text, "<system-reminder>", "</system-reminder>")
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
        tables = [table for table in ("session", "session_v2") if _has_table(database, table)]
        database.row_factory = sqlite3.Row
        records: dict[str, Json] = {}
        for table in tables or ["session"]:  # With neither, SQLite names what is missing.
            for row in map(dict, database.execute(f"SELECT * FROM {table} WHERE id NOT NULL AND directory NOT NULL")):
                # An upgrade copies a session without its permissions.
                permission = records.get(row["id"], row).get("permission")
                records[row["id"]] = row | {"permission": permission, "table": table}
    return [_session(name, row, row.get("time_created"), row.get("parent_id")) for name, row in records.items()]


def _rows_in_database(database: sqlite3.Connection, session: _Session, tally: Tally) -> Iterator[_Row]:
    """Yield a session's rows. An upgrade copies the old messages under their ids, and either version may add more."""
    has_old = not session.is_in_version_2 or _has_table(database, "message")
    ids = database.execute("SELECT id FROM message WHERE session_id = ?", (session.id,)) if has_old else ()
    old = {message for (message,) in ids}
    rows = _messages_and_parts(database, session.id) if old else iter(())
    if not session.is_in_version_2:
        if not old and _has_newer_rows(database, session.id):
            tally.problems.append("its messages are in a format that is newer than this dream knows")
        return rows
    messages = f"SELECT type, id, time_created, {_BOUNDED_DATA} FROM session_message WHERE session_id = ? ORDER BY seq"
    new = (
        _Row(kind, message, _number(created), size or 0, data)
        for kind, message, created, size, data in database.execute(messages, (session.id,))
        if message not in old
    )
    return heapq.merge(rows, new, key=lambda row: row.time)


def _messages_and_parts(database: sqlite3.Connection, session: str) -> Iterator[_Row]:
    # Ids do not sort by age: the time in them wraps around.
    messages = f"SELECT id, time_created, {_BOUNDED_DATA} FROM message WHERE session_id = ? ORDER BY time_created, id"
    parts = f"SELECT id, {_BOUNDED_DATA} FROM part WHERE message_id = ? ORDER BY id"
    for message, created, size, data in database.execute(messages, (session,)):
        yield _Row("message", message, _number(created), size or 0, data)
        for part, size, data in database.execute(parts, (message,)):
            yield _Row("part", part, _number(created), size or 0, data)


def _has_run_denial(database: sqlite3.Connection, session: _Session) -> bool:
    """Return whether `opencode run` turned down a question or a permission, the only mark that version 2 leaves.

    A quotation mark within a string is escaped, so no output can pass for the error's own field.
    """
    query = "SELECT 1 FROM session_message WHERE session_id = ? AND type = 'assistant' AND instr(data, ?)"
    field = f'"message":"{_DENIED_BY_RUN}'
    return session.is_in_version_2 and bool(database.execute(query, (session.id, field)).fetchone())


def _has_table(database: sqlite3.Connection, table: str) -> bool:
    return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchone())


def _has_newer_rows(database: sqlite3.Connection, session: str) -> bool:
    query = "SELECT 1 FROM session_message WHERE session_id = ? LIMIT 1"
    return _has_table(database, "session_message") and bool(database.execute(query, (session,)).fetchone())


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
            yield _Row("message" if path == message else "part", path.stem, times[message], size, data)


def _session(identity: object, record: Json, created: object, parent: object) -> _Session:
    revert = object_in(record.get("revert"))
    return _Session(
        id=str(identity),
        directory=str(record.get("directory") or ""),
        project=str(record.get("project_id") or record.get("projectID") or ""),
        created=_number(created),
        is_child=bool(parent),
        is_unattended=_forbids_questions(record.get("permission")),
        is_in_version_2=record.get("table") == "session_v2",
        undone_from=str(revert.get("partID") or revert.get("messageID") or ""),
    )


def _forbids_questions(rules: Any) -> bool:
    try:
        return _NOBODY_TO_ASK in (json.loads(rules) if isinstance(rules, str) else rules)
    except WRONG_SHAPE:
        return False


def _number(value: object) -> float:
    return value if isinstance(value, int | float) and 0 < value < 2**53 else 0
