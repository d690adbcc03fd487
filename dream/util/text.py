"""Handles plain text: its lines, its control characters, its short forms, and patterns to match it with."""

import hashlib
import io
import re
import unicodedata
from collections.abc import Sequence
from typing import cast

MAY_TOUCH_A_PATH = r"[^\0-\u0dff]"
"""From Thai on, scripts leave no space before or after a Latin word."""
_PLAIN_ASCII = b"\t\n" + bytes(range(32, 127))
_LINE_END = re.compile(r"\r\n|\r|\n")
_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDE_READ_AS_NARROW = re.compile(r"(?:[\t\r\n -~]\0){4,}")


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> object:
        found = vars(self)[name] = getattr(re.compile(self.pattern, self._flags), name)
        return found


def lazy_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Return a pattern that compiles when first used, to save start-up. Call its methods; `re.sub` will not take it."""
    return cast(re.Pattern[str], _LazyPattern(pattern, flags))


def split_lines(text: str) -> list[str]:
    """Split at LF, CRLF and CR only, keeping the line ends."""
    return io.StringIO(text, newline="").readlines()


def line_at(text: str, offset: int) -> int:
    return len(split_lines(text[:offset] + "."))


def newline_of(text: str) -> str:
    first = _LINE_END.search(text)
    return first[0] if first else "\n"


def with_newlines(text: str, newline: str = "\n") -> str:
    return _LINE_END.sub(newline, text) if newline != "\n" or "\r" in text else text


def printable(text: str) -> str:
    """Remove what could steer a terminal or break an encoder."""
    if "\0" in text:  # As `cat` prints a UTF-16 file. Spaced out, a secret would stay readable and unfound.
        text = _WIDE_READ_AS_NARROW.sub(lambda run: run[0][::2], text)
    text = with_newlines(text)
    if _is_plain(text):
        return text
    return _CONTROL.sub("\ufffd", without_escapes(text))


def without_escapes(text: str) -> str:
    """Return the text without a terminal's colours and titles."""
    return _ESCAPE_SEQUENCE.sub("", text)


def escape_controls(json_text: str) -> str:
    """Escape the characters that JSON leaves alone but a terminal obeys. They read back the same."""
    return _CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", json_text)


def one_line(text: str, limit: int | None = None) -> str:
    """Collapse white space; past the limit, cut at a word and mark the cut."""
    text = " ".join(text.split())
    if limit is None or len(text) <= limit:
        return text
    head = text[: limit - 1]
    if " " in head[limit // 2 :]:
        head = head.rpartition(" ")[0]
    if head.count("`") % 2:
        head = head.rpartition("`")[0]
    return head.rstrip(" ,;:") + "…"


def common_ends(first: Sequence[str], second: Sequence[str]) -> tuple[int, int]:
    """Return how many items the two share at their start, and how many more at their end."""
    limit = min(len(first), len(second))
    head = next((at for at in range(limit) if first[at] != second[at]), limit)
    return head, next((at for at in range(limit - head) if first[-1 - at] != second[-1 - at]), limit - head)


def nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def custom_pattern(written: str) -> re.Pattern[str]:
    """Compile a pattern from a settings file. In double quotes, TOML reads `\\b` as a backspace."""
    return re.compile(nfc(written).replace("\b", r"\b"))


def digest(content: str | bytes, length: int = 64) -> str:
    data = content.encode("utf-8", "surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:length]


def utf8_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "replace"))


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def excerpt(text: str, quotes: list[str], limit: int) -> str:
    """Return about `limit` characters: what stands around each quote, and both ends, which tell whose text it is."""
    if len(text) <= limit:
        return text
    patterns = (r"\W*".join(map(re.escape, re.findall(r"\w+", quote))) for quote in quotes)
    found = [match.span() for pattern in patterns if pattern and (match := re.search(pattern, text))]
    margin = limit // (2 * len(found) + 2)
    pieces, shown = [], 0
    for start, end in [(0, 0), *sorted(found), (len(text), len(text))]:
        pieces += [" […] "] * (start - margin > shown) + [text[max(shown, start - margin) : end + margin]]
        shown = max(shown, end + margin)
    return "".join(pieces)


def _is_plain(text: str) -> bool:
    """Return whether the text has no control character, several times as fast as the pattern alone can."""
    if text.isascii():
        return not text.encode().translate(None, _PLAIN_ASCII)
    rest = text.encode("utf-8", "surrogatepass").translate(None, _PLAIN_ASCII)
    return not _CONTROL.search(rest.decode("utf-8", "surrogatepass"))
