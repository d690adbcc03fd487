"""Turns bytes into text, and the text back into the same bytes."""

import re
from dataclasses import dataclass

from dream.util.errors import DreamError

UNREADABLE_BYTES = "holds bytes that dream cannot read as text, and a rewrite would lose them"
# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_MARKS = {"\ufeff".encode(codec): codec for codec in ("utf_8", "utf_32_le", "utf_32_be", "utf_16_le", "utf_16_be")}
_UTF16_ZEROS = re.compile(rb"\0[^\0]\0")
_NOT_WESTERN = re.compile("[¡-ÿ]{4}")


@dataclass(frozen=True)
class Encoding:
    codec: str = "utf_8"
    mark: bytes = b""
    is_exact: bool = True
    """This is true if the text encodes back to the file's own bytes. Only such a file may be rewritten."""

    @property
    def is_wide(self) -> bool:
        return self.codec.startswith(("utf_16", "utf_32"))

    def require_exact(self, file: object) -> None:
        if not self.is_exact:
            raise DreamError(f"{file} {UNREADABLE_BYTES}.", "Save it as UTF-8, then try again.")

    def can_hold(self, text: str) -> bool:
        return self.codec != "cp1252" or text.encode(self.codec, "replace").decode(self.codec) == text

    def encode(self, text: str) -> bytes:
        """Return the bytes to save, which are UTF-8 where Windows-1252 cannot hold the text."""
        if not self.can_hold(text):
            return Encoding().encode(text)
        return self.mark + text.encode(self.codec, "surrogatepass" if self.is_wide else "surrogateescape")


def decode(data: bytes) -> tuple[str, Encoding]:
    """Return the text and how it was saved. A byte that cannot be read becomes U+FFFD."""
    mark = next(filter(data.startswith, _MARKS), b"")
    codec = _MARKS.get(mark) or _unmarked_codec(data)
    text = data[len(mark) :].decode(codec, "replace")
    return text, Encoding(codec, mark, is_exact=mark + text.encode(codec, "replace") == data)


def is_misread(text: str, encoding: Encoding) -> bool:
    """Return whether text that was read as Windows-1252 is plainly in another code page, such as a Cyrillic one."""
    return encoding.codec == "cp1252" and _NOT_WESTERN.search(text) is not None


def _unmarked_codec(data: bytes) -> str:
    # UTF-8 is never left to a guess, even with a torn character. But ASCII saved as UTF-16 is valid UTF-8 too.
    has_zeros = _UTF16_ZEROS.search(data, 0, 64)
    if not has_zeros and (data.isascii() or not data.decode("utf_8", "ignore").isascii()):
        return "utf_8"
    from charset_normalizer import from_bytes  # It takes 40 ms to load.

    documented = ["utf_8", "utf_16_le", "utf_16_be"] if has_zeros else ["cp1252"]
    # The default threshold turns down short notes with much punctuation.
    match = from_bytes(data, cp_isolation=documented, threshold=1.0, preemptive_behaviour=False).best()
    return match.encoding if match else "utf_8"
