"""How an agent, whose PATH may not be ours, can start this dream, now and after an upgrade."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

from dream.base.paths import resolved
from dream.base.shell import command_line

_NAME = "dream.exe" if os.name == "nt" else "dream"


def launcher() -> list[str]:
    """pipx, uv and Homebrew keep a link in place while the environment behind it is replaced, so a link comes first."""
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
    """Plain `dream` where that leads here."""
    words, on_path = launcher(), shutil.which("dream")
    return "dream" if on_path and resolved(on_path) == resolved(words[0]) else command_line(words)


def is_throwaway(program: str) -> bool:
    """`uvx` and `pipx run` unpack into a cache."""
    return bool({".cache", "Caches", "archive-v0"} & set(resolved(program).parts))
