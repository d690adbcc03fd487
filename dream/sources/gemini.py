"""Knows Gemini CLI's folders, settings and transcripts.

Each project has a folder, which holds a change log for each chat, or in old releases one JSON document. Replaying the
log as Gemini does would lose all that a compression removed, so only plain messages are read.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from dream.schema.turns import Speaker, Turn
from dream.sources.jsonl import (
    LARGEST_DOCUMENT,
    Json,
    Records,
    mapping,
    object_in,
    objects_in,
    read_records,
    read_turns,
    settings_in,
    text_of,
)
from dream.sources.lines import opening_text, read_side_file
from dream.sources.protocol import Scope, Source, Tally, UnreadableSource, harness_home
from dream.sources.turns import UNKNOWN_CALL, describe_call, dialog, said, stamped, without_spans
from dream.util.dates import parse_moment

LANE = "sessions"
OWN_FOLDERS: tuple[str, ...] = (".gemini/tmp",)
_USUAL_DAYS_KEPT = 30
_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}
_HEADER_FIELD = re.compile(r'"(sessionId|projectHash|kind)"\s*:\s*"([^"]*)"')
_MESSAGES = re.compile(r'"messages"\s*:\s*\[')
_MESSAGE_START = re.compile(r'\{\s*"id"\s*:\s*"[^"]*",\s*"timestamp"')

_HELD_MESSAGES = 8
# Gemini writes these in the user's role, with no mark but their openings.
_INJECTED = (
    *("<session_context>", "This is the Gemini CLI. We are setting up", "Background execution update:\n"),
    *("System: Please continue.", "System: Potential loop detected.", "[System: You "),
    *("Here is the user's editor context", "Here is a summary of changes in the user's editor context"),
    "You are an AI agent that brings the power of Gemini",
)
_STEERING = re.compile(r"User steering update:\n<user_input>\n(.*)\n</user_input>", re.S)
_PLAN_COMMENT = re.compile(r"Plan rejected\. User feedback: (.*)\n\nThe plan is stored at: ", re.S)
_SHELL_LINE = "I ran the following shell command:\n```"
_SHELL_FRAME = re.compile(r"\A(?:<untrusted_context>\n)?(?:Output: )?")
_SHELL_END = re.compile(r"(?:\nProcess Group PGID: \S+)?(?:\n</untrusted_context>)?\s*\Z")
_FAILURE = re.compile(r"^(?:Exit Code: -?[1-9]\d*|Signal: (?!\(none\))\w+)$", re.M)
_SIDE_FILE = re.compile(r"full output see: [^\n]*?tool-outputs[/\\]session-[\w-]+[/\\]([\w.-]*\w)", re.I)


@dataclass(frozen=True)
class _Log(Source):
    directory: str = ""


def days_kept(project: Path) -> float | None:
    """Return the days after which Gemini deletes an idle chat, or None if that is switched off."""
    chosen: Json = {}
    for folder in (_home(), project):
        general = mapping(settings_in(folder / ".gemini" / "settings.json").get("general"))
        chosen |= mapping(general.get("sessionRetention"))
    if chosen.get("enabled") is False:
        return None
    age = re.fullmatch(r"(\d{1,6})([hdwm])", str(chosen.get("maxAge")))
    return int(age[1]) * _DAYS_IN[age[2]] if age else _USUAL_DAYS_KEPT


def find(scope: Scope) -> Iterator[Source]:
    home = _home()
    hashes = {hashlib.sha256(bytes(checkout)).hexdigest(): str(checkout) for checkout in scope.checkouts}
    chats: dict[str, list[_Log]] = defaultdict(list)
    for root in (home / ".gemini", home / ".cache" / ".gemini"):
        listed = mapping(settings_in(root / "projects.json").get("projects"))
        directories = {str(slug): directory for directory, slug in listed.items()}
        for folder in sorted(root.glob("tmp/*/chats")):
            name = folder.parent.name
            recorded = opening_text(folder.parent / ".project_root").strip() or directories.get(name, "")
            if recorded and not scope.claims(recorded):
                continue
            for path in sorted(chain(folder.rglob("*.jsonl"), folder.rglob("*.json"))):
                header = dict(reversed(_HEADER_FIELD.findall(opening_text(path))))
                if directory := recorded or hashes.get(name) or hashes.get(header.get("projectHash", "")):
                    chat = header.get("sessionId") or path.stem
                    is_child = path.parent != folder or header.get("kind") == "subagent"
                    chats[chat].append(_Log("gemini", chat, path, is_child, directory))
    for logs in chats.values():
        yield from _fullest(logs) if len(logs) > 1 else logs


def read(source: Source, tally: Tally) -> Iterator[Turn]:
    assert isinstance(source, _Log)
    chat = _Chat(source, tally)
    records = _messages_in_document if source.path.suffix == ".json" else read_records
    yield from read_turns(source.path, tally, chat.interpret, records=records)
    yield from chat.release()


def _home() -> Path:
    return harness_home("GEMINI_CLI_HOME", "")


def _fullest(logs: list[_Log]) -> Iterator[_Log]:
    """Yield a chat's fullest file, and any other that holds something more. A resume leaves stubs and copies."""
    contents = {log: _contents(log) for log in logs}
    first, *others = sorted(logs, key=lambda log: (-len(contents[log]), log.path.suffix != ".jsonl"))
    yield first
    seen = contents[first]
    for log in others:
        if contents[log] - seen:
            seen |= contents[log]
            yield replace(log, id=f"{log.path.name}/{log.id}")


