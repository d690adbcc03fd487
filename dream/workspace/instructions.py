"""Finds the instruction files, which an agent loads before any note, and the files that they import."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from dream.util.encodings import decode
from dream.util.git import ask_git
from dream.util.markdown import Fences
from dream.util.paths import is_within, resolved
from dream.util.text import nfc, split_lines

_USUAL = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md")
_IMPORT = re.compile(r"`[^`]*`|(?<!\S)@(\S+?\.(?:md|mdc|mdx|markdown|txt))(?!\.?\w)", re.I)


def own_instruction_files(root: Path) -> list[Path]:
    found = [*(root / name for name in _USUAL), *sorted(root.glob(".claude/rules/**/*.md"))]
    return [path for path in found if path.is_file() and is_within(path, root)]


def read_instructions(root: Path, files: Iterable[Path], store: Path) -> dict[str, str]:
    """Return the text of each file and of its imports, by its real path in the project.

    Only a tracked file is imported, since an untracked one may be private. The store is read as a store.
    """
    tracked = cache(lambda: set(nfc(ask_git(root, "ls-files", "-z") or "").split("\0")))
    root, texts, waiting = resolved(root), dict[str, str](), [resolved(path) for path in files]
    for path in waiting:
        name = nfc(path.relative_to(root).as_posix())
        if name in texts:
            continue
        texts[name] = decode(path.read_bytes())[0]
        for target in _imports(texts[name]):
            real = resolved(root / posixpath.dirname(name) / target)
            if store != root and real.is_relative_to(store):
                continue
            if real.is_relative_to(root) and real.is_file() and nfc(real.relative_to(root).as_posix()) in tracked():
                waiting.append(real)
    return texts


def _imports(text: str) -> Iterator[str]:
    fences = Fences()
    for line in split_lines(text) if "@" in text else ():
        if not fences.holds(line) and "\0" not in line:
            yield from filter(None, _IMPORT.findall(line))
