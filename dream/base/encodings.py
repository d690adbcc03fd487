"""Text as people save it, read so that it can be written back unchanged."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass

OPENING_BYTES = 4096
# UTF-32's little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_NOT_WESTERN = re.compile("[¡-ÿ]{4}|[\udc80-\udcff]")
_NARROW_LINE = re.compile(
    rb"(?:^|\0\n?)(?=[^\0\n]*?(?:[a-z] [a-z]|\]\(|[\xc2-\xf4][\x80-\xbf]{2}))([^\0-\x08\n-\x1f]{10,})\r?\n(?!\0)"
)
_WIDE_WORD = re.compile("(?:[ -~]\0){4}")


@dataclass(frozen=True)
class Encoding:
    codec: str = "utf-8"
    mark: bytes = b""

    @property
    def is_wide(self) -> bool:
        return self.codec.startswith(("utf-16", "utf-32"))

    def can_hold(self, text: str) -> bool:
        try:
            text.encode(self.codec, self._errors)
        except UnicodeEncodeError:
            return False
        return True

    def encode(self, text: str) -> bytes:
        """In UTF-8 where Windows-1252 cannot hold the text."""
        if not self.can_hold(text):
            return text.encode("utf-8", "surrogateescape")
        return self.mark + text.encode(self.codec, self._errors)

    def decode(self, data: bytes) -> str:
        try:
            return data[len(self.mark) :].decode(self.codec, self._errors)
        except UnicodeDecodeError:
            return data[len(self.mark) :].decode(self.codec, "replace")

    @property
    def _errors(self) -> str:
        return "surrogatepass" if self.is_wide else "surrogateescape"


def decode(data: bytes) -> tuple[str, Encoding]:
    """By the file's opening, else as UTF-8, else as Windows-1252. Stray bytes survive a rewrite."""
    if encoding := told_by_opening(data[:OPENING_BYTES]):
        return encoding.decode(data), encoding
    try:
        return data.decode("utf-8"), Encoding()
    except UnicodeDecodeError:
        encoding = Encoding("cp1252" if data.decode("utf-8", "ignore").isascii() else "utf-8")
        return encoding.decode(data), encoding


def told_by_opening(opening: bytes) -> Encoding | None:
    """From a byte-order mark, or from the zero that UTF-16 gives each ASCII character."""
    if opening[:1] in b"\xef\xfe\xff\0":
        for mark, codec in _MARKS:
            if opening.startswith(mark):
                return Encoding(codec, mark)
    if b"\0" in opening and not _is_utf8_line(_NARROW_LINE.match(opening)):
        codec = "utf-16-le" if opening[1::2].count(0) > opening[::2].count(0) else "utf-16-be"
        with suppress(UnicodeDecodeError):
            text = codecs.getincrementaldecoder(codec)().decode(opening)
            ascii_count = len(text.encode("ascii", "ignore"))
            if "\0" not in text and ascii_count >= max(4, len(text) // 10):
                return Encoding(codec)
    return None


def is_misread(text: str, encoding: Encoding) -> bool:
    """Whether a file that was read as Windows-1252 is plainly in another code page, such as a Cyrillic one."""
    return encoding.codec == "cp1252" and _NOT_WESTERN.search(text) is not None


def is_mixed(data: bytes, text: str, encoding: Encoding) -> bool:
    """Whether UTF-16 and UTF-8 meet in one file, as when PowerShell and another shell append to it in turn."""
    if encoding.is_wide:
        return any(map(_is_utf8_line, _NARROW_LINE.finditer(data))) or encoding.encode(text) != data
    return "\0" in text and _WIDE_WORD.search(text) is not None


def _is_utf8_line(match: re.Match[bytes] | None) -> bool:
    return match is not None and "\ufffd" not in match[1].decode("utf-8", "replace")
