"""Streams a log's lines in bounded memory, whatever its compression or encoding."""

import codecs
import stat
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from dream.base.encodings import OPENING_BYTES, Encoding, decode, told_by_opening
from dream.sources.compressed import unpacked
from dream.sources.protocol import SourceRefused, Tally

LONGEST_LINE = 16 * 2**20
_CHUNK = 2**18
_PEEK = 2**15


def read_lines(path: Path, tally: Tally, peeking: bool = False) -> Iterator[bytes | None]:
    """Each line in UTF-8, or None for one that is too long to hold. Say `peeking` if only the first few are wanted."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise SourceRefused("it is not a regular file")
    with path.open("rb", buffering=_PEEK if peeking else _CHUNK) as file:
        if path.suffix in (".zstd", ".zst"):
            if not peeking:
                # Unpacking is cheap beside parsing, so a bomb is found before any of it is parsed.
                deque(unpacked(file, status.st_size, Tally()), maxlen=0)
                file.seek(0)
            yield from _split(unpacked(file, status.st_size, tally))
            return
        encoding = told_by_opening(file.read(OPENING_BYTES)) or Encoding()
        file.seek(len(encoding.mark))
        if encoding.is_wide:
            tally.bytes += status.st_size
            chunks = codecs.iterdecode(iter(lambda: file.read(_CHUNK), b""), encoding.codec, "replace")
            yield from _split(chunk.encode() for chunk in chunks)
            return
        while line := file.readline(LONGEST_LINE + 1):
            if len(line) > LONGEST_LINE:
                while line and not line.endswith(b"\n"):
                    line = file.readline(_CHUNK)
                yield None
            elif line[-1] != 10 and b"\r" in line:
                yield from line.split(b"\r")
            else:
                yield line
        tally.bytes += file.tell()


def opening_text(path: Path, size: int = 4096) -> str:
    """The start of a file, or nothing if it cannot be read."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return decode(file.read(min(size, path.stat().st_size)))[0]
    except OSError:
        return ""


def _split(chunks: Iterator[bytes]) -> Iterator[bytes | None]:
    pending, too_long = bytearray(), False
    for chunk in chunks:
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            if pending or too_long:
                yield None if too_long or len(pending) + len(piece) > LONGEST_LINE else bytes(pending + piece)
                pending, too_long = bytearray(), False
            else:
                yield piece
        pending += rest
        if len(pending) > LONGEST_LINE:
            pending, too_long = bytearray(), True
    if too_long:
        yield None
    elif pending:
        yield from bytes(pending).split(b"\r")
