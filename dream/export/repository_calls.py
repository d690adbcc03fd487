"""Tells the calls whose output the repository can give again: searches, listings, diffs and reads of tracked files.

A call that is not understood in every part counts as something else, and its output is delivered.
"""

import fnmatch
import os
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain, takewhile
from pathlib import Path

from dream.proof.git.repository import Repository
from dream.schema.turns import Call

_TAKES_A_PATTERN = frozenset("grep egrep fgrep rg ag ack sed awk jq".split())
_READERS = _TAKES_A_PATTERN | frozenset("ls tree find cat bat nl head tail wc sort uniq cut diff".split())
_GIT_READERS = frozenset("diff show log shortlog blame grep ls-files ls-tree cat-file status".split())
_NEUTRAL = frozenset({"cd", "echo", "true"})
_PROGRAMS = frozenset({"git", *_READERS, *_NEUTRAL})
_LOOKS_ELSEWHERE = re.compile(r"\$[({A-Za-z_]|`|\s(?:-exec|-ok|-delete|--no-index|--git-dir)")
_SILENCED_ERRORS = re.compile(r"\s2>(?:&1|\s?/dev/null)")
_TOKEN = re.compile(r"""(?:[^\s;&|<>()'"\\]|'[^']*'|"(?:[^"\\]|\\.)*"|\\.)+|\|\||&&|\S|\n""", re.S)
_SEPARATORS = frozenset({"&&", "||", ";", "|", "\n"})
_LONGEST_COMMAND = 2_000


class RepositoryCalls:
    """This knows what git tracks. `locate` gives a path's place in the project, or nothing if it lies elsewhere."""

    def __init__(self, root: Path, locate: Callable[[str, str], str]) -> None:
        self._repository, self._locate = Repository(root), locate
        self._holds = lru_cache(maxsize=4096)(self._look_up)

    def includes(self, call: Call) -> bool:
        if call.kind == "search":
            return self._holds(call.folder, call.place or ".")
        return call.kind == "shell" and len(call.target) <= _LONGEST_COMMAND and self._only_reads(call)

    def _only_reads(self, call: Call) -> bool:
        opening = call.target.split(maxsplit=2)
        if "".join(opening[:1]).rstrip(";") not in _PROGRAMS and opening[1:2] != ["git"]:
            return False  # Most commands need no parsing.
        folder, has_read = call.folder, False
        for is_piped, (program, *arguments) in _commands(_SILENCED_ERRORS.sub("", call.target)):
            if program not in _PROGRAMS and arguments[:1] == ["git"]:  # A wrapper runs git, as in `time git log`.
                program, *arguments = arguments
            if program not in _PROGRAMS:
                return False
            operands = [word for word in arguments if not word.startswith("-") and not word.lstrip("+").isdigit()]
            if program == "cd":
                folder = os.path.join(folder, operands[0] if operands else "~")
            elif program not in _NEUTRAL:
                paths = _paths_read(program, arguments, operands, is_piped=is_piped)
                if paths is None or not all(self._holds(folder, path) for path in paths):
                    return False
                has_read = True
        return has_read and not _LOOKS_ELSEWHERE.search(call.target)

    def _look_up(self, folder: str, path: str) -> bool:
        place = self._locate(folder, path)
        if place == "." or self._repository.has(place):
            return bool(self._repository.files)
        return "*" in place and any(map(re.compile(fnmatch.translate(place)).match, self._repository.files))


def _paths_read(program: str, arguments: list[str], operands: list[str], *, is_piped: bool) -> list[str] | None:
    """Return the files and folders that a program reads, or None if it may do more than read."""
    if program == "git":
        folder = operands.pop(0) if arguments[:1] == ["-C"] and operands else "."
        return [folder] if operands and operands[0] in _GIT_READERS else None
    if program == "find":
        operands = list(takewhile(lambda word: word[:1] not in "-(!", arguments))
    paths = operands[1:] if program in _TAKES_A_PATTERN else operands
    return paths or ([] if is_piped else ["."])


def _commands(line: str) -> Iterator[tuple[bool, list[str]]]:
    """Yield each simple command's words, and whether a pipe feeds it. Any other syntax comes as a program's name."""
    words: list[str] = []
    is_piped = False
    for token in chain((found[0] for found in _TOKEN.finditer(line)), ";"):
        if token in _SEPARATORS:
            if words:
                yield is_piped, words
            words, is_piped = [], token == "|"
        elif len(token) == 1 and token in "&<>()'\"\\":
            yield False, [token]
        else:
            words.append(token.strip("'\""))
