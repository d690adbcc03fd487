"""What a file's name makes it in a store (the index, a sub-index, a note), and what a memory's key may be."""

import posixpath
import re

INDEX = "MEMORY.md"
BEADS = ".beads"
SHELF = "closed/"
DROPPED_LINES = SHELF + "index-lines.md"
_RESERVED_ON_WINDOWS = re.compile(r"(?i)(?:con|prn|aux|nul|(?:com|lpt)\d)\.")
_SUB_INDEX = re.compile(r"MEMORY\.md|(?i:index\.md)|(?:MEMORY|INDEX)[-_].*\.md")


def is_sub_index(path: str) -> bool:
    return path != INDEX and not path.startswith(SHELF) and bool(_SUB_INDEX.fullmatch(posixpath.basename(path)))


def is_note(path: str) -> bool:
    is_readme = posixpath.basename(path).lower() == "readme.md"
    return not (path == INDEX or path.startswith(SHELF) or is_readme or is_sub_index(path))


def is_fit_for_a_note(stem: str) -> bool:
    """Whether STEM.md would be a note on every system. Some ignore letter case, and Windows reserves names."""
    name = f"{stem}.md"
    return is_note(name) and name.casefold() != INDEX.casefold() and not _RESERVED_ON_WINDOWS.match(name)


KEY_TYPES = ("feedback", "user", "project", "reference", "general")
"""In the order of a briefing."""
LONGEST_KEY = 245
MOST_BYTES = 65_535


def type_in(key: str) -> str:
    """The type of a Gas Town key, such as feedback.no-db-mocks; empty for a key without one."""
    prefix, _, rest = key.partition(".")
    return prefix if rest and prefix in KEY_TYPES else ""
