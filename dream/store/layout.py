"""Tells by its name whether a file is the index, a sub-index or a note, and what a memory's key may be."""

import posixpath
import re

INDEX = "MEMORY.md"
BEADS = ".beads"
SHELF = "closed/"
DROPPED_LINES = SHELF + "index-lines.md"
KEY_TYPES = ("feedback", "user", "project", "reference", "general")
"""The types stand in the order of a briefing."""
# These are the limits of beads and Gas Town. A Markdown store keeps to them too.
LONGEST_KEY = 245
MOST_BYTES = 65_535
_RESERVED_ON_WINDOWS = re.compile(r"(?i)(?:con|prn|aux|nul|(?:com|lpt)\d)\.")
_SUB_INDEX = re.compile(r"MEMORY\.md|(?i:index\.md)|(?:MEMORY|INDEX)[-_].*\.md")


def is_sub_index(path: str) -> bool:
    return path != INDEX and not path.startswith(SHELF) and bool(_SUB_INDEX.fullmatch(posixpath.basename(path)))


def is_note(path: str) -> bool:
    is_readme = posixpath.basename(path).lower() == "readme.md"
    return not (path == INDEX or path.startswith(SHELF) or is_readme or is_sub_index(path))


def is_fit_for_a_note(stem: str) -> bool:
    """Return whether STEM.md would be a note on every system. Some ignore letter case, and Windows reserves names."""
    name = f"{stem}.md"
    return is_note(name) and name.casefold() != INDEX.casefold() and not _RESERVED_ON_WINDOWS.match(name)


def type_in(key: str) -> str:
    """Return the type of a Gas Town key, such as feedback.no-db-mocks. It is empty for a key without one."""
    prefix, _, rest = key.partition(".")
    return prefix if rest and prefix in KEY_TYPES else ""
