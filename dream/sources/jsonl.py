"""Reads logs of JSON records so that a damaged record costs only itself.

A log usually has one record a line, but may have been saved as an array or pretty-printed.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec
import orjson

from dream.schema.turns import Turn
from dream.sources.lines import LONGEST_LINE, opening_text, read_lines
from dream.sources.protocol import Tally, UnreadableSource
from dream.util.encodings import decode
from dream.util.text import with_newlines

Records = Iterator[tuple[int, bytes | None]]
"""Each record comes with the number of its first line. None stands for one that is too long or does not parse."""

LARGEST_DOCUMENT = 3 * LONGEST_LINE
_TOO_LARGE = (
    f"it was saved as a JSON array or pretty-printed, and is over {LARGEST_DOCUMENT // 2**20} MB; "
    "save it with one record a line"
)
_PEEK = 2**20
_OPENING_LINES = 10
_MOST_DAMAGED = 100  # Python counts the lines before each syntax error, which is slow in a large text.
_DOCUMENT = re.compile(r'\s*(?:\[\s*\{\s*"|\{[ \t]*[\r\n]\s*")')
_BRACE_ON_ITS_OWN_LINE = re.compile(r"^([ \t]*)\{\n([ \t]*)", re.M)
_GAP = re.compile(r"[\s,\[\]]*")
_LISTED_OBJECT = re.compile(r'(?:(?<=[,\n])|(?<=, ))\{"')
_COMMA = re.compile(r", ?")
_END_OF_INNER_LIST = re.compile(r"\][,\]}]")
_Search = Callable[[str, int], re.Match[str] | None]

Json = dict[str, Any]
WRONG_SHAPE = (AttributeError, TypeError, KeyError, IndexError, ValueError, OverflowError, RecursionError)
_DEEPEST = 1_000
_MOST_BAD_LINES = 100_000
_TEXT_BLOCKS = ("text", "Text", "input_text", "output_text")


def read_records(path: Path, tally: Tally, *, peeking: bool = False) -> Records:
    """Yield a file's records, unparsed. Pass `peeking` to read only the first few."""
    size = path.stat().st_size
    # An array may be all on one line, and too long to be read as a line.
    if size <= LONGEST_LINE or not _DOCUMENT.match(opening_text(path)):
        return records_in(read_lines(path, tally, peeking=peeking), tally)
    tally.bytes += size
    if size > LARGEST_DOCUMENT and not peeking:
        raise UnreadableSource(_TOO_LARGE)
    return _in_document(with_newlines(opening_text(path, _PEEK if peeking else size)), tally)


def read_turns(
    path: Path,
    tally: Tally,
    interpret: Callable[[Json], list[Turn]],
    *,
    loads: Callable[[bytes], Any] = orjson.loads,
    records: Callable[[Path, Tally], Records] = read_records,
) -> Iterator[Turn]:
    """Yield the turns that `interpret` makes of each record, and note the records on which it fails.

    `loads` is the quick way to parse a line. A line that it cannot parse gets a second, lenient try.
    """
    for number, line in records(path, tally):
        if line == b"":
            continue
        try:
            try:
                record = loads(line or b"")
            except (ValueError, msgspec.DecodeError):
                if line is None or line.strip():
                    for record in _parse_each(line):
                        yield from interpret(record)
                continue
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
    """Return the first of the opening records that is wanted, or an empty one."""
    try:
        for _, line in islice(read_records(path, Tally(), peeking=True), within):
            try:
                record = parse_leniently(line)
                if wanted(record):
                    return record
            except WRONG_SHAPE:
                continue
    except (OSError, UnreadableSource):
        pass
    return {}


def records_in(lines: Iterable[bytes | None], tally: Tally) -> Records:
    """Yield the records in some lines. The opening alone decides the layout, which keeps the usual one fast."""
    rest = iter(lines)
    opening = list(islice(rest, 1))
    if not (opening and opening[0] and opening[0].startswith(b'{"')):
        opening += islice(rest, _OPENING_LINES)
        if _DOCUMENT.match(_joined(line and line[:100] for line in opening)):
            return _in_document(_joined(chain(opening, rest)), tally)
    return enumerate(chain(opening, rest), 1)


