"""An agent's PATH may not be ours, so it needs a command that starts this dream, now and after an upgrade."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

from dream.util.paths import resolved
from dream.util.shell import command_line

_NAME = "dream.exe" if os.name == "nt" else "dream"


def launcher() -> list[str]:
    """Return the words that start dream. A link comes first, since pipx, uv and Homebrew keep it on an upgrade."""
    started = Path(sys.argv[0]).absolute()
    script = started if started.name == _NAME and started.is_file() else Path(sysconfig.get_path("scripts")) / _NAME
    if not script.is_file():
        return [sys.executable, "-m", "dream"]
    folders = [
        Path.home() / ".local" / "bin",
        *(Path(folder) for folder in os.get_exec_path() if os.path.isabs(folder)),
    ]
    links = (path for folder in folders if (path := folder / _NAME).is_symlink() and resolved(path) == resolved(script))
    return [Path(os.path.abspath(next(links, script))).as_posix()]


def spoken_command() -> str:
    """Return the command to name in a message, which is plain `dream` where that leads here."""
    words, on_path = launcher(), shutil.which("dream")
    return "dream" if on_path and resolved(on_path) == resolved(words[0]) else command_line(words)


def is_throwaway(program: str) -> bool:
    """Return whether the program lies in a cache, where `uvx` and `pipx run` unpack it."""
    return bool({".cache", "Caches", "archive-v0"} & set(resolved(program).parts))
