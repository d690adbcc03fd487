"""Knows DeepSeek Harness's folders and transcripts.

Each session has a folder, which holds one compressed log for each format that it was written in.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from dream.schema.turns import Call, Speaker, Turn
from dream.sources.jsonl import Json, first_record, integer, mapping, object_in, read_turns, text_of
from dream.sources.protocol import Scope, Source, Tally, deletes_nothing, harness_home, is_full_path, utf16_units
from dream.sources.turns import UNKNOWN_CALL, describe_call, dialog, said, stamped
from dream.util.dates import from_epoch

LANE = "sessions"
OWN_FOLDERS: tuple[str, ...] = (".dsh/sessions", ".dsh/archived_sessions", ".dsh/memories")
days_kept = deletes_nothing

_NEWEST_FORMAT = 4
_LOG_NAME = re.compile(r"session(?:\.v(\d+))?\.jsonl(?:\.zstd)?")
_EXIT_CODE = re.compile(r"\[(?:exit code: -?[1-9]\d*|killed by signal: \w+|timed out after [^\]]*)\]\s*\Z")
_PLAN_COMMENT = re.compile(r"(?:Error: )?The user chose to keep planning; their feedback: (.*)", re.S)
_RELAYED = ("subagent-settled", "compact-checkpoint")
_IGNORED_KINDS = frozenset(
    """agent approval assistant command compaction goal hook job llm permission plan reasoning-chunks request
    sandbox schedule session session-log-deepseek step subagent system text-chunks todo tool tool-call-chunks
    turn working-directory""".split()
)


def find(scope: Scope) -> Iterator[Source]:
    keys = {_project_key(checkout) for checkout in scope.checkouts}
    for folder in sorted((harness_home("DSH_HOME", ".dsh") / "sessions").glob("*/*/")):
        logs = [
            (int(name[1] or 0), path) for path in folder.glob("session*") if (name := _LOG_NAME.fullmatch(path.name))
        ]
        if not logs:
            continue
        # Resuming an old session writes it again, whole, in the newer format.
        path = max(logs)[1]
        header = first_record(path, lambda record: record["type"] == "session", within=1)
        directory, is_named_for_us = header.get("cwd"), folder.parent.name in keys
        if scope.claims(directory) or (is_named_for_us and not is_full_path(directory)):
            is_child = header.get("origin") == "subagent" if header else not folder.name.startswith("session-")
            yield Source("dsh", folder.name, path, is_child)
        elif is_named_for_us:
            scope.near_misses.add(str(directory))


def read(source: Source, tally: Tally) -> Iterator[Turn]:
    return read_turns(source.path, tally, _Session(source, tally).interpret)


class _Session:
    """A session makes turns from the records of one log, in order."""

    def __init__(self, source: Source, tally: Tally) -> None:
        self._source, self._tally = source, tally
        self._calls: dict[str, Call] = {}
        self._folder = ""
        self._first_own = 0
        # A request is logged after its prompt.
        self._is_unattended = _cannot_ask(first_record(source.path, lambda record: record["type"] == "request/header"))

    def interpret(self, record: Json) -> list[Turn]:
        kind = record["type"]
        if kind == "session":
            self._open(record)
            return []
        if kind == "request/header":
            self._is_unattended = _cannot_ask(record)
        # An object here marks a shortened copy of earlier records.
        if isinstance(record.get("surfaceOp"), dict) or record.get("seq", self._first_own) < self._first_own:
            return []
        data = record.get("data") or {}
        if not (turns := self._turns(kind, data)):
            return turns
        identity = data.get("id") or mapping(data.get("message")).get("id")
        return stamped(turns, from_epoch(record["time"] / 1000) if "time" in record else "", identity)

    def _open(self, header: Json) -> None:
        self._folder = str(header.get("cwd", ""))
        if integer(header.get("version")) > _NEWEST_FORMAT:
            self._tally.note_newer_format(header["version"])
        self._first_own = integer(header.get("seedLength"))
        if header.get("isSeeded"):
            self._first_own = _end_of_inherited(self._source.path) or self._first_own

    def _turns(self, kind: str, data: Json) -> list[Turn]:
        person: Speaker = "agent" if self._source.is_child else "owner"
        if kind == "user/message":
            origin, text = data["source"]["kind"], text_of(data["content"])
            if origin == "user-question-reply":
                return _answers(text, person)
            if self._is_unattended and person == "owner" and "rpcId" not in data["source"]:  # The web app sets that.
                person = "script"
            return said(person if origin == "user" else "agent", text if origin in ("user", *_RELAYED) else "")
        if kind == "assistant/message":
            return said("agent", text_of(data["message"]["content"]))
        if kind == "tool/call":
            self._calls[data["callId"]] = describe_call(data["name"], data.get("arguments"), self._folder)
        elif kind == "tool/result":
            result = data["message"] if "toolCallId" in data["message"] else data["message"]["content"][0]
            return _result(self._calls.pop(result["toolCallId"], UNKNOWN_CALL), result, person)
        elif kind == "tool/ptc-dispatch":
            return _result(describe_call(data["name"], data.get("arguments"), self._folder), data, person)
        elif kind in ("feedback/record", "command/run"):
            words = data.get("text") or data.get("args") or ""
            return said(person, " ".join(words) if isinstance(words, list) else words)
        elif kind == "turn/end" and (reason := mapping(data.get("reason")).get("kind")) not in (None, "completed"):
            return said("agent", f"[The turn did not finish: {reason}]")
        elif kind == "working-directory/change":
            self._folder = str(data.get("cwd") or self._folder)
        elif kind.partition("/")[0] not in _IGNORED_KINDS:
            self._tally.unknown[kind] += 1
        return []


def _cannot_ask(request: Json) -> bool:
    """Return whether a request is from a profile for programs: `headless`, `sdk` or `acp`.

    Those offer the standard tools, except the one that asks a person. A profile with only a few tools shows nothing.
    """
    tools = mapping(mapping(request.get("data")).get("header")).get("tools")
    names = [mapping(tool).get("name") for tool in tools] if isinstance(tools, list) else []
    return "exit_plan_mode" in names and "ask_user_question" not in names


def _result(call: Call, result: Json, person: Speaker) -> list[Turn]:
    text, failed = text_of(result.get("content")), bool(result.get("isError"))
    if call.name == "ask_user_question" and not failed:
        return _answers(text, person, object_in(call.target).get("questions") or call.target)
    if call.name == "exit_plan_mode" and (comment := _PLAN_COMMENT.match(text)):
        return said(person, comment[1])
    return [Turn("output", "", text, call=call, failed=failed or bool(_EXIT_CODE.search(text[-40:])))]


def _answers(text: str, person: Speaker, asked: object = None) -> list[Turn]:
    reply = object_in(text)
    return dialog(reply.get("questions") or asked, reply.get("answers", reply or text), person)


def _end_of_inherited(path: Path) -> int:
    """Return where a seeded log's own records start, after the copy of its parent's history."""
    ends = [0]

    def note_end(record: Json) -> list[Turn]:
        if record["type"] == "session/end-seed" and record["data"].get("inherited"):
            ends.append(int(record["seq"]) + 1)
        return []

    list(read_turns(path, Tally(), note_end))
    return ends[-1]


def _project_key(directory: Path) -> str:
    units = utf16_units(re.sub(r"[/\\:]+", "-", str(directory)))
    name = "".join(chr(unit) if re.fullmatch(r"[\w.-]", chr(unit), re.A) else f"~{unit:04X}" for unit in units)
    return f"--{(name.lstrip('-') or 'root')[:251]}--"