def objects_in(text: str, at: int, restart: _Search | None, tally: Tally, *, is_list: bool = False) -> Records:
    """Yield the objects that follow each other from a position on. After a damaged one, `restart` finds the next.

    With `is_list` they are one list within a larger value, whose other parts are ignored.
    """
    decoder, line, counted, damaged = json.JSONDecoder(), 1, 0, 0
    while gap := _GAP.match(text, at):
        start, has_ended = gap.end(), is_list and "]" in gap[0]
        if start == len(text) and not is_list:
            return
        line, counted = line + text.count("\n", counted, start), start
        try:
            at = decoder.raw_decode(text, start)[1] if text.startswith("{", start) and not has_ended else start
        except (ValueError, RecursionError):
            at = start
        if at > start:
            yield line, text[start:at].encode("utf-8", "backslashreplace")  # Which escapes as JSON does.
            continue
        following = restart and restart(text, start + (not has_ended))
        if following or not has_ended:
            yield line, None
        if not following:
            return
        if (damaged := damaged + 1) == _MOST_DAMAGED:
            tally.problems.append(f"reading stopped at line {line:,}, after {damaged} damaged records")
            return
        at = following.start()


def parse_leniently(data: bytes | None) -> Json:
    """Parse a JSON object, even with lone surrogates, another encoding or a byte-order mark."""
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
    """Return the object that a value is, or that it holds as JSON text; otherwise an empty one."""
    try:
        return parse_leniently(value.encode("utf-8", "replace")) if isinstance(value, str) else mapping(value)
    except ValueError:
        return {}


def settings_in(path: Path) -> Json:
    """Return a harness's JSON settings. A damaged file counts as empty, since it is for the harness to report."""
    return object_in(opening_text(path, LONGEST_LINE))


def text_of(content: object) -> str:
    """Return the text of a message, whether it is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return ""
    texts = (block.get("text") for block in content if block.get("type", "text") in _TEXT_BLOCKS)
    return "\n".join(text for text in texts if text)


def _parse_each(line: bytes | None) -> Iterator[Json]:
    """Yield a line's records. It has several if the harness appended to a log that lacked its last line end."""
    try:
        yield parse_leniently(line)
    except ValueError:
        if not (line and line.startswith(b"{")):
            raise
        for _, record in objects_in(decode(line)[0], 0, None, Tally()):
            yield parse_leniently(record)


def _in_document(text: str, tally: Tally) -> Records:
    """Yield the records of an array or a pretty-printed log.

    Only its indent tells a record from an object inside a damaged one, which must not pass for a record.
    """
    first = text.find("{")
    if text[:first].strip("\r\n ") == "[" and "\n" not in text[text.find("[") : text.find('"')]:
        return objects_in(text, 0, _next_in_array, tally)
    laid_out = _BRACE_ON_ITS_OWN_LINE.match(text, text.rfind("\n", 0, first) + 1)
    outer, inner = laid_out.groups() if laid_out else ("", " ")
    # The harness may have gone on appending lines of its own.
    restart = re.compile(rf"^(?:{outer})?\{{" if inner != outer else r'^\{"', re.M)
    return objects_in(text, 0, restart.search, tally)


def _next_in_array(text: str, inside: int) -> re.Match[str] | None:
    """Find the next record of a one-line array, given a position just inside the opening of a damaged one.

    Objects that follow the damage are part of that record if the list that holds them ends before the line does.
    """
    decoder, at = json.JSONDecoder(), inside
    try:
        decoder.raw_decode(text, inside - 1)
    except (ValueError, RecursionError) as error:
        at = max(at, getattr(error, "pos", at))
    while found := _LISTED_OBJECT.search(text, at):
        try:
            at = decoder.raw_decode(text, found.start())[1]
            while comma := _COMMA.match(text, at):
                at = decoder.raw_decode(text, comma.end())[1]
        except (ValueError, RecursionError):
            return found
        if not _END_OF_INNER_LIST.match(text, at):
            return found
    return None


def _joined(lines: Iterable[bytes | None]) -> str:
    text, size = [], 0
    for line in lines:
        text.append("?" if line is None else decode(line)[0].rstrip("\r\n"))
        if (size := size + len(text[-1]) + 1) > LARGEST_DOCUMENT:
            raise UnreadableSource(_TOO_LARGE)
    return with_newlines("\n".join(text))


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
