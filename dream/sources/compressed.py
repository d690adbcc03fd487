"""Unpacks Zstandard frame by frame, since one decompressor stops in silence at the end of the first frame."""

import sys
from collections.abc import Iterator
from typing import BinaryIO

from dream.sources.protocol import SourceRefused, Tally

_CHUNK = 2**18
_BOMB_RATIO = 200
_BOMB_FLOOR = 64 * 2**20
_MOST_DAMAGED_FRAMES = 100
_FRAME_START = b"\x28\xb5\x2f\xfd"


def unpacked(file: BinaryIO, stored: int, tally: Tally) -> Iterator[bytes]:
    """Frames do not depend on each other, so reading goes on after a damaged one."""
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
                    raise SourceRefused(f"it unpacks to over {_BOMB_RATIO} times its size")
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
