"""Knows pi's folders, settings and transcripts.

Each session is one JSON Lines file. Its entries form a tree, and the live branch ends at the last one.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from dream.schema.turns import Call, Turn
from dream.sources.jsonl import Json, first_record, integer, read_turns, settings_in, text_of
from dream.sources.protocol import Scope, Source, Tally, deletes_nothing, harness_home, is_full_path
from dream.sources.turns import UNKNOWN_CALL, describe_call, said, stamped, without_spans
from dream.util.dates import parse_moment

LANE = "sessions"
OWN_FOLDERS: tuple[str, ...] = (".pi/agent/sessions", ".pi/agent/archived_sessions", ".pi/agent/memories")
days_kept = deletes_nothing

_NEWEST_FORMAT = 3
_IGNORED_KINDS = frozenset(
    """session_info custom_message compaction branch_summary model_change thinking_level_change custom label usage
    context_edit system hookMessage compactionSummary branchSummary""".split()
)


def find(scope: Scope) -> Iterator[Source]:
    names = {
        "--" + re.sub(r"[/\\:]", "-", checkout.as_posix().removeprefix("/")) + "--" for checkout in scope.checkouts
    }
    seen = set()
    for folder in _session_folders(scope):
        for path in sorted([*folder.glob("*.jsonl"), *folder.glob("*/*.jsonl")]):
            directory = first_record(path, lambda record: record["type"] == "session", within=1).get("cwd")
            is_ours = scope.claims(directory) if is_full_path(directory) else path.parent.name in names
            if is_ours and path.stem not in seen:
                seen.add(path.stem)
                # The time in the name goes first, so that a label shows the session's id.
                yield Source("pi", path.stem.replace("_", "/", 1), path)


def read(source: Source, tally: Tally) -> Iterator[Turn]:
    session = _Session(tally)
    yield from read_turns(source.path, tally, session.interpret)
    session.mark_dead_branches()


def _session_folders(scope: Scope) -> list[Path]:
    home = harness_home("PI_CODING_AGENT_DIR", ".pi/agent")
    setting = settings_in(home / "settings.json").get("sessionDir")
    chosen = (os.environ.get("PI_CODING_AGENT_SESSION_DIR"), setting)
    moved = [os.path.expanduser(name) for name in chosen if name and isinstance(name, str) and "\0" not in name]
    return list(dict.fromkeys([*(base / name for name in moved for base in scope.checkouts), home / "sessions"]))


class _Session:
    """A session makes turns from the entries of one log, in order."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._calls: dict[str, Call] = {}
        self._folder = self._forked_at = ""
        self._numbers: dict[str, int] = {}
        self._parents: list[int] = []
        self._starts: list[int] = []
        """This holds the position of each entry's first turn."""
        self._count = 0

    def interpret(self, entry: Json) -> list[Turn]:
        kind = entry["type"]
        if kind == "session":
            self._open(entry)
            return []
        self._link(entry)
        turns = self._from_message(entry["message"]) if kind == "message" else self._tally.skip(kind, _IGNORED_KINDS)
        # A fork opens with a copy of the live branch, which keeps its old times.
        if not turns or entry.get("timestamp", self._forked_at) < self._forked_at:
            return []
        self._count += len(turns)
        return stamped(turns, parse_moment(entry.get("timestamp")), entry.get("id"))

    def mark_dead_branches(self) -> None:
        entry = len(self._parents) - 1
        while entry >= 0:
            parent, end = self._parents[entry], self._starts[entry]
            self._tally.abandon(self._starts[parent + 1], end)
            entry = parent

    def _open(self, header: Json) -> None:
        self._folder = str(header.get("cwd") or "")
        if (header.get("parentSession") or header.get("branchedFrom")) and parse_moment(header.get("timestamp")):
            self._forked_at = header["timestamp"]
        if integer(header.get("version")) > _NEWEST_FORMAT:
            self._tally.note_newer_format(header["version"])

    def _link(self, entry: Json) -> None:
        """Record an entry's parent. If that is unknown, in format 1 or after damage, it is the entry before."""
        number, parent = len(self._parents), entry.get("parentId", "")
        self._parents.append(-1 if parent is None else self._numbers.get(str(parent), number - 1))
        self._starts.append(self._count)
        self._numbers[str(entry.get("id"))] = number

    def _from_message(self, message: Json) -> list[Turn]:
        role, content = message["role"], message.get("content")
        if role == "user":
            text = without_spans(text_of(content), "<skill name=", "</skill>")
            return said("owner", without_spans(text, "<file name=", "</file>").strip())
        if role == "assistant":
            for block in content if isinstance(content, list) else ():
                if block["type"] == "toolCall":
                    self._calls[block["id"]] = describe_call(block["name"], block.get("arguments"), self._folder)
            return said("agent", text_of(content))
        if role == "toolResult":
            call = self._calls.pop(message["toolCallId"], UNKNOWN_CALL)
            return [Turn("output", "", text_of(content), call=call, failed=bool(message.get("isError")))]
        if role != "bashExecution":
            return self._tally.skip(role, _IGNORED_KINDS)
        if message.get("excludeFromContext"):
            return []
        call = Call("shell", "shell", text_of(message["command"]), self._folder)
        failed = bool(message.get("exitCode") or message.get("cancelled"))
        return [Turn("output", "", text_of(message.get("output")), call=call, failed=failed)]
