"""JSON Lines, where a damaged line costs only itself."""

import json
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import orjson

from dream.base.encodings import decode
from dream.data.turns import Turn
from dream.sources.layouts import Records, read_records
from dream.sources.protocol import SourceRefused, Tally

Json = dict[str, Any]
Interpreter = Callable[[Json], list[Turn]]
WRONG_SHAPE = (AttributeError, TypeError, KeyError, IndexError, ValueError, OverflowError, RecursionError)
_DEEPEST = 1_000
_MOST_BAD_LINES = 100_000
_TEXT_BLOCKS = ("text", "Text", "input_text", "output_text")


def read_turns(
    path: Path,
    tally: Tally,
    interpret: Interpreter,
    loads: Callable[[bytes], Any] = orjson.loads,
    records: Callable[[Path, Tally], Records] = read_records,
) -> Iterator[Turn]:
    """`loads` is the quick way to parse a line. What it refuses gets a second, lenient try."""
    for number, line in records(path, tally):
        if line == b"":
            continue
        try:
            try:
                record = loads(line or b"")
            except (ValueError, msgspec.DecodeError):
                if line is not None and not line.strip():
                    continue
                record = parse_leniently(line)
            turns = interpret(record)
        except WRONG_SHAPE:
            tally.bad_lines.append(number)
            if len(tally.bad_lines) >= _MOST_BAD_LINES:
                tally.problems.append(f"reading stopped at line {number:,}, after {_MOST_BAD_LINES:,} unreadable ones")
                tally.bytes = max(tally.bytes, path.stat().st_size)
                return
        else:
            if turns:
                yield from turns


def first_record(path: Path, wanted: Callable[[Json], object], within: int = 200) -> Json:
    """The first of the opening records that is wanted, or an empty one."""
    try:
        for _, line in islice(read_records(path, Tally(), peeking=True), within):
            try:
                record = parse_leniently(line)
                if wanted(record):
                    return record
            except WRONG_SHAPE:
                continue
    except (OSError, SourceRefused):
        pass
    return {}


def parse_leniently(data: bytes | None) -> Json:
    """Also reads what orjson refuses: lone surrogates, other encodings, and a byte-order mark."""
    try:
        record = orjson.loads(data or b"")
    except orjson.JSONDecodeError:
        try:
            record = json.loads(decode(data or b"")[0].strip("\0"))
        except RecursionError:
            raise ValueError("nested too deep") from None
        if _depth(record) > _DEEPEST:
            raise ValueError("nested too deep") from None
    if not isinstance(record, dict):
        raise ValueError("not an object")
    return record


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def integer(value: object) -> int:
    return value if type(value) is int else 0


def object_in(value: object) -> Json:
    """The object that a value is, or that it holds as JSON text; otherwise an empty one."""
    try:
        return parse_leniently(value.encode("utf-8", "replace")) if isinstance(value, str) else mapping(value)
    except ValueError:
        return {}


def text_of(content: object) -> str:
    """The text of a message, whether it is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return ""
    texts = (block.get("text") for block in content if block.get("type", "text") in _TEXT_BLOCKS)
    return "\n".join(text for text in texts if text)


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while level := [
        child
        for item in level
        if isinstance(item, dict | list)
        for child in (item.values() if isinstance(item, dict) else item)
    ]:
        depth += 1
    return depth
