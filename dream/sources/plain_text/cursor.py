"""Reads the logs in Cursor's `agent-transcripts`, as text or as JSON lines, and the Markdown of "Export Chat"."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from dream.schema.turns import Call, Turn
from dream.sources.jsonl import Json, first_record, mapping, read_turns, text_of
from dream.sources.plain_text.common import at, call_of, output_of, prompt, tagged
from dream.sources.protocol import Tally
from dream.sources.turns import UNKNOWN_CALL, said
from dream.util.dates import parse_moment
from dream.util.text import lazy_pattern

EXPORT_SIGN = lazy_pattern(r"_Exported on .{1,80} from Cursor")

_EXPORT_MARKER = lazy_pattern(r"^---\n+\*\*(User|Cursor)\*\*$", re.M)
_LOG_MARKER = lazy_pattern(r"(user|assistant|A):|\[Tool (call|result)\] ?(.*)")
_ARGUMENT = lazy_pattern(r"^  (\w+): ", re.M)


def read_export(lines: Iterable[str], tally: Tally) -> Iterator[Turn]:
    header, *parts = _EXPORT_MARKER.split("\n".join(line.rstrip() for line in lines))
    exported = EXPORT_SIGN.search(header)
    day = parse_moment(exported and exported[0].removeprefix("_Exported on ").partition(" at ")[0])
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        text = text.strip().removesuffix("\n---").rstrip()
        yield from at(day, prompt(text, tally) if name == "User" else said("agent", text))


def is_json_log(path: Path) -> bool:
    return bool(first_record(path, lambda record: "role" in record and mapping(record.get("message")), within=5))


def read_json_log(path: Path, tally: Tally) -> Iterator[Turn]:
    def interpret(record: Json) -> list[Turn]:
        if record.get("role") not in ("user", "assistant"):
            return tally.skip(record.get("role") or record["type"], ("turn_ended", "system"))
        content = record["message"]["content"]
        if record["role"] == "user":
            return prompt(text_of(content), tally)
        calls = [block for block in content if block["type"] == "tool_use"] if isinstance(content, list) else []
        outputs = [output_of(call_of(call["name"], mapping(call.get("input")))) for call in calls]
        return said("agent", text_of(content)) + outputs

    return read_turns(path, tally, interpret)


def is_log(lines: list[str]) -> bool:
    """Return whether the first turn is the owner's, in Cursor's tags."""
    first = [line.strip() for line in lines if line.strip()]
    if first[0] != "user:" or not "".join(first[1:2]).startswith("<"):
        return False
    return any(line.startswith("<user_query>") for line in first) or "assistant:" not in first


def read_log(lines: Iterable[str], tally: Tally) -> Iterator[Turn]:
    calls: list[Call] = []
    for kind, name, text in _blocks([line.rstrip() for line in lines]):
        if kind == "call":
            _, *pairs = _ARGUMENT.split(text)
            calls.append(call_of(name, dict(zip(pairs[::2], map(str.strip, pairs[1::2]), strict=True))))
        elif kind == "result":
            yield output_of(calls.pop(0) if calls and calls[0].name == name else UNKNOWN_CALL, text.strip())
        else:
            yield from map(output_of, calls)
            calls = []
            # Nothing marks where reasoning ends, so only its first line can be dropped.
            spoken = re.sub(r"(?m)^\[Thinking\].*\n?", "", text).strip()
            yield from prompt(text, tally) if kind == "user" else said("agent", spoken)
    yield from map(output_of, calls)


def _blocks(lines: list[str]) -> Iterator[tuple[str, str, str]]:
    """Yield each block's kind, its tool's name and its text. A line inside an attachment or a prompt is no marker."""
    kind, name, block = "", "", list[str]()
    for tag, text in tagged(lines):
        marker = None if tag else _LOG_MARKER.fullmatch(text)
        is_printed = kind == "result" and any(block)
        if marker and (marker[1] != "user" or not (is_printed or (block and block[-1]))):
            if kind:
                yield kind, name, "\n".join(block)
            kind, name, block = marker[1] or marker[2], marker[3] or "", []
        elif tag != "think" and (text or block):
            block.append(text)
    yield kind, name, "\n".join(block)
