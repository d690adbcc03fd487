"""What a change did to each file."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass

from dream.base.text import common_ends, split_lines
from dream.store.folder import Store


@dataclass
class Hunk:
    """Whole lines that a change replaced in one file, with the line on either side."""

    old: list[str]
    new: list[str]
    above: str = ""
    below: str = ""
    at: int | None = None
    """Where `new` begins in the file as the change left it, counted from 0."""


@dataclass
class Patch:
    path: str
    hunks: list[Hunk]
    created: bool = False
    removed: bool = False


def patches_between(before: Store, after: Store) -> list[Patch]:
    return [
        Patch(path, hunks_between(before.text(path), after.text(path)), path not in before, path not in after)
        for path in after.changed_from(before)
    ]


def hunks_between(before: str, after: str) -> list[Hunk]:
    old, new, hunks = split_lines(before), split_lines(after), []
    for old_start, old_end, start, end in differences(old, new):
        above, below = new[start - 1] if start else "", new[end] if end < len(new) else ""
        hunks.append(Hunk(old[old_start:old_end], new[start:end], above, below, start))
    return hunks


def differences(old: list[str], new: list[str]) -> Iterator[list[int]]:
    """Yield where each difference begins and ends in the old lines, and in the new."""
    head, tail = common_ends(old, new)
    matcher = difflib.SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail], autojunk=False)
    return ([head + bound for bound in bounds] for tag, *bounds in matcher.get_opcodes() if tag != "equal")
