"""Writes commands for a person or an agent to run, whose PATH may not be ours."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from dream.util.paths import resolved


def quoted(word: str | Path) -> str:
    """Quote a word. Windows's cmd, PowerShell and Git Bash all take forward slashes and double quotes."""
    if sys.platform != "win32":
        return shlex.quote(str(word))
    text = str(word).replace("\\", "/")
    return text if re.fullmatch(r"[\w+:./-]+", text) else f'"{text}"'


def command_line(words: Iterable[str | Path]) -> str:
    return " ".join(map(quoted, words))


def place_options(project: str | Path | None, store: str | Path | None) -> str:
    """Return the options, each after a space, that make another command reach the same project and store."""
    given = (("project", project), ("store", store))
    return "".join(f" --{name} {quoted(Path(path).absolute())}" for name, path in given if path)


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
