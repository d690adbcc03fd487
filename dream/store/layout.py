"""Tells by its name whether a file is an index, a note or on the shelf, and what a memory's key may be."""

import posixpath
import re

INDEX = "MEMORY.md"
BEADS = ".beads"
SHELF = ".closed/"
"""The name is hidden, since Claude Code takes the notes in every other folder for current."""
OLD_SHELF = "closed/"
IN_PROJECT = "./"
"""This opens the name under which a store reaches one of the project's instruction files."""
DROPPED_LINES = SHELF + "index-lines.md"
KEY_TYPES = ("feedback", "user", "project", "reference", "general")
"""The types stand in the order of a briefing."""
# These are the limits of beads and Gas Town. A Markdown store keeps to them too.
LONGEST_KEY = 245
MOST_BYTES = 65_535
LARGEST_FILE = 2_000_000
"""A larger file is a pasted log rather than a note, and would take fifteen times its size in memory to read."""
TOO_LARGE = f"is over {LARGEST_FILE // 1_000_000} MB"
_RESERVED_ON_WINDOWS = re.compile(r"(?i)(?:con|prn|aux|nul|(?:com|lpt)\d)\.")
_SUB_INDEX = re.compile(r"MEMORY\.md|(?i:index\.md)|(?:MEMORY|INDEX)[-_].*\.md")
_EARLIER = re.compile(r"@(?:history|\d{4}-\d\d-\d\d(?:-\d+)?)(?=\.(?i:md)$)")


def is_shelved(path: str) -> bool:
    return path.startswith((SHELF, OLD_SHELF))


def off_shelf(path: str) -> str:
    """Return the path of the note that a file on the shelf is, or holds earlier text of."""
    return _EARLIER.sub("", path.partition("/")[2]) if is_shelved(path) else path


def earlier_text_of(path: str, label: str = "history") -> str:
    """Return where the shelf keeps a note's older History, or with a day as the label its copy of that day."""
    return f"{SHELF}{path[:-3]}@{label}{path[-3:]}"


def is_earlier_text(path: str) -> bool:
    return is_shelved(path) and bool(_EARLIER.search(path))


def is_dropped_lines(path: str) -> bool:
    return is_shelved(path) and SHELF + off_shelf(path) == DROPPED_LINES


def is_sub_index(path: str) -> bool:
    return path != INDEX and not is_shelved(path) and bool(_SUB_INDEX.fullmatch(posixpath.basename(path)))


def is_note(path: str) -> bool:
    is_readme = posixpath.basename(path).lower() == "readme.md"
    return not (path == INDEX or is_shelved(path) or is_readme or is_sub_index(path) or path.startswith(IN_PROJECT))


def is_fit_for_a_note(stem: str) -> bool:
    """Return whether STEM.md would be a note on every system. Some ignore letter case, and Windows reserves names."""
    name = f"{stem}.md"
    return is_note(name) and name.casefold() != INDEX.casefold() and not _RESERVED_ON_WINDOWS.match(name)


def type_in(key: str) -> str:
    """Return the type of a Gas Town key, such as feedback.no-db-mocks. It is empty for a key without one."""
    prefix, _, rest = key.partition(".")
    return prefix if rest and prefix in KEY_TYPES else ""
