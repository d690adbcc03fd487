"""Writes commands for a person or an agent to run."""

import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path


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
