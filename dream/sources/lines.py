"""Reads a source's files in bounded memory, whatever their compression or encoding."""

import codecs
import stat
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from dream.sources.protocol import Tally, UnreadableSource
from dream.util.encodings import decode
from dream.util.paths import is_within

LONGEST_LINE = 16 * 2**20
_CHUNK = 2**18
_PEEK = 2**15
_OPENING = 2**12
_BOMB_RATIO = 200
_BOMB_FLOOR = 64 * 2**20
_MOST_DAMAGED_FRAMES = 100
_FRAME_START = b"\x28\xb5\x2f\xfd"


def read_lines(path: Path, tally: Tally, *, peeking: bool = False) -> Iterator[bytes | None]:
    """Yield each line in UTF-8, or None for one too long to hold. Pass `peeking` to read only the first few."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableSource("it is not a regular file")
    with path.open("rb", buffering=_PEEK if peeking else _CHUNK) as file:
        if path.suffix in (".zstd", ".zst"):
            if not peeking:
                # Unpacking is cheap beside parsing, so a bomb is found before any of it is parsed.
                deque(_unpack_zstd(file, status.st_size, Tally()), maxlen=0)
                file.seek(0)
            yield from _split(_unpack_zstd(file, status.st_size, tally))
            return
        encoding = decode(file.read(_OPENING))[1]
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


def opening_text(path: Path, size: int = _OPENING) -> str:
    """Return the start of a file, or an empty string if it cannot be read."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return decode(file.read(min(size, path.stat().st_size)))[0]
    except OSError:
        return ""


def read_side_file(path: Path, session_folder: Path, tally: Tally) -> str:
    """Return long output that a harness saved beside its log.

    The result is empty unless the file lies in the session's own folder, whatever path the log names.
    """
    try:
        if session_folder.is_symlink() or not path.is_file() or not is_within(path, session_folder):
            return ""
        if path.stat().st_size > LONGEST_LINE:
            tally.problems.append(f"its side file {path.name} is too large to read")
            return ""
        data = path.read_bytes()
    except OSError as error:
        tally.problems.append(f"its side file {path.name[:80]} cannot be read: {error.strerror}")
        return ""
    tally.bytes += len(data)
    return decode(data)[0]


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


def _unpack_zstd(file: BinaryIO, stored: int, tally: Tally) -> Iterator[bytes]:
    """Unpack Zstandard frame by frame, since one decompressor silently stops at the end of the first.

    Frames do not depend on each other, so reading goes on after a damaged one.
    """
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    limit, produced, damaged = max(_BOMB_FLOOR, stored * _BOMB_RATIO), 0, 0
    start, data = 0, b""
    while data := data or file.read(_CHUNK):
        frame, end = zstd.ZstdDecompressor(), start
        try:
            while not frame.eof:
                if frame.needs_input and not (data := data or file.read(_CHUNK)):
                    raise EOFError
                end += len(data)
                chunk, data = frame.decompress(data, _CHUNK), b""
                produced += len(chunk)
                tally.bytes += len(chunk)
                if produced > limit:
                    raise UnreadableSource(f"it unpacks to over {_BOMB_RATIO} times its size")
                yield chunk
        except (zstd.ZstdError, EOFError) as error:
            following, damaged = _seek_frame(file, start + 1), damaged + 1
            if following is None and isinstance(error, EOFError):
                tally.problems.append("its last compressed frame is cut short")
            elif damaged == 1:
                tally.problems.append(f"its compressed data is damaged after {produced:,} bytes")
            if following is None:
                return
            if damaged == _MOST_DAMAGED_FRAMES:
                tally.problems.append(f"reading stopped after {damaged} damaged frames")
                return
            start, data = following, b""
            yield b"\n"  # Half a line must not spoil the next frame's first.
        else:
            data = frame.unused_data
            start = end - len(data)


def _seek_frame(file: BinaryIO, position: int) -> int | None:
    while True:
        file.seek(position)
        data = file.read(_CHUNK)
        if _FRAME_START in data:
            return file.seek(position + data.index(_FRAME_START))
        if len(data) < _CHUNK:
            return None
        position += _CHUNK - len(_FRAME_START)
