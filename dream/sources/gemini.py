"""Gemini CLI: a folder a project, holding a change log for each chat, or in old releases one JSON document.

Replaying the log as Gemini does would lose all that a compression removed, so only plain messages are read.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from dream.data.turns import Turn
from dream.sources.gemini_chat import Chat
from dream.sources.jsonl import mapping, object_in, read_turns
from dream.sources.layouts import LARGEST_DOCUMENT, Records, objects_in, read_records
from dream.sources.lines import LONGEST_LINE, opening_text
from dream.sources.protocol import Scope, Source, SourceRefused, Tally, harness_home

LANE = "sessions"
_HEADER_FIELD = re.compile(r'"(sessionId|projectHash|kind)"\s*:\s*"([^"]*)"')
_MESSAGES = re.compile(r'"messages"\s*:\s*\[')
_MESSAGE_START = re.compile(r'\{\s*"id"\s*:\s*"[^"]*",\s*"timestamp"')


@dataclass(frozen=True)
class _Log(Source):
    directory: str = ""


def find(scope: Scope) -> Iterator[Source]:
    home = harness_home("GEMINI_CLI_HOME", "")
    hashes = {hashlib.sha256(bytes(checkout)).hexdigest(): str(checkout) for checkout in scope.checkouts}
    chats: dict[str, list[_Log]] = defaultdict(list)
    for root in (home / ".gemini", home / ".cache" / ".gemini"):
        listed = mapping(object_in(opening_text(root / "projects.json", LONGEST_LINE)).get("projects"))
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
    chat = Chat(source, source.directory, tally)
    records = _messages_in_document if source.path.suffix == ".json" else read_records
    yield from read_turns(source.path, tally, chat.interpret, records=records)
    yield from chat.release()


def _fullest(logs: list[_Log]) -> Iterator[_Log]:
    """A resume leaves stubs and copies. Beside the fullest file, only one that holds something more is read."""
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
    except (OSError, SourceRefused):
        return {hash(log.path)}  # Kept, so that export reports it.


def _messages_in_document(path: Path, tally: Tally) -> Records:
    tally.bytes = path.stat().st_size
    if tally.bytes > LARGEST_DOCUMENT:
        raise SourceRefused(f"it is one JSON document of over {LARGEST_DOCUMENT // 2**20} MB")
    text = opening_text(path, LARGEST_DOCUMENT)
    if not (opening := _MESSAGES.search(text)):
        raise SourceRefused("it holds no list of messages that can be read")
    return objects_in(text, opening.end(), _MESSAGE_START, tally, is_list=True)
