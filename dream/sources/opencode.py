"""OpenCode: sessions hold messages, and messages hold parts. Only a part has text."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from dream.base.dates import from_epoch
from dream.base.text import printable
from dream.data.turns import Turn
from dream.sources import opencode_storage as storage
from dream.sources.calls import describe_call
from dream.sources.jsonl import WRONG_SHAPE, Json, mapping, parse_leniently, text_of
from dream.sources.protocol import Scope, Source, SourceRefused, Tally, harness_home
from dream.sources.speech import dialog, said, stamped, without_spans

LANE = "sessions"
_BOOKKEEPING = frozenset("reasoning step-start step-finish file compaction snapshot patch agent retry subtask".split())
_REFUSAL = "The user rejected permission to use this specific tool call with the following feedback: "


@dataclass(frozen=True)
class _Stored(Source):
    session: storage.Session | None = None
    """None for a database whose sessions cannot be listed."""


def find(scope: Scope) -> Iterator[Source]:
    folder = harness_home("XDG_DATA_HOME", ".local/share") / "opencode"
    chosen = [folder / os.environ["OPENCODE_DB"]] if os.environ.get("OPENCODE_DB") else []
    found: dict[str, tuple[Path, storage.Session]] = {}
    for path in dict.fromkeys([*chosen, folder / "opencode.db", *sorted(folder.glob("opencode-*.db"))]):
        try:
            for session in storage.sessions_in_database(path) if path.is_file() else ():
                found.setdefault(session.id, (path, session))
        except (*storage.DAMAGED, OSError):
            yield _Stored("opencode", path.name, path)
    for path, session in storage.sessions_in_files(folder / "storage"):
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
            storage.sessions_in_database(source.path)
        elif not source.session.directory:
            raise SourceRefused("it is damaged, and only it could say whether the prompts are yours or an agent's")
        elif source.path.suffix == ".json":
            yield from _turns(source.session, storage.rows_in_files(source.path, source.id), tally)
        else:
            with closing(storage.open_database(source.path)) as database:
                if storage.has_only_newer_rows(database, source.id):
                    tally.problems.append("its messages are in a format that is newer than this dream knows")
                yield from _turns(source.session, storage.rows_in_database(database, source.id), tally)
    except storage.DAMAGED as error:
        raise SourceRefused(f"its database cannot be read ({printable(str(error))})") from None


def _turns(session: storage.Session, rows: Iterator[storage.Row], tally: Tally) -> Iterator[Turn]:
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


def _from_part(part: Json, message: Json, session: storage.Session, tally: Tally) -> list[Turn]:
    kind = part["type"]
    if kind == "tool":
        return _from_tool(part, str(mapping(message.get("path")).get("cwd") or session.directory))
    if kind != "text":
        if kind not in _BOOKKEEPING:
            tally.unknown[str(kind)] += 1
        return []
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
    if error.startswith(_REFUSAL) and call.kind != "other":
        return [Turn("output", "", "", call=call, failed=True), *said("owner", error.removeprefix(_REFUSAL))]
    text = without_spans(error or text_of(state.get("output")), "<system-reminder>", "</system-reminder>")
    was_killed = call.kind == "shell" and details.get("exit", 0) is None
    failed = state["status"] == "error" or bool(details.get("exit")) or was_killed
    return [Turn("output", "", text, call=call, failed=failed)]


def _unquoted(prompt: str) -> str:
    """`opencode run` wraps an argument that has a space in quotes."""
    inner = prompt[1:-1]
    is_wrapped = prompt == f'"{inner}"' and " " in inner and '"' not in inner.replace('\\"', "")
    return inner.replace('\\"', '"') if is_wrapped else prompt
