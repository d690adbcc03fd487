"""Tells that a file has changed without opening it. The hook imports this, so it needs no pathlib."""

import os


def stamp(path: "str | os.PathLike[str]") -> str:
    try:
        found = os.stat(path)
    except OSError:
        return ""
    return f"{found.st_size}:{found.st_mtime_ns}"
