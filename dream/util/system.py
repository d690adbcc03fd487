"""Uses the standard streams and stamps files alike on every system. The stop hook imports this, so it stays light."""

from __future__ import annotations

import errno
import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO


def is_terminal(stream: TextIO | None) -> bool:
    if stream is None or not stream.isatty():
        return False
    if sys.platform == "win32":  # There the null device also calls itself a terminal.
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))
    return True


def prepare_streams() -> None:
    """Set up the streams so that no character stops a command, and a pipe gets UTF-8 and LF on Windows too."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # A scheduler may start a command with its streams closed.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.errors != "replace":
            if sys.platform == "win32" and not is_terminal(stream):
                stream.reconfigure(encoding="utf-8", newline="\n")
            stream.reconfigure(errors="replace")


def is_closed_pipe(error: OSError) -> bool:
    return isinstance(error, BrokenPipeError) or (
        sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    )


def stamp(path: str | os.PathLike[str]) -> str:
    """Return a file's size and mtime, which tell that it has changed without opening it."""
    try:
        found = os.stat(path)
    except OSError:
        return ""
    return f"{found.st_size}:{found.st_mtime_ns}"
