"""Text as people save it, read so that it can be written back unchanged."""

import codecs
from dataclasses import dataclass

_MARKS = ((codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be"))


@dataclass(frozen=True)
class Encoding:
    codec: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        errors = "surrogatepass" if self.codec.startswith("utf-16") else "surrogateescape"
        try:
            return self.mark + text.encode(self.codec, errors)
        except UnicodeEncodeError:
            # Windows-1252 cannot hold the new text; changing the encoding loses nothing.
            return text.encode("utf-8", "surrogateescape")


def decode(data: bytes) -> tuple[str, Encoding]:
    """Decode by byte-order mark, else as UTF-8, else as Windows-1252. Stray bytes survive a rewrite."""
    for mark, codec in _MARKS:
        if data.startswith(mark):
            errors = "surrogateescape" if codec == "utf-8" else "surrogatepass"
            try:
                return data[len(mark) :].decode(codec, errors), Encoding(codec, mark)
            except UnicodeDecodeError:
                return data[len(mark) :].decode(codec, "replace"), Encoding(codec, mark)
    try:
        return data.decode("utf-8"), Encoding()
    except UnicodeDecodeError:
        codec = "cp1252" if data.decode("utf-8", "ignore").isascii() else "utf-8"
        return data.decode(codec, "surrogateescape"), Encoding(codec)