def _contents(log: _Log) -> set[int]:
    try:
        return {hash((turn.speaker, turn.text)) for turn in read(log, Tally())}
    except (OSError, UnreadableSource):
        return {hash(log.path)}  # Kept, so that export reports it.


def _messages_in_document(path: Path, tally: Tally) -> Records:
    tally.bytes = path.stat().st_size
    if tally.bytes > LARGEST_DOCUMENT:
        raise UnreadableSource(f"it is one JSON document of over {LARGEST_DOCUMENT // 2**20} MB")
    text = opening_text(path, LARGEST_DOCUMENT)
    if not (opening := _MESSAGES.search(text)):
        raise UnreadableSource("it holds no list of messages that can be read")
    return objects_in(text, opening.end(), _MESSAGE_START.search, tally, is_list=True)


class _Chat:
    """A chat makes turns from the records of one log, in order."""

    def __init__(self, source: _Log, tally: Tally) -> None:
        self._source, self._tally = source, tally
        self._person: Speaker = "agent" if source.is_child else "owner"
        self._held: dict[str, list[Turn]] = {}
        """The latest messages are held back, since each may be written again as its tool calls progress."""
        self._released: set[int] = set()
        self._places: dict[str, int] = {}
        self._places_by_text: dict[int, int] = {}
        self._last_prompt = ""
        self._compressed_at: object = None

    def interpret(self, record: Json) -> list[Turn]:
        if "$set" in record:
            for message in record["$set"].get("messages") or ():
                self._place_copy(message)
        elif "$patch" in record:
            if "removeIds" in record["$patch"]:
                self._compressed_at = None
        elif "$rewindTo" in record:
            turns, end = self.release(), len(self._released)
            self._tally.abandon(self._places.get(record["$rewindTo"], end), end)
            self._last_prompt = ""
            return turns
        elif record.get("type") in ("user", "gemini"):
            return self._from_message(record)
        elif "sessionId" not in record and record.get("type") not in ("info", "error", "warning"):
            self._tally.unknown[str(record.get("type") or next(iter(record), "{}"))] += 1
        return []

    def release(self, keep: int = 0) -> list[Turn]:
        """Return the turns of the messages held back, but for the last `keep` messages."""
        turns = []
        for identity in list(self._held)[: max(0, len(self._held) - keep)]:
            self._places.setdefault(identity, len(self._released))
            for turn in self._held.pop(identity):
                if hash(turn.id) not in self._released:
                    self._released.add(hash(turn.id))
                    turns.append(turn)
        return turns

    def _from_message(self, message: Json) -> list[Turn]:
        identity, text, is_user = str(message["id"]), _text(message.get("content")), message["type"] == "user"
        if is_user and text.startswith("<state_snapshot>"):
            self._compressed_at = message.get("timestamp", "")
        elif is_user and text and self._compressed_at != message.get("timestamp", ""):
            # If the record that ends the copies was lost, a later prompt with new words ends them.
            self._compressed_at = self._compressed_at if hash(text) in self._places_by_text else None
        if self._compressed_at is not None:
            self._place_copy(message)
            return []
        time, earlier = parse_moment(message.get("timestamp")), []
        turns = stamped(self._from_user(message, text) if is_user else said("agent", text), time, identity)
        for place, call in enumerate(message.get("toolCalls") or ()):
            turns += stamped(self._from_call(call), time, f"{identity}/{place}")
        if is_user and text:
            earlier = self.release()
            self._places_by_text[hash(text)] = len(self._released)
        self._held[identity] = turns
        return earlier + self.release(keep=_HELD_MESSAGES)

    def _place_copy(self, message: Json) -> None:
        """Note which turn a copy stands for. Compression gives turns new ids, and a rewind may name one."""
        if (place := self._places_by_text.get(hash(_text(message.get("content"))))) is not None:
            self._places.setdefault(str(message.get("id")), place)

    def _from_user(self, message: Json, text: str) -> list[Turn]:
        shown = _text(message.get("displayContent"))
        if typed_mid_turn := _STEERING.match(text):
            return said(self._person, typed_mid_turn[1])
        if text.startswith(_INJECTED) or not text:
            return []
        if shown and shown == self._last_prompt and not text.startswith(shown):
            return []  # A blocking hook's reason, shown as the prompt before it.
        if text.startswith(_SHELL_LINE):
            return [Turn("output", "", text, call=UNKNOWN_CALL)]
        text = shown or text.partition("--- Content from referenced files ---")[0]
        for tag in ("hook_context", "loaded_context"):
            text = without_spans(text, f"<{tag}>", f"</{tag}>")
        self._last_prompt = text.strip() or self._last_prompt
        return said(self._person, text.strip())

    def _from_call(self, given: Json) -> list[Turn]:
        result, status = given.get("result") or [], given.get("status")
        if not result and status not in ("success", "error", "cancelled"):
            return []
        parts = result if isinstance(result, list) else [result]
        responses = [mapping(mapping(mapping(part).get("functionResponse")).get("response")) for part in parts]
        text = "\n".join(text_of(item.get("output") or item.get("error")) for item in responses) or _text(result)
        call, failed = describe_call(given["name"], given.get("args"), self._source.directory), status != "success"
        if call.name == "ask_user" and (answers := object_in(text).get("answers")):
            return dialog(mapping(given.get("args")).get("questions"), answers)
        if call.name == "exit_plan_mode" and (comment := _PLAN_COMMENT.match(text)):
            return said("owner", comment[1])
        text = text.partition("\n--- Newly Discovered Project Context ---")[0]
        text = without_spans(text, "<hook_context>", "</hook_context>")
        if call.kind == "shell":
            failed = failed or bool(_FAILURE.search(text[-200:]))
            text = _SHELL_FRAME.sub("", self._side_file(text) or text)
            text = text[:-100] + _SHELL_END.sub("", text[-100:])
        return [Turn("output", "", text, call=call, failed=failed)]

    def _side_file(self, text: str) -> str:
        chats = next(parent for parent in self._source.path.parents if parent.name == "chats")
        chat = re.sub(r"[^\w-]", "_", self._source.id.rpartition("/")[2])
        folder, named = chats.parent / "tool-outputs" / f"session-{chat}", _SIDE_FILE.search(text[:1000])
        return read_side_file(folder / named[1], folder, self._tally) if named else ""


def _text(content: object) -> str:
    """Return a message's text without its reasoning, which is a part like any other but for its flag."""
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) and not part.get("thought") else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str)).strip()
