"""Cuts a file into its JSON records, whether each has a line or they were saved as an array or pretty-printed."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from dream.base.encodings import decode
from dream.base.text import with_newlines
from dream.sources.lines import LONGEST_LINE, opening_text, read_lines
from dream.sources.protocol import SourceRefused, Tally

Records = Iterator[tuple[int, bytes | None]]
"""Each with the number of the line on which it starts. None stands for one that is too long or does not parse."""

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


def read_records(path: Path, tally: Tally, peeking: bool = False) -> Records:
    """Say `peeking` if only the first few are wanted."""
    size = path.stat().st_size
    # An array may be all on one line, and too long to be read as a line.
    if size <= LONGEST_LINE or not _DOCUMENT.match(opening_text(path)):
        return records_in(read_lines(path, tally, peeking), tally)
    tally.bytes += size
    if size > LARGEST_DOCUMENT and not peeking:
        raise SourceRefused(_TOO_LARGE)
    return _in_document(with_newlines(opening_text(path, _PEEK if peeking else size)), tally)


def records_in(lines: Iterable[bytes | None], tally: Tally) -> Records:
    """The layout is decided once, by the opening, so that a log in the usual one pays nothing for the others."""
    rest = iter(lines)
    opening = list(islice(rest, 1))
    if not (opening and opening[0] and opening[0].startswith(b'{"')):
        opening += islice(rest, _OPENING_LINES)
        if _DOCUMENT.match(_joined(line and line[:100] for line in opening)):
            return _in_document(_joined(chain(opening, rest)), tally)
    return enumerate(chain(opening, rest), 1)


def objects_in(text: str, at: int, restart: re.Pattern[str] | None, tally: Tally, is_list: bool = False) -> Records:
    """The objects that follow each other from a position on. After a damaged one, `restart` finds the next.

    With `is_list` they are one list within a larger value, whose other parts are left.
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
        following = restart and restart.search(text, start + (not has_ended))
        if following or not has_ended:
            yield line, None
        if not following:
            return
        if (damaged := damaged + 1) == _MOST_DAMAGED:
            tally.problems.append(f"reading stopped at line {line:,}, after {damaged} damaged records")
            return
        at = following.start()


def _in_document(text: str, tally: Tally) -> Records:
    """Only its indent tells a record from an object inside a damaged one, which must not pass for a record."""
    first = text.find("{")
    laid_out = _BRACE_ON_ITS_OWN_LINE.match(text, text.rfind("\n", 0, first) + 1)
    outer, inner = laid_out.groups() if laid_out else ("", " ")
    # The harness may have gone on appending lines of its own.
    restart = re.compile(rf"^(?:{outer})?\{{" if inner != outer else r'^\{"', re.M)
    return objects_in(text, 0, restart, tally)


def _joined(lines: Iterable[bytes | None]) -> str:
    text, size = [], 0
    for line in lines:
        text.append("?" if line is None else decode(line)[0].rstrip("\r\n"))
        if (size := size + len(text[-1]) + 1) > LARGEST_DOCUMENT:
            raise SourceRefused(_TOO_LARGE)
    return with_newlines("\n".join(text))
